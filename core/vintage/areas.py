"""The area that polygons share, each pair by the cheapest exact route."""

import numpy as np
import shapely

from ..arrays import Floats, Ints, Objects, batches, runs
from ..progress import checkpoint, in_parallel
from .boxes import common_area
from .rings import MAX_EDGE_PAIRS, ring_overlaps, single_rings

_VERTICES_AT_ONCE = 150_000
_TILE_VERTICES = 256
_MANY = 16  # neighbours, from which it pays to cut a polygon into tiles


def shared_areas(
    polygons: Objects, vertices: Ints, first: Ints, second: Ints, share: float = 0.0
) -> Floats:
    """Of `polygons[first]` with `polygons[second]`, row by row. `vertices` counts each one's."""
    areas = np.empty(len(first))
    larger = np.where(vertices[first] >= vertices[second], first, second)
    smaller = first + second - larger
    lopsided = vertices[larger] > np.maximum(4 * _TILE_VERTICES, _MANY * vertices[smaller])
    rows = np.flatnonzero(lopsided)
    rows = rows[np.argsort(larger[rows], kind="stable")]
    direct = np.ones(len(first), bool)
    for start, count in zip(*runs(larger[rows]), strict=True):
        if count >= _MANY:
            around = rows[start : start + count]
            direct[around] = False
            areas[around] = _by_tiles(polygons[larger[around[0]]], polygons[smaller[around]])

    rows = np.flatnonzero(direct)
    parts = list(batches(vertices[first[rows]] + vertices[second[rows]], _VERTICES_AT_ONCE))

    def work(part: slice) -> None:
        batch = rows[parts[part.start]]
        areas[batch] = _pair_by_pair(polygons, vertices, first[batch], second[batch])

    list(in_parallel(work, len(parts), 1, share))
    return areas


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
    """Halve a large polygon again and again, so that each of the others meets a small piece."""
    boxes = shapely.bounds(others)
    tiles, met = [], []
    waiting = [(large, np.arange(len(others)), 0)]
    while waiting:
        checkpoint()
        tile, near, depth = waiting.pop()
        near = near[common_area(boxes[near], shapely.bounds([tile])) > 0]
        if len(near) < 4 or shapely.get_num_coordinates(tile) <= _TILE_VERTICES or depth > 24:
            tiles.append(np.full(len(near), tile))
            met.append(near)
        else:
            waiting += [(half, near, depth + 1) for half in _halves(tile)]
    pieces, near = np.concatenate(tiles), np.concatenate(met)

    def work(rows: slice) -> Floats:
        return shapely.area(shapely.intersection(pieces[rows], others[near[rows]]))

    areas = np.concatenate([np.empty(0), *in_parallel(work, len(near), 256)])
    return np.asarray(np.bincount(near, areas, len(others)), float)


def _halves(polygon: shapely.Geometry) -> list[shapely.Geometry]:
    box = shapely.bounds(polygon)
    axis = int(box[3] - box[1] > box[2] - box[0])
    low, high = box.copy(), box.copy()
    low[axis + 2] = high[axis] = (box[axis] + box[axis + 2]) / 2
    halves = []
    for half in (low, high):
        parts = shapely.get_parts(shapely.intersection(polygon, shapely.box(*half)))
        halves.append(shapely.multipolygons(parts[shapely.area(parts) > 0]))
        checkpoint()
    return [half for half in halves if half is not None]
