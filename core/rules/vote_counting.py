"""Counting a rule's votes on pairs of records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, runs
from ..data.table import Table
from .other_names import NameRows
from .rule import Rule, Vote
from .voters import ROUNDING, FieldVoter, Prepared, VoteResult, explanations, voters_for


@dataclass(eq=False)
class Tally:
    """Every vote counted for each pair, before any threshold is applied."""

    evidence: Floats  # the weight of the votes that agree, less penalties
    completion: Floats  # the weight of those that are blank on both sides, and complete a match
    agreeing: Ints
    completing: Ints
    distinct: Mask  # a conflict rules it out
    needs_review: Mask  # a conflict asks for review

    @classmethod
    def of(cls, votes: Sequence[Vote], results: Iterable[VoteResult], count: int) -> "Tally":
        """From the result of each vote on `count` pairs."""
        kinds: list[type] = [float, float, np.int32, np.int32, bool, bool]
        tally = cls(*(np.zeros(count, kind) for kind in kinds))
        for vote, result in zip(votes, results, strict=True):
            agrees, completes = _counted(vote, result)
            tally.evidence += vote.weight * agrees - vote.penalty * result.conflicts
            tally.completion += vote.weight * completes
            tally.agreeing += agrees
            tally.completing += completes
            tally.distinct |= result.conflicts & (vote.on_conflict == "distinct")
            tally.needs_review |= result.conflicts & (vote.on_conflict == "review")
        return tally

    def verdicts(self, rule: Rule) -> tuple[Mask, Mask]:
        """Under the rule's thresholds: the matches, and those with the pairs that go to review."""
        related = (self.evidence >= rule.review - ROUNDING) & ~self.distinct
        is_enough = self.evidence + self.completion >= rule.auto_match - ROUNDING
        return related & is_enough & ~self.needs_review, related


