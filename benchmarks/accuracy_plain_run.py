"""How well the plain run matches vintages whose only truth is the source's own code.

A code found once on each side is lasting. Each data set is also scored in two halves, cut at its
middle feature. docs/accuracy.md says what each half was used for.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from feature_identity.benchmarks.dense_town import dense_town
from feature_identity.benchmarks.inputs import CORNER
from feature_identity.benchmarks.inputs import layer as as_layer
from feature_identity.core.data.outcome import Outcome
from feature_identity.core.data.table import Field, Table
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.rules import match_options
from feature_identity.tools.layer_files import read_file

MEASURES = ("traced", "contradicted", "silent", "held")
HALVES = ("all", "south", "north")
CODED = {  # the files, and the field of the code
    "osm/buildings": (("old", "new"), "osm"),
    "osm/roads": (("old", "new"), "osm"),
    "stops": (("2017", "2021"), "code"),
}


def matched(old: Table, new: Table, **settings: Any) -> Outcome:
    options = match_options("old", "new", settings)
    return match_vintages(old, new, options, PyprojReprojector(), "accuracy")


@dataclass(frozen=True)
class Scored:
    """A match made without the codes, and each previous feature's fate as the codes see it."""

    outcome: Outcome

    @classmethod
    def of(cls, old: Table, new: Table, code: str, **settings: Any) -> "Scored":
        """The code goes by another name in each layer, so that it cannot tell a stack apart."""
        old, new = (
            replace(t, columns=tuple(c.renamed(n) if c.name == code else c for c in t.columns))
            for t, n in ((old, "old_code"), (new, "new_code"))
        )
        return cls(matched(old, new, **settings))

    @cached_property
    def fates(self) -> dict[str, np.ndarray]:
        """A mask over the previous features for each measure."""
        before, after = self.outcome["PREVIOUS_OUTPUT"], self.outcome["OUTPUT"]
        old, new = before["old_code"].text.values(), after["new_code"].text.values()
        counts = Counter(old), Counter(new)
        lasting = {code for code in old if code and counts[0][code] == counts[1][code] == 1}
        rows = {name: row for row, name in enumerate(before["stable_id"].tolist())}
        codes = dict(zip(after["stable_id"].tolist(), new, strict=True))
        fates = {name: np.zeros(len(old), bool) for name in MEASURES}
        crosswalk = self.outcome["CROSSWALK"]
        columns = (crosswalk[name].tolist() for name in ("event", "predecessor_id", "successor_id"))
        for event, predecessor, successor in zip(*columns, strict=True):
            if not predecessor:
                continue
            row, now = rows[predecessor], codes[successor] if successor else None
            fates["held"][row] |= event == "ambiguous"
            fates["silent"][row] |= event == "retired" and old[row] in lasting
            fates["traced"][row] |= now == old[row] and now in lasting
            if event in ("retained", "changed") and now != old[row]:
                fates["contradicted"][row] = now in lasting or old[row] in lasting
        return {**fates, "lasting": np.array([code in lasting for code in old])}

    def half(self, name: str) -> np.ndarray:
        north = northings(self.outcome["PREVIOUS_OUTPUT"])
        southern = north < np.nanmedian(north)
        return {"all": np.ones(len(north), bool), "south": southern, "north": ~southern}[name]

    def count(self, measure: str, half: str = "all") -> int:
        return int(np.sum(self.fates[measure] & self.half(half)))

    def share(self, measure: str, half: str = "all") -> float:
        """Held is a share of the previous features, and the others of the lasting ones."""
        whole = self.half(half).sum() if measure == "held" else self.count("lasting", half)
        return self.count(measure, half) / int(whole)


def northings(layer: Table) -> np.ndarray:
    assert layer.geometry is not None
    return np.asarray(shapely.bounds(shapely.from_wkb(layer.geometry.wkb))[:, 1])


def cases_by_half(outcome: Outcome) -> np.ndarray:
    """The open cases of `HALVES`. A case lies where its first row does."""
    review, middle = outcome["REVIEW"], np.nanmedian(northings(outcome["OUTPUT"]))
    north = northings(review)[np.unique(review["case_id"].text.codes, return_index=True)[1]]
    return np.array([len(north), np.sum(north < middle), np.sum(~(north < middle))])


def followed_recycled_codes(outcome: Outcome) -> int:
    """Links by key that left a point behind which stands within 2 m of the previous one."""
    before, after = outcome["PREVIOUS_OUTPUT"], outcome["OUTPUT"]
    old, new = (_in_metres(layer) for layer in (before, after))
    rows, heirs = shapely.STRtree(new).query(old, "dwithin", 2)
    ids = before["stable_id"].values, after["stable_id"].values
    stayed = set(ids[0][rows[ids[0][rows] == ids[1][heirs]]])
    return len(set(ids[0][rows]).intersection(ids[1]) - stayed)


def _in_metres(layer: Table) -> np.ndarray:
    assert layer.geometry is not None
    crs, reprojector = layer.geometry.crs, PyprojReprojector()
    shapes = shapely.from_wkb(layer.geometry.wkb)
    return np.asarray(
        shapely.transform(shapes, lambda xy: reprojector.transform(xy, crs, "EPSG:26986"))
    )


def scored(data: Path, name: str, **settings: Any) -> Scored:
    """The match of one of `CODED`."""
    files, code = CODED[name]
    old, new = (read_file(data / name / f"{file}.gpkg") for file in files)
    return Scored.of(old, new, code, **settings)


