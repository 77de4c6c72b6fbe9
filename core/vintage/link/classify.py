"""The one classifier: identifiers first, then each set of partners by its shape, then keys."""

import numpy as np

from ...data.arrays import Ints, Mask, combine, matching_rows
from ...data.progress import checkpoint, warn
from ...data.text import shared_codes
from ..event_names import AMBIGUOUS, BY_ID, BY_KEY, CREATED, MERGED, RETAINED, RETIRED, SPLIT
from ..feature_events import FeatureEvents, Reason
from ..measure.base import Measure, Pairs, rounded
from ..measure.coverage import Coverage
from ..measure.lines import Lines
from ..measure.partner_sets import PartnerSets


def link_by_identifier(events: FeatureEvents, measure: Measure) -> int:
    """Link the features that both vintages give one identifier. Returns how many pairs they are."""
    features = events.features
    if not features.brings_id.any():
        return 0
    codes = features.joined(*shared_codes(features.previous.ids, features.current.ids))
    old, new = matching_rows(codes[: features.first_new], codes[features.first_new :])
    if not len(old) and features.first_new:
        warn(
            "No value of CURRENT_ID_FIELD is an identifier of the previous vintage. If these are "
            "the source's own codes, name the field as CURRENT_KEY_FIELD instead."
        )
    events.link(measure, measure.ratios(old, new + features.first_new), BY_ID)
    return len(old)


def classify(events: FeatureEvents, measure: Measure, coverage: Coverage | None) -> None:
    """Give every feature that is still in the pool an event, or a reason why it has none."""
    features = measure.features
    lost = np.flatnonzero(events.having(AMBIGUOUS) & ~features.usable)
    events.mark_ambiguous(lost, Reason.NO_GEOMETRY)

    sets = PartnerSets.of(np.flatnonzero(events.pool), measure.partners, measure)
    old, new = sets.old_counts, sets.new_counts
    checkpoint(0.2)
    _one_to_one(events, measure, sets.pairs_of(sets.members[(old == 1) & (new == 1)]))
    settle_splits_and_merges(events, measure, sets)
    events.mark_ambiguous(sets.members[(old > 1) & (new > 1)], Reason.SEVERAL)
    checkpoint(0.3)
    _settle_by_key(events, measure, sets)
    checkpoint(0.2)
    _leftovers(events, measure, sets.members[(old == 0) | (new == 0)], coverage)


def settle_splits_and_merges(events: FeatureEvents, measure: Measure, sets: PartnerSets) -> None:
    for event in (SPLIT, MERGED):
        _whole_and_parts(events, measure, sets, event)


def _one_to_one(events: FeatureEvents, measure: Measure, pairs: Pairs) -> None:
    # A flat that goes and one that comes on the same outline may or may not be the same.
    keys, stacked = measure.features.keys, measure.stacked[pairs.old] | measure.stacked[pairs.new]
    replaced = stacked & (keys[pairs.old] != keys[pairs.new])
    events.hold_together(pairs.old[replaced], pairs.new[replaced], Reason.KEYS_LEFT_OPEN)
    pairs = pairs.take(~replaced)
    alike = measure.keeps_identifier(pairs)
    events.link(measure, pairs.take(alike))
    events.mark_ambiguous(np.append(pairs.old[~alike], pairs.new[~alike]), Reason.TOO_DIFFERENT)


def _whole_and_parts(
    events: FeatureEvents, measure: Measure, sets: PartnerSets, event: str
) -> None:
    """A split, or its mirror image."""
    ones, several = (sets.old_counts, sets.new_counts)[:: 1 if event == SPLIT else -1]
    shaped = (ones == 1) & (several > 1)
    members, labels = sets.members[shaped], sets.labels[shaped]
    if not len(members):
        return
    pairs = sets.pairs_of(members)
    ends = [(pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old)]
    (wholes, cover), (parts, inside) = ends[:: 1 if event == SPLIT else -1]
    bar, count = measure.options.part_of_ratio, len(events.group)

    # A stack has one pair for all its features, and they overlap entirely.
    own_set = labels[np.searchsorted(members, wholes)]
    failed = np.bincount(own_set, minlength=count) + 1 < np.bincount(labels, minlength=count)
    failed[own_set[~measure.reaches(inside, bar, parts)]] = True
    possible = ~failed[own_set]
    wholes, parts, own_set = wholes[possible], parts[possible], own_set[possible]
    if len(parts):
        doubled = measure.overlap_among_parts(wholes, parts)
        failed[own_set[rounded(doubled) > rounded(1 - bar)]] = True
        # Two parts each count what they both cover.
        covered = np.bincount(wholes, cover[possible] * (1 - doubled / 2))[wholes]
        failed[own_set[~measure.reaches(covered, bar, wholes)]] = True
    passed = ~failed[labels]
    events.settle(members[passed], event, labels[passed])
    events.mark_ambiguous(members[~passed], Reason.NO_CLEAN_PARTS)


