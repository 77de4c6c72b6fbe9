"""What an analyst asks of a crosswalk, with the answers worked out by hand."""

import re

import pytest
from pytest import approx
from tables import HOST, point, shuffled, table
from zones import build, by_code, move, strips

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.options import MatchOptions

pytestmark = pytest.mark.usefixtures("warnings_given")
THIRDS = strips(x=(0, 100), y=(100, 200), z=(200, 300))
N = {"sum_fields": ["n"]}
THEIRS = {"from_field": "old", "to_field": "new", "weight_field": "wt", **N}


def ground(old, new, layer=None):
    return build(old, new, layer)["CROSSWALK"]


def identity(old, new, **options):
    return match_vintages(old, new, MatchOptions("1", "2", **options), HOST, "zones")["CROSSWALK"]


def links(*rows, names="predecessor_id successor_id weight new_to_old"):
    return table(**dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=False)))


def theirs(*rows):
    return links(*rows, names="old new wt")


def test_a_border_that_moves_takes_people_by_ground_and_is_flagged_by_identity(warnings_given):
    old = strips({"n": [1000, 100]}, a=(0, 100), b=(100, 200))
    new = strips(a=(0, 85), b=(85, 200))
    by_ground = move(old, ground(old, new), **N).moved
    assert by_code(by_ground, "n", "complete") == {"a": (850, True), "b": (250, True)}
    assert warnings_given == []
    crosswalk = identity(old, new, previous_id_field="code", current_id_field="code")
    kept = move(old, crosswalk, bounds=True, **N).moved
    assert by_code(kept, "n", "complete") == {"a": (1000, False), "b": (100, False)}
    assert "buildcrosswalk" in warnings_given[-1]
    assert by_code(kept, "n_min", "n_max") == {"a": (0, 1000), "b": (100, None)}


def test_by_identity_a_border_that_was_only_drawn_anew_is_complete_and_one_that_moved_is_not():
    ratios = [(0.97, 0.96), (0.98, 0.975), (0.93, 0.97), (0.96, 0.95), (0.82, 0.97)]
    rows = [(code, code, "changed", *both) for code, both in zip("abcde", ratios, strict=True)]
    crosswalk = links(*rows, names="predecessor_id successor_id event old_to_new new_to_old")
    moved = move(table(code=list("abcde"), n=[1] * 5), crosswalk, **N).moved
    assert moved["complete"].tolist() == [True] * 4 + [False]


def test_people_follow_the_address_points_within_wide_bounds():
    old = strips({"n": [1000]}, a=(0, 300))
    points = table([point(5 + n, 50) for n in [*range(90), *range(100, 110)]])
    moved = move(old, ground(old, THIRDS, points), bounds=True, **N).moved
    found = by_code(moved, "n", "n_min", "n_max")
    assert found == {"x": (900, 0, 1000), "y": (100, 0, 1000), "z": (0, 0, 1000)}


def test_a_zone_that_lies_wholly_inside_is_certain_and_a_loss_lowers_the_least():
    old = strips({"n": [10, 100, -40]}, a=(0, 50), b=(50, 150), c=(150, 250))
    moved = move(old, ground(old, THIRDS), bounds=True, **N).moved
    assert by_code(moved, "n_min", "n_max") == {"x": (10, 110), "y": (-40, 100), "z": (-40, 0)}


def test_a_rate_is_weighted_by_people_or_by_area():
    old = strips({"rate": [10, 50], "n": [900, 100]}, a=(0, 50), b=(50, 100))
    crosswalk, rate = ground(old, strips(m=(0, 100))), {"mean_fields": ["rate"]}
    by_people = move(old, crosswalk, mean_weight_field=["n"], **rate, **N).moved
    assert by_code(by_people, "rate", "n") == {"m": (approx(14), 1000)}
    assert by_code(move(old, crosswalk, means_by_area=True, **rate).moved, "rate") == {"m": 30}


