"""Merges that a person has marked wrong. Such a record stands alone under every rule."""

from collections import defaultdict

import numpy as np

from ..data.arrays import Ints, Objects, objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.spreadsheet import as_spreadsheet_number
from ..data.text import apply
from ..review.cases import LINKED, SEPARATE, Members, Rulings
from ..review.decisions import Decisions, conflict
from ..rules.rule import CONTENT_HASH
from .records import Records

_REASON = "A person marked this record's merge as wrong. Clear the decision to let it merge again."


def undone_merges(records: Records, decisions: Decisions) -> tuple[Ints, Members, Rulings]:
    """The rows that stand alone, and what `REVIEW` carries on about them."""
    entries = [e for e in decisions.entries if not e.case_id and e.decision == SEPARATE]
    found = rows_by_id(
        records, np.arange(len(records.input)), {entry.member_id for entry in entries}
    )
    if absent := sorted({entry.member_id for entry in entries} - set(found)):
        warn(
            "The merges of these records were marked wrong, but those decisions have lapsed, "
            f"because no record has that identifier now: {some_of(absent)}."
        )
    # Entries are sorted, so of two for one record the one that says more comes last.
    by_row = {found[e.member_id]: e for e in entries if e.member_id in found}
    rows = np.fromiter(by_row, np.int64, len(by_row))
    ids = records.ids(rows)
    _refuse_contradictions(decisions, {*ids, *found})

    def said(name: str) -> Objects:
        return objects(getattr(entry, name) or None for entry in by_row.values())

    members = Members(
        np.full(len(rows), "", object),
        ids,
        np.full(len(rows), _REASON, object),
        records.sides(rows) if records.reference else None,
    )
    rulings = Rulings(
        decision=said("decision"),
        part=said("part"),
        reviewer=said("reviewer"),
        note=said("note"),
        decided_at=said("decided_at"),
        decided=np.ones(len(rows), bool),
        group=np.arange(len(rows)),
    )
    return rows, members, rulings


def rows_by_id(
    records: Records, rows: Ints, wanted: set[str], refuse_unclear: bool = True
) -> dict[str, int]:
    """Which of `rows` has each `wanted` identifier, even if a spreadsheet made it a number."""
    if not wanted:
        return {}
    ids = records.ids(rows)
    named = apply(wanted.__contains__, ids).astype(bool)
    found = dict(zip(ids[named], rows[named].tolist(), strict=True))
    lost = {as_spreadsheet_number(name): name for name in sorted(wanted - set(found))}
    if lost and records.identifier != CONTENT_HASH:
        alike = defaultdict(list)
        for row, number in zip(rows.tolist(), apply(as_spreadsheet_number, ids), strict=True):
            if number in lost:
                alike[lost[number]].append(row)
        unclear = sorted(name for name, its in alike.items() if len(its) > 1)
        if unclear and refuse_unclear:
            raise FeatureIdentityError(
                "DECISION_INVALID",
                f"DECISIONS names {some_of(unclear)}, but each could be several "
                "records. Keep identifiers as they were written; in a spreadsheet, import them "
                "as text.",
            )
        found |= {name: its[0] for name, its in alike.items() if len(its) == 1}
    return found


def _refuse_contradictions(decisions: Decisions, alone: set[str]) -> None:
    linked = [
        e for e in decisions.entries if e.decision == LINKED and e.member_id in alone and not e.side
    ]
    if linked and linked[-1].case_id:
        raise conflict(
            linked[-1].case_id,
            f'"{linked[-1].member_id}" is linked, while a row without a case marks it separate',
        )
    if linked:
        raise FeatureIdentityError(
            "DECISION_CONFLICT",
            f'The merge of "{linked[-1].member_id}" is marked both linked and separate. '
            "Correct its rows in DECISIONS.",
        )
