"""Which fields hold the codes of zones, where nobody has said so."""

import re
from collections.abc import Sequence

import numpy as np

from ..data.arrays import Ints, Objects, combine, factorize, objects
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint, note
from ..data.table import Column, Field, Kind, Table
from ..data.text import Coded, shared_codes
from .join_codes import plain_code

# Each export numbers its rows anew, so these match by chance alone.
_ROW_NUMBER = re.compile(
    r"(ogc_|orig_)?fid(_\d+)?|(object|o)_?id(_\d+)?|index|row_?id", re.IGNORECASE
)
_CODE_OR_NAME = re.compile(r"code|cd$|id$|geoid|name|nom|no$|nr$|number", re.IGNORECASE)
_LONG = 32  # characters, as in a GlobalID, by which nobody knows a zone
_AS_GOOD = 0.8  # of the best pair's matches
_MOST_AT_ODDS = 0.1  # of the rows, which two pairs of fields may give to different zones


def paired_fields(
    table: Sequence[Column], zones: Sequence[Column], named: tuple[bool, bool]
) -> tuple[Column, Column]:
    """The column of the table and that of the zones which have the most codes in common.

    A side that is `named` has only the column that the user chose.
    """
    ours, theirs = (
        [(column, column.text.map(plain_code)) for column in side if given or _may_be_code(column)]
        for side, given in zip((table, zones), named, strict=True)
    )
    pairs = []
    for zone_column, known in theirs:
        held = set(known.distinct)
        for column, codes in ours:
            found = len(held.intersection(codes.distinct))
            # A field such as the state is the same on both sides, and tells no zones apart.
            fits = 2 * found >= min(len(held), len(codes.distinct)) and 2 * len(held) > len(
                zone_column
            )
            if found and fits:
                pairs.append(
                    (-found, column.name, zone_column.name, column, zone_column, codes, known)
                )
            checkpoint()
    if not pairs:
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f"No field of INPUT has the codes of a field of SOURCE. INPUT has {_examples(ours)}, "
            f"and SOURCE has {_examples(theirs)}. Check that the figures are of these zones. If "
            "so, name the two fields as ID_FIELD and SOURCE_ID_FIELD, and write their codes alike.",
        )
    best, *rest = sorted(pairs, key=lambda pair: pair[:3])
    places = _places(*best[5:])
    for rival in (pair for pair in rest if pair[0] <= _AS_GOOD * best[0]):
        other = _places(*rival[5:])
        both = (places >= 0) & (other >= 0)
        if (places != other)[both].sum() > _MOST_AT_ODDS * both.sum():
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f'The rows of INPUT fit the zones of SOURCE in two ways: "{best[1]}" with '
                f'"{best[2]}", and "{rival[1]}" with "{rival[2]}". Name the right two as ID_FIELD '
                "and SOURCE_ID_FIELD.",
            )
    note(
        f'The table\'s "{best[1]}" holds the codes in "{best[2]}" of the old zones. It has figures '
        f"for {-best[0]:,} of the {len(best[4]):,}."
    )
    return best[3], best[4]


def _may_be_code(column: Column) -> bool:
    if column.field.row_key or _ROW_NUMBER.fullmatch(column.name):
        return False
    if column.field.kind is Kind.REAL:
        return bool((column.values % 1 == 0).all())
    return column.field.kind is Kind.TEXT or column.field.kind.numeric


def _places(codes: Coded, known: Coded) -> Ints:
    """For each of the `codes`, a row that has it among the `known`, or -1."""
    own, theirs = shared_codes(codes, known)
    rows = np.full(max(own.max(), theirs.max()) + 2, -1)
    rows[theirs] = np.arange(len(theirs))
    return np.where(own < 0, -1, rows[own])


def _examples(columns: Sequence[tuple[Column, Coded]]) -> str:
    likeliest = sorted(columns, key=lambda pair: -len(pair[1].distinct))[:3]
    shown = (f'"{min(c.text.distinct, default="")[:40]}" in "{c.name}"' for c, _ in likeliest)
    return ", ".join(shown) or "no field of codes"


def shape_numbers(wkb: Objects) -> Ints:
    """A number for each distinct geometry, the same in any row order. A missing one has its own."""
    missing = np.equal(wkb, np.array(None))
    found, distinct = factorize(np.where(missing, np.array(b"", object), wkb))
    return combine(np.argsort(np.argsort(distinct))[found], np.cumsum(missing) * missing)


def names_of(zones: Ints, columns: Sequence[Column], name: str) -> Column:
    """A code for each row's zone, as a column of this `name`, by which messages can call it.

    It is that of the likeliest column which has one value for each of the `zones`, else a number.
    """
    count = int(zones.max(initial=-1)) + 1
    fitting = [
        column
        for column in columns
        if _may_be_code(column)
        and len(column.text.distinct)
        == count
        == combine(zones, column.text.codes).max(initial=-1) + 1
        and not column.text.blank.any()
    ]
    if not fitting:
        return Column.of(Field(name), objects(f"zone {number + 1}" for number in zones.tolist()))

    def rank(column: Column) -> tuple[bool, bool, bool, str]:
        is_long = max(map(len, column.text.distinct), default=0) >= _LONG
        return (
            is_long,
            not _CODE_OR_NAME.search(column.name),
            column.field.kind.numeric,
            column.name,
        )

    best = min(fitting, key=rank)
    return Column.of(Field(name), best.text.values())


def unused_name(table: Table, name: str) -> str:
    """`name`, made longer until the table has no such field."""
    while table.find(name) is not None:
        name += "_"
    return name
