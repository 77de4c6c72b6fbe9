"""Polygons that share CHANGED_RATIO with a clear best candidate, and then LOOSE_RATIO."""

from ..measure.polygons import Polygons
from .overlap import OverlapPass
from .pool import Pool

INSIDE = 0.8  # a polygon that has this share of itself in the other has grown or shrunk


def link(pool: Pool) -> None:
    measure, options = pool.measure, pool.options
    if not isinstance(measure, Polygons) or options.loose_ratio is None:
        return
    overlaps = measure.touching(pool.members)
    for bar in (options.changed_ratio, options.loose_ratio):
        OverlapPass(pool, measure, overlaps, bar, INSIDE).run()
