"""Keeping a style inside a GeoPackage, where QGIS finds it without the plugin."""

from pathlib import Path
from typing import Any

from osgeo import ogr
from qgis.core import QgsMapLayer, QgsReadWriteContext
from qgis.PyQt.QtXml import QDomDocument

from ..core.data.progress import warn
from ..layers.message_capture import capture_messages
from ..layers.open_files import opened_dataset

STYLES = "layer_styles"
# As QGIS itself lays the table out.
COLUMNS = {
    "f_table_catalog": ogr.OFTString,
    "f_table_schema": ogr.OFTString,
    "f_table_name": ogr.OFTString,
    "f_geometry_column": ogr.OFTString,
    "styleName": ogr.OFTString,
    "styleQML": ogr.OFTString,
    "styleSLD": ogr.OFTString,
    "useAsDefault": ogr.OFTInteger,
    "description": ogr.OFTString,
    "owner": ogr.OFTString,
    "ui": ogr.OFTString,
    "update_time": ogr.OFTDateTime,
}
STYLE_NAME = "Feature Identity"
_Category = QgsMapLayer.StyleCategory
KEPT = (
    _Category.LayerConfiguration
    | _Category.Symbology
    | _Category.Fields
    | _Category.Forms
    | _Category.MapTips
    | _Category.CustomProperties
    | _Category.Temporal
)


def store_style(styled: Any, path: str, table: str) -> None:
    """Make the style of the layer `styled` the default of a table in the GeoPackage at `path`.

    QGIS's own call would open the table as a layer first, which takes several times as long.
    """
    document = QDomDocument()
    styled.exportNamedStyle(document, QgsReadWriteContext(), KEPT)
    try:
        with capture_messages(), opened_dataset(path, update=True) as package:
            _insert(document.toString(), package, table)
    except RuntimeError as error:
        warn(f'The rows of "{Path(path).name}" were written, but not their style: {error}')


def _insert(qml: str, package: Any, table: str) -> None:
    layer = package.GetLayerByName(table) if table else package.GetLayer(0)
    values = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer.GetName(),
        "f_geometry_column": layer.GetGeometryColumn(),
        "styleName": STYLE_NAME,
        "styleQML": qml,
        "useAsDefault": 1,
    }
    names = [each.GetName() for each in map(package.GetLayer, range(package.GetLayerCount()))]
    package.StartTransaction()
    styles = package.GetLayerByName(STYLES) if STYLES in names else _new_styles_table(package)
    for earlier in [row for row in styles if row["f_table_name"] == layer.GetName()]:
        if earlier["styleName"] == STYLE_NAME:
            styles.DeleteFeature(earlier.GetFID())
        else:  # the user's own, for a table that this one replaces
            earlier["useAsDefault"] = 0
            styles.SetFeature(earlier)
    row = ogr.Feature(styles.GetLayerDefn())
    for name, value in values.items():
        row[name] = value
    styles.CreateFeature(row)
    package.CommitTransaction()


def _new_styles_table(package: Any) -> Any:
    styles = package.CreateLayer(STYLES, geom_type=ogr.wkbNone, options=["FID=id"])
    for name, kind in COLUMNS.items():
        column = ogr.FieldDefn(name, kind)
        if kind == ogr.OFTInteger:
            column.SetSubType(ogr.OFSTBoolean)
        styles.CreateField(column)
    return styles
