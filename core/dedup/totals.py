"""`merge: sum`: each survivor gets the total of the records that it stands for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError, some_of
from ..data.table import Column, Field, Kind, Table
from ..rules.rule import Rule

# Not 1.250, which is a thousand and more in much of the world.
_PLAIN_NUMBER = re.compile(r"(?![+-]?[1-9][0-9]{0,2}\.[0-9]{3}$)[+-]?[0-9]+(\.[0-9]+)?")


def summed_columns(table: Table, rules: Sequence[Rule]) -> list[Column]:
    """The columns that any of the rules sums. `RULE_INVALID` if one holds anything but amounts."""
    columns = list(dict.fromkeys(table.require(n for rule in rules for n in rule.merge.sum)))
    identifiers = {table.find(rule.survivor[-1].prefer) for rule in rules}
    for column in columns:
        if column in identifiers or column.field.row_key:
            raise _refusal(column, "names each record", "Sum another field")
        require_amounts(column)
    return columns


def require_amounts(column: Column) -> None:
    if column.field.kind.numeric:
        return
    if others := sorted(text for text in column.text.distinct if not _PLAIN_NUMBER.fullmatch(text)):
        remedy = "Convert it to a numeric field first, or collect its values"
        raise _refusal(column, f"holds {some_of(others)}", remedy)


def with_totals(column: Column, survivor: Ints) -> Column:
    """The column with each survivor's total. It stays blank where all of its group is."""
    absorbed = np.flatnonzero((survivor != np.arange(len(survivor))) & ~column.text.blank)
    rows = np.union1d(absorbed, survivor[absorbed])
    rows = rows[~column.text.blank[rows]]
    rows = rows[np.argsort(survivor[rows])]
    amounts = zip(survivor[rows].tolist(), map(Decimal, column.text.values(rows)), strict=True)
    # As decimals, 0.1 and 0.2 make 0.3, in any order.
    groups = groupby(amounts, key=lambda pair: pair[0])
    totals = {row: sum((amount for _, amount in own), Decimal()) for row, own in groups}
    kind = column.field.kind
    as_kind = float if kind is Kind.REAL else int if kind.numeric else "{:f}".format
    if kind is Kind.INTEGER and any(abs(total) >= 2**31 for total in totals.values()):
        kind = Kind.BIG_INTEGER
    values, null = column.values.copy(), column.null.copy()
    values[list(totals)], null[list(totals)] = list(map(as_kind, totals.values())), False
    # A total may be wider than the field allows.
    return Column(replace(Field(column.name, kind), alias=column.field.alias), values, null)


def _refusal(column: Column, fault: str, remedy: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "RULE_INVALID", f'The field "{column.name}" cannot be summed: it {fault}. {remedy}.'
    )
