"""Fields and attribute values, between QGIS's types and the engine's."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qgis.core import QgsField, QgsGeometry
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, QMetaType, QTime, QVariant

from ..core.data.table import PARSERS, Column, Field, Kind
from .qt_moments import iso_text, qt_moment

_TYPES = {
    Kind.TEXT: QMetaType.Type.QString,
    Kind.INTEGER: QMetaType.Type.Int,
    Kind.BIG_INTEGER: QMetaType.Type.LongLong,
    Kind.REAL: QMetaType.Type.Double,
    Kind.BOOLEAN: QMetaType.Type.Bool,
    Kind.DATE: QMetaType.Type.QDate,
    Kind.TIME: QMetaType.Type.QTime,
    Kind.DATETIME: QMetaType.Type.QDateTime,
    Kind.BINARY: QMetaType.Type.QByteArray,
    Kind.JSON: QMetaType.Type.QVariantMap,
    Kind.LIST: QMetaType.Type.QVariantList,
}
_KINDS = {qt_type: kind for kind, qt_type in _TYPES.items()} | {
    QMetaType.Type.UInt: Kind.BIG_INTEGER,
    QMetaType.Type.ULongLong: Kind.BIG_INTEGER,
    QMetaType.Type.QStringList: Kind.LIST,
}


def field_of(field: Any, row_key: bool = False) -> Field:
    """The engine's field for a QgsField. A type that the engine lacks is text."""
    kind = _KINDS.get(field.type(), Kind.TEXT)
    return Field(
        field.name(),
        kind,
        length=max(0, field.length()),
        precision=max(0, field.precision()),
        item=_KINDS.get(field.subType(), Kind.TEXT) if kind is Kind.LIST else None,
        row_key=row_key,
        origin=QgsField(field) if field.type() in _KINDS else None,
    )


def qgis_field(field: Field) -> Any:
    """The QgsField to write: a copy of the one that was read, if its type has not changed."""
    if field.origin is not None and _KINDS[field.origin.type()] is field.kind:
        made = QgsField(field.origin)
        made.setName(field.name)
    else:
        made = QgsField(field.name, _TYPES[field.kind])
        if field.item is not None:
            made.setSubType(_TYPES[field.item])
        if field.item is Kind.TEXT:
            made.setType(QMetaType.Type.QStringList)
    made.setLength(field.length)
    made.setPrecision(field.precision)
    return made


def column_of(field: Field, values: Sequence[Any]) -> Column:
    """A column from one attribute of QGIS's features, with a value for each row."""
    usual, convert = _READERS[field.kind]
    # Equal texts share one object, which is most of a large layer's memory.
    shared: dict[Any, Any] = {}
    plain = (value if type(value) is usual else convert(value) for value in values)
    if field.kind.dtype is object:
        plain = (shared.setdefault(value, value) for value in plain)
    return Column.of(field, plain)


def qgis_values(column: Column) -> list[Any]:
    """A value for each row, of the type that a QgsFeature takes. None is NULL."""
    values, convert = column.tolist(), _WRITERS.get(column.field.kind)
    return values if convert is None else [None if v is None else convert(v) for v in values]


def plain_value(value: Any) -> Any:
    """A QGIS attribute as a Python value: dates and times as ISO text, and None for NULL."""
    if value is None or isinstance(value, QVariant):
        return None
    if isinstance(value, QDate | QTime | QDateTime):
        return iso_text(value)
    if isinstance(value, QByteArray):
        return None if value.isNull() else bytes(value)
    if isinstance(value, QgsGeometry):
        return value.asWkt() or None
    return value if isinstance(value, str | bytes | int | float | list | dict) else None


def _text(value: Any) -> str | None:
    return None if (plain := plain_value(value)) is None else str(plain)


def _number(value: Any) -> Any:
    # An unsaved feature holds a word such as "Autogenerate" where its key will be.
    return value if isinstance(value, int | float) else None


def _json(value: Any) -> str | None:
    if plain_value(value) is None:
        return None
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=_text)


_READERS: dict[Kind, tuple[type | None, Callable[[Any], Any]]] = {
    Kind.TEXT: (str, _text),
    Kind.INTEGER: (int, _number),
    Kind.BIG_INTEGER: (int, _number),
    Kind.REAL: (float, _number),
    Kind.BOOLEAN: (bool, _number),
    Kind.DATE: (None, _text),
    Kind.TIME: (None, _text),
    Kind.DATETIME: (None, _text),
    Kind.BINARY: (bytes, plain_value),
    Kind.JSON: (None, _json),
    Kind.LIST: (None, _json),
}
_WRITERS: dict[Kind, Callable[[Any], Any]] = {
    **{kind: partial(qt_moment, kind) for kind in PARSERS},
    Kind.BINARY: QByteArray,
    Kind.JSON: json.loads,
    Kind.LIST: json.loads,
}
