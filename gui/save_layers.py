"""Moving layers that would not outlive QGIS into a new GeoPackage."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsDataProvider, QgsFeedback, QgsProject, QgsVectorFileWriter
from qgis.PyQt.QtWidgets import QFileDialog

from ..layers.location import FILE, MEMORY, Location
from ..layers.translate_text import tr
from ..storage.connection import free_name
from ..styling.run_settings import is_lasting
from ..styling.stored_style import store_style, style_of
from .waiting import show_progress


class Refusal(Exception):
    """Why the window did not do as it was asked, in words for the person."""


def is_temporary(layer: Any) -> bool:
    location = Location.of_layer(layer)
    return location.provider == MEMORY or (location.provider == FILE and not is_lasting(location))


def default_path(name: str, content: str) -> Path:
    """A free name beside the project or, while that is unsaved, in the user's QGIS profile."""
    profile = Path(QgsApplication.qgisSettingsDirPath(), "feature_identity", "reviews")
    folder = Path(QgsProject.instance().homePath() or profile)
    words = re.sub(r"\W+", "_", name)[:60]
    stem = f"{words}_{content}_{datetime.now():%Y-%m-%d}".lstrip("_")
    paths = (folder / (f"{stem}.gpkg" if n == 1 else f"{stem}_{n}.gpkg") for n in count(1))
    return next(path for path in paths if not path.exists())


def ask_for_path(parent: Any, title: str, start: Path) -> Path | None:
    """It does not offer to replace a file, since `move_to_file` never does."""
    unasked = QFileDialog.Option.DontConfirmOverwrite
    name, _ = QFileDialog.getSaveFileName(parent, title, str(start), "*.gpkg", options=unasked)
    return Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg") if name else None


def move_to_file(layers: Mapping[str, Any], path: Path) -> None:
    """Write every row of the layers, which are given by table name, and point them at the file.

    Their ids, styles and relations stay. If one cannot be written, none is moved.
    """
    if path.exists():  # it may hold other layers, or be a register
        raise Refusal(tr("Nothing was saved: {} exists. Pick a new name.").format(path.name))
    for layer in layers.values():
        if layer.isEditable() and not layer.commitChanges():
            raise Refusal(tr("Nothing was saved. {}").format(" ".join(layer.commitErrors())))
    filters = {layer: layer.subsetString() for layer in layers.values()}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for table, layer in layers.items():
            layer.setSubsetString("")  # a filter hides rows, and with them decisions
            _write(layer, path, table)
    except OSError as fault:
        with suppress(OSError):
            path.unlink()
        text = tr("Nothing was saved: {} cannot be written. Pick another file with Save as. {}")
        raise Refusal(text.format(path, fault)) from fault
    else:
        for table, layer in layers.items():
            source = f"{path}|layername={table}"
            layer.setDataSource(source, layer.name(), "ogr", QgsDataProvider.ProviderOptions())
            layer.dataChanged.emit()  # or the layer tree goes on calling it temporary
        QgsProject.instance().setDirty(True)
    finally:
        for layer, shown in filters.items():
            layer.setSubsetString(shown)


def _write(layer: Any, path: Path, table: str) -> None:
    options, feedback = QgsVectorFileWriter.SaveVectorOptions(), QgsFeedback()
    options.driverName, options.layerName, options.feedback = "GPKG", table, feedback
    title = tr("Saving {}…").format(layer.name())
    feedback.progressChanged.connect(lambda percent: show_progress(title, percent / 100))
    if path.exists():
        options.actionOnExistingFile = (
            QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
        )
    keys = layer.primaryKeyAttributes() if layer.storageType() == "GPKG" else []
    options.attributes = [index for index in layer.attributeList() if index not in keys]
    names = [layer.fields().at(index).name() for index in options.attributes]
    options.layerOptions = [
        f"FID={free_name('fid', names)}",
        f"GEOMETRY_NAME={free_name('geom', names)}",
    ]
    context = QgsProject.instance().transformContext()
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), context, options
    )
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise OSError(message)
    store_style(style_of(layer), Location.of_file(path, table))
