"""One row of the dialog's tables: a vote, a survivor step, or a group of synonyms."""

import csv
from collections.abc import Sequence
from typing import Any

from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QSizePolicy

from ...core.rules.comparators import COMPARATORS, MIN_SIMILARITY, TOLERANCE
from ...core.rules.normalizers import NORMALIZERS
from ...core.rules.rule import COMPLETENESS, HAS_GEOMETRY, MEASURES
from ...core.rules.rule_values import Entry, usual_normalizers, usual_order
from ...layers.translate_text import tr

_WITHIN = tr("(distance, at most)")
_CHAINED = " + "
_RANKING = "ranking"
_USUAL_BARS = {MIN_SIMILARITY: 0.9, TOLERANCE: 0.0, "within": 1.0}


class Picker(QComboBox):
    """A list that keeps a value which it does not offer, so that no stored rule is lost."""

    def __init__(self, choices: dict[str, str], tips: dict[str, str] | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for value, label in choices.items():
            self.addItem(label, value)
            tip = (tips or {}).get(value)
            self.setItemData(self.count() - 1, tip, Qt.ItemDataRole.ToolTipRole)

    @classmethod
    def of_fields(cls, fields: list[str] | None, others: dict[str, str]) -> "Picker":
        """While no layer is chosen, names can be typed."""
        picker = cls({name: name for name in fields or []} | others)
        picker.setEditable(fields is None)
        return picker

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        super().showPopup()

    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()  # scrolling the dialog must not change the rule

    def value(self) -> str:
        is_listed = self.currentText() == self.itemText(self.currentIndex())
        return (self.currentData() or "") if is_listed else self.currentText()

    def choose(self, value: str) -> None:
        if self.findData(value) < 0:
            self.addItem(value, value)
        self.setCurrentIndex(self.findData(value))


class _Number(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setDecimals(9)
        self.setMaximum(1e9)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 8))

    def textFromValue(self, value: float) -> str:
        return f"{value:.9f}".rstrip("0").rstrip(".").replace(".", self.locale().decimalPoint())

    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()


class _Words(QLineEdit):
    """Values with commas between them. One that holds a comma stands in double quotes."""

    def __init__(self, words: Any, example: str) -> None:
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise TypeError(words)
        quoted = ('"' + w.replace('"', '""') + '"' if {",", '"'} & set(w) else w for w in words)
        super().__init__(", ".join(quoted), placeholderText=example)

    def value(self) -> list[str]:
        return list(filter(None, map(str.strip, *csv.reader([self.text()], skipinitialspace=True))))


class Row(QObject):
    TITLES: list[str]
    changed = pyqtSignal()
    cells: list[Any]

    def entry(self) -> Entry:
        raise NotImplementedError

    def _watch(self) -> None:
        for cell in self.cells:
            signal = cell.currentTextChanged if isinstance(cell, Picker) else cell.textChanged
            signal.connect(self.changed)


