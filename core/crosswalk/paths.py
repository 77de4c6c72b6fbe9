"""Following each feature of one vintage through a register's links, forward or backward in time.

A path jumps from one stored link to the next, over all the vintages in which nothing happened to
its feature. So the work grows with the changes, and not with the number of vintages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, objects, ranges, sort_order
from ..data.progress import checkpoint
from ..data.table import Column, Field, Table, stacked
from ..data.text import apply
from ..register.columns import ABSORBED, LINKS, REINSTATEMENTS
from ..register.history import History, Vintage, among, texts, up_to
from ..register.stored_links import step
from ..vintage import event_names

NONE = 0  # the code of "", where a link has no predecessor or no successor
CHANGED, SPLIT, MERGED, REVIEWED, RETURNED, LIVES_ON = 1, 2, 4, 8, 16, 32
_FLAGS = {
    event_names.CHANGED: CHANGED,
    event_names.REORGANIZED: SPLIT | MERGED,
    event_names.REINSTATED: RETURNED,
}
_FORWARD = _FLAGS | {event_names.SPLIT: SPLIT, event_names.MERGED: MERGED, ABSORBED: MERGED}
_FORWARD |= {event_names.ANNEXED: MERGED | LIVES_ON, event_names.DETACHED: SPLIT | LIVES_ON}
_BACKWARD = _FLAGS | {event_names.SPLIT: MERGED, event_names.MERGED: SPLIT, ABSORBED: SPLIT}
_BACKWARD |= {event_names.ANNEXED: SPLIT | LIVES_ON, event_names.DETACHED: MERGED | LIVES_ON}
_TINY = 1e-12  # shares out evenly among links that have no area in common
_SHARES = ("weight", "old_to_new", "new_to_old")
_READ = ("to_vintage", "event", "predecessor_id", "successor_id", "decided_by", *_SHARES)
_COLUMNS = replace(LINKS, fields=tuple(f for f in LINKS.fields if f.name in _READ), earlier=())


@dataclass(frozen=True)
class Paths:
    """From one identifier to another, each given by its code."""

    start: Ints
    end: Ints
    shares: Floats  # rows of weight, old_to_new, new_to_old
    flags: Ints  # what happened along the way
    time: Ints  # of a link, the number of its step; of a path, that of the next step to take

    @classmethod
    def staying(cls, codes: Ints, time: Ints | int = 0, flags: Ints | int = 0) -> "Paths":
        """From each of these identifiers to itself."""
        zeros = np.zeros(len(codes), np.int64)
        return cls(codes, codes, np.ones((len(codes), 3)), zeros + flags, zeros + time)

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def take(self, rows: Ints | Mask) -> "Paths":
        return Paths(*(values[rows] for values in vars(self).values()))

    def added_up(self) -> "Paths":
        """One path for all that have the same start, end and time."""
        same = combine(self.start, self.end, self.time)
        size = int(same.max(initial=-1)) + 1
        shares, flags, one = np.zeros((size, 3)), np.zeros(size, int), np.zeros(size, int)
        np.add.at(shares, same, self.shares)
        np.bitwise_or.at(flags, same, self.flags)
        one[same] = np.arange(len(same))
        return replace(self.take(one), shares=shares, flags=flags)


def paths_between(history: History, start: Vintage, end: Vintage) -> tuple[Paths, Objects]:
    """The paths from the features of `start` to those of `end`, and the identifier of each code.

    A feature of `end` that no path leads to has one from `NONE`.
    """
    forward = start.position < end.position
    early, late = (start, end) if forward else (end, start)
    between = up_to(history, late)[len(up_to(history, early)) :]
    steps = {each.label: n for n, each in enumerate(between if forward else between[::-1])}
    stored, returns = _links_in(history, between), history.rows(REINSTATEMENTS, "vintage", steps)
    named = [texts(stored, "predecessor_id"), texts(stored, "successor_id")]
    named += [texts(returns, "stable_id"), history.members(start), history.members(end)]
    ids, (old, new, returned, first, last) = _coded(named)
    checkpoint(0.4)

    # A feature that both went and came back between the two passes through as itself.
    away = among(texts(returns, "ended_in"), steps)
    went, came = (_steps_of(returns.take(away), name, steps) for name in ("ended_in", "vintage"))
    absences = Paths.staying(np.tile(returned[away], 2), np.append(went, came), RETURNED)
    links = _as_links(stored, old, new, steps, absences, forward)
    paths = _followed(Paths.staying(np.sort(first)), links, len(steps))
    if between and between[-1].report["geometry_kind"] == "points":
        paths.shares[:, 1:] = np.nan

    came_new = np.setdiff1d(last, paths.end)
    fresh = Paths.staying(came_new, 0, RETURNED * (np.isin(came_new, returned) & forward))
    fresh = replace(fresh, start=np.full(len(came_new), NONE), shares=fresh.shares * np.nan)
    return Paths.joined([paths, fresh]), ids


def _links_in(history: History, vintages: Sequence[Vintage]) -> Table:
    """The stored links, with those left out too where they say more than that nothing changed."""
    telling = [each for each in vintages if not _says_nothing(each)]
    labels = {each.label for each in vintages} - {each.label for each in telling}
    whole = (Table(tuple(step(history, each).require(_READ))) for each in telling)
    return stacked([history.rows(_COLUMNS, "to_vintage", labels), *whole])


def _says_nothing(vintage: Vintage) -> bool:
    link = vintage.plain_link
    is_whole = all(link.get(name) in (1, None) for name in _SHARES)
    return is_whole and link.get("decided_by") != event_names.BY_REVIEW


def _coded(named: list[Objects]) -> tuple[Objects, list[Ints]]:
    """The identifiers in sorted order, so that sums are made in one order, and each one's place."""
    every = np.concatenate(named)
    codes = Column.of(Field("id"), every).text.ranks().astype(np.int64) + 1
    ids = np.full(codes.max(initial=0) + 1, "", object)
    ids[codes] = every
    return ids, np.split(codes, np.cumsum([len(part) for part in named[:-1]]))


