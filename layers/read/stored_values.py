"""Values that do not fit their field, which GDAL and QGIS change or drop without a word.

SQLite files hold anything in any column, and most formats hold the date 2023-02-30. Such
values are looked up as text, and put back.
"""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.data.arrays import Ints
from ...core.data.errors import some_of
from ...core.data.progress import checkpoint, chunks, warn
from ...core.data.table import PARSERS, Column, Field, Kind, Table
from ...core.data.text import as_text, as_truth
from ...storage.connection import quoted
from ..qt_moments import days_with_a_skip
from ..sql import result_of
from .gdal_table import GdalTable, among, key_of

Suspects = dict[str, dict[int, str]]  # by field name and feature id, the value as stored
_ROWS_AT_ONCE = 500_000  # one query cannot be cancelled
_NOT_INTEGER = "typeof({0}) NOT IN ('integer', 'null')"
_SUSPECT_IN_SQLITE = {
    Kind.INTEGER: _NOT_INTEGER + " OR {0} NOT BETWEEN -2147483648 AND 2147483647",
    Kind.BIG_INTEGER: _NOT_INTEGER,
    Kind.BOOLEAN: _NOT_INTEGER,
    Kind.REAL: "typeof({0}) IN ('text', 'blob')",
    # Adding nothing to 30 February gives a day in March.
    Kind.DATE: "{0} IS NOT date({0}, '+0 days') OR {0} GLOB '0000*'",
    Kind.DATETIME: "substr({0}, 1, 19) IS NOT strftime('%Y-%m-%dT%H:%M:%S', substr({0}, 1, 19), "
    "'+0 days') OR {0} GLOB '0000*' OR {0} GLOB '*.999[0-9]*'",
}
_SUSPECT_DATES = ("%/02/29%", "%/02/30%", "%/31%", "%:60%", "0000%", "-%", "_____/%")
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|-?Infinity")


def suspects_of(
    file: GdalTable, shown: Table, ids: Ints, whole: bool
) -> Iterator[tuple[str, int, str]]:
    """As `suspects_in`, for rows that QGIS has read. The file is opened only if it can hold any."""
    fields = [column.field for column in shown.columns]
    if file.driver != "GPKG":  # where an impossible date shows as a blank or as a midnight
        dates = (column for column in shown.columns if column.field.kind in PARSERS)
        fields = [c.field for c in dates if c.null.any() or _has_midnight(c)]
    # Qt 6 moves a time that the clocks skip. QGIS 3.40 drops JSON that is no object or array.
    patterns = {}
    for column in shown.columns:
        if column.field.kind is Kind.DATETIME:
            days = days_with_a_skip(column.values[~column.null])
            patterns[column.field] = [f"{day.replace('-', '_')}%" for day in days]
        elif column.field.kind is Kind.JSON and column.null.any():
            patterns[column.field] = ["%"]
    if fields or any(patterns.values()):
        with file.opened() as (dataset, layer):
            yield from suspects_in(dataset, layer, fields, ids, whole)
            for field, likes in patterns.items():
                yield from _texts_like(dataset, layer, field, likes)


def _has_midnight(column: Column) -> bool:
    return column.field.kind is Kind.DATETIME and any("T00:00:00" in v for v in column.values)


def suspects_in(
    dataset: Any, layer: Any, fields: Sequence[Field], ids: Ints, whole: bool
) -> Generator[tuple[str, int, str], None, None]:
    """The field, feature id and stored text of each value that QGIS may not show as it is.

    `ids` are the rows that were read, and `whole` says that they are all. Others may be given too.
    """
    own = [field for field in fields if layer.GetLayerDefn().GetFieldIndex(field.name) >= 0]
    driver = dataset.GetDriver().ShortName
    if driver == "GPKG":
        yield from _in_geopackage(dataset, layer, own, np.sort(ids), whole)
    elif driver != "Parquet":  # which stores dates as numbers
        for field in (field for field in own if field.kind in PARSERS):
            dates = _texts_like(dataset, layer, field, _SUSPECT_DATES)
            yield from (found for found in dates if not PARSERS[field.kind](found[2]))


def _in_geopackage(
    dataset: Any, layer: Any, fields: list[Field], ids: Ints, whole: bool
) -> Iterator[tuple[str, int, str]]:
    tests = {
        field.name: _SUSPECT_IN_SQLITE[field.kind].format(quoted(field.name))
        for field in fields
        if field.kind in _SUSPECT_IN_SQLITE
    }
    if not tests or not layer.GetFIDColumn():
        return
    cells = [
        f"CASE WHEN {test} THEN CASE WHEN typeof({name}) IN ('real', 'blob') THEN quote({name}) "
        f"ELSE {name} || '' END END"
        for name, test in zip(map(quoted, tests), tests.values(), strict=True)
    ]
    key = key_of(layer)
    for rows in chunks(len(ids), _ROWS_AT_ONCE, share=0.1):
        part = ids[rows]
        wanted = f"{key} BETWEEN {part[0]} AND {part[-1]}" if whole else among(layer, part)
        sql = (
            f"SELECT {key} || '', {', '.join(cells)} FROM {quoted(layer.GetName())} "  # nosec B608
            f"WHERE {wanted} AND ({' OR '.join(tests.values())})"
        )
        for _, (feature_id, *texts) in _rows(dataset, sql, ""):
            found = zip(tests, texts, strict=True)
            yield from ((name, int(feature_id), text) for name, text in found if text is not None)


