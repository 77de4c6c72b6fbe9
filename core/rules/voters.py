"""How one vote falls on pairs of records, and how that is put in words."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, objects
from ..data.text import Coded
from .comparators import COMPARATORS, TOLERANCE
from .field_comparison import Comparison
from .rule import Vote

ROUNDING = 1e-9  # so that 0.1 + 0.7 reaches 0.8
_SHOWN = 80  # characters of a value in an explanation


@dataclass(frozen=True, eq=False)
class Cast:
    """One entry per pair. Where none is set, the vote has nothing to say."""

    agrees: Mask
    conflicts: Mask
    both_blank: Mask


@dataclass(frozen=True, eq=False)
class DistanceVoter:
    vote: Vote
    earlier: Vote | None  # the rule's first vote on distance, which has told it

    def cast(self, left: Ints, right: Ints, distance: Floats) -> Cast:
        reach = (self.vote.within or 0.0) + ROUNDING
        return Cast(distance <= reach, distance > reach, np.zeros(len(left), bool))

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        cast = self.cast(left, right, distance)
        label = f"within {self.vote.within:.10g}"
        texts = np.full(len(left), f"{label}: no location", object)
        for chosen, word in ((cast.agrees, "agrees"), (cast.conflicts, "differs")):
            texts[chosen] = f"{label} {word}"
            if self.earlier is None:
                texts[chosen] += objects(map(": {:.2f} apart".format, distance[chosen].tolist()))
        return texts


@dataclass(frozen=True, eq=False)
class FieldVoter:
    vote: Vote
    earlier: Vote | None  # the rule's first vote on this field, which has told both values
    written: Coded  # as the source has them
    values: Coded  # normalized
    comparison: Comparison

    def cast(self, left: Ints, right: Ints, distance: Floats) -> Cast:
        ours, theirs = self.values.codes[left], self.values.codes[right]
        filled = (ours | theirs) >= 0
        bar = COMPARATORS[self.vote.compare].bar
        if bar is None:
            agrees = filled & (ours == theirs)
        elif bar == TOLERANCE:
            agrees = self.comparison.measure(ours, theirs) <= (self.vote.tolerance or 0) + ROUNDING
        else:
            agrees = self.comparison.measure(ours, theirs) >= self._least - ROUNDING
        conflicts = filled & ~agrees
        if self.vote.max_count is not None:
            agrees &= np.maximum(self._counts[ours], self._counts[theirs]) <= self.vote.max_count
        return Cast(agrees, conflicts, (ours & theirs) < 0)

    @cached_property
    def _counts(self) -> Ints:
        """How many records hold each value. The last entry stands for blanks."""
        return np.roll(np.bincount(self.values.codes + 1), -1)

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        # Each distinct pair of values is put in words once.
        pairs = (self.written.codes[left].astype(np.int64) << 32) + self.written.codes[right]
        _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        left, right = left[first], right[first]
        cast = self.cast(left, right, distance[first])
        codes = self.values.codes[left], self.values.codes[right]
        states = np.select(
            [cast.agrees, cast.conflicts, cast.both_blank, (codes[0] | codes[1]) < 0],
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
        bar = COMPARATORS[vote.compare].bar
        if bar is None or math.isnan(measure):
            return sentence
        if bar == TOLERANCE:
            unit = " days" if vote.compare == "date" else ""
            return f"{sentence} ({measure:.6g}{unit} apart, at most {vote.tolerance or 0:g})"
        # Rounded down, so that a near miss never reads as having reached the bar.
        shown = int((measure + ROUNDING) * 100) / 100
        return f"{sentence} ({vote.compare} {shown:.2f}, at least {self._least:g})"


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _SHOWN else f'"{text[:_SHOWN]}…"'
