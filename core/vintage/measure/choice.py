"""Which measure suits two vintages."""

from ..features import Features
from ..inputs.prepare import Vintages
from ..settings.options import MatchOptions
from .base import Measure
from .lines import Lines
from .offset import without_offset
from .points import Points
from .polygons import Polygons


def measure_for(vintages: Vintages, features: Features, options: MatchOptions) -> Measure:
    """The measure of their kind of geometry. With `REMOVE_OFFSET` it compares without the shift."""
    dimension, working_crs = vintages.dimension, vintages.working_crs
    if options.remove_offset:
        features = without_offset(features, dimension, options, working_crs)
    if dimension:
        return (Lines if dimension == 1 else Polygons)(features, options)
    declared = options.crs and not working_crs.geodesic
    unit = vintages.reprojector.facts(working_crs.crs).metres_per_unit if declared else 1.0
    return Points(features, options, working_crs, unit)
