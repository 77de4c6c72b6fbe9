"""A sample of the pairs that nobody would doubt. All that is worked out starts from them.

The sample follows from the places alone, so it is the same in any row order.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask
from ...data.progress import checkpoint
from ...geometry.working_crs import WorkingCrs
from ..features import Features

SAMPLE = 2000  # places
MARGIN = 4  # times the gap within a clear pair, at least, is the way to the next feature
_BANDS = 6  # strips across a large layer, which stand for all of it
_BAND_WIDTH = 8  # features across a strip, if the layer were a square


@dataclass(frozen=True, eq=False)
class ClearPairs:
    """Features that are each other's nearest by a clear margin, and have about the same outline.

    Features of one vintage that have the same middle share a *place*, and the first stands for all.
    """

    features: Features
    working_crs: WorkingCrs
    middles: Floats  # by feature
    places: Ints  # by feature, the first at its place; -1 outside the sampled strips
    sampled: Ints  # places of the vintage that has fewer, whether or not they are in a pair
    nearest: Ints  # for each of those, the nearest place of the other vintage
    old: Ints
    new: Ints
    neighbours: Ints  # for each pair, the current place that is nearest to `new`, or -1
    spacing: float  # the usual way from one place to the next
    correspond: bool  # whether most places are far nearer to the other vintage than to their own

    @classmethod
    def of(cls, features: Features, working_crs: WorkingCrs) -> "ClearPairs":
        middles = (features.bounds[:, :2] + features.bounds[:, 2:]) / 2
        searched, inner = _strips(features, middles)
        places = np.full(len(features), -1)
        sides = []
        for side in (~features.is_new, features.is_new):
            own = np.flatnonzero(searched & side)
            xy = middles[own].view(complex)[:, 0]
            _, first, place = np.unique(xy, return_index=True, return_inverse=True)
            places[own] = own[first][place]
            sides.append(_Places(own[first], middles, working_crs, middles[searched][:1]))
        from_new = len(sides[1].members) < len(sides[0].members)
        fewer, more = sides[::-1] if from_new else sides
        sampled = fewer.members[inner[fewer.members]]
        sampled = sampled[:: max(1, -(-len(sampled) // SAMPLE))]

        found, gaps = more.nearest(sampled)
        beside_own, own_room = fewer.nearest(sampled, other=True)
        beside_found, found_room = more.nearest(found, other=True)
        clear = MARGIN * gaps <= np.minimum(own_room, found_room)
        clear &= _have_like_boxes(features.bounds[sampled], features.bounds[found])
        ends = (found, sampled, beside_own) if from_new else (sampled, found, beside_found)
        old, new, neighbours = (each[clear] for each in ends)
        spacing = float(np.median(own_room)) if len(sampled) else np.inf
        correspond = 2 * int(np.sum(2 * gaps <= own_room)) >= len(sampled)
        pairs = sampled, found, old, new, neighbours
        return cls(features, working_crs, middles, places, *pairs, spacing, correspond)

    def __len__(self) -> int:
        return len(self.old)


class _Places:
    """Those of one vintage, ready to be searched."""

    def __init__(self, members: Ints, middles: Floats, crs: WorkingCrs, anywhere: Floats) -> None:
        self.members, self._middles, self._crs = members, middles, crs
        # A degree of longitude is shorter than one of latitude.
        latitude = anywhere[0, 1] if crs.geodesic and len(anywhere) else 0.0
        self._scale = np.array([np.cos(np.radians(latitude)), 1.0])
        self._tree = shapely.STRtree(shapely.points(middles[members] * self._scale))
        checkpoint()

    def nearest(self, sought: Ints, other: bool = False) -> tuple[Ints, Floats]:
        """The nearest place to each feature, or the nearest `other` one, and how far that is."""
        found, distances = np.full(len(sought), -1), np.full(len(sought), np.inf)
        if len(sought):
            points = shapely.points(self._middles[sought] * self._scale)
            rows, hits = self._tree.query_nearest(points, exclusive=other)
            np.maximum.at(found, rows, self.members[hits])
            ends = self._middles[sought[found >= 0]], self._middles[found[found >= 0]]
            distances[found >= 0] = self._crs.distances(*ends)
        return found, distances


def _strips(features: Features, middles: Floats) -> tuple[Mask, Mask]:
    """The features to search among, and those of them that are far from the edge of a strip."""
    usable = features.usable
    fewer = min((np.flatnonzero(usable & s) for s in (features.is_new, ~features.is_new)), key=len)
    if len(fewer) < 10 * SAMPLE:
        return usable, usable
    # Strips that ran along a narrow layer, such as a railway, would be thinner than its noise.
    low, high = np.percentile(middles[fewer[:: len(fewer) // SAMPLE]], [25, 75], axis=0)
    x = middles[:, np.argmax(high - low)]
    ordered = np.sort(x[fewer])
    half = int(_BAND_WIDTH * np.sqrt(len(ordered)) / 2)
    centres = ((np.arange(_BANDS) + 0.5) * len(ordered) / _BANDS).astype(int)
    searched, inner = np.zeros((2, len(x)), bool)
    for centre in centres:
        searched |= (ordered[centre - half] <= x) & (x <= ordered[centre + half])
        inner |= (ordered[centre - half // 2] <= x) & (x <= ordered[centre + half // 2])
    return searched & usable, inner & usable


def _have_like_boxes(first: Floats, second: Floats) -> Mask:
    sizes = [box[:, 2:] - box[:, :2] for box in (first, second)]
    return np.asarray(np.hypot(*(sizes[0] - sizes[1]).T) <= np.hypot(*sizes[0].T) / 4)
