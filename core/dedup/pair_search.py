"""The candidate search: which pairs of records a rule has to judge.

Records that are equal in all that is compared are copies, and one stands for them all. Those that
are left are gathered into stacks, a stack being the records of one place in one block. Geometry is
tested between stacks, so that each costs one test however many records it holds.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Hashes, Ints, Mask, batches, combine, factorize
from ..data.digest import mix
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint, chunks
from ..rules.rule import Rule
from ..rules.vote_counting import VoteCounter
from . import predicates
from .accuracy_radius import stated_accuracies, within_accuracy
from .blocking import Blocks
from .identical import identical_rows
from .one_per_source import Sources
from .records import Records
from .skipped_pairs import PairFilter, PairsToJudge
from .stack_pairs import PAIRS_AT_ONCE, CandidatePairs, Pairs
from .stacks import Stacks
from .survivor_order import survivors_of

_PAIRS_A_SHAPE = 100
_SHAPES_COST = 10  # pairs of points that take as long as one pair of lines or polygons, at least


class PairSearch:
    """The pairs among `rows` (by default, all). `pair_count` is known before any is built."""

    def __init__(self, records: Records, rule: Rule, rows: Ints | None = None) -> None:
        self.records, self.rule = records, rule
        self.rows = np.arange(len(records)) if rows is None else rows
        self.blocks = Blocks.of(records.table, rule)
        if rule.only_identical:
            self.rows, alike = identical_rows(records, rule, self.rows)
            self.blocks = replace(self.blocks, codes=combine(self.blocks.codes, alike))
        self.located = predicates.comparable(records, rule)
        self.unlocated = "compare" if rule.spatial.predicate == "none" else rule.spatial.unlocated
        self.sources = Sources(records, rule.one_per_source) if rule.one_per_source else None
        field = rule.spatial.accuracy_field
        self._accuracies = stated_accuracies(records.table[field], records.unit) if field else None

    @cached_property
    def counter(self) -> VoteCounter:
        return self.records.counter(self.rule)

    @cached_property
    def _own_verdicts(self) -> tuple[Mask, Mask]:
        """Whether each record would match its own copy, and whether it would at least resemble it.

        No pair scores more than a copy does, so a record that fails here pairs with none.
        """
        matches, resembles = np.zeros(len(self.records), bool), np.zeros(len(self.records), bool)
        rows = self.rows
        if self.unlocated == "skip":
            rows = rows[self.located[rows]]
        for some in (rows[part] for part in chunks(len(rows), share=0.4)):
            verdicts = self.counter.judge(some, some, np.where(self.located[some], 0.0, np.nan))
            matches[some], resembles[some] = verdicts.match, verdicts.match | verdicts.review
        return matches, resembles

    @property
    def matches_own_copy(self) -> Mask:
        return self._own_verdicts[0]

    @cached_property
    def _fine_blocks(self) -> Hashes:
        """The block, refined by each field that every record has and that a pair must share."""
        blocks = self.blocks.codes.astype(np.uint64)
        for codes in self.counter.implied_keys:
            if (codes[self._own_verdicts[1]] >= 0).all():
                blocks = mix(blocks + np.uint64(1)) + codes.astype(np.uint64)
                checkpoint()
        return blocks

    @cached_property
    def _stacks(self) -> Stacks:
        rows, spatial = np.flatnonzero(self._own_verdicts[1]), self.rule.spatial
        keys = self.records.places(rows, exactly=predicates.is_literal(spatial))
        if self.unlocated == "compare":
            keys[~self.located[rows]] = 0
        for part in chunks(len(rows), share=0.2):
            keys[part] += mix(self._fine_blocks[rows[part]] + np.uint64(1))
        return Stacks.of(len(self.records), rows, keys, self._best_copies)

    def _best_copies(self, stack: Ints, stacks: Hashes) -> Ints:
        alike = mix(stacks) + self.counter.signature[stack].astype(np.uint64)
        if self._accuracies is not None:
            alike = mix(alike) + self._accuracies[stack].view(np.uint64)
        # Records that may not merge with their like are no copies, however equal they are.
        alone = self.records.is_reference[stack]
        if self.sources:
            alone |= self.sources.has_any(stack)
        alike = mix(alike) + np.where(alone, stack + 1, 0).astype(np.uint64)
        return survivors_of(self.records, self.rule, stack, factorize(alike)[0])

    @property
    def stands_for(self) -> Ints:
        """For every row, the best-ranked of its copies, else itself. Only those are paired."""
        return self._stacks.stands_for

    @cached_property
    def _located_stacks(self) -> Ints:
        return np.flatnonzero(self.located[self._stacks.first_rows()])

    @cached_property
    def _index(self) -> predicates.Index | None:
        firsts = self._stacks.first_rows(self._located_stacks)
        blocks = self._fine_blocks[firsts].view(np.int64)
        checkpoint(0.05)
        return predicates.index(self.records, self.rule.spatial, firsts, blocks)

    @cached_property
    def _filter(self) -> PairFilter:
        return PairFilter(self.counter, self.records.is_reference)

    @cached_property
    def _untested_pairs(self) -> list[PairsToJudge]:
        """The pairs that need no test of geometry: those of one stack, and the unlocated."""
        rows = self._stacks.rows
        stack, at = self._stacks.members(np.flatnonzero(self._stacks.sizes > 1))
        distance = np.where(self.located[stack], 0.0, np.nan)
        narrowed = self._filter.narrowed(CandidatePairs.among(stack, at, distance))
        lost = ~self.located[rows]
        if self.unlocated == "compare" and lost.any():
            at = factorize(self._fine_blocks[rows])[0]
            sides = rows[lost], at[lost], rows[~lost], at[~lost]
            unknown = np.full(lost.sum(), np.nan)
            narrowed += self._filter.narrowed(CandidatePairs(*sides, unknown, mirrored=False))
        return narrowed

    @cached_property
    def pair_count(self) -> int:
        """How many pairs will be looked at. Two stacks near each other count as one, until met."""
        nearby = self._index.candidate_count if self._index else 0
        return nearby + sum(todo.candidates.count for todo in self._untested_pairs)

    def refuse_too_many(self) -> None:
        refuse_too_many(self.rule, self.pair_count)
        if self._index and self.records.xy is None:
            _refuse_crowded_shapes(
                self.rule, self._index.candidate_count, len(self._located_stacks)
            )

    def pairs(self) -> Iterator[Pairs]:
        """Batches of the pairs that pass the predicate and may be related, each pair once.

        Raises `DUP_TOO_MANY_PAIRS` before building more than the rule's `max_pairs`.
        """
        self.refuse_too_many()
        for left, right, distance in self._within_reach():
            if self._accuracies is not None or self.sources:
                allowed = self._allowed(left, right, distance)
                left, right, distance = left[allowed], right[allowed], distance[allowed]
            yield left, right, distance

    def compares(self, left: Ints, right: Ints) -> tuple[Mask, Floats]:
        """Whether the rule's block and geometry let these given pairs be judged, and how far apart.

        The distance is NaN where it is unknown, or the pair is not compared.
        """
        ours, theirs = self.located[left], self.located[right]
        by_fields = {"skip": False, "compare": ~(ours & theirs), "copies": ~(ours | theirs)}
        passed = np.zeros(len(left), bool) | by_fields[self.unlocated]
        distance, both = np.full(len(left), np.nan), np.flatnonzero(ours & theirs)
        near, gaps = predicates.passing(self.records, self.rule.spatial, left[both], right[both])
        passed[both[near]], distance[both[near]] = True, gaps
        in_one_block = self.blocks.codes[left] == self.blocks.codes[right]
        return passed & in_one_block & self._allowed(left, right, distance), distance

    def _allowed(self, left: Ints, right: Ints, distance: Floats) -> Mask:
        allowed = np.ones(len(left), bool)
        if self._accuracies is not None:
            allowed = within_accuracy(self._accuracies[left], self._accuracies[right], distance)
        return allowed & ~self.sources.in_common(left, right) if self.sources else allowed

    def _within_reach(self) -> Iterator[Pairs]:
        spent, total = 0, max(1, self.pair_count)
        for todo in self._untested_pairs:
            spent += todo.candidates.count
            yield from todo.pairs(todo.candidates.count / total)
        if self._index is None:
            return
        stacks, sizes = self._stacks, self._stacks.sizes
        is_new = np.logical_or.reduceat(~self.records.is_reference[stacks.rows], stacks.starts)
        for found in self._index.pairs(1 - spent / total):
            here, there = (self._located_stacks[side] for side in found)
            refuse_too_many(self.rule, spent := spent + len(here))
            here, there = (side[is_new[here] | is_new[there]] for side in (here, there))
            left, right = stacks.first_rows(here), stacks.first_rows(there)
            passed, distance = predicates.passing(self.records, self.rule.spatial, left, right)
            here, there = here[passed], there[passed]
            single = (sizes[here] == 1) & (sizes[there] == 1)
            yield left[passed][single], right[passed][single], distance[single]

            here, there, distance = here[~single], there[~single], distance[~single]
            for part in batches(sizes[here] + sizes[there], PAIRS_AT_ONCE):
                ours, theirs = stacks.members(here[part]), stacks.members(there[part])
                candidates = CandidatePairs(*ours, *theirs, distance[part][ours[1]], mirrored=False)
                narrowed = self._filter.narrowed(candidates)
                spent += sum(todo.candidates.count for todo in narrowed) - len(here[part])
                refuse_too_many(self.rule, spent)
                for todo in narrowed:
                    yield from todo.pairs()


def refuse_too_many(rule: Rule, count: int) -> None:
    if count > rule.max_pairs:
        raise FeatureIdentityError(
            "DUP_TOO_MANY_PAIRS",
            f'The rule "{rule.name}" would look at {count:,} pairs or more, over its max_pairs of '
            f"{rule.max_pairs:,}. Use a smaller radius or a finer blocking key, mark a vote that "
            "tells stacked records apart with on_conflict: distinct, or raise max_pairs.",
        )


def _refuse_crowded_shapes(rule: Rule, pairs: int, shapes: int) -> None:
    if pairs > (limit := max(rule.max_pairs // _SHAPES_COST, _PAIRS_A_SHAPE * shapes)):
        raise FeatureIdentityError(
            "DUP_TOO_MANY_PAIRS",
            f'The rule "{rule.name}" would compare about {pairs:,} pairs of lines or polygons that '
            f"lie on top of each other, over the limit of {limit:,}. Use a smaller radius or a "
            "finer blocking key, mark a vote that tells them apart with on_conflict: distinct, or "
            f"raise max_pairs above {_SHAPES_COST} times that count.",
        )
