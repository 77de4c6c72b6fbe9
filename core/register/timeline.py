"""What happened to a few features, vintage by vintage, for a person to read."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from ..data.table import Table
from ..data.text import as_text
from ..geometry.reprojector import Reprojector
from ..vintage.event_names import AMBIGUOUS, CHANGED, DETACHED, EDITED, RETAINED
from .columns import HISTORY_FIELDS
from .history import History
from .stretches import stretches
from .trace import Link, links_of

FIRST = "first"  # it is in the register's first vintage


@dataclass(frozen=True)
class Happening:
    """What one vintage did to one feature. At its end, the shape and values are its last."""

    vintage: str
    stable_id: str
    key: str  # the source's code, or ""
    event: str
    wkb: bytes | None
    values: dict[str, str]
    old_values: dict[str, str]  # of the fields that changed
    is_current: bool  # the latest vintage still shows it like this
    is_end: bool = False
    parents: tuple[str, ...] = ()  # what it came from, or took in
    children: tuple[str, ...] = ()  # what it became, or gave up


@dataclass(frozen=True)
class Timeline:
    """Happenings in the order of time. Within a vintage, what ended comes first."""

    crs: str
    happenings: list[Happening]


def timeline(history: History, ids: Collection[str], reprojector: Reprojector) -> Timeline:
    """The whole lives of the features with these identifiers."""
    rows = stretches(history, ids, reprojector)
    came: dict[str, list[Link]] = defaultdict(list)
    went: dict[str, list[Link]] = defaultdict(list)
    for link in sorted(links_of(history, ids, forward=False)):
        came[link.new].append(link)
    for link in sorted(links_of(history, ids, forward=True)):
        went[link.old].append(link)
    positions = {each.label: each.position for each in history.vintages}
    found = [
        happening
        for name, states in groupby(_states(rows, history), lambda state: state[0].stable_id)
        for happening in _with_links(list(_life(list(states))), came[name], went[name], positions)
    ]
    found.sort(key=lambda each: (positions[each.vintage], not each.is_end, each.stable_id))
    return Timeline(rows.geometry.crs if rows.geometry else "", found)


def _states(rows: Table, history: History) -> Iterator[tuple[Happening, dict[str, Any]]]:
    """How each stretch began, with its row of the history's own columns."""
    ours = Table(rows.columns[: len(HISTORY_FIELDS)])
    theirs = Table(rows.columns[len(HISTORY_FIELDS) :])
    texts = {column.name: list(map(as_text, column.tolist())) for column in theirs.columns}
    keys = [column.name for column in map(theirs.find, history.vintages[-1].key_fields) if column]
    for number, row in enumerate(ours.rows()):
        values = {name: column[number] for name, column in texts.items()}
        event = row["event"] or FIRST
        if event == RETAINED:
            event = EDITED if row["changed_fields"] else CHANGED
        key = "|".join(values[name] for name in keys)
        wkb = rows.geometry.wkb[number] if rows.geometry else None
        label, is_current = row["from_vintage"], row["to_vintage"] is None
        yield Happening(label, row["stable_id"], key, event, wkb, values, {}, is_current), row


def _life(states: Sequence[tuple[Happening, dict[str, Any]]]) -> Iterator[Happening]:
    """One feature's stretches with their old values, and an end wherever it is next missing."""
    before: dict[str, str] = {}
    starts = {state.vintage for state, _ in states}
    for state, row in states:
        changed = f",{row['changed_fields']},"
        old = {name: value for name, value in before.items() if f",{name}," in changed}
        yield replace(state, old_values=old)
        before = state.values
        if row["to_vintage"] and row["to_vintage"] not in starts:
            # A feature that leaves by no link waits in a carried case.
            yield replace(state, vintage=row["to_vintage"], event=AMBIGUOUS, is_end=True)


def _with_links(
    life: list[Happening], came: list[Link], went: list[Link], positions: dict[str, int]
) -> Iterator[Happening]:
    """Name the relatives. A link that changed nothing in the feature is a happening of its own."""
    told = {each.vintage: each for each in life}
    last = life[0]
    for label in sorted({*told, *(link.label for link in came + went)}, key=positions.__getitem__):
        ins, outs = ([link for link in links if link.label == label] for links in (came, went))
        endings = [link.event for link in outs if link.event != DETACHED]
        unchanged = replace(last, vintage=label, event=RETAINED, old_values={}, is_end=False)
        last = told.get(label, unchanged)
        if endings and label not in told and not last.is_current:
            last = replace(last, is_end=True)  # its carried case was settled
        if endings and last.is_end:
            last = replace(last, event=endings[-1])
        parents, children = {link.old for link in ins}, {link.new for link in outs}
        yield replace(
            last, parents=tuple(sorted(parents - {""})), children=tuple(sorted(children - {""}))
        )
