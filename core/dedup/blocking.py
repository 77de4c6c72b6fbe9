"""Blocking: records with different keys are never compared."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, combine
from ..data.errors import FeatureIdentityError
from ..data.table import Table
from ..data.text import Coded
from ..rules.normalizers import normalized
from ..rules.rule import Rule


@dataclass(frozen=True, eq=False)
class Blocks:
    """The block of every row of a table. `parts` has the normalized values of each key."""

    rule: Rule
    parts: tuple[Coded, ...]
    codes: Ints  # from 0, for every row. Blank keys form a block like any other

    @classmethod
    def of(cls, table: Table, rule: Rule) -> "Blocks":
        parts = tuple(normalized(table[key.field], key.normalize) for key in rule.blocking_key)
        if len(parts) > 1:
            return cls(rule, parts, combine(*(part.codes for part in parts)))
        return cls(rule, parts, parts[0].codes + 1 if parts else np.zeros(len(table), np.int32))

    def label(self, row: int) -> str:
        """The key of this row's block, in words."""
        values = (part.values(np.array([row]))[0] for part in self.parts)
        return ", ".join(
            f'{key.field} = "{value[:80]}"' if value else f"{key.field} blank"
            for key, value in zip(self.rule.blocking_key, values, strict=True)
        )

    def refuse_too_large(self, rows: Ints) -> None:
        sizes = np.bincount(self.codes[rows], minlength=1)
        if not self.parts or sizes.max() <= self.rule.max_block_size:
            return
        blocks, first = np.unique(self.codes[rows], return_index=True)
        label = min(map(self.label, rows[first[sizes[blocks] == sizes.max()]]))
        raise FeatureIdentityError(
            "DUP_BLOCK_TOO_LARGE",
            f'In the rule "{self.rule.name}", the block {label} holds {sizes.max():,} records, '
            f"over the max_block_size of {self.rule.max_block_size:,}. Fill in or refine the "
            "blocking key, raise max_block_size, or use no blocking key at all.",
        )
