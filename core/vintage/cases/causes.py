"""Why a person must look: each member's reason, and each case's cause with its remedy."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import Objects, objects
from ..event_names import BY_ID
from ..feature_events import FeatureEvents, Reason
from ..measure.base import Measure
from ..measure.partner_sets import lowest, side_counts
from ..settings.options import MatchOptions
from .gather import Cases
from .remedies import advice

_SHAPES = {
    Reason.TOO_DIFFERENT: "The two overlap, but too little to be taken for the same feature.",
    Reason.NO_CLEAN_PARTS: "This is no clean split or merge: the parts overlap each other, reach "
    "outside the whole, or leave much of it uncovered.",
    Reason.SEVERAL: "Several previous and several current features share this ground.",
    Reason.COVERED: "It has no partner, yet the other vintage covers part of its ground.",
    Reason.KEYS_LEFT_OPEN: "Keys linked other features here, but not this one.",
    Reason.UNSEEN_ID: "It looks like the same feature, but comes with an identifier that the "
    "previous vintage does not have.",
    Reason.TAKEN_IN: "It shares ground with an ambiguous feature, so its event may change.",
    Reason.NO_GEOMETRY: "It has no usable geometry, and no identifier matches it.",
    Reason.COUNTERPART: "It may be the counterpart of a feature that has no usable geometry.",
    Reason.NEAR_MISS: "One line has gone and one has come beside it, a little more than "
    "MATCH_DISTANCE away. It may have been redrawn.",
    Reason.KEY_ELSEWHERE: "The geometry points to one feature, and a key to another one nearby.",
    Reason.KEY_TOO_FAR: "One feature has gone, and one with its key has come further away than "
    "SEARCH_DISTANCE. It may have been moved, or the key may have been given to another thing.",
    Reason.VOTES_CONFLICT: "The two are in the same place, but a vote of MATCH_FIELDS conflicts.",
    Reason.VOTES_ELSEWHERE: "The geometry points to one feature, and MATCH_FIELDS to another.",
    Reason.VOTES_TOO_FAR: "One feature has gone, and one with its values in MATCH_FIELDS has come "
    "further away than SEARCH_DISTANCE. It may have been moved.",
    Reason.DISPLACED: "One feature has gone, and one of about its size has come beside it. It may "
    "have been redrawn.",
    Reason.SHIFTED_ROW: "It is one of a row of neighbours that may have been shifted as a whole. "
    "If so, the feature that now lies in its place is its neighbour.",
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
    Reason.CROWD: "The points here have moved about as far as they lie apart, so the nearest may "
    "well be a neighbour.",
    Reason.TAKEN_IN: "It lies near an ambiguous point, so its event may change.",
}


class Cause(NamedTuple):
    meaning: str
    remedies: tuple[str, ...]  # keys of `remedies.py`


# A case has the first of these that one of its members has.
CAUSES = {
    "no_geometry": Cause("A feature has no usable geometry", ("identifier", "key", "evidence")),
    "unseen_identifier": Cause("The same feature comes with another identifier", ("id_as_key",)),
    "votes_conflict": Cause("The same place, but a vote conflicts", ("no_review",)),
    "shifted_row": Cause("A row of neighbours may have been shifted", ("key", "evidence", "votes")),
    "key_too_far": Cause("A key turned up far away", ("search",)),
    "key_elsewhere": Cause("Geometry and key disagree", ("evidence", "no_key")),
    "votes_too_far": Cause("Agreeing votes turned up far away", ("search",)),
    "votes_elsewhere": Cause("Geometry and votes disagree", ("key", "evidence", "search")),
    "crowd": Cause("Points moved about as far as they lie apart", ("key", "evidence", "votes")),
    "stack": Cause("Several features have one geometry", ("votes", "key")),
    "moved": Cause("It may have moved a little too far", ("preset", "further", "key", "votes")),
    "displaced": Cause("A feature went, and its like came beside it", ("votes", "key", "evidence")),
    "several_candidates": Cause(
        "Several features compete for one place", ("preset", "votes", "key", "evidence", "nearer")
    ),
    "unclean_parts": Cause("A split or merge whose parts do not fit", ("part_of", "loose")),
    "too_different": Cause(
        "A pair that shares too little", ("changed", "loose", "key", "evidence", "further")
    ),
    "covered": Cause("A feature came or went on another's ground", ("preset", "part_of", "nearer")),
}
_CAUSE_OF = {
    Reason.NO_GEOMETRY: "no_geometry",
    Reason.UNSEEN_ID: "unseen_identifier",
    Reason.VOTES_CONFLICT: "votes_conflict",
    Reason.SHIFTED_ROW: "shifted_row",
    Reason.KEY_TOO_FAR: "key_too_far",
    Reason.KEY_ELSEWHERE: "key_elsewhere",
    Reason.VOTES_TOO_FAR: "votes_too_far",
    Reason.VOTES_ELSEWHERE: "votes_elsewhere",
    Reason.DISPLACED: "displaced",
    Reason.CROWD: "crowd",
    Reason.KEYS_LEFT_OPEN: "stack",
    Reason.NEAR_MISS: "moved",
    Reason.SEVERAL: "several_candidates",
    Reason.NO_CLEAN_PARTS: "unclean_parts",
    Reason.TOO_DIFFERENT: "too_different",
}


def causes(cases: Cases, events: FeatureEvents, measure: Measure) -> Objects:
    """For each row of the cases, its case's key in `CAUSES`."""
    names = list(CAUSES)
    by_reason = np.array([names.index(_CAUSE_OF.get(reason, "covered")) for reason in Reason])
    if not measure.has_ratios:
        by_reason[Reason.NO_CLEAN_PARTS] = by_reason[Reason.SEVERAL]
    ranks = by_reason[np.where(cases.context, Reason.NONE, events.reason[cases.features])]
    stacked = measure.stacked[cases.features] & ~cases.context
    ranks[stacked] = np.minimum(ranks[stacked], names.index("stack"))
    return objects(names)[lowest(ranks, cases.labels, len(events.group))[cases.labels]]


def open_causes(by_case: list[str], kind: str, options: MatchOptions) -> list[dict[str, Any]]:
    """The report's groups of cases, the largest first. `kind` is that of the geometry."""
    return [
        {
            "cause": name,
            "cases": count,
            "meaning": CAUSES[name].meaning,
            "setting": advice(CAUSES[name].remedies, kind, options),
        }
        for name, count in Counter(sorted(by_case)).most_common()
    ]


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
