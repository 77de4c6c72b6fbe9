"""Points that are clearly each other's nearest, within MATCH_DISTANCE."""

import numpy as np

from .pool import Pool, clearly_best


def link(pool: Pool) -> None:
    margin = pool.options.clear_margin
    if pool.measure.has_ratios or margin is None:
        return
    measure = pool.measure
    linked = True
    while linked:
        pairs = pool.allowed(pool.among(measure.partners))
        distances = measure.distances(pairs.old, pairs.new)
        best = clearly_best(pairs, np.maximum(distances, measure.tolerance), margin)
        best &= pool.unstacked(pairs) & measure.keeps_identifier(pairs)
        evidence = "Each is clearly the other's nearest, within MATCH_DISTANCE."
        linked = bool(pool.link(pairs.take(best), None, evidence))
