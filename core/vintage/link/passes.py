"""The passes in their order, strongest evidence first.

A pass links only pairs that are each other's one candidate under its test. What it links leaves
the pool, so a sure link clears the way for its neighbours. `classify` deals with what is left.

To add a pass, write a file with a function `link(pool)`, and give it its place in `PASSES`. A pass
that does not apply to the kind of geometry, or to the settings, does nothing.
"""

from . import (
    agreeing_votes,
    between_junctions,
    clean_parts,
    cut_lines,
    displaced_polygons,
    drifted_lines,
    lone_points,
    moved_together,
    nearest_points,
    overlapping_polygons,
    same_key,
    same_place,
    told_apart,
)
from .pool import Pool

PASSES = (
    moved_together.link,
    told_apart.link,
    same_place.link,
    between_junctions.link,
    moved_together.link_lines,
    same_place.link_lines_side_by_side,
    clean_parts.link,
    same_key.link,
    agreeing_votes.link,
    nearest_points.link,
    lone_points.link,
    overlapping_polygons.link,
    displaced_polygons.link,
    drifted_lines.link,
    cut_lines.link,
)


def run_passes(pool: Pool) -> None:
    for link in PASSES:
        link(pool)
