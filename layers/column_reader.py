"""Reading a whole file by columns, through GDAL's Arrow interface.

The result must equal what QGIS gives feature by feature. Wherever it might not, this stands aside.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import Qgis, QgsProviderRegistry

from ..core.data.arrays import Objects, factorize
from ..core.data.progress import checkpoint
from ..core.data.table import Column, Field, Kind, Table
from ..core.data.text import apply
from ..core.geometry import wkb as wkb_format
from .column_builder import DiffersError, gatherer
from .location import FILE, Location
from .message_capture import capture_messages
from .sql import quoted

HAS_ARROW = int(gdal.VersionInfo()) >= 3_10_00_00  # the oldest that was tried
_FORMATS = ("GPKG", "ESRI Shapefile")  # FlatGeobuf's Arrow stream fails on a null geometry
_PLAIN_ADDRESS = {"path", "layerName", "layerId"}
_STORED_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?(Z|[+-]\d\d:[03]0)?")


def shows_file_as_it_is(layer: Any, location: Location) -> bool:
    provider = layer.dataProvider()
    if not HAS_ARROW or layer.providerType() != FILE or layer.storageType() not in _FORMATS:
        return False
    parts = QgsProviderRegistry.instance().decodeUri(FILE, layer.source())
    fields = layer.fields()
    return (
        location.path is not None
        and {name for name, value in parts.items() if value} <= _PLAIN_ADDRESS
        and not layer.subsetString()
        and not layer.isEditable()
        and provider.transaction() is None
        and all(fields.fieldOrigin(i) == Qgis.FieldOrigin.Provider for i in range(len(fields)))
        and layer.crs() == provider.crs()
        and provider.encoding().upper() == "UTF-8"
    )


def read_in_bulk(location: Location, empty: Table, count: int) -> Table | None:
    """The `count` rows of a layer that QGIS describes as `empty`. None leaves them to QGIS."""
    with capture_messages() as heard:
        try:
            table = _read(location, empty, count)
        except (DiffersError, RuntimeError, UnicodeDecodeError):
            return None
    # An impossible date, for one, draws a warning and comes out as 1 January 1970.
    return None if heard.failures or heard.warnings else table


def _read(location: Location, empty: Table, count: int) -> Table:
    dataset = gdal.OpenEx(location.address, gdal.OF_VECTOR)
    layer = dataset.GetLayerByName(location.table) if location.table else dataset.GetLayer(0)
    driver = dataset.GetDriver().ShortName
    fields = [column.field for column in empty.columns]
    kinds = {field.kind for field in fields}
    moments = [field for field in fields if field.kind is Kind.DATETIME]
    if (
        count <= 0
        or kinds & {Kind.TIME, Kind.JSON, Kind.LIST}
        or (moments and driver != "GPKG")
        or layer.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE") not in (None, "", "UTF-8")
    ):
        raise DiffersError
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
    gatherers = {field.name: gatherer(field, count) for field in fields}
    for rows, batch in _batches(layer, count):
        for name, column in gatherers.items():
            if name not in batch:
                raise DiffersError
            column.add(rows, np.ma.getdata(batch[name]), np.ma.getmaskarray(batch[name]))
    columns = {}
    for name in list(gatherers):
        columns[name] = gatherers.pop(name).column()
        checkpoint(0.6 / len(fields))
    return columns


def _batches(layer: Any, count: int) -> Iterator[tuple[slice, dict[str, Any]]]:
    done = 0
    for batch in layer.GetArrowStreamAsNumPy():
        size = len(next(iter(batch.values())))
        if done + size > count:
            raise DiffersError
        yield slice(done, done + size), batch
        done += size
        checkpoint(0.4 * size / count)
    if done != count:
        raise DiffersError


def _moments(dataset: Any, layer: Any, fields: list[Field], count: int) -> dict[str, Column]:
    """Arrow would turn every time into UTC, so these are read as the text that is stored."""
    texts = ", ".join(f"CAST({quoted(f.name)} AS TEXT) AS {quoted(f.name)}" for f in fields)
    table, key = quoted(layer.GetName()), quoted(layer.GetFIDColumn() or "rowid")
    with dataset.ExecuteSQL(f"SELECT {texts} FROM {table} ORDER BY {key}") as rows:  # nosec B608
        columns = _columns(rows, fields, count)
    return {name: replace(c, values=_as_moments(c.values)) for name, c in columns.items()}


def _as_moments(stored: Objects) -> Objects:
    codes, distinct = factorize(stored)
    return apply(_moment, distinct)[codes]


def _moment(stored: str | None) -> str | None:
    if stored is not None and not _STORED_MOMENT.fullmatch(stored):
        raise DiffersError
    return stored and stored.replace(".000", "").replace("+00:00", "Z")


def _as_qgis_has_it(wkb: Objects, declared: int) -> Objects:
    """QGIS hands out single parts as multipart in a layer that is declared so."""
    if not wkb_format.is_iso(wkb):
        raise DiffersError
    if declared % 1000 in wkb_format.MULTI_OF.values():
        return wkb_format.as_multipart(wkb)
    return wkb
