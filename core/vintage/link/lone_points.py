"""Points that moved a little beyond MATCH_DISTANCE, with no other point near."""

from ..measure.base import MIN_SAMPLE, NEAR_MISS
from .pool import Pool, clearly_best


def link(pool: Pool) -> None:
    """A point that is linked already still counts as a rival."""
    margin = pool.options.clear_margin
    if pool.measure.has_ratios or margin is None:
        return
    measure, (old, new) = pool.measure, pool.stacks()
    if pool.features.first_new < MIN_SAMPLE or not len(old) or not len(new):
        return
    reach = min(NEAR_MISS * pool.options.match_distance, measure.search_distance)
    pairs = measure.all_around(old, new, margin * reach)
    distances, waiting = measure.distances(pairs.old, pairs.new), pool.events.pool
    best = clearly_best(pairs, distances, margin) & (distances <= reach) & pool.unstacked(pairs)
    best &= waiting[pairs.old] & waiting[pairs.new]
    best &= ~pool.votes.conflict(pairs.old, pairs.new, distances, None, "distinct", "review")
    evidence = "Each is clearly the other's nearest, and no other point is near."
    pool.link(pairs.take(best), None, evidence)
