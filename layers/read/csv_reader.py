"""Reading a plain CSV file by columns, for GDAL's layers and for delimited text layers.

The result must equal what QGIS gives feature by feature. Wherever it might not, this stands aside.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import shapely

from ...core.data.arrays import Floats, Mask, Objects, factorize, objects
from ...core.data.progress import checkpoint, in_parallel
from ...core.data.table import PARSERS, Field, Kind, Table
from ...core.data.text import apply
from ...core.geometry import wkb as wkb_format
from .column_builder import DiffersError, column_builder, finished
from .columns import read_by_columns
from .csv_file import CsvFile
from .gdal_table import GdalTable
from .stored_values import as_iso

_ROWS_AT_ONCE = 16_384
_WKT = ""  # the name of a delimited text layer's column of WKT, which is no field
_NO_COORDINATE = np.array(np.nan, "<f8").tobytes()
_HARMLESS_OPTIONS = {
    *("type", "quote", "escape", "skipEmptyFields", "delimiter", "encoding", "useHeader", "crs"),
    *("xField", "yField", "wktField", "geomType", "detectTypes", "maxFields", "skipLines"),
    *("spatialIndex", "subsetIndex", "watchFile", "quiet", "field"),
}
# Within these characters, Python reads a number only if QGIS reads the same one.
_INTEGERS, _REALS = re.compile(r"[0-9\n-]*"), re.compile(r"[0-9.eE\n+-]*")
_FLAT_WKT = re.compile(r"[0-9.eE ,()\n+-]+|(?:MULTI)?(?:POINT|LINESTRING|POLYGON)", re.I)
_TRUTHS = {"": False, "0": False, "false": False, "1": True, "true": True}


def read_through_gdal(file: CsvFile, source: GdalTable, empty: Table) -> Table:
    """The rows of a layer whose fields QGIS gives as `empty`, or `DiffersError`.

    GDAL warns of most values that do not fit their field. This looks for the rest. Numbers are
    taken from the cells, since GDAL silently rounds long ones and reads a space as 0.
    """
    dates = [column.name for column in empty.columns if column.field.kind is Kind.DATE]
    numeric = [column.field for column in empty.columns if column.field.kind.numeric]
    builders = list(map(column_builder, numeric))
    count, days = 0, {""}
    for cells in _cells(file):
        count += len(cells[empty.names[0]])
        days.update(*(cells[name] for name in dates))
        for field, builder in zip(numeric, builders, strict=True):
            builder.add(*_values(field, objects(cells[field.name])))
    if not all(PARSERS[Kind.DATE](as_iso(day)) for day in days - {""}):
        raise DiffersError("it holds a date that is not plainly written")
    table, _ = read_by_columns(source, empty, count)
    numbers = {column.name: column for column in finished(builders, 0.0)}
    table = replace(table, columns=tuple(numbers.get(c.name, c) for c in table.columns))
    if table.geometry and any(_NO_COORDINATE in one for one in filter(None, table.geometry.wkb)):
        raise DiffersError("it holds an empty point")  # which QGIS puts at 0, 0
    return table


def read_delimited_text(file: CsvFile, empty: Table, count: int) -> Table:
    """The `count` rows of a layer whose fields QGIS gives as `empty`, or `DiffersError`.

    QGIS's parser has no call for whole columns. This halves a command on a million points.
    """
    if unknown := sorted(file.options.keys() - _HARMLESS_OPTIONS):
        raise DiffersError(f"it was opened with the option {unknown[0]}")
    fields = [column.field for column in empty.columns]
    if not file.is_utf8 or {f.kind for f in fields} & {Kind.TIME, Kind.JSON, Kind.LIST}:
        raise DiffersError("it is not UTF-8, or has a field of times, JSON or lists")
    _require_plain(file)
    axes = [_WKT] if "wktField" in file.options else [file.options.get(f"{a}Field") for a in "xy"]
    builders, shapes = [column_builder(field) for field in fields], [objects([])]
    for cells in _cells(file):
        for field, builder in zip(fields, builders, strict=True):
            builder.add(*_values(field, objects(cells[field.name])))
        if empty.geometry is not None:
            if not cells.keys() >= set(axes):
                raise DiffersError("its geometry is not in columns with plain headings")
            shapes.append(_wkb(*(objects(cells[name or _WKT]) for name in axes)))
        checkpoint(0.8 * len(cells[fields[0].name]) / max(1, count))
    table = replace(empty, columns=finished(builders, 0.15))
    if empty.geometry is not None:
        table = replace(table, geometry=replace(empty.geometry, wkb=np.concatenate(shapes)))
    if len(table) != count or any(column.has_impossible_dates for column in table.columns):
        raise DiffersError("QGIS leaves out some of its lines or dates")
    return table


def _cells(file: CsvFile) -> Iterator[dict[str, tuple[str, ...]]]:
    """For each batch of records, the cells of each column, by its field's name."""
    with file.cells() as found:
        if found is None or not file.names or tuple(filter(None, found[1])) != file.names:
            raise DiffersError("its columns are not plain")
        reader, names = found
        while rows := list(islice(filter(None, reader), _ROWS_AT_ONCE)):
            if set(map(len, rows)) != {len(names)}:
                raise DiffersError("its lines have different numbers of cells")
            yield dict(zip(names, zip(*rows, strict=True), strict=True))
            checkpoint()


