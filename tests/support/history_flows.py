"""From a folder of years to a feature's history, in the real QGIS window."""

from pathlib import Path

from qgis.core import QgsPointXY
from qgis.PyQt.QtCore import QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialogButtonBox,
    QDockWidget,
    QLineEdit,
)
from registers import plots
from reviewing import wait_until
from tables import ORIGIN
from window_flows import (
    Button,
    bar,
    button,
    canvas,
    crowd_the_right_side,
    dialog_of,
    press_run,
    project,
    shot,
    window,
)

from feature_identity.gui.history.opening import OpenDialog
from feature_identity.tools.layer_files import write_file


def add_folder(folder, register):
    """Fill in "Add vintages" with its own buttons, and run it."""
    dialog = dialog_of("addvintages")
    boxes = dialog.mainWidget().wrappers
    boxes["LAYERS"].wrappedWidget().findChild(QAbstractButton).click()
    add = button(dialog, "Add Directory…")
    with_answer(str(folder), add.click)
    shot("history-folder", dialog)
    add.parent().button(Button.Ok).click()
    boxes["REGISTER"].setParameterValue(str(register), dialog.processingContext())
    shot("history-dialog", dialog)
    return press_run(dialog)


def with_answer(path, ask):
    """Choose this path in the file dialog that `ask` opens."""

    def choose():
        box = QApplication.activeModalWidget().findChild(QLineEdit, "fileNameEdit")
        box.setText(path)
        QTest.keyClick(box, Qt.Key.Key_Return)

    QTimer.singleShot(200, choose)
    ask()


def open_history():
    button(bar(), "Open Its History…").click()
    offer = window.findChild(OpenDialog)
    shot("history-offer", offer)
    offer.findChild(QDialogButtonBox).button(Button.Open).click()
    wait_until(lambda: history_layer() is not None)
    QTest.qWait(200)


def history_layer():
    layers = project.mapLayers().values()
    return next((each for each in layers if each.temporalProperties().isActive()), None)


def history_panel():
    return window.findChild(QDockWidget, "FeatureIdentityHistoryPanel")


def click_map(point):
    pixel = canvas.getCoordinateTransform().transform(point)
    place = QPoint(round(pixel.x()), round(pixel.y()))
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=place)
    return history_panel().page.toPlainText().splitlines()


def years_played():
    controller = canvas.temporalController()
    return [
        controller.dateTimeRangeForFrameNumber(step).begin().date().year()
        for step in range(controller.totalFrameCount())
    ]


def folder_of_years():
    folder = Path("years").resolve()
    folder.mkdir()
    years = {
        2020: plots((0, 40), (40, 60), (60, 80), (80, 100), use=list("aaaa")),
        2021: plots((0, 20), (20, 40), (40, 60), (60, 80), (80, 100), use=list("aaaaa")),
        2022: plots((0, 20), (20, 40), (40, 60), (60, 80), (80, 100), use=list("baaaa")),
    }
    for year, layer in years.items():
        write_file(layer, folder / f"plots_{year}.gpkg")
    add_folder(folder, Path("plots.gpkg").resolve())
    crowd_the_right_side()
    open_history()
    seen = {"layers": [node.name() for node in project.layerTreeRoot().findLayers()]}
    seen["steps"] = years_played()
    seen["size"] = [window.width(), window.height()]
    seen["page"] = click_map(QgsPointXY(ORIGIN[0] + 10, ORIGIN[1] + 5))
    shot("history-plots")
    return seen


FLOWS = [folder_of_years]
