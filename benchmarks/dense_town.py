"""Two vintages of a made-up dense town, with footways, roundabouts, stairs, ramps and tunnels.

Ways share their nodes, as in OpenStreetMap. The second vintage is traced anew over half the town,
and some of its ways are cut, joined, added, removed, rerouted or given another class.
"""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import shapely

from feature_identity.core.data.table import Column, Field, Geometry, Table

_CORNER = 500_000 + 5_500_000j
_BLOCK = 70  # metres from one junction to the next
_TURNS = (1, 1j, -1, -1j)


class Way(NamedTuple):
    kind: str
    street: str | None
    nodes: list[int]


class _Town:
    """Places are complex numbers, and a node is the number of a place."""

    def __init__(self, side: int, random: np.random.Generator) -> None:
        self.places: list[complex] = []
        self.ways: list[Way] = []
        self.unseen: list[list[int]] = []  # the nodes of each tunnel, which no imagery shows
        self._random = random
        self._exits: dict[tuple[complex, complex], int] = {}  # by junction and direction
        self._corners: dict[tuple[complex, complex], int] = {}
        junctions = [complex(*at) for at in product(range(side), repeat=2)]
        for at in junctions:
            self._junction(at)
        for at, step in product(junctions, (1, 1j)):
            if at + step in junctions:
                self._street(at, at + step, step)
        for at in junctions:
            if at + 1 + 1j in junctions:
                self._block(at)

    def _node(self, place: complex) -> int:
        self.places.append(place)
        return len(self.places) - 1

    def _between(self, first: int, last: int, aside: complex) -> list[int]:
        start, end = self.places[first], self.places[last]
        inner = [self._node(start + (end - start) * t + aside) for t in (0.15, 0.4, 0.6, 0.85)]
        return [first, *inner, last]

    def _junction(self, at: complex) -> None:
        random = self._random
        middle, radius = _BLOCK * at + complex(*random.normal(0, 8, 2)), 0.0
        exits = [self._node(middle)] * 4
        if random.random() < 0.1:
            radius = random.uniform(5, 10)
            ring = [self._node(middle + radius * 1j ** (n / 3)) for n in range(12)]
            self.ways.append(Way("residential", None, [*ring, ring[0]]))  # a roundabout
            exits = ring[::3]
        for turn, node in zip(_TURNS, exits, strict=True):
            corner = turn * (1 + 1j)
            self._exits[at, turn] = node
            self._corners[at, corner] = self._node(
                middle + corner * (random.uniform(3, 5) + radius / 2)
            )

    def _street(self, start: complex, end: complex, step: complex) -> None:
        random, left = self._random, step * 1j
        name = f"Street {start.imag:g}" if step == 1 else f"Avenue {start.real:g}"
        bend, ends = left * random.normal(0, 2), (self._exits[start, step], self._exits[end, -step])
        lanes = (-2 * left, 2 * left) if random.random() < 0.1 else (0,)
        for lane, way in zip(lanes, (1, -1), strict=False):
            nodes = self._between(*ends, bend + lane)[::way]
            cuts = [0, 2, 5] if random.random() < 0.25 else [0, 5]
            self.ways += [Way("residential", name, nodes[a : b + 1]) for a, b in pairwise(cuts)]
        if random.random() < 0.15:
            below = bend + left * random.uniform(1, 3)
            self.ways.append(Way("primary", None, self._between(*ends, below)))  # a lower deck
        for side in (left, -left):
            corners = self._corners[start, step + side], self._corners[end, side - step]
            footway = self._between(*corners, bend + side * (len(lanes) - 1))
            self.ways.append(Way("footway", None, footway))
            if random.random() < 0.3:
                self._stairs(footway[random.integers(2, 4)], side)
        for at, inward in ((start, step), (end, -step)):
            if random.random() < 0.6:
                first, last = (self._corners[at, inward + side] for side in (left, -left))
                middle = self._node((self.places[first] + self.places[last]) / 2)
                self.ways.append(Way("footway", None, [first, middle, last]))

    def _stairs(self, node: int, uphill: complex) -> None:
        """Short flights and landings, which turn to and fro."""
        for flight in range(self._random.integers(1, 6)):
            course = uphill * 1j ** self._random.uniform(-0.9, 0.9) * self._random.uniform(3, 9)
            top = self._node(self.places[node] + course)
            self.ways.append(Way(("steps", "footway")[flight % 2], None, [node, top]))
            node = top

    def _block(self, at: complex) -> None:
        random, first = self._random, self._exits[at, 1]
        if random.random() < 0.2:
            nodes = self._between(first, self._exits[at + 1 + 1j, -1], random.normal(0, 6) * 1j)
            self.ways.append(Way("primary", None, nodes))
            self.unseen.append(nodes[1:-1])
        if random.random() < 0.1:  # a ramp that winds down beneath itself, a way to each turn
            middle = _BLOCK * (at + 0.5 + 0.3j)
            turns = [self._node(middle + (9 + n / 12) * 1j ** (n / 2)) for n in range(25)]
            self.ways.append(Way("service", None, [first, turns[0]]))
            self.ways += [Way("service", None, turns[n : n + 9]) for n in (0, 8, 16)]


