"""How well the presets find the duplicates in public data sets."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import median
from string import ascii_uppercase

import numpy as np
import pyproj
import shapely

from feature_identity.core.data.outcome import Outcome
from feature_identity.core.data.table import Column, Geometry, Table, stacked
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.dedup.place_proposals import for_places
from feature_identity.core.dedup.reference_layer import Reference
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.review.proposals import for_duplicates
from feature_identity.core.rules.presets import preset, with_fields
from feature_identity.core.rules.rule import Manifest
from feature_identity.tools.layer_files import read_file

ADDRESS_FIELDS = {
    "street_name": "ST_NAME",
    "house_number": "ADDR_NUM",
    "number_suffix": "ADDR_N_SFX",
    "unit_designator": "UNIT_NUM",
    "postcode": "ZIPCODE",
}
# Layers with next to no duplicates, each with its preset and that preset's fields.
CLEAN: dict[str, tuple[str, dict[str, str | None]]] = {
    **{f"towns/{country}": ("settlements", {}) for country in ("de", "pl", "us")},
    "stops/2021": ("places", {"address": None, "postcode": None, "feature_id": "code"}),
    "osm/buildings/new": ("buildings", {"address": "street", "feature_id": "osm"}),
    "porches/new": ("buildings", {"address": None, "feature_id": None}),
    "parcels/new": ("parcels", {"parcel_number": "ML", "feature_id": None}),
    "osm/roads/new": ("lines", {"feature_id": "osm"}),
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
        return cls.read(deduplicate(table, manifest, PyprojReprojector(), "accuracy"))

    @classmethod
    def read(cls, outcome: Outcome) -> "Result":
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


def settlements(data: Path, one_per_source: str | None = None) -> Score:
    manifest = preset("settlements")
    rules = tuple(replace(rule, one_per_source=one_per_source) for rule in manifest.rules)
    table = read_file(data / "settlements" / "input.gpkg")
    result = Result.of(table, replace(manifest, rules=rules))
    return Score.against(_clusters(data / "settlements"), result)


@cache
def _toronto(data: Path) -> tuple[Table, Outcome]:
    table = read_file(data / "places" / "input.gpkg")
    return table, deduplicate(table, preset("places"), PyprojReprojector(), "accuracy")


def places(data: Path) -> dict[str, Score]:
    """On the labelled pairs only: "all", and those that begin "west" and "east" of the middle."""
    table, outcome = _toronto(data)
    result, longitudes = Result.read(outcome), table["lon"].values
    halves = np.where(longitudes < np.median(longitudes), "west", "east")
    half = dict(zip(_ids(table), halves.tolist(), strict=True))
    pairs = Counter(
        (part, result.merged(left, right), label == "1")
        for left, right, label in _lines(data / "places" / "pairs.csv")
        for part in ("all", half[left])
    )

    def score(part: str) -> Score:
        right = pairs[part, True, True]
        found, true = right + pairs[part, True, False], right + pairs[part, False, True]
        return Score(right, found, true, result.review_cases)

    return {part: score(part) for part in ("all", "west", "east")}


def explanation_length(data: Path) -> float:
    """The characters in the median explanation of a merge of places."""
    return median(map(len, _toronto(data)[1]["MATCHES"]["explanation"].tolist()))


def place_proposals(data: Path) -> dict[str, Counter[str]]:
    """For the "west" and the "east", the cases by what the labels say of their proposals."""
    table, outcome = _toronto(data)
    labels = {frozenset(pair): same for *pair, same in _lines(data / "places" / "pairs.csv")}
    review, middle = outcome["REVIEW"], np.median(table["lon"].values)
    verdicts = {"west": Counter[str](), "east": Counter[str]()}
    for case in range(len(review["case_id"].text.distinct)):
        rows = review.take(review["case_id"].text.codes == case)
        votes = {name: list(rows[name].text.values()) for name in ("name", "address", "postcode")}
        lon, lat, ids = rows["lon"].values, rows["lat"].values, rows["member_id"].tolist()
        shapes = shapely.points(*pyproj.Proj("EPSG:32617")(lon, lat))
        asked = range(len(rows)), shapes, votes
        verdict = "none"
        if proposal := for_duplicates(*asked) or for_places(*asked):
            part_of = {ids[member]: part for part in proposal.parts for member in part}
            agreeing = [
                (part_of[one] == part_of[other]) == (labels[frozenset((one, other))] == "1")
                for one, other in combinations(ids, 2)
                if frozenset((one, other)) in labels
            ]
            verdict = "unlabelled" if not agreeing else "right" if all(agreeing) else "wrong"
        verdicts["west" if lon[0] < middle else "east"][verdict] += 1
    return verdicts


def left_alone(data: Path, file: str) -> tuple[int, int, int]:
    """For one of `CLEAN`: its records, those absorbed, and the cases."""
    name, fields = CLEAN[file]
    table, manifest = read_file(data / f"{file}.gpkg"), with_fields(preset(name), fields)
    counts = deduplicate(table, manifest, PyprojReprojector(), "accuracy").counts
    return counts["INPUT_COUNT"], counts["ABSORBED_COUNT"], counts["REVIEW_COUNT"]


def buildings(data: Path) -> tuple[float, float, int]:
    """The newer year against the older: lasting codes recognised, contradicted, and the cases."""
    new, old = (read_file(data / "osm" / "buildings" / f"{name}.gpkg") for name in ("new", "old"))
    manifest = with_fields(preset("buildings"), {"address": "street", "feature_id": "osm"})
    outcome = deduplicate(
        new, manifest, PyprojReprojector(), "accuracy", reference=Reference.of(old)
    )
    lasting = {*new["osm"].tolist()} & {*old["osm"].tolist()}
    known = (row for row in outcome["ABSORBED"].rows() if row["survivor_side"])
    links = [{row["osm"], row["survivor_id"]} for row in known]
    codes = Counter(len(link) for link in links if link & lasting)
    return codes[1] / len(lasting), codes[2] / len(lasting), outcome.counts["REVIEW_COUNT"]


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


def _clean_row(data: Path, file: str) -> tuple[str, str, str]:
    count, absorbed, cases = left_alone(data, file)
    figures = f"{absorbed:,} of {count:,} ({absorbed / count:.2%}), {cases:,}"
    return f"{file}, with `{CLEAN[file][0]}`", "Absorbed, cases", figures


def rows(data: Path) -> list[tuple[str, str, str]]:
    city = places(data)
    scores = {
        "settlements": settlements(data),
        "settlements, `one_per_source`": settlements(data, "source"),
        "places": city["all"],
        "places, west (tuned)": city["west"],
        "places, east": city["east"],
    }
    found = [
        (
            name,
            "Precision, recall, F1",
            f"{score.precision:.3f}, {score.recall:.3f}, {score.f1:.3f}",
        )
        for name, score in scores.items()
    ]
    clean, (merged, in_review, planted) = addresses(data), planted_addresses(data)
    recognised, contradicted, cases = buildings(data)
    return [
        *found,
        *((n, "Review cases", f"{scores[n].review_cases:,}") for n in ("settlements", "places")),
        ("places", "Characters in the median explanation", f"{explanation_length(data):.0f}"),
        *(
            (
                f"places, {half}",
                "Proposals: right, wrong, unlabelled, none",
                ", ".join(str(cases[each]) for each in ("right", "wrong", "unlabelled", "none")),
            )
            for half, cases in place_proposals(data).items()
        ),
        *(_clean_row(data, file) for file in CLEAN),
        (
            "osm/buildings, as a reference",
            "Recognised, contradicted, cases",
            f"{recognised:.1%}, {contradicted:.2%}, {cases:,}",
        ),
        (
            "addresses",
            "Recall, wrong merges, cases",
            f"{clean.recall:.3f}, {clean.found - clean.right:,}, {clean.review_cases:,}",
        ),
        (
            f"addresses, {PLANTED:,} copies planted",
            "Merged, in review, wrong merges",
            f"{merged:.1%}, {in_review:.1%}, {planted.found - planted.right:,}",
        ),
    ]
