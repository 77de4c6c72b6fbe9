"""The crosswalk between any two vintages, in either direction."""

import numpy as np

from ..data.arrays import (
    Ints,
    Objects,
    components,
    factorize,
)
from ..data.digest import group_hashes, labels, text_hashes
from ..data.table import Table
from ..register.columns import LINKS
from ..register.history import History, Vintage, among, before
from ..register.open_cases import held_ids
from ..register.stored_links import (
    crosswalk_to,
    in_order,
    stored_keys,
    with_keys,
)
from ..vintage import event_names
from .paths import CHANGED, LIVES_ON, MERGED, NONE, RETURNED, REVIEWED, SPLIT, Paths, paths_between


def compose(history: History, start: Vintage, end: Vintage) -> Table:
    """The crosswalk from `start` to `end`, which may be the earlier of the two.

    Weights multiply along a path and add up over paths, as if each step were applied in turn.
    The share of a predecessor that ended on the way is a `retired` row with that weight.
    """
    if before(history, end) == start:
        return crosswalk_to(history, end)
    paths, ids = paths_between(history, start, end)
    keys = (stored_keys(history, vintage, vintage.key_fields) for vintage in (start, end))
    held = held_ids(history, end if start.position < end.position else start).tolist()
    return in_order(with_keys(_table(paths, ids, start, end, held), *keys))


def _table(paths: Paths, ids: Objects, start: Vintage, end: Vintage, held: list[str]) -> Table:
    """A path is ambiguous if its later vintage has the identifier `held` in a carried case."""
    old, new = ids[paths.start], ids[paths.end]
    group, event = _events(paths)
    partly = (paths.end == NONE) & (np.bincount(paths.start)[paths.start] > 1)
    linked = (paths.start != NONE) & (paths.end != NONE)
    rows = text_hashes(f"{start.label}\n{end.label}\n" + old + "\n" + new)
    waiting = linked & among(new if start.position < end.position else old, held)
    event[waiting], new[waiting] = event_names.AMBIGUOUS, None
    values = {
        **dict.fromkeys(field.name for field in LINKS.fields),
        "from_vintage": start.label,
        "to_vintage": end.label,
        "event": event,
        "predecessor_id": old,
        "successor_id": new,
        "weight": np.where(linked | partly, paths.shares[:, 0], np.nan),
        "old_to_new": np.where(linked, paths.shares[:, 1], np.nan),
        "new_to_old": np.where(linked, paths.shares[:, 2], np.nan),
        "decided_by": np.where(paths.flags & REVIEWED, event_names.BY_REVIEW, np.array(None)),
        "event_id": labels("e", group_hashes(rows, group, len(group)))[group],
        "note": np.where(partly, "This share of it ended on the way.", np.array(None)),
    }
    return Table.of(LINKS.fields, values, len(old))


def _events(paths: Paths) -> tuple[Ints, Objects]:
    """Each connected set of links is one event, named by its shape.

    A feature that lives on through an annexation or a detachment joins no links into one event.
    """
    size = len(paths.start)
    ended, new = paths.end == NONE, paths.start == NONE
    alone = -1 - np.arange(size)
    same, involved = paths.start == paths.end, paths.flags & LIVES_ON > 0
    lasting = np.intersect1d(paths.start[same], [paths.start[involved], paths.end[involved]])
    from_lasting, to_lasting = np.isin(paths.start, lasting), np.isin(paths.end, lasting)
    left = factorize(np.where(ended | new | from_lasting, alone, paths.start))[0]
    right = factorize(np.where(ended | new | to_lasting, alone, paths.end))[0] + size
    group = components(2 * size, left, right)[left]
    parents, children = (
        np.bincount(group[np.unique(side, return_index=True)[1]], minlength=size)[group]
        for side in (left, right)
    )
    single = (parents == 1) & (children == 1)
    shape = paths.flags & (SPLIT | MERGED)
    tests = {
        event_names.RETIRED: ended,
        event_names.CREATED: new & (paths.flags & RETURNED == 0),
        event_names.REINSTATED: (new | single & same) & (paths.flags & RETURNED > 0),
        event_names.RETAINED: single & same & (paths.flags & CHANGED == 0),
        event_names.CHANGED: single & same,
        event_names.REORGANIZED: from_lasting & to_lasting,
        event_names.ANNEXED: to_lasting,
        event_names.DETACHED: from_lasting,
        event_names.SPLIT: (parents == 1) & ((children > 1) | (shape == SPLIT)),
        event_names.MERGED: (children == 1) & ((parents > 1) | (shape == MERGED)),
    }
    return group, np.select(list(tests.values()), list(tests), event_names.REORGANIZED).astype(
        object
    )
