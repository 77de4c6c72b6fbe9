"""A register's connection inside QGIS, which is always GDAL's.

Python's own sqlite3 may be a second copy of the library. Two copies in one process do not see
each other's locks, and can corrupt a file that QGIS has open.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import Qgis

from ..core.data.arrays import factorize, objects
from ..core.data.progress import CHUNK
from ..core.data.table import Column, Field, Kind
from ..core.data.text import apply
from ..core.geometry.wkb import from_geopackage
from ..storage.connection import SHAPE, Batches, Connection
from .message_capture import capture_messages
from .qgis_reprojector import qgis_crs
from .read.columns import HAS_ARROW

_IN_HEX = "\x01"  # starts a text that was fetched as hexadecimal digits


class GdalConnection(Connection):
    """Give this class to the functions of `storage/` as their `driver`."""

    def __init__(self, path: Path, write: bool) -> None:
        mode = gdal.OF_VECTOR | (gdal.OF_UPDATE if write else 0)
        # SQL needs no list of the layers, whose cost grows with the square of the vintages.
        with capture_messages(), gdal.config_options({"OGR_TABLE_LIMIT": "1"}):
            self._dataset = gdal.OpenEx(str(path), mode, ["GPKG"])

    def values(self, statement: str) -> list[Any]:
        with self._result(statement) as result:
            return [feature.GetField(0) for feature in result or ()]

    def batches(self, columns: Sequence[tuple[Field, str]], source: str) -> Batches:
        fields = [field for field, _ in columns]
        cells = (f"{_unparsed(field, sql)} AS v{i}" for i, (field, sql) in enumerate(columns))
        with self._result(f"SELECT {', '.join(cells)} FROM {source}") as result:  # nosec B608
            for batch in (_by_arrow if HAS_ARROW else _by_feature)(result, len(fields)):
                yield list(map(_column, fields, batch))

    def close(self) -> None:
        with capture_messages():
            self._dataset = None

    @staticmethod
    def describe_crs(crs: str) -> tuple[str, str]:
        system = qgis_crs(crs)
        return system.description(), system.toWkt(Qgis.CrsWktVariant.Wkt1Gdal)

    @contextmanager
    def _result(self, statement: str) -> Iterator[Any]:
        fault = None
        with capture_messages() as heard:
            try:
                result = self._dataset.ExecuteSQL(statement)
            except RuntimeError as error:
                # Its traceback refers to the dataset, and would keep the file open and locked.
                fault = str(error)
            else:
                try:
                    yield result
                finally:
                    if result is not None:
                        self._dataset.ReleaseResultSet(result)
        if fault or heard.failures:
            raise RuntimeError(fault or heard.failures[0])


def _unparsed(field: Field, column: str) -> str:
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


def _by_arrow(result: Any, count: int) -> Iterator[list[Any]]:
    """Saves 2 s for 20,000 parcels, where a whole commit takes 2.5 s."""
    for batch in result.GetArrowStreamAsNumPy():
        yield [batch[f"v{i}"] for i in range(count)]


def _by_feature(result: Any, count: int) -> Iterator[list[Any]]:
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
    codes, distinct = factorize(values[~null].astype(object))
    read = np.full(len(null), None)
    read[~null] = apply(_READERS.get(field.kind, _text), distinct)[codes]
    return Column.of(field, read)


def _text(cell: str | bytes | None) -> Any:
    text = cell.decode() if isinstance(cell, bytes) else cell
    return bytes.fromhex(text[1:]).decode() if text and text[0] == _IN_HEX else text


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.BINARY: lambda cell: None if cell is None else bytes.fromhex(_text(cell)),
    Kind.BOOLEAN: lambda cell: None if cell is None else _text(cell) == "1",
}
