"""The field `complete`: whether anything is missing from a moved figure."""

from collections.abc import Sequence

import numpy as np

from ..data.arrays import Mask, Objects
from ..data.errors import some_of
from ..data.progress import warn
from ..data.table import Column
from .moves import Moves

_INCOMPLETE = "The figures of {} are not complete:"
_UNCOVERED = (
    f"{_INCOMPLETE} over 2% of their area lies outside the old zones, or was dropped by MIN_SHARE."
)
_NO_ROW = f"{_INCOMPLETE} a code that goes into them has no row in INPUT, or was not moved."
_BLANK = f"{_INCOMPLETE} a value that goes into them is blank."
_UNWEIGHED = (
    f"{_INCOMPLETE} an old zone that goes into them has none of the weights in it, so its rates "
    "did not count. Name the count that they are rates of as MEAN_WEIGHT_FIELD."
)
_UNSIZED = (
    f"{_INCOMPLETE} the old zones that go into them differ in a category, and CROSSWALK has no "
    "areas to show which covers most. It was left blank. Use a crosswalk from buildcrosswalk."
)
_BOUNDARY_MOVED = (
    "The boundaries of {} have moved. This crosswalk follows identity, so "
    "their figures were left as they were, and marked as not complete. To move figures with the "
    "ground, use buildcrosswalk, or composecrosswalk with WEIGHTS=ground."
)


def complete_rows(moves: Moves, blank: Mask, by_amount: bool, unsized: Sequence[Column]) -> Mask:
    """The field `complete`, with a warning for each cause. `blank` is per input row.

    `by_amount` says that means are weighted by the links' amounts, if they have any. `unsized` are
    the categories that have no areas to go by.
    """
    links = moves.links
    causes = {
        _BOUNDARY_MOVED: moves.any((links.lost_ground | links.gained_ground)[moves.link]),
        _UNCOVERED: moves.any(links.uncovered[moves.link]),
        _NO_ROW: moves.lack_a_predecessor(),
        _BLANK: moves.any(blank[moves.row]),
    }
    if by_amount and links.amount is not None:
        weightless = np.bincount(links.predecessor, links.amount)[links.predecessor] == 0
        causes[_UNWEIGHED] = moves.joined() & moves.any(weightless[moves.link] & ~blank[moves.row])
    if unsized:
        differ = [moves.agreed(c).null & moves.any(~c.text.blank[moves.row]) for c in unsized]
        causes[_UNSIZED] = np.any(differ, axis=0)
    for message, rows in causes.items():
        codes: Objects = links.successors[np.unique(moves.successor[rows])]
        if len(codes):
            warn(message.format(some_of(codes, len(codes))))
    return np.asarray(~np.any(list(causes.values()), axis=0))
