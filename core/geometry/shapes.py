"""The copies of a layer's geometry that are compared: flat, valid, and in the working CRS."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..data.arrays import Floats, Hashes, Ints, Mask, Objects
from ..data.digest import shape_hashes, text_hashes, vertex_hashes
from ..data.progress import chunks, in_parallel
from ..data.table import Geometry
from ..data.text import apply
from . import wkb as wkb_format
from .long_edges import POLYGON_STEP, cut_at_the_side, extents, repaired, torn, with_short_edges
from .reprojector import Reprojector
from .working_crs import LON_LAT, Footprint, WorkingCrs, units_per_degree

UNUSABLE = -1
_SHAPES_AT_ONCE = 8192
_SAMPLE = 1000


@dataclass(eq=False)
class Parsed:
    """A layer's geometry in its own CRS: `xy` if it is all single points, else `shapes`.

    Each array has an item for each row, as in `Shapes`.
    """

    crs: str
    xy: Floats | None
    shapes: Objects | None
    hashes: Hashes
    problems: Objects

    def sample(self) -> Floats:
        """Points that show where the layer lies, picked alike in any row order."""
        corners = self.xy if self.xy is not None else shapely.bounds(self.shapes)[:, :2]
        located = np.isfinite(corners).all(axis=1)
        corners, hashes = corners[located], self.hashes[located]
        if len(corners) > _SAMPLE:
            extreme = (corners == corners.min(axis=0)) | (corners == corners.max(axis=0))
            corners = corners[
                extreme.any(axis=1) | (hashes <= np.partition(hashes, _SAMPLE)[_SAMPLE])
            ]
        return np.unique(corners, axis=0)

    def footprint(self, reprojector: Reprojector) -> Footprint:
        """The `sample`, and the shapes that are too large for one corner to show where they lie."""
        if self.shapes is None or not self.crs:
            return Footprint(self.crs, self.sample())
        degree, size = units_per_degree(self.crs, reprojector), extents(self.shapes)
        rows = np.flatnonzero(size > POLYGON_STEP * degree)
        rows = rows[np.lexsort([self.hashes[rows], -size[rows]])][:_SAMPLE]
        large = self.shapes[rows]
        outlines = shapely.get_coordinates(with_short_edges(large, degree, coarse=True))
        return Footprint(self.crs, self.sample(), outlines[:: 1 + len(outlines) // _SAMPLE], large)


@dataclass(frozen=True, eq=False)
class Shapes:
    """A layer's geometry as it is compared. Each array has an item for each row of the layer."""

    dimension: Ints  # 0 for points, 1 for lines, 2 for polygons, or UNUSABLE
    xy: Floats | None  # for a layer of single points, NaN where unusable
    hashes: Hashes  # of the source's geometry, before any repair or reprojection
    problems: Objects  # a code from `problems.py`, or None
    _shapes: Objects | None
    twins: "tuple[Shapes, Ints] | None" = None  # another layer, and its equal row or -1
    _measured: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    @property
    def usable(self) -> Mask:
        """For each row, whether it has a geometry that can be compared."""
        return self.dimension != UNUSABLE

    @cached_property
    def geometries(self) -> Objects:
        """Shapely geometries, None where unusable. For points they are built on demand."""
        if self._shapes is not None:
            return self._shapes
        return np.where(self.usable, shapely.points(self.xy), np.array(None))

    @cached_property
    def bounds(self) -> Floats:
        """Rows of xmin, ymin, xmax, ymax, NaN where unusable."""
        return np.tile(self.xy, 2) if self.xy is not None else self.each(shapely.bounds)

    def each(self, function: Callable[[Objects], NDArray[Any]]) -> NDArray[Any]:
        """`function` of every geometry, such as `shapely.area`. The result is kept.

        A row that has an equal one in `twins` takes its value from there.
        """
        if function not in self._measured:
            shapes = self.geometries
            if self.twins is not None:
                others, rows = self.twins
                shapes = np.where(rows < 0, shapes, np.array(None))
            parts = in_parallel(lambda part: function(shapes[part]), len(shapes))
            values = np.concatenate([function(shapes[:0]), *parts])
            if self.twins is not None:
                values[rows >= 0] = others.each(function)[rows[rows >= 0]]
            self._measured[function] = values
        return np.asarray(self._measured[function])


