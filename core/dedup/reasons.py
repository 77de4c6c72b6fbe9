"""Why each member of a review case is there, in plain words.

A reason calls records by their letters in the case, which are known only once every rule has run.
Until then it holds a mark with the record's row.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Objects, matching_rows, objects, ranges, runs
from ..data.text import apply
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
from .pair_wording import PairWording
from .predicates import distances
from .records import Records

_OBSTACLES = {
    CHAIN: "not every record of this case matches every other",
    CONFLICT: "two records of this case cannot be one",
    BRIDGED: "a record without geometry is all that joins places that lie apart",
    TWO_HELD: "more than one record of the reference would be merged",
    SAME_SOURCE: "two records of one source would be merged",
    NEAR_TIE: "another record of the same source fits about as well",
    NO_OBSTACLE: "not every record of this case matches every other",
}
_THROUGH_ABSORBED = "It has absorbed records that resemble others of this case."
_MOST_SEARCHED = 12  # members of a chain, among which the pair that breaks it is looked for
_MARK = re.compile(r"\x00(\d+)\x00")


@dataclass(frozen=True, eq=False)
class Doubts:
    """An entry for each member of a rule's cases."""

    reasons: Objects  # with marks, for `with_letters`
    votes: Objects  # how each vote fell on the pair that the reason turns on


def doubts(search: PairSearch, grouping: Grouping, rows: Ints) -> Doubts:
    """For each member: what it has in common with another, and what stops the merge."""
    if not len(rows):
        return Doubts(objects([]), objects([]))
    pair = _worded(search, *_telling_pairs(search, grouping, rows))
    one, other = names = _marks(pair)
    verdicts = search.counter.judge(pair.left, pair.right, pair.distance)
    scores = search.counter.scores(pair.left, pair.right, pair.distance)
    needed = search.rule.auto_match
    short = apply(f"they score {{:g}}, and a merge needs {needed:g}".format, scores.score)
    differences = pair.differences(names)
    but = np.where(differences == "", short, differences)
    texts = one + " and " + other + " " + pair.in_common() + ", but " + but + "."
    votes = search.counter.explain(pair.left, pair.right, pair.distance)

    matching = np.flatnonzero(verdicts.match)
    obstacles = grouping.obstacle[rows[matching]]
    but = objects(map(_OBSTACLES.get, obstacles.tolist()))
    in_chain = np.flatnonzero(np.isin(obstacles, (CHAIN, CONFLICT, NO_OBSTACLE)))
    cases, broken = _breaking_pairs(search, grouping, rows, rows[matching[in_chain]])
    places, found = matching_rows(grouping.case[rows[matching[in_chain]]], cases)
    but[in_chain[places]] += ": " + _breaks(search, broken)[found]
    texts[matching] = one[matching] + " matches " + other[matching] + ", but " + but + "."
    of_broken = search.counter.explain(broken.left, broken.right, broken.distance)
    votes[matching[in_chain[places]]] = of_broken[found]
    texts[pair.left == pair.right] = _THROUGH_ABSORBED
    return Doubts(texts, votes)


def with_letters(reasons: Objects, records: Records, letter: Callable[[int], str]) -> Objects:
    """The reasons, with each mark replaced by the `letter` of the member that stands for it."""
    survivor = records.survivors()

    def lettered(reason: str) -> str:
        rows = list(dict.fromkeys(map(int, _MARK.findall(reason))))
        letters = {row: letter(int(survivor[row])) for row in rows}
        if rows and (letters[rows[0]] == letters[rows[1]] or not all(letters.values())):
            return _THROUGH_ABSORBED
        notes = (
            f' {letters[row]} stands for "{records.ids(np.array([row]))[0]}", which it absorbed.'
            for row in rows
            if survivor[row] != row
        )
        return _MARK.sub(lambda mark: letters[int(mark[1])], reason) + "".join(notes)

    return apply(lettered, reasons)


def _worded(search: PairSearch, left: Ints, right: Ints) -> PairWording:
    """Each pair in the order of its letters, so that both its members get the same sentence."""
    records = search.records
    ours, theirs = records.ids(left), records.ids(right)
    swap = (ours > theirs) | ((ours == theirs) & records.is_reference[left])
    left, right = np.where(swap, right, left), np.where(swap, left, right)
    return PairWording(records, search.counter, left, right, distances(records, left, right))


def _marks(pair: PairWording) -> tuple[Objects, Objects]:
    return apply("\0{}\0".format, pair.left), apply("\0{}\0".format, pair.right)


def _breaking_pairs(
    search: PairSearch, grouping: Grouping, members: Ints, asked: Ints
) -> tuple[Ints, PairWording]:
    """The cases of `asked` in which two members do not match, and the worst such pair of each."""
    records = search.records
    members = members[np.isin(grouping.case[members], grouping.case[asked])]
    order = [records.is_reference[members], records.ids(members), grouping.case[members]]
    members = members[np.lexsort(order)]
    starts, sizes = runs(grouping.case[members])
    members = members[ranges(starts, sizes.clip(0, _MOST_SEARCHED))]
    first, second = matching_rows(grouping.case[members], grouping.case[members])
    left, right = members[first[first < second]], members[second[first < second]]
    distance = distances(records, left, right)
    verdicts = search.counter.judge(left, right, distance)
    failing = np.flatnonzero(~(verdicts.match & search.compares(left, right)[0]))
    cases, scores = grouping.case[left], search.counter.scores(left, right, distance)
    order = [scores.score.round(9), ~verdicts.review, ~scores.distinct, cases]
    failing = failing[np.lexsort([key[failing] for key in order])]
    worst = failing[runs(cases[failing])[0]]
    return cases[worst], _worded(search, left[worst], right[worst])


def _breaks(search: PairSearch, pair: PairWording) -> Objects:
    """What keeps each of these pairs from matching: a vote, or else how the two lie."""
    one, other = names = _marks(pair)
    differences = pair.differences(names)
    by_vote = ~search.counter.judge(pair.left, pair.right, pair.distance).match
    by_place = one + " does not match " + other + " (" + pair.places() + ")"
    by_place = apply(lambda text: text.removesuffix(" ()"), by_place)
    return np.where(by_vote & (differences != ""), differences, by_place)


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
