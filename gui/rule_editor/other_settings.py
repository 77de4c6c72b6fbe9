"""The other settings of the dialog that a table is in, such as the layer whose fields it lists."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameters,
    QgsProject,
)
from qgis.gui import QgsProcessingModelerParameterWidget
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QComboBox, QWidget

from ...algorithms.parameters.deduplicate import WORDS
from ..layer_values import content_fields, field_names, first_rows, sheet_rows


class OtherSettings:
    """Of a dialog, or of one row of a batch. A setting that the dialog lacks is None."""

    def __init__(self, widgets: list[Any]) -> None:
        # Weakly: the dialog owns them, and one of them owns the table that holds this.
        self.widgets = WeakValueDictionary({w.parameterDefinition().name(): w for w in widgets})
        # Where C++ owns them, nothing else keeps their Python objects.
        self._kept = [each for each in widgets if not sip.ispyowned(each)]

    def value(self, name: str) -> Any:
        return self.widgets[name].parameterValue() if name in self.widgets else None

    def watch(self, names: tuple[str, ...], changed: Callable[..., None]) -> None:
        for name in set(self.widgets) & set(names):
            self.widgets[name].widgetValueHasChanged.connect(changed)

    def layer(self, name: str) -> Any:
        if isinstance(value := self.value(name), QgsProcessingFeatureSourceDefinition):
            value = value.source
        if not value:
            return None
        # A file that is not in the project is opened into the context, and lasts as long.
        self._context = QgsProcessingContext()
        self._context.setProject(QgsProject.instance())
        definition = self.widgets[name].parameterDefinition()
        return QgsProcessingParameters.parameterAsVectorLayer(definition, value, self._context)

    def fields(self, name: str) -> list[str] | None:
        layer = self.layer(name)
        return list(self.first_rows(name, 0)) or None if layer is None else field_names(layer)

    def first_rows(self, name: str, count: int) -> dict[str, list[str]]:
        """Of a layer, or of a text file that QGIS cannot open. Empty where there is neither."""
        if (layer := self.layer(name)) is not None:
            return first_rows(layer, count)
        path = self.value(name)
        return (isinstance(path, str) and sheet_rows(path, count)) or {}

    def content_fields(self, name: str) -> list[str]:
        layer = self.layer(name)
        return [] if layer is None else content_fields(layer)

    def may_have(self, name: str) -> bool:
        """Whether the run can have a value for this setting."""
        return bool(self.value(name))

    def preset(self) -> str | None:
        """The name of the preset for duplicates."""
        value = self.value("PRESET")
        return dict(enumerate(WORDS["PRESET"])).get(value) if isinstance(value, int) else None


class ModelStepSettings(OtherSettings):
    """Of a step in the model designer, where only those that are fixed values are known."""

    def __init__(self, window: Any) -> None:
        super().__init__(window.findChildren(QgsProcessingModelerParameterWidget))

    def value(self, name: str) -> Any:
        source: Any = self.widgets[name].value() if name in self.widgets else None
        fixed = Qgis.ProcessingModelChildParameterSource.StaticValue
        return (
            source.staticValue() if hasattr(source, "source") and source.source() == fixed else None
        )

    def may_have(self, name: str) -> bool:
        return name in self.widgets

    def watch(self, names: tuple[str, ...], changed: Callable[..., None]) -> None:
        for name in set(self.widgets) & set(names):
            if table := self.widgets[name].findChild(QWidget, name):  # one of the plugin's
                table.changed.connect(changed)
            for choice in self.widgets[name].findChildren(QComboBox):
                choice.currentIndexChanged.connect(changed)
