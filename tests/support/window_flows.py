"""What a person does in the real QGIS window, one flow to a function. See `window_steps.py`.

Each returns what it saw. With SHOTS set to a folder, each also leaves pictures there.
"""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import processing
from processing.gui import Postprocessing
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsGeometry,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import QObject, QPoint, Qt, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices, QPainter
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QDockWidget,
    QFileDialog,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
)
from reviewing import RULE, VINTAGES, Steward, added, addresses, cells, plots, wait_until
from running import file_layer
from tables import box, point, table

from feature_identity.benchmarks.accuracy_review import keys_to_clear, lasting_codes
from feature_identity.gui.review.alike_cases import AlikeDialog
from feature_identity.gui.rule_editor.preset_summary import PresetSummary
from feature_identity.styling.layer_group import siblings
from feature_identity.tools.layer_files import read_layer

iface = Postprocessing.iface = utils.iface
window, canvas, project = iface.mainWindow(), iface.mapCanvas(), QgsProject.instance()
CHECKOUT = Path(__file__).resolve().parents[2]
DATA = CHECKOUT.parent / "shared" / "data"
Button = QDialogButtonBox.StandardButton


def shot(name, *dialogs):
    """The window at 1366 by 768, with these dialogs over it."""
    if folder := os.environ.get("SHOTS"):
        QTest.qWait(400)
        canvas.waitWhileRendering()
        QTest.qWait(200)
        picture = window.grab()
        painter = QPainter(picture)
        for dialog in dialogs:
            painter.drawPixmap(window.rect().center() - dialog.rect().center(), dialog.grab())
        painter.end()
        picture.save(f"{folder}/{name}.png")


def start_afresh():
    for dialog in window.findChildren(QDialog):
        if dialog.isVisible():
            dialog.close()
    project.clear()
    project.setPresetHomePath(str(Path.cwd()))
    iface.messageBar().clearWidgets()
    window.findChild(QDockWidget, "Browser").hide()
    if found := panel():
        found.hide()
    window.resize(1366, 768)
    window.resizeDocks([window.findChild(QDockWidget, "Layers")], [280], Qt.Orientation.Horizontal)


def crowd_the_right_side():
    """QGIS shows the second of these under the first after a batch."""
    for name in ("ProcessingToolbox", "ResultsViewer"):
        dock = window.findChild(QDockWidget, name)
        window.removeDockWidget(dock)
        window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        dock.show()
    QTest.qWait(50)
    window.resize(1366, 768)


def panel():
    return window.findChild(QDockWidget, "FeatureIdentityReviewPanel")


def open_panel():
    tools = iface.vectorToolBar().actions()
    next(each for each in tools if each.objectName() == "FeatureIdentityReviewCases").trigger()


def dialog_of(algorithm, **parameters):
    name = f"featureidentity:{algorithm}" if isinstance(algorithm, str) else algorithm
    dialog = processing.createAlgorithmDialog(name, parameters)
    dialog.show()
    dialog.resize(900, 700)
    return dialog


def button(parent, title):
    return next(b for b in parent.findChildren(QPushButton) if b.text().replace("&", "") == title)


def question():
    boxes = window.findChildren(QMessageBox, "FeatureIdentityCommitQuestion")
    return next((each for each in boxes if each.isVisible()), None)


def answer(title, picture=None):
    wait_until(question)
    text = question().text()
    if picture:
        shot(picture, question())
    button(question(), title).click()
    return text


def press_run(dialog, meanwhile=lambda: None):
    """Gives the dialog's log. The dialog is closed."""
    ended = []
    dialog.algorithmFinished.connect(lambda *_: ended.append(True))
    dialog.buttonBox().button(Button.Ok).click()
    meanwhile()
    wait_until(lambda: ended)
    log = dialog.findChild(QObject, "txtLog").toPlainText()
    dialog.close()
    return log


def result():
    """The layers of the latest run, by output name."""
    return siblings(project.mapLayer(LOADED[-1]))


LOADED = []
project.layerWasAdded.connect(lambda layer: LOADED.append(layer.id()))


def bar():
    """QGIS's own notice of a long task may lie over it for a few seconds."""
    for item in iface.messageBar().items():
        if item.title() == "Task complete":
            iface.messageBar().popWidget(item)
    return iface.messageBar().currentItem()