def _require_plain(file: CsvFile) -> None:
    """Parsers differ on a stray quote or carriage return, and on a line break within quotes."""
    data = file.path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if b"\xef\xbb\xbf" in data or data.count(b"\r") != data.count(b"\r\n"):
        raise DiffersError("it holds a byte order mark or a carriage return")
    if b'"' in data:
        letters = np.frombuffer(b"\n" + data + b"\n", np.uint8)
        quotes = np.flatnonzero(letters == ord('"'))
        beside = list(f'"\r\n{file.delimiter}'.encode())
        if (
            (np.searchsorted(quotes, np.flatnonzero(letters == ord("\n"))) % 2).any()
            or not np.isin(letters[quotes[::2] - 1], beside).all()
            or not np.isin(letters[quotes[1::2] + 1], beside).all()
        ):
            raise DiffersError("a cell holds a line break or a stray quotation mark")


def _values(field: Field, cells: Objects) -> tuple[np.ndarray, Mask]:
    """For a column builder. QGIS takes an empty cell for NULL."""
    blank = cells == ""
    if field.kind is Kind.TEXT:
        return cells, blank
    if field.kind in PARSERS:
        codes, distinct = factorize(cells)
        return apply(as_iso, distinct)[codes], blank
    if field.kind is Kind.BOOLEAN and set(cells.tolist()) <= _TRUTHS.keys():
        return np.array([_TRUTHS[cell] for cell in cells.tolist()]), blank
    if not field.kind.numeric:
        raise DiffersError(f'"{field.name}" holds values of another type')
    return _numbers(cells, blank, field.kind), blank


def _numbers(cells: Objects, blank: Mask, kind: Kind) -> Floats:
    """0 where blank."""
    dtype = {Kind.INTEGER: np.int32, Kind.BIG_INTEGER: np.int64}.get(kind, np.float64)
    if (_REALS if kind is Kind.REAL else _INTEGERS).fullmatch("\n".join(cells.tolist())):
        with suppress(ValueError, OverflowError):
            exact: Floats = np.where(blank, "0", cells).astype(kind.dtype)
            # Beyond these, parsers differ on whether a number overflows or underflows.
            size = np.abs(exact[exact != 0].astype(float))
            if (exact.astype(dtype) == exact).all() and ((size > 1e-300) & (size < 1e300)).all():
                return exact
    raise DiffersError("it holds a number that is not plainly written")


def _wkb(first: Objects, second: Objects | None = None) -> Objects:
    """From cells of x and y, or of WKT. None where they are empty."""
    blank = first == ""
    if second is not None:
        if (blank != (second == "")).any():
            raise DiffersError("a point lacks a coordinate")
        xy = np.column_stack([_numbers(cells, blank, Kind.REAL) for cells in (first, second)])
        return np.where(blank, np.array(None), wkb_format.points_at(xy))
    texts = np.where(blank, np.array(None), first)
    if not _FLAT_WKT.sub("", "\n".join(first.tolist())):
        parts = in_parallel(lambda rows: shapely.from_wkt(texts[rows], "ignore"), len(texts), 8192)
        shapes = np.concatenate(list(parts))
        if (shapely.is_missing(shapes) == blank).all() and not shapely.has_z(shapes).any():
            return np.asarray(shapely.to_wkb(shapes, flavor="iso", byte_order=1))
    raise DiffersError("it holds a geometry that is not flat or not plainly written")
