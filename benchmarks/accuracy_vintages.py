"""How well the plain run matches vintages, against the data sets' truth files or codes."""

import csv
from collections import Counter
from dataclasses import dataclass, replace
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
from feature_identity.core.vintage.settings.rules import match_options
from feature_identity.tools.layer_files import read_file

Link = tuple[str, str, str]  # previous code, current code, event
SAME = "same"  # retained or changed
HIDDEN = "hidden_code"
DATA_SETS = {  # the field of the code, and the fields that repeat it
    "communes": ("code", ()),
    "tracts": ("GEOID", ("CTLabel",)),
    "parcels": ("ML", ("MAP", "LOT")),
    "streets": ("ID", ()),
    "intersections": ("NodeNumber", ()),
}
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
        cls, old: Table, new: Table, code: str, coverage: Table | None = None, **settings: Any
    ) -> "Match":
        """With `hidden`, the current layer's code goes by another name, and is no evidence."""
        if settings.pop("hidden", False):
            columns = (c.renamed(HIDDEN) if c.name == code else c for c in new.columns)
            new = replace(new, columns=tuple(columns))
        options = match_options("old", "new", settings)
        outcome = match_vintages(
            old, new, options, PyprojReprojector(), "accuracy", coverage=coverage
        )
        return cls(outcome, code)

    def _codes(self, output: str) -> dict[str, str]:
        table = self.outcome[output]
        ids = table["stable_id"].text.values(blank=None)
        names = (name or f"undecided {row}" for row, name in enumerate(ids))
        return dict(zip(names, (table.find(HIDDEN) or table[self.code]).text.values(), strict=True))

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

    def lasting(self, once: bool = True) -> set[str]:
        """The codes that are found in both years."""
        old, new = (Counter(self._codes(name).values()) for name in ("PREVIOUS_OUTPUT", "OUTPUT"))
        both = (old.keys() & new.keys()) - {""}
        return {code for code in both if not once or old[code] == new[code] == 1}

    def linked(self, once: bool = False) -> float:
        """The share of the codes found in both years that are on the same feature."""
        return self.found({(code, code, SAME) for code in self.lasting(once)}, SAME)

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
    return {"previous_key_field": fields, "current_key_field": fields}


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


def score(data: Path, name: str, **settings: Any) -> tuple[int, int, int]:
    """The true links, false links and cases of one of `DATA_SETS`, with its codes hidden."""
    code, repeats = DATA_SETS[name]
    old, new = (read_file(data / name / f"{file}.gpkg") for file in ("old", "new"))
    new = replace(new, columns=tuple(c for c in new.columns if c.name not in repeats))
    match = Match.of(old, new, code, hidden=True, **settings)
    links, cases = set(match.links), match.outcome.counts["REVIEW_COUNT"]
    if name in ("communes", "tracts"):
        true = truth(data / name / "truth.csv")
        return len(links & true), len({link[:2] for link in links} - {t[:2] for t in true}), cases
    lasting = match.lasting()
    known = [link for link in links if lasting.intersection(link[:2])]
    false = sum(old != new and event == SAME for old, new, event in known)
    return sum(old == new for old, new, _ in known), false, cases


def rows(data: Path) -> list[tuple[str, str, str]]:
    found = []
    for name in DATA_SETS:
        for title, preset in ((name, None), (f"{name}, PRESET=none", "none")):
            figures = "{:,} / {:,} / {:,}".format(*score(data, name, preset=preset))
            found.append((title, "True links / false links / cases", figures))
    older = communes(data, ("older", "old"))
    true = truth(data / "communes" / "truth_older.csv")
    findings = communes(data, **keyed("code")).outcome["KEY_CHANGES"].rows()
    outlived = sum((row["finding"], row["event"]) == ("outlived", "merged") for row in findings)
    part = department(data, "14")
    inside = {link for link in communes(data).links if link[1].startswith("14")}
    copy = addresses(data).outcome
    retained = f"{copy.counts['RETAINED_COUNT']:,} of {len(copy['OUTPUT']):,}"
    return [
        *found,
        ("communes, 2013 to 2016", "True links found", _among(true, older.links)),
        ("communes, with codes", "Merges reported as keeping a parent's code", f"{outlived:,}"),
        ("communes, one department", "Links of the full run found", _among(inside, part.links)),
        ("addresses, against a shuffled copy", "Retained", retained),
    ]


def _among(wanted: set[Link], links: list[Link]) -> str:
    return f"{len(wanted.intersection(links)):,} of {len(wanted):,}"
