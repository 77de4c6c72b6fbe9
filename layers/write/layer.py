"""Writing a table as a layer, and checking what arrived."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip

from ...core.data.arrays import Mask
from ...core.data.errors import some_of
from ...core.data.progress import checkpoint, chunks, warn
from ...core.data.spreadsheet import TEXT_FILES, WORKBOOKS
from ...core.data.table import Kind, Table
from ...core.geometry.wkb import is_null
from ...storage.connection import free_name, quoted
from ..location import MEMORY, Location
from ..message_capture import capture_messages
from ..open_files import opened_dataset, opened_layer
from ..qgis_reprojector import qgis_crs, qgis_geometry
from ..qgis_values import qgis_field, qgis_values
from ..read.columns import HAS_ARROW
from ..sql import database
from .checks import losses, require_all_rows, require_crs
from .columns import append_in_bulk
from .csv_file import with_geometry_as_columns, write_csv_layer
from .fit_to_format import (
    as_qgis_accepts,
    require_whole_texts,
    row_key_name,
    with_distinct_names,
    with_one_type,
    with_room,
    without_formulas,
    zoned_fields,
)

_ROWS_AT_ONCE = 5_000
# GDAL's warnings of what has been checked already, or of QGIS's own default options.
_HARMLESS = re.compile("field name|of width|field width|creation option")


def write_layer(
    output: str,
    table: Table,
    location: Location,
    context: Any,
    options: dict[str, Any],
    schedule: Callable[[Callable[[], None]], None],
) -> str:
    """Write `table` at `location`, and return the text by which QGIS opens the layer.

    Raises `RuntimeError` unless every row arrived, and warns of what the format could not hold,
    naming the parameter `output`. `options` are a database provider's. `schedule` is handed the
    work that needs no QGIS, and may leave it to another thread.
    """
    types: set[int] = set()
    table = with_distinct_names(table, location, output)
    table = with_room(without_formulas(table, location, output))
    if table.geometry is not None:
        geometry, types = with_one_type(table.geometry)
        table = replace(table, geometry=geometry)
    if location.suffix in TEXT_FILES:
        require_whole_texts(table, location, output)
        write_csv_layer(table, Path(location.address))
        return location.source
    if HAS_ARROW and location.suffix == ".gpkg":
        require_whole_texts(table, location, output)
        _write_to_file(table.take(slice(0)), location, context, _layer_options("GPKG", table))
        schedule(partial(append_in_bulk, table, location.address, _layer_name(location)))
        if texts := [c.name for c in table.columns if c.field.kind in (Kind.TIME, Kind.LIST)]:
            warn(f"In {output}: a GeoPackage holds times and lists as text: {some_of(texts)}.")
        return location.source

    if location.suffix in WORKBOOKS:
        table = with_geometry_as_columns(table, with_wkt=False)[0]
        types = types if table.geometry else set()
    accepted = as_qgis_accepts(table, location)
    require_whole_texts(accepted, location, output)
    with capture_messages() as messages:
        if location.path is None:
            source = _write_to_provider(accepted, location, context, options, zoned_fields(table))
        else:
            _write_to_file(accepted, location, context, _layer_options(_driver(location), table))
            source = location.source
    if messages.failures:
        raise RuntimeError(messages.failures[0])
    # `getMapLayer` would ask the project, which a task must not.
    temporary = context.temporaryLayerStore().mapLayer(source)
    with nullcontext(temporary) if temporary is not None else _reopened(location) as layer:
        require_all_rows(table, layer.featureCount())
        if len(table):
            require_crs(table, layer, output)
        others = [text for text in messages.warnings if not _HARMLESS.search(text)]
        for loss in losses(table, types, layer) + others if len(table) else []:
            warn(f"In {output}: {loss}")
    return source


def _driver(location: Location) -> str:
    return QgsVectorFileWriter.driverForExtension(location.suffix)


def _layer_name(location: Location) -> str:
    return location.table or Path(location.address).stem


def _write_to_file(table: Table, location: Location, context: Any, options: dict[str, str]) -> None:
    path, driver = Path(location.address), _driver(location)
    saving = QgsVectorFileWriter.SaveVectorOptions()
    saving.driverName, saving.fileEncoding = driver, "UTF-8"
    saving.layerName = _layer_name(location)
    saving.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    chosen = dict(o.split("=", 1) for o in QgsVectorFileWriter.defaultLayerOptions(driver))
    if driver == "SQLite":
        chosen.pop("FORMAT", None)  # GDAL picks it to suit the file, plain or SpatiaLite
    saving.layerOptions = [f"{key}={value}" for key, value in (chosen | options).items()]
    if path.exists():
        saving.actionOnExistingFile = (
            QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
        )
    # Asked for a Shapefile without geometry, QGIS writes just the .dbf.
    address = str(path.with_suffix(".shp") if location.suffix == ".dbf" else path)
    writer = QgsVectorFileWriter.create(
        address, *_layout(table), context.transformContext(), saving
    )
    try:
        if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
            raise RuntimeError(writer.errorMessage())
        _add_features(writer, table)
    finally:
        # Only deleting the writer closes its file, and a traceback may still hold it.
        sip.delete(writer)
    if driver in ("GPKG", "SQLite") and table.geometry is not None and len(table):
        _restore_nulls(table, is_null(table.geometry.wkb), location.address, saving.layerName)


def _restore_nulls(table: Table, null: Mask, path: str, name: str) -> None:
    """QGIS's writer stores an empty geometry for a missing one."""
    with opened_dataset(path, update=True) as dataset:
        layer = dataset.GetLayerByName(name)
        key, shape = layer.GetFIDColumn(), quoted(layer.GetGeometryColumn())
        numbers = table[key].values if key in table.names else np.arange(1, len(table) + 1)
        rows = f"{quoted(key)} IN ({', '.join(map(str, numbers[null].tolist()))})"
        dataset.ExecuteSQL(f"UPDATE {quoted(name)} SET {shape} = NULL WHERE {rows}")  # nosec B608


