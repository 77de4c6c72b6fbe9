"""Fields that each export makes anew, such as a GlobalID. They say nothing about a feature."""

import heapq
import re

from ...data.arrays import Objects
from ...data.table import Column, Kind, Table

_FEWEST_ROWS = 3  # in a smaller layer, only a long token is surely no edited value
_LONG = 12  # characters
_SAMPLE = 200
_FIRST_ROWS = 5000
_NUMBER = re.compile(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(T.*)?")
_TOKEN = re.compile(r"\S*[0-9]\S*")


def made_anew(previous: Table, current: Table) -> list[str]:
    """The names, as `current` spells them, of the shared fields that each export makes anew.

    Such a field is unique in each table, has no value in both, and holds tokens or a running
    number. An amount, a date or a name is never one, even if it changed for every feature.
    """
    pairs = ((previous.content.find(new.name), new) for new in current.content.columns)
    return [new.name for old, new in pairs if old is not None and _is_made_anew(old, new)]


def _is_made_anew(old: Column, new: Column) -> bool:
    if not all(c.field.kind is Kind.TEXT or c.field.kind.numeric for c in (old, new)):
        return False
    # Most fields repeat a value within their first rows, which spares reading the rest.
    for rows in (slice(_FIRST_ROWS), None):
        before, after = (_filled(c if rows is None else c.take(rows)) for c in (old, new))
        if len({*before.tolist(), *after.tolist()}) < len(before) + len(after):
            return False
    is_filled = 2 * len(before) > len(old) and 2 * len(after) > len(new)
    return is_filled and _are_labels(before) and _are_labels(after)


def _filled(column: Column) -> Objects:
    return column.text.values(~column.text.blank)


def _are_labels(texts: Objects) -> bool:
    """Whether these distinct texts are tokens, or whole numbers that count the rows."""
    is_long = min(map(len, texts)) >= _LONG
    if len(texts) < _FEWEST_ROWS and not is_long:
        return False
    if all(map(str.isdecimal, texts)):
        return is_long or max(map(int, texts)) - min(map(int, texts)) < 2 * len(texts)
    sample = heapq.nsmallest(_SAMPLE, texts)  # the same in any row order
    tokens = (t for t in sample if _TOKEN.fullmatch(t))
    return 2 * sum(not _NUMBER.fullmatch(t) and not _DATE.fullmatch(t) for t in tokens) > len(
        sample
    )
