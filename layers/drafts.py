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

from .location import Location
from .message_capture import capture_messages
from .sql import query, quoted

FAULTS = (OSError, RuntimeError, QgsProviderConnectionException)
# Left beside a new file, the old one's journal or index would be taken for its own.
_JOURNALS = ("-wal", "-shm", "-journal")
_SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".csv": (".csvt",),
    ".gml": (".gfs",),
}


class FileDraft:
    """A file, with any sidecar files, in a hidden folder beside `target`. Write it at `path`."""

    def __init__(self, target: Path) -> None:
        self._target = target.resolve()
        self._folder = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=self._target.parent))
        self._moves: list[tuple[Path, Path]] = []
        self.path = self._folder / "new" / self._target.name
        self.path.parent.mkdir()

    def commit(self) -> None:
        """Put the new files in place. The old ones are kept until `discard`."""
        target, written = self._target, list(self.path.parent.iterdir())
        replaced = {target.with_name(file.name) for file in written}
        replaced |= {target.with_name(target.name + ending) for ending in _JOURNALS}
        replaced |= {target.with_suffix(s) for s in _SIDECARS.get(target.suffix.lower(), ())}
        for old in replaced:
            if old.exists():
                self._move(old, self._folder / f"old-{old.name}")
        for new in written:
            self._move(new, target.with_name(new.name))

    def undo(self) -> None:
        """Put the old files back, after a whole or partial `commit`."""
        while self._moves:
            origin, moved = self._moves.pop()
            moved.rename(origin)

    def discard(self) -> None:
        """Delete the hidden folder, and whatever is still in it."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _move(self, origin: Path, moved: Path) -> None:
        origin.rename(moved)
        self._moves.append((origin, moved))


class TableDraft:
    """A table in a database, or in a file that holds others already. Write it at `location`."""

    def __init__(self, target: Location) -> None:
        self._target = target
        self._kept = False  # set once the earlier table is gone, so that one of the two is left
        name = f"unfinished_{uuid.uuid4().hex[:8]}"
        if target.path is None:
            uri = QgsDataSourceUri(target.address)
            uri.setTable(name)
            self.location = Location(target.provider, uri.uri(False), name)
        else:
            self.location = replace(target, table=name)

    def commit(self) -> None:
        """Replace the target table. This cannot be undone."""
        final = self._target.table
        if self.location.path is None:
            connection, schema = self._connection()
            if connection.tableExists(schema, final):
                connection.dropVectorTable(schema, final)
            self._kept = True
            connection.renameVectorTable(schema, self.location.table, final)
            return
        dataset = self._dataset()
        if atomic := dataset.TestCapability(ogr.ODsCTransactions):
            dataset.StartTransaction()
        try:
            self._kept = _drop_layer(dataset, final) and not atomic
            _rename_layer(dataset, self.location.table, final)
        except RuntimeError:
            if atomic:
                dataset.RollbackTransaction()
            raise
        if atomic:
            dataset.CommitTransaction()
        self._kept = True

    def discard(self) -> None:
        """Drop the draft, unless it is now the only copy."""
        # If the connection is lost, the table's name still says what it is.
        if not self._kept:
            with suppress(*FAULTS), capture_messages():
                if self.location.path is None:
                    connection, schema = self._connection()
                    connection.dropVectorTable(schema, self.location.table)
                else:
                    _drop_layer(self._dataset(), self.location.table)

    def _connection(self) -> tuple[Any, str]:
        metadata = QgsProviderRegistry.instance().providerMetadata(self.location.provider)
        schema = QgsDataSourceUri(self.location.address).schema() or "public"
        return metadata.createConnection(self.location.address, {}), schema

    def _dataset(self) -> Any:
        return gdal.OpenEx(self.location.address, gdal.OF_VECTOR | gdal.OF_UPDATE)


def _drop_layer(dataset: Any, name: str) -> bool:
    """Returns whether a layer of that name existed."""
    dataset.GetLayerByName(name)  # SQLite lists a table without geometry only once it is named
    for index in range(dataset.GetLayerCount()):
        if dataset.GetLayer(index).GetName().casefold() == name.casefold():
            dataset.DeleteLayer(index)
            return True
    return False


def _rename_layer(dataset: Any, name: str, final: str) -> None:
    layer = dataset.GetLayerByName(name)
    if layer.TestCapability(ogr.OLCRename):
        if layer.Rename(final) != ogr.OGRERR_NONE:
            raise RuntimeError(gdal.GetLastErrorMsg())
        return
    # GDAL renames no table of a SQLite file, and its CopyLayer cannot join a transaction.
    same = [f"FID={layer.GetFIDColumn()}", f"GEOMETRY_NAME={layer.GetGeometryColumn()}"]
    copy = dataset.CreateLayer(
        final, layer.GetSpatialRef(), layer.GetGeomType(), [*same, "LAUNDER=NO"]
    )
    copy.CreateFields(layer.schema)
    columns = [layer.GetFIDColumn(), layer.GetGeometryColumn(), *(f.name for f in layer.schema)]
    listed = ", ".join(quoted(column) for column in columns if column)
    rows = f"SELECT {listed} FROM {quoted(name)}"  # nosec B608
    query(dataset, f"INSERT INTO {quoted(final)} ({listed}) {rows}")
    _drop_layer(dataset, name)
