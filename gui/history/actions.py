"""The ways into a register's history: the map tool, the menu, and opening the file."""

import html
from functools import partial
from typing import Any

from qgis.core import Qgis, QgsProject, QgsSettings
from qgis.gui import QgsGui, QgsMapToolEmitPoint
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction, QFileDialog, QPushButton

from ...algorithms.common import window_runs
from ...algorithms.common.dialog_layout import LAST_REGISTER
from ...algorithms.parameters.register import FILES
from ...algorithms.provider import ICONS, NAME
from ...core.data.errors import FeatureIdentityError
from ...layers.translate_text import tr
from ..docks import bring_up, keeping_size
from .opening import Job, OpenDialog, extract, play
from .panel import HistoryPanel
from .registers import contents_of, is_register, likely_register, own_file_of
from .ways_to_open import DoubleClicks, Drops


class HistoryActions(QObject):
    """Adds them to the window until `unload`. It owns the one `panel`, made on first use."""

    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self.panel: HistoryPanel | None = None
        self._message: Any = None
        self.show = QAction(QIcon(str(ICONS / "history.svg")), tr("Show History"), self)
        self.show.setObjectName("FeatureIdentityShowHistory")
        self.show.setToolTip(tr("Show History: click the map to see what has been there"))
        self.show.setCheckable(True)
        self.show.triggered.connect(self._take_tool)
        self.open = QAction(QIcon(str(ICONS / "register.svg")), tr("Open Register…"), self)
        self.open.triggered.connect(self._ask_for_file)
        self.tool = QgsMapToolEmitPoint(iface.mapCanvas())
        self.tool.setAction(self.show)
        self.tool.canvasClicked.connect(self._show_place)
        window_runs.offer_history = partial(self._invite, tr("The register is ready."))
        self._drops, self._double_clicks = Drops(self.offer), DoubleClicks(self.offer)
        iface.addPluginToVectorMenu(NAME, self.open)
        iface.addPluginToVectorMenu(NAME, self.show)
        iface.addVectorToolBarIcon(self.show)
        iface.registerCustomDropHandler(self._drops)
        QgsGui.dataItemGuiProviderRegistry().addProvider(self._double_clicks)
        QgsProject.instance().cleared.connect(self._forget)
        QgsProject.instance().legendLayersAdded.connect(self._notice_tables)

    def unload(self) -> None:
        window_runs.offer_history = None
        QgsProject.instance().cleared.disconnect(self._forget)
        QgsProject.instance().legendLayersAdded.disconnect(self._notice_tables)
        self._remove_message()
        QgsGui.dataItemGuiProviderRegistry().removeProvider(self._double_clicks)
        self._iface.unregisterCustomDropHandler(self._drops)
        self._iface.mapCanvas().unsetMapTool(self.tool)
        self._iface.removeVectorToolBarIcon(self.show)
        for dialog in self._iface.mainWindow().findChildren(OpenDialog):
            dialog.reject()
        if self.panel:
            self._iface.removeDockWidget(self.panel)
            self.panel.dispose()
            self.panel = None
        sip.delete(self.tool)
        for action in (self.open, self.show):
            self._iface.removePluginVectorMenu(NAME, action)
            sip.delete(action)

    def offer(self, path: str) -> bool:
        """Ask what to show of a register. For any other file, do nothing and return False."""
        if is_wanted := is_register(path):
            self._open_register(path)
        return is_wanted

    def _ask_for_file(self) -> None:
        window, last = self._iface.mainWindow(), QgsSettings().value(LAST_REGISTER, "")
        if path := QFileDialog.getOpenFileName(window, tr("Open Register"), last, FILES)[0]:
            self._open_register(path)

    def _open_register(self, path: str) -> None:
        self._remove_message()
        try:
            dialog = OpenDialog(contents_of(path), self._iface.mainWindow())
        except FeatureIdentityError as error:
            self._report(error.message)
            return
        dialog.accepted.connect(lambda: self._load(path, dialog.jobs(), []))
        dialog.open()

    def _load(self, path: str, jobs: list[Job], layers: list[Any]) -> None:
        """Run the jobs in turn. With all their `layers` in, get the map and the panel ready."""
        if jobs:
            extract(
                path, jobs[0], lambda new: self._load(path, jobs[1:], [*layers, new]), self._report
            )
        else:
            self._take_tool(path=path)
            play(self._iface, [each for each in layers if not sip.isdeleted(each)])

    def _notice_tables(self, layers: list[Any]) -> None:
        """The Data Source Manager lists a register's tables, and no plugin can step in there."""
        paths = dict.fromkeys(map(own_file_of, layers))
        if path := next(filter(is_register, paths), ""):
            self._invite(tr("This layer is part of a register."), path)

    def _invite(self, words: str, path: str) -> None:
        self._remove_message()
        bar = self._iface.messageBar()
        self._message = bar.createMessage(words)
        button = QPushButton(tr("Open Its History…"), clicked=lambda: self._open_register(path))
        self._message.layout().addWidget(button)
        bar.pushWidget(self._message, Qgis.MessageLevel.Info, 0)

    def _remove_message(self) -> None:
        if self._message and not sip.isdeleted(self._message):
            self._iface.messageBar().popWidget(self._message)
        self._message = None

    def _report(self, fault: str) -> None:
        self._iface.messageBar().pushWarning(NAME, html.escape(fault))

    def _take_tool(self, _: bool = False, path: str = "") -> None:
        self._open_panel(path)
        self._iface.mapCanvas().setMapTool(self.tool)
        self.show.setChecked(True)

    def _open_panel(self, path: str) -> HistoryPanel:
        if self.panel is None:
            self.panel = HistoryPanel(self._iface.mapCanvas(), self._iface.mainWindow())
        current = self.panel.register.filePath()
        path = path or likely_register(self._iface.activeLayer(), current)
        if path != current:
            self.panel.register.setFilePath(path)
        with keeping_size(window := self._iface.mainWindow()):
            bring_up(window, self.panel)
        return self.panel

    def _show_place(self, point: Any, *_: Any) -> None:
        self._open_panel(self.panel.register.filePath() if self.panel else "").show_place(point)

    def _forget(self) -> None:
        if self.panel:
            self.panel.register.setFilePath("")
