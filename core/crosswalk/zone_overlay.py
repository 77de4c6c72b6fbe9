"""How the area of polygons is shared among targets, which may overlap and leave gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, matching_rows, sort_order
from ..data.progress import chunks, phase, run_cancellable
from ..geometry.box_search import check_pair_count, common_area, overlapping_boxes
from ..geometry.shared_areas import shared_areas

NOISE = 1e-7  # of the smaller polygon: less than this is only the rounding of coordinates
_DETAILED = 6  # times as many vertices


@dataclass(frozen=True, eq=False)
class Pieces:
    """A row for each polygon and target that overlap, sorted by polygon and then by target."""

    polygon: Ints
    target: Ints  # `outside` for what none covers
    area: Floats  # all that the two have in common
    counted: Floats  # the same, with ground under several targets divided equally among them
    outside: int  # the number of targets

    @cached_property
    def pairs(self) -> Ints:
        """One number for each row's polygon and target."""
        return self.polygon * (self.outside + 1) + self.target

    def find(self, polygon: Ints, target: Ints | int) -> tuple[Ints, Ints]:
        """The rows whose polygon and target have area in common, and the piece of each."""
        sought = polygon * (self.outside + 1) + target
        piece = np.searchsorted(self.pairs, sought) % len(self.pairs)
        rows = np.flatnonzero(self.pairs[piece] == sought)
        return rows, piece[rows]


class Targets:
    """Valid polygons, or None, onto which others are laid."""

    def __init__(self, polygons: Objects) -> None:
        self.polygons = polygons
        first, second, _ = overlaps(polygons)
        degree = np.bincount(np.append(first, second), minlength=len(polygons))
        self.overlapping: Mask = degree > 0
        check_pair_count(np.minimum(degree[first], degree[second]).sum(), len(polygons))
        # The faces that the outlines of the overlapping targets make, and who covers each.
        involved = np.flatnonzero(self.overlapping)
        faces = _faces(polygons[involved])
        target, face = shapely.STRtree(shapely.point_on_surface(faces)).query(
            polygons[involved], "intersects"
        )
        depth = np.bincount(face, minlength=len(faces))
        self._faces, self._depth = np.where(depth > 1, faces, np.array(None)), depth
        self._face, self._face_target = face, involved[target]

    def __len__(self) -> int:
        return len(self.polygons)

    def pieces_of(self, polygons: Objects) -> Pieces:
        """A polygon that is None has one row, outside the targets, with no area."""
        with phase(0.8):
            polygon, target, area = overlaps(polygons, self.polygons)
        width = len(self) + 1
        pairs = polygon * width + target
        on_face, face, face_area = overlaps(polygons, self._faces)
        own, pair, given_up = self._given_up(on_face, face, pairs)
        counted = np.maximum(area - np.bincount(pair, face_area[own] * given_up, len(pairs)), 0)

        whole = np.nan_to_num(shapely.area(polygons))
        rest = whole - np.bincount(polygon, counted, len(polygons))
        # Each overlap that was left out as noise may add its share to the rest.
        links = np.bincount(polygon, minlength=len(polygons))
        outside = np.flatnonzero((rest > NOISE * (links + 8) * whole) | (links == 0))
        pairs = np.append(pairs, outside * width + len(self))
        order = np.argsort(pairs)
        polygon, target = np.divmod(pairs[order], width)
        area, counted = (np.append(areas, rest[outside])[order] for areas in (area, counted))
        return Pieces(polygon, target, area, counted, len(self))

    def under_several(
        self, polygons: Objects, pieces: Pieces
    ) -> tuple[Ints, Objects, Ints, Ints, Floats]:
        """Where the polygons meet ground that several targets cover.

        Gives the polygon and that ground for each meeting. Then, for each piece that has part in a
        meeting: the meeting, the piece, and the share that it gives up to the other targets.
        """
        on_face, face, _ = overlaps(polygons, self._faces)
        return on_face, self._faces[face], *self._given_up(on_face, face, pieces.pairs)

    def _given_up(self, on_face: Ints, face: Ints, pairs: Ints) -> tuple[Ints, Ints, Floats]:
        own, cover = matching_rows(face, self._face)
        found, pair = matching_rows(
            on_face[own] * (len(self) + 1) + self._face_target[cover], pairs
        )
        return own[found], pair, 1 - 1 / self._depth[face[own[found]]]


def overlaps(first: Objects, second: Objects | None = None) -> tuple[Ints, Ints, Floats]:
    """The rows of two arrays that have area in common, in order, and that area.

    With no second array, each pair within the first, once. A polygon may be None.
    """
    polygons = first if second is None else np.append(first, second)
    offset = 0 if second is None else len(first)
    bounds, areas = shapely.bounds(polygons), shapely.area(polygons)

    def near(left: Ints, right: Ints) -> Ints:
        right = right + offset
        return np.stack([left, right])[
            :, (left < right) & (common_area(bounds[left], bounds[right]) > 0)
        ]

    found = overlapping_boxes(first, polygons[offset:], near, share=0.2)
    left, right = np.concatenate([np.empty((2, 0), np.int64), *found], axis=1)
    order = np.argsort(left * len(polygons) + right)
    left, right = left[order], right[order]
    vertices = shapely.get_num_coordinates(polygons).astype(np.int64)
    shared = _all_or_nothing(polygons, vertices, left, right)
    cut = np.flatnonzero(np.isnan(shared))
    cut = cut[_by_neighbourhood(bounds[left[cut], :2])]
    shared[cut] = shared_areas(polygons, vertices, left[cut], right[cut], share=0.8)
    real = shared > NOISE * np.minimum(areas[left], areas[right])
    return left[real], right[real] - offset, shared[real]


def _by_neighbourhood(xy: Floats) -> Ints:
    """An order of points in which each run of some thousands lies together.

    A batch of pairs then has fewer polygons to take apart, which saves a tenth of a run by area.
    """
    strip = np.argsort(np.argsort(xy[:, 0])) // (100 * int(len(xy) ** 0.5) + 1)
    return sort_order(strip, xy[:, 1])


def _all_or_nothing(polygons: Objects, vertices: Ints, left: Ints, right: Ints) -> Floats:
    """The area in common where a simple polygon is wholly in or out of a detailed one, else NaN.

    With 50,000 buildings in zones of 800 vertices, a run then takes 3 CPU seconds, and not 13.
    """
    detailed = np.where(vertices[left] > vertices[right], left, right)
    simple = left + right - detailed
    pairs = np.flatnonzero(vertices[detailed] >= _DETAILED * vertices[simple])
    areas, prepared = np.full(len(left), np.nan), polygons[np.unique(detailed[pairs])]
    shapely.prepare(prepared)
    for chunk in chunks(len(pairs), 8192):
        rows = pairs[chunk]
        inside = shapely.contains_properly(polygons[detailed[rows]], polygons[simple[rows]])
        areas[rows[inside]] = shapely.area(polygons[simple[rows[inside]]])
        rows = rows[~inside]
        areas[rows[~shapely.intersects(polygons[detailed[rows]], polygons[simple[rows]])]] = 0
    shapely.destroy_prepared(prepared)  # threads will share them
    return areas


def _faces(polygons: Objects) -> Objects:
    def cut() -> Objects:
        outlines = shapely.union_all(shapely.boundary(polygons))
        return np.asarray(shapely.get_parts(shapely.polygonize([outlines])))

    return run_cancellable(10 * int(shapely.get_num_coordinates(polygons).sum()), cut)