def message():
    return [bar().text(), *(each.text() for each in bar().findChildren(QPushButton))]


def review():
    button(bar(), "Review Cases").click()
    QTest.qWait(50)
    return Steward(panel())


def opened(*path):
    layer = project.addMapLayer(QgsVectorLayer(str(DATA.joinpath(*path)), Path(path[-1]).stem))
    project.layerTreeRoot().findLayer(layer).setItemVisibilityChecked(False)
    project.setCrs(layer.crs())
    return layer.id()


def show(layer, scale=1.0):
    extent = layer.extent()
    extent.scale(scale)
    canvas.setExtent(extent)
    canvas.refresh()


class Browser(QObject):
    """Stands in for the web browser, to which QGIS hands a page."""

    def __enter__(self):
        self.pages = []
        QDesktopServices.setUrlHandler("file", self, "open")
        return self.pages

    def __exit__(self, *_):
        QDesktopServices.unsetUrlHandler("file")

    @pyqtSlot(QUrl)
    def open(self, url):
        self.pages.append(Path(url.toLocalFile()).read_text(encoding="utf-8"))


def first_run():
    streets = ["Elm St", "ELM STREET", "Elm St", "Oak Ave"]
    rows = {"ST_NAME": streets, "ADDR_NUM": [7, 7, 7, 9], "UNIT_NUM": [None, None, "2", None]}
    layer = added(table([point(0, 0)] * 3 + [point(40, 0)], name="homes", **rows))
    dialog = dialog_of("deduplicate", INPUT=layer.id())
    seen = {"advice": dialog.findChild(PresetSummary).text()}
    seen["buttons"] = [b.text() for b in dialog.buttonBox().buttons() if b.isVisible()]
    shot("dialog-untouched", dialog)
    press_run(dialog)
    seen |= {"loaded": sorted(result()), "message": message()}

    dialog = dialog_of("deduplicate", INPUT=layer.id())
    dialog.findChild(PresetSummary).linkActivated.emit("0")
    seen["values"] = dialog.findChild(PresetSummary).text()
    seen["guess"] = json.loads(dialog.createProcessingParameters()["PRESET_FIELDS"])
    layers = len(project.mapLayers())
    with Browser() as pages:
        button(dialog, "Dry Run").click()
        wait_until(lambda: pages)
        seen["dry_run"] = [
            dialog.messageBar().currentItem().text(),
            len(project.mapLayers()) - layers,
        ]
        shot("dry-run", dialog)
        press_run(dialog)
        seen["with_preset"] = message()
        button(bar(), "Open Report").click()
    seen["pages"] = ["homes" in page for page in pages]

    matches = result()["MATCHES"]
    matches.startEditing()
    matches.changeAttributeValue(
        next(matches.getFeatures()).id(), matches.fields().indexOf("decision"), "separate"
    )
    iface.setActiveLayer(matches)
    open_panel()
    seen["after_undoing_the_merge"] = Steward(panel()).run_again()["OUTPUT"].featureCount()
    return seen


def labels():
    layer = added(addresses())
    log = press_run(dialog_of("deduplicate", INPUT=layer.id(), PRESET=0, REVIEW_SCORE=1))
    return next(line for line in log.splitlines() if "RULE_INVALID" in line)


