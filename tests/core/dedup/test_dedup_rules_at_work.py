"""Small inputs that similar tools get wrong."""

import json
import struct
import unicodedata
from dataclasses import replace

import pyproj
import pytest
import shapely
from duplicates import (
    FILL,
    NUMBER,
    STREET,
    UNIT,
    address_rule,
    cases,
    column,
    layer,
    merges,
    rule,
    run,
)
from tables import ORIGIN, box, line, placed, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Kind
from feature_identity.core.rules.rule import BlockingKey, Merge, Preference, Spatial, Vote

HERE = point(0, 0)
BY_ID = Preference("id")
CENTROID = Merge(geometry="centroid_of_group")


def shapes_of(outcome, name="OUTPUT"):
    return list(shapely.from_wkb(outcome[name].geometry.wkb))


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_the_later_date_survives_in_either_order_and_the_step_is_recorded(order):
    records = layer(
        [HERE] * 2, rank=1, seen=["2019-12-31", "2020-01-01"], kinds={"seen": Kind.DATE}
    )
    steps = (Preference("rank"), Preference("seen", "desc"), BY_ID)
    outcome = run(records.take(order), rule(survivor=steps))
    assert merges(outcome) == {1: 2}
    assert column(outcome, "MATCHES", "precedence_step") == ["seen"]


@pytest.mark.parametrize("blank", [None, float("nan")])
@pytest.mark.parametrize(("order", "survivor"), [("asc", 3), ("desc", 2)])
def test_a_blank_rank_loses_in_both_directions(blank, order, survivor):
    records = layer([HERE] * 3, rank=[blank, 10.0, 9.0])
    outcome = run(records, rule(survivor=(Preference("rank", order), BY_ID)))
    assert column(outcome, "OUTPUT", "id") == [survivor]


def test_completeness_counts_only_the_fields_that_the_rule_names():
    records = layer([HERE] * 2, street="Main", number="1", unit=[None, "a"], other=["x", None])
    steps = (Preference("completeness", "desc"), BY_ID)
    assert merges(run(records, address_rule(auto_match=2, survivor=steps))) == {1: 2}


def test_seven_is_seven_however_written_and_a_blank_is_not_zero():
    for numbers in ([7, 7], [7.0, 7.0], ["007", "7"]):
        assert merges(run(layer([HERE] * 2, number=numbers), rule(NUMBER))) == {2: 1}
    assert merges(run(layer([HERE] * 3, number=["0", None, " "]), rule(NUMBER))) == {}


@pytest.mark.parametrize(
    ("names", "merged"),
    [
        (["Müller", unicodedata.normalize("NFD", "Müller")], True),
        (["Karl-Marx-Str.", "karl marx str"], True),
        (["1/2", "12"], False),
        (["किला", "केला"], False),
    ],
)
def test_spellings(names, merged):
    assert bool(merges(run(layer([HERE] * 2, street=names), rule(STREET)))) is merged


def test_blanks_complete_a_match_but_never_start_one():
    def outcome(**columns):
        found = run(layer([HERE] * 2, **columns), address_rule())
        return merges(found), cases(found)

    assert outcome(street="Main", number="1", unit=None) == ({2: 1}, [])
    assert outcome(street="Main", number=["1", "3"], unit=None) == ({}, [])
    assert outcome(street=None, number=None, unit=None) == ({}, [])
    assert outcome(street="Main", number="1", unit=[None, "annexe"]) == ({}, [[1, 2]])


def test_a_chain_is_one_case_unless_chains_merge():
    records = layer([point(x, 0) for x in (0, 1.5, 3)], street="Main")
    outcome = run(records, rule(STREET))
    assert (merges(outcome), cases(outcome)) == ({}, [[1, 2, 3]])
    assert column(outcome, "OUTPUT", "dedup_status") == ["review"] * 3
    assert column(outcome, "REVIEW", "reason")[2].endswith("A does not match C (3 m apart).")

    outcome = run(records, rule(STREET, transitivity="connected"))
    assert merges(outcome) == {2: 1, 3: 1}
    assert column(outcome, "MATCHES", "distance") == [1.5, 3.0]
    assert column(outcome, "MATCHES", "joined_through") == [None, "2"]


