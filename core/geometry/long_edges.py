"""Lines and polygons that are too large to be reprojected by their vertices alone.

An edge is straight in its layer's own CRS, and in no other. So a long edge gets more vertices
before it is reprojected. A shape that then crosses the side of a world map is cut there.
"""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects

METRES_PER_DEGREE = 111_000
POLYGON_STEP = 1.0  # in degrees, like the next two
COARSE_STEP = 10.0
_LINE_STEP = 0.01  # an edge of this length bends by about 3 cm
_MOST_LINE_STEPS = 256
_TORN = 10_000_000  # metres from west to east: no edge of COARSE_STEP is as long on any map
_NEARLY_ROUND = 340  # degrees


def extents(shapes: Objects) -> Floats:
    """The longer side of each shape's box, or 0."""
    bounds = shapely.bounds(shapes)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num((bounds[:, 2:] - bounds[:, :2]).max(axis=1), posinf=0))


def with_short_edges(shapes: Objects, degree: float, coarse: bool = False) -> Objects:
    """The shapes with vertices added along their long edges. `degree` is one, in their units.

    `coarse` suits layers in different CRSs, of which one was probably made from the other vertex
    by vertex.
    """
    size = extents(shapes) / degree
    rows = np.flatnonzero((size > (COARSE_STEP if coarse else _LINE_STEP)) & (size < 720))
    of_lines = np.clip(size[rows] / _MOST_LINE_STEPS, _LINE_STEP, POLYGON_STEP)
    step = np.where(shapely.get_dimensions(shapes[rows]) == 1, of_lines, POLYGON_STEP)
    step = np.maximum(step, COARSE_STEP * coarse)
    kept = size[rows] > step
    if degree == 1:
        # An edge from 179° to -179° is meant to go the short way, and is left as it is.
        wide = np.flatnonzero(size[rows] > _NEARLY_ROUND)
        spans, owner = _spans(shapes[rows[wide]])
        kept[wide[owner[(spans > _NEARLY_ROUND) & (spans < 360 - 1e-6)]]] = False
    result = shapes.copy()
    for row, length in zip(rows[kept], step[kept] * degree, strict=True):
        result[row] = _segmentized(shapes[row], length)
    return result


def _segmentized(shape: shapely.Geometry, length: float) -> shapely.Geometry:
    """GEOS drops parts of an invalid polygon as it adds vertices, so that is repaired first."""
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        return shape
    return shapely.segmentize(shape if shape.is_valid else repaired(shape), length)


def repaired(shape: shapely.Geometry) -> shapely.Geometry:
    """A valid shape of the same dimension, which is empty if nothing of that dimension is left."""
    # Each part alone, since repairing them together turns their overlaps into holes.
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapely.get_parts(shape))))
    return shapely.union_all(parts[shapely.get_dimensions(parts) == shapely.get_dimensions(shape)])


def torn(shapes: Objects, leap: float = _TORN) -> Mask:
    """Whether each reprojected shape has an edge that leaps from one side of a map to the other."""
    wide = np.flatnonzero(extents(shapes) > leap)
    spans, owner = _spans(shapes[wide])
    return np.isin(np.arange(len(shapes)), wide[owner[spans > leap]])


def cut_at_the_side(shape: shapely.Geometry, east: float, north: float) -> shapely.Geometry:
    """A torn shape, in its parts on either side of a rectangular world map.

    The map is centred on 0, 0, and `east` and `north` are its corner.
    """

    def mended(line: shapely.Geometry) -> shapely.Geometry:
        xy = shapely.get_coordinates(line)
        xy[:, 0] = np.unwrap(xy[:, 0], period=2 * east)
        if dimension == 1:
            whole = shapely.LineString(xy)
        elif abs(xy[-1, 0] - xy[0, 0]) > east:  # it goes round a pole
            pole = np.copysign(north, xy[:, 1].mean())
            xy = np.roll(xy[:-1], -int(np.argmax(xy[:-1, 1] * pole)), axis=0)
            xy = np.vstack([xy, xy[:1]])
            xy[:, 0] = np.unwrap(xy[:, 0], period=2 * east)
            whole = repaired(shapely.Polygon([*xy, (xy[-1, 0], pole), (xy[0, 0], pole)]))
        else:
            whole = repaired(shapely.Polygon(xy[:-1]))
        sheet = shapely.box(-east, -2 * north, east, 2 * north)
        turns = [
            shapely.transform(whole, lambda xy, n=n: np.add(xy, (n * east, 0))) for n in (-2, 0, 2)
        ]
        parts = shapely.get_parts(shapely.intersection(turns, sheet))
        return shapely.union_all(parts[shapely.get_dimensions(parts) == dimension])

    dimension = shapely.get_dimensions(shape)
    parts = shapely.get_parts(shapely.get_parts(shape))
    parts = parts[(shapely.get_dimensions(parts) == dimension) & ~shapely.is_empty(parts)]
    for at in np.flatnonzero(torn(parts, east)):
        outline, *holes = map(
            mended, shapely.get_rings(parts[at]) if dimension == 2 else parts[[at]]
        )
        parts[at] = outline.difference(shapely.union_all(holes)) if holes else outline
    return repaired(shapely.geometrycollections(shapely.get_parts(parts)))


def _spans(shapes: Objects) -> tuple[Floats, Ints]:
    """How far each edge runs from west to east, and the row of its shape."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    lines = np.flatnonzero(shapely.get_dimensions(parts) == 1)
    owner = owner[np.append(part, lines)]
    xy, line = shapely.get_coordinates(np.append(rings, parts[lines]), return_index=True)
    within = np.diff(line) == 0
    return np.abs(np.diff(xy[:, 0]))[within], owner[line[1:][within]]
