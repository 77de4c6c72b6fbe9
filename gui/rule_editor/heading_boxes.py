"""The dialogs' boxes for a table's fields. They list its real headings, also below a title."""

from typing import Any

from qgis.gui import QgsCheckableComboBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox

from ...layers.translate_text import tr
from .other_settings import OtherSettings


class _Headings:
    """A box that offers the headings of the input parameter `_table`."""

    _table: str
    _headings: list[str]

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings
        settings.watch((self._table,), self._list)
        self._list()

    def set_value(self, value: Any) -> None:
        """A name that is no heading stays, so that the run can say so."""
        names = value.split(";") if isinstance(value, str) else value or []
        self._offer([name for name in names if name])

    def _list(self, *_: Any) -> None:
        self._headings = self._settings.fields(self._table) or []
        self._offer([name for name in self._chosen() if name in self._headings])

    def _chosen(self) -> list[str]:
        raise NotImplementedError

    def _offer(self, chosen: list[str]) -> None:
        raise NotImplementedError


class HeadingBox(_Headings, QComboBox):
    """One heading, or none."""

    changed = pyqtSignal()

    def __init__(self, table: str) -> None:
        QComboBox.__init__(self, minimumContentsLength=8)
        self._table, self._headings = table, []
        self.currentTextChanged.connect(self.changed)

    def value(self) -> str | None:
        return self.currentText() or None

    def _chosen(self) -> list[str]:
        return [self.currentText()]

    def _offer(self, chosen: list[str]) -> None:
        self.clear()
        self.addItems(list(dict.fromkeys(["", *self._headings, *chosen])))
        self.setCurrentText(chosen[0] if chosen else "")


class HeadingsBox(_Headings, QgsCheckableComboBox):
    """Any number of headings, in the order in which they were ticked."""

    changed = pyqtSignal()

    def __init__(self, table: str) -> None:
        QgsCheckableComboBox.__init__(self)
        self._table, self._headings = table, []
        self._order: list[str] = []
        self.setDefaultText(tr("None"))
        self.checkedItemsChanged.connect(self._note_order)

    def value(self) -> list[str] | None:
        return self._chosen() or None

    def _chosen(self) -> list[str]:
        ticked = self.checkedItems()
        return [name for name in dict.fromkeys([*self._order, *ticked]) if name in ticked]

    def _note_order(self, *_: Any) -> None:
        self._order = self._chosen()
        self.setEditText(", ".join(self._order) or self.defaultText())
        self.changed.emit()

    def _offer(self, chosen: list[str]) -> None:
        self.clear()
        self.addItems(list(dict.fromkeys([*self._headings, *chosen])))
        self.setCheckedItems(chosen)
        self._order = chosen
        self._note_order()
