"""Linking in passes, strongest evidence first.

A pass links only pairs that are each other's one candidate under its test. What it links leaves
the pool, so a sure link clears the way for its neighbours. `classify` deals with what is left.
"""

import numpy as np

from ...data.arrays import Ints, combine
from ..cases.corrections import pairs_of_copies
from ..event_names import AMBIGUOUS, BY_KEY, BY_VOTES
from ..feature_events import FeatureEvents
from ..measure.base import Measure, Pairs
from ..measure.votes import Votes
from ..settings.options import EVIDENCE
from .classify import settle_splits_and_merges
from .geometry import link_by_geometry
from .pool import Pool, clearly_best, only_candidates

MAX_GROWTH = 3  # times its size, for a line or polygon that votes follow to another place


def link_in_passes(events: FeatureEvents, measure: Measure, votes: Votes) -> None:
    pool = Pool(events, measure, votes)
    _same_place_told_apart(pool)
    _same_place(pool)
    if measure.has_ratios:  # before keys and votes, which may stay on one of the pieces
        settle_splits_and_merges(events, measure, pool.sets())
    if measure.options.key_role == EVIDENCE:
        _same_key_nearby(pool)
    if votes:
        _agreeing_votes(pool)
    link_by_geometry(pool)


def _same_place_told_apart(pool: Pool) -> None:
    """The same geometry and the same key; then the same votes; then the same in every field."""
    features, measure, votes = pool.features, pool.measure, pool.votes

    def in_same_place(codes: Ints) -> Pairs:
        sets = pool.sets()
        own = codes[sets.members]
        own = np.where(own < 0, -1, combine(sets.labels, own))
        pairs = measure.ratios(*features.once_on_each_side(sets.members, own))
        pairs = pool.allowed(pairs.take(measure.in_same_place(pairs)))
        return pairs.take(pool.whole(pairs))

    if (features.keys >= 0).any():
        pool.link(in_same_place(features.keys), BY_KEY, "The same geometry and the same key.")
    if votes:
        pairs = in_same_place(votes.signatures)
        pairs = pairs.take(votes.agree(pairs.old, pairs.new, np.zeros(len(pairs))))
        pool.link(pairs, BY_VOTES, "The same geometry, and the same values in MATCH_FIELDS.")
    hidden = pool.events.having(AMBIGUOUS) & (measure.stacked | ~features.usable)
    hidden |= pool.events.pool & np.isin(features.shape_hashes, features.shape_hashes[hidden])
    pairs = measure.ratios(*pairs_of_copies(np.flatnonzero(hidden), measure))
    pool.link(pairs, None, "The same geometry, and the same values in every field.")


def _same_place(pool: Pool) -> None:
    """Vertex for vertex first: of two lines side by side, each is then its own copy's."""
    measure = pool.measure
    for test in (lambda pairs: measure.identical(pairs.old, pairs.new), measure.in_same_place):
        pairs = pool.among(measure.partners)
        pairs = pool.allowed(pairs.take(test(pairs)))
        pairs = pairs.take(only_candidates(pairs) & pool.unstacked(pairs))
        pool.link(pairs.take(pool.whole(pairs)), None, "The same geometry.")


def _same_key_nearby(pool: Pool) -> None:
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


def _agreeing_votes(pool: Pool) -> None:
    """First where geometry alone would consider the pair, then as far as SEARCH_DISTANCE."""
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
