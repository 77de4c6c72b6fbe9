"""Skipping the pairs of a crowd that the rule's exact votes are bound to turn down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ..data.arrays import Ints, combine
from ..data.progress import checkpoint
from ..data.table import Table
from ..rules.normalizers import normalized
from ..rules.vote_counting import VoteCounter
from ..rules.voters import ROUNDING
from .candidate_pairs import CandidatePairs, Pairs

_MOST_QUORUMS = 24


@dataclass(frozen=True, eq=False)
class Errand:
    """Meetings to go through, less the pairs that an earlier errand has brought."""

    meetings: CandidatePairs
    done: Sequence[Ints] = ()  # pairs that share one of these codes

    def pairs(self, share: float = 0.0) -> Iterator[Pairs]:
        for left, right, distance in self.meetings.pairs(share):
            fresh = np.ones(len(left), bool)
            for codes in self.done:
                fresh &= (codes[left] != codes[right]) | (codes[left] < 0)
            yield left[fresh], right[fresh], distance[fresh]


@dataclass(frozen=True, eq=False)
class Shortcuts:
    ballot: VoteCounter
    table: Table

    def errands(self, meetings: CandidatePairs) -> list[Errand]:
        """Every pair of the meetings that could match or go to review, once, and few others."""
        calm, crowded = meetings.by_crowding()
        errands = [Errand(calm)]
        for codes in self.ballot.implied_keys:
            if len(crowded.left):
                calm, crowded = crowded.sharing_or_blank(codes).by_crowding()
                errands.append(Errand(calm))
        for done, codes in enumerate(self._quorums if len(crowded.left) else []):
            errands.append(Errand(crowded.sharing(codes), self._quorums[:done]))
        return errands

    @cached_property
    def _quorums(self) -> list[Ints]:
        """A code per row for each set of exact votes that could carry a pair to `review`.

        If two of three votes are needed, a pair must be equal in one of three pairs of fields.
        """
        rule = self.ballot.rule
        exact = [vote for vote in rule.agreement if vote.field and vote.compare == "exact"]
        exact.sort(key=lambda vote: -vote.weight)
        weights = [vote.weight for vote in exact]
        needed = rule.review - (rule.top_score - sum(weights)) - 2 * ROUNDING
        for most in range(len(exact), -1, -1):
            sets = list(islice(_sets_reaching(needed, weights, 0, most), _MOST_QUORUMS + 1))
            if len(sets) <= _MOST_QUORUMS:
                break
        codes = [
            normalized(self.table[str(vote.field)], vote.normalize).codes
            + (vote.both_blank == "agrees")
            for vote in exact
        ]
        quorums = []
        for votes in sets:
            columns = [np.zeros(len(self.table), np.int32), *(codes[vote] for vote in votes)]
            quorums.append(np.where(np.minimum.reduce(columns) < 0, -1, combine(*columns)))
            checkpoint()
        return quorums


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
