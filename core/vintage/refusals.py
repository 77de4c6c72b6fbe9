"""Refusals, for deliveries that would otherwise be matched confidently and wrongly."""

import numpy as np

from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.table import Table
from .event_names import AMBIGUOUS, EVENTS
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
        removal = (
            ""
            if measure.options.remove_offset
            else "REMOVE_OFFSET compares them without the shift. "
        )
        raise FeatureIdentityError(
            "VINTAGE_OFFSET",
            f"{finding} Check both layers' CRS and datum transformation, or move one layer back. "
            f"{removal}If the shift is real and small, set ALLOW_OFFSET.",
        )
