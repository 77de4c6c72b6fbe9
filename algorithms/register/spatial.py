"""What makes a register's features layers in any GIS, as the GeoPackage standard lays down."""

import re
import struct

from qgis.core import Qgis

from ..layers.bulk_reader import quoted
from ..layers.fitting import free_name
from ..layers.host import qgis_crs
from .connection import Connection, literal
from .schema import KEY, Layout, held_in, list_layer, stored_columns

CURRENT = "current_features"
_TYPES = (
    *("GEOMETRY", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING"),
    *("MULTIPOLYGON", "GEOMETRYCOLLECTION", "CIRCULARSTRING", "COMPOUNDCURVE", "CURVEPOLYGON"),
    *("MULTICURVE", "MULTISURFACE"),
)
_FIRST_CURVE = 8
_STANDARD = "http://www.geopackage.org/spec120/#"
_NO_CRS, _FIRST_OWN_CRS = -1, 1_000_000


def add_shapes_table(db: Connection, layout: Layout) -> None:
    name, flat = layout.shapes_table, layout.geometry_type % 1000
    db.execute(f"CREATE TABLE {name} ({KEY}, geom {_type_name(layout)}, stable_id TEXT)")
    _list(db, name, "Every shape that a feature has had", layout, _srs_id(db, layout.crs))
    db.execute(
        "CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, "
        "extension_name TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL, "
        "CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name))"
    )
    _extend(db, name, "gpkg_rtree_index", "extension_rtree", "write-only")
    for curve in _TYPES[_FIRST_CURVE:] if flat >= _FIRST_CURVE or not flat else ():
        _extend(db, name, f"gpkg_geom_{curve}", "extension_geometry_types", "read-write")
    _add_index(db, name)


def blob_headers(db: Connection, layout: Layout) -> list[str]:
    """What goes before the WKB of a geometry, and before that of an empty one."""
    srs_id = _srs_of(db, layout)
    return [literal(struct.pack("<2sBBi", b"GP", 0, flags, srs_id)) for flags in (0x01, 0x11)]


def add_views(db: Connection, layout: Layout, position: int, label: str) -> None:
    """A layer for the vintage, and one that always shows the latest."""
    db.execute(
        "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (SELECT min(minx), min(miny), "  # nosec B608
        f"max(maxx), max(maxy) FROM {quoted(f'rtree_{layout.shapes_table}_geom')}) "
        f"WHERE table_name = {literal(layout.shapes_table)}"
    )
    db.execute(f"DROP VIEW IF EXISTS {CURRENT}")
    for table in ("gpkg_geometry_columns", "gpkg_extensions", "gpkg_contents"):
        db.execute(f"DELETE FROM {table} WHERE table_name = '{CURRENT}'")  # nosec B608
    names, cells = ["fid", "geom", "stable_id"], ["s.fid AS fid", "s.geom AS geom"]
    cells.append("v.stable_id AS stable_id")
    for place, column in sorted(stored_columns(layout.fields).items()):
        own = layout.fields[place].name
        names.append(free_name(f"src_{own}" if own.casefold() in names[:3] else own, names))
        cells.append(f"a.{column.name} AS {quoted(names[-1])}")
    for name in (layout.layer, CURRENT):
        db.execute(
            f"CREATE VIEW {quoted(name)} AS SELECT {', '.join(cells)} "  # nosec B608
            f"FROM {quoted(layout.shapes_table)} s JOIN versions v ON v.shape = s.fid "
            f"JOIN {quoted(layout.attributes_table)} a ON a.fid = v.attributes "
            f"WHERE {held_in(position)}"
        )
        _list(db, name, f"The features of vintage {label}", layout, _srs_of(db, layout))
        if layout.geometry_type % 1000 >= _FIRST_CURVE:
            extension = f"gpkg_geom_{_type_name(layout)}"
            _extend(db, name, extension, "extension_geometry_types", "read-write")
        db.execute(
            "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (SELECT min_x, min_y, max_x, "  # nosec B608
            f"max_y FROM gpkg_contents WHERE table_name = {literal(layout.shapes_table)}) "
            f"WHERE table_name = {literal(name)}"
        )


def view_name(db: Connection, label: str) -> str:
    wanted = "vintage_" + re.sub(r"\W+", "_", label)[:60]
    return free_name(wanted, db.values("SELECT name FROM sqlite_master"))


def _type_name(layout: Layout) -> str:
    flat = layout.geometry_type % 1000
    return _TYPES[flat if flat < len(_TYPES) else 0]


def _list(db: Connection, name: str, description: str, layout: Layout, srs_id: int) -> None:
    list_layer(db, name, description, srs_id)
    dimensions, optional = layout.geometry_type // 1000, 0 if layout.geometry_type else 2
    db.insert(
        "gpkg_geometry_columns",
        table_name=name,
        column_name="geom",
        geometry_type_name=_type_name(layout),
        srs_id=srs_id,
        z=dimensions & 1 or optional,
        m=dimensions >> 1 or optional,
    )


def _extend(db: Connection, table: str, name: str, section: str, scope: str) -> None:
    described = {"extension_name": name, "definition": _STANDARD + section, "scope": scope}
    db.insert("gpkg_extensions", table_name=table, column_name="geom", **described)


def _srs_of(db: Connection, layout: Layout) -> int:
    table = literal(layout.shapes_table)
    return db.values(f"SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = {table}")[0]  # nosec B608


def _srs_id(db: Connection, crs: str) -> int:
    if not crs:
        return _NO_CRS
    known = db.values("SELECT srs_id + 0 FROM gpkg_spatial_ref_sys")
    code = re.fullmatch(r"(\w+):([0-9]{1,9})", crs)
    srs_id = int(code[2]) if code and code[1] == "EPSG" else max(*known, _FIRST_OWN_CRS) + 1
    if srs_id not in known:
        system = qgis_crs(crs)
        db.insert(
            "gpkg_spatial_ref_sys",
            srs_name=system.description() or "Unnamed",
            srs_id=srs_id,
            organization=code[1] if code else "NONE",
            organization_coordsys_id=int(code[2]) if code else srs_id,
            definition=system.toWkt(Qgis.CrsWktVariant.Wkt1Gdal) or "undefined",
        )
    return srs_id


def _add_index(db: Connection, table: str) -> None:
    index = f"rtree_{table}_geom"
    db.execute(f"CREATE VIRTUAL TABLE {index} USING rtree(id, minx, maxx, miny, maxy)")
    located = "(NEW.geom NOTNULL AND NOT ST_IsEmpty(NEW.geom))"
    bounds = ", ".join(f"ST_{edge}(NEW.geom)" for edge in ("MinX", "MaxX", "MinY", "MaxY"))
    add = f"INSERT OR REPLACE INTO {index} VALUES (NEW.fid, {bounds});"  # nosec B608
    drop = f"DELETE FROM {index} WHERE id IN (OLD.fid, {{}}.fid);"  # nosec B608
    same, moved = "OLD.fid = NEW.fid", "OLD.fid != NEW.fid"
    for name, event, condition, action in (
        ("insert", "INSERT", located, add),
        ("update1", "UPDATE OF geom", f"{same} AND {located}", add),
        ("update2", "UPDATE OF geom", f"{same} AND NOT {located}", drop.format("OLD")),
        ("update3", "UPDATE", f"{moved} AND {located}", drop.format("OLD") + add),
        ("update4", "UPDATE", f"{moved} AND NOT {located}", drop.format("NEW")),
        ("delete", "DELETE", "OLD.geom NOTNULL", drop.format("OLD")),
    ):
        db.execute(
            f"CREATE TRIGGER {index}_{name} AFTER {event} ON {table} WHEN {condition} "
            f"BEGIN {action} END"
        )
