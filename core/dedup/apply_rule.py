"""One rule, applied to what the rules before it left."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Objects
from ..data.progress import phase
from ..geometry.reprojector import Reprojector
from ..rules.rule import Rule
from ..rules.vote_counting import VoteCounter
from .duplicate_reasons import reasons
from .grouping import grouped
from .merge import Merge, merge
from .pair_search import Search
from .records import Records


@dataclass(frozen=True, eq=False)
class Round:
    ballot: VoteCounter
    merge: Merge
    partners: Ints  # for each absorbed record, one that it matches
    doubted: Ints  # the records that the rule could not settle
    cases: Ints  # equal for those of one case
    reasons: Objects
    pairs_compared: int
    pairs_matched: int

    @property
    def rule(self) -> Rule:
        return self.ballot.rule


def play(records: Records, rule: Rule, rows: Ints, reprojector: Reprojector) -> Round:
    with phase(0.4, f'Finding candidates for "{rule.name}"'):
        search = Search(records, rule, rows)
        search.blocks.refuse_too_large(rows)
        search.refuse_too_many()
    with phase(0.45, "Comparing pairs"):
        grouping = grouped(search)
    with phase(0.15, "Merging"):
        merged = merge(records, rule, grouping.leader, reprojector)
        stand_ins = search.stands_for[merged.absorbed]
        is_copy = stand_ins != merged.absorbed
        doubted = np.flatnonzero(grouping.case >= 0)
        return Round(
            search.ballot,
            merged,
            np.where(is_copy, stand_ins, grouping.matches.partner[merged.absorbed]),
            doubted,
            grouping.case[doubted],
            reasons(search, grouping, doubted),
            grouping.pairs_compared,
            grouping.pairs_matched,
        )