def stops_without_names(data: Path) -> Scored:
    old, new = (read_file(data / "stops" / f"{year}.gpkg") for year in (2017, 2021))
    return Scored.of(old, replace(new, columns=(new["code"],)), "code")


def noisy_hydrants(data: Path, deviation: float) -> Scored:
    """One year against a copy with normal noise in x and y. Each lacks 5% of the hydrants."""
    xy = shapely.get_coordinates(_in_metres(read_file(data / "hydrants" / "2026.gpkg")))
    random = np.random.default_rng(11)
    codes, lots = np.arange(len(xy)).astype(str).astype(object), random.random(len(xy))
    old, new = (
        as_layer({Field("code"): codes[kept]}, shapely.points(places[kept] - xy[0] + CORNER))
        for places, kept in ((xy, lots > 0.05), (random.normal(xy, deviation), lots < 0.95))
    )
    return Scored.of(old, new, "code")


def graves(deviation: float) -> Scored:
    """Made-up points in rows, 3 m apart, against a copy with normal noise in x and y."""
    xy = np.mgrid[:40, :40].reshape(2, -1).T * 3.0 + CORNER
    codes = {Field("code"): np.arange(len(xy)).astype(str).astype(object)}
    later = np.random.default_rng(12).normal(xy, deviation)
    return Scored.of(
        as_layer(codes, shapely.points(xy)), as_layer(codes, shapely.points(later)), "code"
    )


def hydrants(data: Path) -> dict[int, Outcome]:
    """Each year's match with the year before."""
    years = {year: read_file(data / "hydrants" / f"{year}.gpkg") for year in range(2013, 2027)}
    return {new: matched(years[old], years[new]) for old, new in pairwise(years)}


def city_layer(data: Path, name: str, old: int | str, new: int | str) -> Outcome:
    """The match of two years of one of the city's layers, with all their fields."""
    return matched(*(read_file(data / name / f"{year}.gpkg") for year in (old, new)))


def links_against(outcome: Outcome, code: str) -> int:
    """How many kept identifiers join two codes, of which one is found once in each year."""
    old, new = (
        dict(zip(layer["stable_id"].tolist(), layer[code].text.values(), strict=True))
        for layer in (outcome["PREVIOUS_OUTPUT"], outcome["OUTPUT"])
    )
    counts = [Counter(outcome[name][code].text.values()) for name in ("PREVIOUS_OUTPUT", "OUTPUT")]
    lasting = {each for each, count in counts[0].items() if count == counts[1][each] == 1}
    pairs = ((old[name], new[name]) for name in old.keys() & new.keys())
    return sum(before != after and bool({before, after} & lasting) for before, after in pairs)


def surveys(data: Path) -> tuple[Outcome, float]:
    """The match, and the length of the shift that it found."""
    old, new = (read_file(data / "surveys" / f"{file}.gpkg") for file in ("old", "new"))
    outcome = matched(old, new, remove_offset=True)
    (report,) = outcome["REPORT"].rows()
    return outcome, float(np.hypot(report["offset_x"], report["offset_y"]))


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    """Each value is that of the whole, and then those of the southern and the northern half."""
    for name in CODED:
        match = scored(data, name)
        for measure in MEASURES:
            shares = (f"{match.share(measure, half):.2%}" for half in HALVES)
            count = f"{match.count(measure):,}"
            yield name, measure.capitalize(), f"{_halves(shares)}: {count} features"
        yield name, "Cases", _halves(cases_by_half(match.outcome))
    others = {
        "dense town": Scored.of(*dense_town(32, seed=21), "code"),
        "stops, without names": stops_without_names(data),
        **{f"hydrants, noise of {d:g} m": noisy_hydrants(data, d) for d in (0.3, 3)},
        **{f"graves, noise of {d:g} m": graves(d) for d in (0.3, 3)},
    }
    for name, match in others.items():
        figures = ", ".join(f"{match.share(measure):.2%}" for measure in MEASURES)
        cases = match.outcome.counts["REVIEW_COUNT"]
        yield name, "Traced, contradicted, silent, held; cases", f"{figures}; {cases}"
    years = hydrants(data)
    by_half = np.sum([cases_by_half(outcome) for outcome in years.values()], axis=0)
    yield "hydrants", "Cases in 13 years", _halves(by_half)
    yield "hydrants", "Followed a recycled code in 2015", str(followed_recycled_codes(years[2015]))
    racks = city_layer(data, "racks", 2021, 2022).counts
    yield "racks", "Cases, 2021 to 2022", str(racks["REVIEW_COUNT"])
    porches = city_layer(data, "porches", "old", "new").counts
    yield "porches", "Retired; cases", "{RETIRED_COUNT:,}; {REVIEW_COUNT}".format(**porches)
    meters = city_layer(data, "meters", 2014, 2018)
    yield "meters", "Cases, 2014 to 2018", _halves(cases_by_half(meters))
    yield "meters", "Links against SPACE_ID", str(links_against(meters, "SPACE_ID"))
    outcome, shift = surveys(data)
    yield "surveys", "Shift found", f"{shift:.2f} m"
    yield "surveys", "Cases", _halves(cases_by_half(outcome))


def _halves(values: Iterable[Any]) -> str:
    return "{} (south {}, north {})".format(*values)
