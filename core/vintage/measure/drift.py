"""How far the drawing has drifted at each place, as the lines that are linked there show it.

A district that is traced from other imagery moves by some metres as a whole. That is more than
the length of a flight of steps, and as much as lies between a road and its footway.
"""

from itertools import product

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Objects
from .base import Pairs, pair_codes
from .lines import Lines

FURTHEST = 5  # times MATCH_DISTANCE; an end that moved further was edited
SAME_LENGTH = 0.7  # of the longer line; otherwise an end has moved along it
CELLS = (3, 9, 27)  # times MATCH_DISTANCE: the widths of the grids in which moves are averaged


def drifted(lines: Lines, members: Ints, linked: Pairs) -> Objects:
    """The shapes of these previous lines, moved as the ends of the `linked` pairs around them."""
    distance = lines.options.match_distance
    old, new = linked.old, linked.new
    shorter, longer = np.sort([lines.sizes[old], lines.sizes[new]], axis=0)
    usable = lines.features.usable[old] & lines.features.usable[new]
    told = np.isin(old, lines.near(members, old[usable], 2 * CELLS[-1] * distance))
    told &= shorter >= SAME_LENGTH * longer
    places, moves = _moved_ends(*(lines.features.geometries[ends[told]] for ends in (old, new)))
    slight = (np.linalg.norm(moves, axis=2) <= FURTHEST * distance).all(axis=1)
    places, moves = places[slight].reshape(-1, 2), moves[slight].reshape(-1, 2)
    values = np.column_stack([moves, np.ones(len(moves))])

    def moved(xy: Floats) -> Floats:
        sums = np.zeros((len(xy), 3))
        for cell in CELLS:
            sums += _spread(values, places / (cell * distance), xy / (cell * distance)) / cell**2
        # Where few ends are near, the drift fades away.
        return np.asarray(xy + sums[:, :2] / (sums[:, 2:] + 0.1 / CELLS[-1] ** 2))

    return np.asarray(shapely.transform(lines.features.geometries[members], moved))


def _moved_ends(old: Objects, new: Objects) -> tuple[Floats, Floats]:
    """Both ends of each previous line, and their moves, whichever way the lines run."""
    before, after = (
        shapely.get_coordinates(
            shapely.line_interpolate_point(shapes[:, None], [0, 1], normalized=True)
        ).reshape(-1, 2, 2)
        for shapes in (old, new)
    )
    straight, turned = after - before, after[:, ::-1] - before
    is_turned = np.sum(turned**2, axis=(1, 2)) < np.sum(straight**2, axis=(1, 2))
    return before, np.where(is_turned[:, None, None], turned, straight)


def _spread(values: Floats, places: Floats, sought: Floats) -> Floats:
    """Share the values among the corners of their unit squares, and read them off at `sought`."""
    xy = np.vstack([places, sought])
    corners = np.floor(xy) + np.array(list(product((0, 1), repeat=2)))[:, None]
    weights = np.prod(1 - np.abs(xy - corners), axis=2)
    codes = pair_codes(*(corners.reshape(-1, 2).T.astype(np.int64) % 2**31))
    numbers = np.unique(codes, return_inverse=True)[1].reshape(4, -1)
    own, found = slice(len(places)), slice(len(places), None)
    sums = np.zeros((numbers.max(initial=0) + 1, values.shape[1]))
    np.add.at(sums, numbers[:, own], weights[:, own, None] * values)
    return np.asarray(np.sum(weights[:, found, None] * sums[numbers[:, found]], axis=0))