def test_a_chain_never_merges_two_flats_however_far_apart_its_ends_lie():
    units = ["1", None, None, None, "2"]
    records = layer([point(1.5 * x, 0) for x in range(5)], street="Main", unit=units)
    votes = STREET, replace(UNIT, on_conflict="distinct")
    outcome = run(records, rule(*votes, auto_match=1, review=1, transitivity="connected"))
    assert (merges(outcome), cases(outcome)) == ({}, [[1, 2, 3, 4, 5]])
    assert """A's unit is "1" and E's is "2".""" in column(outcome, "REVIEW", "reason")[0]


def test_a_record_without_geometry_does_not_chain_two_namesakes():
    records = layer([HERE, point(1, 0), point(9000, 0), None], street="Springfield")
    options = {"transitivity": "connected", "on_unresolved": "merge_matches"}
    spatial = Spatial("dwithin", 2, unlocated="compare")
    outcome = run(records, rule(STREET, spatial=spatial, **options))
    assert (merges(outcome), cases(outcome)) == ({2: 1}, [[1, 3, 4]])


def test_terraced_houses_are_left_alone():
    houses = [point(1.5 * x, 0) for x in range(40)]
    outcome = run(layer(houses, street="Main", number=list(range(40)), unit=None), address_rule())
    assert (merges(outcome), cases(outcome)) == ({}, [])


def test_two_shrines_a_letter_apart_match_and_the_restaurant_stays():
    records = layer([HERE] * 3, title=["Wat Phra Kaew", "Wat Phra Keaw", "Noodle House"])
    outcome = run(records, rule(Vote("title", compare="jaro_winkler", min_similarity=0.9)))
    assert (merges(outcome), cases(outcome)) == ({2: 1}, [])
    assert '"Wat Phra Kaew" / "Wat Phra Keaw"' in column(outcome, "MATCHES", "votes")[0]


def test_equals_sees_through_direction_start_wrapping_and_rounding_but_not_shape():
    road = line((0, 0), (10, 0), (10, 10))
    plot = placed(shapely.Polygon([(50.00049, 0.00049), (60.1234, 0), (60, 9.87654)]))
    rounded = shapely.transform(plot, lambda xy: xy.round(3))
    corners = [(100, 0), (110, 0), (100, 10), (110, 10)]
    shapes = [
        *[road, shapely.reverse(road), shapely.MultiLineString([shapely.segmentize(road, 3)])],
        *[plot, shapely.MultiPolygon([shapely.segmentize(shapely.reverse(rounded), 2)])],
        plot.exterior,
        *[line(*corners), line(*(corners[i] for i in (0, 2, 1, 3)))],  # a Z and an N
    ]
    outcome = run(layer(shapes), rule(spatial=Spatial("equals", tolerance=0.001)))
    assert (merges(outcome), cases(outcome)) == ({2: 1, 3: 1, 5: 4}, [])
    assert merges(run(layer(shapes), rule(spatial=Spatial("equals_exact")))) == {}


def test_a_short_line_along_a_longer_one_is_within_the_radius():
    assert merges(run(layer([line((0, 0), (900, 0)), line((10, 1), (15, 1))]), rule())) == {2: 1}


def test_overlap_is_a_share_of_both_polygons_and_needs_polygons():
    overlap = rule(spatial=Spatial("overlap", min_ratio=0.8))
    shapes = [box(0, 0, 10, 10), box(2, 0, 12, 10), box(4, 4, 5, 5), box(12, 0, 22, 10)]
    assert merges(run(layer(shapes), overlap)) == {2: 1}
    with pytest.raises(FeatureIdentityError, match=r"RULE_INVALID.*no polygons"):
        run(layer([HERE]), overlap)


def test_a_pair_at_exactly_the_radius_counts():
    assert merges(run(layer([point(0.1, 0.7), point(1.3, 2.3)]), rule())) == {2: 1}


@pytest.mark.parametrize(
    ("accuracies", "gap", "merged"),
    [
        ([3, 4], 5, True),
        ([3, 4], 5.1, False),
        ([3, None], 10, True),
        ([30, 40], 10.1, False),
        (["3,0", "4.0"], 5.1, False),
    ],
)
def test_accuracies_add_in_quadrature_under_the_radius(accuracies, gap, merged):
    records = layer([HERE, point(gap, 0)], accuracy=accuracies)
    spatial = Spatial("dwithin", 10, accuracy_field="accuracy")
    assert bool(merges(run(records, rule(spatial=spatial)))) is merged


