"""Small jobs with open cases, loaded as the toolbox loads them, and a steward at the keys."""

import time

import processing
from processing.gui import Postprocessing
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from running import TEMPORARY, memory_layer
from tables import box, point, table

from feature_identity.styling.layer_group import siblings
from feature_identity.tools.layer_files import read_layer

# Processing loads layers without a window too, but not with pytest-qgis's stand-in for one.
Postprocessing.iface = None

RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "id"}
VINTAGES = {"PREVIOUS_ID_FIELD": "id", "FROM_VINTAGE": "2023", "TO_VINTAGE": "2024"}


def addresses(street="Elm"):
    """Three cases (a, b and the four of c), an automatic merge (d), and a neighbour of a."""
    rows = [
        ("a1", 0, "1", None),
        ("a2", 1, "1", "rear"),
        ("b1", 200, "2", "1"),
        ("b2", 201, "2", "2"),
        *((f"c{n}", 400, "3", unit) for n, unit in enumerate(["1", "2", "one", "two"], start=1)),
        ("d1", 600, "4", None),
        ("d2", 600, "4", None),
        ("e1", 12, "5", None),
    ]
    ids, xs, numbers, units = map(list, zip(*rows, strict=True))
    shapes = [point(x, 0) for x in xs]
    streets = [street] * len(rows)
    return table(shapes, name="addresses", id=ids, street=streets, number=numbers, unit=units)


def plots():
    """Two plots are redrawn as three; one plot keeps 60% of itself; its neighbour stays."""
    old = [box(0, 0, 30, 30), box(30, 0, 60, 30), box(200, 0, 230, 30), box(230, 0, 260, 30)]
    new = [box(0, 0, 18, 30), box(18, 0, 42, 30), box(42, 0, 60, 30), box(200, 0, 218, 30), old[3]]
    return (
        table(old, name="old", id=["p1", "p2", "q", "r"], owner=["A", "B", "C", "D"]),
        table(new, name="new", lot=["n1", "n2", "n3", "m", "s"], owner=["A", "X", "B", "C", "E"]),
    )


def added(rows):
    return QgsProject.instance().addMapLayer(memory_layer(rows))


def load(algorithm, **parameters):
    """Run with every sink on, and give the loaded layers by output name."""
    found = QgsApplication.processingRegistry().algorithmById(f"featureidentity:{algorithm}")
    sinks = dict.fromkeys(found.columns, TEMPORARY)
    if "REFERENCE" not in parameters:
        sinks.pop("COMBINED", None)
    given = {name: str(v) if hasattr(v, "__fspath__") else v for name, v in parameters.items()}
    before = set(QgsProject.instance().mapLayers())
    processing.runAndLoadResults(found, sinks | given)
    return loaded_since(before)


def loaded_since(before):
    layers = QgsProject.instance().mapLayers()
    return next((siblings(layer) for key, layer in layers.items() if key not in before), {})


def cells(layer, key, *names):
    """`{key: value}` for one name, `{key: (values)}` for several."""
    return {
        row[key]: row[names[0]] if len(names) == 1 else tuple(row[name] for name in names)
        for row in read_layer(layer).rows()
    }


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        QgsApplication.processEvents()
        time.sleep(0.005)


class Steward:
    """Uses the panel through its keys and buttons, and knows only what it shows."""

    def __init__(self, panel):
        self.panel, self.form = panel, panel.form

    def press(self, keys):
        QTest.keyClicks(self.form.members, keys)

    def click(self, button):
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    @property
    def lines(self):
        model = self.form.members.model()
        return {
            model.headerData(row, Qt.Orientation.Vertical): [
                model.index(row, column).data() for column in range(model.columnCount())
            ]
            for row in range(model.rowCount())
        }

    @property
    def members(self):
        return self.lines["Member"]

    @property
    def left(self):
        return self.form.left.text()

    @property
    def message(self):
        return self.form.message.text()

    @property
    def outcomes(self):
        """What each answer will do, by its button's first word."""
        shown = self.form.outcomes.items()
        return {button.text().split()[0]: label.text() for button, label in shown if label.text()}

    @property
    def listed(self):
        """The size of each case in the list."""
        model = self.form.cases.model()
        return [model.index(row).data().split()[2] for row in range(model.rowCount())]

    def choose(self, choice, start):
        row = choice.findText(start, Qt.MatchFlag.MatchStartsWith)
        assert row >= 0
        choice.setCurrentIndex(row)
        choice.activated.emit(row)

    def select(self, *member_ids):
        self.panel.view.choose_next(after=None)
        for member_id in member_ids:
            self.panel.view.pick(self.members.index(member_id))
        return self

    def find(self, member_id):
        for _ in range(self.form.cases.model().rowCount()):
            if member_id in self.members:
                return self
            self.press("n")
        raise AssertionError(f"no case shows {member_id}")

    def run_again(self):
        before = set(QgsProject.instance().mapLayers())
        self.click(self.form.run)
        wait_until(lambda: not self.panel.run_bar.is_running)
        return loaded_since(before)
