"""Pairs of lines or polygons whose bounding boxes come within reach of each other."""

import sys
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely

from ..data.arrays import Ints, Objects, factorize
from ..geometry.box_search import overlapping_boxes

_SAMPLE = 256
_NO_LIMIT = sys.maxsize  # a rule has its own, `max_pairs`


class Boxes:
    """Finds the pairs among `shapes`. Only shapes with the same number in `blocks` can pair."""

    def __init__(self, shapes: Objects, reach: float, blocks: Ints) -> None:
        boxes = shapely.bounds(shapes) + (reach / 2 + 1e-6) * np.array([-1, -1, 1, 1])
        # Sorted by size and place, so that the sample is the same in any row order.
        self._order = np.lexsort([*boxes.T, np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)])
        # Each block gets its own stretch of the x axis, so that one search serves them all.
        boxes[:, ::2] += 2 * np.ptp(boxes[:, ::2]) * factorize(blocks)[0][:, None]
        self._boxes = boxes[self._order]

    @cached_property
    def candidate_count(self) -> int:
        """How many pairs `pairs` will give: exact for a small layer, else from a sample."""
        sample = self._boxes[:: max(1, len(self._boxes) // _SAMPLE)]
        met = sum(overlapping_boxes(sample, self._boxes, lambda own, _: len(own), most=_NO_LIMIT))
        return (met - len(sample)) * len(self._boxes) // (2 * len(sample))

    def pairs(self, share: float = 0.0) -> Iterator[tuple[Ints, Ints]]:
        """Batches of pairs, each once. Together they move the bar by `share` of its phase."""

        def once(first: Ints, second: Ints) -> tuple[Ints, Ints]:
            return self._order[first[first > second]], self._order[second[first > second]]

        return overlapping_boxes(self._boxes, self._boxes, once, share, _NO_LIMIT)
