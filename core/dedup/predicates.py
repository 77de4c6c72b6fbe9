"""The spatial predicates: where to look for pairs, and the exact test of each."""

from collections.abc import Callable
from functools import partial

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, factorize
from ..data.errors import FeatureIdentityError
from ..data.progress import chunks, in_parallel
from ..geometry.point_grid import Grid
from ..rules.rule import Rule, Spatial
from .box_pairs import Boxes
from .mutual_overlap import covered_shares, overlapping
from .records import Records

Index = Grid | Boxes
_EQUALITIES = ("equals", "equals_exact")
_MANY_VERTICES = 128
_PAIRS_AT_ONCE = 2048


def comparable(records: Records, rule: Rule) -> Mask:
    """The rows whose geometry the predicate can judge."""
    shapes = records.delivery.shapes
    if rule.spatial.predicate != "overlap":
        return shapes.usable & (rule.spatial.predicate != "none")
    for layer, rows in {
        "the layer": ~records.is_reference,
        "REFERENCE": records.is_reference,
    }.items():
        if shapes.usable[rows].any() and not (shapes.dimension[rows] == 2).any():
            raise FeatureIdentityError(
                "RULE_INVALID",
                f'The rule "{rule.name}" asks for overlap, which compares areas, and {layer} has '
                "no polygons. Use dwithin, intersects or equals.",
            )
    return shapes.dimension == 2


def is_literal(spatial: Spatial) -> bool:
    """Whether only the very same geometry passes, Z and M too."""
    return spatial.predicate == "equals_exact" and not spatial.tolerance


def index(records: Records, spatial: Spatial, rows: Ints, blocks: Ints) -> Index | None:
    """What finds the pairs that may pass, among rows in different places. None if none can."""
    if len(rows) < 2 or is_literal(spatial):
        return None
    if records.xy is not None:
        parts = [
            records.working_crs.positions(records.xy[rows[part]]) for part in chunks(len(rows))
        ]
        return Grid(np.concatenate(parts), spatial.reach, blocks)
    shapes = records.delivery.shapes
    if spatial.predicate not in _EQUALITIES:
        return Boxes(shapes.geometries[rows], spatial.reach, blocks)
    # Equal shapes have equal boxes, so each can stand for a point.
    west, south, east, north = shapes.bounds[rows].T
    corners = np.column_stack([west, south, (east + north) / 2])
    return Grid(corners, spatial.reach * 3**0.5, blocks)


def passing(records: Records, spatial: Spatial, left: Ints, right: Ints) -> tuple[Mask, Floats]:
    """Which pairs pass the predicate, and the distances of those."""
    if records.xy is None and spatial.predicate in (*_EQUALITIES, "overlap"):
        # Areas differ in their last digit with the order of the two shapes.
        hashes, shapes = records.delivery.shapes.hashes, records.delivery.shapes.geometries
        swap = hashes[left] > hashes[right]
        first, second = np.where(swap, right, left), np.where(swap, left, right)
        if spatial.predicate == "overlap":
            passed = overlapping(records.delivery.shapes, spatial.min_ratio or 0.0, first, second)
            return passed, np.zeros(passed.sum())
        test = partial(_same_shape if spatial.predicate == "equals" else _same_vertices, spatial)
        passed = _in_chunks(test, shapes[first], shapes[second]) > 0
        return passed, distances(records, left[passed], right[passed])
    gaps = distances(records, left, right, spatial.reach)
    passed = gaps <= spatial.reach
    return passed, gaps[passed]


