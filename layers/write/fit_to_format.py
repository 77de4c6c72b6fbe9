"""Fitting a table to a destination: its geometry type, names, field sizes and row key."""

import re
from dataclasses import replace

import numpy as np

from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.progress import chunks, warn
from ...core.data.table import Column, Field, Geometry, Kind, Table
from ...core.data.text import apply
from ...core.geometry import wkb as wkb_format
from ...core.geometry.wkb import (
    ARC,
    COMPOUND_CURVE,
    CURVE_POLYGON,
    LINE,
    MULTI_CURVE,
    MULTI_LINE,
    MULTI_POINT,
    MULTI_POLYGON,
    MULTI_SURFACE,
    POINT,
    POLYGON,
)
from ...storage.connection import free_name
from ..location import MEMORY, Location
from ..qt_moments import in_utc, would_move

_ODS_FORMULA = re.compile("^(?=of:=)")
_LONGEST_TEXT = {".shp": 254, ".dbf": 254, ".tab": 254, ".mif": 254, ".xlsx": 32_767}
_WITHOUT_ZONES = (".xlsx", ".ods", ".tab", ".mif")
_WITHOUT_TIMES = (".fgb", ".ods")  # QGIS would read a time of day back as NULL, or as a duration
_OFFSET = re.compile(r"[+-]\d\d:\d\d$")
_WIDEST_IN_DBF = 1e22  # a real number is cut off after 24 signs
_EXACT_UP_TO = dict.fromkeys([".shp", ".dbf", ".xlsx", ".ods"], 10**15)  # for whole numbers
_FORMATS_FOR = {  # "" is a database or memory
    Kind.BINARY: ("", ".gpkg", ".sqlite", ".gdb", ".fgb", ".parquet"),
    Kind.JSON: ("", ".gpkg"),
}

# The types that can hold others, from the narrowest.
_HOLDS = {
    MULTI_POINT: {POINT},
    COMPOUND_CURVE: {LINE, ARC},
    MULTI_LINE: {LINE},
    MULTI_CURVE: {LINE, ARC, COMPOUND_CURVE, MULTI_LINE},
    CURVE_POLYGON: {POLYGON},
    MULTI_POLYGON: {POLYGON},
    MULTI_SURFACE: {POLYGON, CURVE_POLYGON, MULTI_POLYGON},
}


