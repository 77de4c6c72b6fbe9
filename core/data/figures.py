"""Numbers in cells of text, as statistics offices and spreadsheets write them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .errors import FeatureIdentityError
from .table import Column
from .text import Coded, apply

DECIMAL_MARKS = POINT, COMMA = "point", "comma"  # models store the position
_SPACES = " \u00a0\u202f\u2009'\u2019"  # these only ever group thousands
# The minus of spreadsheets in Nordic languages, and the wide digits and signs of East Asian ones.
_AS_ASCII = {0x2212: "-"} | {0xFEE0 + ord(sign): sign for sign in "0123456789+-.,"}
TWO_WAYS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_UNIT = re.compile(r"\s*[%$€£¥]\s*")
_NO_FIGURE = re.compile(
    r"[-\u2010-\u2015.\u00b7\u2026:/*!~?]+"  # dashes, dots and stars
    r"|:\s*[a-z]{1,3}"  # Eurostat's colon, with a flag
    r"|[(\[]?(?:[cdnsuxz]|n[./ ]*[acds]\.?|k\.? ?a\.?|null|nan|none)[)\]]?"
    r"|#(?:n/?[advb]|div/0!|value!|wert!|valeur!|num!|null!)",  # a spreadsheet's errors
    re.IGNORECASE,
)
_MOST_LISTED = 40
_ENOUGH_TO_TELL = 5


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{group}{_SPACES}][0-9]{{3}})+"
    whole += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""  # lakhs: 1,23,456
    return re.compile(f"[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?")


_SPELLINGS = {POINT: _spelling(".", ","), COMMA: _spelling(",", ".")}
_PLAIN = {
    POINT: str.maketrans("", "", "," + _SPACES),
    COMMA: str.maketrans(",", ".", "." + _SPACES),
}


@dataclass(frozen=True, eq=False)
class Cells:
    """A column on its way to being numbers."""

    column: Column
    text: Coded  # blank where a cell says that there is no figure. Empty for a numeric field
    mark: str | None  # the decimal mark, if the column itself shows it
    faulty: frozenset[str]  # cells that are no number, or are not written like the others
    unclear: frozenset[str]  # without a `mark`, the cells that read differently with each

    @classmethod
    def of(cls, column: Column, missing: Collection[str] = ()) -> "Cells":
        """`missing` has further cells that stand for no figure, in lower case."""
        if column.field.kind.dtype is not object:
            return cls(
                column, Coded.of(column.values[:0], column.null[:0]), None, *[frozenset()] * 2
            )

        def cleaned(cell: str) -> str:
            is_missing = _NO_FIGURE.fullmatch(cell) or cell.casefold() in missing
            return "" if is_missing else cell.translate(_AS_ASCII)

        text = _without_unit(column.text.map(cleaned))
        cells = set(text.distinct)
        no_point, no_comma = (
            {cell for cell in cells if not _SPELLINGS[mark].fullmatch(cell)}
            for mark in DECIMAL_MARKS
        )
        if no_point != no_comma:
            mark, faulty = (COMMA, no_comma) if len(no_comma) < len(no_point) else (POINT, no_point)
            return cls(column, text, mark, frozenset(faulty), frozenset())
        unclear = frozenset(filter(TWO_WAYS.fullmatch, cells))
        found = _mark_of_thousands(unclear, cells - unclear - no_point)
        return cls(column, text, found, frozenset(no_point), frozenset() if found else unclear)

    @property
    def are_figures(self) -> bool:
        """Whether the column has numbers, and nothing else but marks for no figure."""
        if self.column.field.kind.dtype is not object:
            return self.column.field.kind.numeric
        return len(self.text.distinct) > 0 and not self.faulty

    def values(self, mark: str | None = None) -> Floats:
        """NaN where blank or faulty. `mark` serves where the column does not show its own."""
        if self.column.field.kind.dtype is not object:
            return np.where(self.column.null, np.nan, self.column.values.astype(float))
        plain = _PLAIN[self.mark or mark or POINT]
        found = apply(
            lambda cell: np.nan if cell in self.faulty else float(cell.translate(plain)),
            self.text.distinct,
        )
        return np.append(found.astype(float), np.nan)[self.text.codes]

    def first_rows(self, cells: Collection[str]) -> list[tuple[int, str]]:
        """The row in which each of these first stands, counted from 1, and how it is written."""
        codes, rows = np.unique(self.text.codes, return_index=True)
        rows = np.sort(rows[[code >= 0 and self.text.distinct[code] in cells for code in codes]])
        return list(zip((rows + 1).tolist(), self.column.text.values(rows), strict=True))


def _without_unit(text: Coded) -> Coded:
    """A spreadsheet saves the sign for percent or money that a whole column is shown with."""
    units = {tuple(map(str.strip, _UNIT.findall(cell))) for cell in text.distinct}
    if len(units) != 1 or len(units.pop()) != 1:
        return text
    return text.map(lambda cell: _UNIT.sub("", cell))


def _mark_of_thousands(unclear: Collection[str], plain: set[str]) -> str | None:
    """A list such as 980, 1,250 and 2,400 has thousands: as decimals, either all would have three
    places, or none would end in 0.
    """
    signs = {cell[-4] for cell in unclear}
    if len(signs) != 1 or len(unclear) < _ENOUGH_TO_TELL or not any(c[-1] == "0" for c in unclear):
        return None
    if plain - {"0"} and all(re.fullmatch(r"[+-]?[0-9]{1,3}", cell) for cell in plain):
        return POINT if signs == {","} else COMMA
    return None


def shared_mark(columns: Iterable[Cells]) -> str | None:
    """The decimal mark of those columns that show one, if they agree."""
    marks = {cells.mark for cells in columns if cells.mark and not cells.faulty}
    return marks.pop() if len(marks) == 1 else None


def no_numbers(columns: Sequence[Cells], source: str) -> str:
    """Sentences that list every cell which is no number, or "" if there is none."""
    found = [(c.column.name, c.first_rows(c.faulty)) for c in columns if c.faulty]
    if not found:
        return ""
    name, ((row, cell), *rest) = found[0]
    found[0] = name, rest
    lists = [
        f'in "{other}", '
        + ", ".join(f'"{text[:80]}" (row {at})' for at, text in cells[:_MOST_LISTED])
        + f" and {len(cells) - _MOST_LISTED:,} more" * (len(cells) > _MOST_LISTED)
        for other, cells in found
        if cells
    ]
    return (
        f'Row {row} of {source} has "{cell[:80]}" in "{name}", which is no number, or is not '
        "written like the others." + f" The same goes for these: {'; '.join(lists)}." * bool(lists)
    )


def two_readings(columns: Sequence[Cells], source: str) -> str:
    """A sentence that shows a cell of each column whose decimal mark is unknown, or ""."""
    found = [(*c.first_rows(c.unclear)[0], c.column.name) for c in columns if c.unclear]
    if not found:
        return ""
    (row, cell, name), *rest = found
    others = ", ".join(f'"{text}" in "{other}"' for _, text, other in rest)
    return (
        f'Row {row} of {source} has "{cell}" in "{name}", which has either decimals or thousands.'
        + f" The same goes for {others}." * bool(rest)
    )


def numbers(column: Column, source: str, ours: bool = True) -> Floats:
    """A number for each row, NaN where blank. Text is parsed, or refused as `NUMBER_INVALID`.

    `source` names the table in that message. The whole column shows whether its decimal mark is a
    point or a comma. Where it does not, it is a point only in a table that we wrote: `ours`.
    """
    cells = Cells.of(column)
    if fault := no_numbers([cells], source):
        raise FeatureIdentityError(
            "NUMBER_INVALID", f"{fault} Write a number like 1234.5, or leave the cell empty."
        )
    if any("," in cell or not ours for cell in cells.unclear):
        raise FeatureIdentityError(
            "NUMBER_INVALID",
            f"{two_readings([cells], source)} Remove the thousands separators or, if these are "
            "decimals, add a fourth to one of them: 1.2500.",
        )
    return cells.values()
