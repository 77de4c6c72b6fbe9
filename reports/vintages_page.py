"""The report of a match between two vintages, with or without a register."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.data.number_wording import figure, listed, setting
from ..core.data.outcome import Outcome
from ..core.data.table import Table
from ..core.vintage import event_names
from ..core.vintage.event_names import EDITED, EVENT_COLOURS
from ..core.vintage.outputs.columns import COUNTS, REPORT_FIELDS
from ..core.vintage.settings.options import CARRY, EVIDENCE, REORGANIZE, REVIEW
from . import overview_map, plots, shared_sections
from .markup import Content, Html, tag
from .page_layout import aside, bullets, code, facts, grid, page, section, side_by_side, tiles
from .splits_and_merges import splits_and_merges
from .value_changes_section import value_changes_section

# By event: what it means, and its marker on the map.
_EVENTS = {
    event_names.RETAINED: ("The same feature. It keeps its identifier.", overview_map.DOT),
    event_names.CHANGED: ("Redrawn or moved. It keeps its identifier.", overview_map.DOT),
    event_names.SPLIT: ("One became several, each with a new identifier.", overview_map.DIAMOND),
    event_names.MERGED: ("Several became one, with a new identifier.", overview_map.SQUARE),
    event_names.CREATED: ("New, where there was nothing.", overview_map.PLUS),
    event_names.RETIRED: ("Gone. Its identifier ends.", overview_map.CROSS),
    event_names.REORGANIZED: (
        "All identifiers end, by a decision or by policy.",
        overview_map.DOWN,
    ),
    event_names.ANNEXED: ("Taken into one that lives on. Its identifier ends.", overview_map.LEFT),
    event_names.DETACHED: (
        "Cut from one that lives on, with a new identifier.",
        overview_map.RIGHT,
    ),
    event_names.REINSTATED: ("It is back, under its old identifier.", overview_map.HOURGLASS),
    event_names.AMBIGUOUS: ("A person must decide.", overview_map.UP),
}
_OPTIONAL = (
    event_names.ANNEXED,
    event_names.DETACHED,
    event_names.REINSTATED,
)  # listed only where they occur
_MEANWHILE = {  # by ON_OPEN_CASES
    REVIEW: "Until then no identifier is minted or retired there.",
    REORGANIZE: "By policy, their old identifiers end and new ones are given. To keep one, decide "
    "its case and repeat the run.",
    CARRY: "They are carried: old identifiers stay live, and new features wait without one.",
}
_RATIO_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


def vintages_page(outcome: Outcome, warnings: Sequence[str]) -> str:
    """`HTML_REPORT` as text. It is drawn from the run's own tables, so its figures are theirs."""
    (report,) = outcome["REPORT"].rows()
    parameters = json.loads(report["parameters"])
    crosswalk, changes, counts = outcome["CROSSWALK"], outcome["CHANGES"], outcome.counts
    by_event = {event: counts[f"{event.upper()}_COUNT"] for event in _EVENTS}
    by_event = {event: n for event, n in by_event.items() if n or event not in _OPTIONAL}
    others = [name for name in COUNTS if name.removesuffix("_COUNT").lower() not in _EVENTS]
    remarks = [f"{COUNTS[name]}: {counts[name]:,}" for name in others if counts[name]]
    if counts.get("ABSORBED_COUNT"):
        remarks.append(f"Identifiers absorbed as duplicates: {counts['ABSORBED_COUNT']:,}")
    known = {field.name for field in REPORT_FIELDS}
    marks = [
        shared_sections.marks(
            "attributes edited" if event == event_names.RETAINED else event,
            EVENT_COLOURS[EDITED if event == event_names.RETAINED else event],
            marker,
            changes,
            shared_sections.equal_to(changes["event"], event),
        )
        for event, (_, marker) in _EVENTS.items()
    ]
    return page(
        f"{report['dataset_id']}: {report['from_vintage']} to {report['to_vintage']}",
        "What became of each feature between two vintages, and of its identifier.",
        tiles(
            [
                (f"Features in {report['from_vintage']}", f"{report['previous_count']:,}"),
                (f"Features in {report['to_vintage']}", f"{report['current_count']:,}"),
                ("Kept their identifier", f"{by_event['retained'] + by_event['changed']:,}"),
                ("Open cases", f"{counts['REVIEW_COUNT']:,}"),
            ]
        ),
        shared_sections.notices(outcome, _MEANWHILE[parameters["ON_OPEN_CASES"]], warnings),
        value_changes_section(outcome["VALUE_CHANGES"]),
        _causes(json.loads(report["open_causes"])),
        overview_map.overview_map("Where", outcome["OUTPUT"].geometry, marks),
        section(
            "Events",
            grid(
                ["Event", "Events", "Meaning"],
                ([event, f"{count:,}", _EVENTS[event][0]] for event, count in by_event.items()),
                numbers=[1],
            ),
            bullets(remarks) if remarks else None,
            side_by_side(
                plots.count_bars(
                    "What happened",
                    "Events other than retained. A split into three is one event.",
                    {name: n for name, n in by_event.items() if n and name != event_names.RETAINED},
                ),
                _overlap_plot(crosswalk),
                plots.count_bars(
                    "What decided",
                    "Rows of the crosswalk.",
                    shared_sections.frequencies(crosswalk["decided_by"]),
                ),
                _edited_fields_plot(crosswalk),
                shared_sections.case_sizes(outcome["REVIEW"]),
            ),
        ),
        splits_and_merges(crosswalk, changes, parameters),
        section(
            "How features were matched",
            tag("p", report["findings"]) if report["findings"] else None,
            _findings(report),
            _evidence(crosswalk),
            _method(report, parameters),
        ),
        shared_sections.problems(outcome["PROBLEMS"], parameters),
        shared_sections.open_cases(outcome["REVIEW"], parameters),
        shared_sections.provenance(
            report, *((name, _shown(value)) for name, value in report.items() if name not in known)
        ),
    )


