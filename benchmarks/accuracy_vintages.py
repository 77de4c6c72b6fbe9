"""How well vintages are matched on six public data sets, against their truth files or codes."""

import csv
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from feature_identity.core.data.outcome import Outcome
from feature_identity.core.data.table import Table
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.options import MatchOptions
from feature_identity.layers.standalone_files import read_file

Link = tuple[str, str, str]  # previous code, current code, event
SAME = "same"  # retained or changed
ADDRESS_KEY = ("ST_NAME", "ADDR_NUM", "ADDR_N_SFX", "UNIT_NUM")
ADDRESS_RULE = """
manifest_version: "1"
crs: "EPSG:26910"
rules:
  - name: same_address
    layer: addresses
    blocking_key: [ZIPCODE]
    spatial: {predicate: dwithin, radius: 2}
    agreement:
      - {field: ST_NAME, normalize: casefold, on_conflict: distinct}
      - {field: ADDR_NUM, normalize: casefold, on_conflict: distinct}
      - {field: ADDR_N_SFX, normalize: casefold, on_conflict: distinct}
      - {field: UNIT_NUM, normalize: casefold, on_conflict: distinct}
    thresholds: {auto_match: 4, review: 2}
    survivor: [{prefer: feature_id, order: asc}]
    on_unresolved: merge_matches
"""


@dataclass(frozen=True)
class Match:
    """A match, read through the code that the source gives each feature."""

    outcome: Outcome
    code: str

    @classmethod
    def of(
        cls, old: Table, new: Table, code: str, coverage: Table | None = None, **options: Any
    ) -> "Match":
        chosen = MatchOptions("old", "new", **options)
        return cls(
            match_vintages(old, new, chosen, PyprojReprojector(), "accuracy", coverage=coverage),
            code,
        )

    def _codes(self, output: str) -> dict[str, str]:
        table = self.outcome[output]
        ids = table["stable_id"].text.values(blank=None)
        names = (name or f"undecided {row}" for row, name in enumerate(ids))
        return dict(zip(names, table[self.code].text.values(), strict=True))

    @cached_property
    def links(self) -> list[Link]:
        old, new = self._codes("PREVIOUS_OUTPUT"), self._codes("OUTPUT")
        return [
            (
                old[row["predecessor_id"]],
                new[row["successor_id"]],
                SAME if row["event"] in ("retained", "changed") else row["event"],
            )
            for row in self.outcome["CROSSWALK"].rows()
            if row["predecessor_id"] and row["successor_id"]
        ]

    def found(self, truth: set[Link], event: str) -> float:
        wanted = {link for link in truth if link[2] == event}
        return len(wanted.intersection(self.links)) / len(wanted)

    def linked(self, once: bool = False) -> float:
        """The share of the codes found in both years that are on the same feature."""
        old, new = (Counter(self._codes(name).values()) for name in ("PREVIOUS_OUTPUT", "OUTPUT"))
        codes = {
            code for code in old.keys() & new.keys() if not once or old[code] == new[code] == 1
        }
        return self.found({(code, code, SAME) for code in codes if code}, SAME)

    @property
    def stray(self) -> float:
        """The share of the retained or changed features whose two codes differ."""
        return float(np.mean([old != new for old, new, event in self.links if event == SAME]))

    @property
    def in_review(self) -> float:
        """The share of both layers' features that a case shows, as members or as context."""
        (report,) = self.outcome["REPORT"].rows()
        return len(self.outcome["REVIEW"]) / (report["previous_count"] + report["current_count"])


def truth(path: Path) -> set[Link]:
    with path.open(newline="", encoding="utf-8") as file:
        return {
            (row["predecessor"], row["successor"], row["event"]) for row in csv.DictReader(file)
        }


def keyed(*fields: str) -> dict[str, Any]:
    return {"previous_key_fields": fields, "current_key_fields": fields}


