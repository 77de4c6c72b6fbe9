"""Whether the engine stays near linear on shapes that make naive code quadratic.

Each case runs at a quarter of its size and at the whole, so a ratio of 4 is linear and 16 square.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from feature_identity.benchmarks import inputs
from feature_identity.core.data.arrays import Objects
from feature_identity.core.data.table import Column, Field, Table
from feature_identity.core.data.text import apply
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.options import MatchOptions

RULE = """
manifest_version: "1"
crs: "EPSG:25832"
rules:
  - name: same
    layer: any
    blocking_key: [%s]
    spatial: {predicate: %s}
    agreement: [{field: unit, normalize: casefold, on_conflict: distinct}]
    thresholds: {auto_match: 1, review: 1}
    survivor: [{prefer: id, order: asc}]
    on_unresolved: merge_matches
"""
NEAR = "dwithin, radius: 2"
Job = Callable[[], bool]  # true if the answer is right


def _layer(shapes: Objects, copies: int = 1) -> Table:
    """Each run of `copies` rows has one unit."""
    rows = np.arange(len(shapes))
    values = {Field("id"): apply("r{:07}".format, rows), Field("unit"): apply(str, rows // copies)}
    return inputs.layer(values, shapely.transform(shapes, lambda xy: xy + inputs.CORNER))


def _halves(layer: Table, key: str = "", predicate: str = NEAR) -> bool:
    outcome = deduplicate(
        layer, parse_manifest(RULE % (key, predicate)), PyprojReprojector(), "any"
    )
    return outcome.counts["ABSORBED_COUNT"] == len(layer) // 2


def _retains(previous: Table, current: Table) -> bool:
    keys = {"previous_key_fields": ("unit",), "current_key_fields": ("unit",)}
    options = MatchOptions("1", "2", crs=inputs.CRS, previous_id_field="id", **keys)  # type: ignore[arg-type]
    counts = match_vintages(previous, current, options, PyprojReprojector(), "any").counts
    return counts["RETAINED_COUNT"] == len(previous)


def _matching(shapes: Objects) -> Job:
    moved = shapely.transform(shapes, lambda xy: xy + 0.001)
    return partial(_retains, _layer(shapes), _layer(moved))


def _deduplicating(shapes: Objects, predicate: str = NEAR) -> Job:
    moved = shapely.transform(shapes, lambda xy: xy + 0.001)
    return partial(_halves, _layer(np.column_stack([shapes, moved]).ravel(), 2), "", predicate)


def stack(count: int) -> Objects:
    return shapely.points(np.zeros((count, 2)))


def lake(vertices: int) -> Objects:
    """A round lake, with a plot for each 50 of its vertices along the shore."""
    plots, radius = vertices // 50, vertices / 10
    turns = np.linspace(0, 2 * np.pi, plots, endpoint=False)
    x, y = (radius + 12) * np.cos(turns), (radius + 12) * np.sin(turns)
    water = shapely.Point(0, 0).buffer(radius, quad_segs=vertices // 4)
    return np.append(shapely.box(x - 10, y - 10, x + 10, y + 10), water)


def diagonals(count: int) -> Objects:
    """Each is 1.4 km long and 10 m from the next, so its box meets 140 others."""
    starts = np.column_stack([np.arange(count) * 14.0, np.zeros(count)])
    return shapely.linestrings(np.stack([starts, starts + 1000], axis=1))


def blank_keys(count: int) -> Job:
    y, x = np.divmod(np.arange(count) // 2, 300)
    layer = _layer(shapely.points(x * 10.0, y * 10.0), 2)
    keys = Column.of(Field("key"), np.where(x % 20 == 0, "A", np.array(None)))
    return partial(_halves, replace(layer, columns=(*layer.columns, keys)), "key")


CASES: list[tuple[str, int, Callable[[int], Job]]] = [
    (
        "records on one point, deduplicated",
        100_000,
        lambda n: partial(_halves, _layer(stack(n), 2)),
    ),
    ("records on one point, matched by key", 100_000, lambda n: _matching(stack(n))),
    (
        "vertices in one polygon among small ones, deduplicated",
        500_000,
        lambda n: _deduplicating(lake(n), "overlap, min_ratio: 0.9"),
    ),
    ("vertices in one polygon among small ones, matched", 500_000, lambda n: _matching(lake(n))),
    ("long diagonal lines, deduplicated", 20_000, lambda n: _deduplicating(diagonals(n // 2))),
    ("long diagonal lines, matched", 20_000, lambda n: _matching(diagonals(n))),
    ("records with a blocking key that is 95% blank", 100_000, blank_keys),
]


def _seconds(job: Job) -> float:
    began = time.perf_counter()
    if not job():
        raise SystemExit("The answer is wrong.")
    return time.perf_counter() - began


if __name__ == "__main__":
    print("| Input | Seconds | At a quarter of the size | Ratio |\n|---|---|---|---|")
    for title, size, build in CASES:
        small, whole = (min(_seconds(build(n)) for _ in range(3)) for n in (size // 4, size))
        print(f"| {size:,} {title} | {whole:.2f} | {small:.2f} | {whole / small:.1f} |", flush=True)
