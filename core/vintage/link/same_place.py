"""Features that have the same geometry, and no rival."""

import numpy as np

from ..measure.base import Pairs
from ..measure.lines import Lines
from .pool import Pool, only_candidates


def link(pool: Pool) -> None:
    """Vertex for vertex first: of two lines side by side, each is then its own copy's."""
    measure = pool.measure
    pairs = pool.among(measure.partners)
    _link(pool, pairs.take(measure.identical(pairs.old, pairs.new)))
    pairs = pool.among(measure.partners)
    if isinstance(measure, Lines):  # a road may have moved onto the tunnel beneath it
        pairs = pairs.take(np.minimum(pairs.old_to_new, pairs.new_to_old) > 0.5)
        pairs = pairs.take(only_candidates(pairs))
    _link(pool, pairs.take(measure.in_same_place(pairs)))


def link_lines_side_by_side(pool: Pool) -> None:
    """Those that had a rival alongside, once the network has had its say."""
    if isinstance(pool.measure, Lines):
        pairs = pool.among(pool.measure.partners)
        _link(pool, pairs.take(pool.measure.in_same_place(pairs)))


def _link(pool: Pool, pairs: Pairs) -> None:
    pairs = pool.allowed(pairs)
    pairs = pairs.take(only_candidates(pairs) & pool.unstacked(pairs))
    pool.link(pairs.take(pool.whole(pairs)), None, "The same geometry.")
