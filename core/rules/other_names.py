"""`other_names`: a record's further names, each on a row of its own after the layer's rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..data.arrays import Ints, batches, factorize, objects, ranges
from ..data.table import Column, Field, Table
from ..data.text import apply, as_text
from .rule import OtherNames, Rule

_SEPARATOR = re.compile("[;；؛]")
_PAIRS_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class NameRows:
    """`table` has the fields that vote. Its first rows are the records, under their main names."""

    table: Table
    record: Ints  # for each row of `table`
    counts: Ints  # for each record, how many further names it has
    codes: Ints  # for each record; equal where the further names are

    @classmethod
    def of(cls, table: Table, rule: Rule, survivors: Callable[[], Ints] | None) -> "NameRows":
        """`survivors` gives, for each row, the record that stands for it by now."""
        own = np.arange(len(table), dtype=np.int32)
        counts, codes = np.zeros((2, len(table)), np.int32)
        if rule.other_names is None:
            return cls(table, own, counts, codes)
        main = table[rule.other_names.of]
        survivor = survivors() if survivors and rule.other_names.absorbed else own
        further = _further_names(table, rule.other_names, survivor)
        if not further:
            return cls(table, own, counts, codes)
        counts[list(further)] = list(map(len, further.values()))
        codes[list(further)] = 1 + factorize(objects(further.values()))[0]
        record = np.concatenate([own, np.repeat(own, counts)])
        names = [*main.text.values(blank=None), *chain.from_iterable(further.values())]
        columns = (
            Column.of(Field(main.name), names) if column is main else column.take(record)
            for column in dict.fromkeys(table.require(rule.compared_fields))
        )
        return cls(Table(tuple(columns), name=table.name), record, counts, codes)

    @property
    def has_further(self) -> bool:
        return len(self.record) > len(self.counts)

    def crossed(self, left: Ints, right: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Batches of each name of one record with each of the other: the pair's place, and rows."""
        first_further = len(self.counts) + np.cumsum(self.counts) - self.counts
        widths = self.counts[right].astype(np.int64) + 1
        sizes = (self.counts[left] + 1) * widths
        for part in batches(sizes, _PAIRS_AT_ONCE):
            pairs = np.repeat(np.arange(part.start, part.stop), sizes[part])
            places = np.divmod(ranges(np.zeros_like(sizes[part]), sizes[part]), widths[pairs])
            ours, theirs = (
                np.where(place == 0, rows[pairs], first_further[rows[pairs]] + place - 1)
                for rows, place in zip((left, right), places, strict=True)
            )
            yield pairs, ours, theirs


def _further_names(table: Table, source: OtherNames, survivor: Ints) -> dict[int, tuple[str, ...]]:
    """By ascending row, for the records that have any. Each name is there once, in any case."""
    main, found = table[source.of].text, defaultdict(set)
    absorbed = np.flatnonzero(main.codes != main.codes[survivor])
    for row, name in zip(survivor[absorbed].tolist(), main.values(absorbed), strict=True):
        found[row].add(name)
    if source.field:
        listed = table[source.field].text
        rows = np.flatnonzero(~listed.blank)
        lists = apply(_SEPARATOR.split, listed.values(rows))
        for row, names in zip(survivor[rows].tolist(), lists, strict=True):
            found[row].update(map(as_text, names))
    further = {}
    rows = np.array(sorted(found), np.int64)
    for row, own in zip(rows.tolist(), main.values(rows), strict=True):
        by_spelling = {name.casefold(): name for name in sorted(found[row])}
        if kept := [name for key, name in by_spelling.items() if key not in ("", own.casefold())]:
            further[row] = tuple(kept)
    return further
