"""Which of the project's layers a dialog opens on. Left to QGIS, every box shows the same one."""

import re
from itertools import combinations
from typing import Any

from qgis import utils
from qgis.core import Qgis, QgsProcessingParameterFeatureSource, QgsProject, QgsVectorLayer

from ...core.register.dates import period_in
from ...core.register.deliveries import label_from_name
from ...styling.layer_group import OUTPUT, siblings
from ...styling.run_settings import RunSettings

PAIRS = (("PREVIOUS", "CURRENT"), ("SOURCE", "TARGET"))
MOST_LAYERS = 100  # from the top of the layer tree
_AGES = {"old|previous|before|last": -1, "new|current|after|latest": 1}
_SHAPES = {
    Qgis.ProcessingSourceType.VectorPoint: Qgis.GeometryType.Point,
    Qgis.ProcessingSourceType.VectorLine: Qgis.GeometryType.Line,
    Qgis.ProcessingSourceType.VectorPolygon: Qgis.GeometryType.Polygon,
}


def label_of(layer: Any) -> str:
    """The year or date in a layer's name, or the label of the match that made it. Else ""."""
    if layer.customProperty(OUTPUT) == "OUTPUT":
        for settings in filter(None, map(RunSettings.on, siblings(layer).values())):
            return str(settings.values.get("TO_VINTAGE") or "")
    return label_from_name(layer.name()) if period_in(layer.name()) else ""


def first_layers(algorithm: Any) -> dict[str, Any]:
    """A layer for each required input that the project has a likely one for."""
    boxes = {
        each.name(): each
        for each in algorithm.parameterDefinitions()
        if isinstance(each, QgsProcessingParameterFeatureSource)
        and (each.name() == "SOURCE" or not each.flags() & Qgis.ProcessingParameterFlag.Optional)
    }
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    layers = [node.layer() for node in nodes if isinstance(node.layer(), QgsVectorLayer)]
    layers = [layer for layer in layers if layer.isValid()][:MOST_LAYERS]
    # The audit tables of a result, such as its review cases, are no likely input.
    data = [layer for layer in layers if layer.customProperty(OUTPUT, "OUTPUT") == "OUTPUT"]
    active = utils.iface.activeLayer() if utils.iface else None
    chosen: dict[str, Any] = {}
    for old, new in PAIRS:
        if old in boxes and new in boxes:
            pair = _likeliest_pair([each for each in data if _fits(each, boxes[old])], active)
            chosen |= dict(zip((old, new), pair, strict=False))
    for name in [name for name in boxes if name not in chosen]:
        own = [each for each in layers if _holds(each, name)]
        free = [each for each in data if _fits(each, boxes[name]) and each not in chosen.values()]
        wants_figures = "CROSSWALK" in boxes or "SOURCE" in boxes
        free.sort(
            key=lambda each: (
                not _holds(each, "CROSSWALK"),
                wants_figures != each.isSpatial(),
                each is active,
                _age(each) if name == "CURRENT" else (),
            ),
            reverse=True,
        )
        if found := own or free:
            chosen[name] = found[0]
    # Where no table is open, the old zones have the figures themselves.
    if (
        "INPUT" in boxes
        and "SOURCE" in chosen
        and chosen.get("INPUT", chosen["SOURCE"]).isSpatial()
    ):
        chosen["INPUT"] = chosen.pop("SOURCE")
    return chosen


def _holds(layer: Any, output: str) -> bool:
    is_crosswalk = {"predecessor_id", "successor_id"} <= set(layer.fields().names())
    return layer.customProperty(OUTPUT) == output or (output == "CROSSWALK" and is_crosswalk)


def _fits(layer: Any, box: Any) -> bool:
    kinds = [Qgis.ProcessingSourceType(kind) for kind in box.dataTypes()]
    if Qgis.ProcessingSourceType.Vector in kinds:
        return True
    shapes = [_SHAPES[kind] for kind in kinds if kind in _SHAPES]
    return layer.geometryType() in shapes if shapes else layer.isSpatial()


def _age(layer: Any) -> tuple[str, int]:
    """It sorts an earlier vintage before a later one."""
    words = re.findall(r"[^\W\d_]+", layer.name().lower())
    said = sum(age for names, age in _AGES.items() if set(names.split("|")) & set(words))
    return label_of(layer), said


def _likeliest_pair(layers: list[Any], active: Any) -> tuple[Any, ...]:
    """The earlier first. Where their names do not say, that is the one lower in the layer tree."""
    ages = {layer: _age(layer) for layer in layers}
    stems = {e: re.sub(rf"[\W\d_]|{'|'.join(_AGES)}", "", e.name().lower()) for e in layers}

    def likelihood(pair: tuple[Any, Any]) -> Any:
        old, new = pair
        return (
            old.isSpatial() and old.geometryType() == new.geometryType(),
            stems[old] == stems[new],
            new is active or old is active,
            new is active,
            not (old.customProperty(OUTPUT) or new.customProperty(OUTPUT)),
            ages[new],
            ages[old],
        )

    upward = layers[::-1]
    upward.sort(key=ages.__getitem__)
    return max(combinations(upward, 2), key=likelihood, default=())
