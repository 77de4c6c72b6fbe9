"""Naming a feature from outside a case as its job would, so that it can join the case."""

from typing import Any

import numpy as np
from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProject,
)

from ...core.geometry.delivery import prepare
from ...core.review.cases import PREVIOUS
from ...layers.qgis_reprojector import QgisReprojector
from ...layers.read.source import plain_source
from ...styling.run_settings import RunSettings
from ..layer_values import cell_text


def member_id_of(layer: Any, fid: int, side: str, settings: RunSettings) -> str:
    """Its identifier, else its `content_hash`."""
    field = settings.values.get(f"{side.upper()}_ID_FIELD")
    if side == PREVIOUS and "REGISTER" in settings.values:
        field = "stable_id"
    if field and (identifier := cell_text(layer.getFeature(fid)[field]).strip()):
        return identifier
    alone = layer.materialize(QgsFeatureRequest(fid))
    table = plain_source(layer, QgsProcessingFeatureSource(alone, QgsProcessingContext())).read()
    _, (delivery,) = prepare(
        [table], None, QgisReprojector(QgsProject.instance().transformContext())
    )
    return str(delivery.content_hashes(np.arange(1))[0])
