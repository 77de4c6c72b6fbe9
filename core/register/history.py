"""A register as the rules see it: what can be read from one, and what a commit adds."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from ..data.arrays import Ints, Mask, Objects
from ..data.digest import canonical_json
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, chunks, warn
from ..data.table import Column, Field, Geometry, Kind, Table, stacked
from ..data.text import apply, as_text
from ..geometry.reprojector import Reprojector, in_crs
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.outputs.minting import with_stable_id
from .columns import (
    FORMAT_VERSION,
    IDENTIFIERS,
    REINSTATEMENTS,
    RETIRED,
    WITHDRAWN_IDENTIFIERS,
    StoredTable,
)
from .dates import Period, period_in, stored_period

_POSITION = attrgetter("position")


@dataclass(frozen=True)
class Vintage:
    """A row of the table `vintages`, which `docs/register-format.md` describes."""

    position: int  # from 1
    label: str
    run_id: str
    feature_count: int
    delivered_count: int  # the other features were kept from outside the coverage
    layer_seal: str
    ledger_seal: str
    report: Mapping[str, Any]  # the run's REPORT row
    key_fields: tuple[str, ...] = ()
    previous_key_fields: tuple[str, ...] = ()
    plain_link: Mapping[str, Any] = field(default_factory=dict)  # what unstored links hold
    delivery_filter: str | None = None  # what kept rows of the source out of the delivery
    withdrawal_count: int = 0  # how many commits had been withdrawn before this one
    format_version: int = FORMAT_VERSION  # the register's, when this was committed
    vintage_date: str | None = None  # None if it has none, and before format 3: see `period`
    shape_type: int | None = None  # the ISO code of its table of shapes; 0 for any
    fields_made_anew: tuple[str, ...] = ()  # since the vintage before, such as a GlobalID
    committed_at: str = field(default="", compare=False)  # in UTC, once it is stored

    @property
    def period(self) -> Period | None:
        """When it holds, or None if it has no date."""
        return stored_period(self.vintage_date) if self.vintage_date else period_in(self.label)


@dataclass(frozen=True, eq=False)
class Layer:
    """A vintage's features as they were delivered, and the identifier of each.

    The identifier is None for a feature that waits in a carried case.
    """

    table: Table
    ids: Objects

    @property
    def geometry(self) -> Geometry:
        """The table's geometry, or None in every row if it has none."""
        return self.table.geometry or Geometry(np.full(len(self.ids), None))

    def take(self, rows: Ints | Mask | slice) -> "Layer":
        """These rows of it."""
        return Layer(self.table.take(rows), self.ids[rows])

    def only(self, names: Collection[str]) -> "Layer":
        """With those of its fields that have one of these names."""
        columns = tuple(column for column in self.table.columns if column.name in names)
        return Layer(replace(self.table, columns=columns), self.ids)

    def identified(self) -> Table:
        """The table with a column `stable_id`, unless the source has that very column."""
        own = self.table.find(STABLE_ID.name)
        same = own is not None and own.name == STABLE_ID.name and own.tolist() == list(self.ids)
        return self.table if same else with_stable_id(self.table, self.ids)

    def seal(self) -> str:
        """A digest that changes with any identifier, value, shape or the order of rows."""
        shapes = Column.of(Field("geometry", Kind.BINARY), self.geometry.wkb)
        columns = Column.of(STABLE_ID, self.ids), shapes, *self.table.columns
        return _seal(columns, self.geometry.crs)

    def rows_in(self, other: "Layer") -> Ints:
        """For each feature, its row in `other`, or -1 if it is not there exactly as it is here.

        Its identifier, shape, CRS, fields and values count. Row keys and the fields' order do not.
        One that waits for an identifier is found by its shape.
        """
        own, theirs = (
            {(column.name, column.field.kind): column for column in layer.table.content.columns}
            for layer in (self, other)
        )
        alike = own.keys() == theirs.keys() and self.geometry.crs == other.geometry.crs
        if not (alike and len(other.ids)):
            return np.full(len(self.ids), -1)
        rows = other.rows_of(self.ids)
        waiting = defaultdict(list)
        for row in np.flatnonzero(~other.ids.astype(bool))[::-1].tolist():
            waiting[other.geometry.wkb[row]].append(row)
        for row in np.flatnonzero(~self.ids.astype(bool)).tolist():
            rows[row] = (waiting[self.geometry.wkb[row]] or [-1]).pop()
        same = self.geometry.wkb == other.geometry.wkb[rows]
        for name, column in own.items():
            same &= column.values == theirs[name].values[rows]
            same &= column.null == theirs[name].null[rows]
            checkpoint()
        return np.where(same, rows, -1)

    def rows_of(self, ids: Objects) -> Ints:
        """The row of each of these identifiers. -1 for None, and for one that it lacks."""
        return np.fromiter(map(self._rows.get, ids.tolist(), repeat(-1)), np.int64, len(ids))

    @cached_property
    def _rows(self) -> dict[str | None, int]:
        return dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True)) | {None: -1}


