"""Puts the plugin's tables and boxes into Processing's dialog, batch table and model designer.

When Python asks QGIS for a wrapper or its widget, PyQGIS makes a second Python object for it and
marks the first as deleted, although Qt goes on calling the first. So that one is kept alive for as
long as Qt's object, and none of Qt's methods is called on it.
"""

from typing import Any

from qgis import gui
from qgis.core import Qgis
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsGui,
    QgsProcessingParameterWidgetFactoryInterface,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.common.dialog_layout import (
    BOXES,
    CODE,
    HEADINGS,
    LABEL,
    OWN_FIELDS,
    SWITCH,
    VINTAGE,
    widget_type,
)
from ...core.rules import rule_values
from ...layers.translate_text import tr
from .dry_run import DryRunButton
from .field_tables import PresetFieldTable, ReferenceFieldTable
from .following_boxes import CodeBox, LabelBox, VintageBox
from .heading_boxes import HeadingBox, HeadingsBox
from .other_settings import ModelStepSettings, OtherSettings
from .own_fields_box import OwnFieldsBox
from .preset_summary import PresetSummary
from .rule_tables import (
    MatchVoteTable,
    RuleTable,
    SurvivorTable,
    SynonymTable,
    VoteTable,
    tool_button,
)
from .switch_box import SwitchBox

_Kind = getattr(Qgis, "ProcessingMode", None) or gui.QgsProcessingGui.WidgetType  # before 3.44
_TABLES: dict[str, type[RuleTable]] = {
    "AGREEMENT": VoteTable,
    "MATCH_FIELDS": MatchVoteTable,
    "SURVIVOR": SurvivorTable,
    "PRESET_FIELDS": PresetFieldTable,
    "REFERENCE_FIELDS": ReferenceFieldTable,
    "SYNONYMS": SynonymTable,
}
_alive: dict[int, tuple[Any, Any]] = {}  # by `id`: each object, and a child that dies with Qt's


class Factories:
    """One for each table and box, registered with QGIS until `remove`."""

    def __init__(self) -> None:
        self._factories = [_Factory(name) for name in (*_TABLES, *BOXES)]
        for factory in self._factories:
            QgsGui.processingGuiRegistry().addParameterWidgetFactory(factory)

    def remove(self) -> None:
        while self._factories:
            QgsGui.processingGuiRegistry().removeParameterWidgetFactory(self._factories.pop())


class _Factory(QgsProcessingParameterWidgetFactoryInterface):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def parameterType(self) -> str:
        return widget_type(self._name)

    def createWidgetWrapper(self, parameter: Any, kind: Any) -> Any:
        return _kept_alive(_Wrapper(parameter, kind, self._name))

    # The designer asks the factory for text which model inputs fit, not this one.
    def compatibleParameterTypes(self) -> list[str]:
        return ["string"]

    def compatibleOutputTypes(self) -> list[str]:
        return ["outputString"]


class _Wrapper(QgsAbstractProcessingParameterWidgetWrapper):
    def __init__(self, parameter: Any, kind: Any, name: str) -> None:
        super().__init__(parameter, kind)
        self._kind, self._name, self._parameter = kind, name, parameter
        self._address = sip.unwrapinstance(self)

    def createWidget(self) -> QWidget:
        is_step = self._kind == _Kind.Modeler and self._name in _TABLES
        holder: Any = _ModelStepHolder() if is_step else QWidget()
        self._editor = self._new_editor()
        self._editor.setObjectName(self._parameter.name())
        self._editor.changed.connect(lambda: self._announce())
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._editor)
        return _kept_alive(holder)

    def _new_editor(self) -> Any:
        parameter = self._parameter
        if self._name == LABEL:
            return LabelBox(parameter.name())
        if self._name == VINTAGE:
            is_optional = parameter.flags() & Qgis.ProcessingParameterFlag.Optional
            return VintageBox(parameter.name(), bool(is_optional))
        if self._name == CODE:
            return CodeBox(parameter.parentLayerParameterName())
        if self._name == HEADINGS:
            box = HeadingsBox if parameter.allowMultiple() else HeadingBox
            return box(parameter.parentLayerParameterName())
        if self._name == SWITCH:
            return SwitchBox(in_model=self._kind == _Kind.Modeler)
        if self._name == OWN_FIELDS:
            return OwnFieldsBox()
        table = _TABLES[self._name]
        return _BatchCell(table, parameter.description()) if self._kind == _Kind.Batch else table()

    def postInitialize(self, wrappers: list[Any]) -> None:
        settings = OtherSettings(wrappers)
        self._editor.follow(settings)
        # Each job's dialog has one table of votes, which is the plugin's way into it.
        if isinstance(self._editor, VoteTable) and self._kind == _Kind.Standard:
            # Held here: the Python objects of their parents come and go.
            self._additions = [PresetSummary(settings)]
            if self._name == "AGREEMENT":
                self._additions.append(DryRunButton(settings))

    def setWidgetValue(self, value: Any, context: Any) -> None:
        self._editor.set_value(value)

    def widgetValue(self) -> Any:
        return self._editor.value()

    def _announce(self) -> None:
        if id(self) in _alive and not sip.isdeleted(_alive[id(self)][1]):
            wrapper = sip.wrapinstance(self._address, QgsAbstractProcessingParameterWidgetWrapper)
            wrapper.widgetValueHasChanged.emit(wrapper)


class _ModelStepHolder(QWidget):
    """The designer introduces no widgets to each other, so the table looks for them once shown."""

    _is_following = False

    def showEvent(self, event: Any) -> None:
        if not self._is_following:
            self._is_following = True
            self.findChild(RuleTable).follow(ModelStepSettings(self.window()))


class _BatchCell(QWidget):
    """A batch's row is one line high: it shows the text, and opens the table on request."""

    changed = pyqtSignal()

    def __init__(self, table: type[RuleTable], title: str) -> None:
        super().__init__()
        self._table, self._title = table, title
        self._settings = OtherSettings([])
        self._text = QLineEdit(textChanged=self.changed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._text)
        layout.addWidget(tool_button("/mActionOpenTable.svg", tr("Edit as a table"), self._open))

    def follow(self, settings: OtherSettings) -> None:
        self._settings = settings

    def value(self) -> str | None:
        return self._text.text() or None

    def set_value(self, value: Any) -> None:
        is_entries = isinstance(value, list | dict)
        self._text.setText(rule_values.written(value) if is_entries else str(value or ""))

    def _open(self) -> None:
        dialog, table = QDialog(self, windowTitle=self._title), self._table()
        table.set_value(self.value())
        table.follow(self._settings)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Ok | choices.Cancel)
        buttons.accepted.connect(lambda: self.set_value(table.value()))
        buttons.clicked.connect(dialog.accept)
        dialog.finished.connect(dialog.deleteLater)
        layout = QVBoxLayout(dialog)
        layout.addWidget(table)
        layout.addStretch()
        layout.addWidget(buttons)
        dialog.resize(45 * self.fontMetrics().height(), 18 * self.fontMetrics().height())
        dialog.open()


def _kept_alive(made: Any) -> Any:
    """No Python is connected to `destroyed`. The garbage collector may be what destroys a dialog,
    and it may have emptied the connected function by then, which crashes QGIS.
    """
    for key in [key for key, (_, child) in _alive.items() if sip.isdeleted(child)]:
        del _alive[key]
    _alive[id(made)] = made, QObject(made)
    return made
