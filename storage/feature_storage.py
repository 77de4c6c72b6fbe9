"""Storing a vintage's features. A shape, or a row of attributes, is stored once per feature."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.progress import checkpoint, chunks
from ..core.data.table import Field, Kind
from ..core.register.history import Commit, Vintage
from .connection import Connection, literal, quoted
from .geopackage_layers import (
    CURRENT,
    add_shapes_table,
    add_view,
    blob_headers,
    declare_curves,
    drop,
    drop_shapes_table,
    has_type,
    view_name,
)
from .schema import (
    KEY,
    ROW_ORDERS,
    Layout,
    definitions,
    packed_row_order,
    row_order,
    shown_in,
    stored_columns,
)

_ROWS_AT_ONCE = 20_000
_NUMBER = Field("number", Kind.BIG_INTEGER)


def store_features(
    db: Connection, commit: Commit, earlier: Sequence[Layout], before: tuple[Ints, Ints]
) -> Layout:
    """Store the attached delivery. Its unchanged features keep their versions, unread.

    `earlier` holds the layout of each vintage before it, and `before` the `version_numbers` of the
    last of them.
    """
    versions_before, places_before = before
    layout, position = _layout(db, commit, earlier), commit.vintage.position
    kept = np.flatnonzero(commit.unchanged >= 0)
    changed_count = len(commit.unchanged) - len(kept)
    # Numbers are unique across the tables of a kind, so a version need not name its tables.
    offsets = [_highest(db, "shape"), _highest(db, "attributes")]
    for rows in chunks(changed_count, _ROWS_AT_ONCE, share=0.8):
        _store(db, layout, f"d.place BETWEEN {rows.start + 1} AND {rows.stop}", *offsets)
    ending = np.delete(versions_before, commit.unchanged[kept])
    for rows in chunks(len(ending), _ROWS_AT_ONCE, share=0.05):
        db.execute(
            f"UPDATE versions SET last_vintage = {position - 1} "  # nosec B608
            f"WHERE fid IN ({', '.join(map(literal, ending[rows].tolist()))}) "
            "AND NOT EXISTS (SELECT 1 FROM found f "
            "WHERE f.shape = versions.shape AND f.attributes = versions.attributes)"
        )
    for rows in chunks(changed_count, share=0.1):
        db.execute(
            "INSERT INTO versions (stable_id, first_vintage, shape, attributes, first_version) "  # nosec
            f"SELECT d.stable_id, {position}, f.shape, f.attributes, (SELECT min(v.fid) FROM "
            "versions v WHERE v.stable_id = d.stable_id) FROM delivery d JOIN found f "
            f"USING (place) WHERE place BETWEEN {rows.start + 1} AND {rows.stop} AND NOT EXISTS "
            "(SELECT 1 FROM versions v WHERE v.shape = f.shape AND v.last_vintage ISNULL) "
            "ORDER BY place"
        )
    source = (
        f"found f CROSS JOIN versions v USING (shape) WHERE {shown_in(position)} ORDER BY place"
    )
    places = np.empty(len(commit.unchanged), np.int64)
    places[kept] = places_before[commit.unchanged[kept]]
    found = db.select([(_NUMBER, row_order(commit.vintage))], source)
    places[commit.unchanged < 0] = found.columns[0].values
    keys = [column for column in commit.layer.table.columns if column.field.row_key]
    db.insert(ROW_ORDERS.name, position=position, rows=packed_row_order(np.argsort(places), keys))
    declare_curves(db, layout, commit.layer.geometry.wkb)
    for name in (layout.layer, CURRENT):
        add_view(db, name, layout, commit.vintage)
    return layout


def remove_features(db: Connection, layouts: Sequence[Layout], previous: Vintage) -> None:
    """Undo `store_features` for the last of `layouts`, so that `previous` is the latest again."""
    *earlier, layout = layouts
    for name in (layout.layer, CURRENT):
        drop(db, "VIEW", name)
    db.execute(f"DELETE FROM {ROW_ORDERS.name} WHERE position > {previous.position:d}")  # nosec B608
    db.execute(f"DELETE FROM versions WHERE first_vintage > {previous.position:d}")  # nosec B608
    ended_there = f"last_vintage = {previous.position:d}"
    db.execute(f"UPDATE versions SET last_vintage = NULL WHERE {ended_there}")  # nosec B608
    checkpoint(0.3)
    for column, table in (("shape", layout.shapes_table), ("attributes", layout.attributes_table)):
        if any(table in (each.shapes_table, each.attributes_table) for each in earlier):
            db.execute(f"DELETE FROM {quoted(table)} WHERE fid > {_highest(db, column)}")  # nosec B608
        elif column == "shape":
            drop_shapes_table(db, layout)
        else:
            drop(db, "TABLE", table)
        checkpoint(0.3)
    add_view(db, CURRENT, earlier[-1], previous)


def _highest(db: Connection, column: str) -> int:
    return db.values(f"SELECT ifnull(max({column}), 0) FROM versions")[0]  # nosec B608


def _layout(db: Connection, commit: Commit, earlier: Sequence[Layout]) -> Layout:
    """With the tables of an earlier vintage where they fit, else with new ones."""
    table, position = commit.layer.table, commit.vintage.position
    layout = Layout(
        view_name(db, commit.vintage.label),
        commit.layer.geometry.crs,
        commit.layer.geometry.wkb_type,
        tuple(column.field for column in table.columns),
        f"shapes_{position}",
        f"attributes_{position}",
    )
    shape_type = commit.vintage.shape_type or 0
    fitting = (name for name, crs in _shapes_tables(earlier).items() if crs == layout.crs)
    if name := next((name for name in fitting if has_type(db, name, shape_type)), None):
        layout = replace(layout, shapes_table=name)
    else:
        add_shapes_table(db, layout, shape_type)
    distinct = {each.attributes_table: each for each in earlier}.values()
    if same := [e for e in distinct if _content(e) == _content(layout)]:
        return replace(layout, attributes_table=same[0].attributes_table)
    columns = definitions(list(stored_columns(layout.fields).values()))
    db.execute(f"CREATE TABLE {layout.attributes_table} ({', '.join([KEY, *columns])})")
    return layout


def _shapes_tables(layouts: Sequence[Layout]) -> dict[str, str]:
    """The CRS of each."""
    return {each.shapes_table: each.crs for each in layouts}


def _content(layout: Layout) -> list[tuple[str, Kind]]:
    return [(layout.fields[i].name, c.kind) for i, c in stored_columns(layout.fields).items()]


def _store(db: Connection, layout: Layout, chunk: str, last_shape: int, last_values: int) -> None:
    """Find what each feature has had before, compared byte for byte, and add what it has not."""
    shapes, attributes = quoted(layout.shapes_table), quoted(layout.attributes_table)
    names = [column.name for column in stored_columns(layout.fields).values()]
    old, new = ("".join(f", {side}.{name}" for name in names) for side in "ad")
    own = "v.stable_id = d.stable_id"
    db.execute(
        "INSERT INTO found SELECT d.place, "  # nosec B608
        f"ifnull((SELECT s.fid FROM versions v CROSS JOIN {shapes} s ON s.fid = v.shape "
        f"WHERE {own} AND substr(s.geom, 9) IS d.wkb), d.row + {last_shape}), "
        f"ifnull((SELECT a.fid FROM versions v CROSS JOIN {attributes} a ON a.fid = v.attributes "
        f"WHERE {own} AND (1{old}) IS (1{new})), d.row + {last_values}) "
        f"FROM delivery d WHERE {chunk}"
    )
    rows = f"FROM delivery d CROSS JOIN found f USING (place) WHERE {chunk}"
    header, empty = blob_headers(db, layout)
    db.execute(
        f"INSERT INTO {shapes} (fid, geom, stable_id) SELECT f.shape, "  # nosec B608
        f"CAST(CASE WHEN d.empty THEN {empty} ELSE {header} END || d.wkb AS BLOB), d.stable_id "
        f"{rows} AND f.shape > {last_shape}"
    )
    db.execute(
        f"INSERT INTO {attributes} ({', '.join(['fid', *names])}) "  # nosec B608
        f"SELECT f.attributes{new} {rows} AND f.attributes > {last_values}"
    )
