"""From judged pairs to groups that merge and cases that a person must look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.arrays import Floats, Ints, Mask, combine
from ..data.progress import checkpoint, phase
from ..rules.voters import FieldVoter
from .judged_pairs import Links, joined
from .pair_search import PairSearch, refuse_too_many
from .predicates import distances, misfits
from .stack_pairs import CandidatePairs
from .survivor_order import ranks, survivors_of

NO_OBSTACLE, CHAIN, CONFLICT, BRIDGED, TWO_HELD, SAME_SOURCE, NEAR_TIE = range(7)
Judged = tuple[Ints, Ints, Floats, Mask, Mask, int]


@dataclass(frozen=True, eq=False)
class Grouping:
    """Arrays have an entry for every row of the delivery."""

    survivor: Ints  # the record that the rule merges it into, or itself
    case: Ints  # equal for the members of one review case, else -1. Absorbed rows have -1
    matches: Links  # these two hold only the rows that stand for their copies
    reviews: Links
    obstacle: Ints  # why it does not merge with the records that it matches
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
    is_tied = np.zeros(count, bool)
    with phase(0.4):
        for left, right, distance, match, review, judged in _judged(search, is_tied):
            reviews.add(left[review], right[review])
            matches.add(left[match], right[match])
            if by_location:
                sure = match & ~np.isnan(distance)
                by_location.add(left[sure], right[sure])
            compared += judged
            matched += int(copies[left[match]] @ copies[right[match]])
    matches.fold()
    reviews.fold()
    checkpoint(0.2)

    # A group that cannot merge falls back on the next narrower one: in the end, on its copies.
    group = np.where(search.matches_own_copy, stands_for, np.arange(count, dtype=np.int32))
    obstacle = _obstacles(search, matches)
    if by_location:
        by_location.fold()
        located_root = by_location.root[stands_for]
        group = np.where(
            (_obstacles(search, by_location) == NO_OBSTACLE)[located_root]
            & search.matches_own_copy,
            located_root,
            group,
        )
        places = np.unique(by_location.root[search.located & (copies > 0)])
        is_bridged = np.bincount(matches.root[places], minlength=count) > 1
        obstacle[is_bridged & (obstacle == NO_OBSTACLE)] = BRIDGED
    root = matches.root[stands_for]
    group = np.where((obstacle[root] == NO_OBSTACLE) & search.matches_own_copy, root, group)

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
    case[~np.isin(case, case[(case >= 0) & ~records.is_reference])] = -1
    obstacle = np.where(is_tied, NEAR_TIE, obstacle[root])
    return Grouping(survivor, case, matches, reviews, obstacle, compared, matched)


def _may_bridge(search: PairSearch) -> bool:
    """Whether a record without geometry could chain two namesakes that lie far apart."""
    is_mixed = search.unlocated == "compare" and search.located.any()
    return bool(search.rule.transitivity == "connected" and is_mixed)


def _judged(search: PairSearch, is_tied: Mask) -> Iterator[Judged]:
    """Batches of pairs, which of them match, which go to review, and how many were judged.

    Under `one_per_source` they come as one batch, since pairs compete. Rows whose match goes to
    review for that are marked in `is_tied`.
    """
    related, count = [], 0
    for left, right, distance in search.pairs():
        verdicts = search.counter.judge(left, right, distance)
        if search.sources is None:
            yield left, right, distance, verdicts.match, verdicts.review, len(left)
        else:
            kept, count = verdicts.match | verdicts.review, count + len(left)
            related.append([each[kept] for each in (left, right, distance, verdicts.match)])
    if search.sources and related:
        left, right, distance, match = map(np.concatenate, zip(*related, strict=True))
        merits = [
            search.counter.scores(left, right, distance).score.round(9),
            misfits(search.records, search.rule.spatial, left, right, distance),
            search.counter.similarity(left, right, distance),
        ]
        stands, review = search.sources.choose(left, right, match, np.column_stack(merits))
        is_tied[left[match & review]] = is_tied[right[match & review]] = True
        yield left, right, distance, stands, review, count


def _obstacles(search: PairSearch, links: Links) -> Ints:
    """By root: why that group of matches may not merge, or NO_OBSTACLE."""
    count = len(links.root)
    rows = np.flatnonzero(links.degree)
    roots, is_held = links.root[rows], search.records.is_reference[rows]
    matches_all = links.degree[rows] == np.bincount(roots, minlength=count)[roots] - 1
    obstacle = np.full(count, NO_OBSTACLE, np.int8)
    obstacle[roots[~matches_all]] = CHAIN
    may_chain = obstacle == CHAIN
    if search.rule.transitivity == "clique":
        # Records that all match one held record are known, though they may not match each other.
        may_chain &= np.bincount(roots[is_held & matches_all], minlength=count) > 0
    obstacle[may_chain] = NO_OBSTACLE
    obstacle[np.bincount(roots[is_held], minlength=count) > 1] = TWO_HELD
    if search.sources:
        obstacle[search.sources.repeated(links.root)] = SAME_SOURCE
    may_chain &= obstacle == NO_OBSTACLE
    obstacle[_conflicted(search, rows[may_chain[roots]], links.root)] = CONFLICT
    return obstacle


def _conflicted(search: PairSearch, rows: Ints, root: Ints) -> Mask:
    """By root: whether any two records of that chain conflict, however far apart they lie."""
    records, conflicted = search.records, np.zeros(len(root), bool)
    vetoes = [voter for voter in search.counter.voters if voter.vote.on_conflict]
    if not vetoes or not len(rows):
        return conflicted
    has_names = search.rule.other_names is not None
    measures = has_names or any(voter.vote.field is None for voter in vetoes)

    def check(left: Ints, right: Ints) -> None:
        distance = distances(records, left, right) if measures else np.full(len(left), np.nan)
        named = search.counter.best_names(left, right, distance)
        for voter in vetoes:
            # The middle of a chain lies between its ends, so only values count here.
            if isinstance(voter, FieldVoter):
                result = voter.on_values(*named)
            else:
                result = voter.result(*named, distance)
            conflicted[root[left[result.conflicts]]] = True

    rows = rows[np.argsort(ranks(records, search.rule, rows))]
    values = [v.values.codes[rows] if isinstance(v, FieldVoter) else rows for v in vetoes]
    values += [rows] * has_names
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
