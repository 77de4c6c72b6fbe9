"""A sheet's cells as a table: a column takes a type only if that changes none of its values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial

import numpy as np
from qgis.core import QgsGeometry

from ...core.data.arrays import Floats, Objects, factorize, objects
from ...core.data.errors import FeatureIdentityError
from ...core.data.figures import TWO_WAYS
from ...core.data.progress import checkpoint, phase
from ...core.data.spreadsheet import unguard
from ...core.data.table import PARSERS, Column, Field, Geometry, Kind, Table
from ...core.data.text import apply, as_truth
from ...core.geometry import wkb as wkb_format
from ...storage.connection import free_name
from ..qgis_reprojector import crs_text, qgis_crs
from ..qt_moments import parsed_moment
from .columns import as_qgis_has_it
from .features import wkb_of
from .sheet import BETWEEN, Cells, Sheet
from .stored_values import as_iso, is_shown

_NOT_A_NUMBER = re.compile(r"[^0-9.eE +\0-]")
# These are codes and no numbers: 007, +4930, 12E3, and more digits than a real number holds.
_CODE = re.compile(r"\0 *(\+|-?0[0-9]|[0-9]+[eE][0-9])")
_LONG_CODE = re.compile(r"\0 *-?[0-9]{16,} *\0")
_THOUSANDS = re.compile(r" *(-?[0-9]{0,3}|-?[1-9][0-9]{0,2}\.[0-9]{3}) *")
# Headings of coordinates, in lower case and without punctuation.
_DEGREES = [("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat")]
_OTHER_AXES = [("x", "y"), ("pointx", "pointy"), ("xcoord", "ycoord"), ("coordx", "coordy")]
_OTHER_AXES += [("easting", "northing"), ("rechtswert", "hochwert")]
_IN_WORKBOOKS = (Kind.BIG_INTEGER, Kind.DATE, Kind.DATETIME)


def table_of(sheet: Sheet, cells: Cells, shown: Table, as_text: bool) -> Table:
    """`shown` has the fields and the type of geometry that QGIS gives the layer.

    With `as_text`, the columns of a text file stay text whatever QGIS takes them for.
    """
    count = len(cells.ids)
    columns: list[Column] = []
    own = [name for name in cells.headings if name != sheet.options.get("wktField")]
    listed = dict(zip(own, shown.names, strict=False))
    for place, (heading, joined) in enumerate(zip(cells.headings, cells.columns, strict=True), 1):
        heading = heading if sheet.is_workbook else unguard(heading)
        if heading == sheet.options.get("wktField"):
            continue
        name = free_name(heading or f"field_{place}", [column.name for column in columns])
        if not heading and not joined.strip(BETWEEN):
            continue
        field = shown[name].field if name in shown.names else None
        kinds = [field.kind] if field else _IN_WORKBOOKS if sheet.is_workbook else []
        field = field or Field(name, alias=listed.get(heading, ""))
        with phase(0.3 / len(cells.headings)):
            is_typed = sheet.is_workbook and not _may_have_thousands(joined)
            kinds = [] if as_text and not is_typed else kinds
            columns.append(_column(sheet, field, kinds, joined, count))
    geometry = shown.geometry and _geometry(sheet, cells, shown.geometry)
    if geometry is None and not as_text and sheet.options.get("geomType") != "none":
        geometry = _points_by_headings(sheet, cells)
    return Table(tuple(columns), geometry, shown.name)


def _may_have_thousands(joined: str) -> bool:
    """GDAL gives a workbook's text "1.250" and its number 1.250 alike, so both must stay text."""
    return "." in joined and all(map(_THOUSANDS.fullmatch, joined.split(BETWEEN)))


def _column(sheet: Sheet, field: Field, kinds: Sequence[Kind], joined: str, count: int) -> Column:
    """Of the first of `kinds` that holds every cell, or else of text."""

    def as_kind(kind: Kind) -> Field:
        return field if kind is field.kind else Field(field.name, kind, alias=field.alias)

    if kinds and kinds[0].numeric:
        has_commas = sheet.options.get("decimalPoint") == "," or sheet.first_id is not None
        plain = joined.replace(",", ".") if has_commas and kinds[0] is Kind.REAL else joined
        for kind in (kinds[0], Kind.REAL):
            if (column := _numbers(as_kind(kind), plain, count)) is not None:
                return column
    codes, texts = factorize(_split(joined, count))
    blank = texts == ""
    for kind in (kind for kind in kinds if kind in (Kind.BOOLEAN, *PARSERS)):
        if all(_parsed(kind, text) is not None for text in texts[:9] if text.strip()):
            values = apply(partial(_parsed, kind), texts)
            if not "".join(texts[np.equal(values, np.array(None))]).strip():
                return Column.of(as_kind(kind), values[codes])
    if as_truth(sheet.options.get("trimFields", "")):
        texts = apply(str.strip, texts)
    if "'" in joined and not sheet.is_workbook:
        texts = apply(unguard, texts)
    return Column.from_codes(as_kind(Kind.TEXT), np.where(blank[codes], -1, codes), texts)


