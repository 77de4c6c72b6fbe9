"""Trying a rule on as much of a layer as is affordable, picked alike in any row order.

A large layer is cut down to whole neighbourhoods, which keeps duplicates together. Where a rule
still has too many pairs, records are left out at random, which makes a rougher estimate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..data.arrays import Hashes, Ints, factorize
from ..data.digest import attribute_hashes, mix, text_hashes, vertex_hashes
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint, chunks, phase
from ..dedup.pair_search import PairSearch
from ..dedup.records import Records
from ..geometry.delivery import Delivery
from ..geometry.shapes import Shapes
from ..rules.comparators import COMPARATORS
from ..rules.normalizers import normalized
from ..rules.rule import Rule
from ..rules.vote_counting import VoteCounter

T = TypeVar("T")
_TILE = 50  # radii or features across, so that few pairs straddle an edge
_LEAST_TILES = 20
_SHAPES_COST = 5  # pairs of points for one pair of shapes


@dataclass(frozen=True)
class Budget:
    records: int = 100_000
    pairs: int = 3_000_000


def neighbourhoods(
    records: Records, rules: tuple[Rule, ...], budget: Budget, keep_all: bool = False
) -> tuple[Records, Ints]:
    """The records to work on, and the rows of them that are in the sample.

    With `keep_all`, the first are all the records, so rows keep their numbers.
    """
    if len(records) <= budget.records:
        return records, np.arange(len(records))
    codes = factorize(_tiles(records, rules))[0]
    checkpoint()
    sizes = np.bincount(codes)
    if sizes.max() > len(records) / _LEAST_TILES:
        return records, np.arange(len(records))  # too lumpy for some tiles to speak for the rest
    # Evenly from the emptiest tiles to the fullest, so that town and country are both in it.
    count = max(_LEAST_TILES, round(len(sizes) * budget.records / len(records)))
    places = ((np.arange(count) + 0.5) * len(sizes) / count).astype(np.int64)
    chosen = np.zeros(len(sizes), bool)
    chosen[np.argsort(sizes, kind="stable")[places]] = True
    rows = np.flatnonzero(chosen[codes])
    votes = [vote for rule in rules for vote in rule.agreement]
    counts_values = any(vote.max_count or COMPARATORS[vote.compare].weighs_words for vote in votes)
    counts_values |= any(vote.looks_around for vote in votes)
    if keep_all or counts_values or records.reference:  # these need the whole layer
        return records, rows
    return _only(records, rows), np.arange(len(rows))


def around(records: Records, rules: tuple[Rule, ...], rows: Ints) -> Ints:
    """All the rows in the neighbourhoods of these."""
    tiles = _tiles(records, rules)
    return np.flatnonzero(np.isin(tiles, tiles[rows]))


def _tiles(records: Records, rules: tuple[Rule, ...]) -> Hashes:
    """A hash of each record's square on the map, and of the blocking keys that all rules share."""
    shapes = records.delivery.shapes
    side = max(1e-3, *(rule.spatial.reach for rule in rules))
    xy = records.xy
    if xy is None:
        xy = shapes.bounds[:, :2]
        if shapes.usable.any():
            side += float(np.median((shapes.bounds[:, 2:] - xy)[shapes.usable]))
    tiles = np.zeros(len(records), np.uint64)
    for rows in chunks(len(records)):
        # The offset keeps round coordinates off the edges.
        cells = np.floor(records.working_crs.positions(xy[rows]) / (_TILE * side) + 0.382)
        tiles[rows] = vertex_hashes(cells, np.ones(len(cells), np.int64))
    lost = np.flatnonzero(~shapes.usable)
    compared = records.table.require(rules[0].compared_fields)
    tiles[lost] = attribute_hashes((column.take(lost) for column in compared), len(lost))
    if side == math.inf:  # predicate: none
        tiles[:] = 0
    for key in rules[0].blocking_key:
        if all(key in rule.blocking_key for rule in rules):
            values = normalized(records.table[key.field], key.normalize)
            tiles = mix(tiles) + np.append(text_hashes(values.distinct), np.uint64(0))[values.codes]
    return mix(tiles)


def _only(records: Records, rows: Ints) -> Records:
    table, shapes = records.table.take(rows), records.delivery.shapes
    xy = None if shapes.xy is None else shapes.xy[rows]
    geometries = shapes.geometries[rows] if xy is None else None
    few = Shapes(shapes.dimension[rows], xy, shapes.hashes[rows], shapes.problems[rows], geometries)
    delivery = Delivery(table, few, records.delivery.row_hashes[rows])
    return replace(
        records,
        delivery=delivery,
        input=delivery,
        table=table,
        xy=xy,
        is_reference=records.is_reference[rows],
    )


@dataclass(frozen=True, eq=False)
class Sample:
    """Where a rule and its variants are tried: the sample, as the rules before it left it."""

    records: Records
    rule: Rule
    rows: Ints
    scale: float  # records of the layer for each one of the sample
    budget: Budget

    @cached_property
    def counter(self) -> VoteCounter:
        return self.records.counter(self.rule)

    @cached_property
    def random_keys(self) -> Hashes:
        """A random number for each record, which its content decides."""
        delivery = self.records.delivery
        return mix(mix(delivery.row_hashes) + delivery.copy_numbers.astype(np.uint64))

    @cached_property
    def most_pairs(self) -> int:
        return self.budget.pairs // (_SHAPES_COST if self.records.xy is None else 1)

    def search(self, rule: Rule, rate: float = 1.0) -> PairSearch:
        """Among this share of the records. It refuses to go over the budget."""
        rows = self.rows
        if rate < 1:
            count = int(rate * len(rows))
            rows = np.sort(rows[np.argpartition(self.random_keys[rows], count)[:count]])
        search = PairSearch(self.records, replace(rule, max_pairs=self.most_pairs), rows)
        if _voting(rule) == _voting(self.rule):
            search.counter = self.counter
        return search

    def within_budget(
        self, rule: Rule, work: Callable[[PairSearch], T], rate: float = 1.0
    ) -> tuple[T, float]:
        """`work` on a search that fits the budget, and the share of the records that it took."""
        if len(self.rows) > 3 * self.budget.records:
            rate = min(rate, self.budget.records / len(self.rows))
        while True:
            try:
                with phase(0.0):
                    search = self.search(rule, rate)
                    return work(search), rate
            except FeatureIdentityError as error:
                if error.code != "DUP_TOO_MANY_PAIRS":
                    raise
            # Pairs fall with the square of the rate. An estimate makes do with a third of them.
            rate /= math.sqrt(3 * max(1, search.pair_count / self.most_pairs))


def _voting(rule: Rule) -> tuple[object, ...]:
    return rule.agreement, rule.auto_match, rule.review