def reviewing():
    """Eight plots lose a third of themselves, and two are redrawn as three."""
    old = [box(x, 100, x + 30, 130) for x in range(0, 800, 100)]
    new = [box(x, 100, x + 18, 130) for x in range(0, 800, 100)]
    old += [box(0, 0, 30, 30), box(30, 0, 60, 30), box(0, -60, 30, -30)]
    new += [box(0, 0, 18, 30), box(18, 0, 42, 30), box(42, 0, 60, 30), box(70, 0, 90, 30)]
    old = added(table(old, name="old", id=[f"p{n}" for n in range(11)]))
    new = added(table(new, name="new", lot=[f"n{n}" for n in range(12)]))
    # With the preset "none", since the plain run would settle the eight by itself.
    press_run(dialog_of("matchvintages", PREVIOUS=old.id(), CURRENT=new.id(), PRESET=0, **VINTAGES))
    seen = {"message": message()}
    crowd_the_right_side()
    steward = review().find("p0")
    seen["height"] = window.height()
    seen["share_of_height"] = panel().height() / window.centralWidget().height()
    seen["outcomes"] = steward.outcomes
    seen["evidence"] = steward.lines["Overlap"]
    shot("proposal")
    steward.press("m")
    dialog = panel().findChild(AlikeDialog)
    shot("alike", dialog)
    seen["alike"] = dialog.heading.text()
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    seen["left"] = [steward.left]
    steward.press("u")
    seen["left"].append(steward.left)

    steward.choose(steward.form.size_filter, "3 to 5")
    seen["listed"] = steward.listed
    steward.choose(steward.form.size_filter, "Any")

    def click(x, y):
        pixel = canvas.getCoordinateTransform().transform(*point(x, y).coords[0])
        QTest.mouseClick(
            canvas.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(*map(round, pixel))
        )

    steward.find("p8").press("p")
    menu = panel().picker.menu
    click(3, 3)
    seen["under_the_pointer"] = [action.text() for action in menu.actions()]
    menu.actions()[0].trigger()
    menu.hide()
    click(80, 25)
    shot("picking", menu)
    menu.actions()[0].trigger()
    menu.hide()
    seen["members"] = len(steward.members)
    shot("added")
    steward.press("pl")
    steward.find("p0").press("\r")
    again = steward.run_again()
    events = cells(again["OUTPUT"], "lot", "event")
    seen["events"] = [events[lot] for lot in ("n0", "n1", "n8", "n11")]
    seen["signed"] = cells(again["REVIEW"], "member_id", "reviewer", "decided_at")["p0"]
    return seen


def with_a_reference():
    """A shop is held already, another is held twice, and a third is new."""
    names = ["Rose Cafe", "Corner Bakery", "Hat Shop"]
    delivery = added(table([point(x, 0) for x in (0, 300, 600)], name="delivery", title=names))
    outlines = [box(-5, -5, 5, 5), box(292, -5, 299, 5), box(301, -5, 308, 5)]
    labels = [*names[:2], names[1]]
    held = added(table(outlines, name="held", PLACE_NAME=labels, id=["h1", "h2", "h3"]))
    rule = {"RADIUS": 5, "AGREEMENT": "title"}
    dialog = dialog_of("deduplicate", INPUT=delivery.id(), REFERENCE=held.id(), **rule)
    with Browser() as pages:
        button(dialog, "Dry Run").click()
        wait_until(lambda: pages)
    seen = {"dry_run": dialog.messageBar().currentItem().text()}
    for area in dialog.findChildren(QScrollArea):
        area.verticalScrollBar().setValue(250)
    shot("reference-dialog", dialog)
    press_run(dialog)
    seen["message"] = message()[0]
    steward = review()
    seen["both"] = steward.select("h2", "h3").outcomes["Link"]
    seen["one"] = steward.select("h3").outcomes["Link"]
    shot("reference-case")
    steward.press("l")
    seen["absorbed"] = cells(steward.run_again()["ABSORBED"], "title", "survivor_id")
    return seen


def carrying():
    """A vintage is committed with its cases open, and they are settled with the next."""
    old, new = map(added, plots())
    register = str(Path("carried.gpkg").absolute())
    start = {"INPUT": old.id(), "VINTAGE": "2023", "ID_FIELD": "id", "REGISTER": register}
    press_run(dialog_of("createregister", **start))
    press_run(dialog_of("updateregister", CURRENT=new.id(), TO_VINTAGE="2024", ON_OPEN_CASES=2))
    seen = {"proposed": message()}
    button(bar(), "Commit…").click()
    seen["asked"] = answer("Yes", "carry-question")
    wait_until(lambda: not panel().run_bar.is_running)
    steward = Steward(panel())
    seen["committed"] = message()[0]
    steward.find("q").press("l")
    steward.find("p1").press("k")
    shot("carried")
    steward.click(steward.form.run)
    dialog = panel().run_bar.dialog
    seen["next"] = steward.message
    dialog.setParameters({"TO_VINTAGE": "2025"})
    press_run(dialog)
    seen["settled"] = message()[0]
    return seen


