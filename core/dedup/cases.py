"""The review cases that are left once every rule has run, and the merges that people decided.

Decisions apply last, so that deciding one case can change no other.
"""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Mask, Objects, combine, components
from ..data.digest import attribute_hashes, mix, text_hashes
from ..geometry.reprojector import Reprojector
from ..review.added_rows import Names, rule_with_added
from ..review.cases import LINKED, Members, Rulings, case_ids
from ..review.decisions import Decisions
from .apply_rule import AppliedRule
from .merge import Merge, merge
from .records import Records
from .survivor_order import survivors_of


@dataclass(frozen=True, eq=False)
class Cases:
    """An entry for each member, by ascending row. One that was added to a case may have two."""

    rows: Ints
    opened_by: Ints  # the position of the first rule that put its case up for review
    members: Members
    rulings: Rulings

    @classmethod
    def after(cls, applied_rules: list[AppliedRule], decisions: Decisions) -> "Cases":
        """A member that a later rule absorbed gives way to its survivor. Cases that meet join."""
        records = applied_rules[-1].merge.after
        survivor = records.survivors()
        in_review = np.concatenate([applied.in_review for applied in applied_rules])
        reasons = np.concatenate([applied.reasons for applied in applied_rules])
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
        inherited = member != in_review
        order = [records.id_ranks(in_review), positions, inherited]
        unsettled = unsettled[np.lexsort([key[unsettled] for key in order])]
        rows, first = np.unique(member[unsettled], return_index=True)
        explained = unsettled[first]
        reasons, inherited = reasons[explained], inherited[explained]
        reasons[inherited] = (
            'Has absorbed "'
            + records.ids(in_review[explained[inherited]])
            + '". '
            + reasons[inherited]
        )
        case = components(len(records), member[is_open], first_member[is_open])
        opened_by = np.full(len(records), len(applied_rules))
        np.minimum.at(opened_by, case[member[unsettled]], positions[unsettled])

        ids = records.ids(rows)
        names = _names(applied_rules, rows, ids, case[rows])
        members = Members(names, ids, reasons, records.sides(rows) if records.reference else None)
        decisions.warn_of_lapsed(members.case_id)
        ruled = rule_with_added(decisions, members, rows, lambda: _every_name(records))
        positions = opened_by[case[rows[ruled.origin]]]
        return cls(ruled.features, positions, ruled.members, ruled.rulings)

    @property
    def is_waiting(self) -> Mask:
        """The members of open cases. A record that was only added to one does not wait for it."""
        return ~self.rulings.decided & ~self.members.is_context

    def open_count(self, position: int) -> int:
        return len(set(self.members.case_id[~self.rulings.decided & (self.opened_by == position)]))

    def merges(self, applied_rules: list[AppliedRule], reprojector: Reprojector) -> list[Merge]:
        """For each rule, the merges of the members that people linked in its cases."""
        records: Records = applied_rules[-1].merge.after
        merges = []
        for position, applied in enumerate(applied_rules):
            is_linked = self.rulings.decided & (self.rulings.decision == LINKED)
            linked = np.flatnonzero(is_linked & (self.opened_by == position))
            rows, survivor = self.rows[linked], np.arange(len(records), dtype=np.int32)
            survivor[rows] = survivors_of(records, applied.rule, rows, self.rulings.group[linked])
            merges.append(merge(records, applied.rule, survivor, reprojector))
            records = merges[-1].after
        return merges


def _every_name(records: Records) -> Names:
    rows = np.arange(len(records))
    sides = records.sides(rows) if records.reference else None
    hashes = np.full(len(rows), "", object)
    hashes[: len(records.input)] = records.input.content_hashes(rows[: len(records.input)])
    return Names(records.ids(rows), hashes, sides, records.survivors())


def _names(applied_rules: list[AppliedRule], rows: Ints, ids: Objects, cases: Ints) -> Objects:
    """A case is named after its members' identifiers, geometry and compared fields."""
    records = applied_rules[0].merge.before
    delivery, shapes = records.delivery, records.delivery.shapes.hashes[rows]
    if records.reference:  # as they are in their own CRS, and unlike a new record's
        held = records.is_reference[rows]
        shapes[held] = ~records.reference.own.shapes.hashes[rows[held] - len(records.input)]
    fields = (name for applied in applied_rules for name in applied.rule.compared_fields)
    columns = (column.take(rows) for column in dict.fromkeys(delivery.table.require(fields)))
    content = attribute_hashes(columns, len(rows))
    return case_ids(cases, mix(mix(text_hashes(ids)) + content) + shapes)
