"""The area that two small polygons share, worked out in numpy without building the intersection.

A ring is a signed sum of the strips that hang below its edges: plus where an edge runs one way,
minus where it runs back. So two rings share the signed sum of what their strips share, and two
strips share the area below the lower edge, min(a, b) = (a + b) / 2 - |a - b| / 2. Over whole rings
the first term cancels, which leaves half the signed sum of the areas *between* each two edges.
This is exact, and continuous in the coordinates: shared edges and vertices are no special cases.

On 215,000 parcels whose vertices all moved, `shapely.intersection` takes 14 CPU seconds more, where
the whole command takes 18.
"""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Objects

MAX_EDGE_PAIRS = 400_000  # beyond about this many, GEOS is the faster
_EDGE_PAIRS_AT_ONCE = 500_000
# Rings of about the same number of edges are padded to one of these, and go together.
_WIDTHS = np.array([4, 8, 12, 18, 24, 32, 44, *(2 ** np.arange(6, 18))])


def ring_overlaps(rings: Objects, first: Ints, second: Ints) -> Floats:
    """The area shared by `rings[first]` and `rings[second]`, row by row."""
    edges = _Edges(rings)
    widths = np.searchsorted(_WIDTHS, edges.count)
    kinds = widths[first] * len(_WIDTHS) + widths[second]
    areas = np.empty(len(first))
    for kind in np.unique(kinds).tolist():
        left, right = _WIDTHS[list(divmod(kind, len(_WIDTHS)))].tolist()
        alike = np.flatnonzero(kinds == kind)
        size = _EDGE_PAIRS_AT_ONCE // (left * right) + 1
        for rows in np.split(alike, range(size, len(alike), size)):
            a, b = edges.of(first[rows], left), edges.of(second[rows], right)
            areas[rows] = _overlaps(edges, a, b)
    return areas


class _Edges:
    """Edge i runs from vertex i to the next. That of a ring's last vertex spans nothing."""

    def __init__(self, rings: Objects) -> None:
        x, y = shapely.get_coordinates(rings).T.copy()
        self.count = shapely.get_num_coordinates(rings) - 1
        self._start = np.cumsum(self.count + 1) - self.count - 1
        next_x, next_y = np.roll(x, -1), np.roll(y, -1)
        run = next_x - x
        self.sign = np.sign(run)
        self.west, self.east = np.minimum(x, next_x), np.maximum(x, next_x)
        self.west[(self._start + self.count)[self.count > 0]] = np.inf
        self.slope = (next_y - y) / np.where(run == 0, np.inf, run)
        self.west_height = np.where(run > 0, y, next_y)

    def of(self, rings: Ints, width: int) -> Ints:
        """A column of `width` edges for each of these rings, padded with one that spans nothing."""
        return self._start[rings] + np.minimum(np.arange(width)[:, None], self.count[rings])


def _overlaps(edges: _Edges, first: Ints, second: Ints) -> Floats:
    """For each column of two arrays of edges."""
    count = first.shape[1]
    a_west, a_east = edges.west.take(first), edges.east.take(first)
    b_west, b_east = edges.west.take(second), edges.east.take(second)
    one_above_other = a_west[:, None] < b_east[None]
    one_above_other &= b_west[None] < a_east[:, None]
    found = np.flatnonzero(one_above_other)
    in_a = found // second.size
    in_b = found - in_a * second.size
    pair = in_b - in_b // count * count
    a, b = first.take(in_a * count + pair), second.take(in_b)

    a_west, b_west = edges.west.take(a), edges.west.take(b)
    a_slope, b_slope = edges.slope.take(a), edges.slope.take(b)
    west = np.maximum(a_west, b_west)
    width = np.minimum(edges.east.take(a), edges.east.take(b)) - west
    opening = edges.west_height.take(a) - edges.west_height.take(b)
    opening += a_slope * (west - a_west) - b_slope * (west - b_west)
    closing = opening + (a_slope - b_slope) * width
    # A trapezium; or, where the edges cross, two triangles.
    gaps = np.abs(opening) + np.abs(closing)
    gaps += 2 * np.minimum(opening * closing, 0) / (gaps + 1e-300)
    between = gaps * width * edges.sign.take(a) * edges.sign.take(b)
    return np.asarray(np.abs(np.bincount(pair, between, count)) / 4)
