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
