"""Pairs of lines or polygons whose bounding boxes come within reach of each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Objects, factorize, runs
from ..data.progress import checkpoint, chunks

_PAIRS_AT_ONCE = 500_000
_SHAPES_AT_ONCE = 8192
_SAMPLE = 1024
_LARGE = 16  # times the median size
_PIECES = 64


@dataclass(frozen=True, eq=False)
class _Lookup:
    """Some shapes, to be looked up among others that are no larger."""

    queried: Ints  # from the smallest to the largest
    members: Ints
    tree: shapely.STRtree
    in_pieces: bool


class Boxes:
    """Only shapes of one block pair.

    A long diagonal line has a box that is nearly all empty. So the axes are turned to follow the
    layer, and lines that are much longer than the rest are looked up piece by piece. On
    such layers the first saves three quarters of the engine's time, and the second three fifths.
    """

    def __init__(self, shapes: Objects, reach: float, blocks: Ints) -> None:
        self._shapes = shapes
        self._reach = reach + 1e-6  # for the rounding of turned coordinates
        upright = shapely.bounds(shapes)
        sizes = np.hypot(*(upright[:, 2:] - upright[:, :2]).T)
        order = np.lexsort([upright[:, 1], upright[:, 0], sizes])
        self._rank = np.argsort(order)
        self._turn = _best_turn(shapes[_spread(order, _SAMPLE)])
        self._bounds = upright if self._turn == 1 else _turned_bounds(shapes, self._turn)
        # Each block gets its own stretch of the x axis, so that one tree serves them all.
        width = 2 * (np.ptp(self._bounds[:, ::2]) + self._reach)
        self._offsets = factorize(blocks)[0] * width

        is_large = sizes[order] > _LARGE * (np.median(sizes) + reach)
        small, large = order[~is_large], order[is_large]
        small_tree = self._tree(small)
        self._lookups = [
            _Lookup(small, small, small_tree, in_pieces=False),
            _Lookup(large, small, small_tree, in_pieces=True),
            _Lookup(large, large, self._tree(large), in_pieces=True),
        ]
        self._samples = [self._sampled(lookup) for lookup in self._lookups]

    @property
    def candidate_count(self) -> int:
        """How many pairs `pairs` will give: exact for a small layer, else from a sample."""
        return sum(count for count, _ in self._samples)

    def pairs(self, progress: float = 0.0) -> Iterator[tuple[Ints, Ints]]:
        """Batches of pairs, each once, with the larger shape first."""
        progress /= sum(len(lookup.queried) for lookup in self._lookups)
        for lookup, (_, at_once) in zip(self._lookups, self._samples, strict=True):
            for part in chunks(len(lookup.queried), at_once, progress * len(lookup.queried)):
                yield self._found(lookup, lookup.queried[part])[:2]

    def _sampled(self, lookup: _Lookup) -> tuple[int, int]:
        """About how many pairs the lookup gives, and how many shapes can safely ask at once."""
        sample = _spread(lookup.queried, max(_SAMPLE // 4, len(lookup.queried) // 256))
        count = busiest = 0
        for part in chunks(len(sample), 4):
            first, _, hits = self._found(lookup, sample[part])
            count, busiest = count + len(first), max(busiest, hits // 4)
        at_once = min(_SHAPES_AT_ONCE, 1 + _PAIRS_AT_ONCE // (1 + busiest))
        return count * len(lookup.queried) // max(1, len(sample)), at_once

    def _found(self, lookup: _Lookup, queried: Ints) -> tuple[Ints, Ints, int]:
        bounds = self._bounds[queried]
        if lookup.in_pieces:
            is_line = shapely.get_dimensions(self._shapes[queried]) == 1
            owners, pieces = _pieces(self._shapes[queried[is_line]], self._turn)
            bounds = np.concatenate([bounds[~is_line], pieces])
            queried = np.concatenate([queried[~is_line], queried[is_line][owners]])
        widened = bounds + self._reach * np.array([-1, -1, 1, 1])
        asked, found = lookup.tree.query(self._boxes(widened, queried))
        first, second = queried[asked], lookup.members[found]
        larger = self._rank[first] > self._rank[second]
        first, second = first[larger], second[larger]
        if lookup.in_pieces:
            first, second = np.divmod(np.unique(first * len(self._rank) + second), len(self._rank))
        return first, second, len(asked)

    def _tree(self, members: Ints) -> shapely.STRtree:
        boxes = np.empty(len(members), object)
        for part in chunks(len(members)):
            boxes[part] = self._boxes(self._bounds[members[part]], members[part])
        tree = shapely.STRtree(boxes)
        checkpoint()
        return tree

    def _boxes(self, bounds: Floats, owners: Ints) -> Objects:
        """Each box as its diagonal, which a tree reads alike and is cheaper to build."""
        corners = bounds.reshape(-1, 2, 2).copy()
        corners[:, :, 0] += self._offsets[owners, None]
        return shapely.linestrings(corners)


def _spread(ordered: Ints, count: int) -> Ints:
    return ordered[:: max(1, len(ordered) // count)]


def _vertices(shapes: Objects, turn: complex) -> tuple[np.ndarray, Ints]:
    """Turned vertices as complex numbers, and the shape of each."""
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    return (xy[:, 0] + 1j * xy[:, 1]) * turn, owners


def _best_turn(sample: Objects) -> complex:
    """The rotation that lays the longest shapes along the axes, or 1 if it gains little."""
    vertices, owners = _vertices(sample, 1)
    starts, counts = runs(owners)
    centred = vertices - np.repeat(np.add.reduceat(vertices, starts) / counts, counts)
    stretch = np.add.reduceat(centred**2, starts) / counts  # its angle is twice the main axis's
    turn = complex(
        np.exp(-0.25j * np.angle((np.abs(stretch) * np.exp(2j * np.angle(stretch))).sum()))
    )

    def area(turn: complex) -> float:
        bounds = _turned_bounds(sample, turn)
        return float(np.prod(bounds[:, 2:] - bounds[:, :2], axis=1).sum())

    return turn if area(turn) < area(1) / 2 else 1


def _turned_bounds(shapes: Objects, turn: complex) -> Floats:
    bounds = np.empty((len(shapes), 4))
    for part in chunks(len(shapes), _SHAPES_AT_ONCE):
        vertices, owners = _vertices(shapes[part], turn)
        bounds[part] = _run_bounds(vertices, vertices, runs(owners)[0])
    return bounds


def _pieces(lines: Objects, turn: complex) -> tuple[Ints, Floats]:
    """Boxes that together cover each line, and the line of each."""
    steps = shapely.length(lines) / _PIECES
    vertices, owners = _vertices(shapely.segmentize(lines, steps), turn)
    joined = owners[1:] == owners[:-1]
    tails, heads, owners = vertices[:-1][joined], vertices[1:][joined], owners[1:][joined]
    starts_piece = np.diff(np.cumsum(np.abs(heads - tails) / steps[owners]) // 1, prepend=-1) > 0
    starts = np.flatnonzero(starts_piece | (np.diff(owners, prepend=-1) > 0))
    return owners[starts], _run_bounds(tails, heads, starts)


def _run_bounds(tails: np.ndarray, heads: np.ndarray, starts: Ints) -> Floats:
    return np.column_stack(
        [
            extreme.reduceat(extreme(axis(tails), axis(heads)), starts)
            for extreme in (np.minimum, np.maximum)
            for axis in (np.real, np.imag)
        ]
    )
