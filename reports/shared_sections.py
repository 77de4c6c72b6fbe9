"""What the reports of both jobs end with: the open cases, the problems, and how to repeat a run."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nsmallest
from typing import Any

import numpy as np

from ..core.data.arrays import Mask
from ..core.data.colours import VERMILION
from ..core.data.number_wording import counted, listed
from ..core.data.outcome import Outcome
from ..core.data.table import Column, Table
from ..core.geometry.problems import MESSAGES, PROBLEM_FIELDS
from ..core.geometry.working_crs import GEODESIC
from ..core.profile.advice import WARN
from ..core.review.cases import CONTEXT, DECIDED, OPEN, REFERENCE, REVIEW_FIELDS
from ..core.review.effects import letter
from ..core.review.reason_text import with_names
from .feature_names import names_of
from .markup import Content, Html, cut, tag
from .overview_map import Marks
from .page_layout import GOOD, aside, code, facts, grid, notice, section
from .plots import Series, bars, by_size

MOST_CASES, MOST_MEMBERS, MOST_WARNINGS = 30, 6, 30
_MOST_NAMED = 8


def frequencies(column: Column, most: int = 12) -> dict[str, int]:
    """The commonest values that are not blank."""
    text = column.text
    counts = np.bincount(text.codes[~text.blank], minlength=len(text.distinct))
    found = zip((-counts).tolist(), text.distinct.tolist(), strict=True)
    return {value: -count for count, value in nsmallest(most, found)}


def split_frequencies(column: Column, most: int = 12) -> dict[str, int]:
    """The commonest names in a column of comma-separated names."""
    counts: Counter[str] = Counter()
    for names, count in frequencies(column, len(column)).items():
        counts.update(dict.fromkeys(names.split(","), count))
    return dict(nsmallest(most, counts.items(), key=lambda item: (-item[1], item[0])))


def equal_to(column: Column, value: str) -> Mask:
    return np.asarray(column.values == value)


def marks(label: str, colour: str, marker: str, table: Table, rows: Mask) -> Marks:
    """These rows of a table, as one legend entry of the overview map."""
    wkb = np.empty(0, object) if table.geometry is None else table.geometry.wkb[rows]
    return Marks(label, colour, marker, wkb)


def notices(outcome: Outcome, meanwhile: str, warnings: Sequence[str]) -> Content:
    """The top of a page: how many cases are open, what holds `meanwhile`, and the warnings."""
    count = outcome.counts["REVIEW_COUNT"]
    return [
        notice(WARN, f"{counted(count, 'case')} for a person to decide.", meanwhile)
        if count
        else notice(GOOD, "No case is open."),
        warned(warnings),
    ]


def warned(warnings: Sequence[str]) -> Content:
    hidden = len(warnings) - MOST_WARNINGS
    return [
        [notice(WARN, "Warning:", warning) for warning in warnings[:MOST_WARNINGS]],
        aside(f"The log has {hidden:,} more.") if hidden > 0 else None,
    ]


def case_sizes(review: Table) -> Html | None:
    cases = review["case_id"].take(equal_to(review["case_status"], OPEN)).text
    sizes = by_size(np.bincount(cases.codes))
    series = [Series("", VERMILION, list(sizes.values()))]
    return bars("Open cases by size", "Cases with this many members.", list(sizes), series)


def open_cases(review: Table, parameters: Mapping[str, Any]) -> Html:
    """The largest open cases of a REVIEW table, with their members and reasons."""
    rows = np.flatnonzero(equal_to(review["case_status"], OPEN))
    cases = review["case_id"].take(rows).text
    sizes = np.bincount(cases.codes)
    largest = nsmallest(MOST_CASES, zip(-sizes, cases.distinct, range(len(sizes)), strict=True))
    lines: list[list[Content]] = []
    for number, (*_, case) in enumerate(largest, start=1):
        members = rows[cases.codes == case]
        shown = review.take(members[:MOST_MEMBERS])
        lines.append([str(number), f"{len(members):,}", _members(shown, len(members), parameters)])
    decided = review["case_id"].take(equal_to(review["case_status"], DECIDED)).text
    return section(
        "Open cases",
        aside(
            f"The {MOST_CASES} largest of {len(sizes):,}. " if len(sizes) > MOST_CASES else None,
            "Decide them in the review panel or in the REVIEW layer, which has every member, and "
            "run the job again with that layer as DECISIONS.",
        )
        if lines
        else tag("p", "None."),
        grid(["Case", "Size", "Members, and why"], lines, numbers=[1]) if lines else None,
        tag("p", f"Already decided by a person: {counted(len(decided.distinct), 'case')}.")
        if len(decided.distinct)
        else None,
    )


def _members(shown: Table, count: int, parameters: Mapping[str, Any]) -> Content:
    names = names_of(shown, REVIEW_FIELDS, parameters)
    quoted = {
        id_: f'"{name}"' for id_, name in zip(shown["member_id"].tolist(), names, strict=True)
    }
    if set(shown["side"].text.distinct) <= {REFERENCE}:  # among duplicates, reasons use letters
        names = [f"{letter(place)}: {name}" for place, name in enumerate(names)]
    columns = (shown[name].tolist() for name in ("side", "case_role", "reason"))
    by_reason: dict[str, list[str]] = {}
    for member, side, role, reason in zip(names, *columns, strict=True):
        remarks = ", ".join(filter(None, [side, role if role == CONTEXT else None]))
        by_reason.setdefault(with_names(reason or "", quoted), []).append(
            member + f" ({remarks})" * bool(remarks)
        )
    return [
        [
            tag("div", tag("b", ", ".join(members)), " ", cut(reason, 500))
            for reason, members in by_reason.items()
        ],
        aside(f"and {count - len(shown):,} more") if count > len(shown) else None,
    ]


def problems(table: Table, parameters: Mapping[str, Any]) -> Html:
    """A PROBLEMS table, counted by code and side."""
    codes, sides = table["code"].values, table["side"].text.values()
    lines: list[list[Content]] = []
    for (name, side), count in sorted(Counter(zip(codes, sides, strict=True)).items()):
        rows = np.flatnonzero((codes == name) & (sides == side))[:_MOST_NAMED]
        named = names_of(table.take(rows), PROBLEM_FIELDS, parameters)
        named += [f"{count - len(rows):,} more"] * (count > len(rows))
        where = f"In the {side} vintage: " if side else ""
        lines.append([code(name), f"{count:,}", MESSAGES[name], where + listed(named)])
    heads = ["Code", "Features", "Meaning", "Which"]
    return section("Geometry problems", grid(heads, lines, [1]) if lines else tag("p", "None."))


def _crs_in_words(crs: str) -> str:
    return {"": "The layer's own coordinates", GEODESIC: "Metres on the ellipsoid"}.get(
        crs, f"{cut(crs, 200)}: in its units if the CRS was declared, else in metres"
    )


def provenance(report: Mapping[str, Any], *more: tuple[str, Content]) -> Html:
    """What identifies a run, from its REPORT row, with `more` as (label, value)."""
    digests = json.loads(report["input_digests"])
    return section(
        "This run",
        aside("The same content and parameters give the same run_id, and the same result."),
        facts(
            [
                ("Data set", report["dataset_id"]),
                ("run_id", code(report["run_id"])),
                *more,
                ("Measured in", _crs_in_words(report["crs"] or "")),
                *((f"Digest of {name}", code(digest)) for name, digest in digests.items()),
            ]
        ),
    )
