"""Fetching what lies around a case, in the background, since a large input may have no index."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsFeedback,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...core.review.cases import CURRENT, PREVIOUS, REFERENCE
from ...storage.geopackage_layers import CURRENT as LATEST_VINTAGE
from ...styling.layer_group import siblings
from ...styling.run_settings import Input, RunSettings

SIDE_OF_INPUT = {"INPUT": "", "PREVIOUS": PREVIOUS, "CURRENT": CURRENT, "REFERENCE": REFERENCE}
MOST = 1000


class InputLayers:
    """The layers that a review layer's members came from."""

    def __init__(self, review: Any) -> None:
        self._ids: dict[str, str] = {}
        self._own: dict[str, Any] = {}  # inputs that are files, and are not in the project
        settings = RunSettings.on(review)
        inputs = dict(settings.inputs) if settings else {}
        if settings and "REGISTER" in settings.values:
            inputs["PREVIOUS"] = Input(
                file=f"{settings.values['REGISTER']}|layername={LATEST_VINTAGE}"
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


class NeighbourSearch(QObject):
    """One search at a time, of which only the latest is answered.

    It has its own thread. A QgsTask would wait behind long jobs, and QGIS goes on using a
    cancelled one after Python has freed it.
    """

    found = pyqtSignal(dict)  # geometries by side, in the CRS asked for
    _ended = pyqtSignal(object)

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[dict[str, list[Any]]] | None = None
        self._feedback = QgsFeedback()
        self._ended.connect(self._answer)

    def start(self, layers: dict[str, Any], extent: Any, crs: Any) -> None:
        self.stop()
        self._feedback = QgsFeedback()
        sources = {side: QgsVectorLayerFeatureSource(each) for side, each in layers.items()}
        request = QgsFeatureRequest().setFilterRect(extent).setNoAttributes().setLimit(MOST + 1)
        request.setDestinationCrs(crs, QgsProject.instance().transformContext())
        self._latest = self._thread.submit(_shapes, sources, request, self._feedback)
        self._latest.add_done_callback(self._ended.emit)

    def stop(self) -> None:
        self._feedback.cancel()
        stale, self._latest = self._latest, None
        if stale:
            stale.cancel()

    def close(self) -> None:
        """Returns once the thread has ended."""
        self.stop()
        self._thread.shutdown()

    def _answer(self, search: Future[dict[str, list[Any]]]) -> None:
        if search is self._latest:
            self.found.emit(search.result())


def _shapes(sources: dict[str, Any], request: Any, feedback: Any) -> dict[str, list[Any]]:
    request.setFeedback(feedback)
    found = {
        side: [each.geometry() for each in source.getFeatures(request)]
        for side, source in sources.items()
    }
    # Drawing only some of them would look like a layer with holes.
    return {side: shapes if len(shapes) <= MOST else [] for side, shapes in found.items()}