def _layer_options(driver: str, table: Table) -> dict[str, str]:
    """Whatever keeps a format from dropping rows or changing names and values unasked."""
    shape = free_name("geom", table.names)
    return {
        "GPKG": lambda: {"FID": row_key_name(table, "fid"), "GEOMETRY_NAME": shape},
        "SQLite": lambda: {
            "FID": row_key_name(table, "ogc_fid"),
            "GEOMETRY_NAME": shape,
            "LAUNDER": "NO",
        },
        "OpenFileGDB": lambda: {
            "FID": free_name("OBJECTID", table.names),
            "TARGET_ARCGIS_VERSION": "ARCGIS_PRO_3_2_OR_LATER",
        },
        "FlatGeobuf": lambda: {"SPATIAL_INDEX": "NO"},  # its index cannot hold a null geometry
        "GeoJSON": lambda: {"COORDINATE_PRECISION": "17", "SIGNIFICANT_FIGURES": "17"},
    }.get(driver, dict)()


def _write_to_provider(
    table: Table, location: Location, context: Any, options: dict[str, Any], zoned: list[str]
) -> str:
    address = f"{MEMORY}:{location.address}"
    if location.provider != MEMORY:
        uri = QgsDataSourceUri(location.address)
        if table.geometry is None:
            uri.setGeometryColumn("")
        elif not uri.geometryColumn():
            uri.setGeometryColumn(free_name("geom", table.names))
        uri.setKeyColumn(uri.keyColumn() or row_key_name(table, "fid"))
        address = f"{location.provider}://{uri.uri(False)}"
    fields, wkb_type, crs = _layout(table)
    if location.provider == MEMORY:
        fields = _without_aliases(fields)
    try:
        sink, source = QgsProcessingUtils.createFeatureSink(
            address, context, fields, wkb_type, crs, options
        )
    except QgsProcessingException as fault:
        raise RuntimeError(str(fault).replace(address, location.table)) from None
    for name in zoned if location.provider == "postgres" else ():  # QGIS's own type has no zone
        change = f"ALTER TABLE {uri.quotedTablename()} ALTER {quoted(name)} TYPE timestamptz"
        database(location).executeSql(change)
    # QGIS quotes these properly for PostgreSQL only where a batch has one value for the column.
    badly_quoted = {Kind.BINARY, Kind.JSON, Kind.LIST} & {c.field.kind for c in table.columns}
    if badly_quoted and location.provider == "postgres":
        del sink  # in QGIS 3.40 it cannot be made to flush after each row
        with _reopened(replace(location, address=uri.uri(False))) as layer:
            _add_one_by_one(layer, table)
    else:
        _add_features(sink, table)
    return source


def _add_one_by_one(layer: Any, table: Table) -> None:
    fields = layer.fields()
    # The server has the key in a place of its own, and may have cut the other names short.
    (key,) = layer.primaryKeyAttributes()
    others = (index for index in range(len(fields)) if index != key)
    indexes = [key if fields.lookupField(name) == key else next(others) for name in table.names]
    layer.startEditing()
    for feature in chain.from_iterable(_batches(table)):
        row = QgsFeature(fields)
        row.setGeometry(feature.geometry())
        for index, value in zip(indexes, feature.attributes(), strict=True):
            row.setAttribute(index, value)
        if not (layer.addFeature(row) and layer.commitChanges(stopEditing=False)):
            raise RuntimeError(" ".join(layer.commitErrors()))
        checkpoint()


def _without_aliases(fields: Any) -> Any:
    """Processing warns of each alias and comment that it cannot give a temporary layer."""
    plain = QgsFields()
    for field in fields:
        field.setAlias("")
        field.setComment("")
        plain.append(field)
    return plain


def _layout(table: Table) -> tuple[Any, Any, Any]:
    fields = QgsFields()
    for column in table.columns:
        fields.append(qgis_field(column.field))
    if table.geometry is None:
        return fields, Qgis.WkbType.NoGeometry, qgis_crs("")
    return fields, Qgis.WkbType(table.geometry.wkb_type), qgis_crs(table.geometry.crs)


def _add_features(sink: Any, table: Table) -> None:
    for batch in _batches(table):
        if not (sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert) and sink.flushBuffer()):
            raise RuntimeError(sink.lastError())


def _batches(table: Table) -> Iterator[list[Any]]:
    fields = _layout(table)[0]
    for rows in chunks(len(table), _ROWS_AT_ONCE, share=1.0):
        part = table.take(rows)
        features = [QgsFeature(fields) for _ in range(len(part))]
        cells = zip(*map(qgis_values, part.columns), strict=True)
        for feature, values in zip(features, cells, strict=False):
            feature.setAttributes(list(values))
        if part.geometry is not None:
            for feature, wkb in zip(features, part.geometry.wkb, strict=True):
                feature.setGeometry(qgis_geometry(wkb))
        yield features


def _reopened(location: Location) -> AbstractContextManager[Any]:
    address = location.source if location.path else location.address
    if location.suffix in (".xlsx", ".ods"):
        address += "|option:HEADERS=FORCE"
    return opened_layer(address, location.provider)
