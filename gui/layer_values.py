"""A layer's values as text, for showing and for guessing. Jobs read layers through `layers/`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsFeatureRequest

from ..core.data.errors import FeatureIdentityError
from ..core.data.sheet_layout import EDGE_ROWS
from ..core.data.spreadsheet import TEXT_FILES, WORKBOOKS
from ..core.data.text import as_text
from ..layers.location import Location
from ..layers.qgis_values import plain_value
from ..layers.read.sheet_values import table_of
from ..layers.read.source import sheet_source, source_of


def cell_text(value: Any) -> str:
    return value if isinstance(value, str) else as_text(plain_value(value))


def sheet_rows(given: Any, count: int) -> dict[str, list[str]] | None:
    """The first rows of a CSV file or a workbook, by its real headings. It is a layer or a path.

    None for any other layer, and for a file that cannot be read: the run will say why.
    """
    if isinstance(given, str):
        source = sheet_source(Location.of_file(Path(given)))
    else:
        is_sheet = Location.of_layer(given).suffix in TEXT_FILES + WORKBOOKS
        source = source_of(given, given) if is_sheet else None
    if source is None or source.sheet is None or source.added:
        return None
    try:
        cells = source.sheet.read(source.headings, drop_labels=True, limit=count + EDGE_ROWS)
        table = table_of(source.sheet, cells, replace(source.empty, geometry=None), as_text=True)
    except (FeatureIdentityError, OSError):
        return None
    return {column.name: column.text.values(slice(count)).tolist() for column in table.columns}


def field_names(layer: Any) -> list[str]:
    return list(sheet_rows(layer, 0) or layer.fields().names())


def content_fields(layer: Any) -> list[str]:
    """All but a GeoPackage's row key, which says nothing about a feature."""
    keys = layer.primaryKeyAttributes() if layer.storageType() == "GPKG" else []
    return [name for index, name in enumerate(field_names(layer)) if index not in keys]


def first_rows(layer: Any, count: int) -> dict[str, list[str]]:
    """By each of the `content_fields`."""
    if (columns := sheet_rows(layer, count)) is not None:
        return columns
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(count)
    rows = [feature.attributes() for feature in layer.getFeatures(request)]
    indexes = {name: layer.fields().indexOf(name) for name in content_fields(layer)}
    return {name: [cell_text(row[n]).strip() for row in rows] for name, n in indexes.items()}
