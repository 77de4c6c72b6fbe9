"""Why a person must look, in plain words."""

import numpy as np

from ..data.arrays import Objects, objects
from .events import BY_ID
from .feature_events import FeatureEvents, Reason
from .measure import Measure
from .partner_sets import side_counts
from .vintage_cases import Cases

_SHAPES = {
    Reason.TOO_DIFFERENT: "The two overlap, but too little to be taken for the same feature.",
    Reason.NO_CLEAN_PARTS: "This is no clean split or merge: the parts overlap each other, reach "
    "outside the whole, or leave much of it uncovered.",
    Reason.SEVERAL: "Several previous and several current features share this ground.",
    Reason.COVERED: "It has no partner, yet the other vintage covers part of its ground.",
    Reason.KEYS_LEFT_OPEN: "Keys linked other features here, but not this one.",
    Reason.UNSEEN_ID: "It looks like the same feature, but comes with an identifier that the "
    "previous vintage does not have.",
    Reason.TAKEN_IN: "It shares ground with a feature that is in doubt, so its event may change.",
    Reason.NO_GEOMETRY: "It has no usable geometry, and no identifier matches it.",
    Reason.COUNTERPART: "It may be the counterpart of a feature that has no usable geometry.",
}
_CANDIDATES = "There are several candidates within MATCH_DISTANCE, and no key settles them."
_POINTS = {
    **_SHAPES,
    Reason.TOO_DIFFERENT: "The two are close, but not all their points are within MATCH_DISTANCE.",
    Reason.NO_CLEAN_PARTS: _CANDIDATES,
    Reason.SEVERAL: _CANDIDATES,
    Reason.COVERED: "It lies within MATCH_DISTANCE of a point that its identifier has matched.",
    Reason.NEAR_MISS: "One point has gone and one has come, a little more than MATCH_DISTANCE "
    "apart. It may have been moved.",
    Reason.TAKEN_IN: "It lies near a point that is in doubt, so its event may change.",
}


def reasons(cases: Cases, events: FeatureEvents, measure: Measure) -> Objects:
    """For each row of the cases."""
    words = _SHAPES if measure.has_ratios else _POINTS
    texts = objects(words.get(reason) for reason in Reason)[events.reason[cases.features]]
    context = cases.features[cases.context]
    by_id = np.where(events.decided_by(BY_ID)[context], " by its identifier", "").astype(object)
    texts[cases.context] = (
        "Shown as context. It is " + events.names(context) + by_id + ", and needs no decision."
    )
    if measure.has_ratios:
        _add_ratios(texts, cases, measure)
    return texts


def _add_ratios(texts: Objects, cases: Cases, measure: Measure) -> None:
    """Where a case is one pair, its two figures say the most."""
    rows = np.flatnonzero(~cases.context & measure.features.usable[cases.features])
    is_new = measure.features.is_new[cases.features[rows]]
    old_counts, new_counts = side_counts(cases.labels[rows], is_new)
    rows = rows[(old_counts == 1) & (new_counts == 1)]
    old, new = rows[np.argsort(cases.labels[rows], kind="stable")].reshape(-1, 2).T
    pairs = measure.ratios(cases.features[old], cases.features[new])
    figures = objects(
        f" They share {first:.0%} of the previous one and {second:.0%} of the current one."
        for first, second in zip(pairs.old_to_new, pairs.new_to_old, strict=True)
    )
    texts[old] += figures
    texts[new] += figures
