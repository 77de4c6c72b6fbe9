"""Moving a review layer that would not outlive QGIS into a GeoPackage."""

import re
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsDataProvider,
    QgsProject,
    QgsVectorFileWriter,
)

from ...layers.location import FILE, MEMORY, Location
from ...layers.translate_text import tr
from ...styling.run_settings import is_lasting
from ...styling.stored_style import store_style
from .layer import Refusal

TABLE = "review"


def holds_decisions(layer: Any, location: Location) -> bool:
    """Whether what is written to this layer will still be there tomorrow."""
    if location.provider == MEMORY or (location.provider == FILE and not is_lasting(location)):
        return False
    can = layer.dataProvider().capabilities()
    return bool(can & Qgis.VectorProviderCapability.ChangeAttributeValues)


def default_path(name: str) -> Path:
    """A free name beside the project or, while that is unsaved, in the user's QGIS profile."""
    profile = Path(QgsApplication.qgisSettingsDirPath(), "feature_identity", "reviews")
    folder = Path(QgsProject.instance().homePath() or profile)
    words = re.sub(r"\W+", "_", name)[:60]
    stem = f"{words}_review_{datetime.now():%Y-%m-%d}".lstrip("_")
    paths = (folder / (f"{stem}.gpkg" if n == 1 else f"{stem}_{n}.gpkg") for n in count(1))
    return next(path for path in paths if not path.exists())


def move_to_file(layer: Any, path: Path) -> None:
    """Write every row to `path`, and point the layer there. Its id, style and relations stay."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "GPKG", TABLE
    keys = layer.primaryKeyAttributes() if layer.storageType() == "GPKG" else []
    options.attributes = [index for index in layer.attributeList() if index not in keys]
    names = {layer.fields().at(index).name().casefold() for index in options.attributes}
    row_key = next(key for key in ("fid" + "_" * n for n in count()) if key not in names)
    options.layerOptions = [f"FID={row_key}"]
    if path.exists():  # it may hold other layers, or be a register
        raise Refusal(tr("Nothing was saved: {} exists. Pick a new name.").format(path.name))
    if layer.isEditable() and not layer.commitChanges():
        raise Refusal(tr("Nothing was saved. {}").format(" ".join(layer.commitErrors())))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise _unwritable(path, str(fault)) from fault

    shown = layer.subsetString()
    layer.setSubsetString("")  # a filter hides rows, and with them decisions
    context = QgsProject.instance().transformContext()
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), context, options
    )
    if error == QgsVectorFileWriter.WriterError.NoError:
        store_style(layer, str(path), TABLE)
        source = f"{path}|layername={TABLE}"
        layer.setDataSource(source, layer.name(), "ogr", QgsDataProvider.ProviderOptions())
        layer.dataChanged.emit()  # or the layer tree goes on calling it temporary
        QgsProject.instance().setDirty(True)
    layer.setSubsetString(shown)
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise _unwritable(path, message)


def _unwritable(path: Path, cause: str) -> Refusal:
    text = tr("Nothing was saved: {} cannot be written. Pick another file with Save as. {}")
    return Refusal(text.format(path, cause))
