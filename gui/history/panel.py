"""The history panel: what has been at a place, year by year, with its outlines on the map."""

import html
from collections.abc import Callable
from typing import Any

from qgis.core import QgsGeometry
from qgis.gui import QgsDockWidget, QgsFileWidget, QgsFilterLineEdit, QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtWidgets import QFormLayout, QLabel, QTextBrowser, QWidget

from ...algorithms.parameters.register import FILES
from ...core.data.colours import BLUE, VERMILION
from ...core.data.errors import FeatureIdentityError
from ...core.data.progress import Observer, watched
from ...core.register.cited_keys import cited_ids
from ...core.register.history import History
from ...core.register.timeline import Timeline, timeline
from ...layers.translate_text import tr
from ..strokes import CHOSEN, Stroke, fill
from .page import FOLLOW, SHOW, as_html
from .place import TooManyError, reprojector, shapes_in, timeline_at
from .registers import opened

REACH = 6  # pixels
_Icon, _Dash = QgsRubberBand.IconType, Qt.PenStyle
TODAY = Stroke(BLUE, _Dash.SolidLine, _Icon.ICON_CIRCLE, 4, 10, 45)
EARLIER = Stroke(VERMILION, _Dash.DashLine, _Icon.ICON_BOX, 2, 18)
_NOTHING = Timeline("", [])


class _Warnings(Observer):
    """It keeps the engine's warnings, such as that a code was recycled, for the panel to show."""

    def __init__(self) -> None:
        self.said: list[str] = []

    def warned(self, message: str) -> None:
        self.said.append(message)


class HistoryPanel(QgsDockWidget):
    def __init__(self, canvas: Any, parent: Any = None) -> None:
        super().__init__(tr("History"), parent)
        self.setObjectName("FeatureIdentityHistoryPanel")
        self._canvas = canvas
        self.found = _NOTHING
        self._picked: int | None = None  # the happening whose shape and values are shown
        self.chosen, self.today, self.earlier = (s.band(canvas) for s in (CHOSEN, TODAY, EARLIER))
        self.register = QgsFileWidget()
        self.register.setFilter(FILES)
        self.search = QgsFilterLineEdit(placeholderText=tr("An identifier, or the source's code"))
        self.status = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.page = QTextBrowser(openLinks=False)
        self.setWidget(QWidget())
        # A small screen must hold it beside the temporal controller.
        self.widget().setMinimumWidth(12 * self.fontMetrics().height())
        form = QFormLayout(self.widget())
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        form.addRow(tr("Register"), self.register)
        form.addRow(tr("Find"), self.search)
        form.addRow(self.status)
        form.addRow(self.page)
        self.register.fileChanged.connect(self.clear)
        self.search.returnPressed.connect(self._find)
        self.page.anchorClicked.connect(self._follow_link)
        self.visibilityChanged.connect(self._draw)
        canvas.destinationCrsChanged.connect(self._draw)
        self.clear()

    def clear(self) -> None:
        """Show no history, and say what to do."""
        click = tr("Click a feature or an empty spot on the map, to see what has been there.")
        self._show(_NOTHING, click if self.register.filePath() else tr("Choose a register."))

    def show_place(self, point: Any) -> None:
        """Show what has been at this point of the map."""
        reach, crs = REACH * self._canvas.mapUnitsPerPixel(), self._map_crs()
        self.search.clear()
        self._read(lambda register: timeline_at(register, point, reach, crs))

    def show_feature(self, cited: str) -> None:
        """Show the life of the feature with this identifier or code, and bring it into view."""
        self.search.setText(cited)
        self._read(lambda register: timeline(register, cited_ids(register, cited), reprojector()))
        shapes = [shape for shape in shapes_in(self.found, self._map_crs()) if not shape.isEmpty()]
        if shapes:
            box = QgsGeometry.collectGeometry(
                [QgsGeometry.fromRect(s.boundingBox()) for s in shapes]
            )
            self._bring_into_view(box.boundingBox())

    def dispose(self) -> None:
        """Leave nothing on the map."""
        self.visibilityChanged.disconnect(self._draw)
        for item in (self.chosen, self.today, self.earlier, self):
            sip.delete(item)

    def _bring_into_view(self, box: Any) -> None:
        view = self._canvas.extent()
        size = max(box.width() / view.width(), box.height() / view.height())
        if size > 1 or 0 < size < 0.02:
            self._canvas.setExtent(box.scaled(3))
        elif not view.contains(box):
            self._canvas.setCenter(box.center())
        self._canvas.refresh()

    def _find(self) -> None:
        if cited := self.search.text().strip():
            self.show_feature(cited)

    def _follow_link(self, address: QUrl) -> None:
        kind, number, *place = address.toString().split("/")
        happening = self.found.happenings[int(number)]
        if kind == FOLLOW:
            self.show_feature((*happening.parents, *happening.children)[int(place[0])])
        elif kind == SHOW:
            self._picked = None if self._picked == int(number) else int(number)
            scrolled = self.page.verticalScrollBar().value()
            self.page.setHtml(as_html(self.found, self._picked))
            self.page.verticalScrollBar().setValue(scrolled)
            self._draw()

    def _read(self, ask: Callable[[History], Timeline]) -> None:
        if not self.register.filePath():
            self.clear()
            return
        warnings = _Warnings()
        try:
            with watched(warnings), opened(self.register.filePath()) as register:
                found, first = ask(register), register.vintages[0].label
        except TooManyError:
            self._show(_NOTHING, tr("Too many features lie here. Zoom in, and click again."))
        except FeatureIdentityError as error:
            self._show(_NOTHING, error.message)
        else:
            nothing = tr("Nothing has been here since the register began, in {}.").format(first)
            self._show(found, " ".join(warnings.said) if found.happenings else nothing)

    def _show(self, found: Timeline, message: str) -> None:
        self.found, self._picked = found, None
        key = tr(
            '<b style="color: {today}">━</b> today, <b style="color: {earlier}">╍</b> earlier. '
            "Click a vintage for its outline and values."
        ).format(today=BLUE, earlier=VERMILION)
        lines = [html.escape(message), key if found.happenings else ""]
        self.status.setText("<br>".join(filter(None, lines)))
        self.page.setHtml(as_html(found, None))
        self._draw()

    def _draw(self) -> None:
        happenings = self.found.happenings if self.isVisible() else []
        shapes = list(zip(happenings, shapes_in(self.found, self._map_crs()), strict=False))
        today = {each.wkb: shape for each, shape in shapes if each.is_current}
        earlier = {each.wkb: shape for each, shape in shapes if each.wkb not in today}
        fill(self.today, list(today.values()))
        fill(self.earlier, list(earlier.values()))
        fill(self.chosen, [shape for n, (_, shape) in enumerate(shapes) if n == self._picked])

    def _map_crs(self) -> Any:
        return self._canvas.mapSettings().destinationCrs()
