"""The source's own codes, of one field or several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Objects, combine
from ..data.table import Table
from ..data.text import Coded, shared_codes


@dataclass(frozen=True, eq=False)
class Key:
    """A key is blank where all its parts are. Otherwise a blank part equals a blank part."""

    parts: tuple[Coded, ...]

    @classmethod
    def of(cls, table: Table, fields: Sequence[str]) -> "Key":
        """The key made of these fields of `table`. With no fields, it is blank in every row."""
        return cls(tuple(column.text for column in table.require(fields)))

    def texts(self, rows: Ints) -> Objects:
        """The parts joined by "|", or "" where the key is blank."""
        texts = np.full(len(rows), "", object)
        filled = np.zeros(len(rows), bool)
        for place, part in enumerate(self.parts):
            texts = texts + "|" + part.values(rows) if place else part.values(rows)
            filled |= part.codes[rows] >= 0
        texts[~filled] = ""
        return texts

    def ranks(self, rows: Ints) -> list[Ints]:
        """Sort keys for these rows, the first part first."""
        return [part.take(rows).ranks() for part in self.parts]


def key_codes(previous: Key, current: Key, count: int) -> Ints:
    """A code for each of the `count` features of both layers. -1 is blank, or not comparable."""
    if not previous.parts or not current.parts:
        return np.full(count, -1, np.int32)
    sides = zip(previous.parts, current.parts, strict=True)
    parts = [np.concatenate(shared_codes(old, new)) for old, new in sides]
    return np.where(np.max(parts, axis=0) < 0, -1, combine(*parts))
