"""Which legend an output gets."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsPalLayerSettings,
    QgsRendererCategory,
    QgsSingleSymbolRenderer,
    QgsTextFormat,
    QgsVectorLayerSimpleLabeling,
)

from ..core.data.colours import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from ..core.data.number_wording import counted
from ..core.data.table import Table
from ..core.review.cases import ADDED, CONTEXT, CURRENT, DECIDED, OPEN, PREVIOUS
from ..core.vintage.event_names import EDITED, EVENT_COLOURS
from .symbols import QUIET, RARE, SLIGHT, ClassStyle, symbol

MOST_IN_LEVELS = 100_000
SMALL_REDRAW, NEARLY_ALL = "small redraw", 0.95
MOST_SIZES = 50_000  # labelled groups, the largest first
# The run counts these by event and the legend by feature, so the legend gives its unit.
OF_SEVERAL = ("ambiguous", "split", "merged", "reorganized")


def _event(event: str, label: str, *drawn: Any, **more: Any) -> tuple[str, ClassStyle]:
    return event, ClassStyle(label, EVENT_COLOURS[event], *drawn, **more)


EVENTS = dict(
    [
        _event("ambiguous", "Ambiguous: to review", "star", "diagonal_x", weight=RARE, size=4.4),
        _event("split", "Split", "triangle", "vertical", weight=RARE, size=3.4),
        _event("merged", "Merged", "square", "horizontal", weight=RARE, size=2.6),
        _event("reorganized", "Reorganized", "pentagon", "cross", weight=RARE),
        _event("annexed", "Annexed", "half_square", "f_diagonal", "dot", weight=RARE, size=3.4),
        _event("detached", "Detached", "arrow", "dense5", weight=RARE, size=3.4),
        _event("reinstated", "Reinstated", "heart", "dense4", weight=RARE, size=3.4),
        _event("created", "Created", "cross_fill", "dense6", size=3.4),
        _event("retired", "Retired", "cross2", "f_diagonal", "dash"),
        _event("changed", "Changed", "diamond", "b_diagonal", weight=SLIGHT),
        _event(EDITED, "Attributes edited", "semi_circle", "dense3", weight=SLIGHT),
        (SMALL_REDRAW, ClassStyle("Changed by under 5%", SKY, "hexagon", dash="dot", weight=QUIET)),
        _event("retained", "Retained", "circle", weight=QUIET),
    ]
)
# Among the changes, a retained feature whose attributes are the same.
MOVED = ClassStyle("Boundary moved", GREY, "circle", "dense5", weight=SLIGHT)
# In a history, what began each row. The first vintage has no event. While the history plays, an
# event shows only in the step in which it happened.
STRETCHES = {
    **{
        event: style
        for event, style in EVENTS.items()
        if event not in ("retired", "annexed", SMALL_REDRAW)
    },
    "retained": MOVED,
    "first": ClassStyle("Unchanged", GREY, "circle", weight=QUIET),
}
_STRETCH = (
    "CASE WHEN \"valid_from\" < to_date(@map_start_time) THEN 'first' "
    f"WHEN \"event\" = 'retained' AND \"changed_fields\" <> '' THEN '{EDITED}' "
    "WHEN \"event\" <> '' THEN \"event\" ELSE 'first' END"
)
STATUSES = {
    "review": ClassStyle("To review", VERMILION, "star", "diagonal_x", size=4.4),
    "survivor": ClassStyle("Survivor of a merge", BLUE, "square", "horizontal", size=2.6),
    "unique": ClassStyle("Unique", GREY, "circle", weight=QUIET),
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
    "PREVIOUS_OUTPUT": ClassStyle("Previous", ORANGE, "circle", dash="dash", weight=QUIET),
    "VINTAGE": ClassStyle("Vintage", BLUE, "circle", weight=QUIET),
}


@dataclass(frozen=True)
class Redraws:
    """Which changed features nearly kept their shape. Only the crosswalk has the figures.

    It lists the identifiers of those or of the others, whichever are fewer.
    """

    listed: frozenset[str] = frozenset()
    lists_small: bool = True

    @classmethod
    def of(cls, crosswalk: Table) -> "Redraws":
        rows = crosswalk["event"].values == "changed"
        is_small = np.ones(np.count_nonzero(rows), bool)
        for share in (crosswalk["old_to_new"], crosswalk["new_to_old"]):
            is_small &= ~share.null[rows] & (share.values[rows] >= NEARLY_ALL)
        lists_small = bool(2 * is_small.sum() <= len(is_small))
        ids = crosswalk["successor_id"].take(rows).text.values()
        return cls(frozenset(ids[is_small == lists_small].tolist()), lists_small)


@dataclass(frozen=True)
class Legend:
    """The classes of a layer. `styles` has one for each value of `column`.

    With `shows_edits`, a retained feature that has `changed_fields` is in the class `EDITED`. With
    `redraws`, a changed one that nearly kept its shape is in the class `SMALL_REDRAW`.
    """

    column: str  # a field, or for a legend that is never counted, an expression
    styles: dict[str, ClassStyle]
    shows_edits: bool = False
    redraws: Redraws | None = None
    is_counted: bool = True

    @property
    def expression(self) -> str:
        tests = {}
        if self.shows_edits:
            tests[EDITED] = "\"event\" = 'retained' AND \"changed_fields\" <> ''"
        if self.redraws:
            listed = (
                f'map_exist({_map(dict.fromkeys(sorted(self.redraws.listed), 1))}, "stable_id")'
            )
            tests[SMALL_REDRAW] = f"\"event\" = 'changed' AND {listed} = {self.redraws.lists_small}"
        whens = "".join(f"WHEN {test} THEN '{value}' " for value, test in tests.items())
        return f'CASE {whens}ELSE "event" END' if whens else self.column

    def count(self, table: Table) -> Counter[str]:
        """Rows by class. QGIS could count them, but its task for that races with the map."""
        if not self.is_counted:
            return Counter()
        classes = table[self.column].text.values()
        if self.shows_edits:
            classes[(classes == "retained") & ~table["changed_fields"].text.blank] = EDITED
        if self.redraws:
            rows = np.flatnonzero(classes == "changed")
            listed = [each in self.redraws.listed for each in table["stable_id"].text.values(rows)]
            classes[rows[np.array(listed, bool) == self.redraws.lists_small]] = SMALL_REDRAW
        return Counter(classes.tolist())


def legend_for(
    output: str, ours: Collection[str], has_sides: bool, redraws: Redraws | None
) -> Legend | None:
    """None where the output has no classes.

    `ours` are the columns that this run added: an `event` that last year's run wrote is not one.
    """
    if output == "REVIEW":
        # By `decision`, not `case_status`, so that the map follows the steward's edits. Counts
        # would not follow them.
        waiting = 'lower("side")' if has_sides else f"'{OPEN}'"
        state = (
            f"CASE WHEN trim(\"decision\") <> '' THEN '{DECIDED}' "
            f"WHEN \"case_role\" IN ('{CONTEXT}', '{ADDED}') THEN '{CONTEXT}' ELSE {waiting} END"
        )
        styles = SIDES | SETTLED if has_sides else {OPEN: OPEN_CASE, DECIDED: SETTLED[DECIDED]}
        return Legend(state, styles, is_counted=False)
    if "dedup_status" in ours:
        return Legend("dedup_status", STATUSES)
    if "relation" in ours:
        return Legend("relation", LINEAGE)
    if "valid_from" in ours:
        return Legend(_STRETCH, STRETCHES, is_counted=False)
    if "event" not in ours or "previous_id" in ours:  # a related table shows no events of its own
        return None
    shows_edits = "changed_fields" in ours
    redraws = redraws if redraws != Redraws() and "stable_id" in ours else None
    hidden = {
        EDITED: not shows_edits,
        SMALL_REDRAW: not redraws,
    }
    hidden |= dict.fromkeys(("retired", "annexed"), output != "CHANGES")
    styles = {value: style for value, style in EVENTS.items() if not hidden.get(value)}
    if output == "CHANGES" and shows_edits:
        styles["retained"] = MOVED
    return Legend("event", styles, shows_edits, redraws)


def group_sizes(matches: Table) -> dict[str, int]:
    """The number of records in each group, by the `absorbed_id` of one of its merge records."""
    _, first, absorbed = np.unique(
        matches["survivor_id"].text.codes, return_index=True, return_counts=True
    )
    largest = np.argsort(-absorbed, kind="stable")[:MOST_SIZES]
    ids = matches["absorbed_id"].text.values(first[largest])
    return dict(zip(ids.tolist(), (absorbed[largest] + 1).tolist(), strict=True))


def label_group_sizes(layer: Any, sizes: dict[str, int]) -> None:
    """On the merge record, whose lines end at the survivors: those may have no identifier."""
    labels, text = QgsPalLayerSettings(), QgsTextFormat()
    text.setSize(8)
    text.buffer().setEnabled(True)
    labels.setFormat(text)
    labels.fieldName, labels.isExpression = f"'×' || map_get({_map(sizes)}, \"absorbed_id\")", True
    labels.geometryGenerator, labels.geometryGeneratorEnabled = "end_point($geometry)", True
    labels.geometryGeneratorType = Qgis.GeometryType.Point
    labels.placement, labels.dist = Qgis.LabelPlacement.AroundPoint, 1.5
    labels.scaleVisibility, labels.minimumScale = len(sizes) > 500, 25_000
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def _map(values: dict[str, int]) -> str:
    """QGIS builds it once. A list after IN would be searched anew for every feature."""
    return f"from_json({QgsExpression.quotedString(json.dumps(values))})"


def draw(layer: Any, output: str, legend: Legend | None, rows: int, counts: Counter[str]) -> None:
    """Set the layer's renderer. With `counts`, it has only the classes that occur, with theirs."""
    shape = layer.geometryType()
    if shape in (Qgis.GeometryType.Null, Qgis.GeometryType.Unknown):
        return
    if output in PLAIN:
        layer.setRenderer(QgsSingleSymbolRenderer(symbol(PLAIN[output], shape)))
    elif legend:
        categories = []
        for value, style in legend.styles.items():
            if counts and not counts[value]:
                continue
            drawn = symbol(style, shape)
            for part in drawn.symbolLayers():
                is_marker = part.subSymbol() is not None  # over every outline and hatching
                part.setRenderingPass(style.weight + is_marker * RARE)
            number = (
                counted(counts[value], "feature") if value in OF_SEVERAL else f"{counts[value]:,}"
            )
            label = f"{style.label} ({number})" if counts else style.label
            categories.append(QgsRendererCategory(value, drawn, label))
        renderer = QgsCategorizedSymbolRenderer(legend.expression, categories)
        # Levels keep the quiet bulk under the rest, but hold every feature in memory to do so.
        renderer.setUsingSymbolLevels(rows <= MOST_IN_LEVELS)
        layer.setRenderer(renderer)
