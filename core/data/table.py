"""A layer held as columns: what both jobs take and give back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as attribute
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import moments
from .arrays import Ints, Mask, Objects, factorize, objects, picked
from .did_you_mean import nearest
from .errors import FeatureIdentityError, some_of
from .progress import checkpoint
from .text import Coded, apply, as_text

ROW_KEY_NAMES = ("fid", "gml_id", "ogc_fid")


class Kind(Enum):
    """A field's type. Dates and times are held as ISO 8601 text, lists and maps as JSON text."""

    TEXT = "text"
    INTEGER = "integer"
    BIG_INTEGER = "big_integer"
    REAL = "real"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"
    BINARY = "binary"
    JSON = "json"
    LIST = "list"

    @property
    def dtype(self) -> type:
        """The numpy type of a column's values."""
        return _DTYPES.get(self, object)

    @property
    def numeric(self) -> bool:
        return self in (Kind.INTEGER, Kind.BIG_INTEGER, Kind.REAL)


_DTYPES: dict[Kind, type] = {
    Kind.INTEGER: np.int64,
    Kind.BIG_INTEGER: np.int64,
    Kind.REAL: np.float64,
    Kind.BOOLEAN: np.bool_,
}
# Each gives None for a text that is no such date or time.
PARSERS = {Kind.DATE: moments.day, Kind.TIME: moments.time_of_day, Kind.DATETIME: moments.instant}


@dataclass(frozen=True)
class Field:
    """A column's name and type. A `length` or `precision` of 0 is unlimited."""

    name: str
    kind: Kind = Kind.TEXT
    meaning: str = ""  # of one of our own columns, for the manual and for aliases
    length: int = 0
    precision: int = 0
    item: Kind | None = None  # what a list holds
    row_key: bool = False  # the format's own numbering, such as `fid`, which is not content
    origin: Any = attribute(default=None, compare=False, repr=False)  # its QgsField or pandas dtype
    alias: str = attribute(default="", compare=False, repr=False)  # QGIS's name, if it has another


@dataclass(frozen=True, eq=False)
class Column:
    """One field of a table. `values` and `null` have an item for each row.

    Values are of `field.kind.dtype`. Where `null` is set, objects are None and numbers are 0.
    """

    field: Field
    values: NDArray[Any]
    null: Mask

    @classmethod
    def of(cls, field: Field, values: Iterable[Any]) -> "Column":
        """From a list or array, in which None is NULL, and so is NaN in an array of floats."""
        array = values if isinstance(values, np.ndarray) else objects(values)
        if array.dtype == object:
            null = np.equal(array, np.array(None))
        else:
            null = np.isnan(array) if array.dtype.kind == "f" else np.zeros(len(array), bool)
        if null.any():
            array = np.where(null, np.array(None if field.kind.dtype is object else 0), array)
        return cls(field, array.astype(field.kind.dtype, copy=False), null)

    @classmethod
    def filled(cls, field: Field, value: Any, count: int) -> "Column":
        """One value, or NULL, in every row."""
        one = cls.of(field, [value])
        return cls(field, np.repeat(one.values, count), np.repeat(one.null, count))

    @classmethod
    def from_codes(cls, field: Field, codes: Ints, distinct: Objects) -> "Column":
        """Text or dates: row i is `distinct[codes[i]]`, or NULL where the code is -1."""
        column = cls(field, Coded(codes, distinct).values(blank=None), codes < 0)
        vars(column)["text"] = _compared(field, Coded.from_codes(codes, distinct))
        return column

    @property
    def name(self) -> str:
        return self.field.name

    @cached_property
    def text(self) -> Coded:
        """The values in the form that is compared and hashed. See `as_text`."""
        return _compared(self.field, Coded.of(self.values, self.null))

    @property
    def has_impossible_dates(self) -> bool:
        """Whether it holds a date or time that does not exist, such as 2023-02-30."""
        parse = PARSERS.get(self.field.kind)
        return parse is not None and not all(map(parse, set(self.values[~self.null].tolist())))

    def __len__(self) -> int:
        return len(self.values)

    def tolist(self) -> list[Any]:
        """Plain Python values, with None for NULL."""
        return list(np.where(self.null, np.array(None), self.values.astype(object)))

    def ranks(self, rows: Ints | slice = slice(None)) -> Ints:
        """The place of each of these rows when they are sorted as their type.

        A blank is -1, and so is a date or time that does not exist.
        """
        if (kind := self.field.kind).dtype is object:
            # A field of dates may hold one with a time.
            return self.text.take(rows).ranks(
                moments.instant if kind is Kind.DATE else PARSERS.get(kind)
            )
        values = self.values[rows]
        return np.where(self.null[rows] | np.isnan(values), -1, factorize(values)[0])

    def take(self, rows: Ints | Mask | slice) -> "Column":
        """These rows, in this order."""
        return Column(self.field, picked(self.values, rows), self.null[rows])

    def renamed(self, name: str) -> "Column":
        """Under another name, and no longer a row key."""
        return Column(replace(self.field, name=name, row_key=False), self.values, self.null)

    def converted(self, field: Field) -> "Column":
        """The same values under a field that is as wide or wider, or is text."""
        if field.kind.dtype is not object:
            return Column(field, self.values.astype(field.kind.dtype, copy=False), self.null)
        if field.kind is self.field.kind:
            return Column(field, self.values, self.null)
        texts = apply(
            lambda value: value if isinstance(value, str) else as_text(value), self.values
        )
        return Column.of(field, np.where(self.null, np.array(None), texts))


