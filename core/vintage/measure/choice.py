"""Which measure suits two vintages."""

from ..features import Features
from ..inputs.prepare import Vintages
from ..settings.options import MatchOptions
from .base import Measure
from .lines import Lines
from .points import Points
from .polygons import Polygons


def measure_for(vintages: Vintages, features: Features, options: MatchOptions) -> Measure:
    """The measure of their kind of geometry."""
    if vintages.dimension:
        return (Lines if vintages.dimension == 1 else Polygons)(features, options)
    return Points(features, options, vintages.working_crs, vintages.metres_per_unit)
