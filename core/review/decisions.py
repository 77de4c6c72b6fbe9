"""What people decided: an edited review layer, read back and laid over this run's cases."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field, replace

import numpy as np

from ..data.arrays import Ints, Mask, factorize, objects
from ..data.digest import canonical_json
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.spreadsheet import as_spreadsheet_number
from ..data.table import Table
from .cases import (
    ADDED,
    CONTINUES,
    CURRENT,
    LINKED,
    PREVIOUS,
    REFERENCE,
    SEPARATE,
    Members,
    Rulings,
)

_MOST_LISTED = 20


@dataclass(frozen=True)
class Entry:
    """One filled-in row. Blank cells are ""."""

    case_id: str
    member_id: str
    side: str
    decision: str
    part: str = ""
    reviewer: str = ""
    note: str = ""
    decided_at: str = ""
    case_role: str = ""  # `added`, or "" for a row that the run wrote


@dataclass(frozen=True)
class Decisions:
    """The filled-in rows of a review layer. One without a `case_id` marks a merge as wrong."""

    entries: tuple[Entry, ...] = ()
    # The rows that the run wrote for the cases with a decision, filled in or not, with their roles.
    shown: tuple[Entry, ...] = field(default=(), kw_only=True, compare=False)

    @classmethod
    def read(cls, table: Table) -> "Decisions":
        """From a `REVIEW` table, or from `MATCHES` with its `decision` column filled in."""
        is_merge_record = table.find("member_id") is None and table.find("absorbed_id") is not None
        if is_merge_record:
            keys = [[""] * len(table), _cells(table, "absorbed_id")]
        else:
            table.require(["case_id", "member_id"])
            keys = [[text.lower() for text in _cells(table, "case_id")], _cells(table, "member_id")]
        table.require(["decision"])
        words = [[text.casefold() for text in _cells(table, name)] for name in ("side", "decision")]
        remarks = [_cells(table, name) for name in ("part", "reviewer", "note", "decided_at")]
        roles = [ADDED if text.casefold() == ADDED else "" for text in _cells(table, "case_role")]
        entries = [Entry(*row) for row in zip(*keys, *words, *remarks, roles, strict=True)]
        _check(entries)
        filled = (e for e in entries if e.decision or e.part or e.reviewer or e.note or e.case_role)
        decided = {entry.case_id for entry in entries if entry.decision}
        shown = (
            replace(entry, case_role=role.casefold())
            for entry, role in zip(entries, _cells(table, "case_role"), strict=True)
            if entry.case_id in decided and not entry.case_role
        )
        return replace(cls.of(filled), shown=tuple(shown))

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Decisions":
        """Without repeats, and the same in any order."""
        return cls(tuple(sorted(set(entries), key=astuple)))

    @property
    def digest(self) -> str:
        """A hash of the entries without their times, for `run_id`, or "" where there are none."""
        timeless = self.mapped(lambda entry: replace(entry, decided_at="")).entries
        described = canonical_json(list(map(astuple, timeless)))
        return hashlib.sha256(described.encode()).hexdigest() if self.entries else ""

    def mapped(self, function: Callable[[Entry], Entry | None]) -> "Decisions":
        """With `function` applied to each entry. Where it gives None, the entry is left out."""
        return Decisions.of(filter(None, map(function, self.entries)))

    @property
    def given_entries(self) -> tuple[Entry, ...]:
        """Those that were given to this run, as against those that a register remembers."""
        return self.entries

    @property
    def given_rows(self) -> tuple[Entry, ...]:
        """What the cases that were decided for this run showed, as far as that is known."""
        return self.shown or tuple(entry for entry in self.given_entries if not entry.case_role)

    def rulings(self, members: Members) -> Rulings:
        """Lay the entries over a run's cases. A contradiction is `DECISION_CONFLICT`."""
        count = len(members.case_id)
        entries_by_row = self._by_member(members)
        decision, part, reviewer, note, decided_at = (np.full(count, None) for _ in range(5))
        for row, entry in entries_by_row.items():
            decision[row], part[row] = entry.decision or None, entry.part or None
            reviewer[row], note[row] = entry.reviewer or None, entry.note or None
            decided_at[row] = entry.decided_at or None
            if entry.decision == CONTINUES and (
                members.side is None or members.side[row] not in (PREVIOUS, CURRENT)
            ):
                raise _not_between_vintages(entry)

        cases, case_ids = factorize(members.case_id)
        answered = np.not_equal(decision, np.array(None))
        waiting = ~answered & ~members.is_context
        is_open = np.bincount(cases[waiting], minlength=len(case_ids)) > 0
        begun = np.bincount(cases[answered], minlength=len(case_ids)) > 0
        if (begun & is_open).any():
            warn(
                "These cases are half decided, and stay open until each of their rows has a "
                f"decision: {some_of(sorted(case_ids[begun & is_open]))}."
            )
        decided = (begun & ~is_open)[cases]

        rows = np.flatnonzero(decided & answered)
        linked = decision[rows] != SEPARATE
        group = np.full(count, -1)
        group[rows] = factorize(
            objects(
                (cases[row], entries_by_row[row].part.casefold()) if is_linked else row
                for row, is_linked in zip(rows.tolist(), linked, strict=True)
            )
        )[0]
        _check_links(
            members, rows[linked], group[rows[linked]], decision[rows[linked]] == CONTINUES
        )
        return Rulings(decision, part, reviewer, note, decided_at, decided, group)

    def warn_of_lapsed(self, case_ids: Iterable[str]) -> None:
        """Warn of decisions on cases that are not among `case_ids`, which are all the run's."""
        lapsed = {e.case_id for e in self.given_entries if e.case_id and e.decision} - set(case_ids)
        if lapsed:
            warn(
                "The decisions on these cases have lapsed, because a member or what was compared "
                f"has changed: {some_of(sorted(lapsed))}."
            )

    def _by_member(self, members: Members) -> dict[int, Entry]:
        by_case = defaultdict(list)
        for entry in self.entries:
            by_case[entry.case_id].append(entry)
        rows_by_name = defaultdict(list)
        found = set()
        for row, case_id in enumerate(members.case_id.tolist() if by_case else []):
            if case_id in by_case:
                found.add(case_id)
                rows_by_name[case_id, members.member_id[row]].append(row)
                rows_by_name[case_id, as_spreadsheet_number(members.member_id[row])].append(row)

        entries_by_row: dict[int, Entry] = {}
        for entry in (entry for case_id in sorted(found) for entry in by_case[case_id]):
            exact = rows_by_name.get((entry.case_id, entry.member_id))
            rows = exact or rows_by_name.get(
                (entry.case_id, as_spreadsheet_number(entry.member_id)), []
            )
            if entry.side and members.side is not None:
                rows = [row for row in rows if members.side[row] == entry.side]
            elif len(set(rows)) > 1 and members.side is not None:
                rows = [row for row in rows if members.side[row] != REFERENCE]
            if len(set(rows)) != 1:
                raise FeatureIdentityError(
                    "DECISION_INVALID",
                    f'In case {entry.case_id}, "{entry.member_id}" does not name exactly one '
                    "member. Keep member_id and side as they were written; in a spreadsheet, "
                    "import member_id as text.",
                )
            earlier = entries_by_row.get(rows[0])
            if (
                earlier
                and earlier.decision
                and entry.decision
                and _choice(earlier) != _choice(entry)
            ):
                raise conflict(entry.case_id, f'"{entry.member_id}" has two rows that disagree')
            if entry.decision or not earlier:
                entries_by_row[rows[0]] = entry
        return entries_by_row


