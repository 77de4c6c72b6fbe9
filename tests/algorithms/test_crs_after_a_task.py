"""QGIS forgets what a CRS means once the thread that first made it has ended."""

from dataclasses import replace

from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop
from qgis.PyQt.QtTest import QTest
from running import TEMPORARY, Feedback
from samples import addresses

from feature_identity.gui.save_layers import move_to_file
from feature_identity.tools.layer_files import write_file

CRS = "EPSG:3006"


def test_a_temporary_result_keeps_its_crs_once_the_task_has_long_ended(provider, tmp_path):
    rows = addresses()
    path = write_file(replace(rows, geometry=replace(rows.geometry, crs=CRS)), tmp_path / "a.gpkg")
    QgsCoordinateReferenceSystem.invalidateCache()  # as in a new session
    pool = QgsApplication.taskManager().threadPool()
    pool.waitForDone()
    pool.setExpiryTimeout(1)  # in place of QGIS's half minute
    provider.load()

    context, feedback, loop, results = QgsProcessingContext(), Feedback(), QEventLoop(), {}
    context.setProject(QgsProject.instance())
    given = {"INPUT": path, "OUTPUT": TEMPORARY}
    task = QgsProcessingAlgRunnerTask(provider.algorithm("deduplicate"), given, context, feedback)
    task.executed.connect(lambda _, found: (results.update(found), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    layer = context.takeResultLayer(results["OUTPUT"])
    QTest.qWait(200)

    move_to_file({"result": layer}, tmp_path / "saved.gpkg")
    assert QgsVectorLayer(str(tmp_path / "saved.gpkg")).crs().authid() == CRS
