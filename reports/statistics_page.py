"""The report of moving a table along a crosswalk."""

from collections.abc import Sequence

import numpy as np

from ..core.crosswalk.columns import BY_AREA, REASONS, WEIGHTED_BY
from ..core.crosswalk.job import Applied, Sum
from ..core.crosswalk.moves import added
from ..core.data.arrays import Floats, Ints
from ..core.data.colours import BLUE, ORANGE, VERMILION
from ..core.data.number_wording import counted, figure, listed, percent
from . import shared_sections
from .markup import Content, cut, tag
from .overview_map import UP, overview_map
from .page_layout import (
    GOOD,
    aside,
    code,
    facts,
    grid,
    notice,
    page,
    section,
    side_by_side,
    tiles,
)
from .plots import Series, bars, count_bars

MOST_FIELDS, MOST_ZONES, _MOST_NAMED = 30, 15, 5
_BANDS = {"all of it": 1 - 1e-9, "from 90%": 0.9, "from 50%": 0.5, "under 50%": 1e-9, "none": 0.0}


def statistics_page(applied: Applied, warnings: Sequence[str]) -> str:
    """`HTML_REPORT` as text."""
    sums = dict(list(applied.sums.items())[:MOST_FIELDS])
    incomplete = int((~applied.complete).sum())
    return page(
        f"Figures on new zones: {applied.table.name}",
        "Where each total went, and how much of the result is certain.",
        tiles(
            [
                ("Rows read", f"{len(applied.table):,}"),
                ("Rows in the result", f"{len(applied.moved):,}"),
                ("Not complete", f"{incomplete:,}"),
                ("Not wholly moved", f"{len(applied.unresolved):,}"),
            ]
        ),
        None if len(applied.unresolved) else notice(GOOD, "Every row was moved."),
        shared_sections.warned(warnings),
        _totals(applied, sums) if sums else None,
        _not_moved(applied, dict(list(sums.items())[:4])),
        _certainty(applied, sums),
        section("This run", _method(applied)),
    )


def _total(values: Floats) -> float:
    return float(np.nan_to_num(added(values, np.zeros(len(values), int), 1))[0])


def _amount(value: float) -> str:
    return figure(round(value, 6), 4)


def _totals(applied: Applied, sums: dict[str, Sum]) -> Content:
    rows = (
        [name, *(_amount(_total(values)) for values in (one.given, one.moved, one.left))]
        for name, one in sums.items()
    )
    groups = [column.name for column in applied.roles.grouping]
    return section(
        "Totals",
        grid(["Field", "Before", "After", "Not moved"], rows, numbers=[1, 2, 3]),
        aside(f"Over every {listed(groups)} together.") if groups else None,
        aside(f"The first {len(sums)} of {len(applied.sums):,} fields.")
        if len(sums) < len(applied.sums)
        else None,
    )


def _not_moved(applied: Applied, sums: dict[str, Sum]) -> Content:
    lines: list[list[Content]] = []
    for reason, meaning in REASONS.items():
        rows = applied.is_unresolved & (applied.moves.reason == reason)
        if rows.any():
            codes = sorted(set(applied.table[applied.options.id_field].text.values(rows)))
            named = [cut(one, 40) or "(blank)" for one in codes[:_MOST_NAMED]]
            named += [f"{len(codes) - _MOST_NAMED:,} more"] * (len(codes) > _MOST_NAMED)
            amounts = (_amount(_total(one.left[rows])) for one in sums.values())
            lines.append([[code(reason), " ", meaning], f"{rows.sum():,}", *amounts, listed(named)])
    if not lines:
        return None
    return section(
        "What was not moved",
        grid(["Reason", "Rows", *sums, "Codes"], lines, numbers=range(1, 2 + len(sums))),
        aside("The output UNRESOLVED has each of these rows."),
    )


