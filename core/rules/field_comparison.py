"""One field under one comparator, which measures each distinct pair of values once."""

import numpy as np

from ..data.arrays import Floats, Ints
from ..data.progress import chunks
from ..data.text import Coded
from .comparators import COMPARATORS, TOLERANCE

_REMEMBERED = 2_000_000  # pairs of values; past this, looking one up saves too little
_AT_ONCE = 16_384


class Comparison:
    def __init__(self, values: Coded, field: str, compare: str) -> None:
        self._measure = COMPARATORS[compare].prepare(values, field)
        self._of_equals = 0.0 if COMPARATORS[compare].bar == TOLERANCE else 1.0
        # Replaced whole, never edited, so that threads can share it. The last key ends a search.
        self._known = np.array([np.iinfo(np.int64).max]), np.array([np.nan])

    def measure(self, left: Ints, right: Ints) -> Floats:
        """The similarity or difference for pairs of codes. NaN where either is blank."""
        low, high = np.minimum(left, right), np.maximum(left, right)
        results = np.where(low < 0, np.nan, self._of_equals)
        differing = np.flatnonzero((low >= 0) & (low != high))
        pairs = low[differing].astype(np.int64) << 32 | high[differing]
        distinct, inverse = np.unique(pairs, return_inverse=True)
        results[differing] = self._recalled(distinct)[inverse]
        return results

    def _recalled(self, pairs: Ints) -> Floats:
        keys, known = self._known
        places = np.searchsorted(keys, pairs)
        results = known[places]
        new = np.flatnonzero(keys[places] != pairs)
        for rows in chunks(len(new), _AT_ONCE):
            part = pairs[new[rows]]
            results[new[rows]] = self._measure(part >> 32, part & 0xFFFFFFFF)
        if len(new) and len(keys) < _REMEMBERED:
            self._known = (
                np.insert(keys, places[new], pairs[new]),
                np.insert(known, places[new], results[new]),
            )
        return results
