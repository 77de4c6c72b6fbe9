"""The format. Registers outlive releases: a change here needs a new version, and its migration."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.digest import canonical_json
from ..core.data.table import Column, Field, Kind
from ..core.register.columns import (
    FORMAT_VERSION,
    IDENTIFIERS,
    PUBLICATIONS,
    RECORDS,
    VERSIONS,
    WITHDRAWALS,
    WITHDRAWN_IDENTIFIERS,
    StoredTable,
)
from ..core.register.history import Vintage
from .connection import Connection

KEY = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"

FORMAT = StoredTable(
    "register_format",
    "Marks this file as a register of Feature Identity",
    (Field("format_version", Kind.BIG_INTEGER), Field("dataset_id"), Field("edited", Kind.INTEGER)),
    earlier=(2, 2),
)
_COUNTS = (
    "position",
    "feature_count",
    "delivered_count",
    "geometry_type",
    "withdrawal_count",
    "format_version",
    "shape_type",
)
VINTAGES = StoredTable(
    "vintages",
    "The vintages, in order",
    tuple(
        Field(name, Kind.BIG_INTEGER if name in _COUNTS else Kind.TEXT)
        for name in (
            *("position", "vintage", "layer", "feature_count", "delivered_count", "committed_at"),
            *("run_id", "report", "key_fields", "previous_key_fields", "plain_link", "layer_seal"),
            *("ledger_seal", "crs", "geometry_type", "fields", "shapes_table", "attributes_table"),
            *("delivery_filter", "withdrawal_count", "format_version", "row_seal"),
            *("vintage_date", "shape_type", "fields_made_anew"),
        )
    ),
    earlier=(18, 22),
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
_INTERNAL = (VERSIONS, ROW_ORDERS, WITHDRAWN_IDENTIFIERS)  # no GIS lists them
TABLES = (FORMAT, VINTAGES, IDENTIFIERS, *RECORDS, PUBLICATIONS, WITHDRAWALS, *_INTERNAL)
# By name: the format that brought it, and what it covers.
INDEXES = {
    "vintages_label": (1, "vintages (vintage)"),
    "identifiers_id": (1, "identifiers (stable_id)"),
    "identifiers_survivor": (1, "identifiers (survivor_id) WHERE survivor_id NOTNULL"),
    "identifiers_ended": (1, "identifiers (ended_in) WHERE ended_in NOTNULL"),
    "versions_id": (1, "versions (stable_id)"),
    "versions_shape": (1, "versions (shape)"),
    "crosswalk_vintage": (1, "crosswalk (to_vintage)"),
    "crosswalk_predecessor": (1, "crosswalk (predecessor_id)"),
    "crosswalk_successor": (1, "crosswalk (successor_id)"),
    "carried_cases_vintage": (2, "carried_cases (vintage)"),
    "carried_cases_member": (2, "carried_cases (member_id)"),
    "crosswalk_case": (3, "crosswalk (case_id) WHERE case_id NOTNULL"),
}
_UNIQUE = ("vintages_label", "identifiers_id")


def definitions(fields: Sequence[Field]) -> list[str]:
    return [f"{field.name} {_SQL_TYPES.get(field.kind, 'TEXT')}" for field in fields]


def create_tables(db: Connection, dataset_id: str) -> None:
    """Those of a new register."""
    migrate(db, 0)
    db.insert(FORMAT.name, format_version=FORMAT_VERSION, dataset_id=dataset_id)


def migrate(db: Connection, version: int) -> None:
    """Add what a register of this format lacks, inside the open transaction. 0 is an empty file.

    No stored value changes. The rows of earlier vintages have NULL in the new columns.
    """
    for table in TABLES:
        had = table.fields_in(version) if version else ()
        added = definitions(table.fields[len(had) :])
        if had:
            for column in added:
                db.execute(f"ALTER TABLE {table.name} ADD COLUMN {column}")
        else:
            db.execute(f"CREATE TABLE {table.name} ({', '.join([KEY, *added])})")
            if table not in _INTERNAL:
                list_layer(db, table.name, table.description)
    # Also one that somebody dropped: a commit relies on the unique ones.
    for name, (_, covered) in INDEXES.items():
        db.execute(f"CREATE {'UNIQUE ' * (name in _UNIQUE)}INDEX IF NOT EXISTS {name} ON {covered}")
    if 0 < version < FORMAT_VERSION:
        db.execute(f"UPDATE {FORMAT.name} SET format_version = {FORMAT_VERSION}")  # nosec B608


def list_layer(db: Connection, name: str, description: str, srs_id: int | None = None) -> None:
    kind = "attributes" if srs_id is None else "features"
    listing = {"table_name": name, "identifier": name, "description": description}
    db.insert("gpkg_contents", data_type=kind, srs_id=srs_id, **listing)


def shown_in(position: int) -> str:
    """The condition on `versions v` for the features of a vintage."""
    return f"v.first_vintage <= {position:d} AND ifnull(v.last_vintage >= {position:d}, 1)"


def row_order(vintage: Vintage) -> str:
    """What sorts `versions v` as the vintage's row in `row_orders` lists them.

    From format 3 an edited feature keeps its place, so that the list stays short when packed.
    """
    return "v.fid" if vintage.format_version < 3 else "ifnull(v.first_version, v.fid)"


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


def vintage_row(vintage: Vintage, layout: Layout, committed_at: str) -> dict[str, Any]:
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
    row = {**vars(vintage), **vars(layout), "fields": fields, "committed_at": committed_at}
    row["vintage"] = row.pop("label")
    row = {n: v if isinstance(v, str | int | None) else canonical_json(v) for n, v in row.items()}
    return {**row, "row_seal": row_seal(row)}


def row_seal(row: dict[str, Any]) -> str:
    """The digest of a row of `vintages`, but for that digest itself."""
    sealed = VINTAGES.fields_in(max(2, row["format_version"] or 0))
    cells = [
        row[field.name]
        for field in VINTAGES.fields
        if field.name != "row_seal" and (field in sealed or row[field.name] is not None)
    ]
    return hashlib.sha256(canonical_json(cells).encode()).hexdigest()


class _Unparsed(Mapping[str, Any]):
    """A JSON object that is parsed when it is first used. Most runs use few of a long history."""

    def __init__(self, text: str, on_fault: Exception) -> None:
        self._text, self._on_fault = text, on_fault

    @cached_property
    def _parsed(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._text))
        except (ValueError, TypeError):
            raise self._on_fault from None

    def __getitem__(self, name: str) -> Any:
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)


def from_row(row: dict[str, Any], on_fault: Exception) -> tuple[Vintage, Layout]:
    """A row of `vintages`. `on_fault` is raised if its report turns out to be garbled."""
    vintage = Vintage(
        row["position"],
        row["vintage"],
        row["run_id"],
        row["feature_count"],
        row["delivered_count"],
        row["layer_seal"],
        row["ledger_seal"],
        _Unparsed(row["report"], on_fault),
        _names(row["key_fields"]),
        _names(row["previous_key_fields"]),
        _Unparsed(row["plain_link"], on_fault),
        row["delivery_filter"],
        row["withdrawal_count"] or 0,
        row["format_version"] or 1,
        row["vintage_date"],
        row["shape_type"],
        _names(row["fields_made_anew"] or "[]"),
        row["committed_at"],
    )
    features = _fields(row["fields"]), row["shapes_table"], row["attributes_table"]
    return vintage, Layout(row["layer"], row["crs"], row["geometry_type"], *features)


@lru_cache(maxsize=32)
def _names(text: str) -> tuple[str, ...]:
    return tuple(json.loads(text))


@lru_cache(maxsize=32)
def _fields(text: str) -> tuple[Field, ...]:
    return tuple(
        Field(
            each["name"],
            Kind(each["kind"]),
            length=each["length"],
            precision=each["precision"],
            item=each["item"] and Kind(each["item"]),
            row_key=each["column"] is None,
        )
        for each in json.loads(text)
    )


def packed_row_order(delivery_rows: Ints, keys: Sequence[Column]) -> bytes:
    """`delivery_rows` gives each of the vintage's versions its row; `keys` are the row keys."""
    described = {"places": _steps(delivery_rows), "keys": [_packed_key(column) for column in keys]}
    return zlib.compress(canonical_json(described).encode())


def unpacked_row_order(blob: bytes, keys: Sequence[Field]) -> tuple[Ints, list[Column]]:
    described = json.loads(zlib.decompress(blob))
    columns = [
        Column.of(field, _added_up(key["steps"]) if "steps" in key else key["values"])
        for field, key in zip(keys, described["keys"], strict=True)
    ]
    return _added_up(described["places"]), columns


def _packed_key(column: Column) -> dict[str, Any]:
    if column.field.kind in (Kind.INTEGER, Kind.BIG_INTEGER) and not column.null.any():
        return {"steps": _steps(column.values)}
    return {"values": column.tolist()}


def _steps(numbers: Ints) -> list[int]:
    """Numbers that count up take next to no space as differences."""
    return np.diff(numbers, prepend=0).tolist()


def _added_up(steps: list[int]) -> Ints:
    return np.cumsum(np.fromiter(steps, np.int64, len(steps)))
