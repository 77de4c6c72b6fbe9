"""A measure of pairs that is worked out once for each pair."""

from collections.abc import Callable

import numpy as np

from ..data.arrays import Floats, Ints
from ..data.progress import chunks

_AT_ONCE = 16_384
_MOST = 2_000_000  # pairs of values; past this, looking one up saves too little


class Remembered:
    """Votes, batches and explanations ask about the same pairs again.

    Remembering the answers saves a tenth of a run of `places`, and more of `settlements`.
    """

    def __init__(self, measure: Callable[[Ints, Ints], Floats]) -> None:
        self._measure = measure
        # Replaced whole, never edited, so that threads can share it. The last key ends a search.
        self._known = np.array([np.iinfo(np.int64).max]), np.array([np.nan])

    def __call__(self, left: Ints, right: Ints) -> Floats:
        """The measure of each pair, whichever way round it is given."""
        pairs = np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)
        pairs, inverse = np.unique(pairs, return_inverse=True)
        keys, known = self._known
        places = np.searchsorted(keys, pairs)
        results = known[places]
        new = np.flatnonzero(keys[places] != pairs)
        for rows in chunks(len(new), _AT_ONCE):
            part = pairs[new[rows]]
            results[new[rows]] = self._measure(part >> 32, part & 0xFFFFFFFF)
        if len(new) and len(keys) < _MOST:
            self._known = (
                np.insert(keys, places[new], pairs[new]),
                np.insert(known, places[new], results[new]),
            )
        return np.asarray(results[inverse])
