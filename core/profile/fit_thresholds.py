"""The thresholds and vetoes under which a rule would have judged known pairs best.

Changes are taken one at a time, the most useful first, and only while each is clearly worth it. So
the result is the steward's own rule with a few lines changed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.arrays import Floats, Ints, Mask
from ..data.progress import checkpoint
from ..rules.comparators import COMPARATORS, MIN_SIMILARITY
from ..rules.rule import Rule, Vote
from ..rules.vote_counting import Tally
from ..rules.voters import ROUNDING, FieldVoter, Voter, VoteResult

# What a mistake costs, in pairs that a person has to look at. So a kind of pair merges unseen if
# 98% of it is linked, and is dropped unseen if under 10% is.
WRONG_MERGE, LOST_DUPLICATE = 50, 10
_LEAST_SAVING = 5
_MOST_CHANGES = 4  # of votes
_MOST_LIMITS, _MOST_LEVELS = 12, 40  # that are tried for a vote, and for a threshold


@dataclass(frozen=True, eq=False)
class KnownPairs:
    """Pairs of the rows that `voters` read. `weights` says how many pairs each stands for."""

    voters: Sequence[Voter]
    left: Ints
    right: Ints
    distance: Floats
    linked: Mask
    weights: Floats

    @property
    def _columns(self) -> list[Any]:
        return [self.left, self.right, self.distance, self.linked, self.weights]

    def only(self, chosen: Mask | Ints) -> "KnownPairs":
        return KnownPairs(self.voters, *(column[chosen] for column in self._columns))

    def plus(self, other: "KnownPairs") -> "KnownPairs":
        both = zip(self._columns, other._columns, strict=True)
        return KnownPairs(self.voters, *map(np.concatenate, both))

    def result(self, place: int, vote: Vote) -> VoteResult:
        """How the vote at `place` would fall, were it this one."""
        voter = self.voters[place]
        voter = voter if vote == voter.vote else replace(voter, vote=vote)
        return voter.result(self.left, self.right, self.distance)

    def results(self, rule: Rule) -> list[VoteResult]:
        return [self.result(place, vote) for place, vote in enumerate(rule.agreement)]


def fitted(rule: Rule, decided: KnownPairs, presumed: KnownPairs) -> Rule:
    """The rule that costs least on both sets. The second holds it to what nobody has disputed."""
    pairs = decided.plus(presumed)
    original, results = rule, pairs.results(rule)
    cost, rule = _best_thresholds(original, results, pairs, len(decided.left))
    for _ in range(_MOST_CHANGES):
        tried = []
        for place, vote in _other_votes(rule, decided):
            votes = (*rule.agreement[:place], vote, *rule.agreement[place + 1 :])
            fallen = [*results[:place], pairs.result(place, vote), *results[place + 1 :]]
            changed = replace(original, agreement=votes)
            tried.append((*_best_thresholds(changed, fallen, pairs, len(decided.left)), fallen))
            checkpoint()
        best = min(tried, key=lambda each: each[0], default=None)
        if best is None or best[0] > cost - _LEAST_SAVING:
            break
        cost, rule, results = best
    return rule


def _best_thresholds(
    rule: Rule, results: list[VoteResult], pairs: KnownPairs, decided: int
) -> tuple[float, Rule]:
    """A threshold moves only to a score that one of the first `decided` pairs has, or past it."""
    tally = Tally.of(rule.agreement, results, len(pairs.left))
    evidence = np.where(tally.distinct, -np.inf, tally.evidence)
    score = np.where(tally.needs_review, -np.inf, tally.evidence + tally.completion)
    reviews = _levels(rule.review, evidence, decided, rule.top_score)
    auto_matches = _levels(rule.auto_match, score, decided, rule.top_score)

    def by_levels(costs: Floats) -> Floats:
        """At [i, j], the cost of the pairs that reach review i and auto_match j; j = 0 is all."""
        table = np.zeros((len(reviews) + 1, len(auto_matches) + 1))
        reached = (
            np.searchsorted(levels, values + ROUNDING)
            for levels, values in ((reviews, evidence), (auto_matches, score))
        )
        np.add.at(table, tuple(reached), costs * pairs.weights)
        return table[::-1, ::-1].cumsum(0).cumsum(1)[::-1, ::-1][1:]

    lost, wrong = LOST_DUPLICATE * pairs.linked * 1.0, WRONG_MERGE * ~pairs.linked * 1.0
    costs = lost @ pairs.weights + by_levels(1 - lost)[:, :1] + by_levels(wrong - 1)[:, 1:]
    review, auto_match = np.meshgrid(reviews, auto_matches, indexing="ij")
    costs += _LEAST_SAVING * ((review != rule.review) * 1 + (auto_match != rule.auto_match))
    costs[review > auto_match] = np.inf
    moved = np.abs(review - rule.review) + np.abs(auto_match - rule.auto_match)
    best = np.lexsort([moved.ravel(), costs.ravel().round(6)])[0]
    thresholds: dict[str, Any] = {
        "review": float(review.flat[best]),
        "auto_match": float(auto_match.flat[best]),
    }
    return round(float(costs.flat[best]), 6), replace(rule, **thresholds)


def _levels(own: float, scores: Floats, decided: int, top: float) -> Floats:
    every = np.unique(np.append(scores, top).round(9))
    seen = np.unique(scores[:decided].round(9))
    above = every[np.searchsorted(every, seen, side="right").clip(max=len(every) - 1)]
    levels = np.union1d(seen, above)
    return np.union1d(_some(levels[levels >= 0], _MOST_LEVELS), [own])


def _some(ordered: Floats, most: int) -> Floats:
    return ordered[:: len(ordered) // most + 1]


def _other_votes(rule: Rule, decided: KnownPairs) -> Iterator[tuple[int, Vote]]:
    for place, vote in enumerate(rule.agreement):
        conflicts = decided.result(place, vote).conflicts
        if vote.on_conflict != "distinct" and conflicts[~decided.linked].any():
            yield place, replace(vote, on_conflict="distinct")
            if vote.on_conflict is None:
                yield place, replace(vote, on_conflict="review")
        if vote.on_conflict == "review" and conflicts[decided.linked].any():
            yield place, replace(vote, on_conflict=None)
        for limit in _limits(decided, decided.voters[place]):
            yield place, replace(vote, **limit)


def _limits(decided: KnownPairs, voter: Voter) -> Iterator[dict[str, Any]]:
    """Round values for the vote's limit, each of which just lets some linked pair agree."""
    if isinstance(voter, FieldVoter):
        key = COMPARATORS[voter.vote.compare].limit_key
        measures = voter.measure(decided.left, decided.right)
    else:
        key, measures = "within", voter.measure(decided.left, decided.right, decided.distance)
    measures = measures[decided.linked & (measures > 0)]
    if key == MIN_SIMILARITY:
        limits = np.floor(measures * 100 + ROUNDING) / 100
    else:
        step = 10 ** (np.floor(np.log10(measures)) - 1)
        limits = (np.ceil(measures / step - ROUNDING) * step).round(9)
    ordered = np.unique(limits)
    for limit in np.union1d(_some(ordered, _MOST_LIMITS), ordered[-1:]).tolist() if key else []:
        yield {str(key): limit}
