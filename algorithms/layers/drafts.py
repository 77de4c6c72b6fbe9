"""An output is written under another name, and takes its own only when the run has succeeded."""

import shutil
import tempfile
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr
from qgis.core import QgsDataSourceUri, QgsProviderConnectionException, QgsProviderRegistry

from .complaints import listening
from .place import Place

FAULTS = (OSError, RuntimeError, QgsProviderConnectionException)
# Left beside a new file, the old one's journal or index would be taken for its own.
_JOURNALS = ("-wal", "-shm", "-journal")
_COMPANIONS = {
    ".shp": (".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".csv": (".csvt",),
    ".gml": (".gfs",),
}


class FileDraft:
    """A file, with any companions, in a hidden folder beside its destination."""

    def __init__(self, target: Path) -> None:
        self._target = target.resolve()
        self._folder = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=self._target.parent))
        self._moves: list[tuple[Path, Path]] = []
        self.path = self._folder / "new" / self._target.name
        self.path.parent.mkdir()

    def commit(self) -> None:
        target, written = self._target, list(self.path.parent.iterdir())
        replaced = {target.with_name(file.name) for file in written}
        replaced |= {target.with_name(target.name + ending) for ending in _JOURNALS}
        replaced |= {target.with_suffix(s) for s in _COMPANIONS.get(target.suffix.lower(), ())}
        for old in replaced:
            if old.exists():
                self._move(old, self._folder / f"old-{old.name}")
        for new in written:
            self._move(new, target.with_name(new.name))

    def undo(self) -> None:
        while self._moves:
            origin, moved = self._moves.pop()
            moved.rename(origin)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _move(self, origin: Path, moved: Path) -> None:
        origin.rename(moved)
        self._moves.append((origin, moved))


class TableDraft:
    """A table in a database, or in a file that holds other tables already."""

    def __init__(self, target: Place) -> None:
        self._target, self._committed = target, False
        name = f"unfinished_{uuid.uuid4().hex[:8]}"
        if target.path is None:
            uri = QgsDataSourceUri(target.address)
            uri.setTable(name)
            self.place = Place(target.provider, uri.uri(False), name)
        else:
            renames = target.suffix in (".gpkg", ".gdb")
            self.place = replace(target, table=name) if renames else target

    def commit(self) -> None:
        if self.place != self._target:
            self._replace()
        self._committed = True

    def discard(self) -> None:
        # If the connection is lost, the table's name still says what it is.
        if not self._committed:
            with suppress(*FAULTS), listening():
                if self.place.path is None:
                    connection, schema = self._connection()
                    connection.dropVectorTable(schema, self.place.table)
                else:
                    _drop_layer(self._dataset(), self.place.table)

    def _replace(self) -> None:
        final = self._target.table
        if self.place.path is None:
            connection, schema = self._connection()
            if connection.tableExists(schema, final):
                connection.dropVectorTable(schema, final)
            connection.renameVectorTable(schema, self.place.table, final)
            return
        dataset = self._dataset()
        _drop_layer(dataset, final)
        layer = dataset.GetLayerByName(self.place.table)
        if layer.Rename(final) != ogr.OGRERR_NONE:
            raise RuntimeError(gdal.GetLastErrorMsg())

    def _connection(self) -> tuple[Any, str]:
        metadata = QgsProviderRegistry.instance().providerMetadata(self.place.provider)
        schema = QgsDataSourceUri(self.place.address).schema() or "public"
        return metadata.createConnection(self.place.address, {}), schema

    def _dataset(self) -> Any:
        return gdal.OpenEx(self.place.address, gdal.OF_VECTOR | gdal.OF_UPDATE)


def _drop_layer(dataset: Any, name: str) -> None:
    for index in reversed(range(dataset.GetLayerCount())):
        if dataset.GetLayer(index).GetName().casefold() == name.casefold():
            dataset.DeleteLayer(index)
