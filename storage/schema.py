"""The format. Registers outlive releases: a change here needs a new version, and its reader."""

import json
from dataclasses import dataclass
from typing import Any

from ..core.data.digest import canonical_json
from ..core.data.table import Field, Kind
from ..core.register.history import Vintage
from ..core.register.register_columns import (
    DECISIONS,
    IDENTIFIERS,
    LINKS,
    MERGE_RECORDS,
    VERSIONS,
    Ledger,
)
from ..layers.gdal_connection import Connection
from ..layers.run_outputs import REGISTER_MARK
from .sql_values import definitions

FORMAT_VERSION = 1
KEY = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"

FORMAT = Ledger(
    REGISTER_MARK,
    "Marks this file as a register of Feature Identity",
    (Field("format_version", Kind.BIG_INTEGER), Field("dataset_id")),
)
_COUNTS = ("position", "feature_count", "delivered_count", "geometry_type")
VINTAGES = Ledger(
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
ROW_ORDERS = Ledger(
    "row_orders",
    "The order and the row keys of each delivery",
    (Field("position", Kind.BIG_INTEGER), Field("rows", Kind.BINARY)),
)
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


def create_tables(db: Connection, dataset_id: str) -> None:
    listed = (FORMAT, VINTAGES, IDENTIFIERS, LINKS, MERGE_RECORDS, DECISIONS)
    for ledger in (*listed, VERSIONS, ROW_ORDERS):
        db.execute(f"CREATE TABLE {ledger.name} ({', '.join([KEY, *definitions(ledger.fields)])})")
    for ledger in listed:
        list_layer(db, ledger.name, ledger.description)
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
    """By a field's place, its column. Neither the fields' order nor their widths matter."""
    content = [location for location, field in enumerate(fields) if not field.row_key]
    content.sort(key=lambda location: fields[location].name)
    return {
        location: Field(f"c{n}", fields[location].kind)
        for n, location in enumerate(content, start=1)
    }


def vintage_row(vintage: Vintage, layout: Layout) -> dict[str, Any]:
    columns = stored_columns(layout.fields)
    fields = [
        {
            "name": field.name,
            "kind": field.kind.value,
            "length": field.length,
            "precision": field.precision,
            "item": field.item and field.item.value,
            "column": columns[location].name if location in columns else None,
        }
        for location, field in enumerate(layout.fields)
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
