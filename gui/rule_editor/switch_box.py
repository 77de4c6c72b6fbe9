"""A switch that can be left empty, so that a rules file or a register decides it."""

from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox

from ...core.data.text import as_truth
from ...layers.translate_text import tr
from .other_settings import OtherSettings

_EMPTY, _YES, _NO = range(3)
NO = "no"  # as a word, since False is what a check box that nobody touched has left in stored runs


class SwitchBox(QComboBox):
    changed = pyqtSignal()

    def __init__(self, in_model: bool) -> None:
        super().__init__()
        self._in_model = in_model
        self.addItems([tr("[Not set]"), tr("Yes"), tr("No")])
        self.currentIndexChanged.connect(self.changed)

    def value(self) -> bool | str | None:
        return (None, True, NO)[self.currentIndex()]

    def set_value(self, value: Any) -> None:
        truth = None if value is False and self._in_model else as_truth(str(value))
        self.setCurrentIndex({None: _EMPTY, True: _YES, False: _NO}[truth])

    def follow(self, settings: OtherSettings) -> None:
        """It depends on no other setting."""
