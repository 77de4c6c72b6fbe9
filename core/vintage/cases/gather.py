"""Ambiguous features gathered into cases, each with what a person needs to decide it."""

from dataclasses import dataclass

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, components, matching_rows
from ..event_names import AMBIGUOUS, BY_ID, BY_KEY, CREATED, RETIRED
from ..feature_events import FeatureEvents, Reason
from ..measure.base import NEAR_MISS, Measure, Pairs, pair_codes, rounded
from ..measure.partner_sets import PartnerSets, first_in_stacks, lowest

MAX_CONTEXT = 20  # settled features in one stack; of a taller stack, a case shows the first


@dataclass(frozen=True, eq=False)
class Cases:
    """A row for each feature that a case shows, in order."""

    features: Ints
    labels: Ints  # equal within a case
    context: Mask  # keeps its event, and needs no decision


def gather_cases(events: FeatureEvents, measure: Measure) -> Cases:
    """Whatever a case takes in becomes ambiguous too, unless more than geometry confirms it."""
    count = len(events.group)
    groups, confirmed = events.group.copy(), _confirmed(events)
    members = np.flatnonzero(events.pool)
    missed = measure.near_misses(members[events.reason[members] == Reason.NEAR_MISS])
    sets = PartnerSets.of(members, Pairs.joined([measure.partners, missed]), measure)
    groups[members] = sets.labels

    member, other, shares = _covers(events, measure, members, groups, confirmed)
    taken = rounded(shares) > rounded(1 - measure.options.part_of_ratio + measure.slack(member))
    shown = events.in_events_of(other[taken]) & ~events.having(AMBIGUOUS)
    events.mark_ambiguous(np.flatnonzero(shown & ~confirmed), Reason.TAKEN_IN)
    ties = [(member[taken], other[taken]), *_without_geometry(events, measure), *events.ties]
    shown |= events.in_events_of(np.concatenate([other[:0], *(tie[1] for tie in events.ties)]))
    shown |= events.having(AMBIGUOUS)
    for kin, rows in events.kin:
        waiting = events.having(AMBIGUOUS)[kin]
        ties.append((kin[waiting], lowest(kin[waiting], rows[waiting], count)[rows[waiting]]))
    ties.append((np.flatnonzero(shown), groups[shown]))
    labels = components(count, *map(np.concatenate, zip(*ties, strict=True)))

    # A case of previous features alone shows what covers them most, so that OUTPUT tells of it.
    unseen = ~np.isin(labels[member], labels[shown & events.features.is_new]) & ~shown[other]
    best = np.flatnonzero(unseen)[np.argsort(-shares[unseen], kind="stable")]
    best = best[np.unique(labels[member[best]], return_index=True)[1]]
    added = np.flatnonzero(events.in_events_of(other[best]))
    shown[added] = True
    ties += [(member[best], other[best]), (added, groups[added])]
    labels = components(count, *map(np.concatenate, zip(*ties, strict=True)))

    features = np.flatnonzero(shown)
    context = ~events.having(AMBIGUOUS)[features]
    ambiguous = features[~context]
    events.group[ambiguous] = lowest(ambiguous, labels[ambiguous], count)[labels[ambiguous]]
    return Cases(features, labels[features], context)


def _same_key(events: FeatureEvents) -> Mask:
    """The features that are linked one to one, under the same key."""
    old, new = events.kept_pairs()
    keys = events.features.keys
    return events.in_events_of(new[(keys[old] == keys[new]) & (keys[new] >= 0)])


def _confirmed(events: FeatureEvents) -> Mask:
    by_pass = np.not_equal(events.evidence, np.array(None))
    return events.decided_by(BY_ID, BY_KEY) | events.outside | _same_key(events) | by_pass


def _covers(
    events: FeatureEvents, measure: Measure, members: Ints, groups: Ints, confirmed: Mask
) -> tuple[Ints, Ints, Floats]:
    """Rows of a member, a set of the other vintage, and the share of the first that it covers."""
    first = first_in_stacks(members, measure)
    stacks, others, shares = (
        measure.touching(members) if len(members) else Pairs.none()
    ).both_ways()
    own = first[stacks] >= 0
    stacks, others, shares = stacks[own], others[own], shares[own]

    settled = np.flatnonzero(~events.having(AMBIGUOUS) & np.isin(measure.stacks, others))
    heights = np.bincount(measure.stacks[settled])[measure.stacks[settled]]
    is_first = first_in_stacks(settled, measure)[measure.stacks[settled]] == settled
    worth_showing = (heights <= MAX_CONTEXT) | is_first | ~confirmed[settled]
    standing = np.append(settled[worth_showing], first[first >= 0])
    rows, found = matching_rows(others, measure.stacks[standing])
    codes = pair_codes(first[stacks[rows]], groups[standing[found]])
    codes, pair = np.unique(codes, return_inverse=True)
    member, other = np.divmod(codes, 2**31)
    return member, other, np.asarray(np.bincount(pair, shares[rows], len(codes)), float)


def _without_geometry(events: FeatureEvents, measure: Measure) -> list[tuple[Ints, Ints]]:
    """Tie each such feature to its same-key counterpart, else to all that it might be."""
    features = events.features
    lost = np.flatnonzero(events.having(AMBIGUOUS) & ~features.usable)
    if not len(lost):
        return []
    keys, is_new = features.keys, features.is_new
    free = ~_confirmed(events) & (keys >= 0)
    ties, tied = [], np.zeros(len(keys), bool)
    for side in (False, True):
        own = lost[is_new[lost] == side]
        others = np.flatnonzero(free & (is_new != side) & np.isin(keys, keys[own]))
        own = own[np.isin(keys[own], keys[others])]
        both = np.append(own, others)
        ties.append((both, lowest(own, keys[own], len(keys))[keys[both]]))
        tied[both] = True
    settled = events.in_events_of(np.flatnonzero(tied)) & ~events.having(AMBIGUOUS)
    events.mark_ambiguous(np.flatnonzero(settled), Reason.COUNTERPART)

    lost = lost[~tied[lost]]
    is_stray = ~shapely.is_missing(features.geometries[lost])
    ties.append(_around_strays(lost[is_stray], events, measure))
    lost = lost[~is_stray]
    for side, event in ((False, CREATED), (True, RETIRED)):
        if (is_new[lost] == side).any():
            candidates = np.flatnonzero(events.having(event))
            events.mark_ambiguous(candidates, Reason.COUNTERPART)
            both = np.append(lost, candidates)
            ties.append((both, np.full(len(both), lost[0])))
    return ties


def _around_strays(strays: Ints, events: FeatureEvents, measure: Measure) -> tuple[Ints, Ints]:
    """A shape of another kind has a place, so it can only be what came or went there."""
    if not len(strays):
        return strays, strays
    shapes, is_new = events.features.geometries, events.features.is_new
    others = np.union1d(np.flatnonzero(events.having(CREATED, RETIRED) | events.pool), strays)
    own, found = shapely.STRtree(shapes[others]).query(
        shapes[strays], "dwithin", NEAR_MISS * measure.options.match_distance
    )
    own, found = strays[own], others[found]
    own, found = (ends[is_new[own] != is_new[found]] for ends in (own, found))
    events.mark_ambiguous(found[events.having(CREATED, RETIRED)[found]], Reason.COUNTERPART)
    for event, side in ((CREATED, True), (RETIRED, False)):
        alone = np.setdiff1d(strays[is_new[strays] == side], own)
        events.settle(alone, event, alone)
    return own, found
