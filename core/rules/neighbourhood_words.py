"""A word that the whole neighbourhood shares, such as the town in the names of its stops."""

from itertools import product

import numpy as np

from ..data.arrays import Floats, Hashes, Ints, Mask, combine, factorize, objects
from ..data.digest import mix
from ..data.progress import checkpoint
from ..data.text import Coded
from .word_similarity import split

LEAST_HOLDERS = 5  # fewer values than this may all be spellings of one name
_AXES = np.array([1, 2**21, 2**42])


def without_shared_words(
    values: Coded, positions: Floats, size: float, max_holders: int | None
) -> tuple[Coded, Mask]:
    """The values less the words that most distinct values nearby hold, and the rows that had one.

    Nearby is the record's square of this `size` and those around it. A value that has no other
    words stays whole. With `max_holders`, every word that more values nearby hold is left out, and
    a value that has no other words is blank.
    """
    rows = np.flatnonzero((values.codes >= 0) & np.isfinite(positions).all(axis=1))
    axes = _AXES[: positions.shape[1]]
    cells = np.floor(positions[rows].clip(-1e12, 1e12) / size).astype(np.int64) @ axes
    # An entry is one distinct value in one square.
    entry = combine(factorize(cells)[0], values.codes[rows])
    first = np.unique(entry, return_index=True)[1]
    cells, codes = cells[first], values.codes[rows[first]]
    sets, vocabulary = split(values.distinct, lambda text: list(dict.fromkeys(text.split())))
    words, owners = sets.take(codes).flat()

    steps = np.array(list(product((-1, 0, 1), repeat=len(axes)))) @ axes
    holders = _counts_around(cells[owners], mix(words.astype(np.uint64) + np.uint64(1)), steps)
    if max_holders:
        is_shared = holders > max_holders
    else:
        everyone = _counts_around(cells, np.zeros(len(cells), np.uint64), steps)
        is_shared = (holders >= LEAST_HOLDERS) & (2 * holders >= everyone[owners])

    shared: dict[int, set[str]] = {}
    for owner, word in zip(owners[is_shared].tolist(), vocabulary[words[is_shared]], strict=True):
        shared.setdefault(owner, set()).add(word)
    texts = values.distinct[codes[list(shared)]]
    shortened = objects(
        " ".join(word for word in text.split() if word not in dropped) or text * (not max_holders)
        for text, dropped in zip(texts, shared.values(), strict=True)
    )
    recoded, distinct = factorize(np.concatenate([values.distinct, shortened]))
    codes[list(shared)] = len(values.distinct) + np.arange(len(shared))
    result = values.codes.copy()
    result[rows] = codes[entry]
    # Values that no row holds any more must not count as names of the layer.
    final = Coded(np.append(recoded, -1)[result], distinct)
    return Coded.of(final.values(blank=None), final.blank), result >= len(values.distinct)


def _counts_around(cells: Ints, kinds: Hashes, steps: Ints) -> Ints:
    """For each item, the items of its kind in its square and those around it."""
    keys, inverse, counts = np.unique(
        kinds + cells.view(np.uint64), return_inverse=True, return_counts=True
    )
    totals = np.zeros(len(keys), np.int64)
    for step in steps.view(np.uint64) if len(keys) else []:
        found = np.searchsorted(keys, keys + step) % len(keys)
        totals += counts[found] * (keys[found] == keys + step)
        checkpoint()
    return totals[inverse]
