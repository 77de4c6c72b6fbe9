"""Building a column from the batches that GDAL's Arrow interface hands over."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.data.arrays import Mask, factorize
from ..core.data.table import Column, Field, Kind
from ..core.data.text import apply

_WIDEST = 64  # bytes, up to which texts are held in an array of one width, which wastes little
_STORED_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?(Z|[+-]\d\d:[03]0)?")


class DiffersError(Exception):
    """The file holds something that QGIS might read another way. The message says what."""


class _Values:
    def __init__(self, field: Field, count: int) -> None:
        self._column = Column(field, np.empty(count, field.kind.dtype), np.empty(count, bool))

    def add(self, rows: slice, stored: NDArray[Any], null: Mask) -> None:
        values = self._column.values
        if values.dtype == object and stored.dtype.kind not in "OV":  # V: all of one length
            raise DiffersError(f'"{self._column.name}" holds values of another type')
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
            raise DiffersError(f'"{self._field.name}" holds values of another type')
        present = stored[~null]
        wide = present.dtype.kind == "S" and present.itemsize > _WIDEST
        codes, distinct = factorize(_texts(present) if wide else present)
        self._codes[rows][~null] = codes + sum(map(len, self._found))
        self._found.append(distinct)

    def column(self) -> Column:
        # GDAL hands over short texts as bytes of one width, and a batch with a long one as objects.
        if any(part.dtype == object for part in self._found):
            self._found = [part if part.dtype == object else _texts(part) for part in self._found]
        codes, distinct = factorize(np.concatenate(self._found))
        texts = distinct if distinct.dtype == object else _texts(distinct)
        if self._field.kind is Kind.DATETIME:
            recoded, texts = factorize(apply(_moment, texts))
            codes = recoded[codes]
        return Column.from_codes(self._field, np.append(codes, np.int32(-1))[self._codes], texts)


def column_builder(field: Field, count: int) -> _Values | _Texts:
    """For a column of `count` rows. `add` each batch, then ask for the `column`."""
    is_text = field.kind in (Kind.TEXT, Kind.DATE, Kind.DATETIME)
    return (_Texts if is_text else _Values)(field, count)


def _moment(stored: str) -> str:
    if not _STORED_MOMENT.fullmatch(stored):
        raise DiffersError(f'it holds the time "{stored[:40]}"')
    return stored.replace(".000", "").replace("+00:00", "Z")


def _texts(stored: NDArray[Any]) -> NDArray[np.object_]:
    if stored.dtype.kind == "M":
        return np.datetime_as_string(stored, "D").astype(object)
    return apply(bytes.decode, stored)
