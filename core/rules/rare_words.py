"""How alike two names are when a word counts for more the fewer names of the layer hold it.

"Restaurant" says little about which place is meant, and "Zeffirino" says much. Words are counted
over distinct values, so neither row order nor the number of copies plays a part.
"""

from itertools import pairwise

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, batches, ranges
from ..data.text import apply
from .letter_similarity import Sequences, levenshtein
from .word_similarity import split

_UNSEEN_NAMES = 100  # in a layer too small to tell, all words count about the same
_LEAST_LIKENESS = 0.7  # of two spellings of one word
_SHORTEST_STEM = 3
_STEM_LIKENESS = 0.8  # of a word and its beginning: "deli", "delicatessen"


def _terms(text: str) -> list[str]:
    """The words, and between each two of them both written as one: "book store", "bookstore"."""
    words = text.split()
    terms = words[:1]
    for before, word in pairwise(words):
        terms += [before + word, word]
    return terms


class RareWords:
    def __init__(self, texts: Objects) -> None:
        self._terms, vocabulary = split(texts, _terms)
        self._spelling = Sequences.of_letters(vocabulary)
        self._is_spelt = apply(lambda term: not any(map(str.isdecimal, term)), vocabulary) == 1
        terms, owners = self._terms.flat()
        held = np.unique((owners << 32 | terms)[_is_word(self._terms)]) & 0xFFFFFFFF
        holders = np.maximum(np.bincount(held, minlength=len(vocabulary)), 1)
        self._weights = np.log((len(texts) + _UNSEEN_NAMES) / holders)

    def __call__(self, left: Ints, right: Ints) -> Floats:
        """The share of both names' weight that lies in words which the other name has too."""
        results = np.empty(len(left))
        for rows in batches(self._terms.lengths[left] * self._terms.lengths[right], 1 << 19):
            results[rows] = self._shares(
                self._terms.take(left[rows]), self._terms.take(right[rows])
            )
        return results

    def _shares(self, first: Sequences, second: Sequences) -> Floats:
        (our_terms, owners), (their_terms, _) = first.flat(), second.flat()
        # Each term of one name meets each term of the other.
        counts = second.lengths[owners]
        ours = np.repeat(np.arange(len(owners)), counts)
        theirs = ranges((np.cumsum(second.lengths) - second.lengths)[owners], counts)
        likeness = (our_terms[ours] == their_terms[theirs]).astype(float)
        words = _is_word(first)[ours] & _is_word(second)[theirs] & (likeness == 0)
        likeness[words] = self._likeness(our_terms[ours[words]], their_terms[theirs[words]])
        our_found, our_whole = self._weigh(first, ours, likeness)
        their_found, their_whole = self._weigh(second, theirs, likeness)
        return (our_found + their_found) / (our_whole + their_whole)

    def _likeness(self, ours: Ints, theirs: Ints) -> Floats:
        """Of different words. Numbers, and words that hold digits, are alike only when equal."""
        pairs, inverse = np.unique(ours.astype(np.int64) << 32 | theirs, return_inverse=True)
        ours, theirs = pairs >> 32, pairs & 0xFFFFFFFF
        first, second = self._spelling.take(ours), self._spelling.take(theirs)
        shorter = np.minimum(first.lengths, second.lengths)
        spelt = self._is_spelt[ours] & self._is_spelt[theirs] & (shorter >= _SHORTEST_STEM)
        near = spelt & (shorter >= _LEAST_LIKENESS * np.maximum(first.lengths, second.lengths))
        likeness = np.zeros(len(pairs))
        likeness[near] = levenshtein(first.take(near), second.take(near), swaps=True)
        likeness[likeness < _LEAST_LIKENESS] = 0
        stems = spelt & first.begins_like(second)
        return np.maximum(likeness, _STEM_LIKENESS * stems)[inverse]

    def _weigh(self, names: Sequences, places: Ints, likeness: Floats) -> tuple[Floats, Floats]:
        """For each name, the weight of the words found in the other, and of all its words."""
        terms, owners = names.flat()
        best = np.zeros(len(terms))
        np.maximum.at(best, places[likeness > 0], likeness[likeness > 0])
        is_word = _is_word(names)
        joined = np.flatnonzero(~is_word & (best > 0))
        best[joined - 1] = best[joined + 1] = 1
        weights = self._weights[terms] * is_word
        return np.bincount(owners, weights * best), np.bincount(owners, weights)


def _is_word(names: Sequences) -> Mask:
    return ranges(np.zeros(len(names), np.int64), names.lengths) % 2 == 0
