"""The events that people's decisions, or a policy, make of the cases."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...data.arrays import Ints, Objects, combine, matching_rows, objects
from ...review.added_rows import rule_with_added
from ...review.cases import CONTINUES, Members, Rulings
from ...review.decisions import Decisions, conflict
from ..event_names import (
    AMBIGUOUS,
    BY_ID,
    BY_POLICY,
    BY_REVIEW,
    CHANGED,
    CREATED,
    MERGED,
    REORGANIZED,
    RETAINED,
    RETIRED,
    SPLIT,
)
from ..feature_events import FeatureEvents
from ..measure.base import Measure, Pairs
from ..measure.partner_sets import lowest, side_counts
from ..settings.options import REORGANIZE
from .causes import causes, reasons
from .corrections import pair_off_copies
from .decided_before import with_decided_cases
from .gather import Cases
from .names import every_name
from .untouched import UntouchedCases

Columns = TypeVar("Columns", Cases, Members, Rulings)
_BY_IDENTIFIER = (
    "is matched by its identifier, which no decision overrules. If it annexed or lost the others, "
    "write continues in both its rows. To link it otherwise, clear its identifier in the delivery"
)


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

    def remarks(self) -> Objects:
        """Who decided each row, and why."""
        return objects(
            " ".join(
                filter(None, [reviewer and f"Decided by {reviewer}{':' if note else '.'}", note])
            )
            for reviewer, note in zip(self.rulings.reviewer, self.rulings.note, strict=True)
        )


def review(
    cases: Cases,
    events: FeatureEvents,
    measure: Measure,
    decisions: Decisions,
    untouched: UntouchedCases,
) -> CaseRows:
    """Name the cases, and write into `events` those that people or the policy decide."""
    features, options = events.features, measure.options
    cases, ids, put_back = with_decided_cases(cases, events, decisions, untouched)
    shown, why = cases.features, reasons(cases, events, measure)
    why[put_back & ~cases.context] = "A person decided this case in an earlier run."
    members = Members(ids, features.member_ids(shown), why, features.sides(shown), cases.context)
    case_causes = causes(cases, events, measure)
    is_untouched = untouched.restore_words(shown, members, case_causes)
    decisions = untouched.fitted(decisions, members)
    ruled = rule_with_added(decisions, members, shown, lambda: every_name(features))
    members, rulings = ruled.members, ruled.rulings
    cases = Cases(ruled.features, cases.labels[ruled.origin], members.is_context)
    # Copies are paired off once the decisions are known, so that a person's word still holds.
    undecided = ~rulings.decided & ~is_untouched[ruled.origin]
    kept = np.flatnonzero(~pair_off_copies(cases, undecided, events, measure))
    cases, members, rulings = _taken(cases, kept), _taken(members, kept), _taken(rulings, kept)
    found = CaseRows(cases.features, members, rulings, case_causes[ruled.origin[kept]])
    ids, still_open = members.case_id, ~rulings.decided
    decisions.warn_of_lapsed(ids)
    _apply(found, _ruled_rows(found, cases, events), events, measure)

    # A case may have lost a member to another, and with it the number of its group.
    rows = np.flatnonzero(still_open & ~cases.context)
    waiting, labels = cases.features[rows], cases.labels[rows]
    events.group[waiting] = lowest(waiting, labels, len(features))[labels]
    if options.on_open_cases == REORGANIZE:
        old, new = side_counts(labels, features.is_new[waiting])
        shapes = {CREATED: old == 0, RETIRED: new == 0, REORGANIZED: (old > 0) & (new > 0)}
        for event, here in shapes.items():
            own = waiting[here]
            events.settle(own, event, events.group[own] if event == REORGANIZED else own, BY_POLICY)
    return found


def _taken(columns: Columns, rows: Ints) -> Columns:
    """These rows of a value whose fields are all arrays of one length, or None."""
    arrays = {name: array for name, array in vars(columns).items() if array is not None}
    return replace(columns, **{name: array[rows] for name, array in arrays.items()})


def _ruled_rows(found: CaseRows, cases: Cases, events: FeatureEvents) -> Ints:
    """Context keeps its event, unless a person has linked it with something else."""
    rulings, features, count = found.rulings, found.features, len(events.group)
    # What was added from another case has no event to keep, and no counterpart.
    groups = np.where(events.having(AMBIGUOUS)[features], features + count, events.group[features])
    linked = np.flatnonzero(rulings.linking)
    parts = rulings.group[linked]
    differs = lowest(groups[linked], parts, parts.max(initial=0) + 1)[parts] != groups[linked]
    lasting = rulings.decision == CONTINUES
    differs |= lasting[linked] & ~events.having(RETAINED, CHANGED)[features[linked]]
    mixed = linked[np.isin(parts, parts[differs])]
    reopened = cases.context & np.isin(groups, groups[mixed])
    # Of a feature's rows in several cases, those that link it count.
    answered = (rulings.group >= 0) & (rulings.linking | ~np.isin(features, features[linked]))
    _refuse(
        found,
        np.flatnonzero(
            reopened
            & events.decided_by(BY_ID)[features]
            & ~np.isin(features, features[lasting & answered])
        ),
        _BY_IDENTIFIER,
    )
    _refuse(
        found,
        np.flatnonzero(reopened & ~np.isin(features, features[answered])),
        "needs a decision too, since its counterpart is now linked with another feature",
    )
    outside = np.isin(events.group, groups[reopened])
    outside[features] = False
    for feature in np.flatnonzero(outside)[:1, None]:
        _refuse(
            found,
            mixed[groups[mixed] == events.group[feature]],
            f"is {events.names(feature)[0]} together with the {events.features.sides(feature)[0]} "
            f'feature "{events.features.member_ids(feature)[0]}". Add that to the case too, and '
            "decide it",
        )
    return np.flatnonzero(answered & (reopened | ~cases.context))


def _apply(found: CaseRows, rows: Ints, events: FeatureEvents, measure: Measure) -> None:
    parts, lasting = found.rulings.group, found.rulings.decision == CONTINUES
    continued = np.isin(parts[rows], parts[rows[lasting[rows]]])
    pairs, pair_parts = _lasting_pairs(found, rows[lasting[rows]], events, measure)
    _settle_by_shape(found.features[rows[~continued]], parts[rows[~continued]], events, measure)
    events.link(measure, pairs.take(~events.decided_by(BY_ID)[pairs.new]), BY_REVIEW)

    rows = rows[continued & ~lasting[rows]]
    left, right = matching_rows(parts[rows], pair_parts)
    pieces = found.features[rows[left]]
    hosts = np.where(events.features.is_new[pieces], pairs.old[right], pairs.new[right])
    # Among several lasting features, a piece goes to those that it overlaps, else to all.
    shared = measure.ratios(*np.sort([pieces, hosts], axis=0))
    overlaps = np.maximum(shared.old_to_new, shared.new_to_old) > 0
    chosen = overlaps | ~np.isin(pieces, pieces[overlaps])
    events.attach(pieces[chosen], hosts[chosen], BY_REVIEW, None)

    pieces, hosts = events.attached()
    for row in np.flatnonzero(~events.having(RETAINED, CHANGED)[hosts])[:1, None]:
        _refuse(
            found,
            np.flatnonzero(found.features == hosts[row]),
            f'must continue, since "{events.features.member_ids(pieces[row])[0]}" is '
            f"{events.names(pieces[row])[0]} on its account. Write continues, or decide that "
            "feature in this case too",
        )


def _settle_by_shape(members: Ints, parts: Ints, events: FeatureEvents, measure: Measure) -> None:
    groups = lowest(members, parts, parts.max(initial=0) + 1)[parts]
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


def _lasting_pairs(
    found: CaseRows, rows: Ints, events: FeatureEvents, measure: Measure
) -> tuple[Pairs, Ints]:
    """The pairs among these rows, which continue, and the part of each.

    Several pairs in one part are told apart by the links that they have, and then by their keys.
    """
    features, parts = events.features, found.rulings.group
    links = np.where(events.having(RETAINED, CHANGED), events.group, -1)
    old = new = np.empty(0, np.int64)
    for codes in (np.zeros_like(links), links, features.keys, np.zeros_like(links)):
        left = np.setdiff1d(rows, np.append(old, new))
        own = codes[found.features[left]]
        left, own = left[own >= 0], combine(parts[left[own >= 0]], own[own >= 0])
        is_new = features.is_new[found.features[left]]
        once = (np.array(side_counts(own, is_new)) == 1).all(axis=0)
        first, second = matching_rows(own[once & ~is_new], own[once & is_new])
        old = np.append(old, left[once & ~is_new][first])
        new = np.append(new, left[once & is_new][second])
    _refuse(
        found,
        np.setdiff1d(rows, np.append(old, new)),
        "continues, and so do others of its vintage in its part, which no key tells apart. Give "
        "each lasting feature a part of its own",
    )
    ends = found.features[old], found.features[new]
    by_id = events.decided_by(BY_ID)
    overruled = (by_id[ends[0]] | by_id[ends[1]]) & (events.group[ends[1]] != ends[0])
    _refuse(found, np.where(by_id[ends[0]], old, new)[overruled], _BY_IDENTIFIER)
    for own, one, other in ((old, *ends), (new, *ends[::-1])):
        differs = lowest(other, one, len(links))[one] != other
        _refuse(found, own[differs], "continues as another feature in another case")
    return measure.ratios(*ends), parts[old]


def _refuse(found: CaseRows, rows: Ints, what: str) -> None:
    if len(rows):
        raise conflict(
            found.members.case_id[rows[0]], f'"{found.members.member_id[rows[0]]}" {what}'
        )
