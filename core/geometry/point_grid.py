"""Pairs of nearby points, found through a sorted grid.

On a million points it takes 0.4 s where shapely's STRtree takes 4.2 s, a fifth of the command.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ..data.arrays import Floats, Ints, batches, ranges, runs, sort_order
from ..data.progress import checkpoint

# A cell's key is a weighted sum of its block and its place, modulo 2**64. Two cells that collide
# only add candidates, which the tests of block and distance then drop.
_WEIGHTS = np.array([1, 0xD1342543DE82EF95, 0xAF251AF3B0F025B5], np.uint64)
_BLOCK_WEIGHT = np.uint64(0xC2B2AE3D27D4EB4F)
_PAIRS_AT_ONCE = 500_000


class Grid:
    """Finds the points that lie within `radius` of each other.

    `positions` has a row of two or three finite coordinates for each point. `blocks`, if given, has
    a number for each point, and only points with the same number can pair.
    """

    def __init__(self, positions: Floats, radius: float, blocks: Ints | None = None) -> None:
        self._positions, self._blocks = positions, blocks
        # Rounding must not hide a pair at exactly the radius. Callers make the exact test.
        self._radius = radius * (1 + 1e-12) + 1e-7
        keys = np.zeros(len(positions), np.uint64)
        for axis, weight in zip(positions.T, _WEIGHTS, strict=False):
            cells = np.floor(np.clip(axis, -1e11, 1e11) / self._radius)
            keys += cells.astype(np.int64).view(np.uint64) * weight
            checkpoint()
        if blocks is not None:
            keys += blocks.astype(np.int64).view(np.uint64) * _BLOCK_WEIGHT
        self._order = sort_order(keys)
        checkpoint(0.05)
        keys = keys[self._order]
        self._starts, self._sizes = runs(keys)
        self._neighbours = list(self._touching(keys[self._starts]))

    def _touching(self, cells: np.ndarray) -> Iterator[tuple[Ints, Ints]]:
        axes = self._positions.shape[1]
        for step in product((-1, 0, 1), repeat=axes):
            if step > (0,) * axes and len(cells):
                wanted = cells + (np.array(step).astype(np.uint64) * _WEIGHTS[:axes]).sum()
                found = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
                here = np.flatnonzero(cells[found] == wanted)
                yield here, found[here]
                checkpoint(0.02)

    @property
    def candidate_count(self) -> int:
        """How many pairs `pairs` will measure, known before any is built."""
        sizes = self._sizes
        across = sum(int(sizes[here] @ sizes[there]) for here, there in self._neighbours)
        return int(sizes @ (sizes - 1)) // 2 + across

    def pairs(self, share: float = 0.0) -> Iterator[tuple[Ints, Ints]]:
        """Batches of row numbers `left < right` within the radius, give or take rounding.

        Together they move the bar by `share` of the running phase.
        """
        share /= max(1, self.candidate_count)
        crowded = np.flatnonzero(self._sizes > 1)
        for here, there in [(crowded, crowded), *self._neighbours]:
            slots = ranges(self._starts[here], self._sizes[here])
            starts = np.repeat(self._starts[there], self._sizes[here])
            ends = starts + np.repeat(self._sizes[there], self._sizes[here])
            starts = slots + 1 if here is there else starts
            counts = ends - starts
            for part in batches(counts, _PAIRS_AT_ONCE, share * int(counts.sum())):
                left = self._order[np.repeat(slots[part], counts[part])]
                right = self._order[ranges(starts[part], counts[part])]
                gaps = self._positions[left] - self._positions[right]
                near = np.einsum("ij,ij->i", gaps, gaps) <= self._radius**2
                if self._blocks is not None:
                    near &= self._blocks[left] == self._blocks[right]
                yield np.minimum(left, right)[near], np.maximum(left, right)[near]
