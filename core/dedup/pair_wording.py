"""Pairs of records in plain words: what the two have in common, and what keeps them apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, factorize, objects
from ..data.number_wording import figure, listed
from ..data.text import Coded, apply
from ..rules.normalizers import normalize_text
from ..rules.own_words import word_spans
from ..rules.rule import Vote
from ..rules.vote_counting import VoteCounter
from ..rules.voters import FieldVoter, Voter, VoteResult
from .mutual_overlap import covered_shares
from .records import Records

BLANK, SAME, SIMILAR, DIFFERENT = range(4)
_MOST_NAMED = 4  # fields in a list
_SHOWN = 40  # characters of a value


@dataclass(frozen=True, eq=False)
class PairWording:
    """The pairs `left` and `right`, as `counter` judges them."""

    records: Records
    counter: VoteCounter
    left: Ints
    right: Ints
    distance: Floats

    def explanations(self) -> Objects:
        """Such as "Same name, 20 m apart.", with both values of a field in which they are alike."""
        sentences = self._by_states(self._kinds_of_values)
        for field, states in self._states.items():
            rows = np.flatnonzero(states == SIMILAR)
            values = (apply(quoted, self._written[field].values(s[rows])) for s in self._named)
            sentences[rows] = objects(
                sentence.replace(f"\0{field}\0", f"({ours} and {theirs})")
                for sentence, ours, theirs in zip(sentences[rows], *values, strict=True)
            )
        places = self.places()
        commas = np.where((sentences != "") & (places != ""), ", ", "").astype(object)
        codes, distinct = factorize(sentences + commas + places)
        return apply(lambda text: f"{text[:1].upper()}{text[1:] or 'No test'}.", distinct)[codes]

    def in_common(self) -> Objects:
        """What follows "A and B": "have the same name (20 m apart)"."""
        shared, places = self._by_states(self._shared_values), self.places()
        return shared + np.where(places != "", " (" + places + ")", "")

    def places(self) -> Objects:
        """How each pair lies, such as "20 m apart". It is "" for a rule on fields alone."""
        records, predicate = self.records, self.counter.rule.spatial.predicate
        if predicate == "none" or records.table.geometry is None:
            return np.full(len(self.left), "", object)
        codes, lengths = factorize(_rounded(self.distance))
        texts = apply(lambda length: f"{self._length(length)} apart", lengths)[codes]
        texts[np.isnan(self.distance)] = "with no location to compare"
        touching = np.flatnonzero(self.distance == 0)
        texts[touching] = "in the same place"
        if records.xy is None:
            shapes, ends = records.delivery.shapes, (self.left[touching], self.right[touching])
            is_equal = shapes.hashes[ends[0]] == shapes.hashes[ends[1]]
            texts[touching[is_equal]] = "with the same geometry"
            if predicate == "overlap":
                shares = covered_shares(shapes, ends[0][~is_equal], ends[1][~is_equal])
                texts[touching[~is_equal]] = apply("overlapping by {:.0%}".format, shares)
            else:
                alike = predicate.startswith("equals")
                texts[touching[~is_equal]] = "with the same shape" if alike else "touching"
        return texts

    def differences(self, names: tuple[Objects, Objects]) -> Objects:
        """What weighs most against each pair, or "". `names` has what to call its two records."""
        texts = np.full(len(self.left), "", object)
        votes = list(zip(self.counter.voters, self._results, strict=True))
        for voter, result in sorted(votes, key=lambda each: _gravity(each[0].vote)):
            if len(rows := np.flatnonzero(result.conflicts & (texts == ""))):
                texts[rows] = self._conflicts(voter, rows, names[0][rows], names[1][rows])
        for voter, _ in votes:
            if isinstance(voter, FieldVoter) and voter.vote.weight:
                for side, name in zip(self._named, names, strict=True):
                    lacking = (voter.written.codes[side] < 0) & (texts == "")
                    lacking &= self._is_written(voter.written, np.logical_or)
                    texts[lacking] = name[lacking] + f" has no {voter.vote.field}"
        return texts

    @cached_property
    def _named(self) -> tuple[Ints, Ints]:
        return self.counter.best_names(self.left, self.right, self.distance)

    @cached_property
    def _results(self) -> list[VoteResult]:
        return [voter.result(*self._named, self.distance) for voter in self.counter.voters]

    @cached_property
    def _written(self) -> dict[str, Coded]:
        """By field, the values as its first vote reads them."""
        written: dict[str, Coded] = {}
        for voter in self.counter.voters:
            if isinstance(voter, FieldVoter):
                written.setdefault(str(voter.vote.field), voter.written)
        return written

    def _is_written(self, values: Coded, on: Callable[[Mask, Mask], Mask]) -> Mask:
        return on(values.codes[self._named[0]] >= 0, values.codes[self._named[1]] >= 0)

    @cached_property
    def _states(self) -> dict[str, Ints]:
        """By field, whether each pair's values are BLANK, SAME, SIMILAR or DIFFERENT."""
        states = {}
        for field, written in self._written.items():
            votes = zip(self.counter.rule.agreement, self._results, strict=True)
            own = [(vote, result) for vote, result in votes if vote.field == field]
            agrees = np.any([result.agrees for vote, result in own if vote.weight], axis=0)
            conflicts = np.any([result.conflicts for _, result in own], axis=0)
            counts = conflicts | np.any([result.agrees for _, result in own], axis=0)
            is_same = written.codes[self._named[0]] == written.codes[self._named[1]]
            rows = np.flatnonzero(counts & ~is_same)
            ours, theirs = (apply(str.casefold, written.values(s[rows])) for s in self._named)
            is_same[rows] = ours == theirs
            findings = [~counts, is_same, agrees | ~conflicts]
            states[field] = np.select(findings, [BLANK, SAME, SIMILAR], DIFFERENT)
        return states

    def _by_states(self, words: Callable[[dict[int, list[str]]], str]) -> Objects:
        """`words` of each pair's fields by their state. Pairs that are alike share the work."""
        kinds = combine(np.zeros(len(self.left), np.int8), *self._states.values())

        def of_row(row: int) -> str:
            fields: dict[int, list[str]] = {state: [] for state in range(4)}
            for field, states in self._states.items():
                fields[states[row]].append(field)
            return words(fields)

        return apply(of_row, np.unique(kinds, return_index=True)[1])[kinds]

    def _kinds_of_values(self, fields: dict[int, list[str]]) -> str:
        parts = ["same in every field"] * self.counter.rule.only_identical
        parts += [f"same {_some(fields[SAME])}"] * bool(fields[SAME])
        parts += [f"similar {field} \0{field}\0" for field in fields[SIMILAR][:_MOST_NAMED]]
        parts += [f"different {_some(fields[DIFFERENT])}"] * bool(fields[DIFFERENT])
        return ", ".join(parts)

    def _shared_values(self, fields: dict[int, list[str]]) -> str:
        parts = [f"the same {_some(fields[SAME])}"] * bool(fields[SAME])
        parts += [f"a similar {_some(fields[SIMILAR])}"] * bool(fields[SIMILAR])
        return f"have {' and '.join(parts)}" if parts else "may be one thing"

    def _length(self, length: float) -> str:
        if self.records.unit == "m" and length >= 1000:
            return f"{figure(length / 1000, 2)} km"
        return f"{figure(length, 2)} {self.records.unit}"

    def _conflicts(self, voter: Voter, rows: Ints, ones: Objects, others: Objects) -> Objects:
        both = ones + " and " + others
        if not isinstance(voter, FieldVoter):
            return both + f" are over {self._length(voter.vote.within or 0)} apart"
        left, right = self._named[0][rows], self._named[1][rows]
        values = voter.written.values(left), voter.written.values(right)
        texts = objects(map(_difference, [voter.vote] * len(rows), ones, others, *values))
        crowded = ~voter.on_values(left, right).conflicts
        where = "close to" if voter.vote.alone_within else "between"
        texts[crowded] = f"another record lies {where} " + both[crowded]
        return texts


