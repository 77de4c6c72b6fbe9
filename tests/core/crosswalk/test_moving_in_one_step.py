"""From old zones and their figures to new zones, with the code fields worked out."""

import pytest
from tables import HOST, box, contents, point, shuffled, table
from zones import by_code, strips

from feature_identity.core.crosswalk.move_statistics import Zoning, move_statistics
from feature_identity.core.crosswalk.options import ApplyOptions
from feature_identity.core.data.errors import FeatureIdentityError

pytestmark = pytest.mark.usefixtures("warnings_given")
SHAPES = [box(0, 0, 100, 100), box(100, 0, 200, 100)]
OLD = table(SHAPES, OBJECTID=[2, 1], ward=[1, 2], state=["RI", "RI"], title=["North", "South"])
NEW = strips(x=(0, 85), y=(85, 200))


def moved(rows, target=NEW, source=None, weight_layer=None, id_field="", **options):
    roles = ApplyOptions(id_field, **{"sum_fields": ["n"]} | options)
    zoning = Zoning(target, source, weight_layer=weight_layer)
    return move_statistics(rows, zoning, roles, HOST)[0]["OUTPUT"]


def test_every_new_zone_keeps_its_fields_and_shape_and_gains_the_figures():
    new = strips({"n": [7, 8, 9]}, far=(500, 600), x=(0, 85), y=(85, 200))
    result = moved(table(SHAPES, n=[1000, 100], note=["a", "b"]), new)
    assert result.names == ["code", "src_n", "n", "source_rows", "complete"]
    assert by_code(result, "src_n", "n", "complete") == {
        "far": (7, None, False),
        "x": (8, 850, True),
        "y": (9, 250, True),
    }
    assert list(result.geometry.wkb) == list(new.geometry.wkb)


def test_zones_need_no_code_and_their_order_changes_nothing():
    old, new = table(SHAPES, n=[1000, 100]), table([box(0, 0, 85, 100), box(85, 0, 200, 100)])
    homes = table([point(10, 50), point(90, 50)])
    result = moved(old, new, weight_layer=homes)
    assert sorted(result["n"].tolist()) == [500, 600]
    assert contents(
        moved(old.take(slice(None, None, -1)), shuffled(new, 3), weight_layer=homes)
    ) == contents(result)


@pytest.mark.parametrize("codes", [["01", "02"], [1.0, 2.0], ["North", "South"]])
def test_the_fields_that_join_a_table_to_its_zones_are_found(codes):
    rows = table(OBJECTID=[1, 2], state=["RI", "RI"], area=codes, n=[1000, 100])
    assert by_code(moved(rows, source=OLD), "n") == {"x": 850, "y": 250}


@pytest.mark.parametrize("wards", [["0", "1"], ["0.0", "1.0"], ["0,0", "1,0"], [0.0, 1.0]])
def test_zones_whose_codes_became_numbers_join_a_table_with_leading_zeros(wards):
    rows, zones = table(area=["00", "01"], n=[1000, 100]), table(SHAPES, ward=wards)
    assert by_code(moved(rows, source=zones), "n") == {"x": 850, "y": 250}


def test_two_joins_that_disagree_are_refused_until_one_is_named():
    rows = table(rank=[2, 1], district=["North", "South"], n=[1000, 100])
    with pytest.raises(FeatureIdentityError, match='two ways: "district" with "title", and "rank"'):
        moved(rows, source=OLD)
    assert by_code(moved(rows, source=OLD, id_field="district"), "n") == {"x": 850, "y": 250}


def test_a_layer_that_has_each_zone_once_a_year_is_grouped_and_never_added_up():
    years = table(SHAPES * 2, year=[2020, 2020, 2021, 2021], n=[1000, 100, 100, 0])
    with pytest.raises(FeatureIdentityError, match='differ in "year"'):
        moved(years)
    result = moved(years, group_fields=["year"])
    assert result["n"].tolist() == [850, 85, 250, 15] and all(result["complete"].tolist())


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (table(ward=[1], n=[1]), {}, "without shapes.*SOURCE"),
        (table(zip=["02903"], n=[1]), {"source": OLD}, 'CODES_NOT_FOUND.*"02903" in "zip"'),
        (table(SHAPES, n=[1, 2]), {"sum_fields": []}, 'hold numbers are "n"'),
        (table(SHAPES, n=[1, 2]), {"target": strips(x=(900, 999))}, "do not overlap anywhere"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_on(rows, given, message):
    with pytest.raises(FeatureIdentityError, match=message):
        moved(rows, **given)
