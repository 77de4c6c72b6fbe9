"""The engine against the plainest reading of the rules: every pair, one at a time."""

import math
from itertools import combinations

import numpy as np
import pyproj
import pytest
import shapely
from duplicates import cases, merges, run, scenario

from feature_identity.core.dedup import box_pairs, judged_pairs, pair_search, stack_pairs
from feature_identity.core.geometry import box_search
from feature_identity.core.rules.vote_counting import VoteCounter

GEOD = pyproj.Geod(ellps="WGS84")
SLACK = 1e-8


class Oracle:
    def __init__(self, records, rule):
        self.rule, self.rows, self.wkb = rule, records.rows(), records.geometry.wkb
        self.on_globe = records.geometry.crs == "EPSG:4326"
        self.shapes = [None if s is None or s.is_empty else s for s in shapely.from_wkb(self.wkb)]
        self.everyone = range(len(records))
        pairs = list(combinations(self.everyone, 2)) + [(row, row) for row in self.everyone]
        left, right = np.array(pairs).T
        distance = np.array([self.distance(a, b) for a, b in pairs])
        counter = VoteCounter(rule, records)
        verdicts = counter.judge(left, right, distance)
        casts = zip(rule.agreement, counter.results(left, right, distance), strict=True)
        vetoes = [cast.conflicts for vote, cast in casts if vote.on_conflict]
        near = [self.block(a) == self.block(b) and self.near(a, b) for a, b in pairs]
        self.matches = {p for i, p in enumerate(pairs) if near[i] and verdicts.match[i]}
        self.reviews = {p for i, p in enumerate(pairs) if near[i] and verdicts.review[i]}
        self.vetoes = {p for i, p in enumerate(pairs) if any(veto[i] for veto in vetoes)}
        self.signature = counter.signature

    def block(self, row):
        return [
            (self.rows[row][key.field] or "").lower()
            if key.normalize
            else self.rows[row][key.field]
            for key in self.rule.blocking_key
        ]

    def located(self, row):
        shape = self.shapes[row]
        return shape is not None and (self.rule.spatial.predicate != "overlap" or shape.area > 0)

    def distance(self, a, b):
        if not (self.located(a) and self.located(b)):
            return math.nan
        one, other = self.shapes[a], self.shapes[b]
        return GEOD.inv(one.x, one.y, other.x, other.y)[2] if self.on_globe else one.distance(other)

    def near(self, a, b):
        spatial, one, other = self.rule.spatial, self.shapes[a], self.shapes[b]
        if not (self.located(a) and self.located(b)):
            return spatial.unlocated == "compare" or (
                spatial.unlocated == "copies" and self.wkb[a] == self.wkb[b]
            )
        if spatial.predicate == "dwithin":
            stated = [self.rows[row]["accuracy"] for row in (a, b)]
            radius = spatial.radius
            if spatial.accuracy_field and None not in stated:
                radius = min(radius, math.hypot(*stated))
            return self.distance(a, b) <= radius + SLACK
        if spatial.predicate == "intersects":
            return one.intersects(other)
        if spatial.predicate == "overlap":
            return one.intersection(other).area >= spatial.min_ratio * max(one.area, other.area)
        if self.on_globe:
            return self.distance(a, b) <= spatial.tolerance
        if spatial.predicate == "equals_exact" and not (spatial.tolerance and one.area):
            return one.equals_exact(other, spatial.tolerance)
        if spatial.predicate == "equals_exact" and len(self.wkb[a]) != len(self.wkb[b]):
            return False
        return (
            one.geom_type == other.geom_type and one.hausdorff_distance(other) <= spatial.tolerance
        )

    def may_merge(self, group):
        pairs = set(combinations(group, 2))
        if self.rule.transitivity == "clique":
            return pairs <= self.matches
        return not pairs & self.vetoes

    def copies(self, group):
        alike = {}
        for row in group:
            spatial = self.rule.spatial
            place = self.wkb[row] if self.located(row) or spatial.unlocated == "copies" else None
            accuracy = self.rows[row]["accuracy"] if spatial.accuracy_field else None
            key = (place, self.signature[row], accuracy) if (row, row) in self.matches else row
            alike.setdefault(key, []).append(row)
        return list(alike.values())

    def match_groups(self, rows):
        for group in connected(rows, self.matches):
            located = connected([row for row in group if self.located(row)], self.matches)
            guarded = (self.rule.transitivity, self.rule.spatial.unlocated) == (
                "connected",
                "compare",
            )
            if self.may_merge(group) and not (guarded and len(located) > 1):
                yield group
            elif guarded:
                for part in located:
                    yield from [part] if self.may_merge(part) else self.copies(part)
                yield from self.copies([row for row in group if not self.located(row)])
            else:
                yield from self.copies(group)

    def standing(self, row):
        key = []
        for step in self.rule.survivor:
            has_geometry = self.shapes[row] is not None
            value = has_geometry if step.prefer == "has_geometry" else self.rows[row][step.prefer]
            is_blank = value is None or math.isnan(value)
            key.append(math.inf if is_blank else value if step.order == "asc" else -value)
        return key

    def result(self):
        ids = [row["id"] for row in self.rows]
        absorbed, open_cases = {}, []
        for related in connected(self.everyone, self.matches | self.reviews):
            groups = list(self.match_groups(related))
            if len(groups) > 1 and self.rule.on_unresolved == "quarantine_group":
                groups = [[row] for row in related]
            survivors = [min(group, key=self.standing) for group in groups]
            for group, survivor in zip(groups, survivors, strict=True):
                absorbed |= {ids[row]: ids[survivor] for row in group if row != survivor}
            if len(groups) > 1:
                open_cases.append(sorted(ids[row] for row in survivors))
        return absorbed, sorted(open_cases), sum(a != b for a, b in self.matches)


