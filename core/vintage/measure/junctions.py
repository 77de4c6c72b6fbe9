"""The ends of lines, what each of them meets, and the pairs of lines whose ends may be the same."""

from dataclasses import dataclass

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, Objects, components, matching_rows
from ...data.progress import chunks
from ...geometry.box_search import overlapping_boxes
from .base import Measure, Pairs, pair_codes
from .lines import Lines

SNAP = 0.05  # times MATCH_DISTANCE, within which the end of a line meets another line
NEAR = 8  # times MATCH_DISTANCE, within which one end of a pair must lie
_FOLLOWS = 0.7  # of its own length, by which a part advances along its whole
_PROBES = np.linspace(0, 1, 9)  # places along a line


@dataclass(frozen=True, eq=False)
class Ends:
    """Each array has a column for each pair, and a row for either end of its lines."""

    gaps: Floats  # from the previous line's end to the current line's
    joined: Mask  # the two meet lines that are linked with each other
    parted: Mask  # both meet linked lines, but not the same ones
    same: Mask  # joined; or in the same place, and not parted
    dead: Mask  # neither meets anything
    unsettled: Mask  # both meet lines, all of which are still in the pool


def with_ends(lines: Measure, members: Ints) -> tuple[Objects, Floats]:
    """Each line in one piece if it can be, and where its ends are: NaN if it has not just two."""
    shapes = lines.features.geometries.copy()
    several = members[shapely.get_type_id(shapes[members]) != 1]
    shapes[several] = shapely.line_merge(shapes[several])
    members = members[
        (shapely.get_type_id(shapes[members]) == 1) & ~shapely.is_closed(shapes[members])
    ]
    xy = np.full((2 * len(shapes), 2), np.nan)
    for side, vertex in enumerate((0, -1)):
        xy[2 * members + side] = shapely.get_coordinates(shapely.get_point(shapes[members], vertex))
    return shapes, xy


