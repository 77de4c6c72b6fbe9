"""Reading a PostGIS table by columns: the server joins each column's values into a few long texts.

The result must equal what QGIS gives feature by feature. Wherever it might not, this stands aside.
Removing the duplicates of 200,000 points then takes 2.3 CPU seconds in place of 5.8.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from qgis.core import QgsDataSourceUri, QgsProviderConnectionException

from ...core.data.arrays import Ints, Mask, Objects, factorize, objects
from ...core.data.progress import checkpoint, run_cancellable
from ...core.data.table import Field, Kind, Table
from ...core.data.text import apply
from ...core.geometry import wkb as wkb_format
from ...storage.connection import quoted
from ..location import Location
from ..qt_moments import days_with_a_skip, parsed_moment
from ..sql import database
from .column_builder import DiffersError, column_builder, finished
from .restrictions import saved_rows
from .stored_values import Suspects, restored

_ROWS_AT_ONCE = 16_384
_BETWEEN, _NULL = "\x1f", "\x1e"  # a text that holds either is left to QGIS
_REALS, _DATES = ("float4", "float8", "numeric"), ("date", "timestamp", "timestamptz")
_TEXTS = ("text", "varchar", "character", "uuid")
_PLAIN_TYPES = {"int2", "int4", "int8", "bool", *_TEXTS, *_REALS, *_DATES}
# So that the rows come in the order in which QGIS gets them.
_IN_ORDER = "SET LOCAL max_parallel_workers_per_gather = 0;"


@dataclass(frozen=True)
class PostgisTable:
    """Plain values, so any thread can read it. It connects as the layer does."""

    address: str = field(repr=False)
    types: dict[str, str]  # PostgreSQL's, by field name
    key: str  # the primary key, or "" if that is not one field
    count: int | None  # of rows, where QGIS only estimates it

    @classmethod
    def of(cls, layer: Any) -> "PostgisTable | None":
        """None unless the layer shows a table or a view. Call it on the layer's thread."""
        uri = QgsDataSourceUri(layer.source())
        if layer.providerType() != "postgres" or uri.table().startswith("("):
            return None
        fields, keys = layer.dataProvider().fields(), layer.dataProvider().pkAttributeIndexes()
        return cls(
            layer.source(),
            {each.name(): each.typeName() for each in fields},
            fields.at(keys[0]).name() if len(keys) == 1 else "",
            saved_rows(layer) if uri.useEstimatedMetadata() else None,
        )

    def read(self, empty: Table, count: int) -> Table:
        """The `count` rows of a layer whose fields QGIS gives as `empty`, or `DiffersError`."""
        fields, shapes = [column.field for column in empty.columns], empty.geometry
        if other := sorted(set(self.types.values()) - _PLAIN_TYPES):
            raise DiffersError(f"it has a field of the type {other[0]}")
        cells = [f"{quoted(each.name)}::text" for each in fields]
        if shapes is not None:
            column = quoted(QgsDataSourceUri(self.address).geometryColumn())
            cells.append(f"encode(st_asbinary({column}::geometry, 'NDR'), 'hex')")
        builders, wkb = [column_builder(each) for each in fields], [objects([])]
        for texts in self._columns(cells, "true", count):
            for each, builder, own in zip(fields, builders, texts, strict=False):
                builder.add(*_values(each, own))
            if shapes is not None:
                wkb.append(objects(None if t == _NULL else bytes.fromhex(t) for t in texts[-1]))
            checkpoint(0.8 * len(texts[0]) / max(1, count))
        table = replace(empty, columns=finished(builders, 0.15))
        if shapes is not None:
            table = replace(table, geometry=replace(shapes, wkb=(found := np.concatenate(wkb))))
            if not np.isin(wkb_format.type_codes(found), (-1, shapes.wkb_type)).all():
                raise DiffersError("it holds several types of geometry")
        if len(table) != (count if self.count is None else self.count):
            raise DiffersError("the layer does not show all its rows")
        if any(column.has_impossible_dates for column in table.columns):
            raise DiffersError("it holds a date before the year 1 or after 9999")
        return table

    def checked(self, shown: Table) -> Table:
        """What QGIS read, with the values put back that it drops or changes.

        Those are infinite numbers, dates outside the years 1 to 9999, and times without a zone
        that the local clocks skip.
        """
        tests = {}
        for column in shown.columns:
            kind, name = self.types.get(column.name), quoted(column.name)
            if kind in _REALS and column.null.any():
                tests[column.name] = f"{name}::text LIKE '%Infinity'"
            elif kind in _DATES:
                moments = column.values[~column.null]
                any_time = kind == "timestamp" and (column.null.any() or days_with_a_skip(moments))
                in_range = f"{name} >= '0001-01-02' AND {name} < '9999-12-31'"
                tests[column.name] = f"{name} IS NOT NULL" if any_time else f"NOT ({in_range})"
        if not tests or self.key not in shown.names:
            return shown
        key = shown[self.key]
        is_number = key.field.kind in (Kind.INTEGER, Kind.BIG_INTEGER)
        ids: Ints = key.values if is_number else np.arange(1, len(shown) + 1)
        rows = dict(zip(map(str, key.values.tolist()), range(len(shown)), strict=True))
        cells = [f"CASE WHEN {test} THEN {quoted(n)}::text END" for n, test in tests.items()]
        suspects: Suspects = {name: {} for name in tests}
        where = " OR ".join(tests.values())
        for keys, *texts in self._columns([f"{quoted(self.key)}::text", *cells], where, len(shown)):
            for column, own in zip(shown.require(tests), texts, strict=True):
                for row, text in zip(map(rows.get, keys), own, strict=True):
                    if (
                        row is not None
                        and text != _NULL
                        and (
                            column.null[row]
                            or "BC" in text
                            or self.types[column.name] == "timestamp"
                        )
                    ):
                        is_moment = column.field.kind is Kind.DATETIME
                        suspects[column.name][int(ids[row])] = _moment(text) if is_moment else text
        return restored(shown, ids, suspects, "feature" if is_number else "row")

    def _columns(self, cells: list[str], where: str, count: int) -> Iterator[list[Objects]]:
        """For each batch of rows in turn, the text of each of these cells, or `_NULL`."""
        uri = QgsDataSourceUri(self.address)
        named = ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
        # A text that looks like a NULL is spoilt on purpose, so that the counts below differ.
        joined = "".join(
            f", '.' || string_agg(CASE WHEN c{n} IS NULL THEN '{_NULL}' WHEN c{n} = '{_NULL}' "
            f"THEN '{_BETWEEN}' ELSE c{n} END, '{_BETWEEN}')"
            for n in range(len(cells))
        )
        sql = (
            f"{_IN_ORDER} SELECT string_agg(n::text, ','){joined} FROM (SELECT row_number() "  # nosec B608
            f"OVER () AS n, {named} FROM {uri.quotedTablename()} WHERE {where}) AS numbered "
            f"GROUP BY n / {_ROWS_AT_ONCE} ORDER BY n / {_ROWS_AT_ONCE}"
        )
        try:
            connection = database(Location("postgres", self.address))
            result = run_cancellable(16 * count, lambda: connection.execSql(sql))
        except QgsProviderConnectionException:
            raise DiffersError("the server did not give it by columns") from None
        while result.hasNextRow():
            numbers, *texts = result.nextRow()
            order = np.argsort(np.array(numbers.split(","), np.int64))
            # The full stop stands before each, since Qt would drop a byte order mark there.
            if any("\ufeff" in text for text in texts):
                raise DiffersError("a text holds a byte order mark")
            columns = [objects(text[1:].split(_BETWEEN)) for text in texts]
            if any(len(column) != len(order) for column in columns):
                raise DiffersError("a text holds a control character")
            yield [column[order] for column in columns]


def _values(of: Field, texts: Objects) -> tuple[Any, Mask]:
    """For a column builder."""
    null = texts == _NULL
    if of.kind is Kind.BOOLEAN:
        return texts == "true", null
    if of.kind.numeric:
        return np.where(null, "0", texts).astype(of.kind.dtype), null
    if of.kind is Kind.DATETIME:
        codes, distinct = factorize(texts)
        return apply(_moment, distinct)[codes], null
    return texts, null


def _moment(text: str) -> str:
    """Qt reads it, so that microseconds are rounded as QGIS rounds them. Else it stays as it is."""
    return ("BC" not in text and parsed_moment(Kind.DATETIME, text)) or text
