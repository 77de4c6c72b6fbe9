"""Whole `qgis_process` commands beside their built-in peers: `speed.py [WORK]...`.

Inputs are generated once and kept in the cache folder. Every answer is checked.
"""

import json
import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication

from feature_identity.benchmarks import inputs
from feature_identity.benchmarks.timing import Timing, timed
from feature_identity.tools.layer_files import write_file

FOLDER = Path(os.environ["CONDA_PREFIX"]).parent / "benchmark"
REPEATS = int(os.environ.get("REPEATS", "3"))
RULE = """\
manifest_version: "1.0.0"
crs: "EPSG:25832"
rules:
  - name: same_address
    layer: addresses
    blocking_key: [postcode]
    spatial: {predicate: dwithin, radius: 2.0}
    agreement:
      - {field: street_name, normalize: casefold_strip_punctuation%s}
      - {field: house_number, normalize: strip_leading_zeros}
      - {field: unit_designator, normalize: casefold}
    thresholds: {auto_match: 3, review: 2}
    survivor:
      - {prefer: source_rank, order: asc}
      - {prefer: last_verified, order: desc}
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: quarantine_group
"""
FUZZY = ", compare: jaro_winkler, min_similarity: 0.9"
Row = tuple[str, Timing, str, Timing]  # the work and its peer


def generated(kind: str, count: int, wander: float = 0.0) -> tuple[Path, dict[str, int]]:
    """A folder of inputs, and the counts that are right for them."""
    folder = FOLDER / f"{kind}-{count}-{wander}"
    if not (folder / "answer.json").exists():
        # In a process of its own: a command's peak memory starts from that of its parent.
        worker = multiprocessing.get_context("spawn").Process(
            target=_generate, args=(kind, count, wander, folder)
        )
        worker.start()
        worker.join()
    return folder, json.loads((folder / "answer.json").read_text())


def _generate(kind: str, count: int, wander: float, folder: Path) -> None:
    application = QgsApplication([], False)
    application.initQgis()
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "points":
        layer, copies = inputs.addresses(count)
        answer = {"ABSORBED_COUNT": copies, "REVIEW_COUNT": 0}
    else:
        made = inputs.roads(count) if kind == "roads" else inputs.parcels(count, wander)
        previous, layer, answer = made
        write_file(previous, folder / "previous.gpkg")
    write_file(layer, folder / "layer.gpkg")
    (folder / "answer.json").write_text(json.dumps(answer))


@dataclass(frozen=True)
class Work:
    algorithm: str
    parameters: dict[str, Any]
    answer: dict[str, int] = field(default_factory=dict)

    def __call__(self) -> Timing:
        given = [
            f"{name}={each}"
            for name, value in self.parameters.items()
            for each in (value if isinstance(value, list) else [value])
        ]
        timing = timed(["qgis_process", "run", self.algorithm, "--", *given])
        if (found := {name: timing.counts.get(name) for name in self.answer}) != self.answer:
            sys.exit(f"{self.algorithm} gave {found}, where {self.answer} is right.")
        return timing


def _files(*outputs: str) -> dict[str, str]:
    return {name: f"{name}.gpkg" for name in outputs}


def deduplication(count: int, fuzzy: bool = False) -> Work:
    folder, answer = generated("points", count)
    rule = folder / ("fuzzy.yaml" if fuzzy else "exact.yaml")
    rule.write_text(RULE % (FUZZY if fuzzy else ""))
    given = {"INPUT": str(folder / "layer.gpkg"), "MANIFEST": str(rule)}
    outputs = _files("OUTPUT", "MATCHES", "REVIEW")
    return Work("featureidentity:deduplicatebymanifest", given | outputs, answer)


def match(count: int, wander: float = 0.0, kind: str = "parcels", **settings: Any) -> Work:
    folder, answer = generated(kind, count, wander)
    given = {"PREVIOUS": str(folder / "previous.gpkg"), "CURRENT": str(folder / "layer.gpkg")}
    given |= {"PREVIOUS_ID_FIELD": "parcel_id", "FROM_VINTAGE": "2024", "TO_VINTAGE": "2025"}
    outputs = _files("OUTPUT", "CROSSWALK", "REVIEW")
    return Work("featureidentity:matchvintages", given | settings | outputs, answer)


def detection(ours: Work) -> Work:
    """The built-in tool, on the layers of a match."""
    given = {"ORIGINAL": ours.parameters["PREVIOUS"], "REVISED": ours.parameters["CURRENT"]}
    outputs = _files("UNCHANGED", "ADDED", "DELETED")
    return Work("native:detectvectorchanges", given | {"MATCH_TYPE": 0} | outputs)