def test_a_weighted_mean_counts_only_the_people_who_arrive():
    rows = table(code=list("abc"), rate=[10, 50, 7], n=[900, 100, 0])
    crosswalk = links(("a", "m", 1 / 9), ("a", "x", 8 / 9), ("b", "m", 1.0), ("c", "empty", 1.0))
    moved = move(rows, crosswalk, mean_fields=["rate"], mean_weight_field=["n"]).moved
    assert by_code(moved, "rate") == {"m": approx(30), "x": 10, "empty": None}


@pytest.mark.parametrize(
    "options",
    [
        N,
        {"mean_fields": ["n"], "means_by_area": True},
        {"category_fields": ["n"]},
        {"mean_fields": ["rate"], "mean_weight_field": "n"},
    ],
)
def test_a_blank_that_goes_into_a_figure_makes_it_incomplete(options):
    old = strips({"n": [5, None, 7], "rate": [1, 2, 3]}, a=(0, 50), b=(50, 100), c=(100, 200))
    moved = move(old, ground(old, THIRDS), **options).moved
    assert by_code(moved, "complete") == {"x": False, "y": True}


@pytest.mark.parametrize("seed", range(3))
def test_ten_people_in_three_equal_parts_are_four_three_and_three(seed):
    old = strips({"n": [10]}, a=(0, 300))
    crosswalk = shuffled(ground(old, shuffled(THIRDS, seed)), seed)
    moved = move(old, crosswalk, round_sums=True, **N).moved
    assert repr(by_code(moved, "n")) == "{'x': 4, 'y': 3, 'z': 3}"


def test_rounding_keeps_the_total_of_each_split_zone_and_of_what_falls_outside():
    rows = table(code=["a", "b", "c"], n=[1, 1, 5])
    halves = [(old, new, 0.5) for old, new in ("aw", "ax", "by", "bz", "cv", ("c", ""))]
    applied = move(rows, links(*halves), round_sums=True, **N)
    assert by_code(applied.moved, "n") == {"v": 3, "w": 1, "x": 0, "y": 1, "z": 0}
    assert by_code(applied.unresolved, "n") == {"c": 2}


def test_figures_too_large_to_round_are_refused():
    with pytest.raises(FeatureIdentityError, match=r"NUMBER_INVALID.*15 digits"):
        move(table(code=["a"], n=[1e19]), links(("a", "x")), round_sums=True, **N)


def test_a_table_with_the_sources_keys_is_moved_by_them_unless_told_otherwise():
    old = strips({"n": [5, 7]}, a=(0, 100), b=(100, 200))
    keys = {"previous_key_fields": ("code",), "current_key_fields": ("code",)}
    crosswalk = identity(old, strips(a=(0, 100), c=(100, 200)), **keys)
    with pytest.raises(
        FeatureIdentityError, match=r"CODES_NOT_FOUND.*FROM_FIELD to predecessor_key"
    ):
        move(old, crosswalk, from_field="predecessor_id", **N)
    moved = move(old, crosswalk, **N).moved
    assert by_code(moved, "n", "complete") == {"a": (5, True), "c": (7, True)}


def test_a_field_of_the_table_that_would_fit_is_named_but_a_count_is_not():
    crosswalk = links(("1", "x", 1), ("2", "y", 1))
    with pytest.raises(FeatureIdentityError, match=r"CODES_NOT_FOUND.*ID_FIELD to number"):
        move(table(code=["North", "South"], number=[1, 2]), crosswalk)
    with pytest.raises(FeatureIdentityError, match=r'CODES_NOT_FOUND.*such as "North"'):
        move(table(code=["North", "South"], n=[1, 2]), crosswalk, **N)


def test_a_table_that_already_has_the_new_codes_is_refused():
    with pytest.raises(FeatureIdentityError, match='CROSSWALK has 1, and "successor_id" has 3'):
        move(table(code=list("axy"), n=[1, 2, 3]), links(("a", "a"), ("b", "x"), ("c", "y")), **N)


