"""Building a column from the batches of a bulk read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.data.arrays import Ints, Mask, factorize
from ..core.data.digest import prefix_hashes
from ..core.data.progress import chunks
from ..core.data.table import Column, Field, Kind
from ..core.data.text import apply

_WIDEST = 64  # bytes, up to which texts are told apart faster in numpy than in a dictionary


class DiffersError(Exception):
    """The file holds something that QGIS might read another way."""


class _Values:
    def __init__(self, field: Field, count: int) -> None:
        self._column = Column(field, np.empty(count, field.kind.dtype), np.empty(count, bool))

    def add(self, rows: slice, stored: NDArray[Any], null: Mask) -> None:
        values = self._column.values
        if values.dtype == object and stored.dtype.kind not in "OV":  # V: all of one length
            raise DiffersError
        values[rows], self._column.null[rows] = stored.astype(values.dtype, copy=False), null
        values[rows][null] = None if values.dtype == object else 0

    def column(self) -> Column:
        return self._column


class _Texts:
    """Each distinct text is decoded once and shared, which saves most of a layer's memory."""

    def __init__(self, field: Field, count: int) -> None:
        self._field, self._codes = field, np.full(count, -1, np.int32)
        self._found: list[NDArray[Any]] = []

    def add(self, rows: slice, stored: NDArray[Any], null: Mask) -> None:
        if stored.dtype.kind not in ("M" if self._field.kind is Kind.DATE else "SO"):
            raise DiffersError
        codes, distinct = _factorize(stored[~null])
        self._codes[rows][~null] = codes + sum(map(len, self._found))
        self._found.append(distinct)

    def column(self) -> Column:
        # GDAL hands over short texts as bytes of one width, and a batch with a long one as objects.
        if any(part.dtype == object or part.itemsize > _WIDEST for part in self._found):
            self._found = [part if part.dtype == object else _texts(part) for part in self._found]
        codes, distinct = _factorize(np.concatenate(self._found))
        texts = distinct if distinct.dtype == object else _texts(distinct)
        return Column.from_codes(self._field, np.append(codes, np.int32(-1))[self._codes], texts)


def gatherer(field: Field, count: int) -> _Values | _Texts:
    is_text = field.kind in (Kind.TEXT, Kind.DATE, Kind.DATETIME)
    return (_Texts if is_text else _Values)(field, count)


def _texts(stored: NDArray[Any]) -> NDArray[np.object_]:
    if stored.dtype.kind == "M":
        return np.datetime_as_string(stored, "D").astype(object)
    return apply(bytes.decode, stored)


def _factorize(stored: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    if stored.dtype.kind != "S":
        return factorize(stored)
    if stored.itemsize <= _WIDEST:
        codes, found = factorize(prefix_hashes(stored, stored.itemsize))
        distinct = np.empty(len(found), stored.dtype)
        for rows in chunks(len(stored)):
            distinct[codes[rows]] = stored[rows]
        if all((distinct[codes[rows]] == stored[rows]).all() for rows in chunks(len(stored))):
            return codes, distinct  # unless two texts share a hash
    return factorize(_texts(stored))
