"""Where an identifier came from, and what it is now."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..data.arrays import objects
from ..data.progress import checkpoint
from ..data.table import Geometry, Table
from ..geometry.reprojector import Reprojector
from ..review.cases import MEMBER, PREVIOUS
from ..vintage.event_names import AMBIGUOUS, ANNEXED, DETACHED, REINSTATED
from .cited_keys import cited_ids
from .columns import (
    ABSORBED,
    CARRIED_CASES,
    CLOSED_CASES,
    IDENTIFIERS,
    LINKS,
    LIVE,
    TRACE_FIELDS,
)
from .earlier_features import features_at
from .history import (
    History,
    Layer,
    joined,
)


class Link(NamedTuple):
    """From one identifier to another. `old` or `new` is "" where there is none."""

    when: float  # the vintage's position. Duplicates are absorbed just before its other events
    old: str
    new: str
    event: str
    label: str


@dataclass(frozen=True, eq=False)
class Trace:
    """An identifier's status, the live identifiers that it leads to, and its family as rows."""

    status: str
    current_ids: list[str]
    table: Table


def trace(history: History, cited: str, reprojector: Reprojector, key_in: str = "") -> Trace:
    """The ancestors and descendants of what is `cited`, or `ID_UNKNOWN`.

    That is an identifier, or else a source's key as of the latest vintage that has it. With a
    label in `key_in` it is always a key, as of that vintage. For an identifier only its own family
    is read, so the register's size does not matter.
    """
    own = cited_ids(history, cited, key_in)
    always = dict.fromkeys(own, -math.inf)
    family = {name: -n for name, n in _generations(history, always, forward=False).items()}
    family |= _generations(history, always, forward=True)
    rows = {row["stable_id"]: row for row in history.rows(IDENTIFIERS, "stable_id", family).rows()}
    into, out_of = defaultdict(list), defaultdict(list)
    for link in sorted(links_of(history, family, forward=False)):
        into[link.new].append(link)
    for link in sorted(links_of(history, family, forward=True)):
        out_of[link.old].append(link)
    cases = _carried_cases(history, family)
    for name, row in rows.items():
        generation, came, went = family[name], into[name], out_of[name]
        beginnings = (x.event for x in came if x.event not in (ABSORBED, ANNEXED, REINSTATED))
        ends = (x.event for x in reversed(went) if x.event != DETACHED and row["ended_in"])
        row.update(
            relation="ancestor" if generation < 0 else "descendant" if generation else "self",
            generation=generation,
            began_by=next(beginnings, None),
            ended_by=next(ends, None),
            predecessor_ids=",".join(sorted({link.old for link in came} - {""})) or None,
            successor_ids=",".join(sorted({link.new for link in went} - {""})) or None,
            reinstated_in=next((x.label for x in reversed(came) if x.event == REINSTATED), None),
            **cases.get(name, {}),
        )
    # What was detached from a feature while it lived on is its descendant, but not what it is now.
    last_live = {each.label: each.position - 1.0 for each in history.vintages}
    ended = {
        name: last_live.get(rows[name]["ended_in"], math.inf)
        for name in own
        if rows[name]["status"] != LIVE
    }
    reached = {*own, *_generations(history, ended, forward=True)}
    live = sorted(name for name in reached if name in rows and rows[name]["status"] == LIVE)
    ordered = sorted(rows.values(), key=lambda row: (row["generation"], row["stable_id"]))
    status = rows[own[0]]["status"] if len(ended) == len(own) else LIVE
    return Trace(status, live, _with_features(history, ordered, reprojector))


def links_of(history: History, ids: Iterable[str], forward: bool) -> set[Link]:
    """The links that lead from these identifiers to others, or from others to them."""
    names, positions = sorted(ids), {each.label: each.position for each in history.vintages}
    links = history.rows(LINKS, "predecessor_id" if forward else "successor_id", names).rows()
    absorbed = history.rows(IDENTIFIERS, "stable_id" if forward else "survivor_id", names).rows()
    found = [
        (row["predecessor_id"] or "", row["successor_id"] or "", row["event"], row["to_vintage"])
        for row in links
        if row["predecessor_id"] != row["successor_id"]
        and row["event"] not in (ABSORBED, AMBIGUOUS)
    ] + [
        (r["stable_id"], r["survivor_id"], ABSORBED, r["ended_in"])
        for r in absorbed
        if r["survivor_id"]
    ]
    return {
        Link(positions.get(label, 0) - (event == ABSORBED) / 2, old, new, event, label)
        for old, new, event, label in found
    }


def _generations(history: History, own: Mapping[str, float], forward: bool) -> dict[str, int]:
    """How many links away each relative is. `own` has the position after which links count.

    A path follows the order of time, so a village that a town annexed is no ancestor of what the
    town had lost before.
    """
    generations, since = dict.fromkeys(own, 0), dict(own)
    edge, generation = set(own), 0
    while edge:
        links, edge, generation = links_of(history, edge, forward), set(), generation + 1
        for link in links:
            start, end = (link.old, link.new) if forward else (link.new, link.old)
            when = link.when if forward else -link.when
            if end and since[start] < when < since.get(end, math.inf):
                generations.setdefault(end, generation)
                since[end] = when
                edge.add(end)
        checkpoint()
    return generations


def _carried_cases(history: History, ids: Collection[str]) -> dict[str, dict[str, str | None]]:
    """For each identifier that was held in a carried case, the columns that tell of the last."""
    rows = history.rows(CARRIED_CASES, "member_id", ids).rows()
    rows = [row for row in rows if (row["side"], row["case_role"]) == (PREVIOUS, MEMBER)]
    closed = history.rows(CLOSED_CASES, "case_id", {row["case_id"] for row in rows}).rows()
    closed_in = {(row["case_id"], row["stored_in"]): row["vintage"] for row in closed}
    # Before format 3, a vintage stored all the cases that were still open.
    following = {a.label: b.label for a, b in pairwise(history.vintages) if b.format_version < 3}
    return {
        row["member_id"]: {
            "carried_case_id": row["case_id"],
            "carried_since": row["arose_in"],
            "settled_in": following.get(row["vintage"])
            or closed_in.get((row["case_id"], row["vintage"])),
        }
        for row in rows
    }


def _with_features(history: History, rows: list[dict[str, Any]], reprojector: Reprojector) -> Table:
    """Each one as it last was, in the CRS of the latest vintage."""
    latest = history.vintages[-1]
    positions = history.last_shown([row["stable_id"] for row in rows], latest)
    found = [layer for _, layer in features_at(history, positions)]
    unshown = Layer(Table((), Geometry(np.full(1, None))), objects([None]))
    shown = joined([history.versions([latest], []).layer, *found, unshown], reprojector)
    label_at = {each.position: each.label for each in history.vintages}
    labels = {name: label_at.get(position) for name, position in positions.items()}
    row_of = {name: row for row, name in enumerate(shown.ids)}
    order = np.array([row_of.get(row["stable_id"], row_of[None]) for row in rows], int)
    rows = [{**row, "shown_vintage": labels.get(row["stable_id"])} for row in rows]
    values = {field.name: [row.get(field.name) for row in rows] for field in TRACE_FIELDS}
    ours = Table.of(TRACE_FIELDS, values, len(rows))
    return shown.table.content.take(order).extended(ours, first=True)
