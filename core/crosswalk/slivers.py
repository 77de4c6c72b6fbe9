"""Two drawings of one border are one border: the thin pieces between them move nobody."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, matching_rows, objects, runs, sort_order
from ..data.progress import in_parallel
from .zone_overlay import Pieces

# A piece that holds so much is never a sliver, however thin.
_REAL_WEIGHT, _REAL_OF_SOURCE, _REAL_OF_TARGET = 0.1, 0.125, 0.2
_REAL_REST = 0.2  # what nothing covers may be many slivers, all round a zone
_SAMPLE = 1000
_ROUNDING = 1e-5  # of both zones: so small a piece comes from the rounding of coordinates
_ONE_BORDER = 0.25  # of a zone's area over its perimeter: outlines further apart are two borders
_LEAST_SHARED = 0.15  # of the outlines must be shared, beyond what chance would give
_EXACT = 1e-6  # of a zone's area over its perimeter


@dataclass(frozen=True, eq=False)
class Slivers:
    """What is put down to the way in which the two layers were drawn."""

    dropped: Mask  # per piece
    of_targets: Floats  # per target, the area of its slivers, whether or not a source covers them


def sliver_width(sources: Objects, targets: Objects) -> float:
    """Up to how wide a piece between the layers' outlines is one. 0 if they share none, or agree.

    Outlines that have nothing to do with each other come close by chance alone. Two drawings of
    one border do so far more often.
    """
    layers = [polygons[~shapely.is_missing(polygons)] for polygons in (sources, targets)]
    both_ways = _shared_outlines(*layers), _shared_outlines(*layers[::-1])
    excess, gaps = max(both_ways, key=lambda found: found[0])
    if excess < _LEAST_SHARED:
        return 0.0
    # The widest slivers are several times the widest of the usual gaps. The quartile and the
    # decile keep a few borders that really moved from passing for the way of drawing.
    quartile, decile = np.quantile(gaps, [0.75, 0.9])
    widest = np.quantile(gaps[gaps <= 3 * decile], 0.97)
    return float(f"{min(5 * widest, 13 * quartile):.2g}")


def _shared_outlines(own: Objects, others: Objects) -> tuple[float, Floats]:
    """From points along the outlines of `own`: the share that lies close to the outlines of
    `others`, less what chance would give, and the gap at each of those.
    """
    lengths = shapely.length(own)
    ends = np.cumsum(lengths)
    along = (np.arange(_SAMPLE) + 0.5) * ends[-1] / _SAMPLE
    zone = np.searchsorted(ends, along)
    points = shapely.line_interpolate_point(_outlines(own, zone), ends[zone] - along)
    (point, other), outside = shapely.STRtree(others).query_nearest(
        points, return_distance=True, all_matches=False
    )
    gaps = shapely.distance(points[point], _outlines(others, other))
    depths = np.minimum(_depths(own[zone[point]]), _depths(others[other]))
    apart = gaps / depths
    # Where the other layer does not reach, nothing shows whether the two agree.
    order = np.argsort(apart)
    order = order[((outside == 0) | (apart <= _ONE_BORDER))[order] & (apart[order] > _EXACT)]
    near = order[apart[order] <= _ONE_BORDER]
    if len(near) <= (apart <= _EXACT).sum():  # most of what they share, they share exactly
        return 0.0, gaps[near]
    # By chance, a share x of the points lies within x times the depth of the zones.
    excess = np.arange(1, len(near) + 1) / max(len(order), _SAMPLE / 20) - apart[near]
    # A few borders can lie close by luck.
    luck = 1 / np.sqrt(len(np.unique(zone[point[order]] * len(others) + other[order])))
    return float(excess.max() - luck / 2), gaps[near]


def _outlines(polygons: Objects, rows: Ints) -> Objects:
    used, places = np.unique(rows, return_inverse=True)
    return np.asarray(shapely.boundary(polygons[used])[places])


def _depths(polygons: Objects) -> Floats:
    return np.asarray(shapely.area(polygons) / shapely.length(polygons))


def find_slivers(
    sources: Objects, targets: Objects, pieces: Pieces, weights: Floats, width: float
) -> Slivers:
    """The pieces that are no wider than `width`, and no real share of either of their zones.

    `weights` has each piece's share of its source's weight, or 0 if there are no weights.
    With a `width` of 0, only the specks that rounded coordinates leave are slivers.
    """
    inside, sizes = pieces.target != pieces.outside, np.nan_to_num(shapely.area(targets))
    if not width:
        smaller = np.fmin(
            shapely.area(sources)[pieces.polygon], np.append(sizes, np.nan)[pieces.target]
        )
        return Slivers((pieces.area < _ROUNDING * smaller) & (weights < _ROUNDING), sizes * 0)
    source, target = pieces.polygon[inside], pieces.target[inside]
    small = weights < _REAL_WEIGHT
    real = np.where(inside, _REAL_OF_SOURCE, _REAL_REST)
    small &= pieces.counted < real * shapely.area(sources)[pieces.polygon]
    small &= pieces.area < _REAL_OF_TARGET * np.append(sizes, np.inf)[pieces.target]
    # A source that lies among many targets has no large piece, but it has a main one.
    by_size = sort_order(pieces.polygon, -weights, -pieces.counted)
    small[by_size[runs(pieces.polygon)[0]]] = False
    dropped = np.zeros(len(small), bool)

    rows = np.flatnonzero(small & inside)
    ours, theirs = sources[pieces.polygon[rows]], targets[pieces.target[rows]]
    first, second = shapely.bounds(ours), shapely.bounds(theirs)
    common = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    dropped[rows] = _thin(
        pieces.area[rows],
        np.hypot(*common.T),
        width,
        lambda some: shapely.intersection(ours[some], theirs[some]),
    )

    rows = np.flatnonzero(small & ~inside)
    dropped[rows] = _thin_rests(
        sources, pieces.polygon[rows], pieces.area[rows], source, targets[target], width
    )

    rest = sizes - np.bincount(target, pieces.area[inside], len(targets))
    bare = np.flatnonzero((rest > _EXACT * sizes) & (rest < _REAL_REST * sizes))
    bare = bare[_thin_rests(targets, bare, rest[bare], target, sources[source], width)]
    of_targets = np.bincount(target, (pieces.area * dropped)[inside], len(targets))
    of_targets[bare] += rest[bare]
    return Slivers(dropped, of_targets)


def _thin_rests(
    zones: Objects, rows: Ints, areas: Floats, under: Ints, covers: Objects, width: float
) -> Mask:
    """Whether the part of each of these zones that nothing covers is thin.

    `covers[i]` lies on the zone `under[i]`, and `areas` has the size of each part.
    """

    def rests(some: Ints) -> Objects:
        own, cover = matching_rows(rows[some], under)
        unions = (
            shapely.union_all(covers[cover[at : at + n]]) for at, n in zip(*runs(own), strict=True)
        )
        return np.asarray(shapely.difference(zones[rows[some]], objects(unions)))

    return _thin(areas, shapely.length(zones[rows]) / 2, width, rests)


def _thin(areas: Floats, lengths: Floats, width: float, shapes: Callable[[Ints], Objects]) -> Mask:
    """A piece is thin if it is on average under a sixth of `width` wide, over the length that
    it could have, or if it is nowhere as wide as `width`. `shapes` draws the pieces of some rows.
    """
    thin = areas <= lengths * width / 6
    rest = np.flatnonzero(~thin)

    def vanish(rows: slice) -> None:
        thin[rest[rows]] = shapely.is_empty(
            shapely.buffer(shapes(rest[rows]), -width / 2, quad_segs=4)
        )

    list(in_parallel(vanish, len(rest), 512))
    return np.asarray(thin)
