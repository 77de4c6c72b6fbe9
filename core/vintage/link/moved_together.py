"""Neighbours that moved together are judged together: linked as a row, or held as one case.

This comes before any pass that goes by place, under which the identifiers would slide along.
"""

import numpy as np

from ...data.arrays import Floats, Ints, Mask, components, matching_rows
from ..event_names import BY_KEY
from ..measure.base import NEAR_MISS, Pairs, pair_codes
from ..measure.common_shifts import CommonShifts, Rows
from ..measure.lines import Lines
from ..measure.polygons import Polygons
from ..settings.options import EVIDENCE
from .pool import Pool

MIN_ROW = 3  # features, whose common shift is no chance
KEYED_LEEWAY = 4  # a row whose keys came along may have been stretched, or drawn by hand
_BY_KEY = "The same key, in a row of neighbours that moved together."
_BY_SHAPE = "The same shape, in a row of neighbours that moved together."


def link(pool: Pool) -> None:
    """Points and polygons."""
    if not isinstance(pool.measure, Lines):
        _link_rows(pool)


def link_lines(pool: Pool) -> None:
    """Lines side by side, once the network has vouched for all that it can."""
    if isinstance(pool.measure, Lines):
        _link_rows(pool)


def _link_rows(pool: Pool) -> None:
    measure, free = pool.measure, pool.events.pool
    copies = measure.partners.take(measure.identical(measure.partners.old, measure.partners.new))
    copies = copies.take(free[copies.old] & free[copies.new])
    free[copies.old] = free[copies.new] = False
    keyed = pool.features.lasting_keys if pool.options.key_role == EVIDENCE else None
    if keyed is not None and len(keyed[0]):
        _link_with_keys(pool, CommonShifts(measure, free), Pairs.apart(*keyed))
        free[keyed[0]] = free[keyed[1]] = False
        copies = copies.take(np.isin(copies.old, keyed[0], invert=True))
    _judge_by_shape(pool, CommonShifts(measure, free), copies)


def _link_with_keys(pool: Pool, shifts: CommonShifts, keyed: Pairs) -> None:
    """A row that was renumbered has its keys on its neighbours too, but its ends have stayed."""
    measure = pool.measure
    stayed = shifts.overlaid.take(measure.keeps_identifier(shifts.overlaid))
    keyed = keyed.take(stayed.look_up(keyed.old, keyed.new)[0] == 0)
    near = measure.distances(keyed.old, keyed.new) <= NEAR_MISS * measure.search_distance
    rows = shifts.among(pool.allowed(keyed.take(near)), KEYED_LEEWAY)
    moves = shifts.moves(rows.pairs)
    course = np.column_stack([rows.total(axis) for axis in moves.T])
    along = np.sum(measure.positions[rows.pairs.old] * course, axis=1)
    is_tail, is_head = -along == rows.most(-along), along == rows.most(along)

    def moved_ends(stayed: Pairs) -> Ints:
        tail = rows.total(is_tail & np.isin(rows.pairs.old, stayed.old, invert=True)) > 0
        head = rows.total(is_head & np.isin(rows.pairs.new, stayed.new, invert=True)) > 0
        return np.asarray(tail.astype(int) + head)

    # The tolerance may hide the move of one end, as in a row that was also stretched.
    close = stayed.take(
        np.minimum(stayed.old_to_new, stayed.new_to_old) >= pool.options.changed_ratio
    )
    moved = (moved_ends(stayed) > 0) & (moved_ends(close) == 2)
    is_row = rows.total() >= (2 if measure.has_ratios else MIN_ROW)
    pool.events.kin.append((rows.pairs.old[is_row], rows.pairs.old[rows.labels[is_row]]))
    rows = rows.take(moved & is_row)
    pairs = measure.ratios(rows.pairs.old, rows.pairs.new)
    _link(pool, pairs.take(pool.whole_wherever_drawn(pairs)), BY_KEY, _BY_KEY)


