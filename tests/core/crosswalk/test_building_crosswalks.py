"""Crosswalks of ground. The zones are strips, so each share can be checked by eye."""

import pytest
import shapely
from pytest import approx
from tables import HOST, box, line, placed, point, table
from zones import build, strips, weights

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Table

pytestmark = pytest.mark.usefixtures("warnings_given")
WHOLE, HALVES = strips(a=(0, 100)), strips(x=(0, 50), y=(50, 100))


def test_each_overlap_has_a_row_and_so_has_what_no_target_covers(warnings_given):
    built = build(strips(b=(100, 200), a=(0, 100), c=(900, 950)), strips(x=(0, 25), y=(25, 175)))
    assert [tuple(row.values()) for row in built["CROSSWALK"].rows()] == [
        ("a", "x", 0.25, 1, 0.25, "area", None, None),
        ("a", "y", 0.75, 0.5, 0.75, "area", None, None),
        ("b", "y", 0.75, 0.5, 0.75, "area", None, None),
        ("b", "", 0.25, None, 0.25, "area", None, None),
        ("c", "", 1, None, 1, "area", None, None),
    ]
    (report,) = built["REPORT"].rows()
    assert (report["outside_count"], report["outside_share"]) == (2, approx(0.3))
    assert len(warnings_given) == 1 and '"b", "c" lie wholly or partly outside' in warnings_given[0]


def test_layers_that_do_not_meet_lose_nothing():
    assert weights(build(WHOLE, strips(x=(500, 600)), table([point(5, 5)]))) == {"a>": 1}


def test_a_target_that_the_sources_do_not_fill_is_named(warnings_given):
    assert build(WHOLE, strips(x=(0, 50), y=(50, 200))).counts["UNCOVERED_COUNT"] == 1
    assert '"y" lie more than 2% outside the old' in warnings_given[0]


@pytest.mark.parametrize(
    "layer", [None, table([box(0, 0, 100, 100)]), table([line((0, 5), (100, 5))])]
)
def test_ground_under_several_targets_is_divided_even_where_a_gap_makes_up_for_it(layer):
    built = build(WHOLE, strips(x=(0, 50), y=(20, 70), z=(40, 50)), layer)
    shared = 0.1 + 0.1 / 3
    right = {"a>x": 0.2 + shared, "a>y": 0.2 + shared, "a>z": 0.1 / 3, "a>": 0.3}
    assert weights(built) == approx(right)
    assert built.counts["OVERLAPPING_COUNT"] == 3


def test_a_point_in_two_targets_is_counted_once():
    points = table([point(45, 50), point(10, 50), point(10, 60), point(90, 50)])
    found = weights(build(WHOLE, strips(x=(0, 50), y=(40, 80)), points))
    assert found == {"a>x": 0.625, "a>y": 0.125, "a>": 0.25}


def test_a_point_on_the_border_of_two_targets_is_counted_once():
    points = table([point(50, 50), point(10, 50), point(10, 60), point(10, 70)])
    assert weights(build(WHOLE, HALVES, points)) == {"a>x": 0.875, "a>y": 0.125}


def test_a_point_on_a_border_that_stays_takes_nobody_across_it():
    old, new = strips(a=(0, 100), b=(100, 200)), strips(x=(0, 50), y=(50, 100), z=(100, 200))
    found = weights(build(old, new, table([point(100, 50), point(10, 50)])))
    assert found == approx({"a>x": 2 / 3, "a>y": 1 / 3, "b>z": 1})


def test_sources_that_overlap_each_have_all_their_points():
    found = weights(
        build(strips(a=(0, 100), b=(0, 40)), HALVES, table([point(10, 50), point(90, 50)]))
    )
    assert found == {"a>x": 0.5, "a>y": 0.5, "b>x": 1}


def test_a_street_that_is_a_border_gives_half_to_each_side():
    west, east = "((0 0, 30 0, 70 100, 0 100, 0 0))", "((30 0, 100 0, 100 100, 70 100, 30 0))"
    new = table([placed(f"POLYGON {west}"), placed(f"POLYGON {east}")], code=["x", "y"])
    streets = table([line((30, 0), (43, 32.5), (70, 100)), line((1, 1), (9, 9))], n=[6, 2])
    found = weights(build(WHOLE, new, streets, weight_field="n"))
    assert found == approx({"a>x": 5 / 8, "a>y": 3 / 8})


