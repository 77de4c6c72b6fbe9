"""Lines that their junctions vouch for, and the footways and tunnels of a dense town."""

from itertools import pairwise

import numpy as np
import pytest
from matching import column, events, heirs, match, old
from shapely.affinity import translate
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


@pytest.mark.parametrize(("kind", "expected"), [("tunnel", "ambiguous"), ("path", "created")])
def test_another_course_between_the_same_junctions_is_a_case_if_its_class_is_the_same(
    kind, expected
):
    before = old([WEST, EAST, ACROSS], kind=["road", "road", "tunnel"])
    bypass = line((0, 0), (20, 45), (80, 45), (100, 0))
    after = table([WEST, EAST, bypass], kind=["road", "road", kind])
    assert heirs(roads(before, after))[2] == expected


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


def block():
    """Four streets that meet at their ends."""
    return [line(*ends) for ends in pairwise([(0, 0), (40, 0), (40, 50), (0, 50), (0, 0)])]


def traced_anew(shapes):
    return [translate(shape, 3, 3) for shape in shapes]


def test_stairs_that_drifted_with_their_block_keep_their_identifiers():
    stairs = [line(*ends) for ends in pairwise([(15, 15), (19, 16), (18, 19), (22, 20), (21, 23)])]
    outcome = roads(block() + stairs, traced_anew(block() + stairs))
    assert heirs(outcome) == [f"p{row}" for row in range(8)]
    assert events(outcome) == {"changed": 8}
    assert sum("has drifted" in e for e in column(outcome, "CROSSWALK", "evidence")) > 3


def test_a_roundabout_that_drifted_and_was_cut_into_arcs_is_split():
    ring = [(20 + 6 * np.cos(a), 25 + 6 * np.sin(a)) for a in np.arange(13) % 12 * np.pi / 6]
    arcs = [line(*ring[first : last + 1]) for first, last in pairwise([0, 3, 6, 12])]
    outcome = roads([*block(), line(*ring)], traced_anew(block() + arcs))
    weights = [row["weight"] for row in outcome["CROSSWALK"].rows() if row["event"] == "split"]
    assert sorted(weights) == pytest.approx([0.25, 0.25, 0.5], abs=0.05)


@pytest.mark.parametrize("gap", [0.5, 1.5])
def test_two_decks_that_are_both_cut_keep_their_own_pieces(gap):
    def deck(y, *cuts):
        return [line((first, y), (last, y)) for first, last in pairwise(cuts)]

    before, after = deck(0, 0, 100) + deck(gap, 0, 100), deck(0, 0, 40, 100) + deck(gap, 0, 60, 100)
    outcome = roads(before, after)
    parents = {row["successor_id"]: row["predecessor_id"] for row in outcome["CROSSWALK"].rows()}
    assert events(outcome) == {"split": 2}
    assert [parents[name] for name in column(outcome, "OUTPUT", "stable_id")] == [
        "p0",
        "p0",
        "p1",
        "p1",
    ]


def test_a_short_piece_that_was_cut_off_and_redrawn_makes_a_split():
    before, after = [line((0, 0), (44, 0))], [line((0, 0), (30, 0)), line((30, 0), (43, 7))]
    assert events(roads(before, after)) == {"split": 1}
    assert events(roads(after, before)) == {"merged": 1}


def test_a_new_side_street_at_the_end_of_a_shortened_road_is_no_piece_of_it():
    after = [line((0, 0), (30, 0)), line((30, 0), (30, 14))]
    assert heirs(roads([line((0, 0), (44, 0))], after)) == ["p0", "created"]


def test_a_road_that_now_forks_before_its_end_is_one_case():
    after = [line((0, 0), (30, 0)), line((30, 0), (43, 7)), line((30, 0), (43, -7))]
    outcome = roads([line((0, 0), (44, 0))], after)
    assert (heirs(outcome), outcome.counts["REVIEW_COUNT"]) == (["ambiguous"] * 3, 1)


@pytest.mark.parametrize(("east", "expected"), [(1, "ambiguous"), (9, "created")])
def test_a_stub_is_not_retired_unseen_where_another_starts_at_its_end(east, expected):
    before, after = line((20, 20), (24, 20)), line((20 + east, 21), (21 + east, 30))
    assert heirs(roads([*block(), before], [*block(), after]))[4] == expected
