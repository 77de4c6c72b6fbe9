"""The pairs within and between stacks, held as sets of records and listed only in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, batches, combine, ranges

Pairs = tuple[Ints, Ints, Floats]  # left rows, right rows, distances
PAIRS_AT_ONCE = 250_000
_CROWDED = 16  # pairs per record


@dataclass(frozen=True, eq=False)
class CandidatePairs:
    """In each set, every record on the left pairs with every record on the right."""

    left: Ints
    left_set: Ints  # the set of each
    right: Ints
    right_set: Ints
    distance: Floats  # of each record on the left, to those that it meets
    mirrored: bool  # both sides hold the same records, so only `left < right` is a pair

    @classmethod
    def among(cls, rows: Ints, at: Ints, distance: Floats) -> "CandidatePairs":
        return cls(rows, at, rows, at, distance, mirrored=True)

    @cached_property
    def _partners(self) -> tuple[Ints, Ints, Ints]:
        """The right side in order, and the stretch of it that each record on the left meets."""
        shift = np.int64(2**32)
        keys = np.sort(self.right_set * shift + self.right)
        first = self.left_set * shift + (self.left + 1 if self.mirrored else 0)
        starts = np.searchsorted(keys, first)
        return keys % shift, starts, np.searchsorted(keys, (self.left_set + 1) * shift) - starts

    @property
    def count(self) -> int:
        return int(self._partners[2].sum())

    def pairs(self, progress: float = 0.0) -> Iterator[Pairs]:
        right, starts, counts = self._partners
        for part in batches(counts, PAIRS_AT_ONCE, progress):
            yield (
                np.repeat(self.left[part], counts[part]),
                right[ranges(starts[part], counts[part])],
                np.repeat(self.distance[part], counts[part]),
            )

    def by_crowding(self) -> tuple["CandidatePairs", "CandidatePairs"]:
        """The sets that are cheap as they are, and those that are worth dividing."""
        count = int(max(self.left_set.max(initial=0), self.right_set.max(initial=0))) + 1
        left, right = (np.bincount(at, minlength=count) for at in (self.left_set, self.right_set))
        crowded = left * right > _CROWDED * (left + right)
        sparse = ~crowded & (left > 0) & (right > 0)
        return (
            self._only(sparse[self.left_set], sparse[self.right_set]),
            self._only(crowded[self.left_set], crowded[self.right_set]),
        )

    def except_among(self, marked: Mask) -> list["CandidatePairs"]:
        """The same pairs, less those in which both rows are `marked`."""
        left, right = marked[self.left], marked[self.right]
        if not (left.any() and right.any()):
            return [self]
        mixed = [self._only(~left, right), *[self._only(left, ~right)] * (not self.mirrored)]
        return [self._only(~left, ~right), *(replace(part, mirrored=False) for part in mixed)]

    def with_equal(self, codes: Ints) -> "CandidatePairs":
        """Only the pairs that have the same code, and no blank."""
        filled = self._only(codes[self.left] >= 0, codes[self.right] >= 0)
        return filled._divided(codes[filled.left], codes[filled.right])

    def with_equal_or_blank(self, codes: Ints) -> "CandidatePairs":
        """Only the pairs that have the same code, or a blank."""
        left, right = codes[self.left], codes[self.right]
        # Two further sets: blanks on the left meet everyone, blanks on the right meet the rest.
        spare = int(max(left.max(initial=0), right.max(initial=0))) + 1
        twice = self._only(
            np.concatenate([np.arange(len(left)), np.flatnonzero(left >= 0)]),
            np.tile(np.arange(len(right)), 2),
        )
        return twice._divided(
            np.concatenate(
                [np.where(left < 0, spare, left), np.full((left >= 0).sum(), spare + 1)]
            ),
            np.concatenate([np.where(right < 0, spare + 1, right), np.full(len(right), spare)]),
        )

    def _only(self, left: Mask | Ints, right: Mask | Ints) -> "CandidatePairs":
        sides = self.left[left], self.left_set[left], self.right[right], self.right_set[right]
        return CandidatePairs(*sides, self.distance[left], self.mirrored)

    def _divided(self, left: Ints, right: Ints) -> "CandidatePairs":
        at = combine(np.concatenate([self.left_set, self.right_set]), np.concatenate([left, right]))
        return replace(self, left_set=at[: len(left)], right_set=at[len(left) :])
