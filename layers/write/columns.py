"""Filling a GeoPackage layer by columns, through GDAL's Arrow interface.

QGIS has created the layer, so its fields are the same as on the ordinary path. On a million
points this saves about 30 CPU seconds against QGIS's writer, over half of the whole command.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.data.arrays import combine, factorize
from ...core.data.progress import in_parallel, phase
from ...core.data.table import Column, Field, Kind, Table
from ...core.data.text import Coded, apply
from ...core.geometry import wkb as wkb_format
from ..message_capture import gdal_exceptions
from ..open_files import opened_dataset
from .arrow_batches import ArrowColumn, Batch, bits, variable_width
from .checks import require_all_rows
from .spatial_index import SpatialIndex

_ROWS_AT_ONCE = 4096
_NUMBERS = {Kind.INTEGER: ("i", "i4"), Kind.BIG_INTEGER: ("l", "i8"), Kind.REAL: ("g", "f8")}


def append_in_bulk(table: Table, path: str, name: str) -> None:
    """Fill and index the empty layer `name` of the GeoPackage at `path`, on any thread.

    Raises `RuntimeError` unless every row arrived.
    """
    with gdal_exceptions(), opened_dataset(path, update=True) as dataset:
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
            with index.suspended(), phase(0.7):
                _append(table, layer)
            with phase(0.3):
                index.fill(table[key].values, table.geometry.wkb)
        dataset.CommitTransaction()
        require_all_rows(table, layer.GetFeatureCount())


def _append(table: Table, layer: Any) -> None:
    shape = layer.GetGeometryColumn()
    options = [f"FID={layer.GetFIDColumn()}", f"GEOMETRY_NAME={shape}"]

    def batches_of(rows: slice) -> list[Batch]:
        return [_batch(zone, shape) for zone in _by_time_zone(table.take(rows))]

    for batches in in_parallel(batches_of, len(table), _ROWS_AT_ONCE, share=1.0):
        for batch in batches:
            layer.WriteArrow(batch, None, False, options)


def _batch(table: Table, shape: str) -> Batch:
    columns = [_arrow_column(column) for column in table.columns]
    if table.geometry is not None:
        wkb, null = table.geometry.wkb, wkb_format.is_null(table.geometry.wkb)
        columns.append(ArrowColumn(shape, "Z", null, variable_width(wkb, null, False)))
    return Batch(columns, len(table))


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


def _arrow_column(column: Column) -> ArrowColumn:
    kind, values, null = column.field.kind, column.values, column.null
    if kind in _NUMBERS:
        code, dtype = _NUMBERS[kind]
        return ArrowColumn(column.name, code, null, [values.astype(dtype)])
    if kind is Kind.BOOLEAN:
        return ArrowColumn(column.name, "b", null, [bits(values)])
    if kind in (Kind.DATE, Kind.DATETIME):
        return _dates(column)
    text = kind is not Kind.BINARY
    return ArrowColumn(column.name, "U" if text else "Z", null, variable_width(values, null, text))


def _dates(column: Column) -> ArrowColumn:
    codes, distinct = factorize(column.values)
    if column.field.kind is Kind.DATE:
        days = distinct.astype("datetime64[D]").astype(np.int32)
        return ArrowColumn(column.name, "tdD", column.null, [days[codes]])
    zone = next((_zone(text) for text in distinct if text), "")
    clock = apply(lambda text: text and text.removesuffix(zone), distinct).astype("datetime64[ms]")
    if len(zone) > 1:
        clock -= np.timedelta64(int(zone[:3]) * 60 + int(zone[0] + zone[4:]), "m")
    code = f"tsm:{zone.replace('Z', 'UTC')}"
    return ArrowColumn(column.name, code, column.null, [clock.astype(np.int64)[codes]])


def _zone(moment: str | None) -> str:
    if moment is None:
        return ""
    return "Z" if moment.endswith("Z") else moment[-6:] if moment[-6] in "+-" else ""
