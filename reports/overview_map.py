"""A small map as inline SVG. Its size is bounded, and row order plays no part in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from ..core.data.arrays import Floats, Mask, Objects
from ..core.data.colours import PALE
from ..core.data.number_wording import counted, figure
from ..core.data.progress import checkpoint, chunks
from ..core.data.table import Geometry
from ..core.geometry import wkb as wkb_format
from .markup import Html, tag
from .page_layout import captioned
from .plots import legend_entry

DOT = "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"
SQUARE, DIAMOND = "m-3-3h6v6h-6z", "m0-4l4 4l-4 4l-4-4z"
UP, DOWN = "m0-4l4 7h-8z", "m0 4l4-7h-8z"
LEFT, RIGHT = "m-4 0l7-4v8z", "m4 0l-7-4v8z"
HOURGLASS = "m-4-4h8l-8 8h8z"
PLUS = "m-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z"
CROSS = "m0-1.5l3-3l1.5 1.5l-3 3l3 3l-1.5 1.5l-3-3l-3 3l-1.5-1.5l3-3l-3-3l1.5-1.5z"

_WIDTH, _HEIGHT, _MARGIN = 960, 540, 16
_MOST_MARKERS, _MOST_CELLS = 1500, 12_000
_MOST_OUTLINES, _MOST_BYTES, _MOST_VERTICES = 5000, 20_000_000, 60_000


@dataclass(frozen=True, eq=False)
class Marks:
    """One legend entry. `marker` is an SVG path such as DOT, and `wkb` may hold None."""

    label: str
    colour: str
    marker: str
    wkb: Objects


@dataclass(frozen=True, eq=False)
class _Viewport:
    """From the layer's coordinates to the drawing's."""

    middle: Floats
    scale: Floats
    wraps: bool  # longitudes run from 0 to 360, for a layer across the antimeridian

    @classmethod
    def around(cls, xy: Floats) -> "_Viewport":
        low, high = _extent(xy)
        # A guess will do: it only sets the proportions, and no CRS can be looked up here.
        degrees = bool((np.abs([low, high]) <= (360, 90)).all())
        wraps = False
        if degrees and high[0] - low[0] > 180:
            other = _extent(np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
            if wraps := bool(other[1][0] - other[0][0] < 120):
                low, high = other
        middle = (low + high) / 2
        stretch = np.array([max(0.05, np.cos(np.radians(middle[1]))) if degrees else 1.0, 1.0])
        room = np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN
        scale = (room / np.maximum((high - low) * stretch, 1e-6)).min()
        return cls(middle, stretch * scale * (1, -1), wraps)

    def place(self, xy: Floats) -> Floats:
        if self.wraps:
            xy = np.column_stack([xy[:, 0] % 360, xy[:, 1]])
        return (xy - self.middle) * self.scale + (_WIDTH / 2, _HEIGHT / 2)


def overview_map(title: str, background: Geometry | None, marks: Sequence[Marks]) -> Html | None:
    """`background` in grey, under the `marks` in the order given.

    None if there is no geometry to draw. All must be in one CRS.
    """
    if background is None:
        return None
    layers = [background.wkb, *(one.wkb for one in marks)]
    shapes = [_shapes(wkb) for wkb in layers]
    points = list(map(_marker_points, layers, shapes))
    corners = [shapely.bounds(some).reshape(-1, 2) for some in shapes if some is not None]
    everything = np.concatenate([*points, *map(_finite, corners)])
    if not len(everything):
        return None
    view = _Viewport.around(everything)
    placed = [view.place(xy) for xy in points]
    drawn: list[Html | None] = [_outlines(shapes[0], view, PALE, 0.3) or _cells(placed[0])]
    drawn += [_outlines(s, view, m.colour, 0.45) for m, s in zip(marks, shapes[1:], strict=True)]
    drawn += [_markers(one, xy) for one, xy in zip(marks, placed[1:], strict=True)]

    middle = ", ".join(figure(value, 6).replace(",", "") for value in view.middle.tolist())
    crs = f" in {background.crs}" if 0 < len(background.crs) < 30 else ""
    caption = (
        f"The whole layer is grey, around {middle}{crs}. Markers that would cover each other are "
        "drawn once."
    )
    if outside := int((~_in_view(placed[0])).sum()):
        caption += f" Far off the map: {counted(outside, 'feature')}."
    legend = (
        legend_entry(one.label, tag("path", d=f"M7 7{one.marker}", fill=one.colour))
        for one, xy in zip(marks, points[1:], strict=True)
        if len(xy)
    )
    svg = tag("svg", drawn, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", class_="map", aria_label=title)
    return captioned(title, caption, tag("div", legend), svg)


def _finite(xy: Floats) -> Floats:
    return xy[(np.abs(xy) < 1e15).all(axis=1)]


def _extent(xy: Floats) -> tuple[Floats, Floats]:
    """A few strays, such as a point at 0, 0, must not shrink the rest to a dot."""
    low, high = np.empty(2), np.empty(2)
    for axis, values in enumerate(xy.T):
        low[axis], high[axis] = np.quantile(values, [0.01, 0.99], method="nearest")
        checkpoint()
    slack = (high - low).max() / 2 or np.inf
    for axis, values in enumerate(xy.T):
        near = values[(values >= low[axis] - slack) & (values <= high[axis] + slack)]
        low[axis], high[axis] = near.min(), near.max()
    return low, high


def _shapes(wkb: Objects) -> Objects | None:
    """Lines and polygons that are few enough to draw, and hold no curve, which shapely refuses."""
    if len(wkb) > _MOST_OUTLINES:
        return None
    wkb = wkb[~wkb_format.is_null(wkb)]
    kinds = wkb_format.type_codes(wkb) % 1000
    if sum(map(len, wkb)) > _MOST_BYTES or (kinds >= wkb_format.COLLECTION).any():
        return None
    with np.errstate(invalid="ignore"):
        shapes = shapely.from_wkb(wkb, on_invalid="ignore")
    sound = (np.abs(shapely.get_coordinates(shapes)) < 1e15).all()
    return shapes if sound and (shapely.get_dimensions(shapes) > 0).all() else None


def _marker_points(wkb: Objects, shapes: Objects | None) -> Floats:
    if shapes is None:
        return _finite(wkb_format.first_vertices(wkb))
    return _finite(shapely.bounds(shapes).reshape(-1, 2, 2).mean(axis=1))


def _in_view(xy: Floats) -> Mask:
    return np.asarray(((xy >= 0) & (xy < (_WIDTH, _HEIGHT))).all(axis=1))


def _occupied(xy: Floats, side: int, most: int) -> tuple[list[list[int]], int]:
    """The cells that hold a point, and their side, which grows until they are few enough."""
    pixels = np.zeros((_WIDTH, _HEIGHT), bool)
    for rows in chunks(len(xy)):
        x, y = xy[rows][_in_view(xy[rows])].astype(np.int64).T
        pixels[x, y] = True
    taken = np.argwhere(pixels)
    while True:
        _, first = np.unique(taken // side @ (_HEIGHT, 1), return_index=True)
        if len(first) <= most:
            return taken[first].tolist(), side
        side += 1 + side // 4


def _cells(xy: Floats) -> Html:
    cells, side = _occupied(xy, 3, _MOST_CELLS)
    path = "".join(f"M{x - x % side} {y - y % side + side / 2:g}h{side}" for x, y in cells)
    return tag("path", d=path, stroke="#c4c4c4", stroke_width=side)


def _markers(marks: Marks, xy: Floats) -> Html:
    points, _ = _occupied(xy, 5, _MOST_MARKERS)
    path = "".join(f"M{x} {y}{marks.marker}" for x, y in points)
    # Common markers are faint, so that rare ones show through.
    opacity = 0.5 if len(points) > _MOST_MARKERS / 2 else None
    return tag("path", d=path, fill=marks.colour, stroke="#fff", stroke_width=0.5, opacity=opacity)


def _outlines(shapes: Objects | None, view: _Viewport, colour: str, opacity: float) -> Html | None:
    """None where they hold too much detail even at the map's scale."""
    if shapes is None or not len(shapes):
        return None

    def place(xy: Floats) -> Floats:
        return view.place(xy).clip(-99_999, 99_999)

    parts = shapely.normalize(shapely.get_parts(shapely.transform(shapes, place)))
    areas = shapely.get_dimensions(parts) == 2
    # Holes wind the other way round, so they stay unfilled where overlaps do not.
    rings = shapely.simplify(shapely.get_rings(parts[areas]), 0.7)
    lines = shapely.simplify(parts[~areas], 0.7)
    most = _MOST_VERTICES if colour == PALE else _MOST_VERTICES // 6
    if shapely.get_num_coordinates(np.concatenate([rings, lines])).sum() > most:
        return None

    def path(some: Objects) -> str:
        vertices = (np.rint(shapely.get_coordinates(line)).astype(int).ravel() for line in some)
        return "".join(sorted("M" + " ".join(map(str, v)) for v in vertices if len(v)))

    return tag(
        "g",
        tag("path", d=path(rings), fill=colour, fill_opacity=opacity, stroke_width=0.7),
        tag("path", d=path(lines), fill="none", stroke_width=1.3),
        stroke=colour,
        stroke_linejoin="round",
    )