def matched(
    folder: Path, code: str, names: tuple[str, str] = ("old", "new"), **options: Any
) -> Match:
    old, new = (read_file(folder / f"{name}.gpkg") for name in names)
    return Match.of(old, new, code, **options)


def communes(data: Path, names: tuple[str, str] = ("old", "new"), **options: Any) -> Match:
    return matched(
        data / "communes", "code", names, crs="EPSG:2154", previous_id_field="code", **options
    )


def department(data: Path, number: str, covered: bool = True) -> Match:
    """One department of the new communes against all of the old."""
    old, new = (read_file(data / "communes" / f"{name}.gpkg") for name in ("old", "new"))
    part = new.take(np.array([code.startswith(number) for code in new["code"].tolist()]))
    coverage = part if covered else None
    return Match.of(old, part, "code", coverage, crs="EPSG:2154", previous_id_field="code")


def addresses(data: Path) -> Match:
    """The deduplicated addresses against a shuffled copy."""
    delivered = read_file(data / "addresses" / "input.gpkg")
    layer = deduplicate(delivered, parse_manifest(ADDRESS_RULE), PyprojReprojector(), "accuracy")[
        "OUTPUT"
    ]
    copy = layer.take(np.random.default_rng(1).permutation(len(layer)))
    return Match.of(layer, copy, "feature_id", **keyed(*ADDRESS_KEY))


def rows(data: Path) -> list[tuple[str, str, str]]:
    found = []
    for name, names, file in (
        ("communes, 2016 to 2018", ("old", "new"), "truth.csv"),
        ("communes, 2013 to 2016", ("older", "old"), "truth_older.csv"),
    ):
        match, true = communes(data, names), truth(data / "communes" / file)
        found += [
            (name, "True links found", f"{len(true.intersection(match.links)):,} of {len(true):,}"),
            (name, "Other links", f"{len(set(match.links) - true):,}"),
            (name, "Review cases", f"{match.outcome.counts['REVIEW_COUNT']:,}"),
        ]
    findings = communes(data, **keyed("code")).outcome["KEY_CHANGES"].rows()
    outlived = sum((row["finding"], row["event"]) == ("outlived", "merged") for row in findings)
    part = department(data, "14")
    inside = {link for link in communes(data).links if link[1].startswith("14")}
    tracts = matched(data / "tracts", "GEOID", crs="EPSG:2263", previous_id_field="GEOID")
    true = truth(data / "tracts" / "truth.csv")
    found += [
        ("communes, with codes", "Merges reported as keeping a parent's code", f"{outlived:,}"),
        ("communes, one department", "Retired", f"{part.outcome.counts['RETIRED_COUNT']:,}"),
        (
            "communes, one department",
            "Links of the full run found",
            f"{len(inside.intersection(part.links)):,} of {len(inside):,}",
        ),
        ("tracts", "Links to the same tract found", f"{tracts.found(true, SAME):.2%}"),
        ("tracts", "Links of splits found", f"{tracts.found(true, 'split'):.2%}"),
    ]
    for name, options in (("parcels", {}), ("parcels, with codes", keyed("ML"))):
        match = matched(data / "parcels", "ML", **options)
        found += [
            (name, "Unrepeated codes linked", f"{match.linked(once=True):.2%}"),
            (name, "Features in review", f"{match.in_review:.2%}"),
        ]
    for name, code in (("streets", "ID"), ("intersections", "NodeNumber")):
        match = matched(data / name, code, crs="EPSG:26986")
        found += [
            (name, "Codes linked", f"{match.linked():.2%}"),
            (name, "Links between different codes", f"{match.stray:.2%}"),
            (name, "Review cases", f"{match.outcome.counts['REVIEW_COUNT']:,}"),
        ]
    copy = addresses(data).outcome
    retained = f"{copy.counts['RETAINED_COUNT']:,} of {len(copy['OUTPUT']):,}"
    return [*found, ("addresses, against a shuffled copy", "Retained", retained)]
