"""Connected sets of partners, among some of the features."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Ints, components
from .base import Measure, Pairs


@dataclass(frozen=True, eq=False)
class PartnerSets:
    members: Ints
    labels: Ints  # each member's set, named after its lowest member
    old_counts: Ints  # for each member, the previous features in its set
    new_counts: Ints
    pairs: Pairs  # between the first members in each stack

    @classmethod
    def of(cls, members: Ints, pairs: Pairs, measure: Measure) -> "PartnerSets":
        """`members` are in order, and `pairs` are between stacks. A stack counts as one set."""
        count = len(measure.stacks)
        first = first_in_stacks(members, measure)
        pairs = Pairs(first[pairs.old], first[pairs.new], pairs.old_to_new, pairs.new_to_old)
        pairs = pairs.take((pairs.old >= 0) & (pairs.new >= 0))
        labels = components(count, pairs.old, pairs.new)[first[measure.stacks[members]]]
        return cls(members, labels, *side_counts(labels, measure.features.is_new[members]), pairs)

    def pairs_of(self, members: Ints) -> Pairs:
        return self.pairs.take(np.isin(self.pairs.old, members))


def first_in_stacks(members: Ints, measure: Measure) -> Ints:
    """For each stack the lowest of these members in it, or -1."""
    return lowest(members, measure.stacks[members], len(measure.stacks))


def lowest(values: Ints, labels: Ints, count: int) -> Ints:
    """For each of `count` labels the lowest of its values, or -1."""
    nothing = np.iinfo(np.int64).max
    found = np.full(count, nothing)
    np.minimum.at(found, labels, values)
    return np.where(found == nothing, -1, found)


def side_counts(labels: Ints, is_new: np.ndarray) -> tuple[Ints, Ints]:
    """For each row, how many previous and how many current rows have its label."""
    new = np.bincount(labels[is_new], minlength=labels.max(initial=0) + 1)[labels]
    return np.bincount(labels)[labels] - new, new
