"""How many people are misplaced when Providence's wards are moved onto its precincts."""

import csv
from collections.abc import Iterator
from pathlib import Path

from feature_identity.core.crosswalk.build import BuildOptions, build_crosswalk
from feature_identity.core.crosswalk.job import ApplyOptions, apply_crosswalk
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.layers.standalone_files import read_file

FIELDS = ("people", "adults", "hispanic")


def misplaced(data: Path, weight_field: str | None) -> dict[str, float]:
    """Half the sum of absolute errors, over the true total. By area, or by the blocks."""
    old, new, blocks = (read_file(data / "wards" / f"{n}.gpkg") for n in ("old", "new", "blocks"))
    options = BuildOptions("code", "code", weight_field=weight_field)
    built = build_crosswalk(
        old, new, options, PyprojReprojector(), blocks if weight_field else None
    )
    moved = apply_crosswalk(old, built["CROSSWALK"], ApplyOptions("code", FIELDS)).moved
    found = {row["code"]: row for row in moved.rows()}
    with (data / "wards" / "truth.csv").open(encoding="utf-8") as stream:
        truth = list(csv.DictReader(stream))
    return {
        name: sum(abs(found.get(row["code"], {name: 0})[name] - int(row[name])) for row in truth)
        / (2 * sum(int(row[name]) for row in truth))
        for name in FIELDS
    }


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    for title, weight_field in (("by area", None), ("by the blocks' people", "people")):
        for name, share in misplaced(data, weight_field).items():
            yield f"wards, {title}", f"Misplaced, of `{name}`", f"{share:.2%}"
