"""What kind of layer this is, and so which preset suits it."""

import numpy as np
import shapely

from .clear_pairs import ClearPairs

TILING = 0.5  # of their boundaries, at least, is what plots and districts share with neighbours
_FEWEST = 10  # polygons; fewer do not show their kind, and are read strictly
_SAMPLE = 100
_PROBES = np.array([0.1, 0.35, 0.6, 0.85])  # places along a boundary
_GAP = 0.02  # of a polygon's width, up to which a neighbour counts as touching


def layer_kind(clear: ClearPairs, dimension: int) -> tuple[str, str]:
    """The name of the preset, and a sentence that says why."""
    if not clear.features.usable.any():
        return "assets", "No feature has a usable geometry."
    if dimension < 2:
        return [("assets", "These are points."), ("roads", "These are lines.")][dimension]
    if len(clear.sampled) < _FEWEST:
        return "parcels", "These polygons are too few to show their kind, and are read strictly."
    share = _shared_boundary(clear)
    why = f"neighbours share {share:.0%} of their boundaries."
    if share >= TILING:
        return "parcels", f"These polygons tile the ground, as plots or districts do: {why}"
    return "buildings", f"These are free-standing outlines, as buildings are: {why}"


def _shared_boundary(clear: ClearPairs) -> float:
    features, sample = clear.features, clear.sampled[:: -(-len(clear.sampled) // _SAMPLE)]
    is_first = clear.places == np.arange(len(features))
    others = np.flatnonzero(is_first & (features.is_new == features.is_new[sample[0]]))
    shapes = features.geometries[sample]
    rings = shapely.boundary(shapes)
    # The same places are probed wherever a ring starts, and whichever way it runs.
    probes = shapely.line_interpolate_point(
        shapely.normalize(rings)[:, None], _PROBES, normalized=True
    ).ravel()
    owners = np.repeat(sample, len(_PROBES))
    gaps = np.repeat(_GAP * np.sqrt(shapely.area(shapes)), len(_PROBES))
    rows, hits = shapely.STRtree(features.geometries[others]).query(probes, "dwithin", gaps)
    return len(np.unique(rows[others[hits] != owners[rows]])) / len(probes)
