"""Lines are measured by the length over which they run alongside each other."""

import sys
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, Objects, factorize, runs
from ...data.progress import checkpoint, chunks, phase
from ...geometry.box_search import overlapping_boxes
from ...geometry.segments import Segments
from .base import DIGITS, Measure, Pairs, pair_codes

MAX_ANGLE = 45  # degrees between two segments that run alongside
# Lines that meet or cross are near each other for a while too, but all the while at an angle. The
# mean angle that is allowed, where neither line, one or both are mostly alongside the other:
MAX_MEAN_ANGLES = np.array([5, 15, 30])
MOSTLY = 0.8
WHOLE = 10**DIGITS  # places along a line are whole numbers up to this, so that sums are exact
_PROBES = np.linspace(0.1, 0.9, 5)  # places along a line
_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Stretches:
    """Where along the line `own` it runs alongside the line `other`."""

    own: Ints
    other: Ints
    low: Ints
    high: Ints

    def take(self, rows: Ints | Mask) -> "Stretches":
        return Stretches(self.own[rows], self.other[rows], self.low[rows], self.high[rows])

    def united(self, groups: Ints) -> "Stretches":
        """With the stretches of each group joined where they overlap, group by group."""
        shift = np.unique(groups, return_inverse=True)[1].astype(np.int64) * 2 * WHOLE
        order = np.argsort(self.low + shift)
        shift, ordered = shift[order], self.take(order)
        reached = np.maximum.accumulate(ordered.high + shift)
        fresh = np.ones(len(order), bool)
        fresh[1:] = (ordered.low + shift)[1:] > reached[:-1]
        high = (reached - shift)[np.roll(fresh, -1)]
        return Stretches(ordered.own[fresh], ordered.other[fresh], ordered.low[fresh], high)

    def by_pair(self) -> "Stretches":
        return self.united(pair_codes(self.own, self.other))


