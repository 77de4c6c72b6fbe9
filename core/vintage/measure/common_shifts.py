"""Rows: neighbours that have all moved by the same shift, and kept their shapes.

A row that is shifted by about one plot lies on itself again, so overlap pairs each plot with its
neighbour. Only the two ends show it: one plot is left behind, and one stands on fresh ground.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, Objects, components, matching_rows
from ...data.progress import chunks
from .base import NEAR_MISS, Measure, Pairs, pair_codes
from .lines import Lines
from .polygons import Polygons

LIKE_SIZE = 0.75  # of the larger one's area or length
LIKE_SHAPE = 0.25  # of their extent, by which the width and height of two boxes differ together
CHANCE = 0.03  # the same, on average, in a row of two; and as much again for each further one
NOISE = 2  # times the scatter of the layer's moves, up to which a feature has stayed where it was
REACH = 3  # times its own extent or spacing, by which a feature of a row may have moved
_CANDIDATES = 10  # the nearest like features, to which each may have moved
_MAX_MOVED = 20_000  # in a larger layer that was drawn anew, the slightest moves count as noise
_SAMPLE = 2000


@dataclass(frozen=True, eq=False)
class Rows:
    """Pairs of features, in order, and for each the row that it belongs to."""

    pairs: Pairs
    labels: Ints

    def take(self, kept: Mask) -> "Rows":
        return Rows(self.pairs.take(kept), self.labels[kept])

    def total(self, values: Mask | Ints | Floats | None = None) -> Floats:
        """For each pair, the sum of these values over its row. Without values, the row's size."""
        return np.asarray(np.bincount(self.labels, values)[self.labels])

    def most(self, values: Floats) -> Floats:
        """For each pair, the greatest of these values in its row."""
        greatest = np.full(self.labels.max(initial=0) + 1, -np.inf)
        np.maximum.at(greatest, self.labels, values)
        return np.asarray(greatest[self.labels])


