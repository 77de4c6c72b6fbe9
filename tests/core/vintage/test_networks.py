"""Lines that their junctions vouch for, and the footways and tunnels of a dense town."""

import pytest
from matching import column, events, heirs, match, old
from tables import line, table

WEST, EAST = line((0, -50), (0, 50)), line((100, -50), (100, 50))
ACROSS = line((0, 0), (100, 0))


def roads(before, after, **options):
    return match(before, after, preset="roads", **options)


def test_a_way_between_two_linked_junctions_is_the_same_way():
    bent = line((0, 0), (30, 22), (70, 22), (100, 0))
    outcome = roads([WEST, EAST, ACROSS], [WEST, EAST, bent])
    assert heirs(outcome) == ["p0", "p1", "p2"]
    assert "Both run between the same two junctions." in column(outcome, "CROSSWALK", "evidence")


def test_a_bypass_between_the_same_junctions_is_another_way():
    bypass = line((0, 0), (20, 45), (80, 45), (100, 0))
    assert heirs(roads([WEST, EAST, ACROSS], [WEST, EAST, bypass]))[2] == "created"


def test_a_short_bridge_follows_the_ways_at_its_ends():
    def layer(y):
        ways = line((-90, 0), (-9, 0), (0, y)), line((6, y), (15, 0), (90, 0))
        return [*ways, line((0, y), (6, y))]

    assert heirs(roads(layer(0), layer(7))) == ["p0", "p1", "p2"]


def test_two_ways_keep_their_identifiers_when_the_cut_between_them_moves():
    before, after = ([line((0, 0), (x, 0)), line((x, 0), (100, 0))] for x in (30, 70))
    assert heirs(roads(before, after)) == ["p0", "p1"]


def test_a_way_that_is_cut_and_drawn_aside_is_split_by_length():
    pieces = [line((0, 5), (25, 7)), line((25, 7), (100, 1))]
    outcome = roads([WEST, EAST, ACROSS], [WEST, EAST, *pieces])
    weights = [row["weight"] for row in outcome["CROSSWALK"].rows() if row["event"] == "split"]
    assert sorted(weights) == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_footway_that_comes_or_goes_beside_a_road_is_no_case():
    footway = line((5, 1.5), (95, 1.5))
    assert events(roads([ACROSS], [ACROSS, footway])) == {"retained": 1, "created": 1}
    assert events(roads([ACROSS, footway], [ACROSS])) == {"retained": 1, "retired": 1}


def test_a_footway_does_not_cross_its_road():
    north, south = line((0, 4), (100, 4)), line((0, -4), (100, -4))
    assert heirs(roads([ACROSS, north], [ACROSS, south])) == ["p0", "created"]


def test_a_road_that_moves_onto_its_footway_is_known_by_its_class():
    kinds = ["road", "road", "road", "footway"]
    before = old([WEST, EAST, line((9, 0), (91, 0)), line((9, 3), (91, 3))], kind=kinds)
    after = table([WEST, EAST, line((9, 2), (91, 2)), line((9, 5), (91, 5))], kind=kinds)
    assert heirs(roads(before, after)) == ["p0", "p1", "p2", "p3"]


def test_a_tunnel_does_not_swap_with_the_road_above_it():
    def layer(y):
        return [WEST, EAST, line((0, y), (100, y)), line((0, y), (9, y + 2), (91, y + 2), (100, y))]

    assert heirs(roads(layer(0), layer(2))) == ["p0", "p1", "p2", "p3"]
