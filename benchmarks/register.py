"""The register beside our own match, for `speed.py`. Run by itself, it shows how one grows.

    python3 tools/with_qgis.py python benchmarks/register.py

Ten vintages of a generated grid. Each year 1% of the parcels are split, redrawn or revalued.
"""

import json
import multiprocessing
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback

from feature_identity.algorithms.provider import Provider
from feature_identity.benchmarks.speed import FOLDER, Row, Work, in_turns
from feature_identity.benchmarks.timing import Timing
from feature_identity.core.data.table import Field, Geometry, Kind, Table
from feature_identity.tools.layer_files import write_file

VINTAGES, CHANGED_SHARE, SMALL, LARGE = 10, 0.01, 1000, 200_000
FIELDS = (Field("code"), Field("use"), Field("value", Kind.REAL))


class Town:
    def __init__(self, count: int) -> None:
        self._random = np.random.default_rng(1)
        y, x = np.divmod(np.arange(count), int(count**0.5))
        self._bounds = np.column_stack([x * 20, y * 30, x * 20 + 20, y * 30 + 30]) + [5e5, 55e5] * 2
        self._values = self._random.uniform(1e4, 1e6, count).round(2)

    def year(self) -> None:
        count = len(self._values)
        chosen = self._random.choice(count - 1, int(count * CHANGED_SHARE), replace=False) + 1
        split, redrawn, revalued = np.array_split(chosen, 3)
        split = np.append(split, 0)  # the parcel that is traced has the same past in every town
        halves = self._bounds[split]
        halves[:, 0] = self._bounds[split, 2] = (halves[:, 0] + halves[:, 2]) / 2
        self._bounds[redrawn, 3] -= 1
        self._values[revalued] *= 1.1
        self._bounds = np.vstack([self._bounds, halves])
        self._values = np.append(self._values, self._values[split])

    def layer(self) -> Table:
        rows = np.arange(len(self._values))
        wkb = shapely.to_wkb(shapely.box(*self._bounds.T), flavor="iso")
        uses = np.array(["housing", "farm", "trade"], object)[rows % 3]
        values = {"code": [f"{row:08}" for row in rows], "use": uses, "value": self._values}
        return Table.of(FIELDS, values, len(rows), Geometry(wkb, "EPSG:25832", 3))


def _seconds(name: str, **parameters: Any) -> float:
    """Run an algorithm in this process."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"featureidentity:{name}")
    given = {"OUTPUT": "memory:"} | {key: str(value) for key, value in parameters.items()}
    context, feedback, began = QgsProcessingContext(), QgsProcessingFeedback(), time.perf_counter()
    algorithm.run(given, context, feedback, {}, False)
    return time.perf_counter() - began


def _generate(count: int, folder: Path) -> None:
    """The register of ten vintages and that of nine, the tenth delivery, and the ninth vintage."""
    application, provider = QgsApplication([], False), Provider()
    application.initQgis()
    application.processingRegistry().addProvider(provider)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    town, path, delivery = Town(count), folder / "ten.gpkg", folder / "delivery.gpkg"
    given = {"REGISTER": path, "OUTPUT": folder / "previous.gpkg"}
    source = write_file(town.layer(), delivery)
    _seconds("createregister", INPUT=source, VINTAGE=1, KEY_FIELD="code", **given)
    sizes = {"One delivery as a plain GeoPackage": delivery.stat().st_size}
    sizes["A register of one vintage"] = path.stat().st_size
    for year in range(2, VINTAGES + 1):
        if year == VINTAGES:
            shutil.copy(path, folder / "nine.gpkg")
            given["OUTPUT"] = folder / "latest.gpkg"
        town.year()
        source = write_file(town.layer(), delivery)
        _seconds("updateregister", CURRENT=source, TO_VINTAGE=year, COMMIT=True, **given)
    sizes["A register of ten"] = path.stat().st_size
    traces = [_seconds("traceidentifier", REGISTER=path, IDENTIFIER="1-000001") for _ in range(9)]
    growth = {name: f"{size / 1e6:.1f} MB" for name, size in sizes.items()}
    growth["Trace, median"] = f"{statistics.median(traces):.2f} s"
    (folder / "growth.json").write_text(json.dumps(growth))


def generated(count: int) -> Path:
    folder = FOLDER / f"register-{count}"
    if not (folder / "growth.json").exists():
        worker = multiprocessing.get_context("spawn").Process(
            target=_generate, args=(count, folder)
        )
        worker.start()
        worker.join()
    return folder


def register(count: int = LARGE) -> Iterator[Row]:
    """The tenth delivery, matched and committed with the same outputs, and then the audit."""
    folder = generated(count)
    given = {
        "CURRENT": folder / "delivery.gpkg",
        "CURRENT_KEY_FIELD": "code",
        "TO_VINTAGE": VINTAGES,
    }
    given |= {name: f"{name}.gpkg" for name in ("OUTPUT", "CROSSWALK", "REVIEW")}
    previous = {"PREVIOUS": folder / "previous.gpkg", "FROM_VINTAGE": VINTAGES - 1}
    previous |= {"PREVIOUS_ID_FIELD": "stable_id", "PREVIOUS_KEY_FIELD": "code"}
    match = Work("featureidentity:matchvintages", given | previous, {"REVIEW_COUNT": 0})
    audited = {"REGISTER": folder / "ten.gpkg", "OUTPUT": "OUTPUT.gpkg"}
    audit = Work("featureidentity:auditregister", audited, {"VIOLATION_COUNT": 0})

    def commit() -> Timing:
        with tempfile.TemporaryDirectory() as own:
            copy = {"REGISTER": shutil.copy(folder / "nine.gpkg", own), "COMMIT": True}
            return Work("featureidentity:updateregister", given | copy, {"COMMITTED_COUNT": 1})()

    matched, committed, checked = in_turns(match, commit, audit)
    yield f"Match and commit {count:,} parcels", committed, "our `matchvintages`", matched
    yield "Audit of ten such vintages", checked, "the same", matched


if __name__ == "__main__":
    small, large = (json.loads((generated(n) / "growth.json").read_text()) for n in (SMALL, LARGE))
    print(f"| | {SMALL:,} parcels | {LARGE:,} parcels |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]} | {large[name]} |")