@pytest.mark.parametrize(
    ("shapes", "by_size", "by_field"),
    [
        ([box(0, 0, 10, 10), box(40, 0, 140, 10)], 20 / 70, 6 / 11),
        ([line((0, 5), (10, 5)), line((40, 5), (60, 5), (140, 5))], 20 / 70, 6 / 11),
        ([point(5, 5), placed("MULTIPOINT (45 5, 55 5, 65 5, 200 5)")], 2 / 4, 7.5 / 12.5),
    ],
)
def test_a_weight_is_spread_evenly_over_its_feature(shapes, by_size, by_field):
    layer = table(shapes, n=[5, 10])
    assert weights(build(WHOLE, HALVES, layer))["a>x"] == approx(by_size)
    assert weights(build(WHOLE, HALVES, layer, weight_field="n"))["a>x"] == approx(by_field)


def test_a_block_that_also_touches_the_source_elsewhere_is_cut_right():
    hook = placed("POLYGON ((90 0, 120 0, 120 50, 100 50, 100 40, 110 40, 110 10, 90 10, 90 0))")
    found = weights(build(WHOLE, HALVES, table([hook, box(0, 0, 30, 10)])))
    assert found == approx({"a>x": 0.75, "a>y": 0.25})


def test_a_source_with_no_weight_falls_back_to_area_and_says_so(warnings_given):
    old, new = strips(a=(0, 100), b=(100, 200)), strips(x=(0, 50), y=(50, 125), z=(125, 200))
    points = table([point(10, 50), point(110, 50), point(190, 50)], n=["3", "", "0"])
    built = build(old, new, points, weight_field="n")
    assert weights(built) == {"a>x": 1, "a>y": 0, "b>y": 0.25, "b>z": 0.75}
    assert built["CROSSWALK"]["weighted_by"].tolist() == ["weight_layer"] * 2 + ["area"] * 2
    assert built.counts["FALLBACK_COUNT"] == 1
    assert "blank in 1 features" in warnings_given[0] and '"b" have nothing' in warnings_given[1]


def test_the_rim_of_a_neighbours_block_does_not_draw_a_whole_source_across():
    old, new = strips(a=(0, 100), b=(100, 200)), strips(x=(0, 125), y=(125, 200))
    blocks = table([box(0, 0, 101, 100), box(101, 0, 200, 100)], n=[9, 0])
    built = build(old, new, blocks, weight_field="n")
    assert weights(built) == {"a>x": 1, "b>x": 0.25, "b>y": 0.75}
    assert built.counts["FALLBACK_COUNT"] == 1


def test_a_target_that_the_weight_layer_does_not_reach_is_named(warnings_given):
    assert weights(build(WHOLE, HALVES, table([point(5, 5)]))) == {"a>x": 1, "a>y": 0}
    assert len(warnings_given) == 1 and '"y" hold none of the' in warnings_given[0]


def test_blocks_without_their_field_are_refused():
    with pytest.raises(FeatureIdentityError, match='Name its count as WEIGHT_FIELD: "n"'):
        build(WHOLE, HALVES, strips({"n": [9, 1]}, p=(0, 50), q=(50, 100)))


def test_a_region_among_its_own_parts_is_warned_of(warnings_given):
    build(strips(a=(0, 40), b=(40, 100), region=(0, 100)), HALVES)
    assert len(warnings_given) == 1 and '"x", "y" lie under old zones that' in warnings_given[0]


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3460"])
def test_a_zone_may_cross_the_antimeridian(crs):
    halves = shapely.box(179, -17, 180, -16), shapely.box(-180, -17, -179, -16)
    old = table([shapely.MultiPolygon(halves)], "EPSG:4326", code=["a"])
    new = table([shapely.box(179.5, -17, 181, -16)], "EPSG:4326", code=["x"])
    new = Table(new.columns, HOST.reproject(new.geometry, crs))
    assert weights(build(old, new)) == approx({"a>x": 0.75, "a>": 0.25}, abs=1e-4)


