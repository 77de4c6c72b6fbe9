"""How each vote falls on pairs of records, and how that is put in words.

Everywhere here a pair is one entry of `left` and `right`, which are rows of one table, and of
`distance`, which is NaN where it is unknown. To compare two layers, stack them into one table.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, objects
from ..data.progress import chunks
from ..data.table import Table
from ..data.text import Coded
from .comparators import COMPARATORS, TOLERANCE, Comparison
from .neighbourhood_words import without_shared_words
from .normalizers import rewritten
from .rule import Vote
from .surroundings import Surroundings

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
    centres: Floats | None = None  # of each row, where the vote measures between those

    def measure(self, left: Ints, right: Ints, distance: Floats) -> Floats:
        """The distance that the vote judges."""
        if self.centres is None:
            return distance
        return np.asarray(np.linalg.norm(self.centres[left] - self.centres[right], axis=1))

    def result(self, left: Ints, right: Ints, distance: Floats) -> VoteResult:
        distance = self.measure(left, right, distance)
        reach = (self.vote.within or 0.0) + ROUNDING
        return VoteResult(distance <= reach, distance > reach, np.zeros(len(left), bool))

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        result = self.result(left, right, distance)
        label = "centres " * (self.centres is not None) + f"within {self.vote.within:.10g}"
        texts = np.full(len(left), f"{label}: no location", object)
        for chosen, word in ((result.agrees, "agrees"), (result.conflicts, "differs")):
            texts[chosen] = f"{label} {word}"
            if self.earlier is None and self.centres is None:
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
    is_local: Mask | None = None  # the rows that held a word which their neighbourhood shares
    surroundings: Surroundings | None = None  # where the vote looks at what lies around a pair

    def result(self, left: Ints, right: Ints, distance: Floats) -> VoteResult:
        result = self.on_values(left, right)
        if self.surroundings is None:
            return result
        located = self.surroundings.located[left] & self.surroundings.located[right]
        crowded, least_radius = result.agrees & located, self.vote.alone_within or 0.0
        crowded[crowded] = self.surroundings.crowded(left[crowded], right[crowded], least_radius)
        agrees = result.agrees & located & ~crowded
        return VoteResult(agrees, result.conflicts | crowded, result.both_blank)

    def on_values(self, left: Ints, right: Ints) -> VoteResult:
        """How the vote falls on the two values, whatever lies around them."""
        ours, theirs = self.values.codes[left], self.values.codes[right]
        filled = (ours | theirs) >= 0
        limit_key = COMPARATORS[self.vote.compare].limit_key
        if limit_key is None:
            agrees = filled & (ours == theirs)
        elif limit_key == TOLERANCE:
            agrees = self.measure(left, right) <= (self.vote.tolerance or 0) + ROUNDING
        else:
            agrees = self.measure(left, right) >= self._least - ROUNDING
        conflicts = filled & ~agrees
        if self.vote.max_count is not None:
            agrees &= self._is_rare[left] & self._is_rare[right]
        return VoteResult(agrees, conflicts, (ours & theirs) < 0)

    def measure(self, left: Ints, right: Ints) -> Floats:
        """Each pair's similarity or difference. NaN where either value is blank."""
        return self.comparison.measure(self.values.codes[left], self.values.codes[right])

    @cached_property
    def _is_rare(self) -> Mask:
        """For each row, whether its value is within `max_count`, and not made of a local word."""
        codes = self.values.codes + 1
        is_rare = np.bincount(codes)[codes] <= (self.vote.max_count or 0)
        return is_rare if self.is_local is None else is_rare & ~self.is_local

    @cached_property
    def compared_codes(self) -> Ints:
        """Equal for rows on which this vote always falls alike."""
        if self.is_local is None:
            return self.values.codes
        return combine(self.values.codes, self.is_local.astype(np.int8))

    def explain(self, left: Ints, right: Ints, distance: Floats) -> Objects:
        # Each distinct pair of values is put in words once.
        codes = [
            c[rows] for c in (self.written.codes, self.compared_codes) for rows in (left, right)
        ]
        pairs = combine(left, right) if self.surroundings else combine(*codes)
        _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        left, right = left[first], right[first]
        result = self.result(left, right, distance[first])
        alike = self.on_values(left, right).agrees if self.surroundings else result.agrees
        findings = {
            "agrees": result.agrees,
            "is too near another record to count": alike & result.conflicts,
            "needs a location to count": alike,
            "differs": result.conflicts,
            "is blank on both sides": result.both_blank,
            "is blank on one side": (self.values.codes[left] | self.values.codes[right]) < 0,
        }
        states = np.select(list(findings.values()), list(findings), "is too common to count")
        measures = self.measure(left, right)
        ours, theirs = self.written.values(left), self.written.values(right)
        return objects(map(self._sentence, states.tolist(), ours, theirs, measures.tolist()))[
            inverse
        ]

    @cached_property
    def _subject(self) -> str:
        """The field, with its normalizers where they tell this vote from an earlier one."""
        if self.earlier is None or self.earlier.normalize == self.vote.normalize:
            return f"{self.vote.field}"
        return f"{self.vote.field} [{', '.join(map(str, self.vote.normalize)) or 'as written'}]"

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


