"""Finding the register that a person means, and reading it for the window."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import QgsProject, QgsProviderRegistry, QgsSettings

from ...algorithms.common.dialog_layout import LAST_REGISTER
from ...core.data.errors import FeatureIdentityError
from ...layers.gdal_connection import GdalConnection
from ...storage.reader import StoredRegister, open_register

MADE_FROM = "feature_identity/register"  # a layer's property: the register that it was taken from


class Contents(NamedTuple):
    """The name of a register's data set, and the labels of its vintages, oldest first."""

    name: str
    labels: list[str]


def opened(path: str) -> AbstractContextManager[StoredRegister]:
    return open_register(Path(path), GdalConnection)


def contents_of(path: str) -> Contents:
    with opened(path) as register:
        return Contents(register.dataset_id, [each.label for each in register.vintages])


def is_register(path: str) -> bool:
    """Whether the file is a register that can be read just now."""
    try:
        return path.lower().endswith(".gpkg") and bool(contents_of(path))
    except FeatureIdentityError:
        return False


def file_of(layer: Any) -> str:
    """The register that a layer was taken from, or else the layer's own file, or ""."""
    if made_from := layer.customProperty(MADE_FROM):
        return QgsProject.instance().readPath(made_from)
    return own_file_of(layer)


def own_file_of(layer: Any) -> str:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return parts.get("path") or ""


def likely_register(active_layer: Any, current: str) -> str:
    """The selected layer's, else `current`, else the project's topmost, else the last used."""
    layers = [node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers()]
    paths = [file_of(active_layer)] if active_layer else []
    paths += [current, *map(file_of, filter(None, layers)), QgsSettings().value(LAST_REGISTER, "")]
    return next(filter(is_register, dict.fromkeys(paths)), "")
