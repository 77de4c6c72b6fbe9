"""After the passes: an event that other evidence speaks against becomes a case."""

import numpy as np

from ...data.arrays import Floats
from ..event_names import (
    AMBIGUOUS,
    BY_ID,
    BY_KEY,
    BY_PROXIMITY,
    BY_VOTES,
    CHANGED,
    CREATED,
    MERGED,
    RETAINED,
    RETIRED,
    SPLIT,
)
from ..feature_events import FeatureEvents, Reason
from ..measure.base import NEAR_MISS, Measure, Pairs
from ..measure.partner_sets import lowest
from ..measure.votes import Votes
from ..settings.options import EVIDENCE
from .corrections import hold_links_against_keys, hold_moved_lines
from .crowds import hold_crowds

LIKE_SIZE = 2 / 3  # of the larger one's area or length
BETTER_FIT = 5  # times better than a key's own pair, from which the fit of a place outweighs it


def hold_conflicting_votes(events: FeatureEvents, measure: Measure, votes: Votes) -> None:
    """Undo a link against a vote's `on_conflict`: the two are distinct, or a case."""
    if not votes:
        return
    old, new = events.kept_pairs()
    tested = ~events.decided_by(BY_ID) & (votes.can_forbid | events.decided_by(BY_PROXIMITY))
    old, new = old[tested[new]], new[tested[new]]
    distances = measure.distances(old, new)
    distinct = votes.conflict(old, new, distances, "distinct")
    review = votes.conflict(old, new, distances, "review")
    # Any vote that conflicts weakens a link by distance: no other point may then be nearer.
    weak = votes.conflict(old, new, distances, None) & events.decided_by(BY_PROXIMITY)[new]
    if (weak := weak & events.having(CHANGED)[new]).any():
        near = measure.all_around(old[weak], new[weak], distances[weak].max())
        least = np.full(len(events.group), np.inf)
        np.minimum.at(least, near.both_ways()[0], np.tile(measure.distances(near.old, near.new), 2))
        review |= weak & (np.minimum(least[old], least[new]) < distances - measure.tolerance)
    review &= ~distinct
    events.hold_together(old[review], new[review], Reason.VOTES_CONFLICT)
    for ends, event in ((old[distinct], RETIRED), (new[distinct], CREATED)):
        evidence = "A vote of MATCH_FIELDS tells it from the feature in its place."
        events.settle(ends, event, ends, BY_VOTES, evidence)


def hold_contested_events(events: FeatureEvents, measure: Measure, votes: Votes) -> None:
    """This comes once every feature has an event or a reason."""
    hold_crowds(events, measure)
    _doubted_rows(events)
    _keys_against_place(events, measure)
    hold_links_against_keys(events, measure)
    hold_moved_lines(events, measure)
    _suspects(events)
    if measure.options.key_role == EVIDENCE:
        _keys_that_jumped(events)
    if votes:
        _votes_against_geometry(events, measure)
        _votes_that_jumped(events, measure, votes)
    if measure.has_ratios and measure.options.loose_ratio is not None:
        _displaced_shapes(events, measure)


def _doubted_rows(events: FeatureEvents) -> None:
    """A row that may have been shifted is one case, unless it has been linked as that row."""
    for pairs, labels in events.doubted_rows:
        linked = events.having(RETAINED, CHANGED)[pairs.new]
        linked &= events.group[pairs.new] == pairs.old
        doubted = np.isin(labels, labels[~linked])
        # Where splits and merges account for all of a row's ground, its like shapes are chance.
        doubted &= np.isin(labels, labels[~events.having(SPLIT, MERGED)[pairs.old]])
        pairs, labels = pairs.take(doubted), labels[doubted]
        held = np.flatnonzero(events.in_events_of(pairs.both_ways()[0]) & ~events.decided_by(BY_ID))
        events.ties += [(held, events.group[held]), (pairs.old, pairs.new)]
        events.ties.append(
            (pairs.old, lowest(pairs.old, labels, labels.max(initial=0) + 1)[labels])
        )
        events.mark_ambiguous(held, Reason.SHIFTED_ROW)


def _suspects(events: FeatureEvents) -> None:
    pairs = Pairs.joined(events.suspects)
    unlinked = events.having(RETIRED, CREATED) & ~events.decided_by(BY_VOTES)
    unsure = unlinked | events.pool
    pairs = pairs.take(unsure[pairs.old] & unsure[pairs.new])
    ends = pairs.both_ways()[0]
    events.mark_ambiguous(ends[unlinked[ends]], Reason.DISPLACED)
    events.ties.append((pairs.old, pairs.new))


def _keys_against_place(events: FeatureEvents, measure: Measure) -> None:
    """A key or name that has gone to a neighbour does not take the identifier off its ground.

    Such a link is a case if another feature, which is not surely linked, lies nearly in the
    place of one of its ends.
    """
    old, new = events.kept_pairs()
    moved = (events.decided_by(BY_KEY, BY_VOTES) & events.having(CHANGED))[new]
    moved &= ~events.moved_in_rows[new] & events.features.usable[old] & events.features.usable[new]
    links = measure.ratios(old[moved], new[moved])
    links = links.take(~measure.keeps_identifier(links))
    if not len(links):
        return
    misfit = np.zeros(len(events.group))
    misfit[links.old] = misfit[links.new] = _misfit(links, measure)
    unsure = events.having(AMBIGUOUS, CREATED, RETIRED) | (misfit > 0)
    rivals = measure.mutual
    rivals = rivals.take(unsure[rivals.old] & unsure[rivals.new])
    worse = np.maximum(misfit[rivals.old], misfit[rivals.new])
    far_better = (worse > 0) & (BETTER_FIT * _misfit(rivals, measure) <= worse)
    rivals = rivals.take(far_better & measure.keeps_identifier(rivals))
    ends = rivals.both_ways()[0]
    links = links.take(np.isin(links.old, ends) | np.isin(links.new, ends))
    by_key = events.in_events_of(links.new[events.decided_by(BY_KEY)[links.new]])
    for pairs in (rivals, links):
        keyed = by_key[pairs.old] | by_key[pairs.new]
        events.hold_together(pairs.old[keyed], pairs.new[keyed], Reason.KEY_ELSEWHERE)
        events.hold_together(pairs.old[~keyed], pairs.new[~keyed], Reason.VOTES_ELSEWHERE)


