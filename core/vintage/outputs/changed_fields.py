"""Which attributes differ between linked features. A value in another type is the same value."""

from collections.abc import Sequence
from datetime import datetime, timezone
from decimal import Decimal, InvalidOperation

import numpy as np

from ...data.arrays import Ints, Mask, Objects, combine, objects, picked
from ...data.table import Column, Kind, Table
from ...data.text import as_text, as_truth, shared_codes
from ..settings.options import MatchOptions
from ..settings.renamed_fields import under_new_names
from .columns import OUTPUT_FIELDS


def changed_fields(
    previous: Table, current: Table, names: Sequence[str], old_rows: Ints, new_rows: Ints
) -> Objects:
    """For each pair of rows the names of the fields that differ, comma-separated, or ""."""
    if not names:
        return np.full(len(old_rows), "", object)
    pairs = zip(previous.require(names), current.require(names), strict=True)
    differs = [differing(old, new, old_rows, new_rows).astype(np.int8) for old, new in pairs]
    _, first, pattern = np.unique(combine(*differs), return_index=True, return_inverse=True)
    spelt = [column.name for column in current.require(names)]
    lists = (
        ",".join(name for name, column in zip(spelt, differs, strict=True) if column[row])
        for row in first
    )
    return objects(lists)[pattern]


def differing(old: Column, new: Column, old_rows: Ints, new_rows: Ints) -> Mask:
    """For each pair of rows, whether the value changed."""
    differs = np.ones(len(old_rows), bool)
    if old.values.dtype == new.values.dtype:  # most values come again exactly as they were
        differs = picked(old.values, old_rows) != picked(new.values, new_rows)
        differs |= old.null[old_rows] != new.null[new_rows]
    codes = comparable_codes(old.take(old_rows[differs]), new.take(new_rows[differs]))
    differs[differs] = codes[0] != codes[1]
    return differs


def shared_fields(
    previous: Table, current: Table, options: MatchOptions
) -> list[tuple[Column, Column]]:
    """Each field of the source in both layers. `previous` is under the new names."""
    pairs = _counterparts(previous, current, options)
    return [(old, new) for old, new in pairs if new is not None]


def unshared_fields(
    previous: Table, current: Table, options: MatchOptions
) -> tuple[list[Column], list[Column]]:
    """The fields that the source has dropped, and those that it has added."""
    pairs = _counterparts(previous, current, options)
    known = {new.name for _, new in pairs if new is not None}
    added = (c for c in current.content.columns if c.name not in known)
    dropped = [old for old, new in pairs if new is None]
    return dropped, [column for column in added if previous.find(column.name) is None]


def left_behind(previous: Table, current: Table, options: MatchOptions) -> list[str]:
    """The fields of `previous`, as it was given, that reach `OUTPUT` in no way."""
    renamed = under_new_names(previous, options.renamed_fields)
    return [column.name for column in unshared_fields(renamed, current, options)[0]]


def field_changes(previous: Table, current: Table, options: MatchOptions) -> str | None:
    """The fields that were added, dropped, renamed or retyped, in words; None if there is none."""
    dropped, added = unshared_fields(previous, current, options)
    found = {
        "Added": [column.name for column in added],
        "Dropped": [column.name for column in dropped],
        "Kept": list(options.keep_fields),
        "Renamed": [f"{old} to {new}" for old, new in options.renamed_fields],
        "Retyped": [
            f"{old.name} ({old.field.kind.value} to {new.field.kind.value})"
            for old, new in shared_fields(previous, current, options)
            if new.field.kind is not old.field.kind
        ],
    }
    said = (f"{what}: {', '.join(sorted(names))}." for what, names in found.items() if names)
    return " ".join(said) or None


def _counterparts(
    previous: Table, current: Table, options: MatchOptions
) -> list[tuple[Column, Column | None]]:
    """Each field of `previous` that is the source's, with the same field of `current` or None.

    The kept fields are the user's, and last year's match added its own. A field of the source that
    made way for one of those is known by its `src_`. An identifier is not missed in a delivery.
    """
    ours = [field.name for field in OUTPUT_FIELDS]
    added = [*options.keep_fields, *(ours if set(ours) <= set(previous.names) else [])]
    previous, current = previous.content, current.content
    apart = [previous.find(name) for name in added]
    displaced = {f"src_{name}".casefold(): name for name in added}
    displaced = {name: own for name, own in displaced.items() if current.find(name) is None}
    pairs = (
        (old, current.find(displaced.get(old.name.casefold(), old.name)))
        for old in previous.columns
        if old not in apart
    )
    identifier = previous.find(options.previous_id_field or "")
    return [(old, new) for old, new in pairs if old is not identifier or new is not None]


def comparable_codes(old: Column, new: Column) -> tuple[Ints, Ints]:
    """A code for each row of either column. Equal values have one code, whatever their type."""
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
