"""Keeping a style inside a GeoPackage, where QGIS finds it without the plugin."""

from typing import Any

from qgis.core import QgsMapLayer, QgsProviderRegistry, QgsReadWriteContext
from qgis.PyQt.QtXml import QDomDocument

from ..core.data.progress import warn
from ..layers.location import FILE, Location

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


def store_style(styled: Any, location: Location) -> None:
    """Make the style of the layer `styled` the default of the GeoPackage table at `location`."""
    document = QDomDocument()
    styled.exportNamedStyle(document, QgsReadWriteContext(), KEPT)
    style = document.toString(), "", STYLE_NAME, "", ""
    if not QgsProviderRegistry.instance().saveStyle(FILE, location.source, *style, True, ""):
        warn(f"The rows of {location} were written, but not their style.")