def test_slivers_are_shared_among_the_rest_and_the_report_says_how_much(warnings_given):
    old, new = strips(a=(0, 100), b=(200, 300)), strips(w=(0.5, 1), x=(1, 34), y=(34, 300))
    built = build(old, new, min_share=0.01)
    assert weights(built) == approx({"a>x": 1 / 3, "a>y": 2 / 3, "b>y": 1})
    (report,) = built["REPORT"].rows()
    figures = [report[name] for name in ("sliver_count", "sliver_share", "largest_sliver_share")]
    assert figures == approx([2, 0.005, 0.01])
    assert 'dropped every row of the new zones "w"' in warnings_given[-1]


def test_a_thin_piece_full_of_people_and_a_wide_empty_one_are_no_slivers():
    built = build(WHOLE, strips(x=(0, 0.5), y=(0.5, 100)), table([point(0.2, 5)]), min_share=0.01)
    assert weights(built) == {"a>x": 1, "a>y": 0}
    assert weights(build(WHOLE, HALVES, min_share=0.6)) == {"a>x": 0.5, "a>y": 0.5}


def test_an_invalid_polygon_is_repaired_and_an_unusable_one_keeps_its_row():
    bowtie = placed("POLYGON ((0 0, 100 100, 100 0, 0 100, 0 0))")
    old = table([bowtie, None, point(5, 5)], code=["a", "b", "c"])
    built = build(old, HALVES, table([point(1, 50), point(99, 50), None, line((1, 1), (2, 2))]))
    assert weights(built) == approx({"a>x": 0.5, "a>y": 0.5, "b>": 1, "c>": 1})
    problems = built["PROBLEMS"].rows()
    assert [(row["code"], row["member_id"]) for row in problems[:3]] == [
        ("GEOMETRY_INVALID", "a"),
        ("GEOMETRY_NULL", "b"),
        ("GEOMETRY_OTHER_KIND", "c"),
    ]
    assert [row["side"] for row in problems] == ["source"] * 3 + ["weight"] * 2


def test_layers_may_be_in_different_crss():
    def in_crs(layer, crs):
        return Table(layer.columns, HOST.reproject(layer.geometry, crs))

    points = in_crs(table([point(10, 50), point(20, 50), point(90, 50)]), "EPSG:3857")
    found = weights(build(in_crs(WHOLE, "EPSG:4326"), HALVES, points, min_share=1e-4))
    assert found == approx({"a>x": 2 / 3, "a>y": 1 / 3})


def test_in_degrees_areas_are_true_and_no_sliver_opens_along_a_parallel():
    old = table([shapely.box(0, 0, 40, 60)], "EPSG:4326", code=["a"])
    shapes = [shapely.box(0, 0, 20, 30), shapely.box(20, 0, 40, 30), shapely.box(0, 30, 40, 60)]
    found = weights(build(old, table(shapes, "EPSG:4326", code=list("xyz"))))
    south = 0.5 / 3**0.5  # on a sphere, half of sin 30° over sin 60°
    assert found == approx({"a>x": south, "a>y": south, "a>z": 1 - 2 * south}, abs=0.002)


@pytest.mark.parametrize(
    ("source", "layer", "options", "message"),
    [
        (table([box(0, 0, 9, 9)] * 2, code=["a", "a"]), None, {}, 'ID_NOT_UNIQUE.*repeats.*"a"'),
        (table([box(0, 0, 9, 9)], code=[" "]), None, {}, "ID_NOT_UNIQUE.*blank"),
        (table([point(0, 0)], code=["a"]), None, {}, "KINDS_DIFFER.*no usable polygons"),
        (table([], code=[]), None, {}, "KINDS_DIFFER.*no usable polygons"),
        (WHOLE, table(n=[1]), {}, "KINDS_DIFFER.*weight layer"),
        (WHOLE, table([point(1, 1)], n=[-9]), {"weight_field": "n"}, "NUMBER_INVALID: Row 1.*-9"),
        (WHOLE, None, {"weight_field": "n"}, "PARAMETER_INVALID.*WEIGHT_LAYER"),
        (WHOLE, table([point(500, 1)]), {}, "WEIGHT_LAYER has no weight in any of the old zones"),
        (WHOLE, None, {"min_share": 5}, "PARAMETER_INVALID: MIN_SHARE"),
        (WHOLE, None, {"crs": "EPSG:4326"}, "CRS_NOT_PROJECTED"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, layer, options, message):
    with pytest.raises(FeatureIdentityError, match=message):
        build(source, HALVES, layer, **options)
