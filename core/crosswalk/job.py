"""Moving a downstream table to the new identifiers, without losing its totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Floats, Ints, Mask, combine, factorize, ranges
from ..data.errors import FeatureIdentityError, some_of
from ..data.parse_numbers import numbers
from ..data.progress import checkpoint, warn
from ..data.spreadsheet import require_headed
from ..data.table import Column, Field, Kind, Table
from ..data.text import Coded
from ..register.register_columns import APPLIED_FIELDS, UNRESOLVED_FIELDS
from ..vintage.events import AMBIGUOUS, RETIRED
from .weights import Transfer

UNKNOWN = "unknown"
_TINY = 1e-12  # makes a plain mean where the links have no ground in common


@dataclass(frozen=True, eq=False)
class Applied:
    moved: Table
    unresolved: Table


@dataclass(frozen=True, eq=False)
class _Flows:
    """A flow takes one input row along one link, to one output row."""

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
    identifier, *measures = require_headed(table, [id_field, *sum_fields, *mean_fields])
    _require_distinct([identifier, *measures])
    values = {column.name: numbers(column, "INPUT", ours=False) for column in measures}
    summed = [column.name for column in measures[: len(sum_fields)]]
    transfer = Transfer.read(crosswalk, bool(sum_fields), bool(mean_fields))
    places = transfer.places(identifier.text.values())
    ambiguous = np.append(transfer.ambiguous, False)[places]

    rows = np.flatnonzero((places >= 0) & ~ambiguous)
    counts = np.bincount(transfer.owner)[places[rows]]
    row, link = (
        np.repeat(rows, counts),
        ranges(np.searchsorted(transfer.owner, places[rows]), counts),
    )
    ends = transfer.successor[link] == ""
    lost = np.where((places < 0) | ambiguous, 1.0, 0.0)
    lost[row[ends]] = transfer.weight[link[ends]]
    row, link = row[~ends], link[~ends]
    target = Coded(*factorize(transfer.successor[link])).ranks()
    flows = _Flows(row, link, target, int(target.max(initial=-1)) + 1)

    columns = []
    for column in table.columns:
        if column is identifier:
            names = np.full(flows.count, None)
            names[target] = transfer.successor[link]
            columns.append(Column.of(Field(column.name), names))
        elif column.name in values:
            amounts = values[column.name][row]
            is_sum = column.name in summed
            shares = transfer.weight[link] if is_sum else _mean_shares(amounts, flows, transfer)
            columns.append(Column.of(Field(column.name, Kind.REAL), flows.total(amounts * shares)))
        elif not column.field.row_key:
            columns.append(_carried(column, flows, transfer))
        checkpoint(1 / len(table.columns))
    moved = Table(tuple(columns), None, table.name).extended(_account(flows, transfer))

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


def _mean_shares(amounts: Floats, flows: _Flows, transfer: Transfer) -> Floats:
    """A predecessor counts by its shared area, however many rows it has."""
    known = ~np.isnan(amounts)
    rows_of_link = np.bincount(flows.link, known)[flows.link]
    ground = (transfer.ground[flows.link] + _TINY) / np.where(known, rows_of_link, np.nan)
    return ground / flows.total(ground)[flows.target]


def _carried(column: Column, flows: _Flows, transfer: Transfer) -> Column:
    """Another field's value stays with a feature that kept its identifier, if its rows agree."""
    kept: Mask = (transfer.predecessors[transfer.owner] == transfer.successor)[flows.link]
    row, target = flows.row[kept], flows.target[kept]
    first = np.unique(combine(target, column.text.codes[row]), return_index=True)[1]
    first = first[np.bincount(target[first])[target[first]] == 1]
    carried = Column.filled(column.field, None, flows.count)
    carried.values[target[first]] = column.values[row[first]]
    carried.null[target[first]] = column.null[row[first]]
    return carried


def _account(flows: _Flows, transfer: Transfer) -> Table:
    successor = factorize(transfer.successor)[0]
    unused = np.bincount(flows.link, minlength=len(successor)) == 0
    complete = np.ones(flows.count, bool)
    complete[flows.target] = np.bincount(successor, unused)[successor[flows.link]] == 0
    values = {"source_rows": np.bincount(flows.target, minlength=flows.count), "complete": complete}
    return Table.of(APPLIED_FIELDS, values, flows.count)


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
