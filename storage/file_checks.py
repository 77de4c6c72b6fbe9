"""The part of an audit that concerns the file: its tables, views and indexes."""

from collections.abc import Iterator, Mapping

from ..core.data.table import Field
from ..core.register.history import Vintage
from .connection import Connection, literal, quoted
from .geopackage_layers import CURRENT, view_definition
from .schema import INDEXES, TABLES, Layout, stored_columns


def file_faults(
    db: Connection,
    format_version: int,
    layouts: Mapping[int, Layout],
    vintages: tuple[Vintage, ...],
) -> Iterator[tuple[str, str, str]]:
    """As `History.faults`. Whatever others added beside the register's own parts is no fault."""
    listing = db.select([(Field("name"), "name"), (Field("sql"), "sql")], "sqlite_master")
    defined = {row["name"]: row["sql"] for row in listing.rows()}
    listed = set(db.values("SELECT table_name FROM gpkg_contents"))
    columns = {
        table.name: [field.name for field in fields]
        for table in TABLES
        if (fields := table.fields_in(format_version))
    }
    for vintage in vintages:
        layout = layouts[vintage.position]
        columns[layout.shapes_table] = ["geom", "stable_id"]
        columns[layout.attributes_table] = [c.name for c in stored_columns(layout.fields).values()]
        for name in (layout.layer, *([CURRENT] if vintage is vintages[-1] else [])):
            if name not in listed or defined.get(name) != view_definition(name, layout, vintage):
                yield "LAYER_ALTERED", vintage.label, ""
    for name, expected in columns.items():
        found = db.values(f"SELECT name FROM pragma_table_info({literal(name)})")  # nosec B608
        if found != ["fid", *expected]:
            yield "COLUMNS_ALTERED", "", ""
    if any(name not in defined for name, (since, _) in INDEXES.items() if since <= format_version):
        yield "INDEX_ALTERED", "", ""
    for name in {layout.shapes_table for layout in layouts.values()}:
        shapes, index = quoted(name), f"rtree_{name}_geom"
        if not {index, f"{index}_insert"} <= defined.keys() or _unindexed(db, shapes, index):
            yield "INDEX_ALTERED", "", ""
        mislabelled = (
            f"{shapes} s JOIN versions v ON v.shape = s.fid AND v.stable_id IS NOT s.stable_id"
        )
        for row in db.select([(Field("id"), "v.stable_id")], mislabelled).rows():
            yield "FEATURES_ALTERED", "", row["id"] or ""


def _unindexed(db: Connection, shapes: str, index: str) -> bool:
    """Whether the spatial index lacks a shape that has a place, or lists one that is not there."""
    index = quoted(index)
    lacking = f"{shapes} WHERE fid NOT IN (SELECT id FROM {index}) "  # nosec B608
    lacking += "AND geom NOTNULL AND NOT ST_IsEmpty(geom)"
    stray = f"{index} WHERE id NOT IN (SELECT fid FROM {shapes})"  # nosec B608
    return any(db.values(f"SELECT count(*) FROM {rows}")[0] for rows in (lacking, stray))  # nosec B608
