"""The format. Registers outlive releases: a change here needs a new version, and its reader."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.digest import canonical_json
from ..core.data.table import Column, Field, Kind
from ..core.register.history import Vintage
from ..core.register.register_columns import (
    DECISIONS,
    IDENTIFIERS,
    LINKS,
    MERGE_RECORDS,
    VERSIONS,
    StoredTable,
)
from .connection import Connection

FORMAT_VERSION = 1
KEY = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"

FORMAT = StoredTable(
    "register_format",
    "Marks this file as a register of Feature Identity",
    (Field("format_version", Kind.BIG_INTEGER), Field("dataset_id")),
)
_COUNTS = ("position", "feature_count", "delivered_count", "geometry_type")
VINTAGES = StoredTable(
    "vintages",
    "The vintages, in order",
    tuple(
        Field(name, Kind.BIG_INTEGER if name in _COUNTS else Kind.TEXT)
        for name in (
            *("position", "vintage", "layer", "feature_count", "delivered_count", "committed_at"),
            *("run_id", "report", "key_fields", "previous_key_fields", "plain_link", "layer_seal"),
            *("ledger_seal", "crs", "geometry_type", "fields", "shapes_table", "attributes_table"),
        )
    ),
)
ROW_ORDERS = StoredTable(
    "row_orders",
    "The order and the row keys of each delivery",
    (Field("position", Kind.BIG_INTEGER), Field("rows", Kind.BINARY)),
)
_SQL_TYPES = {
    Kind.INTEGER: "INTEGER",
    Kind.BIG_INTEGER: "INTEGER",
    Kind.REAL: "REAL",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.DATETIME: "DATETIME",
    Kind.BINARY: "BLOB",
}
_INDEXES = (
    "UNIQUE INDEX vintages_label ON vintages (vintage)",
    "UNIQUE INDEX identifiers_id ON identifiers (stable_id)",
    "INDEX identifiers_survivor ON identifiers (survivor_id) WHERE survivor_id NOTNULL",
    "INDEX identifiers_ended ON identifiers (ended_in) WHERE ended_in NOTNULL",
    "INDEX versions_id ON versions (stable_id)",
    "INDEX versions_shape ON versions (shape)",
    "INDEX crosswalk_vintage ON crosswalk (to_vintage)",
    "INDEX crosswalk_predecessor ON crosswalk (predecessor_id)",
    "INDEX crosswalk_successor ON crosswalk (successor_id)",
)


def definitions(fields: Sequence[Field]) -> list[str]:
    return [f"{field.name} {_SQL_TYPES.get(field.kind, 'TEXT')}" for field in fields]


def create_tables(db: Connection, dataset_id: str) -> None:
    listed = (FORMAT, VINTAGES, IDENTIFIERS, LINKS, MERGE_RECORDS, DECISIONS)
    for table in (*listed, VERSIONS, ROW_ORDERS):
        db.execute(f"CREATE TABLE {table.name} ({', '.join([KEY, *definitions(table.fields)])})")
    for table in listed:
        list_layer(db, table.name, table.description)
    for index in _INDEXES:
        db.execute(f"CREATE {index}")
    db.insert(FORMAT.name, format_version=FORMAT_VERSION, dataset_id=dataset_id)


def list_layer(db: Connection, name: str, description: str, srs_id: int | None = None) -> None:
    kind = "attributes" if srs_id is None else "features"
    listing = {"table_name": name, "identifier": name, "description": description}
    db.insert("gpkg_contents", data_type=kind, srs_id=srs_id, **listing)


def held_in(position: int) -> str:
    """The condition on `versions v` for the features of a vintage."""
    return f"v.first_vintage <= {position:d} AND ifnull(v.last_vintage >= {position:d}, 1)"


@dataclass(frozen=True)
class Layout:
    """What a vintage's layer looked like, and where its features are."""

    layer: str
    crs: str
    geometry_type: int
    fields: tuple[Field, ...]
    shapes_table: str
    attributes_table: str


def stored_columns(fields: tuple[Field, ...]) -> dict[int, Field]:
    """By a field's index, its column. Neither the fields' order nor their widths matter."""
    content = [index for index, field in enumerate(fields) if not field.row_key]
    content.sort(key=lambda index: fields[index].name)
    return {index: Field(f"c{n}", fields[index].kind) for n, index in enumerate(content, start=1)}


def vintage_row(vintage: Vintage, layout: Layout) -> dict[str, Any]:
    columns = stored_columns(layout.fields)
    fields = [
        {
            "name": field.name,
            "kind": field.kind.value,
            "length": field.length,
            "precision": field.precision,
            "item": field.item and field.item.value,
            "column": columns[index].name if index in columns else None,
        }
        for index, field in enumerate(layout.fields)
    ]
    row = {**vars(vintage), **vars(layout), "fields": fields}
    row["vintage"] = row.pop("label")
    return {name: v if isinstance(v, str | int) else canonical_json(v) for name, v in row.items()}


def from_row(row: dict[str, Any]) -> tuple[Vintage, Layout]:
    vintage = Vintage(
        row["position"],
        row["vintage"],
        row["run_id"],
        row["feature_count"],
        row["delivered_count"],
        row["layer_seal"],
        row["ledger_seal"],
        json.loads(row["report"]),
        tuple(json.loads(row["key_fields"])),
        tuple(json.loads(row["previous_key_fields"])),
        json.loads(row["plain_link"]),
    )
    fields = tuple(
        Field(
            each["name"],
            Kind(each["kind"]),
            length=each["length"],
            precision=each["precision"],
            item=each["item"] and Kind(each["item"]),
            row_key=each["column"] is None,
        )
        for each in json.loads(row["fields"])
    )
    tables = row["shapes_table"], row["attributes_table"]
    return vintage, Layout(row["layer"], row["crs"], row["geometry_type"], fields, *tables)


def packed_row_order(delivery_rows: Ints, keys: Sequence[Column]) -> bytes:
    """`delivery_rows` gives each of the vintage's versions its row; `keys` are the row keys."""
    described = {"places": _steps(delivery_rows), "keys": [_packed_key(column) for column in keys]}
    return zlib.compress(canonical_json(described).encode())


def unpacked_row_order(blob: bytes, keys: Sequence[Field]) -> tuple[Ints, list[Column]]:
    described = json.loads(zlib.decompress(blob))
    columns = [
        Column.of(
            field, np.cumsum(key["steps"], dtype=np.int64) if "steps" in key else key["values"]
        )
        for field, key in zip(keys, described["keys"], strict=True)
    ]
    return np.cumsum(described["places"], dtype=np.int64), columns


def _packed_key(column: Column) -> dict[str, Any]:
    if column.field.kind in (Kind.INTEGER, Kind.BIG_INTEGER) and not column.null.any():
        return {"steps": _steps(column.values)}
    return {"values": column.tolist()}


def _steps(numbers: Ints) -> list[int]:
    """Numbers that count up take next to no space as differences."""
    return np.diff(numbers, prepend=0).tolist()
