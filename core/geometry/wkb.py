"""What can be read off WKB without parsing it."""

import struct

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects
from ..data.progress import chunks
from ..data.text import apply

POINT, LINE, POLYGON, MULTI_POINT, MULTI_LINE, MULTI_POLYGON, COLLECTION = range(1, 8)
ARC, COMPOUND_CURVE, CURVE_POLYGON, MULTI_CURVE, MULTI_SURFACE = range(8, 13)
NO_GEOMETRY = -1
MULTI_OF = {
    POINT: MULTI_POINT,
    LINE: MULTI_LINE,
    POLYGON: MULTI_POLYGON,
    ARC: MULTI_CURVE,
    COMPOUND_CURVE: MULTI_CURVE,
    CURVE_POLYGON: MULTI_SURFACE,
}
_HEAD = np.dtype([("little_endian", "u1"), ("type", "<u4")])
_POINT = np.dtype([("head", _HEAD), ("xy", "<f8", 2)])


def is_null(wkb: Objects) -> Mask:
    return np.asarray(np.equal(wkb, np.array(None)))


def type_codes(wkb: Objects) -> Ints:
    """Each geometry's ISO type: its flat type, plus 1000 for Z and 2000 for M."""
    codes = np.empty(len(wkb), np.int64)
    for rows in chunks(len(wkb)):
        heads = wkb[rows].astype(f"S{_HEAD.itemsize}").view(_HEAD)
        raw = np.where(heads["little_endian"] == 1, heads["type"], heads["type"].byteswap())
        # The older dialects flag Z and M in the top bits.
        iso = (raw & 0xFFFF).astype(np.int64) + 1000 * (raw >> 31) + 2000 * (raw >> 30 & 1)
        codes[rows] = np.where(is_null(wkb[rows]), NO_GEOMETRY, iso)
    return codes


def is_iso(wkb: Objects) -> bool:
    """Whether all of it is in the form that QGIS writes: little-endian, with ISO type codes."""
    for rows in chunks(len(wkb)):
        heads = wkb[rows].astype(f"S{_HEAD.itemsize}").view(_HEAD)
        if not (is_null(wkb[rows]) | (heads["little_endian"] == 1) & (heads["type"] < 4000)).all():
            return False
    return True


def as_multipart(wkb: Objects) -> Objects:
    """Each single geometry wrapped as a multipart one."""
    types = type_codes(wkb)
    wrapped = wkb.copy()
    for code in np.unique(types[types != NO_GEOMETRY]).tolist():
        if code % 1000 in MULTI_OF:
            head = struct.pack("<BII", 1, code - code % 1000 + MULTI_OF[code % 1000], 1)
            wrapped[types == code] = apply(head.__add__, wkb[types == code])
    return wrapped


def plain_points(wkb: Objects) -> Floats | None:
    """The coordinates, NaN where null, if every geometry is a flat point. Otherwise None."""
    xy = np.empty((len(wkb), 2))
    for rows in chunks(len(wkb)):
        null = is_null(wkb[rows])
        points = wkb[rows].astype(f"S{_POINT.itemsize}").view(_POINT)
        if not (null | (points["head"] == np.array((1, POINT), _HEAD))).all():
            return None
        xy[rows] = np.where(null[:, None], np.nan, points["xy"])
    return xy
