"""The links of every event: the rows of the crosswalk, as numbers."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Floats, Ints, Mask, matching_rows
from ...data.progress import checkpoint
from ...geometry.box_search import check_pair_count
from ..event_names import AMBIGUOUS, DETACHED, MERGED, REORGANIZED, SPLIT
from ..feature_events import FeatureEvents
from ..measure.base import Measure, Pairs
from ..measure.partner_sets import side_counts

MAX_CASE_LINKS = 1000  # or ten for each member; beyond both, each member has a row of its own
MAX_STACK_LINKS = 64  # between two ambiguous stacks; beyond it, each feature has a row of its own
NO_FEATURE = -1


@dataclass(frozen=True, eq=False)
class Links:
    """In the order of their events. A missing end is NO_FEATURE, and a missing figure NaN."""

    old: Ints
    new: Ints
    old_to_new: Floats
    new_to_old: Floats
    weight: Floats
    either: Ints  # the end whose event the link has

    @property
    def paired(self) -> Mask:
        return (self.old != NO_FEATURE) & (self.new != NO_FEATURE)


def links(events: FeatureEvents, measure: Measure) -> Links:
    count = len(events.group)
    ends = events.kept_pairs(), np.sort(events.attached(), axis=0)
    settled = Pairs.joined(
        [*(_ratios(events, measure, *each) for each in ends), _regrouped(events, measure)]
    )
    checkpoint()
    ambiguous = measure.ratios(*_ambiguous_pairs(events, measure))
    alone = np.ones(count, bool)
    alone[np.concatenate([settled.old, settled.new, ambiguous.old, ambiguous.new])] = False
    single = np.flatnonzero(alone)
    is_new, unknown = events.features.is_new[single], np.full(len(single), np.nan)

    old = np.concatenate([settled.old, ambiguous.old, np.where(is_new, NO_FEATURE, single)])
    new = np.concatenate([settled.new, ambiguous.new, np.where(is_new, single, NO_FEATURE)])
    usable = events.features.usable
    measured = usable[old] & usable[new] & measure.has_ratios
    ratios = [
        np.where(measured, np.concatenate([*parts, unknown]), np.nan)
        for parts in (
            (settled.old_to_new, ambiguous.old_to_new),
            (settled.new_to_old, ambiguous.new_to_old),
        )
    ]
    outside = np.where(events.outside[single], 1.0, np.nan)
    weight = np.concatenate([_weights(settled, measure), np.full(len(ambiguous), np.nan), outside])
    detached = (new != NO_FEATURE) & events.having(DETACHED)[new]
    either = np.where((old == NO_FEATURE) | detached, new, old)
    order = np.argsort(events.group[either], kind="stable")
    return Links(*(column[order] for column in (old, new, *ratios, weight, either)))


def _ratios(events: FeatureEvents, measure: Measure, old: Ints, new: Ints) -> Pairs:
    """Lines that were linked at a wider distance have the ratios that linked them."""
    pairs = measure.ratios(old, new)
    if not events.wider_ratios:
        return pairs
    old_to_new, new_to_old = Pairs.joined(events.wider_ratios).look_up(old, new)
    return Pairs(
        old, new, np.maximum(pairs.old_to_new, old_to_new), np.maximum(pairs.new_to_old, new_to_old)
    )


def _within_groups(members: Ints, events: FeatureEvents) -> tuple[Ints, Ints]:
    is_new = events.features.is_new[members]
    old, new = members[~is_new], members[is_new]
    _, successors = side_counts(events.group[members], is_new)
    check_pair_count(int(successors[~is_new].sum()), len(members))
    left, right = matching_rows(events.group[old], events.group[new])
    return old[left], new[right]


def _regrouped(events: FeatureEvents, measure: Measure) -> Pairs:
    """A reorganization links what overlaps; a member that overlaps nothing is linked with all."""
    members = np.flatnonzero(events.having(SPLIT, MERGED, REORGANIZED))
    pairs = _ratios(events, measure, *_within_groups(members, events))
    overlapping = np.maximum(pairs.old_to_new, pairs.new_to_old) > 0
    placed = np.zeros(len(events.group), bool)
    placed[pairs.old[overlapping]] = placed[pairs.new[overlapping]] = True
    return pairs.take(overlapping | ~placed[pairs.old] | ~placed[pairs.new])


def _ambiguous_pairs(events: FeatureEvents, measure: Measure) -> tuple[Ints, Ints]:
    """The partners in each open case, or its two members if that is all it has."""
    members = np.flatnonzero(events.having(AMBIGUOUS))
    old_counts, new_counts = side_counts(events.group[members], events.features.is_new[members])
    is_couple = (old_counts == 1) & (new_counts == 1)
    couples, members = _within_groups(members[is_couple], events), members[~is_couple]

    stacks = measure.stacks[members]
    heights = np.bincount(stacks, minlength=len(events.group))
    partners = measure.partners
    partners = partners.take(heights[partners.old] * heights[partners.new] <= MAX_STACK_LINKS)
    rows, old = matching_rows(partners.old, stacks)
    rows, new = matching_rows(partners.new[rows], stacks)
    old, new = members[old[rows]], members[new]
    together = events.group[old] == events.group[new]
    sizes = np.bincount(events.group[members], minlength=len(events.group))
    counts = np.bincount(events.group[old[together]], minlength=len(sizes))
    together &= (counts <= np.maximum(MAX_CASE_LINKS, 10 * sizes))[events.group[old]]
    return np.append(couples[0], old[together]), np.append(couples[1], new[together])


def _weights(pairs: Pairs, measure: Measure) -> Floats:
    """By what is shared; where a person has linked features that share nothing, equal parts."""
    shares = pairs.old_to_new if measure.has_ratios else np.ones(len(pairs))
    shares = np.where(np.bincount(pairs.old, shares)[pairs.old] > 0, shares, 1.0)
    return np.asarray(shares / np.bincount(pairs.old, shares)[pairs.old])
