"""The part of a match's page that lists what was cut or joined, feature by feature."""

from collections import defaultdict
from collections.abc import Mapping
from heapq import nsmallest
from typing import Any

import numpy as np

from ..core.data.table import Table
from ..core.vintage.event_names import ANNEXED, DETACHED, MERGED, REORGANIZED, SPLIT
from ..core.vintage.outputs.columns import CHANGES_FIELDS
from .feature_names import names_of
from .markup import Html
from .page_layout import aside, grid, section

MOST_LISTED, MOST_NAMED = 100, 10  # events, and features on each side of one


def splits_and_merges(
    crosswalk: Table, changes: Table, parameters: Mapping[str, Any]
) -> Html | None:
    """None where there is no such event. `parameters` are the report's."""
    is_listed = np.isin(
        crosswalk["event"].text.values(), (SPLIT, MERGED, REORGANIZED, ANNEXED, DETACHED)
    )
    if not is_listed.any():
        return None
    columns = ("event", "event_id", "predecessor_id", "successor_id")
    events = defaultdict(list)
    for kind, event_id, *ends in zip(
        *(crosswalk[name].text.values(is_listed) for name in columns), strict=True
    ):
        events[kind, event_id].append(ends)
    row_of = dict(zip(changes["stable_id"].text.values(), range(len(changes)), strict=True))

    def named(identifiers: tuple[str, ...]) -> str:
        ids = sorted(set(identifiers) - {""})
        shown, more = ids[:MOST_NAMED], len(ids) - MOST_NAMED
        rows = changes.take(np.array([row_of[each] for each in shown if each in row_of], int))
        names = names_of(rows, CHANGES_FIELDS, parameters) + [i for i in shown if i not in row_of]
        return ", ".join(sorted(names) + [f"{more:,} more"] * (more > 0))

    largest = nsmallest(MOST_LISTED, events, key=lambda event: (-len(events[event]), event))
    lines = [[event[0], *map(named, zip(*events[event], strict=True))] for event in largest]
    return section(
        "Splits and merges",
        aside(f"The {MOST_LISTED} largest of {len(events):,}. CROSSWALK has them all.")
        if len(events) > MOST_LISTED
        else None,
        grid(["Event", "Before", "After"], sorted(lines)),
    )
