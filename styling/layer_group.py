"""Loading a run's outputs into the project as one group of related layers."""

import uuid
from collections.abc import Callable
from itertools import count
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsProcessingLayerPostProcessorInterface,
    QgsRelation,
    QgsRelationContext,
)

from .relations import Link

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
    "CHANGES",
    "PROBLEMS",
    "REVIEW",
)
MOST_TO_COUNT = 200_000  # QGIS's count reads the whole layer

# Each is called with the layers of a result, by output name, once all are in the project.
listeners: list[Callable[[dict[str, Any]], None]] = []
# QGIS holds no Python reference to a post-processor, and forgets one that has none.
_waiting: set["_Arrival"] = set()


class Group:
    def __init__(self, title: str, links: list[Link]) -> None:
        self._title = title
        self._links = links
        # QGIS pours layers into any group of the same name, so the title is given afterwards.
        self._token = uuid.uuid4().hex
        self._expected = 0
        self._layers: dict[str, Any] = {}

    def expect(self, output: str, details: Any, dress: Callable[[Any], None]) -> None:
        """`details` is the context's entry for a layer that it will load."""
        details.groupName = self._token
        details.layerSortKey = BOTTOM_TO_TOP.index(output) + 1 if output in BOTTOM_TO_TOP else 0
        arrival = _Arrival(lambda layer, project: self._arrive(output, layer, project, dress))
        details.setPostProcessor(arrival)
        _waiting.add(arrival)
        self._expected += 1

    def _arrive(self, output: str, layer: Any, project: Any, dress: Callable[[Any], None]) -> None:
        dress(layer)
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
            for listener in listeners:
                listener(self._layers)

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
            if output == "PREVIOUS_OUTPUT":
                node.setItemVisibilityChecked(False)

    def _relate(self, project: Any) -> None:
        for link in self._links:
            if link.parent not in self._layers or link.child not in self._layers:
                continue
            relation = QgsRelation(QgsRelationContext(project))
            relation.setName(link.title)
            relation.setReferencedLayer(self._layers[link.parent].id())
            relation.setReferencingLayer(self._layers[link.child].id())
            relation.addFieldPair(link.child_field, link.parent_field)
            relation.generateId()
            if relation.isValid():
                project.relationManager().addRelation(relation)


class _Arrival(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, arrive: Callable[[Any, Any], None]) -> None:
        super().__init__()
        self._arrive = arrive

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        _waiting.discard(self)
        self._arrive(layer, layer.project() or context.project())


def siblings(layer: Any) -> dict[str, Any]:
    """The layers in the project that came from the same run as this one, by output name."""
    token, project = layer.customProperty(RESULT), layer.project()
    others = project.mapLayers().values() if token and project else []
    return {
        each.customProperty(OUTPUT): each for each in others if each.customProperty(RESULT) == token
    }