@dataclass(frozen=True, eq=False)
class Versions:
    """Features as they were stored, each with the first and the last position that shows it so."""

    layer: Layer
    first: Ints
    last: Ints


def joined(layers: Sequence[Layer], reprojector: Reprojector) -> Layer:
    """The features of several layers, in the CRS of the first. Fields widen to hold them all."""
    crs = layers[0].geometry.crs
    tables = [
        replace(each.table, geometry=in_crs(each.geometry, crs, reprojector)) for each in layers
    ]
    return Layer(stacked(tables), np.concatenate([each.ids for each in layers]))


def records_seal(tables: Iterable[Table]) -> str:
    """A digest of these tables' exact content."""
    return _seal(column for table in tables for column in table.columns)


def vintage_records_seal(vintage: Vintage, records: Mapping[StoredTable, Table]) -> str:
    """The `ledger_seal` of a vintage, from its rows of each table in `RECORDS`."""
    version = vintage.format_version
    columns = (
        column
        for stored, table in records.items()
        for column in table.columns
        # A column that a migration added is empty for the vintages before it.
        if column.field in stored.fields_in(version) or not column.null.all()
    )
    return _seal(columns, canonical_json(dict(vintage.plain_link)) if version > 1 else "")


@dataclass(frozen=True, eq=False)
class Commit:
    """All that one vintage adds. It is stored whole or not at all."""

    vintage: Vintage
    follows: Vintage | None
    layer: Layer
    rows: dict[StoredTable, Table]  # to add. Those of `IDENTIFIERS` are the new and the ending
    unchanged: Ints  # for each feature, its row in `follows` if it is the same there, else -1


class History(Protocol):
    """A register at one moment."""

    dataset_id: str
    vintages: tuple[Vintage, ...]
    eras: tuple[tuple[Vintage, ...], ...]  # the vintages, cut where their fields or CRS change
    withdrawal_count: int

    def rows(
        self, stored_table: StoredTable, column: str | None = None, among: Collection[str] = ()
    ) -> Table:
        """A table's rows in the order stored: all, or those whose `column` is `among` these."""

    def distinct(self, stored_table: StoredTable, column: str) -> set[str]:
        """The few values that a column has, as text. A blank is empty."""

    def members(self, vintage: Vintage) -> Objects:
        """The identifiers that are live in a vintage: its features', and those that are held."""

    def layer(self, vintage: Vintage) -> Layer:
        """The whole vintage, in its own row order."""

    def versions(
        self,
        era: Sequence[Vintage],
        ids: Collection[str] | None = None,
        names: Sequence[str] | None = None,
    ) -> Versions:
        """The features of successive vintages of one era: all, or those with these identifiers.

        With `names` they may have only these fields, and no geometry. They lack the source's row
        keys, unless the era is one vintage and a row key is its key or among `names`.
        """

    def names_row_key(self, vintage: Vintage, names: Sequence[str]) -> bool:
        """Whether one of these fields is the source's own numbering of its rows."""

    def ids_in_box(self, box_in: Callable[[str], Sequence[float] | None]) -> list[str]:
        """The identifiers that ever had a shape whose bounds meet a box, sorted.

        `box_in` gives the box in a CRS, as west, south, east and north, or None.
        """

    def stored_anew(self, vintage: Vintage, most: int) -> list[str]:
        """Up to `most` of the identifiers whose shape or values differ from the vintage before."""

    def is_unedited(self) -> bool:
        """True if its own tables are surely as the last commit or withdrawal left them."""

    def columns(self, vintage: Vintage, names: Sequence[str]) -> Layer:
        """These fields of all its features, in any order and perhaps without geometry."""

    def last_shown(self, ids: Collection[str], vintage: Vintage) -> dict[str, int]:
        """For each identifier that a vintage up to this one shows, the last such `position`."""

    def faults(self) -> Iterable[tuple[str, str, str]]:
        """What is wrong with the file itself: the audit's code, the label and the identifier."""


def find_vintage(history: History, label: str) -> Vintage | None:
    """The vintage with this label, or None."""
    wanted = as_text(label)
    return next((each for each in history.vintages if each.label == wanted), None)


def vintage_named(history: History, label: str) -> Vintage:
    """The vintage with this label, the latest for a blank one, or `VINTAGE_UNKNOWN`."""
    found = find_vintage(history, label) if as_text(label) else history.vintages[-1]
    if found is None:
        known = some_of((vintage.label for vintage in history.vintages), most=30)
        raise FeatureIdentityError(
            "VINTAGE_UNKNOWN", f'The register has no vintage "{label[:80]}". Name one of {known}.'
        )
    return found


