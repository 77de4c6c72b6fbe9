import networkx
import numpy as np
import pytest

from feature_identity.core.data.arrays import (
    batches,
    combine,
    components,
    factorize,
    objects,
    picked,
    ranges,
)
from feature_identity.core.data.digest import labels
from feature_identity.core.data.text import Coded
from feature_identity.core.geometry.point_grid import Grid


@pytest.mark.parametrize("seed", range(10))
def test_components_agree_with_networkx(seed):
    random = np.random.default_rng(seed)
    left, right = random.integers(0, 200, (2, 30 * seed))
    graph = networkx.empty_graph(200)
    graph.add_edges_from(zip(left.tolist(), right.tolist(), strict=True))
    lowest = {node: min(part) for part in networkx.connected_components(graph) for node in part}
    assert components(200, left, right).tolist() == [lowest[node] for node in range(200)]


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("radius", [0, 1, 2.5])
def test_the_grid_finds_each_near_pair_of_a_block_once(axes, radius):
    random = np.random.default_rng(axes)
    points = random.integers(-6, 6, (300, axes)) / 2 + 5_000_000
    blocks = random.integers(-1, 2, 300)
    grid = Grid(points, radius, blocks)
    found = [pair for batch in grid.pairs() for pair in zip(*batch, strict=True)]
    near = np.linalg.norm(points[:, None] - points, axis=2) <= radius
    expected = np.argwhere(np.triu(near & (blocks[:, None] == blocks), 1))
    assert sorted(found) == list(map(tuple, expected))
    assert grid.candidate_count >= len(found) > 0


def test_an_empty_grid_has_no_pairs():
    assert list(Grid(np.empty((0, 2)), 2).pairs()) == []


def test_factorize_gives_the_values_back():
    values = objects(["b", None, "a", "b", (1, 2)])
    codes, distinct = factorize(values)
    assert distinct[codes].tolist() == values.tolist()
    assert len(distinct) == 4


def test_combine_survives_codes_too_wide_for_one_integer():
    wide = np.array([0, 2**30, 2**30, -1])
    assert combine(wide, wide, wide, np.array([0, 1, 1, 0])).tolist() == [1, 2, 2, 0]


def test_ranges_and_batches():
    assert ranges(np.array([5, 9, 2]), np.array([2, 0, 3])).tolist() == [5, 6, 2, 3, 4]
    assert list(batches(np.array([1, 1, 9, 1]), 3)) == [slice(0, 2), slice(2, 3), slice(3, 4)]


def test_labels_are_sixteen_digits_after_their_letter():
    hashes = np.array([0, 2**64 - 1, 0xABC], np.uint64)
    assert labels("e", hashes).tolist() == [f"e{value:016x}" for value in hashes.tolist()]


@pytest.mark.parametrize("longest", ["", "z" * 100])
def test_texts_rank_by_their_letters(longest):
    texts = ["b", "a\0", "a", "é", "😀", "\uffff", "B", "a\0b", "10", "9", "z" + longest]
    ranks = Coded(np.array([*range(len(texts)), -1]), objects(texts)).ranks()
    assert ranks.tolist() == [*map(sorted(texts).index, texts), -1]


def test_picking_in_parts_is_plain_indexing():
    values = objects(map(str, range(150_000)))
    for rows in (np.arange(150_000) % 3 > 0, np.arange(150_000)[::-2]):
        assert (picked(values, rows) == values[rows]).all()
