import time
import warnings

import numpy as np
import pytest
import shapely
from tables import HOST, UTM, box, line, placed, point, shuffled, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.geometry import shapes
from feature_identity.core.geometry.delivery import prepare, require_identifier
from feature_identity.core.geometry.problems import problems_table


def prepared(layer, crs=None):
    return prepare([layer], crs, HOST)[1][0]


def test_the_digest_ignores_what_formats_change():
    plot = box(0, 0, 20, 30)
    stored = table([plot], fid=[1], number=[12], street=["Müller"], unit=[None])
    saved_again = table(
        [shapely.MultiPolygon([plot.reverse()])],
        fid=[9],
        STREET=["Mu\u0308ller "],
        number=["12"],
        unit=[""],
    )
    assert prepared(stored).digest() == prepared(saved_again).digest()
    assert prepared(stored).digest(["fid"]) != prepared(saved_again).digest(["fid"])


def test_a_point_hashes_alike_alone_and_among_other_shapes():
    alone = prepared(table([point(1, 2)]))
    among = prepared(table([shapely.MultiPoint([point(1, 2)]), "LINESTRING Z (0 0 1, 1 1 1)"]))
    assert alone.row_hashes[0] == among.row_hashes[0]


def test_different_content_hashes_differently():
    shapes = [line((0, 0), (1, 1)), line((1, 1), (0, 0)), "POINT Z (1 2 3)", "POINT Z (1 2 4)"]
    layer = table([*shapes, None, None, None], a=[*"xxxx", "ab", "ba", "y"], b=[*"yyyyyy", "ab"])
    assert len(set(prepared(layer).row_hashes)) == 7


def test_stored_hashes_never_change():
    delivery = prepared(table([point(1, 2), box(0, 0, 1, 1)], street=["Main", None], n=[1, 2.5]))
    assert delivery.content_hashes(np.arange(2)).tolist() == [
        "h53fd152738e3065b",
        "h04604d9ce93c7fda",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_copies_are_numbered_alike_in_any_order(seed):
    delivery = prepared(shuffled(table([point(0, 0)] * 3, unit=["", None, " "]), seed))
    names = delivery.content_hashes(np.arange(3))
    suffixes = dict(zip(delivery.table["unit"].tolist(), [n[-2:] for n in names], strict=True))
    assert suffixes == {" ": "-1", "": "-2", None: "-3"}


def test_each_kind_of_bad_geometry_is_listed():
    bow_tie = placed("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))")
    flat = placed("POLYGON ((0 0, 1 0, 2 0, 0 0))")
    delivery = prepared(
        table([None, "POLYGON EMPTY", bow_tie, flat, box(0, 0, 1, 1)], id=[*"abcde"])
    )
    listed = problems_table(delivery, delivery.table["id"].text.values)
    assert listed["code"].tolist() == [
        "GEOMETRY_NULL",
        "GEOMETRY_EMPTY",
        "GEOMETRY_INVALID",
        "GEOMETRY_COLLAPSED",
    ]
    assert delivery.shapes.geometries[2].area == 2
    assert shapely.from_wkb(listed.geometry.wkb[2]) == bow_tie


@pytest.mark.parametrize("far", ["POINT (9 95)", "LINESTRING (9 50, 9 95)"])
def test_coordinates_off_the_earth_are_a_problem(far):
    shapes = prepared(table(["POINT (9 50)", far], crs="EPSG:4326"), UTM).shapes
    assert shapes.problems.tolist() == [None, "GEOMETRY_UNPROJECTABLE"]
    assert shapes.usable.tolist() == [True, False]


@pytest.mark.parametrize(
    ("crs", "places", "chosen", "scale"),
    [
        (UTM, ["POINT (500000 5500000)"], UTM, 1),
        ("EPSG:2249", ["POINT (760000 2960000)"], "EPSG:2249", 0.3048006),
        ("EPSG:3857", ["POINT (1000000 6500000)"], "EPSG:32632", 1),
        ("EPSG:4326", ["POINT (151 -33)"], "EPSG:32756", 1),
        ("EPSG:4326", ["POINT (179.9 -17)", "POINT (-179.8 -17)"], "EPSG:32701", 1),
        ("EPSG:4326", ["POINT (151 -33)", "POINT (9 50)"], "geodesic", 1),
    ],
)
def test_with_no_crs_declared_distances_are_metres(crs, places, chosen, scale):
    working_crs, _ = prepare([table(places, crs=crs)], None, HOST)
    assert (working_crs.crs, working_crs.scale) == (chosen, pytest.approx(scale))


@pytest.mark.parametrize(
    ("crs", "code"), [("EPSG:4326", "CRS_NOT_PROJECTED"), ("x", "CRS_UNKNOWN")]
)
def test_a_declared_crs_must_be_projected(crs, code):
    with pytest.raises(FeatureIdentityError, match=code):
        prepared(table([point(0, 0)]), crs)


def test_an_identifier_must_be_unique_and_filled():
    with pytest.raises(FeatureIdentityError, match=r'repeats the values "12" and is blank in 1'):
        require_identifier(table(id=["12", " 12", " ", "7"])["id"], "")


def test_checking_polygons_on_several_threads_leaves_warnings_switched_on(monkeypatch):
    is_valid, pauses = shapely.lib.is_valid, [0.2, 0.1]  # the first thread to start ends first

    def slowly(geometries):
        time.sleep(pauses.pop())
        return is_valid(geometries)

    monkeypatch.setattr(shapely.lib, "is_valid", slowly)
    monkeypatch.setenv("FEATURE_IDENTITY_THREADS", "2")
    monkeypatch.setattr(shapes, "_SHAPES_AT_ONCE", 1)
    before = list(warnings.filters)
    prepared(table([box(0, 0, 100, 100)] * 2))
    assert warnings.filters == before
