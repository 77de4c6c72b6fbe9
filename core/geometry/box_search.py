"""The search for bounding boxes that meet, and the limit on how many may."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from ..data.arrays import Floats, Ints, Objects
from ..data.errors import FeatureIdentityError
from ..data.progress import chunks, in_parallel

T = TypeVar("T")
Boxed = NDArray[Any]  # rows of bounds, or geometries
MAX_PAIRS = 50_000_000
MAX_PAIRS_PER_ITEM = 50
_PAIRS_AT_ONCE = 60_000
_PROBES = 200


def check_pair_count(pairs: float, items: int, most: int = MAX_PAIRS) -> None:
    """Raise `VINTAGE_TOO_MANY_PAIRS` if `pairs` are too many for a search among `items` shapes.

    The limit grows with the input, so that it only ever stops a heap, not a large layer.
    """
    limit = max(most, MAX_PAIRS_PER_ITEM * items)
    if pairs > limit:
        raise FeatureIdentityError(
            "VINTAGE_TOO_MANY_PAIRS",
            f"So many different geometries lie on each other that about {pairs:,.0f} pairs would "
            f"be compared; the limit is {limit:,}. Lower MATCH_DISTANCE, snap near copies to one "
            "geometry, or match one district at a time.",
        )


def overlapping_boxes(
    first: Boxed,
    second: Boxed,
    work: Callable[[Ints, Ints], T],
    share: float = 0.0,
    most: int = MAX_PAIRS,
) -> Iterator[T]:
    """Call `work(rows_of_first, rows_of_second)` on batches of the pairs whose boxes intersect.

    `first` and `second` hold geometries, or rows of xmin, ymin, xmax, ymax. The results come in
    a fixed order, though `work` runs on all cores. `share` is the part of the current phase of
    progress that this fills. Over `most` pairs are refused, as by `check_pair_count`.
    """
    if not len(first) or not len(second):
        return
    if len(first) < len(second) / 4:  # a tree of the few is the cheaper one to build
        yield from overlapping_boxes(
            second, first, lambda right, left: work(left, right), share, most
        )
        return
    tree = shapely.STRtree(np.concatenate([_geometries(second[r]) for r in chunks(len(second))]))
    probes = _geometries(first[:: -(-len(first) // _PROBES)])
    hits = [tree.query(probes[rows]).shape[1] for rows in chunks(len(probes), 1)]
    items = len(first) + len(second)
    # Without the fullest probe, which may be one large shape that is typical of nothing.
    check_pair_count((sum(hits) - max(hits)) / len(hits) * len(first), items, most)

    def batch(rows: slice) -> tuple[int, list[T]]:
        left, right = tree.query(_geometries(first[rows]))
        parts = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(left), _PAIRS_AT_ONCE))
        return len(left), [work(left[part] + rows.start, right[part]) for part in parts]

    size = int(np.clip(_PAIRS_AT_ONCE / 2 / (np.mean(hits) + 1), 1, 4096))
    met = 0
    for count, results in in_parallel(batch, len(first), size, share):
        met += count
        check_pair_count(met, items, most)
        yield from results


def common_area(first: Floats, second: Floats) -> Floats:
    """The area that two boxes share, row by row. A box is xmin, ymin, xmax, ymax."""
    sides = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    return np.asarray(np.maximum(sides[:, 0], 0) * np.maximum(sides[:, 1], 0))


def _geometries(boxes: Boxed) -> Objects:
    """Bounds become diagonals, the cheapest geometries that have them."""
    return boxes if boxes.dtype == object else shapely.linestrings(boxes.reshape(-1, 2, 2))
