"""How alike two texts are, letter by letter, for many pairs at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, ranges, runs
from ..data.progress import chunks

_CELLS = 1 << 23  # letters times letters in one step, which keeps it in the processor's cache


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences of numbers, such as the letters of texts or the words of names, end to end."""

    items: Ints
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, items: Ints, lengths: Ints) -> "Sequences":
        return cls(items, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of_letters(cls, texts: Iterable[str]) -> "Sequences":
        listed = list(texts)
        items = np.frombuffer("".join(listed).encode("utf-32-le", "surrogatepass"), "<i4")
        return cls.of(items, np.fromiter(map(len, listed), np.int64, len(listed)))

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: Ints | Mask | slice) -> "Sequences":
        return Sequences(self.items, self.starts[rows], self.lengths[rows])

    def flat(self) -> tuple[Ints, Ints]:
        """Every item, and the number of the sequence that it is in."""
        owners = np.repeat(np.arange(len(self), dtype=np.int64), self.lengths)
        return self.items[ranges(self.starts, self.lengths)], owners

    def begins_like(self, other: "Sequences") -> Mask:
        """Whether the shorter sequence of each pair is the beginning of the longer."""
        shorter = np.minimum(self.lengths, other.lengths)
        alike = np.ones(len(self), bool)
        undecided = np.flatnonzero(shorter)
        place = 0
        while len(undecided):
            ours, theirs = (s.items[s.starts[undecided] + place] for s in (self, other))
            alike[undecided] = ours == theirs
            place += 1
            undecided = undecided[(ours == theirs) & (shorter[undecided] > place)]
        return alike

    def padded(self, filler: int) -> Ints:
        """A column per sequence, filled up to the longest."""
        places = np.arange(max(1, int(self.lengths.max())))[:, None]
        items = self.items.take(self.starts + places, mode="clip") if len(self.items) else filler
        return np.where(places < self.lengths, items, np.int32(filler))


def _by_length(
    kernel: Callable[[Sequences, Sequences], Floats], first: Sequences, second: Sequences
) -> Floats:
    """`kernel` on groups of pairs of like length, so that one long text slows no others."""
    widths = np.ceil(1.3 ** np.ceil(np.log(np.maximum(first.lengths, second.lengths) + 4) / 0.26))
    order = np.argsort(widths, kind="stable")
    results = np.empty(len(order))
    for start, count in zip(*runs(widths[order]), strict=True):
        group = order[start : start + count]
        for rows in chunks(count, max(64, _CELLS // int(widths[group[0]]) ** 2)):
            results[group[rows]] = kernel(first.take(group[rows]), second.take(group[rows]))
    return results


def edits(
    first: Sequences, second: Sequences, substitution: int = 1, swaps: bool = False
) -> Floats:
    """The fewest insertions, deletions and substitutions that turn one into the other.

    With `swaps`, two neighbouring letters that changed places are one edit.
    """

    def kernel(first: Sequences, second: Sequences) -> Floats:
        across = second.padded(-2)
        # Each cell of the usual table less its column number, which makes an insertion free.
        row = older = np.zeros((len(across) + 1, len(first)), np.int16)
        was_same = np.zeros(across.shape, bool)
        found = second.lengths.astype(float)
        for done, letters in enumerate(first.padded(-1), start=1):
            same = across == letters
            new = row + np.int16(1)
            diagonal = row[:-1] + np.int16(substitution - 1) - same * np.int16(substitution)
            np.minimum(new[1:], diagonal, out=new[1:])
            if swaps:
                swapped = same[:-1] & was_same[1:]
                np.minimum(new[2:], older[:-2] - np.int16(1), out=new[2:], where=swapped)
            older, row, was_same = row, np.minimum.accumulate(new, axis=0), same
            ended = np.flatnonzero(first.lengths == done)
            found[ended] += row[second.lengths[ended], ended]
        return found

    return _by_length(kernel, first, second)


def levenshtein(first: Sequences, second: Sequences, swaps: bool = False) -> Floats:
    """One less the share of the longer text that must be edited."""
    return 1 - edits(first, second, swaps=swaps) / np.maximum(first.lengths, second.lengths)


def abbreviation(first: Sequences, second: Sequences) -> Floats:
    """The share of the shorter text found in order in the longer; 0 if initials differ."""
    in_order = (first.lengths + second.lengths - edits(first, second, substitution=2)) / 2
    same_start = first.items[first.starts] == second.items[second.starts]
    return same_start * in_order / np.minimum(first.lengths, second.lengths)


def jaro_winkler(first: Sequences, second: Sequences) -> Floats:
    """Letters in common near the same place, with a bonus for a common beginning."""
    return _by_length(_jaro_winkler, first, second)


def _jaro_winkler(first: Sequences, second: Sequences) -> Floats:
    ours, theirs = first.padded(-1), second.padded(-2)
    reach = np.maximum(np.maximum(first.lengths, second.lengths) // 2 - 1, 0).astype(np.int16)
    places = np.arange(len(theirs), dtype=np.int16)[:, None]
    earliness = len(theirs) - places
    matched, free = np.zeros(ours.shape, bool), np.ones(theirs.shape, bool)
    for place, letters in enumerate(ours):
        fitting = (theirs == letters) & free & (np.abs(places - place) <= reach)
        earliest = (fitting * earliness).max(axis=0)
        matched[place] = earliest > 0
        free &= earliness != earliest
    common = matched.sum(axis=0)
    out_of_order = ours.T[matched.T] != theirs.T[~free.T]
    owners = np.repeat(np.arange(len(first)), common)
    transposed = np.bincount(owners[out_of_order], minlength=len(first)) // 2
    in_order = (common - transposed) / np.maximum(common, 1)
    jaro = (common / first.lengths + common / second.lengths + in_order) / 3
    head = min(4, len(ours), len(theirs))
    prefix = np.logical_and.accumulate(ours[:head] == theirs[:head], axis=0).sum(axis=0)
    return np.where(jaro > 0.7, jaro + 0.1 * prefix * (1 - jaro), jaro)
