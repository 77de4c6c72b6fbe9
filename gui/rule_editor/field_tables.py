"""The dialog's tables that say which field of a layer stands for which other field."""

from qgis.PyQt.QtWidgets import QLabel

from ...core.rules import rule_values
from ...core.rules.field_guesses import IDENTIFIER, guess_fields
from ...core.rules.presets import fields_of, preset
from ...layers.translate_text import tr
from ..layer_values import first_rows
from .other_settings import OtherSettings
from .rule_rows import Picker
from .rule_tables import RuleTable, remark

SAMPLE = 10_000
_LACKING = {"": tr("(not in this layer)")}


class PresetFieldTable(RuleTable):
    """Fields that were not given are guessed, and the guess is shown with some of its values."""

    def __init__(self) -> None:
        self._sample: dict[str, list[str]] | None = None
        self._is_whole = False
        super().__init__()

    def _read(self, settings: OtherSettings) -> None:
        before, layer = (self.fields, self.preset), settings.layer("INPUT")
        super()._read(settings)
        if before[1] and before != (self.fields, self.preset):
            self._value = None  # it spoke of another preset or another layer
        self._sample = first_rows(layer, SAMPLE) if layer is not None and self.preset else None
        self._is_whole = layer is not None and 0 <= layer.featureCount() <= SAMPLE

    def _show(self) -> None:
        mapping = rule_values.field_mapping(self._value)
        roles = fields_of(preset(self.preset)) if self.preset else list(mapping)
        self.pickers: dict[str, Picker] = {}
        self._remarks: dict[str, QLabel] = {}
        if not roles:
            self._grid.addWidget(remark(tr("Choose a preset to see the fields it needs.")), 0, 0)
            return
        is_guessed = self._value is None and self._sample is not None
        if is_guessed:
            mapping = guess_fields(roles, self._sample or {}, self._is_whole)
        spelt = {name.casefold(): name for name in self.fields or roles}
        for line, role in enumerate(roles):
            self.pickers[role] = picker = Picker.of_fields(self.fields, _LACKING)
            picker.choose(mapping.get(role, spelt.get(role, "")))
            picker.currentTextChanged.connect(self._edited)
            self._remarks[role] = remark("", wraps=False)
            for column, cell in enumerate((QLabel(role), picker, self._remarks[role])):
                self._grid.addWidget(cell, line, column)
        self._grid.setColumnStretch(1, 2)
        self._grid.setColumnStretch(2, 3)
        if is_guessed:
            words = tr("These are guessed from the layer's field names and values. Check them.")
            self._grid.addWidget(remark(words), len(roles), 0, 1, -1)
            self._edited()
        self._explain()

    def _edited(self) -> None:
        self._store({role: picker.value() for role, picker in self.pickers.items()})
        self._explain()

    def _explain(self) -> None:
        for role, picker in self.pickers.items():
            values = dict.fromkeys(filter(None, (self._sample or {}).get(picker.value(), ())))
            words = ", ".join(value[:30] for value in list(values)[:4])
            if not picker.value() and role == IDENTIFIER:
                words = tr("Records are named by their content")
            elif not picker.value():
                words = tr("⚠ It will keep no records apart")
            self._remarks[role].setText(" ".join(words.split()))
