"""Digests that show whether stored rows were edited. Their formulas must never change."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from ..data.progress import chunks
from ..data.table import Column, Kind


def seal(columns: Iterable[Column], remark: str = "") -> str:
    """Of the columns' names and exact values, in their order."""
    whole = hashlib.sha256(remark.encode())
    for column in columns:
        sizes, content = hashlib.sha256(column.name.encode()), hashlib.sha256()
        for lengths, data in _encoded(column):
            sizes.update(lengths.astype("<i8").tobytes())
            content.update(data)
        whole.update(sizes.digest() + content.digest())
    return whole.hexdigest()


def _encoded(column: Column) -> Iterator[tuple[np.ndarray, bytes]]:
    """Each value's length, which is -1 for NULL, and the values end to end."""
    kind = column.field.kind
    for rows in chunks(len(column)):
        values, null = column.values[rows], column.null[rows]
        if kind is Kind.REAL:
            # SQLite stores NaN as NULL, and -0.0 as 0.
            null = null | np.isnan(values)
            yield -null.astype(int), (values[~null] + 0.0).astype("<f8").tobytes()
        elif kind.dtype is not object:
            yield -null.astype(int), values[~null].astype("<i8").tobytes()
        else:
            cells, lengths = values[~null].tolist(), np.full(len(null), -1)
            lengths[~null] = np.fromiter(map(len, cells), np.int64, len(cells))
            yield lengths, b"".join(cells) if kind is Kind.BINARY else "".join(cells).encode()
