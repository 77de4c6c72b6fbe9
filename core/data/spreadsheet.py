"""What a spreadsheet does to a table: it runs text, strips zeros, and gains a title."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from .arrays import factorize
from .errors import FeatureIdentityError
from .progress import chunks
from .table import Column, Kind, Table
from .text import apply

# Apostrophes are matched too, so that a value which starts with one survives the round trip.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def guard(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet would run the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def guarded(table: Table) -> Table:
    return _rewritten(table, guard)


def unguarded(table: Table) -> Table:
    return _rewritten(table, unguard)


def write_csv(table: Table, path: Path) -> None:
    safe = guarded(table)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(safe.names)
        for rows in chunks(len(safe)):
            writer.writerows(zip(*(c.take(rows).tolist() for c in safe.columns), strict=True))


def _rewritten(table: Table, rewrite: Callable[[str], str]) -> Table:
    def rewritten(column: Column) -> Column:
        field = replace(column.field, name=rewrite(column.name))
        if field.kind is not Kind.TEXT:
            return Column(field, column.values, column.null)
        codes, distinct = factorize(column.values)
        texts = apply(lambda text: text and rewrite(text), distinct)
        return Column(replace(field, length=0, origin=None), texts[codes], column.null)

    return replace(table, columns=tuple(map(rewritten, table.columns)))


def as_spreadsheet_number(text: str) -> tuple[str]:
    """What is left of an identifier that a spreadsheet took for a number: 007 and 7.0 are 7."""
    number = re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", text)
    return (f"{number[1]}.{number[2] or ''}" if number else text,)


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
