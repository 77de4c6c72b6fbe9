"""The search by overlap that the passes for polygons and for lines share."""

from dataclasses import dataclass

import numpy as np

from ..event_names import MERGED, SPLIT
from ..measure.base import Measure, Pairs
from ..measure.partner_sets import lowest
from .pool import Pool, clearly_best, clearly_least

SLENDER = 1.5  # times that distance, over which two such lines must run alongside
PIECE = 0.5  # of a part lies in its whole
ELSEWHERE = 1 / 3  # of a whole or of a part, at most, belongs to features outside the event
CUT_OFF = 0.25  # of a third line runs along what a pair leaves over: the line may have been cut


@dataclass(frozen=True, eq=False)
class OverlapPass:
    """Pairs, splits and merges that share `bar`. For lines, `measure` may be a widened one."""

    pool: Pool
    measure: Measure
    overlaps: Pairs  # of stacks
    bar: float
    inside: float  # if this share of one lies in the other, half of LOOSE_RATIO will do
    widest: Pairs | None = None  # a piece that was cut from a line may have moved further still
    only_alike: bool = (
        False  # as if features that differ in a field like their class were not there
    )

    def run(self) -> None:
        while True:
            found = [self._pairs(), self._parts(SPLIT), self._parts(MERGED)]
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

    def _considered(self, pairs: Pairs) -> Pairs:
        return pairs.take(self.pool.alike(pairs)) if self.only_alike else pairs

    def _pairs(self) -> Pairs:
        pool, sizes, every = self.pool, self.measure.sizes, self._candidates()
        pairs = self._considered(every)
        shared = np.minimum(
            pairs.old_to_new * sizes[pairs.old], pairs.new_to_old * sizes[pairs.new]
        )
        best = pool.unstacked(pairs) & clearly_best(pairs, 1 / shared, pool.options.clear_margin)
        if self.measure is not pool.measure:
            best &= shared >= SLENDER * self.measure.options.match_distance
        least, most = np.sort([pairs.old_to_new, pairs.new_to_old], axis=0)
        grown = (most >= self.inside) & (self.bar == pool.options.loose_ratio)
        ones = pairs.take(best & (least >= np.where(grown, self.bar / 2, self.bar)))
        ones = ones.take(pool.whole(ones, every, PIECE))
        if self.widest is not None:
            ones = ones.take(pool.whole(ones, pool.among(self.widest), CUT_OFF))
        evidence = f"Each is clearly the other's best candidate, and they share {self._how}."
        pool.link(ones, None, evidence)
        return ones

    def _parts(self, event: str) -> Pairs:
        pool, pairs, count = (
            self.pool,
            self._considered(self._candidates()),
            len(self.pool.features),
        )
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
        if self.measure is not pool.drawn:
            pool.events.wider_ratios.append(pairs.take(rows))
        return pairs.take(rows)