def test_an_accuracy_that_is_no_distance_is_named(warnings_given):
    records = layer([HERE, point(9, 0)], accuracy=["-1", "good"])
    outcome = run(records, rule(spatial=Spatial("dwithin", 10, accuracy_field="accuracy")))
    assert merges(outcome) == {2: 1}
    assert '"-1", "good"' in warnings_given[0]


@pytest.mark.parametrize(
    ("pair", "middle"),
    [
        (["POINT (179.999995 10)", "POINT (-179.999995 10)"], (180, 10)),
        (["POINT (0 89.999995)", "POINT (180 89.999995)"], (0, 90)),
    ],
)
def test_pairs_and_centroids_across_the_antimeridian_and_the_pole(pair, middle):
    outcome = run(layer(pair, crs="EPSG:4326"), rule(merge=CENTROID), crs="geodesic")
    (centre,) = shapes_of(outcome)
    assert pyproj.Geod(ellps="WGS84").inv(centre.x, centre.y, *middle)[2] < 0.001
    assert column(outcome, "MATCHES", "distance") == [pytest.approx(1.1, abs=0.02)]


def test_a_centroid_is_marked_as_derived_and_keeps_the_survivors_z_and_m():
    records = layer([HERE] * 2)
    x, y = ORIGIN
    records.geometry.wkb[:] = [
        struct.pack("<BI4d", 1, 3001, x + i, y, 7 + i, 9 + i) for i in (0, 1)
    ]
    outcome = run(records, rule(merge=CENTROID))
    assert struct.unpack("<BI4d", outcome["OUTPUT"].geometry.wkb[0]) == (1, 3001, x + 0.5, y, 7, 9)
    assert column(outcome, "MATCHES", "geometry_derived") == [True]
    assert shapes_of(outcome, "MATCHES") == [line((1, 0), (0.5, 0))]


def test_a_centroid_is_written_in_the_layers_own_crs():
    records = layer(["POINT (9 50)", "POINT (9.00002 50)"], crs="EPSG:4326")
    (centre,) = shapes_of(run(records, rule(merge=CENTROID)))
    assert (centre.x, centre.y) == pytest.approx((9.00001, 50), abs=1e-9)


def test_a_polygon_is_never_turned_into_its_centroid(warnings_given):
    outcome = run(layer([box(0, 0, 5, 5), box(1, 0, 6, 5)]), rule(merge=CENTROID))
    assert shapes_of(outcome) == [box(0, 0, 5, 5)]
    assert "centroid_of_group" in warnings_given[0]


def test_blanks_are_filled_from_the_best_loser_that_has_a_value():
    records = layer([HERE] * 3, fid=[None, 5, 6], a=[" ", None, "three"], b=[None, 2, 3], c="own")
    outcome = run(records, rule(merge=FILL))
    (kept,) = outcome["OUTPUT"].rows()
    assert (kept["a"], kept["b"], kept["fid"], kept["dedup_status"]) == (
        "three",
        2,
        None,
        "survivor",
    )
    assert column(outcome, "MATCHES", "attributes_filled") == ["b", "a"]
    lost = [json.loads(text)["attributes"] for text in column(outcome, "MATCHES", "replaced")]
    assert lost == [{"b": None}, {"a": " "}]
    assert column(outcome, "MATCHES", "decision") == [None, None]


def test_collect_lists_each_value_of_a_group_once():
    records = layer([HERE] * 4 + [point(50, 0)], lot=[10, 9, None, 10, 4], owner="Doe, J.")
    outcome = run(records, rule(merge=Merge(collect=("lot", "owner"))))
    assert column(outcome, "OUTPUT", "lot_all") == ["9,10", "4"]
    assert column(outcome, "OUTPUT", "owner_all") == ['"Doe, J."'] * 2
    assert column(outcome, "OUTPUT", "lot") == [10, 4]


