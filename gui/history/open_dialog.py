"""What is offered on opening a register: one vintage and the history, and not its many tables."""

from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication, QgsProcessing, QgsProcessingOutputLayerDefinition, QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLabel

from ...core.data.number_wording import counted
from ...layers.translate_text import tr
from ..background_run import BackgroundRun
from .registers import MADE_FROM, contents_of

_Job = tuple[str, dict[str, str]]  # an algorithm, and its further parameters


class OpenDialog(QDialog):
    """Accepted, it adds the chosen layers. `failed` is called with the reason if one is missing."""

    def __init__(self, path: str, failed: Callable[[str], None], parent: Any) -> None:
        contents = contents_of(path)
        super().__init__(parent, windowTitle=tr("Open Register"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._path, self._failed = path, failed
        labels = contents.labels
        span = labels[0] if len(labels) == 1 else tr("{} to {}").format(labels[0], labels[-1])
        about = tr("The register of “{name}” holds {vintages}: {span}.").format(
            name=contents.name, vintages=counted(len(labels), "vintage"), span=span
        )
        self.wants_vintage = QCheckBox(tr("The features of the vintage"), checked=True)
        self.vintage = QComboBox()
        self.vintage.addItems(labels[::-1])
        self.wants_history = QCheckBox(tr("The history, to play in time"), checked=True)
        choices = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(choices.Open | choices.Cancel)
        form = QFormLayout(self)
        form.addRow(QLabel(about, textFormat=Qt.TextFormat.PlainText))
        form.addRow(self.wants_vintage, self.vintage)
        form.addRow(self.wants_history)
        form.addRow(self.buttons)
        self.wants_vintage.toggled.connect(self.vintage.setEnabled)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.accepted.connect(self._add_layers)

    def _add_layers(self) -> None:
        jobs: list[_Job] = []
        if self.wants_history.isChecked():
            jobs.append(("extracthistory", {}))
        if self.wants_vintage.isChecked():
            jobs.append(("extractvintage", {"VINTAGE": self.vintage.currentText()}))
        _extract(self._path, jobs, self._failed)


def _extract(path: str, jobs: list[_Job], failed: Callable[[str], None]) -> None:
    """Run these in turn, so that the last one's layer lies on top."""

    def loaded(results: dict[str, Any], _: list[str]) -> None:
        if layer := project.mapLayer(results["OUTPUT"]):
            layer.setCustomProperty(MADE_FROM, project.writePath(path))
        _extract(path, jobs[1:], failed)

    if not jobs:
        return
    (name, given), project = jobs[0], QgsProject.instance()
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"featureidentity:{name}")
    output = QgsProcessingOutputLayerDefinition(QgsProcessing.TEMPORARY_OUTPUT, project)
    run = BackgroundRun(algorithm, {"REGISTER": path, "OUTPUT": output, **given})
    run.failed.connect(failed)
    run.succeeded.connect(loaded)
    run.start(is_in_history=True)
