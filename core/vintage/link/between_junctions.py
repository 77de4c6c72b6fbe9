"""Lines that the network vouches for: a way between two linked junctions is the same way.

Each link vouches for the next, so the network is followed from where it has stayed into where it
was drawn anew. Lines that differ in a field such as their class are left to the other passes.
"""

from functools import cached_property
from itertools import product

import numpy as np

from ...data.arrays import Floats, Ints, Mask
from ..event_names import CHANGED, MERGED, RETAINED, SPLIT
from ..measure.base import Pairs, pair_codes
from ..measure.common_shifts import Rows
from ..measure.junctions import NEAR, Ends, Junctions
from ..measure.lines import Lines
from ..measure.partner_sets import lowest
from .pool import Pool, clearly_best, only_candidates

ASIDE = 0.3  # of its length, by which a long line may have moved
NEARBY = 3  # times MATCH_DISTANCE, between two ends whose junctions are not linked yet
# The shorter line's share of the longer: with both ends known, with one in doubt, with one moved.
LIKE_LENGTH, SAME_LENGTH, SHORTEST = 0.5, 0.7, 0.25
STUB = 5  # times MATCH_DISTANCE, the length of a flight of steps or a crossing
ALONG = 0.8  # of a piece, or of a line that was shortened, runs along the whole
TAKEN = 0.1  # of a third line may run along what a lengthened or shortened line leaves over


def link(pool: Pool) -> None:
    """Before the passes that go by distance, which in a dense town take a road for its footway."""
    if network := _Network.of(pool):
        while network.link_by_both_ends(joined_only=True) or network.settle_chains():
            pass
        pool.twinned[network.twins.both_ways()[0]] = True


def link_leftovers(pool: Pool) -> None:
    """After those passes, when a line that is left has few others that it could be."""
    if network := _Network.of(pool):
        while network.link_by_both_ends() or network.settle_chains() or network.link_by_one_end():
            pass
        pool.events.suspects.append(network.suspects())


