"""A source's fields over the years: which were renamed, which are made anew, and what changed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..data.arrays import Ints, Mask, Objects, objects
from ..data.progress import checkpoint
from ..data.table import Column, Table
from ..vintage.outputs.changed_fields import differing
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.settings.made_anew import made_anew
from ..vintage.settings.renamed_fields import under_new_names
from ..vintage.settings.rules import stored_options
from .history import History, Layer, Vintage

_SAMPLE = 1000  # features, from which an older format's fields made anew are worked out


class EraFields:
    """The fields of each of a register's `eras`, under the names that they have today."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._renames = [stored_options(era[0].report).renamed_fields for era in history.eras[1:]]

    def renamed(self, layer: Layer, era: int) -> Layer:
        """Features of this era, without row keys, nor a column that repeats their identifier."""
        table = layer.table.content
        if layer.identified() is layer.table:
            table = replace(
                table, columns=tuple(c for c in table.columns if c.name != STABLE_ID.name)
            )
        for pairs in self._renames[era:]:
            table = under_new_names(
                table, [pair for pair in pairs if table.find(pair[0]) is not None]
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
        old, new = (self._history.versions([each], ids).layer for each in (previous, vintage))
        return made_anew(old.table, new.table)


def changed_values(
    tables: Sequence[Table], old: Ints, new: Ints, positions: Ints, fields: EraFields
) -> Objects:
    """For each pair of rows, the names of the fields that differ, comma-separated, or "".

    Rows are numbered through `tables`, end to end. `positions` has the vintage of each `new` row.
    A field that a table lacks is blank in it.
    """
    offsets = np.cumsum([0, *map(len, tables)])
    old_table, new_table = (np.searchsorted(offsets, rows, "right") - 1 for rows in (old, new))
    changed = np.full(len(old), "", object)
    for a, b in set(zip(old_table.tolist(), new_table.tolist(), strict=True)):
        here = np.flatnonzero((old_table == a) & (new_table == b))
        rows = old[here] - offsets[a], new[here] - offsets[b]
        for name, before, after in _counterparts(tables[a], tables[b]):
            differs = here[differing(before, after, *rows)]
            if len(differs):
                changed[differs[~fields.is_made_anew(name, positions[differs])]] += f",{name}"
            checkpoint()
    return objects(names[1:] for names in changed)


def _counterparts(previous: Table, current: Table) -> list[tuple[str, Column, Column]]:
    """Each field of either table with its column in both, sorted by name."""

    def column_like(column: Column, table: Table) -> Column:
        own = table.find(column.name)
        return Column.filled(column.field, None, len(table)) if own is None else own

    dropped = [column for column in previous.columns if current.find(column.name) is None]
    return [
        (column.name, column_like(column, previous), column_like(column, current))
        for column in sorted([*current.columns, *dropped], key=lambda each: each.name.casefold())
    ]