def copy(path: str) -> Callable[[], Timing]:
    return partial(timed, ["ogr2ogr", "copy.gpkg", path])


def in_turns(*works: Callable[[], Timing]) -> list[Timing]:
    """The fastest run of each. They take turns, so that a busy spell slows them all alike."""
    rounds = [[work() for work in works] for _ in range(REPEATS)]
    return [min(runs, key=lambda timing: timing.seconds) for runs in zip(*rounds, strict=True)]


def setting_up(run: Timing) -> Row:
    """The part of a match that works out its settings. The log leaves out less than 0.1 s."""
    found = re.search(r"Working out the settings: ([\d.]+) s", run.log)
    part = replace(run, seconds=float(found[1]) if found else 0.1, log="")
    return "Of that, working out the settings", part, "the whole command", run


def points() -> Iterator[Row]:
    ours, name = deduplication(1_000_000), "native:removeduplicatesbyattribute"
    layer = ours.parameters["INPUT"]
    fields = ["postcode", "street_name", "house_number", "unit_designator"]
    built_in = Work(name, {"INPUT": layer, "FIELDS": fields} | _files("OUTPUT", "DUPLICATES"))
    given = {"INPUT": layer, "PRESET": 0, "PRESET_FIELDS": "number_suffix="}
    outputs = _files("OUTPUT", "MATCHES", "REVIEW")
    by_preset = Work("featureidentity:deduplicate", given | outputs, ours.answer)
    exact, peer, preset, fuzzy, copied = in_turns(
        ours, built_in, by_preset, deduplication(1_000_000, True), copy(layer)
    )
    yield "1,000,000 points", exact, name, peer
    yield "The same, with the addresses preset", preset, name, peer
    yield "The same, fuzzy street", fuzzy, "our exact run", exact
    yield "A plain copy of them (ogr2ogr)", copied, name, peer


def parcels() -> Iterator[Row]:
    ours = match(215_000)
    built_in, plain_copy = detection(ours), copy(ours.parameters["CURRENT"])
    edited, peer, moved, strict, copied = in_turns(
        ours, built_in, match(215_000, 0.04), match(215_000, PRESET="none"), plain_copy
    )
    yield "215,000 parcels, 1% edited", edited, built_in.algorithm, peer
    yield "The same, every vertex moved", moved, built_in.algorithm, peer
    yield "The same, 1% edited, with PRESET=none", strict, "our plain run", edited
    yield setting_up(edited)
    yield "A plain copy of them (ogr2ogr)", copied, built_in.algorithm, peer


def roads() -> Iterator[Row]:
    ours = match(200_000, kind="roads", PREVIOUS_ID_FIELD="road_id")
    built_in = detection(ours)
    redrawn, peer = in_turns(ours, built_in)
    yield "200,000 roads, 5% redrawn", redrawn, built_in.algorithm, peer
    yield setting_up(redrawn)


def large() -> Iterator[Row]:
    for kind, work, count in (("points", deduplication, 10_000_000), ("parcels", match, 2_000_000)):
        (tenth,) = in_turns(work(count // 10))
        whole = work(count)()
        yield f"{count:,} {kind}", whole, "our run at a tenth", tenth
        if work is match:
            yield setting_up(whole)


if __name__ == "__main__":
    # These build on this module.
    from feature_identity.benchmarks.register import register
    from feature_identity.benchmarks.speed_reference import reference
    from feature_identity.benchmarks.speed_sources import sources, start
    from feature_identity.benchmarks.speed_statistics import grid, zones
    from feature_identity.benchmarks.speed_upkeep import upkeep

    # A user's Python compiles the plugin once, not for every command.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    parts = (
        points,
        reference,
        sources,
        parcels,
        roads,
        register,
        zones,
        grid,
        upkeep,
        start,
        large,
    )
    works = {part.__name__: part for part in parts}
    print("| Work | Seconds | Peer | Its seconds | Ratio | Peak GB |\n|---|---|---|---|---|---|")
    phases = []
    for chosen in sys.argv[1:] or works:
        for work, ours, name, peer in works[chosen]():
            print(
                f"| {work} | {ours.seconds:.1f} | {name} | {peer.seconds:.1f} "
                f"| {ours.seconds / peer.seconds:.2f} | {ours.gigabytes:.2f} |",
                flush=True,
            )
            if ours.phases:
                phases.append(f"{work}: {ours.phases}. Longest silence {ours.longest_silence:.1f}.")
    print("\nSeconds by phase", *phases, sep="\n\n")
