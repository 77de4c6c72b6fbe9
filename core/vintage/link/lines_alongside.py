"""Lines that run alongside a clear best candidate, at ever greater distances."""

import numpy as np

from ..measure.lines import Lines
from .overlap import OverlapPass
from .pool import Pool

WIDER = (2, 4, 8)  # times MATCH_DISTANCE, at which the lines that are left are compared again
NARROW = 1 / 8  # times MATCH_DISTANCE, within which a line runs that was cut, and not redrawn
INSIDE = 0.95  # a line that has this share of itself along the other has grown or shrunk


def link(pool: Pool) -> None:
    """Tight at each distance in turn, then loose at all but the widest."""
    lines, members, options = pool.measure, pool.members, pool.options
    if not isinstance(lines, Lines) or (loose_ratio := options.loose_ratio) is None:
        return
    # Previous lines that are linked already have not been moved with the drift.
    settled = np.flatnonzero(~pool.events.pool & pool.features.usable & pool.features.is_new)
    linked = lines.near(members, settled, WIDER[-1] * options.match_distance)
    steps = [(lines, lines.touching(members))]
    for distance in (times * options.match_distance for times in WIDER):
        if distance <= lines.search_distance:
            wider = lines.widened(members, distance)
            pairs = wider.touching(members)
            # In a dense town, the line 10 m away is the pavement on the other side of the street.
            steps.append((wider, pairs.take(~wider.separated(pairs, linked))))
    narrow = lines.widened(members, NARROW * options.match_distance)
    for measure, overlaps in [(narrow, narrow.touching(members)), *steps[: len(WIDER)]]:
        OverlapPass(
            pool, measure, overlaps, options.changed_ratio, INSIDE, steps[-1][1], True
        ).run()
    for bar, tried in ((options.changed_ratio, steps), (loose_ratio, steps[: len(WIDER)])):
        for measure, overlaps in tried:
            OverlapPass(pool, measure, overlaps, bar, INSIDE, steps[-1][1]).run()
