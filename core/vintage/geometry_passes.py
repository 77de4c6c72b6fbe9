"""The passes that link by geometry alone, tight and then loose."""

import numpy as np

from ..data.arrays import Mask
from .events import MERGED, SPLIT
from .lines import Lines
from .measure import MIN_SAMPLE, NEAR_MISS, Measure, Pairs
from .partner_sets import lowest
from .pool import Pool, clearly_best, clearly_least

PIECE = 0.7  # of a loose part lies in its whole
GROW = 0.5
OTHER = 0.34
WIDER = (2, 4, 8)  # times MATCH_DISTANCE
SLENDER = 3  # times the distance, which lines must run alongside each other at least


def link_by_geometry(pool: Pool) -> None:
    measure, options = pool.measure, pool.options
    if not measure.has_ratios:
        if options.clear_margin is not None:
            _nearest_points(pool, options.clear_margin)
    elif options.loose_ratio is not None:
        for bar in (options.changed_ratio, options.loose_ratio):
            _overlapping(pool, measure, bar)
            if isinstance(measure, Lines):
                for times in WIDER:
                    if (distance := times * options.match_distance) <= measure.search_distance:
                        _overlapping(pool, measure.widened(pool.members, distance), bar)


def _nearest_points(pool: Pool, margin: float) -> None:
    measure = pool.measure
    linked = True
    while linked:
        pairs = pool.allowed(pool.among(measure.partners))
        distances = measure.distances(pairs.old, pairs.new)
        best = clearly_best(pairs, np.maximum(distances, measure.tolerance), margin)
        best &= pool.unstacked(pairs) & measure.keeps_identifier(pairs)
        evidence = "Each is clearly the other's nearest, within MATCH_DISTANCE."
        linked = bool(pool.link(pairs.take(best), None, evidence))

    # Further off, the layer itself must show that points stand far apart: linked ones count too.
    (old, new), (all_old, all_new) = pool.sides(), measure.stacks_of()
    if len(all_old) < MIN_SAMPLE or not len(old) or not len(new):
        return
    reach = min(NEAR_MISS * pool.options.match_distance, measure.search_distance)
    pairs = Pairs.joined(
        [
            measure.around(old, all_new, margin * reach),
            measure.around(np.setdiff1d(all_old, old), new, margin * reach),
        ]
    )
    distances, waiting = measure.distances(pairs.old, pairs.new), pool.events.pool
    best = clearly_best(pairs, distances, margin) & (distances <= reach) & pool.unstacked(pairs)
    best &= waiting[pairs.old] & waiting[pairs.new]
    best &= ~pool.votes.conflict(pairs.old, pairs.new, distances, None, "distinct", "review")
    evidence = "Each is clearly the other's nearest, and no other point is near."
    pool.link(pairs.take(best), None, evidence)


def _overlapping(pool: Pool, measure: Measure, bar: float) -> None:
    """Link pairs, splits and merges that share `bar`, until no more are found."""
    overlaps = measure.touching(pool.members)
    margin = pool.options.clear_margin
    wider = measure is not pool.measure
    how = f"{bar:.0%}" + (f", within {measure.options.match_distance:g}" if wider else "")
    linked = True
    while linked:
        pairs = pool.allowed(pool.among(overlaps))
        shared = np.minimum(
            pairs.old_to_new * measure.sizes[pairs.old], pairs.new_to_old * measure.sizes[pairs.new]
        )
        pairs, shared = pairs.take(shared > 0), shared[shared > 0]
        sound = pool.unstacked(pairs)
        if wider:
            sound &= shared >= SLENDER * measure.options.match_distance / 2
        best = sound & clearly_best(pairs, 1 / shared, margin)
        least, most = np.sort([pairs.old_to_new, pairs.new_to_old], axis=0)
        best &= (least >= bar) | ((most >= 0.8) & (least >= bar * GROW) & (bar < 0.8))
        ones = pairs.take(best)
        ones = ones.take(pool.whole(ones, pairs, PIECE))
        evidence = f"Each is clearly the other's best candidate, and they share {how}."
        found = [ones]
        pool.link(pool.measure.ratios(ones.old, ones.new), None, evidence)
        for event in (SPLIT, MERGED):
            rest = pool.events.pool[pairs.old] & pool.events.pool[pairs.new]
            found.append(
                _parts(
                    pool, measure, pairs.take(rest), pool.unstacked(pairs)[rest], event, bar, how
                )
            )
        if wider:
            pool.events.wider_ratios += found
        linked = any(map(len, found))


def _parts(
    pool: Pool, measure: Measure, pairs: Pairs, sound: Mask, event: str, bar: float, how: str
) -> Pairs:
    ends = [(pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old)]
    (wholes, cover), (parts, inside) = ends[:: 1 if event == SPLIT else -1]
    count = len(pool.features)
    is_part = (inside > PIECE) & clearly_least(parts, 1 / inside, pool.options.clear_margin or 1e9)
    failed = np.bincount(wholes[is_part], minlength=count) < 2
    failed[wholes[is_part & ~sound]] = True
    # Neither may the whole belong in good part to another feature, nor a part hold another.
    failed |= np.bincount(wholes[~is_part], cover[~is_part], count) > OTHER
    holds = np.bincount(parts[~is_part], inside[~is_part], count) > OTHER
    failed[wholes[is_part & holds[parts]]] = True
    rows = np.flatnonzero(is_part & ~failed[wholes])
    if len(rows):
        doubled = measure.overlap_among_parts(wholes[rows], parts[rows])
        failed[wholes[rows[doubled > 0.5]]] = True
        failed |= np.bincount(wholes[rows], cover[rows] * (1 - doubled / 2), count) < bar
    rows = rows[~failed[wholes[rows]]]
    members, labels = np.append(wholes[rows], parts[rows]), np.tile(wholes[rows], 2)
    evidence = f"The parts lie mostly in the whole, and cover {how}."
    pool.events.settle(members, event, lowest(members, labels, count)[labels], None, evidence)
    return pairs.take(rows)
