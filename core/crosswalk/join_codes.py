"""Finding one table's codes in another, though a spreadsheet may have made numbers of them."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..data.arrays import Ints, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.spreadsheet import as_spreadsheet_number
from ..data.table import Column, Kind
from ..data.text import apply

_ZERO_LED = re.compile(r"0[0-9]+")
_ZERO_TAILED = re.compile(r"[0-9]+[.,][0-9]*[1-9]0+")  # parcel 12.10 is not parcel 12.1


def find_codes(column: Column, known: Objects, layer: str) -> Ints:
    """Each row's place among the crosswalk's distinct codes, or -1. `layer` is for messages."""
    codes = column.text.distinct
    exact = {name: place for place, name in enumerate(known.tolist())}
    places = apply(lambda name: exact.get(name, -1), codes).astype(int)
    unmatched = [
        row for row in np.flatnonzero(places < 0) if not _ZERO_TAILED.fullmatch(codes[row])
    ]
    alike = defaultdict(list)
    for name, place in exact.items() if unmatched else ():
        alike[as_spreadsheet_number(name)].append(place)
    near = [row for row in unmatched if len(alike[as_spreadsheet_number(codes[row])]) == 1]
    if near and not any(map(_ZERO_LED.fullmatch, codes)):
        places[near] = [alike[as_spreadsheet_number(name)][0] for name in codes[near]]
        first = min(near, key=codes.__getitem__)
        warn(
            f"Some identifiers in {layer} were saved as numbers. They were matched by value, "
            f'such as "{codes[first][:80]}" with "{known[places[first]][:80]}".'
        )
    elif near and not any(map(_ZERO_LED.fullmatch, known)):
        raise FeatureIdentityError(
            "CROSSWALK_INVALID",
            f"CROSSWALK has lost the leading zeros of {some_of(sorted(codes[near]))}. Give it as "
            "it was written. In a spreadsheet, import its identifiers as text. If it was made from "
            f"a layer whose codes are numbers, spell them there as in {layer}.",
        )
    return np.append(places, -1)[column.text.codes]


def refuse_if_another_fits(
    codes: Column, others: Iterable[Column], layer: str, parameter: str, fault: str
) -> None:
    """After a join that found nothing: one of the `others`, of `layer`, may hold these `codes`.

    It fits if at least half of the shorter list of codes is in both.
    """
    sought, most, best = _by_value(codes), 0, None
    for column in others:
        if column.field.kind is not Kind.BOOLEAN and not column.field.row_key:
            held = _by_value(column)
            if (found := len(sought & held)) > most and 2 * found >= min(len(sought), len(held)):
                most, best = found, column
    if best is not None:
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f'{fault} The field "{best.name}" of {layer} has {most:,} of the {len(sought):,} codes '
            f'in "{codes.name}". If it is the right one, set {parameter} to {best.name}.',
        )


def warn_if_another_fits_better(
    codes: Column, places: Ints, old: Column, others: Iterable[Column]
) -> None:
    """After a join with `old` that found only some `codes`, as when a table has the new ones."""
    sought = set(codes.text.distinct)
    found = len(np.unique(codes.text.codes[places >= 0]))
    if 0 < found < len(sought):
        fits = {
            column.name: len(sought.intersection(column.text.distinct))
            for column in others
            if column.field.kind is not Kind.REAL and not column.field.row_key
        }
        if max(fits.values(), default=0) > found:
            best = max(fits, key=fits.__getitem__)
            warn(
                f'Of the {len(sought):,} codes in INPUT, "{old.name}" of CROSSWALK has {found:,}, '
                f'and "{best}" has {fits[best]:,}. Check FROM_FIELD, and that the table is of the '
                "old zones."
            )


def _by_value(column: Column) -> set[tuple[str]]:
    return set(apply(as_spreadsheet_number, column.text.distinct))