def _compared(field: Field, text: Coded) -> Coded:
    return text.map(moments.plain_moment) if field.kind is Kind.DATETIME else text


@dataclass(frozen=True, eq=False)
class Geometry:
    """The source's own geometry, untouched. `Shapes` holds the copies that are compared."""

    wkb: Objects  # ISO WKB bytes, or None
    crs: str = ""  # an authority code, else WKT; "" where the layer has none
    wkb_type: int = 0  # the layer's declared type as an ISO code; 0 for any

    def take(self, rows: Ints | Mask | slice) -> "Geometry":
        return replace(self, wkb=picked(self.wkb, rows))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, each row's geometry (None for a plain table), and a name."""

    columns: tuple[Column, ...]
    geometry: Geometry | None = None
    name: str = ""
    left_out: str = ""  # of an input as it was read: the sentence of its `LeftOut`, if it has one

    @classmethod
    def of(
        cls,
        fields: Sequence[Field],
        values: Mapping[str, Any],
        count: int,
        geometry: Geometry | None = None,
    ) -> "Table":
        """Declared columns, each given an array, a list, or one value for all `count` rows."""
        columns = []
        for field in fields:
            given = values[field.name]
            is_column = isinstance(given, np.ndarray | list)
            columns.append(
                Column.of(field, given) if is_column else Column.filled(field, given, count)
            )
            checkpoint()
        return cls(tuple(columns), geometry)

    def __len__(self) -> int:
        if self.geometry is not None:
            return len(self.geometry.wkb)
        return len(self.columns[0]) if self.columns else 0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def content(self) -> "Table":
        """The table without the format's own row key."""
        return replace(self, columns=tuple(c for c in self.columns if not c.field.row_key))

    def find(self, name: str) -> Column | None:
        """The column of that name, else the only one that differs in case or spacing, else None."""
        wanted = as_text(name).casefold()
        alike = [c for c in self.columns if as_text(c.name).casefold() == wanted]
        alike = alike or [c for c in self.columns if c.field.alias and c.field.alias == name]
        exact = [c for c in alike if c.name == name]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None

    def __getitem__(self, name: str) -> Column:
        return self.require([name])[0]

    def require(self, names: Iterable[str]) -> list[Column]:
        """These columns, or `FIELD_MISSING` for all that are absent, each with the nearest name."""
        found = [(name, self.find(name)) for name in names]
        missing = dict.fromkeys(name for name, column in found if column is None)
        if missing:
            layer = f'The layer "{self.name}"' if self.name else "The layer"
            offer = f"Use one of its fields: {some_of(self.names, most=30)}."
            raise FeatureIdentityError(
                "FIELD_MISSING",
                f"{layer} has no field {', '.join(map(self._with_nearest, missing))}. "
                + (offer if self.columns else "It has no fields at all. Is its file empty?"),
            )
        return [column for _, column in found if column is not None]

    def _with_nearest(self, name: str) -> str:
        meant = nearest(name, self.names, cutoff=0.5)
        return f'"{name}"' + (f' (did you mean "{meant}"?)' if meant else "")

    def take(self, rows: Ints | Mask | slice, share: float = 0.0) -> "Table":
        """These rows, in this order. The bar moves by `share` of the running phase."""
        columns = []
        for column in self.columns:
            columns.append(column.take(rows))
            checkpoint(share / len(self.columns))
        geometry = None if self.geometry is None else self.geometry.take(rows)
        return Table(tuple(columns), geometry, self.name)

    def with_impossible_dates_as_text(self) -> "Table":
        """For writing: a field that holds a date or time that does not exist becomes text."""
        columns = (
            replace(c, field=Field(c.name, meaning=c.field.meaning))
            if c.has_impossible_dates
            else c
            for c in self.columns
        )
        return replace(self, columns=tuple(columns))

    def rows(self) -> list[dict[str, Any]]:
        """The attributes as one dictionary per row, for small tables."""
        names, values = self.names, zip(*(column.tolist() for column in self.columns), strict=True)
        return [dict(zip(names, row, strict=True)) for row in values]

    def extended(self, ours: "Table", first: bool = False) -> "Table":
        """With our columns added. A source column of the same name is kept, as `src_<name>`."""
        reserved = {name.casefold() for name in ours.names}
        taken = reserved | {name.casefold() for name in self.names}
        kept = []
        for column in self.columns:
            name = column.name
            if name.casefold() in reserved:
                while name.casefold() in taken:
                    name = f"src_{name}"
                taken.add(name.casefold())
            kept.append(column if name == column.name else column.renamed(name))
        columns = (*ours.columns, *kept) if first else (*kept, *ours.columns)
        return replace(self, columns=columns)


