"""The dialog's list for `KEEP_FIELDS`: the fields that the previous layer has and the new lacks."""

from typing import Any

from qgis.gui import QgsCheckableComboBox
from qgis.PyQt.QtCore import pyqtSignal

from ...core.vintage.outputs.columns import OUTPUT_FIELDS
from ...layers.translate_text import tr
from .other_settings import OtherSettings


class OwnFieldsBox(QgsCheckableComboBox):
    """While none is ticked, it says which fields would be left behind."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._settings = OtherSettings([])
        self.checkedItemsChanged.connect(self.changed)

    def value(self) -> list[str] | None:
        return list(self.checkedItems()) or None

    def set_value(self, value: Any) -> None:
        names = value.split(";") if isinstance(value, str) else value or []
        self._offer([name for name in names if name])

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings
        settings.watch(("PREVIOUS", "CURRENT", "PREVIOUS_ID_FIELD"), self._list)
        self._list()

    def _list(self, *_: Any) -> None:
        fields = self._settings.fields("PREVIOUS")
        self._offer([name for name in self.checkedItems() if fields is None or name in fields])

    def _offer(self, ticked: list[str]) -> None:
        own = self._only_in_previous()
        self.clear()
        self.addItems(list(dict.fromkeys([*own, *ticked])))
        self.setDefaultText(
            tr("None. Left behind: {fields}").format(fields=", ".join(own))
            if own
            else tr("The previous layer has no fields of its own")
        )
        self.setCheckedItems(ticked)
        self.changed.emit()

    def _only_in_previous(self) -> list[str]:
        fields = self._settings.content_fields("PREVIOUS")
        ours = [field.name for field in OUTPUT_FIELDS]
        present = [
            *(self._settings.fields("CURRENT") or []),
            *(ours if set(ours) <= set(fields) else []),
            self._settings.value("PREVIOUS_ID_FIELD") or "",
        ]
        taken = {name.casefold() for name in present}
        return [name for name in fields if name.casefold() not in taken]
