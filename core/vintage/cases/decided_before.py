"""Cases that a person decided, and that this match no longer raises. The decision still binds.

A `case_id` is a hash of all the rows that the case showed. If those rows give it again, they are
the same features in the same shapes, and the case is put back beside the match's own.
"""

from collections import defaultdict

import numpy as np

from ...data.arrays import Ints, Mask, Objects, factorize
from ...review.added_rows import features_named
from ...review.cases import CONTEXT
from ...review.decisions import Decisions
from ..event_names import AMBIGUOUS, RETAINED
from ..feature_events import FeatureEvents, Reason
from .gather import Cases
from .names import every_name, name_cases
from .untouched import UntouchedCases

Shown = tuple[Ints, Mask]  # the features of a case, and which of them are context


def with_decided_cases(
    cases: Cases, events: FeatureEvents, decisions: Decisions, untouched: UntouchedCases
) -> tuple[Cases, Objects, Mask]:
    """The cases with those put back; each row's `case_id`; and whether its case was put back."""
    ids = name_cases(cases.features, cases.labels, events.features)
    decided = {entry.case_id for entry in decisions.given_entries if entry.decision}
    taken = np.zeros(len(events.group), bool)  # by a decision on a case of today, which wins
    taken[cases.features[~cases.context & np.isin(ids, list(decided))]] = True
    earlier = {}
    sought = decided - {*ids, *untouched.case_ids}
    for case, (shown, context) in _unchanged(events, decisions, sought).items():
        if untouched.shows(shown).any():
            continue
        if not taken[shown[~context]].any() and not _is_outdated(shown, context, events):
            earlier[case] = shown, context
            taken[shown[~context]] = True
    if not earlier:
        return cases, ids, np.zeros(len(ids), bool)

    shown, context = map(np.concatenate, zip(*earlier.values(), strict=True))
    own = _without(shown[~context], cases, events)
    put_back = np.repeat(np.array(list(earlier), object), [len(s) for s, _ in earlier.values()])
    ids = np.append(name_cases(own.features, own.labels, events.features), put_back)
    features = np.append(own.features, shown)
    order = np.argsort(features, kind="stable")
    labels = factorize(ids[order])[0]
    both = Cases(features[order], labels, np.append(own.context, context)[order])
    return both, ids[order], order >= len(own.features)


def _unchanged(events: FeatureEvents, decisions: Decisions, sought: set[str]) -> dict[str, Shown]:
    """Those of the cases `sought` that are wholly decided, and whose features are as they were."""
    rows = [row for row in decisions.given_rows if row.case_id in sought]
    found = features_named(rows, every_name(events.features)) if rows else {}
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.case_id].append(row)
    unchanged = {}
    for case, own in sorted(by_case.items()):
        if all(row in found and (row.decision or row.case_role == CONTEXT) for row in own):
            roles = {found[row]: row.case_role == CONTEXT for row in own}
            shown, label = np.array(list(roles)), np.zeros(len(roles), int)
            if name_cases(shown, label, events.features)[0] == case:
                unchanged[case] = shown, np.array(list(roles.values()))
    return unchanged


def _is_outdated(shown: Ints, context: Mask, events: FeatureEvents) -> bool:
    """Whether a member is retained as a feature that the person did not see.

    That is how last year's decision looks: what it called new has an identifier by now.
    """
    members = shown[~context]
    partners = events.in_events_of(members[events.having(RETAINED)[members]])
    partners[shown] = False
    return bool(partners.any())


def _without(members: Ints, cases: Cases, events: FeatureEvents) -> Cases:
    """The match's own cases without these members, and with a case for what they leave behind."""
    settled = members[~events.having(AMBIGUOUS)[members]]
    left = events.in_events_of(settled)
    pieces, hosts = events.attached()
    left[pieces[left[hosts]]] = True
    left[members] = False
    behind = np.flatnonzero(left)
    new_labels = len(left) + events.group[behind]
    events.mark_ambiguous(np.append(settled, behind), Reason.TAKEN_IN)

    rows = ~np.isin(cases.features, np.append(members, behind))
    rows &= np.isin(cases.labels, cases.labels[rows & ~cases.context])
    return Cases(
        np.append(cases.features[rows], behind),
        np.append(cases.labels[rows], new_labels),
        np.append(cases.context[rows], np.zeros(len(behind), bool)),
    )
