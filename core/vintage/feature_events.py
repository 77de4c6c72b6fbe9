"""What has become of each feature so far. Every step of a match writes here."""

from enum import IntEnum

import numpy as np

from ..data.arrays import Ints, Mask, Objects
from .event_names import AMBIGUOUS, ANNEXED, CHANGED, DECIDERS, DETACHED, EVENTS, RETAINED
from .features import Features
from .measure.base import Measure, Pairs


class Reason(IntEnum):
    """Why a feature is ambiguous. `causes.py` puts it in words."""

    NONE = 0  # `causes.py` looks the words up by these numbers
    TOO_DIFFERENT = 1
    NO_CLEAN_PARTS = 2
    SEVERAL = 3
    COVERED = 4
    KEYS_LEFT_OPEN = 5
    NEAR_MISS = 6
    UNSEEN_ID = 7
    TAKEN_IN = 8
    NO_GEOMETRY = 9
    COUNTERPART = 10
    KEY_ELSEWHERE = 11
    KEY_TOO_FAR = 12
    VOTES_CONFLICT = 13
    VOTES_ELSEWHERE = 14
    VOTES_TOO_FAR = 15
    DISPLACED = 16
    SHIFTED_ROW = 17
    CROWD = 18


class FeatureEvents:
    """Arrays by feature. All start as `ambiguous`.

    The features of one event share a `group`, which is the lowest of their numbers.
    """

    def __init__(self, features: Features, decided_by: str) -> None:
        count = len(features)
        self.features = features
        self.group = np.arange(count)
        self.reason = np.zeros(count, np.int8)
        self.outside = np.zeros(count, bool)  # previous features kept from outside the coverage
        self.evidence = np.full(count, None)  # in words, where a pass or a correction decided
        self.old_ids: dict[int, str] = {}  # of the features that are reinstated
        self.ties: list[tuple[Ints, Ints]] = []  # pairs of features that belong in one case
        self.wider_ratios: list[Pairs] = []  # of lines that were linked beyond MATCH_DISTANCE
        self.moved_in_rows = np.zeros(count, bool)  # current features, linked with their neighbours
        self.doubted_rows: list[tuple[Pairs, Ints]] = []  # that may have moved, with their labels
        self.suspects: list[Pairs] = []  # a case, if neither ends up linked
        self.kin: list[tuple[Ints, Ints]] = []  # a member and its row: those in cases share one
        self._attached = np.empty((2, 0), np.int64)
        self._event = np.full(count, EVENTS.index(AMBIGUOUS), np.int8)
        self._decider = np.full(count, DECIDERS.index(decided_by), np.int8)
        self._measured = decided_by

    def settle(
        self,
        features: Ints,
        event: str,
        groups: Ints,
        by: str | None = None,
        evidence: Objects | str | None = None,
    ) -> None:
        """Give `features` this event, each in its group. Without `by`, geometry decided."""
        self._event[features] = EVENTS.index(event)
        self._decider[features] = DECIDERS.index(by or self._measured)
        self.group[features] = groups
        self.outside[features] = False
        self.evidence[features] = evidence

    def mark_ambiguous(self, features: Ints, reason: Reason) -> None:
        self.settle(features, AMBIGUOUS, features)
        self.reason[features] = reason

    def hold_together(self, first: Ints, second: Ints, reason: Reason) -> None:
        """Make these pairs ambiguous, each in one case."""
        self.mark_ambiguous(np.append(first, second), reason)
        self.ties.append((first, second))

    def link(
        self,
        measure: Measure,
        pairs: Pairs,
        by: str | None = None,
        evidence: Objects | str | None = None,
    ) -> None:
        """Record pairs as the same feature: `retained` or `changed`."""
        features = self.features
        unusable = ~features.usable[pairs.old] & ~features.usable[pairs.new]
        same_hash = features.shape_hashes[pairs.old] == features.shape_hashes[pairs.new]
        same = measure.is_retained(pairs) | (unusable & same_hash)
        for ends in (pairs.old, pairs.new):
            for event, here in ((RETAINED, same), (CHANGED, ~same)):
                self.settle(ends[here], event, pairs.old[here], by)
            self.evidence[ends] = evidence

    def attach(self, pieces: Ints, hosts: Ints, by: str | None, evidence: str | None) -> None:
        """Record previous features as `annexed` and current ones as `detached`, each as one event.

        A host is the end, in the other vintage, of a pair that is linked, and that becomes
        `changed`. A piece comes once for each of its hosts.
        """
        earlier = self._attached[:, ~np.isin(self._attached[0], pieces)]
        self._attached = np.hstack([earlier, np.stack([pieces, hosts])])
        is_new = self.features.is_new[pieces]
        for event, own in ((ANNEXED, pieces[~is_new]), (DETACHED, pieces[is_new])):
            self.settle(own, event, own, by, evidence)
        lasting = self.in_events_of(self.attached()[1]) & self.having(RETAINED)
        self._event[lasting] = EVENTS.index(CHANGED)

    def attached(self) -> tuple[Ints, Ints]:
        """Each feature that is `annexed` or `detached`, beside each of its hosts."""
        pieces, hosts = self._attached[:, self.having(ANNEXED, DETACHED)[self._attached[0]]]
        return pieces, hosts

    @property
    def pool(self) -> Mask:
        """The features that have a usable geometry and no event yet."""
        return self.having(AMBIGUOUS) & self.features.usable

    def having(self, *events: str) -> Mask:
        return np.array([event in events for event in EVENTS])[self._event]

    def decided_by(self, *deciders: str) -> Mask:
        return np.array([decider in deciders for decider in DECIDERS])[self._decider]

    def count(self, features: Mask) -> int:
        """How many events these features are in."""
        return int(np.count_nonzero(features & (self.group == np.arange(len(self.group)))))

    def names(self, features: Ints) -> Objects:
        return np.array(EVENTS, object)[self._event[features]]

    def deciders(self, features: Ints) -> Objects:
        return np.array(DECIDERS, object)[self._decider[features]]

    def in_events_of(self, features: Ints) -> Mask:
        wanted = np.zeros(len(self.group), bool)
        wanted[self.group[features]] = True
        return wanted[self.group]

    def kept_pairs(self) -> tuple[Ints, Ints]:
        """The pairs in which the current feature has its predecessor's identifier."""
        new = np.flatnonzero(self.having(RETAINED, CHANGED) & self.features.is_new)
        return self.group[new], new
