"""Random years of edits to a row of features, against a model that knows the truth."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count, pairwise

import pytest
from registers import composed, create, opened, stored, update, violations
from tables import HOST, box, contents, line, point, table

from feature_identity.core.register.trace import trace

YEARS = 11
DRAW = {
    "polygons": lambda f: box(f.west, 0, f.east, 300 + f.nudge * 10),
    "lines": lambda f: line((f.west, f.nudge / 2), (f.east, f.nudge / 2)),
    "points": lambda f: point(f.west, f.nudge / 2),
}


@dataclass(frozen=True)
class Feature:
    name: int  # the model's own identity, which the register never sees
    west: float
    east: float
    nudge: int = 0
    value: int = 0


class Town:
    def __init__(self, kind, seed):
        self.kind, self.random, self.names = kind, random.Random(seed), count()
        self.features = [self.new(west, west + 640) for west in range(0, 9600, 640)]
        self.edge = 9600
        self.became = {}  # by each name that ended: {successor: share}

    def new(self, west, east):
        return Feature(next(self.names), west, east)

    def year(self):
        waiting, self.features = sorted(self.features, key=lambda f: f.west), []
        while waiting:
            self.features += self._edit(waiting.pop(0), waiting)
        for _ in range(self.random.randrange(3)):
            self.features.append(self.new(self.edge, self.edge + 640))
            self.edge += 640
        self.random.shuffle(self.features)

    def _edit(self, old, others):
        edit = self.random.choice(["keep"] * 5 + ["split", "merge"] * 2 + ["move", "value", "end"])
        width, extended = old.east - old.west, self.kind != "points"
        if edit == "split" and extended and width >= 160:
            cut = old.west + width * self.random.choice([0.25, 0.5, 0.75])
            parts = [self.new(old.west, cut), self.new(cut, old.east)]
            self.became[old.name] = {part.name: (part.east - part.west) / width for part in parts}
            return parts
        if edit == "merge" and extended and others and others[0].west == old.east:
            if others[0].nudge != old.nudge:
                return [old]
            whole = self.new(old.west, others[0].east)
            self.became[old.name] = self.became[others.pop(0).name] = {whole.name: 1.0}
            return [whole]
        if edit == "end":
            self.became[old.name] = {}
            return []
        if edit == "move":
            return [replace(old, nudge=1 - old.nudge)]
        return [replace(old, value=self.random.randrange(3)) if edit == "value" else old]

    def layer(self):
        shapes = [DRAW[self.kind](feature) for feature in self.features]
        return table(shapes, value=[feature.value for feature in self.features])

    def shares(self, name):
        if name not in self.became:
            return {name: 1.0}
        shares = defaultdict(float)
        for successor, share in self.became[name].items():
            for live, part in self.shares(successor).items():
                shares[live] += share * part
        return shares


@pytest.mark.parametrize(("kind", "seed"), [("polygons", 1), ("lines", 2), ("points", 3)])
def test_years_of_random_edits(tmp_path, kind, seed):
    path, town = tmp_path / "register.gpkg", Town(kind, seed)
    identifier, delivered = {}, []
    for year in range(YEARS):
        if year:
            town.year()
        delivered.append(town.layer())
        options = {"ID_PATTERN": "{n}"} if not year else {}
        done = (update if year else create)(path, delivered[-1], str(year), **options)
        issued = done.table("OUTPUT")["stable_id"].tolist()
        for feature, given in zip(town.features, issued, strict=True):
            assert identifier.setdefault(feature.name, given) == given
        assert len(set(identifier.values())) == len(identifier)

    assert len(town.became) > 5
    with opened(path) as register:
        for name, given in identifier.items():
            found = trace(register, given, HOST)
            assert found.status == ("retired" if name in town.became else "live")
            assert found.current_ids == sorted(identifier[live] for live in town.shares(name))
    for year, layer in enumerate(delivered):
        assert contents(stored(path, str(year)).table) == contents(layer)

    def weights(start, end):
        rows = composed(path, str(start), str(end)).rows()
        return {(r["predecessor_id"], r["successor_id"]): r["weight"] or 1.0 for r in rows}

    forward = weights(0, YEARS - 1)
    assert {pair: share for pair, share in forward.items() if all(pair)} == pytest.approx(
        {
            (identifier[name], identifier[live]): share
            for name in range(len(delivered[0]))
            for live, share in town.shares(name).items()
        },
        abs=0.01,
    )
    backward = weights(YEARS - 1, 0)
    assert set(filter(all, backward)) == {pair[::-1] for pair in filter(all, forward)}
    for found in (forward, backward, *(weights(*pair) for pair in pairwise((7, 2, 9)))):
        totals = defaultdict(float)
        for (old, _), share in found.items():
            totals[old] += share
        totals.pop("", None)
        assert list(totals.values()) == pytest.approx([1.0] * len(totals))
    assert violations(path) == set()
