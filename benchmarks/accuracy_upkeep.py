"""Keeping Cambridge's layers up to date: visits to its parking meters, and its cycle lanes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from feature_identity.core.crosswalk.build import BuildOptions, build_crosswalk
from feature_identity.core.crosswalk.job import apply_crosswalk
from feature_identity.core.crosswalk.options import ApplyOptions
from feature_identity.core.crosswalk.rekey import RekeyOptions, rekey_table
from feature_identity.core.data.table import Table
from feature_identity.core.geometry.delivery import prepare
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.rules import match_options
from feature_identity.tools.layer_files import read_file

REACH = 5  # metres
_PROBES = np.linspace(0.025, 0.975, 20)


def cycleways_on_streets(data: Path, match_distance: float | None) -> dict[str, int]:
    """Counts of streets. The truth is from buffers and bearings, and not from the matcher."""
    lanes = read_file(data / "cycleways" / "input.gpkg")
    streets, reprojector = read_file(data / "streets" / "new.gpkg"), PyprojReprojector()
    options = BuildOptions("fid", "fid", match_distance=match_distance)
    crosswalk = build_crosswalk(lanes, streets, options, reprojector)["CROSSWALK"]
    moved = apply_crosswalk(lanes, crosswalk, ApplyOptions("fid", category_fields=["FacilityType"]))
    by_street = {row["fid"]: row["FacilityType"] for row in moved.moved.rows()}
    given = [by_street.get(code) for code in streets["fid"].text.values()]

    layers = prepare([lanes, streets], None, reprojector)[1]
    facilities, lines = (layer.shapes.geometries for layer in layers)
    types = lanes["FacilityType"].text.values(blank=None)
    strips = shapely.buffer(facilities, REACH)
    street, lane = shapely.STRtree(strips).query(lines, "intersects")
    inside = shapely.length(shapely.intersection(lines[street], strips[lane]))
    mostly = (inside >= 0.8 * shapely.length(lines[street])) & types[lane].astype(bool)
    follows = _follows(lines[street], facilities[lane])
    has_type = np.array([given[row] for row in street], object) == types[lane]
    typed = {row for row, value in enumerate(given) if value}
    return {
        "near": len(set(street[mostly])),
        "near_with_type": len(set(street[mostly & has_type])),
        "typed": len(typed),
        "by_crossing": len(typed - set(street[has_type & follows])),
    }


def _follows(streets: np.ndarray, facilities: np.ndarray) -> np.ndarray:
    """Whether a tenth of each street is within reach of the facility, and at under 30° to it."""
    points = shapely.line_interpolate_point(streets[:, None], _PROBES, normalized=True)
    gaps = shapely.distance(points, facilities[:, None])
    steps = shapely.distance(points[:, 1:], points[:, :-1])
    nearest = shapely.get_point(shapely.shortest_line(points, facilities[:, None]), 1)
    progress = shapely.distance(nearest[:, 1:], nearest[:, :-1])
    along = (np.minimum(gaps[:, 1:], gaps[:, :-1]) <= REACH) & (progress >= 0.866 * steps)
    return along.mean(axis=1) >= 0.1


def meters_with_visits(data: Path) -> Iterator[tuple[str, str]]:
    """A plain run from 2023 to 2026, with a note on each space and three visits to it."""
    old, new = (read_file(data / "meters" / f"{year}.gpkg") for year in (2023, 2026))
    old = old.extended(Table((old["SPACE_ID"].renamed("notes"),)))
    options = match_options("2023", "2026", {"keep_fields": ("notes",)})
    matched = match_vintages(old, new, options, PyprojReprojector(), "meters")
    visits = Table((old["SPACE_ID"].take(np.repeat(np.arange(len(old)), 3)),))
    rekeyed = rekey_table(visits, matched["CROSSWALK"], RekeyOptions("SPACE_ID"))
    notes = {row["stable_id"]: row["notes"] for row in matched["OUTPUT"].rows()}
    arrived = sum(notes[r["SPACE_ID"]] == r["previous_id"] for r in rekeyed["OUTPUT"].rows())
    yield "Visits that lead to the space with their note", f"{arrived:,} of {len(visits):,}"
    yield "Visits in `UNRESOLVED`", f"{len(rekeyed['UNRESOLVED']):,}"
    changes = [
        (r["field"], r["old_value"], r["new_value"]) for r in matched["VALUE_CHANGES"].rows()
    ]
    yield "`Rate` from 1.50 to 2.00", f"{changes.count(('Rate', '1.50', '2.00')):,} spaces"


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    for measure, value in meters_with_visits(data):
        yield "meters, 2023 to 2026", measure, value
    for title, distance in ((f"`MATCH_DISTANCE={REACH}`", REACH), ("plain run", None)):
        found, name = cycleways_on_streets(data, distance), f"cycleways onto streets, {title}"
        share = f"{found['near_with_type'] / found['near']:.1%} of {found['near']:,}"
        yield name, "Streets 80% within 5 m of a facility that get its type", share
        crossing = f"{found['by_crossing']} of {found['typed']:,}"
        yield name, "Streets that get a type by crossing a facility", crossing
