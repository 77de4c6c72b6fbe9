"""What a format could not hold, found by comparing the written layer with the table."""

from typing import Any

from qgis.core import Qgis, QgsWkbTypes

from ...core import wkb as wkb_format
from ...core.errors import some_of
from ...core.table import Column, Kind, Table
from .values import field_of

_EXACT_IN_A_REAL = 2**53


def losses(table: Table, types: set[int], layer: Any) -> list[str]:
    """`types` are those that the table's geometries have."""
    found = _field_losses(table, layer)
    if table.geometry is not None and types:
        found += _geometry_losses(types, layer)
    storage = layer.storageType() or layer.providerType()
    return [f"the format {storage} {loss}. A GeoPackage keeps more." for loss in found]


def _field_losses(table: Table, layer: Any) -> list[str]:
    kinds = {field.name(): field_of(field).kind for field in layer.fields()}
    renamed = [c.name for c in table.columns if c.name not in kinds and not c.field.row_key]
    retyped = [c.name for c in table.columns if not _holds(kinds.get(c.name, c.field.kind), c)]
    found = [f"cuts or changes the field names {some_of(renamed, most=20)}"] if renamed else []
    if retyped and layer.storageType() != "CSV":
        found.append(f"changes the type of {some_of(retyped, most=20)}")
    return found


def _holds(kind: Kind, column: Column) -> bool:
    if kind is column.field.kind or column.null.all():
        return True
    if kind is Kind.REAL and column.field.kind.numeric:
        return bool((abs(column.values) < _EXACT_IN_A_REAL).all())
    return kind.numeric and column.field.kind.numeric


def _geometry_losses(types: set[int], layer: Any) -> list[str]:
    stored = layer.wkbType()
    if stored == Qgis.WkbType.NoGeometry:
        return ["holds no geometry"]
    curves = range(wkb_format.ARC, wkb_format.MULTI_SURFACE + 1)
    needs = {
        "Z": (any(code // 1000 & 1 for code in types), QgsWkbTypes.hasZ(stored)),
        "M": (any(code // 1000 & 2 for code in types), QgsWkbTypes.hasM(stored)),
        "curves": (any(code % 1000 in curves for code in types), QgsWkbTypes.isCurvedType(stored)),
    }
    lost = [name for name, (needed, held) in needs.items() if needed and not held]
    return [f"holds no {' or '.join(lost)}"] if lost else []
