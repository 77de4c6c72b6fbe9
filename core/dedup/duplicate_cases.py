"""The review cases that are left once every rule has run, and the merges that people decided.

Decisions apply last, so that deciding one case can change no other.
"""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Objects, combine, components
from ..data.digest import attribute_hashes, mix, text_hashes
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..review.review_cases import LINKED, Members, Rulings, case_ids
from .apply_rule import Round
from .merge import Merge, forwarding, merge
from .records import Records
from .survivor_order import leaders


@dataclass(frozen=True, eq=False)
class Cases:
    """An entry for each member, by ascending row."""

    rows: Ints
    opened_by: Ints  # the first round that had a hand in its case
    members: Members
    rulings: Rulings

    @classmethod
    def after(cls, rounds: list[Round], decisions: Decisions) -> "Cases":
        """A member that a later rule absorbed gives way to its survivor. Cases that meet join."""
        records = rounds[-1].merge.after
        survivor = forwarding([played.merge for played in rounds])
        doubted = np.concatenate([played.doubted for played in rounds])
        reasons = np.concatenate([played.reasons for played in rounds])
        turns = np.repeat(np.arange(len(rounds)), [len(played.doubted) for played in rounds])
        cases = combine(turns, np.concatenate([played.cases for played in rounds]))
        standing = survivor[doubted]
        fellow = standing[np.unique(cases, return_index=True)[1]][cases]
        unsettled = np.flatnonzero(np.isin(cases, cases[standing != fellow]))

        # Of several reasons, a member keeps its own before those of the records it absorbed.
        inherited = standing != doubted
        order = [records.id_ranks(doubted), turns, inherited]
        unsettled = unsettled[np.lexsort([key[unsettled] for key in order])]
        rows, first = np.unique(standing[unsettled], return_index=True)
        told = unsettled[first]
        reasons, inherited = reasons[told], inherited[told]
        reasons[inherited] = (
            'Has absorbed "' + records.ids(doubted[told[inherited]]) + '". ' + reasons[inherited]
        )
        case = components(len(records), standing, fellow)
        opened_by = np.full(len(records), len(rounds))
        np.minimum.at(opened_by, case[standing[unsettled]], turns[unsettled])

        ids = records.ids(rows)
        members = Members(_names(rounds, rows, ids, case[rows]), ids, reasons)
        decisions.warn_of_lapsed(members.case_id)
        return cls(rows, opened_by[case[rows]], members, decisions.rulings(members))

    def open_count(self, turn: int) -> int:
        return len(set(self.members.case_id[~self.rulings.decided & (self.opened_by == turn)]))

    def merges(self, rounds: list[Round], reprojector: Reprojector) -> list[Merge]:
        """For each rule, the merges of the members that people linked in its cases."""
        records: Records = rounds[-1].merge.after
        merges = []
        for turn, played in enumerate(rounds):
            is_linked = self.rulings.decided & (self.rulings.decision == LINKED)
            linked = np.flatnonzero(is_linked & (self.opened_by == turn))
            rows, leader = self.rows[linked], np.arange(len(records), dtype=np.int32)
            leader[rows] = leaders(records, played.rule, rows, self.rulings.group[linked])
            merges.append(merge(records, played.rule, leader, reprojector))
            records = merges[-1].after
        return merges


def _names(rounds: list[Round], rows: Ints, ids: Objects, cases: Ints) -> Objects:
    """A case is named after its members' identifiers, geometry and compared fields."""
    delivery = rounds[0].merge.before.delivery
    fields = (name for played in rounds for name in played.rule.compared_fields)
    columns = (column.take(rows) for column in dict.fromkeys(delivery.table.require(fields)))
    content = attribute_hashes(columns, len(rows))
    return case_ids(cases, mix(mix(text_hashes(ids)) + content) + delivery.shapes.hashes[rows])
