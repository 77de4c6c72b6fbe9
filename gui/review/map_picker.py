"""Picking a case's members on the map, and features from outside the case."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.core import QgsFeatureRequest, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsMapToolEmitPoint
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QPoint
from qgis.PyQt.QtWidgets import QMenu

from ...core.review.effects import letter
from ...layers.translate_text import tr
from ..layer_values import cell_text
from .case_view import CaseView
from .state import ReviewState

REACH = 6  # pixels
MOST_OFFERED = 12


class MapPicker(QObject):
    """`add` is called with a side, its layer, and the id of the feature to add to the case."""

    def __init__(
        self,
        canvas: Any,
        view: CaseView,
        state: Callable[[], ReviewState | None],
        add: Callable[[str, Any, int], None],
    ) -> None:
        super().__init__(view)
        self._canvas, self._view, self._state, self._add = canvas, view, state, add
        self.tool = QgsMapToolEmitPoint(canvas)
        self.tool.canvasClicked.connect(self._pick)
        self.menu = QMenu(canvas)
        self._earlier: Any = None

    def switch(self, on: bool) -> None:
        """Off, it gives the map back the tool that it had."""
        is_on = self._canvas.mapTool() is self.tool
        if on and not is_on:
            self._earlier = self._canvas.mapTool()
            self._canvas.setMapTool(self.tool)
        elif is_on and not on:
            self._canvas.unsetMapTool(self.tool)
            if self._earlier and not sip.isdeleted(self._earlier):
                self._canvas.setMapTool(self._earlier)

    def remove(self) -> None:
        self.switch(False)
        sip.delete(self.menu)
        sip.delete(self.tool)

    def _pick(self, point: Any, *_: Any) -> None:
        """A click on a letter, or on one member alone, picks it. Else a menu lists them."""
        state = self._state()
        if state is None or state.case is None:
            return
        side = 2 * REACH * self._canvas.mapUnitsPerPixel()
        spot = QgsRectangle.fromCenterAndSize(point, side, side)
        pixel = self._canvas.getCoordinateTransform().transform(point).toQPointF()
        lettered = self._view.overlay.badges.at(pixel)
        members = lettered or self._view.overlay.members_in(spot)
        outside = [] if lettered else self._outside(state, spot)
        if len(members) == 1 and not outside:
            self._view.pick(members[0])
            return
        self.menu.clear()
        for position in members[:MOST_OFFERED]:
            title = f"{letter(position)} {state.case.members[position].side}"
            self.menu.addAction(title, partial(self._view.pick, position))
        for title, add in outside:
            self.menu.addAction(title.replace("&", "&&"), add)
        if not self.menu.isEmpty():
            self.menu.popup(self._canvas.mapToGlobal(QPoint(int(pixel.x()), int(pixel.y()))))

    def _outside(self, state: ReviewState, spot: Any) -> list[tuple[str, Callable[[], None]]]:
        request = QgsFeatureRequest().setFilterRect(spot).setLimit(MOST_OFFERED)
        crs = self._canvas.mapSettings().destinationCrs()
        request.setDestinationCrs(crs, QgsProject.instance().transformContext())
        found: list[tuple[str, Callable[[], None]]] = []
        for side, layer in state.evidence.inputs.layers().items():
            names = [n for n in state.evidence.leading_fields if layer.fields().indexOf(n) >= 0]
            for feature in layer.getFeatures(request):
                shape = feature.geometry()
                if shape.intersects(QgsGeometry.fromRect(spot)) and not self._view.shows(
                    side, shape
                ):
                    own = [cell_text(feature[name])[:40] for name in names]
                    words = [side, *(own or [f"#{feature.id()}"])]
                    title = tr("Add to the case: {}").format(" ".join(filter(None, words)))
                    found.append((title, partial(self._add, side, layer, feature.id())))
        return found
