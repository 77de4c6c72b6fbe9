"""The field `complete`: whether anything is missing from a moved figure."""

import numpy as np

from ..data.arrays import Mask, Objects
from ..data.errors import some_of
from ..data.progress import warn
from .moves import Moves

_INCOMPLETE = "The figures of {} are not complete:"
_UNCOVERED = (
    f"{_INCOMPLETE} over 2% of their area lies outside the old zones, or was dropped by MIN_SHARE."
)
_NO_ROW = f"{_INCOMPLETE} a code that goes into them has no row in INPUT, or was not moved."
_BLANK = f"{_INCOMPLETE} a value that goes into them is blank."
_BOUNDARY_MOVED = (
    "The boundaries of {} have moved. This crosswalk follows identity, so "
    "their figures were left as they were, and marked as not complete. To move figures with the "
    "ground, use buildcrosswalk, or composecrosswalk with WEIGHTS=ground."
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
