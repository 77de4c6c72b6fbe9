"""Each pass, in its order, and each piece of evidence that makes a case of its result."""

import numpy as np
import pytest
from matching import KEYED, causes, column, events, heirs, match, old, strips
from tables import box, line, point, table

NAMED = {"match_fields": "label"}
STOPS = {"preset": "assets", "match_distance": 100, "search_distance": 500, **NAMED}


def along(*xs):
    return [point(x, 0) for x in xs]


def street(y, start=0, end=100):
    return line((start, y), (end, y))


def decided(outcome):
    """Each link's `decided_by` and `evidence`."""
    rows = outcome["CROSSWALK"].rows()
    return {(r["decided_by"], r["evidence"]) for r in rows if r["weight"] is not None}


def test_an_identifier_comes_before_key_votes_and_geometry():
    before = old(along(0, 5), key=["a", "b"], label=["A", "B"])
    after = table(along(0, 5), key=["a", "b"], label=["A", "B"], id=["p1", "p0"])
    outcome = match(before, after, preset="assets", current_id_field="id", **KEYED, **NAMED)
    assert heirs(outcome) == ["p1", "p0"]
    assert decided(outcome) == {("stable_id", "The same identifier.")}


@pytest.mark.parametrize(
    ("settings", "by", "words"),
    [
        (KEYED, "source_key", "The same geometry and the same key."),
        ({"match_fields": "key"}, "attributes", "The same geometry, and the same values in MATCH"),
        ({}, "overlap", "The same geometry, and the same values in every field."),
    ],
)
def test_a_stack_is_told_apart_by_keys_then_votes_then_all_fields(settings, by, words):
    flats = strips(0, 10) * 2
    before, after = old(flats, key=["a", "b"]), table(flats, key=["b", "a"])
    outcome = match(before, after, preset="parcels", **settings)
    ((decider, evidence),) = decided(outcome)
    assert (heirs(outcome), decider, evidence[: len(words)]) == (["p1", "p0"], by, words)


def test_the_same_geometry_comes_before_a_key_that_was_handed_on():
    before, after = old(along(0, 8), key=["a", "b"]), table(along(0, 8), key=["b", "c"])
    outcome = match(before, after, preset="assets", **KEYED)
    assert heirs(outcome) == ["p0", "p1"]
    assert decided(outcome) == {("proximity", "The same geometry.")}
    assert outcome.counts["RENUMBERED_COUNT"] == 2


def test_a_sure_link_clears_the_way_for_its_neighbour():
    before, after = along(0, 1.5), along(0, 1.9)
    assert heirs(match(before, after)) == ["p0", "p1"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(point(0, 0), point(40, 0)), (street(0), street(40)), (box(0, 0, 9, 9), box(30, 0, 39, 9))],
)
def test_a_key_is_followed_as_far_as_the_search_distance_and_is_a_case_beyond(before, after):
    layers = old([before], key=["a"]), table([after], key=["a"])
    near = match(*layers, key_role="evidence", search_distance=50, **KEYED)
    assert decided(near) == {("source_key", "The same key, within SEARCH_DISTANCE.")}
    far = match(*layers, key_role="evidence", search_distance=20, **KEYED)
    assert causes(far) == {"key_too_far": 1}
    assert events(match(*layers, search_distance=50, **KEYED)) == {"retired": 1, "created": 1}


def test_a_repeated_key_is_no_evidence():
    before, after = old(along(0, 900), key=["a", "a"]), table(along(40, 900), key=["a", "a"])
    outcome = match(before, after, preset="assets", search_distance=50, **KEYED)
    assert heirs(outcome) == ["created", "p1"]


@pytest.mark.parametrize("settings", [KEYED, {"match_fields": "key"}])
@pytest.mark.parametrize(
    ("preset", "whole", "parts"),
    [
        ("parcels", strips(0, 10), strips(0, 9, 10)),
        ("buildings", strips(0, 10), strips(1, 8, 11)),
        ("roads", [street(0)], [street(3, 0, 80), street(3, 80, 100)]),
    ],
)
def test_a_key_or_name_that_stays_on_one_piece_hides_no_cut(preset, whole, parts, settings):
    cut = match(old(whole, key=["a"]), table(parts, key=["a", "b"]), preset=preset, **settings)
    joined = match(old(parts, key=["a", "b"]), table(whole, key=["a"]), preset=preset, **settings)
    assert (events(cut), events(joined)) == ({"split": 1}, {"merged": 1})


