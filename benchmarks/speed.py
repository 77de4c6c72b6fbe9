"""Whole `qgis_process` commands beside their built-in peers: `speed.py [points|parcels|large]...`.

Inputs are generated once and kept in the cache folder. Every answer is checked.
"""

import json
import multiprocessing
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from qgis.core import QgsApplication

from feature_identity.algorithms.layers.files import write_file
from feature_identity.benchmarks import inputs
from feature_identity.benchmarks.timing import Timing, timed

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
        previous, layer, answer = inputs.parcels(count, wander)
        write_file(previous, folder / "previous.gpkg")
    write_file(layer, folder / "layer.gpkg")
    (folder / "answer.json").write_text(json.dumps(answer))


def process(algorithm: str, answer: dict[str, int], repeats: int, *arguments: str) -> Timing:
    timing = timed(["qgis_process", "run", algorithm, "--", *arguments], repeats)
    if wrong := {n: timing.counts.get(n) for n in answer if timing.counts.get(n) != answer[n]}:
        sys.exit(f"{algorithm} gave {wrong}, where {answer} is right.")
    return timing


def deduplicate(count: int, vote: str = "", repeats: int = REPEATS) -> Timing:
    folder, answer = generated("points", count)
    (folder / "rule.yaml").write_text(RULE % vote)
    given = f"INPUT={folder / 'layer.gpkg'}", f"MANIFEST={folder / 'rule.yaml'}"
    outputs = "OUTPUT=o.gpkg", "MATCHES=m.gpkg", "REVIEW=r.gpkg"
    return process("featureidentity:deduplicatebymanifest", answer, repeats, *given, *outputs)


def match(count: int, wander: float = 0.0, repeats: int = REPEATS) -> Timing:
    folder, answer = generated("parcels", count, wander)
    given = f"PREVIOUS={folder / 'previous.gpkg'}", f"CURRENT={folder / 'layer.gpkg'}"
    labels = "PREVIOUS_ID_FIELD=parcel_id", "FROM_VINTAGE=2024", "TO_VINTAGE=2025"
    outputs = "OUTPUT=o.gpkg", "CROSSWALK=c.gpkg", "REVIEW=r.gpkg"
    return process("featureidentity:matchvintages", answer, repeats, *given, *labels, *outputs)


def copy(folder: Path) -> Timing:
    return timed(["ogr2ogr", "o.gpkg", str(folder / "layer.gpkg")], REPEATS)


def points() -> Iterator[Row]:
    folder, _ = generated("points", 1_000_000)
    fields = [f"FIELDS={n}" for n in ("postcode", "street_name", "house_number", "unit_designator")]
    name, given = "native:removeduplicatesbyattribute", f"INPUT={folder / 'layer.gpkg'}"
    peer = process(name, {}, REPEATS, given, *fields, "OUTPUT=o.gpkg", "DUPLICATES=d.gpkg")
    exact = deduplicate(1_000_000)
    yield "1,000,000 points", exact, name, peer
    yield "The same, fuzzy street", deduplicate(1_000_000, FUZZY), "our exact run", exact
    yield "A plain copy of them (ogr2ogr)", copy(folder), name, peer


def parcels() -> Iterator[Row]:
    folder, _ = generated("parcels", 215_000)
    given = f"ORIGINAL={folder / 'previous.gpkg'}", f"REVISED={folder / 'layer.gpkg'}"
    outputs = "UNCHANGED=u.gpkg", "ADDED=a.gpkg", "DELETED=d.gpkg"
    name = "native:detectvectorchanges"
    peer = process(name, {}, REPEATS, *given, "MATCH_TYPE=0", *outputs)
    yield "215,000 parcels, 1% edited", match(215_000), name, peer
    yield "The same, every vertex moved", match(215_000, 0.04), name, peer
    yield "A plain copy of them (ogr2ogr)", copy(folder), name, peer


def large() -> Iterator[Row]:
    tenth = "our run at a tenth"
    yield "10,000,000 points", deduplicate(10_000_000, repeats=1), tenth, deduplicate(1_000_000)
    yield "2,000,000 parcels", match(2_000_000, repeats=1), tenth, match(200_000)


if __name__ == "__main__":
    works = {"points": points, "parcels": parcels, "large": large}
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