def test_a_later_rule_sees_filled_values_and_forwarding_ends_in_the_output():
    records = layer([point(30, 0), HERE, HERE], street=["Main", None, "Main"])
    wide = rule(STREET, name="wide", spatial=Spatial("dwithin", 50))
    outcome = run(records, rule(merge=FILL), wide)
    assert merges(outcome) == {2: 1, 3: 1}
    assert column(outcome, "MATCHES", "merged_into") == ["1", "2"]
    assert column(outcome, "ABSORBED", "street") == [None, "Main"]
    report = [(r["records_in"], r["records_out"]) for r in outcome["REPORT"].rows()]
    assert report == [(3, 2), (2, 1)]


def test_a_case_follows_its_members_through_later_rules():
    records = layer([point(9, 0), HERE, HERE], street="Main", number="1", unit=["a", "a", "b"])
    same_flat = rule(UNIT, name="same flat", spatial=Spatial("dwithin", 50))
    outcome = run(records, address_rule(), same_flat)
    assert (merges(outcome), cases(outcome)) == ({2: 1}, [[1, 3]])
    assert column(outcome, "REPORT", "result") == ["review", "pass"]
    assert cases(run(records, address_rule(), rule(name="same place"))) == []


def test_blank_keys_form_one_block():
    records = layer([HERE] * 4, zone=[None, " ", "a", "b"])
    assert merges(run(records, rule(blocking_key=(BlockingKey("zone"),)))) == {2: 1}


def test_a_misspelt_field_is_named_with_the_nearest():
    with pytest.raises(FeatureIdentityError, match=r'FIELD_MISSING.*"stret".*mean "street"'):
        run(layer([HERE], street="Main"), rule(Vote("stret")))


@pytest.mark.parametrize("ids", [[1, 1], [1, None]])
def test_the_identifier_is_unique_and_never_blank(ids):
    with pytest.raises(FeatureIdentityError, match="ID_NOT_UNIQUE"):
        run(layer([HERE] * 2, id=ids), rule())


def test_identical_rows_are_told_apart_by_suffixes():
    outcome = run(table([HERE] * 2, fid=[8, 9]), rule(survivor=(Preference("content_hash"),)))
    (merge,) = outcome["MATCHES"].rows()
    assert merge["survivor_id"].endswith("-1")
    assert merge["absorbed_id"] == merge["survivor_id"][:-1] + "2"


def test_a_survivor_that_drops_off_the_map_is_warned_of(warnings_given):
    records, spatial = layer([None, HERE]), Spatial("dwithin", 2, unlocated="compare")
    steps = (Preference("has_geometry", "desc"), BY_ID)
    assert merges(run(records, rule(spatial=spatial, survivor=steps))) == {1: 2}
    assert not warnings_given
    assert merges(run(records, rule(spatial=spatial))) == {2: 1}
    assert "has_geometry" in warnings_given[0]


def test_unusable_geometry_is_kept_and_listed():
    bow_tie = placed("POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))")
    outcome = run(layer([None, None, "POLYGON EMPTY", bow_tie, bow_tie]), rule())
    assert merges(outcome) == {5: 4}
    assert shapes_of(outcome)[3] == bow_tie
    codes = [code.removeprefix("GEOMETRY_") for code in column(outcome, "PROBLEMS", "code")]
    assert codes == ["NULL", "NULL", "EMPTY", "INVALID", "INVALID"]


@pytest.mark.parametrize("shapes", [[], [None], [HERE]])
def test_next_to_no_rows(shapes):
    outcome = run(layer(shapes, street="a", number="1", unit="b"), address_rule(merge=FILL))
    sizes = {name: len(outcome[name]) for name in ("OUTPUT", "ABSORBED", "MATCHES", "REVIEW")}
    assert sizes == {"OUTPUT": len(shapes), "ABSORBED": 0, "MATCHES": 0, "REVIEW": 0}


def test_run_id_follows_content_and_rules_but_not_the_row_key():
    def run_id(radius=2, **columns):
        return run(layer([HERE], **columns), rule(spatial=Spatial("dwithin", radius))).run_id

    assert run_id(a="x", fid=1) == run_id(2.0, a="x", fid=2)
    assert len({run_id(a="x"), run_id(a="y"), run_id(3, a="x")}) == 3
