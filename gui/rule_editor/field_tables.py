"""The dialog's tables that say which field of a layer stands for which other field."""

from collections.abc import Mapping
from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel

from ...core.rules import rule_values
from ...core.rules.field_guesses import IDENTIFIER, ROLES, guess_fields
from ...core.rules.presets import fields_of, preset
from ...core.rules.rule import CONTENT_HASH
from ...layers.translate_text import tr
from ..layer_values import first_rows
from .other_settings import OtherSettings
from .rule_fields import RULE_SETTINGS, rule_fields
from .rule_rows import Picker
from .rule_tables import RuleTable, remark

SAMPLE = 10_000


class _FieldTable(RuleTable):
    """A list of the layer's fields on each line, with some values of the one that is picked."""

    def __init__(self) -> None:
        self.pickers: dict[str, Picker] = {}
        self._layer_id: str | None = None
        self._sample: dict[str, list[str]] | None = None
        self._is_whole = False
        super().__init__()

    def _read_sample(self, layer: Any) -> None:
        if layer is None:
            self._layer_id = self._sample = None
        elif layer.id() != self._layer_id:
            self._layer_id, self._sample = layer.id(), first_rows(layer, SAMPLE)
            self._is_whole = 0 <= layer.featureCount() <= SAMPLE

    def _show_lines(self, picked: Mapping[str, str], is_guessed: bool) -> None:
        self.pickers, self._remarks = {}, {}
        for line, (name, field) in enumerate(picked.items()):
            picker = Picker.of_fields(self.fields, {"": tr("(not in this layer)")})
            picker.choose(field)
            picker.currentTextChanged.connect(lambda _, name=name: self._edited(name))
            self.pickers[name], self._remarks[name] = picker, remark("", wraps=False)
            title = QLabel(tr("(identifier)") if name == CONTENT_HASH else name)
            title.setTextFormat(Qt.TextFormat.PlainText)
            for column, cell in enumerate((title, picker, self._remarks[name])):
                self._grid.addWidget(cell, line, column)
            self._explain(name)
        self._grid.setColumnStretch(1, 2)
        self._grid.setColumnStretch(2, 3)
        if is_guessed:
            self._add_remark(tr("These are guessed from the fields' names and values. Check them."))

    def _edited(self, name: str) -> None:
        self._store(self._mapping())
        self._explain(name)

    def _mapping(self) -> dict[str, str] | None:
        return {name: picker.value() for name, picker in self.pickers.items()}

    def _if_lacking(self, name: str) -> str:
        raise NotImplementedError

    def _explain(self, name: str) -> None:
        field = self.pickers[name].value()
        values = dict.fromkeys(filter(None, (self._sample or {}).get(field, ())))
        words = ", ".join(value[:30] for value in list(values)[:4])
        self._remarks[name].setText(" ".join(words.split()) if field else self._if_lacking(name))


class PresetFieldTable(_FieldTable):
    """The layer's field for each of a preset's. Unless they were given, they are guessed."""

    def _read(self, settings: OtherSettings) -> None:
        before = self.fields, self.preset
        super()._read(settings)
        if before[1] and before != (self.fields, self.preset):
            self._value = None  # it spoke of another preset or another layer
        self._read_sample(settings.layer("INPUT") if self.preset else None)

    def _show(self) -> None:
        mapping = rule_values.field_mapping(self._value)
        roles = fields_of(preset(self.preset)) if self.preset else list(mapping)
        self._optional = preset(self.preset).optional_fields if self.preset else ()
        if not roles:
            self._add_remark(tr("Choose a preset to see the fields it needs."))
        is_guessed = self._value is None and self._sample is not None
        if is_guessed:
            mapping = guess_fields(roles, self._sample or {}, self._is_whole)
        spelt = {name.casefold(): name for name in self.fields or roles}
        usual = {role: spelt.get(role, "") for role in roles if role not in self._optional}
        self._show_lines({r: mapping.get(r, usual.get(r, "")) for r in roles}, is_guessed)
        if is_guessed:
            self._store(self._mapping())

    def _if_lacking(self, name: str) -> str:
        if name == IDENTIFIER:
            return tr("Records are named by their content")
        return tr("Optional") if name in self._optional else tr("⚠ It will keep no records apart")


class ReferenceFieldTable(_FieldTable):
    """The reference's field for each that the rule reads. Only what differs is stored."""

    LAYER, FOLLOWS = "REFERENCE", ("REFERENCE", *RULE_SETTINGS)

    def __init__(self) -> None:
        self._roles: dict[str, str] = {}  # by the input's field: what it holds, or ""
        self._given: dict[str, str] | None = None  # the value, less the guesses
        super().__init__()

    def _read(self, settings: OtherSettings) -> None:
        before, self.fields = self.fields, settings.fields(self.LAYER)
        self._read_sample(settings.layer(self.LAYER))
        self._roles = rule_fields(settings) if settings.may_have(self.LAYER) else {}
        if before is not None and before != self.fields:
            self._value = None  # it spoke of another layer
        elif self._given is not None:
            self._value = rule_values.written(self._given) if self._given else None

    def _show(self) -> None:
        self._given = None  # it stays so if the value cannot be read
        self._given = given = rule_values.field_mapping(self._value, "REFERENCE_FIELDS")
        spelt = {name.casefold(): name for name in self.fields or self._roles} | {CONTENT_HASH: ""}
        picked = {name: spelt.get(name.casefold(), "") for name in self._roles} | given
        if not picked:
            self._add_remark(tr("With a layer that is already held, its fields are listed here."))
        sought = {
            role: name
            for name, role in self._roles.items()
            if role in ROLES and not picked[name] and name not in given
        }
        free = {f: values for f, values in (self._sample or {}).items() if f not in picked.values()}
        guesses = guess_fields(list(sought), free, self._is_whole)
        self._show_lines(picked | {sought[role]: f for role, f in guesses.items()}, bool(guesses))
        if self._sample is not None and (self._mapping() or {}) != given:
            self._store(self._mapping())

    def _edited(self, name: str) -> None:
        self._given = (self._given or {}) | {name: self.pickers[name].value()}
        super()._edited(name)

    def _mapping(self) -> dict[str, str] | None:
        usual = {name: "" if name == CONTENT_HASH else name for name in self.pickers}
        picked = ((name, picker.value()) for name, picker in self.pickers.items())
        return {n: field for n, field in picked if field.casefold() != usual[n].casefold()} or None

    def _if_lacking(self, name: str) -> str:
        if self._roles.get(name) == IDENTIFIER:
            return tr("Its records are named by their content")
        return tr("⚠ It counts as blank in every record")
