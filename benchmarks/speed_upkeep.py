"""What `VALUE_CHANGES` costs, and how a crosswalk of lines grows: `make benchmark WORK=upkeep`."""

import multiprocessing
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from qgis.core import QgsApplication

from feature_identity.benchmarks import inputs
from feature_identity.benchmarks.speed import FOLDER, Row, Work, in_turns
from feature_identity.core.data.table import Column, Field, Geometry, Kind, Table
from feature_identity.core.data.text import apply
from feature_identity.tools.layer_files import write_file

PARCELS, LINES = 200_000, 20_000
_FIELDS = 20


def _parcels_with_values() -> tuple[Table, Table]:
    """The same plots twice. One field changes on every other plot, and each other field on 1%."""
    random, plots = np.random.default_rng(5), inputs.parcels(PARCELS)[0]
    count = len(plots)
    before: list[Column] = []
    after: list[Column] = []
    for number in range(_FIELDS):
        old = random.integers(count if number % 2 else 12, size=count)
        new = old + (random.random(count) < (0.01 if number else 0.5))
        kind = (Kind.TEXT, Kind.TEXT, Kind.BIG_INTEGER, Kind.REAL)[number % 4]
        for columns, values in ((before, old), (after, new)):
            cells = apply("Value {}".format, values) if kind is Kind.TEXT else values
            columns.append(Column.of(Field(f"field_{number}", kind), cells))
    current = replace(plots, columns=tuple(after)).take(random.permutation(count))
    return replace(plots, columns=(plots["parcel_id"], *before)), current


def _networks(count: int) -> tuple[Table, Table]:
    """A grid of streets, and the same drawn 1.5 m aside with each street cut in two."""
    source = inputs.roads(count)[0]
    xy = shapely.get_coordinates(shapely.from_wkb(source.geometry and source.geometry.wkb))
    xy = xy.reshape(-1, 6, 2) + np.array([1.2, 0.9])
    pieces = np.append(shapely.linestrings(xy[:, :3]), shapely.linestrings(xy[:, 2:]))
    codes = Column.of(Field("road_id"), apply(str, np.arange(len(pieces))))
    return source, Table((codes,), Geometry(shapely.to_wkb(pieces), inputs.CRS))


def _generate(count: int | None, folder: Path) -> None:
    application = QgsApplication([], False)
    application.initQgis()
    folder.mkdir(parents=True, exist_ok=True)
    old, new = _parcels_with_values() if count is None else _networks(count)
    write_file(old, folder / "old.gpkg")
    write_file(new, folder / "new.gpkg")


def _inputs(lines: int | None = None) -> tuple[Path, Path]:
    """That many lines, or else the parcels."""
    folder = FOLDER / (f"networks-{lines}" if lines else f"values-{PARCELS}")
    if not (folder / "new.gpkg").exists():
        context = multiprocessing.get_context("spawn")
        worker = context.Process(target=_generate, args=(lines, folder))
        worker.start()
        worker.join()
    return folder / "old.gpkg", folder / "new.gpkg"


def _match(*outputs: str) -> Work:
    old, new = _inputs()
    given = {"PREVIOUS": old, "CURRENT": new, "FROM_VINTAGE": 2024, "TO_VINTAGE": 2025}
    files = {name: f"{name}.gpkg" for name in ("OUTPUT", "CROSSWALK", "REVIEW", *outputs)}
    settings = {**given, **files, "PREVIOUS_ID_FIELD": "parcel_id"}
    return Work("featureidentity:matchvintages", settings, {"REVIEW_COUNT": 0, "CHANGED_COUNT": 0})


def _crosswalk(count: int) -> Work:
    old, new = _inputs(count)
    given = {"SOURCE": old, "TARGET": new, "MATCH_DISTANCE": 5, "CROSSWALK": "out.gpkg"}
    codes = {"SOURCE_ID_FIELD": "road_id", "TARGET_ID_FIELD": "road_id"}
    return Work(
        "featureidentity:buildcrosswalk",
        given | codes,
        {"SOURCE_COUNT": 2 * round((count / 2) ** 0.5) ** 2},
    )


def upkeep() -> Iterator[Row]:
    plain, listed = in_turns(_match(), _match("VALUE_CHANGES"))
    title = f"{PARCELS:,} parcels of {_FIELDS} fields, with VALUE_CHANGES"
    yield title, listed, "our run without it", plain
    tenth, whole = in_turns(_crosswalk(LINES), _crosswalk(10 * LINES))
    yield (
        f"A crosswalk of {10 * LINES:,} lines onto {20 * LINES:,}",
        whole,
        "our run at a tenth",
        tenth,
    )
