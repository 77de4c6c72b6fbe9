"""Shifted, cut-off and partial deliveries, and parameters that make no sense."""

import numpy as np
import pytest
import shapely
from matching import causes, column, decide, events, match, old, plots, strips
from tables import box, line, placed, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.vintage.settings.options import MatchOptions


def refusal(*layers, **options):
    with pytest.raises(FeatureIdentityError) as raised:
        match(*layers, **options)
    return str(raised.value)


def posts(east=0.0):
    return [point(50 * x + east, 50 * y) for x, y in np.ndindex(10, 10)]


def streets(east=0.0):
    return [
        line((99 * x + east, 50 * y), (99 * x + 60 + east, 50 * y)) for x, y in np.ndindex(9, 9)
    ]


@pytest.mark.parametrize(
    ("layer", "shift", "seen"),
    [(plots, 1, 1), (plots, 12, -8), (posts, 1, 1), (posts, 6, 6), (streets, 5, 5)],
)
def test_a_shift_is_refused_with_its_vector(layer, shift, seen):
    message = refusal(layer(), layer(shift))
    assert message.startswith("VINTAGE_OFFSET")
    assert f"({seen}, 0)" in message
    assert "whole plots" in message


def test_a_shift_is_only_a_warning_if_allowed_or_if_identifiers_match_all(warnings_given):
    assert events(match(plots(), plots(1), allow_offset=True)) == {"changed": 100}
    assert events(match(plots(), old(plots(12)), current_id_field="id")) == {"changed": 100}
    assert [text[:14] for text in warnings_given] == ["VINTAGE_OFFSET"] * 2


def test_one_blank_identifier_makes_the_shift_a_failure_again():
    after = table(plots(1), id=[None, *(f"p{row}" for row in range(1, 100))])
    assert refusal(plots(), after, current_id_field="id").startswith("VINTAGE_OFFSET")


def test_noise_in_all_directions_is_no_shift():
    noise = np.random.default_rng(1).normal(0, 0.3, (100, 2))
    after = [
        point(*(50 * np.array(at) + n)) for at, n in zip(np.ndindex(10, 10), noise, strict=True)
    ]
    assert events(match(posts(), after)) == {"changed": 100}


@pytest.mark.parametrize("layer", [plots, posts, streets])
def test_a_cut_off_delivery_is_refused_with_both_extents(layer):
    message = refusal(layer(), layer()[:40])
    assert message.startswith("MASS_RETIREMENT")
    assert message.count("(500000, 5500000) to") == 2


@pytest.mark.parametrize("crs", ["EPSG:25833", "EPSG:4326"])
def test_a_mislabelled_crs_is_refused(crs):
    assert refusal(plots(), table(plots(), crs=crs)).startswith("MASS_RETIREMENT")


def test_the_guard_needs_both_its_share_and_thirty_features():
    assert events(match(plots(), plots()[:71]))["retired"] == 29
    assert refusal(plots(), plots()[:70]).startswith("MASS_RETIREMENT")
    assert events(match(plots(), plots()[:70], max_retired_share=0.3))["retired"] == 30


@pytest.mark.parametrize(
    ("count", "left", "refused"),
    [(1, 0, True), (29, 0, True), (15, 1, True), (5, 2, True), (6, 3, False), (4, 1, False)],
)
def test_a_small_layer_may_lose_neither_all_nor_over_half_of_five(count, left, refused):
    before, after = plots()[:count], plots()[:left]
    if refused:
        assert refusal(before, after).startswith("MASS_RETIREMENT")
    allowed = {"max_retired_share": 1} if refused else {}
    assert events(match(before, after, **allowed))["retired"] == count - left


@pytest.mark.parametrize("crs", ["EPSG:25833", "EPSG:4326"])
def test_a_mislabelled_crs_is_refused_at_any_size(crs):
    assert "lie far apart" in refusal(plots()[:2], table(plots()[:2], crs=crs))


def test_the_refusal_says_what_the_missing_features_have_in_common():
    scattered = np.random.default_rng(0).permutation(100) < 40
    before = old(plots(), use=["shop" if gone else "house" for gone in scattered])
    rest = [plot for plot, gone in zip(plots(), scattered, strict=True) if not gone]
    assert 'In 40 of them, the field "use" holds "shop"' in refusal(before, rest)
    assert "neither a part of the map nor a value" in refusal(plots(), rest)
    western = refusal(before, plots()[:60])
    assert "They lie together, from (500120, 5500000) to (500200, 5500300)" in western
    assert "give its outline as COVERAGE" in western
    covered = refusal(before, plots()[:60], coverage=table([box(0, 0, 999, 999)]))
    assert "COVERAGE reaches no further" in covered


def test_following_the_advice_links_features_that_only_moved():
    turns = np.random.default_rng(0).uniform(0, 2 * np.pi, 100)
    places = 50 * np.array(list(np.ndindex(10, 10))) + 14.5 * np.c_[np.cos(turns), np.sin(turns)]
    after = [point(*place) for place in places]
    assert "set MATCH_DISTANCE to 15." in refusal(posts(), after)
    assert events(match(posts(), after, match_distance=15)) == {"changed": 100}


def test_the_refusal_keeps_its_tables_and_names_a_share_that_would_do():
    with pytest.raises(FeatureIdentityError, match=r"MAX_RETIRED_SHARE to 0\.41") as raised:
        match(plots(), plots()[:60])
    assert events(raised.value.outcome) == {"retained": 60, "retired": 40}
    assert column(raised.value.outcome, "REPORT", "result") == ["refused"]


