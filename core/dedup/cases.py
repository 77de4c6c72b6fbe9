"""The review cases that are left once every rule has run, and the merges that people decided.

Decisions apply last, so that deciding one case can change no other.
"""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Mask, Objects, combine, components, factorize, ranges, runs
from ..geometry.reprojector import Reprojector
from ..review.added_rows import Names, rule_with_added
from ..review.cases import LINKED, Members, Rulings
from ..review.decisions import Decisions, conflict
from ..review.effects import letter
from .apply_rule import AppliedRule
from .merge import Merge, merge
from .reasons import with_letters
from .records import Records
from .stored_cases import REASON, StoredCases, case_names
from .survivor_order import survivors_of


@dataclass(frozen=True, eq=False)
class Cases:
    """An entry for each member. A record that was added, or decided on before, may have two."""

    rows: Ints
    opened_by: Ints  # the position of the first rule that put its case up for review
    members: Members
    rulings: Rulings
    votes: Objects  # behind each member's reason

    @classmethod
    def of(cls, raised: "Raised", records: Records, decisions: Decisions) -> "Cases":
        """The cases with the decisions laid over them."""
        rows = raised.rows
        sides = records.sides(rows) if records.reference else None
        members = Members(raised.case_id, records.ids(rows), raised.reasons, sides)
        decisions.warn_of_lapsed(members.case_id)
        ruled = rule_with_added(decisions, members, rows, lambda: _every_name(records))
        votes = np.where(ruled.members.is_context, np.array(None), raised.votes[ruled.origin])
        positions = raised.opened_by[ruled.origin]
        return cls(ruled.features, positions, ruled.members, ruled.rulings, votes)

    @property
    def is_waiting(self) -> Mask:
        """The members of open cases. A record that was only added to one does not wait for it."""
        return ~self.rulings.decided & ~self.members.is_context

    def open_count(self, position: int) -> int:
        return len(set(self.members.case_id[~self.rulings.decided & (self.opened_by == position)]))

    def linked_in(self, position: int) -> Ints:
        """The entries that people linked in the cases of this rule."""
        is_linked = self.rulings.decided & (self.rulings.decision == LINKED)
        return np.flatnonzero(is_linked & (self.opened_by == position))

    def merges(self, applied_rules: list[AppliedRule], reprojector: Reprojector) -> list[Merge]:
        """For each rule, the merges of the members that people linked in its cases."""
        records: Records = applied_rules[-1].merge.after
        merges = []
        for position, applied in enumerate(applied_rules):
            linked, survivor = self.linked_in(position), np.arange(len(records), dtype=np.int32)
            if len(linked):
                ends, parts = records.survivors()[self.rows[linked]], self.rulings.group[linked]
                _, first, part = np.unique(parts, return_index=True, return_inverse=True)
                group, rows = components(len(records), ends, ends[first][part]), np.unique(ends)
                survivor[rows] = survivors_of(records, applied.rule, rows, group[rows])
                if (lost := records.is_reference[ends] & (survivor[ends] != ends)).any():
                    case_id = min(self.members.case_id[linked[lost]])
                    raise conflict(case_id, "two records of the reference would be merged")
            merges.append(merge(records, applied.rule, survivor, reprojector))
            records = merges[-1].after
        return merges


@dataclass(frozen=True, eq=False)
class Raised:
    """The cases before any decision is applied: an entry for each member, by ascending row."""

    rows: Ints
    case_id: Objects
    opened_by: Ints
    reasons: Objects
    votes: Objects

    @classmethod
    def by(cls, applied_rules: list[AppliedRule]) -> "Raised":
        """A member that a later rule absorbed gives way to its survivor. Cases that meet join."""
        records = applied_rules[-1].merge.after
        survivor = records.survivors()
        in_review = np.concatenate([applied.in_review for applied in applied_rules])
        reasons = np.concatenate([applied.doubts.reasons for applied in applied_rules])
        votes = np.concatenate([applied.doubts.votes for applied in applied_rules])
        positions = np.repeat(
            np.arange(len(applied_rules)), [len(applied.in_review) for applied in applied_rules]
        )
        cases = combine(positions, np.concatenate([applied.cases for applied in applied_rules]))
        member = survivor[in_review]
        first_member = member[np.unique(cases, return_index=True)[1]][cases]
        is_open = np.isin(cases, cases[member != first_member])
        is_open &= np.isin(cases, cases[~records.is_reference[member]])
        unsettled = np.flatnonzero(is_open)

        # Of several reasons, a member keeps its own before those of the records it absorbed.
        order = [records.id_ranks(in_review), positions, member != in_review]
        unsettled = unsettled[np.lexsort([key[unsettled] for key in order])]
        rows, first = np.unique(member[unsettled], return_index=True)
        explained = unsettled[first]
        case = components(len(records), member[is_open], first_member[is_open])
        opened_by = np.full(len(records), len(applied_rules))
        np.minimum.at(opened_by, case[member[unsettled]], positions[unsettled])

        letters = _letters(records, rows, case[rows])
        reasons = with_letters(reasons[explained], records, lambda row: letters.get(row, ""))
        names = case_names(records, [applied.rule for applied in applied_rules], rows, case[rows])
        return cls(rows, names, opened_by[case[rows]], reasons, votes[explained])

    def with_stored(self, stored: StoredCases, answered: set[str]) -> "Raised":
        """Less the cases that are `answered`, and with the stored ones that answer them."""
        kept, count = np.array([n not in answered for n in self.case_id], bool), len(stored.rows)
        more = stored.rows, stored.case_id, np.zeros(count, int), np.full(count, REASON, object)
        own = self.rows, self.case_id, self.opened_by, self.reasons, self.votes
        pairs = zip(own, [*more, np.full(count, None)], strict=True)
        columns = [np.concatenate([ours[kept], theirs]) for ours, theirs in pairs]
        order = np.argsort(columns[0], kind="stable")
        return Raised(*(column[order] for column in columns))


def _letters(records: Records, rows: Ints, cases: Ints) -> dict[int, str]:
    """By row, as the review panel has them: in the order of `member_id` within each case."""
    order = np.lexsort([records.ids(rows), factorize(cases)[0]])
    sizes = runs(cases[order])[1]
    places = ranges(np.zeros_like(sizes), sizes)
    return dict(zip(rows[order].tolist(), map(letter, places.tolist()), strict=True))


def _every_name(records: Records) -> Names:
    rows = np.arange(len(records))
    sides = records.sides(rows) if records.reference else None
    hashes = np.full(len(rows), "", object)
    hashes[: len(records.input)] = records.input.content_hashes(rows[: len(records.input)])
    return Names(records.ids(rows), hashes, sides, records.survivors())
