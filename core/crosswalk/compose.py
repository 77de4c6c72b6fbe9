"""The crosswalk between any two vintages, in either direction."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from ..data.arrays import (
    Floats,
    Ints,
    Objects,
    combine,
    components,
    factorize,
    matching_rows,
    objects,
)
from ..data.digest import group_hashes, labels, text_hashes
from ..data.progress import checkpoint
from ..data.table import Table
from ..data.text import apply
from ..register.columns import ABSORBED, LINKS, REINSTATEMENTS
from ..register.history import History, Vintage, among, held_ids, texts
from ..register.stored_links import (
    crosswalk_to,
    in_order,
    steps,
    stored_keys,
    with_keys,
)
from ..vintage import event_names

_NONE = 0  # the code of "", where a link has no predecessor or no successor
_CHANGED, _SPLIT, _MERGED, _REVIEWED, _RETURNED, _LIVES_ON = 1, 2, 4, 8, 16, 32
_FLAGS = {
    event_names.CHANGED: _CHANGED,
    event_names.REORGANIZED: _SPLIT | _MERGED,
    event_names.REINSTATED: _RETURNED,
}
_FORWARD = _FLAGS | {event_names.SPLIT: _SPLIT, event_names.MERGED: _MERGED, ABSORBED: _MERGED}
_FORWARD |= {event_names.ANNEXED: _MERGED | _LIVES_ON, event_names.DETACHED: _SPLIT | _LIVES_ON}
_BACKWARD = _FLAGS | {event_names.SPLIT: _MERGED, event_names.MERGED: _SPLIT, ABSORBED: _SPLIT}
_BACKWARD |= {event_names.ANNEXED: _SPLIT | _LIVES_ON, event_names.DETACHED: _MERGED | _LIVES_ON}
_TINY = 1e-12  # shares out evenly among links that have no area in common


@dataclass(frozen=True)
class _Paths:
    start: Ints
    end: Ints
    shares: Floats  # rows of weight, old_to_new, new_to_old
    flags: Ints  # what happened along the way

    def followed_by(self, links: "_Paths") -> "_Paths":
        own, onward = matching_rows(self.end, links.start)
        start, end = self.start[own], links.end[onward]
        pairs = combine(start, end)
        size = int(pairs.max(initial=-1)) + 1
        shares, flags, one = np.zeros((size, 3)), np.zeros(size, int), np.zeros(size, int)
        np.add.at(shares, pairs, self.shares[own] * links.shares[onward])
        np.bitwise_or.at(flags, pairs, self.flags[own] | links.flags[onward])
        one[pairs] = np.arange(len(pairs))
        return _Paths(start[one], end[one], shares, flags)


class _IdCodes:
    """One numbering of the identifiers in all the steps."""

    def __init__(self) -> None:
        self._codes, self._next = {"": _NONE}, count(1)

    def codes(self, ids: Objects) -> Ints:
        return np.fromiter(map(self._codes.setdefault, ids, self._next), np.int64, len(ids))

    def ids(self, codes: Ints) -> Objects:
        return objects(self._codes)[np.searchsorted(list(self._codes.values()), codes)]


def compose(history: History, start: Vintage, end: Vintage) -> Table:
    """The crosswalk from `start` to `end`, which may be the earlier of the two.

    Weights multiply along a path and add up over paths, as if each step were applied in turn.
    The share of a predecessor that ended on the way is a `retired` row with that weight.
    """
    first, last = history.vintages.index(start), history.vintages.index(end)
    if last == first + 1:
        return crosswalk_to(history, end)
    forward, id_codes = first < last, _IdCodes()
    between = history.vintages[min(first, last) + 1 : max(first, last) + 1]
    own = id_codes.codes(history.members(start))
    paths = _Paths(own, own, np.ones((len(own), 3)), np.zeros(len(own), int))
    between = between if forward else between[::-1]
    for vintage, links in zip(between, steps(history, between), strict=True):
        paths = paths.followed_by(_links(links, vintage, id_codes, forward))
        checkpoint(0.8 / len(between))
    new = np.setdiff1d(id_codes.codes(history.members(end)), paths.end)
    returns = history.rows(REINSTATEMENTS, "vintage", [each.label for each in between if forward])
    back = id_codes.codes(texts(returns, "stable_id"))
    paths = _Paths(
        np.append(paths.start, np.full(len(new), _NONE)),
        np.append(paths.end, new),
        np.vstack([paths.shares, np.full((len(new), 3), np.nan)]),
        np.append(paths.flags, np.where(np.isin(new, back), _RETURNED, 0)),
    )
    keys = (stored_keys(history, vintage, vintage.key_fields) for vintage in (start, end))
    held = held_ids(history, end if forward else start).tolist()
    return in_order(with_keys(_table(paths, id_codes, start, end, held), *keys))


def _links(links: Table, vintage: Vintage, id_codes: _IdCodes, forward: bool) -> _Paths:
    """The links of one step, and one from _NONE to _NONE, along which ended shares go on."""
    links = in_order(links)  # so that sums are made in one order
    old, new = (id_codes.codes(texts(links, f"{side}_id")) for side in ("predecessor", "successor"))
    weight, old_to_new, new_to_old = (
        np.where(links[name].null, np.nan, links[name].values)
        for name in ("weight", "old_to_new", "new_to_old")
    )
    unmeasured = (old == new) & np.isnan(new_to_old)
    if vintage.report["geometry_kind"] != "points":
        # A feature that was carried over has no ratios, and must not blank those of other years.
        for ratio in (old_to_new, new_to_old):
            ratio[(old == new) & np.isnan(ratio)] = 1.0
    event = texts(links, "event")
    if not forward:
        old, new, old_to_new, new_to_old = new, old, new_to_old, old_to_new
        # A duplicate had no area of its own to give back.
        weight = np.where(event == ABSORBED, 0.0, np.nan_to_num(old_to_new, nan=1.0))
        # One that annexed others in a late decision has no ratio: its share is the rest.
        annexed = np.bincount(old, weight * (event == event_names.ANNEXED))[old]
        weight = np.where(unmeasured, np.maximum(1 - annexed, 0), weight) + _TINY
        weight[(new == _NONE)] = np.where(np.bincount(old)[old] == 1, 1.0, 0.0)[new == _NONE]
        with np.errstate(invalid="ignore"):
            weight = np.round(weight / np.bincount(old, weight)[old], 11)
    flags = apply(lambda word: (_FORWARD if forward else _BACKWARD).get(word, 0), event).astype(int)
    flags |= np.where(texts(links, "decided_by") == event_names.BY_REVIEW, _REVIEWED, 0)
    shares = np.column_stack([np.nan_to_num(weight, nan=1.0), old_to_new, new_to_old])
    rows = (old != _NONE) & ((new != _NONE) | (shares[:, 0] > 0))
    return _Paths(
        np.append(old[rows], _NONE),
        np.append(new[rows], _NONE),
        np.vstack([shares[rows], [1.0, np.nan, np.nan]]),
        np.append(flags[rows], 0),
    )


def _table(
    paths: _Paths, id_codes: _IdCodes, start: Vintage, end: Vintage, held: list[str]
) -> Table:
    """A path is ambiguous if its later vintage has the identifier `held` in a carried case."""
    old, new = id_codes.ids(paths.start), id_codes.ids(paths.end)
    group, event = _events(paths)
    partly = (paths.end == _NONE) & (np.bincount(paths.start)[paths.start] > 1)
    linked = (paths.start != _NONE) & (paths.end != _NONE)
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
        "decided_by": np.where(paths.flags & _REVIEWED, event_names.BY_REVIEW, np.array(None)),
        "event_id": labels("e", group_hashes(rows, group, len(group)))[group],
        "note": np.where(partly, "This share of it ended on the way.", np.array(None)),
    }
    return Table.of(LINKS.fields, values, len(old))


def _events(paths: _Paths) -> tuple[Ints, Objects]:
    """Each connected set of links is one event, named by its shape.

    A feature that lives on through an annexation or a detachment joins no links into one event.
    """
    size = len(paths.start)
    ended, new = paths.end == _NONE, paths.start == _NONE
    alone = -1 - np.arange(size)
    same, involved = paths.start == paths.end, paths.flags & _LIVES_ON > 0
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
    shape = paths.flags & (_SPLIT | _MERGED)
    tests = {
        event_names.RETIRED: ended,
        event_names.CREATED: new & (paths.flags & _RETURNED == 0),
        event_names.REINSTATED: (new | single & same) & (paths.flags & _RETURNED > 0),
        event_names.RETAINED: single & same & (paths.flags & _CHANGED == 0),
        event_names.CHANGED: single & same,
        event_names.REORGANIZED: from_lasting & to_lasting,
        event_names.ANNEXED: to_lasting,
        event_names.DETACHED: from_lasting,
        event_names.SPLIT: (parents == 1) & ((children > 1) | (shape == _SPLIT)),
        event_names.MERGED: (children == 1) & ((parents > 1) | (shape == _MERGED)),
    }
    return group, np.select(list(tests.values()), list(tests), event_names.REORGANIZED).astype(
        object
    )
