"""Values as text: the form in which identifiers, keys and content compare."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints, Mask, Objects, factorize, objects, picked
from .progress import chunks, run_cancellable

_LONGEST_IN_NUMPY = 64  # letters, up to which texts are sorted as an array of one width
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "off", "0"], False)


def as_text(value: Any) -> str:
    """12, 12.0 and " 12" are all "12". NULL, NaN and spaces are "", which is blank."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else repr(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def as_truth(word: str) -> bool | None:
    """What a word such as "Yes", "off" or "1" means, or None if it means neither true nor false."""
    return _TRUTHS.get(word.strip().casefold())


def apply(function: Callable[[Any], Any], values: NDArray[Any]) -> Objects:
    """`function` of each value, answering Cancel along the way."""
    results = np.empty(len(values), object)
    for rows in chunks(len(values)):
        results[rows] = objects(map(function, values[rows].tolist()))
    return results


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of text, held so that work is done once for each distinct value.

    Row i has the text `distinct[codes[i]]`. A blank (NULL, NaN, "" or spaces) has the code -1. The
    other codes depend on row order: compare them, but sort by `ranks`.
    """

    codes: Ints
    distinct: Objects

    @classmethod
    def of(cls, values: NDArray[Any], null: Mask) -> "Coded":
        """From values of any type, as `as_text` spells them. `null` marks the NULL rows."""
        found, distinct = factorize(values[~null] if null.any() else values)
        codes = np.full(len(values), -1, np.int32)
        codes[~null] = found
        return cls.from_codes(codes, distinct)

    @classmethod
    def from_codes(cls, codes: Ints, distinct: NDArray[Any]) -> "Coded":
        """From values of any type that have their codes already, with -1 for NULL."""
        if distinct.dtype.kind in "iu":
            return cls(codes, apply(str, distinct))
        if distinct.dtype.kind == "f" and not np.isnan(distinct).any():
            return cls(codes, apply(as_text, distinct))  # no two numbers have one text
        return cls(codes, distinct).map(as_text)

    @property
    def blank(self) -> Mask:
        """For each row, whether it is NULL, NaN, "" or spaces."""
        return self.codes < 0

    def map(self, function: Callable[[Any], str]) -> "Coded":
        """The column with each value rewritten. A result of "" is blank."""
        results = apply(function, self.distinct)
        filled = results != ""
        if self.distinct.dtype == object and filled.all() and (results == self.distinct).all():
            return self
        found, distinct = factorize(results[filled])
        recoded = np.full(len(results) + 1, -1, np.int32)
        recoded[:-1][filled] = found
        return Coded(recoded[self.codes], distinct)

    def values(self, rows: Ints | Mask | slice = slice(None), blank: str | None = "") -> Objects:
        """The text of these rows, with `blank` in place of a blank."""
        codes = self.codes[rows]
        texts = np.empty(len(codes), object)
        for part in chunks(len(codes)):
            if len(self.distinct):
                texts[part] = self.distinct[codes[part]]
            texts[part][codes[part] < 0] = blank
        return texts

    def take(self, rows: Ints | Mask | slice) -> "Coded":
        """These rows. `distinct` stays whole, so it may hold texts that no row has."""
        return Coded(self.codes[rows], self.distinct)

    def ranks(self, key: Callable[[str], Any] | None = None) -> Ints:
        """Each row's place in the sorted values, the same in any row order.

        A blank is -1, and so is a text for which `key` gives None.
        """
        used = np.zeros(len(self.distinct) + 1, bool)
        used[self.codes] = True
        present = np.flatnonzero(used[:-1])
        texts, places = picked(self.distinct, present), np.full(len(used), -1, np.int32)
        if key is None:
            places[present[_text_order(texts)]] = np.arange(len(texts))
        else:
            keys = apply(key, texts)
            known = np.not_equal(keys, np.array(None))
            places[present[known]] = np.unique(keys[known], return_inverse=True)[1]
        return places[self.codes]


def _text_order(texts: Objects) -> Ints:
    """As `np.argsort`, which on objects would hold the interpreter, and Cancel, until it ends."""
    lengths = apply(len, texts).astype(np.int32)
    if (longest := lengths.max(initial=1)) > _LONGEST_IN_NUMPY:
        return np.argsort(texts)
    letters = np.empty(len(texts), f"U{longest}")
    for rows in chunks(len(texts)):
        letters[rows] = texts[rows]
    # numpy does not see a NUL at the end of a text, so its length decides too.
    return run_cancellable(8 * len(texts), lambda: np.lexsort([lengths, letters]))


def shared_codes(first: Coded, second: Coded) -> tuple[Ints, Ints]:
    """Each column's codes in one numbering, in which equal text has an equal code. Blank is -1."""
    codes, _ = factorize(np.concatenate([first.distinct, second.distinct]))
    cut = len(first.distinct)
    return np.append(codes[:cut], -1)[first.codes], np.append(codes[cut:], -1)[second.codes]
