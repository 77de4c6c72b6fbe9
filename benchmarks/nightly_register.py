"""Whether a register's cost follows the change, and not the length of its history.

    python3 tools/with_qgis.py python benchmarks/nightly_register.py [NIGHTS [CASE_EVERY]]

A grid of 5,000 plots is committed every night with ten edits: five new values, and five moved
boundaries. Every tenth night, or as `CASE_EVERY` says, two plots are redrawn as three, and nobody
decides that case. There is room for 225 of them.
Times are CPU seconds of the engine and GDAL, without QGIS's start and the writing of outputs.
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from qgis.core import QgsApplication, QgsCoordinateTransformContext

from feature_identity.core.crosswalk.compose import compose
from feature_identity.core.data.table import Field, Geometry, Kind, Table
from feature_identity.core.register.audit import audit, require_sound
from feature_identity.core.register.commits import first_commit
from feature_identity.core.register.job import propose
from feature_identity.core.register.stretches import stretches
from feature_identity.core.register.trace import trace
from feature_identity.core.register.update_inputs import UpdateInputs
from feature_identity.core.vintage.outputs.minting import IdMinter
from feature_identity.layers.gdal_connection import GdalConnection
from feature_identity.layers.qgis_reprojector import QgisReprojector
from feature_identity.storage.reader import StoredRegister, open_register
from feature_identity.storage.writer import commit_to, create_register

PLOTS, COLUMNS, NIGHTS, CASE_EVERY, TURNS = 5000, 100, 500, 10, 15
FIELDS = (Field("code"), Field("value", Kind.REAL))


class Town:
    """Plots of 20 by 30 m. Those that are redrawn lie in the last rows, where no edit falls."""

    def __init__(self) -> None:
        self._random, self._cases = np.random.default_rng(1), 0
        y, x = np.divmod(np.arange(PLOTS), COLUMNS)
        self._bounds = np.column_stack([x * 20, y * 30, x * 20 + 20, y * 30 + 30]) + [5e5, 55e5] * 2
        self._values = self._random.uniform(1e4, 1e6, PLOTS).round(2)
        self._codes = [f"{row:05}" for row in range(PLOTS)]

    def night(self, has_case: bool) -> None:
        revalued, moved = np.split(self._random.choice(PLOTS - 1000, 10, replace=False), 2)
        self._values[revalued] += 1000
        self._bounds[moved, 3] += np.where((self._bounds[moved, 3] - 55e5) % 30, 1, -1)
        if has_case:
            first = PLOTS - 900 + 4 * self._cases
            self._cases += 1
            west, south, _, north = self._bounds[first]
            cuts = west + np.array([[0, 13], [13, 27], [27, 40]])
            thirds = np.column_stack([cuts[:, 0], [south] * 3, cuts[:, 1], [north] * 3])
            self._bounds[first : first + 2] = thirds[:2]
            self._bounds = np.vstack([self._bounds, thirds[2]])
            self._values = np.append(self._values, 0)
            self._codes[first : first + 2] = f"{first}a", f"{first}b"
            self._codes.append(f"{first}c")

    def layer(self) -> Table:
        wkb = shapely.to_wkb(shapely.box(*self._bounds.T), flavor="iso")
        values = {"code": list(self._codes), "value": self._values.copy()}
        return Table.of(FIELDS, values, len(wkb), Geometry(wkb, "EPSG:25832", 3))


def _commit(path: Path, night: int, layer: Table) -> int:
    """As `updateregister` does it. Gives the number of open cases."""
    with open_register(path, GdalConnection) as register:
        inputs = UpdateInputs.of(register, f"night {night}")
        require_sound(register)
    options = inputs.match_options({"on_open_cases": "carry"})
    proposal = propose(inputs, layer, options, _reprojector())
    commit_to(path, GdalConnection, proposal.commit())
    return proposal.outcome.counts["REVIEW_COUNT"]


def _reprojector() -> QgisReprojector:
    return QgisReprojector(QgsCoordinateTransformContext())


def _grown(folder: Path, nights: int, case_every: int) -> dict[int, Table]:
    """Commit every night. The register is kept as it was before and after two of them."""
    town, path, deliveries = Town(), folder / "register.gpkg", {}
    minter = IdMinter("P{n}", "plots", "night 0", True)
    first = first_commit(town.layer(), minter, _reprojector(), key_fields=("code",))
    create_register(path, GdalConnection, "plots", first)
    print("| After night | Open cases | File, MB |\n|---|---|---|")
    for night in range(1, nights + 1):
        town.night(night % case_every == 0)
        if is_timed := night in (10, nights):
            deliveries[night] = town.layer()
            shutil.copy(path, folder / f"before-{night}.gpkg")
        cases = _commit(path, night, town.layer())
        if is_timed:
            shutil.copy(path, folder / f"after-{night}.gpkg")
        if is_timed or night % 100 == 0:
            print(f"| {night} | {cases} | {path.stat().st_size / 1e6:.2f} |", flush=True)
    return deliveries


def _jobs(folder: Path, night: int, delivery: Table) -> dict[str, Callable[[], object]]:
    def commit() -> object:
        copy = shutil.copy(folder / f"before-{night}.gpkg", folder / "copy.gpkg")
        return _commit(Path(copy), night, delivery)

    def reading(job: Callable[[StoredRegister], object]) -> Callable[[], object]:
        def run() -> object:
            with open_register(folder / f"after-{night}.gpkg", GdalConnection) as register:
                return job(register)

        return run

    return {
        "Match and commit": commit,
        "Trace an identifier": reading(lambda r: trace(r, "P100", _reprojector())),
        "Trace a key": reading(lambda r: trace(r, "00100", _reprojector())),
        "The history of one feature": reading(lambda r: stretches(r, ["P100"], _reprojector())),
        "Compose first to last": reading(lambda r: compose(r, r.vintages[0], r.vintages[-1])),
    }


def _seconds(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def main(folder: Path, nights: int = NIGHTS, case_every: int = CASE_EVERY) -> None:
    early, late = (_jobs(folder, *each) for each in _grown(folder, nights, case_every).items())
    print(f"\n| Work | Night 10 | Night {nights} | Ratio |\n|---|---|---|---|")
    for name in early:
        turns = [(_seconds(early[name]), _seconds(late[name])) for _ in range(TURNS)]
        first, last = map(statistics.median, zip(*turns, strict=True))
        print(f"| {name} | {first:.3f} | {last:.3f} | {last / first:.2f} |", flush=True)
    with open_register(folder / "register.gpkg", GdalConnection) as register:
        print(f"\nViolations in the audit: {len(audit(register))}")


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
