"""Escaping, numbers, plots and the map."""

import re
import struct

import numpy as np
import pytest
import shapely
from pages import HOSTILE, Page

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.colours import BLUE
from feature_identity.core.data.number_wording import figure, percent, setting
from feature_identity.core.data.table import Geometry
from feature_identity.core.geometry.wkb import first_vertices
from feature_identity.reports.markup import tag
from feature_identity.reports.overview_map import DOT, Marks, overview_map
from feature_identity.reports.page_layout import page
from feature_identity.reports.plots import by_size, count_bars, doubling_bins


@pytest.mark.parametrize("value", HOSTILE)
def test_text_stays_text_in_content_attributes_titles_and_plots(value):
    content = tag("p", [[value]], class_=value), count_bars("Plot", "", {value: 3})
    read = Page(page(value, "", content))
    assert read.having("class", value)[0]["texts"] == [value]
    assert read.plot("Plot") == {value: "3"}


def test_what_cannot_be_printed_or_encoded_is_replaced():
    assert tag("b", "a\x00\ud800\u202eb").source == "<b>a\ufffd\ufffd\ufffdb</b>"


def test_a_huge_value_is_cut():
    assert len(tag("b", "x" * 10**6).source) < 3000


def test_numbers_read_plainly():
    values = 0, 0.03125, 2.5, 50_000, 1e-5, float("nan")
    assert list(map(figure, values)) == ["0", "0.0312", "2.5", "50,000", "0.00001", "–"]
    assert setting(12_500.25) == "12500.25"
    assert [percent(n, 1000) for n in (0, 1, 500, 999, 1000)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]


def test_sizes_fall_into_bins_with_no_gap():
    sizes = np.array([2, 2, 5, 11, 30])
    assert by_size(sizes) == {"2": 2, "3 to 5": 1, "6 to 10": 0, "11 to 30": 2}
    assert by_size(sizes, sizes)["11 to 30"] == 41


def test_a_distance_at_the_edge_of_a_bin_is_in_it():
    edges, labels = doubling_bins(4, 3)
    found = [labels[place] for place in np.searchsorted(edges, [0, 0.5, 2 + 1e-9, 2.1])]
    assert found == ["0", "0 to 1", "1 to 2", "2 to 4"]


@pytest.mark.parametrize("byte_order", [0, 1])
def test_the_first_vertex_of_every_kind_of_geometry(byte_order):
    texts = [
        "POINT Z (3 4 5)",
        "LINESTRING (3 4, 9 9)",
        "POLYGON ((3 4, 9 9, 9 0, 3 4))",
        "MULTIPOINT (3 4, 9 9)",
        "GEOMETRYCOLLECTION (MULTIPOLYGON (((3 4, 9 9, 9 0, 3 4))))",
    ]
    empty = ["POINT EMPTY", "POLYGON EMPTY", "MULTILINESTRING EMPTY", None]
    wkb = shapely.to_wkb(shapely.from_wkt(texts + empty), byte_order=byte_order, flavor="iso")
    found = first_vertices(wkb)
    assert found[:5].tolist() == [[3, 4]] * 5
    assert np.isnan(found[5:]).all()


def drawn(shapes, crs="EPSG:25832"):
    wkb = shapes if isinstance(shapes[0], bytes) else shapely.to_wkb(shapes, flavor="iso")
    return Page(page("", "", overview_map("Map", Geometry(wkb, crs), [Marks("m", BLUE, DOT, wkb)])))


def markers(read):
    path = read.having("fill", BLUE)[-1]["attrs"]["d"]
    return np.array(re.findall(r"M(\d+) (\d+)", path), int)


def test_a_curve_is_on_the_map():
    arc = struct.pack("<BII6d", 1, 8, 3, 1000, 1000, 1001, 1001, 1002, 1000)
    assert len(markers(drawn(objects([struct.pack("<BII", 1, 10, 1) + arc])))) == 1


def test_a_hole_is_left_open():
    working_crs = shapely.box(1000, 1000, 1100, 1100) - shapely.box(1025, 1025, 1075, 1075)
    path = drawn(objects([working_crs])).having("fill-opacity", "0.45")[0]["attrs"]["d"]
    rings = [np.array(ring.split(), int).reshape(-1, 2) for ring in path.split("M")[1:]]
    assert sorted(shapely.LinearRing(ring).is_ccw for ring in rings) == [False, True]


def test_north_is_up_and_east_is_right():
    south_west, north_east = markers(drawn(shapely.points([[1000, 1000], [1100, 1100]])))
    assert (north_east - south_west).tolist() == [508, -508]


def test_a_stray_does_not_shrink_the_map():
    xy = np.random.default_rng(0).uniform(500_000, 501_000, (500, 2))
    read = drawn(shapely.points([*xy, [0, 0]]))
    assert np.ptp(markers(read), axis=0).min() > 490
    assert "Far off the map: 1 feature." in read.text


def test_a_layer_across_the_antimeridian_is_drawn_in_one_piece():
    read = drawn(shapely.points([[179, 0], [179.5, 0], [-179, 0]]), "EPSG:4326")
    assert np.diff(markers(read)[:, 0]).tolist() == [232, 696]


def test_the_map_of_a_large_layer_is_small_and_the_same_in_any_order():
    points = shapely.points(np.random.default_rng(0).uniform(1000, 9000, (200_000, 2)))
    source = drawn(points).source
    assert len(source) < 300_000
    assert source == drawn(points[::-1]).source
