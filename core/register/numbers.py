"""Numbers in a table that came as text, as every column of a CSV file does."""

import re

import numpy as np

from ..arrays import Floats
from ..errors import FeatureIdentityError
from ..table import Column
from ..text import apply

_POINT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_COMMA = re.compile(r"[+-]?[0-9]+(,[0-9]+)?([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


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
