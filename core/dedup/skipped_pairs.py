"""Skipping the pairs of a crowd that the rule's exact votes are bound to turn down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ..data.arrays import Ints, Mask, combine
from ..data.progress import checkpoint
from ..rules.vote_counting import VoteCounter
from ..rules.voters import ROUNDING
from .stack_pairs import CandidatePairs, Pairs

_MOST_KEYS = 24


@dataclass(frozen=True, eq=False)
class PairsToJudge:
    """Candidates, less the pairs that earlier ones have brought already."""

    candidates: CandidatePairs
    done: Sequence[Ints] = ()  # pairs that are equal in one of these codes

    def pairs(self, progress: float = 0.0) -> Iterator[Pairs]:
        for left, right, distance in self.candidates.pairs(progress):
            fresh = np.ones(len(left), bool)
            for codes in self.done:
                fresh &= (codes[left] != codes[right]) | (codes[left] < 0)
            yield left[fresh], right[fresh], distance[fresh]


@dataclass(frozen=True, eq=False)
class PairFilter:
    """Without it, a stack of n different records would cost n² pairs, and soon be refused."""

    counter: VoteCounter
    is_reference: Mask

    def narrowed(self, candidates: CandidatePairs) -> list[PairsToJudge]:
        """Every pair of the candidates that could match or go to review, once, and few others."""
        parts = candidates.except_among(self.is_reference)
        return [todo for part in parts for todo in self._narrowed(part)]

    def _narrowed(self, candidates: CandidatePairs) -> list[PairsToJudge]:
        sparse, crowded = candidates.by_crowding()
        narrowed = [PairsToJudge(sparse)]
        for codes in self.counter.implied_keys:
            if len(crowded.left):
                sparse, crowded = crowded.with_equal_or_blank(codes).by_crowding()
                narrowed.append(PairsToJudge(sparse))
        for done, codes in enumerate(self._sufficient_keys if len(crowded.left) else []):
            narrowed.append(PairsToJudge(crowded.with_equal(codes), self._sufficient_keys[:done]))
        return narrowed

    @cached_property
    def _sufficient_keys(self) -> list[Ints]:
        """A code per row for each set of exact votes that could carry a pair to `review`.

        If two of three votes are needed, a pair must be equal in one of three pairs of fields.
        """
        rule = self.counter.rule
        exact = sorted(self.counter.exact_voters, key=lambda voter: -voter.vote.weight)
        weights = [voter.vote.weight for voter in exact]
        needed = rule.review - (rule.top_score - sum(weights)) - 2 * ROUNDING
        for most in range(len(exact), -1, -1):
            sets = list(islice(_sets_reaching(needed, weights, 0, most), _MOST_KEYS + 1))
            if len(sets) <= _MOST_KEYS:
                break
        count = len(self.is_reference)
        codes = [v.values.codes[:count] + (v.vote.both_blank == "agrees") for v in exact]
        keys = []
        for votes in sets:
            columns = [np.zeros(count, np.int32), *(codes[vote] for vote in votes)]
            keys.append(np.where(np.minimum.reduce(columns) < 0, -1, combine(*columns)))
            checkpoint()
        return keys


def _sets_reaching(
    needed: float, weights: list[float], start: int, most: int
) -> Iterator[tuple[int, ...]]:
    """The sets of votes from `start` on that just reach `needed`, cut off after `most` votes."""
    if needed <= 0 or not most:
        yield ()
        return
    for vote in range(start, len(weights)):
        if sum(weights[vote:]) < needed:
            return
        for rest in _sets_reaching(needed - weights[vote], weights, vote + 1, most - 1):
            yield (vote, *rest)