def _keys_that_jumped(events: FeatureEvents) -> None:
    """A key that is evidence never breaks unseen, however far it went."""
    old, new = events.features.lasting_keys
    unlinked = events.having(CREATED, RETIRED) & ~events.decided_by(BY_VOTES)
    broken = unlinked[old] & unlinked[new]
    events.hold_together(old[broken], new[broken], Reason.KEY_TOO_FAR)
    # Where one end is in a case anyway, that case shows the other too.
    waiting = events.having(AMBIGUOUS)
    halves = (unlinked[old] & waiting[new] | waiting[old] & unlinked[new]) & ~broken
    ends = np.append(old[halves], new[halves])
    events.mark_ambiguous(ends[unlinked[ends]], Reason.KEY_TOO_FAR)
    events.ties.append((old[halves], new[halves]))


def _votes_that_jumped(events: FeatureEvents, measure: Measure, votes: Votes) -> None:
    """A name that is found once on each side does not break unseen a little way out of reach."""
    old, new = events.kept_pairs()
    changed = events.having(CHANGED)[new] & events.decided_by(measure.decided_by)[new]
    weak = measure.ratios(old[changed], new[changed])
    if measure.has_ratios:
        weak = weak.take(~measure.keeps_identifier(weak))
    unlinked = events.having(CREATED, RETIRED)
    unsure = unlinked | events.pool
    unsure[weak.old] = unsure[weak.new] = True

    old, new = events.features.once_on_each_side(np.arange(len(unsure)), votes.signatures)
    apart = unsure[old] & unsure[new] & (events.group[new] != old)
    old, new = old[apart], new[apart]
    distances = measure.distances(old, new)
    jumped = (distances > measure.search_distance) & votes.agree(old, new, distances)
    jumped &= distances <= NEAR_MISS * measure.search_distance
    ends = np.append(old[jumped], new[jumped])
    weak = weak.take(np.isin(weak.old, ends) | np.isin(weak.new, ends))
    events.hold_together(weak.old, weak.new, Reason.VOTES_ELSEWHERE)
    events.mark_ambiguous(ends[unlinked[ends]], Reason.VOTES_TOO_FAR)
    events.ties.append((old[jumped], new[jumped]))


def _votes_against_geometry(events: FeatureEvents, measure: Measure) -> None:
    """A name may have passed to a neighbour, if the link leaves a better fit without a partner.

    Points often come and go beside each other, so there both ends must have such a rival.
    """
    old, new = events.kept_pairs()
    by_votes = (events.decided_by(BY_VOTES) & events.having(CHANGED))[new]
    if not by_votes.any():
        return
    links, count = measure.ratios(old[by_votes], new[by_votes]), len(events.group)
    linked, unlinked = np.zeros(count, bool), events.having(AMBIGUOUS, CREATED, RETIRED)
    linked[links.old] = linked[links.new] = True
    rivals = measure.mutual if measure.has_ratios else measure.partners
    rivals = rivals.take(
        linked[rivals.old] & unlinked[rivals.new] | unlinked[rivals.old] & linked[rivals.new]
    )
    best = np.full(count, np.inf)
    np.minimum.at(best, rivals.both_ways()[0], np.tile(_misfit(rivals, measure), 2))
    better, worse = np.sort([best[links.old], best[links.new]], axis=0)
    contested = better <= _misfit(links, measure) + (0 if measure.has_ratios else measure.tolerance)
    links = links.take(contested & (measure.has_ratios | np.isfinite(worse)))
    rivals = rivals.take(np.isin(rivals.old, links.old) | np.isin(rivals.new, links.new))
    events.hold_together(rivals.old, rivals.new, Reason.VOTES_ELSEWHERE)
    events.ties.append((links.old, links.new))
    events.mark_ambiguous(np.append(links.old, links.new), Reason.VOTES_ELSEWHERE)


def _misfit(pairs: Pairs, measure: Measure) -> Floats:
    """The distance between points; else the larger share that the other leaves uncovered."""
    if measure.has_ratios:
        return np.asarray(1 - np.minimum(pairs.old_to_new, pairs.new_to_old))
    return measure.distances(pairs.old, pairs.new)


def _displaced_shapes(events: FeatureEvents, measure: Measure) -> None:
    """Where shapes are redrawn loosely, one that went and its like beside it are a case."""
    features, distance = events.features, measure.options.match_distance
    unlinked = events.having(RETIRED, CREATED) & ~events.decided_by(BY_VOTES) & ~measure.stacked
    pairs = measure.around(*measure.stacks_of(np.flatnonzero(unlinked)), distance)
    smaller, larger = np.sort([measure.sizes[pairs.old], measure.sizes[pairs.new]], axis=0)
    corners = np.abs(features.bounds[pairs.old] - features.bounds[pairs.new]).max(axis=1, initial=0)
    pairs = pairs.take((smaller >= LIKE_SIZE * larger) & (corners <= NEAR_MISS * distance))
    pairs = pairs.take(measure.distances(pairs.old, pairs.new) <= distance)
    events.hold_together(pairs.old, pairs.new, Reason.DISPLACED)
