"""Many deliveries at once: the label of each, from its layer's name, and their order."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path

from ..data.errors import FeatureIdentityError
from ..data.number_wording import counted
from ..data.text import as_text
from ..vintage.event_names import EVENTS, RETAINED
from .commits import require_in_order, vintage_label
from .dates import period_in, vintage_date
from .history import Vintage

_NUMBER = re.compile("([0-9]{1,18})")
_JOINT = " — "  # QGIS names a layer "file — table"
_LAST_WORDS = re.compile(r"(?:[\W_]+[^\W\d_]{2,})*[\W_]*$")


def label_from_name(name: str) -> str:
    """The date in a name with any number or letter after it: stops_2017b_final gives "2017b".

    Without a date it is the whole name.
    """
    name = as_text(name)
    if (period := period_in(name)) is None:
        return name
    start, end = period.span
    return name[start:end] + _LAST_WORDS.sub("", name[end:].partition(_JOINT)[0])


def telling_name(name: str, file: Path | None) -> str:
    """A layer's name, or that of its file if only that has a number: 2017.gpkg may hold "stops"."""
    return file.stem if file and _NUMBER.search(file.stem) and not _NUMBER.search(name) else name


def dataset_name(name: str) -> str:
    """What stands before the label in a layer's name, or else after it. It may be ""."""
    before, _, after = as_text(name).partition(label_from_name(name) or " ")
    return before.strip(" -_.—") or after.strip(" -_.—")


def in_order(names: Sequence[str]) -> list[tuple[int, str]]:
    """For layers with these names, each one's index and label, the earliest first.

    They go by their dates, and then by their numbers. Where that does not settle the order of two,
    it is `PARAMETER_INVALID`: the alphabet would put "new" before "old".
    """
    labels = [vintage_label(label_from_name(name)) for name in names]
    order = sorted(range(len(names)), key=lambda n: (_day(labels[n]), _parts(labels[n])))
    for a, b in pairwise(order):
        first, second = labels[a], labels[b]
        by_date = date.min != _day(first) != _day(second)
        by_number = _parts(first) != _parts(second) and _words(first) == _words(second)
        if not (by_date or by_number):
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f'The names "{names[a]}" and "{names[b]}" do not say which of these LAYERS came '
                "first. Give each layer a name with its own year, date or number, such as "
                "parcels_2024 or parcels_2024-06. Nothing was committed.",
            )
    return [(index, labels[index]) for index in order]


def require_appendable(vintages: Sequence[Vintage], labels: Sequence[str]) -> None:
    """Refuse, before any is committed, ordered labels of which a new one comes too late."""
    known = {each.label for each in vintages}
    for label, later in pairwise(labels):
        if label not in known and later in known:
            raise FeatureIdentityError(
                "VINTAGE_OUT_OF_ORDER",
                f'The register has "{later}" already, and "{label}" would have to come before it. '
                "Leave that layer out, or load all of them into a new register.",
            )
    for label in [each for each in labels if each not in known][:1]:
        require_in_order(vintages, label, vintage_date(label))


def summary(vintage: Vintage) -> str:
    """A line for the log, such as: Vintage "2017": 3,141 features; 12 created, 3 retired."""
    counts = ((vintage.report.get(f"{event}_count"), event) for event in EVENTS)
    events = ", ".join(f"{n:,} {event}" for n, event in counts if n and event != RETAINED)
    features = counted(vintage.feature_count, "feature")
    return f'Vintage "{vintage.label}": {"; ".join(filter(None, [features, events]))}.'


def _day(label: str) -> date:
    return period.first if (period := period_in(label)) else date.min


def _parts(label: str) -> list[str | int]:
    """Words and numbers in turn, so that v9 sorts before v10."""
    return [int(part) if n % 2 else part for n, part in enumerate(_NUMBER.split(label.casefold()))]


def _words(label: str) -> list[str]:
    """A single letter counts as a number does: 2024a, 2024b."""
    return re.findall(r"[^\W\d_]{2,}", label.casefold())
