"""Whether two features are alike in the fields that seldom change, such as the class of a road.

Such a field identifies nothing. But of a road and the footway beside it, it tells which is which.
"""

import numpy as np

from ...data.arrays import Ints, Mask
from ...data.table import Column
from ...data.text import shared_codes
from ..features import Features
from .base import Pairs

STEADY = 0.8  # of the linked pairs that have a value in both vintages have the same one
_SAMPLE = 2000


class Likeness:
    def __init__(self, features: Features, linked: tuple[Ints, Ints]) -> None:
        """The pairs that are `linked` already show which fields seldom change."""
        self._rows = features.rows
        previous, current = (
            s.delivery.table.content for s in (features.previous, features.current)
        )
        old, new = (ends[:: max(1, len(ends) // _SAMPLE)] for ends in linked)
        self._steady: list[tuple[Column, Column]] = []
        for after in current.columns:
            if (before := previous.find(after.name)) is not None:
                known, differ = self._compared((before, after), old, new)
                if known.any() and differ.sum() <= (1 - STEADY) * known.sum():
                    self._steady.append((before, after))

    def alike(self, pairs: Pairs) -> Mask:
        """Whether no such field differs. A blank differs from nothing."""
        alike = np.ones(len(pairs), bool)
        for columns in self._steady:
            alike &= ~self._compared(columns, pairs.old, pairs.new)[1]
        return alike

    def _compared(self, columns: tuple[Column, Column], old: Ints, new: Ints) -> tuple[Mask, Mask]:
        """Whether both have a value, and whether they have two different ones."""
        before, after = shared_codes(
            columns[0].take(self._rows[old]).text, columns[1].take(self._rows[new]).text
        )
        known = (before >= 0) & (after >= 0)
        return known, known & (before != after)
