"""Carried cases that a delivery leaves untouched. They are shown as they were, and not judged anew.

Judging them anew would not give the same cases: their neighbours have been committed meanwhile, and
the distances that are worked out from the layers have moved. Decisions on them would then lapse.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...data.arrays import Ints, Mask, Objects, combine, factorize
from ...data.errors import some_of
from ...data.progress import warn
from ...data.spreadsheet import as_spreadsheet_number
from ...data.text import apply
from ...review.cases import CONTINUES, CURRENT, LINKED, MEMBER, Members
from ...review.decisions import Decisions, Entry
from ..event_names import AMBIGUOUS, AS_COMMITTED, BY_REVIEW, REORGANIZED
from ..feature_events import FeatureEvents, Reason
from ..features import Features
from ..measure.base import Measure
from ..measure.partner_sets import lowest
from ..settings.options import MatchOptions
from .gather import Cases

_SAME_SHAPE = "It has the shape that was committed."


class CarriedRow(NamedTuple):
    """A row of `REVIEW`, as the latest vintage left it."""

    case_id: str
    side: str
    member_id: str
    case_role: str
    reason: str
    cause: str

    @property
    def is_member(self) -> bool:
        return self.case_role == MEMBER


@dataclass(frozen=True)
class Carried:
    """What a register knows of its open cases. Rows are those of the current layer."""

    rows: Sequence[CarriedRow] = ()
    waiting: Sequence[int] = ()  # the rows with the shape and key of a feature that waits
    # By the identifier of context that is compared in an earlier shape, the row with its real one.
    reshaped: dict[str, int] = field(default_factory=dict)
    committed: Collection[str] = ()  # the identifiers of all such context
    # For some of those, and the rows that keep them: their events since the latest vintage.
    events_since: Callable[[Objects, Ints, MatchOptions], list[str]] | None = None


def judge_as_committed(carried: Carried, events: FeatureEvents, measure: Measure) -> None:
    """Context that was compared in an earlier shape is `changed` only if it has changed again."""
    if not carried.committed or carried.events_since is None:
        return
    features, (old, new) = events.features, events.kept_pairs()
    own = apply(carried.committed.__contains__, features.ids(old)).astype(bool)
    own &= ~events.in_events_of(events.attached()[1])[old]  # one that annexes is changed by that
    old, new = old[own], new[own]
    if len(old):
        options = replace(measure.options, tolerance=measure.tolerance, worked_out=())
        words = carried.events_since(features.ids(old), features.rows[new], options)
        for pair, word, by in zip(
            np.column_stack([old, new]), words, events.deciders(old), strict=True
        ):
            evidence = events.evidence[pair] if by == BY_REVIEW else AS_COMMITTED
            events.settle(pair, word, pair[[0, 0]], by, evidence)


@dataclass(frozen=True, eq=False)
class UntouchedCases:
    """By feature, its row in such a case."""

    _rows: dict[int, CarriedRow] = field(default_factory=dict)

    @classmethod
    def set_aside(
        cls, carried: Carried, events: FeatureEvents, measure: Measure
    ) -> "UntouchedCases":
        """Find them, and give their members an event for now, which keeps them out of the match."""
        if not carried.rows:
            return cls()
        features, every = events.features, np.arange(len(events.group))
        names = zip(features.sides(every), features.member_ids(every), strict=True)
        named = dict(zip(names, every.tolist(), strict=True))
        found = [named.get((row.side, row.member_id), -1) for row in carried.rows]
        of_row = np.argsort(features.current.rows) + features.first_new
        reshaped = {
            named[row.side, row.member_id]: int(of_row[carried.reshaped[row.member_id]])
            for row, feature in zip(carried.rows, found, strict=True)
            if feature >= 0 and row.side != CURRENT and row.member_id in carried.reshaped
        }
        known = np.zeros(len(every), bool)
        known[[*of_row[list(carried.waiting)], *reshaped, *reshaped.values()]] = True
        members = np.array([f for row, f in zip(carried.rows, found, strict=True) if row.is_member])
        members = members[members >= 0]
        known[members[~features.brings_id[members]]] = True  # held, or named after its content
        touched = _touched(members, _without_twin(features, known), measure)
        touched[members] |= ~events.having(AMBIGUOUS)[members] | ~known[members]

        by_case = defaultdict(list)
        for row, feature in zip(carried.rows, found, strict=True):
            by_case[row.case_id].append((feature, row))
        rows = {
            feature: row
            for case in by_case.values()
            # Previous context may have ended when the case arose.
            if not any(touched[f] if f >= 0 else r.is_member or r.side == CURRENT for f, r in case)
            for feature, row in case
            if feature >= 0
        }
        old = np.array([f for f in reshaped if f in rows], np.int64)
        pairs = measure.ratios(old, np.array([reshaped[f] for f in old.tolist()], np.int64))
        free = events.having(AMBIGUOUS)
        events.link(measure, pairs.take(free[pairs.old] & free[pairs.new]), None, _SAME_SHAPE)
        untouched = cls(rows)
        events.settle(untouched._members, REORGANIZED, untouched._members, None, "Set aside.")
        return untouched

    @property
    def case_ids(self) -> set[str]:
        return {row.case_id for row in self._rows.values()}

    @property
    def _members(self) -> Ints:
        return np.array([f for f, row in self._rows.items() if row.is_member], np.int64)

    def shows(self, features: Ints) -> Mask:
        return np.isin(features, list(self._rows))

    def put_back(self, cases: Cases, events: FeatureEvents) -> tuple[Cases, "UntouchedCases"]:
        """The match's own cases with these added, and these with their context as it is now."""
        if not self._rows:
            return cases, self
        members, count = self._members, len(events.group)
        events.mark_ambiguous(members, Reason.COVERED)  # `restore_words` gives the real reasons
        own = ~np.isin(cases.features, members)
        shown = cases.features[own]
        context = {events.group[f]: row for f, row in self._rows.items() if not row.is_member}
        around = np.setdiff1d(np.flatnonzero(np.isin(events.group, list(context))), shown)
        rows = {f: context[events.group[f]] for f in around.tolist()}
        rows |= {f: self._rows[f] for f in members.tolist()}
        features = np.append(shown, list(rows))
        names = [*cases.labels[own].tolist(), *(row.case_id for row in rows.values())]
        labels = factorize(np.array(list(map(str, names)), object))[0]
        is_context = np.append(cases.context[own], [not row.is_member for row in rows.values()])
        order = np.argsort(features)
        labels = lowest(features, labels, count)[labels]
        return Cases(features[order], labels[order], is_context[order]), UntouchedCases(rows)

    def restore_words(self, features: Ints, members: Members, causes: Objects) -> Mask:
        """Write their `case_id`, reasons and cause into the rows of the cases, and tell which."""
        here = self.shows(features)
        for place in np.flatnonzero(here).tolist():
            row = self._rows[features[place]]
            members.case_id[place], causes[place] = row.case_id, row.cause
            if row.is_member:
                members.reason[place] = row.reason
        return here

    def fitted(self, decisions: Decisions, members: Members) -> Decisions:
        """Without the entries on context that has ended. One that links it makes its case lapse."""
        cases, forms = self.case_ids, (str, as_spreadsheet_number)
        rows = zip(members.case_id, members.member_id, strict=True) if cases else ()
        shown = {(case, form(name)) for case, name in rows if case in cases for form in forms}

        def is_stray(entry: Entry) -> bool:
            names = {(entry.case_id, form(entry.member_id)) for form in forms}
            return entry.case_id in cases and not entry.case_role and shown.isdisjoint(names)

        strays = set(filter(is_stray, decisions.entries))
        lapsed = {entry.case_id for entry in strays if entry.decision in (LINKED, CONTINUES)}
        if lapsed:
            warn(
                "The decisions on these cases have lapsed, because they link a feature that the "
                f"case no longer shows: {some_of(sorted(lapsed))}."
            )
        return decisions.mapped(lambda e: None if e in strays or e.case_id in lapsed else e)


def _without_twin(features: Features, known: Mask) -> Mask:
    """Of the features that are not `known`, those whose shape and key only one vintage has."""
    codes = combine(factorize(features.shape_hashes)[0], features.keys + 1)
    surplus = np.bincount(codes, np.where(features.is_new, 1, -1) * ~known)
    return np.asarray((surplus[codes] != 0) & ~known)


def _touched(members: Ints, changed: Mask, measure: Measure) -> Mask:
    """The changed features, and the members that one of them is near or shares a key with."""
    features = measure.features
    keys, touched = features.keys, changed.copy()
    if not changed.any():
        return touched
    touched[members] |= ~features.usable[members] | np.isin(
        keys[members], keys[changed & (keys >= 0)]
    )
    reach = measure.search_distance
    members, others = members[features.usable[members]], np.flatnonzero(changed & features.usable)
    is_new = features.is_new
    touched[measure.around(members[~is_new[members]], others[is_new[others]], reach).old] = True
    touched[measure.around(others[~is_new[others]], members[is_new[members]], reach).new] = True
    return touched
