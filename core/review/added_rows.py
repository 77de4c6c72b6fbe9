"""Features that a person brought into a case from outside, as rows with `case_role=added`."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.arrays import Ints, Objects, factorize, objects
from ..data.errors import FeatureIdentityError
from ..data.progress import warn
from ..data.spreadsheet import as_spreadsheet_number
from ..data.text import apply
from .cases import ADDED, CONTINUES, LINKED, REFERENCE, Members, Rulings
from .decisions import Decisions, Entry, conflict

_REASON = "A person added it to the case."


class Names(NamedTuple):
    """By feature of the run, what a row may call it. `side` is as in `Members`."""

    member_id: Objects
    content_hash: Objects
    side: Objects | None
    survivor: Ints | None = None  # among duplicates, the record that joins a case in its place


@dataclass(frozen=True, eq=False)
class RuledRows:
    """The rows of a run's cases, with the added ones, and what people said of each."""

    features: Ints  # ascending. An added feature may have a row in another case too
    origin: Ints  # among the rows that were given: the row itself, or one of the case it joined
    members: Members
    rulings: Rulings


def rule_with_added(
    decisions: Decisions, members: Members, features: Ints, names: Callable[[], Names]
) -> RuledRows:
    """As `Decisions.rulings`, where `features` has the feature of each of the `members`.

    An added row needs no decision, like context. If it links a member of another case, that case
    does without the member, once the case that took it is decided.
    """
    first_rows = dict(zip(members.case_id.tolist(), range(len(features)), strict=True))
    wanted = [e for e in decisions.entries if e.case_role == ADDED and e.case_id in first_rows]
    origin = np.arange(len(features))
    if not wanted:
        return RuledRows(features, origin, members, decisions.rulings(members))
    known = names()
    found = features_named(wanted, known)
    lapsed = _lapsed(decisions, [entry for entry in wanted if entry not in found])
    found = {
        entry: feature if known.survivor is None else int(known.survivor[feature])
        for entry, feature in found.items()
        if entry.case_id not in lapsed
    }
    renamed = Decisions.of(
        _naming(entry, found[entry], known) if entry in found else entry
        for entry in decisions.entries
        if entry.case_id not in lapsed
    )
    shown = set(zip(members.case_id.tolist(), features.tolist(), strict=True))
    joining = sorted({(entry.case_id, feature) for entry, feature in found.items()} - shown)
    origin = np.append(origin, np.array([first_rows[case] for case, _ in joining], np.int64))
    features = np.append(features, np.array([feature for _, feature in joining], np.int64))
    order = np.argsort(features, kind="stable")
    features, origin, added = features[order], origin[order], order >= len(members.case_id)
    members = Members(
        members.case_id[origin],
        known.member_id[features],
        np.where(added, _REASON, members.reason[origin]),
        None if known.side is None else known.side[features],
        added | members.is_context[origin],
        added,
    )
    takers = {f: e.case_id for e, f in found.items() if e.decision in (LINKED, CONTINUES)}
    taken_by = objects(takers.get(feature, "") for feature in features.tolist())
    members, rulings = _without_taken(renamed, members, taken_by)
    _refuse_double_links(members, rulings, features)
    return RuledRows(features, origin, members, rulings)


def features_named(entries: list[Entry], known: Names) -> dict[Entry, int]:
    """For those that name exactly one feature: as it is written, else as a spreadsheet left it."""
    found: dict[Entry, int] = {}
    for texts in (known.member_id, known.content_hash):
        for form in (str, as_spreadsheet_number):
            waiting = [entry for entry in entries if entry not in found]
            by_name, sought = defaultdict(list), {form(entry.member_id) for entry in waiting}
            for feature, name in enumerate(apply(form, texts) if waiting else ()):
                if name in sought:
                    by_name[name].append(feature)
            for entry in waiting:
                fitting = by_name[form(entry.member_id)]
                if entry.side and known.side is not None:
                    fitting = [each for each in fitting if known.side[each] == entry.side]
                elif len(fitting) > 1 and known.side is not None:
                    fitting = [each for each in fitting if known.side[each] != REFERENCE]
                if len(fitting) == 1:
                    found[entry] = fitting[0]
    return found


def _naming(entry: Entry, feature: int, known: Names) -> Entry:
    """The entry, calling the feature what the run's own rows call it."""
    side = "" if known.side is None else known.side[feature] or ""
    return replace(entry, member_id=known.member_id[feature], side=side)


def _lapsed(decisions: Decisions, unknown: list[Entry]) -> set[str]:
    """The cases of these entries. What a register remembers must not stop it, so that lapses."""
    for entry in unknown:
        fault = f'In case {entry.case_id}, the added "{entry.member_id}" does not name exactly one'
        if entry in decisions.given_entries:
            raise FeatureIdentityError(
                "DECISION_INVALID",
                f"{fault} feature. Give its side, and its identifier or content_hash as "
                "member_id; or delete the row, if the feature has changed or gone.",
            )
        warn(f"{fault} feature any more, so the decisions on that case have lapsed.")
    return {entry.case_id for entry in unknown}


def _without_taken(
    decisions: Decisions, members: Members, taken_by: Objects
) -> tuple[Members, Rulings]:
    """`taken_by` has, for each row, the case that added and linked its feature, or ""."""
    context = members.is_context.copy()
    taken = np.flatnonzero((taken_by != "") & (taken_by != members.case_id) & ~context)
    context[taken] = True
    rulings = decisions.rulings(replace(members, context=context))
    cases, case_ids = factorize(members.case_id)
    places = dict(zip(case_ids.tolist(), range(len(case_ids)), strict=True))
    takers = np.array([places[case] for case in taken_by[taken]], np.int64)
    decided = np.bincount(cases, ~context) == 0
    decided[cases[rulings.decided]] = True
    while (waiting := decided[cases[taken]] & ~decided[takers]).any():
        decided[cases[taken[waiting]]] = False
    context[taken] = decided[takers]
    reason = members.reason.copy()
    gone = taken[decided[takers]]
    reason[gone] = "It was added to the case " + taken_by[gone] + ", and decided there."
    group = np.where(decided[cases], rulings.group, -1)
    return (
        replace(members, context=context, reason=reason),
        replace(rulings, decided=decided[cases], group=group),
    )


def _refuse_double_links(members: Members, rulings: Rulings, features: Ints) -> None:
    """Only a feature that continues can take part in two cases."""
    rows = np.flatnonzero(rulings.linking)
    for first, second in zip(rows[:-1].tolist(), rows[1:].tolist(), strict=True):
        if features[first] == features[second] and LINKED in rulings.decision[[first, second]]:
            raise conflict(
                members.case_id[second],
                f'"{members.member_id[second]}" is also linked in case {members.case_id[first]}',
            )
