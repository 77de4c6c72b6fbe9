"""Numbers and lists, worded for messages and web pages."""

import math
from collections.abc import Iterable


def figure(value: float, digits: int = 3) -> str:
    """A measure to a few digits, with no exponent: 0.0312, 2.5, 50,000."""
    if not value or not math.isfinite(value):
        return "0" if not value else "–"
    decimals = min(9, max(0, digits - 1 - math.floor(math.log10(abs(value)))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def setting(value: float) -> str:
    """As it would be typed in a manifest."""
    return figure(value, 9).replace(",", "")


def counted(count: int, noun: str) -> str:
    """ "1 row", "1,200 rows". Only for a noun whose plural ends in s."""
    return f"{count:,} {noun}" + "s" * (count != 1)


def percent(part: float, whole: float) -> str:
    """Never 0% for some, nor 100% for less than all."""
    share = part / whole if whole else 0.0
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def listed(words: Iterable[str], last: str = "and") -> str:
    """ "a, b and c", with `last` before the final word."""
    *most, final = list(words) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final