def parse(geometry: Geometry, reprojector: Reprojector) -> Parsed:
    """Read and hash the WKB of each row, and note what is null, empty or unreadable."""
    wkb = geometry.wkb
    problems = np.where(wkb_format.is_null(wkb), "GEOMETRY_NULL", np.array(None))
    hashes = np.zeros(len(wkb), np.uint64)
    xy = wkb_format.plain_points(wkb)
    if xy is not None:
        empty = np.isnan(xy).all(axis=1)
        problems[empty & ~wkb_format.is_null(wkb)] = "GEOMETRY_EMPTY"
        for rows in chunks(len(xy), share=1.0):
            hashes[rows] = vertex_hashes(xy[rows][~empty[rows]], 1 - empty[rows])
        return Parsed(geometry.crs, xy, None, hashes, problems)

    shapes = np.full(len(wkb), None)
    types = wkb_format.type_codes(wkb)
    # Curves crash some versions of shapely, and a collection can hide one.
    plain = types % 1000 < wkb_format.COLLECTION

    def read(rows: slice) -> None:
        with np.errstate(invalid="ignore"):
            readable = np.where(plain[rows], wkb[rows], np.array(None))
            part = shapely.from_wkb(readable, on_invalid="ignore")
        # Formats rewind rings as they please, which must change neither a hash nor an area.
        areas = shapely.get_dimensions(part) == 2
        part[areas] = shapely.normalize(part[areas])
        shapes[rows], hashes[rows] = part, shape_hashes(part)

    list(in_parallel(read, len(wkb), _SHAPES_AT_ONCE, share=1.0))
    awkward = np.flatnonzero(shapely.is_missing(shapes) & (types != wkb_format.NO_GEOMETRY))
    shapes[awkward] = shapely.from_wkb(
        apply(reprojector.straighten, wkb[awkward]), on_invalid="ignore"
    )
    # Their hash must not depend on how finely one version of QGIS draws a curve.
    hashes[awkward] = text_hashes(apply(bytes.hex, wkb[awkward]))
    problems[awkward[plain[awkward]]] = "GEOMETRY_INVALID"
    problems[awkward[shapely.is_missing(shapes[awkward])]] = "GEOMETRY_UNREADABLE"
    empty = shapely.is_empty(shapes)
    problems[empty], shapes[empty], hashes[empty] = "GEOMETRY_EMPTY", None, 0

    present = ~shapely.is_missing(shapes)
    single = (shapely.get_dimensions(shapes) == 0) & (shapely.get_num_coordinates(shapes) == 1)
    if (single == present).all():
        xy = np.full((len(wkb), 2), np.nan)
        xy[present] = shapely.get_coordinates(shapes[present])
        return Parsed(geometry.crs, xy, None, hashes, problems)
    return Parsed(geometry.crs, None, shapes, hashes, problems)


