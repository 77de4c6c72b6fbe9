"""Tables on their way to and from a spreadsheet program or a CSV file.

A spreadsheet runs text that looks like a formula, and strips zeros from identifiers. This guards
what goes out, and undoes what can be undone in what comes back.
"""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .arrays import factorize
from .progress import chunks
from .table import Column, Kind, Table
from .text import apply, as_text

TEXT_FILES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xls", ".ods")
# Apostrophes are matched too, so that a value which starts with one survives the round trip.
_FORMULA = re.compile(r"'*\s*([=+\-@]|of:=)")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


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
    """Write the guarded attributes as UTF-8, with NULL as an empty cell and true as 1."""
    safe = guarded(table)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(safe.names)
        for rows in chunks(len(safe)):
            writer.writerows(zip(*(_cells(c.take(rows)) for c in safe.columns), strict=True))


def _cells(column: Column) -> list[Any]:
    spelling: Any = {Kind.REAL: as_text, Kind.BINARY: as_text, Kind.BOOLEAN: int}
    if (spelt := spelling.get(column.field.kind)) is None:
        return column.tolist()
    return [None if value is None else spelt(value) for value in column.tolist()]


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
