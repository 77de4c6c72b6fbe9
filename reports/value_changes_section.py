"""Alike changes of values, counted, so that a rise in all the rates shows at a glance."""

from dataclasses import dataclass

import numpy as np

from ..core.data.arrays import combine, sort_order
from ..core.data.number_wording import counted
from ..core.data.table import Table
from ..core.vintage.event_names import CHANGED, RETAINED
from .markup import Html, cut, tag
from .page_layout import aside, bullets, captioned, section, side_by_side

MOST_FIELDS = 20
MOST_PER_FIELD = 4
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class _Tally:
    """The changes of one field."""

    field: str
    total: int
    commonest: list[tuple[str, str, int]]  # the old value, the new one, and how many features


def value_changes_section(changes: Table) -> Html:
    """From `VALUE_CHANGES`. The field with the commonest change comes first."""
    is_lasting = np.isin(changes["event"].text.values(), (RETAINED, CHANGED))
    tallies, passed_over = _tallies(changes.take(is_lasting)), int((~is_lasting).sum())
    shown, hidden = tallies[:MOST_FIELDS], tallies[MOST_FIELDS:]
    features = len(np.unique(changes["stable_id"].text.codes[is_lasting]))
    how_many = f"{features:,}" if features else "none"
    return section(
        "Which values changed",
        tag("p", f"Values changed on {how_many} of the features that kept their identifier."),
        side_by_side(*map(_lines, shown)),
        aside(f"{counted(len(hidden), 'more field')} changed too.") if hidden else None,
        aside(f"Merges passed over {counted(passed_over, 'kept value')}.") if passed_over else None,
        aside("The output VALUE_CHANGES lists every one.") if len(changes) else None,
    )


def _tallies(changes: Table) -> list[_Tally]:
    field, old, new = (changes[name].text for name in ("field", "old_value", "new_value"))
    _, first, counts = np.unique(
        combine(field.codes, old.codes, new.codes), return_index=True, return_counts=True
    )
    tallies = []
    for code, name in enumerate(field.distinct):
        own = np.flatnonzero(field.codes[first] == code)
        # Of changes that are equally common, the westernmost are shown.
        top = own[sort_order(-counts[own], first[own])][:MOST_PER_FIELD]
        commonest = zip(
            old.values(first[top]), new.values(first[top]), counts[top].tolist(), strict=True
        )
        tallies.append(_Tally(name, int(counts[own].sum()), list(commonest)))
    return sorted(tallies, key=lambda each: (-each.commonest[0][2], -each.total, each.field))


def _lines(tally: _Tally) -> Html:
    lines = [
        f"{tally.field}: {_shown(old)} to {_shown(new)}, {counted(count, 'feature')}"
        for old, new, count in tally.commonest
    ]
    if rest := tally.total - sum(count for _, _, count in tally.commonest):
        lines.append(f"Other changes, {counted(rest, 'feature')}")
    return captioned(tally.field, f"Changed on {counted(tally.total, 'feature')}.", bullets(lines))


def _shown(value: str) -> str:
    """In quotation marks where its own words could be taken for the sentence's."""
    shown = cut(value, _LONGEST_VALUE) or "(blank)"
    return f"“{shown}”" if " to " in shown or ", " in shown else shown