class Prepared:
    """Values as votes compare them, kept from rule to rule. That saves a quarter of `places`."""

    def __init__(self) -> None:
        self.followed, self.rewritten = cache(_followed), cache(rewritten)
        self.comparison = cache(Comparison)
        self.telling: dict[tuple[Coded, float, int | None], tuple[Coded, Mask]] = {}


def voters_for(
    votes: Sequence[Vote],
    table: Table,
    positions: Callable[[], Floats] | None = None,
    record: Ints | None = None,
    prepared: Prepared | None = None,
) -> list[Voter]:
    """A voter for each vote, in order. `FIELD_MISSING` if the table lacks one of their fields.

    `positions` gives a point for each row, NaN where it has none. A vote's `neighbourhood`,
    `between`, `nothing_between` and `alone_within` have no effect without it. Where records have
    rows for their other names, `record` gives each row's record.
    """
    table.require(name for vote in votes for name in (vote.field, vote.followed_by) if name)
    kept, positions = prepared or Prepared(), positions and cache(positions)

    def telling(whole: Coded, size: float | None, most: int | None) -> tuple[Coded, Mask | None]:
        if not (positions and size):
            return whole, None
        if (whole, size, most) not in kept.telling:
            kept.telling[whole, size, most] = without_shared_words(whole, positions(), size, most)
        return kept.telling[whole, size, most]

    @cache
    def around(compared: Coded, field: str) -> Surroundings | None:
        if not positions:
            return None
        owners = np.arange(len(table)) if record is None else record
        names = kept.comparison(compared, field, "words_within")
        return Surroundings(compared, names, positions(), owners)

    def voter(vote: Vote, before: Sequence[Vote]) -> Voter:
        earlier = next((other for other in before if other.field == vote.field), None)
        if vote.field is None:
            centres = positions() if positions and vote.between == "centres" else None
            return DistanceVoter(vote, earlier, centres)
        written = table[vote.field].text
        if vote.followed_by:
            written = kept.followed(written, table[vote.followed_by].text)
        normalized = reduce(kept.rewritten, vote.normalize, written)
        compared, is_local = telling(normalized, vote.neighbourhood, vote.max_holders)
        measure = kept.comparison(compared, vote.field, vote.compare)
        surroundings = around(compared, vote.field) if vote.looks_around else None
        return FieldVoter(vote, earlier, written, compared, measure, is_local, surroundings)

    return [voter(vote, votes[:place]) for place, vote in enumerate(votes)]


def _followed(first: Coded, second: Coded) -> Coded:
    """12 and "A" as "12 A". It is blank where the first is, and "12A" with "A" stays "12A"."""

    def joined(head: str, tail: str) -> str:
        repeats = not tail[:1].isdigit() and re.search(
            rf"(?<![^\W\d]){re.escape(tail)}$", head, re.I
        )
        return f"{head} {tail}" if head and tail and not repeats else head

    _, rows, codes = np.unique(
        combine(first.codes, second.codes), return_index=True, return_inverse=True
    )
    return Coded.from_codes(codes, objects(map(joined, first.values(rows), second.values(rows))))


def explanations(voters: Sequence[Voter], left: Ints, right: Ints, distance: Floats) -> Objects:
    """For each pair, how each vote fell, with both values and their similarity."""
    texts = np.full(len(left), "", object)
    for rows in chunks(len(left) if voters else 0, 16_384):
        parts = [voter.explain(left[rows], right[rows], distance[rows]) for voter in voters]
        texts[rows] = list(map("; ".join, zip(*parts, strict=True)))
    return texts


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _SHOWN else f'"{text[:_SHOWN]}…"'
