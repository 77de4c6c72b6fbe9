"""The ways into the review panel: the menu, the toolbar, a layer's menu, and a finished run."""

from functools import partial
from typing import Any

from qgis.core import Qgis, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from ...algorithms.provider import ICONS, NAME
from ...core.vintage.settings.options import REVIEW
from ...layers.translate_text import tr
from ...styling import layer_group
from ...styling.layer_group import Summary
from ..docks import bring_up, keeping_size
from ..results import Results, unsaved
from .layer import is_review
from .panel import ReviewPanel
from .result_message import ResultMessage

PANEL_WIDTH = 28  # in lines of text


class Actions(QObject):
    """Adds them to the window until `unload`. It owns the one `panel`, made on first use."""

    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self.panel: ReviewPanel | None = None
        self._message = ResultMessage(iface.messageBar())
        self.review = QAction(QIcon(str(ICONS / "review.svg")), tr("Review Cases…"), self)
        self.review.setObjectName("FeatureIdentityReviewCases")
        self.review.triggered.connect(self._open_from_selection)
        iface.addPluginToVectorMenu(NAME, self.review)
        iface.addVectorToolBarIcon(self.review)
        iface.addCustomActionForLayerType(self.review, "", Qgis.LayerType.Vector, False)
        self._results = Results(iface)
        self._offer_on(list(QgsProject.instance().mapLayers().values()))
        QgsProject.instance().layersAdded.connect(self._offer_on)
        layer_group.listeners.append(self._announce)

    def unload(self) -> None:
        layer_group.listeners.remove(self._announce)
        QgsProject.instance().layersAdded.disconnect(self._offer_on)
        self._message.remove()
        self._results.unload()
        self._iface.removeCustomActionForLayerType(self.review)
        self._iface.removeVectorToolBarIcon(self.review)
        self._iface.removePluginVectorMenu(NAME, self.review)
        if self.panel:
            self._iface.removeDockWidget(self.panel)
            self.panel.dispose()
            self.panel = None
        sip.delete(self.review)

    def open(self, layer: Any) -> ReviewPanel:
        self._message.remove()
        window = self._iface.mainWindow()
        with keeping_size(window):  # until the case is laid out: an empty panel shows every button
            if self.panel is None:
                self.panel = ReviewPanel(self._iface.mapCanvas(), window)
                bring_up(window, self.panel)
                width = PANEL_WIDTH * self.panel.fontMetrics().height()
                window.resizeDocks([self.panel], [width], Qt.Orientation.Horizontal)
                window.layout().activate()
            bring_up(window, self.panel)
            is_new = layer and not (self.panel.state and self.panel.state.layer is layer)
            if is_new and not self.panel.run_bar.is_running:
                self.panel.review(layer)
        self.panel.form.members.setFocus()
        return self.panel

    def _open_from_selection(self) -> None:
        """On the selected layer's result; else where the panel was, or on the topmost review."""
        active = self._iface.activeLayer()
        layers = [active, layer_group.review_of(active)] if active else []
        if not (self.panel and self.panel.state):
            layers += [node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers()]
        self.open(next(filter(is_review, layers), None))

    def _offer_on(self, layers: list[Any]) -> None:
        for layer in filter(is_review, layers):
            self._iface.addCustomActionForLayer(self.review, layer)

    def _announce(self, layers: dict[str, Any], summary: Summary) -> None:
        review, actions = layers.get("REVIEW"), {}
        # By id: a layer may be removed while the message shows.
        ids = [layer.id() for layer in layers.values()]
        cases = summary.counts.get("REVIEW_COUNT")
        is_open = self.panel and (self.panel.isUserVisible() or self.panel.run_bar.is_running)
        if cases and is_review(review):
            actions[tr("Review Cases")] = partial(self._open_result, ids)
        is_held_up = cases and summary.on_open_cases == REVIEW
        if summary.counts.get("COMMITTED_COUNT") == 0 and not is_held_up:
            actions[tr("Commit…")] = partial(self._open_result, ids, commits=True)
        if any(map(unsaved, layers.values())):
            actions[tr("Save…")] = partial(self._save_result, ids)
        self._results.watch(layers.values())
        self._message.show(summary, actions)
        if self.panel and is_open and is_review(review):
            self.panel.review(review)

    def _save_result(self, layer_ids: list[str]) -> None:
        self._results.save(next(filter(None, map(QgsProject.instance().mapLayer, layer_ids)), None))

    def _open_result(self, layer_ids: list[str], commits: bool = False) -> None:
        layers = filter(None, map(QgsProject.instance().mapLayer, layer_ids))
        if review := next(filter(None, map(layer_group.review_of, layers)), None):
            form = self.open(review).form
            if commits:
                form.commit.setChecked(True)
                form.run.click()
