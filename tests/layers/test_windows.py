"""Writing under Windows's rules: open files, access rights, and names."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import windows_rule
from osgeo import gdal
from qgis.core import Qgis, QgsApplication, QgsProcessingException, QgsVectorLayer
from qgis.PyQt.QtCore import QFile, QObject, pyqtSignal
from running import Feedback, memory_layer, qgis_process, run
from samples import addresses, parcels

from feature_identity.algorithms.common import present_outputs
from feature_identity.layers.location import Location
from feature_identity.layers.message_capture import capture_messages
from feature_identity.layers.write import drafts
from feature_identity.tools.layer_files import read_file, write_file

pytestmark = pytest.mark.skipif(
    not windows_rule.is_loaded(), reason="Windows's rule needs Linux and a C compiler"
)
RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "code"}
REMOVALS = {
    "rename": lambda file, other: file.rename(file.with_name("new")),
    "replace": lambda file, other: other.replace(file),
    "unlink": lambda file, other: file.unlink(),
    "rmtree": lambda file, other: shutil.rmtree(file.parent, ignore_errors=True),
    "folder": lambda file, other: file.parent.rename(file.parent.with_name("new")),
    "gdal_unlink": lambda file, other: gdal.Unlink(str(file)),
    "gdal_rename": lambda file, other: gdal.Rename(str(file), str(other)),
    "qt_remove": lambda file, other: QFile.remove(str(file)),
    "qt_rename": lambda file, other: QFile.rename(str(file), str(file.with_name("new"))),
    "c": lambda file, other: ctypes.CDLL(None).remove(bytes(file)),
    "subprocess": lambda file, other: subprocess.run(["rm", file], capture_output=True),
}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(drafts, "_WAIT_AT_START", 0.05)
    monkeypatch.setattr(drafts, "_WAIT_AT_END", 0.05)


@pytest.fixture
def source():
    return memory_layer(addresses())


@pytest.fixture
def register(tmp_path):
    path = tmp_path / "register.gpkg"
    run("createregister", INPUT=memory_layer(parcels()[0]), VINTAGE="1", REGISTER=path)
    return path


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refused_at_once(folder, algorithm, **parameters):
    before, feedback = files(folder), Feedback()
    with pytest.raises(QgsProcessingException, match="OUTPUT_FAILED") as refusal:
        run(algorithm, feedback, **parameters)
    assert (files(folder), feedback.progress_values) == (before, [])
    return str(refusal.value)


@pytest.mark.parametrize("way", REMOVALS)
def test_the_rule_stops_and_reports_every_way_to_remove_an_open_file(tmp_path, way):
    file, other = tmp_path / "in" / "held", tmp_path / "other"
    file.parent.mkdir()
    file.write_text("held")
    other.write_text("other")
    with file.open(), suppress(PermissionError, RuntimeError):
        REMOVALS[way](file, other)
    assert file.read_text() == "held"
    assert {str(file), str(file.parent)} & set(windows_rule.taken_faults())
    REMOVALS[way](file, other)
    assert not file.exists() or file.read_text() == "other"


def test_a_test_that_swallows_the_error_fails_all_the_same(tmp_path, checkout):
    (tmp_path / "test_careless.py").write_text(
        "import shutil\n"
        "def test_it(tmp_path):\n"
        "    with open(tmp_path / 'held', 'w'):\n"
        "        shutil.rmtree(tmp_path, ignore_errors=True)\n"
    )
    plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    plain["PYTHONPATH"] = f"{checkout / 'tests'}:{checkout / 'tests' / 'support'}"
    (tmp_path / "conftest.py").write_text(
        "import pytest\n@pytest.fixture(scope='session')\ndef provider(): pass\n"
    )
    (tmp_path / "suite.py").symlink_to(checkout / "tests" / "conftest.py")
    plain["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-p", "suite", "--basetemp=temp"]
    done = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert (done.returncode, "Windows would refuse" in done.stdout) == (1, True), done.stdout


def test_the_command_line_writes_twice_into_the_same_files(tmp_path):
    endings = {"OUTPUT": "shp", "ABSORBED": "fgb", "MATCHES": "csv", "REVIEW": "geojson"}
    endings |= {"PROBLEMS": "gpkg", "REPORT": "parquet", "HTML_REPORT": "html"}
    outputs = {name: tmp_path / f"{name}.{ending}" for name, ending in endings.items()}
    outputs["INPUT"] = write_file(addresses(), tmp_path / "in.gpkg")
    for parameters, count in [({}, 8), (RULE, 6)]:
        qgis_process("deduplicate", **outputs, **parameters)
        assert len(read_file(outputs["OUTPUT"])) == count
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("ending", ["gpkg", "shp", "csv", "fgb", "gdb", "sqlite"])
def test_a_loaded_output_is_refused_at_once_and_written_once_it_is_removed(
    source, tmp_path, ending
):
    path = tmp_path / f"out.{ending}"
    layer = QgsVectorLayer(run("deduplicate", INPUT=source, OUTPUT=path)["OUTPUT"])
    assert len(list(layer.getFeatures())) == 8
    message = refused_at_once(tmp_path, "deduplicate", INPUT=source, **RULE, OUTPUT=path)
    assert f'OUTPUT cannot replace "{path.name}"' in message
    assert "Remove its layers from the project" in message
    del layer
    assert len(run("deduplicate", INPUT=source, **RULE, OUTPUT=path).table("OUTPUT")) == 6


def test_so_is_a_sidecar_file_or_a_web_page_that_is_open(source, tmp_path):
    outputs = {"OUTPUT": tmp_path / "out.shp", "HTML_REPORT": tmp_path / "page.html"}
    run("deduplicate", INPUT=source, **outputs)
    for name in ("out.dbf", "page.html"):
        with (tmp_path / name).open():
            message = refused_at_once(tmp_path, "deduplicate", INPUT=source, **outputs)
        assert f'"{name}" is open' in message


def test_so_is_a_published_file(register, tmp_path):
    given = {"REGISTER": register, "OUTPUT_FOLDER": tmp_path / "portal"}
    run("publishvintage", **given)
    published = list(given["OUTPUT_FOLDER"].iterdir())
    assert len(published) == 7
    for file in published:
        with file.open():
            assert f'"{file.name}" is open' in refused_at_once(tmp_path, "publishvintage", **given)


def test_a_failed_publication_leaves_no_new_folder(register, tmp_path):
    with pytest.raises(QgsProcessingException, match="VINTAGE"):
        run("publishvintage", REGISTER=register, VINTAGE="9", OUTPUT_FOLDER=tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == [register]


def test_a_name_that_the_system_does_not_allow_is_refused_at_once(source, tmp_path, monkeypatch):
    touch = Path.touch  # on Windows, what follows a colon names a part of the file before it
    monkeypatch.setattr(Path, "touch", lambda p: touch(p.with_name(p.name.partition(":")[0])))
    path = tmp_path / "at 12:30.csv"
    assert "that name" in refused_at_once(tmp_path, "deduplicate", INPUT=source, OUTPUT=path)


def test_names_that_differ_in_case_are_one_file_where_the_system_says_so(tmp_path, monkeypatch):
    first, second = (Location.of_file(tmp_path / name) for name in ("out.csv", "OUT.csv"))
    assert not first.overlaps(second)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert first.overlaps(second)


@pytest.mark.parametrize(
    ("text", "address", "table"),
    [
        (r"C:\data\new.gpkg|layername=a", r"C:\data\new.gpkg", "a"),
        (r"ogr:dbname='C:\data\new.gpkg' table=" + '"a" (geom)', r"C:\data\new.gpkg", "a"),
        (r"\\server\share\new.shp", r"\\server\share\new.shp", ""),
        ("C:/data/NEW.CSV", "C:/data/NEW.CSV", ""),
    ],
)
def test_a_drive_letter_is_no_provider(text, address, table):
    assert Location.of_destination(text, "") == Location.of_file(Path(address), table)


class During(Feedback):
    """Does something when a phase of the run starts."""

    def __init__(self, phase, action):
        super().__init__()
        self.phase, self.action = phase, action

    def setProgressText(self, text):
        if text == self.phase:
            self.held = self.action()


def test_a_file_that_is_opened_during_the_run_keeps_all_earlier_outputs(source, tmp_path):
    outputs = {"OUTPUT": tmp_path / "out.shp", "REVIEW": tmp_path / "review.csv"}
    run("deduplicate", INPUT=source, **outputs)
    before, feedback = files(tmp_path), During("Writing REVIEW", outputs["REVIEW"].open)
    with pytest.raises(QgsProcessingException, match=r'"review\.csv" is open'):
        run("deduplicate", feedback, INPUT=source, **RULE, **outputs)
    feedback.held.close()
    assert files(tmp_path) == before


def test_an_earlier_file_that_cannot_be_put_back_is_kept(tmp_path, warnings_given):
    (target := tmp_path / "out.csv").write_text("earlier")
    draft = drafts.FileDraft(target)
    draft.path.write_text("later")
    draft.commit()
    with target.open():
        draft.undo()
        draft.discard()
    (kept,) = tmp_path.glob(".unfinished-*/old-out.csv")
    assert (kept.read_text(), kept.parent.name in warnings_given[0]) == ("earlier", True)


def commit(register, feedback=None, **outputs):
    given = {"CURRENT": memory_layer(parcels()[0]), "TO_VINTAGE": "2", "COMMIT": True}
    return run("updateregister", feedback, REGISTER=register, **given, **outputs)


def vintages(register):
    return len(read_file(register, "vintages"))


def test_an_open_output_stops_a_commit_before_it_is_made(register, tmp_path):
    with (tmp_path / "links.csv").open("w"), pytest.raises(QgsProcessingException) as refusal:
        commit(register, CROSSWALK=tmp_path / "links.csv")
    assert ("stands" in str(refusal.value), vintages(register)) == (False, 1)


def test_an_output_that_fails_after_the_commit_says_that_the_commit_stands(register, tmp_path):
    path = tmp_path / "links.csv"
    feedback = During("Committing", lambda: path.open("w"))
    with pytest.raises(QgsProcessingException, match=r'OUTPUT_FAILED.*The commit stands.*"2"'):
        commit(register, feedback, CROSSWALK=path)
    feedback.held.close()
    assert vintages(register) == 2
    assert commit(register, CROSSWALK=path)["COMMITTED_COUNT"] == 0
    assert len(read_file(path)) == len(parcels()[0])


@pytest.mark.parametrize("fault", [MemoryError, ZeroDivisionError])
def test_so_does_any_other_failure(register, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(present_outputs, "present", fail)
    with pytest.raises(QgsProcessingException, match="The commit stands"):
        commit(register)
    assert vintages(register) == 2


def test_and_so_does_a_cancel_that_comes_too_late(register, tmp_path):
    feedback = Feedback()
    feedback.pushInfo = lambda text: "now has" in text and feedback.cancel()
    commit(register, feedback, CROSSWALK=tmp_path / "links.csv")
    assert "too late to cancel. The commit stands" in feedback.warnings[-1]
    assert (vintages(register), (tmp_path / "links.csv").exists()) == (2, True)


def test_nothing_is_drafted_in_a_private_folder(source, tmp_path, monkeypatch):
    """On Windows a file keeps the rights of the folder in which it was made."""
    modes, mkdir = [], os.mkdir

    def recording(path, mode=0o777, **options):
        if Path(path).is_relative_to(tmp_path):
            modes.append(mode)
        mkdir(path, mode, **options)

    monkeypatch.setattr(os, "mkdir", recording)
    register = tmp_path / "register.gpkg"
    run("createregister", INPUT=source, VINTAGE="1", REGISTER=register, OUTPUT=tmp_path / "o.csv")
    run("publishvintage", REGISTER=register, OUTPUT_FOLDER=tmp_path / "portal")
    assert set(modes) == {0o777}
    (tmp_path / "plain").touch()
    assert len({file.stat().st_mode for file in tmp_path.rglob("*") if file.is_file()}) == 1


def test_the_message_log_of_qgis_4_is_heard(monkeypatch):
    class LogOfQgis4(QObject):
        messageReceived = pyqtSignal(str, str, Qgis.MessageLevel)
        messageReceivedWithFormat = pyqtSignal(str, str, Qgis.MessageLevel, int)

    log = LogOfQgis4()
    monkeypatch.setattr(QgsApplication, "messageLog", lambda: log)
    with capture_messages() as messages:
        log.messageReceivedWithFormat.emit("Lost", "PostGIS", Qgis.MessageLevel.Warning, 0)
    log.messageReceivedWithFormat.emit("Later", "PostGIS", Qgis.MessageLevel.Warning, 0)
    assert messages.logged == ["Lost"]