class Junctions:
    """The `pairs` of lines among some members that have an end near each other's.

    An *end* is a number: twice its line's, and one more for the end than for the start. A pair
    comes twice if its lines may run either way.
    """

    def __init__(self, lines: Lines, members: Ints, drawn: Measure) -> None:
        """What an end meets is told by `drawn`, in which no line has been moved."""
        self._lines, self._drawn = lines, drawn
        distance = lines.options.match_distance
        self._shapes, self._xy = with_ends(lines, members)
        self._drawn_xy = self._xy if drawn is lines else with_ends(drawn, members)[1]
        ends = np.flatnonzero(~np.isnan(self._xy[:, 0] + self._drawn_xy[:, 0]))
        self._old, self._new = self._near_ends(ends, NEAR * distance)
        self.pairs = Pairs.apart(self._old[0] // 2, self._new[0] // 2)
        self._gaps = np.linalg.norm(self._xy[self._old] - self._xy[self._new], axis=2)
        self._meetings = self._meet(np.union1d(self._old, self._new), SNAP * distance)

    def _near_ends(self, ends: Ints, distance: float) -> tuple[Ints, Ints]:
        is_new = self._lines.features.is_new[ends // 2]
        old, new = ends[~is_new], ends[is_new]

        def near(left: Ints, right: Ints) -> Ints:
            left, right = old[left], new[right]
            kept = np.linalg.norm(self._xy[left] - self._xy[right], axis=1) <= distance
            return pair_codes(left & ~1, right ^ (left & 1))[kept]  # as seen from the start

        boxes = np.hstack([self._xy[old] - distance, self._xy[old] + distance])
        found = overlapping_boxes(boxes, np.tile(self._xy[new], 2), near)
        starts = np.divmod(np.unique(np.concatenate([np.empty(0, np.int64), *found])), 2**31)
        return np.stack([starts[0], starts[0] ^ 1]), np.stack([starts[1], starts[1] ^ 1])

    def _meet(self, ends: Ints, distance: float) -> tuple[Ints, Ints]:
        """Rows of an end, and another line of its vintage that it lies on."""
        features, found = self._drawn.features, [np.empty((2, 0), np.int64)]
        for is_new in (False, True):
            own = ends[features.is_new[ends // 2] == is_new]
            lines = np.flatnonzero(features.usable & (features.is_new == is_new))
            xy = self._drawn_xy[own]
            points, tree = (
                shapely.points(xy),
                shapely.STRtree(shapely.box(*(xy - distance).T, *(xy + distance).T)),
            )
            for rows in chunks(len(lines) if len(own) else 0, 8192):
                line, end = tree.query(features.geometries[lines[rows]])
                line = lines[rows][line]
                met = own[end] // 2 != line
                met[met] = shapely.dwithin(
                    features.geometries[line[met]], points[end[met]], distance
                )
                found.append(np.stack([own[end], line])[:, met])
        ends, lines = np.hstack(found)
        return ends, lines

    def numbers(self, rows: Ints) -> tuple[Ints, Ints]:
        """The previous and the current ends of these pairs."""
        return self._old[:, rows], self._new[:, rows]

    def ends(self, rows: Ints, waiting: Mask, groups: Ints) -> Ends:
        """By feature, `groups` is equal for linked lines, and is -1 for a line that has no link."""
        (old, new), (ends, lines) = self.numbers(rows), self._meetings
        ends, lines = ends[waiting[ends // 2]], lines[waiting[ends // 2]]

        def meets(kind: Mask | slice) -> Mask:
            found = np.zeros(len(self._xy), bool)
            found[ends[kind]] = True
            return found

        linked = groups[lines] >= 0
        meets_any, meets_linked = meets(slice(None)), meets(linked)
        unsettled = meets_any & ~meets(~waiting[lines])
        tested = meets_linked[old] & meets_linked[new]
        ends, lines = ends[linked], lines[linked]
        own, first = matching_rows(old[tested], ends)
        sought = pair_codes(new[tested][own], groups[lines[first]])
        found, second = matching_rows(sought, pair_codes(ends, groups[lines]))
        own, first = own[found], first[found]
        # The footways on either side of a road meet the same crossing, but at its two ends.
        places = self._drawn_xy[ends] - self._drawn.positions[lines]
        longer = np.maximum(self._lines.sizes[lines[first]], self._lines.sizes[lines[second]])
        same = np.linalg.norm(places[first] - places[second], axis=1) <= 0.7 * longer
        joined = tested.copy()
        joined[tested] = np.bincount(own[same], minlength=tested.sum()) > 0

        gaps, sizes = self._gaps[:, rows], self._lines.sizes
        shorter = np.minimum(sizes[old[0] // 2], sizes[new[0] // 2])
        in_place = gaps <= np.minimum(self._lines.options.match_distance, shorter / 3)
        return Ends(
            gaps=gaps,
            joined=joined,
            parted=tested & ~joined,
            same=joined | (in_place & ~tested),
            dead=~meets_any[old] & ~meets_any[new],
            unsettled=unsettled[old] & unsettled[new],
        )

    def courses(self, rows: Ints) -> tuple[Floats, Floats]:
        """How far apart each pair runs at most; and on average, with their ends drawn together."""
        widest, unexplained = np.empty((2, len(rows)))
        for part in chunks(len(rows), 4096):
            old, new = (
                shapely.get_coordinates(
                    shapely.line_interpolate_point(
                        self._shapes[starts // 2], np.abs(starts % 2 - _PROBES), normalized=True
                    )
                )
                .view(complex)
                .reshape(len(starts), -1)
                for starts in (self._old[0, rows[part], None], self._new[0, rows[part], None])
            )
            moves = new - old
            widest[part] = np.abs(moves).max(axis=1)
            moves -= moves[:, :1] * (1 - _PROBES) + moves[:, -1:] * _PROBES
            unexplained[part] = np.abs(moves).mean(axis=1)
        return widest, unexplained

    def along(self, wholes: Ints, others: Ints, distance: float) -> tuple[Ints, Ints]:
        """Rows of a whole, and one of the `others` that follows it within the distance."""
        others = others[~np.isnan(self._xy[2 * others, 0])]
        tree = shapely.STRtree(shapely.points(self._xy[2 * others]))
        own, found = tree.query(self._shapes[wholes], "dwithin", distance)
        wholes, parts = wholes[own], others[found]
        probes = shapely.line_interpolate_point(
            self._shapes[parts, None], [0, 0.5, 1], normalized=True
        )
        near = (shapely.distance(probes, self._shapes[wholes, None]) <= distance).all(axis=1)
        first, last = shapely.line_locate_point(self._shapes[wholes, None], probes[:, ::2]).T
        follows = near & (np.abs(last - first) >= _FOLLOWS * self._lines.sizes[parts])
        return wholes[follows], parts[follows]

    def chains(self, wholes: Ints, parts: Ints) -> Ints:
        """For each row a label, which is equal for the parts of one whole that join end to end."""
        xy = self._xy[np.append(2 * parts, 2 * parts + 1)]
        points, rows = shapely.points(xy), np.tile(np.arange(len(parts)), 2)
        snap = SNAP * self._lines.options.match_distance
        left, right = rows[shapely.STRtree(points).query(points, "dwithin", snap)]
        same = wholes[left] == wholes[right]
        return components(len(parts), left[same], right[same])
