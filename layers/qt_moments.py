"""Dates and times between Qt's types and ISO text, also in the hour that the clocks skip.

To Qt, a time without a zone is a local time. Where the local clocks skip it, Qt 5 calls it invalid
and keeps its digits, but Qt 6 moves it on: 02:30 becomes 03:30.
"""

import re
from collections.abc import Iterable
from typing import Any

from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime

from ..core.data.table import Kind

_ISO = Qt.DateFormat.ISODateWithMs
_TYPES = {Kind.DATE: QDate, Kind.TIME: QTime, Kind.DATETIME: QDateTime}
_NO_ZONE = re.compile(r"[T ][\d:.]+$")


def qt_moment(kind: Kind, text: str) -> Any:
    """The `QDate`, `QTime` or `QDateTime` for an ISO text."""
    return _TYPES[kind].fromString(text, Qt.DateFormat.ISODate if kind is Kind.DATE else _ISO)


def iso_text(moment: Any) -> str | None:
    """The reverse of `qt_moment`. None for a date or time that is not set."""
    if isinstance(moment, QDateTime) and not moment.isValid():
        day, clock = iso_text(moment.date()), iso_text(moment.time())
        return f"{day}T{clock}" if day and clock else None
    return moment.toString(_ISO).replace(".000", "") or None


def in_utc(text: str) -> str:
    """With the zone UTC if it has none. No time is ever skipped there."""
    return _NO_ZONE.sub(r"\g<0>Z", text)


def parsed_moment(kind: Kind, text: str) -> str | None:
    """An ISO text as Qt rounds and spells it, but never moved. None if Qt cannot read it."""
    if kind is not Kind.DATETIME or (zoned := in_utc(text)) == text:
        return iso_text(qt_moment(kind, text))
    return (iso_text(qt_moment(kind, zoned)) or "").removesuffix("Z") or None


def days_with_a_skip(moments: Iterable[str]) -> list[str]:
    """The days on which one of these times without a zone may have been skipped, as ISO text."""
    days = []
    for text in sorted({moment[:10] for moment in moments if _NO_ZONE.search(moment)}):
        noon = qt_moment(Kind.DATETIME, f"{text}T12:00:00")
        before, after = (noon.addDays(n).offsetFromUtc() for n in (-2, 1))
        if before < after:  # a skip at midnight moves a time into the next day
            days += [iso_text(noon.date().addDays(-1)) or text, text]
    return sorted(set(days))


def would_move(moments: Iterable[str]) -> bool:
    """Whether Qt cannot hold one of these times as it is."""
    days = set(days_with_a_skip(moments := set(moments)))
    near = (text for text in moments if text[:10] in days)
    return any((iso_text(qt_moment(Kind.DATETIME, t)) or "")[:16] != t[:16] for t in near)
