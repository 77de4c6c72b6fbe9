"""How much of a weight layer's points, lines or polygons lies in each piece of each source."""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, matching_rows, sort_order
from ..data.errors import FeatureIdentityError, some_of
from ..data.figures import Cells, numbers
from ..data.progress import in_parallel, phase, warn
from ..data.table import Column
from ..geometry.box_search import overlapping_boxes
from ..geometry.delivery import Delivery
from .zone_overlay import NOISE, Pieces, Targets, overlaps

_POINTS_AT_ONCE = 50_000
_NEARLY_ALL = 0.9
_RIM = 0.05  # of the smaller of a feature and a source
_BESIDE = 1e-4  # how far to each side of a line its weight is put, in the CRS's units


def amounts_of(column: Column, layer: str) -> Floats:
    """A column of weights, NaN where blank. One that is negative or infinite is refused."""
    return require_weights(numbers(column, layer, ours=False), column.name, layer)


def require_weights(values: Floats, name: str, layer: str) -> Floats:
    """The `values` of the field `name`, if none is negative or infinite."""
    if len(faulty := np.flatnonzero((values < 0) | np.isinf(values))):
        raise FeatureIdentityError(
            "NUMBER_INVALID",
            f'Row {faulty[0] + 1} of {layer} has {values[faulty[0]]:g} in "{name}", and a '
            "weight cannot be negative or infinite. If that stands for no data, leave it empty.",
        )
    return values


def weigh(
    layer: Delivery, values: Floats | None, sources: Objects, targets: Targets, pieces: Pieces
) -> Floats:
    """The weight in each of the `pieces` of the `sources`.

    `values` has a weight for each feature, which is spread evenly over it. With None, the weight
    is the count, length or area. The usable features must be of one dimension.
    """
    rows = np.flatnonzero(layer.shapes.usable)
    if values is not None:
        if blanks := int(np.isnan(values[rows]).sum()):
            warn(f"WEIGHT_FIELD is blank in {blanks:,} features, which were given no weight.")
        rows = rows[values[rows] > 0]
    if not len(rows):
        return np.zeros(len(pieces.area))
    rows = rows[sort_order(layer.row_hashes[rows])]  # so that sums are made in one order
    if layer.shapes.xy is not None:
        amounts = np.ones(len(rows)) if values is None else values[rows]
        return _by_points(layer.shapes.xy[rows], amounts, sources, targets, pieces)

    shapes, dimension = layer.shapes.geometries[rows], layer.shapes.dimension[rows[0]]
    size = (shapely.get_num_coordinates, shapely.length, shapely.area)[dimension](shapes)
    density = np.ones(len(rows)) if values is None else values[rows] / size
    if dimension == 2:
        amounts = _by_polygons(shapes, density, sources, targets, pieces)
        if values is None and amounts.sum() > _NEARLY_ALL * pieces.counted.sum():
            _refuse_if_it_has_counts(layer)
        return amounts
    if dimension == 1:
        with phase(0.4):
            xy, feature, length = _as_points(shapes, np.append(sources, targets.polygons))
        return _by_points(xy, density[feature] * length, sources, targets, pieces)
    xy, feature = shapely.get_coordinates(shapes, return_index=True)
    return _by_points(xy, density[feature], sources, targets, pieces)


def _refuse_if_it_has_counts(layer: Delivery) -> None:
    """Census blocks whose field was forgotten would be measured, and share everything by area."""
    if names := [c.name for c in layer.table.content.columns if Cells.of(c).are_figures]:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "WEIGHT_LAYER covers nearly all of the old zones, so by its area alone it shows "
            "nothing of where people are. Name its count as WEIGHT_FIELD: "
            f"{some_of(names, most=30)}. Or leave WEIGHT_LAYER empty, to share by area.",
        )


def _by_polygons(
    polygons: Objects, density: Floats, sources: Objects, targets: Targets, pieces: Pieces
) -> Floats:
    with phase(0.4):
        feature, source, area = overlaps(polygons, sources)
    # A source with only the rims of its neighbours' blocks in it has no weight of its own.
    own = area >= _RIM * np.minimum(shapely.area(polygons)[feature], shapely.area(sources)[source])
    kept = np.isin(source, source[own])
    feature, source, area = feature[kept], source[kept], area[kept]
    parts = polygons[feature]
    astride = np.flatnonzero(area < (1 - NOISE) * shapely.area(parts))

    def clip(chunk: slice) -> None:
        rows = astride[chunk]
        parts[rows] = _areas_only(shapely.intersection(parts[rows], sources[source[rows]]))

    list(in_parallel(clip, len(astride), 1024, share=0.2))
    with phase(0.4):
        found = targets.pieces_of(parts)
    rows, piece = pieces.find(source[found.polygon], found.target)
    amounts = (found.counted * density[feature[found.polygon]])[rows]
    return np.bincount(piece, amounts, len(pieces.area)).astype(float)


