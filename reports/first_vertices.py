"""A point of each geometry, read off its WKB: a map of millions cannot wait for a parser."""

import numpy as np
from numpy.typing import NDArray

from ..core.data.arrays import Floats, Ints, Objects
from ..core.data.progress import chunks
from ..core.geometry import wkb as wkb_format

_NESTING = 4  # a collection of multisurfaces of curve polygons of compound curves
_HEAD = 9  # byte order, type, and the count of parts
_READ = _NESTING * _HEAD + 13 + 16
_VERTEX_AT = {wkb_format.POINT: 5, wkb_format.LINE: 9, wkb_format.ARC: 9, wkb_format.POLYGON: 13}


def first_vertices(wkb: Objects) -> Floats:
    """NaN where a geometry is null or empty."""
    xy = wkb_format.plain_points(wkb)
    if xy is not None:
        return xy
    xy = np.full((len(wkb), 2), np.nan)
    for rows in chunks(len(wkb)):
        heads = wkb[rows].astype(f"S{_READ}").view(np.uint8).reshape(-1, _READ)
        pending = np.flatnonzero(~wkb_format.is_null(wkb[rows]))
        for start in range(0, (_NESTING + 1) * _HEAD, _HEAD):
            kinds = (_read(heads, pending, start, 1, "<u4") & 0xFFFF) % 1000
            filled = (kinds == wkb_format.POINT) | (_read(heads, pending, start, 5, "<u4") > 0)
            for kind, offset in _VERTEX_AT.items():
                found = pending[filled & (kinds == kind)]
                for axis in (0, 1):
                    xy[rows][found, axis] = _read(heads, found, start, offset + 8 * axis, "<f8")
            pending = pending[filled & ~np.isin(kinds, list(_VERTEX_AT))]
    return xy


def _read(heads: NDArray[np.uint8], rows: Ints, start: int, offset: int, dtype: str) -> np.ndarray:
    """One number of each of these rows, from the part that begins at `start`."""
    values = heads[rows, start + offset : start + offset + np.dtype(dtype).itemsize].view(dtype)
    return np.where(heads[rows, start] == 1, values[:, 0], values[:, 0].byteswap())
