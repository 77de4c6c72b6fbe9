"""As the toolbox runs them: in a task's thread, again and again, with a reprojection."""

import gc
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import pytest
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEvent, QEventLoop, QObject
from rasters import as_grid
from running import TEMPORARY, Feedback, run
from samples import addresses, parcels
from tables import HOST

from feature_identity.tools.layer_files import write_file

RUNS = 25
FORMATS = ["gpkg", "shp", "csv", "geojson", "fgb", "parquet", "gml", "sqlite", "gdb", "xlsx", "ods"]
RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "code"}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """For each algorithm, its parameters. `{n}` stands for the number of the run."""
    folder = tmp_path_factory.mktemp("background")

    def in_degrees(name, layer):
        moved = replace(layer, geometry=HOST.reproject(layer.geometry, "EPSG:4326"))
        return write_file(moved, folder / f"{name}.gpkg")

    points = {"INPUT": in_degrees("points", addresses())}
    before, after = parcels()[0].take(slice(2)), parcels()[1].take(slice(3))
    before = write_file(before, folder / "before.gpkg")
    # A field called "code" would hold the register's identifiers, and new ones there are a case.
    after = in_degrees("after", replace(after, columns=(after["code"].renamed("lot"),)))
    files = {name: str(folder / f"{name}.gpkg") for name in ("ABSORBED", "MATCHES", "OUTPUT")}
    manifest, register = str(folder / "rule.yaml"), {"REGISTER": str(folder / "register.gpkg")}
    run("deduplicate", **points, **RULE, CRS="EPSG:25832", **files, MANIFEST_OUTPUT=manifest)
    run("createregister", INPUT=before, VINTAGE="1", ID_FIELD="code", **register)
    links = str(folder / "links.gpkg")
    run("updateregister", **register, CURRENT=after, TO_VINTAGE="2", COMMIT=True, CROSSWALK=links)
    shutil.copy(register["REGISTER"], folder / "w.gpkg")
    years = [
        str(shutil.copy(each, folder / f"{2020 + n}.gpkg"))
        for n, each in enumerate([before, after])
    ]
    labels, page = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2"}, str(folder / "page.html")
    return {
        "deduplicate": {**points, **RULE, "MATCHES": TEMPORARY, "HTML_REPORT": page},
        "deduplicatebymanifest": {**points, "MANIFEST": manifest, "OUTPUT": f"{folder}/o.gpkg"},
        "profileduplicates": {**points, "MANIFEST": manifest, "OUTPUT": page},
        "restoreabsorbed": {**files, "INPUT": files["OUTPUT"], "OUTPUT": TEMPORARY},
        "matchvintages": {"PREVIOUS": before, "CURRENT": after, **labels, "CHANGES": TEMPORARY},
        "createregister": {"INPUT": after, "VINTAGE": "1", "REGISTER": f"{folder}/r{{n}}.gpkg"},
        "updateregister": {**register, "CURRENT": after, "TO_VINTAGE": "v{n}", "COMMIT": True},
        "addvintages": {"LAYERS": years, "REGISTER": f"{folder}/years{{n}}.gpkg"},
        "extracthistory": register,
        "traceidentifier": {**register, "IDENTIFIER": "p1"},
        "composecrosswalk": {**register, **labels, "CROSSWALK": TEMPORARY},
        "extractvintage": {**register, "VINTAGE": "2"},
        "applycrosswalk": {"INPUT": before, "ID_FIELD": "code", "CROSSWALK": links},
        "buildcrosswalk": {"SOURCE": before, "SOURCE_ID_FIELD": "code", "CROSSWALK": TEMPORARY}
        | {"TARGET": after, "TARGET_ID_FIELD": "fid", "WEIGHT_LAYER": points["INPUT"]},
        "movestatistics": {"INPUT": before, "CATEGORY_FIELDS": "code", "TARGET": after}
        | {"WEIGHT_RASTER": as_grid(folder / "people.tif", [1, 2])},
        "rekeytable": {"INPUT": before, "ID_FIELD": "code", "CROSSWALK": links},
        "auditregister": register,
        "withdrawvintage": {
            "REGISTER": f"{folder}/w{{n}}.gpkg",
            "VINTAGE": "2",
            "REASON": "a test",
        },
        "publishvintage": {**register, "VINTAGE": "2", "OUTPUT_FOLDER": f"{folder}/portal{{n}}"},
    }