def _areas_only(shapes: Objects) -> Objects:
    """An intersection also holds the lines and points at which two polygons only touch."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    kept = shapely.area(parts) > 0
    areas = np.full(len(shapes), None)
    if kept.any():
        shapely.multipolygons(parts[kept], indices=owner[kept], out=areas)
    return areas


def _by_points(
    xy: Floats, amounts: Floats, sources: Objects, targets: Targets, pieces: Pieces
) -> Floats:
    """The points are taken in strips from west to east, each with a search tree of its own."""
    order = sort_order(xy[:, 0])
    xy, amounts = xy[order], amounts[order]
    layers = [(zones, shapely.bounds(zones)) for zones in (sources, targets.polygons)]

    def strip(rows: slice) -> tuple[Ints, Floats]:
        points = shapely.points(xy[rows])
        tree, west, east = shapely.STRtree(points), xy[rows.start, 0], xy[rows.stop - 1, 0]
        hits = []
        for zones, bounds in layers:
            near = np.flatnonzero((bounds[:, 0] <= east) & (bounds[:, 2] >= west))
            zone, point = tree.query(zones[near], "intersects")
            hits.append((near[zone], point))
        (source, in_source), (target, in_target) = hits

        # Sources that meet at a point divide it. Sources that overlap each have all of it.
        holders = np.bincount(in_source)[in_source]
        on_border: Mask = holders > 1
        on_border[on_border] = shapely.touches(
            sources[source[on_border]], points[in_source[on_border]]
        )
        amount = amounts[rows][in_source] / np.where(on_border, holders, 1)

        own, other = matching_rows(in_source, in_target)
        linked, piece = pieces.find(source[own], target[other])
        own = own[linked]
        takers = np.bincount(own, minlength=len(source))
        alone = np.flatnonzero(takers == 0)
        left, outside = pieces.find(source[alone], pieces.outside)
        shares = np.append(amount[own] / takers[own], amount[alone[left]])
        return np.append(piece, outside), shares

    totals = np.zeros(len(pieces.area))
    for piece, shares in in_parallel(strip, len(xy), _POINTS_AT_ONCE, share=1.0):
        np.add.at(totals, piece, shares)
    return totals


def _as_points(lines: Objects, zones: Objects) -> tuple[Floats, Ints, Floats]:
    """Points that stand for the lines, with the row of the line and the length that each has.

    A line is cut wherever it crosses an outline. Each stretch is then two points, just left and
    right of its middle, so a street that is a border gives half to each side.
    """
    start, step, line = _segments(lines)
    corner, edge, _ = _segments(shapely.boundary(zones))

    def crossings(left: Ints, right: Ints) -> tuple[Ints, Floats]:
        gap, turn = (corner[right] - start[left]).conj(), (step[left].conj() * edge[right]).imag
        with np.errstate(divide="ignore", invalid="ignore"):
            along, on_edge = (gap * edge[right]).imag / turn, (gap * step[left]).imag / turn
        # A cut too many does no harm, and one at the end of an edge must not be missed.
        crossed = (along > 0) & (along < 1) & (np.abs(on_edge - 0.5) < 0.501)
        return left[crossed], along[crossed]

    every = np.arange(len(start))
    cuts: list[tuple[Ints, Floats]] = [(every, np.full(len(every), end)) for end in (0.0, 1.0)]
    cuts += overlapping_boxes(_boxes(start, step), _boxes(corner, edge), crossings, share=1.0)
    segment, along = map(np.concatenate, zip(*cuts, strict=True))
    order = sort_order(segment, along)
    segment, along = segment[order], along[order]
    first = np.flatnonzero(np.diff(along) > 0)
    segment, low, high = segment[first], along[first], along[first + 1]
    middle, length = start[segment] + step[segment] * (low + high) / 2, np.abs(step[segment])
    aside = 1j * _BESIDE * step[segment] / length
    xy = np.append(middle + aside, middle - aside).view(float).reshape(-1, 2)
    return xy, np.tile(line[segment], 2), np.tile(length * (high - low) / 2, 2)


def _segments(lines: Objects) -> tuple[np.ndarray, np.ndarray, Ints]:
    """The start and the step of each, as complex numbers, and the row of its line."""
    parts, line = shapely.get_parts(lines, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    vertices = xy[:, 0] + 1j * xy[:, 1]
    steps = np.diff(vertices)
    first = np.flatnonzero((np.diff(part) == 0) & (steps != 0))
    return vertices[first], steps[first], line[part[first]]


def _boxes(start: np.ndarray, step: np.ndarray) -> Floats:
    ends = np.stack([start, start + step])
    return np.column_stack([ends.real.min(0), ends.imag.min(0), ends.real.max(0), ends.imag.max(0)])
