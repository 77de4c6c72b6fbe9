"""All that reads or edits the bytes of WKB, for which a parser would be too slow or lose curves.

A `wkb` array holds one geometry for each row, as bytes, or None where the row has none.
"""

import math
import struct
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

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
_LINE_HEAD = struct.Struct("<BII")
_ONE = struct.pack("<I", 1)
_NESTING = 4  # a collection of multisurfaces of curve polygons of compound curves
_PART_HEAD = 9  # bytes of order, type, and the count of parts
_VERTEX_END = _NESTING * _PART_HEAD + 13 + 16
_VERTEX_AT = {POINT: 5, LINE: 9, ARC: 9, POLYGON: 13}
_ENVELOPE_BYTES = (0, 32, 48, 48, 64, 0, 0, 0)  # by the flags of a GeoPackage geometry


def is_null(wkb: Objects) -> Mask:
    """For each row, whether it has no geometry. An empty geometry is not null."""
    return np.asarray(np.equal(wkb, np.array(None)))


def type_codes(wkb: Objects) -> Ints:
    """Each geometry's ISO type: its flat type, plus 1000 for Z and 2000 for M. -1 if null."""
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


def any_unclosed(wkb: Objects) -> bool:
    """Whether a ring of a polygon or multipolygon ends elsewhere than it starts. See `is_iso`."""
    types = type_codes(wkb)
    for code in np.unique(types[np.isin(types % 1000, (POLYGON, MULTI_POLYGON))]).tolist():
        size = 8 * (2, 3, 3, 4)[code // 1000]
        at = _VERTEX_AT[POLYGON] + _PART_HEAD * (code % 1000 == MULTI_POLYGON)
        own = wkb[types == code]
        for rows in chunks(len(own)):
            # Most have one part and one ring, whose last vertex is the last of all.
            if any(
                _has_open_ring(one, size)
                for one in own[rows].tolist()
                if not (
                    one[5:9] == _ONE == one[at - 8 : at - 4] and one[at : at + size] == one[-size:]
                )
            ):
                return True
    return False


def _has_open_ring(wkb: bytes, size: int) -> bool:
    """`size` is that of a vertex. A geometry that is cut short has none."""
    _, code, parts = _LINE_HEAD.unpack(wkb[:_PART_HEAD].ljust(_PART_HEAD, b"\0"))
    at, parts = (0, 1) if code % 1000 == POLYGON else (_PART_HEAD, parts)
    with suppress(struct.error):
        for _ in range(parts):
            rings, at = _LINE_HEAD.unpack_from(wkb, at)[2], at + _PART_HEAD
            for _ in range(rings):
                first, at = at + 4, at + 4 + size * struct.unpack_from("<I", wkb, at)[0]
                if first < at <= len(wkb) and wkb[first : first + size] != wkb[at - size : at]:
                    return True
    return False


def plain_points(wkb: Objects) -> Floats | None:
    """Rows of x and y, NaN where null, if every geometry is a flat point. Otherwise None.

    With it a layer of points needs no shapely object, which saves 0.9 s a million at each call.
    """
    xy = np.empty((len(wkb), 2))
    for rows in chunks(len(wkb)):
        null = is_null(wkb[rows])
        points = wkb[rows].astype(f"S{_POINT.itemsize}").view(_POINT)
        if not (null | (points["head"] == np.array((1, POINT), _HEAD))).all():
            return None
        xy[rows] = np.where(null[:, None], np.nan, points["xy"])
    return xy


def points_at(xy: Floats, code: int = POINT) -> Objects:
    """A point for each row of x and y, which also has z or m if the ISO type `code` says so."""
    points = np.empty(len(xy), [("head", _HEAD), ("xy", "<f8", xy.shape[1])])
    points["head"], points["xy"] = (1, code), xy
    return points.view(f"V{points.itemsize}").astype(object)


def first_vertices(wkb: Objects) -> Floats:
    """The x and y of each geometry's first vertex. NaN where it is null or empty."""
    if (xy := plain_points(wkb)) is not None:
        return xy
    xy = np.full((len(wkb), 2), np.nan)
    for rows in chunks(len(wkb)):
        heads = wkb[rows].astype(f"S{_VERTEX_END}").view(np.uint8).reshape(-1, _VERTEX_END)
        pending = np.flatnonzero(~is_null(wkb[rows]))
        for start in range(0, (_NESTING + 1) * _PART_HEAD, _PART_HEAD):
            kinds = (_read(heads, pending, start, 1, "<u4") & 0xFFFF) % 1000
            filled = (kinds == POINT) | (_read(heads, pending, start, 5, "<u4") > 0)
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


def is_empty(wkb: bytes | None) -> bool:
    """Whether one geometry is null or has no vertex, as where all its parts or rings are empty."""
    if wkb is None:
        return True
    at = 0
    # Parts follow their parent's head, so an empty geometry is nothing but heads and zero counts.
    while at + _PART_HEAD <= len(wkb):
        order = "<" if wkb[at] else ">"
        code, count = struct.unpack_from(f"{order}II", wkb, at + 1)
        kind = (code & 0xFFFF) % 1000
        if kind == POINT:  # an empty one has the coordinates NaN
            if math.isfinite(struct.unpack_from(f"{order}d", wkb, at + 5)[0]):
                return False
            at += 5 + 8 * (2 + ((code & 0xFFFF) // 1000 + 1) // 2 + (code >> 30).bit_count())
            continue
        at += _PART_HEAD
        rings = wkb[at : at + 4 * count] if kind == POLYGON else b""
        if any(rings) or (kind in (LINE, ARC) and count):
            return False
        at += len(rings)
    return True


def moved_point(wkb: bytes, xy: list[float]) -> bytes:
    """One point at `xy`, with its own Z and M, also where it is wrapped in a multipoint."""
    start = 0
    while True:
        order = "<" if wkb[start] else ">"
        (kind,) = struct.unpack_from(f"{order}I", wkb, start + 1)
        if (kind & 0xFFFF) % 1000 == POINT:
            return wkb[: start + 5] + struct.pack(f"{order}2d", *xy) + wkb[start + 21 :]
        start += _PART_HEAD


def line_through(xy: Floats) -> bytes:
    """One flat line with these rows of x and y as its vertices."""
    return _LINE_HEAD.pack(1, LINE, len(xy)) + xy.astype("<f8").tobytes()


def line_vertices(wkb: bytes) -> Floats:
    """The reverse of `line_through`."""
    return np.frombuffer(wkb, "<f8", offset=_LINE_HEAD.size).reshape(-1, 2)


def geopackage_header(srs_id: int, empty: bool) -> bytes:
    """What goes before the WKB in a GeoPackage's geometry column. It has no envelope."""
    return struct.pack("<2sBBi", b"GP", 0, 0x11 if empty else 0x01, srs_id)


def from_geopackage(blob: bytes | None) -> bytes | None:
    """The WKB of a GeoPackage geometry, given from its fourth byte on. None for no bytes."""
    return blob[5 + _ENVELOPE_BYTES[blob[0] >> 1 & 7] :] if blob else None