def _causes(groups: list[dict[str, Any]]) -> Html | None:
    if not groups:
        return None
    rows: Iterable[list[Content]] = (
        [code(group["cause"]), f"{group['cases']:,}", group["meaning"], group["setting"]]
        for group in groups
    )
    return section(
        "Why cases are open",
        aside("Many cases of one cause mean that a setting does not suit the layer."),
        grid(["Cause", "Cases", "Meaning", "What would settle them"], rows, numbers=[1]),
    )


def _findings(report: Mapping[str, Any]) -> Html:
    found: list[tuple[str, Content]] = []
    if report["preset"]:
        found.append(("Preset", code(report["preset"])))
    found.append(("Search distance", _shown(report["search_distance"])))
    if report["offset_x"] is not None:
        east, north = _shown(report["offset_x"]), _shown(report["offset_y"])
        found.append(("Shift that was removed", f"{east} east, {north} north"))
    if report["field_changes"]:
        found.append(("Fields", report["field_changes"]))
    return facts(found)


def _evidence(crosswalk: Table) -> Html:
    """What follows a colon is particular to one link, such as the values that agreed."""
    kinds = crosswalk["evidence"].text.map(lambda text: text.partition(":")[0].rstrip("."))
    counts = np.bincount(kinds.codes[~kinds.blank], minlength=len(kinds.distinct))
    rows = (
        [text, f"{-count:,}"] for count, text in sorted(zip(-counts, kinds.distinct, strict=True))
    )
    return grid(["Evidence", "Rows of the crosswalk"], rows, numbers=[1])


def _overlap_plot(crosswalk: Table) -> Html | None:
    ratios = crosswalk["old_to_new"], crosswalk["new_to_old"]
    places = np.searchsorted(_RATIO_EDGES, np.minimum(*(r.values for r in ratios)), side="right")
    series = [
        plots.Series(
            event,
            EVENT_COLOURS[event],
            np.bincount(
                places[shared_sections.equal_to(crosswalk["event"], event) & ~ratios[0].null],
                minlength=len(_RATIO_EDGES) + 1,
            )[::-1],
        )
        for event in (event_names.RETAINED, event_names.CHANGED)
    ]
    if not any(any(one.counts) for one in series):
        return None
    labels = [f"from {edge:.0%}" for edge in _RATIO_EDGES[::-1]] + [f"under {_RATIO_EDGES[0]:.0%}"]
    caption = "Features that kept their identifier, by how much of each other the two cover."
    return plots.bars("How alike", caption, labels, series)


def _edited_fields_plot(crosswalk: Table) -> Html | None:
    edited = shared_sections.split_frequencies(crosswalk["changed_fields"])
    return plots.count_bars("Edited fields", "Links across which the value differs.", edited)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(
            v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in value
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    return figure(value, 4) if isinstance(value, float) else "" if value is None else str(value)


def _method(report: Mapping[str, Any], parameters: Mapping[str, Any]) -> Content:
    kind = report["geometry_kind"]
    distance, tolerance = setting(parameters["MATCH_DISTANCE"]), _shown(parameters["TOLERANCE"])
    retained, changed, part = (
        f"{setting(100 * parameters[f'{name}_RATIO'])}%"
        for name in ("RETAINED", "CHANGED", "PART_OF")
    )
    shares = (
        f"A pair that shares {retained} both ways is retained, and one that shares {changed} is "
        f"changed. The pieces of a split or merge lie {part} inside the whole."
    )
    wander = f" A boundary may wander by {tolerance}, which lowers all but the first of these bars."
    method = {
        "polygons": f"Polygons are matched by the area they share. {shares}"
        + (wander if parameters["TOLERANCE"] else ""),
        "lines": f"Lines are matched by the length that runs within {distance} of the other. "
        + shares,
        "points": f"Points match if each is the other's only candidate within {distance}. They are "
        f"retained if they moved by at most {tolerance}, else changed.",
    }[kind]
    method = f"Sure links are made first, in passes, by the evidence above. Of the rest: {method}"
    follows = parameters["KEY_ROLE"] == EVIDENCE and parameters["CURRENT_KEY_FIELD"]
    moved = (
        "beyond the search distance"
        if follows or parameters["MATCH_FIELDS"]
        else "clear of its old place"
    )
    by_id, compared = parameters["CURRENT_ID_FIELD"], parameters["COMPARE_FIELDS"]
    unless = f", unless {by_id} names it" if by_id else ""
    blind_spots = [
        f"A feature that moved {moved}: it is retired and created{unless}.",
        "A new thing in the very place of an old one: it takes over the identifier"
        + (f", unless {by_id} says otherwise." if by_id else "."),
        "Whatever came and went between the two vintages.",
        f"Edits to fields other than {listed(compared)}."
        if compared
        else "Edits to fields that only one vintage has, or that each export makes anew.",
    ]
    return [
        tag("p", f"Where both sides have a {by_id}, it decides. " if by_id else None, method),
        tag("h3", "What it cannot find"),
        bullets(blind_spots),
        tag("h3", "Parameters"),
        aside("As they took effect. Those left empty are not listed."),
        facts((name, code(_shown(value))) for name, value in parameters.items() if _shown(value)),
    ]