class VoteRow(Row):
    TITLES = tr("Field,Clean up,Compare,Bar,If it differs,Weight").split(",")

    def __init__(self, entry: Entry, fields: list[str] | None, synonyms: Sequence[str]) -> None:
        """`synonyms` are the names of the steward's own lists."""
        super().__init__()
        self._given = entry
        self._field = Picker.of_fields(fields, {_WITHIN: _WITHIN})
        self._normalize = Picker(
            {"": tr("nothing")} | {name: name for name in (*synonyms, *NORMALIZERS)},
            {name: (normalizer.__doc__ or "") for name, normalizer in NORMALIZERS.items()},
        )
        self._compare = Picker(
            {name: name for name in COMPARATORS}, {n: c.meaning for n, c in COMPARATORS.items()}
        )
        self._conflict = Picker(
            {"": tr("no vote"), "distinct": tr("keep apart"), "review": tr("review")}
        )
        self._bar, self._weight = _Number(), _Number()
        self._bar.setToolTip(tr("The least similarity, from 0 to 1, or the largest difference"))
        self.cells = [
            self._field,
            self._normalize,
            self._compare,
            self._bar,
            self._conflict,
            self._weight,
        ]

        names = entry.get("normalize") or []
        self._field.choose(_WITHIN if "within" in entry else str(entry.get("field", "")))
        self._normalize.choose(names if isinstance(names, str) else _CHAINED.join(names))
        self._compare.choose(entry.get("compare", "exact"))
        self._conflict.choose(entry.get("on_conflict", ""))
        self._weight.setValue(float(entry.get("weight", 1)))
        self._shown: tuple[str | None, str] = ("", self._compare.value())
        self._fit()
        if self._bar_key in entry:
            self._bar.setValue(float(entry[self._bar_key]))
        self._field.currentTextChanged.connect(self._fit)
        self._compare.currentTextChanged.connect(self._fit)
        self._watch()

    @property
    def _bar_key(self) -> str | None:
        if self._field.value() == _WITHIN:
            return "within"
        comparator = COMPARATORS.get(self._compare.value())
        return comparator.limit_key if comparator else None

    def _fit(self) -> None:
        """Follow the comparator with its bar, and with its clean-up unless one was chosen."""
        (bar, compare), self._shown = self._shown, (self._bar_key, self._compare.value())
        if self._normalize.value() == _CHAINED.join(usual_normalizers(compare)):
            self._normalize.choose(_CHAINED.join(usual_normalizers(self._compare.value())))
        for cell in (self._normalize, self._compare):
            cell.setEnabled(self._bar_key != "within")
        self._bar.setEnabled(self._bar_key is not None)
        self._bar.setSpecialValueText("" if self._bar_key else " ")
        if bar != self._bar_key:
            is_share = self._bar_key == MIN_SIMILARITY
            self._bar.setMaximum(1 if is_share else 1e9)
            self._bar.setSingleStep(0.05 if is_share else 1)
            self._bar.setValue(_USUAL_BARS.get(self._bar_key or "", 0))

    def entry(self) -> Entry:
        entry: Entry = {}
        if self._bar_key != "within":
            offered = ("within", "compare", MIN_SIMILARITY, TOLERANCE, "weight", "on_conflict")
            entry = {key: value for key, value in self._given.items() if key not in offered}
            entry["field"] = self._field.value()
            entry["normalize"] = list(filter(None, self._normalize.value().split(_CHAINED)))
            if self._compare.value() != "exact":
                entry["compare"] = self._compare.value()
        if self._bar_key:
            entry[self._bar_key] = self._bar.value()
        if self._conflict.value():
            entry["on_conflict"] = self._conflict.value()
        if self._weight.value() != 1:
            entry["weight"] = self._weight.value()
        return entry


class StepRow(Row):
    TITLES = tr("Rank by,Prefer,Values in order").split(",")

    def __init__(self, entry: Entry, fields: list[str] | None) -> None:
        super().__init__()
        self._fields = fields or []
        own = set(map(str.casefold, self._fields))
        computed = {COMPLETENESS: tr("(fields filled in)"), HAS_GEOMETRY: tr("(has a geometry)")}
        computed |= {name: f"({name.replace('_', ' ')})" for name in MEASURES if name not in own}
        self._prefer = Picker.of_fields(fields, computed)
        orders = {"asc": tr("lowest, earliest"), "desc": tr("highest, latest")}
        self._order = Picker(orders | {_RANKING: tr("these values")})
        self._ranking = _Words(entry.get(_RANKING, []), tr("survey, permit, crowd"))
        self.cells = [self._prefer, self._order, self._ranking]
        self._prefer.choose(str(entry.get("prefer", "")))
        self._order.choose(_RANKING if _RANKING in entry else entry["order"])
        self._fit()
        self._prefer.activated.connect(self._suggest_order)
        self._order.currentTextChanged.connect(self._fit)
        self._watch()

    def _suggest_order(self) -> None:
        self._order.choose(usual_order(self._prefer.value(), self._fields))

    def _fit(self) -> None:
        self._ranking.setEnabled(self._order.value() == _RANKING)

    def entry(self) -> Entry:
        if self._order.value() == _RANKING:
            return {"prefer": self._prefer.value(), _RANKING: self._ranking.value()}
        return {"prefer": self._prefer.value(), "order": self._order.value()}


class SynonymRow(Row):
    """Its entry has the `name` of a list, and one group of its `words`."""

    TITLES = tr("List,Words that mean the same").split(",")

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._name, self._words = QLineEdit(entry["name"]), _Words(entry["words"], tr("St, Saint"))
        self.cells = [self._name, self._words]
        self._watch()

    def entry(self) -> Entry:
        return {"name": self._name.text().strip(), "words": self._words.value()}
