"""The area that polygons share, each pair by the cheapest exact route."""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Objects, batches, objects, runs
from ..data.progress import checkpoint, in_parallel
from .box_search import common_area
from .ring_overlap import MAX_EDGE_PAIRS, ring_overlaps
from .shapes import single_rings

_VERTICES_AT_ONCE = 300_000
_TILE_VERTICES = 512
_MANY = 16  # neighbours, from which it pays to cut a polygon into tiles


def shared_areas(
    polygons: Objects, vertices: Ints, first: Ints, second: Ints, share: float = 0.0
) -> Floats:
    """The area of the intersection of `polygons[first[i]]` and `polygons[second[i]]`, for each i.

    The polygons must be valid. `vertices` counts each one's, and `share` is the part of the
    current phase of progress that this work fills.
    """
    areas = np.full(len(first), np.nan)
    larger = np.where(vertices[first] >= vertices[second], first, second)
    smaller = first + second - larger
    lopsided = vertices[larger] > np.maximum(2 * _TILE_VERTICES, _MANY * vertices[smaller])
    rows = np.flatnonzero(lopsided)
    rows = rows[np.argsort(larger[rows], kind="stable")]
    for start, count in zip(*runs(larger[rows]), strict=True):
        if count >= _MANY:
            around = rows[start : start + count]
            areas[around] = _by_tiles(polygons[larger[around[0]]], polygons[smaller[around]])
    rest = np.isnan(areas)
    areas[rest] = _in_batches(polygons, vertices, first[rest], second[rest], share)
    return areas


def _in_batches(
    polygons: Objects, vertices: Ints, first: Ints, second: Ints, share: float = 0.0
) -> Floats:
    parts = list(batches(vertices[first] + vertices[second], _VERTICES_AT_ONCE))

    def work(part: slice) -> Floats:
        rows = parts[part.start]
        return _pair_by_pair(polygons, vertices, first[rows], second[rows])

    return np.concatenate([np.empty(0), *in_parallel(work, len(parts), 1, share)])


def _pair_by_pair(polygons: Objects, vertices: Ints, first: Ints, second: Ints) -> Floats:
    small = np.flatnonzero(vertices[first] * vertices[second] <= MAX_EDGE_PAIRS)
    used, places = np.unique(np.append(first[small], second[small]), return_inverse=True)
    rings = single_rings(polygons[used])
    places = places.reshape(2, -1)
    plain = ~shapely.is_missing(rings)[places].any(axis=0)
    areas = np.full(len(first), np.nan)
    areas[small[plain]] = ring_overlaps(rings, *places[:, plain])
    rest = np.isnan(areas)
    areas[rest] = shapely.area(shapely.intersection(polygons[first[rest]], polygons[second[rest]]))
    return areas


def _by_tiles(large: shapely.Geometry, others: Objects) -> Floats:
    """Halve a large polygon again and again, so that each of the others meets a small piece.

    For a lake of 100,000 vertices among 2,000 plots, a match then takes 1 s in place of 49.
    """
    boxes = shapely.bounds(others)
    tiles, met = [], []
    waiting = [(part, np.arange(len(others)), 0) for part in shapely.get_parts(large)]
    while waiting:
        checkpoint()
        tile, near, depth = waiting.pop()
        near = near[common_area(boxes[near], shapely.bounds([tile])) > 0]
        if len(near) < 4 or shapely.get_num_coordinates(tile) <= _TILE_VERTICES or depth > 24:
            tiles.append(tile)
            met.append(near)
        else:
            waiting += [(piece, near, depth + 1) for piece in _halved(tile)]
    polygons, near = np.append(others, objects(tiles)), np.concatenate(met)
    pieces = np.repeat(np.arange(len(others), len(polygons)), [len(rows) for rows in met])
    vertices = shapely.get_num_coordinates(polygons).astype(np.int64)
    areas = _in_batches(polygons, vertices, pieces, near)
    return np.asarray(np.bincount(near, areas, len(others)), float)


def _halved(polygon: shapely.Geometry) -> Objects:
    """The pieces that a cut across its middle leaves."""
    box = shapely.bounds(polygon)
    axis = int(box[3] - box[1] > box[2] - box[0])
    low, high = box.copy(), box.copy()
    low[axis + 2] = high[axis] = (box[axis] + box[axis + 2]) / 2
    parts = shapely.get_parts(
        shapely.intersection(polygon, [shapely.box(*low), shapely.box(*high)])
    )
    return parts[shapely.area(parts) > 0]
