"""The file behind a layer, opened through GDAL itself, beside QGIS."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsProviderRegistry

from ...core.data.arrays import Ints
from ...storage.connection import quoted
from ..location import FILE, Location
from ..open_files import opened_dataset


@dataclass(frozen=True)
class GdalTable:
    """Plain values, so any thread can open it. Its feature ids are those that QGIS gives."""

    path: str
    driver: str
    layer: str | int  # its name, or its position in the file
    options: tuple[str, ...]

    @classmethod
    def of(cls, layer: Any, location: Location) -> "GdalTable | None":
        """None unless the layer shows a table of a local file, with or without a filter."""
        if layer.providerType() != FILE or not (location.path and location.path.exists()):
            return None
        parts = QgsProviderRegistry.instance().decodeUri(FILE, layer.source())
        if parts.get("vsiPrefix") or layer.subsetString().lstrip().upper().startswith("SELECT "):
            return None
        table = location.table or int(parts.get("layerId") or 0)
        return cls(
            location.address, layer.storageType(), table, tuple(parts.get("openOptions") or ())
        )

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Any]]:
        """GDAL's data set and layer, closed when the block ends. Use within `capture_messages`."""
        with opened_dataset(self.path, options=self.options) as dataset:
            if dataset is None or (layer := dataset.GetLayer(self.layer)) is None:
                raise RuntimeError("GDAL does not find the layer")
            yield dataset, layer


def among(layer: Any, ids: Ints | None) -> str:
    """SQL that holds for these rows of a GeoPackage's table, or for all if `ids` is None."""
    if ids is None:
        return "1"
    return f"{key_of(layer)} IN (SELECT value FROM json_each('{json.dumps(ids.tolist())}'))"  # nosec B608


def key_of(layer: Any) -> str:
    """The quoted name of the column that holds a GeoPackage's feature ids."""
    return quoted(layer.GetFIDColumn() or "rowid")
