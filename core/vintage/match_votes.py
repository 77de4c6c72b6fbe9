"""The votes of `MATCH_FIELDS`, counted between features of the two vintages."""

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects
from ..data.table import Table, stacked
from ..rules.rule import Rule, Spatial
from ..rules.vote_counting import VoteCounter
from .features import Features
from .options import MatchOptions


class Votes:
    """False where there are no votes. Pairs are features, with the distances between them."""

    def __init__(self, features: Features, options: MatchOptions) -> None:
        self._votes = votes = options.match_fields
        self._rows = features.rows + features.first_new * features.is_new
        if not votes:
            return
        names = list(dict.fromkeys(vote.field for vote in votes if vote.field))
        layers = (side.delivery.table for side in (features.previous, features.current))
        table = stacked(
            [Table(tuple(layer[name].renamed(name) for name in names)) for layer in layers]
        )
        score = options.match_score or sum(vote.weight for vote in votes)
        least = min(score, *(vote.weight for vote in votes if vote.weight))
        rule = Rule("MATCH_FIELDS", "", (), Spatial("dwithin"), votes, score, least, ())
        self._counter = VoteCounter(rule, table)

    def __bool__(self) -> bool:
        return bool(self._votes)

    @property
    def signatures(self) -> Ints:
        """By feature; equal for those that are equal in all that the votes compare."""
        return self._counter.signature[self._rows]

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
