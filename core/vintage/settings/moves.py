"""How exact the coordinates are, and how far features move between the vintages."""

import numpy as np
import shapely

from ...data.arrays import Floats, Ints
from ..measure.base import MIN_SAMPLE
from .clear_pairs import ClearPairs

NOISE = 3  # times the usual gap within a clear pair covers nearly all noise, whatever its spread


def noise(clear: ClearPairs, dimension: int) -> float:
    """How far a point or line that did not change may lie from itself; 0 if that is not known.

    A shift that all points share is no noise. It is left for `VINTAGE_OFFSET` to find.
    """
    if len(clear) < MIN_SAMPLE or not clear.correspond:
        return 0.0
    gaps = _gaps_without_shift(clear, clear.old, clear.new)
    if np.percentile(gaps, 20) <= np.median(gaps) / 20:
        return 0.0  # noise spares no feature, so where many stand still the others have moved
    if dimension:
        lines = clear.features.geometries
        halfway = shapely.line_interpolate_point(lines[clear.old], 0.5, normalized=True)
        aside = shapely.distance(halfway, lines[clear.new])
        return two_digits(NOISE * np.median(np.minimum(gaps, aside)))
    # Among dense points only the closest pairs are clear, so take in all that the noise explains.
    usual, gaps = np.median(gaps), _gaps_without_shift(clear, clear.sampled, clear.nearest)
    while (wider := np.median(gaps[gaps <= max(NOISE * usual, gaps.min())])) > usual:
        usual = wider
    return two_digits(NOISE * usual)


def _gaps_without_shift(clear: ClearPairs, first: Ints, second: Ints) -> Floats:
    start, end = clear.middles[first], clear.middles[second]
    return clear.working_crs.distances(start + np.median(end - start, axis=0), end)


def moves(clear: ClearPairs, old: Ints, new: Ints, dimension: int) -> Floats:
    """How far these pairs lie apart, which a key or a name has made.

    A code that left a clear pair for another place was given to another thing, and did not move.
    """
    features = clear.features
    sure = np.full(len(features) + 1, -1)
    sure[clear.old], sure[clear.new] = clear.new, clear.old
    first, second = clear.places[old], clear.places[new]
    moved = np.isin(sure[first], -1) & np.isin(sure[second], -1) | (sure[first] == second)
    moved &= features.usable[old] & features.usable[new]
    old, new = old[moved], new[moved]
    gaps = clear.working_crs.distances(clear.middles[old], clear.middles[new])
    if dimension:  # shapes that still meet have not moved, wherever their middles are
        low, high = features.bounds[:, :2], features.bounds[:, 2:]
        apart = np.maximum(low[old] - high[new], low[new] - high[old])
        gaps[(apart <= 0).all(axis=1)] = 0
    return gaps


def two_digits(distance: float) -> float:
    return float(f"{distance:.2g}")
