"""Where a crosswalk sends whole rows. Unlike a figure, a row cannot be shared out by weight."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, sort_order
from ..data.errors import FeatureIdentityError, some_of
from ..data.figures import numbers
from ..data.table import Column, Table
from ..vintage.event_names import AMBIGUOUS, RETIRED, SPLIT
from .columns import NO_CODE, NO_WEIGHT, OUTSIDE, WEIGHTED_BY
from .link_weights import refuse
from .rekey_columns import EACH, UNRESOLVED

_DIGITS = 6  # pieces whose weights agree to this many digits are equally large
_LEAST_WHOLE = 0.98  # a spreadsheet may have kept two decimals of each weight


@dataclass(frozen=True, eq=False)
class Routes:
    """A route leads from an old code to a new one. A code that has no route has a `reason`."""

    codes: Objects  # the old codes, sorted
    reason: Objects  # per old code, or ""
    code: Ints  # per route, its place in `codes`. Routes are sorted by it, then by `successor`
    successor: Objects
    event: Objects  # None where the crosswalk tells of no events


def routes_of(crosswalk: Table, old: Column, new: Column, on_split: str) -> Routes:
    """The routes from the column `old` of a crosswalk to its column `new`."""
    # Without these columns, the codes are all that tells the features apart.
    old_id, new_id = crosswalk.find("predecessor_id") or old, crosswalk.find("successor_id") or new
    weights = crosswalk.find("weight")
    weight = np.full(len(old), np.nan) if weights is None else numbers(weights, "CROSSWALK")
    rows = np.flatnonzero(~old.text.blank & _of_one_step(crosswalk, old, old_id))
    code, feature, piece = (column.text.take(rows).ranks() for column in (old, old_id, new_id))
    order = sort_order(code, piece, new.text.take(rows).ranks(), feature)
    rows, code, feature, piece = rows[order], code[order], feature[order], piece[order]
    codes = old.text.values(rows[np.unique(code, return_index=True)[1]])
    event, weight = _events(crosswalk)[rows], weight[rows].round(_DIGITS)

    def per_code(links: Mask | Floats) -> Floats:
        return np.bincount(code, links, len(codes)).astype(float)

    is_first = _firsts(combine(code, piece))  # a lookup of finer zones repeats a pair
    is_split = per_code(is_first) > 1
    is_shared = per_code(_firsts(combine(code, feature))) > 1
    is_open = (per_code(event == AMBIGUOUS) > 0) | (is_shared & is_split)
    if crosswalk.find("event") is not None:
        refuse(
            codes[~is_open & (per_code(weight) < _LEAST_WHOLE) & (per_code(piece >= 0) > 0)],
            "lacks some of the pieces of",
        )

    has_ground = crosswalk.find(WEIGHTED_BY.name) is not None
    is_same = old_id.text.values(rows) == new_id.text.values(rows)
    lives_on = is_same & np.not_equal(event, np.array(None)) & (not has_ground)
    must_choose = is_split & (per_code(lives_on) == 0) & (on_split != EACH)
    if on_split == EACH:
        taken = is_first & ((piece >= 0) | ~is_split[code])
    else:
        # A feature that lives on keeps its rows, however much was detached from it.
        best = sort_order(code, ~lives_on, -np.nan_to_num(weight), piece < 0, piece)
        taken = np.zeros(len(rows), bool)
        taken[best[_firsts(code[best])]] = True

    reasons = {
        AMBIGUOUS: is_open,
        SPLIT: must_choose & (on_split == UNRESOLVED),
        NO_WEIGHT: must_choose & (per_code(np.isnan(weight)) > 0),
        OUTSIDE if has_ground else RETIRED: per_code(taken & (piece < 0)) > 0,
        NO_CODE: per_code(taken & new.text.blank[rows]) > 0,
    }
    reason = np.select(list(reasons.values()), list(reasons), "").astype(object)
    taken &= (reason == "")[code]
    # Pieces may have one code in `new`, and a row is not copied onto it twice.
    taken[taken] = _firsts(combine(code[taken], new.text.codes[rows[taken]]))
    return Routes(codes, reason, code[taken], new.text.values(rows[taken]), event[taken])


def newcomers(crosswalk: Table) -> Routes:
    """Routes from each of today's identifiers to itself, for rows that have one already."""
    ids, event = crosswalk["successor_id"].text, _events(crosswalk)
    rows = np.flatnonzero(~ids.blank)
    rows = rows[sort_order(ids.ranks()[rows], crosswalk["event"].text.ranks()[rows])]
    rows = rows[_firsts(ids.codes[rows])]
    codes = ids.values(rows)
    return Routes(codes, np.full(len(rows), "", object), np.arange(len(rows)), codes, event[rows])


def _events(crosswalk: Table) -> Objects:
    column = crosswalk.find("event")
    if column is None:
        return np.full(len(crosswalk), None)
    return column.text.map(str.casefold).values(blank=None)


def _firsts(codes: Ints) -> Mask:
    """Whether each item is the first to have its code."""
    firsts = np.zeros(len(codes), bool)
    firsts[np.unique(codes, return_index=True)[1]] = True
    return firsts


def _of_one_step(crosswalk: Table, old: Column, old_id: Column) -> Mask:
    """The rows to use. A crosswalk may lead from several vintages, but only to one.

    Where a feature is in several of them, the rows of the one with its fewest pieces count. That
    is the latest, since later vintages know nothing of what was detached before.
    """
    ends, starts = crosswalk.find("to_vintage"), crosswalk.find("from_vintage")
    if ends is not None and len(ends.text.distinct) > 1:
        raise FeatureIdentityError(
            "CROSSWALK_INVALID",
            f"CROSSWALK leads to several vintages: {some_of(sorted(ends.text.distinct))}. Use "
            "composecrosswalk to get one that leads to today's.",
        )
    if starts is None or len(starts.text.distinct) < 2:
        return np.ones(len(crosswalk), bool)
    feature, vintage = combine(old.text.codes, old_id.text.codes), starts.text.ranks()
    step = combine(feature, vintage)
    order = sort_order(feature, np.bincount(step)[step], -vintage)
    return np.isin(step, step[order[_firsts(feature[order])]])
