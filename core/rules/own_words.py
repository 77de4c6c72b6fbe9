"""Whether a name has a word of its own: one that the other name lacks.

"Tarnwick High School" and "Tarnwick Middle School" are spelt much alike, but each has a word of its
own. No list of words is needed to see that, so it holds in any language.
"""

import re
from collections import Counter
from unicodedata import category

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, batches, factorize, matching_rows, objects
from ..data.text import apply
from .letter_similarity import Sequences, abbreviation, edits

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, in which no space need stand between two words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
_HAN_NUMBER = "[一二三四五六七八九十百]+"
_WORD = re.compile(rf"\d+|{_HAN_NUMBER}|[{_UNSPACED}]|[^\s\d{_UNSPACED}]+")
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_LONGEST_RUN = 4  # words that can be written as one, or as their initials
_LONGEST_WORD = 9  # letters. In a longer word an edit counts no less: Ostfriedhof, Westfriedhof
_LONGEST_ABBREVIATION = 4
_ABBREVIATED = 0.8  # the likeness of a word and its abbreviation


def words_of(text: str) -> list[str]:
    """Its words and numbers. In a script without spaces, each character is a word."""
    return _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word of a value as it is written starts and ends. Punctuation is no word."""
    spaced = "".join(" " if category(c)[0] in "PS" and c not in "'’" else c for c in text)
    return [word.span() for word in _WORD.finditer(spaced)]


def words_within(texts: Objects, left: Ints, right: Ints) -> Floats:
    """How well the worst word is found in the other name, for the name that fares better."""
    return np.maximum(*_worst_words(texts, left, right))


def same_words(texts: Objects, left: Ints, right: Ints) -> Floats:
    """How well the worst word of either name is found in the other."""
    return np.minimum(*_worst_words(texts, left, right))


def word_likeness(words: Objects, left: Ints, right: Ints) -> Floats:
    """How likely one word of each pair is a misspelling or an abbreviation of the other.

    A slip seldom touches the first letter, so that counts as two edits. Words with digits, and
    single characters, are like no other.
    """
    pairs, inverse = np.unique(left.astype(np.int64) << 32 | right, return_inverse=True)
    spelling = Sequences.of_letters(words)
    first, second = spelling.take(pairs >> 32), spelling.take(pairs & 0xFFFFFFFF)
    short, long = np.sort([first.lengths, second.lengths], axis=0)
    letters, ends = spelling.items, [each.starts + each.lengths - 1 for each in (first, second)]
    slips = edits(first, second, swaps=True) + (letters[first.starts] != letters[second.starts])
    likeness = (1 - slips / np.minimum(long, _LONGEST_WORD)).clip(0)

    # An abbreviation is a word's beginning (Univ), or some letters from its first to its last (Rd).
    is_short = short <= _LONGEST_ABBREVIATION
    shortened = is_short & (letters[ends[0]] == letters[ends[1]]) & (long > short + 1)
    shortened[shortened] = abbreviation(first.take(shortened), second.take(shortened)) == 1
    shortened |= (is_short | (long <= short + 2)) & first.begins_like(second)
    is_spelt = apply(lambda word: not any(map(str.isdecimal, word)), words).astype(bool)
    both_spelt = is_spelt[pairs >> 32] & is_spelt[pairs & 0xFFFFFFFF]
    return np.asarray(np.maximum(likeness, _ABBREVIATED * shortened) * both_spelt)[inverse]


def _terms(text: str) -> list[tuple[str, int, int]]:
    """Each word, then each run of words written as one and as initials; and the words it spans."""
    words = words_of(text)
    if not text.isascii():
        # Characters are few and repeat, so the second 一 of a name is another word than the first.
        seen = Counter[str]()
        for place, word in enumerate(words):
            if _CHARACTER.match(word):
                seen[word] += 1
                words[place] = f"{word}{seen[word]}"
    terms = [(word, place, 1) for place, word in enumerate(words)]
    for start, word in enumerate(words):
        joined, initials = word, word[0]
        for count, following in enumerate(words[start + 1 : start + _LONGEST_RUN], start=2):
            if joined[-1].isdecimal() or following[-1].isdecimal():
                break
            joined, initials = joined + following, initials + following[0]
            terms += [(joined, start, count), (initials, start, count)]
    return terms


class _Side:
    """One name of each pair, as the terms and words of them all, end to end."""

    def __init__(self, names: Sequences, terms: Ints, starts: Ints, spans: Ints) -> None:
        places, self.owners = names.flat()
        self.terms, self.spans = terms[places], spans[places]
        self.keys = self.owners << 32 | self.terms
        # A name's words are its first terms, so this is where each term's first word stands.
        self._first_words = (np.cumsum(names.lengths) - names.lengths)[self.owners] + starts[places]
        self.found = np.where(self.spans == 1, 0.0, 1.0)

    def find_equal(self, other: "_Side") -> None:
        """Two runs of words with the same initials are not equal: one term must be a word."""
        is_equal = np.isin(self.keys, other.keys[other.spans == 1])
        is_equal |= (self.spans == 1) & np.isin(self.keys, other.keys)
        for step in range(_LONGEST_RUN):
            self.found[self._first_words[is_equal & (self.spans > step)] + step] = 1

    @property
    def unfound(self) -> Mask:
        return self.found == 0

    def worst(self, count: int) -> Floats:
        worst = np.ones(count)
        np.minimum.at(worst, self.owners[self.found < 1], self.found[self.found < 1])
        return worst


def _worst_words(texts: Objects, left: Ints, right: Ints) -> Floats:
    """A row for each side: the least likeness of any of its words to a word of the other side."""
    listed = apply(_terms, texts)
    flat = [term for terms in listed for term in terms]
    terms, vocabulary = factorize(objects(term for term, _, _ in flat))
    starts, spans = (np.array([term[at] for term in flat], np.int64) for at in (1, 2))
    names = Sequences.of(np.arange(len(flat)), apply(len, listed).astype(np.int64))
    worst = np.empty((2, len(left)))
    for rows in batches(names.lengths[left] * names.lengths[right], 1 << 22):
        ours, theirs = (_Side(names.take(n[rows]), terms, starts, spans) for n in (left, right))
        ours.find_equal(theirs)
        theirs.find_equal(ours)
        here, there = np.flatnonzero(ours.unfound), np.flatnonzero(theirs.unfound)
        met = matching_rows(ours.owners[here], theirs.owners[there])
        here, there = here[met[0]], there[met[1]]
        codes, used = factorize(np.concatenate([ours.terms[here], theirs.terms[there]]))
        likeness = word_likeness(vocabulary[used], codes[: len(here)], codes[len(here) :])
        np.maximum.at(ours.found, here, likeness)
        np.maximum.at(theirs.found, there, likeness)
        worst[:, rows] = ours.worst(len(left[rows])), theirs.worst(len(left[rows]))
    return worst
