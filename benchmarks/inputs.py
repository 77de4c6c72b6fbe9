"""Seeded layers of any size for the speed benchmark, each with the answer that is right for it."""

import numpy as np
import shapely

from feature_identity.core.data.arrays import Floats, Objects, objects
from feature_identity.core.data.table import Column, Field, Geometry, Kind, Table
from feature_identity.core.data.text import apply

CRS = "EPSG:25832"
CORNER = np.array([450_000.0, 5_500_000.0])
_NULL = np.array(None)
_HOUSES_A_STREET = 50
_SYLLABLES = [start + end for start in "bdklmr" for end in ("al", "en", "im", "or")]
_STREET_TYPES = [" Street", " Road", " Lane", " Way"]


def addresses(count: int) -> tuple[Table, int]:
    """Houses along streets, and how many rows are copies: 5%, retyped and under a metre away."""
    random = np.random.default_rng(1)
    copies = count // 20
    houses = count - copies
    house = np.concatenate([np.arange(houses), random.choice(houses, copies, replace=False)])
    street, place = np.divmod(house, _HOUSES_A_STREET)
    streets = int(street.max()) + 1
    row, column = np.divmod(street, int(np.sqrt(streets / 6)) + 1)
    xy = np.column_stack([column * 400 + place // 2 * 14, row * 65 + place % 2 * 24])
    xy = CORNER + xy + random.uniform(-3, 3, (houses, 2))[house]
    xy[houses:] += random.uniform(-0.7, 0.7, (copies, 2))

    parts = objects(_SYLLABLES)[random.integers(len(_SYLLABLES), size=(3, streets))]
    names = apply(str.title, parts.sum(axis=0)) + random.choice(objects(_STREET_TYPES), streets)
    is_copy = np.arange(count) >= houses
    numbers = apply(str, np.arange(1, _HOUSES_A_STREET + 1))
    units = np.where(random.random(houses) < 0.2, random.choice(objects("ABCD"), houses), _NULL)
    days = np.datetime_as_string(np.datetime64("2015-01-01") + np.arange(3650)).astype(object)
    values = {
        Field("feature_id"): apply("A{:08}".format, random.permutation(count)),
        Field("street_name"): np.where(is_copy, apply(str.upper, names)[street], names[street]),
        Field("house_number"): np.where(is_copy, ("0" + numbers)[place], numbers[place]),
        Field("unit_designator"): units[house],
        Field("postcode"): apply("{:05}".format, np.arange(streets) // 40)[street],
        Field("source_rank", Kind.INTEGER): random.integers(1, 4, count),
        Field("last_verified", Kind.DATE): random.choice(days, count),
    }
    records = layer(values, shapely.points(xy))
    return records.take(random.permutation(count)), copies


def parcels(count: int, wander: float = 0.0) -> tuple[Table, Table, dict[str, int]]:
    """Two vintages of 12-sided plots with 1% edited, and the events between them.

    The second has no identifiers, and each of its vertices has moved by up to `wander` metres.
    """
    random = np.random.default_rng(2)
    side = round(np.sqrt(count) / 2) * 2
    count = side * side
    # Neighbours share the nodes of one uneven lattice, three steps to a plot's side.
    steps = np.arange(3 * side + 1)
    nodes = np.stack(np.meshgrid(steps * 7.0, steps * 10.0, indexing="ij"), axis=-1)
    nodes += CORNER + random.uniform(-1.5, 1.5, nodes.shape)
    row, column = (3 * axis for axis in np.divmod(np.arange(count), side))
    before = _plots(nodes, column, row, 3)
    nodes += np.random.default_rng(3).uniform(-wander, wander, nodes.shape)

    each = count // 400
    split, merged, retired = 2 * random.choice(count // 2, (3, each), replace=False)
    kept = np.setdiff1d(np.arange(count), [split, merged, merged + 1, retired])
    pieces = [(kept, 0, 3), (split, 0, 1), (split, 1, 2), (merged, 0, 6)]
    after = np.concatenate([_plots(nodes, column[p] + x, row[p], wide) for p, x, wide in pieces])
    origin = np.concatenate([plots for plots, _, _ in pieces])

    use = Field("land_use")
    uses = random.choice(objects(["house", "shop", "field", "wood"]), count)
    previous = layer(
        {Field("parcel_id"): apply("P{:07}".format, np.arange(count)), use: uses}, before
    )
    current = layer({use: uses[origin]}, after).take(random.permutation(len(after)))
    events = {f"{event}_COUNT": each for event in ("SPLIT", "MERGED", "RETIRED")}
    return previous, current, events | {"CREATED_COUNT": 0, "REVIEW_COUNT": 0}


def roads(count: int) -> tuple[Table, Table, dict[str, int]]:
    """Two vintages of an uneven grid of streets with 5% redrawn, and the events between them.

    Each has six vertices. One that is redrawn keeps its junctions, and bows 1 to 6 m to one side.
    """
    random = np.random.default_rng(4)
    side = round(np.sqrt(count / 2))
    y, x = np.mgrid[: side + 1, : side + 1] * 100.0
    nodes = (x + 1j * y + random.uniform(-20, 20, (*x.shape, 2)) @ [1, 1j]) * np.exp(0.3j)
    starts = np.tile(nodes[:-1, :-1].ravel(), 2)[:, None]
    steps = np.append(nodes[1:, :-1], nodes[:-1, 1:])[:, None] - starts
    count, inner = len(starts), np.array([0, 1, 1, 1, 1, 0])
    aside = 1j * steps / np.abs(steps) * inner
    before = starts + steps * np.linspace(0, 1, 6) + aside * random.uniform(-3, 3, (count, 6))
    redrawn = random.choice(count, count // 20, replace=False)
    after = before.copy()
    after[redrawn] += aside[redrawn] * random.uniform(1, 6, (len(redrawn), 1))

    kinds = {Field("kind"): random.choice(objects(["street", "lane", "track"]), count)}
    old, new = (
        shapely.linestrings(xy.real + CORNER[0], xy.imag + CORNER[1]) for xy in (before, after)
    )
    previous = layer({Field("road_id"): apply("R{:07}".format, np.arange(count)), **kinds}, old)
    events = ("SPLIT", "MERGED", "CREATED", "RETIRED", "REVIEW")
    answer = {f"{event}_COUNT": 0 for event in events}
    return previous, layer(kinds, new).take(random.permutation(count)), answer


def _plots(nodes: Floats, column: np.ndarray, row: np.ndarray, width: int) -> Objects:
    ring = [(x, 0) for x in range(width)] + [(width, y) for y in range(3)]
    x, y = np.array(ring + [(width - x, 3 - y) for x, y in ring]).T
    return shapely.polygons(nodes[column[:, None] + x, row[:, None] + y])


def layer(values: dict[Field, np.ndarray], shapes: Objects) -> Table:
    columns = tuple(Column.of(field, cells) for field, cells in values.items())
    return Table(columns, Geometry(shapely.to_wkb(shapes, flavor="iso"), CRS))
