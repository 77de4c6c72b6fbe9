"""What it takes to run a job again. It is kept on the review layer, and in its stored style.

A connection string may hold a password, so none is ever kept: a layer is remembered by its id in
the project and, if it is a local file, by its path.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
)

from ..layers.location import MEMORY, Location

PROPERTY = "feature_identity/recipe"
IN_EFFECT = ("PREVIOUS_KEY_FIELD", "CURRENT_KEY_FIELD", "CODE_CONTINUES", "ON_OPEN_CASES")


@dataclass(frozen=True)
class Input:
    """How to find an input layer again, and which part of it was read."""

    layer_id: str = ""
    file: str = ""  # with its layer name and filter, as QGIS spells them
    selection: str = ""  # a digest, where only the selected features were read
    limit: int = -1
    expression: str = ""

    @property
    def has_file(self) -> bool:
        return bool(self.file) and Path(self.file.partition("|")[0]).exists()


@dataclass(frozen=True)
class Destination:
    """Without a path, a temporary layer or file."""

    path: str = ""
    table: str = ""

    @classmethod
    def at(cls, location: Location) -> "Destination":
        return (
            cls(str(Path(location.address).absolute()), location.table)
            if is_lasting(location)
            else cls()
        )


@dataclass(frozen=True)
class RunSettings:
    """A job's id and its parameters by name: layers, outputs, and all the others as `values`.

    `in_effect` has those of `IN_EFFECT` as the report gives them, since a preset, a rules file or
    the register may have set them.
    """

    algorithm: str
    values: dict[str, Any]
    inputs: dict[str, Input]
    destinations: dict[str, Destination]
    in_effect: dict[str, Any] = field(default_factory=dict)
    is_committed: bool = False  # the run added its vintage to a register

    @classmethod
    def on(cls, layer: Any) -> "RunSettings | None":
        """Those that the layer keeps, or None."""
        try:
            kept = json.loads(layer.customProperty(PROPERTY, ""))
            inputs = {name: Input(**each) for name, each in kept["inputs"].items()}
            destinations = {
                name: Destination(**each) for name, each in kept["destinations"].items()
            }
            later = {name: kept[name] for name in ("in_effect", "is_committed") if name in kept}
            return cls(kept["algorithm"], kept["values"], inputs, destinations, **later)
        except (ValueError, KeyError, TypeError):
            return None

    @property
    def commits_open_cases(self) -> bool:
        """Whether the job's policy lets a vintage be committed while cases are open."""
        return self.in_effect.get("ON_OPEN_CASES") in ("reorganize", "carry")

    def keep_on(self, layer: Any) -> None:
        layer.setCustomProperty(PROPERTY, json.dumps(self, default=_as_json))


def _as_json(value: Any) -> Any:
    """Anything but the settings' own classes is one of Qt's NULLs."""
    return vars(value) if is_dataclass(value) else None


def is_lasting(location: Location) -> bool:
    """Whether it is a file, and not one that Processing deletes when QGIS ends."""
    return bool(location.path and not location.path.is_relative_to(QgsProcessingUtils.tempFolder()))


def selection_digest(layer: Any) -> str:
    """The same for as long as the same features are selected."""
    return hashlib.sha256(repr(sorted(layer.selectedFeatureIds())).encode()).hexdigest()


def evaluated(value: Any, context: Any) -> Any:
    """A parameter's value, with a model's expression worked out."""
    return value.value(context.expressionContext())[0] if isinstance(value, QgsProperty) else value


def given_input(value: Any, context: Any) -> Input:
    """A layer parameter's value as an `Input`. Call it on the main thread, as the run starts."""
    is_selection, limit, expression = False, -1, ""
    value = evaluated(value, context)
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        is_selection, limit = value.selectedFeaturesOnly, value.featureLimit
        expression = value.filterExpression
        value = evaluated(value.source, context)
    elif isinstance(value, QgsProcessingOutputLayerDefinition):
        value = evaluated(value.sink, context)
    layer = value
    if not isinstance(value, QgsMapLayer):
        layer = QgsProcessingUtils.mapLayerFromString(value, context, allowLoadingNewLayers=False)
    if layer is None:
        return Input("", _file(value), "", limit, expression)
    in_project = context.project() and context.project().mapLayer(layer.id())
    from_earlier_step = layer.providerType() == MEMORY  # of a model, which may yet load it
    # An id starts with the layer's name, which outside a project may be its connection string.
    return Input(
        layer.id() if in_project or from_earlier_step else "",
        _file(layer.source()) if layer.providerType() == "ogr" else "",
        selection_digest(layer) if is_selection else "",
        limit,
        expression,
    )


def _file(source: str) -> str:
    """Open options are left out: they too can hold a password."""
    registry = QgsProviderRegistry.instance()
    parts = registry.decodeUri("ogr", source)
    # Unlike Path.exists, this is False for a connection string too long to be a file's name.
    if not os.path.exists(parts.get("path") or ""):  # noqa: PTH110
        return ""
    kept = {k: parts[k] for k in ("layerName", "layerId", "subset", "geometryType") if k in parts}
    return registry.encodeUri("ogr", kept | {"path": str(Path(parts["path"]).absolute())})
