"""Ambiguous features gathered into cases, each with what a person needs to decide it."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, components
from .classify import open_features
from .events import AMBIGUOUS, BY_ID, BY_KEY, CREATED, RETIRED
from .feature_events import Ledger, Reason
from .measure import Measure, Pairs, pair_codes, rounded
from .partner_sets import Sets, equal_rows, first_on_spots, lowest

MAX_CONTEXT = 20  # settled features on one spot; of a taller stack, a case shows the first


@dataclass(frozen=True, eq=False)
class Cases:
    """A row for each feature that a case shows, in order."""

    features: Ints
    labels: Ints  # equal within a case
    context: Mask  # keeps its event, and needs no decision


def gather_cases(ledger: Ledger, measure: Measure) -> Cases:
    """Whatever a case takes in becomes ambiguous too, unless more than geometry vouches for it."""
    count = len(ledger.group)
    groups, vouched = ledger.group.copy(), _vouched_for(ledger)
    members = open_features(ledger)
    missed = measure.near_misses(members[ledger.reason[members] == Reason.NEAR_MISS])
    sets = Sets.of(members, Pairs.joined([measure.partners, missed]), measure)
    groups[members] = sets.labels

    member, other, shares = _covers(ledger, measure, members, groups, vouched)
    taken = rounded(shares) > rounded(1 - measure.options.part_of_ratio + measure.slack(member))
    shown = ledger.in_events_of(other[taken]) & ~ledger.having(AMBIGUOUS)
    ledger.doubt(np.flatnonzero(shown & ~vouched), Reason.TAKEN_IN)
    ties = [(member[taken], other[taken]), *_without_geometry(ledger)]
    shown |= ledger.having(AMBIGUOUS)
    ties.append((np.flatnonzero(shown), groups[shown]))
    labels = components(count, *map(np.concatenate, zip(*ties, strict=True)))

    # A case of previous features alone shows what covers them most, so that OUTPUT tells of it.
    unseen = ~np.isin(labels[member], labels[shown & ledger.features.is_new]) & ~shown[other]
    best = np.flatnonzero(unseen)[np.argsort(-shares[unseen], kind="stable")]
    best = best[np.unique(labels[member[best]], return_index=True)[1]]
    added = np.flatnonzero(ledger.in_events_of(other[best]))
    shown[added] = True
    ties += [(member[best], other[best]), (added, groups[added])]
    labels = components(count, *map(np.concatenate, zip(*ties, strict=True)))

    features = np.flatnonzero(shown)
    context = ~ledger.having(AMBIGUOUS)[features]
    doubted = features[~context]
    ledger.group[doubted] = lowest(doubted, labels[doubted], count)[labels[doubted]]
    return Cases(features, labels[features], context)


def _same_key(ledger: Ledger) -> Mask:
    """The features that are linked one to one, under the same key."""
    old, new = ledger.keeping()
    keys = ledger.features.keys
    return ledger.in_events_of(new[(keys[old] == keys[new]) & (keys[new] >= 0)])


def _vouched_for(ledger: Ledger) -> Mask:
    return ledger.decided_by(BY_ID, BY_KEY) | ledger.carried | _same_key(ledger)


def _covers(
    ledger: Ledger, measure: Measure, members: Ints, groups: Ints, vouched: Mask
) -> tuple[Ints, Ints, Floats]:
    """Rows of a member, a set of the other vintage, and the share of the first that it covers."""
    first = first_on_spots(members, measure)
    spots, others, shares = (
        measure.touching(members) if len(members) else Pairs.none()
    ).both_ways()
    own = first[spots] >= 0
    spots, others, shares = spots[own], others[own], shares[own]

    settled = np.flatnonzero(~ledger.having(AMBIGUOUS) & np.isin(measure.spots, others))
    heights = np.bincount(measure.spots[settled])[measure.spots[settled]]
    leads = first_on_spots(settled, measure)[measure.spots[settled]] == settled
    worth_showing = (heights <= MAX_CONTEXT) | leads | ~vouched[settled]
    standing = np.append(settled[worth_showing], first[first >= 0])
    rows, found = equal_rows(others, measure.spots[standing])
    codes = pair_codes(first[spots[rows]], groups[standing[found]])
    codes, pair = np.unique(codes, return_inverse=True)
    member, other = np.divmod(codes, 2**31)
    return member, other, np.asarray(np.bincount(pair, shares[rows], len(codes)), float)


def _without_geometry(ledger: Ledger) -> list[tuple[Ints, Ints]]:
    """Tie each such feature to its same-key counterpart, else to all that it might be."""
    features = ledger.features
    lost = np.flatnonzero(ledger.having(AMBIGUOUS) & ~features.usable)
    if not len(lost):
        return []
    keys, is_new = features.keys, features.is_new
    free = ~_vouched_for(ledger) & (keys >= 0)
    ties, tied = [], np.zeros(len(keys), bool)
    for side in (False, True):
        own = lost[is_new[lost] == side]
        others = np.flatnonzero(free & (is_new != side) & np.isin(keys, keys[own]))
        own = own[np.isin(keys[own], keys[others])]
        both = np.append(own, others)
        ties.append((both, lowest(own, keys[own], len(keys))[keys[both]]))
        tied[both] = True
    settled = ledger.in_events_of(np.flatnonzero(tied)) & ~ledger.having(AMBIGUOUS)
    ledger.doubt(np.flatnonzero(settled), Reason.COUNTERPART)

    lost = lost[~tied[lost]]
    for side, event in ((False, CREATED), (True, RETIRED)):
        if (is_new[lost] == side).any():
            candidates = np.flatnonzero(ledger.having(event))
            ledger.doubt(candidates, Reason.COUNTERPART)
            both = np.append(lost, candidates)
            ties.append((both, np.full(len(both), lost[0])))
    return ties
