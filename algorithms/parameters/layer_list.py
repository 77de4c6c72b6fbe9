"""A parameter of several layers, which a script may give by a path with a wildcard."""

import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingException, QgsProcessingParameterMultipleLayers

from ...core.data.errors import FeatureIdentityError

if TYPE_CHECKING:
    from ...layers.read.source import Source


class LayerList(QgsProcessingParameterMultipleLayers):
    """No shell expands the wildcard in `--LAYERS=meters/*.gpkg`, so this does."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        """A folder passes here, so that the run can say how to give its files."""
        items = _expanded(value)
        if isinstance(items, list) and any(map(_is_folder, items)):
            return True
        return super().checkValueIsAcceptable(items, context)


def listed_sources(
    algorithm: Any, name: str, parameters: dict[str, Any], context: Any
) -> dict[str, "Source"]:
    """Each layer of a parameter of several, as `LAYERS 1` and so on. Main thread only."""
    from ...layers.read.source import open_source

    value = _expanded(parameters.get(name))
    sources: dict[str, Source] = {}
    for item in value if isinstance(value, list) else [value]:
        # QGIS would pass over a layer that it cannot open, and a year would be missing.
        for layer in algorithm.parameterAsLayerList({name: item}, name, context) or [item]:
            if (source := open_source(algorithm, name, {name: layer}, context)) is None:
                message = f'QGIS cannot open "{str(item)[:200]}" of {name} as a layer.'
                if _is_folder(item):
                    message += f' For the files of a folder, give "{Path(item, "*.gpkg")}".'
                raise QgsProcessingException(str(FeatureIdentityError("INPUT_UNREADABLE", message)))
            sources[f"{name} {len(sources) + 1}"] = source
    return sources


def _is_folder(item: Any) -> bool:
    return isinstance(item, str) and os.path.isdir(item)  # noqa: PTH112 (it never raises)


def _expanded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [each for item in value for each in _files(item)]
    return _files(value) if isinstance(value, str) else value


def _files(item: Any) -> list[Any]:
    is_pattern = isinstance(item, str) and "*" in item and not Path(item).exists()
    # Only the asterisk is a wildcard: a folder may have brackets in its name.
    found = glob.glob("*".join(map(glob.escape, item.split("*")))) if is_pattern else []  # noqa: PTH207
    return sorted(found) or [item]
