"""Comparators: how a vote measures two values that are not equal."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import partial

import numpy as np

from ..data.arrays import Floats, Ints, Objects, factorize
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.text import Coded, apply
from . import letter_similarity, own_words, word_similarity
from .letter_similarity import Sequences
from .rare_words import RareWords
from .remembered import Remembered

MAX_TEXT_LENGTH = 1_000
MIN_SIMILARITY, TOLERANCE = "min_similarity", "tolerance"

Measure = Callable[[Ints, Ints], Floats]
"""From the codes of two different values, neither blank, to their similarity or difference."""


@dataclass(frozen=True)
class Comparator:
    """One value of a vote's `compare`."""

    meaning: str
    limit_key: str | None  # MIN_SIMILARITY or TOLERANCE; None where only equal values agree
    prepare: Callable[[Coded, str], Measure]  # given a field's values, and its name
    weighs_words: bool = False  # by how rare they are in the whole layer


def _refuse_long_text(values: Coded, field: str) -> None:
    too_long = values.distinct[apply(len, values.distinct) > MAX_TEXT_LENGTH]
    if len(too_long):
        raise FeatureIdentityError(
            "TEXT_TOO_LONG",
            f'The field "{field}" holds text of over {MAX_TEXT_LENGTH:,} characters, which is too '
            f"long to compare by similarity: {some_of(sorted(too_long), most=2)}. Shorten it, or "
            "vote on this field with compare: exact.",
        )


def _of_texts(meaning: str, similarity: Callable[[Objects, Ints, Ints], Floats]) -> Comparator:
    def prepare(values: Coded, field: str) -> Measure:
        _refuse_long_text(values, field)

        def measure(left: Ints, right: Ints) -> Floats:
            codes, used = factorize(np.concatenate([left, right]))
            return similarity(values.distinct[used], codes[: len(left)], codes[len(left) :])

        return measure

    return Comparator(meaning, MIN_SIMILARITY, prepare)


def _of_letters(meaning: str, similarity: Callable[[Sequences, Sequences], Floats]) -> Comparator:
    def of_texts(texts: Objects, left: Ints, right: Ints) -> Floats:
        spelt = Sequences.of_letters(texts)
        return similarity(spelt.take(left), spelt.take(right))

    return _of_texts(meaning, of_texts)


def _rare_words(values: Coded, field: str) -> Measure:
    _refuse_long_text(values, field)
    return RareWords(values.distinct)


def _of_amounts(meaning: str, read: Callable[[str], float], form: str) -> Comparator:
    def amount(text: str) -> float:
        try:
            return number if math.isfinite(number := read(text)) else math.nan
        except ValueError:
            return math.nan

    def prepare(values: Coded, field: str) -> Measure:
        amounts = apply(amount, values.distinct).astype(float)
        if (unread := np.isnan(amounts)).any():
            warn(
                f'The field "{field}" holds values that are not {form}: '
                f"{some_of(sorted(values.distinct[unread]))}. Each agrees only with the same text."
            )
        return lambda left, right: np.abs(amounts[left] - amounts[right])

    return Comparator(meaning, TOLERANCE, prepare)


def _days(text: str) -> float:
    # Python 3.10 reads neither "Z" nor every count of decimals, and QGIS users have it.
    text = re.sub(r"(?<=:\d\d)\.\d+", lambda part: part[0].ljust(7, "0")[:7], text)
    moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
    epoch = datetime(1970, 1, 1, tzinfo=timezone.utc if moment.tzinfo else None)
    return (moment - epoch) / timedelta(days=1)


COMPARATORS: dict[str, Comparator] = {
    "exact": Comparator("Equal", None, lambda *_: lambda left, _: np.zeros(len(left))),
    "levenshtein": _of_letters("Few letters to edit", letter_similarity.levenshtein),
    "jaro_winkler": _of_letters(
        "Similar letters, above all at the start", letter_similarity.jaro_winkler
    ),
    "trigram": _of_texts("Many three-letter sequences in common", word_similarity.trigram),
    "token_set": _of_texts("The words of one are among the other's", word_similarity.token_set),
    "number": _of_amounts("Numbers within a tolerance", float, "numbers such as 1234.5"),
    "date": _of_amounts("Dates within a number of days", _days, "dates such as 2024-01-31"),
    "rare_words": Comparator(
        "Words in common, rare ones above all", MIN_SIMILARITY, _rare_words, True
    ),
    "abbreviation": _of_letters("One is short for the other", letter_similarity.abbreviation),
    "damerau": _of_letters(
        "Few letters to edit or swap", partial(letter_similarity.levenshtein, swaps=True)
    ),
    "words_within": _of_texts("One has no word that the other lacks", own_words.words_within),
    "same_words": _of_texts("Neither has a word that the other lacks", own_words.same_words),
}


class Comparison:
    """One field under one comparator, which measures each distinct pair of values once."""

    def __init__(self, values: Coded, field: str, compare: str) -> None:
        self._measure = Remembered(COMPARATORS[compare].prepare(values, field))
        self._of_equals = 0.0 if COMPARATORS[compare].limit_key == TOLERANCE else 1.0

    def measure(self, left: Ints, right: Ints) -> Floats:
        """The similarity or difference for pairs of codes. NaN where either is blank."""
        is_filled = (left | right) >= 0
        results = np.where(is_filled, self._of_equals, np.nan)
        differing = np.flatnonzero(is_filled & (left != right))
        results[differing] = self._measure(left[differing], right[differing])
        return results