def before(history: History, vintage: Vintage) -> Vintage | None:
    """The vintage that was committed before this one. None for the first."""
    earlier = up_to(history, vintage)[:-1]
    return earlier[-1] if earlier else None


def checked_layer(history: History, vintage: Vintage) -> Layer:
    """A whole vintage, or `REGISTER_DAMAGED` if it was edited after its commit."""
    layer = history.layer(vintage)
    if layer.seal() != vintage.layer_seal:
        raise FeatureIdentityError("REGISTER_DAMAGED", said_of_edits(vintage))
    return layer


def said_of_edits(vintage: Vintage) -> str:
    return (
        f'The features of vintage "{vintage.label}" were edited in the register after they were '
        "committed. Audit the register, and restore it from a backup."
    )


def extracted(history: History, label: str) -> Table:
    """A vintage as it went in, with `stable_id`. A blank label stands for the latest.

    One that was edited is given as it is now, since the register may be its only copy.
    """
    vintage = vintage_named(history, label)
    layer = history.layer(vintage)
    if layer.seal() != vintage.layer_seal:
        warn(said_of_edits(vintage))
    if waiting := layer.ids.tolist().count(None):
        warn(f"{waiting:,} features have no stable_id, since they wait in carried cases.")
    return layer.identified()


def up_to(history: History, vintage: Vintage) -> tuple[Vintage, ...]:
    """The vintages from the first to this one."""
    return history.vintages[: bisect_right(history.vintages, vintage.position, key=_POSITION)]


def endings(history: History, vintages: Sequence[Vintage]) -> list[dict[str, Any]]:
    """The identifiers that ended in these vintages and did not come back in them.

    Each is a row with `stable_id`, `status`, `ended_in` and `survivor_id`, as it was then.
    """
    labels = [vintage.label for vintage in vintages]
    return history.rows(IDENTIFIERS, "ended_in", labels).rows() + [
        {**row, "status": RETIRED, "survivor_id": None}
        for row in history.rows(REINSTATEMENTS, "ended_in", labels).rows()
        if row["vintage"] not in labels
    ]


def withdrawals_until_next(history: History, vintage: Vintage) -> int:
    """How many withdrawals were made before the commit that follows a vintage, if any does."""
    later = history.vintages[len(up_to(history, vintage)) :]
    return later[0].withdrawal_count if later else history.withdrawal_count


def withdrawn_ids(history: History, count: int) -> dict[str, bool]:
    """For each identifier of the first `count` withdrawals, whether the register had minted it."""
    rows = history.rows(WITHDRAWN_IDENTIFIERS)
    rows = rows.take(rows["withdrawal"].values <= count)
    return dict(zip(texts(rows, "stable_id"), rows["minted"].tolist(), strict=True))


def now() -> str:
    """The time as the register stores it."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def texts(table: Table, name: str) -> Objects:
    """A column as text, with "" for every blank."""
    return table[name].text.values()


def with_values(table: Table, values: Mapping[str, Any]) -> Table:
    """The table with other values, a list or array of them, in the columns that are named."""
    columns = (Column.of(c.field, values[c.name]) if c.name in values else c for c in table.columns)
    return replace(table, columns=tuple(columns))


def among(values: Objects, known: Collection[str]) -> Mask:
    """For each value, whether it is known. `np.isin` takes quadratic time on text."""
    lookup = known if isinstance(known, set | frozenset | dict) else set(known)
    return apply(lookup.__contains__, values).astype(bool)


def _seal(columns: Iterable[Column], remark: str = "") -> str:
    """A digest of the columns' names and exact values. Registers store it: never change it."""
    whole = hashlib.sha256(remark.encode())
    for column in columns:
        sizes, content = hashlib.sha256(column.name.encode()), hashlib.sha256()
        for lengths, data in _encoded(column):
            sizes.update(lengths.astype("<i8").tobytes())
            content.update(data)
        whole.update(sizes.digest() + content.digest())
    return whole.hexdigest()


def _encoded(column: Column) -> Iterator[tuple[np.ndarray, bytes]]:
    """Each value's length, which is -1 for NULL, and the values end to end."""
    kind = column.field.kind
    for rows in chunks(len(column)):
        values, null = column.values[rows], column.null[rows]
        if kind is Kind.REAL:
            # SQLite stores NaN as NULL, and -0.0 as 0.
            null = null | np.isnan(values)
            yield -null.astype(int), (values[~null] + 0.0).astype("<f8").tobytes()
        elif kind.dtype is not object:
            yield -null.astype(int), values[~null].astype("<i8").tobytes()
        else:
            cells, lengths = values[~null].tolist(), np.full(len(null), -1)
            lengths[~null] = np.fromiter(map(len, cells), np.int64, len(cells))
            yield lengths, b"".join(cells) if kind is Kind.BINARY else "".join(cells).encode()