def quoted(text: str) -> str:
    """A value within a sentence: on one line, cut short, and with no double quote inside."""
    text = " ".join(text.replace("\0", " ").replace('"', "'").split())
    return f'"{text}"' if len(text) <= _SHOWN else f'"{text[:_SHOWN]}…"'


def _rounded(lengths: Floats) -> Floats:
    """As fine as they are shown, so that few are distinct. NaN becomes 0."""
    lengths = np.nan_to_num(lengths)
    return np.select([lengths >= 10, lengths >= 0.01], [lengths.round(), lengths.round(3)], lengths)


def _some(fields: Sequence[str]) -> str:
    if len(fields) > _MOST_NAMED:
        fields = [*fields[: _MOST_NAMED - 1], f"{len(fields) - _MOST_NAMED + 1} more fields"]
    return listed(fields)


def _gravity(vote: Vote) -> tuple[bool, bool, bool, float, float]:
    """Votes that rule a pair out sort first, and among equals those on a field."""
    vetoes = vote.on_conflict != "distinct", vote.on_conflict != "review"
    return *vetoes, vote.field is None, -vote.penalty, -vote.weight


def _difference(vote: Vote, one: str, other: str, ours: str, theirs: str) -> str:
    """The words that only one value has; or both values, where they have no word in common."""
    own, others = _own_words(vote, ours, theirs), _own_words(vote, theirs, ours)
    if own == ours or others == theirs or not (own or others):
        return f"{one}'s {vote.field} is {quoted(ours)} and {other}'s is {quoted(theirs)}"
    if own and others:
        return f"{one}'s {vote.field} has {quoted(own)} where {other}'s has {quoted(others)}"
    holder, lacker = (one, other) if own else (other, one)
    return f"{holder}'s {vote.field} has {quoted(own or others)} and {lacker}'s has not"


def _own_words(vote: Vote, text: str, other: str) -> str:
    """As they are written. A word that the vote's normalizers drop is not among them."""
    text, other = text[:200], other[:200]
    known = {normalize_text(other[slice(*span)], vote.normalize) for span in word_spans(other)}
    found, end_of_last = "", 0
    for start, end in word_spans(text):
        if (word := normalize_text(text[start:end], vote.normalize)) and word not in known:
            known.add(word)
            found += " " * (start > end_of_last) + text[start:end]
            end_of_last = end
    return found.strip()
