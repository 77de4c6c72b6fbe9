"""An output is written under another name, and takes its own only when the run has succeeded."""

import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from osgeo import gdal, ogr
from qgis.core import QgsDataSourceUri, QgsProviderConnectionException

from ...core.data.progress import warn
from ...core.data.spreadsheet import TEXT_FILES
from ...storage.connection import quoted
from ..location import Location
from ..message_capture import capture_messages
from ..open_files import opened_dataset, require_closed
from ..sql import database, query

FAULTS = (OSError, RuntimeError, QgsProviderConnectionException)
# Left beside a new file, the old one's journal or index would be taken for its own.
_JOURNALS = ("-wal", "-shm", "-journal")
_HAVE_A_PRJ = (".shp", ".asc", ".bil", ".flt", ".sdat", ".tif", ".png", ".jpg", ".dwg", ".dxf")
_SHAPEFILE = (".shp", ".shx", ".dbf", ".cpg", ".qix", ".sbn", ".sbx")
_SIDECARS = {
    ".shp": (*_SHAPEFILE, ".prj", ".qpj"),
    ".dbf": _SHAPEFILE,
    **dict.fromkeys(TEXT_FILES, (".csvt", ".prj")),
    ".gml": (".gfs", ".xsd"),
}
_WAIT_AT_START, _WAIT_AT_END = 1.0, 5.0  # seconds, for a file to be closed


def has_foreign_prj(path: Path) -> bool:
    """Whether `path` is a CSV file, and the .prj file of its name is a Shapefile's or a grid's."""
    is_shared = any(path.with_suffix(ending).exists() for ending in _HAVE_A_PRJ)
    return path.suffix.lower() in TEXT_FILES and is_shared and path.with_suffix(".prj").exists()


class FileDraft:
    """A file, with any sidecar files, in a hidden folder beside `target`. Write it at `path`."""

    def __init__(self, target: Path) -> None:
        self._target = target.resolve()
        # Not by `mkdtemp`: on Windows the files would keep its folder's owner-only rights.
        self._folder = self._target.with_name(f".unfinished-{uuid.uuid4().hex[:8]}")
        self._moves: list[tuple[Path, Path]] = []
        self._holds_earlier_files = False
        self.path = self._folder / "new" / self._target.name
        self._folder.mkdir()
        self.path.parent.mkdir()

    @classmethod
    def rehearse(cls, target: Path) -> None:
        """Raises `OSError` now if `target` could not be written and put in place later."""
        draft = cls(target)
        try:
            # Windows takes "a:b.csv" for a part of the file "a", and "nul.csv" for a device.
            draft.path.touch()
            made = [normalize("NFC", file.name) for file in draft.path.parent.iterdir()]
            if made != [normalize("NFC", draft.path.name)]:
                raise OSError("the system does not allow that name for a file")
            replaced = draft._replaced([])
        finally:
            draft.discard()
        for file in replaced:
            if not os.access(file, os.W_OK):
                raise OSError(f'"{file.name}" is read-only')
        require_closed(replaced, _WAIT_AT_START)

    def commit(self) -> None:
        """Put the new files in place. The old ones are kept until `discard`."""
        written = list(self.path.parent.iterdir())
        if has_foreign_prj(self._target):
            written = [file for file in written if file.suffix != ".prj"]
        replaced = self._replaced(written)
        require_closed([*replaced, *written], _WAIT_AT_END)
        for old in filter(Path.exists, replaced):  # on macOS, two of the names may be one file
            self._move(old, self._folder / f"old-{old.name}")
        for new in written:
            self._move(new, self._target.with_name(new.name))

    def undo(self) -> None:
        """Put the old files back, after a whole or partial `commit`."""
        try:
            for origin, moved in reversed(self._moves):
                require_closed([moved], _WAIT_AT_END)
                moved.rename(origin)
        except OSError:
            self._holds_earlier_files = True
            warn(
                f'The earlier "{self._target.name}" could not be put back. It is kept in the '
                f'folder "{self._folder.name}" beside it.'
            )

    def discard(self) -> None:
        """Delete the hidden folder, and whatever is still in it."""
        if not self._holds_earlier_files:
            with suppress(OSError):
                require_closed([self._folder], _WAIT_AT_END)
            shutil.rmtree(self._folder, ignore_errors=True)

    def _replaced(self, written: list[Path]) -> list[Path]:
        """The existing files that give way to the target, and to others that were `written`."""
        target = self._target
        paths = {target, *(target.with_name(file.name) for file in written)}
        paths |= {target.with_name(target.name + ending) for ending in _JOURNALS}
        paths |= {target.with_suffix(s) for s in _SIDECARS.get(target.suffix.lower(), ())}
        paths -= {target.with_suffix(".prj")} if has_foreign_prj(target) else set()
        return sorted(path for path in paths if path.exists())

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
        with opened_dataset(self.location.address, update=True) as dataset:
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
                    with opened_dataset(self.location.address, update=True) as dataset:
                        _drop_layer(dataset, self.location.table)

    def _connection(self) -> tuple[Any, str]:
        return database(self.location), QgsDataSourceUri(self.location.address).schema() or "public"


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
