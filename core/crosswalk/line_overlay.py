"""How much of each line runs alongside each line of another network that is cut differently."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, matching_rows, ranges
from ..data.progress import phase
from ..geometry.box_search import check_pair_count, overlapping_boxes
from ..geometry.delivery import Delivery
from ..vintage.features import Features, Side
from ..vintage.keys import Key
from ..vintage.measure.base import pair_codes
from ..vintage.measure.lines import WHOLE, Lines, Stretches
from ..vintage.settings.options import MatchOptions

_USUAL_DISTANCES = 2.0, 10.0  # the least and the most that is worked out, in the run's units
_SAMPLE = 2000
_PROBES = np.linspace(0.1, 0.9, 5)  # places along a line or a stretch


@dataclass(frozen=True, eq=False)
class Alongside:
    """Pairs of a source's row and a target's row, sorted by both. No length is counted twice."""

    source: Ints
    target: Ints
    whole_share: Floats  # of the source's length, all that runs alongside the target
    source_share: Floats  # the same, with a stretch that several targets run along divided
    target_share: Floats  # of the target's length, likewise divided among sources


def run_alongside(source: Delivery, target: Delivery, distance: float) -> Alongside:
    """By the measure that matches vintages of lines, so lines that meet or cross share nothing."""
    features = Features(Side.of(source, Key(()), None), Side.of(target, Key(()), None))
    measure = Lines(features, MatchOptions("source", "target", match_distance=distance))
    with phase(0.8):
        stretches = _of_each_feature(measure.stretches, measure.stacks)
    is_target = features.is_new[stretches.own]
    ends = np.sort([stretches.own, stretches.other], axis=0)
    pairs, pair = np.unique(pair_codes(*features.rows[ends]), return_inverse=True)
    divided = _divided(stretches, features.geometries, distance)
    whole, of_source, of_target = (
        np.bincount(pair, lengths, len(pairs)) / WHOLE
        for lengths in (
            (stretches.high - stretches.low) * ~is_target,
            divided * ~is_target,
            divided * is_target,
        )
    )
    real = (of_source > 0) | (of_target > 0)
    sources, targets = np.divmod(pairs[real], 2**31)
    return Alongside(sources, targets, whole[real], of_source[real], of_target[real])


def usual_distance(source: Delivery, target: Delivery) -> float:
    """A MATCH_DISTANCE that reaches most lines which follow the other layer, with room to spare.

    The shorter network is probed, since most of it is likely to lie along the longer.
    """
    least, most = _USUAL_DISTANCES
    layers = (layer.shapes.geometries[layer.shapes.usable] for layer in (source, target))
    shorter, longer = sorted(layers, key=lambda lines: shapely.length(lines).sum())
    if not len(shorter):
        return least
    sample = shorter[:: -(-len(shorter) // _SAMPLE), None]
    points = shapely.line_interpolate_point(sample, _PROBES, normalized=True)
    (found, _), gaps = shapely.STRtree(longer).query_nearest(
        points.ravel(), most, return_distance=True, all_matches=False
    )
    offsets = np.full(points.shape, np.inf)
    offsets.flat[found] = gaps
    following = np.median(offsets[np.isfinite(offsets).all(axis=1)], axis=1)
    reach = 1.25 * np.quantile(following, 0.75) if len(following) else least
    return float(np.clip(np.ceil(reach), least, most))


def _of_each_feature(stretches: Stretches, stacks: Ints) -> Stretches:
    """Lines of one layer with the same geometry were measured once. Each gets the stretches."""
    rows, own = matching_rows(stretches.own, stacks)
    check_pair_count(int(np.bincount(stacks)[stretches.other[rows]].sum()), len(stacks))
    again, other = matching_rows(stretches.other[rows], stacks)
    return Stretches(own[again], other, stretches.low[rows[again]], stretches.high[rows[again]])


def _divided(stretches: Stretches, lines: Objects, distance: float) -> Floats:
    """The length of each stretch, where a part that lies in several is divided among them.

    Two carriageways divide their centre line equally. A service road gets nothing of a street
    that has a much nearer counterpart.
    """
    low, high = (stretches.own * 2 * WHOLE + end for end in (stretches.low, stretches.high))
    marks = np.unique(np.append(low, high))  # the parts of all lines lie between these
    first, last = np.searchsorted(marks, low), np.searchsorted(marks, high)
    check_pair_count(int((last - first).sum()), len(lines))
    stretch, part = np.repeat(np.arange(len(low)), last - first), ranges(first, last - first)
    counts: Mask = np.ones(len(part), bool)

    contested = np.flatnonzero(np.bincount(part)[part] > 1)
    parts, place = np.unique(part[contested], return_inverse=True)
    line, start = np.divmod(marks[parts], 2 * WHOLE)
    along = (start[:, None] + np.diff(marks)[parts, None] * _PROBES) / WHOLE
    others = stretches.other[stretch[contested]]
    offsets = _offsets(lines, line, along, place, others, distance)
    nearest = np.full(len(parts), np.inf)
    np.minimum.at(nearest, place, offsets)
    counts[contested] = offsets <= 2 * nearest[place] + distance / 4

    lengths = np.diff(marks)[part] * counts / np.bincount(part, counts)[part]
    return np.bincount(stretch, lengths, len(low)).astype(float)


def _offsets(
    lines: Objects, own: Ints, along: Floats, place: Ints, others: Ints, distance: float
) -> Floats:
    """How far the line `others[i]` runs from the probes in the row `place[i]` of `along`.

    That row holds shares of the length of the line `own[place[i]]`. Only the segments near a probe
    are measured, so a route of many vertices costs no more than the short lines that it follows.
    """
    if not len(others):
        return np.empty(0)
    used = np.union1d(own, others)
    joined = lines[used]
    several = shapely.get_num_geometries(joined) > 1
    joined[several] = shapely.line_merge(joined[several])  # as the measure joins them
    parts, owners = shapely.get_parts(joined, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    owner, steps = used[owners[part]], np.hypot(*np.diff(xy, axis=0).T) * (np.diff(part) == 0)
    walked = np.append(0, np.cumsum(steps))
    begin, end = (
        walked[np.searchsorted(owner, own)],
        walked[np.searchsorted(owner, own, "right") - 1],
    )
    at = (begin[:, None] + along * (end - begin)[:, None]).ravel()
    probes = np.column_stack([np.interp(at, walked, axis) for axis in xy.T])
    first = np.flatnonzero(steps)
    segments = shapely.linestrings(np.stack([xy[first], xy[first + 1]], axis=1))

    sought = pair_codes(place, others)
    order = np.argsort(sought)
    sought, gaps = sought[order], np.full((len(sought), along.shape[1]), float(distance))

    def measure(probe: Ints, segment: Ints) -> tuple[Ints, Ints, Floats]:
        row, column = np.divmod(probe, along.shape[1])
        codes = pair_codes(row, owner[first[segment]])
        found = np.searchsorted(sought, codes) % len(sought)
        real = sought[found] == codes
        gap = shapely.distance(shapely.points(probes[probe[real]]), segments[segment[real]])
        return order[found[real]], column[real], gap

    boxes = np.hstack([probes - distance, probes + distance])
    for row, column, gap in overlapping_boxes(boxes, segments, measure, share=0.2):
        np.minimum.at(gaps, (row, column), gap)
    return np.asarray(gaps.mean(axis=1))
