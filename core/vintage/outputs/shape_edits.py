"""Edits to a geometry that the match does not see, since they leave it on the same ground."""

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, Objects
from ...data.progress import chunks
from ...data.text import apply
from ...geometry import wkb
from ...geometry.reprojector import Reprojector

_PROBES = np.linspace(0.1, 0.9, 5)  # places along a line
_STEP = 0.01  # of a line's length
_SAME_HEIGHT = 0.001  # in the layer's own units


def is_reversed(old: Objects, new: Objects) -> Mask:
    """Whether each new line runs against its old one, for most of the way."""
    found = np.zeros(len(old), bool)
    for rows in chunks(len(old), 4096):
        start, end = (
            shapely.line_locate_point(
                old[rows, None],
                shapely.line_interpolate_point(new[rows, None], at, normalized=True),
            )
            for at in (_PROBES, _PROBES + _STEP)
        )
        found[rows] = 2 * (end < start).sum(axis=1) > len(_PROBES)
    return found


def changed_heights(
    old: Objects, new: Objects, reprojector: Reprojector
) -> tuple[Ints, Floats, Floats]:
    """Of these pairs of WKB, those whose Z differs, with the two heights that differ most.

    Shapes with the same vertices are compared vertex by vertex, and others by their lowest and
    highest point. A layer that gained or lost its Z has changed its format, and no height.
    """
    rows = np.flatnonzero(_has_z(old) & _has_z(new))
    rows = rows[old[rows] != new[rows]]
    heights = np.zeros((2, len(rows)))
    for part in chunks(len(rows), 8192):
        heights[:, part] = _furthest_apart(
            *(_parsed(s[rows[part]], reprojector) for s in (old, new))
        )
    differ = np.abs(heights[0] - heights[1]) > _SAME_HEIGHT
    return rows[differ], heights[0, differ], heights[1, differ]


def _has_z(shapes: Objects) -> Mask:
    return np.isin(wkb.type_codes(shapes) // 1000, (1, 3))


def _parsed(shapes: Objects, reprojector: Reprojector) -> Objects:
    """In the form in which a ring's first vertex and a line's direction play no part."""
    curved = wkb.type_codes(shapes) % 1000 >= wkb.COLLECTION
    shapes[curved] = apply(reprojector.straighten, shapes[curved])
    return shapely.normalize(shapely.from_wkb(shapes, on_invalid="ignore"))


def _furthest_apart(old: Objects, new: Objects) -> Floats:
    """Two rows: for each pair an old and a new height. NaN where a shape has none."""
    found = np.full((2, len(old)), np.nan)
    same = shapely.equals_exact(old, new)
    (before, pair), (after, _) = _heights(old[same]), _heights(new[same])
    order = np.lexsort([-np.nan_to_num(np.abs(after - before)), pair])
    pairs, first = np.unique(pair[order], return_index=True)
    found[:, np.flatnonzero(same)[pairs]] = before[order[first]], after[order[first]]

    extremes = np.array([_lowest_and_highest(shapes[~same]) for shapes in (old, new)])
    apart = np.abs(extremes[0] - extremes[1])
    found[:, ~same] = np.where(apart[0] > apart[1], extremes[:, 0], extremes[:, 1])
    return found


def _heights(shapes: Objects) -> tuple[Floats, Ints]:
    xyz, owners = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    return xyz[:, 2], owners


def _lowest_and_highest(shapes: Objects) -> Floats:
    heights, owners = _heights(shapes)
    found = np.full((2, len(shapes)), np.nan)
    np.fmin.at(found[0], owners, heights)
    np.fmax.at(found[1], owners, heights)
    return found
