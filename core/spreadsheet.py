"""Keeping text as text in a CSV file that someone will open in a spreadsheet."""

import re
from collections.abc import Callable
from dataclasses import replace

from .arrays import factorize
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


def _rewritten(table: Table, rewrite: Callable[[str], str]) -> Table:
    def rewritten(column: Column) -> Column:
        field = replace(column.field, name=rewrite(column.name))
        if field.kind is not Kind.TEXT:
            return Column(field, column.values, column.null)
        codes, distinct = factorize(column.values)
        texts = apply(lambda text: text and rewrite(text), distinct)
        return Column(replace(field, length=0, origin=None), texts[codes], column.null)

    return replace(table, columns=tuple(map(rewritten, table.columns)))
