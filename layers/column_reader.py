"""Reading a whole file by columns, through GDAL's Arrow interface.

The result must equal what QGIS gives feature by feature. Wherever it might not, this stands aside.
A million points take 2 s in place of 15 s.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import Qgis, QgsProviderRegistry

from ..core.data.arrays import Objects
from ..core.data.progress import checkpoint
from ..core.data.table import Column, Field, Kind, Table
from ..core.geometry import wkb as wkb_format
from ..storage.connection import quoted
from .column_builder import DiffersError, column_builder
from .location import FILE, Location
from .message_capture import capture_messages

HAS_ARROW = int(gdal.VersionInfo()) >= 3_10_00_00  # the oldest that was tried
_FORMATS = ("GPKG", "ESRI Shapefile")  # FlatGeobuf's Arrow stream fails on a null geometry
_PLAIN_ADDRESS = {"path", "layerName", "layerId"}


def reason_to_stand_aside(layer: Any, location: Location) -> str:
    """Why GDAL, reading the file itself, might not see what the layer shows. "" if it would."""
    if not HAS_ARROW:
        return "GDAL is older than 3.10"
    if layer.providerType() != FILE or location.path is None or layer.storageType() not in _FORMATS:
        return "it is no GeoPackage or Shapefile"
    parts = QgsProviderRegistry.instance().decodeUri(FILE, layer.source())
    provider, fields = layer.dataProvider(), layer.fields()
    reasons = {
        "it has a filter": layer.subsetString(),
        "it was opened with options": {n for n, value in parts.items() if value} - _PLAIN_ADDRESS,
        "it is being edited": layer.isEditable() or provider.transaction() is not None,
        "it has joined or virtual fields": any(
            fields.fieldOrigin(i) != Qgis.FieldOrigin.Provider for i in range(len(fields))
        ),
        "its CRS was set by hand": layer.crs() != provider.crs(),
        "its encoding is not UTF-8": provider.encoding().upper() != "UTF-8",
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def read_by_columns(location: Location, empty: Table, count: int) -> Table:
    """The `count` rows of a layer whose fields and geometry type QGIS gives as `empty`.

    Raises `DiffersError` where the rows must be left to QGIS.
    """
    with capture_messages() as heard:
        try:
            table = _read(location, empty, count)
        except (RuntimeError, UnicodeDecodeError) as error:
            raise DiffersError(f"GDAL could not read it by columns: {error}") from None
    # An impossible date, for one, draws a warning and comes out as 1 January 1970.
    if said := heard.failures + heard.warnings:
        raise DiffersError(f"GDAL warned: {said[0]}")
    return table


def _read(location: Location, empty: Table, count: int) -> Table:
    dataset = gdal.OpenEx(location.address, gdal.OF_VECTOR)
    layer = dataset.GetLayerByName(location.table) if location.table else dataset.GetLayer(0)
    driver = dataset.GetDriver().ShortName
    fields = [column.field for column in empty.columns]
    kinds = {field.kind for field in fields}
    moments = [field for field in fields if field.kind is Kind.DATETIME]
    if count <= 0:
        raise DiffersError("it has no known rows")
    if kinds & {Kind.TIME, Kind.JSON, Kind.LIST} or (moments and driver != "GPKG"):
        raise DiffersError("it has a field of times, JSON or lists")
    if layer.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE") not in (None, "", "UTF-8"):
        raise DiffersError("its encoding is not UTF-8")
    shapes = Field(layer.GetGeometryColumn() or "wkb_geometry", Kind.BINARY)
    wanted = [field for field in fields if field not in moments]
    columns = _columns(layer, wanted if empty.geometry is None else [*wanted, shapes], count)
    if moments:
        columns |= _moments(dataset, layer, moments, count)
    table = replace(empty, columns=tuple(columns[field.name] for field in fields))
    if empty.geometry is None:
        return table
    wkb = _as_qgis_has_it(columns[shapes.name].values, empty.geometry.wkb_type)
    return replace(table, geometry=replace(empty.geometry, wkb=wkb))


def _columns(layer: Any, fields: list[Field], count: int) -> dict[str, Column]:
    builders = {field.name: column_builder(field, count) for field in fields}
    for rows, batch in _batches(layer, count):
        for name, column in builders.items():
            if name not in batch:
                raise DiffersError(f'GDAL finds no field "{name}"')
            column.add(rows, np.ma.getdata(batch[name]), np.ma.getmaskarray(batch[name]))
    columns = {}
    for name in list(builders):
        columns[name] = builders.pop(name).column()
        checkpoint(0.6 / len(fields))
    return columns


def _batches(layer: Any, count: int) -> Iterator[tuple[slice, dict[str, Any]]]:
    done = 0
    for batch in layer.GetArrowStreamAsNumPy():
        size = len(next(iter(batch.values())))
        if done + size > count:
            raise DiffersError("it has more rows than it declares")
        yield slice(done, done + size), batch
        done += size
        checkpoint(0.4 * size / count)
    if done != count:
        raise DiffersError("it has fewer rows than it declares")


def _moments(dataset: Any, layer: Any, fields: list[Field], count: int) -> dict[str, Column]:
    """Arrow would turn every time into UTC, so these are read as the text that is stored."""
    texts = ", ".join(f"CAST({quoted(f.name)} AS TEXT) AS {quoted(f.name)}" for f in fields)
    table, key = quoted(layer.GetName()), quoted(layer.GetFIDColumn() or "rowid")
    with dataset.ExecuteSQL(f"SELECT {texts} FROM {table} ORDER BY {key}") as rows:  # nosec B608
        return _columns(rows, fields, count)


def _as_qgis_has_it(wkb: Objects, declared: int) -> Objects:
    """QGIS hands out single parts as multipart in a layer that is declared so."""
    if not wkb_format.is_iso(wkb):
        raise DiffersError("its geometry is stored in an unusual form")
    if declared % 1000 in wkb_format.MULTI_OF.values():
        return wkb_format.as_multipart(wkb)
    return wkb
