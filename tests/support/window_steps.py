"""Runs inside the real QGIS window, for `test_window.py`, and writes down what it saw."""

import json
import os
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

import processing
from qgis import gui, utils
from qgis.core import QgsApplication, QgsFeature, QgsGeometry, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEvent, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget, QMenu, QPushButton

NAME = "feature_identity"


def panels():
    return utils.iface.mainWindow().findChildren(QDockWidget, "FeatureIdentityReviewPanel")


def traces():
    """What the plugin adds to the window."""
    QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    menus = [each.menu() for each in utils.iface.vectorMenu().actions()]
    return {
        "panels": len(panels()),
        "menus": sum(
            isinstance(menu, QMenu) and menu.title() == "Feature Identity" for menu in menus
        ),
        "tools": len(utils.iface.vectorToolBar().actions()),
        "drawn": len(utils.iface.mapCanvas().scene().items()),
    }


def review_from_the_message_bar():
    layer = QgsVectorLayer(
        "Point?crs=EPSG:25832&field=id:int&field=a:int&field=b:int", "flats", "memory"
    )
    for number in range(6):
        feature = QgsFeature(layer.fields())
        feature.setAttributes([number, number // 2, number % 2])
        feature.setGeometry(QgsGeometry.fromWkt(f"POINT({500_000 + number // 2 * 50} 5500000)"))
        layer.dataProvider().addFeature(feature)
    QgsProject.instance().addMapLayer(layer)
    rule = {"RADIUS": 1, "AGREEMENT": "a;b", "REVIEW_SCORE": 1, "SURVIVOR": "id"}
    sinks = {"OUTPUT": "TEMPORARY_OUTPUT", "REVIEW": "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults("featureidentity:deduplicate", {"INPUT": layer} | rule | sinks)
    utils.iface.messageBar().currentItem().findChild(QPushButton).click()
    return panels()[0]


def steps(seen):
    utils.unloadPlugin(NAME)
    seen["bare"] = traces()
    del gui.QgsProcessingAlgorithmDialogBase  # QGIS 4.2 has renamed it
    utils.loadPlugin(NAME)
    utils.startPlugin(NAME)

    window = utils.iface.mainWindow()
    window.findChild(QDockWidget, "ProcessingToolbox").show()
    window.resize(1366, 700)
    QTest.qWait(100)
    height = window.height()
    panel = review_from_the_message_bar()
    window.activateWindow()
    QTest.qWait(100)
    seen["heights"] = [height, window.height()]
    QTest.keyClicks(panel.form.members, "sl")
    seen["left"] = panel.form.left.text()
    seen["snapping"] = QgsProject.instance().snappingConfig().enabled()
    panel.form.run.click()
    while panel.run_bar.is_running:
        QTest.qWait(20)
    seen["groups"] = {
        g.name(): g.isVisible() for g in QgsProject.instance().layerTreeRoot().findGroups()
    }
    seen["listed_after_run"] = panel.form.cases.model().rowCount()
    panel.form.dialog.click()
    offered = panel.run_bar.dialog.createProcessingParameters()
    seen["dialog"] = [offered["RADIUS"], "DECISIONS" in offered and bool(offered["DECISIONS"])]

    panel.form.run.click()  # unloaded with the panel open, a dialog showing and a job running
    utils.unloadPlugin(NAME)
    QTest.qWait(300)
    seen["unloaded"] = traces()
    seen["modules_left"] = [
        name
        for name, each in sys.modules.items()
        if name.startswith(NAME) and each.__package__ != name
    ]
    utils.loadPlugin(NAME)
    utils.startPlugin(NAME)
    seen["left_after_reload"] = review_from_the_message_bar().form.left.text()


@contextmanager
def noting(seen):
    try:
        yield
    except Exception:
        seen["errors"].append(traceback.format_exc())
    Path(os.environ["SEEN"]).write_text(json.dumps(seen))  # what a crash or a hang came after


def main():
    """FLOWS may name some of `window_flows.py` to run alone, and THEME a theme of QGIS."""
    seen = {"errors": []}
    sys.excepthook = lambda *error: seen["errors"].append(
        "".join(traceback.format_exception(*error))
    )
    if theme := os.environ.get("THEME"):
        QgsApplication.setUITheme(theme)
    wanted = os.environ.get("FLOWS", "").split()
    with noting(seen):
        if not wanted:
            steps(seen)
        # Only now, since the plugin has been loaded anew.
        sys.path.append(os.environ["SUPPORT"])
        import history_flows
        import window_flows

        for flow in window_flows.FLOWS + history_flows.FLOWS:
            if flow.__name__ in wanted or not wanted:
                with noting(seen):
                    window_flows.start_afresh()
                    seen[flow.__name__] = flow()
        window_flows.start_afresh()
    QgsProject.instance().clear()  # or QGIS asks about temporary layers, and waits for ever
    QgsProject.instance().setDirty(False)
    utils.iface.actionExit().trigger()


QTimer.singleShot(0, main)
