"""Loading a run's outputs into the project as one group of related layers."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsProcessingLayerPostProcessorInterface,
    QgsRelation,
    QgsRelationContext,
    QgsVectorLayer,
)

from ..core.review.cases import REVIEW_FIELDS
from ..layers.location import MEMORY
from ..layers.translate_text import tr
from .run_settings import RunSettings

RESULT, OUTPUT = "feature_identity/result", "feature_identity/output"
BOTTOM_TO_TOP = (
    "REPORT",
    "CROSSWALK",
    "KEY_CHANGES",
    "UNRESOLVED",
    "PREVIOUS_OUTPUT",
    "ABSORBED",
    "MATCHES",
    "OUTPUT",
    "PROBLEMS",
    "CHANGES",
    "REVIEW",
)
HIDDEN = ("PREVIOUS_OUTPUT", "INPUT", "REFERENCE", "PREVIOUS", "CURRENT", "COVERAGE")
MOST_TO_COUNT = 200_000  # QGIS's count reads the whole layer


@dataclass(frozen=True)
class Summary:
    """What there is to say of a job's run."""

    counts: Mapping[str, Any]  # the run's results, by name
    warnings: list[str]
    page: str  # the HTML of its report, or ""
    only_copies: bool  # it deduplicated with no rule
    has_reference: bool
    on_open_cases: str  # the policy that took effect


# Each is called with the layers of a job, by output name, once all are in the project.
listeners: list[Callable[[dict[str, Any], Summary], None]] = []
# QGIS holds no Python reference to a post-processor, and forgets one that has none.
_waiting: set["_PostProcessor"] = set()


class Relation(NamedTuple):
    """The form of a feature of the output `parent` lists its rows in the output `child`."""

    title: str
    parent: str
    parent_field: str
    child: str
    child_field: str


def _relations(identifier: str | None) -> list[Relation]:
    """`identifier` is the field by which a deduplication's merge records name its records."""
    found = [
        Relation("Crosswalk rows", "OUTPUT", "stable_id", "CROSSWALK", "successor_id"),
        Relation("Crosswalk rows", "PREVIOUS_OUTPUT", "stable_id", "CROSSWALK", "predecessor_id"),
        Relation("Crosswalk rows", "CHANGES", "event_id", "CROSSWALK", "event_id"),
        Relation("Merge records", "ABSORBED", "survivor_id", "MATCHES", "survivor_id"),
        Relation("Case members", "OUTPUT", "case_id", "REVIEW", "case_id"),
    ]
    if identifier:
        found += [
            Relation("Merge records", "OUTPUT", identifier, "MATCHES", "survivor_id"),
            Relation("Absorbed records", "OUTPUT", identifier, "ABSORBED", "survivor_id"),
        ]
    return found


class LayerGroup:
    """Gathers one run's layers as QGIS loads them. See `_relations` for `identifier`."""

    def __init__(self, title: str, identifier: str | None, summary: Summary | None) -> None:
        self._title, self._summary = title, summary
        self._relations = _relations(identifier)
        # QGIS pours layers into any group of the same name, so the title is given afterwards.
        self._token = uuid.uuid4().hex
        self._expected = 0
        self._layers: dict[str, Any] = {}

    def expect(self, output: str, details: Any, put_style: Callable[[Any], None]) -> None:
        """Await a layer, and style it when it loads. `details` is the context's entry for it."""
        details.groupName = self._token
        details.layerSortKey = BOTTOM_TO_TOP.index(output) + 1 if output in BOTTOM_TO_TOP else 0
        processor = _PostProcessor(
            lambda layer, project: self._on_load(output, layer, project, put_style)
        )
        details.setPostProcessor(processor)
        _waiting.add(processor)
        self._expected += 1

    def _on_load(
        self, output: str, layer: Any, project: Any, put_style: Callable[[Any], None]
    ) -> None:
        put_style(layer)
        if output == "REVIEW" and layer.name() == "review":  # QGIS named it after its table
            layer.setName(tr("Review cases"))
        layer.setCustomProperty(RESULT, self._token)
        layer.setCustomProperty(OUTPUT, output)
        self._layers[output] = layer
        root = project.layerTreeRoot()
        if group := root.findGroup(self._token):
            titles = (self._title if n == 1 else f"{self._title} ({n})" for n in count(1))
            group.setName(next(title for title in titles if not root.findGroup(title)))
        if len(self._layers) == self._expected:
            self._arrange(root)
            self._relate(project)
            if self._summary:
                for listener in listeners:
                    listener(self._layers, self._summary)

    def _arrange(self, root: Any) -> None:
        for output, layer in self._layers.items():
            if (node := root.findLayer(layer)) is None:
                continue
            rows = layer.featureCount()
            # Classes carry their own counts, and review rows would be taken for cases.
            has_classes = isinstance(layer.renderer(), QgsCategorizedSymbolRenderer)
            is_counted = not has_classes and output != "REVIEW" and 0 <= rows <= MOST_TO_COUNT
            node.setCustomProperty("showFeatureCount", is_counted)
            repeats_changes = output == "OUTPUT" and "CHANGES" in self._layers
            node.setExpanded(rows != 0 and not repeats_changes)
            # The changes mark the open cases too, and a second outline would hide the rest.
            if output in HIDDEN or (output == "REVIEW" and "CHANGES" in self._layers):
                node.setItemVisibilityChecked(False)
                node.setExpanded(False)

    def _relate(self, project: Any) -> None:
        for wanted in self._relations:
            if wanted.parent not in self._layers or wanted.child not in self._layers:
                continue
            relation = QgsRelation(QgsRelationContext(project))
            relation.setName(wanted.title)
            relation.setReferencedLayer(self._layers[wanted.parent].id())
            relation.setReferencingLayer(self._layers[wanted.child].id())
            relation.addFieldPair(wanted.child_field, wanted.parent_field)
            relation.generateId()
            if relation.isValid():
                project.relationManager().addRelation(relation)


class _PostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, on_load: Callable[[Any, Any], None]) -> None:
        super().__init__()
        self._on_load = on_load

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        _waiting.discard(self)
        self._on_load(layer, layer.project() or context.project())


def siblings(layer: Any) -> dict[str, Any]:
    """The layers in the project that came from the same run as this one, by output name."""
    token, project = layer.customProperty(RESULT), layer.project()
    others = project.mapLayers().values() if token and project else []
    return {
        each.customProperty(OUTPUT): each for each in others if each.customProperty(RESULT) == token
    }


def review_of(layer: Any) -> Any:
    """The review layer of the result that this layer is part of, or None.

    An empty one is not loaded, but running the job again needs one, so it is made here.
    """
    result = siblings(layer)
    settings = RunSettings.on(result["OUTPUT"]) if "OUTPUT" in result else None
    if "REVIEW" in result or settings is None:
        return result.get("REVIEW")
    fields = "&".join(f"field={field.name}:string" for field in REVIEW_FIELDS)
    review = QgsVectorLayer(f"None?{fields}", tr("Review cases"), MEMORY)
    settings.keep_on(review)
    review.setCustomProperty(RESULT, layer.customProperty(RESULT))
    review.setCustomProperty(OUTPUT, "REVIEW")
    root = layer.project().layerTreeRoot()
    node = root.findLayer(result["OUTPUT"])
    (root if node is None else node.parent()).insertLayer(
        0, layer.project().addMapLayer(review, False)
    )
    return review
