"""The table that leads from every identifier that has ended to those that are live."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.progress import checkpoint
from ..data.table import Table
from ..vintage.event_names import DETACHED
from .columns import FORWARDING_FIELDS, IDENTIFIERS, LINKS, WITHDRAWN
from .history import History, Vintage, endings, up_to, withdrawals_until_next, withdrawn_ids


def forwarding(history: History, vintage: Vintage) -> Table:
    """From each identifier that had ended by a vintage to those that were live in it.

    It also lists what was withdrawn before the next commit, which leads nowhere.
    """
    vintages, ended = up_to(history, vintage), defaultdict(list)
    for row in endings(history, vintages):
        ended[row["ended_in"]].append(row)
    leads_to: dict[str, dict[str, float]] = {}  # from just before the vintage that is looked at

    def onward(successors: Iterable[tuple[str, float | None]]) -> dict[str, float]:
        shares: dict[str, float] = defaultdict(float)
        for successor, weight in successors:
            for live, share in leads_to.get(successor, {successor: 1.0}).items():
                shares[live] += (weight or 0.0) * share
        return shares

    rows: list[tuple[Any, ...]] = []
    for then in reversed(vintages):
        successors, parents = defaultdict(list), set()
        for link in history.rows(LINKS, "to_vintage", [then.label]).rows():
            if link["successor_id"]:
                successors[link["predecessor_id"]].append((link["successor_id"], link["weight"]))
            if link["event"] == DETACHED:
                parents.add(link["predecessor_id"])
        retired = {row["stable_id"] for row in ended[then.label] if not row["survivor_id"]}
        leads_to |= {name: onward(successors[name]) for name in retired | parents}
        for row in ended[then.label]:
            name, survivor = row["stable_id"], row["survivor_id"]
            if survivor:  # which may have ended in this same vintage
                leads_to[name] = onward([(survivor, 1.0)])
            ends = sorted(leads_to[name].items()) or [("", np.nan)]
            rows += [(name, row["status"], then.label, *end) for end in ends]
        checkpoint()
    if withdrawn := withdrawn_ids(history, withdrawals_until_next(history, vintage)):
        labels = {each.label for each in vintages}
        rows += [
            (row["stable_id"], WITHDRAWN, None, "", np.nan)
            for row in history.rows(IDENTIFIERS, "stable_id", withdrawn).rows()
            if row["status"] == WITHDRAWN or row["issued_in"] not in labels  # not brought again
        ]
    rows.sort(key=lambda row: row[0])
    values = {field.name: [row[i] for row in rows] for i, field in enumerate(FORWARDING_FIELDS)}
    return Table.of(
        FORWARDING_FIELDS, values | {"weight": np.array(values["weight"], float)}, len(rows)
    )
