"""Where a layer lives, and whether writing to one location would replace another."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from .message_capture import capture_messages

MEMORY, FILE = "memory", "ogr"
DATABASE_FILES = (".gpkg", ".sqlite", ".gdb")  # one table can change and leave the others alone
_PROVIDER_PREFIX = re.compile(r"(\w{3,}):(?://)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A file, a table in a file or database, or a temporary layer. `provider` is QGIS's name."""

    provider: str
    address: str = field(repr=False)  # a file's path, a memory layer's name, or a database's URI
    table: str = ""  # within a file or database; "" for the whole file

    @classmethod
    def of_file(cls, path: Path, table: str = "") -> "Location":
        """One `table` of a file, or the whole file for ""."""
        return cls(FILE, str(path), table)

    @classmethod
    def of_layer(cls, layer: Any) -> "Location":
        """Where a `QgsVectorLayer` is stored."""
        provider = layer.providerType()
        parts = QgsProviderRegistry.instance().decodeUri(provider, layer.source())
        if provider == MEMORY or not parts.get("path"):
            return cls(provider, layer.source(), QgsDataSourceUri(layer.source()).table())
        path, table = Path(parts["path"]), parts.get("layerName") or ""
        if table and path.is_dir() and path.suffix.lower() != ".gdb":  # a folder of Shapefiles
            return cls.of_file(
                next((f for f in sorted(path.iterdir()) if _is_layer(f, table)), path)
            )
        if not table and path.suffix.lower() in DATABASE_FILES and path.exists():
            with capture_messages():
                dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
                table = dataset.GetLayer(int(parts.get("layerId") or 0)).GetName()
        return cls.of_file(path, table)

    @classmethod
    def of_destination(cls, text: str, title: str) -> "Location":
        """From the value of a sink parameter. `title` names a temporary layer that has no name."""
        if text == QgsProcessing.TEMPORARY_OUTPUT:
            return cls(MEMORY, title)
        prefixed = _PROVIDER_PREFIX.fullmatch(text)
        provider = prefixed[1].replace("postgis", "postgres") if prefixed else ""
        if prefixed and provider == MEMORY:
            return cls(MEMORY, prefixed[2] or title)
        if prefixed and provider in QgsProviderRegistry.instance().providerList():
            uri = QgsDataSourceUri(prefixed[2])
            if provider not in (FILE, "spatialite"):
                return cls(provider, prefixed[2], uri.table())
            if uri.database():
                return cls.of_file(Path(uri.database()), uri.table())
            text = prefixed[2]
        path, _, table = text.partition("|layername=")
        if not QgsVectorFileWriter.driverForExtension(Path(path).suffix.lower()):
            path = f"{path}.{QgsProcessingUtils.defaultVectorExtension()}"
        return cls.of_file(Path(path), table)

    @property
    def path(self) -> Path | None:
        """None unless it is in a file."""
        return Path(self.address) if self.provider == FILE else None

    @property
    def suffix(self) -> str:
        """Such as ".gpkg", in lower case. "" unless it is in a file."""
        return self.path.suffix.lower() if self.path else ""

    @property
    def source(self) -> str:
        """The text by which QGIS opens a layer in a file."""
        return f"{self.address}|layername={self.table}" if self.table else self.address

    def __str__(self) -> str:
        """For messages, so never a connection's details."""
        table = f'the table "{self.table}"'
        if self.path is None:
            return table if self.table else "a temporary layer"
        return f'{table} in "{self.path.name}"' if self.table else f'"{self.path.name}"'

    def overlaps(self, other: "Location") -> bool:
        """Whether writing to one of the two would replace the other, or part of it."""
        if self.provider != other.provider or self.provider == MEMORY:
            return False
        tables = {self.table.casefold(), other.table.casefold()}
        if len(tables - {""}) == 2:
            return False
        if self.path and other.path:
            return _same_file(self.path, other.path)
        return _same_schema(QgsDataSourceUri(self.address), QgsDataSourceUri(other.address))


def locations_behind(layer: Any) -> tuple[Location, ...]:
    """Where else a layer gets rows from: by a join, a virtual layer, a query or a VRT file."""
    own, project = Location.of_layer(layer), layer.project() or QgsProject.instance()
    layers = [join.joinLayer() for join in layer.vectorJoins()]
    if layer.providerType() == "virtual":
        layers += [project.mapLayer(each.layerId()) for each in layer.dependencies()]
    found = [Location.of_layer(other) for other in layers if other is not None]
    if own.path and layer.subsetString().lstrip().upper().startswith("SELECT"):
        words = re.findall(r'"([^"]+)"|(\w+)', layer.subsetString())
        found += [Location.of_file(own.path, quoted or bare) for quoted, bare in words]
    if own.suffix == ".vrt":
        with suppress(RuntimeError), capture_messages():
            files = gdal.OpenEx(own.address, gdal.OF_VECTOR).GetFileList()
            found += [Location.of_file(Path(file)) for file in files]
    return tuple(found)


def _is_layer(file: Path, name: str) -> bool:
    return file.stem == name and file.suffix.lower() in (".shp", ".tab", ".csv")


def _same_file(*paths: Path) -> bool:
    # A Shapefile's attributes are in its .dbf, which is also a format of its own.
    first, second = (p.with_suffix(".dbf") if p.suffix.lower() == ".shp" else p for p in paths)
    if first.exists() and second.exists():
        return first.samefile(second)
    fold = str.casefold if sys.platform in ("win32", "darwin") else str
    return fold(str(first.resolve())) == fold(str(second.resolve()))


def _same_schema(first: Any, second: Any) -> bool:
    """A server has many names, so only what is known to differ tells two apart."""
    return (first.schema() or "public") == (second.schema() or "public") and not any(
        one and other and one != other
        for one, other in [(first.database(), second.database()), (first.port(), second.port())]
    )
