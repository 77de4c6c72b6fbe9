"""Lines as straight segments, and the stretch of one segment that runs alongside another."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, ranges, runs
from ..data.progress import checkpoint, in_parallel

_PIECES = 1_000_000  # into which long segments may always be cut, to keep their boxes small
Vectors = np.ndarray  # of complex numbers, x + iy: dividing by a direction turns it onto the x axis
Stretch = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Segments:
    """Arrays by segment. `line` is the row of the line that a segment belongs to."""

    line: Ints
    start: Vectors
    direction: Vectors  # of length 1
    heading: Vectors  # the same, but over a stretch long enough to even out a shaky hand
    length: Floats
    behind: Floats  # the length from here back to where the line ends; infinite in a ring
    ahead: Floats
    first_share: Floats  # how far along its whole line it starts and ends, from 0 to 1
    last_share: Floats
    upright: complex  # the turn that lays most of the layer's length along the axes

    @classmethod
    def of(cls, lines: Objects, distance: float) -> "Segments":
        """The segments of `lines`, thinned and cut to suit a search within `distance`."""
        xy, part, owners, closed = _vertices(lines)
        xy, part = _thinned(xy, part, distance)
        along = _along(xy, part)
        steps = np.diff(along)
        vertex = np.flatnonzero(steps > 0)
        cuts, upright = _cuts(xy[vertex + 1] - xy[vertex], distance)
        vertex, length = np.repeat(vertex, cuts), np.repeat(steps[vertex] / cuts, cuts)
        skipped = ranges(np.zeros(len(cuts), np.int64), cuts) * length
        direction = xy[vertex + 1] - xy[vertex]
        direction /= np.abs(direction)
        position, line = along[vertex] + skipped, owners[part[vertex]]
        checkpoint()

        begin, end = _extent(part[vertex], position, length)
        margin = np.maximum(distance - length, 0) / 2
        reach = (
            np.maximum(position - margin, begin + 1e-3 * length),
            np.minimum(position + length + margin, end - 1e-3 * length),
        )
        chord = np.interp(reach[1], along, xy) - np.interp(reach[0], along, xy)
        chord = np.where((margin > 0) & (chord != 0), chord, direction)
        endless = np.where(closed[part[vertex]], np.inf, 0)
        line_begin, line_end = _extent(line, position, length)
        checkpoint()
        return cls(
            line=line,
            start=xy[vertex] + direction * skipped,
            direction=direction,
            heading=chord / np.abs(chord),
            length=length,
            behind=position - begin + endless,
            ahead=end - position - length + endless,
            first_share=(position - line_begin) / (line_end - line_begin),
            last_share=(position + length - line_begin) / (line_end - line_begin),
            upright=upright,
        )

    def boxes(self, rows: Ints, margin: float) -> Floats:
        """Their bounds plus a margin, after the turn `upright`, which makes them thinnest."""
        start = self.start[rows] * self.upright
        end = start + self.direction[rows] * self.upright * self.length[rows]
        xy = [np.column_stack([point.real, point.imag]) for point in (start, end)]
        return np.hstack([np.minimum(*xy) - margin, np.maximum(*xy) + margin])

    def comes_near(self, own: Ints, other: Ints, distance: float) -> Mask:
        """Whether `own` gets within the distance of the endless line through `other`."""
        axis = self.direction[other].conj()
        start = ((self.start[own] - self.start[other]) * axis).imag
        end = start + (self.direction[own] * axis).imag * self.length[own]
        return (np.minimum(start, end) <= distance) & (np.maximum(start, end) >= -distance)

    def alongside(self, own: Ints, other: Ints, distance: float) -> tuple[Floats, Floats]:
        """From and to what length along `own` it is near `other`, and not beyond its line's ends.

        Where there is no such stretch, from is not below to.
        """
        axis, length = self.direction[other].conj(), self.length[other]
        start, step = (self.start[own] - self.start[other]) * axis, self.direction[own] * axis
        beside = _both(
            _within(start.real, step.real, 0, length),
            _within(start.imag, step.imag, -distance, distance),
        )
        # A bend leaves a wedge that is beside neither of its segments, so their ends are round.
        lows, highs = zip(
            beside, *(_near(start - end, step, distance) for end in (0, length)), strict=True
        )
        real = np.less_equal(lows, highs)
        near = np.where(real, lows, np.inf).min(axis=0), np.where(real, highs, -np.inf).max(axis=0)
        before_ends = _within(
            start.real, step.real, -self.behind[other], length + self.ahead[other]
        )
        low, high = _both(near, before_ends)
        return np.clip(low, 0, self.length[own]), np.clip(high, 0, self.length[own])

    def shares(self, rows: Ints, lengths: Floats) -> Floats:
        """Lengths along these segments, as places along their whole lines."""
        first = self.first_share[rows]
        return first + (self.last_share[rows] - first) * lengths / self.length[rows]


def _vertices(lines: Objects) -> tuple[Vectors, Ints, Ints, Mask]:
    """The vertices and their parts; and for each part its line, and whether it is a ring."""

    def parts_of(rows: slice) -> tuple[Objects, Ints]:
        parts, owners = lines[rows].copy(), np.arange(rows.start, rows.stop)
        if (several := shapely.get_num_geometries(parts) > 1).any():
            parts[several] = shapely.line_merge(parts[several])
            parts, index = shapely.get_parts(parts, return_index=True)
            owners = owners[index]
        return parts, owners

    parts, owners = map(np.concatenate, zip(*in_parallel(parts_of, len(lines), 8192), strict=True))
    xy, part = shapely.get_coordinates(parts, return_index=True)
    return xy[:, 0] + 1j * xy[:, 1], part, owners, shapely.is_closed(parts)


def _along(xy: Vectors, part: Ints) -> Floats:
    """The length of all parts, end to end, up to each vertex."""
    return np.append(0, np.cumsum(np.abs(np.diff(xy)) * (np.diff(part) == 0)))


def _thinned(xy: Vectors, part: Ints, distance: float) -> tuple[Vectors, Ints]:
    """The first and last vertex of each short stretch. Those between would only add pairs."""
    along = _along(xy, part)
    begin, end = _extent(part, along, np.zeros(len(along)))
    stretch = (along - begin) // np.clip((end - begin) / 8, 1e-9, distance / 2)
    inner = np.zeros(len(xy), bool)
    inner[1:-1] = (stretch[:-2] == stretch[2:]) & (part[:-2] == part[2:])
    checkpoint()
    return xy[~inner], part[~inner]


def _cuts(steps: Vectors, distance: float) -> tuple[Ints, complex]:
    """The box of a long diagonal meets every other's. So turn the layer, and cut what is left."""
    upright = complex(np.exp(-0.25j * np.angle(np.sum(steps**4 / np.abs(steps) ** 2))))
    turned = steps * upright
    widths = np.minimum(np.abs(turned.real), np.abs(turned.imag))
    widest = max(25 * distance, widths.sum() / max(_PIECES, 2 * len(steps)))
    return (widths // widest).astype(np.int64) + 1, upright


def _extent(groups: Ints, position: Floats, length: Floats) -> tuple[Floats, Floats]:
    """Where each segment's part or line begins and ends."""
    starts, counts = runs(groups)
    ends = (position + length)[starts + counts - 1]
    return np.repeat(position[starts], counts), np.repeat(ends, counts)


def _both(first: Stretch, second: Stretch) -> Stretch:
    return np.maximum(first[0], second[0]), np.minimum(first[1], second[1])


def _within(start: Floats, step: Floats, low: Floats | float, high: Floats | float) -> Stretch:
    """The range of t in which start + t * step lies between low and high."""
    step = np.where(np.abs(step) < 1e-30, 1e-30, step)
    first, second = (low - start) / step, (high - start) / step
    return np.minimum(first, second), np.maximum(first, second)


def _near(start: Vectors, step: Vectors, distance: float) -> Stretch:
    """The range of t in which start + t * step is within the distance of 0."""
    seen = start * step.conj()
    room = distance**2 - seen.imag**2
    half = np.where(room < 0, -1, np.sqrt(np.abs(room)))
    return -seen.real - half, -seen.real + half