def test_a_key_on_several_features_moves_only_if_they_end_in_one_place():
    names = "predecessor_id predecessor_key successor_id successor_key weight"
    rows = [("1", "a", "1", "a"), ("2", "a", "2", "b"), ("3", "c", "5", "m"), ("4", "c", "5", "m")]
    crosswalk = links(*((*row, 1) for row in [*rows, ("6", "d", "6", "")]), names=names)
    keys = {"from_field": "predecessor_key", "to_field": "successor_key"}
    applied = move(table(code=list("acd"), n=[1, 2, 3]), crosswalk, **keys, **N)
    assert by_code(applied.moved, "n") == {"m": 2}
    assert by_code(applied.unresolved, "reason") == {"a": "ambiguous", "d": "no_code"}


def test_a_crosswalk_of_ground_can_be_read_backward():
    crosswalk = ground(strips(a=(0, 100)), strips(x=(0, 25), y=(25, 100)))
    fields = {"from_field": "successor_id", "to_field": "predecessor_id"}
    rows = table(code=["x", "y"], n=[1, 2], rate=[100, 20])
    means = {"mean_fields": ["rate"], "means_by_area": True}
    moved = move(rows, crosswalk, weight_field="new_to_old", **means, **fields, **N)
    assert by_code(moved.moved, "n", "rate") == {"a": (3, approx(40))}
    for weights in ({}, {"weight_field": "weight", "scale_weights": True}):
        with pytest.raises(FeatureIdentityError, match=r"and not back.*new_to_old"):
            move(rows, crosswalk, **weights, **fields, **N)


def test_backward_a_merge_is_not_shared_by_its_forward_weights():
    fields = {"from_field": "successor_id", "to_field": "predecessor_id", "scale_weights": True}
    with pytest.raises(FeatureIdentityError, match='missing or negative weight for "m"'):
        move(table(code=["m"], n=[9]), links(("a", "m", 1), ("b", "m", 1)), **fields, **N)


def test_a_regional_crosswalk_is_refused_only_where_the_table_needs_what_it_lacks(warnings_given):
    crosswalk = theirs(("a", "x", 1), ("b", "y", 1), ("edge", "y", 0.25), ("empty", "z", 0))
    applied = move(table(code=["a", "b", "empty"], n=[1, 2, 4]), crosswalk, **THEIRS)
    assert by_code(applied.moved, "n", "complete") == {"x": (1, True), "y": (2, False)}
    assert by_code(applied.unresolved, "n", "reason") == {"empty": (4, "no_weight")}
    edge = table(code=["edge"], n=[8])
    with pytest.raises(FeatureIdentityError, match=r'add up to 1 for "edge".*cut to a region'):
        move(edge, crosswalk, **THEIRS)
    warnings_given.clear()
    move(edge, crosswalk, scale_weights=True, **THEIRS)
    assert 'but not those of "edge"' in warnings_given[0]


def test_percentages_are_scaled_but_do_not_pass_for_areas(warnings_given):
    crosswalk = theirs(("a", "x", 75), ("a", "y", 25), ("b", "y", 100))
    rows = table(code=["a", "b"], n=[4, 1], rate=[10, 50])
    with pytest.raises(FeatureIdentityError, match="percentages, set SCALE_WEIGHTS"):
        move(rows, crosswalk, **THEIRS)
    moved = move(rows, crosswalk, scale_weights=True, **THEIRS).moved
    assert (by_code(moved, "n"), warnings_given) == ({"x": 3, "y": 2}, [])
    with pytest.raises(FeatureIdentityError, match="CROSSWALK has no areas"):
        move(
            rows, crosswalk, scale_weights=True, mean_fields=["rate"], means_by_area=True, **THEIRS
        )


def test_long_codes_that_a_spreadsheet_rounded_are_refused():
    crosswalk = theirs(("a", "3,6061E+10", 1), ("b", "3,6061E+10", 1))
    with pytest.raises(FeatureIdentityError, match='"new" that a spreadsheet has rounded'):
        move(table(code=["a"], n=[1]), crosswalk, **THEIRS)


@pytest.mark.parametrize(
    ("codes", "figures", "said"),
    [
        ("ab", [-1, -23], None),
        ("ab", [1, None], '"x" are not complete: a value'),
        ("a", [1], '"x" are not complete: a code'),
    ],
)
def test_a_figure_that_may_mislead_has_a_warning(codes, figures, said, warnings_given):
    move(table(code=list(codes), n=figures), links(("a", "x", 1), ("b", "x", 1)), **N)
    assert [bool(re.search(said, one)) for one in warnings_given] == [True] * bool(said)


