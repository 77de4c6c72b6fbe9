"""What is known of a rule before any pair is spent: blocks, blanks, stacks and limits."""

from dataclasses import dataclass
from functools import partial
from heapq import nsmallest

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint
from ..dedup.blocking import Blocks
from ..dedup.pair_search import Search
from ..dedup.records import Records
from ..rules.rule import Rule

_NAMED_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class Census:
    count: int
    block_sizes: Ints
    largest_blocks: dict[str, int]
    blanks: dict[str, int]  # by field that the rule names
    unlocated: int
    largest_stack: int  # records in one place
    refusals: tuple[FeatureIdentityError, ...]  # that a run would meet before its first pair
    certain: bool  # the records are the very ones that the rule would see

    @classmethod
    def of(cls, records: Records, rule: Rule, rows: Ints, certain: bool) -> "Census":
        search = Search(records, rule, rows)
        refusals = []
        for check in (partial(search.blocks.refuse_too_large, rows), search.refuse_too_many):
            try:
                check()
            except FeatureIdentityError as error:
                if not error.code.startswith("DUP_"):
                    raise
                refusals.append(error)
        sizes = np.bincount(search.blocks.codes[rows])
        blanks = {}
        for name in rule.named_fields:
            blanks[name] = int(records.table[name].text.blank[rows].sum())
            checkpoint()
        located = rows[search.located[rows]]
        stacks = np.unique(records.places(located, exactly=False), return_counts=True)[1]
        return cls(
            len(rows),
            sizes[sizes > 0],
            _largest(search.blocks, rows, sizes) if rule.blocking_key else {},
            blanks,
            len(rows) - len(located),
            int(stacks.max(initial=0)),
            tuple(refusals),
            certain,
        )


def _largest(blocks: Blocks, rows: Ints, sizes: Ints) -> dict[str, int]:
    """Ties go by the key's text."""
    member = np.zeros(len(sizes), np.int64)
    member[blocks.codes[rows]] = rows
    least = max(1, int(np.sort(sizes)[-_NAMED_BLOCKS:].min(initial=len(rows))))
    large = np.flatnonzero(sizes >= least)
    keys = (part.values(member[large]) for part in blocks.parts)
    best = nsmallest(_NAMED_BLOCKS, zip(-sizes[large], *keys, member[large], strict=True))
    return {blocks.label(row): int(-size) for size, *_, row in best}
