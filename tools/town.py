"""A made-up town: address points with duplicates, and its parcels before and after a year of edits.

python3 tools/with_qgis.py python tools/town.py FOLDER
"""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsApplication

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.table import Column, Field, Geometry, Kind, Table
from feature_identity.tools.layer_files import write_file

CRS = "EPSG:25832"
STREETS = ["Mill Lane", "St. Anne's Road", "Market Street", "Orchard Way"]
BLOCKS, PLOTS_A_SIDE, DEPTH, ROAD = 3, 8, 32.0, 14.0
ADDRESS_FIELDS = [
    Field("feature_id"),
    Field("street_name"),
    Field("house_number"),
    Field("unit_designator"),
    Field("postcode"),
    Field("source_rank", Kind.INTEGER),
    Field("last_verified", Kind.DATE),
    Field("phone"),
]
PARCEL_FIELDS = [Field("parcel_no"), Field("land_use")]
MANIFEST = """\
manifest_version: "1.0.0"
crs: "EPSG:25832"
rules:
  - name: same_address
    layer: addresses
    blocking_key: [postcode]
    spatial: {predicate: dwithin, radius: 2.0}
    agreement:
      - {field: street_name, normalize: casefold_strip_punctuation}
      - {field: house_number, normalize: strip_leading_zeros}
      - {field: unit_designator, normalize: casefold}
    thresholds: {auto_match: 3, review: 2}
    survivor:
      - {prefer: source_rank, order: asc}
      - {prefer: last_verified, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: quarantine_group
"""


def plots(random: np.random.Generator) -> list[Any]:
    """Rows of plots on both sides of each street, west to east."""
    made = []
    for side in range(2 * len(STREETS)):
        south = side * DEPTH + (side + 1) // 2 * ROAD
        for block in range(BLOCKS):
            widths = random.uniform(15, 25, PLOTS_A_SIDE)
            edges = block * (160 + ROAD) + np.append(0, np.cumsum(widths)) * 160 / widths.sum()
            made += list(shapely.box(edges[:-1], south, edges[1:], south + DEPTH))
    return made


