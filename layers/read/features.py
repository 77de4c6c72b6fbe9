"""The ordinary way to read a layer: feature by feature, through QGIS."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsFeatureRequest, QgsWkbTypes

from ...core.data.arrays import Ints, objects
from ...core.data.errors import FeatureIdentityError
from ...core.data.progress import checkpoint
from ...core.data.table import Table, stacked
from ..message_capture import capture_messages
from ..qgis_values import column_of

_ROWS_AT_ONCE = 10_000
# Otherwise Processing would drop, or stop at, an invalid geometry before we see it.
_UNCHECKED = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks


def read_features(features: Any, empty: Table, request: Any = None) -> tuple[Table, Ints]:
    """The rows of a `QgsProcessingFeatureSource` under the fields of `empty`, and their ids.

    Without a `request` it is all of them. A source that fails is `INPUT_UNREADABLE`.
    """
    expected = features.featureCount()
    parts, ids = [empty], [np.empty(0, np.int64)]
    with capture_messages() as heard:
        found = features.getFeatures(request or QgsFeatureRequest(), _UNCHECKED)
        while batch := list(islice(found, _ROWS_AT_ONCE)):
            parts.append(_table(empty, batch))
            ids.append(np.array([feature.id() for feature in batch]))
            checkpoint(len(batch) / expected if expected > 0 else 0.01)
    table = stacked(parts)
    if heard.failures or (heard.logged and (request is not None or len(table) != expected)):
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'The layer "{empty.name}" could not be read whole. Its file may be cut short or '
            f"damaged, or its connection lost. Check it, and run again.{heard.cause}",
        )
    return table, np.concatenate(ids)


def count_features(features: Any) -> int:
    """How many rows `read_features` gives. Under an expression, QGIS itself does not know."""
    ids = QgsFeatureRequest().setNoAttributes().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    return sum(1 for _ in features.getFeatures(ids, _UNCHECKED))


def _table(empty: Table, features: list[Any]) -> Table:
    cells = zip(*(feature.attributes() for feature in features), strict=True)
    columns = tuple(map(column_of, (column.field for column in empty.columns), cells))
    if empty.geometry is None:
        return replace(empty, columns=columns)
    wkb = objects(wkb_of(feature.geometry()) for feature in features)
    return replace(empty, columns=columns, geometry=replace(empty.geometry, wkb=wkb))


def iso_type(wkb_type: Any) -> Any:
    """A `Qgis.WkbType` as its ISO code. QGIS has a second, older set for geometry with Z."""
    flat = QgsWkbTypes.flatType(wkb_type)
    return QgsWkbTypes.zmType(flat, QgsWkbTypes.hasZ(wkb_type), QgsWkbTypes.hasM(wkb_type))


def wkb_of(geometry: Any) -> bytes | None:
    """A `QgsGeometry` as ISO WKB, or None if it is null."""
    if geometry.isNull():
        return None
    wkb = bytes(geometry.asWkb())
    if wkb[4] & 0x80:
        shape = geometry.get()
        shape.convertTo(iso_type(shape.wkbType()))
        return bytes(shape.asWkb())
    return wkb
