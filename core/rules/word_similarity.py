"""How alike two texts are as sets of words or of trigrams, for many pairs at once."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, factorize, objects, runs
from ..data.text import apply
from .letter_similarity import Sequences, edits


def split(texts: Objects, parts: Callable[[str], list[str]]) -> tuple[Sequences, Objects]:
    """Each text as the numbers of its parts, and the parts that those numbers stand for."""
    listed = apply(parts, texts)
    codes, vocabulary = factorize(objects(chain.from_iterable(listed)))
    return Sequences.of(codes, np.fromiter(map(len, listed), np.int64, len(listed))), vocabulary


def _shared(first: Sequences, second: Sequences) -> tuple[Mask, Mask]:
    """Which items of each set are in the other set of its pair too."""
    ours, theirs = (owners << 32 | items for items, owners in (first.flat(), second.flat()))
    _, in_ours, in_theirs = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    return (
        np.bincount(in_ours, minlength=len(ours)) > 0,
        np.bincount(in_theirs, minlength=len(theirs)) > 0,
    )


def _trigrams(texts: Objects) -> Sequences:
    """Each text's distinct trigrams, as numbers."""
    letters, owners = Sequences.of_letters(f"  {'  '.join(t.split())} " for t in texts).flat()
    first, middle, last = (letters[at : len(letters) - 2 + at].astype(np.int64) for at in range(3))
    is_trigram = (middle != ord(" ")) | (last != ord(" "))  # else it spans two words
    codes, _ = factorize((first << 42 | middle << 21 | last)[is_trigram])
    held = np.sort(owners[2:][is_trigram] << 32 | codes)
    held = held[runs(held)[0]]
    return Sequences.of(held & 0xFFFFFFFF, np.bincount(held >> 32, minlength=len(texts)))


def trigram(texts: Objects, left: Ints, right: Ints) -> Floats:
    """The share of their three-letter sequences that both have. Each word is padded with spaces."""
    sets = _trigrams(texts)
    first, second = sets.take(left), sets.take(right)
    common = np.bincount(first.flat()[1], _shared(first, second)[0], len(left))
    return common / (first.lengths + second.lengths - common)


def token_set(texts: Objects, left: Ints, right: Ints) -> Floats:
    """The best likeness among the common words, and those with either text's other words added."""
    sets, vocabulary = split(texts, lambda text: sorted(set(text.split())))
    spelling = Sequences.of_letters(f"{word} " for word in vocabulary)

    def joined(words: Sequences, chosen: Mask) -> Sequences:
        items, owners = words.flat()
        spelt = spelling.take(items[chosen])
        lengths = np.bincount(owners[chosen], spelt.lengths, len(words)).astype(np.int64)
        return Sequences(spelt.flat()[0], np.cumsum(lengths) - lengths, np.maximum(lengths - 1, 0))

    first, second = sets.take(left), sets.take(right)
    in_second, in_first = _shared(first, second)
    ours, theirs = joined(first, ~in_second), joined(second, ~in_first)
    common = joined(first, in_second).lengths
    lead = common + (common > 0)  # the common words, and the space after them
    whole = 1 - edits(ours, theirs, substitution=2) / (2 * lead + ours.lengths + theirs.lengths)
    rest = np.minimum(ours.lengths, theirs.lengths)
    return np.where(rest == 0, 1.0, np.maximum(whole, 2 * common / (common + lead + rest)))
