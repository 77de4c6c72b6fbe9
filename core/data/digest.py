"""Hashes of content, computed by column and the same in any row order or file format.

Stored decisions and registers hold these values, so the formulas must never change. They tell
content apart; they are no defence against someone who forges it.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .arrays import Floats, Hashes, Ints, Objects, objects, ranges
from .progress import chunks
from .table import Column

_STEP = np.uint64(0x9E3779B97F4A7C15)


def mix(values: Hashes) -> Hashes:
    """Scramble 64-bit values, one to one (the SplitMix64 finalizer)."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _sequence_hashes(items: Hashes, counts: Ints) -> Hashes:
    """One hash for each run of `counts` items, which depends on their order. 0 for none."""
    places = ranges(np.ones(len(counts), np.int64), counts).astype(np.uint64)
    totals = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(mix(items + places * _STEP), out=totals[1:])
    return np.diff(totals[np.cumsum(counts)], prepend=np.uint64(0))


def text_hashes(texts: Objects) -> Hashes:
    """A hash of each string, exactly as it is spelt. That of "" is 0."""
    hashes = np.empty(len(texts), np.uint64)
    for rows in chunks(len(texts), 8192):
        part = texts[rows].tolist()
        letters = np.frombuffer("".join(part).encode("utf-32-le", "surrogatepass"), "<u4")
        lengths = np.fromiter(map(len, part), np.int64, len(part))
        hashes[rows] = _sequence_hashes(letters.astype(np.uint64), lengths)
    return hashes


def prefix_hashes(values: NDArray[Any], width: int) -> Hashes:
    """A hash of the first `width` bytes of each value, for look-ups. It is never stored."""
    words, hashes = -(-width // 8), np.zeros(len(values), np.uint64)
    for rows in chunks(len(values), 8192):
        for word in values[rows].astype(f"S{8 * words}").view(np.uint64).reshape(-1, words).T:
            hashes[rows] = mix(hashes[rows] + word)
    return hashes


def attribute_hashes(columns: Iterable[Column], count: int) -> Hashes:
    """A hash per row of these fields. Field order, type and blank values play no part."""
    hashes = np.zeros(count, np.uint64)
    for column in columns:
        name = mix(text_hashes(np.array([column.name.casefold()], object)))
        cells = np.append(mix(text_hashes(column.text.distinct) ^ name), np.uint64(0))
        hashes += cells[column.text.codes]
    return hashes


def vertex_hashes(coordinates: Floats, counts: Ints) -> Hashes:
    """A hash for each geometry, whose vertices are the next `counts[i]` rows of `coordinates`.

    A row is x, y and perhaps z. NaN counts as 0, and a geometry without vertices hashes to 0.
    """
    bits = np.where(np.isnan(coordinates), 0.0, coordinates + 0.0).view(np.uint64)
    items = mix(mix(bits[:, 0] + _STEP) ^ bits[:, 1])
    return _sequence_hashes(items ^ bits[:, 2] if bits.shape[1] > 2 else items, counts)


def shape_hashes(shapes: Objects) -> Hashes:
    """A hash of each shape's vertices, Z included. Wrapping a single part makes no difference."""
    coordinates = shapely.get_coordinates(shapes, include_z=bool(shapely.has_z(shapes).any()))
    return vertex_hashes(coordinates, shapely.get_num_coordinates(shapes))


def group_hashes(hashes: Hashes, groups: Ints, count: int) -> Hashes:
    """A hash for each of `count` groups, of its members in any order.

    `hashes` and `groups` have one item for each member: its hash, and the number of its group.
    """
    totals = np.zeros(count, np.uint64)
    np.add.at(totals, groups, mix(hashes + _STEP))
    return mix(totals)


def labels(prefix: str, hashes: Hashes) -> Objects:
    """Hashes as text. The leading letter stops a spreadsheet from reading one as a number."""
    texts = np.empty(len(hashes), object)
    for rows in chunks(len(hashes)):
        digits = hashes[rows].astype(">u8").tobytes().hex(" ", 8)
        texts[rows] = objects((prefix + digits.replace(" ", f" {prefix}")).split())
    return texts


def content_digest(row_hashes: Hashes, crs: str = "") -> str:
    """The digest of a whole layer, in hexadecimal, from the hash of each row in any order."""
    digest = hashlib.sha256(crs.encode())
    digest.update(np.sort(row_hashes).astype("<u8").data)
    return digest.hexdigest()


def canonical_json(value: Any) -> str:
    """JSON with sorted keys and no spaces, so that equal values give equal text."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def run_id(dataset_id: str, digests: dict[str, str], crs: str, parameters: dict[str, Any]) -> str:
    """A run's name: the same for the same inputs' digests, working CRS and parameters."""
    described = canonical_json([dataset_id, digests, crs, parameters])
    return "r" + hashlib.sha256(described.encode()).hexdigest()[:16]
