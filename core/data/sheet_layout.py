"""Where the table is among the rows of a CSV file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass

TOP_ROWS = 200  # the headings are looked for among these
Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Layout:
    """A table's headings, and the number of the last row above its records."""

    headings: list[str]
    last_above: int
    is_named: bool  # whether one of the wanted names is a heading

    @classmethod
    def of(cls, top: Sequence[Row], wanted: Sequence[str]) -> "Layout":
        """The header is the first row that holds one of the `wanted` names, else the first row."""
        named = [row for row in top if set(wanted) & set(map(str.strip, row[1]))]
        number, cells = (named or top or [(0, [])])[0]
        return cls([cell.strip() for cell in cells], number, bool(named))

    @property
    def fit(self) -> tuple[bool, int]:
        """Of several ways to split the same lines, the right one has the highest fit."""
        return self.is_named, len(self.headings)
