"""The lines that are left, compared as if the drawing around them had not drifted."""

import numpy as np

from ..measure.base import Pairs
from ..measure.drift import FURTHEST, drifted
from ..measure.lines import Lines
from . import between_junctions, lines_alongside
from .pool import Pool, only_candidates

ROUNDS = 2  # what the first one links shows the drift more closely
FEWEST = 3  # long lines beside each other, which have all moved
LONG = 10  # times MATCH_DISTANCE, from which a line is recognized even where the drift is unknown


def link(pool: Pool) -> None:
    lines = pool.measure
    if not isinstance(lines, Lines) or pool.options.loose_ratio is None:
        return
    likely = _long_pairs(pool, lines)
    for _ in range(ROUNDS):
        known = Pairs.joined([Pairs.apart(*pool.events.kept_pairs()), likely])
        if not all(map(len, pool.stacks())) or not _link_once(pool, lines, known):
            return
        likely = Pairs.none()


def _long_pairs(pool: Pool, lines: Lines) -> Pairs:
    """They show the drift where all has moved, so that nothing is linked yet."""
    distance, members = pool.options.match_distance, pool.members
    long = members[lines.sizes[members] >= LONG * distance]
    settled = np.flatnonzero(~pool.events.pool & pool.features.usable)
    long = np.setdiff1d(long, lines.near(settled, long, FURTHEST * distance))
    pairs = lines.widened(long, FURTHEST * distance).mutual
    pairs = pairs.take(pool.alike(pairs))
    pairs = pairs.take(only_candidates(pairs))
    # A line that moved alone shows no drift.
    around = lines.around(pairs.old, pairs.new, FURTHEST * distance)
    return pairs.take(np.bincount(around.old, minlength=len(pool.features))[pairs.old] >= FEWEST)


def _link_once(pool: Pool, lines: Lines, known: Pairs) -> bool:
    """Returns whether anything was settled."""
    events, members = pool.events, pool.members
    old = members[~pool.features.is_new[members]]
    moved = lines.moved(members, old, drifted(lines, old, known))
    aligned = pool.seen_by(moved)
    between_junctions.link(aligned)
    lines_alongside.link(aligned)
    between_junctions.link_leftovers(aligned)

    old = old[~events.pool[old]]
    moves = np.linalg.norm(moved.positions[old] - lines.positions[old], axis=1)
    helped = events.in_events_of(old[moves > pool.options.match_distance / 2])
    events.evidence[helped] += " The drawing has drifted here, which was allowed for."
    return bool(len(old))
