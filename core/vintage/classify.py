"""The one classifier: identifiers first, then each set of partners by its shape, then keys."""

import numpy as np

from ..data.arrays import Ints, combine
from ..data.progress import checkpoint, warn
from ..data.text import shared_codes
from .coverage import Coverage
from .events import AMBIGUOUS, BY_ID, BY_KEY, CHANGED, CREATED, MERGED, RETAINED, RETIRED, SPLIT
from .feature_events import Ledger, Reason
from .features import Features
from .measure import Measure, Pairs, rounded
from .partner_sets import Sets, equal_rows, side_counts


def matched_by_id(features: Features) -> tuple[Ints, Ints]:
    if not features.brings_id.any():
        return np.empty(0, np.int64), np.empty(0, np.int64)
    codes = features.joined(*shared_codes(features.previous.ids, features.current.ids))
    old, new = equal_rows(codes[: features.first_new], codes[features.first_new :])
    if not len(old) and features.first_new:
        warn(
            "No value of CURRENT_ID_FIELD is an identifier of the previous vintage. If these are "
            "the source's own codes, name the field as CURRENT_KEY_FIELD instead."
        )
    return old, new + features.first_new


def classify(measure: Measure, by_id: tuple[Ints, Ints], coverage: Coverage | None) -> Ledger:
    features = measure.features
    ledger = Ledger(features, measure.decided_by)
    link(ledger, measure, measure.between(*by_id), BY_ID)
    ledger.doubt(np.flatnonzero(ledger.having(AMBIGUOUS) & ~features.usable), Reason.NO_GEOMETRY)

    sets = Sets.of(open_features(ledger), measure.partners, measure)
    old, new = sets.old_counts, sets.new_counts
    checkpoint(0.2)
    _one_to_one(ledger, measure, sets.pairs_of(sets.members[(old == 1) & (new == 1)]))
    _whole_and_parts(ledger, measure, sets, SPLIT)
    _whole_and_parts(ledger, measure, sets, MERGED)
    ledger.doubt(sets.members[(old > 1) & (new > 1)], Reason.SEVERAL)
    checkpoint(0.3)
    _settle_by_key(ledger, measure, sets)
    checkpoint(0.2)
    _leftovers(ledger, measure, sets.members[(old == 0) | (new == 0)], coverage)
    _doubt_unseen_ids(ledger)
    return ledger


def open_features(ledger: Ledger) -> Ints:
    return np.flatnonzero(ledger.having(AMBIGUOUS) & ledger.features.usable)


def link(ledger: Ledger, measure: Measure, pairs: Pairs, by: str | None = None) -> None:
    """Record pairs as the same feature: `retained` or `changed`."""
    features = measure.features
    unusable = ~features.usable[pairs.old] & ~features.usable[pairs.new]
    as_before = unusable & (features.shape_hashes[pairs.old] == features.shape_hashes[pairs.new])
    same = measure.same(pairs) | as_before
    for event, here in ((RETAINED, same), (CHANGED, ~same)):
        for ends in (pairs.old, pairs.new):
            ledger.settle(ends[here], event, pairs.old[here], by)


def _one_to_one(ledger: Ledger, measure: Measure, pairs: Pairs) -> None:
    alike = measure.alike(pairs)
    link(ledger, measure, pairs.take(alike))
    ledger.doubt(np.append(pairs.old[~alike], pairs.new[~alike]), Reason.TOO_DIFFERENT)