def connected(rows, pairs):
    groups = {row: {row} for row in rows}
    for a, b in pairs:
        if a in groups and b in groups:
            both = groups[a] | groups[b]
            groups.update(dict.fromkeys(both, both))
    return sorted(map(list, {tuple(sorted(group)) for group in groups.values()}))


@pytest.fixture(params=["usual sizes", "tiny batches and every shortcut"])
def sizes(request, monkeypatch):
    if request.param != "usual sizes":
        monkeypatch.setattr(stack_pairs, "_CROWDED", 0)
        monkeypatch.setattr(stack_pairs, "PAIRS_AT_ONCE", 20)
        monkeypatch.setattr(pair_search, "PAIRS_AT_ONCE", 60)
        monkeypatch.setattr(judged_pairs, "_PAIRS_HELD", 10)
        monkeypatch.setattr(box_search, "_PAIRS_AT_ONCE", 100)


@pytest.mark.usefixtures("warnings_given", "sizes")
@pytest.mark.parametrize("seed", range(120))
def test_merges_cases_and_matching_pairs_are_those_of_comparing_every_pair(seed):
    records, (rule,), crs = scenario(seed)
    outcome = run(records, rule, crs=crs)
    found = merges(outcome), cases(outcome), outcome["REPORT"].rows()[0]["auto_matched"]
    assert found == Oracle(records, rule).result()


@pytest.mark.parametrize("seed", range(6))
def test_boxes_miss_no_pair_of_long_and_short_lines(seed):
    dice = np.random.default_rng(seed)
    starts = dice.uniform(0, 300, (400, 2))
    steps = dice.uniform(-3, 3, (400, 2))
    steps[:40] = dice.uniform(200, 400, (40, 1)) + dice.uniform(-1, 1, (40, 2)) * (seed % 2 * 300)
    lines = shapely.linestrings(np.stack([starts, starts + steps / 3, starts + steps], axis=1))
    lines[:5] = shapely.multilinestrings(lines[:10].reshape(5, 2))
    blocks = dice.integers(0, 2, 400)
    batches = box_pairs.Boxes(lines, 2.0, blocks).pairs()
    found = [tuple(sorted(pair)) for batch in batches for pair in zip(*batch, strict=True)]
    near = (shapely.distance(lines[:, None].copy(), lines) <= 2) & (blocks[:, None] == blocks)
    assert len(found) == len(set(found))
    assert set(found) >= set(zip(*np.nonzero(np.triu(near, 1)), strict=True))
    assert all(blocks[a] == blocks[b] for a, b in found)
