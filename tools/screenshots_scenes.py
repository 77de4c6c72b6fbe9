"""Runs inside the QGIS window, started by `screenshots.py`."""

import os
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import processing
from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.gui import QgsProcessingToolboxTreeView
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QFont, QImage, QPainter
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDialogButtonBox, QDockWidget, QPushButton, QToolBar

TOWN, IMAGES = Path(os.environ["TOWN"]), Path(os.environ["IMAGES"])
iface = utils.iface
window = iface.mainWindow()


def dock(name: str) -> Any:
    return window.findChild(QDockWidget, name)


def opened(name: str) -> str:
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(TOWN / f"{name}.gpkg"), name))
    QgsProject.instance().layerTreeRoot().findLayer(layer).setItemVisibilityChecked(False)
    QgsProject.instance().setCrs(layer.crs())
    return layer.id()


def palette(image: Any) -> list[int]:
    """256 colours, which make a file a third of the size: those whose absence would show most."""
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint32)
    colours, counts = np.unique(pixels, return_counts=True)
    channels = colours.view(np.uint8).reshape(-1, 4).astype(int)
    errors, chosen = np.full(len(colours), np.inf), [int(counts.argmax())]
    while len(chosen) < 256:
        errors = np.minimum(errors, ((channels - channels[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int((errors * counts).argmax()))
    return colours[chosen].tolist()


def save(name: str, *widgets: Any) -> None:
    """Side by side."""
    QTest.qWait(700)
    iface.mapCanvas().waitWhileRendering()
    QTest.qWait(300)
    parts = [widget.grab() for widget in widgets]
    whole = QImage(
        sum(part.width() for part in parts), parts[0].height(), QImage.Format.Format_RGB32
    )
    painter = QPainter(whole)
    for place, part in enumerate(parts):
        part.setDevicePixelRatio(1)  # else it is drawn a pixel smaller, and a row of text is cut
        painter.drawPixmap(sum(each.width() for each in parts[:place]), 0, part)
    painter.end()
    path = IMAGES / f"{name}.png"
    whole.convertToFormat(QImage.Format.Format_Indexed8, palette(whole)).save(str(path), quality=0)
    print(f"{path.name}: {path.stat().st_size // 1024} kB", file=sys.__stdout__, flush=True)


def run_dialog(name: str, algorithm: str, parameters: dict[str, Any]) -> Any:
    """Picture the dialog beside the toolbox, then run it. Gives the message bar's first button."""
    toolbox = dock("ProcessingToolbox")
    toolbox.show()
    window.resizeDocks([toolbox], [270], Qt.Orientation.Horizontal)
    tree = toolbox.findChild(QgsProcessingToolboxTreeView)
    for row in range(tree.model().rowCount()):
        if (index := tree.model().index(row, 0)).data() == "Feature Identity":
            tree.expandRecursively(index)
        else:
            tree.setRowHidden(row, index.parent(), True)
    dialog = processing.createAlgorithmDialog(f"featureidentity:{algorithm}", parameters)
    dialog.show()
    QTest.qWait(300)
    dialog.resize(920, toolbox.height())
    save(name, toolbox, dialog)
    toolbox.hide()
    dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
    for _ in range(600):
        QTest.qWait(100)
        if invitation := iface.messageBar().currentItem():
            print(invitation.text(), file=sys.__stdout__, flush=True)  # the manual quotes it
            dialog.close()
            return invitation.findChild(QPushButton)
    raise TimeoutError(f"{algorithm} did not end")


def save_map(name: str) -> None:
    window.resizeDocks([dock("Layers")], [330], Qt.Orientation.Horizontal)
    QTest.qWait(200)
    iface.mapCanvas().setExtent(iface.mapCanvas().fullExtent().buffered(15))
    iface.mapCanvas().refresh()
    save(name, window)


def scenes() -> None:
    font = QFont(QgsApplication.font().family(), 9)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    QgsApplication.setFont(font)
    window.resize(1200, 760)
    for bar in window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        bar.hide()
    dock("Browser").hide()
    iface.messageBar().clearWidgets()

    run_dialog("deduplicate-dialog", "deduplicate", {"INPUT": opened("addresses"), "PRESET": 0})
    save_map("duplicates-map")
    QgsProject.instance().clear()
    iface.messageBar().clearWidgets()

    vintages = {
        "PREVIOUS": opened("parcels_2024"),
        "CURRENT": opened("parcels_2025"),
        "FROM_VINTAGE": "2024",
        "TO_VINTAGE": "2025",
        "PREVIOUS_ID_FIELD": "parcel_no",
        "PRESET": 1,
    }
    review = run_dialog("match-vintages-dialog", "matchvintages", vintages)
    save_map("vintages-map")

    review.click()
    dock("Layers").hide()
    panel = dock("FeatureIdentityReviewPanel")
    panel.form.reviewer.clear()
    window.resizeDocks([panel], [560], Qt.Orientation.Horizontal)
    QTest.qWait(300)
    largest = max(panel.state.cases.open, key=lambda case: (len(case.members), case.case_id))
    panel.state.go_to(largest.case_id)
    save("panel", window)


def main() -> None:
    try:
        scenes()
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)  # closing the window would ask about the temporary layers


QTimer.singleShot(0, main)