def same_values(first: Table, second: Table) -> bool:
    """Whether two tables with the same fields hold exactly the same rows, in the same order."""
    if len(first) != len(second):
        return False
    for own, other in zip(first.columns, second.columns, strict=True):
        real = own.field.kind is other.field.kind is Kind.REAL
        if own is not other and not (
            np.array_equal(own.null, other.null) and np.array_equal(own.values, other.values, real)
        ):
            return False
    shapes = first.geometry, second.geometry
    return shapes[0] is None or shapes[1] is None or np.array_equal(shapes[0].wkb, shapes[1].wkb)


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of several tables in one CRS. Columns join by name, and widen to hold both."""
    spelling: dict[str, str] = {}
    fields: dict[str, Field] = {}
    by_name: list[dict[str, Column]] = []
    for table in tables:
        own = {}
        for column in table.columns:
            name = spelling.setdefault(column.name.casefold(), column.name)
            name = column.name if name in table.names else name
            fields[name] = _wider(fields[name], column.field) if name in fields else column.field
            own[name] = column
        by_name.append(own)
    columns = []
    for name, field in fields.items():
        parts = [
            own[name].converted(field) if name in own else Column.filled(field, None, len(table))
            for own, table in zip(by_name, tables, strict=True)
        ]
        values = np.concatenate([part.values for part in parts])
        columns.append(Column(field, values, np.concatenate([part.null for part in parts])))
        checkpoint()
    return Table(tuple(columns), _stacked_geometry(tables), tables[0].name)


def _wider(first: Field, second: Field) -> Field:
    if replace(second, name=first.name) == first:
        return first
    kinds = {first.kind, second.kind}
    if len(kinds) == 1 and first.item is second.item:
        return Field(first.name, first.kind, first.meaning, item=first.item)
    if kinds == {Kind.INTEGER, Kind.BIG_INTEGER}:
        return Field(first.name, Kind.BIG_INTEGER)
    return Field(first.name, Kind.REAL if kinds == {Kind.INTEGER, Kind.REAL} else Kind.TEXT)


def _stacked_geometry(tables: Sequence[Table]) -> Geometry | None:
    present = [table.geometry for table in tables if table.geometry is not None]
    if not present:
        return None
    wkb = [np.full(len(t), None) if t.geometry is None else t.geometry.wkb for t in tables]
    return replace(present[0], wkb=np.concatenate(wkb))
