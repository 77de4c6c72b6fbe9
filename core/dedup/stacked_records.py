"""Records gathered by place and block, with one record standing for each set of copies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Hashes, Ints, Mask, ranges, runs
from ..data.progress import checkpoint, chunks


@dataclass(frozen=True, eq=False)
class Sites:
    rows: Ints  # those that are paired, site by site
    starts: Ints
    sizes: Ints
    stands_for: Ints  # for every row of the layer, the best-ranked of its copies, else itself

    @classmethod
    def of(
        cls, count: int, rows: Ints, keys: Hashes, stand_ins: Callable[[Ints, Hashes], Ints]
    ) -> "Sites":
        """Rows with one key share a site. Most lie alone, and are spared the sorting."""
        is_stacked = _repeated(keys)
        stack, keys = rows[is_stacked], keys[is_stacked]
        stands_for = np.arange(count, dtype=np.int32)
        if len(stack):
            stands_for[stack] = stand_ins(stack, keys)
        checkpoint()
        stays = np.flatnonzero(stands_for[stack] == stack)
        stays = stays[np.argsort(keys[stays])]
        sizes = np.concatenate([np.ones(len(rows) - len(stack), np.int64), runs(keys[stays])[1]])
        rows = np.concatenate([rows[~is_stacked], stack[stays]])
        return cls(rows, np.cumsum(sizes) - sizes, sizes, stands_for)

    def first_rows(self, sites: Ints | slice = slice(None)) -> Ints:
        return self.rows[self.starts[sites]]

    def members(self, sites: Ints) -> tuple[Ints, Ints]:
        """The rows of these sites, and for each the position of its site in `sites`."""
        at = np.repeat(np.arange(len(sites)), self.sizes[sites])
        return self.rows[ranges(self.starts[sites], self.sizes[sites])], at


def _repeated(keys: Hashes) -> Mask:
    ordered = np.sort(keys)
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    found = np.zeros(len(keys), bool)
    for part in chunks(len(keys) if len(again) else 0):
        found[part] = again[np.searchsorted(again, keys[part]) % len(again)] == keys[part]
    return found