def edited(before: list[Any], random: np.random.Generator) -> list[tuple[int | None, Any]]:
    """A year later: each shape with the plot whose code it carries, if any."""
    after: dict[int, list[Any]] = {row: [shape] for row, shape in enumerate(before)}
    edits = ["split"] * 6 + ["merge"] * 5 + ["move"] * 5 + ["clear"] * 3 + ["redraw"] * 2
    for edit, row in zip(edits, 2 * random.permutation(len(before) // 2), strict=False):
        pair = before[row].union(before[row + 1])
        west, south, east, north = pair.bounds
        fence = before[row].bounds[2]
        cuts = {
            "split": [(west + fence) / 2, fence],
            "merge": [],
            "move": [fence + 1.5],
            "redraw": [west + (east - west) / 3, east - (east - west) / 3],
        }.get(edit)
        if cuts is None:
            after[row] = []
        else:
            pieces = list(shapely.box([west, *cuts], south, [*cuts, east], north))
            after[row], after[row + 1] = pieces[:-1] or pieces, pieces[1:][-1:]
    kept = [
        (row if number == 0 else None, shape)
        for row, shapes in after.items()
        for number, shape in enumerate(shapes)
    ]
    edge = max(shape.bounds[2] for shape in before) + ROAD
    return kept + [(None, shapely.box(edge, y, edge + 30, y + 22)) for y in range(78, 188, 22)]


def addresses(parcels: list[Any], random: np.random.Generator) -> Table:
    rows, spots = [], []
    for number, plot in enumerate(parcels):
        side, place = divmod(number, BLOCKS * PLOTS_A_SIDE)
        street, house = STREETS[side // 2], str(2 * place + 1 + side % 2)
        postcode, spot = f"0471{side // 4}", shapely.get_coordinates(plot.centroid)[0]
        rows.append([street, house, None, postcode, 1, "2024-03-01", None])
        spots.append(spot)
        chance = random.random()
        if chance < 0.15:  # the same address again, from a second source
            typed = street.upper().replace(".", "")
            rows.append([typed, f"0{house}", None, postcode, 2, "2025-01-15", f"555 01{place:02}"])
        elif chance < 0.18:  # an annexe, or a copy with a stray unit: a person must look
            rows.append([street, house, "Rear", postcode, 2, "2025-01-15", None])
        if chance < 0.18:
            spots.append(spot + random.uniform(-1.2, 1.2, 2))
    numbered = [[f"A{number:04}", *row] for number, row in enumerate(rows, start=1)]
    return _layer(ADDRESS_FIELDS, numbered, shapely.points(spots))


def wards(homes: Table) -> list[Table]:
    """Six wards with their residents, and the eight that replace them."""
    xy = shapely.get_coordinates(_shapes(homes))
    layers = []
    for letter, cuts, middle in (("W", [167, 341], 156), ("N", [167, 250, 400], 117)):
        edges = np.array([-7, *cuts, 559])
        rows = [(-7, middle), (middle, 319)]
        shapes = np.concatenate([shapely.box(edges[:-1], s, edges[1:], n) for s, n in rows])
        codes = [[f"{letter}{number + 1}"] for number in range(len(shapes))]
        layers.append(_layer([Field("ward")], codes, shapes))
    outlines = _shapes(layers[0])
    residents = shapely.contains_xy(outlines[:, None], *xy.T).sum(axis=1) * [2, 3, 2, 4, 3, 1]
    census = Table((Column.of(Field("residents", Kind.INTEGER), residents),))
    return [layers[0].extended(census), layers[1]]


def own_records(parcels: Table) -> tuple[Table, str]:
    """The parcels with a surveyor's own fields, and a CSV file of their inspections."""
    codes = parcels["parcel_no"].tolist()
    remarks = ["Dog in the yard", "Key at the shop", "Damp cellar", "Gate on the lane", "No bell"]
    notes = [remarks[row % len(remarks)] for row in range(len(codes))]
    days = [f"2024-{1 + row % 12:02}-{1 + row % 28:02}" for row in range(len(codes))]
    own = (Column.of(Field("notes"), notes), Column.of(Field("visited", Kind.DATE), days))
    results = ["passed", "passed", "failed"]
    rows = [f"{n + 1},{code},{results[n % 3]}\n" for n, code in enumerate(codes * 2)]
    return parcels.extended(Table(own)), "".join(["inspection,parcel,result\n", *rows])


def networks() -> tuple[Table, Table]:
    """Two cycle lanes, and the streets, which are drawn 2 m away and cut at each junction."""
    lanes = shapely.linestrings([[(0, 41), (230, 41)], [(230, 41), (400, 41)]])
    kinds = [["L1", "painted lane"], ["L2", "separate track"]]
    edges = [0, 167, 341, 508]
    streets = [shapely.LineString([(west, 39), (east, 39)]) for west, east in pairwise(edges)]
    streets.append(shapely.LineString([(167, 0), (167, 78)]))
    codes = [[f"S{number + 1}"] for number in range(len(streets))]
    return _layer([Field("lane"), Field("kind")], kinds, lanes), _layer(
        [Field("street")], codes, streets
    )


def _shapes(layer: Table) -> Any:
    return shapely.from_wkb(layer.geometry and layer.geometry.wkb)


def _layer(fields: list[Field], rows: list[list[Any]], shapes: Any) -> Table:
    def bend(xy: Any) -> Any:
        x, y = xy.T
        return np.column_stack([500_000 + x + 0.12 * y, 5_500_000 + y + 0.08 * x])

    wkb = shapely.to_wkb(shapely.transform(objects(shapes), bend), flavor="iso")
    return Table(tuple(map(Column.of, fields, zip(*rows, strict=True))), Geometry(wkb, CRS))


def build(folder: Path) -> None:
    """Writes the addresses, the parcels and wards of two years, and the manual's other inputs."""
    random = np.random.default_rng(7)
    before = plots(random)
    after = edited(before, random)
    uses = random.choice(["house", "shop", "garden"], len(before), p=[0.8, 0.1, 0.1]).tolist()
    old = [[f"P{row + 1:03}", use] for row, use in enumerate(uses)]
    new = [
        [f"P{500 + number}", "house"] if row is None else old[row]
        for number, (row, _) in enumerate(after)
    ]
    for row in random.choice(len(new), 6, replace=False):
        new[row] = [new[row][0], "office"]
    folder.mkdir(parents=True, exist_ok=True)
    homes = addresses(before, random)
    write_file(homes, folder / "addresses.gpkg")
    for year, layer in zip((2024, 2025), wards(homes), strict=True):
        write_file(layer, folder / f"wards_{year}.gpkg")
    write_file(_layer(PARCEL_FIELDS, old, before), folder / "parcels_2024.gpkg")
    write_file(_layer(PARCEL_FIELDS, new, [s for _, s in after]), folder / "parcels_2025.gpkg")
    own, inspections = own_records(_layer(PARCEL_FIELDS, old, before))
    write_file(own, folder / "my_parcels.gpkg")
    (folder / "inspections.csv").write_text(inspections, encoding="utf-8")
    for name, layer in zip(("cycle_lanes", "streets"), networks(), strict=True):
        write_file(layer, folder / f"{name}.gpkg")
    (folder / "addresses.yaml").write_text(MANIFEST, encoding="utf-8")


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    build(Path(sys.argv[1]))
