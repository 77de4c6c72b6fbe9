"""Reading a register."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..core.data.arrays import Objects
from ..core.data.errors import FeatureIdentityError
from ..core.data.table import Geometry, Table
from ..core.register.history import Layer, Vintage, texts
from ..core.register.register_columns import StoredTable
from ..core.vintage.vintage_columns import STABLE_ID
from .connection import SHAPE, Connection, connected, damaged, literal, not_a_register, quoted
from .schema import (
    FORMAT,
    FORMAT_VERSION,
    ROW_ORDERS,
    VINTAGES,
    from_row,
    held_in,
    stored_columns,
    unpacked_row_order,
)

_GARBLED = (ValueError, KeyError, TypeError, IndexError, zlib.error)


@contextmanager
def open_register(path: Path, driver: type[Connection]) -> Iterator["StoredRegister"]:
    """Read the register in one state, whatever others commit meanwhile."""
    with connected(path, driver) as db:
        db.execute("BEGIN DEFERRED")
        yield StoredRegister(db, path)


class StoredRegister:
    """A `History` in a GeoPackage."""

    def __init__(self, db: Connection, path: Path) -> None:
        self._db, self._path = db, path
        self._require_format()
        self.dataset_id = texts(self.rows(FORMAT), "dataset_id")[0]
        try:
            listed = sorted(map(from_row, self.rows(VINTAGES).rows()), key=lambda r: r[0].position)
        except _GARBLED:
            raise damaged(path, 'a row of its table "vintages" cannot be read') from None
        if not listed:
            raise damaged(path, "it lists no vintage")
        self.vintages = tuple(vintage for vintage, _ in listed)
        self.layouts = {vintage.position: layout for vintage, layout in listed}

    def _require_format(self) -> None:
        if FORMAT.name not in self._db.values("SELECT name FROM sqlite_master"):
            raise not_a_register(self._path, "is a GeoPackage, but no register")
        versions = self._db.values(f"SELECT format_version FROM {FORMAT.name}")  # nosec B608
        if len(versions) != 1 or not isinstance(versions[0], int) or versions[0] < 1:
            raise damaged(self._path, "it does not say which format it has")
        if versions[0] > FORMAT_VERSION:
            raise FeatureIdentityError(
                "REGISTER_TOO_NEW",
                f'"{self._path.name}" has format version {versions[0]}, and this release reads up '
                f"to {FORMAT_VERSION}. Update the plugin. Nothing was changed.",
            )

    def rows(
        self, stored_table: StoredTable, column: str | None = None, among: Collection[str] = ()
    ) -> Table:
        chosen = f"WHERE {_one_of(column, among)}" if column else ""
        columns = [(field, field.name) for field in stored_table.fields]
        return self._db.select(columns, f"{stored_table.name} {chosen} ORDER BY fid")

    def members(self, vintage: Vintage) -> Objects:
        source = f"versions v WHERE {held_in(vintage.position)} ORDER BY v.fid"
        return texts(self._db.select([(STABLE_ID, "v.stable_id")], source), STABLE_ID.name)

    def features(self, vintage: Vintage, ids: Collection[str]) -> Layer:
        return self._read(vintage, _one_of("v.stable_id", ids))

    def layer(self, vintage: Vintage) -> Layer:
        stored, fields = self._read(vintage, "1"), self.layouts[vintage.position].fields
        source = f"{ROW_ORDERS.name} WHERE position = {vintage.position:d}"
        blobs = self._db.select([(ROW_ORDERS.fields[1], '"rows"')], source).columns[0].values
        try:
            delivery_rows, keys = unpacked_row_order(
                blobs[0], [field for field in fields if field.row_key]
            )
        except _GARBLED:
            raise damaged(self._path, f'the row order of "{vintage.label}" is lost') from None
        if len(delivery_rows) != len(stored.ids):
            counts = f"{len(stored.ids):,} features, and was committed with {len(delivery_rows):,}"
            raise damaged(self._path, f'vintage "{vintage.label}" has {counts}')
        order = np.argsort(delivery_rows)
        table = stored.table.take(order)
        sources = iter(table.columns), iter(keys)
        columns = tuple(next(sources[field.row_key]) for field in fields)
        return Layer(Table(columns, table.geometry, table.name), stored.ids[order])

    def _read(self, vintage: Vintage, condition: str) -> Layer:
        layout = self.layouts[vintage.position]
        stored = sorted(stored_columns(layout.fields).items())
        ids, shapes, *columns = self._db.select(
            [
                (STABLE_ID, "v.stable_id"),
                (SHAPE, "s.geom"),
                *((layout.fields[index], f"a.{column.name}") for index, column in stored),
            ],
            f"versions v CROSS JOIN {quoted(layout.shapes_table)} s ON s.fid = v.shape "
            f"CROSS JOIN {quoted(layout.attributes_table)} a ON a.fid = v.attributes "
            f"WHERE {held_in(vintage.position)} AND {condition} ORDER BY v.fid",
        ).columns
        geometry = Geometry(shapes.values, layout.crs, layout.geometry_type)
        return Layer(Table(tuple(columns), geometry, self.dataset_id), ids.values)

    def require_intact(self) -> None:
        """Have SQLite check the file's own structure."""
        if (said := self._db.values("PRAGMA quick_check(1)")[0]) != "ok":
            raise damaged(self._path, " ".join(said.split())[:200])


def _one_of(column: str, values: Collection[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, values))})"
