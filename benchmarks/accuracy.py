"""Print the accuracy of both jobs on the public data sets, as the table of docs/accuracy.md."""

import argparse
import gc
from pathlib import Path

from qgis.core import QgsApplication

from feature_identity.benchmarks import (
    accuracy_duplicates,
    accuracy_plain_run,
    accuracy_register,
    accuracy_review,
    accuracy_statistics,
    accuracy_upkeep,
    accuracy_vintages,
)
from feature_identity.core.data.progress import Observer, watched

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class _Quiet(Observer):
    def warned(self, message: str) -> None:
        """The data sets have known flaws, and the warnings about them would bury the table."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA, help="the data sets' folder")
    data = parser.parse_args().data
    if not data.is_dir():
        parser.error(f"{data} is no folder. docs/accuracy.md says what the data sets are.")
    application = QgsApplication([], True)  # the review panel is measured too
    application.initQgis()
    print("| Data set | Measure | Value |\n|---|---|---|")
    with watched(_Quiet()):
        for module in (
            accuracy_duplicates,
            accuracy_vintages,
            accuracy_register,
            accuracy_plain_run,
            accuracy_statistics,
            accuracy_upkeep,
            accuracy_review,
        ):
            for row in module.rows(data):
                print(f"| {' | '.join(row)} |", flush=True)
    gc.collect()  # a layer that outlives QGIS crashes Python as it ends
    application.exitQgis()


if __name__ == "__main__":
    main()
