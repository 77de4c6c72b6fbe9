"""Where points lie closer than their noise, one that happens to fit is likely a neighbour."""

import numpy as np

from ...data.arrays import Ints, Mask, combine, factorize
from ..event_names import BY_PROXIMITY, CREATED, RETIRED
from ..feature_events import FeatureEvents, Reason
from ..measure.base import Measure
from ..measure.partner_sets import lowest

SQUARES = {5: 6, 20: 12, 80: 24, np.inf: 48}  # by width in MATCH_DISTANCE, the fewest in a crowd
IN_DOUBT = 0.5  # of the places in a square, at least, if it holds a crowd
EXACT = 1 / 100  # times MATCH_DISTANCE, within which a fit is no chance
_REASONS = (Reason.SEVERAL, Reason.NO_CLEAN_PARTS, Reason.NEAR_MISS)


def hold_crowds(events: FeatureEvents, measure: Measure) -> None:
    """In a square where distance has left most points in doubt, it settles none of the others."""
    options = measure.options
    if measure.has_ratios or options.clear_margin is None or not options.match_distance:
        return
    # A stack is in doubt however exact its place is.
    doubted = events.pool & np.isin(events.reason, _REASONS) & ~measure.stacked
    if not doubted.any():
        return
    crowds = _crowds(measure, doubted)
    crowded = (crowds >= 0) & events.decided_by(BY_PROXIMITY)
    old, new = events.kept_pairs()
    old, new = (ends[crowded[old] | crowded[new]] for ends in (old, new))
    chance = measure.distances(old, new) > EXACT * options.match_distance
    events.hold_together(old[chance], new[chance], Reason.CROWD)
    events.mark_ambiguous(np.flatnonzero(crowded & events.having(CREATED, RETIRED)), Reason.CROWD)
    # A crowd in which nothing was taken back keeps its own, smaller cases.
    taken_back = crowded & (events.reason == Reason.CROWD)
    held = np.flatnonzero(taken_back | (doubted & np.isin(crowds, crowds[taken_back])))
    events.ties.append((held, crowds[held]))


def _crowds(measure: Measure, doubted: Mask) -> Ints:
    """By feature, the first point in doubt of the smallest crowded square around it, or -1."""
    members, count = np.flatnonzero(measure.features.usable), len(doubted)
    is_place, doubted = measure.stacks[members] == members, doubted[members]
    offsets = measure.positions[members] - measure.positions[members].min(axis=0)
    crowds = np.full(count, -1)
    for width, fewest in reversed(SQUARES.items()):
        corners = np.floor(offsets / (width * measure.options.match_distance))
        squares = factorize(combine(*(factorize(axis)[0] for axis in corners.T)))[0]
        places, doubts = np.bincount(squares, is_place), np.bincount(squares, doubted)
        crowded = (doubts >= np.maximum(fewest, IN_DOUBT * places))[squares]
        first = lowest(members[doubted], squares[doubted], count)
        crowds[members[crowded]] = first[squares[crowded]]
    return crowds
