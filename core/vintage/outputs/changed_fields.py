"""Which attributes differ between linked features. A value in another type is the same value."""

from collections.abc import Sequence
from datetime import datetime, timezone
from decimal import Decimal, InvalidOperation

import numpy as np

from ...data.arrays import Ints, Objects, combine, objects
from ...data.table import Column, Kind, Table
from ...data.text import as_text, as_truth, shared_codes
from .columns import OUTPUT_FIELDS


def changed_fields(
    previous: Table, current: Table, names: Sequence[str], old_rows: Ints, new_rows: Ints
) -> Objects:
    """For each pair of rows the names of the fields that differ, comma-separated, or ""."""
    if not names:
        return np.full(len(old_rows), "", object)
    differs = []
    for old, new in zip(previous.require(names), current.require(names), strict=True):
        old_codes, new_codes = _codes(old, new)
        differs.append((old_codes[old_rows] != new_codes[new_rows]).astype(np.int8))
    _, first, pattern = np.unique(combine(*differs), return_index=True, return_inverse=True)
    spelt = [column.name for column in current.require(names)]
    lists = (
        ",".join(name for name, column in zip(spelt, differs, strict=True) if column[row])
        for row in first
    )
    return objects(lists)[pattern]


def field_changes(previous: Table, current: Table, id_field: str | None) -> str | None:
    """The fields that were added, dropped or retyped, in words; None if there is none.

    The identifier, and the columns that last year's match added, are not missed in a delivery.
    """
    ours = [field.name for field in OUTPUT_FIELDS]
    unmissed = [id_field, *(ours if set(ours) <= set(previous.names) else [])]
    previous, current = previous.content, current.content
    pairs = [(old.field, current.find(old.name)) for old in previous.columns]
    found = {
        "Added": [name for name in current.names if previous.find(name) is None],
        "Dropped": [old.name for old, new in pairs if new is None and old.name not in unmissed],
        "Retyped": [
            f"{old.name} ({old.kind.value} to {new.field.kind.value})"
            for old, new in pairs
            if new is not None and new.field.kind is not old.kind
        ],
    }
    said = (f"{what}: {', '.join(sorted(names))}." for what, names in found.items() if names)
    return " ".join(said) or None


def _codes(old: Column, new: Column) -> tuple[Ints, Ints]:
    kinds = {old.field.kind, new.field.kind}
    texts = [old.text, new.text]
    if Kind.DATETIME in kinds or kinds == {Kind.DATE, Kind.TEXT}:
        texts = [text.map(_as_moment) for text in texts]
    elif Kind.BOOLEAN in kinds:
        texts = [text.map(_as_digit) for text in texts]
    elif Kind.TEXT in kinds and any(kind.numeric for kind in kinds):
        texts = [text.map(_as_number) for text in texts]
    return shared_codes(*texts)


def _as_digit(text: str) -> str:
    truth = as_truth(text)
    return text if truth is None else str(int(truth))


def _as_moment(text: str) -> str:
    """A date is its midnight, and a time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00").replace("/", "-"))
        if moment.tzinfo:
            moment = moment.astimezone(timezone.utc).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return text
    return moment.isoformat()


def _as_number(text: str) -> str:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    if not number.is_finite() or abs(number.adjusted()) > 300:
        return text
    return as_text(int(number) if number == number.to_integral_value() else float(number))
