"""Whatever happens, a register is the one from before a commit or the one from after."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer
from registers import create, opened, plots, sql, stored, trace, update, violations
from running import Feedback, file_layer, memory_layer, run

from feature_identity.storage import connection
from feature_identity.tools.layer_files import write_file

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
OLD = plots(*((x, x + 20) for x in range(0, 6000, 20)))
NEW = plots(*((x, x + 10) for x in range(0, 6000, 10)))
SMALL = plots((0, 20), (20, 40))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("safety") / "register.gpkg"
    create(path, OLD)
    write_file(NEW, path.with_name("new.gpkg"))
    write_file(OLD, path.with_name("same.gpkg"))
    return path


@pytest.fixture
def path(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


class Committer:
    def __init__(self, process):
        self._process = process

    def start(self, path, mishap="", number=0):
        print(json.dumps([str(path), mishap, number]), file=self._process.stdin, flush=True)
        return self

    def result(self):
        return self._process.stdout.readline().strip()


@contextmanager
def committer(original, delivery, label):
    script = Path(__file__).parents[1] / "support" / "committer.py"
    command = [sys.executable, script, original, original.with_name(delivery), label]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": original.parent}, **pipes
    ) as process:
        made = Committer(process)
        assert made.result() == "ready"
        yield made


@pytest.fixture(scope="module")
def splitter(original):
    with committer(original, "new.gpkg", "2021") as made:
        yield made


def labels(path):
    with opened(path) as register:
        return [vintage.label for vintage in register.vintages]


def test_a_kill_before_any_statement_leaves_the_register_as_it_was(original, path, splitter):
    for statement in count(1):
        if (result := splitter.start(path, "kill", statement).result()) != "killed":
            break
        assert path.read_bytes() == original.read_bytes()
    assert (statement > 25, result) == (True, "added")
    assert (labels(path), violations(path)) == (["2020", "2021"], set())


@pytest.mark.parametrize("room", [0, 40_000, 120_000])
def test_a_kill_while_pages_are_written_is_rolled_back_by_the_next_reader(
    original, path, splitter, room
):
    assert splitter.start(path, "die_at_limit", path.stat().st_size + room).result() == "killed"
    assert path.read_bytes() != original.read_bytes()
    assert trace(path, "2020-000001") == ("live", "2020-000001")
    assert path.read_bytes() == original.read_bytes()


@pytest.mark.parametrize("share", [0, 0.1, 1, 1.3])
def test_a_full_disk_is_a_clear_failure_that_changes_nothing(original, path, splitter, share):
    limit = int(path.stat().st_size * share)
    assert splitter.start(path, "limit", limit).result() == "REGISTER_UNAVAILABLE"
    assert (labels(path), path.read_bytes()) == (["2020"], original.read_bytes())
    assert splitter.start(path).result() == "added"


@pytest.mark.parametrize(
    ("delivery", "label", "second"),
    [
        ("new.gpkg", "2021", "repeated"),
        ("same.gpkg", "2021", "VINTAGE_CONFLICT"),
        ("same.gpkg", "2022", "VINTAGE_CONFLICT"),
    ],
)
def test_of_two_racing_commits_one_wins(original, path, splitter, delivery, label, second):
    with committer(original, delivery, label) as rival:
        for racers in [(splitter, rival), (rival, splitter)] * 2:
            shutil.copy(original, path)
            started = [racer.start(path) for racer in racers]
            assert {racer.result() for racer in started} == {"added", second}
            assert (len(labels(path)), violations(path)) == (2, set())


@pytest.mark.parametrize("holding", [["BEGIN IMMEDIATE"], ["BEGIN", "SELECT * FROM versions"]])
def test_after_a_busy_register_another_process_commits(
    original, path, monkeypatch, tmp_path, splitter, holding
):
    monkeypatch.setattr(connection, "PATIENCE_MS", 50)
    with closing(sqlite3.connect(path)) as other:
        for statement in holding:
            other.execute(statement).fetchall()
        with pytest.raises(QgsProcessingException) as kept:  # as a console keeps it
            update(path, NEW, "2021", OUTPUT=tmp_path / "out.gpkg")
    # Another process compares: opening the file here would drop any lock that this one still had.
    subprocess.run(["cmp", path, original], check=True)
    assert list(tmp_path.iterdir()) == [path]
    assert splitter.start(path).result() == "added"
    assert "REGISTER_BUSY" in str(kept.value)


@pytest.mark.parametrize("editing", [False, True])
@pytest.mark.parametrize("from_outside", [False, True])
def test_a_commit_while_qgis_has_the_file_open(path, splitter, editing, from_outside):
    shown = QgsVectorLayer(f"{path}|layername=vintage_2020")
    listed = QgsVectorLayer(f"{path}|layername=identifiers")
    if editing:
        assert listed.startEditing() and Path(f"{path}-wal").exists()
    drawing = shown.getFeatures()
    next(drawing)
    if from_outside:
        assert splitter.start(path).result() == "added"
    else:
        update(path, NEW, "2021")
    assert len(list(drawing)) == len(OLD) - 1
    listed.rollBack()
    listed.reload()
    assert len(list(listed.getFeatures())) == len(OLD) + len(NEW)
    del drawing, shown, listed
    assert (labels(path), violations(path)) == (["2020", "2021"], set())


@pytest.mark.parametrize("at", [30, 85, 95])
def test_cancel_commits_nothing(original, path, tmp_path, at):
    feedback = Feedback()
    feedback.progressChanged.connect(lambda percent: percent >= at and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="CANCELLED"):
        update(path, NEW, "2021", feedback=feedback, OUTPUT=tmp_path / "out.gpkg")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (original.read_bytes(), [path])


def test_a_cancelled_start_leaves_no_file(tmp_path):
    feedback = Feedback()
    feedback.progressChanged.connect(lambda percent: percent >= 80 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="CANCELLED"):
        create(tmp_path / "new.gpkg", OLD, feedback=feedback)
    assert list(tmp_path.iterdir()) == []


def test_nothing_replaces_a_register(original, path):
    for attempt in (
        lambda: create(path, SMALL),
        lambda: update(path, OLD, "2021", OUTPUT=path),
        lambda: run("extractvintage", REGISTER=path, OUTPUT=f"{path}|layername=copy"),
        lambda: run("deduplicate", INPUT=memory_layer(SMALL), OUTPUT=path),
    ):
        with pytest.raises(QgsProcessingException, match="OUTPUT_UNSAFE"):
            attempt()
    assert path.read_bytes() == original.read_bytes()


@pytest.mark.parametrize("name", ["taken.gpkg", "taken.gpkg-wal"])
def test_a_new_register_replaces_no_other_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(QgsProcessingException, match="OUTPUT_UNSAFE"):
        create(tmp_path / "taken.gpkg", SMALL)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def _foreign(path):
    path.unlink()
    file_layer(SMALL, path)


SPOILED = {
    "text": (lambda path: path.write_text("a,b\n1,2\n" * 99), "REGISTER_INVALID"),
    "empty": (lambda path: path.write_bytes(b""), "REGISTER_INVALID"),
    "foreign": (_foreign, "REGISTER_INVALID"),
    "newer": (lambda path: sql(path, "UPDATE register_format SET format_version = 99"), "TOO_NEW"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:90_000]), "REGISTER_DAMAGED"),
    "gutted": (lambda path: sql(path, "DROP TABLE versions"), "REGISTER_DAMAGED"),
    "garbled": (lambda path: sql(path, "UPDATE vintages SET fields = '['"), "REGISTER_DAMAGED"),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_a_file_that_is_no_sound_register_is_refused_untouched(path, kind):
    spoil, code = SPOILED[kind]
    spoil(path)
    before = path.read_bytes()
    for attempt in (lambda: update(path, OLD, "2021"), lambda: violations(path)):
        with pytest.raises(QgsProcessingException, match=code):
            attempt()
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_missing_register_is_not_created(tmp_path):
    with pytest.raises(QgsProcessingException, match=r"REGISTER_INVALID.*does not exist"):
        update(tmp_path / "typo.gpkg", SMALL, "2021")
    assert list(tmp_path.iterdir()) == []


def test_features_edited_by_hand_can_be_extracted_but_weigh_nothing(path):
    sql(path, "UPDATE shapes_1 SET geom = (SELECT geom FROM shapes_1 WHERE fid = 2) WHERE fid = 1")
    assert "were edited" in run("extractvintage", REGISTER=path).warnings[0]
    assert len(stored(path).ids) == len(OLD)
    with pytest.raises(QgsProcessingException, match=r"REGISTER_DAMAGED.*were edited"):
        run("composecrosswalk", REGISTER=path, WEIGHTS="ground", CROSSWALK="memory:")
