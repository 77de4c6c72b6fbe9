"""The dialogs' boxes that fill themselves in from another setting: labels, vintages and codes."""

import re
from contextlib import suppress
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLineEdit

from ...algorithms.common.dialog_layout import LABELLED
from ...algorithms.common.first_layers import label_of
from ...core.data.errors import FeatureIdentityError
from ...core.rules.field_guesses import code_field
from ...layers.translate_text import tr
from .other_settings import OtherSettings

SAMPLE = 2000


class LabelBox(QLineEdit):
    """A new vintage's label. Until a person types one, it is the year in the layer's name."""

    changed = pyqtSignal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self._layer, self._guess = LABELLED[name], ""
        self.textChanged.connect(self.changed)

    def value(self) -> str | None:
        return self.text() or None

    def set_value(self, value: Any) -> None:
        self.setText(str(value or ""))

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings
        settings.watch((self._layer,), self._fill)
        self._fill()

    def _fill(self, *_: Any) -> None:
        layer, guess = self._settings.layer(self._layer), ""
        if layer is not None:
            # A register keeps its labels for good, so there a name without a year will not do.
            guess = label_of(layer) or (
                "" if "REGISTER" in self._settings.widgets else layer.name()
            )
        if self.text() in ("", self._guess):
            self.setText(guess)
        self._guess = guess


class _ChoiceBox(QComboBox):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8)
        self.currentTextChanged.connect(self.changed)

    def value(self) -> str | None:
        return self.currentText() or None

    def _offer(self, choices: list[str], first: str) -> None:
        self.clear()
        self.addItems(choices)
        self.setCurrentIndex(self.findText(first))


class VintageBox(_ChoiceBox):
    """One of the register's vintages. A label can also be typed, as a model's step needs."""

    def __init__(self, name: str, is_optional: bool) -> None:
        super().__init__()
        self._start = None if is_optional else 0 if name == "FROM_VINTAGE" else -1
        self._labels: list[str] = []
        self.setEditable(True)
        self.setCompleter(None)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)

    def set_value(self, value: Any) -> None:
        self.setEditText(str(value or ""))

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings
        settings.watch(("REGISTER",), self._list)
        self._list()

    def _list(self, *_: Any) -> None:
        held, labels = self.currentText(), _vintages_in(self._settings.value("REGISTER"))
        if held in self._labels and held not in labels:
            held = ""  # it was another register's
        if labels and not held and self._start is not None:
            held = labels[self._start]
        self._labels = labels
        self._offer(labels, held)
        self.setEditText(held)


class CodeBox(_ChoiceBox):
    """The field that holds a layer's codes. It opens on the likeliest, or on none."""

    def __init__(self, layer: str) -> None:
        super().__init__()
        self._layer = layer
        self._is_chosen = False  # by a person
        self.setPlaceholderText(tr("Choose a field"))
        self.activated.connect(self._keep)

    def set_value(self, value: Any) -> None:
        if value:
            if self.findText(str(value)) < 0:
                self.addItem(str(value))  # so that the run can say that there is no such field
            self.setCurrentText(str(value))
            self._keep()

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings
        settings.watch((self._layer, "CROSSWALK"), self._list)
        self._list()

    def _keep(self, *_: Any) -> None:
        self._is_chosen = True

    def _list(self, *_: Any) -> None:
        fields = self._settings.fields(self._layer) or []
        self._is_chosen &= self.currentText() in fields
        if self._is_chosen or not fields:
            self._offer(fields, self.currentText())
        else:
            sample = self._settings.first_rows(self._layer, SAMPLE)
            self._offer(fields, _likeliest_code(sample, self._known_codes()))

    def _known_codes(self) -> set[str]:
        """Those of the crosswalk, where the dialog takes one."""
        box = self._settings.widgets.get("CROSSWALK")
        if box is None or box.parameterDefinition().isDestination():
            return set()
        rows = self._settings.first_rows("CROSSWALK", 5 * SAMPLE)
        return {*rows.get("predecessor_id", ()), *rows.get("predecessor_key", ())} - {""}


def _likeliest_code(columns: dict[str, list[str]], known: set[str]) -> str:
    shared = {name: len(known.intersection(values)) for name, values in columns.items()}
    if any(shared.values()):
        return max(shared, key=shared.__getitem__)
    unique = [
        name
        for name, values in columns.items()
        if all(values)
        and len(set(values)) == len(values)
        and not re.fullmatch(r"(ogc_)?fid|objectid|globalid", name, re.IGNORECASE)
    ]
    # A figure, such as an area, is often unique too.
    texts = [
        name for name in unique if not all(re.fullmatch(r"[-\d.e]+", v) for v in columns[name])
    ]
    return code_field(unique) or code_field(list(columns)) or next(iter(texts), "")


def _vintages_in(register: Any) -> list[str]:
    """None where it is no register: the run will say why."""
    from ..history.registers import contents_of

    if isinstance(register, str) and register.lower().endswith(".gpkg"):
        with suppress(FeatureIdentityError, OSError):
            return contents_of(register).labels
    return []