def _certainty(applied: Applied, sums: dict[str, Sum]) -> Content:
    """Of counts alone: where values can be negative, no share of a sum is certain."""
    counts = {name: one for name, one in sums.items() if not (one.given < 0).any()}
    bounds = {name: applied.moves.bounds(one.given) for name, one in counts.items()}
    if not counts or not len(applied.moved):
        return None
    lines = []
    for name, one in counts.items():
        whole, certain = _total(one.moved), _total(bounds[name][0])
        estimated = max(whole - certain, 0)
        lines.append([name, _amount(certain), _amount(estimated), percent(certain, whole)])
    name = next(iter(counts))
    moved, (low, high) = counts[name].moved, bounds[name]
    share = np.divide(low, moved, out=np.where(high > low, 0.0, 1.0), where=moved > 0)
    bands = np.argmax(share[~np.isnan(moved), None] >= list(_BANDS.values()), axis=1)
    unsure = np.flatnonzero(~(high <= low) & ~np.isnan(moved))
    unsure = unsure[np.lexsort([(low - high)[unsure], (low - moved)[unsure].round(6)])][:MOST_ZONES]
    return [
        section(
            "Certain and estimated",
            tag(
                "p",
                "What comes from an old zone that lies wholly in one new zone is certain. The "
                "rest is an estimate: it was shared out by the crosswalk's weights.",
            ),
            aside(
                "This takes the crosswalk at its word. A best-fit lookup puts each old zone "
                "wholly in one new zone, even where it is not."
            )
            if applied.crosswalk.find("predecessor_id") is None
            else None,
            grid(["Field", "Certain", "Estimated", "Share certain"], lines, numbers=[1, 2, 3]),
            side_by_side(
                count_bars(
                    f"How much of {cut(name, 60)} is certain",
                    "Rows of the result.",
                    dict(zip(_BANDS, np.bincount(bands, minlength=5).tolist(), strict=True)),
                ),
                _parts(applied, name, unsure, low, moved),
            ),
        ),
        _least_sure(applied, name, unsure, [moved, low, high]) if len(unsure) else None,
    ]


def _parts(applied: Applied, name: str, rows: Ints, low: Floats, moved: Floats) -> Content:
    rows = rows[:5]
    series = [
        Series("Certain", BLUE, np.rint(low[rows]).astype(int)),
        Series("Estimated", ORANGE, np.rint(moved - low)[rows].astype(int)),
    ]
    return bars("The largest estimates", f"Of {name}.", _labels(applied, rows), series)


def _labels(applied: Applied, rows: Ints) -> list[str]:
    fields = [column.name for column in (applied.roles.identifier, *applied.roles.grouping)]
    parts = (applied.moved_column(field).text.values(rows) for field in fields)
    return [cut(", ".join(part), 80) for part in zip(*parts, strict=True)]


def _least_sure(applied: Applied, name: str, rows: Ints, figures: list[Floats]) -> Content:
    lines = (
        [label, *(_amount(values[row]) for values in figures)]
        for label, row in zip(_labels(applied, rows), rows, strict=True)
    )
    marked = np.isin(np.arange(len(applied.moved)), rows[: 1 + len(applied.moved) // 4])
    marks = [shared_sections.marks("Least sure", VERMILION, UP, applied.moved, marked)]
    return section(
        "The zones that are least sure",
        aside("By how much of their figure is estimated. The true one lies between the bounds."),
        grid(["Zone", name, "At least", "At most"], lines, numbers=[1, 2, 3]),
        aside(
            f"Links that carry under 1% of their old zone: {slivers:,}. They widen the bounds. If "
            "they are slivers, build the crosswalk with MIN_SHARE empty, or at 0.01."
        )
        if (slivers := int((applied.moves.links.weight < 0.01).sum()))
        else None,
        overview_map("Where", applied.moved.geometry, marks),
    )


def _method(applied: Applied) -> Content:
    crosswalk, options = applied.crosswalk, applied.options
    rows: list[tuple[str, Content]] = [("run_id", code(applied.run_id))]
    rows.append(("Crosswalk", f"{crosswalk.name}, with {counted(len(crosswalk), 'row')}"))
    if (column := crosswalk.find(WEIGHTED_BY.name)) is not None:
        codes = crosswalk[options.from_field].text.codes
        by_area = len(np.unique(codes[shared_sections.equal_to(column, BY_AREA)]))
        rows.append(("Shared out by area", f"{by_area:,} of {len(np.unique(codes)):,} old zones"))
    for name, value in vars(options).items():
        if value:
            several = not isinstance(value, bool | str)
            text = ", ".join(map(str, value)) if several else "yes" if value is True else value
            rows.append((name.upper(), code(text)))
    return facts(rows)
