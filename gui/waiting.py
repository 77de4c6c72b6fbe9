"""Long work that has to stay on the main thread, done so that the window goes on answering."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QApplication, QProgressDialog

from ..layers.translate_text import tr

PATIENCE, PAUSE = 0.15, 0.05  # seconds until the progress shows, and between its updates
Item = TypeVar("Item")
_current: list["_Wait"] = []


class StoppedError(Exception):
    """The person pressed Cancel."""


class _Progress(QProgressDialog):
    def reject(self) -> None:
        """Escape would close it, and let the person click while the work goes on."""

    def closeEvent(self, event: Any) -> None:
        event.ignore()


class _Wait:
    def __init__(self, parent: Any) -> None:
        self._parent, self._due = parent, time.monotonic() + PATIENCE
        self.dialog: Any = None

    def show(self, title: str, share: float, can_stop: bool) -> None:
        if time.monotonic() < self._due:
            return
        if self.dialog is None:
            self.dialog = _Progress(self._parent, autoReset=False, windowTitle=tr("Please Wait"))
            self.dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
        if self.dialog.labelText() != title:
            self.dialog.setLabelText(title)
            self.dialog.setCancelButtonText(tr("Cancel") if can_stop else None)
        self.dialog.show()
        self.dialog.setValue(int(100 * share))
        QApplication.processEvents()
        self._due = time.monotonic() + PAUSE
        if can_stop and self.dialog.wasCanceled():
            raise StoppedError


@contextmanager
def waiting(parent: Any) -> Iterator[None]:
    """If the block takes long, its progress is shown over the window."""
    _current.append(wait := _Wait(parent))
    try:
        yield
    finally:
        _current.pop()
        if wait.dialog is not None:
            wait.dialog.hide()
            wait.dialog.deleteLater()


def show_progress(title: str, share: float, can_stop: bool = False) -> None:
    """Now and then, pause for the window to be drawn. It may raise `StoppedError`."""
    if _current:
        _current[-1].show(title, share, can_stop)


def in_turn(items: Collection[Item], title: str, can_stop: bool = False) -> Iterator[Item]:
    """The items, with a call of `show_progress` between them."""
    for done, item in enumerate(items):
        if done:
            show_progress(title, done / len(items), can_stop)
        yield item
