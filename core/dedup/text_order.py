"""The order of a text field that holds numbers or dates, as a person means it: 9 before 10."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from ..data import moments
from ..data.arrays import Ints, Objects, combine
from ..data.errors import FeatureIdentityError, some_of
from ..data.table import Column
from ..data.text import Coded, apply
from ..rules.normalizers import fold_accents
from ..rules.placeholders import drop_placeholders

Reading = Callable[[str], Any]  # a key to sort by, or None for text that it cannot read

# How each month's name begins, in the languages of the presets.
_MONTHS = (
    "jan|ene|gen", "fe[bv]", "mar|maa|mrt|mrz|maer", "a[bpv]r", "ma[iyg]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|aou|ago", "se[pt]", "o[ckut]t", "nov", "de[cz]|dic",
)  # fmt: skip
_CLOCK = re.compile(r"[t ,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$")
_FILLERS = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(de|of)\b")
_PIECES = re.compile(r"[0-9]+|[^\W\d]+")
_DATE_LIKE = re.compile(r"\d\d?[./-]\d\d?[./-]\d{4}|\d\d?\.?[ -][^\W\d]{3,}\.?[ -]\d{4}")
_CENTURY_TURNS = 69  # as in POSIX, the year 68 is 2068 and 69 is 1969
_FIRST_TRIED = 50


def text_ranks(column: Column, is_identifier: bool) -> Ints | None:
    """Each row's place in the order of its values, and -1 for a blank or a placeholder.

    A column that can be read in two ways with different results is refused. For an identifier
    that is not all numbers or dates the result is None, since it is sorted as plain text.
    """
    text = column.text
    if is_identifier:
        return _identifier_ranks(column)
    filled = text.map(drop_placeholders)
    if (ranks := _agreed_ranks(column, filled)) is not None:
        return ranks
    _refuse_some_dates(column, filled.distinct)
    return filled.ranks(_with_padded_numbers)


def _identifier_ranks(column: Column) -> Ints | None:
    """Values that read alike, such as 7 and 007, are told apart as text."""
    ranks = _agreed_ranks(column, column.text)
    if ranks is not None and ranks.max(initial=0) + 1 < len(column.text.distinct):
        return combine(ranks, column.text.ranks())
    return ranks


def _agreed_ranks(column: Column, text: Coded) -> Ints | None:
    """By the readings that fit every value. None where there is no such reading."""
    values = text.distinct
    if all(map(_is_short_whole_number, values)):
        order = np.unique(values.astype(np.int64), return_inverse=True)[1]
        return np.append(order, -1)[text.codes]
    found = {}
    for name, read in _READINGS.items():
        if all(read(value) is not None for value in values[:_FIRST_TRIED]):
            ranks = text.ranks(read)
            if ((ranks >= 0) | text.blank).all():
                found[name] = ranks
    first = next(iter(found.values()), None)
    if other := next((name for name in found if (found[name] != first).any()), None):
        examples = sorted(set(text.values(found[other] != first)))
        raise _refusal(column, f"{some_of(examples)} can be read {next(iter(found))} or {other}")
    return first


def _is_short_whole_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 19


def _refuse_some_dates(column: Column, values: Objects) -> None:
    if 2 * sum(bool(_DATE_LIKE.match(value)) for value in values) > len(values):
        unread = (values[np.equal(apply(r, values), np.array(None))] for r in _READINGS.values())
        odd = min(map(sorted, unread), key=len)
        raise _refusal(column, f"it holds dates, but {some_of(odd)} cannot be read as the others")


def _refusal(column: Column, fault: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "SURVIVOR_ORDER_UNCLEAR",
        f'The text field "{column.name}" cannot choose the survivor: {fault}. Convert it to a '
        'date or number field first, for instance with "Refactor fields".',
    )


def _with_padded_numbers(text: str) -> str:
    """So that "v9" comes before "v10"."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text)


def _number(mark: str, text: str) -> Decimal | None:
    """With this decimal mark. The other one, a space or an apostrophe may group the thousands."""
    grouping = f"[{'.,'.replace(mark, '')} '\u00a0\u202f]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+"
    if not re.fullmatch(rf"[+-]?(?:{whole})(?:[{mark}][0-9]+)?", text):
        return None
    return Decimal(re.sub(grouping, "", text).replace(",", "."))


def _date(order: str, text: str) -> float | None:
    """In seconds. `order` is that of the day, month and year, where the text does not show it."""
    text, seconds = fold_accents(text.casefold()), 0.0
    if clock := _CLOCK.search(text):
        hours = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
        seconds = 3600 * hours + 60 * int(clock[2]) + float(clock[3] or 0)
        text = text[: clock.start()]
    pieces = _PIECES.findall(_FILLERS.sub(" ", text))
    if len(pieces) == 2:  # a month and its year
        pieces = [*pieces, "1"] if len(pieces[0]) == 4 and pieces[0].isdecimal() else ["1", *pieces]
        order = "dmy" if len(pieces[2]) == 4 else "ymd" if len(pieces[0]) == 4 else ""
    if len(pieces) != 3 or not order:
        return None
    if len(pieces[0]) == 4 and pieces[0].isdecimal():
        order = "ymd"
    elif not pieces[0].isdecimal() or not pieces[1].isdecimal():
        order = "dmy" if pieces[0].isdecimal() else "mdy"
    day, month, year = (pieces[order.index(part)] for part in "dmy")
    named = (str(n) for n, start in enumerate(_MONTHS, 1) if re.match(start, month))
    try:
        full_year = int(year) + (len(year) == 2) * (1900 if int(year) >= _CENTURY_TURNS else 2000)
        days = date(full_year, int(next(named, month)), int(day)).toordinal()
    except (ValueError, OverflowError):
        return None
    return 86_400 * days + seconds if len(year) in (2, 4) else None


_READINGS: dict[str, Reading] = {
    "with a decimal point": partial(_number, "."),
    "with a decimal comma": partial(_number, ","),
    "with the day first": partial(_date, "dmy"),
    "with the month first": partial(_date, "mdy"),
    "with the year first": partial(_date, "ymd"),
    "with its time zone": moments.instant,
}
