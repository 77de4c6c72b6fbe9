"""Repeating a commit. Its result stands, though a later release would match it otherwise."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Objects, factorize
from ...data.table import Table
from ..event_names import (
    AMBIGUOUS,
    ANNEXED,
    CHANGED,
    DETACHED,
    EVENTS,
    MERGED,
    REINSTATED,
    REORGANIZED,
    RETAINED,
    SPLIT,
)
from ..feature_events import FeatureEvents, Reason
from ..measure.partner_sets import lowest

_EVIDENCE = "As it was committed."


@dataclass(frozen=True, eq=False)
class CommittedResult:
    """What a register holds for the very delivery that is being matched."""

    ids: Objects  # by row of the current layer; None for a feature that waits in a case
    crosswalk: Table

    def impose_on(self, events: FeatureEvents) -> None:
        """Give each feature the event that was committed, whatever the match has made of it."""
        features, count = events.features, len(events.group)
        names = features.joined(features.previous.ids.values(), self.ids)
        numbers = dict(
            zip(zip(features.is_new.tolist(), names, strict=True), range(count), strict=True)
        )
        old, new = (
            np.array(
                [numbers.get((side, name), -1) if name else -1 for name in self._cells(f)], int
            )
            for side, f in ((False, "predecessor_id"), (True, "successor_id"))
        )
        words, deciders = self._cells("event"), self._cells("decided_by")
        events.ties.clear()
        events.mark_ambiguous(np.flatnonzero(~events.having(AMBIGUOUS)), Reason.COVERED)

        in_event = factorize(self._cells("event_id"))[0]
        kinds = {kind for kind in zip(words, deciders, strict=True) if kind[0] in EVENTS}
        # A piece is attached to its host once the host has its own event.
        for word, by in sorted(kinds, key=lambda kind: (kind[0] in (ANNEXED, DETACHED), kind)):
            rows = np.flatnonzero((words == word) & (deciders == by))
            if word in (ANNEXED, DETACHED):
                pieces, hosts = (old[rows], new[rows])[:: 1 if word == ANNEXED else -1]
                events.attach(pieces, hosts, by, _EVIDENCE)
            elif word != AMBIGUOUS:
                ends, labels = np.append(old[rows], new[rows]), np.tile(in_event[rows], 2)
                ends, labels = ends[ends >= 0], labels[ends >= 0]
                is_shared = word in (RETAINED, CHANGED, SPLIT, MERGED, REORGANIZED)
                groups = lowest(ends, labels, len(words))[labels] if is_shared else ends
                events.settle(ends, word, groups, by, _EVIDENCE)
        events.outside[old[(words == RETAINED) & (new < 0) & (old >= 0)]] = True
        events.old_ids = {int(n): names[n] for n in new[words == REINSTATED]}

    def _cells(self, name: str) -> Objects:
        return self.crosswalk[name].text.values()
