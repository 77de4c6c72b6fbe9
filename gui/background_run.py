"""Running an algorithm in a task, for the review panel and the dialog's dry run."""

from typing import Any

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingFeedback
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..layers.translate_text import tr

# A task uses its run's context and feedback to the end, even if whoever started it is gone.
_running: set["BackgroundRun"] = set()


def abandon_all() -> None:
    """Cancel every run, and return once their tasks have ended. None of them calls back."""
    while _running:
        _running.pop().abandon()


class WindowFeedback(QgsProcessingFeedback):
    """By this class's name a run knows that a person started it."""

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
        # Processing's own modules are imported on use: QGIS may move them, and the rest must load.
        from processing.tools.dataobjects import createContext

        super().__init__()
        self._algorithm, self._parameters = algorithm, parameters
        self._feedback = WindowFeedback()
        self._context = createContext(self._feedback)
        self._task: Any = None

    def start(self) -> None:
        is_valid, fault = self._algorithm.checkParameterValues(self._parameters, self._context)
        if not is_valid:
            self.failed.emit(fault)
            return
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

    def _finish(self, is_done: bool, results: dict[str, Any]) -> None:
        from processing.gui.Postprocessing import handleAlgorithmResults

        self._task = None
        _running.discard(self)
        if not is_done:
            self.failed.emit("\n".join(self._feedback.errors) or tr("The run was cancelled."))
            return
        try:
            handleAlgorithmResults(self._algorithm, self._context, self._feedback, self._parameters)
        finally:  # else a layer that fails to load would leave the panel waiting for ever
            self.succeeded.emit(results, self._feedback.warnings)
