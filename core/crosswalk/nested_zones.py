"""Old zones that are made up of others, as a region is of its districts."""

import numpy as np
import shapely

from ..data.arrays import Ints, Mask, Objects, sort_order
from ..geometry.box_search import overlapping_boxes

_NEARLY_ALL = 0.9  # the levels may be drawn differently
_SMALLER = 0.98  # a part that is any larger is a copy of the whole


def enclosing_zones(zones: Objects) -> Ints:
    """For each polygon, the row of the smallest that it makes up together with others, or -1."""
    areas, bounds = np.nan_to_num(shapely.area(zones)), shapely.bounds(zones)
    # Copies of one shape, such as flats, are looked at once.
    _, first, copy = np.unique(
        np.column_stack([areas, np.nan_to_num(bounds)]),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    zones, areas, bounds = zones[first], areas[first], np.nan_to_num(bounds[first])

    def smaller(whole: Ints, part: Ints) -> Ints:
        return np.stack([whole, part])[
            :, (areas[part] > 0) & (areas[part] < _SMALLER * areas[whole])
        ]

    middles = np.tile((bounds[:, :2] + bounds[:, 2:]) / 2, 2)
    found = overlapping_boxes(zones, middles, smaller)
    whole, part = np.concatenate([np.empty((2, 0), np.int64), *found], axis=1)

    def filling(inside: Mask) -> tuple[Ints, Ints]:
        filled = np.bincount(whole, areas[part] * inside, len(areas)) >= _NEARLY_ALL * areas
        several = np.bincount(whole, inside, len(areas)) > 1
        kept = inside & (filled & several)[whole]
        return whole[kept], part[kept]

    whole, part = filling(np.ones(len(part), bool))
    inner = shapely.get_coordinates(shapely.point_on_surface(zones[part]))
    shapely.prepare(zones[whole])
    inside = shapely.intersects_xy(zones[whole], *inner.T)
    shapely.destroy_prepared(zones[whole])
    whole, part = filling(inside)
    order = sort_order(part, areas[whole], whole)
    parts, smallest = np.unique(part[order], return_index=True)
    enclosing = np.full(len(areas), -1)
    enclosing[parts] = first[whole[order[smallest]]]
    return np.asarray(enclosing[copy.ravel()])
