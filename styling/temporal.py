"""Setting a history layer up for QGIS's temporal controller."""

from collections.abc import Collection
from typing import Any

from qgis.core import Qgis

START, END = "valid_from", "valid_to"


def follow_time(layer: Any, ours: Collection[str]) -> None:
    """If the layer has our two dates, show each row from the first to the eve of the second."""
    if START in ours and END in ours:
        properties = layer.temporalProperties()
        properties.setMode(Qgis.VectorTemporalMode.FeatureDateTimeStartAndEndFromFields)
        properties.setLimitMode(Qgis.VectorTemporalLimitMode.IncludeBeginExcludeEnd)
        properties.setStartField(START)
        properties.setEndField(END)
        properties.setIsActive(True)
