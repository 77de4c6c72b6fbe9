"""Running an algorithm in a task, for the review panel and the dialog's dry run."""

from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
)
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..algorithms.common.window_runs import PersonsFeedback
from ..layers.translate_text import tr

# A task uses its run's context and feedback to the end, even if whoever started it is gone.
_running: set["BackgroundRun"] = set()


def abandon_all() -> None:
    """Cancel every run, and return once their tasks have ended. None of them calls back."""
    while _running:
        _running.pop().abandon()


class WindowFeedback(PersonsFeedback):
    """It keeps what the run said, since there is no dialog with a log."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error.strip())
        super().reportError(error, fatalError)

    def pushWarning(self, warning: str) -> None:
        self.warnings.append(warning)
        super().pushWarning(warning)


class BackgroundRun(QObject):
    """One run in the background, whose layers load as they would from the dialog."""

    progressed = pyqtSignal(float)
    succeeded = pyqtSignal(dict, list)  # the results and the warnings
    failed = pyqtSignal(str)

    def __init__(self, algorithm: Any, parameters: dict[str, Any]) -> None:
        super().__init__()
        self._algorithm, self._parameters = algorithm, parameters
        self._feedback = WindowFeedback()
        self._context = QgsProcessingContext()
        self._context.setProject(QgsProject.instance())
        self._context.setFeedback(self._feedback)
        self._task: Any = None
        self._in_history: tuple[int, dict[str, Any]] | None = None

    @property
    def refusal(self) -> str:
        """Why the run failed, as a script would be told."""
        return self._feedback.refusal

    def start(self, is_in_history: bool = False) -> None:
        """With `is_in_history`, Processing's history lists the run, and can repeat it."""
        is_valid, fault = self._algorithm.checkParameterValues(self._parameters, self._context)
        if not is_valid:
            self.failed.emit(fault)
            return
        if is_in_history:
            self._add_to_history()
        task = QgsProcessingAlgRunnerTask(
            self._algorithm, self._parameters, self._context, self._feedback
        )
        if task.isCanceled():  # it failed while preparing
            self._finish(False, {})
            return
        self._task = task
        _running.add(self)
        task.progressChanged.connect(self.progressed)
        task.executed.connect(self._finish)
        QgsApplication.taskManager().addTask(task)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def abandon(self) -> None:
        """Returns once the task no longer uses this object's context and feedback."""
        if self._task:
            self._task.executed.disconnect(self._finish)
            self._task.cancel()
            self._task.waitForFinished(0)  # however long it takes
        self._task = None
        _running.discard(self)

    def _add_to_history(self) -> None:
        algorithm, given = self._algorithm, (self._parameters, self._context)
        entry = {
            "algorithm_id": algorithm.id(),
            "parameters": algorithm.asMap(*given),
            "python_command": algorithm.asPythonCommand(*given),
        }
        command, has_command = algorithm.asQgisProcessCommand(*given)
        if has_command:
            entry["process_command"] = command
        self._in_history = QgsGui.historyProviderRegistry().addEntry("processing", entry)[0], entry

    def _finish(self, is_done: bool, results: dict[str, Any]) -> None:
        if self._in_history:
            number, entry = self._in_history
            ending = {"results": results, "log": self._feedback.htmlLog()}
            QgsGui.historyProviderRegistry().updateEntry(number, entry | ending)
        self._task = None
        _running.discard(self)
        if not is_done:
            self.failed.emit("\n".join(self._feedback.errors) or tr("The run was cancelled."))
            return
        try:
            _load_layers(self._context, self._feedback)
        finally:  # else a layer that fails to load would leave the panel waiting for ever
            self.succeeded.emit(results, self._feedback.warnings)


def _load_layers(context: Any, feedback: Any) -> None:
    """As Processing's dialog does. Its own function for that is no part of QGIS's stable API."""
    project, loaded = context.project(), []
    root, wanted = project.layerTreeRoot(), context.layersToLoadOnCompletion().items()
    for source, details in sorted(wanted, key=lambda each: each[1].layerSortKey):
        if (layer := QgsProcessingUtils.mapLayerFromString(source, context)) is None:
            feedback.pushWarning(tr("“{}” was written, but did not load.").format(details.name))
            continue
        if context.temporaryLayerStore().takeMapLayer(layer) is not None:
            details.setOutputLayerName(layer)
            name = details.groupName
            group = root.findGroup(name) if name else root
            group = root.insertGroup(0, name) if group is None else group
            group.insertLayer(0, project.addMapLayer(layer, False))
        loaded.append((layer, details))
    for layer, details in loaded:
        if details.postProcessor():
            details.postProcessor().postProcessLayer(layer, context, feedback)
