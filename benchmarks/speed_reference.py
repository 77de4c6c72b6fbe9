"""A small delivery against a large reference: `make benchmark WORK=reference`."""

import multiprocessing
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from qgis.core import QgsApplication

from feature_identity.benchmarks import inputs
from feature_identity.benchmarks.speed import Row, deduplication, in_turns
from feature_identity.core.data.table import Column
from feature_identity.tools.layer_files import write_file

HELD, DELIVERED, NEW = 1_000_000, 10_000, 1_000


def _generate(path: Path) -> None:
    """The houses nearest the middle that are held once. Some get a number that is not held."""
    application = QgsApplication([], False)
    application.initQgis()
    held = inputs.addresses(HELD)[0]
    points = shapely.from_wkb(held.geometry and held.geometry.wkb)
    xy = shapely.get_coordinates(points)
    rows = np.argsort(np.abs(xy - np.median(xy, axis=0)).max(axis=1))[: 2 * DELIVERED]
    near = shapely.STRtree(points[rows]).query(points[rows], "dwithin", 2)[0]
    delivery = held.take(rows[np.bincount(near) == 1][:DELIVERED])
    changed = {"house_number": "999", "unit_designator": None}
    columns = tuple(
        Column.of(c.field, [changed[c.name]] * NEW + c.tolist()[NEW:]) if c.name in changed else c
        for c in delivery.columns
    )
    write_file(replace(delivery, columns=columns), path)


def reference() -> Iterator[Row]:
    whole = deduplication(HELD)
    held = whole.parameters["INPUT"]
    delivery = Path(held).with_name("district.gpkg")
    if not delivery.exists():
        worker = multiprocessing.get_context("spawn").Process(target=_generate, args=(delivery,))
        worker.start()
        worker.join()
    check = replace(
        whole,
        parameters=whole.parameters | {"INPUT": str(delivery), "REFERENCE": held},
        answer={"OUTPUT_COUNT": NEW, "ABSORBED_COUNT": DELIVERED - NEW, "REVIEW_COUNT": 0},
    )
    ours, peer = in_turns(check, whole)
    yield "10,000 points against a reference of 1,000,000", ours, "our run on the million", peer
