"""Vintages of format 1 hold what the first release read, which for a few values was wrong."""

from dataclasses import replace

from ..data.arrays import Objects
from ..data.table import Column, Kind, Table
from ..data.text import apply
from ..vintage.outputs.columns import STABLE_ID

_MARK = "\ufeff"  # the byte order mark, which QGIS drops from the start of a text


def as_previous(stored: Table) -> Table:
    """Such a vintage with its identifiers, for matching a delivery that is read correctly."""

    def unmarked(column: Column) -> Column:
        is_text = column.field.kind is Kind.TEXT and column.name != STABLE_ID.name
        if not (is_text and any(text[0] == _MARK for text in column.text.distinct)):
            return column
        return Column.of(column.field, apply(lambda t: t and t.removeprefix(_MARK), column.values))

    columns = tuple(map(unmarked, stored.columns))
    readings = [] if columns == stored.columns else [stored]
    return replace(stored, columns=columns, from_release=True, released_readings=lambda: readings)


def with_ids_as_issued(current: Table, id_field: str | None, live: Objects) -> Table:
    """An identifier that was registered with a byte order mark keeps it."""
    marked = {name[1:]: name for name in live if name[0] == _MARK} if id_field else {}
    if not (id_field and (marked := {k: v for k, v in marked.items() if k not in live})):
        return current
    own = current[id_field]
    ids = Column.of(own.field, apply(lambda name: marked.get(name, name), own.values))
    return replace(current, columns=tuple(ids if c is own else c for c in current.columns))
