"""When a vintage holds: a year, a quarter, a month or a day, read from its label or given."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from ..data.errors import FeatureIdentityError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    word: number for number, name in enumerate(_MONTHS.split(), 1) for word in (name, name[:3])
}
_YEAR = r"(?P<year>(?:1[89]|20)[0-9]{2})"
_NAME = rf"(?<![^\W\d_])(?P<name>{'|'.join(_MONTH_NUMBERS)})(?![^\W\d_])"
_MONTH, _DAY, _QUARTER = "(?P<month>[0-9]{1,2})", "(?P<day>[0-9]{1,2})", "q(?P<quarter>[1-4])"
_GAP = "[-_./ ]"
# The most exact forms come first.
_FORMS = [
    re.compile(f"(?<![0-9]){form}(?![0-9])", re.IGNORECASE)
    for form in (
        f"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}",
        rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})(?=(?:[0-9]{{2}}){{0,3}}(?![0-9]))[0-9]*",
        rf"{_DAY}\.{_MONTH}\.{_YEAR}",
        f"(?P<either>[0-9]{{1,2}}){_GAP}(?P<other>[0-9]{{1,2}}){_GAP}{_YEAR}",
        f"{_DAY}{_GAP}?{_NAME}{_GAP}?{_YEAR}",
        f"{_NAME}{_GAP}{_DAY},?{_GAP}{_YEAR}",
        f"{_YEAR}{_GAP}?(?P<month>[0-9]{{2}})",
        f"(?<![0-9][-_./ ])(?P<month>[0-9]{{2}})[./]{_YEAR}",
        *(f"{part}{_GAP}?{_YEAR}" for part in (_NAME, _QUARTER)),
        *(f"{_YEAR}{_GAP}?{part}" for part in (_NAME, _QUARTER)),
        _YEAR,
    )
]


class Period(NamedTuple):
    """From one day to another, both included."""

    first: date
    last: date
    text: str  # as the register stores it: 2024, 2024-Q1, 2024-03 or 2024-03-15
    span: tuple[int, int]  # where it stands in the text that it was read from


def period_in(text: str) -> Period | None:
    """The date that a label holds, or None. Of two years, it is the earlier."""
    return next(filter(None, (min(_periods(form, text), default=None) for form in _FORMS)), None)


def vintage_date(label: str, given: str = "") -> str | None:
    """As it is stored: the date that was `given`, else the one in the label, else None."""
    if not given:
        return period.text if (period := period_in(label)) else None
    if re.fullmatch("[0-9]{4}", given) and int(given):  # also a year too early for a label
        return given
    period = period_in(given)
    if period is None or period.span[0] or given[period.span[1] :][:1] not in ("", "T", " "):
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f'VINTAGE_DATE is "{given[:80]}". Write a year, a month or a day: 2024, 2024-03 or '
            "2024-03-15.",
        )
    return period.text


def stored_period(text: str) -> Period:
    """The period of a date from `vintage_date`."""
    return period_in(text) or _period({"year": text}, (0, len(text)))


def _periods(form: re.Pattern[str], text: str) -> Iterator[Period]:
    for found in form.finditer(text):
        with suppress(ValueError):  # there is no such day
            yield _period(found.groupdict(), found.span())


def _period(parts: dict[str, str], span: tuple[int, int]) -> Period:
    year = int(parts["year"])
    month = _MONTH_NUMBERS[parts["name"].lower()] if "name" in parts else parts.get("month")
    day: int | str | None = parts.get("day")
    if "either" in parts:
        month, day = sorted(map(int, (parts["either"], parts["other"])))
        if month != day <= 12:
            raise ValueError("03/04/2024 is in March or in April")
    if month is None:
        quarter = int(parts.get("quarter", 0))
        first, last = (3 * quarter - 2, 3 * quarter) if quarter else (1, 12)
        text = f"{year:04}-Q{quarter}" if quarter else f"{year:04}"
    else:
        first = last = int(month)
        text = f"{year:04}-{first:02}"
    if day is not None:
        exact = date(year, first, int(day))
        return Period(exact, exact, exact.isoformat(), span)
    return Period(date(year, first, 1), date(year, last, monthrange(year, last)[1]), text, span)
