"""A source's fields over the years: which were renamed, which are made anew, and what changed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from ..data.arrays import Ints, Mask, Objects, objects
from ..data.progress import checkpoint
from ..data.table import Column, Table
from ..vintage.outputs.changed_fields import differing
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.settings.made_anew import made_anew
from ..vintage.settings.renamed_fields import Renames, under_new_names
from ..vintage.settings.rules import stored_options
from .history import History, Layer, Vintage

_SAMPLE = 1000  # features, from which renamed fields and those made anew are worked out
_FEWEST_VALUES, _MOST_EDITED = 5, 0.1  # of a field that is taken for renamed


class EraFields:
    """The fields of each of a register's `eras`, under the names that they have today."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._renames = [self._renamed_in(a[-1], b[0]) for a, b in pairwise(history.eras)]

    def renamed(self, layer: Layer, era: int) -> Layer:
        """Features of this era, without row keys, nor a column that repeats their identifier."""
        table = layer.table.content
        if layer.identified() is layer.table:
            table = replace(
                table, columns=tuple(c for c in table.columns if c.name != STABLE_ID.name)
            )
        for pairs in self._renames[era:]:
            table = under_new_names(
                table, tuple(pair for pair in pairs if table.find(pair[0]) is not None)
            )
        return Layer(table, layer.ids)

    def is_made_anew(self, name: str, positions: Ints) -> Mask:
        """For each of these vintages, whether a new value in the field says nothing there.

        Where most exports make a field anew, it says nothing in the others either.
        """
        anew = [position for position, names in self._made_anew.items() if name.casefold() in names]
        if anew and 2 * len(anew) > self._history.vintages[-1].position - anew[0]:
            return np.full(len(positions), len(anew) > 1) | np.isin(positions, anew)
        return np.isin(positions, anew)

    @cached_property
    def _made_anew(self) -> dict[int, set[str]]:
        return {
            vintage.position: {name.casefold() for name in self._made_anew_in(previous, vintage)}
            for previous, vintage in pairwise(self._history.vintages)
        }

    def _made_anew_in(self, previous: Vintage, vintage: Vintage) -> Sequence[str]:
        if vintage.format_version >= 3:
            return vintage.fields_made_anew
        ids = self._history.stored_anew(vintage, _SAMPLE)
        if 2 * len(ids) < min(_SAMPLE, vintage.delivered_count):
            return ()  # most features came again with the same values
        return made_anew(*self._lasting(ids, previous, vintage))

    def _renamed_in(self, previous: Vintage, vintage: Vintage) -> Renames:
        """Those that the commit was told of, and those that the values give away."""
        told = stored_options(vintage.report).renamed_fields
        old, new = self._lasting(self._history.stored_anew(vintage, _SAMPLE), previous, vintage)
        return (*told, *_evident_renames(old, new, {name for pair in told for name in pair}))

    def _lasting(self, ids: list[str], previous: Vintage, vintage: Vintage) -> tuple[Table, Table]:
        """Those of these features that both vintages show, row by row."""
        old, new = (self._history.versions([each], ids).layer for each in (previous, vintage))
        rows = old.rows_of(new.ids)
        return old.table.content.take(rows[rows >= 0]), new.table.content.take(rows >= 0)


def _evident_renames(old: Table, new: Table, known: Collection[str]) -> Renames:
    """A field that went as another came with the same values, and no third has them too."""
    dropped = [c for c in old.columns if new.find(c.name) is None and c.name not in known]
    added = [c for c in new.columns if old.find(c.name) is None and c.name not in known]
    pairs = []
    for before, after in product(dropped, added):
        rows = np.flatnonzero(~before.text.blank | ~after.text.blank)
        is_telling = len(rows) >= _FEWEST_VALUES and len(before.text.distinct) > 1
        if is_telling and differing(before, after, rows, rows).mean() <= _MOST_EDITED:
            pairs.append((before.name, after.name))
    uses = Counter(name for pair in pairs for name in pair)
    return tuple((was, now) for was, now in pairs if uses[was] == uses[now] == 1)


def changed_values(
    tables: Sequence[Table], old: Ints, new: Ints, positions: Ints, fields: EraFields
) -> Objects:
    """For each pair of rows, the names of the fields that differ, comma-separated, or "".

    Rows are numbered through `tables`, end to end. `positions` has the vintage of each `new` row.
    A value in a field that was added is a change. A field that was dropped is none.
    """
    offsets = np.cumsum([0, *map(len, tables)])
    old_table, new_table = (np.searchsorted(offsets, rows, "right") - 1 for rows in (old, new))
    changed = np.full(len(old), "", object)
    for a, b in set(zip(old_table.tolist(), new_table.tolist(), strict=True)):
        here = np.flatnonzero((old_table == a) & (new_table == b))
        rows = old[here] - offsets[a], new[here] - offsets[b]
        for before, after in _counterparts(tables[a], tables[b]):
            name, differs = after.name, here[differing(before, after, *rows)]
            if len(differs):
                changed[differs[~fields.is_made_anew(name, positions[differs])]] += f",{name}"
            checkpoint()
    return objects(names[1:] for names in changed)


def _counterparts(previous: Table, current: Table) -> Iterator[tuple[Column, Column]]:
    """Each field of `current`, sorted by name, after the same field of `previous`."""
    for column in sorted(current.columns, key=lambda each: each.name.casefold()):
        own = previous.find(column.name)
        yield Column.filled(column.field, None, len(previous)) if own is None else own, column
