"""Where every record of a delivery ended up, and the tables that say so."""

import csv
import io
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby
from typing import TypeVar

import numpy as np

from ..data.arrays import Ints, Objects, objects
from ..data.table import Column, Field, Table
from ..data.text import apply
from ..review.review_cases import Members, Rulings, review_table
from .apply_rule import AppliedRule
from .duplicate_cases import Cases
from .duplicate_columns import (
    ABSORBED_FIELDS,
    COLLECTED,
    IN_REVIEW,
    OUTPUT_FIELDS,
    SURVIVOR,
    UNIQUE,
)
from .merge import Merge, final_survivors
from .records import Records

T = TypeVar("T", Members, Rulings)


@dataclass(frozen=True, eq=False)
class DuplicateOutputs:
    applied_rules: list[AppliedRule]
    cases: Cases
    by_hand: list[Merge]  # for each rule, what people linked in its cases
    undone: tuple[Ints, Members, Rulings]  # the records whose merge a person marked as wrong

    @property
    def merges(self) -> list[Merge]:
        return [applied.merge for applied in self.applied_rules] + self.by_hand

    @property
    def records(self) -> Records:
        """As the last merge left them."""
        return self.by_hand[-1].after

    @cached_property
    def survivor(self) -> Ints:
        """For every row, the record of `OUTPUT` that stands for it."""
        return final_survivors(self.merges)

    @cached_property
    def absorbed(self) -> Ints:
        return np.concatenate([merged.absorbed for merged in self.merges])

    @cached_property
    def absorbed_order(self) -> Ints:
        """The order of `ABSORBED` and `MATCHES`: by survivor, then by absorbed record."""
        ranks = self.records.id_ranks
        return np.lexsort([ranks(self.absorbed), ranks(self.survivor[self.absorbed])])

    def output_table(self) -> Table:
        count = len(self.records)
        kept = self.survivor == np.arange(count)
        status, case_id = np.zeros(count, np.int8), np.full(count, None)
        status[self.survivor[self.absorbed]] = 1
        is_open = ~self.cases.rulings.decided
        status[self.cases.rows[is_open]] = 2
        case_id[self.cases.rows[is_open]] = self.cases.members.case_id[is_open]
        words = objects([UNIQUE, SURVIVOR, IN_REVIEW])[status[kept]]
        ours = Table.of(
            OUTPUT_FIELDS, {"dedup_status": words, "case_id": case_id[kept]}, len(words)
        )
        named = (name for applied in self.applied_rules for name in applied.rule.merge.collect)
        columns = dict.fromkeys(self.records.delivery.table.require(named))
        collected = [self._collected(column).take(kept) for column in columns]
        table = self.records.table.take(kept) if len(self.absorbed) else self.records.table
        return table.extended(replace(ours, columns=(*collected, *ours.columns)))

    def _collected(self, column: Column) -> Column:
        """For each survivor, the distinct values of all that it stands for, as a line of CSV."""
        texts = column.text.map(lambda text: _listed([text])).values(blank=None)
        rows = np.union1d(self.absorbed, self.survivor[self.absorbed])
        rows = rows[column.text.codes[rows] >= 0]
        rows = rows[np.lexsort([column.ranks(rows), self.survivor[rows]])]
        pairs = zip(self.survivor[rows].tolist(), column.text.values(rows), strict=True)
        groups = {
            survivor: list(dict.fromkeys(value for _, value in values))
            for survivor, values in groupby(pairs, key=lambda pair: pair[0])
        }
        texts[list(groups)] = apply(_listed, objects(groups.values()))
        meaning = f"Every {column.name} of the records that it stands for, comma-separated"
        return Column.of(Field(COLLECTED.format(column.name), meaning=meaning), texts)

    def absorbed_table(self) -> Table:
        rows = self.absorbed[self.absorbed_order]
        values = {"survivor_id": self.records.ids(self.survivor[rows])}
        ours = Table.of(ABSORBED_FIELDS, values, len(rows))
        return self.records.delivery.table.take(rows).extended(ours)

    def review_table(self) -> Table:
        """Open cases, decided ones and undone merges: all that the next run needs to know."""
        (rows, members, rulings), cases = self.undone, self.cases
        source = self.records.delivery.table.take(np.concatenate([rows, cases.rows]))
        table = review_table(
            _joined(members, cases.members), _joined(rulings, cases.rulings), source
        )
        names: Objects = table.columns[0].values
        case_id = Column.of(table.columns[0].field, np.where(names == "", np.array(None), names))
        return replace(table, columns=(case_id, *table.columns[1:]))


def _joined(*parts: T) -> T:
    names = [field.name for field in fields(parts[0]) if getattr(parts[0], field.name) is not None]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **columns)


def _listed(values: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue().removesuffix("\r\n")
