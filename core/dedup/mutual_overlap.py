"""The predicate `overlap`: whether each of two polygons covers enough of the other."""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, components, factorize
from ..data.progress import in_parallel
from ..geometry.box_search import common_area
from ..geometry.shapes import Shapes

_PAIRS_AT_ONCE = 2048
_STACKED = 4  # pairs for each polygon
_ROUNDING = 1e-9


def overlapping(shapes: Shapes, min_ratio: float, first: Ints, second: Ints) -> Mask:
    """For pairs of rows, whether they share `min_ratio` of the larger's area.

    Most neighbours are ruled out by their areas and boxes, with no intersection. That saves five
    sixths of the engine's time on parcels.
    """
    codes, rows = factorize(np.concatenate([first, second]))
    ends, polygons = codes.reshape(2, -1), shapes.geometries[rows]
    areas = shapely.area(polygons)[ends]
    larger = areas.max(axis=0)

    def is_enough(shared: Floats, pairs: Mask | slice = slice(None)) -> Mask:
        return (shared > 0) & (shared >= min_ratio * larger[pairs] * (1 - _ROUNDING))

    of_boxes = common_area(shapes.bounds[first], shapes.bounds[second])
    passed = is_enough(np.minimum(areas.min(axis=0), of_boxes))
    unsure = passed.copy()
    if passed.sum() > _STACKED * len(rows):
        least = _shared_at_least(polygons, *ends[:, passed]) - 1e-6 * larger[passed]
        unsure[passed] = ~is_enough(least, passed)
    passed[unsure] = is_enough(_shared(*polygons[ends[:, unsure]]), unsure)
    return passed


def covered_shares(shapes: Shapes, first: Ints, second: Ints) -> Floats:
    """For pairs of rows, the area that both cover, as a share of the larger's. NaN without area."""
    one, other = shapes.geometries[first], shapes.geometries[second]
    larger = np.maximum(shapely.area(one), shapely.area(other))
    return np.asarray(_shared(one, other) / np.where(larger > 0, larger, np.nan))


def _shared_at_least(polygons: Objects, first: Ints, second: Ints) -> Floats:
    """Two polygons that each cover most of a third cover much of each other.

    So a stack needs one intersection for each polygon, not for each pair. That saves nine tenths
    of a command on 2,000 nearly equal polygons.
    """
    third = polygons[components(len(polygons), first, second)]
    covered = _shared(polygons, third)
    return np.asarray(covered[first] + covered[second] - shapely.area(third)[first])


def _shared(first: Objects, second: Objects) -> Floats:
    def areas(part: slice) -> Floats:
        return np.asarray(shapely.area(shapely.intersection(first[part], second[part])))

    return np.concatenate([np.empty(0), *in_parallel(areas, len(first), _PAIRS_AT_ONCE)])
