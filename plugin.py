"""What QGIS loads: the Processing provider and, where there is a window, the review panel."""

import sys
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

from .algorithms.provider import NAME, Provider

TRANSLATIONS = Path(__file__).parent / "resources" / "i18n"


class Plugin:
    """QGIS calls these methods by name. `iface` is None under `qgis_process`."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._provider: Any = None
        self._window: Any = None
        self._translator = QTranslator()
        if self._translator.load(f"feature_identity_{QgsApplication.locale()}", str(TRANSLATIONS)):
            QCoreApplication.installTranslator(self._translator)

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            if not self._provider.algorithms():
                missing = self._provider.warningMessage()
                QgsMessageLog.logMessage(missing, NAME, Qgis.MessageLevel.Critical)
                if self._iface is None:  # qgis_process shows no message log
                    print(missing, file=sys.stderr)

    def initGui(self) -> None:
        self.initProcessing()
        if missing := self._provider.warningMessage():
            self._iface.messageBar().pushCritical(NAME, missing)
            return
        from .gui.window import Window

        self._window = Window(self._iface)

    def unload(self) -> None:
        if self._window is not None:
            self._window.unload()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self._window = self._provider = None
        QCoreApplication.removeTranslator(self._translator)
