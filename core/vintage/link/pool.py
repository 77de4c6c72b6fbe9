"""The features that no pass has linked yet, and what a pass may do with them."""

from copy import copy
from functools import cached_property

import numpy as np

from ...data.arrays import Floats, Ints, Mask, Objects
from ...data.progress import checkpoint
from ..feature_events import FeatureEvents
from ..measure.base import NEAR_MISS, Measure, Pairs
from ..measure.likeness import Likeness
from ..measure.lines import Lines
from ..measure.partner_sets import PartnerSets, first_in_stacks
from ..measure.votes import Votes

_ROOM = 1.5  # times the ground that a pair leaves over, which a piece may take up


class Pool:
    def __init__(self, events: FeatureEvents, measure: Measure, votes: Votes) -> None:
        self.events, self.measure, self.votes = events, measure, votes
        self.features, self.options = measure.features, measure.options
        self.drawn = measure  # of the shapes as they are, which tells `retained` from `changed`
        self.twinned = np.zeros(len(self.features), bool)  # lines that only fields can tell apart

    @classmethod
    def of(cls, measure: Measure) -> "Pool":
        """The pool at the start of a match, which holds every feature that has a geometry."""
        return cls(FeatureEvents(measure.features, measure.decided_by), measure, Votes(measure))

    def seen_by(self, measure: Measure) -> "Pool":
        """The same pool, in which the passes go by another measure."""
        other = copy(self)
        other.measure, other.features = measure, measure.features
        vars(other).pop("_wider_lines", None)
        return other

    @property
    def members(self) -> Ints:
        return np.flatnonzero(self.events.pool)

    def stacks(self) -> tuple[Ints, Ints]:
        return self.measure.stacks_of(self.members)

    def sets(self) -> PartnerSets:
        return PartnerSets.of(self.members, self.measure.partners, self.measure)

    def among(self, pairs: Pairs) -> Pairs:
        """Pairs of stacks as pairs of their first features in the pool."""
        first = first_in_stacks(self.members, self.measure)
        pairs = Pairs(first[pairs.old], first[pairs.new], pairs.old_to_new, pairs.new_to_old)
        return pairs.take((pairs.old >= 0) & (pairs.new >= 0))

    def unstacked(self, pairs: Pairs) -> Mask:
        """Geometry alone cannot say which feature of a stack is meant, even of the last left."""
        hidden = self.measure.stacked | self.twinned
        return ~hidden[pairs.old] & ~hidden[pairs.new]

    def allowed(self, pairs: Pairs) -> Pairs:
        """Without those that a conflicting vote keeps apart."""
        return pairs.take(self.permits(pairs)) if self.votes.can_forbid else pairs

    def permits(self, pairs: Pairs) -> Mask:
        """Whether no conflicting vote keeps each pair apart."""
        if not self.votes.can_forbid:
            return np.ones(len(pairs), bool)
        distances = self.measure.distances(pairs.old, pairs.new)
        return ~self.votes.conflict(pairs.old, pairs.new, distances, "distinct", "review")

    def alike(self, pairs: Pairs) -> Mask:
        """Whether the two agree in the fields that seldom change."""
        return self._likeness.alike(pairs) if len(pairs) else np.ones(0, bool)

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self.features, self.events.kept_pairs())

    def whole(self, pairs: Pairs, overlaps: Pairs | None = None, inside: float = 0.5) -> Mask:
        """Whether neither end of each pair was cut or joined.

        It was if a third feature of the pool lies with over `inside` of itself in it, on ground
        that the other end leaves over. `overlaps` are the pool's pairs, by default its partners.
        """
        whole = np.ones(len(pairs), bool)
        if not self.measure.has_ratios or not len(pairs):
            return whole
        overlaps = self.among(self.measure.partners) if overlaps is None else overlaps
        row = np.full(len(self.features), -1)
        row[pairs.old] = row[pairs.new] = np.arange(len(pairs))
        for wholes, pieces, taken, within, covered in (
            (
                overlaps.old,
                overlaps.new,
                overlaps.old_to_new,
                overlaps.new_to_old,
                pairs.old_to_new,
            ),
            (
                overlaps.new,
                overlaps.old,
                overlaps.new_to_old,
                overlaps.old_to_new,
                pairs.new_to_old,
            ),
        ):
            here = (row[wholes] >= 0) & (row[pieces] < 0) & (within > inside)
            rows = row[wholes[here]]
            whole[rows[taken[here] <= _ROOM * (1 - covered[rows])]] = False
        # A pair that lies apart has moved, and what stands in its old place is no piece of it.
        return whole | (np.maximum(pairs.old_to_new, pairs.new_to_old) <= 0.1)

    def whole_wherever_drawn(self, pairs: Pairs) -> Mask:
        """Like `whole`, but a line's pieces count too where they were redrawn to the side."""
        whole = self.whole(pairs)
        if whole.any() and (wider := self._wider_lines):
            whole &= self.whole(wider.ratios(pairs.old, pairs.new), self.among(wider.partners))
        return whole

    @cached_property
    def _wider_lines(self) -> Lines | None:
        if not isinstance(self.measure, Lines):
            return None
        return self.measure.widened(self.members, NEAR_MISS * self.options.match_distance)

    def link(self, pairs: Pairs, by: str | None, evidence: Objects | str) -> int:
        """Link these pairs, which leave the pool. Returns how many they are."""
        if self.measure is not self.drawn:
            self.events.wider_ratios.append(pairs)
            pairs = self.drawn.ratios(pairs.old, pairs.new)
        self.events.link(self.drawn, pairs, by, evidence)
        checkpoint()
        return len(pairs)


def only_candidates(pairs: Pairs) -> Mask:
    """Whether each end of a pair is in no other."""
    return (np.bincount(pairs.old)[pairs.old] == 1) & (np.bincount(pairs.new)[pairs.new] == 1)


def clearly_least(ends: Ints, costs: Floats, margin: float | None) -> Mask:
    """Whether every other row of the same end costs more than `margin` times this row's."""
    if margin is None:
        return np.asarray(np.bincount(ends)[ends] == 1)
    order = np.lexsort([costs, ends])
    ends, costs = ends[order], costs[order]
    first = np.diff(ends, prepend=-1) != 0
    next_cost = np.where(np.append(first[1:], True), np.inf, np.append(costs[1:], np.inf))
    clear = np.empty(len(ends), bool)
    clear[order] = first & (next_cost > margin * costs)
    return clear


def clearly_best(pairs: Pairs, costs: Floats, margin: float | None) -> Mask:
    """Whether a pair is clearly the best for both its ends; with no margin, their only one."""
    return clearly_least(pairs.old, costs, margin) & clearly_least(pairs.new, costs, margin)
