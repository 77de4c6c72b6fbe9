"""Puts the rule's tables into Processing's dialogs."""

from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameters,
    QgsProject,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsGui,
    QgsProcessingGui,
)
from qgis.PyQt.QtWidgets import QWidget

from ...algorithms.common.rule_parameters import WORDS
from .rule_tables import PresetFieldTable, RuleTable, SurvivorTable, VoteTable

_TABLES: dict[str, type[RuleTable]] = {
    "AGREEMENT": VoteTable,
    "SURVIVOR": SurvivorTable,
    "PRESET_FIELDS": PresetFieldTable,
}


class _Wrapper(QgsAbstractProcessingParameterWidgetWrapper):
    def createWidget(self) -> QWidget:
        self.table = _TABLES[self.parameterDefinition().name()]()
        self.table.set_value(None)
        self.table.changed.connect(self._announce)
        self._fields: list[str] | None = None
        self._preset: str | None = None
        return self.table

    def createWrappedWidget(self, context: Any) -> QWidget:
        # PyQGIS's own frees the Python half of the widget that it returns, which Qt goes on using.
        return self.createWidget()

    def wrappedWidget(self) -> QWidget:
        return self.table

    def postInitialize(self, wrappers: list[Any]) -> None:
        super().postInitialize(wrappers)
        for wrapper in wrappers:
            name = wrapper.parameterDefinition().name()
            if follow := {"INPUT": self._follow_layer, "PRESET": self._follow_preset}.get(name):
                follow(wrapper)
                wrapper.widgetValueHasChanged.connect(follow)

    def setWidgetValue(self, value: Any, context: Any) -> None:
        self.table.set_value(value)

    def widgetValue(self) -> Any:
        return self.table.value()

    def _announce(self) -> None:
        self.widgetValueHasChanged.emit(self)

    def _follow_layer(self, wrapper: Any) -> None:
        value = wrapper.parameterValue()
        if isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        layer = QgsProcessingParameters.parameterAsVectorLayer(
            wrapper.parameterDefinition(), value, context
        )
        self._fields = None if layer is None else layer.fields().names()
        self.table.set_context(self._fields, self._preset)

    def _follow_preset(self, wrapper: Any) -> None:
        self._preset = dict(enumerate(WORDS["PRESET"])).get(wrapper.parameterValue())
        self.table.set_context(self._fields, self._preset)


class RuleWidget:
    """What Processing calls for a widget. Models and batches, which know no layer, get text."""

    def __new__(cls, parameter: Any, dialog: Any, row: int = 0, column: int = 0) -> Any:
        registry = QgsGui.processingGuiRegistry()
        if type(dialog).__name__ == "ModelerParametersDialog":
            return registry.createModelerParameterWidget(
                dialog.model, dialog.childId, parameter, dialog.context
            )
        if type(dialog).__name__ == "BatchAlgorithmDialog":
            return registry.createParameterWidgetWrapper(
                parameter, QgsProcessingGui.WidgetType.Batch
            )
        return _Wrapper(parameter)
