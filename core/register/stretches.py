"""The history of features: a row for each stretch of vintages in which one did not change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import shapely

from ..data.arrays import Ints, Mask, Objects, factorize, objects
from ..data.progress import checkpoint, note, phase
from ..data.table import Column, Field, Geometry, Table
from ..geometry.delivery import prepare
from ..geometry.reprojector import Reprojector
from ..vintage.event_names import AMBIGUOUS, ANNEXED, CHANGED, RETAINED
from ..vintage.outputs.shape_edits import changed_heights, is_reversed
from .columns import ABSORBED, HISTORY_FIELDS, LINKS
from .field_history import EraFields, changed_values
from .history import History, Layer, Vintage, among, joined, texts

_LEAST_MOVE = 0.01  # metres
_TOLERANCES = 3  # a boundary that moved by more than so many was redrawn, and is not just noisy
_EVENT_COLUMNS = replace(
    LINKS, fields=tuple(map(Field, ("to_vintage", "event", "successor_id"))), earlier=()
)


def stretches(history: History, ids: Collection[str] | None, reprojector: Reprojector) -> Table:
    """The rows of `extracthistory` for these identifiers, or for None of all features.

    They are sorted by identifier, then by time. Each has the shape and the values that its last
    vintage shows, in the CRS of the register's latest vintage and under the latest field names.
    """
    fields, parts = EraFields(history), []
    for number, era in enumerate(history.eras):
        found = history.versions(era, ids)
        parts.append(replace(found, layer=fields.renamed(found.layer, number)))
        checkpoint(0.4 / len(history.eras))
    parts.reverse()  # the latest decides the CRS, and the order of the fields
    every = joined([part.layer for part in parts], reprojector)
    first, last = (np.concatenate([getattr(p, end) for p in parts]) for end in ("first", "last"))

    # Each version is compared with the one before it, if the same feature has one.
    features = _feature_ranks(every)
    order = np.lexsort([first, features])
    follows = np.append(False, features[order[1:]] == features[order[:-1]])[: len(order)]
    old, new = order[np.flatnonzero(follows) - 1], order[follows]
    changed = np.full(len(order), "", object)
    changed[new] = changed_values([p.layer.table for p in parts], old, new, first[new], fields)
    events = _events(history, ids, every.ids, first)
    unbroken = last[old] + 1 == first[new]
    moved = _moved(history, every.geometry, (old, new), first[new], events[new], reprojector)
    events[new[unbroken & ~moved & (events[new] == CHANGED)]] = RETAINED
    begins = np.ones(len(order), bool)
    begins[new] = ~unbroken | moved | (changed[new] != "")

    starts, ends = order[begins[order]], order[np.append(begins[order], True)[1:]]
    labels = {each.position: each.label for each in history.vintages}
    days = dict(zip(labels, first_days(history.vintages), strict=True))
    since, until = first[starts].tolist(), (last[ends] + 1).tolist()
    values = {
        "stable_id": every.ids[starts],
        "from_vintage": objects(map(labels.get, since)),
        "to_vintage": objects(map(labels.get, until)),
        "valid_from": objects(map(days.get, since)),
        "valid_to": objects(map(days.get, until)),
        "event": events[starts],
        "changed_fields": changed[starts],
    }
    ours = Table.of(HISTORY_FIELDS, values, len(starts))
    # A field that the source dropped on the way keeps the value that it had.
    columns = (c.take(np.where(c.null[ends], starts, ends)) for c in every.table.columns)
    return Table(tuple(columns), every.geometry.take(ends), history.dataset_id).extended(ours, True)


def first_days(vintages: Sequence[Vintage]) -> list[str]:
    """The day from which each holds, in ISO form. They never run backwards.

    A vintage without a date holds from the day of its commit, or of the next one with a date.
    """
    days, following = [], date.max.isoformat()
    for vintage in reversed(vintages):
        if period := vintage.period:
            following = period.first.isoformat()
        days.append(following if period else min(vintage.committed_at[:10], following))
    if not all(vintage.period for vintage in vintages):
        note("A vintage that has no date is shown from the day on which it was committed.")
    return list(np.maximum.accumulate(objects(reversed(days))))


def _feature_ranks(layer: Layer) -> Ints:
    """The order of the identifiers. One that waits for its own is known by its shape, and last."""
    ranks = Column.of(Field("id"), layer.ids).text.ranks().astype(np.int64)
    waiting = ranks < 0
    shapes = objects(wkb or b"" for wkb in layer.geometry.wkb[waiting])
    ranks[waiting] = len(ranks) + np.unique(shapes, return_inverse=True)[1]
    return ranks


def _events(history: History, ids: Collection[str] | None, own: Objects, first: Ints) -> Objects:
    """What happened to each of the identifiers `own` in the vintage at the position `first`."""
    links = history.rows(_EVENT_COLUMNS, None if ids is None else "successor_id", ids or ())
    # What a feature took in has an event of its own.
    links = links.take(~among(texts(links, "event"), (RETAINED, ANNEXED, ABSORBED)))
    position = {each.label: each.position for each in history.vintages}
    places = map(position.get, texts(links, "to_vintage"))
    marks = zip(texts(links, "successor_id"), places, strict=True)
    told = dict(zip(marks, texts(links, "event"), strict=True))
    events = objects(told.get(mark, RETAINED) for mark in zip(own, first.tolist(), strict=True))
    events[first == history.vintages[0].position] = None
    events[~own.astype(bool)] = AMBIGUOUS
    return events


def _moved(
    history: History,
    geometry: Geometry,
    pairs: tuple[Ints, Ints],
    positions: Ints,
    events: Objects,
    reprojector: Reprojector,
) -> Mask:
    """Whether the shape of each pair of versions differs by more than the noise of an export.

    A large plot is still `retained` when a corner moves by a metre, but its history shows that.
    So it does a line that was reversed, and a new height.
    """
    old, new = pairs
    moved = np.asarray(geometry.wkb[old] != geometry.wkb[new], bool)
    doubtful = np.flatnonzero(moved & (events == RETAINED))
    if not len(doubtful):
        return moved
    reports = {each.position: each.report for each in history.vintages}
    codes, distinct = factorize(positions[doubtful])
    noise = np.array([_noise(reports[position]) for position in distinct.tolist()])[codes]
    raised, _, _ = changed_heights(
        geometry.wkb[old[doubtful]], geometry.wkb[new[doubtful]], reprojector
    )
    shapes = np.isfinite(noise)
    moved[doubtful] = False
    if shapes.any():
        sides = [Table((), geometry.take(ends[doubtful[shapes]])) for ends in pairs]
        with phase(0.2):
            before, after = (
                each.shapes.geometries for each in prepare(sides, None, reprojector)[1]
            )
        redrawn = ~(shapely.hausdorff_distance(before, after) <= noise[shapes])
        lines = ~redrawn & (shapely.get_dimensions(after) == 1)
        redrawn[lines] = is_reversed(before[lines], after[lines])
        moved[doubtful[shapes]] = redrawn
    moved[doubtful[raised]] = True
    return moved


def _noise(report: Mapping[str, Any]) -> float:
    """How far a retained shape may move unseen. A point that really moved is never retained."""
    if report.get("geometry_kind") == "points":
        return np.inf
    return max(_LEAST_MOVE, _TOLERANCES * float(report.get("tolerance") or 0))
