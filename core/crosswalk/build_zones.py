"""The links of a crosswalk between two layers of polygons, by area or by where people are."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Floats, Mask, Objects, objects
from ..data.errors import some_of
from ..data.number_wording import counted, figure, percent
from ..data.progress import note, warn
from ..data.table import Table
from .columns import BY_AREA, BY_WEIGHT_LAYER, GROUND_FIELDS, SAME_GROUND
from .nested_zones import enclosing_zones
from .slivers import Slivers, find_slivers, sliver_width
from .zone_overlay import Pieces, Targets

_DIGITS = 12  # of a ratio, so that a zone which is whole has exactly 1


@dataclass(frozen=True, eq=False)
class ZoneLinks:
    """The crosswalk, and what `REPORT` says of it."""

    crosswalk: Table
    counts: dict[str, int]
    shares: dict[str, float]


def link_zones(
    sources: Objects,
    targets: Targets,
    codes: tuple[Objects, Objects],
    pieces: Pieces,
    amounts: Floats | None,
    min_share: float | None,
    unit: str,
) -> ZoneLinks:
    """The zones are in the order of their `codes`. `amounts` has the weight in each piece.

    `unit` is that of the coordinates, for the log.
    """
    (old, new), has_weights = codes, amounts is not None
    amounts = np.zeros(len(pieces.area)) if amounts is None else amounts
    # A source with no weight in it is shared by area. One with no area is wholly outside.
    weighted = _totals(amounts, pieces) > 0
    by_area = np.nan_to_num(_shares(pieces.counted, pieces), nan=1.0)
    exact = np.where(weighted, _shares(amounts, pieces), by_area)
    old_areas = shapely.area(sources)[pieces.polygon]
    new_areas = shapely.area(targets.polygons)
    if min_share is None:
        # A sliver is no part of either zone, so a zone that has only slivers besides is whole.
        slivers = _between_drawings(sources, targets.polygons, pieces, exact * weighted, unit)
        sliver = slivers.dropped
        old_areas -= _totals(pieces.counted * sliver, pieces)
        new_areas -= slivers.of_targets
    else:
        sliver = _droppable(np.maximum(exact, by_area) < min_share, exact, pieces)
    weight = _shares(np.where(sliver, 0, exact), pieces)

    outside = pieces.target == pieces.outside
    new_to_old = pieces.area / np.append(new_areas, np.nan)[pieces.target]
    columns = {
        "predecessor_id": old[pieces.polygon],
        "successor_id": np.append(new, objects([""]))[pieces.target],
        "old_to_new": np.minimum(pieces.area / old_areas, 1).round(_DIGITS),
        "new_to_old": np.minimum(new_to_old, 1).round(_DIGITS),
        "weight": weight,
        "weighted_by": objects([BY_AREA, BY_WEIGHT_LAYER])[weighted.astype(int)],
        "amount": weight * _totals(amounts, pieces) if has_weights else None,
        "part_of": np.append(old, objects([None]))[enclosing_zones(sources)[pieces.polygon]],
    }
    crosswalk = Table.of(GROUND_FIELDS, columns, len(weight)).take(~sliver)

    overlaid, kept, received = (
        np.bincount(pieces.target[~outside], values[~outside], len(targets))
        for values in (new_to_old, new_to_old * ~sliver, weight)
    )
    covered = kept if min_share is None else overlaid
    found = {
        "OUTSIDE_COUNT": old[pieces.polygon[outside & ~sliver]],
        "UNCOVERED_COUNT": new[covered < SAME_GROUND],
        "OVERLAPPING_COUNT": new[targets.overlapping],
        "FALLBACK_COUNT": old[np.unique(pieces.polygon[~weighted & has_weights])],
    }
    others = {
        "twice": new[covered > 2 - SAME_GROUND],
        "weightless": new[(kept > 0) & (received == 0)],
        "emptied": new[(covered > 0) & (kept == 0)],
    }
    size = amounts if weighted.any() else pieces.counted
    size = _totals(size, pieces) / (size.sum() or 1)
    shares = {
        "outside_share": float((size * weight)[outside].sum()),
        "sliver_share": float((size * exact)[sliver].sum()),
        "largest_sliver_share": float(_totals(exact * sliver, pieces).max()),
    }
    _warn_of(found | others, shares["outside_share"])
    counts = {name: len(zones) for name, zones in found.items()}
    return ZoneLinks(crosswalk, counts | {"SLIVER_COUNT": int(sliver.sum())}, shares)


def _between_drawings(
    sources: Objects, targets: Objects, pieces: Pieces, weights: Floats, unit: str
) -> Slivers:
    width = sliver_width(sources, targets)
    slivers = find_slivers(sources, targets, pieces, weights, width)
    if width and (count := int(slivers.dropped.sum())):
        note(
            "The two layers draw the same borders a little differently. "
            f"{counted(count, 'sliver')} between them moved no figures. They are up to about "
            f"{figure(width)} {unit} wide. To keep every piece, set MIN_SHARE to 0."
        )
    return slivers


def _totals(amounts: Floats, pieces: Pieces) -> Floats:
    """For each piece, the sum over its source."""
    return np.asarray(np.bincount(pieces.polygon, amounts)[pieces.polygon], float)


def _shares(amounts: Floats, pieces: Pieces) -> Floats:
    """Each piece's share of its source; NaN where the source has nothing."""
    with np.errstate(invalid="ignore"):
        return amounts / _totals(amounts, pieces)


def _droppable(small: Mask, weight: Floats, pieces: Pieces) -> Mask:
    """A source that has nothing but small pieces keeps them all."""
    return small & (_totals(weight * ~small, pieces) > 0)


def _warn_of(found: dict[str, Objects], outside: float) -> None:
    messages = {
        "OUTSIDE_COUNT": "The old zones {} lie wholly or partly outside the new ones, with "
        f"{percent(outside, 1)} of all the weight. That part of their figures is set aside as "
        "unresolved.",
        "UNCOVERED_COUNT": "The new zones {} lie more than 2% outside the old ones, and get no "
        "figures for that part.",
        "OVERLAPPING_COUNT": "The new zones {} overlap each other. Ground that several cover is "
        "divided equally.",
        "FALLBACK_COUNT": "The old zones {} have nothing of the weights in them, or reach well "
        "beyond the grid, and were shared by area.",
        "twice": "The new zones {} lie under old zones that overlap, and get the figures of each.",
        "weightless": "The new zones {} hold none of the old zones' weight, so their sums will be "
        "0. Check that the weights reach them.",
        "emptied": "MIN_SHARE dropped every row of the new zones {}. Lower it.",
    }
    for name, codes in found.items():
        if len(codes):
            warn(messages[name].format(some_of(codes, len(codes))))
