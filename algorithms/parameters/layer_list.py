"""A parameter of several layers, which a script may give by a path with a wildcard."""

import glob
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterMultipleLayers, QgsVectorLayer


class LayerList(QgsProcessingParameterMultipleLayers):
    """No shell expands the wildcard in `--LAYERS=meters/*.gpkg`, so this does."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return super().checkValueIsAcceptable(_expanded(value), context)


def layers_in(algorithm: Any, name: str, parameters: dict[str, Any], context: Any) -> list[Any]:
    """The layers of a parameter of several, with None for one that cannot be opened."""
    value = _expanded(parameters.get(name))
    return [
        layer if isinstance(layer, QgsVectorLayer) else None
        for item in (value if isinstance(value, list) else [value])
        for layer in algorithm.parameterAsLayerList({name: item}, name, context) or [None]
    ]


def _expanded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [each for item in value for each in _files(item)]
    return _files(value) if isinstance(value, str) else value


def _files(item: Any) -> list[Any]:
    is_pattern = isinstance(item, str) and "*" in item and not Path(item).exists()
    # Only the asterisk is a wildcard: a folder may have brackets in its name.
    found = glob.glob("*".join(map(glob.escape, item.split("*")))) if is_pattern else []  # noqa: PTH207
    return sorted(found) or [item]
