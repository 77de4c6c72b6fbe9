"""Polygons that kept their shape, and moved by less than their own width."""

import numpy as np
import shapely

from ..measure.polygons import Polygons
from .pool import Pool, only_candidates

SAME_SHAPE = 0.75  # of two polygons is shared once one is moved onto the other


def link(pool: Pool) -> None:
    """A small outline, traced from other imagery, may hardly overlap itself. Its shape stays."""
    if not isinstance(pool.measure, Polygons) or pool.options.loose_ratio is None:
        return
    measure, shapes = pool.measure, pool.features.geometries
    pairs = pool.among(measure.around(*pool.stacks(), pool.options.match_distance))
    smaller, larger = np.sort([measure.sizes[pairs.old], measure.sizes[pairs.new]], axis=0)
    pairs = pool.allowed(pairs.take(smaller >= SAME_SHAPE * larger))
    moves = measure.displacements(pairs)
    moved = shapely.transform(
        shapes[pairs.old],
        lambda xy: xy + np.repeat(moves, shapely.get_num_coordinates(shapes[pairs.old]), axis=0),
    )
    shared = shapely.area(shapely.intersection(shapely.make_valid(moved), shapes[pairs.new]))
    alike = shared >= SAME_SHAPE * np.maximum(measure.sizes[pairs.old], measure.sizes[pairs.new])
    pairs = pairs.take(
        alike & (measure.distances(pairs.old, pairs.new) <= pool.options.match_distance)
    )
    pairs = measure.ratios(pairs.old, pairs.new)
    # A third feature that is a partner of either one makes the pair a case.
    partners = pool.among(measure.partners)
    others = np.bincount(partners.both_ways()[0], minlength=len(pool.features))
    own = np.maximum(pairs.old_to_new, pairs.new_to_old) > 0.5
    sure = only_candidates(pairs) & pool.unstacked(pairs) & (pairs.old_to_new > 0.01)
    sure &= (others[pairs.old] == own) & (others[pairs.new] == own)
    pool.link(pairs.take(sure), None, "The same shape, moved by less than its own width.")
