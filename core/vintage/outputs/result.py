"""A finished match: each feature's identifier, event and case, and each link's remarks."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.arrays import Hashes, Ints, Objects, objects, picked
from ...data.digest import group_hashes, text_hashes
from ...data.progress import checkpoint
from ...data.text import apply
from ..cases.corrections import far_boundary_moves
from ..cases.decide import CaseRows
from ..event_names import (
    AMBIGUOUS,
    BY_ID,
    BY_KEY,
    BY_POLICY,
    BY_REVIEW,
    CHANGED,
    CREATED,
    EVENTS,
    FINDINGS,
    MERGED,
    OUTLIVED,
    RECYCLED,
    REINSTATED,
    RENUMBERED,
    RETAINED,
    RETIRED,
    SPLIT,
    event_ids,
)
from ..feature_events import FeatureEvents
from ..measure.base import Measure
from ..settings.options import REORGANIZE, REVIEW
from .changed_fields import changed_fields
from .key_changes import KeyChanges, key_changes
from .links import NO_FEATURE, Links, links
from .minting import IdMinter

_KEY_NOTES = {
    RENUMBERED: "The source renumbered the feature.",
    RECYCLED: "The source's code was on another feature before.",
    OUTLIVED: "The source's code outlived this event.",
}
_EVIDENCE = {
    RETAINED: "Sole partners, sharing RETAINED_RATIO.",
    CHANGED: "Sole partners, sharing CHANGED_RATIO.",
    SPLIT: "The parts lie in the previous feature, and cover it.",
    MERGED: "The parts lie in the current feature, and cover it.",
    CREATED: "It has no counterpart in the previous vintage.",
    RETIRED: "It has no counterpart in the current vintage.",
}
_POINT_EVIDENCE = dict.fromkeys((RETAINED, CHANGED), "Sole candidates within MATCH_DISTANCE.")
_DECIDER_EVIDENCE = {
    BY_ID: "The same identifier.",
    BY_KEY: "The same key, among several candidates.",
    BY_REVIEW: "A person's decision.",
    BY_POLICY: "Its case is open, and ON_OPEN_CASES is reorganize.",
}


@dataclass(frozen=True, eq=False)
class MatchResult:
    events: FeatureEvents
    measure: Measure
    review: CaseRows
    minter: IdMinter
    issued: Collection[str]

    @cached_property
    def stable_ids(self) -> Objects:
        """By feature; None for a current one that is ambiguous."""
        events, features = self.events, self.events.features
        ids = features.ids(np.arange(len(features)))
        ids[list(events.old_ids)] = objects(events.old_ids.values())
        checkpoint(0.2)
        fresh = features.is_new & ~events.having(RETAINED, CHANGED, AMBIGUOUS, REINSTATED)
        unnamed = np.flatnonzero(fresh & ~features.brings_id)
        if len(unnamed):
            known = {*features.previous.ids.distinct, *features.current.ids.distinct, *self.issued}
            checkpoint(0.2)
            places, reserved = unnamed - features.first_new, len(features.current.rows)
            ids[unnamed] = self.minter.identifiers(places, reserved, known)
        old, new = events.kept_pairs()
        ids[new] = ids[old]
        ids[features.is_new & events.having(AMBIGUOUS)] = None
        return ids

    @cached_property
    def _event_hashes(self) -> Hashes:
        events, features = self.events, self.events.features
        named = np.flatnonzero(~features.is_new | ~events.having(RETAINED, CHANGED))
        hashes = text_hashes(features.member_ids(named)) + features.is_new[named]
        return group_hashes(hashes, events.group[named], len(features))

    def event_ids(self, features: Ints) -> Objects:
        options, hashes = self.measure.options, self._event_hashes[self.events.group[features]]
        return event_ids(hashes, options.from_vintage, options.to_vintage)

    @cached_property
    def case_ids(self) -> Objects:
        ids = np.full(len(self.events.group), None)
        ids[self.review.features] = self.review.members.case_id
        return ids

    @cached_property
    def open_case_ids(self) -> Objects:
        """By feature, the case that it waits for. A policy leaves nothing waiting."""
        review, ids = self.review, np.full(len(self.events.group), None)
        if self.measure.options.on_open_cases != REORGANIZE:
            rows = ~review.rulings.decided
            ids[review.features[rows]] = review.members.case_id[rows]
        return ids

    @cached_property
    def output_case_ids(self) -> Objects:
        """As `open_case_ids`, but while a person must look, some row of OUTPUT names a case.

        A case of previous features alone has no row there. Unmarked, the result would be taken for
        next year's previous vintage, and those features would end without a record.
        """
        ids, events = self.open_case_ids.copy(), self.events
        rows = np.flatnonzero(events.features.is_new | events.outside)
        is_waiting = self.measure.options.on_open_cases == REVIEW and any(ids[self.review.features])
        if is_waiting and not any(ids[rows]):
            ids[rows[:1]] = min(filter(None, ids))
        return ids

    @cached_property
    def links(self) -> Links:
        return links(self.events, self.measure)

    @cached_property
    def key_changes(self) -> KeyChanges:
        return key_changes(self.events)

    def changed_fields(self, old: Ints, new: Ints) -> Objects:
        features = self.events.features
        tables = features.previous.delivery.table, features.current.delivery.table
        names = self.measure.options.compare_fields
        return changed_fields(*tables, names, features.rows[old], features.rows[new])

    @cached_property
    def edits(self) -> Objects:
        """By current feature that kept its identifier, the fields that differ; else ""."""
        edits = np.full(len(self.events.group), "", object)
        old, new = self.events.kept_pairs()
        edits[new] = self.changed_fields(old, new)
        return edits

    @cached_property
    def counts(self) -> dict[str, int]:
        events = self.events
        findings = self.key_changes.finding
        return {
            **{f"{event.upper()}_COUNT": events.count(events.having(event)) for event in EVENTS},
            "DECIDED_BY_ID_COUNT": events.count(events.decided_by(BY_ID)),
            "CARRIED_COUNT": int(events.outside.sum()),
            "EDITED_COUNT": int(np.sum(events.having(RETAINED) & (self.edits != ""))),
            **{f"{word.upper()}_COUNT": int(np.sum(findings == word)) for word in FINDINGS},
            "REVIEW_COUNT": self.review.open_count,
        }

    @cached_property
    def boundary_notes(self) -> Objects:
        """By current feature, a note if it is retained though its boundary moved far; else ""."""
        return far_boundary_moves(self.events, self.measure)

    def evidence(self, features: Ints) -> Objects:
        """What gave these features their event, in words; None while they are ambiguous."""
        events = self.events
        words = events.evidence.copy()
        unsaid = np.equal(words, np.array(None)) & ~events.having(AMBIGUOUS)
        by_event = _EVIDENCE if self.measure.has_ratios else _EVIDENCE | _POINT_EVIDENCE
        for event, text in by_event.items():
            words[unsaid & events.having(event)] = text
        for decider, text in _DECIDER_EVIDENCE.items():
            words[unsaid & events.decided_by(decider)] = text
        words[events.outside] = "Outside the coverage."
        return picked(words, features)

    def notes(self) -> Objects:
        """For each link, or ""."""
        events, features, found = self.events, self.events.features, self.links
        notes, either = np.full(len(found.old), "", object), found.either

        def add(rows: Ints, texts: Objects | str) -> None:
            begun = rows[notes[rows] != ""]
            notes[begun] = apply(_closed, notes[begun])
            notes[rows] += texts
            checkpoint()

        add(np.flatnonzero(events.outside[either]), "Outside the coverage, and kept as it was.")
        rows = np.flatnonzero(events.decided_by(BY_ID)[either])
        usable = features.usable[found.old[rows]] & features.usable[found.new[rows]]
        add(rows[~usable], "The identifiers match; the geometry could not be compared.")
        rows = rows[usable & events.having(CHANGED)[either[rows]]]
        alike = self.measure.keeps_identifier(self.measure.ratios(found.old[rows], found.new[rows]))
        add(rows[~alike], "The identifiers match, but the geometry disagrees.")

        rows = np.flatnonzero(events.having(AMBIGUOUS)[either] & (found.new != NO_FEATURE))
        add(rows, "The current feature is member " + features.member_ids(found.new[rows]) + ".")
        rows = np.flatnonzero(events.decided_by(BY_REVIEW)[either])
        remarks = self._remarks(found.old[rows], found.new[rows])
        add(rows[remarks != ""], remarks[remarks != ""])
        rows = rows[found.paired[rows] & features.brings_id[found.new[rows]]]
        rows = rows[events.having(RETAINED, CHANGED)[either[rows]]]
        add(rows, "It was delivered with the identifier " + features.ids(found.new[rows]) + ".")

        rows = np.flatnonzero(found.paired & (self.boundary_notes != "")[found.new])
        add(rows, self.boundary_notes[found.new[rows]])
        changes = self.key_changes
        for finding in FINDINGS:
            here = np.isin(found.new, changes.new[changes.finding == finding])
            add(np.flatnonzero(here), _KEY_NOTES[finding])
        return notes

    def _remarks(self, old: Ints, new: Ints) -> Objects:
        """What people wrote on either end of these links, else anywhere in their event."""
        review, groups = self.review, self.events.group
        said = {
            feature: remark
            for feature, remark in zip(review.features.tolist(), review.remarks(), strict=True)
            if remark
        }
        on_event = {groups[feature]: remark for feature, remark in reversed(said.items())}
        return objects(
            _in_turn(*dict.fromkeys(said[end] for end in ends if end in said))
            or on_event.get(groups[max(ends)], "")
            for ends in zip(old.tolist(), new.tolist(), strict=True)
        )


def _closed(note: str) -> str:
    """Ready for another sentence. What a reviewer typed may lack its full stop."""
    return note + (" " if note.endswith((".", "?", "!")) else ". ")


def _in_turn(*notes: str) -> str:
    return "".join([*map(_closed, notes[:-1]), *notes[-1:]])
