"""A layer as the first release read it, where that was wrong.

Its registers and decisions hold those values and their hashes. By columns it rounded Float32,
wrapped Int16, shifted impossible dates, and kept byte order marks and open rings. Feature by
feature it lost impossible dates, and the times that the local clocks skip.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from qgis.PyQt.QtCore import QDateTime, Qt

from ...core.data.arrays import Ints, factorize
from ...core.data.progress import phase
from ...core.data.table import Column, Kind, Table, same_values
from ...core.data.text import apply
from .column_builder import DiffersError
from .columns import read_unchecked
from .gdal_table import GdalTable

_READ_BY_COLUMNS = ("GPKG", "ESRI Shapefile")


def released_readings(
    table: Table, shown: Table | None, ids: Ints, file: GdalTable | None, edited: frozenset[int]
) -> list[Table]:
    """Those of the release's two readings that differ from `table`, row for row.

    `shown` is what QGIS gave feature by feature, or None if `table` was read by columns. `ids` has
    each row's feature id, and `edited` those whose values are not as saved.
    """
    by_columns, shown = shown is None, table if shown is None else shown
    readings = [replace(shown, columns=tuple(map(_without_skipped_times, shown.columns)))]
    if file is not None and file.driver in _READ_BY_COLUMNS and len(table):
        with suppress(DiffersError), phase(0.0):
            whole = read_unchecked(file, shown.take(slice(0)), if_narrow=by_columns)
            readings.append(_merged(shown, ids, *whole, edited))
    return [reading for reading in readings if not same_values(reading, table)]


def _without_skipped_times(column: Column) -> Column:
    if column.field.kind is not Kind.DATETIME:
        return column

    def read(text: str | None) -> str | None:
        exists = text and QDateTime.fromString(text, Qt.DateFormat.ISODateWithMs).isValid()
        return text if exists else None

    codes, distinct = factorize(column.values)
    return Column.of(column.field, apply(read, distinct)[codes])


def _merged(
    shown: Table, ids: Ints, whole: Table, whole_ids: Ints, edited: frozenset[int]
) -> Table:
    """`shown`, with the values of `whole` in each row that is as it was saved."""
    if not len(whole):
        return shown
    order = np.argsort(whole_ids)
    rows = order[np.searchsorted(whole_ids, ids, sorter=order) % len(order)]
    saved = (whole_ids[rows] == ids) & ~np.isin(ids, list(edited))
    read = whole.take(rows)

    def merged(own: Column) -> Column:
        if own.name not in read.names:
            return own
        other = read[own.name]
        values = np.where(saved, other.values, own.values)
        return Column(own.field, values, np.where(saved, other.null, own.null))

    geometry = shown.geometry
    if geometry is not None and read.geometry is not None:
        geometry = replace(geometry, wkb=np.where(saved, read.geometry.wkb, geometry.wkb))
    return Table(tuple(map(merged, shown.columns)), geometry, shown.name)
