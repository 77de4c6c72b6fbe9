"""What is kept of judged pairs: a few numbers per record, however many pairs there are."""

from collections.abc import Callable

import numpy as np

from ..data.arrays import Ints, components

_PAIRS_HELD = 1_000_000


class Links:
    """Pairs of one kind. Call `fold` after the last `add`."""

    def __init__(self, count: int, ranks: Callable[[Ints], Ints]) -> None:
        self.root: Ints = np.arange(count, dtype=np.int32)  # equal for connected rows
        self.degree = np.zeros(count, np.int32)
        self.partner = np.full(count, -1, np.int32)  # the best-ranked row that each pairs with
        self._ranks = ranks
        self._held: list[Ints] = []
        self._held_count = 0

    def add(self, left: Ints, right: Ints) -> None:
        self._held.append(np.stack([left, right]))
        self._held_count += len(left)
        if self._held_count > _PAIRS_HELD:
            self.fold()

    def fold(self) -> None:
        if not self._held_count:
            return
        left, right = np.concatenate(self._held, axis=1)
        self._held, self._held_count = [], 0
        self.root = joined(self.root, left, right)
        ends, others = np.concatenate([left, right]), np.concatenate([right, left])
        gained = np.bincount(ends, minlength=len(self.root))
        known = np.flatnonzero((gained > 0) & (self.partner >= 0))
        self.degree += gained.astype(np.int32)

        ends, others = np.concatenate([ends, known]), np.concatenate([others, self.partner[known]])
        candidates = np.flatnonzero(np.bincount(others))
        by_rank = candidates[np.argsort(self._ranks(candidates))]
        rank, best = (np.full(len(self.root), len(by_rank), np.int32) for _ in range(2))
        rank[by_rank] = np.arange(len(by_rank))
        np.minimum.at(best, ends, rank[others])
        self.partner[gained > 0] = by_rank[best[gained > 0]]


def joined(root: Ints, left: Ints, right: Ints) -> Ints:
    """`root` with the sets of each pair united. A set goes by one of its rows."""
    return components(len(root), root[left], root[right]).astype(np.int32)[root]
