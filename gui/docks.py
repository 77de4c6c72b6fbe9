"""Putting a panel into the QGIS window without pushing the window off a small screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qgis.PyQt.QtCore import QCoreApplication, QEvent, Qt
from qgis.PyQt.QtWidgets import QDockWidget

RIGHT = Qt.DockWidgetArea.RightDockWidgetArea


def bring_up(window: Any, panel: Any) -> None:
    """A panel needs the window's whole height, so the docks above and below it become its tabs.

    One that is showing already, or that a person has moved elsewhere, is left as it is.
    """
    if panel.isUserVisible():
        return
    if window.dockWidgetArea(panel) == Qt.DockWidgetArea.NoDockWidgetArea:
        window.addDockWidget(RIGHT, panel)
    panel.show()
    docks = window.findChildren(QDockWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    column = [
        each
        for each in docks
        if each.isVisible() and not each.isFloating() and window.dockWidgetArea(each) == RIGHT
    ]
    if panel in column:
        for other in column:
            if other is not panel and other not in window.tabifiedDockWidgets(panel):
                window.tabifyDockWidget(panel, other)
    panel.setUserVisible(True)


@contextmanager
def keeping_size(window: Any) -> Iterator[None]:
    """Docks are stacked before they are tabbed, which makes the window grow. This undoes that."""
    size = window.size()
    yield
    QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    window.layout().activate()
    if window.size() != size:
        window.resize(size)
