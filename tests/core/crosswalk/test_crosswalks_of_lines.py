import json

import pytest
import shapely
from tables import box, contents, line, point, shuffled, table
from zones import build, by_code, move, weights

from feature_identity.core.data.errors import FeatureIdentityError

pytestmark = pytest.mark.usefixtures("warnings_given")


def roads(fields=None, **spans):
    """`roads(a=(0, 40), b=(0, 40, 3))`: from west to east, and perhaps some way north."""
    shapes = [line((west, sum(y)), (east, sum(y))) for west, east, *y in spans.values()]
    return table(shapes, code=list(spans), **(fields or {}))


def categories(source, target, **options):
    crosswalk = build(source, target, **{"match_distance": 5, **options})["CROSSWALK"]
    return by_code(move(source, crosswalk, category_fields=["kind"]).moved, "kind")


def test_weights_are_the_length_that_runs_alongside():
    source = roads({"trees": [10, 40], "limit": [30, 50]}, a=(0, 100), b=(100, 300))
    built = build(source, roads(x=(0, 60, 1), y=(250, 60, 1)), match_distance=2)
    assert weights(built) == pytest.approx({"a>x": 0.6, "a>y": 0.4, "b>y": 0.75, "b>": 0.25})
    assert set(built["CROSSWALK"]["weighted_by"].tolist()) == {"length"}
    assert built["REPORT"].rows()[0]["outside_share"] == pytest.approx(50 / 300)
    assert (built.counts["OUTSIDE_COUNT"], built.counts["UNCOVERED_COUNT"]) == (1, 0)
    moved = move(source, built["CROSSWALK"], sum_fields=["trees"], mean_fields=["limit"])
    assert by_code(moved.moved, "trees") == pytest.approx({"x": 6, "y": 34})
    assert by_code(moved.moved, "limit")["y"] == pytest.approx((40 * 30 + 150 * 50) / 190)
    assert moved.unresolved["trees"].tolist() == pytest.approx([10])


def test_a_street_that_crosses_gets_nothing_however_short():
    streets = [line((0, 1), (100, 1)), line((50, -3), (50, 3)), line((20, -2), (25, 2))]
    target = table(streets, code=["along", "across", "slanting"])
    assert categories(roads({"kind": ["lane"]}, a=(0, 100)), target) == {"along": "lane"}


def test_a_target_that_is_under_half_covered_gets_no_category():
    source = roads({"kind": ["lane", "track"]}, a=(0, 149), b=(349, 400))
    target = roads(x=(0, 100), y=(100, 200), z=(300, 400))
    assert categories(source, target) == {"x": "lane", "y": None, "z": "track"}


def test_lanes_on_both_sides_cover_a_stretch_only_once():
    source = roads({"kind": ["lane"] * 3}, a=(0, 30, 3), b=(0, 30, -3), copy=(0, 30, 3))
    assert categories(source, roads(x=(0, 100))) == {"x": None}


def test_sources_without_a_value_do_not_help_to_cover_a_target():
    source = roads({"kind": ["lane", None]}, a=(0, 20), b=(20, 100))
    assert categories(source, roads(x=(0, 100))) == {"x": None}


def test_two_carriageways_divide_a_count_and_both_get_the_category():
    source, target = roads({"kind": ["main"]}, a=(0, 100)), roads(x=(0, 100, 3), y=(100, 0, -2))
    assert weights(build(source, target, match_distance=5)) == {"a>x": 0.5, "a>y": 0.5}
    assert categories(source, target) == {"x": "main", "y": "main"}


@pytest.mark.parametrize("north", [0, 0.3])
def test_a_service_road_takes_nothing_from_the_street_beside_it(north):
    source = roads({"kind": ["main", "service"]}, a=(0, 100), b=(0, 100, 4))
    target = roads(x=(0, 100, north), y=(0, 100, 4 + north))
    assert weights(build(source, target, match_distance=5)) == {"a>x": 1, "b>y": 1}
    assert categories(source, target) == {"x": "main", "y": "service"}


def test_the_parts_of_a_line_may_come_in_any_order():
    parts = shapely.multilinestrings([line((100, 0), (50, 0)), line((0, 0), (50, 0))])
    target = roads(x=(0, 20, 0.1), y=(0, 100, 4))
    built = build(table([parts], code=["a"]), target, match_distance=5)
    assert weights(built) == pytest.approx({"a>x": 0.2, "a>y": 0.8})


def test_the_distance_is_worked_out_and_reported():
    built = build(roads(a=(0, 100)), roads(x=(0, 100, 6), far=(0, 100, 60)))
    assert weights(built) == {"a>x": 1}
    assert json.loads(built["REPORT"].rows()[0]["parameters"])["MATCH_DISTANCE"] == 8


def test_a_short_target_is_no_sliver():
    target = roads(x=(0, 98), short=(98, 99), long=(99, 300))
    built = build(roads(a=(0, 100)), target, min_share=0.05)
    assert weights(built) == pytest.approx({"a>short": 1 / 99, "a>x": 98 / 99})


def test_strays_are_problems_and_row_order_changes_nothing():
    source = table([line((0, 0), (90, 0)), line((90, 0), (90, 70)), None], code=list("abc"))
    shapes = [line((0, 1), (40, 1)), line((40, 1), (91, 1), (91, 60)), point(0, 0)]
    target = table(shapes, code=list("xyz"))
    first, *others = (build(shuffled(source, n), shuffled(target, n)) for n in range(4))
    assert (weights(first)["c>"], first.counts["PROBLEM_COUNT"]) == (1, 2)
    assert all(contents(each["CROSSWALK"]) == contents(first["CROSSWALK"]) for each in others)


@pytest.mark.parametrize(
    ("target", "options", "code"),
    [
        (roads(x=(0, 100, 50)), {}, "NOTHING_ALONGSIDE"),
        (table(["LINESTRING EMPTY"], code=["x"]), {}, "NOTHING_ALONGSIDE"),
        (roads(x=(0, 100)), {"match_distance": -1}, "PARAMETER_INVALID"),
        (roads(x=(0, 100)), {"weight_layer": table([point(0, 0)])}, "PARAMETER_INVALID"),
        (table([box(0, -5, 100, 5)], code=["x"]), {}, "GEOMETRY_KINDS_DIFFER"),
    ],
)
def test_what_gives_no_crosswalk_is_refused(target, options, code):
    with pytest.raises(FeatureIdentityError, match=code):
        build(roads(a=(0, 100)), target, **options)
