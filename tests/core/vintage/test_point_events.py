import numpy as np
import pytest
import shapely
from matching import KEYED, column, events, match, old, shown
from tables import ORIGIN, point, table


def along(*xs):
    return [point(x, 0) for x in xs]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (along(0), along(0.01), {"retained": 1}),
        (along(0), along(0.011), {"changed": 1}),
        (along(0), along(2), {"changed": 1}),
        (along(0), along(2.01), {"ambiguous": 1}),
        (along(0), along(10), {"ambiguous": 1}),
        (along(0), along(10.01), {"retired": 1, "created": 1}),
        (along(0), along(0, 1), {"retained": 1, "created": 1}),
        (along(0, 1), along(0), {"retained": 1, "retired": 1}),
        (along(0), along(0.5, 1), {"ambiguous": 1}),
        (along(0), along(0, 3), {"retained": 1, "created": 1}),
        (along(0, 0), along(0, 0), {"retained": 2}),
        (along(0, 0), along(0.001, 0.001), {"ambiguous": 1}),
    ],
)
def test_each_shape_of_set_gets_its_event(before, after, expected):
    assert events(match(before, after)) == expected


def test_points_are_decided_by_proximity_and_have_no_ratios():
    (row,) = match(along(0), along(0.5), tolerance=0.5)["CROSSWALK"].rows()
    assert (row["event"], row["decided_by"], row["weight"]) == ("retained", "proximity", 1)
    assert (row["old_to_new"], row["new_to_old"], row["area_delta"]) == (None, None, None)


def test_the_default_tolerance_is_a_centimetre_in_a_crs_of_feet():
    before, after = (old([shapely.Point(x, 2e5)], crs="EPSG:2263") for x in (1e6, 1e6 + 0.03))
    assert events(match(before, after, crs="EPSG:2263")) == {"retained": 1}


def test_points_across_the_globe_and_the_antimeridian():
    before = old(["POINT(179.999995 0)", "POINT(10 50)", "POINT(-70 -30)"], crs="EPSG:4326")
    after = table(["POINT(-179.999995 0)", "POINT(10 50)", "POINT(-71 -30)"], crs="EPSG:4326")
    assert column(match(before, after), "OUTPUT", "event") == ["changed", "retained", "created"]


def test_multipoints_with_one_middle_are_not_the_same():
    wide, narrow = (shapely.MultiPoint(along(-x, x)) for x in (50, 5))
    assert events(match([wide], [wide.reverse()])) == {"retained": 1}
    assert events(match([wide], [narrow])) == {"ambiguous": 1}


def test_a_key_of_several_fields_in_which_blank_equals_blank():
    before = old(along(0, 0, 0), number=[7.0, 7.0, 9.0], unit=[None, "A", None])
    after = table(along(0, 0, 0), no=["9", "7", "7"], flat=["", "A", " "])
    keys = {"previous_key_fields": ("number", "unit"), "current_key_fields": ("no", "flat")}
    outcome = match(before, after, **keys)
    assert column(outcome, "OUTPUT", "stable_id") == ["p2", "p1", "p0"]
    assert column(outcome, "CROSSWALK", "successor_key") == ["7|", "7|A", "9|"]


def test_a_blank_key_settles_nothing():
    keys = ["a", None, None]
    before, after = old(along(0) * 3, key=keys), table(along(0.001) * 3, key=keys)
    assert events(match(before, after, **KEYED)) == {"retained": 1, "ambiguous": 1}


def test_a_flat_that_left_its_stack_is_in_one_case_with_where_it_turned_up():
    before, after = old(along(0, 0), key=["a", "b"]), table(along(0, 6), key=["a", "b"])
    outcome = match(before, after, **KEYED)
    assert events(outcome) == {"retained": 1, "ambiguous": 1}
    assert [row["key"] for row in shown(outcome)] == ["b", "b"]


@pytest.mark.parametrize("scatter", [0, 0.1])
def test_twenty_thousand_on_one_spot_are_settled_by_key(scatter):
    random = np.random.default_rng(3)
    before, after = (shapely.points(random.normal(ORIGIN, scatter, (20_000, 2))) for _ in range(2))
    keys = random.permutation(20_000).tolist()
    outcome = match(
        old(before, key=list(range(20_000))), table(after, key=[-1, *keys[1:]]), **KEYED
    )
    assert column(outcome, "OUTPUT", "stable_id") == [None, *(f"p{key}" for key in keys[1:])]
    assert outcome.counts["REVIEW_COUNT"] == 1
    assert len(outcome["REVIEW"]) < 500


def test_a_stack_without_keys_has_a_row_for_each_feature_and_none_for_each_pair():
    outcome = match(along(0) * 3000, along(0.001) * 3000)
    assert len(outcome["CROSSWALK"]) == len(outcome["REVIEW"]) == 6000


def test_a_flat_gone_from_a_tall_stack_is_retired_once_keys_have_linked_the_others():
    before = old(along(0) * 100, key=list(range(100)))
    outcome = match(before, table(along(0) * 99, key=list(range(99))), **KEYED)
    assert events(outcome) == {"retained": 99, "retired": 1}
