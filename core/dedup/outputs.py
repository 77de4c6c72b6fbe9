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
from ..geometry.reprojector import Reprojector
from ..review.cases import VOTES, Members, Rulings, review_table
from .apply_rule import AppliedRule
from .cases import Cases
from .columns import (
    ABSORBED_FIELDS,
    COLLECTED,
    IN_REVIEW,
    OUTPUT_FIELDS,
    SURVIVOR,
    SURVIVOR_SIDE,
    UNIQUE,
)
from .merge import Merge
from .records import Records
from .reference_layer import shown_as
from .totals import summed_columns, with_totals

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
        return self.records.survivors()

    @cached_property
    def absorbed(self) -> Ints:
        return np.concatenate([merged.absorbed for merged in self.merges])

    @cached_property
    def absorbed_order(self) -> Ints:
        """The order of `ABSORBED` and `MATCHES`: by survivor, then by absorbed record."""
        ranks = self.records.id_ranks
        return np.lexsort([ranks(self.absorbed), ranks(self.survivor[self.absorbed])])

    @cached_property
    def summed(self) -> list[Column]:
        """The input's columns in which survivors get their group's total."""
        rules = [applied.rule for applied in self.applied_rules]
        return summed_columns(self.records.input.table, rules)

    @cached_property
    def merged_input(self) -> Table:
        """Every row of the input with what it took from others, in the input's own field types."""
        table, own = self._filled_input(), np.arange(len(self.records.input))
        survivor = np.where(self.survivor[own] < len(own), self.survivor[own], own)
        totals = {column.name: with_totals(column, survivor) for column in self.summed}
        return replace(table, columns=tuple(totals.get(c.name, c) for c in table.columns))

    def _filled_input(self) -> Table:
        source, merged = self.records.input.table, self.records.table
        if not self.records.reference:
            return merged
        columns = []
        for column in source.columns:
            origin = np.arange(len(source))
            for each in self.merges:
                rows = each.filled_from.get(column.name, origin[:0])
                origin[each.into[np.searchsorted(each.absorbed, rows)]] = origin[rows]
            columns.append(column.take(origin))
        geometry = source.geometry and merged.geometry and merged.geometry.take(slice(len(source)))
        return replace(source, columns=tuple(columns), geometry=geometry)

    def survivor_columns(
        self, declared: tuple[Field, ...], rows: Ints
    ) -> tuple[list[Field], dict[str, Objects]]:
        """The `declared` fields that this run has, and the values that name the rows' survivors."""
        survivors = self.survivor[rows]
        values = {
            "survivor_id": self.records.ids(survivors),
            SURVIVOR_SIDE.name: self.records.sides(survivors),
        }
        return [f for f in declared if f is not SURVIVOR_SIDE or self.records.reference], values

    def output_table(self) -> Table:
        count = len(self.records)
        kept = (self.survivor == np.arange(count)) & ~self.records.is_reference
        status, case_id = np.zeros(count, np.int8), np.full(count, None)
        status[self.survivor[self.absorbed]] = 1
        is_open = self.cases.is_waiting
        waiting = self.survivor[self.cases.rows[is_open]]
        status[waiting] = 2
        case_id[waiting] = self.cases.members.case_id[is_open]
        words = objects([UNIQUE, SURVIVOR, IN_REVIEW])[status[kept]]
        ours = Table.of(
            OUTPUT_FIELDS, {"dedup_status": words, "case_id": case_id[kept]}, len(words)
        )
        named = (name for applied in self.applied_rules for name in applied.rule.merge.collect)
        columns = dict.fromkeys(self.records.delivery.table.require(named))
        lists = [collected(column, self.survivor).take(kept) for column in columns]
        table = (
            self.merged_input.take(kept[: len(self.records.input)], share=0.8)
            if len(self.absorbed)
            else self.records.input.table
        )
        return table.extended(replace(ours, columns=(*lists, *ours.columns)))

    def absorbed_table(self) -> Table:
        rows = self.absorbed[self.absorbed_order]
        ours = Table.of(*self.survivor_columns(ABSORBED_FIELDS, rows), len(rows))
        return self.records.input.table.take(rows).extended(ours)

    def review_table(self, reprojector: Reprojector) -> Table:
        """Open cases, decided ones and undone merges: all that the next run needs to know."""
        (rows, members, rulings), cases = self.undone, self.cases
        records, rows = self.records, np.concatenate([rows, cases.rows])
        if cases.members.added is not None:
            plain = np.zeros(len(members.case_id), bool)
            members = replace(members, context=plain, added=plain)
        source = records.delivery.table.take(rows)
        if records.reference and source.geometry:
            dimension = int(records.input.shapes.dimension.max(initial=0))
            shown = shown_as(source.geometry, records.is_reference[rows], dimension, reprojector)
            source = replace(source, geometry=records.input.table.geometry and shown)
        votes = np.append(np.full(len(members.case_id), None), cases.votes)
        source = source.extended(Table.of([VOTES], {VOTES.name: votes}, len(rows)))
        table = review_table(
            _joined(members, cases.members), _joined(rulings, cases.rulings), source
        )
        names: Objects = table.columns[0].values
        case_id = Column.of(table.columns[0].field, np.where(names == "", np.array(None), names))
        return replace(table, columns=(case_id, *table.columns[1:]))


def collected(column: Column, survivor: Ints) -> Column:
    """For each survivor, the distinct values of all that it stands for, as a line of CSV."""
    texts = column.text.map(lambda text: _listed([text])).values(blank=None)
    absorbed = np.flatnonzero(survivor != np.arange(len(survivor)))
    rows = np.union1d(absorbed, survivor[absorbed])
    rows = rows[column.text.codes[rows] >= 0]
    rows = rows[np.lexsort([column.ranks(rows), survivor[rows]])]
    pairs = zip(survivor[rows].tolist(), column.text.values(rows), strict=True)
    groups = {
        row: list(dict.fromkeys(value for _, value in values))
        for row, values in groupby(pairs, key=lambda pair: pair[0])
    }
    texts[list(groups)] = apply(_listed, objects(groups.values()))
    meaning = f"Every {column.name} of the records that it stands for, comma-separated"
    return Column.of(Field(COLLECTED.format(column.name), meaning=meaning), texts)


def _joined(*parts: T) -> T:
    names = [field.name for field in fields(parts[0]) if getattr(parts[0], field.name) is not None]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **columns)


def _listed(values: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue().removesuffix("\r\n")