def test_votes_link_nearby_and_then_further_off():
    before = old(along(0, 60, 2000), label=["Mill", "Church", "Farm"])
    after = table(along(55, 10, 2400), label=["MILL", "Church", "Farm"])
    outcome = match(before, after, **STOPS)
    assert heirs(outcome) == ["p0", "p1", "p2"]
    assert decided(outcome) == {
        ("attributes", 'The votes agree, nearby: label agrees: "Mill" / "MILL".'),
        ("attributes", 'The votes agree, nearby: label agrees: "Church" / "Church".'),
        ("attributes", 'The votes agree, within SEARCH_DISTANCE: label agrees: "Farm" / "Farm".'),
    }


@pytest.mark.parametrize(
    ("votes", "score", "linked"),
    [
        ("label", None, False),
        ("[{field: label, compare: jaro_winkler, min_similarity: 0.9}]", None, True),
        ("label; line", None, False),
        ("label; line", 1, True),
        ("[{field: line, followed_by: label}]", None, False),
        ("[{field: line, max_count: 1}]", None, True),
        ("blank", None, False),
    ],
)
def test_votes_are_those_of_a_deduplication_rule(votes, score, linked):
    before = old(along(0), label=["Market Square"], line=[7], blank=[None])
    after = table(along(300), label=["Market Sqare"], line=["7"], blank=[None])
    outcome = match(before, after, **STOPS | {"match_fields": votes, "match_score": score})
    assert (heirs(outcome) == ["p0"]) == linked


def test_two_that_agree_equally_well_are_a_case():
    before, after = old(along(0), label=["Mill"]), table(along(-40, 50), label=["Mill"] * 2)
    assert events(match(before, after, **STOPS)) == {"ambiguous": 1}


