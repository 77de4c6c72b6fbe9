"""QGIS 4 runs on Qt 6. This tries what can be tried of the window on the real PyQt6 alone."""

import ast
import importlib
import sys
import time
from functools import reduce
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
QT = ("QtCore", "QtGui", "QtWidgets", "QtXml")


@pytest.fixture
def qt(monkeypatch):
    """PyQt6, which QGIS 4 hands on as `qgis.PyQt`."""
    reason = "PyQt6 is in the environment without QGIS, and its widgets need libEGL"
    pytest.importorskip("PyQt6.QtWidgets", reason=reason, exc_type=ImportError)
    for name in QT:
        monkeypatch.setitem(
            sys.modules, f"qgis.PyQt.{name}", importlib.import_module(f"PyQt6.{name}")
        )
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    return importlib.import_module("PyQt6")


@pytest.fixture
def table(qt):
    application = qt.QtWidgets.QApplication([])
    made = qt.QtWidgets.QTableView()
    yield made
    qt.sip.delete(made)
    qt.sip.delete(application)


def missing_names(code):
    """Of the Qt classes that this code imports, and of all that it names within them."""
    nodes = list(ast.walk(ast.parse(code)))
    homes = {
        alias.name: "qgis.PyQt.QtGui" if alias.name == "QAction" else node.module  # as QGIS does
        for node in nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.PyQt.")
        for alias in node.names
    }
    missing = []
    for name in {*homes, *(ast.unparse(n) for n in nodes if isinstance(n, ast.Attribute))}:
        if (words := name.split("."))[0] in homes and all(map(str.isidentifier, words)):
            try:
                reduce(getattr, words, sys.modules[homes[words[0]]])
            except AttributeError:
                missing.append(name)
    return sorted(missing)


def test_the_check_finds_what_qt_6_dropped(qt):
    code = "from qgis.PyQt.QtCore import Qt, QRegExp\nQt.AlignLeft, Qt.AlignmentFlag.AlignLeft"
    assert missing_names(code) == ["QRegExp", "Qt.AlignLeft"]


@pytest.mark.parametrize("folder", ["algorithms", "gui", "layers", "styling"])
def test_qt_6_has_every_name_that_is_used(qt, folder):
    codes = [file.read_text(encoding="utf-8") for file in (CHECKOUT / folder).rglob("*.py")]
    assert any("qgis.PyQt." in code for code in codes)
    assert [name for code in codes for name in missing_names(code)] == []


def test_the_words_that_differ_are_painted(qt, table):
    words = importlib.import_module("feature_identity.gui.review.marked_words")
    model = qt.QtGui.QStandardItemModel(2, 2, table)
    for column, cell in enumerate(words.marked(["Town Hall", "Town Hall Gym"])):
        for row in range(2):
            model.setData(model.index(row, column), cell, words.MARKED)
    table.setModel(model)
    table.setItemDelegate(words.MemberCells(table))
    table.resizeRowsToContents()

    def is_marked(column):
        cell = table.viewport().grab(table.visualRect(model.index(1, column))).toImage()
        pixels = (cell.pixelColor(x, y) for x in range(cell.width()) for y in range(cell.height()))
        return any(each.getRgb()[:3] == (241, 202, 115) for each in pixels)  # the mark, on white

    assert [is_marked(0), is_marked(1)] == [False, True]


def test_long_work_shows_its_progress_and_can_be_cancelled(qt, table):
    waiting = importlib.import_module("feature_identity.gui.waiting")
    done = []
    with pytest.raises(waiting.StoppedError), waiting.waiting(table):
        for step in waiting.in_turn(range(9), "Working", can_stop=True):
            done.append(step)
            time.sleep(waiting.PATIENCE)
            if dialog := table.findChild(qt.QtWidgets.QProgressDialog):
                dialog.findChild(qt.QtWidgets.QPushButton).click()
    assert done == [0, 1]
