"""Features whose key is found once in each vintage, if the key is evidence."""

from ..event_names import AMBIGUOUS, BY_KEY
from ..settings.options import EVIDENCE
from .pool import Pool


def link(pool: Pool) -> None:
    if pool.options.key_role != EVIDENCE:
        return
    features, measure = pool.features, pool.measure
    old, new = features.lasting_keys
    waiting = pool.events.having(AMBIGUOUS)
    old, new = (ends[waiting[old] & waiting[new]] for ends in (old, new))
    if not len(old):
        return
    located = features.usable[old] & features.usable[new]
    pool.link(
        measure.ratios(old[~located], new[~located]),
        BY_KEY,
        "The same key; the geometry could not be compared.",
    )
    near = measure.distances(old, new) <= measure.search_distance
    pairs = pool.allowed(measure.ratios(old[near], new[near]))
    pairs = pairs.take(pool.whole_wherever_drawn(pairs))
    pool.link(pairs, BY_KEY, "The same key, within SEARCH_DISTANCE.")
