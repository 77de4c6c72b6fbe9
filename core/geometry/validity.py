"""Whether geometries are valid. Most plots can be cleared without GEOS's slow, full test."""

import numpy as np
import shapely

from ..data.arrays import Mask, Objects

_MOST_VERTICES = 64  # few rings with more are star-shaped
_MARGIN = 1e-9  # of a ring's size, squared: far above any rounding


def is_valid(shapes: Objects) -> Mask:
    """As `shapely.is_valid`, for flat geometries."""
    counts = shapely.get_num_coordinates(shapes)
    valid = (counts >= 4) & (counts <= _MOST_VERTICES) & (shapely.get_dimensions(shapes) == 2)
    rings = single_rings(shapes[valid])
    one_ring = ~shapely.is_missing(rings)
    valid[valid] = one_ring
    with np.errstate(invalid="ignore", over="ignore"):
        if valid.any():
            valid[valid] = _star_shaped(rings[one_ring])
        valid[~valid] = shapely.is_valid(shapes[~valid])
    return np.asarray(valid)


def single_rings(shapes: Objects) -> Objects:
    """Each as a polygon of one ring, or None if it is anything else."""
    rings = np.where(shapely.get_num_geometries(shapes) == 1, shapes, np.array(None))
    wrapped = shapely.get_type_id(rings) != shapely.GeometryType.POLYGON
    rings[wrapped] = shapely.get_geometry(rings[wrapped], 0)
    rings[shapely.get_type_id(rings) != shapely.GeometryType.POLYGON] = None
    rings[shapely.get_num_interior_rings(rings) > 0] = None
    return rings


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
