"""Decided cases that this run does not raise, as when the rules have improved since.

A person's answer is about the members, so it holds for as long as they are unchanged.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Objects, combine, factorize, objects
from ..data.digest import attribute_hashes, mix, text_hashes
from ..review.cases import LINKED, REFERENCE, case_ids
from ..review.decisions import Decisions, Entry
from ..rules.rule import Rule
from .records import Records
from .wrong_merges import rows_by_id

REASON = "A person decided this case. The rules no longer raise it, and the decision still holds."


def case_names(records: Records, rules: Sequence[Rule], rows: Ints, cases: Ints) -> Objects:
    """A case is named after its members' identifiers, geometry and compared fields."""
    delivery, shapes = records.delivery, records.delivery.shapes.hashes[rows]
    if records.reference:  # as they are in their own CRS, and unlike a new record's
        held = records.is_reference[rows]
        shapes[held] = ~records.reference.own.shapes.hashes[rows[held] - len(records.input)]
    fields = (name for rule in rules for name in rule.compared_fields)
    columns = (column.take(rows) for column in dict.fromkeys(delivery.table.require(fields)))
    content = attribute_hashes(columns, len(rows))
    return case_ids(cases, mix(mix(text_hashes(records.ids(rows))) + content) + shapes)


@dataclass(frozen=True, eq=False)
class StoredCases:
    """An entry for each member of each wholly decided case whose members are unchanged."""

    rows: Ints
    case_id: Objects
    part: Ints  # equal for the members that were linked with each other

    @classmethod
    def of(cls, records: Records, rules: Sequence[Rule], decisions: Decisions) -> "StoredCases":
        entries = [e for e in decisions.entries if e.case_id and e.decision and not e.case_role]
        rows_of = {
            is_held: rows_by_id(
                records,
                np.flatnonzero(records.is_reference == is_held),
                {entry.member_id for entry in entries if (entry.side == REFERENCE) == is_held},
                refuse_unclear=False,
            )
            for is_held in (False, True)
        }
        members: dict[tuple[str, int], Entry] = {}
        for entry in entries:
            if (row := rows_of[entry.side == REFERENCE].get(entry.member_id)) is not None:
                members[entry.case_id, row] = entry
        names, rows = objects(name for name, _ in members), np.array([r for _, r in members], int)
        parts = objects(
            (name, entry.part.casefold() if entry.decision == LINKED else row)
            for (name, row), entry in members.items()
        )
        intact = case_names(records, rules, rows, factorize(names)[0]) == names
        return cls(rows[intact], names[intact], factorize(parts[intact])[0])

    def beside(
        self, rows: Ints, names: Objects, survivor: Ints, decided: set[str]
    ) -> tuple["StoredCases", set[str]]:
        """Those that hold beside the run's own cases, and the run's cases that they answer.

        `rows` and `names` are the members of the run's cases. Where one of those has two stored
        members and a newcomer too, or has been `decided` itself, the stored case gives way.
        """
        raised, sizes = dict(zip(rows.tolist(), names, strict=True)), _sizes(names)
        met: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for name, row in zip(self.case_id, survivor[self.rows].tolist(), strict=True):
            if row in raised:
                met[name][raised[row]].add(row)
        yielding, answered = set(sizes), set()
        for name, shared in met.items():
            same = {case for case, members in shared.items() if len(members) > 1}
            if same & decided or any(len(shared[case]) < sizes[case] for case in same):
                yielding.add(name)
            else:
                answered |= same
        kept = np.array([name not in yielding for name in self.case_id], bool)
        return StoredCases(self.rows[kept], self.case_id[kept], self.part[kept]), answered

    def merged_against_decision(self, survivor: Ints) -> Ints:
        """The absorbed members that the rules merged with one from which a person parted them."""
        together = combine(factorize(self.case_id)[0], survivor[self.rows])
        first_of_parts = np.unique(combine(together, self.part), return_index=True)[1]
        parts = np.bincount(together[first_of_parts], minlength=len(self.rows))
        return self.rows[(parts[together] > 1) & (survivor[self.rows] != self.rows)]


def _sizes(names: Objects) -> dict[str, int]:
    codes, distinct = factorize(names)
    return dict(zip(distinct.tolist(), np.bincount(codes).tolist(), strict=True))
