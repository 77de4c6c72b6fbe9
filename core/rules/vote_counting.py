"""Counting a rule's votes on pairs of records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine
from ..data.progress import chunks
from ..data.table import Table
from ..data.text import Coded
from .field_comparison import Comparison
from .normalizers import rewritten
from .rule import Rule, Vote
from .voters import ROUNDING, Cast, DistanceVoter, FieldVoter


@dataclass(frozen=True, eq=False)
class Tally:
    """Every vote counted, for each pair."""

    score: Floats
    agreeing: Ints
    distinct: Mask


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry per pair. A pair that is neither `match` nor `review` is unrelated.

    Most pairs are found unrelated before all their votes are cast, so the full count is made only
    if it is asked for.
    """

    match: Mask
    review: Mask
    count: Callable[[], Tally]

    @cached_property
    def _tally(self) -> Tally:
        return self.count()

    @property
    def score(self) -> Floats:
        return self._tally.score

    @property
    def agreeing(self) -> Ints:
        """How many votes are in the score."""
        return self._tally.agreeing

    @property
    def distinct(self) -> Mask:
        """Ruled out by a conflict, whatever the score."""
        return self._tally.distinct


class VoteCounter:
    """A rule's votes on one table. Pairs are row numbers, with NaN for an unknown distance."""

    def __init__(self, rule: Rule, table: Table) -> None:
        table.require(vote.field for vote in rule.agreement if vote.field)

        @cache
        def values(field: str, normalize: tuple[str, ...]) -> Coded:
            """Chains that begin alike share that work."""
            if not normalize:
                return table[field].text
            return rewritten(values(field, normalize[:-1]), normalize[-1])

        @cache
        def comparison(field: str, normalize: tuple[str, ...], compare: str) -> Comparison:
            return Comparison(values(field, normalize), field, compare)

        self.rule = rule
        self._count = len(table)
        self._voters: list[DistanceVoter | FieldVoter] = []
        first: dict[str | None, Vote] = {}
        for vote in rule.agreement:
            field, earlier = vote.field, first.get(vote.field)
            first.setdefault(field, vote)
            if field is None:
                self._voters.append(DistanceVoter(vote, earlier))
            else:
                compared = values(field, vote.normalize)
                measure = comparison(field, vote.normalize, vote.compare)
                self._voters.append(FieldVoter(vote, earlier, table[field].text, compared, measure))
        self._on_fields = [voter for voter in self._voters if isinstance(voter, FieldVoter)]
        self._cheapest_first = sorted(
            self._voters, key=lambda voter: (voter.vote.compare != "exact", -voter.vote.weight)
        )

    @cached_property
    def signature(self) -> Ints:
        """Equal for rows that are equal in all that the votes compare."""
        columns = dict.fromkeys(voter.values for voter in self._on_fields)
        if not columns:
            return np.zeros(self._count, np.int32)
        return combine(*(column.codes for column in columns))

    @cached_property
    def implied_keys(self) -> list[Ints]:
        """Codes that two records must share, or be blank (-1) in, to match or go to review."""
        needed = (
            voter.values
            for voter in self._on_fields
            if voter.vote.compare == "exact"
            and (
                voter.vote.on_conflict == "distinct"
                or self.rule.top_score - voter.vote.weight < self.rule.review - ROUNDING
            )
        )
        return [values.codes for values in dict.fromkeys(needed)]

    def casts(self, left: Ints, right: Ints, distance: Floats) -> Iterator[Cast]:
        """How each of the rule's votes falls, in order."""
        return (voter.cast(left, right, distance) for voter in self._voters)

    def judge(self, left: Ints, right: Ints, distance: Floats) -> Verdicts:
        rule, count = self.rule, partial(self._tally, left, right, distance)
        match, review = np.zeros(len(left), bool), np.zeros(len(left), bool)
        alive: Ints = np.arange(len(left))
        # The most that each pair can still reach: without blanks, and with them.
        evidence, score = np.full(len(left), rule.top_score), np.full(len(left), rule.top_score)
        doubted = np.zeros(len(left), bool)
        for voter in self._cheapest_first:
            vote, cast = voter.vote, voter.cast(left, right, distance)
            agrees, completes = _counted(vote, cast)
            evidence -= vote.weight * ~agrees
            score -= vote.weight * ~(agrees | completes)
            # Blanks can complete a match, but never start one.
            related = evidence >= rule.review - ROUNDING
            if vote.on_conflict == "distinct":
                related &= ~cast.conflicts
            elif vote.on_conflict == "review":
                doubted |= cast.conflicts
            if not related.all():
                kept = np.flatnonzero(related)
                alive, left, right, distance = alive[kept], left[kept], right[kept], distance[kept]
                evidence, score, doubted = evidence[kept], score[kept], doubted[kept]
        match[alive] = (score >= rule.auto_match - ROUNDING) & ~doubted
        review[alive] = ~match[alive] & (rule.top_score >= rule.review - ROUNDING)
        return Verdicts(match, review, count)

    def _tally(self, left: Ints, right: Ints, distance: Floats) -> Tally:
        evidence, completion = np.zeros(len(left)), np.zeros(len(left))
        agreeing, completing = np.zeros(len(left), np.int32), np.zeros(len(left), np.int32)
        distinct = np.zeros(len(left), bool)
        for vote, cast in zip(self.rule.agreement, self.casts(left, right, distance), strict=True):
            agrees, completes = _counted(vote, cast)
            evidence += vote.weight * agrees
            agreeing += agrees
            completion += vote.weight * completes
            completing += completes
            if vote.on_conflict == "distinct":
                distinct |= cast.conflicts
        started = evidence >= self.rule.review - ROUNDING
        return Tally(evidence + completion * started, agreeing + completing * started, distinct)

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        """For each pair, how each vote fell, with both values and their similarity."""
        texts = np.full(len(left), "", object)
        for rows in chunks(len(left), 16_384):
            parts = [v.explain(left[rows], right[rows], distance[rows]) for v in self._voters]
            if parts:
                texts[rows] = list(map("; ".join, zip(*parts, strict=True)))
        return texts


def _counted(vote: Vote, cast: Cast) -> tuple[Mask, Mask]:
    """Where the vote counts as an agreement, and where it only completes a match."""
    agrees = cast.agrees | (cast.both_blank & (vote.both_blank == "agrees"))
    return agrees, cast.both_blank & (vote.both_blank == "completes")