def _split(joined: str, count: int) -> Objects:
    checkpoint()
    return objects(joined.split(BETWEEN)[:count])


def _numbers(field: Field, joined: str, count: int) -> Column | None:
    framed = f"{BETWEEN}{joined}{BETWEEN}"
    if _NOT_A_NUMBER.search(joined) or _CODE.search(framed):
        return None
    if field.kind is Kind.REAL and _LONG_CODE.search(framed):
        return None
    cells = _split(joined, count)
    blank = (apply(str.strip, cells) if " " in joined else cells) == ""
    with suppress(ValueError, OverflowError):
        values: Floats = np.where(blank, "0", cells).astype(field.kind.dtype)
        return Column(field, values, blank) if np.isfinite(values).all() else None
    return None


def _parsed(kind: Kind, text: str) -> bool | str | None:
    if kind is Kind.BOOLEAN:
        return as_truth(text)
    if PARSERS[kind](iso := as_iso(text.strip())) and (
        kind is not Kind.DATETIME or len(iso) in (19, 20)
    ):
        return iso
    moment = parsed_moment(kind, iso)
    return moment if is_shown(kind, text, moment) else None


def _geometry(sheet: Sheet, cells: Cells, declared: Geometry) -> Geometry:
    """A row whose coordinates cannot be read has no geometry. QGIS would leave it out."""
    count, types = len(cells.ids), sheet.path.with_suffix(".csvt")
    roles = types.read_text(errors="replace").lower() if types.is_file() else ""
    roles = re.sub(r"point\((.)\)", r"coord\1", re.sub(r'["\s]', "", roles))

    def column(option: str, names: str, role: str) -> Objects | None:
        """The one that a delimited text layer's option names, or GDAL's, or a .csvt file."""
        patterns = sheet.options.get(f"{option.upper()}_POSSIBLE_NAMES", names).lower().split(",")
        named = sheet.options.get(f"{option.replace('geom', 'wkt')}Field")
        own = [*re.split("[,;]", roles), *[""] * len(cells.headings)]
        for place, heading in enumerate(cells.headings):
            by_gdal = own[place] == role or any(fnmatch(heading.lower(), p) for p in patterns if p)
            if named in (heading, f"field_{place + 1}") if sheet.first_id is None else by_gdal:
                return _split(cells.columns[place], count)
        return None

    if (texts := column("geom", "wkt,_wkt*", "wkt")) is not None:
        wkb = apply(lambda text: wkb_of(QgsGeometry.fromWkt(text)), texts)
        by_gdal = sheet.first_id is not None
        return replace(declared, wkb=as_qgis_has_it(wkb, declared.wkb_type) if by_gdal else wkb)
    axes = [column(axis, "", f"coord{axis}") for axis in "xyzm"]
    return _points([axis for axis in axes if axis is not None], declared)


def _points_by_headings(sheet: Sheet, cells: Cells) -> Geometry | None:
    """QGIS opens a file by its path as a plain table, in which no distance could be measured."""
    places = {re.sub(r"[\W_]", "", name).lower(): n for n, name in enumerate(cells.headings)}
    for names in (pair for pair in _DEGREES + _OTHER_AXES if places.keys() >= set(pair)):
        axes = [_split(cells.columns[places[name]], len(cells.ids)) for name in names]
        crs, prj = "EPSG:4326" if names in _DEGREES else "", sheet.path.with_suffix(".prj")
        if not crs and prj.is_file():
            crs = crs_text(qgis_crs(prj.read_text(errors="replace")))
        points = _points(axes, Geometry(objects([]), crs, wkb_format.POINT))
        xy = wkb_format.first_vertices(points.wkb)
        if not np.isnan(xy).all():
            is_off_the_globe = names in _DEGREES and np.nanmedian(abs(xy[:, 1])) > 90
            return replace(points, crs="") if is_off_the_globe else points
    return None


def _points(axes: list[Objects], declared: Geometry) -> Geometry:
    if not (declared.crs and qgis_crs(declared.crs).isGeographic()):
        _require_one_reading([*axes[0], *axes[1]])
    xyzm = np.column_stack(list(map(_coordinates, axes)))
    located = np.isfinite(xyzm[:, :2]).all(axis=1)
    wkb = wkb_format.points_at(xyzm, declared.wkb_type)
    return replace(declared, wkb=np.where(located, wkb, np.array(None)))


def _require_one_reading(cells: list[str]) -> None:
    """Read with a decimal comma, the easting 530,100 would bring far points close together."""
    with_comma = [cell.strip() for cell in cells if "," in cell]
    if with_comma and all(map(TWO_WAYS.fullmatch, with_comma)):
        raise FeatureIdentityError(
            "NUMBER_INVALID",
            f'The coordinate "{with_comma[0]}" has either decimals or thousands. Save the '
            "coordinates without thousands separators, and with a point before any decimals.",
        )


def _coordinates(cells: Objects) -> Floats:
    def number(cell: str) -> float:
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return np.nan

    return apply(number, cells).astype(float)
