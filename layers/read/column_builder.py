"""Building a column from the batches that a reader by columns hands over."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.data.arrays import Ints, Mask, Objects, factorize
from ...core.data.digest import prefix_hashes
from ...core.data.progress import checkpoint, phase
from ...core.data.table import Column, Field, Kind
from ...core.data.text import apply

_WIDEST = 64  # bytes, up to which texts are held in an array of one width, which wastes little
_PLAIN_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?(Z|(?!-00:00)[+-](0\d|1[0-3]):(00|30)|\+14:00)?"
)


class DiffersError(Exception):
    """The source holds something that QGIS might read another way. The message says what."""


class _Values:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._values: list[NDArray[Any]] = [np.empty(0, field.kind.dtype)]
        self._null = [np.empty(0, bool)]

    def add(self, stored: NDArray[Any], null: Mask) -> None:
        dtype = self._field.kind.dtype
        # V: bytes that are all of one length
        if stored.dtype.kind not in ("OV" if dtype is object else "biuf"):
            raise DiffersError(f'"{self._field.name}" holds values of another type')
        values: NDArray[Any] = stored.astype(dtype)
        values[null] = None if dtype is object else 0
        self._values.append(values)
        self._null.append(null.copy())

    def column(self) -> Column:
        return Column(self._field, np.concatenate(self._values), np.concatenate(self._null))


class _Texts:
    """Each distinct text is decoded once and shared, which saves most of a layer's memory."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._codes: list[Ints] = [np.empty(0, np.int32)]
        self._found: list[NDArray[Any]] = []

    def add(self, stored: NDArray[Any], null: Mask) -> None:
        if stored.dtype.kind not in ("MO" if self._field.kind is Kind.DATE else "SO"):
            raise DiffersError(f'"{self._field.name}" holds values of another type')
        present = stored[~null]
        wide = present.dtype.kind == "S" and present.itemsize > _WIDEST
        found, distinct = _factorized(_texts(present) if wide else present)
        self._codes.append(codes := np.full(len(null), -1, np.int32))
        codes[~null] = found + sum(map(len, self._found))
        self._found.append(distinct)

    def column(self) -> Column:
        # GDAL hands over short texts as bytes of one width, and a batch with a long one as objects.
        if any(part.dtype == object for part in self._found):
            self._found = list(map(_texts, self._found))
        codes, distinct = _factorized(np.concatenate(self._found or [np.empty(0, object)]))
        checkpoint(0.3)
        texts = _texts(distinct)
        checkpoint(0.3)
        if self._field.kind is Kind.DATETIME:
            recoded, texts = factorize(apply(_moment, texts))
            codes = recoded[codes]
        codes = np.append(codes, np.int32(-1))[np.concatenate(self._codes)]
        return Column.from_codes(self._field, codes, texts)


def column_builder(field: Field) -> _Values | _Texts:
    """`add` each batch's values and its mask of NULLs, then give it to `finished`.

    Text comes as strings or UTF-8 bytes, a date as ISO text or datetime64, a moment as ISO text.
    """
    is_text = field.kind in (Kind.TEXT, Kind.DATE, Kind.DATETIME)
    return (_Texts if is_text else _Values)(field)


def finished(builders: list[_Values | _Texts], share: float) -> tuple[Column, ...]:
    """Each builder's column, in `share` of the running phase. Empties the list, to free memory."""
    columns, each = [], share / max(1, len(builders))
    while builders:
        with phase(each):
            columns.append(builders.pop(0).column())
    return tuple(columns)


def _factorized(stored: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """As `factorize`, in any order. Hashes sort in a quarter of the time that texts take."""
    if stored.dtype.kind == "S":
        codes, hashes = factorize(prefix_hashes(stored, stored.itemsize))
        distinct = np.empty(len(hashes), stored.dtype)
        distinct[codes] = stored
        if (distinct[codes] == stored).all():
            return codes, distinct
    return factorize(stored)


def _moment(stored: str) -> str:
    if not _PLAIN_MOMENT.fullmatch(stored):
        raise DiffersError(f'it holds the time "{stored[:40]}"')
    return stored.replace(".000", "").replace("+00:00", "Z")


def _texts(stored: NDArray[Any]) -> Objects:
    if stored.dtype.kind == "M":
        return np.datetime_as_string(stored, "D").astype(object)
    return stored if stored.dtype == object else apply(bytes.decode, stored)
