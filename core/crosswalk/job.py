"""Moving a downstream table to the new identifiers, without losing its totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Floats, Ints, Mask, combine, factorize, ranges
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, warn
from ..data.spreadsheet import numbers, require_headed
from ..data.table import Column, Field, Kind, Table
from ..data.text import Coded
from ..register.register_columns import APPLIED_FIELDS, UNRESOLVED_FIELDS
from ..vintage.events import AMBIGUOUS, RETIRED
from .read_crosswalk import Links

UNKNOWN = "unknown"
_TINY = 1e-12  # makes a plain mean where the links have no area in common


@dataclass(frozen=True, eq=False)
class Applied:
    moved: Table
    unresolved: Table


@dataclass(frozen=True, eq=False)
class _Moves:
    """A move takes one input row along one link, to one output row."""

    row: Ints
    link: Ints
    target: Ints
    count: int  # of output rows

    def total(self, amounts: Floats) -> Floats:
        """Per output row, NaN if nothing reached it. Added in one order, however rows came."""
        known = np.flatnonzero(~np.isnan(amounts))
        known = known[np.argsort(amounts[known])]
        totals = np.bincount(self.target[known], amounts[known], self.count)
        return np.where(np.bincount(self.target[known], minlength=self.count), totals, np.nan)


def apply_crosswalk(
    table: Table,
    id_field: str,
    crosswalk: Table,
    sum_fields: Sequence[str] = (),
    mean_fields: Sequence[str] = (),
) -> Applied:
    """Move `table` from the predecessors in its `id_field` to their successors.

    `moved` has a row for each successor. `unresolved` has the rows, or shares of rows, that have
    none, so each sum in `table` equals that of the two together. A blank value is no zero.
    """
    identifier, *measures = require_headed(table, [id_field, *sum_fields, *mean_fields])
    _require_distinct([identifier, *measures])
    values = {column.name: numbers(column, "INPUT", ours=False) for column in measures}
    summed = [column.name for column in measures[: len(sum_fields)]]
    links = Links.read(crosswalk, bool(sum_fields), bool(mean_fields))
    places = links.places(identifier.text.values())
    ambiguous = np.append(links.ambiguous, False)[places]

    # Each row goes along each link of its predecessor.
    rows = np.flatnonzero((places >= 0) & ~ambiguous)
    counts = np.bincount(links.predecessor)[places[rows]]
    row, link = (
        np.repeat(rows, counts),
        ranges(np.searchsorted(links.predecessor, places[rows]), counts),
    )
    ends = links.successor[link] == ""
    lost = np.where((places < 0) | ambiguous, 1.0, 0.0)
    lost[row[ends]] = links.weight[link[ends]]
    row, link = row[~ends], link[~ends]
    target = Coded(*factorize(links.successor[link])).ranks()
    moves = _Moves(row, link, target, int(target.max(initial=-1)) + 1)

    columns = []
    for column in table.columns:
        if column is identifier:
            names = np.full(moves.count, None)
            names[target] = links.successor[link]
            columns.append(Column.of(Field(column.name), names))
        elif column.name in values:
            amounts = values[column.name][row]
            is_sum = column.name in summed
            shares = links.weight[link] if is_sum else _mean_shares(amounts, moves, links)
            columns.append(Column.of(Field(column.name, Kind.REAL), moves.total(amounts * shares)))
        elif not column.field.row_key:
            columns.append(_carried(column, moves, links))
        checkpoint(1 / len(table.columns))
    moved = Table(tuple(columns), None, table.name).extended(_completeness(moves, links))

    reasons = np.select([places < 0, ambiguous], [UNKNOWN, AMBIGUOUS], RETIRED).astype(object)
    unresolved = _unresolved(table, lost, reasons, {name: values[name] for name in summed})
    if len(unresolved):
        warn(
            f"{len(unresolved):,} of {len(table):,} rows could not be moved, or not wholly: "
            f"{some_of(sorted(set(identifier.text.values(lost > 0))))}. "
            "The output UNRESOLVED says why."
        )
    return Applied(moved, unresolved)


def _require_distinct(columns: Sequence[Column]) -> None:
    names = [column.name for column in columns]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"{some_of(twice)} is named more than once among ID_FIELD, SUM_FIELDS and "
            "MEAN_FIELDS. Give each field one role.",
        )


def _mean_shares(amounts: Floats, moves: _Moves, links: Links) -> Floats:
    """A predecessor counts by its shared area, however many rows it has."""
    known = ~np.isnan(amounts)
    rows_of_link = np.bincount(moves.link, known)[moves.link]
    area = (links.shared_area[moves.link] + _TINY) / np.where(known, rows_of_link, np.nan)
    return area / moves.total(area)[moves.target]


def _carried(column: Column, moves: _Moves, links: Links) -> Column:
    """Another field's value stays with a feature that kept its identifier, if its rows agree."""
    kept: Mask = (links.predecessors[links.predecessor] == links.successor)[moves.link]
    row, target = moves.row[kept], moves.target[kept]
    first = np.unique(combine(target, column.text.codes[row]), return_index=True)[1]
    first = first[np.bincount(target[first])[target[first]] == 1]
    carried = Column.filled(column.field, None, moves.count)
    carried.values[target[first]] = column.values[row[first]]
    carried.null[target[first]] = column.null[row[first]]
    return carried


def _completeness(moves: _Moves, links: Links) -> Table:
    successor = factorize(links.successor)[0]
    unused = np.bincount(moves.link, minlength=len(successor)) == 0
    complete = np.ones(moves.count, bool)
    complete[moves.target] = np.bincount(successor, unused)[successor[moves.link]] == 0
    values = {"source_rows": np.bincount(moves.target, minlength=moves.count), "complete": complete}
    return Table.of(APPLIED_FIELDS, values, moves.count)


def _unresolved(table: Table, lost: Floats, reasons: np.ndarray, sums: dict[str, Floats]) -> Table:
    # A spreadsheet's empty lines are no rows.
    filled = np.any([~column.text.blank for column in table.columns], axis=0)
    rows = (lost > 0) & (filled | (table.geometry is not None))
    columns = tuple(
        Column.of(Field(column.name, Kind.REAL), sums[column.name] * lost)
        if column.name in sums
        else column
        for column in table.columns
    )
    ours = Table.of(UNRESOLVED_FIELDS, {"reason": reasons, "share": lost}, len(lost))
    return replace(table, columns=columns).extended(ours).take(rows)