def in_background(algorithm, parameters, once_prepared=lambda: None):
    context, feedback, loop, ended = QgsProcessingContext(), Feedback(), QEventLoop(), []
    feedback.reportError = lambda text, fatal=False: ended.append(text)
    context.setProject(QgsProject.instance())
    task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    once_prepared()
    task.executed.connect(lambda succeeded, _: (ended.append(succeeded), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    return ended


def numbered(algorithm, work, number):
    given = {
        name: value.replace("{n}", str(number)) if isinstance(value, str) else value
        for name, value in work[algorithm.name()].items()
    }
    if "REASON" in given:  # each run withdraws from a copy of its own
        shutil.copy(Path(given["REGISTER"]).with_name("w.gpkg"), given["REGISTER"])
    return {"OUTPUT": TEMPORARY} | given if algorithm.parameterDefinition("OUTPUT") else given


def test_each_algorithm_survives_many_runs_as_a_task(provider, work):
    for algorithm in provider.algorithms():
        for number in range(RUNS):
            given = numbered(algorithm, work, number)
            assert in_background(algorithm, given) == [True], algorithm.name()


@pytest.mark.parametrize("turn", range(len(FORMATS) if os.environ.get("EVERY_FORMAT") else 1))
def test_every_output_is_written_twice_into_the_same_path(provider, work, tmp_path, turn):
    """Under Windows's rule, as every test is: with no event loop, as headless, and as a task.

    The outputs take the formats in turn. `EVERY_FORMAT=1` gives each output each format.
    """
    endings = islice(cycle(FORMATS), turn, None)
    held = write_file(addresses().take(slice(1)), tmp_path / "held.gpkg")
    for algorithm in provider.algorithms():
        paths = {}
        for each in algorithm.destinationParameterDefinitions():
            ending = next(endings) if each.type() == "sink" else each.defaultFileExtension()
            paths[each.name()] = tmp_path / f"{algorithm.name()}_{each.name()}.{ending}".rstrip(".")
        paths.pop("REGISTER", None)  # a new register never replaces a file
        written = set()
        for number, as_task in enumerate([False, False, True, True]):
            given = numbered(algorithm, work, f"{turn}_{number}")
            given |= {name: str(path) for name, path in paths.items()}
            if "COMBINED" in paths:
                given["REFERENCE"] = held
            if "COMMIT" in given:
                given["COMMIT"] = False
            if as_task:
                assert in_background(algorithm, given) == [True], algorithm.name()
            else:
                run(algorithm.create(), **given)
            # A Shapefile without geometry is a .dbf.
            files = [p if p.exists() else p.with_suffix(".dbf") for p in paths.values()]
            stamps = {(f, max(e.stat().st_mtime_ns for e in [f, *f.glob("*")])) for f in files}
            assert not stamps & written, algorithm.name()
            written = stamps
    assert not list(tmp_path.rglob(".unfinished*"))


def test_a_task_waits_for_the_file_of_a_layer_that_was_just_removed(provider, work, tmp_path):
    given = work["deduplicate"] | {"OUTPUT": write_file(addresses(), tmp_path / "out.fgb")}
    assert len(list(QgsVectorLayer(given["OUTPUT"]).getFeatures())) == 8
    assert in_background(provider.algorithm("deduplicate"), given) == [True]
    assert QgsVectorLayer(given["OUTPUT"]).featureCount() == 6


def test_no_task_drops_the_projects_expression_scope_which_the_map_may_be_building(provider, work):
    project = QgsProject.instance()
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:25832"))

    def cached():
        return project.createExpressionContextScope().variable("project_ellipsoid")

    def mark():
        """Changes the project behind the cache's back, so that a new scope tells itself apart."""
        project.setEllipsoid("EPSG:7019")
        cached()
        project.writeEntry("Measure", "/Ellipsoid", "EPSG:7030")

    for algorithm in provider.algorithms():
        given = numbered(algorithm, work, RUNS)
        extras = {"REVIEW": TEMPORARY, "CRS": "EPSG:25832"}
        given |= {
            name: each for name, each in extras.items() if algorithm.parameterDefinition(name)
        }
        assert (in_background(algorithm, given, mark), cached()) == ([True], "EPSG:7019"), given
    project.setCustomVariables({"drops": "the scope"})
    assert cached() == "EPSG:7030"
    project.clear()


class LateNews(QObject):
    """Counts the objects that PyQt hears, too late, were destroyed in another thread."""

    count = 0

    def eventFilter(self, receiver, event):
        if event.type() == QEvent.Type.MetaCall:
            self.count += receiver.metaObject().className() == "PyQtMonitor"
        return False


@contextmanager
def late_news():
    news = LateNews()
    gc.collect()
    QgsApplication.processEvents()
    QgsApplication.instance().installEventFilter(news)
    try:
        yield news
    finally:
        QgsApplication.instance().removeEventFilter(news)


@pytest.mark.parametrize("ending", ["gpkg", "csv", "fgb"])
def test_a_task_destroys_nothing_that_pyqt_would_confuse_with_a_later_layer(
    provider, work, tmp_path, ending
):
    outputs = {n: f"{tmp_path}/{n}.{ending}" for n in ("OUTPUT", "MATCHES", "REVIEW")}
    algorithm, given = provider.algorithm("deduplicate"), work["deduplicate"] | outputs
    with late_news() as news:
        ended = [in_background(algorithm, given) for _ in ("new", "replacing")]
    assert (ended, news.count) == ([[True], [True]], 0)


def test_a_task_that_fails_destroys_nothing_in_the_wrong_thread(provider, work):
    given = work["deduplicate"] | {"OUTPUT": TEMPORARY, "SURVIVOR": "misspelt"}
    with late_news() as news:
        for _ in range(RUNS):
            error, *_, succeeded = in_background(provider.algorithm("deduplicate"), given)
            assert ("misspelt" in error, succeeded) == (True, False)
    assert news.count == 0
