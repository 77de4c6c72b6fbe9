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
_EDGE_PAIRS_AT_ONCE = 160_000
# Rings of about the same number of vertices are padded to one of these, and go together.
_WIDTHS = np.array([5, 9, 13, 19, 33, *(2 ** np.arange(6, 18))])


def ring_overlaps(rings: Objects, first: Ints, second: Ints) -> Floats:
    """The area shared by `rings[first]` and `rings[second]`, row by row."""
    x, y = shapely.get_coordinates(rings).T.copy()
    counts = shapely.get_num_coordinates(rings)
    starts = np.cumsum(counts) - counts

    def vertices(which: Ints, width: int, origin: Ints) -> tuple[Floats, Floats]:
        """A column per ring. Repeating the last vertex adds edges of no width."""
        places = starts[which] + np.minimum(np.arange(width)[:, None], counts[which] - 1)
        return x[places] - x[origin], y[places] - y[origin]

    widths = np.searchsorted(_WIDTHS, counts)
    kinds = widths[first] * len(_WIDTHS) + widths[second]
    areas = np.empty(len(first))
    for kind in np.unique(kinds).tolist():
        left, right = _WIDTHS[list(divmod(kind, len(_WIDTHS)))].tolist()
        alike = np.flatnonzero(kinds == kind)
        size = _EDGE_PAIRS_AT_ONCE // (left * right) + 1
        for rows in np.split(alike, range(size, len(alike), size)):
            origin = starts[first[rows]]
            areas[rows] = _overlaps(
                *vertices(first[rows], left, origin), *vertices(second[rows], right, origin)
            )
    return areas


def _overlaps(ax: Floats, ay: Floats, bx: Floats, by: Floats) -> Floats:
    a, b = _Edges(ax, ay), _Edges(bx, by)
    count = ax.shape[1]
    one_above_other = (a.west[:, None] < b.east[None]) & (b.west[None] < a.east[:, None])
    in_a, in_b = np.divmod(np.flatnonzero(one_above_other), b.west.size)
    pair = in_b % count
    in_a = in_a * count + pair

    west = np.maximum(a.west.take(in_a), b.west.take(in_b))
    width = np.minimum(a.east.take(in_a), b.east.take(in_b)) - west
    (a_height, a_slope), (b_height, b_slope) = a.at(in_a, west), b.at(in_b, west)
    opening = a_height - b_height
    closing = opening + (a_slope - b_slope) * width
    # A trapezium; or, where the edges cross, two triangles.
    gaps = np.abs(opening) + np.abs(closing)
    gaps += 2 * np.minimum(opening * closing, 0) / (gaps + 1e-300)
    between = gaps * width * a.sign.take(in_a) * b.sign.take(in_b)
    return np.asarray(np.abs(np.bincount(pair, between, count)) / 4)


class _Edges:
    def __init__(self, x: Floats, y: Floats) -> None:
        run = x[1:] - x[:-1]
        self.sign = np.sign(run)
        self.west, self.east = np.minimum(x[1:], x[:-1]), np.maximum(x[1:], x[:-1])
        self._slope = (y[1:] - y[:-1]) / np.where(run == 0, np.inf, run)
        self._west_height = np.where(run > 0, y[:-1], y[1:])

    def at(self, edges: Ints, x: Floats) -> tuple[Floats, Floats]:
        """The height of these edges at `x`, and their slope."""
        slope = self._slope.take(edges)
        return self._west_height.take(edges) + slope * (x - self.west.take(edges)), slope
