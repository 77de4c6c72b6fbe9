"""How long the review panel keeps a person waiting with 5,000 cases, beside what QGIS takes."""

import gc
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtTest import QTest

from feature_identity.benchmarks.accuracy_review import review_file
from feature_identity.core.data.table import Field, Geometry, Table
from feature_identity.gui.review.alike_cases import AlikeDialog
from feature_identity.gui.review.panel import ReviewPanel
from feature_identity.tools.layer_files import write_file

CASES, STEPS = 5_000, 30


def _plots(width: float, path: Path) -> str:
    """On a grid, with eleven fields. Every third has this width, and the others one of 30."""
    numbers = np.arange(3 * CASES)
    x, y = 500_000 + numbers // 100 * 50, 5_500_000 + numbers % 100 * 50
    plots = shapely.box(x, y, x + np.where(numbers % 3, 30, width), y + 30)
    names = ["code", *(f"field_{n}" for n in range(10))]
    values = {name: np.array([f"{name} {n}" for n in numbers], object) for name in names}
    geometry = Geometry(shapely.to_wkb(shapely.segmentize(plots, 10)), "EPSG:25832")
    write_file(Table.of([*map(Field, names)], values, len(numbers), geometry), path)
    return str(path)


def _longest_hold(act: Callable[[], Any]) -> float:
    """The longest time for which the window handled no event, during this and just after it."""
    turns = [time.perf_counter()]
    ticker = QTimer(timeout=lambda: turns.append(time.perf_counter()))
    ticker.start(1)
    act()
    QTest.qWait(300)
    ticker.stop()
    return float(np.diff([*turns, time.perf_counter()]).max())


def _require_open(panel: Any, cases: int) -> None:
    if (left := len(panel.state.cases.open)) != cases:
        raise SystemExit(f"{left} cases are open, where {cases} is right.")


def _measure(folder: Path) -> None:
    layers = {"PREVIOUS": _plots(30, folder / "a.gpkg"), "CURRENT": _plots(18, folder / "b.gpkg")}
    strict = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "PRESET": "none"}
    path = review_file("matchvintages", folder, **strict, **layers)
    layer, canvas = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path))), QgsMapCanvas()
    canvas.setDestinationCrs(layer.crs())
    canvas.setLayers([layer])
    canvas.resize(900, 640)
    canvas.show()
    panels: list[Any] = []

    def seconds(act: Callable[[], Any]) -> float:
        """Until the panel and the case on the map are painted."""
        began = time.perf_counter()
        act()
        for widget in (canvas, *panels):
            widget.grab()
        return time.perf_counter() - began

    def open_panel() -> None:
        panels.append(ReviewPanel(canvas))
        panels[0].show()
        panels[0].review(layer)

    def usual(key: str) -> float:
        found = []
        for _ in range(STEPS):
            QTest.qWait(100)  # the map is drawn in the background, as while a person looks
            found.append(seconds(lambda: QTest.keyClicks(panels[0].form.members, key)))
        return float(np.percentile(found, 90))

    peer = seconds(lambda: [row.attributes() for row in layer.getFeatures()])
    found = {
        "Open the panel": seconds(open_panel),
        "Skip to the next case, 9 times in 10": usual("n"),
        "Accept, save and go on, 9 times in 10": usual("\r"),
    }
    keys = partial(QTest.keyClicks, panels[0].form.members)
    _require_open(panels[0], CASES - STEPS)
    keys("u" * STEPS)
    found["Longest hold while finding all alike cases"] = _longest_hold(lambda: keys("m"))
    accept = partial(QTest.keyClick, panels[0].findChild(AlikeDialog), Qt.Key.Key_Return)
    found["Longest hold while accepting them all"] = _longest_hold(accept)
    _require_open(panels[0], 0)
    found["Longest hold while undoing that"] = _longest_hold(lambda: keys("u"))
    _require_open(panels[0], CASES)
    print(f"| With {CASES:,} cases | Seconds | Ratio to QGIS reading their rows |\n|---|---|---|")
    for work, taken in found.items():
        print(f"| {work} | {taken:.2f} | {taken / peer:.2f} |")
    panels[0].dispose()
    QgsProject.instance().clear()


if __name__ == "__main__":
    application = QgsApplication([], True)
    application.initQgis()
    with tempfile.TemporaryDirectory() as scratch:
        _measure(Path(scratch))
    gc.collect()  # a layer that outlives QGIS crashes Python as it ends
    application.exitQgis()
