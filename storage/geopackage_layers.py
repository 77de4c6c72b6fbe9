"""What makes a register's features layers in any GIS, as the GeoPackage standard lays down."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import numpy as np

from ..core.data.arrays import Objects, objects
from ..core.data.progress import checkpoint
from ..core.data.table import Field
from ..core.geometry.wkb import geopackage_header, type_codes
from ..core.register.commits import common_type
from ..core.register.history import Vintage
from .connection import Connection, free_name, literal, quoted
from .schema import KEY, Layout, list_layer, shown_in, stored_columns

CURRENT = "current_features"
_CURVES = {8: "CIRCULARSTRING", 9: "COMPOUNDCURVE", 10: "CURVEPOLYGON", 11: "MULTICURVE"}
_CURVES[12] = "MULTISURFACE"
_PLAIN_TYPES = {1: "POINT", 2: "LINESTRING", 3: "POLYGON"}
_PLAIN_TYPES |= {code + 3: f"MULTI{name}" for code, name in _PLAIN_TYPES.items()}
Declared = tuple[str, int, int]  # a geometry type's name, and its `z` and `m`
_OPTIONAL = 2  # for Z and M
_STANDARD = "http://www.geopackage.org/spec120/#"
_NO_CRS, _FIRST_OWN_CRS = -1, 1_000_000
# The standard fixes these definitions, and the two rows for layers without a CRS.
_EMPTY_GEOPACKAGE = """
PRAGMA application_id = 0x47504B47;
PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
    organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL,
    definition TEXT NOT NULL, description TEXT);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,
    identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER,
    CONSTRAINT fk_gc_r_srs_id FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL,
    z TINYINT NOT NULL, m TINYINT NOT NULL,
    CONSTRAINT pk_geom_cols PRIMARY KEY (table_name, column_name),
    CONSTRAINT uk_gc_table_name UNIQUE (table_name),
    CONSTRAINT fk_gc_tn FOREIGN KEY (table_name) REFERENCES gpkg_contents(table_name),
    CONSTRAINT fk_gc_srs FOREIGN KEY (srs_id) REFERENCES gpkg_spatial_ref_sys (srs_id));
CREATE TABLE gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,
    definition TEXT NOT NULL, scope TEXT NOT NULL,
    CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name));
"""


def create_geopackage(path: Path) -> None:
    """A file with no layers. Nothing else has it open yet, so sqlite3 is safe in QGIS too."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript(_EMPTY_GEOPACKAGE)


def add_shapes_table(db: Connection, layout: Layout, shape_type: int) -> None:
    """For shapes of one ISO type, or with 0 of any. The standard gives its views the same type."""
    name = layout.shapes_table
    _srs_id(db, "EPSG:4326")  # the standard wants it listed, used or not
    _create_shapes_table(db, name, shape_type)
    description = "Every shape that a feature has had"
    _list(db, name, description, _srs_id(db, layout.crs), _declared(shape_type))
    _extend(db, name, "gpkg_rtree_index", "extension_rtree", "write-only")
    db.execute(f"CREATE VIRTUAL TABLE rtree_{name}_geom USING rtree(id, minx, maxx, miny, maxy)")
    _add_index_triggers(db, name)


def has_type(db: Connection, table: str, shape_type: int) -> bool:
    """Whether a table of shapes was made for this type."""
    return _declared_for(db, table) == _declared(shape_type)


def declare_types(db: Connection, layouts: Collection[Layout]) -> None:
    """Migrate the tables of shapes of formats 1 and 2, which were declared to hold any type.

    A File Geodatabase takes no such layer. Each table whose shapes are of one type is made anew.
    """
    for number, name in enumerate(sorted({layout.shapes_table for layout in layouts})):
        table, copy = quoted(name), f"incoming.shapes_copy_{number}"
        heads = f"SELECT DISTINCT hex(substr(geom, 9, 5)) FROM {table} WHERE geom NOTNULL"  # nosec
        shape_type = common_type(objects(map(bytes.fromhex, db.values(heads))))
        columns = db.values(f"SELECT name FROM pragma_table_info({literal(name)})")  # nosec B608
        if not shape_type or columns != ["fid", "geom", "stable_id"]:  # someone added their own
            continue
        db.execute(f"CREATE TABLE {copy} AS SELECT * FROM {table}")  # nosec B608
        db.execute(f"DROP TABLE IF EXISTS {table}")
        _create_shapes_table(db, name, shape_type)
        db.execute(f"INSERT INTO {table} SELECT * FROM {copy}")  # nosec B608
        _add_index_triggers(db, name)
        views = [layout.layer for layout in layouts if layout.shapes_table == name]
        kind, z, m = _declared(shape_type)
        db.execute(
            f"UPDATE gpkg_geometry_columns SET geometry_type_name = '{kind}', z = {z}, m = {m} "  # nosec B608
            f"WHERE table_name IN ({', '.join(map(literal, [name, *views]))})"
        )
        checkpoint()


def declare_curves(db: Connection, layout: Layout, wkb: Objects) -> None:
    for flat in set(np.unique(type_codes(wkb) % 1000).tolist()) & _CURVES.keys():
        extension = f"gpkg_geom_{_CURVES[flat]}"
        _extend(db, layout.shapes_table, extension, "extension_geometry_types", "read-write")


def blob_headers(db: Connection, layout: Layout) -> list[str]:
    """What goes before the WKB of a geometry, and before that of an empty one."""
    srs_id = _srs_of(db, layout)
    return [literal(geopackage_header(srs_id, empty)) for empty in (False, True)]


