"""Asking a person, on behalf of a run that waits in its task, whether to commit."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

from qgis.PyQt.QtCore import QObject, Qt, QThread, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QMessageBox

from ..algorithms.common.window_runs import Reply
from ..algorithms.provider import NAME

_Button = QMessageBox.StandardButton
_REPLIES = {
    _Button.Yes: Reply.YES,
    _Button.YesToAll: Reply.YES_TO_ALL,
    _Button.NoToAll: Reply.NO_TO_ALL,
}


class CommitQuestion(QObject):
    """It lives on the main thread, where the box is made, shown and destroyed."""

    _asked = pyqtSignal(str, str, bool, object)

    def __init__(self, window: Any) -> None:
        super().__init__()
        self._window = window
        self._is_closed = False
        self._asked.connect(self._show)

    def ask(
        self, question: str, details: str, is_batch: bool, is_cancelled: Callable[[], bool]
    ) -> Reply:
        """From any thread. Cancelling the run, or unloading the plugin, is a no."""
        answer: Future[Reply] = Future()
        self._asked.emit(question, details, is_batch, answer)
        while not answer.done() and not is_cancelled() and not self._is_closed:
            if QThread.currentThread() is QApplication.instance().thread():
                QApplication.processEvents()
            wait([answer], 0.02)
        return Reply.NO if answer.cancel() else answer.result()

    def close(self) -> None:
        self._is_closed = True

    def _show(self, question: str, details: str, is_batch: bool, answer: Future[Reply]) -> None:
        parent = QApplication.activeModalWidget() or self._window
        box = QMessageBox(QMessageBox.Icon.Question, NAME, "", _Button.Yes | _Button.No, parent)
        if is_batch:
            box.addButton(_Button.YesToAll)
            box.addButton(_Button.NoToAll)
        box.setEscapeButton(_Button.No)
        box.setObjectName("FeatureIdentityCommitQuestion")
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(question)
        box.setDetailedText(details)
        box.setDefaultButton(_Button.No)
        box.finished.connect(lambda _: _give(answer, box.standardButton(box.clickedButton())))
        QTimer(box, timeout=lambda: answer.cancelled() and box.close()).start(100)
        box.show()


def _give(answer: Future[Reply], button: Any) -> None:
    with suppress(InvalidStateError):  # the run has stopped waiting
        answer.set_result(_REPLIES.get(button, Reply.NO))