def distances(records: Records, left: Ints, right: Ints, up_to: float = np.inf) -> Floats:
    """Between the nearest points. NaN without geometry; beyond `up_to`, possibly infinite."""
    usable = records.delivery.shapes.usable
    found = np.full(len(left), np.nan)
    known = np.flatnonzero(usable[left] & usable[right])
    if records.xy is not None:
        for part in (known[part] for part in chunks(len(known))):
            found[part] = records.working_crs.distances(
                records.xy[left[part]], records.xy[right[part]]
            )
        return found
    shapes, hashes = records.delivery.shapes.geometries, records.delivery.shapes.hashes
    left, right = left[known], right[known]
    counts = shapely.get_num_coordinates(shapes[left]), shapely.get_num_coordinates(shapes[right])
    swap = np.where(counts[0] == counts[1], hashes[left] > hashes[right], counts[0] < counts[1])
    first, second = np.where(swap, right, left), np.where(swap, left, right)
    heavy = np.maximum(*counts) > _MANY_VERTICES
    measure = partial(_gaps, up_to)
    found[known[~heavy]] = _in_chunks(measure, shapes[first[~heavy]], shapes[second[~heavy]])
    found[known[heavy]] = _indexed_gaps(up_to, shapes, first[heavy], second[heavy])
    return found


def misfits(
    records: Records, spatial: Spatial, left: Ints, right: Ints, distance: Floats
) -> Floats:
    """How badly pairs that pass fit, from 0 to 1 at the predicate's limit. NaN without geometry."""
    if spatial.predicate != "overlap":
        return distance / (spatial.reach or 1.0)
    covered = covered_shares(records.delivery.shapes, left, right).round(9)
    return (1 - covered) / (1 - (spatial.min_ratio or 0.0) or 1.0)


def _in_chunks(
    measure: Callable[[Objects, Objects], Floats | Mask], first: Objects, second: Objects
) -> Floats:
    results = in_parallel(lambda p: measure(first[p], second[p]), len(first), _PAIRS_AT_ONCE)
    return np.concatenate([np.empty(0), *results])


def _gaps(up_to: float, first: Objects, second: Objects) -> Floats:
    if up_to == 0:
        return np.where(shapely.intersects(first, second), 0.0, np.inf)
    return shapely.distance(first, second)


def _indexed_gaps(up_to: float, shapes: Objects, detailed: Ints, others: Ints) -> Floats:
    """`_gaps` for shapes of many vertices: 70 times as fast for a lake among plots.

    It runs on one thread, since a prepared geometry cannot be shared between threads.
    """
    gaps = np.zeros(len(detailed))
    codes, owners = factorize(detailed)
    edges = shapes[owners]
    areas = shapely.get_dimensions(edges) == 2
    # GEOS finds nearest points through an index for lines only.
    edges[areas] = shapely.boundary(edges[areas])
    shapely.prepare([*shapes[owners], *edges])
    for part in chunks(len(detailed), _PAIRS_AT_ONCE // 8):
        apart = ~shapely.intersects(shapes[detailed[part]], shapes[others[part]])
        gaps[part][apart] = np.inf
        if up_to:
            nearest = shapely.shortest_line(edges[codes[part][apart]], shapes[others[part][apart]])
            gaps[part][apart] = shapely.length(nearest)
    shapely.destroy_prepared(shapes[owners])
    return gaps


def _same_vertices(spatial: Spatial, first: Objects, second: Objects) -> Mask:
    """Where a polygon's rings start, and which way they run, is lost once it is prepared."""
    same = shapely.equals_exact(first, second, spatial.reach)
    as_many = shapely.get_num_coordinates(first) == shapely.get_num_coordinates(second)
    unsure = ~same & as_many & (shapely.get_dimensions(first) == 2)
    same[unsure] = _same_shape(spatial, first[unsure], second[unsure])
    return same


def _same_shape(spatial: Spatial, first: Objects, second: Objects) -> Mask:
    """No point of either outline lies further than the tolerance from the other."""
    tolerance = spatial.reach
    same = shapely.equals_exact(shapely.normalize(first), shapely.normalize(second), tolerance)
    shift = np.abs(shapely.bounds(first) - shapely.bounds(second)).max(axis=1)
    alike = shapely.get_dimensions(first) == shapely.get_dimensions(second)
    unsure = np.flatnonzero(~same & alike & (shift <= tolerance))
    same[unsure] = shapely.equals(first[unsure], second[unsure])
    unsure = unsure[~same[unsure]]
    if tolerance:
        one, other = (
            np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
            for shapes in (first[unsure], second[unsure])
        )
        same[unsure] = shapely.covers(shapely.buffer(one, tolerance), other)
        same[unsure] &= shapely.covers(shapely.buffer(other, tolerance), one)
    return same
