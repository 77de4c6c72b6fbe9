"""Checking a write: whether every row arrived, and what the format could not hold."""

from itertools import islice
from typing import Any

from qgis.core import Qgis, QgsWkbTypes

from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.table import Column, Kind, Table
from ...core.geometry import wkb as wkb_format
from ..qgis_reprojector import qgis_crs
from ..qgis_values import column_of, field_of

_ROWS_READ_BACK = 10_000


def require_all_rows(table: Table, arrived: int) -> None:
    """Raises `RuntimeError` unless `arrived`, a layer's feature count, is the table's length."""
    # Some formats cannot hold a layer without rows, and then nothing is missing.
    if max(0, arrived) != len(table):
        raise RuntimeError(f"{max(0, arrived):,} of {len(table):,} rows arrived")


def require_crs(table: Table, layer: Any, output: str) -> None:
    """GeoJSON names a CRS only by its code. Without one, its metres are opened as degrees."""
    crs = qgis_crs(table.geometry.crs if table.geometry else "")
    if (
        layer.storageType() == "GeoJSON"
        and layer.isSpatial()  # it is not where no row has a geometry
        and crs.isValid()
        and layer.crs() != crs
        and not crs.isGeographic()
    ):
        raise FeatureIdentityError(
            "OUTPUT_FAILED",
            f"{output} would lose its CRS, which has no EPSG code. Write a GeoPackage instead.",
        )


def losses(table: Table, types: set[int], layer: Any) -> list[str]:
    """A sentence for each way in which `layer` differs from the `table` that was written to it.

    `types` are the ISO WKB codes of the table's geometries. Only the first rows are compared.
    """
    features = list(islice(layer.getFeatures(), _ROWS_READ_BACK))
    rows = [feature.attributes() for feature in features]
    fields = list(map(field_of, layer.fields()))
    read = map(column_of, fields, zip(*rows, strict=True))
    stored = {column.name: column for column in read}
    kept = [(c, stored[c.name]) for c in table.columns if c.name in stored]
    changes = {
        "cuts or changes the field names": [
            c.name for c in table.columns if c.name not in stored and not c.field.row_key
        ],
        "changes the type of": [own.name for own, back in kept if _retyped(own, back)],
        "rounds, cuts or rewrites values of": [
            own.name for own, back in kept if _altered(own, back)
        ],
    }
    found = [f"{what} {some_of(names, most=20)}" for what, names in changes.items() if names]
    if types and layer.providerType() != "memory":
        # A layer may hold more than its declared type says.
        held = {layer.wkbType(), *(f.geometry().wkbType() for f in features if f.hasGeometry())}
        found += _geometry_losses(types, held)
    return [f"the format {layer.storageType()} {loss}. A GeoPackage keeps more." for loss in found]


def _retyped(own: Column, back: Column) -> bool:
    numbers = own.field.kind.numeric and back.field.kind.numeric
    return not (own.field.kind is back.field.kind or numbers or own.null.all())


def _altered(own: Column, back: Column) -> bool:
    """Formats reorder rows, so this looks for values, or blanks, that were not there before."""
    if own.field.meaning and own.field.kind is not Kind.TEXT:
        return False  # the last digit of one of our own ratios is no loss
    strange = set(back.text.distinct) - set(own.text.distinct)
    return bool(strange or back.text.blank.sum() > own.text.blank.sum())


def _geometry_losses(types: set[int], stored: set[Any]) -> list[str]:
    if stored == {Qgis.WkbType.NoGeometry}:
        return ["holds no geometry"]
    curves = range(wkb_format.ARC, wkb_format.MULTI_SURFACE + 1)
    needs = {
        "Z": (any(code // 1000 & 1 for code in types), QgsWkbTypes.hasZ),
        "M": (any(code // 1000 & 2 for code in types), QgsWkbTypes.hasM),
        "curves": (any(code % 1000 in curves for code in types), QgsWkbTypes.isCurvedType),
    }
    lost = [name for name, (needed, has) in needs.items() if needed and not any(map(has, stored))]
    return [f"holds no {' or '.join(lost)}"] if lost else []
