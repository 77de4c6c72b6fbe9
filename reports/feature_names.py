"""Calling features on a page by their keys or names, where their identifiers are only hashes."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.data.table import Field, Table
from ..core.review.cases import CURRENT, PREVIOUS
from ..core.review.reason_text import is_made_up
from ..core.rules.field_guesses import naming_fields
from .markup import cut


def names_of(rows: Table, ours: Sequence[Field], parameters: Mapping[str, Any]) -> list[str]:
    """For each of a few rows of an output that holds the fields `ours` and the source's.

    A record is called by its own identifier, with its name in brackets. For a feature of a vintage
    it is the other way round, since its identifier may have been minted.
    `parameters` are the report's.
    """
    theirs = [name for name in rows.names if name not in {field.name for field in ours}]
    id_column = next(field.name for field in ours if field.name in ("member_id", "stable_id"))
    naming, names = naming_fields(theirs), []
    for row in (rows.take(slice(each, each + 1)) for each in range(len(rows))):
        side = _text(row, ["side"])
        keys = parameters.get(f"{side.upper()}_KEY_FIELD") or ()
        key, identifier = _text(row, [k for k in keys if k in theirs]), _text(row, [id_column])
        name, own = key or _text(row, naming), "" if is_made_up(identifier) else identifier
        if side not in (PREVIOUS, CURRENT):
            name = f"{own} ({name})" if name and own and own != name else own or name
        elif name and own and own not in name.split():
            name = f"{name} ({own})"
        names.append(cut(name or identifier, 80))
    return names


def _text(row: Table, fields: Sequence[str]) -> str:
    columns = (column for column in map(row.find, fields) if column is not None)
    return " ".join(filter(None, (column.text.values()[0] for column in columns)))
