"""The dialog's tables of votes, survivor steps and synonyms. Each edits one text value."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QSizePolicy, QToolButton, QWidget

from ...core.data.errors import FeatureIdentityError
from ...core.rules import rule_values
from ...core.rules.rule import CONTENT_HASH
from ...core.rules.rule_values import Entry
from ...layers.translate_text import tr
from .other_settings import OtherSettings
from .rule_rows import Picker, Row, StepRow, SynonymRow, VoteRow


class RuleTable(QWidget):
    LAYER = "INPUT"  # the parameter whose fields are listed
    FOLLOWS: tuple[str, ...] = ("INPUT", "PRESET")
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[str] | None = None  # the layer's, where it is known
        self.preset: str | None = None
        self._value: Any = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self.set_value(None)

    def value(self) -> Any:
        return self._value

    def set_value(self, value: Any) -> None:
        """A value that cannot be shown is kept, so that the run can say what is wrong with it."""
        self._value = value or None
        self._clear()
        try:
            self._show()
        except (FeatureIdentityError, ValueError, TypeError):
            self._clear()
            self._add_remark(tr("Not understood: {value}").format(value=value))
            self._add_button("/mActionUndo.svg", tr("Start again"), partial(self._replace, None))
        self.changed.emit()

    def follow(self, settings: OtherSettings) -> None:
        """Show the fields of the layer that is chosen in the dialog, from now on."""
        self._settings = settings
        settings.watch(self.FOLLOWS, self._follow_change)
        self._follow_change()

    def _follow_change(self, *_: Any) -> None:
        self._read(self._settings)
        self.set_value(self._value)

    def _read(self, settings: OtherSettings) -> None:
        self.fields = settings.fields(self.LAYER)
        self.preset = settings.preset() if "PRESET" in self.FOLLOWS else None

    def _show(self) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        while (item := self._grid.takeAt(0)) is not None:
            item.widget().hide()
            item.widget().deleteLater()

    def _replace(self, entries: list[Entry] | None) -> None:
        self.set_value(rule_values.written(entries) if entries else None)

    def _store(self, entries: list[Entry] | Entry | None) -> None:
        self._value = None if entries is None else rule_values.written(entries)
        self.changed.emit()

    def _next_line(self) -> int:
        lines = (self._grid.getItemPosition(index)[0] for index in range(self._grid.count()))
        return max(lines, default=-1) + 1

    def _add_remark(self, text: str) -> None:
        self._grid.addWidget(remark(text), self._next_line(), 0, 1, -1)

    def _add_button(self, icon: str, text: str, action: Any) -> None:
        button = tool_button(icon, text, action)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._grid.addWidget(button, self._next_line(), 0, 1, -1, Qt.AlignmentFlag.AlignLeft)


class _RowTable(RuleTable):
    rows: list[Row]

    def _entries(self) -> list[Entry]:
        return [row.entry() for row in self.rows]

    def _show_rows(self, rows: Iterable[Row]) -> None:
        self.rows = list(rows)
        for column, title in enumerate(self.rows[0].TITLES if self.rows else []):
            self._grid.addWidget(QLabel(title), 0, column)
        for line, row in enumerate(self.rows, start=1):
            remove = tool_button(
                "/symbologyRemove.svg", tr("Remove"), partial(self._remove, line - 1)
            )
            for column, cell in enumerate([*row.cells, remove]):
                self._grid.addWidget(cell, line, column)
            row.changed.connect(self._edited)

    def _edited(self) -> None:
        self._store(self._entries())

    def _remove(self, position: int) -> None:
        self._replace([entry for index, entry in enumerate(self._entries()) if index != position])

    def _unused_field(self, key: str) -> str:
        used = {entry.get(key) for entry in self._entries()} | {"fid"}
        return next((name for name in self.fields or [] if name not in used), "")


class VoteTable(_RowTable):
    FOLLOWS: tuple[str, ...] = ("INPUT", "PRESET", "SYNONYMS")
    _synonyms: tuple[str, ...] = ()

    def _read(self, settings: OtherSettings) -> None:
        super()._read(settings)
        with suppress(FeatureIdentityError):  # their own table says so
            self._synonyms = tuple(rule_values.synonyms(settings.value("SYNONYMS")))

    def _show(self) -> None:
        votes = rule_values.votes(self._value, self.fields or ())
        self._show_rows(VoteRow(vote, self.fields, self._synonyms) for vote in votes)
        if self.preset and not self._value:
            self._add_remark(tr("The preset brings its own votes."))
            return
        if not self.rows:
            self.without = Picker(
                {
                    "": tr("None: every field must be equal"),
                    "[]": tr("None: geometry alone decides"),
                }
            )
            self.without.choose("[]" if self._value else "")
            self.without.currentTextChanged.connect(self._edited)
            self._grid.addWidget(self.without, 0, 0, 1, -1)
        self._add_button("/symbologyAdd.svg", tr("Add a vote"), self.add)

    def _edited(self) -> None:
        self._store(self._entries() if self.rows or self.without.value() else None)

    def add(self) -> None:
        self._replace([*self._entries(), {"field": self._unused_field("field")}])


class MatchVoteTable(VoteTable):
    """Votes that help to link the features of two vintages."""

    LAYER, FOLLOWS = "CURRENT", ("CURRENT",)

    def _show(self) -> None:
        votes = rule_values.votes(self._value, self.fields or (), "MATCH_FIELDS")
        self._show_rows(VoteRow(vote, self.fields, ()) for vote in votes)
        self._add_button("/symbologyAdd.svg", tr("Add a vote"), self.add)


class SurvivorTable(_RowTable):
    """The last step, which is the identifier, has a line of its own."""

    def _show(self) -> None:
        steps = rule_values.steps(self._value, self.fields or ())
        self._last = steps.pop() if steps else {"prefer": CONTENT_HASH, "order": "asc"}
        self._show_rows(StepRow(step, self.fields) for step in steps)
        self._add_button("/symbologyAdd.svg", tr("Add a step"), self.add)
        unnamed = {CONTENT_HASH: tr("(none: name records by their content)")}
        if self.preset:
            unnamed[""] = tr("(as in the preset)")
        self.identifier = Picker.of_fields(self.fields, unnamed)
        self.identifier.choose(
            "" if self.preset and not self._value else str(self._last.get("prefer"))
        )
        self.identifier.currentTextChanged.connect(self._edited)
        line = self._next_line()
        self._grid.addWidget(QLabel(tr("Last, by the unique identifier")), line, 0)
        self._grid.addWidget(self.identifier, line, 1, 1, 2)

    def _entries(self) -> list[Entry]:
        last = self._last | {"prefer": self.identifier.value() or CONTENT_HASH}
        return [*super()._entries(), last]

    def _edited(self) -> None:
        self._store(self._entries() if self.rows or self.identifier.value() else None)

    def add(self) -> None:
        *steps, last = self._entries()
        self._replace([*steps, {"prefer": self._unused_field("prefer")}, last])


class SynonymTable(_RowTable):
    """A line for each group of words. Lines with one name make one list."""

    FOLLOWS = ()

    def _show(self) -> None:
        lists = rule_values.synonyms(self._value).items()
        self._show_rows(SynonymRow({"name": n, "words": w}) for n, groups in lists for w in groups)
        self._grid.setColumnStretch(1, 1)
        self._add_button("/symbologyAdd.svg", tr("Add synonyms"), self.add)

    def _edited(self) -> None:
        self._store(_lists(entry for entry in self._entries() if entry["words"]) or None)

    def _replace(self, entries: list[Entry] | None) -> None:
        self.set_value(rule_values.written(_lists(entries)) if entries else None)
        self._edited()

    def add(self) -> None:
        name = self._entries()[-1]["name"] if self.rows else "synonyms"
        self._replace([*self._entries(), {"name": name, "words": []}])


def _lists(entries: Iterable[Entry]) -> Entry:
    lists: Entry = {}
    for entry in entries:
        lists.setdefault(entry["name"], []).append(entry["words"])
    return lists


def remark(text: str, wraps: bool = True) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    font = label.font()
    font.setItalic(True)
    label.setFont(font)
    return label


def tool_button(icon: str, text: str, action: Any) -> QToolButton:
    button = QToolButton()
    button.setIcon(QgsApplication.getThemeIcon(icon))
    button.setText(text)
    button.setToolTip(text)
    button.clicked.connect(lambda: action())
    return button
