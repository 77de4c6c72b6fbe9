"""`REMOVE_OFFSET`: find the shift between two vintages, and take it out of the compared copies.

Each sampled feature proposes a shift to every feature of its size nearby. Where the layers are
shifted, one shift is proposed far more often than any other. On a regular grid several are.
"""

from dataclasses import replace

import numpy as np
import shapely

from ...data.arrays import Floats, Ints
from ...data.errors import FeatureIdentityError
from ...data.progress import checkpoint, note
from ...geometry.shapes import Shapes
from ...geometry.working_crs import WorkingCrs
from ..features import Features
from ..inputs.prepare import Vintages
from ..settings.options import MatchOptions

SAMPLE = 600
REACH = 15  # times the spacing of the features, unless SEARCH_DISTANCE is more
MIN_SUPPORT = 5  # features that propose the same shift
RIVAL = 0.6  # of the best shift's support, from which another makes it unknowable
_MAX_PROPOSALS = 2_000_000


def without_offset(features: Features, vintages: Vintages, options: MatchOptions) -> Features:
    """With `REMOVE_OFFSET`, the previous vintage is moved onto the current one."""
    if not options.remove_offset:
        return features
    dimension, working_crs = vintages.dimension, vintages.working_crs
    shift = _find_shift(features, dimension, options, working_crs)
    if shift is None:
        note("REMOVE_OFFSET found no shift that many features share.")
        return features
    east, north = (np.round(shift, 6) + 0.0).tolist()
    note(f"The current layer lies ({east:.3f}, {north:.3f}) east and north of the previous one.")
    if east == north == 0:
        return replace(features, removed_offset=(east, north))

    def moved(xy: Floats) -> Floats:
        return xy + shift / _units(xy, working_crs)

    delivery = features.previous.delivery
    old = delivery.shapes
    xy = None if old.xy is None else moved(old.xy)
    geometries = shapely.transform(old.geometries, moved) if xy is None else None
    shapes = Shapes(old.dimension, xy, old.hashes, old.problems, geometries)
    previous = replace(features.previous, delivery=replace(delivery, shapes=shapes))
    return Features(previous, features.current, (east, north))


def _units(xy: Floats, working_crs: WorkingCrs) -> Floats:
    """The run's units in one unit of each coordinate, at these places."""
    if not working_crs.geodesic:
        return np.ones_like(xy)
    steps = ([1e-5, 0], [0, 1e-5])
    places = np.nan_to_num(xy).clip([-360, -89], [360, 89])
    return np.column_stack([working_crs.distances(places, places + s) * 1e5 for s in steps])


def _find_shift(
    features: Features, dimension: int, options: MatchOptions, working_crs: WorkingCrs
) -> Floats | None:
    usable = np.flatnonzero(features.usable)
    centres = np.full(len(features), None)
    centres[usable] = shapely.centroid(features.geometries[usable])
    xy = np.full((len(features), 2), np.nan)
    xy[usable] = shapely.get_coordinates(centres[usable])
    old, new = (
        side[np.unique(xy[side].view(complex), return_index=True)[1]]  # a stack proposes once
        for side in (usable[~features.is_new[usable]], usable[features.is_new[usable]])
    )
    if min(len(old), len(new)) < MIN_SUPPORT:
        return None
    sample = old[np.argsort(features.shape_hashes[old], kind="stable")[:SAMPLE]]
    own, nearest = shapely.STRtree(centres[old]).query_nearest(centres[sample], exclusive=True)
    if not len(own):
        return None
    spacing = float(np.median(working_crs.distances(xy[sample[own]], xy[old[nearest]])))
    checkpoint()

    sizes = (shapely.area if dimension == 2 else shapely.length)(features.geometries)
    reach = max(REACH * spacing, options.given_search_distance or 0)
    units, tree = _units(xy[sample], working_crs), shapely.STRtree(centres[new])
    boxes = shapely.box(*(xy[sample] - reach / units).T, *(xy[sample] + reach / units).T)
    proposals, proposers, count = [], [], 0
    for row, feature in enumerate(sample):
        others = new[np.sort(tree.query(boxes[row]))]
        others = others[np.abs(sizes[others] - sizes[feature]) <= sizes[feature] / 4]
        proposals.append((xy[others] - xy[feature]) * units[row])
        proposers.append(np.full(len(others), row))
        if (count := count + len(others)) > _MAX_PROPOSALS:
            break
        checkpoint()
    refuse = not options.allow_offset and not features.brings_id[new].all()
    return _agreed_shift(np.concatenate(proposals), np.concatenate(proposers), spacing / 8, refuse)


def _agreed_shift(shifts: Floats, proposers: Ints, width: float, refuse: bool) -> Floats | None:
    """Rows of houses look like a grid from afar, so look closer while the best shift holds up."""

    def two_commonest(width: float) -> tuple[Floats, int, Floats, int]:
        best, support = _commonest(shifts, proposers, width)
        apart = np.hypot(*(shifts - best).T) > 3 * width
        return best, support, *_commonest(shifts[apart], proposers[apart], width)

    best, support, rival, rival_support = closer = two_commonest(width)
    if support < MIN_SUPPORT:
        return None
    for finer in (4, 16, 64, 256):
        if closer[1] < max(support / 2, MIN_SUPPORT):
            break
        if closer[3] < RIVAL * closer[1]:
            return closer[0]
        closer = two_commonest(width / finer)
        checkpoint()
    shortest = min(np.hypot(*best), np.hypot(*rival) if rival_support == support else np.inf)
    if not refuse or support < (proposers.max() + 1) / 2 or shortest <= width / 10:
        return None  # no pattern at all, or a grid that stands where it stood
    raise FeatureIdentityError(
        "VINTAGE_OFFSET",
        "The layers are shifted, but so regular that REMOVE_OFFSET cannot know by how much: "
        f"({best[0]:.3f}, {best[1]:.3f}) fits {support:,} sampled features, and "
        f"({rival[0]:.3f}, {rival[1]:.3f}) fits {rival_support:,}, east and north in the run's "
        "units. Check both layers' CRS and datum transformation, or move one layer back.",
    )


def _commonest(shifts: Floats, proposers: Ints, width: float) -> tuple[Floats, int]:
    """The shift that most features propose, give or take `width`, and how many do."""
    if not len(shifts):
        return np.zeros(2), 0
    # Squares of twice the width, in four grids, so that one holds all of a tight cluster.
    cells = np.concatenate(
        [
            (np.floor(shifts / (2 * width) + [x, y]) - [x, y]).view(complex)[:, 0]
            for x in (0, 0.5)
            for y in (0, 0.5)
        ]
    )
    corners, counts = np.unique(cells, return_counts=True)
    fullest = corners[counts == counts.max()] + 0.5 + 0.5j
    middle = fullest[np.argmin(np.abs(fullest))] * 2 * width
    shift = np.array([middle.real, middle.imag])
    for _ in range(3):
        near = np.abs(shifts - shift).max(axis=1) <= width * 1.001
        shift = np.median(shifts[near], axis=0)
    return shift, len(np.unique(proposers[near]))
