"""Columns in the layout of Arrow's C data interface, which is how GDAL takes rows in bulk.

QGIS does not ship pyarrow. The layout is described at
https://arrow.apache.org/docs/format/CDataInterface.html
"""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.data.arrays import Mask, Objects

_NULLABLE = 2


class _Schema(ctypes.Structure):
    _fields_ = (
        *[(name, c_char_p) for name in ("format", "name", "metadata")],
        *[(name, c_int64) for name in ("flags", "n_children")],
        *[(name, c_void_p) for name in ("children", "dictionary", "release", "private_data")],
    )


class _Array(ctypes.Structure):
    _fields_ = (
        *[
            (name, c_int64)
            for name in ("length", "null_count", "offset", "n_buffers", "n_children")
        ],
        *[(n, c_void_p) for n in ("buffers", "children", "dictionary", "release", "private_data")],
    )


def _releaser(layout: Any) -> Any:
    """Python owns the memory, so releasing only marks the structure as used."""
    return ctypes.CFUNCTYPE(None, POINTER(layout))(lambda used: setattr(used[0], "release", None))


_RELEASE = {layout: _releaser(layout) for layout in (_Schema, _Array)}
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@dataclass(frozen=True)
class ArrowColumn:
    """A column's `buffers` as Arrow lays them out for its `format`, without the NULL bitmap."""

    name: str
    format: str  # Arrow's code for the type
    null: Mask
    buffers: Sequence[NDArray[Any]]


def bits(flags: Mask) -> NDArray[np.uint8]:
    """Eight flags to a byte, in Arrow's order."""
    return np.packbits(flags, bitorder="little")


def variable_width(values: Objects, null: Mask, text: bool) -> list[NDArray[Any]]:
    """The offsets and the bytes of a column of text or of binary values."""
    cells = (values[~null] if null.any() else values).tolist()
    if text and (joined := "".join(cells)).isascii():
        data = joined.encode()
    else:
        cells = [cell.encode(errors="replace") for cell in cells] if text else cells
        data = b"".join(cells)
    lengths = np.zeros(len(values) + 1, np.int64)
    lengths[1:][~null] = np.fromiter(map(len, cells), np.int64, len(cells))
    return [np.cumsum(lengths), np.frombuffer(data or b"\0", np.uint8)]


class Batch:
    """`count` rows for `Layer.WriteArrow`. It keeps alive the memory that it points to."""

    def __init__(self, columns: Sequence[ArrowColumn], count: int) -> None:
        self._held: list[Any] = []
        schemas = [self._schema(c.format, c.name, []) for c in columns]
        arrays = [
            self._array(count, int(c.null.sum()), [bits(~c.null), *c.buffers], []) for c in columns
        ]
        self._root = self._schema("+s", "", schemas), self._array(count, 0, [None], arrays)

    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[Any, Any]:
        schema, array = self._root
        return _capsule(schema, b"arrow_schema", None), _capsule(array, b"arrow_array", None)

    def _schema(self, code: str, name: str, children: list[int]) -> int:
        return self._node(_Schema(code.encode(), name.encode(), None, _NULLABLE), children)

    def _array(self, count: int, nulls: int, buffers: list[Any], children: list[int]) -> int:
        buffers = [None if each is None else np.ascontiguousarray(each) for each in buffers]
        self._held.append(buffers)
        pointers = self._pointers([None if each is None else each.ctypes.data for each in buffers])
        return self._node(_Array(count, nulls, 0, len(buffers), buffers=pointers), children)

    def _node(self, node: _Schema | _Array, children: list[int]) -> int:
        node.n_children, node.children = len(children), self._pointers(children)
        node.release = ctypes.cast(_RELEASE[type(node)], c_void_p)
        self._held.append(node)
        return ctypes.addressof(node)

    def _pointers(self, addresses: Sequence[int | None]) -> int:
        self._held.append((c_void_p * len(addresses))(*addresses))
        return ctypes.addressof(self._held[-1])
