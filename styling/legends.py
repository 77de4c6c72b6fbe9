"""Which legend an output gets."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsRendererCategory,
    QgsSingleSymbolRenderer,
)

from ..core.data.colours import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION
from ..core.data.table import Table
from ..core.review.review_cases import CONTEXT, CURRENT, DECIDED, OPEN, PREVIOUS
from ..core.vintage.events import EDITED, EVENT_COLOURS
from .symbols import Look, symbol

MOST_IN_LEVELS = 100_000
EVENTS = {
    "ambiguous": Look(
        "Ambiguous: to review", EVENT_COLOURS["ambiguous"], "star", "diagonal_x", size=4.4
    ),
    "split": Look("Split", EVENT_COLOURS["split"], "triangle", "vertical", size=3.4),
    "merged": Look("Merged", EVENT_COLOURS["merged"], "square", "horizontal", size=2.6),
    "reorganized": Look("Reorganized", EVENT_COLOURS["reorganized"], "pentagon", "cross"),
    "created": Look("Created", EVENT_COLOURS["created"], "cross_fill", "dense6", size=3.4),
    "retired": Look("Retired", EVENT_COLOURS["retired"], "cross2", "f_diagonal", "dash"),
    "changed": Look("Changed", EVENT_COLOURS["changed"], "diamond", "b_diagonal"),
    EDITED: Look("Attributes edited", EVENT_COLOURS[EDITED], "semi_circle", "dense3"),
    "retained": Look("Retained", EVENT_COLOURS["retained"], "circle", quiet=True),
}
STATUSES = {
    "review": Look("To review", VERMILION, "star", "diagonal_x", size=4.4),
    "survivor": Look("Survivor of a merge", BLUE, "square", "horizontal", size=2.6),
    "unique": Look("Unique", GREY, "circle", quiet=True),
}
LINEAGE = {
    "self": Look("The traced identifier", VERMILION, "star", "diagonal_x", size=4.4),
    "ancestor": Look("Ancestor", ORANGE, "square", "f_diagonal", "dash"),
    "descendant": Look("Descendant", BLUE, "circle"),
}
SETTLED = {
    DECIDED: Look("Decided", GREEN, "diamond", dash="dash dot", hollow=True, size=5.5),
    CONTEXT: Look("Context", GREY, "hexagon", dash="dot", hollow=True, size=5),
}
SIDES = {
    PREVIOUS: Look("Open, previous", VERMILION, "square", dash="dash", hollow=True, size=5),
    CURRENT: Look("Open, current", BLUE, "circle", hollow=True, size=5.5),
}
OPEN_CASE = Look("Open", VERMILION, "circle", hollow=True, size=5.5)
PLAIN = {
    "ABSORBED": Look("Absorbed", ORANGE, "cross2", "f_diagonal", "dash", size=2),
    "MATCHES": Look("Merged into", BLUE, "filled_arrowhead"),
    "PROBLEMS": Look("Problem", PURPLE, "triangle", dash="dot", hollow=True, size=5),
    "PREVIOUS_OUTPUT": Look("Previous", ORANGE, "circle", dash="dash", quiet=True),
}


@dataclass(frozen=True)
class Legend:
    classified_by: str  # a field or an expression
    looks: dict[str, Look]

    def counting(self, counts: Counter[str]) -> "Legend":
        """With the number of features after each label."""
        if EDITED in self.looks:
            counts = counts - Counter(retained=counts[EDITED])
        labels = {value: f"{look.label} ({counts[value]:,})" for value, look in self.looks.items()}
        return replace(self, looks={v: replace(self.looks[v], label=labels[v]) for v in labels})


def class_counts(table: Table, ours: Collection[str]) -> Counter[str]:
    """QGIS can count a legend's classes, but its task for that races with the map's drawing."""
    counts: Counter[str] = Counter()
    for name in ("dedup_status", "relation", "event"):
        if name in ours:
            text = table[name].text
            found = np.bincount(text.codes[~text.blank], minlength=len(text.distinct))
            counts.update(dict(zip(text.distinct, found.tolist(), strict=True)))
    if counts["retained"] and "changed_fields" in ours:
        events = table["event"].text.values(~table["changed_fields"].text.blank)
        counts[EDITED] = int(np.sum(events == "retained"))
    return counts


def legend_for(output: str, ours: Collection[str], has_sides: bool) -> Legend | None:
    """`ours` leaves out source columns, such as the `event` that last year's run wrote."""
    if output == "REVIEW":
        # By `decision`, not `case_status`, so that the map follows the steward's edits.
        waiting = 'lower("side")' if has_sides else f"'{OPEN}'"
        state = (
            f"CASE WHEN trim(\"decision\") <> '' THEN '{DECIDED}' "
            f"WHEN \"case_role\" = '{CONTEXT}' THEN '{CONTEXT}' ELSE {waiting} END"
        )
        if has_sides:
            return Legend(state, SIDES | SETTLED)
        return Legend(state, {OPEN: OPEN_CASE, DECIDED: SETTLED[DECIDED]})
    if "dedup_status" in ours:
        return Legend("dedup_status", STATUSES)
    if "relation" in ours:
        return Legend("relation", LINEAGE)
    if "event" not in ours:
        return None
    hidden = {"retained"} if output == "CHANGES" else {"retired"}
    classified_by = "event"
    if "changed_fields" in ours:
        edited = "\"event\" = 'retained' AND \"changed_fields\" <> ''"
        classified_by = f"CASE WHEN {edited} THEN '{EDITED}' ELSE \"event\" END"
    else:
        hidden.add(EDITED)
    return Legend(classified_by, {k: look for k, look in EVENTS.items() if k not in hidden})


def draw(layer: Any, output: str, legend: Legend | None, rows: int) -> None:
    shape = layer.geometryType()
    if shape in (Qgis.GeometryType.Null, Qgis.GeometryType.Unknown):
        return
    if output in PLAIN:
        layer.setRenderer(QgsSingleSymbolRenderer(symbol(PLAIN[output], shape)))
    elif legend:
        categories = []
        for value, look in legend.looks.items():
            drawn = symbol(look, shape)
            for part in drawn.symbolLayers():
                part.setRenderingPass(0 if look.quiet else 1)
            categories.append(QgsRendererCategory(value, drawn, look.label))
        renderer = QgsCategorizedSymbolRenderer(legend.classified_by, categories)
        # Levels keep the quiet bulk under the rest, but hold every feature in memory to do so.
        renderer.setUsingSymbolLevels(rows <= MOST_IN_LEVELS)
        layer.setRenderer(renderer)
