"""Whole numbers that still add up."""

from collections.abc import Sequence

import numpy as np

from ..data.arrays import Floats, Ints, combine, components, ranges, sort_order
from ..data.errors import FeatureIdentityError
from .moves import Moves, added

_MOST = 1e15


def round_sums(
    moved: Floats, left: Floats, moves: Moves, places: Ints, groups: Ints, row_ranks: Ints
) -> tuple[Floats, Floats]:
    """One field's figures, each rounded up or down: per output row, and left over per input row.

    Zones that exchange figures keep their total among themselves, and so does each group.
    `places` and `groups` are as for `Moves.of`. `row_ranks` breaks ties among input rows.
    """
    if np.nansum(np.abs(moved)) + np.nansum(np.abs(left)) >= _MOST:
        raise FeatureIdentityError(
            "NUMBER_INVALID",
            "A field's figures add up to more than 15 digits, which ROUND_SUMS cannot keep exact. "
            "Give them in thousands or millions, or leave ROUND_SUMS off.",
        )
    count, real = len(moved), moves.weight > 0
    source = count + combine(places, groups)
    nodes = components(count + len(left), moves.output[real], source[moves.row[real]])
    exchange = np.append(nodes[:count], nodes[source])
    group = np.append(groups[moves.row[moves.first]], groups)
    is_left = np.arange(len(group)) >= count
    rank = np.append(np.arange(count), row_ranks)
    rounded = _in_levels(np.append(moved, left), [group, exchange, is_left.astype(int), rank])
    return rounded[:count], rounded[count:]


def _in_levels(values: Floats, levels: Sequence[Ints]) -> Floats:
    """Each level divides the whole totals of the one above, by the largest remainders."""
    exact = np.nan_to_num(values)
    above = combine(levels[0])
    totals = np.rint(added(exact, above, int(above.max(initial=-1)) + 1))
    for level in levels[1:]:
        cell = combine(above, level)
        parent = above[np.unique(cell, return_index=True)[1]]
        amounts = added(exact, cell, len(parent))
        whole = np.floor(amounts)
        spare = totals - np.bincount(parent, whole, len(totals))
        order = sort_order(parent, (whole - amounts).round(7))  # ties stay in the cells' order
        place = ranges(np.zeros(len(totals), int), np.bincount(parent, minlength=len(totals)))
        whole[order] += place < spare[parent[order]]
        above, totals = cell, whole
    return np.where(np.isnan(values), np.nan, totals[above])
