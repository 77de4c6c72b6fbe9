"""The panel's single keys.

They are caught before QGIS's own shortcuts, since S would otherwise turn snapping on.
"""

from collections.abc import Callable, Mapping
from typing import Any

from qgis.gui import QgsMapTool
from qgis.PyQt.QtCore import QEvent, QObject, Qt

_Modifier = Qt.KeyboardModifier
# Shift is let through: some keyboards need it for digits.
COMMANDING = _Modifier.ControlModifier | _Modifier.AltModifier | _Modifier.MetaModifier


class ShortcutKeys(QObject):
    def __init__(self, bindings: Mapping[Any, Callable[[], None]], canvas: Any, panel: Any) -> None:
        super().__init__(panel)
        self._bindings, self._canvas, self._panel = bindings, canvas, panel
        canvas.installEventFilter(self)  # after panning, the map has the keyboard

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            return False
        act = self._bindings.get(event.key())
        if act is None or event.modifiers() & COMMANDING:
            return False
        if watched is self._canvas and not self._map_can_spare(event.key()):
            return False
        event.accept()
        # A key that is held down must not decide case after case.
        may_repeat = event.key() in (Qt.Key.Key_N, Qt.Key.Key_B)
        if event.type() == QEvent.Type.KeyPress and (may_repeat or not event.isAutoRepeat()):
            act()
        return True

    def _map_can_spare(self, key: Any) -> bool:
        tool = self._canvas.mapTool()
        is_editing = tool is not None and tool.flags() & QgsMapTool.Flag.EditTool
        return self._panel.isUserVisible() and not is_editing and key != Qt.Key.Key_Space