def dense_town(side: int, seed: int) -> tuple[Table, Table]:
    """`side` by `side` junctions. A way keeps its `code`, which stays on one piece of a cut."""
    random = np.random.default_rng(seed)
    town = _Town(side, random)
    before = np.array(town.places)
    waves = np.exp(2j * np.pi * random.random(2))
    drift = np.sin((before * waves[0]).real / 90) + 1j * np.sin((before * waves[1]).real / 90)
    jitter = random.normal(0, 0.8, (len(before), 2)) @ [1, 1j]
    after = before + (before.real > before.imag) * (3 * drift + jitter)
    for nodes in town.unseen:
        after[nodes] += (random.random() < 0.5) * complex(*random.normal(0, 10, 2))

    old: list[tuple[str, Way]] = []
    new: list[tuple[str, Way]] = []
    for code, way in enumerate(town.ways):
        if way.street or random.random() > 0.2:
            old.append((str(code), way))
        if random.random() > 0.03:
            _add_edited(new, str(code), way, random)
    return _layer(old, before), _layer(new, after)


def _add_edited(
    ways: list[tuple[str, Way]], code: str, way: Way, random: np.random.Generator
) -> None:
    fate, last = random.random(), len(way.nodes) - 1
    earlier_code, earlier = ways[-1] if ways else (code, way)
    if ways and earlier.nodes[-1] == way.nodes[0] and earlier.street == way.street and fate < 0.15:
        nodes = earlier.nodes + way.nodes[1:]
        is_joined = fate < 0.08 or last < 2  # otherwise the cut between the two moves on
        cut = len(nodes) if is_joined else len(earlier.nodes) + 1
        ways[-1] = earlier_code, earlier._replace(nodes=nodes[:cut])
        ways += [] if is_joined else [(code, way._replace(nodes=way.nodes[1:]))]
        return
    kind = "path" if 0.15 <= fate < 0.19 else way.kind
    is_cut = fate > (0.6 if way.nodes[0] == way.nodes[-1] else 0.88)
    cuts = random.permutation(np.arange(1, last))[: is_cut * random.integers(1, 4)]
    pieces = list(pairwise([0, *sorted(cuts), last]))
    heir = random.integers(len(pieces))
    for number, (first, end) in enumerate(pieces):
        own = "steps" if number != heir and kind == "footway" and random.random() < 0.3 else kind
        piece = Way(own, way.street, way.nodes[first : end + 1])
        ways.append((code if number == heir else f"{code}.{number}", piece))


def _layer(ways: list[tuple[str, Way]], places: np.ndarray) -> Table:
    xy = np.column_stack([(places + _CORNER).real, (places + _CORNER).imag])
    lines = [shapely.LineString(xy[way.nodes]) for _, way in ways]
    values = zip(*((code, way.kind, way.street) for code, way in ways), strict=True)
    columns = (
        Column.of(Field(name), list(column))
        for name, column in zip(("code", "kind", "street"), values, strict=True)
    )
    return Table(tuple(columns), Geometry(shapely.to_wkb(lines), "EPSG:25832"), "town")
