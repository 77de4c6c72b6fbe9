"""Whether another thing lies between two records, or close around them.

Two gazetteers may put one town kilometres apart, but seldom with another town between the points.
"""

from functools import cached_property, partial

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask
from ..data.progress import chunks
from ..data.text import Coded
from .comparators import Comparison
from .remembered import Remembered

_SAME_NAME = 0.75  # by words_within. A record with such a name may be a further copy
_STAGES = (1 / 16, 1 / 4, 1.0)  # of the radius. In a crowd the first, cheap look settles most pairs
_PAIRS_AT_ONCE = 2048


class Surroundings:
    """`values` and `positions` have an item for each row. `record` is the row that it belongs to.

    A record may have further rows, one for each of its other names. `names` compares the values
    by `words_within`.
    """

    def __init__(self, values: Coded, names: Comparison, positions: Floats, record: Ints) -> None:
        self._codes, self._positions, self._record = values.codes, positions, record
        self._names = names
        self._answers: dict[float, Remembered] = {}
        self.located = np.isfinite(positions).all(axis=1)
        self._rows = np.flatnonzero(self.located & (record == np.arange(len(record))))

    @cached_property
    def _tree(self) -> tuple[shapely.STRtree, Ints]:
        """An index, and its two axes: of three, those along which the records spread most."""
        axes = np.argsort(np.ptp(self._positions[self._rows], axis=0))[-2:]
        return shapely.STRtree(shapely.points(self._positions[self._rows][:, axes])), axes

    def crowded(self, left: Ints, right: Ints, least_radius: float) -> Mask:
        """For located pairs, whether another thing lies in the circle that has them at its ends.

        The circle is widened to `least_radius`. A record is another thing if its name is unlike
        both of theirs, or if it lies more than half the radius from both. Equal values on
        one spot are never crowded.
        """
        if least_radius not in self._answers:
            self._answers[least_radius] = Remembered(partial(self._crowded, least_radius))
        crowded = self._codes[left] != self._codes[right]
        crowded |= (self._positions[left] != self._positions[right]).any(axis=1)
        crowded[crowded] = self._answers[least_radius](left[crowded], right[crowded])
        return np.asarray(crowded)

    def _crowded(self, least_radius: float, left: Ints, right: Ints) -> Floats:
        ends = self._positions[left], self._positions[right]
        middle = (ends[0] + ends[1]) / 2
        radius = np.maximum(np.linalg.norm(ends[0] - ends[1], axis=1) / 2, least_radius)
        crowded = np.zeros(len(left), bool)
        for share in _STAGES:
            waiting = np.flatnonzero(~crowded & (radius > 0))
            for pairs in (waiting[part] for part in chunks(len(waiting), _PAIRS_AT_ONCE)):
                places, rows = self._within(middle[pairs], radius[pairs] * share)
                pairs = pairs[places]
                is_far, is_unlike = np.ones((2, len(rows)), bool)
                for end in (left[pairs], right[pairs]):
                    gaps = np.linalg.norm(self._positions[rows] - self._positions[end], axis=1)
                    is_far &= gaps > radius[pairs] / 2
                crowded[pairs[is_far]] = True
                is_unlike &= ~crowded[pairs]
                for end in (left[pairs], right[pairs]):
                    is_unlike &= rows != self._record[end]
                    codes = self._codes[rows[is_unlike]], self._codes[end[is_unlike]]
                    is_unlike[is_unlike] = self._names.measure(*codes) < _SAME_NAME
                crowded[pairs[is_unlike]] = True
        return crowded.astype(float)

    def _within(self, middles: Floats, radii: Floats) -> tuple[Ints, Ints]:
        """The rows inside each circle, and for each the place of its circle."""
        tree, axes = self._tree
        low, high = middles[:, axes] - radii[:, None], middles[:, axes] + radii[:, None]
        places, found = tree.query(shapely.box(*low.T, *high.T))
        rows = self._rows[found]
        inside = np.linalg.norm(self._positions[rows] - middles[places], axis=1) < radii[places]
        return places[inside], rows[inside]