def commit():
    """The delivery is the same four plots, but a filter hides one."""
    rows = plots()[0]
    old, new = (file_layer(rows, Path(f"{name}.gpkg").absolute()) for name in ("old", "new"))
    project.addMapLayers([old, new])
    old.setSubsetString("id <> 'q'")
    dialog = dialog_of("createregister", INPUT=old.id(), VINTAGE="2023", ID_FIELD="id")
    register = Path(dialog.createProcessingParameters()["REGISTER"])
    seen = {"default": register == Path.cwd() / "register.gpkg", "asked": []}
    press_run(dialog, lambda: seen["asked"].append(answer("No", "create-question")))
    seen["made_after_no"] = register.exists()
    old.setSubsetString("")
    press_run(dialog_of("createregister", INPUT=old.id(), VINTAGE="2023", ID_FIELD="id"))

    new.setSubsetString("id <> 'r'")
    before, delivery = register.read_bytes(), {"CURRENT": new.id(), "TO_VINTAGE": "2024"}
    log = press_run(dialog_of("updateregister", **delivery, COMMIT=True))
    seen["refusal"] = next(line for line in log.splitlines() if "DELIVERY_FILTERED" in line)
    dialog = dialog_of("updateregister", **delivery, COMMIT=True, ALLOW_FILTER=True)
    seen["remembered"] = dialog.createProcessingParameters()["REGISTER"] == str(register)
    shot("update-dialog", dialog)
    press_run(dialog, lambda: seen["asked"].append(answer("No", "commit-question")))
    seen["after_no"] = [register.read_bytes() == before, *message()]

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(CHECKOUT / "resources" / "models" / "yearly_update.model3"))
    three = added(rows.take(slice(3)))
    dialog = dialog_of(model, register=str(register), delivery=three.id(), vintage="2024")
    log = press_run(dialog, lambda: seen["asked"].append(answer("No")))
    seen["model_after_no"] = [register.read_bytes() == before, "CANCELLED" in log]

    press_run(dialog_of("updateregister", **delivery, ALLOW_FILTER=True))
    button(bar(), "Commit…").click()
    seen["asked"].append(answer("Yes"))
    wait_until(lambda: not panel().run_bar.is_running)
    seen["after_yes"] = message()[0]

    given = {"REGISTER": str(register), "CURRENT": new, "TO_VINTAGE": "2025", "COMMIT": True}
    given["OUTPUT"] = "TEMPORARY_OUTPUT"
    seen["script"] = processing.run("featureidentity:updateregister", given)["COMMITTED_COUNT"]
    return seen


def as_in_qgis_4():
    """From QGIS 4.2 the form lies inside another dialog, and its run gets a plain feedback.

    `window_steps.py` has loaded the plugin without the class that QGIS 4.2 renamed.
    """
    old, new = map(added, plots())
    register = Path("four.gpkg").absolute()
    start = {"INPUT": old, "VINTAGE": "2023", "ID_FIELD": "id", "REGISTER": str(register)}
    processing.run("featureidentity:createregister", start | {"OUTPUT": "TEMPORARY_OUTPUT"})

    def inside_a_dialog(algorithm, **parameters):
        form = processing.createAlgorithmDialog(f"featureidentity:{algorithm}", parameters)
        form.createFeedback = QgsProcessingFeedback
        outer = QDialog(window)
        form.setParent(outer, Qt.WindowType.Widget)
        QVBoxLayout(outer).addWidget(form)
        outer.show()
        return form

    given = {"REGISTER": str(register), "CURRENT": new.id(), "TO_VINTAGE": "2024", "COMMIT": True}
    before, seen = register.read_bytes(), {"asked": []}
    form = inside_a_dialog("updateregister", **given, ON_OPEN_CASES=1)
    press_run(form, lambda: seen["asked"].append(answer("No")))
    # A task shows nothing of who started it.
    update = QgsApplication.processingRegistry().algorithmById("featureidentity:updateregister")
    context, feedback, ended = QgsProcessingContext(), QgsProcessingFeedback(), []
    context.setProject(project)
    task = QgsProcessingAlgRunnerTask(update, given | {"ON_OPEN_CASES": 1}, context, feedback)
    task.executed.connect(lambda *_: ended.append(True))
    QgsApplication.taskManager().addTask(task)
    seen["asked"].append(answer("No"))
    wait_until(lambda: ended)
    seen["unchanged"] = register.read_bytes() == before
    form = inside_a_dialog("deduplicate", INPUT=added(addresses()).id(), **RULE)
    with Browser() as pages:
        button(form, "Dry Run").click()
        wait_until(lambda: pages)
    seen["dry_run"] = form.messageBar().currentItem().text()
    return seen


