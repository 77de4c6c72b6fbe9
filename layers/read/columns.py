"""Reading a GeoPackage, Shapefile or GeoParquet file by columns, through GDAL's Arrow stream.

The result must equal what QGIS gives feature by feature. Wherever it might not, this stands aside.
A million points take 2 s in place of 15 s.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from osgeo import gdal, ogr

from ...core.data.arrays import Ints, Objects
from ...core.data.progress import checkpoint
from ...core.data.table import Column, Field, Kind, Table
from ...core.geometry import wkb as wkb_format
from ...storage.connection import quoted
from ..message_capture import capture_messages
from .column_builder import DiffersError, column_builder, finished
from .gdal_table import GdalTable, among, key_of
from .stored_values import suspects_in

try:
    # It is often missing, or built for another numpy, and then it raises all sorts.
    import_module("osgeo.gdal_array")
    HAS_ARROW = int(gdal.VersionInfo()) >= 3_10_00_00  # the oldest that was tried
except Exception:
    HAS_ARROW = False
# FlatGeobuf's Arrow stream fails on a null geometry.
FORMATS = ("GPKG", "ESRI Shapefile", "Parquet")
Box = tuple[float, float, float, float]  # xmin, ymin, xmax, ymax
_STREAM = ["GEOMETRY_ENCODING=WKB", "MAX_FEATURES_IN_BATCH=16384"]  # larger ones only cost memory
_NARROW = (ogr.OFSTFloat32, ogr.OFSTInt16)


def read_by_columns(file: GdalTable, empty: Table, count: int, within: Box | None = None) -> Table:
    """The `count` rows of a layer whose fields QGIS gives as `empty`.

    With `within`, the rows that meet that box. Raises `DiffersError` where QGIS must read them.
    """
    fields = [column.field for column in empty.columns]
    with _opened(file) as (dataset, layer):
        if within is not None:
            layer.SetSpatialFilterRect(*within)
        table, ids = _arrow_table(layer, file.driver, empty, count)
        if within is None and len(table) != count:
            raise DiffersError("it has another number of rows than it declares")
        wanted = None if within is None else ids
        layer.SetSpatialFilter(None)
        with closing(suspects_in(dataset, layer, fields, ids, within is None)) as suspects:
            for name, _, text in suspects:
                raise DiffersError(f'"{name}" holds "{text[:40]}"')
        table = _with_stored(table, ids, dataset, layer, wanted)
    if any("\0\ufeff" in "\0".join(["", *c.text.distinct]) for c in _texts(table)):
        raise DiffersError("a text starts with a byte order mark")
    if table.geometry is not None and wkb_format.any_unclosed(table.geometry.wkb):
        raise DiffersError("a ring is not closed")
    return table


def _texts(table: Table) -> Iterator[Column]:
    return (column for column in table.columns if column.field.kind is Kind.TEXT)


@contextmanager
def _opened(file: GdalTable) -> Iterator[tuple[Any, Any]]:
    if not HAS_ARROW:
        raise DiffersError("GDAL is older than 3.10, or its module gdal_array does not work")
    if file.driver not in FORMATS:
        raise DiffersError(f"its format is {file.driver}")
    if file.options:
        raise DiffersError("it was opened with options")
    with capture_messages() as heard:
        try:
            with file.opened() as (dataset, layer):
                if layer.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE") not in (None, "", "UTF-8"):
                    raise DiffersError("its encoding is not UTF-8")
                yield dataset, layer
        except (RuntimeError, UnicodeDecodeError) as error:
            raise DiffersError(f"GDAL could not read it by columns: {error}") from None
    # A date that is no date at all, for one, draws a warning and comes out as 1 January 1970.
    if said := heard.failures + heard.warnings:
        raise DiffersError(f"GDAL warned: {said[0]}")


def _arrow_table(layer: Any, driver: str, empty: Table, count: int) -> tuple[Table, Ints]:
    """With each row's feature id. Dates with a time are left blank."""
    fields = [column.field for column in empty.columns]
    if {field.kind for field in fields} & {Kind.TIME, Kind.JSON, Kind.LIST}:
        raise DiffersError("it has a field of times, JSON or lists")
    key = Field(layer.GetFIDColumn() or "OGC_FID", Kind.BIG_INTEGER)
    shapes = Field(layer.GetGeometryColumn() or "wkb_geometry", Kind.BINARY)
    wanted = [field for field in fields if field.kind is not Kind.DATETIME]
    wanted += [] if empty.geometry is None else [shapes]
    if not wanted:
        raise DiffersError("it has neither a geometry nor a plain field")
    layer.SetIgnoredFields([field.name for field in fields if field.kind is Kind.DATETIME])
    numbered = driver != "Parquet"  # whose stream has no feature ids
    columns = _columns(layer, [key, *wanted] if numbered else wanted, count)
    ids = columns[key.name].values if numbered else np.arange(len(columns[wanted[0].name]))
    found = (columns.get(f.name) or Column.filled(f, None, len(ids)) for f in fields)
    table = replace(empty, columns=tuple(found))
    if empty.geometry is None:
        return table, ids
    wkb = as_qgis_has_it(columns[shapes.name].values, empty.geometry.wkb_type)
    return replace(table, geometry=replace(empty.geometry, wkb=wkb)), ids


