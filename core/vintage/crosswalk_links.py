"""The links of every event: the rows of the crosswalk, as numbers."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask
from ..data.progress import checkpoint
from ..geometry.box_search import check_pair_count
from .events import AMBIGUOUS, MERGED, REORGANIZED, SPLIT
from .feature_events import Ledger
from .measure import Measure, Pairs
from .partner_sets import equal_rows, side_counts

MAX_STACK_LINKS = 64  # between two ambiguous stacks; beyond it, each feature has a row of its own
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Links:
    """In the order of their events. A missing end is NOBODY, and a missing figure NaN."""

    old: Ints
    new: Ints
    old_to_new: Floats
    new_to_old: Floats
    weight: Floats

    @property
    def either(self) -> Ints:
        return np.where(self.old == NOBODY, self.new, self.old)

    @property
    def paired(self) -> Mask:
        return (self.old != NOBODY) & (self.new != NOBODY)


def links(ledger: Ledger, measure: Measure) -> Links:
    count = len(ledger.group)
    settled = Pairs.joined([measure.between(*ledger.keeping()), _regrouped(ledger, measure)])
    checkpoint()
    doubted = measure.between(*_doubted(ledger, measure))
    alone = np.ones(count, bool)
    alone[np.concatenate([settled.old, settled.new, doubted.old, doubted.new])] = False
    single = np.flatnonzero(alone)
    is_new, unknown = ledger.features.is_new[single], np.full(len(single), np.nan)

    old = np.concatenate([settled.old, doubted.old, np.where(is_new, NOBODY, single)])
    new = np.concatenate([settled.new, doubted.new, np.where(is_new, single, NOBODY)])
    usable = ledger.features.usable
    measured = usable[old] & usable[new] & measure.has_ratios
    ratios = [
        np.where(measured, np.concatenate([*parts, unknown]), np.nan)
        for parts in (
            (settled.old_to_new, doubted.old_to_new),
            (settled.new_to_old, doubted.new_to_old),
        )
    ]
    carried = np.where(ledger.carried[single], 1.0, np.nan)
    weight = np.concatenate([_weights(settled, measure), np.full(len(doubted), np.nan), carried])
    order = np.argsort(ledger.group[np.where(old == NOBODY, new, old)], kind="stable")
    return Links(old[order], new[order], ratios[0][order], ratios[1][order], weight[order])


def _within_groups(members: Ints, ledger: Ledger) -> tuple[Ints, Ints]:
    is_new = ledger.features.is_new[members]
    old, new = members[~is_new], members[is_new]
    _, successors = side_counts(ledger.group[members], is_new)
    check_pair_count(int(successors[~is_new].sum()), len(members))
    left, right = equal_rows(ledger.group[old], ledger.group[new])
    return old[left], new[right]


def _regrouped(ledger: Ledger, measure: Measure) -> Pairs:
    """A reorganization links what overlaps; a member that overlaps nothing is linked with all."""
    members = np.flatnonzero(ledger.having(SPLIT, MERGED, REORGANIZED))
    pairs = measure.between(*_within_groups(members, ledger))
    overlapping = np.maximum(pairs.old_to_new, pairs.new_to_old) > 0
    placed = np.zeros(len(ledger.group), bool)
    placed[pairs.old[overlapping]] = placed[pairs.new[overlapping]] = True
    return pairs.take(overlapping | ~placed[pairs.old] | ~placed[pairs.new])


def _doubted(ledger: Ledger, measure: Measure) -> tuple[Ints, Ints]:
    """The partners in each open case, or its two members if that is all it has."""
    members = np.flatnonzero(ledger.having(AMBIGUOUS))
    old_counts, new_counts = side_counts(ledger.group[members], ledger.features.is_new[members])
    is_couple = (old_counts == 1) & (new_counts == 1)
    couples, members = _within_groups(members[is_couple], ledger), members[~is_couple]

    spots = measure.spots[members]
    heights = np.bincount(spots, minlength=len(ledger.group))
    partners = measure.partners
    partners = partners.take(heights[partners.old] * heights[partners.new] <= MAX_STACK_LINKS)
    rows, old = equal_rows(partners.old, spots)
    rows, new = equal_rows(partners.new[rows], spots)
    old, new = members[old[rows]], members[new]
    together = ledger.group[old] == ledger.group[new]
    return np.append(couples[0], old[together]), np.append(couples[1], new[together])


def _weights(pairs: Pairs, measure: Measure) -> Floats:
    """By what is shared; where a person has linked features that share nothing, equal parts."""
    shares = pairs.old_to_new if measure.has_ratios else np.ones(len(pairs))
    shares = np.where(np.bincount(pairs.old, shares)[pairs.old] > 0, shares, 1.0)
    return np.asarray(shares / np.bincount(pairs.old, shares)[pairs.old])