class CommonShifts:
    """Finds rows among the features that are `free`."""

    def __init__(self, measure: Measure, free: Mask) -> None:
        self._measure, self._features = measure, measure.features
        self._free = free & ~measure.stacked

    @cached_property
    def overlaid(self) -> Pairs:
        """The pairs that place alone would make."""
        pairs = self._measure.mutual
        if not self._measure.has_ratios:
            pairs = pairs.take(self._measure.keeps_identifier(pairs))
        return pairs

    def moves(self, pairs: Pairs) -> Floats:
        return np.asarray(self._measure.positions[pairs.new] - self._measure.positions[pairs.old])

    def misfits(self, pairs: Pairs) -> Floats:
        """By what share of their extent the boxes of each pair differ in width and height."""
        if not self._measure.has_ratios:
            return np.zeros(len(pairs))
        old, new = (self._features.bounds[ends] for ends in (pairs.old, pairs.new))
        sides = np.abs(old[:, 2:] - old[:, :2] - new[:, 2:] + new[:, :2]).sum(axis=1)
        return np.asarray(sides / self._measure.extents(pairs.old))

    def alike(self, pairs: Pairs) -> Mask:
        smaller, larger = np.sort(self._measure.sizes[[pairs.old, pairs.new]], axis=0)
        return np.asarray((smaller >= LIKE_SIZE * larger) & (self.misfits(pairs) <= LIKE_SHAPE))

    def among(self, pairs: Pairs, leeway: float) -> Rows:
        """These pairs in rows. Each feature is in one pair. `leeway` multiplies the usual one."""
        pairs = pairs.take(self._free[pairs.old] & self._free[pairs.new])
        pairs = Pairs.joined([pairs.take(self.alike(pairs))])
        left, right, spacing = self._neighbours(pairs.old)
        moves = self.moves(pairs)
        allowed = leeway * self._leeway(pairs.old, spacing)[left]
        same = np.linalg.norm(moves[left] - moves[right], axis=1) <= allowed
        return Rows(pairs, components(len(pairs), left[same], right[same]))

    def search(self, copies: Pairs) -> Rows:
        """Every row that might have moved as one. A feature may be in several.

        `copies` are not free, as their geometry is the same in both vintages. Beside a row that
        may be chance: a house can land exactly on a neighbour of its own width.
        """
        measure, (old, new) = self._measure, self._moved
        copies = copies.take(~measure.stacked[copies.old] & ~measure.stacked[copies.new])
        if isinstance(measure, Polygons) and len(copies):
            pairs = self._candidates(old, new, measure.extents(old))
            exact = pairs.take(self.misfits(pairs) <= 1e-6)
            taken = np.isin(exact.old, self.overlaid.old) | np.isin(exact.new, self.overlaid.new)
            seeds = exact.old[taken & (self.overlaid.look_up(exact.old, exact.new)[0] == 0)]
            if len(seeds):
                tree, reach = shapely.STRtree(self._places(copies.old)), measure.extents(seeds)
                near = copies.take(tree.query(self._places(seeds), "dwithin", REACH * reach)[1])
                old, new = np.union1d(old, near.old), np.union1d(new, near.new)
        return self._search(old, new)

    def _search(self, old: Ints, new: Ints) -> Rows:
        left_behind = np.isin(old, self.overlaid.old, invert=True)
        if not left_behind.any() or np.isin(new, self.overlaid.new).all():
            return Rows(Pairs.none(), old[:0])
        left, right, spacing = self._neighbours(old)
        blocks = components(len(old), left, right)
        tried = (np.bincount(blocks)[blocks] > 1) & np.isin(blocks, blocks[left_behind])
        pairs = self._candidates(old[tried], new, REACH * spacing[tried])
        leeway = np.zeros(len(self._features))
        leeway[old] = self._leeway(old, spacing)
        rows = Rows(pairs, self._rows_of(pairs, (old[left], old[right]), leeway))
        size = rows.total()  # the fewer they are, the better their shapes must fit
        return rows.take(rows.total(self.misfits(pairs)) / size <= CHANCE * (size - 1))

    def stand_alone(self, rows: Rows) -> Mask:
        """Whether no other feature that moved adjoins each row. No feature may be in two rows."""
        row_of = np.full(len(self._features), -1)
        row_of[rows.pairs.old] = row_of[rows.pairs.new] = rows.labels
        crowded = np.zeros(len(rows.pairs), bool)
        for members, moved in zip((rows.pairs.old, rows.pairs.new), self._moved, strict=True):
            if not len(members):
                break
            if self._measure.has_ratios:
                shapes = self._features.geometries
                gaps = self._leeway(members, np.full(len(members), np.inf))
                own, other = shapely.STRtree(shapes[moved]).query(shapes[members], "dwithin", gaps)
                own = members[own]
            else:
                own, other, _ = self._neighbours(moved)
                own = moved[own]
            crowded |= np.isin(members, own[row_of[own] != row_of[moved[other]]])
        return rows.total(crowded) == 0

    def _candidates(self, old: Ints, new: Ints, reach: Floats) -> Pairs:
        tree, places, found = shapely.STRtree(self._places(new)), self._places(old), []
        for rows in chunks(len(old), 1024):
            own, other = tree.query(places[rows], "dwithin", reach[rows])
            pairs = Pairs.apart(old[rows][own], new[other])
            pairs = pairs.take(self.alike(pairs) & ~self._measure.identical(pairs.old, pairs.new))
            lengths = np.linalg.norm(self.moves(pairs), axis=1)
            pairs = pairs.take(np.lexsort([pairs.new, lengths, pairs.old]))
            rank = np.arange(len(pairs)) - np.searchsorted(pairs.old, pairs.old)
            found.append(pairs.take(rank < _CANDIDATES))
        return Pairs.joined(found)

    def _rows_of(self, pairs: Pairs, neighbours: tuple[Ints, Ints], leeway: Floats) -> Ints:
        """Join each pair with that pair of each neighbour which has the same shift."""
        moves = self.moves(pairs)
        codes = pair_codes(*np.sort(neighbours, axis=0))
        joined: list[Ints] = [np.empty((2, 0), np.int64)]
        first, second = np.divmod(np.unique(codes), 2**31)
        for part in chunks(len(first), 2048):
            edge, left = matching_rows(first[part], pairs.old)
            rows, right = matching_rows(second[part][edge], pairs.old)
            left = left[rows]
            same = np.linalg.norm(moves[left] - moves[right], axis=1) <= np.minimum(
                leeway[pairs.old[left]], leeway[pairs.old[right]]
            )
            joined.append(np.stack([left, right])[:, same & (pairs.new[left] != pairs.new[right])])
        return components(len(pairs), *np.hstack(joined))

    @cached_property
    def _moved(self) -> tuple[Ints, Ints]:
        """The free features of each vintage, but for those that lie on another within the noise."""
        pairs, moved = self.overlaid, self._free.copy()
        if len(pairs):
            moves = self.moves(pairs)
            usual = np.median(moves, axis=0)
            lengths = np.linalg.norm(moves, axis=1)
            if self._measure.options.allow_offset:
                lengths = np.minimum(lengths, np.linalg.norm(moves - usual, axis=1))
            noise = NOISE * float(np.median(np.linalg.norm(moves - usual, axis=1)))
            if noise > 0:
                slightest = np.sort(lengths)[max(0, len(lengths) - _MAX_MOVED)]
                noise = min(noise, max(NOISE * self._local_scatter(moves), slightest))
            stayed = lengths <= noise + 1e-6
            stayed &= self.misfits(pairs) * self._measure.extents(pairs.old) <= 4 * noise + 1e-6
            moved[pairs.old[stayed]] = moved[pairs.new[stayed]] = False
        is_new = self._features.is_new
        return np.flatnonzero(moved & ~is_new), np.flatnonzero(moved & is_new)

    def _local_scatter(self, moves: Floats) -> float:
        """Where whole rows were moved, each its own way, only neighbours show the noise."""
        places, step = self._places(self.overlaid.old), -(-len(moves) // _SAMPLE)
        own, nearest = shapely.STRtree(places).query_nearest(places[::step], exclusive=True)
        differences = np.linalg.norm(moves[::step][own] - moves[nearest], axis=1)
        return float(np.median(differences)) / np.sqrt(2) if len(own) else 0.0

    def _places(self, features: Ints) -> Objects:
        """Points on a plane. Those measured on the globe are seen from above the layer."""
        positions = self._measure.positions
        if positions.shape[1] == 2:
            return np.asarray(shapely.points(positions[features]))
        middle = np.nanmean(positions, axis=0, keepdims=True)
        return np.asarray(shapely.points(positions[features] @ np.linalg.svd(middle)[2][1:].T))

    def _neighbours(self, old: Ints) -> tuple[Ints, Ints, Floats]:
        """Pairs of places in `old` that are neighbours, and the step from each one to the next."""
        measure = self._measure
        shapes = self._features.geometries[old] if isinstance(measure, Lines) else self._places(old)
        tree = shapely.STRtree(shapes)
        if isinstance(measure, Polygons):
            spacing = measure.extents(old)
            gaps = 1.3 * spacing
        elif isinstance(measure, Lines):
            spacing = gaps = np.full(len(old), NEAR_MISS * measure.options.match_distance)
        else:
            (own, _), nearest = tree.query_nearest(shapes, exclusive=True, return_distance=True)
            spacing = np.zeros(len(old))
            spacing[own] = nearest
            spacing[spacing > NEAR_MISS * measure.search_distance] = 0
            gaps = 1.5 * spacing
        found = [np.empty((2, 0), np.int64)]
        for rows in chunks(len(old), 4096):
            left, right = tree.query(shapes[rows], "dwithin", gaps[rows])
            found.append(np.stack([left + rows.start, right]))
        left, right = np.hstack(found)
        if isinstance(measure, Lines):  # only those side by side can take each other's place
            left, right = np.stack([left, right])[:, self.alike(Pairs.apart(old[left], old[right]))]
        return left[left != right], right[left != right], spacing

    def _leeway(self, old: Ints, spacing: Floats) -> Floats:
        """By how much the shifts of two neighbours may differ."""
        measure = self._measure
        if isinstance(measure, Polygons):  # a quarter to a half of its width
            return np.asarray(measure.sizes[old] / shapely.length(self._features.geometries[old]))
        return np.asarray(np.minimum(measure.options.match_distance / 2, spacing / 10))
