"""What it means for two records to be the same in everything."""

import re

import numpy as np

from ..data.arrays import Ints, combine, factorize
from ..data.table import Column, Table
from ..rules.rule import Rule
from . import predicates
from .records import Records

_ROW_NUMBER = re.compile(r"-?\d+")
_NAMED_BY_FORMAT = "gml_id"  # GML and WFS must give each row a name, so copies differ in it too


def telling_columns(table: Table) -> list[Column]:
    """Every column but the format's own numbering. An `FID` that holds "tree-17" is not that."""

    def numbers_rows(column: Column) -> bool:
        if column.field.kind.numeric or column.name.casefold() == _NAMED_BY_FORMAT:
            return True
        return all(map(_ROW_NUMBER.fullmatch, column.text.distinct))

    return [c for c in table.columns if not (c.field.row_key and numbers_rows(c))]


def identical_rows(records: Records, rule: Rule, rows: Ints) -> tuple[Ints, Ints]:
    """Those of `rows` that may have an identical one; and by row, a code that identical rows share.

    The identifier, and the fields that are meant to differ within a group, play no part.
    """
    if predicates.is_literal(rule.spatial):
        places = factorize(records.delivery.shapes.hashes[rows])[0]
        rows = rows[np.bincount(places)[places] > 1]
    table = records.table
    spared = [*records.identifiers, *rule.merge.fields, rule.one_per_source or ""]
    spared += [step.prefer for step in rule.survivor]
    spared_columns = set(map(table.find, spared))
    alike: Ints = np.zeros(len(rows), np.int32)
    for column in (c for c in telling_columns(table) if c not in spared_columns):
        alike = combine(alike, column.text.codes[rows])
    codes = -1 - np.arange(len(records))
    codes[rows] = alike
    return rows[np.bincount(alike)[alike] > 1], factorize(codes)[0]
