"""How each vote falls on pairs of records, and how that is put in words.

Everywhere here a pair is one entry of `left` and `right`, which are rows of one table, and of
`distance`, which is NaN where it is unknown. To compare two layers, stack them into one table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, objects
from ..data.progress import chunks
from ..data.table import Table
from ..data.text import Coded
from .comparators import COMPARATORS, TOLERANCE, Comparison
from .normalizers import rewritten
from .rule import Vote

ROUNDING = 1e-9  # so that 0.1 + 0.7 reaches 0.8
_SHOWN = 80  # characters of a value in an explanation


@dataclass(frozen=True, eq=False)
class VoteResult:
    """One entry per pair. None of the three is set where one side is blank, or too common."""

    agrees: Mask
    conflicts: Mask
    both_blank: Mask


@dataclass(frozen=True, eq=False)
class DistanceVoter:
    """A vote with `within`."""

    vote: Vote
    earlier: Vote | None  # the rule's first vote on distance, whose explanation gives the distance

    def result(self, left: Ints, right: Ints, distance: Floats) -> VoteResult:
        reach = (self.vote.within or 0.0) + ROUNDING
        return VoteResult(distance <= reach, distance > reach, np.zeros(len(left), bool))

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        result = self.result(left, right, distance)
        label = f"within {self.vote.within:.10g}"
        texts = np.full(len(left), f"{label}: no location", object)
        for chosen, word in ((result.agrees, "agrees"), (result.conflicts, "differs")):
            texts[chosen] = f"{label} {word}"
            if self.earlier is None:
                texts[chosen] += objects(map(": {:.2f} apart".format, distance[chosen].tolist()))
        return texts


@dataclass(frozen=True, eq=False)
class FieldVoter:
    """A vote on a field."""

    vote: Vote
    earlier: Vote | None  # the rule's first vote on this field, whose explanation gives both values
    written: Coded  # as the source has them
    values: Coded  # normalized
    comparison: Comparison

    def result(self, left: Ints, right: Ints, distance: Floats) -> VoteResult:
        ours, theirs = self.values.codes[left], self.values.codes[right]
        filled = (ours | theirs) >= 0
        limit_key = COMPARATORS[self.vote.compare].limit_key
        if limit_key is None:
            agrees = filled & (ours == theirs)
        elif limit_key == TOLERANCE:
            agrees = self.comparison.measure(ours, theirs) <= (self.vote.tolerance or 0) + ROUNDING
        else:
            agrees = self.comparison.measure(ours, theirs) >= self._least - ROUNDING
        conflicts = filled & ~agrees
        if self.vote.max_count is not None:
            agrees &= np.maximum(self._counts[ours], self._counts[theirs]) <= self.vote.max_count
        return VoteResult(agrees, conflicts, (ours & theirs) < 0)

    @cached_property
    def _counts(self) -> Ints:
        """How many records hold each value. The last entry stands for blanks."""
        return np.roll(np.bincount(self.values.codes + 1), -1)

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        # Each distinct pair of values is put in words once.
        pairs = (self.written.codes[left].astype(np.int64) << 32) + self.written.codes[right]
        _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        left, right = left[first], right[first]
        result = self.result(left, right, distance[first])
        codes = self.values.codes[left], self.values.codes[right]
        states = np.select(
            [result.agrees, result.conflicts, result.both_blank, (codes[0] | codes[1]) < 0],
            ["agrees", "differs", "is blank on both sides", "is blank on one side"],
            "is too common to count",
        )
        measures = self.comparison.measure(*codes)
        ours, theirs = self.written.values(left), self.written.values(right)
        return objects(map(self._sentence, states.tolist(), ours, theirs, measures.tolist()))[
            inverse
        ]

    @cached_property
    def _subject(self) -> str:
        """The field, with its normalizers where they tell this vote from an earlier one."""
        if self.earlier is None or self.earlier.normalize == self.vote.normalize:
            return f"{self.vote.field}"
        return f"{self.vote.field} [{', '.join(self.vote.normalize) or 'as written'}]"

    @property
    def _least(self) -> float:
        return 1.0 if self.vote.min_similarity is None else self.vote.min_similarity

    def _sentence(self, state: str, ours: str, theirs: str, measure: float) -> str:
        vote = self.vote
        sentence = f"{self._subject} {state}"
        if self.earlier is None and (ours or theirs):
            sentence += f": {_quoted(ours)} / {_quoted(theirs)}"
        limit_key = COMPARATORS[vote.compare].limit_key
        if limit_key is None or math.isnan(measure):
            return sentence
        if limit_key == TOLERANCE:
            unit = " days" if vote.compare == "date" else ""
            return f"{sentence} ({measure:.6g}{unit} apart, at most {vote.tolerance or 0:g})"
        # Rounded down, so that a near miss never reads as having reached min_similarity.
        shown = int((measure + ROUNDING) * 100) / 100
        return f"{sentence} ({vote.compare} {shown:.2f}, at least {self._least:g})"


Voter = DistanceVoter | FieldVoter


def voters_for(votes: Sequence[Vote], table: Table) -> list[Voter]:
    """A voter for each vote, in order. `FIELD_MISSING` if the table lacks one of their fields."""
    table.require(vote.field for vote in votes if vote.field)

    @cache
    def values(field: str, normalize: tuple[str, ...]) -> Coded:
        """Chains of normalizers that begin alike do that part once."""
        if not normalize:
            return table[field].text
        return rewritten(values(field, normalize[:-1]), normalize[-1])

    @cache
    def comparison(field: str, normalize: tuple[str, ...], compare: str) -> Comparison:
        return Comparison(values(field, normalize), field, compare)

    def voter(vote: Vote, before: Sequence[Vote]) -> Voter:
        earlier = next((other for other in before if other.field == vote.field), None)
        if vote.field is None:
            return DistanceVoter(vote, earlier)
        measure = comparison(vote.field, vote.normalize, vote.compare)
        written, compared = values(vote.field, ()), values(vote.field, vote.normalize)
        return FieldVoter(vote, earlier, written, compared, measure)

    return [voter(vote, votes[:place]) for place, vote in enumerate(votes)]


def explanations(voters: Sequence[Voter], left: Ints, right: Ints, distance: Floats) -> Objects:
    """For each pair, how each vote fell, with both values and their similarity."""
    texts = np.full(len(left), "", object)
    for rows in chunks(len(left) if voters else 0, 16_384):
        parts = [voter.explain(left[rows], right[rows], distance[rows]) for voter in voters]
        texts[rows] = list(map("; ".join, zip(*parts, strict=True)))
    return texts


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _SHOWN else f'"{text[:_SHOWN]}…"'