def _settle_by_key(events: FeatureEvents, measure: Measure, sets: PartnerSets) -> None:
    """Inside an ambiguous set, a key found once on each side links a pair that is alike.

    What is left stays ambiguous: a flat that goes and one that comes on the same outline may or
    may not be the same.
    """
    features = measure.features
    undecided = events.having(AMBIGUOUS)[sets.members]
    keyed = undecided & (features.keys[sets.members] >= 0)
    members = sets.members[keyed]
    codes = combine(sets.labels[keyed], features.keys[members])
    pairs = measure.ratios(*features.once_on_each_side(members, codes))
    pairs = pairs.take(measure.keeps_identifier(pairs))
    events.link(measure, pairs, BY_KEY)
    thinned = np.isin(sets.labels, sets.labels[np.searchsorted(sets.members, pairs.old)])
    left = sets.members[thinned]
    events.mark_ambiguous(left[events.having(AMBIGUOUS)[left]], Reason.KEYS_LEFT_OPEN)


def _leftovers(
    events: FeatureEvents, measure: Measure, alone: Ints, coverage: Coverage | None
) -> None:
    """Features without a partner are new or gone, unless something else is on their ground."""
    features = measure.features
    # What keys left over in a stack may be the very thing that turned up a little way off.
    remaining = PartnerSets.of(np.flatnonzero(events.pool), measure.partners, measure)
    unpaired = remaining.members[(remaining.old_counts == 0) | (remaining.new_counts == 0)]
    missed = np.isin(measure.stacks, measure.near_misses(unpaired).both_ways()[0])
    events.mark_ambiguous(unpaired[missed[unpaired]], Reason.NEAR_MISS)
    alone = alone[~missed[alone]]

    if coverage is not None:
        old = alone[~features.is_new[alone]]
        outside = old[coverage.outside(features.geometries[old])]
        events.settle(outside, RETAINED, outside)
        events.outside[outside] = True
        alone = alone[~events.outside[alone]]
    if len(alone):
        covered = measure.covered_beyond(alone, measure.most_cover)
        covered[covered] = ~_beside_linked_lines(events, measure, alone[covered])
        events.mark_ambiguous(alone[covered], Reason.COVERED)
        for event, side in ((CREATED, True), (RETIRED, False)):
            clear = alone[~covered & (features.is_new[alone] == side)]
            events.settle(clear, event, clear)


def _beside_linked_lines(events: FeatureEvents, measure: Measure, alone: Ints) -> Mask:
    """Whether all that runs along each line is linked, and has no length to spare for it.

    A footway that is added beside a road is no part of that road.
    """
    if not isinstance(measure, Lines) or measure.options.loose_ratio is None or not len(alone):
        return np.zeros(len(alone), bool)
    spare = np.where(events.having(SPLIT, MERGED), 0.0, np.inf)
    old, new = events.kept_pairs()
    spare[old], spare[new] = (
        measure.sizes[a] - measure.sizes[b] for a, b in ((old, new), (new, old))
    )
    lines, others, shares = measure.touching(alone).both_ways()
    room = 2 * spare[others] >= shares * measure.sizes[lines]
    return np.bincount(lines[room], shares[room], len(spare))[measure.stacks[alone]] <= 0.25


def hold_unseen_ids(events: FeatureEvents) -> None:
    """The geometry says that it is the same feature, and the delivery says that it is not."""
    old, new = events.kept_pairs()
    unseen = events.features.brings_id[new] & ~events.decided_by(BY_ID)[new]
    events.mark_ambiguous(np.append(old[unseen], new[unseen]), Reason.UNSEEN_ID)
