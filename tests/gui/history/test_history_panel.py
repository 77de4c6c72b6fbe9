"""The real history panel, on registers that the real algorithms made."""

import re

import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtTest import QTest
from registers import create, plots, street, update
from tables import ORIGIN, UTM, point, table

from feature_identity.gui.history import place
from feature_identity.gui.history.panel import HistoryPanel


@pytest.fixture(scope="module")
def four_years(tmp_path_factory):
    return street(tmp_path_factory.mktemp("history") / "street.gpkg")


@pytest.fixture
def canvas():
    made = QgsMapCanvas()
    made.setDestinationCrs(QgsCoordinateReferenceSystem(UTM))
    made.resize(600, 400)
    made.show()
    made.setExtent(QgsRectangle.fromCenterAndSize(QgsPointXY(*ORIGIN), 600, 400))
    yield made
    made.close()


@pytest.fixture
def panel(canvas, four_years):
    made = HistoryPanel(canvas)
    made.show()
    made.register.setFilePath(str(four_years))
    yield made
    made.dispose()


def at(x, y=5):
    return QgsPointXY(ORIGIN[0] + x, ORIGIN[1] + y)


def lines(panel):
    """With every identifier as P."""
    return re.sub(r"P\d+", "P", panel.page.toPlainText()).splitlines()


def click(panel, words):
    address = re.search(rf'href="([^"]+)">(<span[^>]*>)?{words}', panel.page.toHtml())[1]
    panel.page.anchorClicked.emit(QUrl(address))


def test_an_empty_spot_shows_what_stood_there_with_its_old_outlines(panel):
    panel.show_place(at(35))
    assert lines(panel) == [
        "2020 a (P) is here from the start.",
        "2021 a was split.",
        "Into P, P",
        "2021 f (P) comes from a split.",
        "From P",
        "2022 f is gone.",
    ]
    assert (panel.earlier.size(), panel.today.size()) == (2, 0)


def test_a_feature_shows_its_changed_values_and_not_its_neighbour(panel):
    panel.show_place(at(81))
    assert lines(panel) == [
        "2020 d (P) is here from the start.",
        "2023 D has other values.",
        "code: d → D",
    ]
    assert (panel.earlier.size(), panel.today.size()) == (0, 1)


def test_a_vintage_shows_its_outline_and_values_and_a_relative_its_life(panel):
    panel.show_place(at(50))
    click(panel, "2020")
    assert lines(panel)[1] == "code: b"
    assert panel.chosen.asGeometry().boundingBox().width() == 20
    click(panel, "P3")
    assert lines(panel) == ["2020 c (P) is here from the start.", "2021 c was merged.", "Into P"]


def test_a_code_is_found_and_an_unknown_one_is_named(panel):
    QTest.keyClicks(panel.search, "e")
    QTest.keyClick(panel.search, Qt.Key.Key_Return)
    assert lines(panel)[-1] == "2023 e is gone."
    panel.show_feature("<b>nobody")
    assert "&lt;b&gt;nobody" in panel.status.text()
    assert (lines(panel), panel.earlier.size()) == ([], 0)


def test_the_map_may_have_another_crs(panel, canvas):
    degrees = QgsCoordinateReferenceSystem("EPSG:4326")
    to_map = QgsCoordinateTransform(QgsCoordinateReferenceSystem(UTM), degrees, QgsProject())
    spot = to_map.transform(at(90))
    canvas.setDestinationCrs(degrees)
    canvas.setExtent(QgsRectangle.fromCenterAndSize(spot, 0.004, 0.004))
    panel.show_place(spot)
    assert lines(panel)[-1] == "code: d → D"
    assert panel.today.asGeometry().contains(spot)


def test_it_says_why_it_shows_nothing(panel, monkeypatch, tmp_path):
    panel.show_place(at(170))
    assert panel.status.text() == "Nothing has been here since the register began, in 2020."
    monkeypatch.setattr(place, "MOST_NEARBY", 1)
    panel.show_place(at(35))
    assert "Zoom in" in panel.status.text()
    panel.register.setFilePath(str(tmp_path / "gone.gpkg"))
    panel.show_place(at(35))
    assert "does not exist" in panel.status.text()


def test_a_point_that_came_back_and_a_users_text(panel, tmp_path):
    def hydrants(*xs, note="<i>red</i>"):
        return table([point(x, 5) for x in xs], note=[note if x == 0 else "" for x in xs])

    path, others = tmp_path / "hydrants.gpkg", range(50, 600, 50)
    create(path, hydrants(0, *others), ID_PATTERN="P{n}")
    update(path, hydrants(*others), "2021")
    update(path, hydrants(0, *others, note=None), "2022", ON_RETURN="reinstate")
    panel.register.setFilePath(str(path))
    panel.show_place(at(3))
    assert lines(panel)[1:] == ["2021 P is gone.", "2022 P is back.", "note: <i>red</i> → blank"]


def test_a_feature_in_a_carried_case_waits(panel, tmp_path):
    path = tmp_path / "plots.gpkg"
    create(path, plots((0, 30), (30, 60)), ID_PATTERN="P{n}")
    update(path, plots((0, 20), (20, 39), (39, 60)), "2021", ON_OPEN_CASES="carry")
    panel.register.setFilePath(str(path))
    panel.show_place(at(10))
    assert lines(panel)[-1] == "2021 P waits in an open case."


def test_a_closed_panel_leaves_nothing_on_the_map(panel):
    panel.show_place(at(35))
    panel.hide()
    assert panel.earlier.size() == 0
