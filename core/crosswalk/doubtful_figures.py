"""Warnings of tables that can be moved, but whose result may not be what was meant."""

import re

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine
from ..data.errors import some_of
from ..data.progress import warn
from ..data.table import Column
from .moves import Moves

# As statistics offices write them: -1, -99, -997, -8888, -99999999, -666666666.
_NO_DATA = re.compile(r"-1|-99|-(\d)\1{2,}|-99+\d")
_MOST_NO_DATA_CODES = 5
_INCOMPLETE = "The figures of {} are not complete:"
_UNCOVERED = (
    f"{_INCOMPLETE} over 2% of their area lies outside the old zones, or was dropped by MIN_SHARE."
)
_NO_ROW = f"{_INCOMPLETE} a code that goes into them has no row in INPUT, or was not moved."
_BLANK = f"{_INCOMPLETE} a value that goes into them is blank."
_BOUNDARY_MOVED = (
    "The boundaries of {} moved by more than 2% of their area. This crosswalk follows identity, so "
    "their figures were left as they were, and marked as not complete. To move figures with the "
    "ground, use buildcrosswalk, or composecrosswalk with WEIGHTS=ground."
)


def warn_of_no_data_codes(name: str, values: Floats) -> None:
    """If a field has no other negative values than those that often stand for no data."""
    negative = np.unique(values[values < 0])
    if 0 < len(negative) <= _MOST_NO_DATA_CODES:
        spelled = [f"{value:.15g}" for value in negative]
        if all(map(_NO_DATA.fullmatch, spelled)):
            warn(
                f'"{name}" holds {some_of(spelled)}, which was moved as a figure. If that stands '
                "for no data, empty those cells and run again."
            )


def warn_of_repeated_rows(identifier: Column, places: Ints, groups: Ints) -> None:
    """`places` and `groups` are as for `Moves.of`."""
    alike = combine(places, groups)
    repeated = (np.bincount(alike)[alike] > 1) & (places >= 0)
    if repeated.any():
        warn(
            f"INPUT has several rows for {some_of(sorted(set(identifier.text.values(repeated))))}, "
            "which were taken together. If they are of different years or classes, name the "
            "fields that say which in GROUP_FIELDS."
        )


def complete_rows(moves: Moves, blank: Mask) -> Mask:
    """The field `complete`, with a warning for each cause. `blank` is per input row."""
    links = moves.links
    causes = {
        _BOUNDARY_MOVED: moves.any((links.lost_ground | links.gained_ground)[moves.link]),
        _UNCOVERED: moves.any(links.uncovered[moves.link]),
        _NO_ROW: moves.lack_a_predecessor(),
        _BLANK: moves.any(blank[moves.row]),
    }
    for message, rows in causes.items():
        codes: Objects = links.successors[np.unique(moves.successor[rows])]
        if len(codes):
            warn(message.format(some_of(codes, len(codes))))
    return np.asarray(~np.any(list(causes.values()), axis=0))
