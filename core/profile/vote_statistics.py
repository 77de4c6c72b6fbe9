"""The pairs that a rule meets, with how each vote fell on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..data.arrays import Floats, Ints, Mask
from ..data.digest import mix
from ..data.progress import checkpoint, chunks
from ..dedup.pair_search import PairSearch
from ..dedup.stack_pairs import Pairs
from ..rules.normalizers import normalized
from ..rules.rule import Rule
from .sampling import Sample

MATCH, REVIEW, RULED_OUT, UNRELATED = range(4)
AGREES, DIFFERS, SILENT, BOTH_BLANK = range(4)  # silent: blank on one side, or too common
_MOST_KEPT = 60_000
_MOST_FIELDS = 100
_ALL_BUT_UNIQUE = 0.9
_WIDER = (16, 4, 2)


@dataclass(frozen=True, eq=False)
class JudgedPairs:
    """Pairs in a random order that row order has no part in. A copy makes one pair."""

    left: Ints
    right: Ints
    distance: Floats
    score: Floats
    verdict: Ints
    votes: NDArray[np.int8]  # a row for each pair, a column for each vote
    weights: Floats  # how many pairs of the layer each stands for

    def count(self, chosen: Mask) -> int:
        return round(self.weights[chosen].sum())

    def histogram(self, places: Ints, chosen: Mask, length: int) -> Ints:
        return np.rint(np.bincount(places[chosen], self.weights[chosen], length)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class PairSamples:
    """The pairs that a rule meets, or samples of them where they are many."""

    related: JudgedPairs  # they match or go to review
    unrelated: JudgedPairs  # near enough, but turned down
    beyond: JudgedPairs  # they would be related, were they nearer
    radii_searched: int  # how many radii `beyond` reaches

    @classmethod
    def of(cls, sample: Sample) -> "PairSamples":
        rule = sample.rule

        def related(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            verdicts = sample.counter.judge(left, right, distance)
            return [verdicts.match, verdicts.review]

        def unrelated(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            return [~np.logical_or(*related(left, right, distance))]

        def farther(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            far = distance > rule.spatial.reach
            kinds = np.tile(far, (2, 1))
            kinds[:, far] = related(left[far], right[far], distance[far])
            return list(kinds)

        # The search skips what cannot reach review, so it is asked with a rule that anything can.
        votes = tuple(replace(vote, on_conflict=None, penalty=0.0) for vote in rule.agreement)
        anything = replace(rule, review=0, agreement=votes)
        radii_searched = _radii_searched(sample)
        return cls(
            _judged(sample, rule, related),
            _judged(sample, anything, unrelated),
            _judged(sample, _wider(rule, radii_searched), farther),
            radii_searched,
        )

    @property
    def exact(self) -> bool:
        return all((p.weights == 1).all() for p in (self.related, self.unrelated, self.beyond))


def _wider(rule: Rule, factor: int) -> Rule:
    if rule.spatial.predicate != "dwithin":
        return rule
    return replace(rule, spatial=replace(rule.spatial, radius=(rule.spatial.radius or 0) * factor))


def _radii_searched(sample: Sample) -> int:
    if sample.rule.spatial.predicate != "dwithin":
        return 1
    costs = ((factor, sample.search(_wider(sample.rule, factor)).pair_count) for factor in _WIDER)
    return next((factor for factor, cost in costs if cost <= sample.most_pairs / 2), _WIDER[-1])


def _judged(
    sample: Sample, searched: Rule, kinds: Callable[[Ints, Ints, Floats], list[Mask]]
) -> JudgedPairs:
    """Each kind is sampled by itself, so that a flood of one does not crowd out the other."""

    def gather(search: PairSearch) -> list[Pairs]:
        copies = np.flatnonzero(search.stands_for != np.arange(len(sample.records)))
        own = search.stands_for[copies], copies, np.where(search.located[copies], 0.0, np.nan)
        batches = [
            [[side[chosen] for side in pairs] for chosen in kinds(*pairs)]
            for pairs in chain([own], search.pairs())
        ]
        joined = (
            map(np.concatenate, zip(*kind, strict=True)) for kind in zip(*batches, strict=True)
        )
        return [(left, right, distance) for left, right, distance in joined]

    gathered, rate = sample.within_budget(searched, gather)
    samples = [_sample(sample, pairs, sample.scale / rate**2) for pairs in gathered]
    left, right, distance, weights = map(np.concatenate, zip(*samples, strict=True))

    score, verdict = np.zeros(len(left)), np.zeros(len(left), np.int8)
    votes = np.zeros((len(left), len(sample.rule.agreement)), np.int8)
    for part in chunks(len(left), 16_384):
        pairs = left[part], right[part], distance[part]
        found, scores = sample.counter.judge(*pairs), sample.counter.scores(*pairs)
        score[part] = np.round(scores.score, 9)
        verdict[part] = np.select(
            [found.match, found.review, scores.distinct], [MATCH, REVIEW, RULED_OUT], UNRELATED
        )
        for place, cast in enumerate(sample.counter.results(*pairs)):
            votes[part, place] = np.select(
                [cast.agrees, cast.conflicts, cast.both_blank],
                [AGREES, DIFFERS, BOTH_BLANK],
                SILENT,
            )
    return JudgedPairs(left, right, distance, score, verdict, votes, weights)


def _sample(sample: Sample, pairs: Pairs, weight: float) -> tuple[Ints, Ints, Floats, Floats]:
    left, right, distance = pairs
    swap = sample.random_keys[left] > sample.random_keys[right]
    left, right = np.where(swap, right, left), np.where(swap, left, right)
    kept = np.argsort(mix(mix(sample.random_keys[left]) + sample.random_keys[right]))[:_MOST_KEPT]
    checkpoint()
    weights = np.full(len(kept), weight * max(1, len(left) / _MOST_KEPT))
    return left[kept], right[kept], distance[kept], weights


def contradicted(rule: Rule, pairs: JudgedPairs, field: str) -> Mask:
    """The pairs on which every vote of this field that carries points differs."""
    places = [n for n, vote in enumerate(rule.agreement) if vote.field == field and vote.weight]
    return np.asarray((pairs.votes[:, places] == DIFFERS).all(axis=1) & bool(places))


def overlooked(sample: Sample, pairs: JudgedPairs) -> dict[str, float]:
    """For fields that the rule never reads, the share of matches that hold two different values.

    Identifiers, coordinates and their like differ in every pair, and are left out.
    """
    matching = pairs.verdict == MATCH
    table = sample.records.table
    named = table.require(sample.rule.fields_read(table))
    others = sorted((c for c in table.content.columns if c not in named), key=lambda c: c.name)
    shares = {}
    for column in others[:_MOST_FIELDS] if matching.any() else []:
        rows = np.concatenate([pairs.left[matching], pairs.right[matching]])
        distinct, places = np.unique(rows, return_inverse=True)
        values = normalized(column.take(distinct), ["casefold_strip_punctuation"])
        ours, theirs = np.split(values.codes[places], 2)
        differs = (ours != theirs) & (ours >= 0) & (theirs >= 0)
        if differs.any() and len(values.distinct) < _ALL_BUT_UNIQUE * (~values.blank).sum():
            shares[column.name] = float(differs.mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
