"""Polygons that share CHANGED_RATIO with a clear best candidate, and then LOOSE_RATIO."""

import numpy as np
import shapely

from ...data.arrays import components, matching_rows
from ..event_names import MERGED, SPLIT
from ..measure.base import Pairs
from ..measure.partner_sets import PartnerSets, lowest
from ..measure.polygons import Polygons
from .overlap import OverlapPass
from .pool import Pool

INSIDE = 0.8  # a polygon that has this share of itself in the other has grown or shrunk
COVERED = 2 / 3  # of a whole lies in parts that adjoin
MAX_PARTS = 20
SLIVER = 0.15  # of either polygon, up to which an overlap is only a matter of drawing


def link(pool: Pool) -> None:
    measure, options = pool.measure, pool.options
    if not isinstance(measure, Polygons) or options.loose_ratio is None:
        return
    overlaps = measure.touching(pool.members)
    for bar in (options.changed_ratio, options.loose_ratio):
        OverlapPass(pool, measure, overlaps, bar, INSIDE).run()
    for event in (SPLIT, MERGED):
        _adjoining_parts(pool, overlaps, event, options.loose_ratio)


def _adjoining_parts(pool: Pool, overlaps: Pairs, event: str, bar: float) -> None:
    """Parts that adjoin are judged as one outline: a house that is now drawn as two, and larger."""
    measure, count = pool.measure, len(pool.features)
    pairs = pool.among(overlaps)
    pairs = pairs.take(np.maximum(pairs.old_to_new, pairs.new_to_old) > SLIVER)
    sets = PartnerSets.of(pool.members, pairs, measure)
    ones, several = (sets.old_counts, sets.new_counts)[:: 1 if event == SPLIT else -1]
    pairs = sets.pairs_of(sets.members[(ones == 1) & (several > 1) & (several <= MAX_PARTS)])
    if not len(pairs):
        return
    ends = [(pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old)]
    (wholes, cover), (parts, inside) = ends[:: 1 if event == SPLIT else -1]
    shapes, sizes = pool.features.geometries, measure.sizes
    left, right = matching_rows(wholes, wholes)
    touch = shapely.dwithin(shapes[parts[left]], shapes[parts[right]], measure.tolerance + 1e-6)
    apart = components(len(parts), left[touch], right[touch])
    unfit = (apart != lowest(apart, wholes, count)[wholes]) | (inside < bar / 2)
    unfit |= ~pool.unstacked(pairs) | ~pool.permits(pairs)
    unfit |= measure.overlap_among_parts(wholes, parts) > SLIVER
    covered, area = np.bincount(wholes, cover)[wholes], np.bincount(wholes, sizes[parts])[wholes]
    fits = (covered >= COVERED) & (covered * sizes[wholes] >= bar * area)
    fits &= np.bincount(wholes, unfit)[wholes] == 0
    members, labels = np.append(wholes[fits], parts[fits]), np.tile(wholes[fits], 2)
    evidence = f"The parts adjoin, cover most of the whole, and together share {bar:.0%} with it."
    pool.events.settle(members, event, lowest(members, labels, count)[labels], None, evidence)
