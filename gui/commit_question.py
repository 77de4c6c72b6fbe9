"""Asking a person, on behalf of a run that waits in its task, whether to commit."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from typing import Any

from qgis.PyQt.QtCore import QObject, Qt, QThread, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QMessageBox

from ..algorithms.provider import NAME

_Button = QMessageBox.StandardButton


class CommitQuestion(QObject):
    """It lives on the main thread, where the box is made, shown and destroyed."""

    _asked = pyqtSignal(str, str, object)

    def __init__(self, window: Any) -> None:
        super().__init__()
        self._window = window
        self._is_closed = False
        self._asked.connect(self._show)

    def ask(self, question: str, details: str, is_cancelled: Callable[[], bool]) -> bool:
        """From any thread. Cancelling the run, or unloading the plugin, is a no."""
        answer: Future[bool] = Future()
        self._asked.emit(question, details, answer)
        while not answer.done() and not is_cancelled() and not self._is_closed:
            if QThread.currentThread() is QApplication.instance().thread():
                QApplication.processEvents()
            wait([answer], 0.02)
        return not answer.cancel() and answer.result()

    def close(self) -> None:
        self._is_closed = True

    def _show(self, question: str, details: str, answer: Future[bool]) -> None:
        parent = QApplication.activeModalWidget() or self._window
        box = QMessageBox(QMessageBox.Icon.Question, NAME, "", _Button.Yes | _Button.No, parent)
        box.setObjectName("FeatureIdentityCommitQuestion")
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(question)
        box.setDetailedText(details)
        box.setDefaultButton(_Button.No)
        box.finished.connect(partial(_give, answer))
        QTimer(box, timeout=lambda: answer.cancelled() and box.close()).start(100)
        box.show()


def _give(answer: Future[bool], button: int) -> None:
    with suppress(InvalidStateError):  # the run has stopped waiting
        answer.set_result(button == _Button.Yes)
