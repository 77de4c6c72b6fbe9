"""The one reader of CSV files and workbooks. It gives each cell as the text that was typed.

QGIS would read 01234 as 1234, drop the values that do not fit a type that it guessed, and take a
title for the headings.
"""

import csv
import locale
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from charset_normalizer import from_path
from osgeo import gdal

from ...core.data.arrays import Ints
from ...core.data.errors import FeatureIdentityError
from ...core.data.progress import checkpoint, note
from ...core.data.sheet_layout import TOP_ROWS, Layout, Row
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
    """A table as text: its headings, each column's cells joined by `BETWEEN`, and row numbers."""

    headings: list[str]
    columns: list[str]
    numbers: Ints  # of each record's first line, or of its row in a sheet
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

    def read(self, wanted: Sequence[str]) -> Cells:
        """The table under the row that holds one of the `wanted` headings."""
        layout, way, encoding = self.find(wanted)
        width, numbers = len(layout.headings), []
        parts: list[list[str]] = [[] for _ in range(width)]
        above, blank = [], []
        with closing(self._rows(way, encoding, strict=True)) as rows:
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                above += [number for number, _ in batch if number <= layout.last_above]
                batch = list(dropwhile(lambda row: row[0] <= layout.last_above, batch))
                blank += [number for number, cells in batch if not any(cells)]
                batch = [row for row in batch if any(row[1])]
                numbers += [number for number, _ in batch]
                fitted = (c if len(c) == width else self._fitted(n, c, width) for n, c in batch)
                for part, cells in zip(parts, zip(*fitted, strict=True), strict=False):
                    part.append(BETWEEN.join(cells))
                checkpoint(0.005)
        ids = found = np.array(numbers, np.int64)
        if self.first_id is not None:
            ids = np.searchsorted(np.sort(np.r_[above, blank, found]), found) + self.first_id
        return Cells(
            layout.headings, [BETWEEN.join(parts.pop(0)) for _ in range(width)], found, ids
        )

    def find(self, wanted: Sequence[str]) -> tuple[Layout, Any, str]:
        """The table's layout, its delimiter or its sheet, and a text file's encoding."""
        if self.is_workbook:
            encoding, ways = "", [self.table or 0]
        else:
            own = self.options.get("delimiter", "").replace("\\t", "\t")
            encoding, ways = self._encoding(), list(own + _DELIMITERS)
        layouts = []
        for way in ways:
            with closing(self._rows(way, encoding)) as rows:
                layouts.append(Layout.of(list(islice(rows, TOP_ROWS)), wanted))
        layout, way = max(zip(layouts, ways, strict=True), key=lambda each: each[0].fit)
        return layout, way, encoding

    def _encoding(self) -> str:
        # Excel saves in the code page of the Windows that it runs on.
        own = locale.getpreferredencoding(False)
        page = own if own.startswith("cp") and own != "cp65001" else "cp1252"
        tried = [self.encoding] if self.encoding else ["utf_8", "utf_16", page]
        text = from_path(self.path, cp_isolation=tried, threshold=1).best()
        if text is None or BETWEEN in str(text):
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'"{self.path.name}" is in an unknown encoding, or holds a NUL character. Save it '
                'as "CSV UTF-8", or load it in QGIS and set its encoding there.',
            )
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
        driver = self.path.suffix[1:].upper()
        as_text = {f"OGR_{driver}_HEADERS": "DISABLE", f"OGR_{driver}_FIELD_TYPES": "STRING"}
        file = GdalTable(str(self.path), driver, sheet, ())
        with capture_messages(), gdal.config_options(as_text), file.opened() as (_, layer):
            places = range(layer.GetLayerDefn().GetFieldCount())
            for row in iter(layer.GetNextFeature, None):
                yield row.GetFID(), list(map(row.GetFieldAsString, places))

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