def with_one_type(geometry: Geometry) -> tuple[Geometry, set[int]]:
    """`geometry` declared as the narrowest type that holds all its rows, or 0 if none does.

    Also returns the ISO WKB codes that its rows had.
    """
    present = set(np.unique(wkb_format.type_codes(geometry.wkb)).tolist()) - {-1}
    codes = present | {geometry.wkb_type} - {0}
    flat = {code % 1000 for code in codes}
    fitting = [code for code, held in _HOLDS.items() if flat <= held | {code}]
    base = next(iter(fitting if len(flat) > 1 else flat), 0)
    dimensions = int(np.bitwise_or.reduce([code // 1000 for code in codes] or [0]))
    wkb = geometry.wkb
    if base in wkb_format.MULTI_OF.values() and {c % 1000 for c in present} - {base}:
        wkb = wkb_format.as_multipart(wkb)
    return replace(geometry, wkb=wkb, wkb_type=base and base + 1000 * dimensions), present


def lacks_one_type(geometry: Geometry) -> bool:
    """Whether no one type holds all its rows, which a temporary layer needs."""
    return with_one_type(geometry)[0].wkb_type == 0


def with_distinct_names(table: Table, location: Location, output: str) -> Table:
    """Renames, with a warning, fields such as "name" after "Name": most formats ignore case."""
    # In SQLite, QGIS's writer keeps this name for itself, and would number the rows afresh.
    taken = ["ogc_fid"] if location.suffix == ".sqlite" else []
    columns = []
    for column in table.columns:
        field = column.field
        if field.name.casefold() in map(str.casefold, taken):
            wanted = "fid" if field.row_key else field.name
            field = replace(field, name=free_name(wanted, table.names + taken))
            warn(f'In {output}, the field "{column.name}" is written as "{field.name}".')
        taken.append(field.name)
        columns.append(column if field is column.field else replace(column, field=field))
    return replace(table, columns=tuple(columns))


def with_room(table: Table) -> Table:
    """With a wider field wherever a value does not fit its own, as a GeoPackage allows.

    QGIS's writers would refuse such a text, and round such a number.
    """

    def widened(column: Column) -> Column:
        field = column.field
        if field.kind is Kind.INTEGER and (abs(column.values) >= 2**31).any():
            field = Field(column.name, Kind.BIG_INTEGER)
        elif field.kind is Kind.TEXT and field.length:
            # Qt counts an emoji as two.
            texts = {text for text in column.values if text and 2 * len(text) > field.length}
            sizes = (len(text.encode("utf-16-le", "replace")) // 2 for text in texts)
            field = replace(field, length=max([field.length, *sizes]))
        elif field.kind is Kind.REAL and field.length and not _fits(column):
            field = replace(field, length=0, precision=0, origin=None)
        return column if field == column.field else column.converted(field)

    return replace(table, columns=tuple(map(widened, table.columns)))


def _fits(reals: Column) -> bool:
    values, decimals = reals.values[~reals.null], reals.field.precision
    return bool((abs(values) < 10.0 ** min(reals.field.length - decimals, 100)).all()) and (
        not decimals or np.allclose(values.round(min(decimals, 100)), values, rtol=1e-14, atol=0)
    )


def without_formulas(table: Table, location: Location, output: str) -> Table:
    """For ODS, with an apostrophe before each text that GDAL would write and read as a formula."""
    if location.suffix != ".ods":
        return table
    columns, changed = [], []
    for column in table.columns:
        if column.field.kind is Kind.TEXT:
            texts = apply(lambda text: text and _ODS_FORMULA.sub("'", text), column.values)
            changed += [column.name] * bool((texts != column.values).any())
            column = Column(column.field, texts, column.null)
        columns.append(column)
    if changed:
        warn(
            f'In {output}, text in {some_of(changed)} starts with "of:=", which ODS would run as '
            "a formula. It was given a leading apostrophe. XLSX keeps it exact."
        )
    return replace(table, columns=tuple(columns))


def as_qgis_accepts(table: Table, location: Location) -> Table:
    """With another type for each column that QGIS's sink at `location` would refuse or drop."""
    is_dbf = location.suffix in (".shp", ".dbf")

    def accepted(column: Column) -> Column:
        if column.field.kind is Kind.DATETIME and location.provider == "postgres":
            # As local time, an hour that this machine's clocks skip would be written as NULL.
            zoned = apply(lambda text: text and in_utc(text), column.values)
            return Column(column.field, zoned, column.null)
        return column if holds(column) else column.converted(Field(column.name))

    def holds(column: Column) -> bool:
        kind, values = column.field.kind, column.values[~column.null]
        if kind is Kind.DATETIME:
            loses_zone = location.suffix in _WITHOUT_ZONES and any(map(_OFFSET.search, values))
            return not (is_dbf or loses_zone or would_move(values))
        if kind is Kind.TIME:
            return location.suffix not in _WITHOUT_TIMES
        if kind is Kind.BIG_INTEGER:
            return not (abs(values) >= _EXACT_UP_TO.get(location.suffix, np.inf)).any()
        if kind is Kind.REAL and is_dbf:
            return not (abs(values) >= _WIDEST_IN_DBF).any()
        if kind in _FORMATS_FOR and location.suffix not in _FORMATS_FOR[kind]:
            return False
        return kind is not Kind.JSON or all(text[0] == "{" for text in column.text.distinct)

    geometry = None if location.suffix == ".dbf" else table.geometry
    untyped = geometry and not geometry.wkb_type and wkb_format.is_null(geometry.wkb).all()
    if geometry and untyped and location.suffix == ".gdb":
        geometry = replace(geometry, wkb_type=POINT)  # a File Geodatabase must be told a type
    return Table(tuple(map(accepted, table.columns)), geometry)


def zoned_fields(table: Table) -> list[str]:
    """The names of the fields of dates with a time in which every value has a zone."""
    moments = (c for c in table.columns if c.field.kind is Kind.DATETIME and not c.null.all())
    return [c.name for c in moments if all(in_utc(text) == text for text in c.values[~c.null])]


def require_whole_texts(table: Table, location: Location, output: str) -> None:
    """Raises `OUTPUT_FAILED` for a text that the format would cut short.

    Our own explanations may be cut, so that a format can still take a table of cases.
    """
    longest = _LONGEST_TEXT.get(location.suffix)
    size = len if location.suffix == ".xlsx" else lambda text: len(text.encode(errors="replace"))
    unit = "characters" if size is len else "bytes"
    texts = (c for c in table.columns if c.field.kind is Kind.TEXT and location.provider != MEMORY)
    for column in texts:
        limit = None if column.field.meaning else longest
        for rows in chunks(len(column)):
            cells = list(filter(None, column.values[rows].tolist()))
            if "\0" in "".join(cells):
                text = next(text for text in cells if "\0" in text)
                fault = "a NUL character, at which the text would end. Remove it from the source"
            elif limit and size(text := max(cells, key=size, default="")) > limit:
                fault = (
                    f"a text of {size(text):,} {unit}, and this format holds {limit:,}. "
                    "Write a GeoPackage instead"
                )
            else:
                continue
            row = column.values.tolist().index(text) + 1
            raise FeatureIdentityError(
                "OUTPUT_FAILED",
                f"{output} cannot be written whole. In row {row:,}, the "
                f'field "{column.name}" has {fault}.',
            )


def row_key_name(table: Table, usual: str) -> str:
    """The field that is to be a database's primary key: the table's own, or a new `usual`.

    The table's own will do only if it is still unique. A repeated `fid` drops rows with no error.
    """
    keys = [column for column in table.columns if column.field.row_key and _can_number(column)]
    return keys[0].name if keys else free_name(usual, table.names)


def _can_number(column: Column) -> bool:
    if column.field.kind not in (Kind.INTEGER, Kind.BIG_INTEGER) or column.null.any():
        return False
    ordered = np.sort(column.values)
    return bool((ordered[:1] > 0).all() and (ordered[1:] != ordered[:-1]).all())
