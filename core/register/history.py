"""A register as the rules see it: what can be read from one, and what a commit adds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..data.arrays import Mask, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.table import Column, Field, Geometry, Kind, Table
from ..data.text import apply, as_text
from ..vintage.minting import with_stable_id
from ..vintage.vintage_columns import STABLE_ID
from .register_columns import Ledger
from .seals import seal


@dataclass(frozen=True)
class Vintage:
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
        return self.table.geometry or Geometry(np.full(len(self.ids), None))

    def identified(self) -> Table:
        """With `stable_id`, unless the source has that very column already."""
        own = self.table.find(STABLE_ID.name)
        same = own is not None and own.name == STABLE_ID.name and own.tolist() == list(self.ids)
        return self.table if same else with_stable_id(self.table, self.ids)

    def seal(self) -> str:
        shapes = Column.of(Field("geometry", Kind.BINARY), self.geometry.wkb)
        columns = Column.of(STABLE_ID, self.ids), shapes, *self.table.columns
        return seal(columns, self.geometry.crs)


def ledger_seal(tables: Iterable[Table]) -> str:
    """Of a vintage's links, merge records and decisions."""
    return seal(column for table in tables for column in table.columns)


@dataclass(frozen=True, eq=False)
class Commit:
    """All that one vintage adds. It is stored whole or not at all."""

    vintage: Vintage
    follows: Vintage | None
    layer: Layer
    links: Table
    merge_records: Table
    decisions: Table
    identifiers: Table  # those that are new, and those that end


class History(Protocol):
    """A register at one moment."""

    dataset_id: str
    vintages: tuple[Vintage, ...]

    def rows(self, ledger: Ledger, column: str | None = None, among: Collection[str] = ()) -> Table:
        """A table's rows in the order stored: all, or those whose `column` is `among` these."""

    def members(self, vintage: Vintage) -> Objects:
        """The identifiers that a vintage holds."""

    def layer(self, vintage: Vintage) -> Layer:
        """The whole vintage, in its own row order."""

    def features(self, vintage: Vintage, ids: Collection[str]) -> Layer:
        """A few of its features, without the source's row keys."""


def find_vintage(history: History, label: str) -> Vintage | None:
    return next((v for v in history.vintages if v.label == as_text(label)), None)


def vintage_named(history: History, label: str) -> Vintage:
    """A blank label stands for the latest."""
    found = find_vintage(history, label) if as_text(label) else history.vintages[-1]
    if found is None:
        known = some_of((vintage.label for vintage in history.vintages), most=30)
        raise FeatureIdentityError(
            "VINTAGE_UNKNOWN", f'The register has no vintage "{label[:80]}". Name one of {known}.'
        )
    return found


def before(history: History, vintage: Vintage) -> Vintage | None:
    place = history.vintages.index(vintage)
    return history.vintages[place - 1] if place else None


def checked_layer(history: History, vintage: Vintage) -> Layer:
    layer = history.layer(vintage)
    if layer.seal() != vintage.layer_seal:
        warn(
            f'The features of vintage "{vintage.label}" were edited in the register after they '
            "were committed. Audit the register, and restore it from a backup."
        )
    return layer


def no_rows(ledger: Ledger) -> Table:
    return Table(tuple(Column.filled(field, None, 0) for field in ledger.fields))


def texts(table: Table, name: str) -> Objects:
    """A column as text, with "" for every blank."""
    return table[name].text.values()


def among(values: Objects, known: Collection[str]) -> Mask:
    """`np.isin`, which is quadratic on text."""
    lookup = known if isinstance(known, set | frozenset | dict) else set(known)
    return apply(lookup.__contains__, values).astype(bool)