def keeping_results():
    """A result is restyled and run again twice, saved, and reopened beside an unsaved one."""
    old, new = (
        project.addMapLayer(file_layer(rows, Path(f"kept_{rows.name}.gpkg").absolute()))
        for rows in plots()
    )
    given = {"PREVIOUS": old.id(), "CURRENT": new.id(), "PRESET": 0, **VINTAGES}
    press_run(dialog_of("matchvintages", **given))
    result()["OUTPUT"].emitStyleChanged()
    history = len(QgsGui.historyProviderRegistry().queryEntries())
    steward = review()
    for _ in range(2):
        steward.press("l")
        steward.run_again()
    groups = project.layerTreeRoot().findGroups()
    seen = {"groups": {group.name(): len(group.children()) for group in groups}}
    entries = QgsGui.historyProviderRegistry().queryEntries()[history:]
    seen["history"] = ["DECISIONS" in each.entry["python_command"] for each in entries]
    shot("after-reruns")

    path, saved = Path("all.gpkg").absolute(), {k: v.id() for k, v in result().items()}
    with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
        button(bar(), "Save…").click()
    shot("saved")
    press_run(dialog_of("matchvintages", **given))
    unsaved = result()["CHANGES"].id()
    project.write("kept.qgz")
    project.read("kept.qgz")
    shot("reopened")
    layers = {name: project.mapLayer(key) for name, key in saved.items()}
    seen["saved"] = {
        name: [Path(each.source()).name, each.featureCount(), each.crs().authid()]
        for name, each in layers.items()
        if name in ("OUTPUT", "CROSSWALK")
    }
    seen["legends"] = [
        [each.label() for each in layer.renderer().categories()]
        for layer in (layers["CHANGES"], project.mapLayer(unsaved))
    ]
    seen["notice"] = bar().text()
    iface.setActiveLayer(layers["REVIEW"])
    open_panel()
    seen["next_run"] = Path(Steward(panel()).run_again()["OUTPUT"].source()).name
    return seen


def first_values():
    def opens_on(algorithm, *names, **changes):
        dialog = dialog_of(algorithm, **changes)
        shot(f"first-values-{algorithm}", dialog)
        values = [dialog.mainWidget().wrappers[name].parameterValue() for name in names]
        dialog.close()
        return [layer.name() if (layer := project.mapLayer(str(v))) else v for v in values]

    shapes, columns = [box(0, 0, 9, 9), box(9, 0, 18, 9)], {"size": [1.5, 2.5], "GEOID": ["a", "b"]}
    layers = {}
    for name in ("tracts_2021", "tracts_2017", "tracts_2010", "schools"):
        rows = table(shapes, name=name, **columns)
        layers[name] = project.addMapLayer(file_layer(rows, Path(f"{name}.gpkg").absolute())).id()
    match = ("matchvintages", "PREVIOUS", "FROM_VINTAGE", "CURRENT", "TO_VINTAGE")
    return {
        "match": opens_on(*match),
        "another_layer": opens_on(*match, PREVIOUS=layers["tracts_2010"], TO_VINTAGE="now"),
        "codes": opens_on("buildcrosswalk", "SOURCE", "SOURCE_ID_FIELD", "TARGET_ID_FIELD"),
    }


def from_the_menu(title):
    """The dialog that the plugin's menu opens."""
    menu = next(a.menu() for a in iface.vectorMenu().actions() if a.text() == "Feature Identity")
    next(each for each in menu.actions() if each.text().startswith(title)).trigger()
    return next(each for each in window.findChildren(QDialog) if each.isVisible())


