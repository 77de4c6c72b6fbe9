"""Features that a register had retired, and that come back under their old identifiers."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...data.arrays import Ints
from ...data.errors import FeatureIdentityError, some_of
from ..event_names import AMBIGUOUS, CREATED, REINSTATED
from ..feature_events import FeatureEvents
from ..measure.base import Measure
from ..settings.options import MatchOptions


class Return(NamedTuple):
    """The old identifier of a feature that is back, and what the crosswalk says of why."""

    stable_id: str
    decided_by: str
    evidence: str


# Of some rows of the current layer, those that are back. The flag says that they bring identifiers.
ReturnFinder = Callable[[Ints, MatchOptions, bool], dict[int, Return]]


def reinstate_by_identifier(
    events: FeatureEvents, measure: Measure, issued: Collection[str], find: ReturnFinder | None
) -> None:
    """Before any geometry links them. An issued identifier that is not back is `ID_REUSED`."""
    features = events.features
    unseen = np.flatnonzero(features.brings_id & events.having(AMBIGUOUS))
    ids = features.ids(unseen)
    known = np.array([name in issued for name in ids], bool)
    _reinstate(events, measure, unseen[known], find, by_identifier=True)
    if reused := sorted(ids[known & ~events.having(REINSTATED)[unseen]]):
        remedy = (
            "They are not where they were when they were retired, or they ended in a split, merge "
            "or withdrawal."
            if find
            else "If retired features have come back, set ON_RETURN to reinstate."
        )
        raise FeatureIdentityError(
            "ID_REUSED",
            f"The delivery has identifiers that are no longer live: {some_of(reused)}. "
            f"{remedy} An identifier is never given to another thing: clear it to get a new one.",
        )


def reinstate_by_evidence(
    events: FeatureEvents, measure: Measure, find: ReturnFinder | None
) -> None:
    """Among the features that came out as `created`, and bring no identifier of their own."""
    if find:
        new = np.flatnonzero(events.having(CREATED) & ~events.features.brings_id)
        _reinstate(events, measure, new, find, by_identifier=False)


def _reinstate(
    events: FeatureEvents,
    measure: Measure,
    new: Ints,
    find: ReturnFinder | None,
    by_identifier: bool,
) -> None:
    if find is None or not len(new):
        return
    # What is worked out from the layers would come out otherwise from a few of their features.
    reach = measure.search_distance
    if by_identifier and measure.options.given_search_distance is None and not measure.has_ratios:
        reach *= 2  # an identifier says more than a key: the whole usual way between points
    options = replace(
        measure.options, tolerance=measure.tolerance, search_distance=reach, worked_out=()
    )
    rows = events.features.rows[new]
    found = find(rows, options, by_identifier)
    for feature, row in zip(new.tolist(), rows.tolist(), strict=True):
        if back := found.get(row):
            own = np.array([feature])
            events.settle(own, REINSTATED, own, back.decided_by, back.evidence)
            events.old_ids[feature] = back.stable_id
