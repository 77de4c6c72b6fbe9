"""A layer's values as text, for showing and for guessing. Jobs read layers through `layers/`."""

from typing import Any

from qgis.core import Qgis, QgsFeatureRequest, QgsVariantUtils
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime

from ..core.data.text import as_text


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if QgsVariantUtils.isNull(value):
        return ""
    if isinstance(value, QDate | QTime | QDateTime):
        return value.toString(Qt.DateFormat.ISODate)
    return as_text(value)


def content_fields(layer: Any) -> list[str]:
    """All but a GeoPackage's row key, which says nothing about a feature."""
    keys = layer.primaryKeyAttributes() if layer.storageType() == "GPKG" else []
    return [name for index, name in enumerate(layer.fields().names()) if index not in keys]


def first_rows(layer: Any, count: int) -> dict[str, list[str]]:
    """By each of the `content_fields`."""
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(count)
    rows = [feature.attributes() for feature in layer.getFeatures(request)]
    indexes = {name: layer.fields().indexOf(name) for name in content_fields(layer)}
    return {name: [cell_text(row[n]).strip() for row in rows] for name, n in indexes.items()}
