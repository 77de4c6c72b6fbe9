"""One rule, applied to what the rules before it left."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Objects
from ..host import Host
from ..progress import phase
from ..rules.ballot import Ballot
from ..rules.rule import Rule
from .groups import grouped
from .merge import Merge, merge
from .reasons import reasons
from .records import Records
from .search import Search


@dataclass(frozen=True, eq=False)
class Round:
    ballot: Ballot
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


def play(records: Records, rule: Rule, rows: Ints, host: Host) -> Round:
    with phase(0.4, f'Finding candidates for "{rule.name}"'):
        search = Search(records, rule, rows)
        search.blocks.refuse_too_large(rows)
        search.refuse_too_many()
    with phase(0.45, "Comparing pairs"):
        grouping = grouped(search)
    with phase(0.15, "Merging"):
        merged = merge(records, rule, grouping.leader, host)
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
