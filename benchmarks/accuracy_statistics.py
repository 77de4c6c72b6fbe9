"""Figures on new zones: Providence's wards on its precincts, and Normandy's communes over time."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from feature_identity.core.crosswalk.build import BuildOptions, build_crosswalk
from feature_identity.core.crosswalk.columns import WEIGHTS
from feature_identity.core.crosswalk.from_register import crosswalk_between
from feature_identity.core.crosswalk.job import apply_crosswalk
from feature_identity.core.crosswalk.options import ApplyOptions
from feature_identity.core.data.table import Field, Kind, Table, stacked
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.tools.layer_files import read_file

from .accuracy_register import Series

FIELDS = ("people", "adults", "hispanic")
_KEYS = "predecessor_key", "successor_key"


def _csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def misplaced(data: Path, weight_field: str | None) -> dict[str, float]:
    """Half the sum of absolute errors, over the true total. By area, or by the blocks."""
    old, new, blocks = (read_file(data / "wards" / f"{n}.gpkg") for n in ("old", "new", "blocks"))
    options = BuildOptions("code", "code", weight_field=weight_field)
    built = build_crosswalk(
        old, new, options, PyprojReprojector(), blocks if weight_field else None
    )
    moved = apply_crosswalk(old, built["CROSSWALK"], ApplyOptions("code", FIELDS)).moved
    found = {row["code"]: row for row in moved.rows()}
    truth = _csv(data / "wards" / "truth.csv")
    return {
        name: sum(abs(found.get(row["code"], {name: 0})[name] - int(row[name])) for row in truth)
        / (2 * sum(int(row[name]) for row in truth))
        for name in FIELDS
    }


def _people(zones: Path) -> Table:
    """A seeded figure for each commune of a vintage, whose label is the file's name."""
    codes = read_file(zones)["code"].values
    people = np.random.default_rng(0).integers(50, 5000, len(codes))
    fields = Field("code"), Field("year"), Field("people", Kind.BIG_INTEGER)
    return Table.of(fields, {"code": codes, "year": zones.stem, "people": people}, len(codes))


def kept_whole(zones: Path, truth: Path, crosswalk: Table, *ends: str) -> tuple[int, int, int]:
    """The communes that keep their figure and are complete, those that did not change, and the
    links of INSEE's table that the crosswalk lacks. `ends` are its two fields of codes.
    """
    table = _people(zones)
    options = ApplyOptions("code", ["people"], from_field=ends[0], to_field=ends[1])
    moved = apply_crosswalk(table, crosswalk, options).moved
    before = {row["code"]: (row["people"], True) for row in table.rows()}
    after = {row["code"]: (row["people"], row["complete"]) for row in moved.rows()}
    links = [(row["predecessor"], row["successor"], row["event"]) for row in _csv(truth)]
    same = [before[old] == after.get(new) for old, new, event in links if event == "same"]
    found = set(zip(*(crosswalk[name].tolist() for name in ends), strict=True))
    return sum(same), len(same), sum(link[:2] not in found for link in links)


def _communes(folder: Path, scratch: Path) -> Iterator[tuple[str, str, str]]:
    files = older, old, new = [folder / f"{name}.gpkg" for name in ("older", "old", "new")]
    host = PyprojReprojector()
    with Series.of(scratch / "communes.gpkg", files, "code", False).opened() as history:
        for start, end, truth in ((old, new, "truth.csv"), (older, old, "truth_older.csv")):
            layers = read_file(start), read_file(end)
            routes = {
                title: (
                    build_crosswalk(*layers, BuildOptions("code", "code", min_share=share), host)[
                        "CROSSWALK"
                    ],
                    ("predecessor_id", "successor_id"),
                )
                for title, share in (("by ground", None), ("with MIN_SHARE=0", 0))
            }
            routes["by a match"] = (
                crosswalk_between(history, start.stem, end.stem, WEIGHTS[0], host),
                _KEYS,
            )
            for title, (crosswalk, ends) in routes.items():
                whole, same, lost = kept_whole(start, folder / truth, crosswalk, *ends)
                value = f"{whole:,} of {same:,}; {lost} links lost"
                yield f"communes, {start.stem} to {end.stem}, {title}", "Unchanged and whole", value
        table = stacked([_people(file) for file in files])
        options = ApplyOptions(
            "code", ["people"], vintage_field="year", from_field=_KEYS[0], to_field=_KEYS[1]
        )
        for weights in WEIGHTS:
            moved = apply_crosswalk(
                table, crosswalk_between(history, "", "", weights, host), options
            ).moved
            after, before = (
                np.bincount(t["year"].ranks(), t["people"].values) for t in (moved, table)
            )
            shares = ", ".join(f"{share:.4%}" for share in (after / before)[::-1])
            yield (
                f"communes, three years by {weights}",
                "Of each year's total, on the last zones",
                shares,
            )


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    for title, weight_field in (("by area", None), ("by the blocks' people", "people")):
        for name, share in misplaced(data, weight_field).items():
            yield f"wards, {title}", f"Misplaced, of `{name}`", f"{share:.2%}"
    with tempfile.TemporaryDirectory() as scratch:
        yield from _communes(data / "communes", Path(scratch))
