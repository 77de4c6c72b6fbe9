"""The passes that link by geometry alone, tight and then loose."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..event_names import MERGED, SPLIT
from ..measure.base import MIN_SAMPLE, NEAR_MISS, Measure, Pairs
from ..measure.lines import Lines
from ..measure.partner_sets import lowest
from .pool import Pool, clearly_best, clearly_least, only_candidates

WIDER = (2, 4, 8)  # times MATCH_DISTANCE, at which the lines that are left are compared again
SLENDER = 1.5  # times that distance, over which two such lines must run alongside
PIECE = 0.5  # of a part lies in its whole
ELSEWHERE = 1 / 3  # of a whole or of a part, at most, belongs to features outside the event
CUT_OFF = 0.25  # of a third line runs along what a pair leaves over: the line may have been cut
# Of one of a pair lies in the other. Then it has grown or shrunk, and half of LOOSE_RATIO will do.
POLYGON_INSIDE, LINE_INSIDE = 0.8, 0.95
SAME_SHAPE = 0.75  # of two polygons is shared once one is moved onto the other


def link_by_geometry(pool: Pool) -> None:
    measure, options = pool.measure, pool.options
    if not measure.has_ratios:
        if options.clear_margin is not None:
            _nearest_points(pool, options.clear_margin)
            _lone_points(pool, options.clear_margin)
    elif options.loose_ratio is not None and isinstance(measure, Lines):
        _lines(pool, measure, options.loose_ratio)
    elif options.loose_ratio is not None:
        overlaps = measure.touching(pool.members)
        for bar in (options.changed_ratio, options.loose_ratio):
            _OverlapPass(pool, measure, overlaps, bar, POLYGON_INSIDE).run()
        _displaced_polygons(pool)


def _lines(pool: Pool, lines: Lines, loose_ratio: float) -> None:
    """Tight at each distance in turn, then loose at all but the widest."""
    members, options = pool.members, pool.options
    settled = np.flatnonzero(~pool.events.pool & pool.features.usable)
    linked = lines.near(members, settled, WIDER[-1] * options.match_distance)
    steps = [(lines, lines.touching(members))]
    for distance in (times * options.match_distance for times in WIDER):
        if distance <= lines.search_distance:
            wider = lines.widened(members, distance)
            pairs = wider.touching(members)
            # In a dense town, the line 10 m away is the pavement on the other side of the street.
            steps.append((wider, pairs.take(~wider.separated(pairs, linked))))
    for bar, tried in ((options.changed_ratio, steps), (loose_ratio, steps[: len(WIDER)])):
        for measure, overlaps in tried:
            _OverlapPass(pool, measure, overlaps, bar, LINE_INSIDE, steps[-1][1]).run()


def _nearest_points(pool: Pool, margin: float) -> None:
    measure = pool.measure
    linked = True
    while linked:
        pairs = pool.allowed(pool.among(measure.partners))
        distances = measure.distances(pairs.old, pairs.new)
        best = clearly_best(pairs, np.maximum(distances, measure.tolerance), margin)
        best &= pool.unstacked(pairs) & measure.keeps_identifier(pairs)
        evidence = "Each is clearly the other's nearest, within MATCH_DISTANCE."
        linked = bool(pool.link(pairs.take(best), None, evidence))


def _lone_points(pool: Pool, margin: float) -> None:
    """Near misses, where the layer shows that its points stand far apart. Linked ones count too."""
    measure, (old, new) = pool.measure, pool.stacks()
    if pool.features.first_new < MIN_SAMPLE or not len(old) or not len(new):
        return
    reach = min(NEAR_MISS * pool.options.match_distance, measure.search_distance)
    pairs = measure.all_around(old, new, margin * reach)
    distances, waiting = measure.distances(pairs.old, pairs.new), pool.events.pool
    best = clearly_best(pairs, distances, margin) & (distances <= reach) & pool.unstacked(pairs)
    best &= waiting[pairs.old] & waiting[pairs.new]
    best &= ~pool.votes.conflict(pairs.old, pairs.new, distances, None, "distinct", "review")
    evidence = "Each is clearly the other's nearest, and no other point is near."
    pool.link(pairs.take(best), None, evidence)


@dataclass(frozen=True, eq=False)
class _OverlapPass:
    """Pairs, splits and merges that share `bar`. For lines, `measure` may be a widened one."""

    pool: Pool
    measure: Measure
    overlaps: Pairs  # of stacks
    bar: float
    inside: float
    widest: Pairs | None = None  # a piece that was cut from a line may have moved further still

    def run(self) -> None:
        pool = self.pool
        while True:
            found = [self._pairs(), self._parts(SPLIT), self._parts(MERGED)]
            if self.measure is not pool.measure:
                pool.events.wider_ratios += found
            if not any(map(len, found)):
                return

    @property
    def _how(self) -> str:
        distance = self.measure.options.match_distance
        wider = "" if self.measure is self.pool.measure else f", within {distance:g}"
        return f"{self.bar:.0%}{wider}"

    def _candidates(self) -> Pairs:
        pairs = self.pool.allowed(self.pool.among(self.overlaps))
        return pairs.take(np.minimum(pairs.old_to_new, pairs.new_to_old) > 0)

    def _pairs(self) -> Pairs:
        pool, sizes, pairs = self.pool, self.measure.sizes, self._candidates()
        shared = np.minimum(
            pairs.old_to_new * sizes[pairs.old], pairs.new_to_old * sizes[pairs.new]
        )
        best = pool.unstacked(pairs) & clearly_best(pairs, 1 / shared, pool.options.clear_margin)
        if self.measure is not pool.measure:
            best &= shared >= SLENDER * self.measure.options.match_distance
        least, most = np.sort([pairs.old_to_new, pairs.new_to_old], axis=0)
        grown = (most >= self.inside) & (self.bar == pool.options.loose_ratio)
        ones = pairs.take(best & (least >= np.where(grown, self.bar / 2, self.bar)))
        ones = ones.take(pool.whole(ones, pairs, PIECE))
        if self.widest is not None:
            ones = ones.take(pool.whole(ones, pool.among(self.widest), CUT_OFF))
        evidence = f"Each is clearly the other's best candidate, and they share {self._how}."
        pool.link(pool.measure.ratios(ones.old, ones.new), None, evidence)
        return ones

    def _parts(self, event: str) -> Pairs:
        pool, pairs, count = self.pool, self._candidates(), len(self.pool.features)
        ends = [(pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old)]
        (wholes, cover), (parts, inside) = ends[:: 1 if event == SPLIT else -1]
        is_part = (inside > PIECE) & clearly_least(parts, 1 / inside, pool.options.clear_margin)
        failed = np.bincount(wholes[is_part], minlength=count) < 2
        failed |= np.bincount(wholes[~is_part], cover[~is_part], count) > ELSEWHERE
        divided = np.bincount(parts[~is_part], inside[~is_part], count) > ELSEWHERE
        failed[wholes[is_part & (divided[parts] | ~pool.unstacked(pairs))]] = True
        rows = np.flatnonzero(is_part & ~failed[wholes])
        if len(rows):
            doubled = self.measure.overlap_among_parts(wholes[rows], parts[rows])
            failed[wholes[rows[doubled > 0.5]]] = True
            failed |= np.bincount(wholes[rows], cover[rows] * (1 - doubled / 2), count) < self.bar
        rows = rows[~failed[wholes[rows]]]
        members, labels = np.append(wholes[rows], parts[rows]), np.tile(wholes[rows], 2)
        evidence = f"The parts lie mostly in the whole, and cover {self._how}."
        pool.events.settle(members, event, lowest(members, labels, count)[labels], None, evidence)
        return pairs.take(rows)


def _displaced_polygons(pool: Pool) -> None:
    """A small outline, traced from other imagery, may hardly overlap itself. Its shape stays."""
    measure, shapes = pool.measure, pool.features.geometries
    pairs = pool.among(measure.around(*pool.stacks(), pool.options.match_distance))
    smaller, larger = np.sort([measure.sizes[pairs.old], measure.sizes[pairs.new]], axis=0)
    pairs = pool.allowed(pairs.take(smaller >= SAME_SHAPE * larger))
    moves = measure.displacements(pairs)
    moved = shapely.transform(
        shapes[pairs.old],
        lambda xy: xy + np.repeat(moves, shapely.get_num_coordinates(shapes[pairs.old]), axis=0),
    )
    shared = shapely.area(shapely.intersection(shapely.make_valid(moved), shapes[pairs.new]))
    alike = shared >= SAME_SHAPE * np.maximum(measure.sizes[pairs.old], measure.sizes[pairs.new])
    pairs = pairs.take(
        alike & (measure.distances(pairs.old, pairs.new) <= pool.options.match_distance)
    )
    pairs = measure.ratios(pairs.old, pairs.new)
    # A third feature that is a partner of either one makes the pair a case.
    partners = pool.among(measure.partners)
    others = np.bincount(partners.both_ways()[0], minlength=len(pool.features))
    own = np.maximum(pairs.old_to_new, pairs.new_to_old) > 0.5
    sure = only_candidates(pairs) & pool.unstacked(pairs) & (pairs.old_to_new > 0.01)
    sure &= (others[pairs.old] == own) & (others[pairs.new] == own)
    pool.link(pairs.take(sure), None, "The same shape, moved by less than its own width.")
