"""The weight layer of a crosswalk of ground."""

from qgis.core import Qgis, QgsProcessingParameterFeatureSource

from ..common.base import Algorithm, tr
from .plain import add_field


def add_weight_layer(algorithm: Algorithm) -> None:
    """Add `WEIGHT_LAYER` and `WEIGHT_FIELD`."""
    kinds = [Qgis.ProcessingSourceType.VectorAnyGeometry]
    algorithm.add(
        QgsProcessingParameterFeatureSource("WEIGHT_LAYER", tr("Weight layer"), kinds, None, True),
        tr(
            "Where people are: address points, buildings, streets or census blocks. Each zone is "
            "shared out as this layer is. Left empty, zones are shared out by area."
        ),
    )
    add_field(
        algorithm,
        "WEIGHT_FIELD",
        tr("Weight field"),
        tr(
            "What each feature of the weight layer counts for, such as its residents. Left empty, "
            "points are counted, and lines and polygons are measured."
        ),
        "WEIGHT_LAYER",
    )