def conflict(case_id: str, what: str) -> FeatureIdentityError:
    """The error to raise for decisions that contradict each other. `what` is a clause."""
    return FeatureIdentityError(
        "DECISION_CONFLICT", f"In case {case_id}, {what}. Correct its rows in DECISIONS."
    )


def _not_between_vintages(entry: Entry) -> FeatureIdentityError:
    return FeatureIdentityError(
        "DECISION_INVALID",
        f'"{entry.member_id}" has the decision {CONTINUES}, which is only for a feature that lives '
        f"on between two vintages. Among duplicates, write {LINKED} or {SEPARATE}.",
    )


def _check_links(members: Members, rows: Ints, parts: Ints, lasting: Mask) -> None:
    """`rows` are the linked members, and `lasting` says which of them continue."""
    sizes, faults = np.bincount(parts)[parts], {}
    if members.side is not None:
        signs = np.where(members.side[rows] == PREVIOUS, 1, -1) * lasting
        unpaired = (
            "continues, but as what? In its part, write continues for one previous and one "
            "current feature, and linked for those that were annexed or detached"
        )
        faults[unpaired] = signs * np.bincount(parts, signs)[parts] > 0
    faults["is linked, but no other member is linked in its part"] = sizes == 1
    if members.side is not None:
        previous, current, held = (
            np.bincount(parts, members.side[rows] == side)[parts]
            for side in (PREVIOUS, CURRENT, REFERENCE)
        )
        one_sided = (
            "is linked only with features of its own vintage, and an event needs one of each"
        )
        faults[one_sided] = (previous == sizes) | (current == sizes)
        faults["is in a part that links two records of the reference"] = held > 1
    for fault, faulty in faults.items():
        if faulty.any():
            names = zip(members.case_id[rows[faulty]], members.member_id[rows[faulty]], strict=True)
            case_id, member_id = min(names)
            raise conflict(case_id, f'"{member_id}" {fault}')