def test_a_zone_that_reaches_beyond_the_old_ones_is_not_complete(warnings_given):
    old = strips({"n": [30]}, a=(0, 150))
    moved = move(old, ground(old, THIRDS), **N).moved
    assert by_code(moved, "n", "complete") == {"x": (20, True), "y": (10, False)}
    assert '"y" are not complete: over 2%' in warnings_given[-1]


def test_the_category_is_the_one_with_the_largest_share_of_all_its_zones():
    spans = {"a": (0, 40), "b": (40, 70), "c": (70, 150), "d": (150, 210), "e": (210, 300)}
    old = strips({"use": ["farm", "wood", "wood", "town", None]}, **spans)
    moved = move(old, ground(old, THIRDS), category_fields=["use"]).moved
    assert by_code(moved, "use") == {"x": "wood", "y": "town", "z": "town"}


def test_a_long_table_has_a_row_for_each_successor_and_group():
    rows = table(code=list("aabab"), year=[2020, 2010, 2020, None, None], n=[10, 3, 5, 1, 1])
    crosswalk = links(("a", "x", 0.5), ("a", "y", 0.5), ("b", "y", 1.0))
    moved = move(rows, crosswalk, group_fields=["year"], round_sums=True, **N).moved
    assert [tuple(row.values()) for row in moved.rows()] == [
        ("x", None, 1, 1, True),
        ("x", 2010, 2, 1, True),
        ("x", 2020, 5, 1, True),
        ("y", None, 1, 2, True),
        ("y", 2010, 1, 1, False),
        ("y", 2020, 10, 2, True),
    ]


def test_other_fields_do_not_stay_with_a_code_whose_ground_changed():
    old = strips({"title": list("ABC")}, a=(0, 100), b=(100, 200), c=(200, 300))
    moved = move(old, ground(old, strips(a=(0, 85), b=(85, 200), c=(200, 300)))).moved
    assert by_code(moved, "title") == {"a": None, "b": None, "c": "C"}


def test_the_result_gets_the_targets_geometry_even_if_its_codes_became_numbers(warnings_given):
    target = table([point(0, 0), point(9, 9), point(5, 5)], code=[8, 7, 1])
    crosswalk = links(("a", "007", 0.5), ("a", "008", 0.25), ("a", "009", 0.25))
    moved = move(table(code=["a"], n=[4]), crosswalk, target, target_id_field="code", **N).moved
    assert by_code(moved, "n") == {"007": 2, "008": 1, "009": 1}
    assert list(moved.geometry.wkb) == [target.geometry.wkb[1], target.geometry.wkb[0], None]
    assert 'no feature for "009"' in warnings_given[1] and "to 1 features" in warnings_given[2]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (None, {"target_id_field": "code"}, "go together"),
        (THIRDS, {}, "go together"),
        (
            strips({"no": ["m"]}, x=(0, 1)),
            {"target_id_field": "code", **N},
            "TARGET_ID_FIELD to no",
        ),
        (
            table([point(0, 0)] * 2, code=["m"] * 2),
            {"target_id_field": "code", **N},
            "ID_NOT_UNIQUE",
        ),
        (None, {"mean_fields": ["n"]}, "FIELD_MISSING.*MEAN_WEIGHT_FIELD"),
        (None, {"mean_fields": ["n"], "mean_weight_field": "n"}, "NUMBER_INVALID: Row 2.*-1"),
        (None, {"group_fields": ["n"], **N}, "one role"),
        (None, {"weight_field": "wt"}, 'FIELD_MISSING.*"wt"'),
        (None, {"to_field": "predecessor_id"}, "are both"),
    ],
)
def test_options_that_cannot_work_are_refused(target, options, message):
    with pytest.raises(FeatureIdentityError, match=message):
        move(table(code=["a", "b"], n=[1, -1]), links(("a", "m"), ("b", "m")), target, **options)
