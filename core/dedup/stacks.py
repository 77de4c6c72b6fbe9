"""Records gathered by place and block, with one record standing for each set of copies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Hashes, Ints, factorize, ranges, runs
from ..data.progress import checkpoint


@dataclass(frozen=True, eq=False)
class Stacks:
    rows: Ints  # those that are paired, stack by stack
    starts: Ints
    sizes: Ints
    stands_for: Ints  # for every row of the layer, the best-ranked of its copies, else itself

    @classmethod
    def of(
        cls, count: int, rows: Ints, keys: Hashes, best_copies: Callable[[Ints, Hashes], Ints]
    ) -> "Stacks":
        """Rows with one key form a stack. `best_copies` picks who stands for each stacked row."""
        codes = factorize(keys)[0]
        is_stacked = np.bincount(codes)[codes] > 1
        stack, keys = rows[is_stacked], keys[is_stacked]
        stands_for = np.arange(count, dtype=np.int32)
        if len(stack):
            stands_for[stack] = best_copies(stack, keys)
        checkpoint()
        stays = np.flatnonzero(stands_for[stack] == stack)
        stays = stays[np.argsort(keys[stays])]
        sizes = np.concatenate([np.ones(len(rows) - len(stack), np.int64), runs(keys[stays])[1]])
        rows = np.concatenate([rows[~is_stacked], stack[stays]])
        return cls(rows, np.cumsum(sizes) - sizes, sizes, stands_for)

    def first_rows(self, stacks: Ints | slice = slice(None)) -> Ints:
        return self.rows[self.starts[stacks]]

    def members(self, stacks: Ints) -> tuple[Ints, Ints]:
        """The rows of these stacks, and for each the position of its stack in `stacks`."""
        at = np.repeat(np.arange(len(stacks)), self.sizes[stacks])
        return self.rows[ranges(self.starts[stacks], self.sizes[stacks])], at
