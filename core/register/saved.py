"""Tables as people save them: numbers that came as text, and titles above the header."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import FeatureIdentityError
from ..table import Column, Table
from ..text import apply, as_text

_TOP_ROWS = 20
_POINT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_COMMA = re.compile(r"[+-]?[0-9]+(,[0-9]+)?([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def require_headed(table: Table, names: Sequence[str]) -> list[Column]:
    """`Table.require`, which also says so if the names are there, but below the first row."""
    if missing := {as_text(name).casefold() for name in names if table.find(name) is None}:
        for column in table.take(slice(_TOP_ROWS)).columns:
            if missing & {cell.casefold() for cell in column.text.distinct}:
                raise FeatureIdentityError(
                    "FIELD_MISSING",
                    f'The header of "{table.name}" is not in its first row. Delete the title or '
                    "empty rows above the field names, and save it again.",
                )
    return table.require(names)


def numbers(column: Column, source: str) -> Floats:
    """NaN where blank. A decimal comma is taken only where it cannot be marking thousands."""
    if column.field.kind.dtype is not object:
        return np.where(column.null, np.nan, column.values.astype(float))
    text = column.text
    spellings = text.distinct[np.unique(text.codes[~text.blank])].tolist()
    faulty = {each for each in spellings if not _POINT.fullmatch(each)}
    comma = all(map(_COMMA.fullmatch, spellings)) and not all(map(_THOUSANDS.fullmatch, faulty))
    if faulty and not comma:
        cells = text.values()
        row = next(row for row, cell in enumerate(cells) if cell in faulty)
        raise FeatureIdentityError(
            "NUMBER_INVALID",
            f'Row {row + 1} of {source} has "{cells[row][:80]}" in "{column.name}", which is no '
            "number, or could be read as two. Write it like 1234.5, with no unit and no "
            "thousands separator, or leave the cell empty.",
        )
    return apply(lambda cell: float(cell.replace(",", ".") or "nan"), text.values()).astype(float)
