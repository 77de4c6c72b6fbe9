"""A register as the rules see it: what can be read from one, and what a commit adds."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..data.arrays import Mask, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import chunks, warn
from ..data.table import Column, Field, Geometry, Kind, Table
from ..data.text import apply, as_text
from ..vintage.minting import with_stable_id
from ..vintage.vintage_columns import STABLE_ID
from .register_columns import StoredTable


@dataclass(frozen=True)
class Vintage:
    """A row of the table `vintages`, which `docs/register.md` describes."""

    position: int  # from 1
    label: str
    run_id: str
    feature_count: int
    delivered_count: int  # the other features were carried over from outside the coverage
    layer_seal: str
    ledger_seal: str
    report: dict[str, Any]  # the run's REPORT row
    key_fields: tuple[str, ...] = ()
    previous_key_fields: tuple[str, ...] = ()
    plain_link: dict[str, Any] = field(default_factory=dict)  # what unstored links hold


@dataclass(frozen=True, eq=False)
class Layer:
    """A vintage's features as they were delivered, and the identifier of each."""

    table: Table
    ids: Objects

    @property
    def geometry(self) -> Geometry:
        """The table's geometry, or None in every row if it has none."""
        return self.table.geometry or Geometry(np.full(len(self.ids), None))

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


def records_seal(tables: Iterable[Table]) -> str:
    """The digest of a vintage's stored links, merge records and decisions, in that order."""
    return _seal(column for table in tables for column in table.columns)


@dataclass(frozen=True, eq=False)
class Commit:
    """All that one vintage adds. It is stored whole or not at all."""

    vintage: Vintage
    follows: Vintage | None
    layer: Layer
    rows: dict[StoredTable, Table]  # to add. Those of `IDENTIFIERS` are the new and the ending


class History(Protocol):
    """A register at one moment."""

    dataset_id: str
    vintages: tuple[Vintage, ...]

    def rows(
        self, stored_table: StoredTable, column: str | None = None, among: Collection[str] = ()
    ) -> Table:
        """A table's rows in the order stored: all, or those whose `column` is `among` these."""

    def members(self, vintage: Vintage) -> Objects:
        """The identifiers that a vintage holds."""

    def layer(self, vintage: Vintage) -> Layer:
        """The whole vintage, in its own row order."""

    def features(self, vintage: Vintage, ids: Collection[str]) -> Layer:
        """A few of its features, without the source's row keys."""


def find_vintage(history: History, label: str) -> Vintage | None:
    """The vintage with this label, or None."""
    return next((v for v in history.vintages if v.label == as_text(label)), None)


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
    index = history.vintages.index(vintage)
    return history.vintages[index - 1] if index else None


def checked_layer(history: History, vintage: Vintage) -> Layer:
    """A whole vintage, with a warning if it was edited after its commit."""
    layer = history.layer(vintage)
    if layer.seal() != vintage.layer_seal:
        warn(
            f'The features of vintage "{vintage.label}" were edited in the register after they '
            "were committed. Audit the register, and restore it from a backup."
        )
    return layer


def no_rows(stored_table: StoredTable) -> Table:
    """The table's columns, empty."""
    return Table(tuple(Column.filled(field, None, 0) for field in stored_table.fields))


def texts(table: Table, name: str) -> Objects:
    """A column as text, with "" for every blank."""
    return table[name].text.values()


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
