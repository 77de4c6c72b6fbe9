"""How well the presets find the duplicates in three labelled public data sets."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from string import ascii_uppercase

import numpy as np
import pyproj
import shapely

from feature_identity.core.data.table import Column, Geometry, Table, stacked
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.rules.presets import preset, with_fields
from feature_identity.core.rules.rule import Manifest
from feature_identity.layers.standalone_files import read_file

ADDRESS_FIELDS = {
    "street_name": "ST_NAME",
    "house_number": "ADDR_NUM",
    "number_suffix": "ADDR_N_SFX",
    "unit_designator": "UNIT_NUM",
    "postcode": "ZIPCODE",
}
PLANTED = 1_000
_RESPELT = {"SOUTH": "S", "NORTH": "N", "SAINT": "ST", "09TH": "NINTH", "10TH": "TENTH"}


@dataclass(frozen=True)
class Result:
    """What became of each record, by its `feature_id` as text."""

    survivor: dict[str, str]
    case: dict[str, str | None]
    review_cases: int

    @classmethod
    def of(cls, table: Table, manifest: Manifest) -> "Result":
        outcome = deduplicate(table, manifest, PyprojReprojector(), "accuracy")
        kept, absorbed = outcome["OUTPUT"], outcome["ABSORBED"]
        cases = dict(zip(_ids(kept), kept["case_id"].tolist(), strict=True))
        survivor = {name: name for name in cases}
        survivor.update(zip(_ids(absorbed), absorbed["survivor_id"].tolist(), strict=True))
        case = {name: cases[kept_name] for name, kept_name in survivor.items()}
        return cls(survivor, case, outcome.counts["REVIEW_COUNT"])

    def merged(self, first: str, second: str) -> bool:
        return self.survivor[first] == self.survivor[second]

    def in_one_case(self, first: str, second: str) -> bool:
        return bool(self.case[first]) and self.case[first] == self.case[second]


@dataclass(frozen=True)
class Score:
    """Counts of pairs. Only automatic merges count as found."""

    right: int
    found: int
    true: int
    review_cases: int

    @classmethod
    def against(cls, clusters: dict[str, str], result: Result) -> "Score":
        both = ((cluster, result.survivor[name]) for name, cluster in clusters.items())
        found, true = _pairs(result.survivor.values()), _pairs(clusters.values())
        return cls(_pairs(both), found, true, result.review_cases)

    @property
    def precision(self) -> float:
        return self.right / self.found

    @property
    def recall(self) -> float:
        return self.right / self.true

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.found + self.true)


def _ids(table: Table) -> list[str]:
    return list(table["feature_id"].text.values())


def _pairs(groups: Iterable[object]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())


def _lines(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def _clusters(folder: Path) -> dict[str, str]:
    return {line[0]: line[1] for line in _lines(folder / "truth.csv")}


def settlements(data: Path) -> Score:
    result = Result.of(read_file(data / "settlements" / "input.gpkg"), preset("settlements"))
    return Score.against(_clusters(data / "settlements"), result)


def places(data: Path) -> Score:
    """On the labelled pairs only."""
    result = Result.of(read_file(data / "places" / "input.gpkg"), preset("places"))
    pairs = Counter(
        (result.merged(left, right), label == "1")
        for left, right, label in _lines(data / "places" / "pairs.csv")
    )
    right = pairs[True, True]
    return Score(right, right + pairs[True, False], right + pairs[False, True], result.review_cases)


def addresses(data: Path) -> Score:
    table = read_file(data / "addresses" / "input.gpkg")
    result = Result.of(table, with_fields(preset("addresses"), ADDRESS_FIELDS))
    return Score.against(_clusters(data / "addresses"), result)


def planted_addresses(data: Path, seed: int = 1) -> tuple[float, float, Score]:
    """The shares of spoilt copies that are merged with their original, and in review with it."""
    table = read_file(data / "addresses" / "input.gpkg").content
    random = Random(seed)
    originals = table.take(np.array(random.sample(range(len(table)), PLANTED)))
    copies = _spoilt(originals, random)
    result = Result.of(stacked([table, copies]), with_fields(preset("addresses"), ADDRESS_FIELDS))
    pairs = list(zip(_ids(originals), _ids(copies), strict=True))
    merged = sum(result.merged(*pair) for pair in pairs)
    in_review = sum(result.in_one_case(*pair) and not result.merged(*pair) for pair in pairs)
    clusters = _clusters(data / "addresses")
    clusters.update({copy: clusters[original] for original, copy in pairs})
    return merged / PLANTED, in_review / PLANTED, Score.against(clusters, result)


def _spoilt(originals: Table, random: Random) -> Table:
    """Copies up to a metre away, with the street mistyped, respelt or in another case."""
    changed = {
        "feature_id": [-number for number in originals["feature_id"].tolist()],
        "ST_NAME": [_respelt(name, random) for name in originals["ST_NAME"].tolist()],
        "UNIT_NUM": [unit and unit.lower() for unit in originals["UNIT_NUM"].tolist()],
    }
    columns = [Column.of(c.field, changed.get(c.name, c.tolist())) for c in originals.columns]
    geometry = originals.geometry or Geometry(np.empty(0, object))
    lon, lat = shapely.get_coordinates(shapely.from_wkb(geometry.wkb)).T.tolist()
    bearings, metres = [random.uniform(0, 360) for _ in lon], [random.random() for _ in lon]
    moved = shapely.points(*pyproj.Geod(ellps="WGS84").fwd(lon, lat, bearings, metres)[:2])
    return Table(tuple(columns), replace(geometry, wkb=shapely.to_wkb(moved)))


def _respelt(street: str, random: Random) -> str:
    at, letter = random.randrange(len(street) - 1), random.choice(ascii_uppercase)
    head, this, following, tail = street[:at], street[at], street[at + 1], street[at + 2 :]
    typos = (following, following + this, letter + following, letter + this + following)
    abbreviated = " ".join(_RESPELT.get(word, word) for word in street.split()) + "."
    spelling = random.choice([head + random.choice(typos) + tail, abbreviated, street])
    return random.choice([str.upper, str.lower, str.title])(spelling)


def rows(data: Path) -> list[tuple[str, str, str]]:
    found = []
    for name, score in (("settlements", settlements(data)), ("places", places(data))):
        found += [
            (name, "Precision", f"{score.precision:.3f}"),
            (name, "Recall", f"{score.recall:.3f}"),
            (name, "F1", f"{score.f1:.3f}"),
            (name, "Review cases", f"{score.review_cases:,}"),
        ]
    clean, (merged, in_review, planted) = addresses(data), planted_addresses(data)
    with_copies = f"addresses, {PLANTED:,} copies planted"
    return [
        *found,
        ("addresses", "Pairs wrongly merged", f"{clean.found - clean.right:,}"),
        ("addresses", "Recall", f"{clean.recall:.3f}"),
        ("addresses", "Review cases", f"{clean.review_cases:,}"),
        (with_copies, "Copies merged", f"{merged:.1%}"),
        (with_copies, "Copies in review", f"{in_review:.1%}"),
        (with_copies, "Pairs wrongly merged", f"{planted.found - planted.right:,}"),
    ]