def two_layers_to_a_match():
    """Nothing is typed or chosen."""
    for rows, year in zip(plots(), (2023, 2024), strict=True):
        added(replace(rows, name=f"plots_{year}"))
    log = press_run(from_the_menu("Match vintages"))
    seen = {"buttons": message()[1:], "codes": re.findall(r"(?:Read|Writ)ing [A-Z_]+\b", log)}
    steward = review()
    steward.press("\r\r")
    again = steward.run_again()
    numbered = cells(again["PREVIOUS_OUTPUT"], "id", "stable_id")
    seen["kept"] = cells(again["OUTPUT"], "lot", "stable_id")["m"] == numbered["q"]
    return seen | {"said": steward.message, "listed": steward.form.layers.currentText()}


def a_table_to_a_map():
    """Only the figure is chosen: first of the old zones' own, and then of a published table."""
    shapes = [box(0, 0, 30, 30), box(30, 0, 60, 30)]
    added(table(shapes, name="wards_2020", ward=["W1", "W2"], homes=[30, 60]))
    added(table([box(0, 0, 45, 30), box(45, 0, 60, 30)], name="wards_2024", ward=["N1", "N2"]))

    def moved(figure):
        dialog = from_the_menu("Move statistics")
        dialog.findChild(QObject, "SUM_FIELDS").setCheckedItems([figure])
        press_run(dialog)
        return [cells(result()["OUTPUT"], "ward", figure), sorted(result()), *message()]

    seen = {"own": moved("homes")}
    project.removeMapLayers([layer.id() for layer in result().values()])
    path = Path("census.csv").absolute()
    path.write_text("Residents by ward\n\ncode,people\nW1,100\nW2,200\nW9,5\n\nSource: made up\n")
    project.addMapLayer(QgsVectorLayer(str(path), "census"))
    seen["published"] = moved("people")
    with Browser() as pages:
        button(bar(), "Open Report").click()
    return seen | {"page": "people" in pages[0]}


def batch_of_commits():
    """Four years, with no output. The third is refused, since it has nothing of the others."""
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    lots = [box(x, 0, x + 30, 30) for x in range(0, 4000, 100)]
    years = {2020: lots, 2021: lots, 2022: lots, 2023: [box(0, 900, 30, 930)], 2024: lots}
    first, *later = (added(table(shapes, name=f"lots_{year}")) for year, shapes in years.items())
    register = str(Path("batch.gpkg").absolute())
    press_run(dialog_of("createregister", INPUT=first.id(), REGISTER=register))
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(
        "featureidentity:updateregister"
    )
    batch, context = BatchAlgorithmDialog(algorithm, window), QgsProcessingContext()
    context.setProject(project)
    batch.show()
    rows = batch.mainWidget()
    rows.addRow(len(later) - 1)
    for cells_of_row, layer in zip(rows.wrappers, later, strict=True):
        for name, value in {"REGISTER": register, "CURRENT": layer.id(), "COMMIT": True}.items():
            cells_of_row[rows.parameter_to_column[name]].setParameterValue(value, context)
    shot("batch-of-commits", batch)
    batch.buttonBox().button(Button.Ok).click()
    asked = [answer("Yes to All", "batch-question"), answer("No")]
    wait_until(batch.buttonBox().button(Button.Ok).isEnabled)
    batch.close()
    dialog = dialog_of("extractvintage")
    choice = dialog.findChild(QObject, "VINTAGE")
    listed = [choice.itemText(row) for row in range(choice.count())]
    choice.setCurrentText("2021")
    shot("vintage-list", dialog)
    press_run(dialog)
    return {"asked": asked, "listed": listed, "extracted": result()["OUTPUT"].name()}


def after_a_model():
    old, new = map(added, plots())
    rules = Path("rules.yaml").absolute()
    settings = {"INPUT": new, "MANIFEST_OUTPUT": str(rules), "OUTPUT": "TEMPORARY_OUTPUT"}
    processing.run("featureidentity:deduplicate", settings)
    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(CHECKOUT / "resources" / "models" / "deduplicate_then_match.model3"))
    given = {"delivery": new.id(), "previous": old.id(), "manifest": str(rules), "id_field": "id"}
    seen = []
    for is_loaded in (True, False):
        dialog = dialog_of(model, vintage="2024", previous_vintage="2023", **given)
        kept = dialog.mainWidget().wrappers["deduplicated"].wrappedWidget()
        for check in kept.findChildren(QCheckBox):
            check.setChecked(is_loaded)
        press_run(dialog)
        steward = review()
        steward.press("ll")
        steward.run_again()
        shot("after-a-model")
        seen.append(steward.message)
    return seen


