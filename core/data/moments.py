"""Dates and times, which a table holds as ISO 8601 text.

A file can hold one that does not exist, such as 2023-02-30. It is kept as it is stored.
"""

import re
from datetime import datetime, timezone

_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d(\.\d{3}|\.\d{6}|\.\d{9})?(Z|[+-]\d\d:\d\d)?"
_DATE, _MOMENT = re.compile(_DAY), re.compile(f"{_DAY}(T{_CLOCK})?")
_NANOSECONDS = re.compile(r"(?<=\.\d{6})\d{3}")  # more than Python 3.10 reads


def instant(text: str) -> datetime | None:
    """A date, or a date and time, in UTC if it has no zone. None if there is no such moment."""
    if not _MOMENT.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(_NANOSECONDS.sub("", text).replace("Z", "+00:00"))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def day(text: str) -> datetime | None:
    """As `instant`, for a date alone."""
    return instant(text) if _DATE.fullmatch(text) else None


def time_of_day(text: str) -> datetime | None:
    """As `instant`, for a time without a date."""
    return instant(f"2000-01-01T{text}")


def plain_moment(text: str) -> str:
    """One instant reads the same in any zone. Some formats can hold a date only as a midnight."""
    if text[-6:-5] in ("+", "-") and "T" in text and (moment := instant(text)):
        try:
            utc = moment.astimezone(timezone.utc).isoformat(timespec="milliseconds")
        except OverflowError:  # in UTC it lies before the year 1, or after 9999
            return text
        text = utc.replace(".000", "").replace("+00:00", "Z")
    return text[:10] if text[10:] in ("T00:00:00", "T00:00:00Z") else text
