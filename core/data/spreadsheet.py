"""Tables on their way to and from a spreadsheet program or a CSV file.

A spreadsheet runs text that looks like a formula, strips zeros from identifiers, and writes numbers
in its user's way. This guards what goes out, and undoes what can be undone in what comes back.
"""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from .arrays import Floats, Objects, factorize
from .errors import FeatureIdentityError, some_of
from .progress import chunks, warn
from .table import Column, Kind, Table
from .text import apply

TEXT_FILES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xls", ".ods")
# Apostrophes are matched too, so that a value which starts with one survives the round trip.
_FORMULA = re.compile(r"'*\s*([=+\-@]|of:=)")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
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
    whole += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""  # lakhs: 1,23,456
    return re.compile(f"[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?")


_WITH_POINT, _WITH_COMMA = _spelling(".", ","), _spelling(",", ".")


def guard(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet would run the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """Without the apostrophe that `guard` added. Any other apostrophe stays."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def guarded(table: Table) -> Table:
    """With `guard` applied to every field name and text value."""
    return _rewritten(table, guard)


def unguarded(table: Table) -> Table:
    """With `unguard` applied to every field name and text value."""
    return _rewritten(table, unguard)


def _rewritten(table: Table, rewrite: Callable[[str], str]) -> Table:
    def rewritten(column: Column) -> Column:
        field = replace(column.field, name=rewrite(column.name))
        if field.kind is not Kind.TEXT:
            return Column(field, column.values, column.null)
        codes, distinct = factorize(column.values)
        texts = apply(lambda text: text and rewrite(text), distinct)
        return Column(replace(field, length=0, origin=None), texts[codes], column.null)

    return replace(table, columns=tuple(map(rewritten, table.columns)))


def write_csv(table: Table, path: Path) -> None:
    """Write the guarded attributes as UTF-8, with NULL as an empty cell."""
    safe = guarded(table)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(safe.names)
        for rows in chunks(len(safe)):
            writer.writerows(zip(*(c.take(rows).tolist() for c in safe.columns), strict=True))


def for_sheet(table: Table, suffix: str, output: str, exact: bool) -> Table:
    """The table to write to a file that ends in `suffix`: guarded, if that is a CSV file.

    An `exact` table is never changed. A warning then names `output` and the fields at risk.
    """
    if suffix not in TEXT_FILES:
        return table
    safe = guarded(table)
    if not exact:
        return safe
    if risky := [
        own.name
        for own, other in zip(table.columns, safe.columns, strict=True)
        if own.name != other.name
        or (own.values is not other.values and (own.values != other.values).any())
    ]:
        warn(
            f"In {output}, {some_of(risky)} holds text that a spreadsheet would run as a formula. "
            "It was written unchanged. For a spreadsheet, write XLSX instead."
        )
    return table


def as_written(table: Table, suffix: str) -> Table:
    """One of our own tables, read from a file that ends in `suffix`, as it was before export."""
    if suffix not in TEXT_FILES + WORKBOOKS:
        return table
    table = unguarded(table) if suffix in WORKBOOKS else table  # a CSV file is, as it is read
    # QGIS can export a field under its alias: "Case ID" for case_id.
    names = ["_".join(name.split()) for name in table.names]
    pairs = zip(table.columns, names, strict=True)
    columns = (c.renamed(name) if table.find(name) is None else c for c, name in pairs)
    return replace(table, columns=tuple(columns))


def as_spreadsheet_number(text: str) -> tuple[str]:
    """What is left of an identifier that a spreadsheet took for a number: 007 and 7.0 are 7."""
    number = re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", text)
    return (f"{number[1]}.{number[2] or ''}" if number else text,)


def numbers(column: Column, source: str, ours: bool = True) -> Floats:
    """A number for each row, NaN where blank. Text is parsed, or refused as `NUMBER_INVALID`.

    `source` names the table in that message. The whole column shows whether its decimal mark is a
    point or a comma. Where it does not, it is a point only in a table that we wrote: `ours`.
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
