"""Finding one table's codes in another, though a spreadsheet may have made numbers of them."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..data.arrays import Ints, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.number_wording import counted
from ..data.progress import note, warn
from ..data.spreadsheet import as_spreadsheet_number
from ..data.table import Column, Kind
from ..data.text import apply

_ZERO_LED = re.compile(r"0[0-9]+")
_ZERO_TAILED = re.compile(r"[0-9]+[.,][0-9]*[1-9]0+")  # parcel 12.10 is not parcel 12.1
# The US Census Bureau's 1400000US36005000100, and Nomis's "E01000001 : City of London 001A".
_DRESSED = re.compile(r"(?:[0-9]{3}[0-9A-Z]{4}US(?=.))?(\S*[0-9]\S*)(?:\s.*[^\W\d]{3}.*)?")
_BY_CHANCE = 10  # times as many codes in another field show that this one is wrong


def find_codes(column: Column, known: Objects, layer: str) -> Ints:
    """Each row's place among the crosswalk's distinct codes, or -1. `layer` is for messages."""
    codes = column.text.distinct
    exact = {name: place for place, name in enumerate(known.tolist())}
    places = apply(lambda name: exact.get(name, -1), codes).astype(int)
    if len(codes) and len(known) and (places < 0).all():
        return np.append(_by_bare_codes(codes, known, layer), -1)[column.text.codes]
    return np.append(_by_value(codes, places, known, layer), -1)[column.text.codes]


def plain_code(code: str) -> str:
    """A form in which two codes are equal if `find_codes` could take one for the other."""
    return as_spreadsheet_number(_bare(code))[0]


def with_leading_zeros(column: Column, like: Column) -> Objects:
    """Each row's code. If the column has lost leading zeros that `like` has, they are put back."""
    if any(map(_ZERO_LED.fullmatch, column.text.distinct)):
        return column.text.values()
    theirs = sorted(apply(_bare, like.text.distinct))
    spellings = {as_spreadsheet_number(code): code for code in theirs if code.isdecimal()}
    return column.text.map(lambda code: spellings.get(as_spreadsheet_number(code), code)).values()


def _bare(code: str) -> str:
    found = _DRESSED.fullmatch(code)
    return found[1] if found else code


def _by_bare_codes(codes: Objects, known: Objects, layer: str) -> Ints:
    """Where no code is on both sides, one side may give each a prefix, or add a name to it."""
    own, theirs = apply(_bare, codes), apply(_bare, known)
    theirs = theirs if len(set(theirs)) == len(theirs) else known
    exact = {name: place for place, name in enumerate(theirs.tolist())}
    places = apply(lambda name: exact.get(name, -1), own).astype(int)
    if len(found := np.flatnonzero(places >= 0)):
        first = min(found, key=codes.__getitem__)
        note(
            f'The codes of {layer} were matched as "{codes[first][:80]}" is with '
            f'"{known[places[first]][:80]}".'
        )
    return _by_value(own, places, theirs, layer)


def _by_value(codes: Objects, places: Ints, known: Objects, layer: str) -> Ints:
    """The `places`, with those of codes that a spreadsheet took for numbers filled in."""
    unmatched = [
        row for row in np.flatnonzero(places < 0) if not _ZERO_TAILED.fullmatch(codes[row])
    ]
    alike = defaultdict(list)
    for place, name in enumerate(known) if unmatched else ():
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
    return places


def refuse_if_another_fits(
    codes: Column, others: Iterable[Column], layer: str, parameter: str, fault: str, most: int = 0
) -> None:
    """After a join that found nothing: one of the `others`, of `layer`, may hold these `codes`.

    It fits if at least half of the shorter list of codes is in both, and more than `most`.
    """
    sought, best = as_values(codes), None
    for column in others:
        if column.field.kind is not Kind.BOOLEAN and not column.field.row_key:
            held = as_values(column)
            if (found := len(sought & held)) > most and 2 * found >= min(len(sought), len(held)):
                most, best = found, column
    if best is not None:
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f'{fault} The field "{best.name}" of {layer} has {most:,} of the {len(sought):,} codes '
            f'in "{codes.name}". If it is the right one, set {parameter} to {best.name}.',
        )


def refuse_a_chance_join(
    codes: Column, places: Ints, old: Column, others: Iterable[Column]
) -> None:
    """A wrong field, such as a row number, may share a few codes with `old` by chance.

    `places` is from `find_codes`, and `others` are the remaining columns of INPUT.
    """
    found = len(np.unique(codes.text.codes[places >= 0]))
    if not found or 2 * found < len(codes.text.distinct):
        some = f"Only {counted(found, 'code')}" if found else "No code"
        verb = "are" if found > 1 else "is"
        fault = f'{some} in "{codes.name}" of INPUT {verb} in "{old.name}" of CROSSWALK.'
        refuse_if_another_fits(old, others, "INPUT", "ID_FIELD", fault, _BY_CHANCE * found)


def refuse_if_none_is_found(codes: Column, layer: str, other: Column, other_layer: str) -> None:
    """After a join that found nothing, and for which no other field fits."""
    if len(codes.text.distinct):
        ours, theirs = (min(column.text.distinct, default="")[:80] for column in (codes, other))
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f'No code in "{codes.name}" of {layer} is in "{other.name}" of {other_layer}. The '
            f'first has codes such as "{ours}", and the second such as "{theirs}". Check that both '
            "are of the same zones, and write their codes alike.",
        )


def refuse_if_another_fits_better(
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
            raise FeatureIdentityError(
                "CODES_NOT_FOUND",
                f'Of the {len(sought):,} codes in INPUT, "{old.name}" of CROSSWALK has {found:,}, '
                f'and "{best}" has {fits[best]:,}. If that holds the old codes, set FROM_FIELD to '
                "it. If it holds the new ones, the table is of the new zones already.",
            )


def as_values(column: Column) -> set[tuple[str]]:
    """Its distinct codes, as a spreadsheet would leave them."""
    return set(apply(as_spreadsheet_number, column.text.distinct))