def _texts_like(
    dataset: Any, layer: Any, field: Field, patterns: Sequence[str]
) -> Iterator[tuple[str, int, str]]:
    """The field's dates or JSON texts that match one of these patterns in GDAL's spelling."""
    if not patterns or layer.GetLayerDefn().GetFieldIndex(field.name) < 0:
        return
    cell = quoted(field.name)
    cell = cell if field.kind is Kind.JSON else f"CAST({cell} AS character(40))"
    where = " OR ".join(f"{cell} LIKE '{pattern}'" for pattern in patterns)
    sql = f"SELECT {cell} FROM {quoted(layer.GetName())} WHERE {where}"  # nosec B608
    for feature_id, (text,) in _rows(dataset, sql, "OGRSQL"):
        if text and text != "null":
            yield (
                field.name,
                feature_id,
                _as_json(text) if field.kind is Kind.JSON else as_iso(text),
            )


def _as_json(stored: str) -> str:
    try:
        return json.dumps(json.loads(stored), ensure_ascii=False, sort_keys=True)
    except ValueError:  # GDAL gives a bare text without its quotes
        return json.dumps(stored, ensure_ascii=False)


def as_iso(text: str) -> str:
    """A date or time from GDAL's spelling, such as 2024/02/29 12:00:00+0530."""
    iso = text.replace("/", "-").replace(" ", "T")
    zone = re.fullmatch(r"(.*:[0-9.]+[+-]\d\d)(\d\d)?", iso)
    return f"{zone[1]}:{zone[2] or '00'}".replace("+00:00", "Z") if zone else iso


def _rows(dataset: Any, sql: str, dialect: str) -> Iterator[tuple[int, list[Any]]]:
    with result_of(dataset, sql, dialect) as result:
        for feature in iter(result.GetNextFeature, None):
            yield feature.GetFID(), [feature.GetField(i) for i in range(feature.GetFieldCount())]
            checkpoint()


def is_shown(kind: Kind, stored: str, shown: Any) -> bool:
    """Whether QGIS's value `shown`, which is None for NULL, is what the text `stored` says."""
    stored = stored.strip()
    if shown is None or not stored:
        return shown is None and not stored
    if kind is Kind.JSON:
        return True
    if kind is Kind.BOOLEAN:
        return as_truth(stored) == shown
    if kind.numeric:
        return bool(_number(stored) == shown)
    # Up to the seconds. Formats differ in how they spell a fraction and a zone.
    parts = 3 if kind is Kind.TIME else 6
    own, seen = (
        [*map(int, re.findall("[0-9]+", text)), 0, 0, 0][:parts] for text in (stored, shown)
    )
    return own == seen and not stored.endswith("BC")


def _number(text: str) -> int | float | None:
    if re.fullmatch("[+-]?[0-9]{1,30}", text):
        return int(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def restored(table: Table, ids: Ints, suspects: Suspects, noun: str) -> Table:
    """The table with each value as stored, and a warning for each field that cannot hold one.

    `ids` has each row's feature id, which the warning calls `noun`. A field of numbers widens to
    hold its values. One of dates keeps its type.
    """
    columns = []
    for column in table.columns:
        stored = suspects.get(column.name, {})
        rows = np.flatnonzero(np.isin(ids, list(stored))) if stored else np.empty(0, int)
        found = zip(rows.tolist(), ids[rows].tolist(), column.take(rows).tolist(), strict=True)
        kind = column.field.kind
        misfits = {
            row: stored[i] for row, i, shown in found if not is_shown(kind, stored[i], shown)
        }
        columns.append(kept := _with_texts(column, misfits) if misfits else column)
        said = {
            row: text
            for row, text in misfits.items()
            if text.strip()
            and (not PARSERS[kind](text) if kind in PARSERS else kept.field.kind is not kind)
        }
        if said:
            first, *more = said
            warn(
                f'The field "{column.name}" of "{table.name}" holds {some_of([said[first]])} in '
                f"{noun} {ids[first]}, which does not fit its type"
                + (f", and {len(more):,} more such values. " if more else ". ")
                + "It is kept as it is stored, so the field has a wider type or is text in the "
                "outputs. Correct it in the source."
            )
    return replace(table, columns=tuple(columns))


def _with_texts(column: Column, texts: dict[int, str]) -> Column:
    field, values = column.field, column.tolist()
    parse = as_truth if field.kind is Kind.BOOLEAN else _number if field.kind.numeric else str
    for row, text in texts.items():
        value = parse(text.strip())
        values[row] = None if not text.strip() else text if value is None else value
    if field.kind.dtype is not object and any(text.strip() for text in texts.values()):
        kind = _holding(field.kind, [value for value in values if value is not None])
        field = field if kind is field.kind else Field(field.name, kind, row_key=field.row_key)
        if kind is Kind.TEXT:
            values = [v if v is None or isinstance(v, str) else as_text(v) for v in values]
    return Column.of(field, values)


def _holding(kind: Kind, values: list[Any]) -> Kind:
    """The narrowest kind, no narrower than `kind`, that holds every value exactly."""
    if any(isinstance(value, str) for value in values):
        return Kind.TEXT
    if kind is Kind.BOOLEAN:
        return kind
    whole = [value for value in values if isinstance(value, int)]
    if kind is not Kind.REAL and len(whole) == len(values):
        return Kind.BIG_INTEGER if all(-(2**63) <= v < 2**63 for v in whole) else Kind.TEXT
    return Kind.REAL if all(float(value) == value for value in whole) else Kind.TEXT
