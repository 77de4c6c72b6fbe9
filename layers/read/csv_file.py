"""A CSV file's own cells, beside what QGIS makes of them.

QGIS drops the cells that have no heading, the values that do not fit their type, and the records
whose coordinates it cannot read, all without a word.
"""

import codecs
import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ...core.data.arrays import Ints
from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.progress import checkpoint, warn
from ...core.data.spreadsheet import TEXT_FILES
from ...core.data.table import Column, Field, Kind, Table
from ..location import Location
from .gdal_table import GdalTable
from .stored_values import Suspects, is_shown, restored

_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r'"?(#|sep=.\s*$)')
_ROWS_AT_ONCE = 8192
# Options of a delimited text layer that leave the cells as Python's csv module reads them.
_PLAIN_OPTIONS = {"type": "csv", "quote": '"', "escape": '"', "skipEmptyFields": "no"}
csv.field_size_limit(2**31 - 1)  # a cell may hold a polygon


@dataclass(frozen=True)
class CsvFile:
    """Plain values, so any thread can read it."""

    path: Path
    encoding: str
    names: tuple[str, ...]  # of QGIS's fields, in the file's order
    by_gdal: bool  # else it is a delimited text layer
    options: dict[str, str]  # GDAL's open options, or those of the delimited text layer

    @classmethod
    def of(cls, layer: Any, location: Location, file: GdalTable | None) -> "CsvFile | None":
        """None unless the layer shows a local CSV file. Call it on the layer's thread."""
        by_gdal = file is not None and file.driver == "CSV"
        path, provider = location.path, layer.dataProvider()
        if not (path and path.is_file() and (by_gdal or layer.providerType() == "delimitedtext")):
            return None
        if file is not None and location.suffix not in TEXT_FILES:  # it is compressed
            return None
        if file is not None:
            pairs = (option.partition("=") for option in file.options)
            options = {key.upper(): value for key, _, value in pairs}
        else:
            options = dict(parse_qsl(urlsplit(layer.source()).query.replace("+", "%2B")))
        encoding = options.get("encoding") or provider.encoding() or "UTF-8"
        return cls(path, encoding, tuple(provider.fields().names()), by_gdal, options)

    @property
    def is_utf8(self) -> bool:
        return self.encoding.upper() == "UTF-8"

    def require_plain_text(self) -> None:
        """QGIS would read on, with a question mark for a strange letter and nothing after a NUL."""
        if not self.is_utf8:
            return
        try:
            text = self.path.read_bytes().decode()
        except UnicodeDecodeError:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'The encoding of "{self.path.name}" is not UTF-8. Save it as "CSV UTF-8", or load '
                "it in QGIS and set its encoding in the layer's properties.",
            ) from None
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise self._fault(line, 'holds a NUL character. Remove it, or save as "CSV UTF-8"')

    def below_comments(self, name: str) -> Table | None:
        """If lines that start with # stand above the headings, the table below them, as text.

        QGIS takes the first of them for the headings. Otherwise None.
        """
        with self._lines() as lines:
            top = []
            for line in lines:
                top.append(line)
                if line.strip(f"{_DELIMITERS} \r\n") and not _COMMENT.match(line):
                    break
        if len(top) < 2 or not _COMMENT.match(top[0]) or "skipLines" in self.options:
            return None
        delimiter = max(_DELIMITERS, key=lambda each: len(_cells(top[-1], each)))
        last, below = (_cells(line, delimiter) for line in top[-2:])
        # A heading may start with # too.
        skipped = len(top) - (2 if len(last) == len(below) and last[-1] and last[0] else 1)
        if not skipped:
            return None
        with self._lines() as lines:
            reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter)
            names = [heading.strip() for heading in next(reader)]
            rows = [cells for _, cells in self._records(reader, len(names), skipped)]
        columns = (Column.of(Field(n), (row[i] for row in rows)) for i, n in enumerate(names))
        return Table(tuple(columns), None, name)

    @contextmanager
    def cells(self) -> Iterator[tuple[Any, list[str]] | None]:
        """A `csv.reader` at the first record, and each column's field name, or "" if it has none.

        None where QGIS splits the lines in a way that this does not.
        """
        if any(self._option(key, usual) != usual for key, usual in _PLAIN_OPTIONS.items()):
            yield None
            return
        with self._lines() as lines:
            for _ in range(self.skipped):
                next(lines, "")
            reader = (
                csv.reader(lines, delimiter=delimiter) if (delimiter := self.delimiter) else None
            )
            names = list(self.names)
            if reader is not None and self.has_headings:
                headings = [cell.strip() for cell in next(filter(None, reader), [])]
                if not self.by_gdal:  # which makes up fields for cells that have no heading
                    if (shapes := self.options.get("wktField")) in headings:
                        names.insert(headings.index(shapes), "")
                    del names[len(headings) :]
                names += [""] * (len(headings) - len(names))
            yield None if reader is None else (reader, names)

    @property
    def skipped(self) -> int:
        """Lines at the top that the user told QGIS to skip."""
        return int(self.options.get("skipLines") or 0)

    @property
    def has_headings(self) -> bool:
        if self.by_gdal:
            return any(name != f"field_{n}" for n, name in enumerate(self.names, 1))
        return self._option("useHeader", "yes") != "no"

    @property
    def delimiter(self) -> str:
        """The one that QGIS uses, or "" if that is unknown."""
        if not self.by_gdal:
            given = self.options.get("delimiter", ",").replace("\\t", "\t")
            return given if len(given) == 1 else ""
        with self._lines() as lines:
            first = next(lines, "")
        # GDAL does not say which it took, but only the right one gives as many headings as it has.
        usual = _DELIMITERS if self.path.suffix.lower() != ".tsv" else f"\t{_DELIMITERS}"
        return next((d for d in usual if len(_cells(first, d)) == len(self.names)), "")

    def checked(self, table: Table, ids: Ints, whole: bool, edited: frozenset[int]) -> Table:
        """What QGIS read, with the values that it dropped put back. Stray cells are refused.

        `ids` has each row's feature id, and `whole` says that no row was filtered out.
        """
        rows = {feature_id: row for row, feature_id in enumerate(ids.tolist())}
        typed = {c.name: c for c in table.columns if c.field.kind is not Kind.TEXT}
        comma = self.options.get("decimalPoint") == ","
        suspects: Suspects = {name: {} for name in typed}
        dropped, count = [], 0
        with self.cells() as found:
            if found is None:
                return table
            reader, names = found
            shown = [(i, n, typed[n].tolist()) for i, n in enumerate(names) if n in typed]
            known: list[dict[tuple[str, Any], bool]] = [{} for _ in shown]
            records = self._records(reader, len(names), self.skipped)
            for count, (line, cells) in enumerate(records, 1):
                feature_id = count if self.by_gdal else line
                if (row := rows.get(feature_id)) is None:
                    dropped += [line] if any(cells) else []
                    continue
                for (place, name, values), fits in zip(shown, known, strict=True):
                    pair = cells[place].replace(",", ".") if comma else cells[place], values[row]
                    if pair not in fits:
                        fits[pair] = is_shown(typed[name].field.kind, *pair)
                    if not fits[pair] and feature_id not in edited:
                        suspects[name][feature_id] = cells[place]
        if whole and self.by_gdal and count != len(table):
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'"{self.path.name}" has {count:,} records, and QGIS reads {len(table):,}. Put '
                "each cell that holds a quotation mark in quotes, and double that mark.",
            )
        if whole and dropped:
            warn(
                f'QGIS leaves out the lines {some_of(dropped)} of "{self.path.name}", since it '
                "cannot read their coordinates or quotes. They are in no output. Correct them."
            )
        return restored(table, ids, suspects, "row" if self.by_gdal else "line")

    def _records(self, reader: Any, width: int, skipped: int) -> Iterator[tuple[int, list[str]]]:
        """Each record's first line, and its `width` cells."""
        ended = reader.line_num
        for cells in reader:
            line, ended = ended + 1 + skipped, reader.line_num
            if any(map(str.strip, cells[width:])):
                raise self._fault(
                    line,
                    f"has {len(cells)} cells under {width} headings. Put a value that holds "
                    f'"{reader.dialect.delimiter}" in quotes, or give each column a heading. If '
                    "the header is not in the first row, delete the lines above it",
                )
            if cells:
                yield line, cells + [""] * (width - len(cells))
            if not ended % _ROWS_AT_ONCE:
                checkpoint()

    def _option(self, key: str, usual: str) -> str:
        word = self.options.get(key, usual).lower()
        return {"n": "no", "false": "no", "y": "yes", "true": "yes"}.get(word, word)

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            encoding = "utf-8-sig" if self.is_utf8 else codecs.lookup(self.encoding).name
        except LookupError:  # such as "System". Delimiters and quotes are the same in all of them
            encoding = "latin-1"
        with self.path.open(encoding=encoding, errors="replace", newline="") as stream:
            yield stream

    def _fault(self, line: int, what: str) -> FeatureIdentityError:
        return FeatureIdentityError(
            "INPUT_UNREADABLE", f'Line {line} of "{self.path.name}" {what}.'
        )


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), []) or [""]
