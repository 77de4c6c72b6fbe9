"""How carried cases are stored: once, and again only when they change.

A vintage stores the rows and the ambiguous links of each case that is new or has changed. It lists
in `closed_cases` those that were settled or have changed. Every other case is still open, and its
links are rebuilt. A vintage of format 2 stores all its open cases.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from ..data.arrays import Objects, objects
from ..data.table import Table
from ..review.cases import MEMBER, PREVIOUS
from ..vintage.event_names import AMBIGUOUS, kept_event_ids
from .columns import CARRIED_CASES, CLOSED_CASES, LINKS, StoredTable, table_of
from .history import History, Vintage, among, texts, up_to, with_values

OPEN_SINCE = "Its case is open since"


def open_cases(history: History, vintage: Vintage) -> Table:
    """The rows of `CARRIED_CASES` that are open in a vintage. Each names where it was stored."""
    labels = []
    for each in reversed(up_to(history, vintage)):
        labels.append(each.label)
        if each.format_version < 3:
            break
    rows, closed = (history.rows(t, "vintage", labels) for t in (CARRIED_CASES, CLOSED_CASES))
    return rows.take(~among(_versions(rows, "vintage"), _versions(closed, "stored_in").tolist()))


def held_in(cases: Table) -> Objects:
    """The identifiers that these cases keep live: the previous members, without their context."""
    held = (texts(cases, "side") == PREVIOUS) & (texts(cases, "case_role") == MEMBER)
    return texts(cases, "member_id")[held]


def held_ids(history: History, vintage: Vintage) -> Objects:
    """The identifiers that stay live in a vintage because it carries their case."""
    return held_in(open_cases(history, vintage))


def case_links(history: History, cases: Table) -> Table:
    """The ambiguous links that were stored with these rows of `CARRIED_CASES`."""
    if not len(cases):
        return table_of(LINKS)
    links = history.rows(LINKS, "case_id", set(texts(cases, "case_id")))
    own = among(_versions(links, "to_vintage"), _versions(cases, "vintage").tolist())
    return links.take(own & (texts(links, "event") == AMBIGUOUS))


def repeated(links: Table, cases: Table, label_before: str, label: str, run_id: str) -> Table:
    """The `case_links` of these cases, as the crosswalk of a later vintage shows them."""
    arose_in = dict(zip(texts(cases, "case_id"), texts(cases, "arose_in"), strict=True))
    case_ids = texts(links, "case_id")
    notes = objects(
        note if note.startswith(OPEN_SINCE) else said_of(OPEN_SINCE, arose_in[case], note)
        for case, note in zip(case_ids, texts(links, "note"), strict=True)
    )
    values = {"from_vintage": label_before, "to_vintage": label, "run_id": run_id}
    anew: dict[str, Any] = {name: [value] * len(links) for name, value in values.items()}
    anew |= {"note": notes, "event_id": kept_event_ids(case_ids, label_before, label)}
    return with_values(links, anew)


def said_of(words: str, label: str, note: str) -> str:
    """A link's note, after a sentence on where its case arose."""
    return f'{words} vintage "{label}". {note}'.strip()


def unchanged_cases(before: tuple[Table, Table], after: tuple[Table, Table]) -> set[str]:
    """The cases that two vintages have alike. Each side is their rows, and their links."""
    then, now = (_contents(*side) for side in (before, after))
    return {case for case, content in then.items() if now.get(case) == content}


def case_records(
    before: Table, after: Table, unchanged: Collection[str], label: str
) -> dict[StoredTable, Table]:
    """What the vintage `label` stores, to lead from the open cases `before` it to those `after`."""
    stored_in = dict(zip(texts(before, "case_id"), texts(before, "vintage"), strict=True))
    closed = [
        {"vintage": label, "case_id": case, "stored_in": where}
        for case, where in sorted(stored_in.items())
        if case not in unchanged
    ]
    return {
        CARRIED_CASES: after.take(~among(texts(after, "case_id"), unchanged)),
        CLOSED_CASES: table_of(CLOSED_CASES, closed),
    }


def _contents(*tables: Table) -> dict[str, list[str]]:
    contents = defaultdict(list)
    for table in tables:
        lasting = [c for c in table.columns if c.name not in ("vintage", "event_id")]
        rows = zip(*(column.tolist() for column in lasting), strict=True)
        for case, row in zip(texts(table, "case_id"), rows, strict=True):
            contents[case].append(repr(row))
    return {case: sorted(rows) for case, rows in contents.items()}


def _versions(rows: Table, label_column: str) -> Objects:
    """A name for each row's case as one vintage stored it."""
    return np.asarray(texts(rows, "case_id") + "\n" + texts(rows, label_column))
