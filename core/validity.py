"""Whether geometries are valid. Most plots can be cleared without GEOS's slow, full test."""

import numpy as np
import shapely

from .arrays import Mask, Objects

_MOST_VERTICES = 64  # few rings with more are star-shaped
_MARGIN = 1e-9  # of a ring's size, squared: far above any rounding


def is_valid(shapes: Objects) -> Mask:
    """As `shapely.is_valid`, for flat geometries."""
    counts = shapely.get_num_coordinates(shapes)
    valid = (counts >= 4) & (counts <= _MOST_VERTICES) & (shapely.get_dimensions(shapes) == 2)
    valid &= shapely.get_num_geometries(shapes) == 1
    polygons = shapes[valid]
    wrapped = shapely.get_type_id(polygons) != shapely.GeometryType.POLYGON
    polygons[wrapped] = shapely.get_geometry(polygons[wrapped], 0)
    one_ring = shapely.get_type_id(polygons) == shapely.GeometryType.POLYGON
    one_ring &= shapely.get_num_interior_rings(polygons) == 0
    valid[valid] = one_ring
    with np.errstate(invalid="ignore", over="ignore"):
        if valid.any():
            valid[valid] = _star_shaped(polygons[one_ring])
        valid[~valid] = shapely.is_valid(shapes[~valid])
    return np.asarray(valid)


def _star_shaped(polygons: Objects) -> Mask:
    """Whether each ring goes round its middle once, always the same way, so cannot meet itself."""
    counts = shapely.get_num_coordinates(polygons)
    starts = np.cumsum(counts) - counts
    x, y = shapely.get_coordinates(polygons).T.copy()
    for axis in (x, y):
        axis -= np.repeat(np.add.reduceat(axis, starts) / counts, counts)
    least = np.repeat(_MARGIN * np.add.reduceat(x * x + y * y, starts), counts)[:-1]
    turns = x[:-1] * y[1:] - x[1:] * y[:-1]
    is_edge = np.ones(len(turns), bool)
    is_edge[starts[1:] - 1] = False

    def edges(which: Mask) -> np.ndarray:
        return np.add.reduceat(which & is_edge, starts, dtype=np.int32)

    one_way = np.maximum(edges(turns > least), edges(turns < -least)) == counts - 1
    return np.asarray(one_way & (edges((y[:-1] < 0) & (y[1:] >= 0)) == 1))