class _Network:
    def __init__(self, pool: Pool, lines: Lines) -> None:
        self._pool, self._lines, self._distance = pool, lines, pool.options.match_distance
        self._junctions = Junctions(lines, pool.members, pool.drawn)
        self._pairs = pairs = self._junctions.pairs
        self._shorter, self._longer = np.sort(lines.sizes[[pairs.old, pairs.new]], axis=0)
        near = np.minimum(NEAR * self._distance, 2 * self._distance + self._shorter)
        self._reach = np.maximum(near, ASIDE * self._shorter)  # how far a line may have moved
        self._rows = np.flatnonzero(pool.permits(pairs))
        self._alike = pool.alike(pairs)
        self.twins = Pairs.none()  # rivals between the same two nodes, of which none is the best

    @classmethod
    def of(cls, pool: Pool) -> "_Network | None":
        if not isinstance(pool.measure, Lines) or pool.options.loose_ratio is None:
            return None
        return cls(pool, pool.measure) if all(map(len, pool.stacks())) else None

    def _waiting(self) -> tuple[Ints, Ends]:
        """The rows of the pairs that are still in the pool, and what is known of their ends."""
        events, rows = self._pool.events, self._rows
        waiting, linked = events.pool, events.having(RETAINED, CHANGED, SPLIT, MERGED)
        self._rows = rows = rows[waiting[self._pairs.old[rows]] & waiting[self._pairs.new[rows]]]
        return rows, self._junctions.ends(rows, waiting, np.where(linked, events.group, -1))

    def link_by_both_ends(self, joined_only: bool = False) -> int:
        pool, (rows, ends) = self._pool, self._waiting()
        shorter, alike = self._shorter[rows], self._alike[rows]
        swing = shorter / 2 + self._distance * ends.joined.any(axis=0)
        known = ends.same | (ends.dead & (ends.gaps <= swing))
        likely = ends.unsettled & (ends.gaps <= np.minimum(NEARBY * self._distance, shorter / 2))
        both = (ends.joined if joined_only else ends.same).any(axis=0) & (known | likely).all(
            axis=0
        )
        least = np.where(known.all(axis=0), LIKE_LENGTH, SAME_LENGTH)
        both &= alike & (shorter >= least * self._longer[rows])
        others = self._pairs.take(rows[~both & alike & ends.same.any(axis=0)])

        rows, gaps = rows[both], ends.gaps[:, both].mean(axis=0)
        widest, costs = self._junctions.courses(rows)
        order = np.argsort(costs + gaps, kind="stable")  # a pair may run either way
        codes = pair_codes(self._pairs.old[rows], self._pairs.new[rows])
        best = order[np.unique(codes[order], return_index=True)[1]]
        rows, gaps, widest, costs = rows[best], gaps[best], widest[best], costs[best]
        pairs = self._lines.ratios(self._pairs.old[rows], self._pairs.new[rows])
        twins = _share_their_nodes(pairs, gaps)
        costs = np.maximum(costs + np.where(twins, 0, gaps), self._distance / 8)
        sure = clearly_best(pairs, costs, pool.options.clear_margin) & pool.unstacked(pairs)
        sure &= (widest <= self._reach[rows]) & ~self._may_be_cut(pairs, others)
        sure &= pool.whole(pairs) | (np.minimum(pairs.old_to_new, pairs.new_to_old) < ALONG)
        self.twins = pairs.take(twins & ~sure & (gaps > self._distance / 4))
        return pool.link(pairs.take(sure), None, "Both run between the same two junctions.")

    def _may_be_cut(self, pairs: Pairs, others: Pairs) -> Mask:
        """Whether a line that is in no pair leaves the same junction, and runs along a pair's."""
        paired = np.zeros(len(self._lines.features), bool)
        paired[pairs.old] = paired[pairs.new] = True
        others = others.take(paired[others.old] != paired[others.new])
        _, wholes, inside = self._lines.ratios(others.old, others.new).both_ways()
        cut = wholes[paired[wholes] & (inside >= ALONG)]
        return np.isin(pairs.old, cut) | np.isin(pairs.new, cut)

    def settle_chains(self) -> int:
        """Splits and merges: a chain of lines from one junction of a line to its other one."""
        kinds = product((SPLIT, MERGED), (True, False))
        return sum(self._settle_chains(event, only_alike) for event, only_alike in kinds)

    def _settle_chains(self, event: str, only_alike: bool) -> int:
        pool, junctions, sizes = self._pool, self._junctions, self._lines.sizes
        (rows, ends), count = self._waiting(), len(pool.features)
        near = ends.same | (~ends.parted & (ends.gaps <= NEARBY * self._distance))
        whole_ends, part_ends = junctions.numbers(rows)[:: 1 if event == SPLIT else -1]
        anchors = pair_codes(whole_ends[near], part_ends[near] // 2)
        wholes = np.unique(whole_ends[ends.joined] // 2)
        wholes = wholes[np.isin(2 * wholes + [[0], [1]], whole_ends[near]).all(axis=0)]
        if not len(wholes):
            return 0
        others = pool.members[pool.features.is_new[pool.members] == (event == SPLIT)]
        wholes, parts = junctions.along(wholes, others, (NEARBY + 1) * self._distance)
        pairs = Pairs.apart(*np.sort([wholes, parts], axis=0))
        alike = pool.alike(pairs)
        kept = pool.permits(pairs) & (sizes[parts] < sizes[wholes]) & (alike | (not only_alike))
        wholes, parts, pairs, alike = wholes[kept], parts[kept], pairs.take(kept), alike[kept]

        chains = Rows(pairs, junctions.chains(wholes, parts))
        length = chains.total(sizes[parts])
        shorter, longer = np.sort([length, sizes[wholes]], axis=0)
        fits = (chains.total() > 1) & (shorter >= ALONG * longer)
        fits &= (chains.total(alike) > 0) & (chains.total(~pool.unstacked(pairs)) == 0)
        for end in (0, 1):
            fits &= chains.total(np.isin(pair_codes(2 * wholes + end, parts), anchors)) > 0
        rivalled = np.bincount(wholes[fits], minlength=count)[wholes] > chains.total()
        rivalled |= np.bincount(parts[fits], minlength=count)[parts] > 1
        fits &= chains.total(rivalled) == 0

        wholes, parts, pairs = wholes[fits], parts[fits], pairs.take(fits)
        shares = (sizes[parts] / length[fits], np.ones(len(parts)))[:: 1 if event == SPLIT else -1]
        pool.events.wider_ratios.append(Pairs(pairs.old, pairs.new, *shares))
        members, labels = np.append(wholes, parts), np.tile(wholes, 2)
        evidence = "The parts lead from one junction of the whole to the other."
        pool.events.settle(members, event, lowest(members, labels, count)[labels], None, evidence)
        return len(parts)

    def link_by_one_end(self) -> int:
        """A line that was lengthened or shortened, as when the cut between two has moved."""
        pool, rows = self._pool, self._from_one_junction()
        rows = rows[self._alike[rows]]
        if not len(rows):
            return 0
        codes = np.unique(pair_codes(self._pairs.old[rows], self._pairs.new[rows]))
        pairs = self._wider.ratios(*np.divmod(codes, 2**31))
        pairs = pairs.take(np.maximum(pairs.old_to_new, pairs.new_to_old) >= ALONG)
        pairs = pairs.take(only_candidates(pairs) & pool.unstacked(pairs))
        overlaps = pool.among(self._wider.touching(pool.members))
        # What a pair leaves over may go to another pair, but to no line that has no other origin.
        while not (whole := pool.whole(pairs, overlaps, TAKEN)).all():
            pairs = pairs.take(whole)
        evidence = "Both leave the same junction, along the same course."
        return pool.link(self._lines.ratios(pairs.old, pairs.new), None, evidence)

    @cached_property
    def _wider(self) -> Lines:
        return self._lines.widened(self._pool.members, 2 * self._distance)

    def _from_one_junction(self) -> Ints:
        rows, ends = self._waiting()
        same = (ends.same & (ends.gaps <= self._reach[rows])).any(axis=0)
        return np.asarray(rows[same & (self._shorter[rows] >= SHORTEST * self._longer[rows])])

    def suspects(self) -> Pairs:
        """Unlinked pairs that leave one junction and stay close, or that meet again at the next.

        No imagery shows a tunnel, so it may be drawn on quite another course. A stub that was
        redrawn may run alongside nothing, so for that one near end is enough.
        """
        rows = self._from_one_junction()
        widest, _ = self._junctions.courses(rows)
        close = rows[widest <= np.minimum(self._reach[rows], self._longer[rows])]
        rows, ends = self._waiting()
        rerouted = rows[ends.same.all(axis=0) & self._alike[rows]]
        is_stub = self._lines.sizes[self._pairs.old[rows]] <= STUB * self._distance
        beside = ends.gaps.min(axis=0) <= NEARBY / 2 * self._distance
        stubs = rows[is_stub & beside & self._alike[rows]]
        return self._pairs.take(np.unique(np.concatenate([close, rerouted, stubs])))


def _share_their_nodes(pairs: Pairs, gaps: Floats) -> Mask:
    """Whether each pair has rivals, all with its own gaps: a road, and the tunnel beneath it."""
    lines, twice = pairs.both_ways()[0], np.tile(gaps, 2)
    least, most = np.full((2, lines.max(initial=0) + 1), [[np.inf], [0]])
    np.minimum.at(least, lines, twice)
    np.maximum.at(most, lines, twice)
    equal = (most - least <= 1e-6)[lines].reshape(2, -1).all(axis=0)
    return np.asarray(equal & ~only_candidates(pairs))
