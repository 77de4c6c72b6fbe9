"""Features that have the same geometry, and no rival."""

from .pool import Pool, only_candidates


def link(pool: Pool) -> None:
    """Vertex for vertex first: of two lines side by side, each is then its own copy's."""
    measure = pool.measure
    for test in (lambda pairs: measure.identical(pairs.old, pairs.new), measure.in_same_place):
        pairs = pool.among(measure.partners)
        pairs = pool.allowed(pairs.take(test(pairs)))
        pairs = pairs.take(only_candidates(pairs) & pool.unstacked(pairs))
        pool.link(pairs.take(pool.whole(pairs)), None, "The same geometry.")
