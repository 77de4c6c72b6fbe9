"""Shapes that cross the antimeridian, go round a pole, or lie all over the world."""

import numpy as np
import pytest
import shapely
from pytest import approx
from shapely import box
from tables import HOST, table
from zones import build, weights

from feature_identity.core.data.table import Table
from feature_identity.core.geometry.delivery import prepare

pytestmark = pytest.mark.usefixtures("warnings_given")
EARTH = 510.0656e12  # square metres


def in_degrees(*shapes):
    return table(list(shapes), "EPSG:4326", code=list("abcdefgh"[: len(shapes)]))


def test_a_band_round_the_pole_is_split_by_longitude():
    built = build(
        in_degrees(box(-180, 80, 180, 85)),
        in_degrees(box(-180, 80, -90, 85), box(-90, 80, 180, 85)),
    )
    assert weights(built) == approx({"a>a": 0.25, "a>b": 0.75})


def test_a_polygon_that_holds_the_pole_in_a_polar_crs_meets_zones_in_degrees():
    cap = table([shapely.Point(0, 0).buffer(1e6, 64)], "EPSG:3031", code=["a"])
    built = build(cap, in_degrees(box(-180, -90, -90, 0), box(-90, -90, 180, 0)))
    assert weights(built) == approx({"a>a": 0.25, "a>b": 0.75}, abs=1e-4)


@pytest.mark.parametrize(
    "pacific",
    [
        box(179, 0, 183, 1),
        shapely.Polygon([(179, 0), (-177, 0), (-177, 1), (179, 1)]),
        shapely.MultiPolygon([box(179, 0, 180, 1), box(-180, 0, -177, 1)]),
    ],
)
def test_however_a_zone_is_drawn_across_the_antimeridian_it_leaves_greenwich_alone(pacific):
    new = in_degrees(box(179, 0, 180, 1), box(-180, 0, -177, 1), box(-1, 0, 1, 1))
    built = build(in_degrees(pacific, box(-1, 0, 1, 1)), new)
    assert weights(built) == approx({"a>a": 0.25, "a>b": 0.75, "b>c": 1})
    assert built.counts["PROBLEM_COUNT"] == 0


def test_one_large_zone_in_web_mercator_is_not_judged_by_its_corner_on_the_equator():
    old, new = in_degrees(box(0, 0, 4, 60)), in_degrees(box(0, 0, 4, 30), box(0, 30, 4, 60))
    old = Table(old.columns, HOST.reproject(old.geometry, "EPSG:3857"))
    assert weights(build(old, new))["a>a"] == approx(0.576, abs=0.001)


@pytest.mark.parametrize(
    "shapes",
    [
        [box(-180, 80, -90, 85), box(-90, 80, 180, 85)],
        [box(-180, -90, 0, 90), box(0, -90, 180, 0), box(0, 0, 180, 90)],
        [box(-4, 40, -3, 41), box(-5, 40, -4, 41), box(-4, 39, -3, 40), box(170, -45, 179, -35)],
        [shapely.MultiPolygon([box(179, 0, 180, 1), box(-180, 0, -177, 1)])],
    ],
)
def test_matching_and_deduplicating_see_the_true_area_of_any_shape(shapes):
    parts, owner = shapely.get_parts(shapes, return_index=True)
    west, south, east, north = np.radians(shapely.bounds(parts)).T
    on_a_sphere = EARTH * (east - west) * (np.sin(north) - np.sin(south)) / (4 * np.pi)
    measured = prepare([in_degrees(*shapes)], None, HOST)[1][0].shapes
    assert shapely.area(measured.geometries) == approx(np.bincount(owner, on_a_sphere), rel=0.01)
    assert not measured.problems.any()


def test_a_long_edge_in_degrees_runs_through_its_own_midpoint():
    lines = in_degrees("LINESTRING (9 50, 9.2 50)", "LINESTRING (9 50, 9.1 50, 9.2 50)")
    assert shapely.hausdorff_distance(*prepare([lines], None, HOST)[1][0].shapes.geometries) < 0.05


def test_a_shape_that_a_named_crs_tears_is_a_problem_and_covers_nothing():
    shapes = prepare([in_degrees(box(179, 0, 183, 1))], "EPSG:6933", HOST)[1][0].shapes
    assert shapes.problems.tolist() == ["GEOMETRY_UNPROJECTABLE"]
