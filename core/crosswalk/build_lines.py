"""The links of a crosswalk between two layers of lines, weighted by length."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Objects, objects, sort_order
from ..data.errors import FeatureIdentityError
from ..data.number_wording import figure
from ..data.progress import note
from ..data.table import Table
from ..geometry.delivery import Delivery
from .columns import BY_LENGTH, GROUND_FIELDS, SAME_GROUND
from .line_overlay import run_alongside, usual_distance

_DIGITS = 7  # a line's shares are rounded, so that float noise leaves nothing outside


@dataclass(frozen=True, eq=False)
class LineLinks:
    """The crosswalk, and what `REPORT` says of it."""

    crosswalk: Table
    distance: float  # as given, or as worked out
    counts: dict[str, int]
    shares: dict[str, float]


def link_lines(
    layers: tuple[Delivery, Delivery],
    codes: tuple[Objects, Objects],
    distance: float | None,
    min_share: float,
) -> LineLinks:
    """`layers` are the source and the target, each in the order of its `codes`."""
    if distance is None:
        distance = usual_distance(*layers)
        note(f"MATCH_DISTANCE is {figure(distance)}, from how far apart the two layers are drawn.")
    elif not 0 <= distance < math.inf:
        raise FeatureIdentityError(
            "PARAMETER_INVALID", f"MATCH_DISTANCE is {distance}. Give 0 or more."
        )
    old, new = codes
    found = run_alongside(*layers, distance)
    if not len(found.source):
        raise FeatureIdentityError(
            "NOTHING_ALONGSIDE",
            f"No line of SOURCE runs alongside a line of TARGET within {figure(distance)}. Raise "
            "MATCH_DISTANCE, or check that both layers have the right CRS and cover the same area.",
        )

    # What runs alongside no target is one more piece of its source.
    rest = np.round(1 - np.bincount(found.source, found.source_share, len(old)), _DIGITS)
    outside = np.flatnonzero(rest > 0)
    source = np.append(found.source, outside)
    target = np.append(found.target, np.full(len(outside), len(new)))
    exact = np.append(found.source_share, rest[outside])
    new_to_old = np.append(found.target_share, np.full(len(outside), np.nan))
    # A short target is a small piece of a long source, and yet no sliver.
    sliver = np.fmax(exact, new_to_old) < min_share
    sliver &= np.bincount(source, exact * ~sliver)[source] > 0
    weight = exact * ~sliver / np.bincount(source, exact * ~sliver)[source]
    columns = {
        "predecessor_id": old[source],
        "successor_id": np.append(new, objects([""]))[target],
        "old_to_new": np.append(found.whole_share, rest[outside]),
        "new_to_old": np.minimum(new_to_old, 1),
        "weight": weight,
        "weighted_by": BY_LENGTH,
        "amount": None,
        "part_of": None,
    }
    order = sort_order(source, target)
    crosswalk = Table.of(GROUND_FIELDS, columns, len(source)).take(order[~sliver[order]])

    is_outside = target == len(new)
    covered = np.bincount(found.target, found.target_share, len(new))
    counts = {
        "OUTSIDE_COUNT": int((is_outside & ~sliver).sum()),
        "UNCOVERED_COUNT": int((covered < SAME_GROUND).sum()),
        "OVERLAPPING_COUNT": 0,
        "FALLBACK_COUNT": 0,
        "SLIVER_COUNT": int(sliver.sum()),
    }
    lengths = np.nan_to_num(layers[0].shapes.each(shapely.length)) * layers[0].shapes.usable
    size = lengths[source] / lengths.sum()
    shares = {
        "outside_share": float((size * weight)[is_outside].sum()),
        "sliver_share": float((size * exact)[sliver].sum()),
        "largest_sliver_share": float(np.bincount(source, exact * sliver).max()),
    }
    note(
        f"{1 - shares['outside_share']:.0%} of the sources' length runs alongside a target. "
        f"{int((covered >= 0.5).sum()):,} of the {len(new):,} targets are at least half covered."
    )
    return LineLinks(crosswalk, distance, counts, shares)
