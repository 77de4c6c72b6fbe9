"""Features whose votes agree."""

import numpy as np

from ..event_names import BY_VOTES
from .pool import Pool, clearly_best

MAX_GROWTH = 3  # times its size, for a line or polygon that votes follow to another place


def link(pool: Pool) -> None:
    """First where geometry alone would consider the pair, then as far as SEARCH_DISTANCE."""
    if not pool.votes:
        return
    measure, options = pool.measure, pool.options
    reach = max(measure.search_distance, 0 if measure.has_ratios else options.match_distance)
    pairs, repeated = pool.votes.candidates(pool.members, reach)
    distances = measure.distances(pairs.old, pairs.new)
    agree = (distances <= reach) & pool.votes.agree(pairs.old, pairs.new, distances)
    pairs, distances = measure.ratios(pairs.old[agree], pairs.new[agree]), distances[agree]
    nearby = np.minimum(pairs.old_to_new, pairs.new_to_old) > 0.5
    growth = measure.sizes[pairs.new] / measure.sizes[pairs.old]
    further = nearby | (np.maximum(growth, 1 / growth) <= MAX_GROWTH)
    # Lines and polygons that touch are all at a distance of 0, so none is clearly the nearest.
    margin = None if measure.has_ratios else options.clear_margin
    for tested, where in ((nearby, "nearby"), (further, "within SEARCH_DISTANCE")):
        linked = True
        while linked:
            waiting = pool.events.pool
            rows = np.flatnonzero(tested & waiting[pairs.old] & waiting[pairs.new])
            costs = np.maximum(distances[rows], measure.tolerance)
            rows = rows[clearly_best(pairs.take(rows), costs, margin)]
            rows = rows[~repeated[pairs.old[rows]] & ~repeated[pairs.new[rows]]]
            rows = rows[pool.whole_wherever_drawn(pairs.take(rows))]
            said = pool.votes.explain(pairs.old[rows], pairs.new[rows], distances[rows])
            evidence = f"The votes agree, {where}: " + said + "."
            linked = bool(pool.link(pairs.take(rows), BY_VOTES, evidence))
