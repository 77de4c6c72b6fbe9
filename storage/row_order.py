"""A delivery's row order and row keys. They may change every year, so they are kept apart."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.digest import canonical_json
from ..core.data.table import Column, Field, Kind


def packed(locations: Ints, keys: Sequence[Column]) -> bytes:
    """`places` gives each of the vintage's versions its row in the delivery."""
    described = {"places": _steps(locations), "keys": [_packed_key(column) for column in keys]}
    return zlib.compress(canonical_json(described).encode())


def unpacked(blob: bytes, keys: Sequence[Field]) -> tuple[Ints, list[Column]]:
    described = json.loads(zlib.decompress(blob))
    columns = [
        Column.of(
            field, np.cumsum(key["steps"], dtype=np.int64) if "steps" in key else key["values"]
        )
        for field, key in zip(keys, described["keys"], strict=True)
    ]
    return np.cumsum(described["places"], dtype=np.int64), columns


def _packed_key(column: Column) -> dict[str, Any]:
    if column.field.kind in (Kind.INTEGER, Kind.BIG_INTEGER) and not column.null.any():
        return {"steps": _steps(column.values)}
    return {"values": column.tolist()}


def _steps(numbers: Ints) -> list[int]:
    """Numbers that count up take next to no space as differences."""
    return np.diff(numbers, prepend=0).tolist()
