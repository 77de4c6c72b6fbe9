"""Features in the same place that a key, votes or their other fields tell apart."""

import numpy as np

from ...data.arrays import Ints, combine
from ..cases.corrections import pairs_of_copies
from ..event_names import AMBIGUOUS, BY_KEY, BY_VOTES
from ..measure.base import Pairs
from .pool import Pool


def link(pool: Pool) -> None:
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
