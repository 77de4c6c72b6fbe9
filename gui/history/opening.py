"""Opening a register as one vintage and its history, and not as its many tables."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsDateTimeRange,
    QgsInterval,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)
from qgis.PyQt.QtCore import QDateTime, Qt, QTime
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDockWidget,
    QFormLayout,
    QLabel,
)

from ...core.data.number_wording import counted
from ...layers.translate_text import tr
from ...styling.temporal import START
from ..background_run import BackgroundRun
from .registers import MADE_FROM, Contents

Job = tuple[str, dict[str, str]]  # an algorithm, and its further parameters


class OpenDialog(QDialog):
    def __init__(self, contents: Contents, parent: Any) -> None:
        super().__init__(parent, windowTitle=tr("Open Register"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        labels = contents.labels
        span = labels[0] if len(labels) == 1 else tr("{} to {}").format(labels[0], labels[-1])
        about = tr("The register “{name}” holds {vintages}: {span}.").format(
            name=contents.name, vintages=counted(len(labels), "vintage"), span=span
        )
        self.wants_vintage = QCheckBox(tr("The features of the vintage"), checked=True)
        self.vintage = QComboBox()
        self.vintage.addItems(labels[::-1])
        self.wants_history = QCheckBox(tr("The history, to play in time"), checked=len(labels) > 1)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Open | choices.Cancel)
        form = QFormLayout(self)
        form.addRow(QLabel(about, textFormat=Qt.TextFormat.PlainText))
        form.addRow(self.wants_vintage, self.vintage)
        form.addRow(self.wants_history)
        form.addRow(buttons)
        self.wants_vintage.toggled.connect(self.vintage.setEnabled)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

    def jobs(self) -> list[Job]:
        """The runs that give the chosen layers, from the bottom one up."""
        vintage = [("extractvintage", {"VINTAGE": self.vintage.currentText()})]
        history: list[Job] = [("extracthistory", {})]
        return vintage * self.wants_vintage.isChecked() + history * self.wants_history.isChecked()


def extract(
    path: str, job: Job, done: Callable[[Any], None], failed: Callable[[str], None]
) -> None:
    """Run a job on a register in the background. `done` is given its layer, once that is loaded."""

    def loaded(results: dict[str, Any], _: list[str]) -> None:
        if layer := project.mapLayer(results["OUTPUT"]):
            layer.setCustomProperty(MADE_FROM, project.writePath(path))
            done(layer)

    (name, given), project = job, QgsProject.instance()
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"featureidentity:{name}")
    output = QgsProcessingOutputLayerDefinition(QgsProcessing.TEMPORARY_OUTPUT, project)
    run = BackgroundRun(algorithm, {"REGISTER": path, "OUTPUT": output, **given})
    run.failed.connect(failed)
    run.succeeded.connect(loaded)
    run.start(is_in_history=True)


def play(iface: Any, layers: list[Any]) -> None:
    """If the last of these layers is a history, set the temporal controller to its last step.

    The others are hidden, or today's features would show through in every year.
    """
    if not (layers and layers[-1].temporalProperties().isActive()):
        return
    *others, history = layers
    days = sorted(history.uniqueValues(history.fields().indexOf(START)))
    if not days:
        return
    for node in filter(None, map(QgsProject.instance().layerTreeRoot().findLayer, others)):
        node.setItemVisibilityChecked(False)
    gap, units = min((a.daysTo(b) for a, b in pairwise(days)), default=365), Qgis.TemporalUnit
    unit = units.Years if gap >= 365 else units.Months if gap >= 28 else units.Days
    step = QgsInterval(1, unit)
    first, last = (QDateTime(day, QTime(0, 0), Qt.TimeSpec.UTC) for day in (days[0], days[-1]))
    controller = iface.mapCanvas().temporalController()
    controller.setNavigationMode(Qgis.TemporalNavigationMode.Animated)
    # QGIS counts steps by an average year, so a whole last step would add an empty one.
    controller.setTemporalExtents(QgsDateTimeRange(first, last.addSecs(int(step.seconds() / 2))))
    controller.setFrameDuration(step)
    controller.skipToEnd()
    if dock := iface.mainWindow().findChild(QDockWidget, "Temporal Controller"):
        dock.show()
        height = 9 * dock.fontMetrics().height()  # its three rows, which leaves the map the rest
        iface.mainWindow().resizeDocks([dock], [height], Qt.Orientation.Vertical)
