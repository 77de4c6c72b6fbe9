"""Tables on their way to and from a spreadsheet program."""

import re
from dataclasses import replace

from ..core.data.errors import FeatureIdentityError, some_of
from ..core.data.progress import warn
from ..core.data.spreadsheet import guarded, unguarded
from ..core.data.table import Column, Table
from .location import Location

_TEXT_FILES = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods")


def require_plain_text(location: Location, encoding: str) -> None:
    """QGIS would read on, with a question mark for a strange letter and nothing after a NUL."""
    path = location.path
    if not (
        path and path.is_file() and location.suffix in _TEXT_FILES and encoding.upper() == "UTF-8"
    ):
        return
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'The encoding of {location} is not UTF-8. Save it as "CSV UTF-8", or load it in '
            "QGIS and set its encoding in the layer's properties.",
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'Line {line} of {location} holds a NUL character. Remove it, or save as "CSV UTF-8".',
        )


def for_sheet(table: Table, location: Location, output: str, exact: bool) -> Table:
    """In a CSV file, nothing but an apostrophe stops a spreadsheet from running a text."""
    if location.suffix not in _TEXT_FILES:
        return table
    safe = guarded(table)
    if not exact:
        return safe
    pairs = zip(table.columns, safe.columns, strict=True)
    risky = [own.name for own, other in pairs if own.name != other.name or _differ(own, other)]
    if risky:
        warn(
            f"In {output}, {some_of(risky)} holds text that a spreadsheet would run as a formula. "
            "It was written unchanged. For a spreadsheet, write XLSX instead."
        )
    return table


def _differ(own: Column, other: Column) -> bool:
    return own.values is not other.values and bool((own.values != other.values).any())


def as_written(table: Table, location: Location) -> Table:
    """One of our own tables, less what the trip through a spreadsheet added."""
    if location.suffix not in _TEXT_FILES + _WORKBOOKS:
        return table
    return _unaliased(unguarded(with_header(table)))


def _unaliased(table: Table) -> Table:
    """QGIS can export a field under its alias: "Case ID" for case_id."""
    columns = []
    for column in table.columns:
        name = "_".join(column.name.split())
        columns.append(column.renamed(name) if table.find(name) is None else column)
    return replace(table, columns=tuple(columns))


def with_header(table: Table) -> Table:
    """GDAL takes the header of a sheet for data if all the cells below it are text too."""
    if not len(table) or not all(re.fullmatch(r"Field\d+|field_\d+", n) for n in table.names):
        return table
    names = [column.text.values(slice(1))[0] or column.name for column in table.columns]
    rows = table.take(slice(1, None))
    return replace(rows, columns=tuple(map(Column.renamed, rows.columns, names)))
