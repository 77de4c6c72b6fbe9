"""The one reader of CSV files and workbooks. It gives each cell as the text that was typed.

QGIS would read 01234 as 1234, drop the values that do not fit a type that it guessed, and take a
title for the headings.
"""

import csv
import locale
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from charset_normalizer import from_path
from osgeo import gdal

from ...core.data.arrays import Ints
from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.progress import checkpoint, note
from ...core.data.sheet_layout import EDGE_ROWS, Layout, Row
from ...core.data.spreadsheet import TEXT_FILES, WORKBOOKS
from ...core.data.text import as_truth
from ..location import Location
from ..message_capture import capture_messages
from .gdal_table import GdalTable

BETWEEN = "\0"  # joins the cells of a column, which as one text takes a tenth of the memory
_DELIMITERS = ",;\t|"
_ROWS_AT_ONCE = 8192
csv.field_size_limit(2**31 - 1)  # a cell may hold a polygon


@dataclass(frozen=True)
class Cells:
    """A table as text: its headings, each column's cells joined by `BETWEEN`, and row ids."""

    headings: list[str]
    columns: list[str]
    ids: Ints  # the feature id that QGIS gives each record


@dataclass(frozen=True)
class Sheet:
    """A CSV file or a workbook. It holds plain values, so any thread can read it."""

    path: Path
    options: dict[str, str]  # those of a delimited text layer, or GDAL's open options
    encoding: str = ""  # if one was set on the layer
    table: str | int | None = None  # a workbook's sheet, if one was chosen
    first_id: int | None = None  # where QGIS counts records and not lines, the first row's id

    @classmethod
    def of(cls, layer: Any, location: Location, file: GdalTable | None) -> "Sheet | None":
        """None unless the layer shows such a file as it is saved. Call it on the layer's thread."""
        path, provider = location.path, layer.dataProvider()
        if not (path and path.is_file()) or layer.isModified():
            return None
        encoding = "" if provider.encoding() in ("UTF-8", "System") else provider.encoding()
        if file is not None and location.suffix in TEXT_FILES + WORKBOOKS:
            options = dict(option.partition("=")[::2] for option in file.options)
            if location.suffix in WORKBOOKS:
                return cls(path, options, table=file.layer if "|" in layer.source() else None)
            is_headed = any(f.name() != f"field_{n}" for n, f in enumerate(provider.fields(), 1))
            return cls(path, options, encoding, first_id=0 if is_headed else 1)
        options = dict(parse_qsl(urlsplit(layer.source()).query.replace("+", "%2B")))
        is_plain = options.get("type", "csv") == "csv" and options.get("escape", '"') == '"'
        is_plain &= not any(as_truth(options.get(key, "")) for key in ("skipEmptyFields", "xyDms"))
        if layer.providerType() != "delimitedtext" or not is_plain:
            return None
        encoding = options.get("encoding", encoding)
        return cls(path, options, "" if encoding.upper() in ("UTF-8", "SYSTEM") else encoding)

    @property
    def is_workbook(self) -> bool:
        return self.path.suffix.lower() in WORKBOOKS

    def read(self, wanted: Sequence[str], drop_labels: bool, limit: int | None = None) -> Cells:
        """The table under the row that holds one of the `wanted` headings. See `Layout.of`.

        With a `limit`, only so many of the file's rows are read.
        """
        layout, way, encoding = self._find(wanted, drop_labels)
        width, every = len(layout.headings), []
        numbers: list[int] = []
        parts: list[list[str]] = [[] for _ in range(width)]

        def keep(batch: Sequence[Row]) -> None:
            numbers.extend(number for number, _ in batch)
            fitted = (c if len(c) == width else self._fitted(n, c, width) for n, c in batch)
            for part, cells in zip(parts, zip(*fitted, strict=True), strict=False):
                part.append(BETWEEN.join(cells))
            checkpoint(0.005)

        held: list[Row] = []  # the last rows so far, which may turn out to be notes
        with closing(self._rows(way, encoding, strict=True)) as whole:
            rows = islice(whole, limit)
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                every += [number for number, _ in batch]
                held += [
                    (number, cells)
                    for number, cells in batch
                    if number >= layout.first_number
                    and (cells[0].strip() or "".join(cells).strip())
                    and cells != layout.headings
                ]
                keep(held[:-EDGE_ROWS])
                del held[:-EDGE_ROWS]
        notes = layout.notes(held, drop_labels)
        keep(held[: len(held) - len(notes)])
        for what, texts in (("labels", layout.labels), ("notes", [c[0] for _, c in notes])):
            if texts:
                note(f'These rows of "{self.path.name}" are {what}, not records: {some_of(texts)}.')
        ids = np.array(numbers, np.int64)
        if self.first_id is not None:
            ids = np.searchsorted(every, ids) + self.first_id
        return Cells(layout.headings, list(map(BETWEEN.join, parts)), ids)

    def _find(self, wanted: Sequence[str], drop_labels: bool) -> tuple[Layout, Any, str]:
        """The table's layout, its delimiter or its sheet, and a text file's encoding."""
        if self.is_workbook:
            encoding, ways = "", self._sheet_names() if self.table is None else [self.table]
        else:
            own = self.options.get("delimiter", "").replace("\\t", "\t")
            encoding, ways = self._encoding(), list(dict.fromkeys(own + _DELIMITERS))
        said = self.options.get("useHeader") or self.options.get("HEADERS", "")
        layouts = {}
        for way in ways:
            with closing(self._rows(way, encoding)) as rows:
                top = list(islice(rows, EDGE_ROWS))
            is_headless = as_truth(said) is False or said == "DISABLE"
            layouts[way] = (
                Layout.without_header(top) if is_headless else Layout.of(top, wanted, drop_labels)
            )
        way = self._sheet(layouts) if self.is_workbook else max(ways, key=lambda w: layouts[w].fit)
        return layouts[way], way, encoding

    def _sheet(self, layouts: dict[Any, Layout]) -> Any:
        """The only sheet that has the wanted heading, or else the only one that holds a table."""
        named = [name for name, layout in layouts.items() if layout.is_named]
        found = named or [name for name, layout in layouts.items() if layout.agreeing > 1]
        if len(found) > 1:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'"{self.path.name}" has a table on each of the sheets {some_of(found, most=30)}. '
                f'Add one of them to QGIS, or give it as "{self.path.name}|layername={found[0]}".',
            )
        return next(iter(found or layouts))

    def _sheet_names(self) -> list[Any]:
        with self._workbook(0) as (book, _):
            return [book.GetLayer(place).GetName() for place in range(book.GetLayerCount())]

    def _encoding(self) -> str:
        # Excel saves in the code page of the Windows that it runs on.
        own = locale.getpreferredencoding(False)
        page = own if own.startswith("cp") and own != "cp65001" else "cp1252"
        tried = [self.encoding] if self.encoding else ["utf_8", "utf_16", page]
        text = from_path(self.path, cp_isolation=tried, threshold=1).best()
        if text is None:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'"{self.path.name}" is in an unknown encoding. Save it as "CSV UTF-8", or '
                "load it in QGIS and set its encoding there.",
            )
        if (place := str(text).find(BETWEEN)) >= 0:
            line = str(text).count("\n", 0, place) + 1
            raise self._fault(line, 'holds a NUL character. Remove it, or save as "CSV UTF-8"')
        if text.encoding == page and not self.encoding:
            note(f'"{self.path.name}" is not in UTF-8, so it is read as {page}.')
        return "utf_8_sig" if text.encoding == "utf_8" else text.encoding

    def _rows(self, way: Any, encoding: str, strict: bool = False) -> Any:
        return self._rows_of_sheet(way) if self.is_workbook else self._lines(way, encoding, strict)

    def _lines(self, delimiter: str, encoding: str, strict: bool) -> Iterator[Row]:
        skipped = int(self.options.get("skipLines") or 0)
        quote = self.options.get("quote", '"')[0]
        with self.path.open(encoding=encoding, newline="") as stream:
            lines = islice(stream, skipped, None)
            reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, strict=strict)
            number = skipped + 1
            try:
                for cells in reader:
                    if cells:
                        yield number, cells
                    number = skipped + reader.line_num + 1
            except csv.Error:
                raise self._fault(
                    number,
                    "has a quotation mark that does not close its cell. Put the whole cell in "
                    "quotes, and double each quotation mark inside it",
                ) from None

    def _rows_of_sheet(self, sheet: str | int) -> Iterator[Row]:
        with self._workbook(sheet) as (_, layer):
            places = range(layer.GetLayerDefn().GetFieldCount())
            for row in iter(layer.GetNextFeature, None) if places else ():
                yield row.GetFID(), list(map(row.GetFieldAsString, places))

    @contextmanager
    def _workbook(self, sheet: str | int) -> Iterator[tuple[Any, Any]]:
        driver = self.path.suffix[1:].upper()
        as_text = {f"OGR_{driver}_HEADERS": "DISABLE", f"OGR_{driver}_FIELD_TYPES": "STRING"}
        file = GdalTable(str(self.path), driver, sheet, ())
        try:
            with capture_messages(), gdal.config_options(as_text), file.opened() as opened:
                yield opened
        except RuntimeError as fault:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE", f'"{self.path.name}" cannot be read as a workbook: {fault}'
            ) from None

    def _fitted(self, number: int, cells: list[str], width: int) -> list[str]:
        if any(map(str.strip, cells[width:])):
            raise self._fault(
                number,
                f"has {len(cells)} cells under {width} headings. Put a value that holds the "
                "delimiter in quotes, or give each column a heading",
            )
        return [*cells, *[""] * width][:width]

    def _fault(self, number: int, what: str) -> FeatureIdentityError:
        return FeatureIdentityError(
            "INPUT_UNREADABLE", f'Line {number} of "{self.path.name}" {what}.'
        )
