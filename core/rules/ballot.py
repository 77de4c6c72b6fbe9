"""Counting a rule's votes on pairs of records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask, Objects, combine
from ..progress import chunks
from ..table import Table
from ..text import Coded
from .comparison import Comparison
from .normalizers import normalized
from .rule import Rule
from .voters import ROUNDING, Cast, DistanceVoter, FieldVoter


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry per pair. A pair that is neither `match` nor `review` is unrelated."""

    match: Mask
    review: Mask
    distinct: Mask  # ruled out by a conflict, whatever its score
    score: Floats
    agreeing: Ints  # how many votes are in the score


class Ballot:
    """A rule's votes on one table. Pairs are row numbers, with NaN for an unknown distance."""

    def __init__(self, rule: Rule, table: Table) -> None:
        table.require(vote.field for vote in rule.agreement if vote.field)

        @cache
        def values(field: str, normalize: tuple[str, ...]) -> Coded:
            return normalized(table[field], normalize)

        @cache
        def comparison(field: str, normalize: tuple[str, ...], compare: str) -> Comparison:
            return Comparison(values(field, normalize), field, compare)

        self.rule = rule
        self._count = len(table)
        self._voters = [
            DistanceVoter(vote)
            if vote.field is None
            else FieldVoter(
                vote,
                table[vote.field].text,
                values(vote.field, vote.normalize),
                comparison(vote.field, vote.normalize, vote.compare),
            )
            for vote in rule.agreement
        ]
        self._on_fields = [voter for voter in self._voters if isinstance(voter, FieldVoter)]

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
        evidence, completion = np.zeros(len(left)), np.zeros(len(left))
        agreeing, completing = np.zeros(len(left), np.int32), np.zeros(len(left), np.int32)
        distinct, doubted = np.zeros(len(left), bool), np.zeros(len(left), bool)
        for vote, cast in zip(self.rule.agreement, self.casts(left, right, distance), strict=True):
            agrees = cast.agrees | cast.both_blank if vote.both_blank == "agrees" else cast.agrees
            evidence += vote.weight * agrees
            agreeing += agrees
            if vote.both_blank == "completes":
                completion += vote.weight * cast.both_blank
                completing += cast.both_blank
            if vote.on_conflict == "distinct":
                distinct |= cast.conflicts
            elif vote.on_conflict == "review":
                doubted |= cast.conflicts
        # Blanks can complete a match, but never start one.
        started = evidence >= self.rule.review - ROUNDING
        score = evidence + completion * started
        related = started & ~distinct
        match = related & ~doubted & (score >= self.rule.auto_match - ROUNDING)
        return Verdicts(match, related & ~match, distinct, score, agreeing + completing * started)

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        """For each pair, how each vote fell, with both values and their similarity."""
        texts = np.full(len(left), "", object)
        for rows in chunks(len(left), 16_384):
            parts = [v.explain(left[rows], right[rows], distance[rows]) for v in self._voters]
            if parts:
                texts[rows] = list(map("; ".join, zip(*parts, strict=True)))
        return texts
