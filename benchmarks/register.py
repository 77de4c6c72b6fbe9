"""How a register grows, and how long a trace takes as it does.

    python3 tools/with_qgis.py python benchmarks/register.py [PARCELS]

Ten vintages of a generated grid. Each year 1% of the parcels are split, redrawn or revalued.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback

from feature_identity.algorithms.provider import Provider
from feature_identity.core.data.table import Field, Geometry, Kind, Table
from feature_identity.layers.standalone_files import write_file

VINTAGES, CHANGED_SHARE, SMALL = 10, 0.01, 1000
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


def timed(name: str, **parameters: Any) -> float:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"featureidentity:{name}")
    context, feedback, began = QgsProcessingContext(), QgsProcessingFeedback(), time.perf_counter()
    algorithm.run(parameters, context, feedback, {}, False)
    return time.perf_counter() - began


def measure(count: int, folder: Path) -> dict[str, str]:
    town, path, delivery = Town(count), folder / f"{count}.gpkg", folder / "delivery.gpkg"
    given = {"REGISTER": str(path), "OUTPUT": str(folder / "output.gpkg")}
    source = write_file(town.layer(), delivery)
    create = timed("createregister", INPUT=source, VINTAGE="0", KEY_FIELD="code", **given)
    first, alone, commits = path.stat().st_size, delivery.stat().st_size, []
    for year in range(1, VINTAGES):
        town.year()
        source = write_file(town.layer(), delivery)
        commits.append(
            timed("updateregister", CURRENT=source, TO_VINTAGE=str(year), COMMIT=True, **given)
        )
    given["OUTPUT"] = "memory:"
    traces = [timed("traceidentifier", IDENTIFIER="0-000001", **given) for _ in range(9)]
    size = path.stat().st_size
    return {
        "One delivery as a plain GeoPackage": f"{alone / 1e6:.1f} MB",
        "Register of one vintage": f"{first / 1e6:.1f} MB",
        "Register of ten": f"{size / 1e6:.1f} MB",
        "Ten over one": f"{size / first:.2f}",
        "Ten over the plain GeoPackage": f"{size / alone:.2f}",
        "Create": f"{create:.1f} s",
        "Match and commit, median": f"{statistics.median(commits):.1f} s",
        "Trace, median": f"{statistics.median(traces) * 1000:.0f} ms",
        "Audit": f"{timed('auditregister', **given):.1f} s",
    }


def main(count: int) -> None:
    application = QgsApplication([], False)
    application.initQgis()
    provider = Provider()
    application.processingRegistry().addProvider(provider)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(each, Path(folder)) for each in (SMALL, count))
    print(f"| | {SMALL:,} parcels | {count:,} parcels |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]} | {large[name]} |")
    application.exitQgis()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
