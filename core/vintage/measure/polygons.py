"""Polygons are measured by the area they share."""

from functools import cached_property

import numpy as np
import shapely

from ...data.arrays import Floats, Hashes, Ints, Mask, runs
from ...data.digest import mix
from ...data.progress import checkpoint, chunks
from ...geometry.box_search import common_area, overlapping_boxes
from ...geometry.rectangles import Rectangles
from ...geometry.shared_areas import shared_areas
from .base import MIN_SAMPLE, Measure, Pairs, rounded

MAX_SLACK = 0.3
_NEAR_COPY = 0.7  # the share that it has in common with the first of its stack
_HEAP_ROUNDS = 8
MAX_POLYGON_PAIRS = 10_000_000  # in one search; each costs far more than a pair of points
HEAP = 200  # different polygons of about one size and place, beyond which near copies are stacked


class Polygons(Measure):
    @cached_property
    def sizes(self) -> Floats:
        return self._each(shapely.area)

    @cached_property
    def _perimeters(self) -> Floats:
        return self._each(shapely.length)

    @cached_property
    def _vertices(self) -> Ints:
        return self._each(shapely.get_num_coordinates).astype(np.int64)

    @cached_property
    def _rectangles(self) -> Rectangles:
        return Rectangles(self.features.geometries, self.features.bounds, self.sizes)

    @cached_property
    def stacks(self) -> Ints:
        """In a heap, near copies count as one stack: only keys or votes can settle them anyway."""
        stacks = self._equal_geometries()
        firsts = np.flatnonzero((stacks == np.arange(len(stacks))) & self.features.usable)
        cells = self._cells(firsts, 1)
        ordered = np.sort(cells)
        heaped = firsts[
            np.isin(cells, np.unique(ordered[HEAP:][ordered[HEAP:] == ordered[:-HEAP]]))
        ]
        joined_to = np.arange(len(stacks))
        for _ in range(_HEAP_ROUNDS if len(heaped) else 0):
            _, first, cell = np.unique(
                self._cells(heaped, 4), return_index=True, return_inverse=True
            )
            pairs = self._measured(heaped, heaped[first][cell])
            near = np.minimum(pairs.old_to_new, pairs.new_to_old) >= _NEAR_COPY
            joined_to[pairs.old[near]] = pairs.new[near]
            heaped = heaped[~near]
        return np.asarray(joined_to[stacks])

    def _cells(self, features: Ints, fineness: int) -> Hashes:
        """Equal for those of one vintage that have about the same size and the same middle."""
        hashes = self.features.is_new[features].astype(np.uint64)
        for rows in chunks(len(features), 8192):
            bounds = self.features.bounds[features[rows]]
            size = np.round(np.log2(self.sizes[features[rows]]) / 2)
            places = np.floor((bounds[:, :2] + bounds[:, 2:]).T / 2 * fineness / 2**size)
            for part in (size, *places):
                hashes[rows] = mix(hashes[rows] + (part + 0.0).view(np.uint64))
        return hashes

    @cached_property
    def tolerance(self) -> float:
        """As given; else twice as far as the boundaries of mutual pairs typically wander."""
        pairs = self.mutual
        if self.options.tolerance is not None:
            return self.options.tolerance
        if self.options.allow_offset or len(pairs) < MIN_SAMPLE:
            return 0.0
        differences = self.sizes[pairs.old] * (1 - pairs.old_to_new)
        differences += self.sizes[pairs.new] * (1 - pairs.new_to_old)
        if np.median(differences) == 0:
            return 0.0
        perimeters = (self._perimeters[pairs.old] + self._perimeters[pairs.new]) / 2
        return float(f"{2 * np.median(differences / perimeters):.6g}")

    def slack(self, features: Ints) -> Floats:
        slack = self.tolerance * self._perimeters[features] / (2 * self.sizes[features])
        return np.asarray(np.minimum(slack, MAX_SLACK))

    @cached_property
    def partners(self) -> Pairs:
        stacks = self.stacks_of()
        checkpoint(0.05)
        old, new = self._candidates(*stacks, 0.5, share=0.4)
        pairs = self._measured(old, new, share=0.5)
        return Pairs.joined([pairs.take(np.maximum(pairs.old_to_new, pairs.new_to_old) > 0.5)])

    def touching(self, features: Ints) -> Pairs:
        (old, new), (all_old, all_new) = self.stacks_of(features), self.stacks_of()
        other_old = np.setdiff1d(all_old, old, assume_unique=True)
        sought = ((old, all_new), (other_old, new))
        pairs = Pairs.joined(self.ratios(*self._candidates(*ends, 0.0)) for ends in sought)
        return pairs.take(np.maximum(pairs.old_to_new, pairs.new_to_old) > 0)

    def ratios(self, old: Ints, new: Ints) -> Pairs:
        old_to_new, new_to_old = self.partners.look_up(self.stacks[old], self.stacks[new])
        unknown = np.maximum(old_to_new, new_to_old) == 0
        hashes = self.features.shape_hashes
        for ends in (old, new):  # a near copy has ratios of its own
            unknown |= hashes[ends] != hashes[self.stacks[ends]]
        unknown = np.flatnonzero(unknown)
        unknown = unknown[self.features.usable[old[unknown]] & self.features.usable[new[unknown]]]
        found = self._measured(old[unknown], new[unknown])
        old_to_new[unknown], new_to_old[unknown] = found.old_to_new, found.new_to_old
        return Pairs(old, new, old_to_new, new_to_old)

    def covered_beyond(self, features: Ints, share: float) -> Mask:
        stacks, others, shares = self.touching(features).both_ways()
        total, most = np.bincount(stacks, shares, len(self.stacks)), np.zeros(len(self.stacks))
        np.maximum.at(most, stacks, shares)
        # Only between the largest share and the sum can it matter whether the others overlap.
        unsure = np.isin(stacks, self.stacks[features]) & (most[stacks] <= share)
        rows = np.flatnonzero(unsure & (rounded(total[stacks]) > share))
        rows = rows[np.argsort(stacks[rows], kind="stable")]
        shapes = self.features.geometries
        for start, count in zip(*runs(stacks[rows]), strict=True):
            stack, above = stacks[rows[start]], others[rows[start : start + count]]
            cover = shapely.union_all(shapely.intersection(shapes[stack], shapes[above]))
            total[stack] = cover.area / self.sizes[stack]
            checkpoint()
        return np.asarray(rounded(total[self.stacks[features]]) > share)

    def overlap_among_parts(self, wholes: Ints, parts: Ints) -> Floats:
        boxes = self.features.bounds[parts]

        def siblings(left: Ints, right: Ints) -> Ints:
            kept = (left < right) & (wholes[left] == wholes[right])
            pairs = np.stack([left[kept], right[kept]])
            return pairs[:, common_area(boxes[pairs[0]], boxes[pairs[1]]) > 0]

        left, right = np.hstack(
            [np.empty((2, 0), np.int64), *overlapping_boxes(boxes, boxes, siblings)]
        )
        pairs = self._measured(parts[left], parts[right])
        shares = np.append(pairs.old_to_new, pairs.new_to_old)
        return np.asarray(np.bincount(np.append(left, right), shares, len(parts)), float)

    def _candidates(self, old: Ints, new: Ints, least: float, share: float = 0.0) -> Ints:
        """The pairs whose boxes share more than `least` of the smaller feature's area."""
        shapes, boxes = self.features.geometries, self.features.bounds
        checkpoint(0.05 * share)
        sizes, rectangles = self.sizes, self._rectangles
        checkpoint(0.1 * share)

        def likely(left: Ints, right: Ints) -> Ints:
            left, right = old[left], new[right]
            room = common_area(boxes.take(left, axis=0), boxes.take(right, axis=0))
            needed = least * np.minimum(sizes[left], sizes[right])
            kept = room > needed
            kept[kept] = rectangles.room(left[kept], right[kept]) > needed[kept]
            return np.stack([left[kept], right[kept]])

        found = overlapping_boxes(shapes[old], shapes[new], likely, 0.85 * share, MAX_POLYGON_PAIRS)
        return np.hstack([np.empty((2, 0), np.int64), *found])

    def _measured(self, old: Ints, new: Ints, share: float = 0.0) -> Pairs:
        differ = ~self.identical(old, new)
        shared = np.full(len(old), np.inf)
        shared[differ] = shared_areas(
            self.features.geometries, self._vertices, old[differ], new[differ], share
        )
        ratios = (rounded(np.minimum(shared / self.sizes[ends], 1)) for ends in (old, new))
        return Pairs(old, new, *ratios)
