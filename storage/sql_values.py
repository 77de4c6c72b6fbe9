"""Values on their way into and out of SQL, with nothing lost."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from osgeo import ogr

from ..core.data.arrays import factorize, objects
from ..core.data.progress import CHUNK, checkpoint
from ..core.data.table import Column, Field, Kind, Table
from ..core.data.text import apply
from ..core.geometry.wkb import from_geopackage
from ..layers.column_reader import HAS_ARROW

SHAPE = Field("geom", Kind.BINARY)  # read as the WKB inside a GeoPackage geometry
_SQL_TYPES = {
    Kind.INTEGER: "INTEGER",
    Kind.BIG_INTEGER: "INTEGER",
    Kind.REAL: "REAL",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.DATETIME: "DATETIME",
    Kind.BINARY: "BLOB",
}
_IN_HEX = "\x01"


def definitions(fields: Sequence[Field]) -> list[str]:
    return [f"{field.name} {_SQL_TYPES.get(field.kind, 'TEXT')}" for field in fields]


def cells_of(field: Field, column: str) -> str:
    """SQL whose result GDAL leaves alone. It would parse dates, and take a blob for a geometry."""
    if field is SHAPE:
        return f"ifnull(substr({column}, 4), x'')"
    if field.kind is Kind.BINARY:
        return f"CASE WHEN {column} NOTNULL THEN hex({column}) END"
    if field.kind is Kind.TEXT:
        # GDAL would end a text at a NUL character.
        awkward = f"instr(CAST({column} AS BLOB), x'00') OR unicode({column}) = {ord(_IN_HEX)}"
        marked = f"char({ord(_IN_HEX)}) || hex({column})"
        return f"CASE WHEN {awkward} THEN {marked} ELSE {column} || '' END"
    # A number must stay a bare column: GDAL types an expression by its first value.
    return column if field.kind.numeric else f"CAST({column} AS TEXT)"


def fetched(result: Any, fields: Sequence[Field]) -> Table:
    parts = [[Column.filled(field, None, 0) for field in fields]]
    for batch in _batches(result, len(fields)) if HAS_ARROW else _features(result, len(fields)):
        parts.append(list(map(_column, fields, batch)))
        checkpoint()
    return Table(
        tuple(
            Column(
                field,
                np.concatenate([part.values for part in own]),
                np.concatenate([part.null for part in own]),
            )
            for field, own in zip(fields, zip(*parts, strict=True), strict=True)
        )
    )


def _batches(result: Any, count: int) -> Iterator[list[Any]]:
    for batch in result.GetArrowStreamAsNumPy():
        yield [batch[f"v{i}"] for i in range(count)]


def _features(result: Any, count: int) -> Iterator[list[Any]]:
    """The same, slowly, for an older GDAL."""

    def cell(feature: Any, i: int) -> Any:
        binary = feature.GetFieldType(i) == ogr.OFTBinary
        return bytes(feature.GetFieldAsBinary(i) or b"") if binary else feature.GetField(i)

    features = iter(result.GetNextFeature, None)
    while batch := list(islice(features, CHUNK)):
        yield [objects(cell(feature, i) for feature in batch) for i in range(count)]


def _column(field: Field, cells: Any) -> Column:
    null, values = np.ma.getmaskarray(cells), np.ma.getdata(cells)
    if field.kind.numeric and values.dtype == object:
        return Column.of(field, values)
    if field.kind.numeric:
        return Column(field, np.where(null, 0, values).astype(field.kind.dtype), null.copy())
    if field is SHAPE:
        return Column.of(field, apply(from_geopackage, values))
    codes, distinct = factorize(np.where(null, np.array(None), values.astype(object)))
    return Column.of(field, apply(_READERS.get(field.kind, _text), distinct)[codes])


def _text(cell: str | bytes | None) -> Any:
    text = cell.decode() if isinstance(cell, bytes) else cell
    return bytes.fromhex(text[1:]).decode() if text and text[0] == _IN_HEX else text


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.BINARY: lambda cell: None if cell is None else bytes.fromhex(_text(cell)),
    Kind.BOOLEAN: lambda cell: None if cell is None else _text(cell) == "1",
}
