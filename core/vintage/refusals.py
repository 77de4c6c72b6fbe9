"""Refusals, for deliveries that would otherwise be matched confidently and wrongly."""

import numpy as np

from ..data.arrays import Floats
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.table import Table
from .event_names import AMBIGUOUS, EVENTS, RETIRED
from .feature_events import FeatureEvents
from .measure.base import MIN_SAMPLE, Measure
from .outputs.columns import OUTPUT_FIELDS


def refuse_open_cases(previous: Table) -> None:
    """Raise `REVIEW_PENDING` if `previous` is the `OUTPUT` of a match with an open case."""
    columns = [previous.find(field.name) for field in OUTPUT_FIELDS]
    _, events, cases = (None if column is None else column.text for column in columns)
    if columns[0] is None or events is None or not set(events.distinct) <= set(EVENTS):
        return
    case_ids = [] if cases is None or events.blank.all() else sorted(cases.distinct)
    if case_ids or AMBIGUOUS in events.distinct:
        named = f": {some_of(case_ids)}" if case_ids else ""
        raise FeatureIdentityError(
            "REVIEW_PENDING",
            f'PREVIOUS "{previous.name}" is the result of a match with open cases{named}. Decide '
            "them in that run's REVIEW, repeat that run with DECISIONS, and use its new OUTPUT.",
        )


def check_offset(measure: Measure, matched_by_id: int) -> None:
    """Raise `VINTAGE_OFFSET` if the layers are shifted: neighbours could swap identities."""
    pairs = measure.mutual
    if len(pairs) < MIN_SAMPLE or measure.is_retained(pairs).mean() >= 0.5:
        return
    moves = measure.displacements(pairs)
    vector = np.median(moves, axis=0)
    length = float(np.hypot(*vector))
    if length <= np.median(np.hypot(*moves.T)) / 2 or length < 1e-6:
        return
    east, north = np.round(vector, 3 if length > 0.01 else 6) + 0.0
    finding = (
        f"The current layer is shifted against the previous one by ({east:.10g}, {north:.10g}), "
        f"east and north in the run's units, judging by {len(pairs):,} pairs. On a regular grid "
        "the true shift may differ from this by whole plots."
    )
    if measure.options.allow_offset or 2 * matched_by_id == len(measure.features):
        warn(f"VINTAGE_OFFSET: {finding}")
    else:
        raise FeatureIdentityError(
            "VINTAGE_OFFSET",
            f"{finding} Check both layers' CRS and datum transformation, or move one layer back. "
            "If the shift is real and small, set ALLOW_OFFSET.",
        )


def check_retirements(events: FeatureEvents, max_share: float, crs: str) -> None:
    """Raise `MASS_RETIREMENT` where a cut-off delivery or a wrong CRS looks like demolition."""
    features = events.features
    retired = int(events.having(RETIRED).sum())
    # Each current feature without a geometry may be one of them, and will go to review. But where
    # none could be placed at all, the CRS is at fault.
    shapes = features.current.delivery.shapes
    if shapes.usable.any() or not (shapes.problems == "GEOMETRY_UNPROJECTABLE").any():
        retired -= int(np.sum(features.is_new & ~features.usable & events.having(AMBIGUOUS)))
    expected = features.first_new - int(events.outside.sum())
    if retired >= MIN_SAMPLE and retired > max_share * expected:
        old, new = map(_extent, np.split(features.bounds, [features.first_new]))
        raise FeatureIdentityError(
            "MASS_RETIREMENT",
            f"{retired:,} of {expected:,} previous features ({retired / expected:.0%}) would be "
            f"retired. In {crs[:80] or 'their own coordinates'}, the previous layer's extent is "
            f"{old} and the current one's is {new}. Check that the delivery is whole and its CRS "
            "right. Give COVERAGE if it is partial on purpose, or raise MAX_RETIRED_SHARE if they "
            "are really gone.",
        )


def _extent(bounds: Floats) -> str:
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    if not len(bounds):
        return "empty (no geometry could be placed)"
    corners = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    return " to ".join(f"({x:.10g}, {y:.10g})" for x, y in np.round(corners, 2))