@pytest.mark.parametrize("towers", [1, 40])
def test_votes_follow_each_flat_of_a_tower_that_moved(towers):
    units = [str(unit) for unit in range(4000 // towers)] * towers
    xs = np.repeat(np.arange(towers) * 2000, 4000 // towers)
    before, after = old(along(*xs), label=units), table(along(*xs + 30), label=units)
    outcome = match(before, after, allow_offset=True, **STOPS)
    assert heirs(outcome) == [f"p{row}" for row in range(4000)]


@pytest.mark.parametrize(
    ("on_conflict", "expected"),
    [("distinct", {"retired": 1, "created": 1}), ("review", {"ambiguous": 1})],
)
def test_a_vote_can_forbid_a_link_in_the_same_place(on_conflict, expected):
    before, after = old(along(0), label=["Oak"]), table(along(0), label=["Lime"])
    assert heirs(match(before, after, **NAMED)) == ["p0"]
    votes = [{"field": "label", "on_conflict": on_conflict}]
    assert events(match(before, after, match_fields=votes)) == expected


def test_a_name_just_out_of_reach_is_a_case_and_a_namesake_far_away_is_none():
    before = old(along(0), label=["Mill"])
    assert causes(match(before, table(along(600), label=["Mill"]), **STOPS)) == {"votes_too_far": 1}
    assert heirs(match(before, table(along(3000), label=["Mill"]), **STOPS)) == ["created"]


def test_distance_does_not_overrule_a_name_just_out_of_reach():
    before, after = old(along(0), label=["Mill"]), table(along(20, 600), label=["Farm", "Mill"])
    assert heirs(match(before, after, **STOPS)) == ["ambiguous"] * 2


def test_distance_does_not_overrule_a_key_just_out_of_reach():
    before, after = old(along(0), key=["a"]), table(along(1, 30), key=["b", "a"])
    outcome = match(before, after, preset="assets", search_distance=20, **KEYED)
    assert causes(outcome) == {"key_elsewhere": 1}


def test_a_name_that_may_have_passed_to_a_neighbour_is_a_case():
    """Both stops may have moved 10 m east, and have been renamed."""
    before = old(along(0, 70), label=["Mill", "Terminus"])
    after = table(along(10, 80), label=["Farm", "Mill"])
    outcome = match(before, after, **STOPS)
    assert (heirs(outcome), causes(outcome)) == (["ambiguous"] * 2, {"votes_elsewhere": 1})


def test_an_address_that_passed_to_the_house_next_door_is_a_case():
    before = old([box(0, 0, 10, 10)], label=["4"])
    after = table([box(1, 0, 11, 10), box(15, 0, 25, 10)], label=[None, "4"])
    assert causes(match(before, after, preset="buildings", **NAMED)) == {"votes_elsewhere": 1}


@pytest.mark.parametrize(
    ("other", "expected"), [(1.8, ["p0", "created"]), (0.8, ["ambiguous"] * 2)]
)
def test_the_nearest_point_is_linked_if_it_is_clearly_the_nearest(other, expected):
    assert heirs(match(along(0), along(0.5, -other), preset="assets")) == expected


@pytest.mark.parametrize(("spacing", "expected"), [(100, "p0"), (12, "ambiguous")])
def test_a_point_that_moved_too_far_is_linked_where_points_stand_far_apart(spacing, expected):
    others = along(*np.arange(1, 40) * spacing)
    assert heirs(match(along(0) + others, along(5) + others, preset="assets"))[0] == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([box(4, 0, 14, 10)], {"changed": 1}),  # traced anew
        ([box(0, 0, 30, 10)], {"changed": 1}),  # extended
        ([box(0, 0, 30, 30)], {"ambiguous": 1}),  # or pulled down for a larger one
        ([box(-1, 1, 5, 12), box(5, 1, 11, 12)], {"split": 1}),
        ([box(0, 0, 5, 10), box(5, 0, 20, 10)], {"split": 1}),  # drawn as two, and extended
        ([box(-9, 0, 4, 10), box(6, 0, 19, 10)], {"ambiguous": 1}),  # or two others in its place
        ([box(8, 0, 18, 10)], {"changed": 1}),  # the same shape, displaced
        ([box(10.5, 0, 20, 10)], {"retired": 1, "created": 1}),
        ([box(9, 1, 18, 9.5)], {"changed": 1}),
        ([box(9, 3, 17, 12)], {"ambiguous": 1}),  # its like, beside it
        ([box(8, 0, 40, 10)], {"retired": 1, "created": 1}),  # a neighbour on its garden wall
    ],
)
def test_buildings_are_linked_loosely(after, expected):
    assert events(match([box(0, 0, 10, 10)], after, preset="buildings")) == expected


def test_a_terrace_shifted_by_half_a_house_is_linked_as_a_row():
    outcome = match(strips(0, 10, 20, 30), strips(5, 15, 25, 35), preset="buildings")
    assert heirs(outcome) == ["p0", "p1", "p2"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([street(3)], {"changed": 1}),
        ([street(15)], {"changed": 1}),
        ([street(17)], {"retired": 1, "created": 1}),
        ([street(0, 0, 65)], {"changed": 1}),
        ([street(0, 0, 20)], {"ambiguous": 1}),
        ([street(6), street(-6)], {"ambiguous": 1}),
    ],
)
def test_roads_are_linked_loosely_and_further_to_the_side(after, expected):
    assert events(match([street(0)], after, preset="roads")) == expected


def test_a_line_linked_further_to_the_side_says_how_far():
    (row,) = match([street(0)], [street(3)], preset="roads")["CROSSWALK"].rows()
    assert row["evidence"].endswith("share 80%, within 4.")
    assert row["old_to_new"] == row["new_to_old"] == 1


def test_a_pavement_does_not_cross_the_street():
    outcome = match([street(0), street(6)], [street(0), street(-6)], preset="roads")
    assert heirs(outcome) == ["p0", "created"]


def test_a_short_line_that_was_drawn_beside_itself_at_an_angle_is_a_case():
    outcome = match([line((0, 0), (5, 0))], [line((2, 4), (5, 0))], preset="roads")
    assert causes(outcome) == {"displaced": 1}


def test_every_row_but_an_open_one_has_its_evidence():
    before = strips(0, 10, 20, 30, 40) + strips(100, 110) + strips(200, 210)
    after = strips(0, 10, 15, 20, 40) + strips(100, 106) + strips(300, 310)
    outcome = match(before, after)
    said = zip(*(column(outcome, "CROSSWALK", name) for name in ("event", "evidence")), strict=True)
    assert {event for event, words in said if not words} == {"ambiguous"}
    assert len(events(outcome)) == 6
