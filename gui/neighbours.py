"""Fetching what lies around a case, in the background, since a large input may have no index."""

from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsFeedback,
    QgsProject,
    QgsTask,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import pyqtSignal

from ..algorithms.display.group import siblings
from ..algorithms.display.recipe import Input, Recipe
from ..algorithms.provider import tr
from ..algorithms.register.spatial import CURRENT as LATEST_VINTAGE
from ..core.review import CURRENT, PREVIOUS

SIDE_OF_INPUT = {"INPUT": "", "PREVIOUS": PREVIOUS, "CURRENT": CURRENT}
MOST = 1000


class Surroundings:
    """The layers that a review layer's members came from."""

    def __init__(self, review: Any) -> None:
        self._ids: dict[str, str] = {}
        self._own: dict[str, Any] = {}  # inputs that are files, and are not in the project
        recipe = Recipe.on(review)
        inputs = dict(recipe.inputs) if recipe else {}
        if recipe and "REGISTER" in recipe.values:
            inputs["PREVIOUS"] = Input(
                file=f"{recipe.values['REGISTER']}|layername={LATEST_VINTAGE}"
            )
        for name, source in inputs.items():
            if name not in SIDE_OF_INPUT:
                continue
            if QgsProject.instance().mapLayer(source.layer_id):
                self._ids[SIDE_OF_INPUT[name]] = source.layer_id
            elif source.has_file:
                options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
                options.forceReadOnly = True
                self._own[SIDE_OF_INPUT[name]] = QgsVectorLayer(source.file, name, "ogr", options)
        if not self._ids and not self._own:
            self._ids[""] = siblings(review).get("OUTPUT", review).id()

    def layers(self) -> dict[str, Any]:
        """By side."""
        loaded = {side: QgsProject.instance().mapLayer(each) for side, each in self._ids.items()}
        return {
            side: each for side, each in (loaded | self._own).items() if each and each.isValid()
        }


class NeighbourSearch(QgsTask):
    found = pyqtSignal(object, dict)  # this search, and geometries by side in the CRS asked for

    def __init__(self, layers: dict[str, Any], extent: Any, crs: Any) -> None:
        flags = QgsTask.Flag.Hidden | QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt
        super().__init__(tr("Finding neighbours"), flags)
        self._sources = {side: QgsVectorLayerFeatureSource(each) for side, each in layers.items()}
        self._feedback = QgsFeedback()
        self._request = (
            QgsFeatureRequest().setFilterRect(extent).setNoAttributes().setLimit(MOST + 1)
        )
        self._request.setDestinationCrs(crs, QgsProject.instance().transformContext())
        self._request.setFeedback(self._feedback)
        self._shapes: dict[str, list[Any]] = {}

    def run(self) -> bool:
        for side, source in self._sources.items():
            shapes = [each.geometry() for each in source.getFeatures(self._request)]
            # Some of a crowd would look like a layer with holes.
            self._shapes[side] = shapes if len(shapes) <= MOST else []
        return not self.isCanceled()

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()

    def finished(self, is_done: bool) -> None:
        if is_done and not self.isCanceled():
            self.found.emit(self, self._shapes)
