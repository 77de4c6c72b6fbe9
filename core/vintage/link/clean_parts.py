"""Splits and merges whose parts fit the whole."""

from .classify import settle_splits_and_merges
from .pool import Pool


def link(pool: Pool) -> None:
    """This comes before keys and votes, which may stay on one of the parts."""
    if pool.measure.has_ratios:
        settle_splits_and_merges(pool.events, pool.measure, pool.sets())