def _steps_of(rows: Table, label_column: str, steps: dict[str, int]) -> Ints:
    return apply(steps.get, texts(rows, label_column)).astype(np.int64)


def _as_links(
    stored: Table, old: Ints, new: Ints, steps: dict[str, int], absences: Paths, forward: bool
) -> Paths:
    """The stored links as they are followed. A feature whose case is carried passes through."""
    time, event, count = _steps_of(stored, "to_vintage", steps), texts(stored, "event"), len(steps)
    subject = np.where(old == NONE, new, old) * count + time
    passing = np.append(
        subject[event == event_names.AMBIGUOUS], absences.start * count + absences.time
    )
    shares = np.column_stack([np.where(c.null, np.nan, c.values) for c in stored.require(_SHARES)])
    flags = apply(lambda word: (_FORWARD if forward else _BACKWARD).get(word, 0), event).astype(int)
    flags |= np.where(texts(stored, "decided_by") == event_names.BY_REVIEW, REVIEWED, 0)
    kept = ~np.isin(subject, passing)
    links = Paths.joined([Paths(old, new, shares, flags, time).take(kept), absences])
    event = np.append(event[kept], objects([event_names.REINSTATED] * len(absences.start)))

    # One that only took in others, or gave up a piece, lives on even if no link says so.
    lasting = []
    for ends, words in (
        (links.end, (ABSORBED, event_names.ANNEXED)),
        (links.start, (event_names.DETACHED,)),
    ):
        places, beside = ends * count + links.time, among(event, words)
        lasting.append(np.setdiff1d(places[beside & (ends != NONE)], places[~beside]))
    implied = Paths.staying(*np.divmod(np.union1d(*lasting), max(count, 1)))
    links = Paths.joined([links, implied])
    event = np.append(event, objects([event_names.RETAINED] * len(implied.start)))

    order = sort_order(links.time, links.start, links.end)
    links, event = links.take(order), event[order]
    # A feature from outside a coverage has no ratios, and must not blank those of other years.
    stays = links.start == links.end
    unmeasured = stays & np.isnan(links.shares[:, 2])
    links.shares[stays[:, None] & np.isnan(links.shares)] = 1.0
    links = links if forward else _reversed(links, event, unmeasured)
    links.shares[:, 0] = np.nan_to_num(links.shares[:, 0], nan=1.0)
    return links.take((links.start != NONE) & ((links.end != NONE) | (links.shares[:, 0] > 0)))


def _reversed(links: Paths, event: Objects, unmeasured: Mask) -> Paths:
    """From successor to predecessor, each weighted by the share of the successor that it gave."""
    start, end, (_, new_to_old, old_to_new) = links.end, links.start, links.shares.T
    own = combine(start, links.time)
    # A duplicate had no area of its own to give back.
    weight = np.where(event == ABSORBED, 0.0, np.nan_to_num(old_to_new, nan=1.0))
    # One that annexed others in a late decision has no ratio: its share is the rest.
    annexed = np.bincount(own, weight * (event == event_names.ANNEXED))[own]
    weight = np.where(unmeasured, np.maximum(1 - annexed, 0), weight) + _TINY
    weight[end == NONE] = np.where(np.bincount(own)[own] == 1, 1.0, 0.0)[end == NONE]
    with np.errstate(invalid="ignore"):
        weight = np.round(weight / np.bincount(own, weight)[own], 11)
    shares = np.column_stack([weight, old_to_new, new_to_old])
    return replace(links, start=start, end=end, shares=shares)


def _followed(paths: Paths, links: Paths, step_count: int) -> Paths:
    """Weights multiply along a path, and add up over the paths between the same two ends."""
    span = step_count + 1
    links = links.take(sort_order(links.start, links.time, links.end))
    places = np.append(links.start * span + links.time, np.iinfo(np.int64).max)
    arrived = [paths.take(np.zeros(len(paths.start), bool))]
    while len(paths.start):
        onward = np.searchsorted(places, paths.end * span + paths.time)
        goes_on = places[onward] // span == paths.end
        arrived.append(paths.take(~goes_on))
        onward = onward[goes_on]
        counts = np.searchsorted(places, places[onward], "right") - onward
        own = paths.take(np.repeat(np.flatnonzero(goes_on), counts))
        link = links.take(ranges(onward, counts))
        shares, flags = own.shares * link.shares, own.flags | link.flags
        paths = Paths(own.start, link.end, shares, flags, link.time + 1).added_up()
        checkpoint()
    paths = Paths.joined(arrived)
    return replace(paths, time=np.zeros_like(paths.time)).added_up()
