"""Filling a GeoPackage layer by columns, through GDAL's Arrow interface.

QGIS has created the layer, so its fields are the same as on the ordinary path.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from osgeo import gdal

from ..core.data.arrays import Floats, combine, factorize
from ..core.data.progress import in_parallel, phase
from ..core.data.table import Column, Field, Kind, Table
from ..core.data.text import Coded, apply
from ..core.geometry import wkb as wkb_format
from .arrow_batches import Batch, Vector, bits, variable_width
from .message_capture import raising
from .spatial_index import SpatialIndex, boxes_of
from .write_checks import require_all_rows

_ROWS_AT_ONCE = 16_384
_NUMBERS = {Kind.INTEGER: ("i", "i4"), Kind.BIG_INTEGER: ("l", "i8"), Kind.REAL: ("g", "f8")}


def pages_for(count: int) -> AbstractContextManager[None]:
    """A GeoPackage that is created in this block for many rows gets large pages, to fill faster."""
    if count < 100_000:
        return nullcontext()
    return gdal.config_option("OGR_SQLITE_PRAGMA", "page_size=16384")


def append_in_bulk(table: Table, path: str, name: str) -> None:
    with raising(), gdal.OpenEx(path, gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
        layer = dataset.GetLayerByName(name)
        key = layer.GetFIDColumn()
        if key not in table.names:
            numbers = Column.of(Field(key, Kind.BIG_INTEGER), np.arange(1, len(table) + 1))
            table = replace(table, columns=(numbers, *table.columns))
        dataset.StartTransaction()
        if table.geometry is None:
            _append(table, layer)
        else:
            index = SpatialIndex(dataset, layer)
            with index.suspended(), phase(0.6):
                boxes = _append(table, layer)
            with phase(0.4):
                index.fill(table[key].values, boxes)
        dataset.CommitTransaction()
        require_all_rows(table, layer.GetFeatureCount())


def _append(table: Table, layer: Any) -> Floats | None:
    """Returns the rows' boxes if they are known. Other threads find them while this one writes."""
    shape = layer.GetGeometryColumn()
    options = [f"FID={layer.GetFIDColumn()}", f"GEOMETRY_NAME={shape}"]

    def prepared(rows: slice) -> tuple[list[Batch], Floats | None]:
        part = table.take(rows)
        boxes = None if part.geometry is None else boxes_of(part.geometry.wkb)
        return [_batch(zone, shape) for zone in _by_time_zone(part)], boxes

    found: list[Any] = [np.empty((0, 4))]
    for batches, boxes in in_parallel(prepared, len(table), _ROWS_AT_ONCE, share=1.0):
        found.append(boxes)
        for batch in batches:
            layer.WriteArrow(batch, None, False, options)
    return None if any(boxes is None for boxes in found) else np.concatenate(found)


def _batch(table: Table, shape: str) -> Batch:
    vectors = [_vector(column) for column in table.columns]
    if table.geometry is not None:
        wkb, null = table.geometry.wkb, wkb_format.is_null(table.geometry.wkb)
        vectors.append(Vector(shape, "Z", null, variable_width(wkb, null, False)))
    return Batch(vectors, len(table))


def _by_time_zone(table: Table) -> list[Table]:
    """Arrow has one time zone for a whole column, where a layer has one for each value."""
    zones = [
        Coded(*factorize(c.values)).map(_zone).codes
        for c in table.columns
        if c.field.kind is Kind.DATETIME
    ]
    if not zones:
        return [table]
    groups = combine(*zones)
    return [table.take(groups == group) for group in range(groups.max() + 1)]


def _vector(column: Column) -> Vector:
    kind, values, null = column.field.kind, column.values, column.null
    if kind in _NUMBERS:
        code, dtype = _NUMBERS[kind]
        return Vector(column.name, code, null, [values.astype(dtype)])
    if kind is Kind.BOOLEAN:
        return Vector(column.name, "b", null, [bits(values)])
    if kind in (Kind.DATE, Kind.DATETIME):
        return _dates(column)
    text = kind is not Kind.BINARY
    return Vector(column.name, "U" if text else "Z", null, variable_width(values, null, text))


def _dates(column: Column) -> Vector:
    codes, distinct = factorize(column.values)
    if column.field.kind is Kind.DATE:
        days = distinct.astype("datetime64[D]").astype(np.int32)
        return Vector(column.name, "tdD", column.null, [days[codes]])
    zone = next((_zone(text) for text in distinct if text), "")
    clock = apply(lambda text: text and text.removesuffix(zone), distinct).astype("datetime64[ms]")
    if len(zone) > 1:
        clock -= np.timedelta64(int(zone[:3]) * 60 + int(zone[0] + zone[4:]), "m")
    code = f"tsm:{zone.replace('Z', 'UTC')}"
    return Vector(column.name, code, column.null, [clock.astype(np.int64)[codes]])


def _zone(moment: str | None) -> str:
    if moment is None:
        return ""
    return "Z" if moment.endswith("Z") else moment[-6:] if moment[-6] in "+-" else ""