def _whole_and_parts(ledger: Ledger, measure: Measure, sets: Sets, event: str) -> None:
    """A split, or its mirror image."""
    ones, several = (sets.old_counts, sets.new_counts)[:: 1 if event == SPLIT else -1]
    shaped = (ones == 1) & (several > 1)
    members, labels = sets.members[shaped], sets.labels[shaped]
    if not len(members):
        return
    pairs = sets.pairs_of(members)
    ends = [(pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old)]
    (wholes, cover), (parts, inside) = ends[:: 1 if event == SPLIT else -1]
    bar, count = measure.options.part_of_ratio, len(ledger.group)

    # A stack has one pair for all its features, and they overlap entirely.
    own_set = labels[np.searchsorted(members, wholes)]
    failed = np.bincount(own_set, minlength=count) + 1 < np.bincount(labels, minlength=count)
    failed[own_set[~measure.reaches(inside, bar, parts)]] = True
    hopeful = ~failed[own_set]
    wholes, parts, own_set = wholes[hopeful], parts[hopeful], own_set[hopeful]
    if len(parts):
        doubled = measure.doubled(wholes, parts)
        failed[own_set[rounded(doubled) > rounded(1 - bar)]] = True
        # Two parts each count what they both cover.
        covered = np.bincount(wholes, cover[hopeful] * (1 - doubled / 2))[wholes]
        failed[own_set[~measure.reaches(covered, bar, wholes)]] = True
    passed = ~failed[labels]
    ledger.settle(members[passed], event, labels[passed])
    ledger.doubt(members[~passed], Reason.NO_CLEAN_PARTS)


def _settle_by_key(ledger: Ledger, measure: Measure, sets: Sets) -> None:
    """Inside an ambiguous set, a key found once on each side links a pair that is alike.

    What is left stays ambiguous: a flat that goes and one that comes on the same outline may or
    may not be the same.
    """
    features = measure.features
    undecided = ledger.having(AMBIGUOUS)[sets.members]
    keyed = undecided & (features.keys[sets.members] >= 0)
    members = sets.members[keyed]
    codes, is_new = combine(sets.labels[keyed], features.keys[members]), features.is_new[members]
    old_counts, new_counts = side_counts(codes, is_new)
    once = (old_counts == 1) & (new_counts == 1)
    old, new = equal_rows(codes[once & ~is_new], codes[once & is_new])
    pairs = measure.between(members[once & ~is_new][old], members[once & is_new][new])
    pairs = pairs.take(measure.alike(pairs))
    link(ledger, measure, pairs, BY_KEY)
    thinned = np.isin(sets.labels, sets.labels[np.searchsorted(sets.members, pairs.old)])
    left = sets.members[thinned]
    ledger.doubt(left[ledger.having(AMBIGUOUS)[left]], Reason.KEYS_LEFT_OPEN)


def _leftovers(ledger: Ledger, measure: Measure, alone: Ints, coverage: Coverage | None) -> None:
    """Features without a partner are new or gone, unless something else is on their ground."""
    features = measure.features
    # What keys left over in a stack may be the very thing that turned up a little way off.
    remaining = Sets.of(open_features(ledger), measure.partners, measure)
    unpaired = remaining.members[(remaining.old_counts == 0) | (remaining.new_counts == 0)]
    missed = np.isin(measure.spots, measure.near_misses(unpaired).both_ways()[0])
    ledger.doubt(unpaired[missed[unpaired]], Reason.NEAR_MISS)
    alone = alone[~missed[alone]]

    if coverage is not None:
        old = alone[~features.is_new[alone]]
        carried = old[coverage.outside(features.geometries[old])]
        ledger.settle(carried, RETAINED, carried)
        ledger.carried[carried] = True
        alone = alone[~ledger.carried[alone]]
    if len(alone):
        covered = measure.covered_beyond(alone, float(rounded(1 - measure.options.part_of_ratio)))
        ledger.doubt(alone[covered], Reason.COVERED)
        for event, side in ((CREATED, True), (RETIRED, False)):
            clear = alone[~covered & (features.is_new[alone] == side)]
            ledger.settle(clear, event, clear)


def _doubt_unseen_ids(ledger: Ledger) -> None:
    """The geometry says that it is the same feature, and the delivery says that it is not."""
    old, new = ledger.keeping()
    unseen = ledger.features.brings_id[new] & ~ledger.decided_by(BY_ID)[new]
    ledger.doubt(np.append(old[unseen], new[unseen]), Reason.UNSEEN_ID)