def add_view(db: Connection, name: str, layout: Layout, vintage: Vintage) -> None:
    """A layer that shows a vintage. It replaces one of that name."""
    shapes = literal(layout.shapes_table)
    db.execute(
        "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (SELECT min(minx), min(miny), "  # nosec B608
        f"max(maxx), max(maxy) FROM {quoted(f'rtree_{layout.shapes_table}_geom')}) "
        f"WHERE table_name = {shapes}"
    )
    drop(db, "VIEW", name)
    db.execute(view_definition(name, layout, vintage))
    declared = _declared_for(db, layout.shapes_table)
    _list(db, name, f"The features of vintage {vintage.label}", _srs_of(db, layout), declared)
    db.execute(
        "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (SELECT min_x, min_y, max_x, "  # nosec B608
        f"max_y FROM gpkg_contents WHERE table_name = {shapes}) WHERE table_name = {literal(name)}"
    )
    db.execute(
        f"INSERT INTO gpkg_extensions SELECT {literal(name)}, column_name, extension_name, "  # nosec B608
        f"definition, scope FROM gpkg_extensions WHERE table_name = {shapes} "
        "AND extension_name LIKE 'gpkg_geom_%'"
    )


def view_definition(name: str, layout: Layout, vintage: Vintage) -> str:
    """The statement that makes a vintage's layer. The audit compares it with the stored one."""
    names, cells = ["fid", "geom", "stable_id"], ["s.fid AS fid", "s.geom AS geom"]
    cells.append("v.stable_id AS stable_id")
    for index, column in sorted(stored_columns(layout.fields).items()):
        own = layout.fields[index].name
        names.append(free_name(f"src_{own}" if own.casefold() in names[:3] else own, names))
        cells.append(f"a.{column.name} AS {quoted(names[-1])}")
    return (
        f"CREATE VIEW {quoted(name)} AS SELECT {', '.join(cells)} "  # nosec B608
        f"FROM {quoted(layout.shapes_table)} s JOIN versions v ON v.shape = s.fid "
        f"JOIN {quoted(layout.attributes_table)} a ON a.fid = v.attributes "
        f"WHERE {shown_in(vintage.position)}"
    )


def drop(db: Connection, kind: str, name: str) -> None:
    """Remove a `TABLE` or `VIEW` if it is there, with all that the GeoPackage says of it."""
    # Without IF EXISTS, GDAL would take the statement over and start a transaction of its own.
    db.execute(f"DROP {kind} IF EXISTS {quoted(name)}")
    for table in ("gpkg_geometry_columns", "gpkg_extensions", "gpkg_contents"):
        db.execute(f"DELETE FROM {table} WHERE table_name = {literal(name)}")  # nosec B608


def drop_shapes_table(db: Connection, layout: Layout) -> None:
    """With its spatial index, and its CRS unless another layer or the standard needs that."""
    srs_id = _srs_of(db, layout)
    for name in (layout.shapes_table, f"rtree_{layout.shapes_table}_geom"):
        drop(db, "TABLE", name)
    db.execute(
        f"DELETE FROM gpkg_spatial_ref_sys WHERE srs_id = {srs_id:d} AND srs_id NOT IN (-1, 4326) "  # nosec B608
        "AND srs_id NOT IN (SELECT ifnull(srs_id, 0) FROM gpkg_contents)"
    )


def view_name(db: Connection, label: str) -> str:
    wanted = "vintage_" + re.sub(r"\W+", "_", label)[:60]
    return free_name(wanted, db.select([(Field("name"), "name")], "sqlite_master")["name"].tolist())


def _create_shapes_table(db: Connection, name: str, shape_type: int) -> None:
    db.execute(f"CREATE TABLE {name} ({KEY}, geom {_declared(shape_type)[0]}, stable_id TEXT)")


def _declared(shape_type: int) -> Declared:
    dimensions, flat = divmod(shape_type, 1000)
    if not flat:
        return "GEOMETRY", _OPTIONAL, _OPTIONAL
    return (_PLAIN_TYPES | _CURVES)[flat], dimensions % 2, dimensions // 2


def _declared_for(db: Connection, table: str) -> Declared:
    (row,) = db.values(
        "SELECT geometry_type_name || ' ' || z || ' ' || m FROM gpkg_geometry_columns "  # nosec B608
        f"WHERE table_name = {literal(table)}"
    )
    name, z, m = row.split()
    return name, int(z), int(m)


def _list(db: Connection, name: str, description: str, srs_id: int, declared: Declared) -> None:
    list_layer(db, name, description, srs_id)
    db.insert(
        "gpkg_geometry_columns",
        table_name=name,
        column_name="geom",
        geometry_type_name=declared[0],
        srs_id=srs_id,
        z=declared[1],
        m=declared[2],
    )


def _extend(db: Connection, table: str, name: str, section: str, scope: str) -> None:
    cells = ", ".join(map(literal, (table, "geom", name, _STANDARD + section, scope)))
    db.execute(f"INSERT OR IGNORE INTO gpkg_extensions VALUES ({cells})")  # nosec B608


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
        name, definition = db.describe_crs(crs)
        db.insert(
            "gpkg_spatial_ref_sys",
            srs_name=name or "Unnamed",
            srs_id=srs_id,
            organization=code[1] if code else "NONE",
            organization_coordsys_id=int(code[2]) if code else srs_id,
            definition=definition or "undefined",
        )
    return srs_id


def _add_index_triggers(db: Connection, table: str) -> None:
    index = f"rtree_{table}_geom"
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
