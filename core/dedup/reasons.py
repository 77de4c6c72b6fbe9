"""Why each member of a review case is there, in plain words."""

import numpy as np

from ..data.arrays import Ints, Objects, objects
from ..rules.rule import Rule
from ..rules.vote_counting import Verdicts
from .grouping import (
    BRIDGED,
    CHAIN,
    CONFLICT,
    NEAR_TIE,
    NO_OBSTACLE,
    SAME_SOURCE,
    TWO_HELD,
    Grouping,
)
from .pair_search import PairSearch
from .predicates import distances

_OBSTACLES = {
    CHAIN: "but not every record of this case matches every other",
    CONFLICT: "but two records of this chain differ in a vote that keeps them apart",
    BRIDGED: "but a record without geometry is all that joins places that lie apart",
    TWO_HELD: "but more than one record of the reference would be merged",
    SAME_SOURCE: "but two records of one source would be merged",
    NEAR_TIE: "but another record of the same source fits about as well",
    NO_OBSTACLE: "but not every record of this case matches every other",
}


def reasons(search: PairSearch, grouping: Grouping, rows: Ints) -> Objects:
    """One pair for each member, which says what it has in common with another."""
    if not len(rows):
        return objects([])
    records, rule = search.records, search.rule
    ours, theirs = _telling_pairs(search, grouping, rows)
    distance = distances(records, ours, theirs)
    verdicts = search.counter.judge(ours, theirs, distance)
    sentences = zip(
        records.ids(theirs),
        _findings(rule, verdicts, objects(map(_OBSTACLES.get, grouping.obstacle[ours].tolist()))),
        map(_apart, distance.tolist()),
        search.counter.explain(ours, theirs, distance),
        strict=True,
    )
    texts = objects(
        f'{verb} "{other}"{apart}, {finding}. {votes}'.strip()
        for other, (verb, finding), apart, votes in sentences
    )
    inherited = search.stands_for[ours] != search.stands_for[rows]
    texts[inherited] = 'Has absorbed "' + records.ids(ours[inherited]) + '". ' + texts[inherited]
    texts[ours == theirs] = "Has absorbed records that resemble others of this case."
    return texts


def _telling_pairs(search: PairSearch, grouping: Grouping, rows: Ints) -> tuple[Ints, Ints]:
    """For each member, it or a record that it absorbed, and a record of another member."""
    survivor, stands_for = grouping.survivor, search.stands_for
    involved = np.flatnonzero(grouping.case[survivor] >= 0)
    involved = involved[
        np.lexsort([search.records.is_reference[involved], search.records.ids(involved)])
    ]
    copies = involved[stands_for[involved] != involved]
    twin = stands_for.copy()
    stood_for, first = np.unique(stands_for[copies], return_index=True)
    twin[stood_for] = copies[first]

    ours, theirs = np.arange(len(survivor)), np.arange(len(survivor))
    # Later findings replace earlier ones: a doubtful pair says most, and a member's own pair too.
    for partner in (twin, *(k.partner[stands_for] for k in (grouping.matches, grouping.reviews))):
        found = involved[partner[involved] >= 0]
        found = found[survivor[partner[found]] != survivor[found]]
        found = found[np.argsort(survivor[found] != found, kind="stable")]
        members, first = np.unique(survivor[found], return_index=True)
        ours[members], theirs[members] = found[first], partner[found[first]]
    return ours[rows], theirs[rows]


def _findings(rule: Rule, verdicts: Verdicts, obstacles: Objects) -> list[tuple[str, str]]:
    def finding(matches: bool, score: float, obstacle: str) -> tuple[str, str]:
        if matches:
            return "Matches", obstacle
        if round(score, 9) >= rule.auto_match:
            return "Resembles", "but they differ in a vote that asks for review"
        return "Resembles", f"but scores {score:g} where a merge needs {rule.auto_match:g}"

    return list(map(finding, verdicts.match.tolist(), verdicts.score.tolist(), obstacles.tolist()))


def _apart(distance: float) -> str:
    if np.isnan(distance):
        return ""
    return f" at a distance of {distance:.2f}" if distance else " in the same place"
