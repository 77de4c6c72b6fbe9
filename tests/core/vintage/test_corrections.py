"""What overlap and distance alone get wrong, and every match therefore corrects."""

import json

import pytest
import shapely
from matching import KEYED, causes, column, decide, events, heirs, match, old, strips
from tables import line, placed, point, table


def street(y):
    return line((0, y), (100, y))


@pytest.mark.parametrize("shape", [lambda y: point(0, y), street])
@pytest.mark.parametrize("preset", ["none", "roads"])
def test_features_close_together_are_retained_against_an_exact_copy(shape, preset):
    shapes = [shape(1.5 * row) for row in range(5)]
    outcome = match(shapes, shapes[::-1], preset=preset)
    assert (heirs(outcome), events(outcome)) == (["p4", "p3", "p2", "p1", "p0"], {"retained": 5})


def test_rows_that_are_alike_in_everything_pair_off_unless_one_is_missing():
    flats = strips(0, 10) * 3
    before = old(flats, use=["shop", "flat", "flat"])
    same = heirs(match(before, table(flats, use=["flat", "shop", "flat"])))
    assert (same[1], sorted(same)) == ("p0", ["p0", "p1", "p2"])
    assert causes(match(before, table(flats[:2], use=["flat", "shop"]))) == {"stack": 1}


@pytest.mark.parametrize(
    ("preset", "expected"), [("none", ["p0", "ambiguous"]), ("assets", ["p0", "p1"])]
)
def test_a_stop_that_moves_toward_another_does_not_take_its_identifier(preset, expected):
    before = old([point(0, 0), point(150, 0)], key=["K1", "K2"])
    after = table([point(90, 0), point(270, 0)], key=["K1", "K2"])
    assert heirs(match(before, after, match_distance=100, preset=preset, **KEYED)) == expected


@pytest.mark.parametrize("preset", ["none", "roads"])
def test_a_path_that_moves_beside_a_road_that_is_gone_does_not_take_its_identifier(preset):
    before = old([street(0), street(12)], key=["road", "path"])
    after = table([street(1.5)], key=["path"])
    assert heirs(match(before, after, preset=preset, **KEYED)) == ["ambiguous"]


def test_the_same_place_with_a_neighbours_key_is_still_renumbered():
    before = old(strips(0, 10, 20), key=["a", "b"])
    outcome = match(before, table(strips(0, 10, 20), key=["b", "a"]), **KEYED)
    assert (heirs(outcome), outcome.counts["RENUMBERED_COUNT"]) == (["p0", "p1"], 2)


@pytest.mark.parametrize("after", [[street(3)], [street(6), street(-6)]])
def test_a_street_redrawn_to_the_side_or_as_two_carriageways_is_one_case(after):
    outcome = match([street(0)], after)
    assert (events(outcome), causes(outcome)) == ({"ambiguous": 1}, {"moved": 1})


def test_a_decision_on_a_moved_line_holds_with_a_preset():
    before, after = [street(0)], [street(6), street(-6)]
    decisions = decide(match(before, after), "linked")
    assert events(match(before, after, decisions, preset="roads")) == {"split": 1}


def districts(border):
    """Two of 4 by 5 km. The border runs from south to north."""
    west = shapely.Polygon([(-4000, 5000), (-4000, 0), *border])
    return [placed(west), placed(shapely.box(-4000, 0, 4000, 5000) - west)]


@pytest.mark.parametrize("spacing", [10_000, 2])
@pytest.mark.parametrize(("move", "shown"), [(75, 2), (9, 0)])
def test_a_border_that_moved_far_is_among_the_changes(move, shown, spacing):
    bulge = [(0, 0), (0, 1000), (move, 1000), (move, 3000), (0, 3000), (0, 5000)]
    layers = [districts([(0, 0), (0, 5000)]), districts(bulge)]
    outcome = match(*(list(shapely.segmentize(layer, spacing)) for layer in layers))
    assert events(outcome) == {"retained": 2}
    assert column(outcome, "CHANGES", "event") == ["retained"] * shown
    notes = [note for note in column(outcome, "CROSSWALK", "note") if note]
    assert ["boundary moved" in note and "150," in note for note in notes] == [True] * shown


def test_a_table_without_geometry_gains_a_row_and_loses_one():
    before, after = table(id=["a", "b"]), table(id=["a", "c"])
    outcome = match(before, after, current_id_field="id")
    assert events(outcome) == {"retained": 1, "created": 1, "retired": 1}


def test_the_report_names_fields_that_were_added_dropped_or_retyped():
    before = old([point(0, 0)], floors=[2], owner=["town"], use=["shop"])
    after = table([point(0, 0)], floors=["2"], height=[6.5], use=["shop"])
    (said,) = column(match(before, after), "REPORT", "field_changes")
    assert [name in said for name in ("floors", "owner", "height", "use")] == [True] * 3 + [False]
    assert not column(match(before, before), "REPORT", "field_changes")[0]


def test_open_cases_are_grouped_by_cause_with_the_setting_that_settles_them():
    before, after = ([street(y + 100 * row) for row in range(3)] for y in (0, 3))
    outcome = match([*before, street(900)], [*after, line((0, 900), (70, 900))])
    groups = json.loads(*column(outcome, "REPORT", "open_causes"))
    assert [(g["cause"], g["cases"]) for g in groups] == [("moved", 3), ("too_different", 1)]
    assert "PRESET=roads" in groups[0]["setting"]
    assert sorted(column(outcome, "REVIEW", "cause")) == ["moved"] * 6 + ["too_different"] * 2
    assert not causes(match(before, after, preset="roads"))


def test_no_setting_that_is_in_force_is_advised():
    def advice(**options):
        before = old([street(0), street(500)], key=["a", "b"])
        after = table([street(6), street(-6), street(500)], key=["c", "d", "b"])
        (group,) = json.loads(*column(match(before, after, **options), "REPORT", "open_causes"))
        return [word in group["setting"] for word in ("PRESET", "KEY_FIELD", "MATCH_FIELDS")]

    assert advice() == [True] * 3
    assert advice(preset="roads", match_fields="key", **KEYED) == [False] * 3
