"""`one_per_source`: each source is free of duplicates, so a group holds at most one of its records.

A record whose source is blank has no such limit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, combine, ranges, runs
from ..data.progress import checkpoint
from ..rules.normalizers import normalized
from .records import Records

_ROW = np.int64(2**32)
_MORE_ALIKE = 0.05  # in the mean similarity of the votes that measure one
_FURTHER, _NEGLIGIBLE = 2.0, 0.02  # clearly further: twice as far, plus this share of the reach
_MOST_PASSES = 10


@dataclass(frozen=True, eq=False)
class Sources:
    records: Records
    field: str

    @cached_property
    def codes(self) -> Ints:
        """Each row's own source. It is -1 where blank, and for the reference's records."""
        codes = normalized(self.records.delivery.table[self.field], ["casefold"]).codes
        return np.where(self.records.is_reference, -1, codes)

    @cached_property
    def _held(self) -> Ints:
        """`row * _ROW + source`, sorted, for its own source and those of the rows it absorbed."""
        rows = np.flatnonzero(self.codes >= 0)
        return np.unique(self.records.survivors()[rows] * _ROW + self.codes[rows])

    def _of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Every source of these rows: the place in `rows`, and the source."""
        starts, ends = (np.searchsorted(self._held, (rows + step) * _ROW) for step in (0, 1))
        places = np.repeat(np.arange(len(rows)), ends - starts)
        return places, self._held[ranges(starts, ends - starts)] % _ROW

    def has_any(self, rows: Ints) -> Mask:
        return np.bincount(self._of(rows)[0], minlength=len(rows)) > 0

    def in_common(self, left: Ints, right: Ints) -> Mask:
        places, sources = self._of(left)
        shared = np.isin(right[places] * _ROW + sources, self._held)
        return np.bincount(places[shared], minlength=len(left)) > 0

    def repeated(self, groups: Ints) -> Mask:
        """By group, whether it holds a source twice. `groups` has a row's number for each row."""
        keys = np.sort(groups[self._held // _ROW] * _ROW + self._held % _ROW)
        return np.bincount(keys[1:][keys[1:] == keys[:-1]] // _ROW, minlength=len(groups)) > 0

    def choose(self, left: Ints, right: Ints, match: Mask, merits: Floats) -> tuple[Mask, Mask]:
        """Of these related pairs, the matches that stand, and the pairs that go to review.

        Pairs compete where they would give one record two partners from one source. `merits` has
        a row for each pair: its score, its distance as a share of the reach, and its similarity.
        """
        ends, sources = self._of(np.concatenate([right, left]))
        pairs, slots = ends % len(left), combine(np.concatenate([left, right])[ends], sources)
        score, gap, likeness = merits[pairs].T
        order = np.lexsort([-likeness, gap, -score, ~match[pairs], slots])
        pairs, slots = pairs[order], slots[order]

        def any_of(chosen: Ints) -> Mask:
            return np.bincount(chosen, minlength=len(left)) > 0

        stands, is_open = np.zeros(len(left), bool), np.ones(len(left), bool)
        # A pair that stands puts its rivals out, which may leave other pairs without one.
        for _ in range(_MOST_PASSES):
            pairs, slots = pairs[is_open[pairs]], slots[is_open[pairs]]
            starts, sizes = runs(slots)
            best = np.repeat(pairs[starts], sizes)
            is_beaten = (match[best] & ~match[pairs]) | _clearly_better(merits[best], merits[pairs])
            is_tied = np.bincount(slots, ~is_beaten)[slots] > 1
            sure = is_open & match & ~any_of(pairs[is_beaten | is_tied])
            if not sure.any():
                break
            stands |= sure
            is_open &= ~sure & ~any_of(pairs[np.bincount(slots, sure[pairs])[slots] > 0])
            checkpoint()
        return stands, is_open


def _clearly_better(one: Floats, other: Floats) -> Mask:
    """By score; at equal scores, by distance or by similarity, unless the two disagree."""

    def leads(first: Floats, second: Floats) -> Mask:
        nearer = second[:, 1] > _FURTHER * first[:, 1] + _NEGLIGIBLE
        return np.asarray(nearer | (first[:, 2] >= second[:, 2] + _MORE_ALIKE))

    return np.asarray((one[:, 0] > other[:, 0]) | (leads(one, other) & ~leads(other, one)))
