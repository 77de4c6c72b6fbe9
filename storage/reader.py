"""Reading a register."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from ..core.data.arrays import Ints, Objects
from ..core.data.errors import FeatureIdentityError
from ..core.data.table import Column, Field, Geometry, Kind, Table
from ..core.register.columns import FORMAT_VERSION, WITHDRAWALS, StoredTable, table_of
from ..core.register.history import Layer, Versions, Vintage, among, texts
from ..core.register.open_cases import held_ids
from ..core.vintage.outputs.columns import STABLE_ID
from .connection import SHAPE, Connection, connected, damaged, literal, not_a_register, quoted
from .edit_guard import is_unedited
from .file_checks import file_faults
from .schema import (
    FORMAT,
    ROW_ORDERS,
    VINTAGES,
    Layout,
    from_row,
    row_order,
    row_seal,
    shown_in,
    stored_columns,
    unpacked_row_order,
)
from .shown_versions import ShownVersions

_GARBLED = (ValueError, KeyError, TypeError, IndexError, zlib.error)
_ID = (STABLE_ID, "v.stable_id")
_NUMBER = Field("number", Kind.BIG_INTEGER)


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
        unreadable = damaged(path, 'a row of its table "vintages" cannot be read')
        try:
            listed = [from_row(row, unreadable) for row in self.rows(VINTAGES).rows()]
            listed.sort(key=lambda pair: pair[0].position)
        except _GARBLED:
            raise unreadable from None
        if not listed:
            raise damaged(path, "it lists no vintage")
        self.vintages = tuple(vintage for vintage, _ in listed)
        self.layouts = {vintage.position: layout for vintage, layout in listed}
        alike = groupby(listed, lambda pair: (pair[1].shapes_table, pair[1].attributes_table))
        self.eras = tuple(tuple(vintage for vintage, _ in era) for _, era in alike)
        self.withdrawal_count = len(self.rows(WITHDRAWALS))
        self._members = ShownVersions(db, [_ID], "versions v")
        self._features: ShownVersions | None = None

    def _format_version(self) -> int:
        if not self._db.values(f"SELECT name FROM sqlite_master WHERE name = '{FORMAT.name}'"):  # nosec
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

    def versions(
        self,
        era: Sequence[Vintage],
        ids: Collection[str] | None = None,
        names: Sequence[str] | None = None,
    ) -> Versions:
        vintage, first, last = era[-1], era[0].position, era[-1].position
        if first == last and self.names_row_key(vintage, names or vintage.key_fields):
            whole = self.layer(vintage)
            layer = whole if ids is None else whole.take(among(whole.ids, ids))
            return Versions(layer, *[np.full(len(layer.ids), last)] * 2)
        layout = self.layouts[last]
        only = None if names is None else {field.name for field in self._fields(vintage, names)}
        columns, source = _features_query(layout, only)
        source += f" WHERE v.first_vintage <= {last:d} AND ifnull(v.last_vintage >= {first:d}, 1)"
        if ids is not None:
            source += f" AND {_one_of('v.stable_id', ids)}"
        ends = f"max(v.first_vintage, {first:d})", f"min(ifnull(v.last_vintage, {last}), {last:d})"
        rows = self._db.select(
            [*((_NUMBER, end) for end in ends), *columns], f"{source} ORDER BY v.fid"
        )
        layer = self._as_layer(Table(rows.columns[2:]), layout)
        return Versions(layer, rows.columns[0].values, rows.columns[1].values)

    def columns(self, vintage: Vintage, names: Sequence[str]) -> Layer:
        return self.versions([vintage], None, names).layer

    def ids_in_box(self, box_in: Callable[[str], Sequence[float] | None]) -> list[str]:
        found: set[str] = set()
        for name, crs in {(each.shapes_table, each.crs) for each in self.layouts.values()}:
            if (box := box_in(crs)) is not None:
                west, south, east, north = map(float, box)
                source = (
                    f"{quoted(f'rtree_{name}_geom')} r CROSS JOIN {quoted(name)} s ON s.fid = r.id "
                    f"WHERE maxx >= {west} AND minx <= {east} AND maxy >= {south} "
                    f"AND miny <= {north} AND s.stable_id NOTNULL"
                )
                found.update(
                    self._db.select([(STABLE_ID, "s.stable_id")], source).columns[0].values
                )
        return sorted(found)

    def stored_anew(self, vintage: Vintage, most: int) -> list[str]:
        source = f"versions v WHERE first_vintage = {vintage.position:d} AND stable_id NOTNULL"
        return (
            self._db.select([_ID], f"{source} ORDER BY stable_id LIMIT {most:d}")
            .columns[0]
            .tolist()
        )

    def is_unedited(self) -> bool:
        return self.format_version == FORMAT_VERSION and is_unedited(self._db)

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
        columns, source = _features_query(layout)
        query = [(_NUMBER, row_order(vintage)), *columns], source
        if self._features is None or (self._features.columns, self._features.source) != query:
            self._features = ShownVersions(self._db, *query)
        rows = self._features.read(vintage.position)
        order, keys = self._delivery_order(vintage, rows.columns[0].values)
        stored = self._as_layer(Table(rows.columns[1:]).take(order), layout)
        sources = iter(stored.table.columns), iter(keys)
        whole = tuple(next(sources[field.row_key]) for field in layout.fields)
        return Layer(replace(stored.table, columns=whole), stored.ids)

    def version_numbers(self, vintage: Vintage) -> tuple[Ints, Ints]:
        """For each row of the vintage's layer, its `fid` in `versions`, and its `row_order`."""
        numbers, places = self._db.select(
            [(_NUMBER, "v.fid"), (_NUMBER, row_order(vintage))],
            f"versions v WHERE {shown_in(vintage.position)}",
        ).columns
        order = self._delivery_order(vintage, places.values)[0]
        return numbers.values[order], places.values[order]

    def _delivery_order(self, vintage: Vintage, places: Ints) -> tuple[Ints, list[Column]]:
        """What puts the vintage's versions in the order delivered, and its row keys.

        `places` has the `row_order` of each.
        """
        count = len(places)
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
        return np.argsort(places)[np.argsort(delivery_rows)], keys

    def _fields(self, vintage: Vintage, names: Sequence[str]) -> list[Field]:
        empty = tuple(Column.filled(f, None, 0) for f in self.layouts[vintage.position].fields)
        return [column.field for column in Table(empty, name=vintage.label).require(names)]

    def names_row_key(self, vintage: Vintage, names: Sequence[str]) -> bool:
        """Row keys are stored with the row order, so only the whole layer has them."""
        return any(field.row_key for field in self._fields(vintage, names))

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