def _choice(entry: Entry) -> tuple[str, str]:
    return entry.decision, entry.part.casefold() if entry.decision != SEPARATE else ""


def _cells(table: Table, name: str) -> list[str]:
    column = table.find(name)
    return [""] * len(table) if column is None else column.text.values().tolist()


def _check(entries: list[Entry]) -> None:
    """Refuse all that is wrong at once, with one sentence for the rows that share a fault."""
    lines: dict[str, list[int]] = {}
    for line, entry in enumerate(entries, start=1):
        if fault := _fault(entry):
            lines.setdefault(fault, []).append(line)
    sentences = []
    for fault, (first, *others) in list(lines.items())[:_MOST_LISTED]:
        case = f" (case {entries[first - 1].case_id})" if entries[first - 1].case_id else ""
        sentences.append(f"Row {first} of DECISIONS{case} has {fault}.")
        if others:
            rows = some_of(list(map(str, others)), most=_MOST_LISTED).replace('"', "")
            sentences.append(f"The same goes for these rows: {rows}.")
    if sentences:
        raise FeatureIdentityError("DECISION_INVALID", " ".join(sentences))


def _fault(entry: Entry) -> str:
    fault = ""
    if entry.decision == CONTINUES and not entry.case_id:
        fault = f"the decision {CONTINUES}, and no case. To undo a merge, write {SEPARATE}"
    elif entry.decision not in ("", LINKED, SEPARATE, CONTINUES):
        fault = (
            f'the decision "{entry.decision[:80]}". Write {LINKED} or {SEPARATE}, or nothing; '
            f"between vintages also {CONTINUES}"
        )
    elif entry.case_role and not (entry.case_id and entry.member_id):
        fault = f"the role {ADDED}, which needs a case_id and a member_id. Fill them in"
    elif entry.decision and not entry.member_id:
        fault = "a decision and no member_id. Fill it in, or clear the decision"
    elif entry.side not in ("", PREVIOUS, CURRENT, REFERENCE):
        fault = f'the side "{entry.side[:80]}". Put back {PREVIOUS} or {CURRENT}'
    return fault
