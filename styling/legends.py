"""Which legend an output gets."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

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
from .symbols import ClassStyle, symbol

MOST_IN_LEVELS = 100_000
EVENTS = {
    "ambiguous": ClassStyle(
        "Ambiguous: to review", EVENT_COLOURS["ambiguous"], "star", "diagonal_x", size=4.4
    ),
    "split": ClassStyle("Split", EVENT_COLOURS["split"], "triangle", "vertical", size=3.4),
    "merged": ClassStyle("Merged", EVENT_COLOURS["merged"], "square", "horizontal", size=2.6),
    "reorganized": ClassStyle("Reorganized", EVENT_COLOURS["reorganized"], "pentagon", "cross"),
    "created": ClassStyle("Created", EVENT_COLOURS["created"], "cross_fill", "dense6", size=3.4),
    "retired": ClassStyle("Retired", EVENT_COLOURS["retired"], "cross2", "f_diagonal", "dash"),
    "changed": ClassStyle("Changed", EVENT_COLOURS["changed"], "diamond", "b_diagonal"),
    EDITED: ClassStyle("Attributes edited", EVENT_COLOURS[EDITED], "semi_circle", "dense3"),
    "retained": ClassStyle("Retained", EVENT_COLOURS["retained"], "circle", quiet=True),
}
STATUSES = {
    "review": ClassStyle("To review", VERMILION, "star", "diagonal_x", size=4.4),
    "survivor": ClassStyle("Survivor of a merge", BLUE, "square", "horizontal", size=2.6),
    "unique": ClassStyle("Unique", GREY, "circle", quiet=True),
}
LINEAGE = {
    "self": ClassStyle("The traced identifier", VERMILION, "star", "diagonal_x", size=4.4),
    "ancestor": ClassStyle("Ancestor", ORANGE, "square", "f_diagonal", "dash"),
    "descendant": ClassStyle("Descendant", BLUE, "circle"),
}
SETTLED = {
    DECIDED: ClassStyle("Decided", GREEN, "diamond", dash="dash dot", hollow=True, size=5.5),
    CONTEXT: ClassStyle("Context", GREY, "hexagon", dash="dot", hollow=True, size=5),
}
SIDES = {
    PREVIOUS: ClassStyle("Open, previous", VERMILION, "square", dash="dash", hollow=True, size=5),
    CURRENT: ClassStyle("Open, current", BLUE, "circle", hollow=True, size=5.5),
}
OPEN_CASE = ClassStyle("Open", VERMILION, "circle", hollow=True, size=5.5)
PLAIN = {
    "ABSORBED": ClassStyle("Absorbed", ORANGE, "cross2", "f_diagonal", "dash", size=2),
    "MATCHES": ClassStyle("Merged into", BLUE, "filled_arrowhead"),
    "PROBLEMS": ClassStyle("Problem", PURPLE, "triangle", dash="dot", hollow=True, size=5),
    "PREVIOUS_OUTPUT": ClassStyle("Previous", ORANGE, "circle", dash="dash", quiet=True),
}


@dataclass(frozen=True)
class Legend:
    """The classes of a layer. `styles` has one for each value of `column`.

    With `shows_edits`, a retained feature that has `changed_fields` is in the class `EDITED`.
    """

    column: str  # a field, or for a legend that is never counted, an expression
    styles: dict[str, ClassStyle]
    shows_edits: bool = False
    is_counted: bool = True

    @property
    def expression(self) -> str:
        if not self.shows_edits:
            return self.column
        edited = "\"event\" = 'retained' AND \"changed_fields\" <> ''"
        return f"CASE WHEN {edited} THEN '{EDITED}' ELSE \"event\" END"

    def count(self, table: Table) -> Counter[str]:
        """Rows by class. QGIS could count them, but its task for that races with the map."""
        if not self.is_counted:
            return Counter()
        classes = table[self.column].text.values()
        if self.shows_edits:
            classes[(classes == "retained") & ~table["changed_fields"].text.blank] = EDITED
        return Counter(classes.tolist())


def legend_for(output: str, ours: Collection[str], has_sides: bool) -> Legend | None:
    """None where the output has no classes.

    `ours` are the columns that this run added: an `event` that last year's run wrote is not one.
    """
    if output == "REVIEW":
        # By `decision`, not `case_status`, so that the map follows the steward's edits. Counts
        # would not follow them.
        waiting = 'lower("side")' if has_sides else f"'{OPEN}'"
        state = (
            f"CASE WHEN trim(\"decision\") <> '' THEN '{DECIDED}' "
            f"WHEN \"case_role\" = '{CONTEXT}' THEN '{CONTEXT}' ELSE {waiting} END"
        )
        styles = SIDES | SETTLED if has_sides else {OPEN: OPEN_CASE, DECIDED: SETTLED[DECIDED]}
        return Legend(state, styles, is_counted=False)
    if "dedup_status" in ours:
        return Legend("dedup_status", STATUSES)
    if "relation" in ours:
        return Legend("relation", LINEAGE)
    if "event" not in ours:
        return None
    shows_edits = "changed_fields" in ours
    hidden = {"retained" if output == "CHANGES" else "retired", "" if shows_edits else EDITED}
    return Legend("event", {k: v for k, v in EVENTS.items() if k not in hidden}, shows_edits)


def draw(layer: Any, output: str, legend: Legend | None, rows: int, counts: Counter[str]) -> None:
    """Set the layer's renderer. Unless `counts` is empty, each label ends with its count."""
    shape = layer.geometryType()
    if shape in (Qgis.GeometryType.Null, Qgis.GeometryType.Unknown):
        return
    if output in PLAIN:
        layer.setRenderer(QgsSingleSymbolRenderer(symbol(PLAIN[output], shape)))
    elif legend:
        categories = []
        for value, style in legend.styles.items():
            drawn = symbol(style, shape)
            for part in drawn.symbolLayers():
                part.setRenderingPass(0 if style.quiet else 1)
            label = f"{style.label} ({counts[value]:,})" if counts else style.label
            categories.append(QgsRendererCategory(value, drawn, label))
        renderer = QgsCategorizedSymbolRenderer(legend.expression, categories)
        # Levels keep the quiet bulk under the rest, but hold every feature in memory to do so.
        renderer.setUsingSymbolLevels(rows <= MOST_IN_LEVELS)
        layer.setRenderer(renderer)
