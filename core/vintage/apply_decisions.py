"""The cases under their lasting names, and the events that people's decisions make of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product, starmap
from typing import TypeVar

import numpy as np

from ..data.arrays import Ints, Objects, factorize, objects
from ..data.digest import mix, text_hashes
from ..data.errors import some_of
from ..data.progress import warn
from ..review.decisions import Decisions, conflict
from ..review.released_names import under_todays_names
from ..review.review_cases import LINKED, Members, Rulings, case_ids
from .causes import causes, reasons
from .corrections import pair_off_copies
from .events import BY_ID, BY_REVIEW, CREATED, MERGED, REORGANIZED, RETIRED, SPLIT
from .feature_events import FeatureEvents
from .features import Features, Side
from .keys import Key
from .measure import Measure
from .options import REVIEW, MatchOptions
from .partner_sets import lowest, side_counts
from .vintage_cases import Cases

Columns = TypeVar("Columns", Cases, Members, Rulings)


@dataclass(frozen=True, eq=False)
class CaseRows:
    """A row for each feature that a case shows, in order."""

    features: Ints
    members: Members
    rulings: Rulings
    causes: Objects  # of each row's case, a key of `CAUSES`

    @property
    def open_count(self) -> int:
        return len(set(self.members.case_id[~self.rulings.decided]))

    @property
    def open_causes(self) -> list[str]:
        """The cause of each open case."""
        still_open = ~self.rulings.decided
        by_case = zip(self.members.case_id[still_open], self.causes[still_open], strict=True)
        return list(dict(by_case).values())

    def by_feature(self, values: Objects, count: int) -> Objects:
        spread = np.full(count, None)
        spread[self.features] = values
        return spread

    def remarks(self) -> Objects:
        """Who decided each row, and why."""
        return objects(
            " ".join(
                filter(None, [reviewer and f"Decided by {reviewer}{':' if note else '.'}", note])
            )
            for reviewer, note in zip(self.rulings.reviewer, self.rulings.note, strict=True)
        )


def review(cases: Cases, events: FeatureEvents, measure: Measure, decisions: Decisions) -> CaseRows:
    """Name the cases, and write into `events` those that are decided."""
    features, shown = events.features, cases.features
    ids, names = _names(cases, features)
    why = reasons(cases, events, measure)
    members = Members(ids, names, why, features.sides(shown), cases.context)
    released = (_names(cases, each) for each in _as_released(features, measure.options))
    decisions = under_todays_names(decisions, members, released)
    rulings = decisions.rulings(members)
    if not measure.options.as_first_released:
        # After the decisions are known, so that what a person said of such a case still holds.
        kept = np.flatnonzero(~pair_off_copies(cases, ~rulings.decided, events, measure))
        cases, members, rulings = _taken(cases, kept), _taken(members, kept), _taken(rulings, kept)
        shown, ids = cases.features, members.case_id
        rulings.group[rulings.group >= 0] = factorize(rulings.group[rulings.group >= 0])[0]
    found = CaseRows(shown, members, rulings, causes(cases, events, measure))
    decisions.warn_of_lapsed(ids)
    still_open = ~found.rulings.decided
    unseen = set(ids[still_open]) - set(ids[features.is_new[shown]])
    if unseen and measure.options.on_open_cases == REVIEW:
        warn(
            f"OUTPUT has no row for the open cases {some_of(sorted(unseen))}, whose members are "
            "all previous features. Decide them before you build on it, or their identifiers end "
            "without a record."
        )
    _apply(found, _ruled_rows(found, cases, events), events, measure)
    return found


def _taken(columns: Columns, rows: Ints) -> Columns:
    """These rows of a value whose fields are all arrays of one length."""
    return replace(columns, **{name: array[rows] for name, array in vars(columns).items()})


def _names(cases: Cases, features: Features) -> tuple[Objects, Objects]:
    """The `case_id` and `member_id` of each feature that a case shows."""
    shown = cases.features
    names, fingerprints = features.member_ids(shown), features.shape_hashes[shown]
    for texts in (features.sides(shown), names, features.key_texts(shown)):
        fingerprints = mix(fingerprints) + text_hashes(texts)
    return case_ids(cases.labels, fingerprints), names


def _as_released(features: Features, options: MatchOptions) -> Iterator[Features]:
    """The features in each way that the first release may have read the two layers."""

    def readings(side: Side, id_field: str | None, keys: tuple[str, ...]) -> Iterator[Side]:
        yield side
        for read in side.delivery.as_released:
            ids = read.table[id_field].text if id_field else side.ids
            yield Side(read, Key.of(read.table, keys), ids, side.rows)

    old = readings(features.previous, options.previous_id_field, options.previous_key_fields)
    new = readings(features.current, options.current_id_field, options.current_key_fields)
    yield from islice(starmap(Features, product(old, new)), 1, None)


def _ruled_rows(found: CaseRows, cases: Cases, events: FeatureEvents) -> Ints:
    """Context keeps its event, unless a person has linked it with something else."""
    rulings, groups = found.rulings, events.group[cases.features]
    answered = rulings.group >= 0
    linked = np.flatnonzero(answered & (rulings.decision == LINKED))
    parts = rulings.group[linked]
    first = lowest(groups[linked], parts, len(groups))[parts]
    mixed = linked[np.isin(parts, parts[first != groups[linked]])]
    reopened = cases.context & np.isin(groups, groups[mixed])
    by_id = events.decided_by(BY_ID)[cases.features]
    _refuse(
        found,
        np.flatnonzero(reopened & by_id),
        "is matched by its identifier, which no decision overrules. To link it otherwise, clear "
        "its identifier in the delivery",
    )
    _refuse(
        found,
        np.flatnonzero(reopened & ~answered),
        "needs a decision too, since its counterpart is now linked with another feature",
    )
    return np.flatnonzero(answered & (reopened | ~cases.context))


def _apply(found: CaseRows, rows: Ints, events: FeatureEvents, measure: Measure) -> None:
    members, parts = found.features[rows], found.rulings.group[rows]
    groups = lowest(members, parts, len(found.features))[parts]
    is_new = events.features.is_new[members]
    old, new = side_counts(parts, is_new)
    shapes = {
        CREATED: old == 0,
        RETIRED: new == 0,
        SPLIT: (old == 1) & (new > 1),
        MERGED: (old > 1) & (new == 1),
        REORGANIZED: (old > 1) & (new > 1),
    }
    for event, here in shapes.items():
        events.settle(members[here], event, groups[here], BY_REVIEW)
    successors = (old == 1) & (new == 1) & is_new
    events.link(measure, measure.ratios(groups[successors], members[successors]), BY_REVIEW)


def _refuse(found: CaseRows, rows: Ints, what: str) -> None:
    if len(rows):
        raise conflict(
            found.members.case_id[rows[0]], f'"{found.members.member_id[rows[0]]}" {what}'
        )