def measure(
    parsed: Parsed, working_crs: WorkingCrs, reprojector: Reprojector, mixed_crss: bool = False
) -> Shapes:
    """Reproject into the working CRS, flatten and repair. `parsed` is overwritten.

    `mixed_crss` says that it will be compared with a layer that came in another CRS.
    """
    problems = parsed.problems
    if parsed.xy is not None:
        xy = parsed.xy
        for rows in chunks(len(xy), share=1.0):
            xy[rows] = working_crs.project(xy[rows], parsed.crs, reprojector)
        lost = ~np.isfinite(xy).all(axis=1)
        xy[lost] = np.nan
        problems[lost & np.equal(problems, np.array(None))] = "GEOMETRY_UNPROJECTABLE"
        return Shapes(
            np.where(lost, UNUSABLE, 0).astype(np.int8), xy, parsed.hashes, problems, None
        )

    shapes = np.asarray(parsed.shapes)
    given = shapes.copy()
    if working_crs.moves(parsed.crs):
        for rows in chunks(len(shapes), _SHAPES_AT_ONCE, share=0.4):
            _project(shapes[rows], problems[rows], parsed.crs, working_crs, reprojector, mixed_crss)
    repairs = in_parallel(
        lambda rows: _repair(shapes[rows], problems[rows], given[rows]),
        len(shapes),
        _SHAPES_AT_ONCE,
        share=0.6,
    )
    # shapely.is_valid swaps the process's warning filters. Threads that do so at once can leave
    # every warning switched off for good.
    with warnings.catch_warnings():
        list(repairs)
    return Shapes(
        shapely.get_dimensions(shapes).astype(np.int8), None, parsed.hashes, problems, shapes
    )


def single_rings(shapes: Objects) -> Objects:
    """Each geometry as a polygon of one ring, or None where it is anything else."""
    rings = np.where(shapely.get_num_geometries(shapes) == 1, shapes, np.array(None))
    wrapped = shapely.get_type_id(rings) != shapely.GeometryType.POLYGON
    rings[wrapped] = shapely.get_geometry(rings[wrapped], 0)
    rings[shapely.get_type_id(rings) != shapely.GeometryType.POLYGON] = None
    rings[shapely.get_num_interior_rings(rings) > 0] = None
    return rings


def _project(
    shapes: Objects,
    problems: Objects,
    crs: str,
    working_crs: WorkingCrs,
    reprojector: Reprojector,
    coarse: bool,
) -> None:
    reprojected = crs not in ("", working_crs.crs)
    if reprojected:
        given = shapes.copy()
        shapes[:] = with_short_edges(given, units_per_degree(crs, reprojector), coarse)
        large = np.flatnonzero(
            shapely.get_num_coordinates(shapes) != shapely.get_num_coordinates(given)
        )
        problems[large[~shapely.is_valid(given[large])]] = "GEOMETRY_INVALID"
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    xy = working_crs.project(xy, crs, reprojector)
    lost = np.unique(owners[~np.isfinite(xy).all(axis=1)])
    problems[lost], shapes[lost] = "GEOMETRY_UNPROJECTABLE", None
    shapely.set_coordinates(shapes, xy[~np.isin(owners, lost)])
    if reprojected and working_crs.cylindrical:
        ((quarter, north),) = working_crs.project(np.array([[90.0, 90.0]]), LON_LAT, reprojector)
        rows = torn(shapes, 2 * quarter)
        shapes[rows] = apply(lambda shape: cut_at_the_side(shape, 2 * quarter, north), shapes[rows])
    elif reprojected:
        rows = torn(shapes)
        problems[rows], shapes[rows] = "GEOMETRY_UNPROJECTABLE", None


def _repair(shapes: Objects, problems: Objects, given: Objects) -> None:
    """A shape is at fault only if it was `given` invalid: reprojecting can make parts touch."""
    raised = shapely.has_z(shapes)
    shapes[raised] = shapely.force_2d(shapes[raised])
    with np.errstate(invalid="ignore"):
        invalid = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
        if len(rows := np.flatnonzero(invalid)):
            problems[rows[~shapely.is_valid(given[rows])]] = "GEOMETRY_INVALID"
    for row in np.flatnonzero(
        invalid
        | shapely.is_empty(shapes)
        | (shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION)
    ):
        if not np.isfinite(shapely.get_coordinates(shapes[row])).all():
            problems[row], shapes[row] = "GEOMETRY_UNPROJECTABLE", None
            continue
        shapes[row] = repaired(shapes[row])
        if shapes[row].is_empty:
            problems[row], shapes[row] = "GEOMETRY_COLLAPSED", None