def test_a_stray_shape_holds_up_only_what_went_beside_it():
    strays = [line((5, 5), (15, 5)), line((900, 0), (910, 0))]
    outcome = match(plots(), plots()[1:80] + strays)
    assert events(outcome) == {"retained": 79, "retired": 20, "created": 1, "ambiguous": 1}
    assert column(outcome, "PROBLEMS", "code") == ["GEOMETRY_OTHER_KIND"] * 2


def test_a_long_line_in_degrees_is_retained_with_a_midpoint_added():
    ends = [(8.0, 60.0), (8.25, 60.0)]
    before, after = (shapely.LineString(xy) for xy in (ends, [ends[0], (8.125, 60.0), ends[1]]))
    layers = table([before], id=["p0"], crs="EPSG:4326"), table([after], crs="EPSG:4326")
    assert events(match(*layers)) == {"retained": 1}


@pytest.mark.parametrize("layer", [plots, posts, streets])
def test_coverage_carries_what_lies_outside_and_retires_what_lies_inside(layer):
    before = old(layer(), owner=list(range(len(layer()))))
    edge = {plots: 49, posts: 60, streets: 200}[layer]
    inside = [shape for shape in layer() if shape.centroid.x < 500_000 + edge]
    outcome = match(before, inside[1:], coverage=table([box(-5, -5, edge, 999)]))
    assert events(outcome) == {"retired": 1, "retained": len(before) - 1}
    assert outcome.counts["CARRIED_COUNT"] == len(before) - len(inside)
    assert sorted(column(outcome, "OUTPUT", "stable_id")) == sorted(before["id"].tolist()[1:])
    assert outcome["OUTPUT"].rows()[-1]["owner"] == len(before) - 1
    last = outcome["CROSSWALK"].rows()[-1]
    assert (last["successor_id"], last["weight"]) == (last["predecessor_id"], 1)
    assert "coverage" in last["note"]


def test_the_guard_still_watches_the_inside_of_the_coverage():
    coverage = table([box(0, 0, 60, 600)])
    assert "60 of 60" in refusal(plots(side=20), [], coverage=coverage)


def test_a_coverage_without_a_crs_must_lie_on_the_delivery(warnings_given):
    in_degrees = table([shapely.box(9, 49, 10, 50)], crs="")
    assert refusal(plots(), plots()[1:], coverage=in_degrees).startswith("COVERAGE_INVALID")


def test_coverage_must_hold_a_polygon():
    assert refusal([], [], coverage=table([point(0, 0)])).startswith("COVERAGE_INVALID")


def test_points_against_polygons_are_refused():
    assert "polygons and the current one points" in refusal(plots(), posts())


@pytest.mark.parametrize("after", [strips(0, 70), strips(-100, 48) + strips(52, 200)])
def test_a_result_is_next_years_previous_only_once_its_cases_are_decided(after):
    before = strips(0, 100) if len(after) == 1 else strips(-100, 45, 55, 200)
    pending = match(before, after, tolerance=99 * (len(after) - 1))
    next_year = {"previous_id_field": "stable_id", "from_vintage": "2024", "to_vintage": "2025"}
    assert refusal(pending["OUTPUT"], after, **next_year).startswith("REVIEW_PENDING")

    decisions = decide(pending, "separate")
    done = match(before, after, decisions, tolerance=99 * (len(after) - 1))
    assert events(match(done["OUTPUT"], after, **next_year)) == {"retained": len(after)}


def test_a_heap_of_different_shapes_is_refused_before_it_is_compared():
    turns = np.linspace(0, np.pi / 2, 8000)[:, None]
    tips = 100 * np.hstack([np.cos(turns), np.sin(turns)])
    heap = [placed(shapely.Polygon([(0, 0), tip, tip + 0.001 * np.array([1, -1])])) for tip in tips]
    assert refusal(heap, heap).startswith("VINTAGE_TOO_MANY_PAIRS")


@pytest.mark.parametrize("settings", [{}, {"preset": "buildings", "match_fields": "use"}])
def test_a_heap_of_near_copies_is_one_case_that_grows_with_its_members(settings):
    corners = np.random.default_rng(0).uniform(-0.2, 0.2, (2, 2000, 4)) + np.array([0, 0, 20, 30])
    before, after = ([box(*row) for row in layer] for layer in corners)
    use = ["flat"] * 2000
    outcome = match(old(before, use=use), table(after, use=use), **settings)
    assert causes(outcome) == {"stack": 1}
    assert len(outcome["REVIEW"]) == len(outcome["CROSSWALK"]) == 4000


def test_all_faulty_parameters_are_named_at_once():
    with pytest.raises(FeatureIdentityError) as raised:
        MatchOptions(
            " ",
            "2024",
            changed_ratio=0.99,
            tolerance=float("nan"),
            previous_key_fields=("a",),
            current_key_fields=("a", "b"),
        )
    for name in ("FROM_VINTAGE", "CHANGED_RATIO", "TOLERANCE", "CURRENT_KEY_FIELD"):
        assert name in raised.value.message


def test_a_misspelt_field_is_named():
    assert 'did you mean "id"' in refusal(plots(), plots(), previous_id_field="idd")
