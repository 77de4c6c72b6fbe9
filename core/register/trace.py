"""Where an identifier came from, and what it is now."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint
from ..data.table import Geometry, Table, stacked
from ..data.text import as_text
from ..geometry.reprojector import Reprojector, in_crs
from .history import History, Vintage
from .register_columns import ABSORBED, FORWARDING_FIELDS, IDENTIFIERS, LINKS, LIVE, TRACE_FIELDS

Link = tuple[str, str, str]  # predecessor, successor, event


@dataclass(frozen=True, eq=False)
class Trace:
    """An identifier's status, the live identifiers that it leads to, and its family as rows."""

    status: str
    current_ids: list[str]
    table: Table


def trace(history: History, identifier: str, reprojector: Reprojector) -> Trace:
    """An identifier's ancestors and descendants, or `ID_UNKNOWN`.

    Only its own family is read, so the register's size does not matter.
    """
    own = as_text(identifier)
    if not len(history.rows(IDENTIFIERS, "stable_id", [own])):
        raise FeatureIdentityError(
            "ID_UNKNOWN",
            f'The register never issued "{own[:80]}". Check its letter case and leading zeros, '
            "and that it is a stable_id and not the source's own code.",
        )
    onward = _generations(history, own, forward=True)
    family = {name: -n for name, n in _generations(history, own, forward=False).items()} | onward
    rows = {row["stable_id"]: row for row in history.rows(IDENTIFIERS, "stable_id", family).rows()}
    into, out_of = defaultdict(list), defaultdict(list)
    for link in sorted(_links(history, family, forward=False)):
        into[link[1]].append(link)
    for link in sorted(_links(history, family, forward=True)):
        out_of[link[0]].append(link)
    labels = [vintage.label for vintage in history.vintages]
    last_before = dict(zip([*labels[1:], None], labels, strict=True))
    for name, row in rows.items():
        generation = family[name]
        row.update(
            relation="ancestor" if generation < 0 else "descendant" if generation else "self",
            generation=generation,
            began_by=next((event for *_, event in into[name] if event != ABSORBED), None),
            ended_by=next((event for *_, event in out_of[name]), None),
            predecessor_ids=",".join(link[0] for link in into[name] if link[0]) or None,
            successor_ids=",".join(link[1] for link in out_of[name] if link[1]) or None,
            shown_vintage=last_before.get(row["ended_in"])
            if row["ended_in"] != row["issued_in"]
            else None,
        )
    live = sorted(name for name in onward if name in rows and rows[name]["status"] == LIVE)
    ordered = sorted(rows.values(), key=lambda row: (row["generation"], row["stable_id"]))
    return Trace(rows[own]["status"], live, _with_features(history, ordered, reprojector))


def _links(history: History, ids: Iterable[str], forward: bool) -> set[Link]:
    """The links at which these identifiers end, or those at which they begin or absorb."""
    names = sorted(ids)
    links = history.rows(LINKS, "predecessor_id" if forward else "successor_id", names).rows()
    absorbed = history.rows(IDENTIFIERS, "stable_id" if forward else "survivor_id", names).rows()
    return {
        (row["predecessor_id"], row["successor_id"] or "", row["event"])
        for row in links
        if row["predecessor_id"] != row["successor_id"] and row["event"] != ABSORBED
    } | {(row["stable_id"], row["survivor_id"], ABSORBED) for row in absorbed if row["survivor_id"]}


def _generations(history: History, own: str, forward: bool) -> dict[str, int]:
    reached, edge, generation = {own: 0}, {own}, 0
    while edge:
        generation += 1
        edge = {link[forward] for link in _links(history, edge, forward)} - {"", *reached}
        reached |= dict.fromkeys(edge, generation)
        checkpoint()
    return reached


def _with_features(history: History, rows: list[dict[str, Any]], reprojector: Reprojector) -> Table:
    """Each one as it last was, in the CRS of the latest vintage."""
    latest = history.features(history.vintages[-1], [])
    parts, shown = [latest.table], []
    for vintage in history.vintages:
        if ids := [row["stable_id"] for row in rows if row["shown_vintage"] == vintage.label]:
            found = history.features(vintage, ids)
            moved = in_crs(found.geometry, latest.geometry.crs, reprojector)
            parts.append(replace(found.table, geometry=moved))
            shown += found.ids.tolist()
    nothing = Table((), Geometry(np.full(1, None)))  # for a duplicate that no vintage ever held
    row_of = {name: row for row, name in enumerate(shown)}
    order = np.array([row_of.get(row["stable_id"], len(shown)) for row in rows], int)
    values = {field.name: [row[field.name] for row in rows] for field in TRACE_FIELDS}
    ours = Table.of(TRACE_FIELDS, values, len(rows))
    return stacked([*parts, nothing]).take(order).extended(ours, first=True)


def forwarding(history: History, vintage: Vintage) -> Table:
    """From each identifier that had ended by a vintage to those that were live in it."""
    leads_to: dict[str, dict[str, float]] = {}
    rows = []
    for then in reversed(history.vintages[: history.vintages.index(vintage) + 1]):
        successors = defaultdict(list)
        for link in history.rows(LINKS, "to_vintage", [then.label]).rows():
            if link["successor_id"]:
                successors[link["predecessor_id"]].append((link["successor_id"], link["weight"]))
        ended = history.rows(IDENTIFIERS, "ended_in", [then.label]).rows()
        # A survivor may have ended in this same vintage, so the retired go first.
        for row in sorted(ended, key=lambda row: row["status"] == ABSORBED):
            name, survivor = row["stable_id"], row["survivor_id"]
            shares: dict[str, float] = defaultdict(float)
            for successor, weight in [(survivor, 1.0)] if survivor else successors[name]:
                for live, share in leads_to.get(successor, {successor: 1.0}).items():
                    shares[live] += (weight or 0.0) * share
            leads_to[name] = shares
            ends = sorted(shares.items()) or [("", np.nan)]
            rows += [(name, row["status"], then.label, *end) for end in ends]
        checkpoint()
    rows.sort(key=lambda row: row[0])
    values = {field.name: [row[i] for row in rows] for i, field in enumerate(FORWARDING_FIELDS)}
    return Table.of(
        FORWARDING_FIELDS, values | {"weight": np.array(values["weight"], float)}, len(rows)
    )
