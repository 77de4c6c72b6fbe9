"""The votes of `MATCH_FIELDS`, counted between features of the two vintages."""

from dataclasses import replace

import numpy as np

from ...data.arrays import Floats, Ints, Mask, Objects, combine, matching_rows
from ...data.table import Table, stacked
from ...geometry.box_search import check_pair_count
from ...rules.rule import Rule, Spatial, Vote
from ...rules.vote_counting import VoteCounter
from ...rules.voters import ROUNDING, FieldVoter
from .base import Measure, Pairs, pair_codes

MAX_VOTED_PAIRS = 5_000_000
_FEW = 5  # candidates for each feature, up to which their places need not be searched


class Votes:
    """False where there are no votes. Pairs are features, with the distances between them."""

    def __init__(self, measure: Measure) -> None:
        features, options = measure.features, measure.options
        self._measure, self._votes = measure, tuple(map(_for_two_vintages, options.match_fields))
        self._rows = features.rows + features.first_new * features.is_new
        if not self._votes:
            return
        layers = (side.delivery.table for side in (features.previous, features.current))
        names = options.voting_fields
        table = stacked(
            [Table(tuple(layer[name].renamed(name) for name in names)) for layer in layers]
        )
        weights = [vote.weight for vote in self._votes if vote.weight]
        score = options.match_score or sum(weights)
        rule = Rule(
            "MATCH_FIELDS", "", (), Spatial("dwithin"), self._votes, score, min(score, *weights), ()
        )
        self._counter = VoteCounter(rule, table, lambda: measure.positions[np.argsort(self._rows)])

    def __bool__(self) -> bool:
        return bool(self._votes)

    @property
    def signatures(self) -> Ints:
        """By feature; equal for those that are equal in all that the votes compare."""
        return self._counter.signature[self._rows]

    def candidates(self, members: Ints, reach: float) -> tuple[Pairs, Mask]:
        """Pairs of `members` that include all within `reach` whose votes agree.

        Of those in one stack that have the same values, one stands for all, and cannot be linked.
        The mask, by feature, is true for such a one.
        """
        measure, stacks = self._measure, self._measure.stacks
        members = members[self.agree(members, members, np.zeros(len(members)))]  # not the blank
        alike = combine(stacks[members], self.signatures[members])
        _, first, counts = np.unique(alike, return_index=True, return_counts=True)
        members, repeated = members[first], np.zeros(len(stacks), bool)
        repeated[members] = counts > 1
        is_new, blocks = measure.features.is_new[members], self._blocks(members)
        old, new = members[~is_new], members[is_new]
        sought, held = blocks[~is_new], blocks[is_new]
        if _match_count(sought, held) > _FEW * len(members):  # so look in each stack nearby
            around = measure.around(*measure.stacks_of(members), reach)
            check_pair_count(_match_count(around.old, stacks[old]), len(members))
            rows, own = matching_rows(around.old, stacks[old])
            old, sought = old[own], pair_codes(around.new[rows], sought[own])
            held = pair_codes(stacks[new], held)
            check_pair_count(_match_count(sought, held), len(members), MAX_VOTED_PAIRS)
        left, right = matching_rows(sought, held)
        return Pairs.joined([Pairs.apart(old[left], new[right])]), repeated

    def _blocks(self, members: Ints) -> Ints:
        """Equal for those that are equal in each exact vote that MATCH_SCORE cannot do without."""
        rule = self._counter.rule
        needed = (
            voter.values.codes[self._rows[members]]
            for voter in self._counter.voters
            if isinstance(voter, FieldVoter)
            and voter.vote.compare == "exact"
            and rule.top_score - voter.vote.weight < rule.auto_match - ROUNDING
        )
        return combine(np.zeros(len(members), np.int32), *needed)

    def agree(self, old: Ints, new: Ints, distances: Floats) -> Mask:
        """Whether the votes reach MATCH_SCORE, and a field is among those that agree."""
        agree = self._counter.judge(self._rows[old], self._rows[new], distances).match
        results = self._counter.results(
            self._rows[old[agree]], self._rows[new[agree]], distances[agree]
        )
        on_fields = [r.agrees for v, r in zip(self._votes, results, strict=True) if v.field]
        agree[agree] = np.any(on_fields, axis=0)
        return agree

    def conflict(self, old: Ints, new: Ints, distances: Floats, *on_conflict: str | None) -> Mask:
        """Whether a vote conflicts whose `on_conflict` is one of these."""
        found = np.zeros(len(old), bool)
        if any(vote.on_conflict in on_conflict for vote in self._votes):
            results = self._counter.results(self._rows[old], self._rows[new], distances)
            for vote, result in zip(self._votes, results, strict=True):
                found |= result.conflicts & (vote.on_conflict in on_conflict)
        return found

    @property
    def can_forbid(self) -> bool:
        return any(vote.on_conflict for vote in self._votes)

    def explain(self, old: Ints, new: Ints, distances: Floats) -> Objects:
        return self._counter.explain(self._rows[old], self._rows[new], distances)


def _for_two_vintages(vote: Vote) -> Vote:
    """A limit on how many features may hold a value is meant for one, and is counted in both."""
    count, holders = vote.max_count, vote.max_holders
    return replace(vote, max_count=count and 2 * count, max_holders=holders and 2 * holders)


def _match_count(left: Ints, right: Ints) -> int:
    """How many pairs `matching_rows` would give."""
    right = np.sort(right)
    return int(np.sum(np.searchsorted(right, left, "right") - np.searchsorted(right, left)))
