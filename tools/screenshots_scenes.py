"""Runs inside the QGIS window, started by `screenshots.py`."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import processing
from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QFont, QImage
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QPushButton, QToolBar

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


def save(name: str, widget: Any) -> None:
    QTest.qWait(700)
    iface.mapCanvas().waitWhileRendering()
    QTest.qWait(300)
    whole = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    path = IMAGES / f"{name}.png"
    whole.convertToFormat(QImage.Format.Format_Indexed8, palette(whole)).save(str(path), quality=0)
    print(f"{path.name}: {path.stat().st_size // 1024} kB", file=sys.__stdout__, flush=True)


def button(parent: Any, title: str) -> Any:
    return next(b for b in parent.findChildren(QPushButton) if b.text().replace("&", "") == title)


def wait_until(condition: Callable[[], Any]) -> None:
    for _ in range(1200):
        if condition():
            return
        QTest.qWait(100)
    raise TimeoutError


def bar() -> Any:
    """The plugin's message. QGIS's own notice of a long task may lie over it."""
    for item in iface.messageBar().items():
        if item.title() == "Task complete":
            iface.messageBar().popWidget(item)
    return iface.messageBar().currentItem()


def run_dialog(algorithm: str, picture: str = "", **parameters: Any) -> None:
    """What is not given is as the dialog opens with it."""
    dialog = processing.createAlgorithmDialog(f"featureidentity:{algorithm}", parameters)
    dialog.show()
    QTest.qWait(300)
    dialog.resize(920, 640)
    if picture:
        save(picture, dialog)
    ended = []
    dialog.algorithmFinished.connect(lambda *_: ended.append(True))
    button(dialog, "Run").click()
    wait_until(lambda: ended)
    dialog.close()
    print(bar().text(), file=sys.__stdout__, flush=True)  # the manual quotes it


def save_map(name: str) -> None:
    window.resizeDocks([dock("Layers")], [330], Qt.Orientation.Horizontal)
    QTest.qWait(200)
    iface.mapCanvas().setExtent(iface.mapCanvas().fullExtent().buffered(15))
    iface.mapCanvas().refresh()
    save(name, window)


def save_panel(name: str) -> None:
    """On its largest case."""
    button(bar(), "Review Cases").click()
    dock("Layers").hide()
    panel = dock("FeatureIdentityReviewPanel")
    panel.form.reviewer.clear()
    window.resizeDocks([panel], [560], Qt.Orientation.Horizontal)
    QTest.qWait(300)
    largest = max(panel.state.cases.open, key=lambda case: (len(case.members), case.case_id))
    panel.state.go_to(largest.case_id)
    save(name, window)
    panel.hide()


def duplicates() -> None:
    opened("addresses")
    run_dialog("deduplicate", "deduplicate-dialog", PRESET=0)
    save_map("duplicates-map")


def vintages() -> None:
    opened("parcels_2024")
    opened("parcels_2025")
    run_dialog("matchvintages", "match-vintages-dialog")
    save_map("vintages-map")
    save_panel("panel")


def statistics() -> None:
    opened("wards_2024")
    opened("wards_2025")
    run_dialog("movestatistics", SUM_FIELDS=["residents"], WEIGHT_LAYER=opened("addresses"))
    save_map("statistics-map")


def history() -> None:
    """Of a parcel that came from a split."""
    years = [str(TOWN / f"parcels_{year}.gpkg") for year in (2024, 2025)]
    run_dialog("addvintages", LAYERS=years, REGISTER=str(TOWN / "parcels.gpkg"))
    button(bar(), "Open Its History…").click()
    button(QApplication.activeModalWidget(), "Open").click()
    layers = QgsProject.instance().mapLayers
    wait_until(lambda: any(each.temporalProperties().isActive() for each in layers().values()))
    dock("Layers").hide()
    QTest.qWait(500)
    layer = next(each for each in layers().values() if each.temporalProperties().isActive())
    centre = next(layer.getFeatures("event = 'split'")).geometry().centroid().asPoint()
    canvas = iface.mapCanvas()
    canvas.setExtent(QgsRectangle.fromCenterAndSize(centre, 150, 100))
    pixel = canvas.getCoordinateTransform().transform(centre).toQPointF().toPoint()
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=pixel)
    path = dock("FeatureIdentityHistoryPanel").register.lineEdit()
    path.blockSignals(True)
    path.setText("parcels.gpkg")  # without the temporary folder
    save("history", window)


def scenes() -> None:
    font = QFont(QgsApplication.font().family(), 9)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    QgsApplication.setFont(font)
    window.resize(1200, 760)
    for tools in window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        tools.hide()
    dock("Browser").hide()
    for scene in (duplicates, vintages, statistics, history):
        QgsProject.instance().clear()
        iface.messageBar().clearWidgets()
        dock("Layers").show()
        scene()


def main() -> None:
    try:
        scenes()
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)  # closing the window would ask about the temporary layers


QTimer.singleShot(0, main)
