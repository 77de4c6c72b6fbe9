"""`MASS_RETIREMENT`: a delivery that is cut off, filtered or misplaced looks like demolition."""

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask
from ..data.errors import some_of
from .event_names import AMBIGUOUS, CREATED, RETIRED
from .feature_events import FeatureEvents
from .features import Features
from .measure.base import MIN_SAMPLE, Measure

FEW = 5  # previous features, from which the loss of over half is too much
FAR_AWAY = 100_000  # in the run's units: no delivery moves so far, but one in the wrong CRS does
MOSTLY = 0.9  # of the missing features have what they are said to have in common, and few others
_MAX_VALUES = 5  # of a field, that a filter is likely to have left out
_SAMPLE = 2000


def mass_retirement(events: FeatureEvents, measure: Measure, crs: str, partial: bool) -> str | None:
    """The message of the refusal, if too much would be retired. `partial` tells of a COVERAGE."""
    features, missing = events.features, events.having(RETIRED)
    expected = ~features.is_new & ~events.outside
    count, total = int(missing.sum()) - _unplaced(events), int(expected.sum())
    if count <= max(0, measure.options.max_retired_share * total):
        return None
    is_empty = len(features) == features.first_new
    misplaced = count == total and not is_empty and _lie_apart(measure)
    if not (count >= MIN_SAMPLE or (total >= FEW and 2 * count > total) or is_empty or misplaced):
        return None

    if is_empty:
        finding = "The current layer is empty. Check the export, and any filter or selection."
    elif misplaced:
        finding = "The two layers lie far apart. Check the CRS of each."
    elif 2 * events.having(CREATED).sum() >= count:
        finding = _replaced(events, measure)
    else:
        finding = _in_common(features, missing, expected, partial)
    old, new = map(_extent, np.split(features.bounds, [features.first_new]))
    enough = min(1, (100 * count // total + 1) / 100)
    return (
        f"{count:,} of {total:,} previous features ({count / total:.0%}) would be retired. "
        f"{finding} If they are really gone, set MAX_RETIRED_SHARE to {enough:g}. "
        f"In {crs[:80] or 'their own coordinates'}, the previous layer's extent is {old} and the "
        f"current one's is {new}."
    )


def _unplaced(events: FeatureEvents) -> int:
    """Each current feature without a geometry may be a missing one, and will go to review.

    But where none could be placed at all, the CRS is at fault.
    """
    features = events.features
    shapes = features.current.delivery.shapes
    if not shapes.usable.any() and (shapes.problems == "GEOMETRY_UNPROJECTABLE").any():
        return 0
    return int(np.sum(features.is_new & ~features.usable & events.having(AMBIGUOUS)))


def _lie_apart(measure: Measure) -> bool:
    old, new = (measure.positions[stacks] for stacks in measure.stacks_of())
    if not len(old) or not len(new):
        return True
    gaps = np.maximum(old.min(axis=0) - new.max(axis=0), new.min(axis=0) - old.max(axis=0))
    return bool(gaps.max() > FAR_AWAY)


def _replaced(events: FeatureEvents, measure: Measure) -> str:
    """About as many have come as have gone, so they are likely to be the same features."""
    features = events.features
    old, new = (np.flatnonzero(events.having(event)) for event in (RETIRED, CREATED))
    said = f"{len(new):,} others would be created, so they may only have moved."
    old, new = old[features.usable[old]], new[features.usable[new]]
    if not len(old) or not len(new):
        return f"{said} Check the CRS of each layer."
    some = _sample(old)
    tree = shapely.STRtree(_places(features, new))
    own, nearest = tree.query_nearest(_places(features, some), all_matches=False)
    usual, far = np.quantile(measure.distances(some[own], new[nearest]), [0.5, 0.9])
    said += f" The nearest of those is typically {usual:,.1f} away. Check the CRS of each layer."
    if far <= measure.options.match_distance:
        return said
    return f"{said} If features do move that far, set MATCH_DISTANCE to {np.ceil(far):.0f}."


def _in_common(features: Features, missing: Mask, expected: Mask, partial: bool) -> str:
    """What tells the missing features from the others, and what to do about it."""
    place = _part_of_map(features, missing, expected)
    values = _field_values(features, missing, expected)
    if values:
        values += " Check whether the export was filtered."
    if place and partial:
        place += " Check that COVERAGE reaches no further than the delivery."
    elif place:
        place += " If the delivery is partial on purpose, give its outline as COVERAGE."
    return " ".join(filter(None, (place, values))) or (
        "They have neither a part of the map nor a value of a field in common. Check that the "
        "delivery is whole."
    )


def _part_of_map(features: Features, missing: Mask, expected: Mask) -> str | None:
    """They lie together if few that are still there lie between them."""
    gone, left = (np.flatnonzero(m & features.usable) for m in (missing, expected & ~missing))
    if not len(gone) or not len(left):
        return None
    both = np.append(gone, left)
    tree = shapely.STRtree(_places(features, both))
    own, nearest = tree.query_nearest(_places(features, _sample(gone)), exclusive=True)
    by_chance = len(gone) / len(both)
    if not len(own) or np.mean(nearest < len(gone)) < by_chance + 0.6 * (1 - by_chance):
        return None
    return f"They lie together, from {_extent(features.bounds[gone])}."


def _field_values(features: Features, missing: Mask, expected: Mask) -> str | None:
    """The field with the fewest values that nearly all missing features have, and few others."""
    rows, gone = features.rows[expected], missing[expected]
    found = []
    for column in features.previous.delivery.table.content.columns if not gone.all() else ():
        codes = column.text.codes[rows] + 1
        holders, lost = np.bincount(codes), np.bincount(codes, gone)
        left_out = np.flatnonzero((lost >= MOSTLY * holders) & (holders > 1))
        if len(left_out) <= _MAX_VALUES and lost[left_out].sum() >= MOSTLY * gone.sum():
            values = sorted(np.append("", column.text.distinct)[left_out].tolist())
            found.append((len(values), -int(lost[left_out].sum()), column.name, values))
    if not found:
        return None
    _, count, name, values = min(found)
    return f'In {-count:,} of them, the field "{name}" holds {some_of(values)}.'


def _sample(features: Ints) -> Ints:
    return features[:: -(-len(features) // _SAMPLE)]


def _places(features: Features, members: Ints) -> np.ndarray:
    bounds = features.bounds[members]
    return np.asarray(shapely.points((bounds[:, :2] + bounds[:, 2:]) / 2))


def _extent(bounds: Floats) -> str:
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    if not len(bounds):
        return "empty (no geometry could be placed)"
    corners = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    return " to ".join(f"({x:.10g}, {y:.10g})" for x, y in np.round(corners, 2))