class Lines(Measure):
    _among: Ints | None = None  # None is all features

    def widened(self, features: Ints, distance: float) -> "Lines":
        """A measure of these features alone, with `distance` in place of MATCH_DISTANCE."""
        wider = Lines(self.features, replace(self.options, match_distance=distance))
        wider._among = features
        vars(wider).update(sizes=self.sizes, stacks=self.stacks)
        return wider

    def moved(self, features: Ints, some: Ints, shapes: Objects) -> "Lines":
        """A measure of these features alone, in which `some` of them have these shapes."""
        moved = self.widened(features, self.options.match_distance)
        geometries, bounds = self.features.geometries.copy(), self.features.bounds.copy()
        geometries[some], bounds[some] = shapes, shapely.bounds(shapes)
        moved.features = copy(self.features)
        vars(moved.features).update(geometries=geometries, bounds=bounds)
        vars(moved).update(search_distance=self.search_distance)
        return moved

    def offsets(self, pairs: Pairs) -> Floats:
        """How far to the side the shorter line of each pair typically runs from the longer."""
        differ = np.flatnonzero(~self.identical(pairs.old, pairs.new))
        offsets = np.zeros(len(pairs))
        for rows in chunks(len(differ), 4096):
            distances = shapely.distance(*self._probes(pairs.take(differ[rows])))
            offsets[differ[rows]] = np.median(distances, axis=1)
        return offsets

    def separated(self, pairs: Pairs, others: Ints) -> Mask:
        """Whether, for most of the way, one of the `others` runs between the lines of each pair."""
        separated = np.zeros(len(pairs), bool)
        tree = shapely.STRtree(self.features.geometries[others])
        for rows in chunks(len(pairs), 4096):
            rungs = shapely.shortest_line(*self._probes(pairs.take(np.r_[rows])))
            alongside = shapely.length(rungs) <= self.options.match_distance
            crossed = np.zeros(rungs.shape, bool)
            crossed.flat[np.flatnonzero(alongside)[tree.query(rungs[alongside], "crosses")[0]]] = 1
            separated[rows] = 2 * crossed.sum(axis=1) > alongside.sum(axis=1)
        return separated

    def near(self, few: Ints, others: Ints, distance: float) -> Ints:
        """Those of the `others` whose boxes come within the distance of a box of the `few`."""
        boxes = self.features.bounds[few] + np.array([-1, -1, 1, 1]) * (distance + _NOISE)
        lines = self.features.geometries[others]
        # With no limit: the boxes of long lines overlap by the million, and cost next to nothing.
        found = overlapping_boxes(boxes, lines, lambda _, rows: np.unique(rows), most=sys.maxsize)
        return others[np.unique(np.concatenate([few[:0], *found]))]

    def _probes(self, pairs: Pairs) -> tuple[Objects, Objects]:
        """For each pair a row of points along its shorter line, and a row that holds the longer."""
        shorter = np.where(self.sizes[pairs.old] <= self.sizes[pairs.new], pairs.old, pairs.new)
        lines, longer = self.features.geometries, pairs.old + pairs.new - shorter
        points = shapely.line_interpolate_point(lines[shorter, None], _PROBES, normalized=True)
        return points, lines[longer, None]

    def in_same_place(self, pairs: Pairs) -> Mask:
        """A line is `retained` as far as MATCH_DISTANCE away, where another may well run."""
        same = self.is_retained(pairs)
        same[same] = self.offsets(pairs.take(same)) <= self.options.match_distance / 4 + _NOISE
        return same

    @cached_property
    def sizes(self) -> Floats:
        return self._each(shapely.length)

    def _sure_copies(self) -> tuple[Ints, Ints]:
        """The lines that the first passes link with their exact copies, whatever runs beside them.

        They are not compared with each other. For 200,000 roads with 5% redrawn, that saves 4.5 CPU
        seconds, where the whole command takes 14.
        """
        features, options = self.features, self.options
        members = np.flatnonzero(features.usable)
        forbidding = any(vote.on_conflict for vote in options.match_fields)
        if forbidding or self._among is not None:
            return members[:0], members[:0]
        old, new = features.once_on_each_side(members, factorize(features.shape_hashes[members])[0])
        sure = self.identical(old, new)
        if features.brings_id.any():
            sure &= features.ids(old) == features.ids(new)
        return old[sure], new[sure]

    @cached_property
    def _found(self) -> tuple[Pairs, Stretches]:
        """The pairs of stacks that run alongside each other, and where all but sure copies do."""
        copies = self._sure_copies()
        with phase(0.8):
            stretches, turns = self._search(np.concatenate(copies))
        codes = pair_codes(*np.sort([stretches.own, stretches.other], axis=0))
        distinct, pair = np.unique(codes, return_inverse=True)
        old, new = np.divmod(distinct, 2**31)
        is_new, lengths = self.features.is_new[stretches.own], stretches.high - stretches.low
        ratios = [np.bincount(pair, lengths * side, len(old)) / WHOLE for side in (~is_new, is_new)]
        pairs = Pairs(old, new, *(np.where(self.identical(old, new), 1.0, r) for r in ratios))
        checkpoint()

        mean_turn = np.zeros(len(old), complex)
        np.add.at(mean_turn, np.searchsorted(distinct, turns[0]), turns[1])
        mostly = (pairs.old_to_new >= MOSTLY).astype(int) + (pairs.new_to_old >= MOSTLY)
        kept = np.abs(np.angle(mean_turn, deg=True)) <= MAX_MEAN_ANGLES[mostly]
        whole = Pairs(*copies, *np.ones((2, len(copies[0]))))
        return Pairs.joined([pairs.take(kept), whole]), stretches.take(kept[pair])

    def _search(self, copies: Ints) -> tuple[Stretches, tuple[Ints, np.ndarray]]:
        """The stretches; and by pair the turn from old to new, as a vector as long as they are."""
        stacks = np.concatenate(self.stacks_of(slice(None) if self._among is None else self._among))
        is_copy = np.zeros(len(self.features), bool)
        is_copy[copies] = True
        if len(copies):
            rest = stacks[~is_copy[stacks]]
            stacks = np.union1d(rest, self.near(rest, copies, self.options.match_distance))
        if not len(stacks):
            none = np.empty(0, np.int64)
            return Stretches(none, none, none, none), (none, np.empty(0, complex))
        distance = self.options.match_distance + _NOISE
        segments = Segments.of(self.features.geometries[stacks], distance)
        line = stacks[segments.line]

        def compare(old: Ints, new: Ints, left: Ints, right: Ints) -> tuple[np.ndarray, ...]:
            left, right = old[left], new[right]
            turn = segments.heading[right] * segments.heading[left].conj()
            turn *= np.sign(turn.real)  # which way a line was drawn does not matter
            likely = turn.real >= np.cos(np.radians(MAX_ANGLE))
            likely[likely] = segments.comes_near(left[likely], right[likely], distance)
            left, right, turn = left[likely], right[likely], turn[likely]
            own, other = np.append(left, right), np.append(right, left)
            lengths = segments.alongside(own, other, distance)
            low, high = (np.rint(segments.shares(own, at) * WHOLE).astype(int) for at in lengths)
            real = high > low
            found = Stretches(line[own], line[other], low, high).take(real).by_pair()
            codes = np.tile(pair_codes(line[left], line[right]), 2)[real]
            codes, pair = np.unique(codes, return_inverse=True)
            turns = np.zeros(len(codes), complex)
            np.add.at(turns, pair, (np.tile(turn, 2) * (lengths[1] - lengths[0]))[real])
            return found.own, found.other, found.low, found.high, codes, turns

        is_new, is_copy = self.features.is_new[line], is_copy[line]
        batches = [compare(*np.empty((4, 0), np.int64))]
        for sought in ((~is_new & ~is_copy, is_new), (~is_new & is_copy, is_new & ~is_copy)):
            old, new = map(np.flatnonzero, sought)
            boxes = segments.boxes(old, distance), segments.boxes(new, 0)
            share = 0.9 * len(old) / max(1, int(np.sum(~is_new)))
            batches += overlapping_boxes(*boxes, partial(compare, old, new), share)
        *found, codes, turns = map(np.concatenate, zip(*batches, strict=True))
        return Stretches(*found).by_pair(), (codes, turns)

    @cached_property
    def partners(self) -> Pairs:
        pairs = self._found[0]
        return pairs.take(np.maximum(pairs.old_to_new, pairs.new_to_old) > 0.5)

    @property
    def stretches(self) -> Stretches:
        """Where each stack runs alongside each of the other layer. Exact copies do all the way."""
        found, (old, new) = self._found[1], self._sure_copies()
        return Stretches(
            np.concatenate([found.own, old, new]),
            np.concatenate([found.other, new, old]),
            np.append(found.low, np.zeros(2 * len(old), np.int64)),
            np.append(found.high, np.full(2 * len(old), WHOLE)),
        )

    def touching(self, features: Ints) -> Pairs:
        return self.involving(self._found[0], features)

    def ratios(self, old: Ints, new: Ints) -> Pairs:
        return Pairs(old, new, *self._found[0].look_up(self.stacks[old], self.stacks[new]))

    def covered_beyond(self, features: Ints, share: float) -> Mask:
        stretches = self._found[1]
        stretches = stretches.take(np.isin(stretches.own, self.stacks[features]))
        cover = stretches.united(stretches.own)
        covered = np.bincount(cover.own, cover.high - cover.low, len(self.stacks)) / WHOLE
        return np.asarray(covered[self.stacks[features]] > share)

    def overlap_among_parts(self, wholes: Ints, parts: Ints) -> Floats:
        """Measured on the whole, so that two carriageways are no split of one centre line."""
        stretches = self._found[1]
        wanted = pair_codes(self.stacks[wholes], self.stacks[parts])
        stretches = stretches.take(np.isin(pair_codes(stretches.own, stretches.other), wanted))
        low, high = (stretches.own * 2 * WHOLE + end for end in (stretches.low, stretches.high))
        # Walk along the wholes, and add up the length that lies in two stretches or more.
        marks = np.sort(np.append(low, high))
        depth = np.searchsorted(np.sort(low), marks, "right")
        depth -= np.searchsorted(np.sort(high), marks, "right")
        so_far = np.append(0, np.cumsum(np.diff(marks) * (depth[:-1] > 1)))
        twice = so_far[np.searchsorted(marks, high)] - so_far[np.searchsorted(marks, low)]
        codes = pair_codes(stretches.own, stretches.other)
        starts, _ = runs(codes)
        shares = np.add.reduceat(twice, starts) / np.add.reduceat(high - low, starts)
        own, other = stretches.own[starts], stretches.other[starts]
        return Pairs(own, other, shares, shares).look_up(self.stacks[wholes], self.stacks[parts])[0]
