"""Two drawings of one border are one border, and a border that moved is not."""

import numpy as np
import pytest
import shapely
from pytest import approx
from tables import placed, point, shuffled, table
from zones import build, by_code, move, weights

pytestmark = pytest.mark.usefixtures("warnings_given")
CODES = [f"{column}{row}" for column in range(6) for row in range(6)]
N = {"sum_fields": ["n"]}


def drawn(seed, columns=range(0, 700, 100), rows=range(0, 700, 100), noise=1.5):
    """A tiling whose borders wander about the same straight lines, differently for each seed."""
    phases = np.random.default_rng(seed).uniform(0, 7, 2)

    def wander(xy):
        return xy + noise * np.sin(xy[:, ::-1] / (11 + seed) + xy / 37 + phases)

    cells = {
        f"{i}{j}": shapely.box(columns[i], rows[j], columns[i + 1], rows[j + 1])
        for i in range(len(columns) - 1)
        for j in range(len(rows) - 1)
    }
    shapes = [placed(shapely.transform(cell.segmentize(5), wander)) for cell in cells.values()]
    return table(shapes, code=list(cells), n=[1000] * len(cells))


def test_zones_that_did_not_change_keep_their_figures_exactly(warnings_given):
    built = build(drawn(1), drawn(2))
    moved = move(drawn(1), built["CROSSWALK"], **N).moved
    assert by_code(moved, "n", "complete") == dict.fromkeys(CODES, (1000, True))
    assert warnings_given == [] and built.counts["SLIVER_COUNT"] > 100
    assert weights(build(shuffled(drawn(1), 1), shuffled(drawn(2), 2))) == weights(built)


def test_a_min_share_of_0_keeps_every_piece():
    assert build(drawn(1), drawn(2), min_share=0).counts["LINK_COUNT"] > 150


def test_a_border_that_moves_15_percent_among_the_slivers_still_moves_its_people():
    new = drawn(2, [0, 85, *range(200, 700, 100)])
    moved = by_code(move(drawn(1), build(drawn(1), new)["CROSSWALK"], **N).moved, "n", "complete")
    assert moved["02"] == (approx(850, abs=25), True) and moved["12"] == (
        approx(1150, abs=25),
        True,
    )
    assert moved["32"] == (1000, True)


def test_small_zones_go_wholly_into_large_ones_that_were_drawn_apart():
    found = weights(build(drawn(1), drawn(2, [0, 300, 600], [0, 300, 600])))
    assert found == {f"{a}{b}>{int(a) // 3}{int(b) // 3}": 1 for a, b in CODES}


def test_layers_that_share_no_borders_lose_no_piece():
    random = np.random.default_rng(0)

    def cells():
        seeds = shapely.multipoints(random.uniform(0, 900, (80, 2)))
        parts = shapely.clip_by_rect(
            shapely.get_parts(shapely.voronoi_polygons(seeds)), 0, 0, 900, 900
        )
        return table(list(map(placed, parts)), code=list(map(str, range(80))))

    assert build(cells(), cells()).counts["SLIVER_COUNT"] == 0


def test_where_the_layers_agree_exactly_a_border_that_moves_one_metre_has_moved():
    found = weights(build(drawn(1, noise=0), drawn(2, [0, 99, *range(200, 700, 100)], noise=0)))
    assert found["00>10"] == approx(0.01)


def test_where_the_layers_agree_exactly_a_rounded_coordinate_moves_nobody():
    new = drawn(2, [0, 99.9999, *range(200, 700, 100)], noise=0)
    assert weights(build(drawn(1, noise=0), new)) == {f"{code}>{code}": 1 for code in CODES}


def test_a_sliver_that_holds_a_real_share_of_the_people_is_kept():
    old, new = drawn(1), drawn(2)
    first, second = shapely.from_wkb([old.geometry.wkb[0], new.geometry.wkb[1]])
    homes = table([first.intersection(second).point_on_surface(), point(50, 50)])
    found = weights(build(old, new, homes))
    assert (found["00>00"], found["00>01"]) == (0.5, 0.5)


def test_a_new_zone_that_is_thinner_than_the_slivers_still_gets_its_share():
    found = weights(build(drawn(1), drawn(2, [0, 50, 54, *range(100, 700, 100)])))
    assert found["00>10"] == approx(0.04, abs=0.005)
