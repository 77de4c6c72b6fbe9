"""From judged pairs to groups that merge and cases that a person must look at."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.arrays import Ints, Mask, combine
from ..data.progress import checkpoint, phase
from ..rules.normalizers import normalized
from .candidate_pairs import CandidatePairs
from .judged_pairs import Links, joined
from .pair_search import PairSearch, refuse_too_many
from .predicates import distances
from .survivor_order import ranks, survivors_of


@dataclass(frozen=True, eq=False)
class Grouping:
    """Arrays have an entry for every row of the delivery."""

    survivor: Ints  # the record that the rule merges it into, or itself
    case: Ints  # equal for the members of one review case, else -1. Absorbed rows have -1
    matches: Links  # these two hold only the rows that stand for their copies
    reviews: Links
    conflicted: Mask  # its chain holds two records that a vote's `on_conflict` keeps apart
    pairs_compared: int
    pairs_matched: int


def grouped(search: PairSearch) -> Grouping:
    """Judge every pair of the search, and settle each set of connected records."""
    records, rule, stands_for = search.records, search.rule, search.stands_for
    count = len(records)
    copies = np.bincount(stands_for, minlength=count)
    twins = np.where(search.matches_own_copy, copies, 0)
    compared, matched = count - int(np.count_nonzero(copies)), int(twins @ (twins - 1)) // 2

    matches, reviews = (Links(count, partial(ranks, records, rule)) for _ in range(2))
    by_location = Links(count, partial(ranks, records, rule)) if _may_bridge(search) else None
    with phase(0.4):
        for left, right, distance in search.pairs():
            verdicts = search.counter.judge(left, right, distance)
            reviews.add(left[verdicts.review], right[verdicts.review])
            matches.add(left[verdicts.match], right[verdicts.match])
            if by_location:
                sure = verdicts.match & ~np.isnan(distance)
                by_location.add(left[sure], right[sure])
            compared += len(left)
            matched += int(copies[left[verdicts.match]] @ copies[right[verdicts.match]])
    matches.fold()
    reviews.fold()
    checkpoint(0.2)

    # A group that cannot merge falls back on the next narrower one: in the end, on its copies.
    group = np.where(search.matches_own_copy, stands_for, np.arange(count, dtype=np.int32))
    may_merge, conflicted = _may_merge(search, matches)
    if by_location:
        by_location.fold()
        located_root = by_location.root[stands_for]
        group = np.where(
            _may_merge(search, by_location)[0][located_root] & search.matches_own_copy,
            located_root,
            group,
        )
        places = np.unique(by_location.root[search.located & (copies > 0)])
        may_merge &= np.bincount(matches.root[places], minlength=count) <= 1
    root = matches.root[stands_for]
    group = np.where(may_merge[root] & search.matches_own_copy, root, group)

    checkpoint(0.1)
    in_review = np.flatnonzero(reviews.degree)
    related = joined(matches.root, in_review, reviews.root[in_review])[stands_for]
    is_case = np.bincount(related[group == np.arange(count)], minlength=count)[related] > 1
    if rule.on_unresolved == "quarantine_group":
        group[is_case] = np.flatnonzero(is_case)

    checkpoint(0.1)
    survivor = np.arange(count, dtype=np.int32)
    rows = np.flatnonzero(np.bincount(group, minlength=count)[group] > 1)
    survivor[rows] = survivors_of(records, rule, rows, group[rows])
    case = np.where(is_case & (survivor == np.arange(count)), related, -1)
    return Grouping(survivor, case, matches, reviews, conflicted[root], compared, matched)


def _may_bridge(search: PairSearch) -> bool:
    """Whether a record without geometry could chain two namesakes that lie far apart."""
    rule = search.rule
    return rule.transitivity == "connected" and rule.spatial.unlocated == "compare"


def _may_merge(search: PairSearch, links: Links) -> tuple[Mask, Mask]:
    """By root: whether that group of matches may merge, and whether a conflict is why not."""
    count = len(links.root)
    rows = np.flatnonzero(links.degree)
    roots = links.root[rows]
    is_chain = np.zeros(count, bool)
    is_chain[roots[links.degree[rows] < np.bincount(roots, minlength=count)[roots] - 1]] = True
    if search.rule.transitivity == "clique":
        return ~is_chain, np.zeros(count, bool)
    conflicted = _conflicted(search, rows[is_chain[roots]], links.root)
    return ~conflicted, conflicted


def _conflicted(search: PairSearch, rows: Ints, root: Ints) -> Mask:
    """By root: whether any two records of that chain conflict, however far apart they lie."""
    records, votes = search.records, search.rule.agreement
    conflicted = np.zeros(len(root), bool)
    vetoes = [vote for vote in votes if vote.on_conflict]
    if not vetoes or not len(rows):
        return conflicted
    measures = any(vote.field is None for vote in vetoes)

    def check(left: Ints, right: Ints) -> None:
        distance = distances(records, left, right) if measures else np.full(len(left), np.nan)
        for vote, cast in zip(votes, search.counter.results(left, right, distance), strict=True):
            if vote.on_conflict:
                conflicted[root[left[cast.conflicts]]] = True

    rows = rows[np.argsort(ranks(records, search.rule, rows))]
    values = [
        normalized(records.table[vote.field].take(rows), vote.normalize).codes
        if vote.field
        else np.arange(len(rows))
        for vote in vetoes
    ]
    rows = rows[np.sort(np.unique(combine(root[rows], *values), return_index=True)[1])]
    # Neighbours first: most long chains fail there, and are spared their pairs.
    rows = rows[np.argsort(root[rows], kind="stable")]
    same = root[rows[1:]] == root[rows[:-1]]
    check(rows[1:][same], rows[:-1][same])
    rows = rows[~conflicted[root[rows]]]
    candidates = CandidatePairs.among(rows, root[rows], np.zeros(len(rows)))
    refuse_too_many(search.rule, candidates.count)
    for left, right, _ in candidates.pairs():
        check(left, right)
    return conflicted