def _judge_by_shape(pool: Pool, shifts: CommonShifts, copies: Pairs) -> None:
    """A row must account for more features than their places do, and than any other shift does."""
    measure, options, rows = pool.measure, pool.options, shifts.search(copies)
    rows = rows.take(~_votes_conflict(pool, rows.pairs))
    rows = rows.take(rows.total() > 1)
    size, rival = rows.total(), _largest_rival(rows, len(pool.features))
    rows, size, rival = rows.take(size >= rival), size[size >= rival], rival[size >= rival]
    if not len(rows.pairs):
        return

    overlaid = shifts.overlaid
    in_place = overlaid.look_up(rows.pairs.old, rows.pairs.new)[0] > 0
    chain_length = _chain_lengths(rows, overlaid)
    slides = chain_length > 1
    is_polygon, has_slid = isinstance(measure, Polygons), rows.total(slides) > 0
    is_row = np.where(has_slid, size >= MIN_ROW - is_polygon, size >= MIN_ROW)
    is_row &= has_slid | (measure.has_ratios & (rows.total(chain_length) > 0))

    may_link = options.loose_ratio if measure.has_ratios else options.clear_margin
    sure = is_row & (size > rival) & (size >= MIN_ROW) & (may_link is not None)
    sure &= (
        2 * rows.total(slides & _fits_in_place(pool, shifts, rows.pairs)) < rows.total(slides) + 1
    )
    sure &= rows.total(np.isin(rows.pairs.old, copies.old)) == 0
    # Where most of a row still lies on itself, the shift is known, and only narrow members slide.
    slight = 2 * rows.total(in_place) > size
    unplaced = sure & ~slight
    sure[unplaced] = shifts.stand_alone(rows.take(unplaced))
    wanted = ~slight | (chain_length > 0)
    pairs = measure.ratios(rows.pairs.old[sure & wanted], rows.pairs.new[sure & wanted])
    _link(pool, pairs.take(pool.whole(pairs)), None, _BY_SHAPE)

    doubted = is_row & ~sure & np.where(slight, slides, has_slid | is_polygon)
    doubted &= in_place | (chain_length > 0) | np.isin(rows.pairs.old, copies.old, invert=True)
    labels = np.where(slight, rows.labels.max() + 1 + np.arange(len(slight)), rows.labels)
    pool.events.doubted_rows.append((rows.pairs.take(doubted), labels[doubted]))


def _chain_lengths(rows: Rows, overlaid: Pairs) -> Ints:
    """For each pair the length of its chain, or 0 if it is in none.

    A chain begins with a feature whose place is left empty. That one has moved into the place of
    a second, and so on, until the last has moved onto fresh ground.
    """
    pairs, count = rows.pairs, len(rows.pairs)
    first, found = matching_rows(pairs.new, overlaid.new)
    steps, second = matching_rows(
        pair_codes(rows.labels[first], overlaid.old[found]), pair_codes(rows.labels, pairs.old)
    )
    chains = Rows(pairs, components(count, first[steps], second))
    begins = chains.total(np.isin(pairs.old, overlaid.old, invert=True)) > 0
    ends = chains.total(np.isin(pairs.new, overlaid.new, invert=True)) > 0
    return np.where(begins & ends, chains.total(), 0)


def _link(pool: Pool, pairs: Pairs, by: str | None, evidence: str) -> None:
    pool.link(pairs, by, evidence)
    pool.events.moved_in_rows[pairs.new] = True


def _votes_conflict(pool: Pool, pairs: Pairs) -> Mask:
    distances = np.zeros(len(pairs))
    return pool.votes.conflict(pairs.old, pairs.new, distances, None, "distinct", "review")


def _largest_rival(rows: Rows, count: int) -> Floats:
    """For each pair, the size of the largest other row that claims a feature of its row.

    A row that claims a feature twice is its own rival.
    """
    size, rival = rows.total(), np.zeros(len(rows.pairs))
    for ends in (rows.pairs.old, rows.pairs.new):
        largest, second = np.zeros((2, count))
        np.maximum.at(largest, ends, size)
        is_largest = size == largest[ends]
        np.maximum.at(second, ends[~is_largest], size[~is_largest])
        alone = is_largest & (np.bincount(ends, is_largest, count)[ends] == 1)
        rival = np.maximum(rival, np.where(alone, second[ends], largest[ends]))
    return rows.most(rival)


def _fits_in_place(pool: Pool, shifts: CommonShifts, pairs: Pairs) -> Mask:
    """Whether the feature that now lies on each previous one could as well be that one."""
    overlaid = shifts.overlaid.take(np.isin(shifts.overlaid.old, pairs.old))
    misfit = np.full(len(pool.features), np.inf)
    fits = pool.measure.keeps_identifier(overlaid) & ~_votes_conflict(pool, overlaid)
    np.minimum.at(misfit, overlaid.old[fits], shifts.misfits(overlaid)[fits])
    return np.asarray(misfit[pairs.old] <= 3 * shifts.misfits(pairs) + 0.05)
