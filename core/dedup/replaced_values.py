"""The `replaced` column of `MATCHES`: what a merge overwrote, and how to find its row again.

    {"attributes": {"unit": null}, "geometry": "0101...", "identifier": "feature_id"}

`geometry` is WKB in hexadecimal. A layer without an identifier has `merged_hash` in its place: a
hash of the survivor's geometry and `hashed` fields as `OUTPUT` holds them. The fields are listed
because a row key is content in one format and not in the next.
"""

import math
from typing import Any

import numpy as np

from ..data.arrays import Objects
from ..data.digest import attribute_hashes, labels, mix
from ..data.table import Kind, Table
from ..geometry.reprojector import Reprojector
from ..geometry.shapes import parse

ATTRIBUTES, GEOMETRY = "attributes", "geometry"
IDENTIFIER, MERGED_HASH, HASHED = "identifier", "merged_hash", "hashed"


def merged_hashes(table: Table, fields: list[str], reprojector: Reprojector) -> Objects:
    shapes = np.zeros(len(table), np.uint64)
    if table.geometry is not None:
        shapes = parse(table.geometry, reprojector).hashes
    return labels("h", attribute_hashes(table.require(fields), len(table)) + mix(shapes))


def to_json(value: Any) -> Any:
    """A blank cell or a geometry. JSON has neither NaN nor bytes."""
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    return value.hex() if isinstance(value, bytes) else value


def from_json(value: Any, kind: Kind) -> Any:
    if value is None:
        return None
    return bytes.fromhex(value) if kind is Kind.BINARY else float(value) if kind.numeric else value
