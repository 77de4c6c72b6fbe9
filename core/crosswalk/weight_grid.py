"""How much of a grid of counts, such as people per cell, lies in each piece of each source.

No cell is tested against a polygon. Along each row of the grid the counts are added up from the
west. What a ring holds is that running sum on its east side less that on its west side, so each
edge adds its rise times the sum at the edge. This is exact, also for cells that a border cuts.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Objects, ranges, runs
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, in_parallel, note, phase
from ..data.text import apply
from ..geometry.long_edges import cut_at_the_side, extents, torn
from ..geometry.reprojector import Reprojector
from ..geometry.working_crs import LON_LAT, WorkingCrs
from .zone_overlay import NOISE, Pieces, Targets

_CELLS_AT_ONCE = 2_000_000
_STEP = 2000.0  # metres, over which an edge is as good as straight in any CRS
_FINENESS = 2.0**20  # places in a cell to which coordinates are rounded, so that rises add up
_ROUNDING = 1e-13  # of the terms of a sum
_NO_COUNT = 1e30  # the largest floats stand for no data
_MOST_NO_DATA_CODES = 3
_MOST_BEYOND = 0.1  # of a source's area, beyond the grid's edge


class Grid(Protocol):
    """One band of a raster."""

    crs: str
    size: tuple[int, int]  # columns and rows
    block: tuple[int, int]  # the columns and rows that are stored together
    transform: tuple[float, ...]  # from column and row to coordinates, in GDAL's order

    def read(self, column: int, row: int, width: int, height: int) -> Floats:
        """A new array of rows, with 0 or NaN for no data."""


def require_one_band(bands: int) -> None:
    """Several bands may be colours, years or ages, and only the user knows which to take."""
    if bands != 1:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"WEIGHT_RASTER has {bands} bands. Give a grid with one band of counts. QGIS's tool "
            '"Rearrange bands" extracts one.',
        )


def weigh_by_grid(
    grid: Grid,
    sources: Objects,
    targets: Targets,
    pieces: Pieces,
    working_crs: WorkingCrs,
    reprojector: Reprojector,
) -> Floats:
    """The weight in each of the `pieces` of the `sources`. A cell's count is spread evenly.

    Nothing is known beyond the grid's edge, so a source that reaches well past it gets no weight.
    """
    if working_crs.crs and not grid.crs:
        raise FeatureIdentityError(
            "CRS_UNKNOWN", "WEIGHT_RASTER has no CRS. Give it one in its layer's properties."
        )
    inside = np.flatnonzero(pieces.target != pieces.outside)
    outside = np.flatnonzero(pieces.target == pieces.outside)
    polygon, target = pieces.polygon[inside], pieces.target[inside]
    on_face, faces, face, piece, given_up = targets.under_several(sources, pieces)
    with phase(0.4):
        shapes = [
            _common(sources[polygon], targets.polygons[target], pieces.area[inside]),
            shapely.intersection(sources[on_face], faces),
            sources[pieces.polygon[outside]],
        ]
    with phase(0.6):
        sums, beyond = _sums(grid, np.concatenate(shapes), working_crs, reprojector)
    of_pieces, of_faces, of_sources = np.split(sums, np.cumsum([len(inside), len(faces)]))
    amounts = np.zeros(len(pieces.area))
    amounts[inside] = of_pieces
    amounts -= np.bincount(piece, of_faces[face] * given_up, len(amounts))
    rest = of_sources - np.bincount(pieces.polygon, amounts)[pieces.polygon[outside]]
    amounts[outside] = np.where(rest > 100 * NOISE * of_sources, rest, 0)
    # A source that has ground outside the targets was measured whole.
    past = np.bincount(polygon, beyond[: len(inside)] * pieces.counted[inside], len(sources))
    past = past / np.maximum(np.bincount(pieces.polygon, pieces.counted), NOISE)
    past[pieces.polygon[outside]] = beyond[len(inside) + len(faces) :]
    return np.where(past[pieces.polygon] > _MOST_BEYOND, 0, np.maximum(amounts, 0))


def _common(first: Objects, second: Objects, areas: Floats) -> Objects:
    """The intersection of each pair, whose area is known."""
    within = [areas >= (1 - NOISE) * shapely.area(side) for side in (first, second)]
    shapes, cut = np.where(within[0], first, second), np.flatnonzero(~within[0] & ~within[1])

    def intersect(rows: slice) -> None:
        shapes[cut[rows]] = shapely.intersection(first[cut[rows]], second[cut[rows]])

    list(in_parallel(intersect, len(cut), 1024, share=1.0))
    return shapes


def _sums(
    grid: Grid, shapes: Objects, working_crs: WorkingCrs, reprojector: Reprojector
) -> tuple[Floats, Floats]:
    """What each of the shapes holds, and the share of it that lies beyond the grid's edge."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    polygons = shapely.area(parts) > 0
    parts, owner = (
        _in_grid_crs(parts[polygons], grid.crs, working_crs, reprojector),
        owner[polygons],
    )
    parts, whole = shapely.get_parts(parts, return_index=True)
    owner = owner[whole]
    areas = np.bincount(owner, shapely.area(parts), len(shapes))
    west, across, skew_x, north, skew_y, down = grid.transform
    facts = reprojector.facts(grid.crs) if grid.crs else None
    if facts and not facts.projected and west + across * grid.size[0] > 181:  # from 0° to 360°
        parts = np.append(parts, shapely.transform(parts, lambda xy: np.add(xy, (360, 0))))
        owner = np.tile(owner, 2)
    rings, part = shapely.get_rings(parts, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    cells = (xy - (west, north)) @ np.linalg.inv([[across, skew_y], [skew_x, down]])
    held = _in_rings(grid, _rounded(cells), ring, len(rings))
    is_hole = np.diff(part, prepend=-1) == 0
    sums = np.bincount(owner[part], np.where(is_hole, -held, held), len(shapes))
    sums = np.where(sums > 1e-9 * np.bincount(owner[part], held, len(shapes)), sums, 0.0)
    within = np.bincount(owner, _area_within(grid, parts), len(shapes))
    return sums, 1 - np.divide(within, areas, out=np.zeros(len(shapes)), where=areas > 0)


def _area_within(grid: Grid, polygons: Objects) -> Floats:
    """The area of each that lies in the box round the grid."""
    west, across, skew_x, north, skew_y, down = grid.transform
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * grid.size
    corners = corners @ np.array([[across, skew_y], [skew_x, down]]) + (west, north)
    low, high, bounds = corners.min(axis=0), corners.max(axis=0), shapely.bounds(polygons)
    areas = shapely.area(polygons)
    cut = ((bounds[:, :2] < low) | (bounds[:, 2:] > high)).any(axis=1)
    valid = shapely.make_valid(polygons[cut])
    areas[cut] = shapely.area(shapely.intersection(valid, shapely.box(*low, *high)))
    return np.asarray(areas)


def _in_grid_crs(
    polygons: Objects, crs: str, working_crs: WorkingCrs, reprojector: Reprojector
) -> Objects:
    """None for a polygon that the grid's CRS does not reach."""

    def moved(shapes: Objects, source: str, target: str) -> Objects:
        xy, owner = shapely.get_coordinates(shapes, return_index=True)
        xy = reprojector.transform(xy, source, target)
        lost = np.unique(owner[~np.isfinite(xy).all(axis=1)])
        shapes = np.where(np.isin(np.arange(len(shapes)), lost), np.array(None), shapes)
        return np.asarray(shapely.set_coordinates(shapes, xy[~np.isin(owner, lost)]))

    step = np.maximum(extents(polygons) / 256, _STEP)
    if reprojected := working_crs.crs not in ("", crs):
        long = extents(polygons) > step
        polygons[long] = shapely.segmentize(polygons[long], step[long])
    if working_crs.scale != 1:
        polygons = shapely.transform(polygons, lambda xy: xy / working_crs.scale)
    if not reprojected:
        return polygons
    shapes, facts = moved(polygons, working_crs.crs, crs), reprojector.facts(crs)
    if (across := torn(shapes) if facts and facts.projected else torn(shapes, 180)).any():
        in_degrees = moved(polygons[across], working_crs.crs, LON_LAT)
        halves = apply(lambda shape: shape and cut_at_the_side(shape, 180, 90), in_degrees)
        shapes[across] = moved(halves, LON_LAT, crs)
    return shapes


def _rounded(cells: Floats) -> Floats:
    return np.rint(cells * _FINENESS) / _FINENESS


def _in_rings(grid: Grid, cells: Floats, ring: Ints, count: int) -> Floats:
    """What each of `count` rings holds. `cells` has the column and row of each vertex."""
    sums, terms = np.zeros(count), np.zeros(count)
    edge = np.flatnonzero((np.diff(ring) == 0) & (np.diff(cells[:, 1]) != 0))
    if not len(edge):
        return sums
    width, height = _window_size(grid, np.ptp(cells[:, 0]))
    rows = np.sort([cells[edge, 1], cells[edge + 1, 1]], axis=0).clip(0, grid.size[1])
    first = (rows[0] // height).astype(int)
    counts = np.where(rows[1] > rows[0], np.ceil(rows[1] / height).astype(int) - first, 0)
    band, edge = ranges(first, counts), np.repeat(edge, counts)
    order = np.argsort(band, kind="stable")
    starts, sizes = runs(band[order])
    negative: set[float] = set()
    for start, size in zip(starts, sizes, strict=True):
        top, own = int(band[order[start]]) * height, edge[order[start : start + size]]
        bottom = min(top + height, grid.size[1])
        stretch, x, y, rise = _cut_at_cells(cells[own], cells[own + 1], grid.size[0], top, bottom)
        added = np.zeros(len(x))
        for part, before in _running_sums(grid, x, y.astype(int), width, negative):
            added[part] = rise[part] * before
        np.add.at(sums, ring[own[stretch]], added)
        np.add.at(terms, ring[own[stretch]], np.abs(added))
        checkpoint(1 / len(starts))
    if negative:
        note(f"WEIGHT_RASTER holds {some_of(f'{v:g}' for v in sorted(negative))}, read as no data.")
    return np.where(np.abs(sums) > _ROUNDING * terms, np.abs(sums), 0.0)


def _window_size(grid: Grid, columns: float) -> tuple[int, int]:
    """Whole blocks, so that none is unpacked twice."""
    across, down = grid.block
    read = max(min(columns + 1, grid.size[0]), across)
    height = min(
        max(1, int(_CELLS_AT_ONCE / read) // down) * down, max(_CELLS_AT_ONCE // across, 1)
    )
    return max(1, _CELLS_AT_ONCE // height // across) * across, height


def _cut_at_cells(
    start: Floats, end: Floats, columns: int, top: int, bottom: int
) -> tuple[Ints, Floats, Floats, Floats]:
    """The stretches of these edges between two rows, each within one cell or beside the grid.

    Gives the edge of each, the column and row of its middle, and its rise.
    """
    down = start[:, 1] < end[:, 1]
    (x0, y0), (x1, y1) = np.where(down, start.T, end.T), np.where(down, end.T, start.T)
    slope, low, high = (x1 - x0) / (y1 - y0), np.maximum(y0, top), np.minimum(y1, bottom)
    west, east = np.sort([x0 + slope * (low - y0), x0 + slope * (high - y0)], axis=0)
    of_row, rows = _whole_numbers(low, high)
    of_column, lines = _whole_numbers(np.maximum(west, -1), np.minimum(east, columns + 1))
    at_columns = _rounded(y0[of_column] + (lines - x0[of_column]) / slope[of_column])
    every = np.arange(len(low))
    edge = np.concatenate([every, every, of_row, of_column])
    y = np.concatenate([low, high, rows, at_columns.clip(low[of_column], high[of_column])])
    fine = ((y - top) * _FINENESS).astype(np.int64)
    order = np.argsort(edge * (int(fine.max()) + 1) + fine, kind="stable")
    edge, y = edge[order], y[order]
    first = np.flatnonzero((np.diff(edge) == 0) & (np.diff(y) > 0))
    edge, middle, rise = edge[first], (y[first] + y[first + 1]) / 2, y[first + 1] - y[first]
    x = (x0[edge] + slope[edge] * (middle - y0[edge])).clip(0, columns)
    return edge, x, middle, np.where(down[edge], rise, -rise)


def _whole_numbers(low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """Those strictly between each `low` and its `high`, and the row that each belongs to."""
    first = np.floor(low).astype(int) + 1
    counts = np.maximum(np.ceil(high).astype(int) - first, 0)
    return np.repeat(np.arange(len(low)), counts), ranges(first, counts)


def _running_sums(
    grid: Grid, x: Floats, row: Ints, width: int, negative: set[float]
) -> Iterator[tuple[Ints, Floats]]:
    """For the places in each window in turn, what their row holds from the westernmost place on."""
    if not len(x) or x.min() == x.max():
        return
    column = np.minimum(x.astype(int), grid.size[0] - 1)
    top, height, west, east = int(row.min()), int(np.ptp(row)) + 1, column.min(), column.max() + 1
    westward = np.zeros(height)
    for edge in range(west - west % width, east, width):
        left, right = int(max(edge, west)), int(min(edge + width, east))
        counts = _counts(grid.read(left, top, right - left, height), negative)
        running = np.cumsum(counts, axis=1)
        places = np.flatnonzero((column >= left) & (column < right))
        cell = row[places] - top, column[places] - left
        beyond = column[places] + 1 - x[places]
        yield places, westward[cell[0]] + running[cell] - counts[cell] * beyond
        westward += running[:, -1]
        checkpoint()


def _counts(cells: Floats, negative: set[float]) -> Floats:
    """With 0 for no data. Each negative value is taken for that too, and added to `negative`."""
    if not (cells.min() >= 0 and cells.max() < _NO_COUNT):
        negative.update(np.unique(cells[cells < 0])[: _MOST_NO_DATA_CODES + 1].tolist())
        if len(negative) > _MOST_NO_DATA_CODES:
            raise FeatureIdentityError(
                "NUMBER_INVALID",
                f"WEIGHT_RASTER holds many negative values, such as {max(negative):g}, and a "
                "weight cannot be negative. Give a grid of counts, such as people per cell.",
            )
        cells[~((cells >= 0) & (cells < _NO_COUNT))] = 0
    return cells
