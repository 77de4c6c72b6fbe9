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


def style_of(layer: Any) -> str:
    """As the text of a QML file."""
    document = QDomDocument()
    layer.exportNamedStyle(document, QgsReadWriteContext(), KEPT)
    return document.toString()


def store_style(qml: str, location: Location) -> None:
    """Make it the default style of the GeoPackage table at `location`."""
    registry = QgsProviderRegistry.instance()
    if not registry.saveStyle(FILE, location.source, qml, "", STYLE_NAME, "", "", True, ""):
        warn(f"The rows of {location} were written, but not their style.")