def _columns(layer: Any, fields: list[Field], count: int) -> dict[str, Column]:
    """`count` is the number of rows that is expected, for the progress bar, or 0."""
    named = {field.name: field for field in fields}
    builders = list(map(column_builder, named.values()))
    for batch in layer.GetArrowStreamAsNumPy(_STREAM):
        for name, column in zip(named, builders, strict=True):
            if name not in batch:
                raise DiffersError(f'GDAL finds no field "{name}"')
            column.add(np.ma.getdata(batch[name]), np.ma.getmaskarray(batch[name]))
        checkpoint(0.4 * len(batch[fields[0].name]) / count if count > 0 else 0.0)
    return dict(zip(named, finished(builders, 0.5 if count > 0 else 0.0), strict=True))


def _with_stored(table: Table, ids: Ints, dataset: Any, layer: Any, wanted: Ints | None) -> Table:
    """Arrow turns times into UTC, and fits numbers into 16 or 32 bits. SQL gives what is stored."""
    moments = [c for c in table.columns if c.field.kind is Kind.DATETIME]
    if dataset.GetDriver().ShortName != "GPKG":
        if moments:
            raise DiffersError("it has a field of dates with times")
        return table
    narrow = [f.GetName() for f in layer.schema if f.GetSubType() in _NARROW]
    # GDAL types an expression by its first value, which must therefore be no NULL.
    cells = {Field(name, Kind.REAL): f"ifnull({quoted(name)}, 0) + 0.0" for name in narrow}
    cells |= {column.field: f"CAST({quoted(column.name)} AS TEXT)" for column in moments}
    if not cells or not len(ids):
        return table
    listed = ", ".join(f"{cell} AS {quoted(field.name)}" for field, cell in cells.items())
    rows = f"{quoted(layer.GetName())} WHERE {among(layer, wanted)} ORDER BY {key_of(layer)}"
    with dataset.ExecuteSQL(f"SELECT {listed} FROM {rows}") as result:  # nosec B608
        stored = _columns(result, list(cells), 0)
    if any(len(column) != len(ids) for column in stored.values()):
        raise DiffersError("it changed while it was read")
    if (np.diff(ids) < 0).any():
        stored = {name: c.take(np.argsort(np.argsort(ids))) for name, c in stored.items()}

    def replaced(column: Column) -> Column:
        if column.name not in narrow:
            return stored.get(column.name, column)
        return replace(column, values=stored[column.name].values.astype(column.values.dtype))

    return replace(table, columns=tuple(map(replaced, table.columns)))


def as_qgis_has_it(wkb: Objects, declared: int) -> Objects:
    """QGIS hands out single parts as multipart in a layer whose ISO type `declared` is so."""
    if not wkb_format.is_iso(wkb):
        raise DiffersError("its geometry is stored in an unusual form")
    if declared % 1000 in (*wkb_format.MULTI_OF.values(), wkb_format.COLLECTION):
        return wkb_format.as_multipart(wkb)
    return wkb
