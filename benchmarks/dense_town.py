"""Two vintages of a made-up dense town: streets with footways, crossings, steps and tunnels.

Ways share their nodes, as in OpenStreetMap. The second vintage is traced anew over half the town,
and some of its ways are cut, added, removed or given another class.
"""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import shapely

from feature_identity.core.data.table import Column, Field, Geometry, Table

_CORNER = 500_000 + 5_500_000j
_BLOCK = 70  # metres from one junction to the next


class Way(NamedTuple):
    kind: str
    street: str | None
    nodes: list[int]


class _Town:
    """Places are complex numbers, and a node is the number of a place."""

    def __init__(self, side: int, random: np.random.Generator) -> None:
        self.places: list[complex] = []
        self.ways: list[Way] = []
        self._random = random
        self._junctions = {
            at: self.node(_BLOCK * complex(*at) + complex(*random.normal(0, 8, 2)))
            for at in product(range(side), repeat=2)
        }
        self._corners = {
            (at, turn): self.node(self.places[node] + turn * random.uniform(3, 5))
            for at, node in self._junctions.items()
            for turn in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)
        }
        for (x, y), step in product(self._junctions, (1, 1j)):
            if (end := (x + int(step.real), y + int(step.imag))) in self._junctions:
                self._street((x, y), end, step)

    def node(self, place: complex) -> int:
        self.places.append(place)
        return len(self.places) - 1

    def _between(self, first: int, last: int, aside: complex) -> list[int]:
        start, end = self.places[first], self.places[last]
        return [first, *(self.node(start + (end - start) * t + aside) for t in (0.3, 0.7)), last]

    def _street(self, start: tuple[int, int], end: tuple[int, int], step: complex) -> None:
        random, left = self._random, step * 1j
        name = f"Street {start[1]}" if step == 1 else f"Avenue {start[0]}"
        bend, ends = left * random.normal(0, 2), (self._junctions[start], self._junctions[end])
        self.ways.append(Way("residential", name, self._between(*ends, bend)))
        if random.random() < 0.15:
            below = bend + left * random.uniform(1, 3)
            self.ways.append(Way("primary", None, self._between(*ends, below)))  # a tunnel
        for side in (left, -left):
            corners = self._corners[start, step + side], self._corners[end, side - step]
            footway = self._between(*corners, bend)
            self.ways.append(Way("footway", None, footway))
            if random.random() < 0.3:
                top = self.node(self.places[footway[1]] + side * random.uniform(4, 12))
                self.ways.append(Way("steps", None, [footway[1], top]))
        for at, inward in ((start, step), (end, -step)):
            if random.random() < 0.6:
                crossing = [self._corners[at, inward + side] for side in (left, -left)]
                self.ways.append(Way("footway", None, crossing))


def dense_town(side: int, seed: int) -> tuple[Table, Table]:
    """`side` by `side` junctions. A way keeps its `code`, which stays on one piece of a cut."""
    random = np.random.default_rng(seed)
    town = _Town(side, random)
    before = np.array(town.places)
    waves = np.exp(2j * np.pi * random.random(2))
    drift = np.sin((before * waves[0]).real / 90) + 1j * np.sin((before * waves[1]).real / 90)
    jitter = random.normal(0, 0.8, (len(before), 2)) @ [1, 1j]
    after = before + (before.real > before.imag) * (3 * drift + jitter)

    old, new = [], []
    for code, way in enumerate(town.ways):
        fate = random.random()
        if not (fate < 0.12 and way.street is None):
            old.append((str(code), way))
        if 0.12 <= fate < 0.15:
            continue
        kind = "path" if 0.15 <= fate < 0.18 else way.kind
        cuts = [0, 1, 3] if fate > 0.93 and len(way.nodes) == 4 else [0, len(way.nodes) - 1]
        for first, last in pairwise(cuts):
            piece = Way(kind, way.street, way.nodes[first : last + 1])
            new.append((f"{code}b" if first else str(code), piece))
    return _layer(old, before), _layer(new, after)


def _layer(ways: list[tuple[str, Way]], places: np.ndarray) -> Table:
    xy = np.column_stack([(places + _CORNER).real, (places + _CORNER).imag])
    lines = [shapely.LineString(xy[way.nodes]) for _, way in ways]
    values = zip(*((code, way.kind, way.street) for code, way in ways), strict=True)
    columns = (
        Column.of(Field(name), list(column))
        for name, column in zip(("code", "kind", "street"), values, strict=True)
    )
    return Table(tuple(columns), Geometry(shapely.to_wkb(lines), "EPSG:25832"), "town")
