"""Writing a layer as a CSV file that keeps its geometry."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsGeometry

from ...core.data.errors import FeatureIdentityError
from ...core.data.spreadsheet import write_csv
from ...core.data.table import Column, Field, Kind, Table
from ...core.data.text import apply
from ...core.geometry import wkb as wkb_format
from ...storage.connection import free_name
from ..qgis_reprojector import qgis_crs, qgis_geometry
from .drafts import has_foreign_prj

# As a .csvt file names them.
_TYPES = {
    Kind.INTEGER: "Integer",
    Kind.BIG_INTEGER: "Integer64",
    Kind.REAL: "Real",
    Kind.BOOLEAN: "Integer(Boolean)",
    Kind.DATE: "Date",
    Kind.TIME: "Time",
    Kind.DATETIME: "DateTime",
}


def write_csv_layer(table: Table, path: Path) -> None:
    """With geometry, a .csvt and a .prj file beside it let QGIS open it as a layer again."""
    written, roles = with_geometry_as_columns(table, with_wkt=True)
    write_csv(written, path)
    if roles and table.geometry is not None:
        types = (roles.get(c.name) or _TYPES.get(c.field.kind, "String") for c in written.columns)
        path.with_suffix(".csvt").write_text(",".join(types) + "\n")
        if wkt := qgis_crs(table.geometry.crs).toWkt(Qgis.CrsWktVariant.Wkt1Gdal):
            path.with_suffix(".prj").write_text(wkt, encoding="utf-8")


def require_free_prj(output: str, path: Path, crs: str) -> None:
    """Refuse a CSV file that would be opened in the CRS of another file of the same name."""
    prj = path.with_suffix(".prj")
    if has_foreign_prj(path) and qgis_crs(prj.read_text(errors="replace")) != qgis_crs(crs):
        raise FeatureIdentityError(
            "OUTPUT_UNSAFE",
            f'{output} needs "{prj.name}" for its CRS, but another file keeps a different CRS '
            "there. Choose another name.",
        )


def with_geometry_as_columns(table: Table, with_wkt: bool) -> tuple[Table, dict[str, str]]:
    """Points get the columns X and Y, and other shapes one of WKT, unless the table has them.

    Also returns each such column's role in a .csvt file. A table that is there to be decided in a
    spreadsheet stays as it is, since an outline would overflow its cell.
    """
    decision = table.find("decision")
    if table.geometry is None or (decision is not None and decision.field.meaning):
        return table, {}
    wkb, new = table.geometry.wkb, {}
    if table.geometry.wkb_type == wkb_format.POINT:
        xy = wkb_format.first_vertices(wkb)
        new = {f"Coord{a}": Column.of(Field(a, Kind.REAL), xy[:, n]) for n, a in enumerate("XY")}
    elif with_wkt:
        new = {"WKT": Column.of(Field("WKT"), apply(lambda one: one and _wkt(one), wkb))}
    columns, roles = list(table.columns), {}
    for role, column in new.items():
        own = next((c for c in columns if c.name not in roles and _holds(c, column)), None)
        if own is None:
            columns.append(own := column.renamed(free_name(column.name, table.names)))
        roles[own.name] = role
    return replace(table, columns=tuple(columns), geometry=None if new else table.geometry), roles


def _wkt(wkb: bytes) -> str:
    return qgis_geometry(wkb).asWkt().upper()


def _holds(own: Column, new: Column) -> bool:
    if not np.array_equal(own.null, new.null) or new.null.all():
        return False
    if new.field.kind is Kind.REAL:
        return own.field.kind.numeric and np.array_equal(own.values, new.values)
    if own.name != new.name or own.field.kind is not Kind.TEXT:
        return False
    spelt = apply(lambda text: text and QgsGeometry.fromWkt(text).asWkt().upper(), own.values)
    return np.array_equal(spelt, new.values)
