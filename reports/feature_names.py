"""Calling features on a page by their keys or names, where their identifiers are only hashes."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.data.table import Field, Table
from ..core.review.reason_text import is_made_up
from ..core.rules.field_guesses import naming_fields
from .markup import cut


def names_of(rows: Table, ours: Sequence[Field], parameters: Mapping[str, Any]) -> list[str]:
    """For each of a few rows of an output that holds the fields `ours` and the source's.

    It is the feature's key, else an identifier that is no hash, else what its fields call it.
    `parameters` are the report's.
    """
    theirs = [name for name in rows.names if name not in {field.name for field in ours}]
    id_column = next(field.name for field in ours if field.name in ("member_id", "stable_id"))
    naming, names = naming_fields(theirs), []
    for row in (rows.take(slice(each, each + 1)) for each in range(len(rows))):
        keys = parameters.get(f"{_text(row, ['side']).upper()}_KEY_FIELD") or ()
        key, identifier = _text(row, [k for k in keys if k in theirs]), _text(row, [id_column])
        guessed = _text(row, naming) if is_made_up(identifier) or not identifier else ""
        names.append(cut(key or guessed or identifier, 80))
    return names


def _text(row: Table, fields: Sequence[str]) -> str:
    columns = (column for column in map(row.find, fields) if column is not None)
    return " ".join(filter(None, (column.text.values()[0] for column in columns)))
