"""Grouping rows with integer codes, in numpy."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .progress import CHUNK, checkpoint, chunks, run_cancellable

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Objects = NDArray[np.object_]
Hashes = NDArray[np.uint64]


def objects(values: Iterable[Any]) -> Objects:
    """A flat object array, even of tuples or lists."""
    return np.fromiter(values, dtype=object)


def picked(values: NDArray[Any], rows: Ints | Mask | slice) -> NDArray[Any]:
    """`values[rows]`, in chunks: picking millions of objects at once would hold up Cancel."""
    if isinstance(rows, slice) or values.dtype != object or len(rows) <= CHUNK:
        return values[rows]
    numbers = np.flatnonzero(rows) if rows.dtype == bool else rows
    found = np.empty(len(numbers), object)
    for part in chunks(len(numbers)):
        found[part] = values[numbers[part]]
    return found


def factorize(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """`codes, distinct`, with `distinct[codes] == values`. None is a value like any other.

    Numbers and bytes of one width are coded in sort order, objects in order of first appearance.
    """
    if values.dtype != object:
        distinct, inverse = run_cancellable(
            len(values), lambda: np.unique(values, return_inverse=True)
        )
        return inverse.astype(np.int32), distinct
    first_rows: dict[Any, int] = {}
    first = np.empty(len(values), np.int32)
    for rows in chunks(len(values)):
        found = map(first_rows.setdefault, values[rows].tolist(), range(rows.start, rows.stop))
        first[rows] = np.fromiter(found, np.int32, rows.stop - rows.start)
    is_first = first == np.arange(len(values), dtype=np.int32)
    return (np.cumsum(is_first, dtype=np.int32) - 1)[first], values[is_first]


def sort_order(*keys: NDArray[Any]) -> Ints:
    """Row numbers, sorted by the first key, then by the next. One key alone sorts unstably."""
    if len(keys) == 1:
        return run_cancellable(len(keys[0]), lambda: np.argsort(keys[0]))
    return run_cancellable(len(keys[0]), lambda: np.lexsort(keys[::-1]))


def combine(*codes: Ints) -> Ints:
    """One dense code for each distinct row of several code arrays, in their sort order.

    -1, the code of a blank, counts as a value.
    """
    key = np.zeros(len(codes[0]), np.int64)
    span = 1
    for column in codes:
        width = int(column.max(initial=0)) + 2
        if span * width >= 2**62:
            key = factorize(key)[0].astype(np.int64)
            span = len(key)
        key = key * width + column + 1
        span *= width
        checkpoint()
    return factorize(key)[0]


def runs(ordered: NDArray[Any]) -> tuple[Ints, Ints]:
    """For each run of equal values in a sorted array, where it starts and how long it is."""
    is_start = np.ones(len(ordered), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=len(ordered))


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` for each start, joined."""
    ends = np.cumsum(counts, dtype=np.int64)
    return np.repeat(starts - (ends - counts), counts) + np.arange(ends[-1] if len(ends) else 0)


def matching_rows(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of a row of `left` and a row of `right` with the same value, in their order."""
    order = np.argsort(right, kind="stable")
    first, last = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(left)), last - first), order[ranges(first, last - first)]


def batches(costs: Ints, budget: int, share: float = 0.0) -> Iterator[slice]:
    """Slices of `costs` that each add up to about `budget`, and hold at least one item.

    Cancel is answered after each, and together they move the bar by `share` of the running phase.
    """
    ends = np.cumsum(costs, dtype=np.int64)
    start = spent = 0
    while start < len(ends):
        stop = max(start + 1, int(np.searchsorted(ends, spent + budget, side="right")))
        yield slice(start, stop)
        checkpoint(share * (int(ends[stop - 1]) - spent) / max(1, int(ends[-1])))
        start, spent = stop, int(ends[stop - 1])


def components(count: int, left: Ints, right: Ints) -> Ints:
    """For each of `count` nodes, the lowest node connected to it.

    Link i joins the nodes `left[i]` and `right[i]`.
    """
    root = np.arange(count)
    while True:
        left, right = root[left], root[right]
        apart = left != right
        if not apart.any():
            return root
        left, right = left[apart], right[apart]
        np.minimum.at(root, np.maximum(left, right), np.minimum(left, right))
        moving = np.flatnonzero(root[root] != root)
        while len(moving):
            root[moving] = root[root[moving]]
            moving = moving[root[root[moving]] != root[moving]]
        checkpoint()
