"""The pairs that a rule meets, with how each vote fell on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..data.arrays import Floats, Ints, Mask
from ..data.digest import mix
from ..data.progress import checkpoint, chunks
from ..dedup.candidate_pairs import Pairs
from ..dedup.pair_search import Search
from ..dedup.predicates import reach
from ..rules.rule import Rule
from .sampling import Stage

MATCH, REVIEW, RULED_OUT, UNRELATED = range(4)
AGREES, DIFFERS, SILENT, BOTH_BLANK = range(4)  # silent: blank on one side, or too common
_MOST_KEPT = 60_000
_WIDER = (16, 4, 2)


@dataclass(frozen=True, eq=False)
class Judged:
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
class Survey:
    related: Judged  # they match or go to review
    unrelated: Judged  # near enough, but turned down
    beyond: Judged  # they would be related, were they nearer
    horizon: int  # how many radii `beyond` reaches

    @classmethod
    def of(cls, stage: Stage) -> "Survey":
        rule = stage.rule

        def related(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            verdicts = stage.ballot.judge(left, right, distance)
            return [verdicts.match, verdicts.review]

        def unrelated(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            return [~np.logical_or(*related(left, right, distance))]

        def farther(left: Ints, right: Ints, distance: Floats) -> list[Mask]:
            far = distance > reach(rule.spatial)
            kinds = np.tile(far, (2, 1))
            kinds[:, far] = related(left[far], right[far], distance[far])
            return list(kinds)

        # The search skips what cannot reach review, so it is asked with a rule that anything can.
        votes = tuple(replace(vote, on_conflict=None) for vote in rule.agreement)
        anything = replace(rule, review=0, agreement=votes)
        horizon = _horizon(stage)
        return cls(
            _judged(stage, rule, related),
            _judged(stage, anything, unrelated),
            _judged(stage, _wider(rule, horizon), farther),
            horizon,
        )

    @property
    def exact(self) -> bool:
        return all((p.weights == 1).all() for p in (self.related, self.unrelated, self.beyond))


def _wider(rule: Rule, factor: int) -> Rule:
    if rule.spatial.predicate != "dwithin":
        return rule
    return replace(rule, spatial=replace(rule.spatial, radius=(rule.spatial.radius or 0) * factor))


def _horizon(stage: Stage) -> int:
    if stage.rule.spatial.predicate != "dwithin":
        return 1
    costs = ((factor, stage.search(_wider(stage.rule, factor)).pair_count) for factor in _WIDER)
    return next((factor for factor, cost in costs if cost <= stage.most_pairs / 2), _WIDER[-1])


def _judged(
    stage: Stage, searched: Rule, kinds: Callable[[Ints, Ints, Floats], list[Mask]]
) -> Judged:
    """Each kind is sampled by itself, so that a flood of one does not crowd out the other."""

    def gather(search: Search) -> list[Pairs]:
        copies = np.flatnonzero(search.stands_for != np.arange(len(stage.records)))
        own = search.stands_for[copies], copies, np.where(search.located[copies], 0.0, np.nan)
        batches = [
            [[side[chosen] for side in pairs] for chosen in kinds(*pairs)]
            for pairs in chain([own], search.pairs())
        ]
        joined = (
            map(np.concatenate, zip(*kind, strict=True)) for kind in zip(*batches, strict=True)
        )
        return [(left, right, distance) for left, right, distance in joined]

    gathered, rate = stage.afford(searched, gather)
    samples = [_sample(stage, pairs, stage.scale / rate**2) for pairs in gathered]
    left, right, distance, weights = map(np.concatenate, zip(*samples, strict=True))

    score, verdict = np.zeros(len(left)), np.zeros(len(left), np.int8)
    votes = np.zeros((len(left), len(stage.rule.agreement)), np.int8)
    for part in chunks(len(left), 16_384):
        pairs = left[part], right[part], distance[part]
        found = stage.ballot.judge(*pairs)
        score[part] = np.round(found.score, 9)
        verdict[part] = np.select(
            [found.match, found.review, found.distinct], [MATCH, REVIEW, RULED_OUT], UNRELATED
        )
        for place, cast in enumerate(stage.ballot.results(*pairs)):
            votes[part, place] = np.select(
                [cast.agrees, cast.conflicts, cast.both_blank],
                [AGREES, DIFFERS, BOTH_BLANK],
                SILENT,
            )
    return Judged(left, right, distance, score, verdict, votes, weights)


def _sample(stage: Stage, pairs: Pairs, weight: float) -> tuple[Ints, Ints, Floats, Floats]:
    left, right, distance = pairs
    swap = stage.lots[left] > stage.lots[right]
    left, right = np.where(swap, right, left), np.where(swap, left, right)
    kept = np.argsort(mix(mix(stage.lots[left]) + stage.lots[right]))[:_MOST_KEPT]
    checkpoint()
    weights = np.full(len(kept), weight * max(1, len(left) / _MOST_KEPT))
    return left[kept], right[kept], distance[kept], weights