@dataclass(frozen=True, eq=False)
class Scores:
    """Every vote counted, for each pair."""

    score: Floats
    agreeing: Ints  # how many votes are in the score
    distinct: Mask  # ruled out by a conflict, whatever the score


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry per pair. A pair that is neither `match` nor `review` is unrelated."""

    match: Mask
    review: Mask


class VoteCounter:
    """A rule's votes on one table. Pairs are row numbers, with NaN for an unknown distance."""

    def __init__(
        self,
        rule: Rule,
        table: Table,
        positions: Callable[[], Floats] | None = None,
        survivors: Callable[[], Ints] | None = None,
        prepared: Prepared | None = None,
    ) -> None:
        self.rule, self._count = rule, len(table)
        self._names = names = NameRows.of(table, rule, survivors)
        placed = positions and (lambda: positions()[names.record])
        self.voters = voters_for(rule.agreement, names.table, placed, names.record, prepared)
        self._on_fields = [voter for voter in self.voters if isinstance(voter, FieldVoter)]
        self._cheapest_first = sorted(
            self.voters,
            key=lambda v: (v.vote.looks_around, v.vote.compare != "exact", -v.vote.weight),
        )
        others = rule.other_names
        varying = others.of if others and names.has_further else None
        # The votes in which two records agree only if their own values are equal.
        self.exact_voters = [
            v for v in self._on_fields if v.vote.compare == "exact" and v.vote.field != varying
        ]

    @cached_property
    def signature(self) -> Ints:
        """Equal for rows that are equal in all that the votes compare."""
        columns = {voter.values: voter.compared_codes[: self._count] for voter in self._on_fields}
        if not columns:
            return np.zeros(self._count, np.int32)
        return combine(*columns.values(), *[self._names.codes] * self._names.has_further)

    @cached_property
    def implied_keys(self) -> list[Ints]:
        """Codes that two records must share, or be blank (-1) in, to match or go to review."""
        needed = (
            voter.values
            for voter in self.exact_voters
            if voter.vote.on_conflict == "distinct"
            or self.rule.top_score - voter.vote.weight < self.rule.review - ROUNDING
        )
        return [values.codes[: self._count] for values in dict.fromkeys(needed)]

    def best_names(self, left: Ints, right: Ints, distance: Floats) -> tuple[Ints, Ints]:
        """The rows on which the voters judge each pair: those of the two names that fit best."""
        if not self._names.has_further:
            return left, right
        best = left.astype(np.int64), right.astype(np.int64)
        several = np.flatnonzero(self._names.counts[left] + self._names.counts[right])
        for places, ours, theirs in self._names.crossed(left[several], right[several]):
            pairs = several[places]
            match, review = self._judged(ours, theirs, distance[pairs])
            fitting = np.flatnonzero(match | review)
            pairs, ours, theirs = pairs[fitting], ours[fitting], theirs[fitting]
            score = self._scores(ours, theirs, distance[pairs]).score
            order = np.lexsort([-score, ~match[fitting], pairs])
            first = order[runs(pairs[order])[0]]
            best[0][pairs[first]], best[1][pairs[first]] = ours[first], theirs[first]
        return best

    def results(self, left: Ints, right: Ints, distance: Floats) -> Iterator[VoteResult]:
        """How each of the rule's votes falls, in order."""
        left, right = self.best_names(left, right, distance)
        return (voter.result(left, right, distance) for voter in self.voters)

    def judge(self, left: Ints, right: Ints, distance: Floats) -> Verdicts:
        """Which pairs match, and which go to review, under the rule's thresholds.

        Most pairs are found unrelated before every vote is counted. `scores` counts them all.
        """
        return Verdicts(*self._judged(*self.best_names(left, right, distance), distance))

    def _judged(self, left: Ints, right: Ints, distance: Floats) -> tuple[Mask, Mask]:
        rule = self.rule
        match, review = np.zeros(len(left), bool), np.zeros(len(left), bool)
        remaining: Ints = np.arange(len(left))
        # The most that each pair can still reach: without blanks, and with them.
        evidence, score = np.full(len(left), rule.top_score), np.full(len(left), rule.top_score)
        needs_review = np.zeros(len(left), bool)
        for voter in self._cheapest_first:
            vote, result = voter.vote, voter.result(left, right, distance)
            agrees, completes = _counted(vote, result)
            evidence -= vote.weight * ~agrees
            score -= vote.weight * ~(agrees | completes)
            if vote.penalty:
                evidence -= vote.penalty * result.conflicts
                score -= vote.penalty * result.conflicts
            # Blanks can complete a match, but never start one.
            related = evidence >= rule.review - ROUNDING
            if vote.on_conflict == "distinct":
                related &= ~result.conflicts
            elif vote.on_conflict == "review":
                needs_review |= result.conflicts
            if not related.all():
                kept = np.flatnonzero(related)
                remaining, left, right, distance = (
                    remaining[kept],
                    left[kept],
                    right[kept],
                    distance[kept],
                )
                evidence, score, needs_review = evidence[kept], score[kept], needs_review[kept]
        match[remaining] = (score >= rule.auto_match - ROUNDING) & ~needs_review
        review[remaining] = ~match[remaining] & (rule.top_score >= rule.review - ROUNDING)
        return match, review

    def similarity(self, left: Ints, right: Ints, distance: Floats) -> Floats:
        """For each pair, the mean similarity in the votes that measure one. A blank counts 0."""
        left, right = self.best_names(left, right, distance)
        measuring = [v for v in self._on_fields if v.vote.min_similarity is not None]
        total = sum((np.nan_to_num(v.measure(left, right)) for v in measuring), np.zeros(len(left)))
        return total / max(1, len(measuring))

    def scores(self, left: Ints, right: Ints, distance: Floats) -> Scores:
        return self._scores(*self.best_names(left, right, distance), distance)

    def _scores(self, left: Ints, right: Ints, distance: Floats) -> Scores:
        results = (voter.result(left, right, distance) for voter in self.voters)
        tally = Tally.of(self.rule.agreement, results, len(left))
        started = tally.evidence >= self.rule.review - ROUNDING
        return Scores(
            tally.evidence + tally.completion * started,
            tally.agreeing + tally.completing * started,
            tally.distinct,
        )

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        """For each pair, how each vote fell, with both values and their similarity."""
        return explanations(self.voters, *self.best_names(left, right, distance), distance)


def _counted(vote: Vote, result: VoteResult) -> tuple[Mask, Mask]:
    """Where the vote counts as an agreement, and where it only completes a match."""
    agrees = result.agrees | (result.both_blank & (vote.both_blank == "agrees"))
    return agrees, result.both_blank & (vote.both_blank == "completes")
