"""Reading a register."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.data.arrays import Ints, Objects
from ..core.data.errors import FeatureIdentityError
from ..core.data.table import Column, Field, Geometry, Kind, Table
from ..core.register.columns import FORMAT_VERSION, WITHDRAWALS, StoredTable, table_of
from ..core.register.history import Layer, Vintage, among, held_ids, texts
from ..core.vintage.outputs.columns import STABLE_ID
from .connection import SHAPE, Connection, connected, damaged, literal, not_a_register, quoted
from .file_checks import file_faults
from .schema import (
    FORMAT,
    ROW_ORDERS,
    VINTAGES,
    Layout,
    from_row,
    row_seal,
    shown_in,
    stored_columns,
    unpacked_row_order,
)
from .shown_versions import ShownVersions

_GARBLED = (ValueError, KeyError, TypeError, IndexError, zlib.error)
_ID = (STABLE_ID, "v.stable_id")


@contextmanager
def open_register(path: Path, driver: type[Connection]) -> Iterator["StoredRegister"]:
    """Read the register in one state, whatever others commit meanwhile."""
    with connected(path, driver) as db:
        db.execute("BEGIN DEFERRED")
        yield StoredRegister(db, path)


class StoredRegister:
    """A `History` in a GeoPackage of any format. What an older one lacks reads as empty."""

    def __init__(self, db: Connection, path: Path) -> None:
        self._db, self._path = db, path
        self.format_version = self._format_version()
        self.dataset_id = texts(self.rows(FORMAT), "dataset_id")[0]
        try:
            listed = sorted(map(from_row, self.rows(VINTAGES).rows()), key=lambda r: r[0].position)
        except _GARBLED:
            raise damaged(path, 'a row of its table "vintages" cannot be read') from None
        if not listed:
            raise damaged(path, "it lists no vintage")
        self.vintages = tuple(vintage for vintage, _ in listed)
        self.layouts = {vintage.position: layout for vintage, layout in listed}
        self.withdrawal_count = len(self.rows(WITHDRAWALS))
        self._members = ShownVersions(db, [_ID], "versions v")
        self._features: ShownVersions | None = None

    def _format_version(self) -> int:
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
        return versions[0]

    def rows(
        self, stored_table: StoredTable, column: str | None = None, among: Collection[str] = ()
    ) -> Table:
        fields = stored_table.fields_in(self.format_version)
        if not fields:
            return table_of(stored_table)
        chosen = f"WHERE {_one_of(column, among)}" if column else ""
        source = f"{stored_table.name} {chosen} ORDER BY fid"
        found = self._db.select([(field, field.name) for field in fields], source)
        added = (Column.filled(f, None, len(found)) for f in stored_table.fields[len(fields) :])
        return Table((*found.columns, *added))

    def distinct(self, stored_table: StoredTable, column: str) -> set[str]:
        if not stored_table.fields_in(self.format_version):
            return set()
        source = f"(SELECT DISTINCT {column} FROM {stored_table.name})"  # nosec B608
        return set(texts(self._db.select([(Field(column), column)], source), column))

    def members(self, vintage: Vintage) -> Objects:
        ids = self._members.read(vintage.position).columns[0]
        shown = ids.values[~ids.null]
        held = held_ids(self, vintage)
        return np.append(shown, held[~among(held, shown.tolist())]) if len(held) else shown

    def features(self, vintage: Vintage, ids: Collection[str]) -> Layer:
        if self._names_row_key(vintage, vintage.key_fields):
            whole = self.layer(vintage)
            return whole.take(among(whole.ids, ids))
        return self._read(vintage, _one_of("v.stable_id", ids))

    def columns(self, vintage: Vintage, names: Sequence[str]) -> Layer:
        if self._names_row_key(vintage, names):
            return self.layer(vintage)
        return self._read(vintage, "1", {field.name for field in self._fields(vintage, names)})

    def last_shown(self, ids: Collection[str], vintage: Vintage) -> dict[str, int]:
        last = f"{vintage.position:d}"
        found = self._db.select(
            [(STABLE_ID, "stable_id"), (Field("last", Kind.BIG_INTEGER), "last")],
            f"(SELECT stable_id, max(min(ifnull(last_vintage, {last}), {last})) AS last "  # nosec B608
            f"FROM versions WHERE first_vintage <= {last} AND {_one_of('stable_id', ids)} "
            "GROUP BY stable_id)",
        )
        return dict(zip(*(column.tolist() for column in found.columns), strict=True))

    def faults(self) -> Iterator[tuple[str, str, str]]:
        if (said := self._db.values("PRAGMA quick_check(1)")[0]) != "ok":
            raise damaged(self._path, " ".join(said.split())[:200])
        for row in self.rows(VINTAGES).rows():
            if (row["format_version"] or row["row_seal"]) and row["row_seal"] != row_seal(row):
                yield "VINTAGE_ALTERED", row["vintage"], ""
        yield from file_faults(self._db, self.format_version, self.layouts, self.vintages)

    def layer(self, vintage: Vintage) -> Layer:
        layout = self.layouts[vintage.position]
        query = _features_query(layout)
        if self._features is None or (self._features.columns, self._features.source) != query:
            self._features = ShownVersions(self._db, *query)
        rows = self._features.read(vintage.position)
        order, keys = self._delivery_order(vintage, len(rows))
        stored = self._as_layer(rows.take(order), layout)
        sources = iter(stored.table.columns), iter(keys)
        columns = tuple(next(sources[field.row_key]) for field in layout.fields)
        return Layer(replace(stored.table, columns=columns), stored.ids)

    def versions(self, vintage: Vintage) -> Ints:
        """For each row of the vintage's layer, its `fid` in the table `versions`."""
        source = f"versions v WHERE {shown_in(vintage.position)} ORDER BY v.fid"
        numbers = (
            self._db.select([(Field("fid", Kind.BIG_INTEGER), "v.fid")], source).columns[0].values
        )
        return numbers[self._delivery_order(vintage, len(numbers))[0]]

    def _delivery_order(self, vintage: Vintage, count: int) -> tuple[Ints, list[Column]]:
        """What puts the vintage's `count` versions in the order delivered, and its row keys."""
        source = f"{ROW_ORDERS.name} WHERE position = {vintage.position:d}"
        blobs = self._db.select([(ROW_ORDERS.fields[1], '"rows"')], source).columns[0].values
        key_fields = [field for field in self.layouts[vintage.position].fields if field.row_key]
        try:
            delivery_rows, keys = unpacked_row_order(blobs[0], key_fields)
        except _GARBLED:
            raise damaged(self._path, f'the row order of "{vintage.label}" is lost') from None
        if len(delivery_rows) != count:
            counts = f"{count:,} features, and was committed with {len(delivery_rows):,}"
            raise damaged(self._path, f'vintage "{vintage.label}" has {counts}')
        return np.argsort(delivery_rows), keys

    def _fields(self, vintage: Vintage, names: Sequence[str]) -> list[Field]:
        empty = tuple(Column.filled(f, None, 0) for f in self.layouts[vintage.position].fields)
        return [column.field for column in Table(empty, name=vintage.label).require(names)]

    def _names_row_key(self, vintage: Vintage, names: Sequence[str]) -> bool:
        """Row keys are stored with the row order, so only the whole layer has them."""
        return any(field.row_key for field in self._fields(vintage, names))

    def _read(self, vintage: Vintage, condition: str, only: Collection[str] | None = None) -> Layer:
        layout = self.layouts[vintage.position]
        columns, source = _features_query(layout, only)
        source += f" WHERE {shown_in(vintage.position)} AND {condition} ORDER BY v.fid"
        return self._as_layer(self._db.select(columns, source), layout)

    def _as_layer(self, rows: Table, layout: Layout) -> Layer:
        """From the columns of `_features_query`."""
        ids, *columns = rows.columns
        geometry = None
        if rows.columns[-1].field is SHAPE:
            geometry = Geometry(columns.pop().values, layout.crs, layout.geometry_type)
        return Layer(Table(tuple(columns), geometry, self.dataset_id), ids.values)


def _features_query(
    layout: Layout, only: Collection[str] | None = None
) -> tuple[list[tuple[Field, str]], str]:
    """The identifier, the fields and the shape. With `only`, just those fields, and no shape."""
    columns = [_ID] + [
        (layout.fields[index], f"a.{column.name}")
        for index, column in sorted(stored_columns(layout.fields).items())
        if only is None or layout.fields[index].name in only
    ]
    source = f"versions v CROSS JOIN {quoted(layout.attributes_table)} a ON a.fid = v.attributes"
    if only is None:
        columns.append((SHAPE, "s.geom"))
        source += f" CROSS JOIN {quoted(layout.shapes_table)} s ON s.fid = v.shape"
    return columns, source


def _one_of(column: str, values: Collection[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, values))})"
