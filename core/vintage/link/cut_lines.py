"""A linked line that stops short, where a line that is left over completes it: a split or merge.

A short piece that was redrawn hardly runs alongside its whole, so the passes by overlap miss it.
"""

import numpy as np
import shapely

from ...data.arrays import Floats, Ints
from ..event_names import CHANGED, MERGED, SPLIT
from ..feature_events import Reason
from ..measure.base import Pairs
from ..measure.junctions import SNAP, with_ends
from ..measure.lines import Lines
from .pool import Pool, only_candidates

SMALLEST = 0.1  # of the whole; a shorter piece may as well be a new line
BETTER = 2  # times better than the linked line alone, the two together must fit the whole


def link(pool: Pool) -> None:
    lines, events = pool.measure, pool.events
    if not isinstance(lines, Lines) or pool.options.loose_ratio is None or not len(pool.members):
        return
    pairs = np.stack(events.kept_pairs())
    pairs = pairs[:, (events.having(CHANGED) & events.decided_by(lines.decided_by))[pairs[1]]]
    xy = with_ends(lines, np.append(pairs, pool.members))[1].view(complex)[:, 0]
    for event, (wholes, parts) in ((SPLIT, pairs), (MERGED, pairs[::-1])):
        left = pool.members[pool.features.is_new[pool.members] == (event == SPLIT)]
        rows, pieces = _completing(lines, xy, wholes, parts, left)
        found = Pairs.apart(*np.sort([wholes[rows], pieces], axis=0))
        kept = pool.permits(found) & events.having(CHANGED)[wholes[rows]]
        rows, pieces, found = rows[kept], pieces[kept], found.take(kept)
        sure = only_candidates(found) & pool.unstacked(found)
        _settle(pool, event, wholes[rows[sure]], np.stack([parts[rows], pieces])[:, sure])
        # A road that now forks before its end has two such pieces, and is no clean split.
        forked = pairs[:, rows[~sure]]
        events.mark_ambiguous(forked.ravel(), Reason.NO_CLEAN_PARTS)
        events.suspects += [Pairs.apart(*forked), found.take(~sure)]


def _completing(
    lines: Lines, xy: np.ndarray, wholes: Ints, parts: Ints, left: Ints
) -> tuple[Ints, Ints]:
    """Rows of the pairs, and a line of `left` that leads from the part's end to the whole's."""
    distance, sizes = lines.options.match_distance, lines.sizes
    ends = [np.append(2 * each, 2 * each + 1) for each in (parts, left)]
    ends = [each[~np.isnan(xy[each])] for each in ends]
    own, others = (shapely.points(xy[each].real, xy[each].imag) for each in ends)
    first, second = shapely.STRtree(others).query(own, "dwithin", SNAP * distance)
    cut, piece_end = ends[0][first], ends[1][second] ^ 1
    order = np.argsort(parts)
    rows = order[np.searchsorted(parts, cut // 2, sorter=order)]
    whole, part, piece = wholes[rows], parts[rows], piece_end // 2

    start = 2 * whole + (abs(xy[2 * whole + 1] - xy[cut ^ 1]) < abs(xy[2 * whole] - xy[cut ^ 1]))

    def misfit(end: Ints, length: Floats) -> Floats:
        """From end to end and in length, so that a drift of the whole line does not count."""
        chord = (xy[end] - xy[cut ^ 1]) - (xy[start ^ 1] - xy[start])
        return np.asarray(abs(chord) + abs(length - sizes[whole]))

    alone, together = misfit(cut, sizes[part]), misfit(piece_end, sizes[part] + sizes[piece])
    fits = (alone > distance) & (BETTER * together < alone)
    fits &= sizes[piece] >= SMALLEST * sizes[whole]
    return rows[fits], piece[fits]


def _settle(pool: Pool, event: str, wholes: Ints, parts: Ints) -> None:
    """`parts` has two rows, and a column for each whole."""
    lengths, twice = pool.measure.sizes[parts], np.tile(wholes, 2)
    shares = (lengths / lengths.sum(axis=0)).ravel(), np.ones(len(twice))
    ends = np.sort([twice, parts.ravel()], axis=0)
    pool.events.wider_ratios.insert(0, Pairs(*ends, *shares[:: 1 if event == SPLIT else -1]))
    groups = np.tile(np.minimum(wholes, parts.min(axis=0)), 3)
    evidence = "The parts lead from one end of the whole to the other."
    pool.events.settle(np.append(wholes, parts), event, groups, None, evidence)
