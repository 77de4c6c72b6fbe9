"""A crosswalk is mostly rows that say "nothing happened". Those are rebuilt, not stored."""

from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from ..data.arrays import Objects, combine, factorize, objects
from ..data.table import Column, Table, stacked
from ..vintage.event_names import AMBIGUOUS, RETAINED, kept_event_ids
from ..vintage.keys import Key
from .columns import LINKS, table_of
from .history import History, Layer, Vintage, among, before, texts
from .open_cases import case_links, open_cases, repeated

_MEASURES = ("old_to_new", "new_to_old", "area_delta", "weight")
_ALIKE = (*_MEASURES, "decided_by", "case_id", "changed_fields", "note", "evidence")


def as_stored(crosswalk: Table) -> Table:
    """A match's crosswalk under the columns of the stored one."""
    return Table(tuple(crosswalk[field.name].converted(field) for field in LINKS.fields))


def usual_link(crosswalk: Table) -> dict[str, Any]:
    """What most of the `retained` rows have in common. The lowest identifier breaks a tie."""
    rows = np.flatnonzero(crosswalk["event"].values == RETAINED)
    if not len(rows):
        return dict.fromkeys(_ALIKE)
    alike = Table(tuple(crosswalk.require(_ALIKE)))
    parts = (part[rows] for column in alike.columns for part in (column.values, column.null))
    kinds = combine(
        np.zeros(len(rows), int), *(factorize(part)[0] for part in parts if np.any(part != part[0]))
    )
    counts = np.bincount(kinds)[kinds]
    usual = rows[counts == counts.max()]
    return alike.take(usual[[np.argmin(crosswalk["predecessor_id"].values[usual])]]).rows()[0]


def without_plain(
    crosswalk: Table, vintage: Vintage, label_before: str, old: Layer, new: Layer
) -> Table:
    """The rows to store, in order: all but those that would be rebuilt with the same values."""
    rows = np.flatnonzero(crosswalk["event"].values == RETAINED)
    ids = crosswalk["successor_id"].values[rows]
    keys = {
        "predecessor_key": _keys_of(ids, old, vintage.previous_key_fields),
        "successor_key": _keys_of(ids, new, vintage.key_fields),
    }
    same = np.ones(len(rows), bool)
    for rebuilt in _plain(ids, vintage, label_before, keys).columns:
        real = crosswalk[rebuilt.name].take(rows)
        same &= (real.values == rebuilt.values) & (real.null == rebuilt.null)
    return in_order(crosswalk.take(np.delete(np.arange(len(crosswalk)), rows[same])))


def _keys_of(ids: Objects, layer: Layer, fields: tuple[str, ...]) -> Objects:
    """The source's code of each of these features. "" where it has none, or is not in `layer`."""
    keys = Key.of(layer.table, fields).texts(np.arange(len(layer.ids)))
    return np.append(keys, "")[layer.rows_of(ids)]


def step(history: History, vintage: Vintage) -> Table:
    """Every link that leads to a vintage from the one before. Rebuilt rows have no keys."""
    previous = before(history, vintage)
    if previous is None:
        return table_of(LINKS)
    stored = history.rows(LINKS, "to_vintage", [vintage.label])
    cases = open_cases(history, vintage)
    cases = cases.take(texts(cases, "vintage") != vintage.label)
    again = previous.label, vintage.label, vintage.run_id
    stored = stacked([stored, repeated(case_links(history, cases), cases, *again)])
    members = history.members(vintage)
    old = texts(stored, "predecessor_id")
    kept = (old == texts(stored, "successor_id")) | (texts(stored, "event") == AMBIGUOUS)
    unmentioned = set(history.members(previous)) - set(old[kept])
    return stacked([stored, _plain(members[among(members, unmentioned)], vintage, previous.label)])


def crosswalk_to(history: History, vintage: Vintage) -> Table:
    """The crosswalk that was committed with a vintage, whole."""
    links, previous = step(history, vintage), before(history, vintage)
    old = stored_keys(history, previous, vintage.previous_key_fields) if previous else {}
    return in_order(with_keys(links, old, stored_keys(history, vintage, vintage.key_fields)))


def in_order(links: Table) -> Table:
    """The links sorted by predecessor, then by successor."""
    ranks = [links[name].text.ranks() for name in ("successor_id", "predecessor_id")]
    return links.take(np.lexsort(ranks))


def stored_keys(history: History, vintage: Vintage, fields: tuple[str, ...]) -> dict[str, str]:
    """The source's code in `fields`, by identifier, of each feature that has one."""
    return keys_by_id(history.columns(vintage, fields), fields) if fields else {}


def keys_by_id(layer: Layer, fields: tuple[str, ...]) -> dict[str, str]:
    """As `stored_keys`, from a layer. Features that wait for an identifier are left out."""
    keys = Key.of(layer.table, fields).texts(np.arange(len(layer.ids)))
    rows = (keys != "") & layer.ids.astype(bool)
    return dict(zip(layer.ids[rows], keys[rows], strict=True))


def with_keys(links: Table, old: dict[str, str], new: dict[str, str]) -> Table:
    """The links with their NULL keys filled in from `old` and `new`, which are by identifier."""
    columns = {column.name: column for column in links.columns}
    for side, keys in (("predecessor", old), ("successor", new)):
        own = columns[f"{side}_key"]
        found = objects(map(keys.get, links[f"{side}_id"].values, repeat("")))
        columns[own.name] = Column.of(own.field, np.where(own.null, found, own.values))
    return replace(links, columns=tuple(columns.values()))


def _plain(
    ids: Objects, vintage: Vintage, label_before: str, keys: dict[str, Objects] | None = None
) -> Table:
    values = {
        **dict.fromkeys(_ALIKE),
        **vintage.plain_link,
        "from_vintage": label_before,
        "to_vintage": vintage.label,
        "event": RETAINED,
        "predecessor_id": ids,
        "successor_id": ids,
        "run_id": vintage.run_id,
        "event_id": kept_event_ids(ids, label_before, vintage.label),
        "predecessor_key": None,
        "successor_key": None,
        **(keys or {}),
    }
    return Table.of(LINKS.fields, values, len(ids))
