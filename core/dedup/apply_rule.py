"""One rule, applied to what the rules before it left."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints
from ..data.progress import phase
from ..geometry.reprojector import Reprojector
from ..rules.rule import Rule
from ..rules.vote_counting import VoteCounter
from .grouping import grouped
from .merge import Merge, merge
from .pair_search import PairSearch
from .reasons import Doubts, doubts
from .records import Records


@dataclass(frozen=True, eq=False)
class AppliedRule:
    """What one rule merged and left for review. Records are rows of the delivery."""

    counter: VoteCounter
    merge: Merge
    partners: Ints  # for each absorbed record, one that it matches
    in_review: Ints  # the records that the rule could not settle
    cases: Ints  # for each of those, a number that is equal within one case
    doubts: Doubts  # and why it is there
    pairs_compared: int
    pairs_matched: int

    @property
    def rule(self) -> Rule:
        return self.counter.rule


def apply_rule(records: Records, rule: Rule, rows: Ints, reprojector: Reprojector) -> AppliedRule:
    """Find the pairs among `rows`, judge them, group them, and merge each group that is sure."""
    with phase(0.4, f'Finding candidates for "{rule.name}"'):
        search = PairSearch(records, rule, rows)
        search.blocks.refuse_too_large(rows)
        search.refuse_too_many()
    with phase(0.45, "Comparing pairs"):
        grouping = grouped(search)
    with phase(0.15, "Merging"):
        merged = merge(records, rule, grouping.survivor, reprojector)
        best_copies = search.stands_for[merged.absorbed]
        is_copy = best_copies != merged.absorbed
        in_review = np.flatnonzero(grouping.case >= 0)
        return AppliedRule(
            search.counter,
            merged,
            np.where(is_copy, best_copies, grouping.matches.partner[merged.absorbed]),
            in_review,
            grouping.case[in_review],
            doubts(search, grouping, in_review),
            grouping.pairs_compared,
            grouping.pairs_matched,
        )
