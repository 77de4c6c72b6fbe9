"""Where the table is among the rows of a CSV file or a sheet.

Statistics offices put a title above the headings, labels or units under them, and notes below the
last record. A row is left out only if it is plainly none of the records.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from operator import not_

from .text import as_text

EDGE_ROWS = 200  # the header lies within so many rows of the top, and the notes of the bottom
Row = tuple[int, list[str]]  # its number in the file, and its cells
_FIGURE = re.compile(r"[\s(<>+\u2212$€£-]*[.,]?\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[\s%)+€]*")
_PERIOD = re.compile(r"(\d\d?[./]){0,2}(19|20)\d\d([/-]\d\d){0,2}")
_NO_FIGURE = re.compile(r"\W*(n\W?[ad]|nan|null|none|\w)?\W*", re.IGNORECASE)
_WORDS_IN_A_NOTE = (2, 3, 8)
# Such as "Source: ...", "date :", "# comment", "* provisional", "1) revised", "©", "____", "sep=;".
_REMARK = re.compile(r"[^\W\d][^:]*:(\s|$)|[#*]+\s|#[^\W\d]|\(?\d\)\s|©|[_=`-]{3,}|sep=")


@dataclass(frozen=True)
class Layout:
    """A table's headings, and how it lies in its file."""

    headings: list[str]
    first_number: int  # the rows before this one are the title, the header and its labels
    labels: list[str]  # the first cell of each row of labels that was left out
    first_cells: list[str]  # of the first records, to tell notes from records
    is_named: bool  # whether one of the wanted names is a heading
    agreeing: int  # how many of the first rows have the usual number of cells, if that is over 1

    @classmethod
    def of(cls, top: Sequence[Row], wanted: Sequence[str], drop_labels: bool = True) -> "Layout":
        """From a file's first rows. The header is the one that holds a `wanted` name.

        Without such a row it is the first that is no title. A heading may be blank.
        The wanted name is taken for the code field's, unless the first of them is empty.
        """
        rows = [(number, [cell.strip() for cell in cells]) for number, cells in top]
        rows = [row for row in rows if any(row[1])]
        if not rows:
            return cls([], 0, [], [], False, 0)
        lengths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        named = _named_header(rows, wanted)
        place, code = named or (_first_below_titles(rows), 0)
        code = code if all(wanted[:1]) else 0
        number, headings = rows[place]
        records = rows[place + 1 :]
        if not named and all(_FIGURE.fullmatch(cell) for cell in headings):
            return cls.without_header(top)
        labels = []
        while _is_label_row(headings, records, code, drop_labels):
            (number, cells), *records = records
            headings = _completed(headings, cells)
            labels.append(next(filter(None, cells)))
        first_cells = [cells[0] for _, cells in records[: 1 + len(records) // 4]]
        agreeing = max(lengths.values(), default=0)
        return cls(headings, number + 1, labels, first_cells, bool(named), agreeing)

    @classmethod
    def without_header(cls, top: Sequence[Row]) -> "Layout":
        """Every row is a record."""
        width = max((len(cells) for _, cells in top), default=0)
        full = sum(len(cells) == width > 1 for _, cells in top)
        return cls([""] * width, 0, [], [cells[0] for _, cells in top], False, full)

    @property
    def fit(self) -> tuple[bool, int, int]:
        """Of several ways to split the same lines, the right one has the highest fit."""
        return self.is_named, self.agreeing, len(self.headings)

    def notes(self, bottom: Sequence[Row], any_kind: bool) -> Sequence[Row]:
        """Those of a file's last rows, none of them blank, that are notes below the table.

        Unless notes of `any_kind` are looked for, a blank row must stand above them.
        """
        has_remarks = any(map(_REMARK.match, self.first_cells))
        has_words = any(" " in cell for cell in self.first_cells)
        start = len(bottom)
        # A table that starts in a sheet's second column has its notes there too.
        indent = min((len(list(takewhile(not_, cells))) for _, cells in bottom), default=0)
        bottom = [(number, cells[indent:]) for number, cells in bottom]
        for place in reversed(range(1, len(bottom))):
            number, (first, *others) = bottom[place]
            is_apart = number > bottom[place - 1][0] + 1  # below a blank row
            is_remark = bool(_REMARK.match(first)) and not has_remarks
            # A sentence that is not in quotes falls into several cells, each after ", ".
            is_one_text = bool(first) and all(cell[:1] in ("", " ") for cell in others)
            if not is_remark and (not is_one_text or any(map(_FIGURE.fullmatch, others))):
                break
            # The more a row looks like a record without figures, the more words a note needs.
            needed = _WORDS_IN_A_NOTE[has_words + (not is_apart)]
            is_sentence = len(first.split()) >= needed and len(self.headings) > 1
            is_note = (is_apart or is_one_text) if is_remark else is_sentence
            if is_note and (any_kind or is_apart or not any(map(str.isalnum, first))):
                start = place
        return bottom[start:]


def _extent(cells: list[str]) -> int:
    """How far along the row the last filled cell is."""
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _plain(name: str) -> str:
    """QGIS can export the field case_id under its alias, "Case ID"."""
    return "_".join(as_text(name).casefold().split())


def _named_header(rows: list[Row], wanted: Sequence[str]) -> tuple[int, int] | None:
    """The place of the header among `rows`, and of the code field in it."""
    for name in filter(None, map(_plain, wanted)):
        found = [place for place, (_, cells) in enumerate(rows) if name in map(_plain, cells)]
        if found:
            # A title that holds the name is shorter than the header.
            place = max(found, key=lambda place: _extent(rows[place][1]))
            header = rows[place][1]
            # A record may hold it too: "ID" is Idaho.
            if place <= _first_below_titles(rows) or not _has_figure(header):
                return place, list(map(_plain, header)).index(name)
    return None


def _has_figure(cells: Sequence[str]) -> bool:
    return any(_FIGURE.fullmatch(cell) and not _PERIOD.fullmatch(cell) for cell in cells)


def _first_below_titles(rows: list[Row]) -> int:
    extents = Counter(_extent(cells) for _, cells in rows if sum(map(bool, cells)) > 1)
    if not extents:
        return 0
    width = extents.most_common(1)[0][0]
    return next((place for place in range(len(rows)) if not _is_title(rows, place, width)), 0)


def _is_title(rows: list[Row], place: int, width: int) -> bool:
    """Whether a row that has only titles above it is one too, in a table of `width` columns."""
    cells = rows[place][1]
    is_short = _extent(cells) < width
    if sum(map(bool, cells)) == 1:
        return bool(cells[0]) or is_short
    if _names_groups([cells for _, cells in rows[place : place + 3]], width):
        return True
    # A title may have several cells, if it reads as a remark or a blank row sets it apart.
    block = list(takewhile(lambda row: _extent(row[1]) < width, rows[place:]))
    below = rows[place : place + len(block) + 1]
    is_apart = below[-1][0] - below[0][0] >= len(below)
    is_remark = bool(_REMARK.match(cells[0])) and (is_short or cells[0].endswith(" :"))
    return is_remark or (is_short and is_apart and bool(cells[0]))


def _names_groups(rows: list[list[str]], width: int) -> bool:
    """Whether the first of three rows only names groups of the headings in the second."""
    if len(rows) < 3 or sum(map(bool, rows[0])) > width - 2:
        return False
    _, headings, record = rows
    is_header = len(set(headings) - {""}) == width and not any(map(_FIGURE.fullmatch, headings))
    worded = [
        cell for h, cell in zip(headings, record, strict=False) if not _NO_FIGURE.fullmatch(h)
    ]
    return is_header and sum(bool(_FIGURE.fullmatch(cell)) for cell in worded) > 1


def _is_label_row(headings: list[str], records: list[Row], code: int, any_kind: bool) -> bool:
    """Whether the first of `records` has words where the others have a code and figures.

    Unless labels of `any_kind` are looked for, it must complete a header that has blanks.
    """
    first, *others = [[*cells, *[""] * len(headings)] for _, cells in records] or [[]]
    others = [row for row in others if row[code] and _extent(row) > 1]
    if not others or (not any_kind and (first[code] or all(headings))):
        return False
    columns = list(zip(*others, strict=False))[: len(headings)]
    labels = [
        first[place]
        for place, cells in enumerate(columns)
        if place != code and 2 * sum(bool(_FIGURE.fullmatch(c)) for c in cells) >= len(cells)
    ]
    if not any(first[: code + 1]):
        if not headings[code]:  # here even a year is a label
            return any(labels) and not _has_figure(labels)
        has_words = not all(map(_NO_FIGURE.fullmatch, labels))
        return has_words and not any(map(_FIGURE.fullmatch, labels))
    if any(_FIGURE.fullmatch(label) or _NO_FIGURE.fullmatch(label) for label in labels):
        return False
    # A record whose figures are all words, such as "withheld", still has a code like the others.
    half = 1 + len(others) // 2
    unlike = (all(map(_has_digit, columns[p][:half])) > _has_digit(first[p]) for p in (code, 0))
    return bool(labels) and not _has_digit(first[code]) and any(unlike)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _completed(headings: list[str], labels: list[str]) -> list[str]:
    """Headings that span several columns get each column's label: "2020 male", "2020 female"."""
    spread = list(accumulate(headings, lambda last, own: own or last, initial=""))[1:]
    labels = [*labels, *[""] * len(headings)]
    counts = Counter(wide for wide, label in zip(spread, labels, strict=False) if label)
    return [
        f"{wide} {label}".strip() if label and (not wide or counts[wide] > 1) else own
        for own, wide, label in zip(headings, spread, labels, strict=False)
    ]
