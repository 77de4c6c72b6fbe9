"""Numbers that came as text, in the ways that people and spreadsheets write them."""

import re

import numpy as np

from .arrays import Floats, Objects
from .errors import FeatureIdentityError
from .table import Column
from .text import apply

_SPACES = " \u00a0\u202f'\u2019"  # these only ever group thousands
_MINUS = "\u2212"  # as spreadsheets in Nordic languages write it
_TWO_WAYS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NO_NUMBER = (
    "is no number, or not written like the others. Write it like 1234.5, with no unit and no "
    "thousands separator, or leave the cell empty"
)
_UNCLEAR = (
    "has either decimals or thousands. Remove the thousands separators or, if these are decimals, "
    "add a fourth to one of them: 1.2500"
)


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{group}{_SPACES}][0-9]{{3}})+"
    return re.compile(f"[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?")


_WITH_POINT, _WITH_COMMA = _spelling(".", ","), _spelling(",", ".")


def numbers(column: Column, source: str, ours: bool = True) -> Floats:
    """NaN where blank. The whole column shows whether its decimal mark is a point or a comma.

    Where it does not, the mark is a point only in a table that is `ours`, since we wrote it so.
    """
    if column.field.kind.dtype is not object:
        return np.where(column.null, np.nan, column.values.astype(float))
    cells = column.text.map(lambda cell: cell.replace(_MINUS, "-")).values()
    spellings = set(cells) - {""}
    no_point, no_comma = (
        {cell for cell in spellings if not way.fullmatch(cell)}
        for way in (_WITH_POINT, _WITH_COMMA)
    )
    if no_point and no_comma:
        faulty = no_point & no_comma or min(no_point, no_comma, key=len)
        raise _refusal(column, source, cells, faulty, _NO_NUMBER)
    if not no_point and not no_comma:
        unclear = {c for c in spellings if _TWO_WAYS.fullmatch(c) and not (ours and "." in c)}
        if unclear:
            raise _refusal(column, source, cells, unclear, _UNCLEAR)
    plain = (
        str.maketrans(",", ".", "." + _SPACES) if no_point else str.maketrans("", "", "," + _SPACES)
    )
    return apply(lambda cell: float(cell.translate(plain) or "nan"), cells).astype(float)


def _refusal(
    column: Column, source: str, cells: Objects, faulty: set[str], fault: str
) -> FeatureIdentityError:
    row, cell = next(found for found in enumerate(cells) if found[1] in faulty)
    return FeatureIdentityError(
        "NUMBER_INVALID",
        f'Row {row + 1} of {source} has "{cell[:80]}" in "{column.name}", which {fault}.',
    )
