"""A turned rectangle around each polygon.

The upright box of a plot that lies askew covers much of its neighbours. A rectangle along the
plot's own edges shows at once that they cannot be its partners. On 215,000 parcels that lie askew,
that saves 4 CPU seconds, where the whole command takes 14.
"""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Objects
from ..data.progress import in_parallel

_LOOSE = 1.5  # times the polygon's area, from which its upright box is worth improving on
_MARGIN = 1e-6  # for rounding


class Rectangles:
    """Points and directions are complex numbers; `_reach` is half the length and the width."""

    def __init__(self, polygons: Objects, bounds: Floats, areas: Floats) -> None:
        low, high = bounds[:, 0] + 1j * bounds[:, 1], bounds[:, 2] + 1j * bounds[:, 3]
        self._centre, self._reach = (low + high) / 2, (high - low) / 2
        self._axis = np.ones(len(polygons), complex)
        loose = np.flatnonzero(4 * self._reach.real * self._reach.imag > _LOOSE * areas)
        list(in_parallel(lambda rows: self._fit(polygons, loose[rows]), len(loose), 4096))
        self._reach += _MARGIN * (1 + 1j)

    def _fit(self, polygons: Objects, rows: Ints) -> None:
        counts = shapely.get_num_coordinates(polygons[rows])
        starts = np.cumsum(counts) - counts
        xy = shapely.get_coordinates(polygons[rows]).view(complex)[:, 0]
        xy -= np.repeat(self._centre[rows], counts)
        # The fourth power makes edges at right angles vote for the same axis, the longest most.
        votes = np.square(np.square(np.diff(xy, prepend=0)))
        votes[starts] = 0
        axis = np.exp(0.25j * np.angle(np.add.reduceat(votes, starts)))
        xy *= np.repeat(axis.conj(), counts)
        low, high = (
            end.reduceat(xy.real, starts) + 1j * end.reduceat(xy.imag, starts)
            for end in (np.minimum, np.maximum)
        )
        self._centre[rows] += axis * (low + high) / 2
        self._axis[rows], self._reach[rows] = axis, (high - low) / 2

    def room(self, first: Ints, second: Ints) -> Floats:
        """For each row, an upper bound on the area shared by polygons `first` and `second`."""
        back = self._axis[first].conj()
        gap, turn = (self._centre[second] - self._centre[first]) * back, self._axis[second] * back
        own, other = self._reach[first], self._reach[second]
        cos, sin = np.abs(turn.real), np.abs(turn.imag)
        along = _common(own.real, other.real * cos + other.imag * sin, gap.real)
        return along * _common(own.imag, other.real * sin + other.imag * cos, gap.imag)


def _common(reach: Floats, other_reach: Floats, gap: Floats) -> Floats:
    """The length that two ranges share, whose middles are `gap` apart."""
    overlap = np.maximum(reach + other_reach - np.abs(gap), 0)
    return np.asarray(np.minimum(overlap, 2 * np.minimum(reach, other_reach)))
