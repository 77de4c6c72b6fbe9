"""QGIS 4 runs on Qt 6, which moves a time that the clocks skip. This uses the real PyQt6."""

import importlib
import sys

import pytest

from feature_identity.core.data.table import Kind

NAME = "feature_identity.layers.qt_moments"
SKIPPED, MOVED = "2024-03-31T02:30:00", "2024-03-31T03:30:00"


@pytest.fixture
def moments(monkeypatch, in_berlin):
    """The module on Qt 6, which QGIS 4 hands on as `qgis.PyQt`."""
    qt = pytest.importorskip("PyQt6.QtCore", reason="PyQt6 is in the environment without QGIS")
    monkeypatch.setitem(sys.modules, "qgis.PyQt.QtCore", qt)
    yield importlib.import_module(NAME)
    del sys.modules[NAME]


def test_qt_moves_it_so_it_is_not_handed_to_qt_for_writing(moments):
    assert moments.iso_text(moments.qt_moment(Kind.DATETIME, SKIPPED)) == MOVED
    assert moments.would_move(["2024-01-01T02:30:00", SKIPPED])
    assert not moments.would_move([MOVED, f"{SKIPPED}Z", "2024-10-27T02:30:00"])


@pytest.mark.parametrize("text", [SKIPPED, "2024-03-31 02:30", "2024-03-31T02:30:00.000"])
def test_it_is_read_from_text_as_it_stands(moments, text):
    assert moments.parsed_moment(Kind.DATETIME, text) == SKIPPED


def test_a_time_that_qgis_hands_over_moved_has_its_day_looked_up_in_the_source(moments):
    assert SKIPPED[:10] in moments.days_with_a_skip([MOVED])
    assert moments.days_with_a_skip([f"{MOVED}Z", "2024-06-01T03:30:00"]) == []
