"""Between tables and (Geo)Pandas data frames. Nothing else in the package needs pandas."""

import json
import re
from collections.abc import Callable
from datetime import date, time
from typing import Any

import geopandas
import numpy as np
import pandas
import shapely

from ..core.data.arrays import objects
from ..core.data.table import ROW_KEY_NAMES, Column, Field, Geometry, Kind, Table

# By what pandas infers of a column's values.
_KINDS = {
    "integer": Kind.BIG_INTEGER,
    "floating": Kind.REAL,
    "mixed-integer-float": Kind.REAL,
    "decimal": Kind.REAL,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "datetime": Kind.DATETIME,
    "datetime64": Kind.DATETIME,
    "bytes": Kind.BINARY,
}
_PARSERS: dict[Kind, Callable[[str], Any]] = {
    Kind.DATE: date.fromisoformat,
    Kind.TIME: time.fromisoformat,
    Kind.DATETIME: pandas.Timestamp,
    Kind.JSON: json.loads,
}
_SPARE_DIGITS = re.compile(r"(?<=\.\d{3})000(?!\d)")
_NULLABLE = {Kind.INTEGER: "Int64", Kind.BIG_INTEGER: "Int64", Kind.BOOLEAN: "boolean"}


def as_table(frame: Any, name: str) -> Table:
    """A (Geo)DataFrame as a table called `name`. NaN, NaT and None are NULL.

    An index with a name becomes a column. Any other only numbers the rows, and is left out.
    """
    frame = frame.reset_index(drop=not set(frame.index.names) - {None, *frame.columns})
    if not isinstance(frame, geopandas.GeoDataFrame) or frame.active_geometry_name is None:
        return Table(tuple(_column(series) for _, series in frame.items()), None, name)
    attributes = frame.drop(columns=frame.active_geometry_name)
    authority = frame.crs and frame.crs.to_authority(min_confidence=100)
    crs = ":".join(authority) if authority else frame.crs.to_wkt() if frame.crs else ""
    geometry = Geometry(shapely.to_wkb(frame.geometry.to_numpy(), flavor="iso"), crs)
    return Table(tuple(_column(series) for _, series in attributes.items()), geometry, name)


def as_dataframe(table: Table) -> Any:
    """A GeoDataFrame, or a DataFrame for a table without geometry. Columns keep their dtypes."""
    table = table.with_impossible_dates_as_text()
    frame = pandas.DataFrame({column.name: _series(column) for column in table.columns})
    if table.geometry is None:
        return frame
    name = "geometry" if "geometry" not in frame else "geometry_1"
    frame[name] = geopandas.GeoSeries.from_wkb(table.geometry.wkb, crs=table.geometry.crs or None)
    return geopandas.GeoDataFrame(frame, geometry=name)


def _column(series: Any) -> Column:
    null = series.isna().to_numpy()
    values = series.to_numpy(object, copy=True)
    present = values[~null]
    inferred = pandas.api.types.infer_dtype(present)
    kind = _KINDS.get(inferred, Kind.TEXT)
    if inferred != "string" and kind.dtype is object and kind is not Kind.BINARY:
        if any(isinstance(value, list | dict | np.ndarray) for value in present):
            kind = Kind.JSON
        values[~null] = objects(_text(value, kind) for value in present)
    values[null] = None
    name = str(series.name)
    field = Field(name, kind, row_key=name.lower() in ROW_KEY_NAMES, origin=series.dtype)
    return Column.of(field, values)


def _text(value: Any, kind: Kind) -> str:
    if kind is Kind.JSON:
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=lambda v: v.tolist())
    if kind is Kind.TEXT:
        return value.wkb_hex if isinstance(value, shapely.Geometry) else str(value)
    # Whole milliseconds get three digits, as they do in QGIS.
    return _SPARE_DIGITS.sub("", value.isoformat()).replace("+00:00", "Z")


def _series(column: Column) -> Any:
    kind, own = column.field.kind, column.field.origin
    parse = _PARSERS.get(kind)
    values = column.tolist()
    series = pandas.Series([v and parse(v) for v in values] if parse else values, dtype=object)
    if isinstance(own, np.dtype) and own.kind in "iub" and column.null.any():
        own = None  # numpy's integers and booleans have no way to say NULL
    if own is not None and own.name == "geometry":
        return geopandas.GeoSeries.from_wkb(series)
    if own is None or own.name == "category":
        own = own.name if own else float if kind is Kind.REAL else _NULLABLE.get(kind, object)
    if isinstance(own, pandas.DatetimeTZDtype):  # pandas 1.5 takes zoned times for local ones
        series = pandas.to_datetime(series, utc=True).dt.tz_convert(own.tz)
    return series.astype(own)
