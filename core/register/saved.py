"""Tables as people save them: numbers that came as text, and titles above the header."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import FeatureIdentityError
from ..progress import warn
from ..table import Column, Table
from ..text import apply

_SPACES = " \u00a0\u202f'\u2019"  # these only ever group thousands
_TWO_WAYS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{group}{_SPACES}][0-9]{{3}})+"
    return re.compile(f"[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?")


_WITH_POINT, _WITH_COMMA = _spelling(".", ","), _spelling(",", ".")


def require_headed(table: Table, names: Sequence[str]) -> list[Column]:
    """`Table.require`, with the usual causes where not one of the fields is there."""
    try:
        return table.require(names)
    except FeatureIdentityError as error:
        if any(table.find(name) is not None for name in names):
            raise
        raise FeatureIdentityError(
            "FIELD_MISSING",
            f"{error.message} If the header is not in the first row, delete the lines above it. "
            "If the table is on another sheet, add that sheet to QGIS and give it as a layer.",
        ) from None


def numbers(column: Column, source: str) -> Floats:
    """NaN where blank. The whole column shows whether its decimal mark is a point or a comma."""
    if column.field.kind.dtype is not object:
        return np.where(column.null, np.nan, column.values.astype(float))
    cells = column.text.values()
    spellings = set(cells) - {""}
    no_point, no_comma = (
        {cell for cell in spellings if not way.fullmatch(cell)}
        for way in (_WITH_POINT, _WITH_COMMA)
    )
    if no_point and no_comma:
        faulty = no_point & no_comma or min(no_point, no_comma, key=len)
        raise _refusal(column, source, faulty, "is no number, or not written like the others")
    if not no_point and not no_comma and (unclear := set(filter(_TWO_WAYS.fullmatch, spellings))):
        if any("," in cell for cell in unclear):
            raise _refusal(column, source, unclear, "has either decimals or thousands")
        warn(f'In "{column.name}" of {source}, the point in "{min(unclear)}" is read as decimal.')
    plain = (
        str.maketrans(",", ".", "." + _SPACES) if no_point else str.maketrans("", "", "," + _SPACES)
    )
    return apply(lambda cell: float(cell.translate(plain) or "nan"), cells).astype(float)


def _refusal(column: Column, source: str, faulty: set[str], fault: str) -> FeatureIdentityError:
    row, cell = next(found for found in enumerate(column.text.values()) if found[1] in faulty)
    return FeatureIdentityError(
        "NUMBER_INVALID",
        f'Row {row + 1} of {source} has "{cell[:80]}" in "{column.name}", which {fault}. Write it '
        "like 1234.5, with no unit and no thousands separator, or leave the cell empty.",
    )