def picking_up():
    source, path = (
        file_layer(addresses(), Path("homes.gpkg").absolute()),
        Path("cases.gpkg").absolute(),
    )
    outputs = {"OUTPUT": "TEMPORARY_OUTPUT", "REVIEW": str(path)}
    processing.run("featureidentity:deduplicate", {"INPUT": source} | RULE | outputs)
    open_panel()
    project.addMapLayer(QgsVectorLayer(str(path), "cases"))
    QTest.qWait(50)
    shot("duplicates-panel")
    return Steward(panel()).left


def designer():
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    added(addresses())
    model, create = (
        QgsProcessingModelAlgorithm(),
        QgsApplication.processingRegistry().createAlgorithmById,
    )
    step = ModelerParametersDialog(create("featureidentity:deduplicate"), model)
    step.show()
    step.resize(800, 700)
    votes = step.findChild(QObject, "AGREEMENT")
    votes.set_value("street; number")
    shot("modeler", step)
    step.close()
    batch = BatchAlgorithmDialog(create("featureidentity:matchvintages"), window)
    batch.show()
    shot("batch", batch)
    batch.close()
    return len(votes.rows)


def san_francisco():
    dialog = dialog_of("deduplicate", INPUT=opened("addresses", "input.gpkg"))
    choice = dialog.mainWidget().wrappers["PRESET"].wrappedWidget()
    choice.setCurrentIndex(choice.findText("addresses", Qt.MatchFlag.MatchStartsWith))
    shot("dialog-preset", dialog)
    press_run(dialog)
    show(result()["OUTPUT"], 0.3)
    shot("addresses")
    sizes = result()["MATCHES"].labeling().settings().fieldName
    return [result()["OUTPUT"].featureCount(), "×" in sizes]


def cleared(name, code):
    layers = {"PREVIOUS": opened(name, "old.gpkg"), "CURRENT": opened(name, "new.gpkg")}
    dialog = dialog_of("matchvintages", FROM_VINTAGE="old", TO_VINTAGE="new", **layers)
    shot(f"{name}-dialog", dialog)
    seen = {"code": re.findall(r"(\w+) is the source's code", press_run(dialog))}
    seen["message"] = message()[0]
    show(result()["OUTPUT"])
    shot(f"{name}-map")
    seen["legend"] = [each.label() for each in result()["CHANGES"].renderer().categories()]
    review()
    state = panel().state
    state.go_to(max(state.cases.open, key=lambda case: (len(case.members), case.case_id)).case_id)
    shot(f"{name}-largest")
    seen["stray_letters"] = stray_letters()
    codes = (read_layer(project.mapLayer(each))[code].text.values() for each in layers.values())
    seen["keys"] = keys_to_clear(panel(), code, lasting_codes(*codes))
    return seen


def stray_letters():
    """How many members have a letter, and how many of those letters do not lie on their member."""
    QTest.qWait(50)
    state, to_map = panel().state, canvas.getCoordinateTransform()
    features, placed = state.cases.features(state.case), panel().view.overlay.badges.placed
    stray = 0
    for position, _, _, frame in placed:
        letter = QgsGeometry.fromPointXY(to_map.toMapCoordinates(frame.center().toPoint()))
        reach = 1.5 * frame.height() * canvas.mapUnitsPerPixel()
        stray += features[position].geometry().distance(letter) > reach
    return [len(placed), stray]


def parcels():
    return cleared("parcels", "ML")


def streets():
    return cleared("streets", "ID")


FLOWS = [first_run, labels, reviewing, with_a_reference, commit, carrying, after_a_model]
FLOWS += [picking_up, designer, as_in_qgis_4, first_values, batch_of_commits, keeping_results]
FLOWS += [two_layers_to_a_match, a_table_to_a_map]
FLOWS += [san_francisco, parcels, streets] if DATA.is_dir() else []
