"""The report of a deduplication."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.data.colours import BLUE, VERMILION
from ..core.data.number_wording import counted
from ..core.data.outcome import Outcome
from ..core.data.table import Table
from ..core.dedup.columns import BY_HAND, COUNTS, IN_REVIEW, SURVIVOR, SURVIVOR_SIDE
from ..core.rules.rule import BlockingKey, Merge, OtherNames, Preference, Rule, Spatial, Vote
from . import shared_sections
from .markup import Html
from .overview_map import DOT, UP, overview_map
from .page_layout import aside, grid, page, section, side_by_side, tiles
from .plots import Series, bars, by_size, count_bars, doubling_bins
from .rule_description import rule_in_words

_BY_RULE = {
    "records_in": "Records in",
    "pairs_compared": "Pairs compared",
    "absorbed": "Records absorbed",
    "review_pending": "Open cases",
    "records_out": "Records out",
}


def duplicates_page(outcome: Outcome, warnings: Sequence[str]) -> str:
    """The whole page as HTML. `warnings` are those of the run's log."""
    reports, output, matches = outcome["REPORT"].rows(), outcome["OUTPUT"], outcome["MATCHES"]
    report, status = reports[0], output["dedup_status"]
    reports = [row | {"absorbed": row["records_in"] - row["records_out"]} for row in reports]
    parameters = json.loads(report["parameters"])
    titles = {**COUNTS, "REVIEW_COUNT": "Open cases"}
    by_hand = int(shared_sections.equal_to(matches["decided_by"], BY_HAND).sum())
    marks = [
        shared_sections.marks(
            "Survivor", BLUE, DOT, output, shared_sections.equal_to(status, SURVIVOR)
        ),
        shared_sections.marks(
            "In review", VERMILION, UP, output, shared_sections.equal_to(status, IN_REVIEW)
        ),
    ]
    return page(
        f"Duplicates in {report['dataset_id']}",
        "Records that describe the same thing were merged into one, the survivor. The absorbed "
        "records are kept apart, and every merge can be undone.",
        tiles((title, f"{outcome.counts[name]:,}") for name, title in titles.items()),
        shared_sections.notices(
            outcome, "Until then their records all stay in the result.", warnings
        ),
        overview_map("Where", output.geometry, marks),
        section(
            "Merges",
            grid(
                ["Rule", *_BY_RULE.values()],
                ([row["rule_name"], *(f"{row[name]:,}" for name in _BY_RULE)] for row in reports),
                numbers=range(1, 6),
            ),
            aside(f"People's decisions absorbed {counted(by_hand, 'record')}.")
            if by_hand
            else None,
            _known(matches),
            side_by_side(*_plots(matches), shared_sections.case_sizes(outcome["REVIEW"])),
        ),
        (section(f"Rule: {r['name']}", rule_in_words(_rule(r))) for r in parameters["rules"]),
        shared_sections.problems(outcome["PROBLEMS"], parameters),
        shared_sections.open_cases(outcome["REVIEW"], parameters),
        shared_sections.provenance(
            report,
            ("Manifest version", report["manifest_version"]),
            ("Records are named by", parameters["identifier"]),
        ),
    )


def _known(matches: Table) -> Html | None:
    if (side := matches.find(SURVIVOR_SIDE.name)) is None:
        return None
    return aside(
        f"The reference already held {counted(int((~side.null).sum()), 'record')} of these."
    )


def _plots(matches: Table) -> list[Html | None]:
    return [
        count_bars(
            "Merged groups by size",
            "Groups of this many records, the survivor included.",
            by_size(np.bincount(matches["survivor_id"].text.codes) + 1),
        ),
        _distances(matches),
        count_bars(
            "What picked the survivor",
            "Absorbed records, by the step at which they lost.",
            shared_sections.frequencies(matches["precedence_step"]),
        ),
        count_bars(
            "Blanks filled",
            "Values that survivors took from absorbed records.",
            shared_sections.split_frequencies(matches["attributes_filled"]),
        ),
    ]


def _distances(matches: Table) -> Html | None:
    column = matches["distance"]
    distances = column.values[~column.null]
    if not len(distances):
        return None
    top = 2.0 ** np.ceil(np.log2(distances.max())) if distances.any() else 0.0
    edges, labels = doubling_bins(top, 8)
    counts = np.bincount(np.searchsorted(edges, distances), minlength=len(edges)).tolist()
    if column.null.any():
        labels, counts = [*labels, "no geometry"], [*counts, int(column.null.sum())]
    caption = "Absorbed records, by their distance from the record they were merged into."
    return bars("How far apart", caption, labels, [Series("", BLUE, counts)])


def _rule(described: dict[str, Any]) -> Rule:
    """From the report's `parameters`, so that the page tells of what was recorded."""

    def named(keys: dict[str, Any]) -> dict[str, Any]:
        steps = (step if isinstance(step, str) else step["name"] for step in keys["normalize"])
        return keys | {"normalize": tuple(steps)}

    parts: dict[str, Any] = {
        "layer": "",
        "blocking_key": tuple(BlockingKey(**named(key)) for key in described["blocking_key"]),
        "spatial": Spatial(**described["spatial"]),
        "agreement": tuple(Vote(**named(vote)) for vote in described["agreement"]),
        "survivor": tuple(Preference(**step) for step in described["survivor"]),
        "merge": Merge(**described["merge"]),
        "other_names": described["other_names"] and OtherNames(**described["other_names"]),
    }
    return Rule(**(described | parts))
