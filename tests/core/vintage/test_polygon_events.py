import numpy as np
import pytest
import shapely
import shapely.affinity
from matching import KEYED, column, events, match, old, plots, shown, strips
from tables import HOST, UTM, box, placed, point, table


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (strips(0, 100), strips(0, 98), {"retained": 1}),
        (strips(0, 100), strips(0, 97.9), {"changed": 1}),
        (strips(0, 100), strips(0, 80), {"changed": 1}),
        (strips(0, 100), strips(0, 79.9), {"ambiguous": 1}),
        (strips(0, 100), strips(0, 99, 100), {"split": 1}),
        (strips(0, 30, 60, 100), strips(0, 100), {"merged": 1}),
        (strips(0, 100), strips(0, 45, 90), {"split": 1}),
        (strips(0, 100), strips(0, 45, 89), {"ambiguous": 1}),
        (strips(0, 100), strips(0, 10, 20), {"ambiguous": 1}),
        (strips(0, 100), strips(0, 50, 110), {"ambiguous": 1}),
        (strips(0, 100), strips(90, 190), {"retired": 1, "created": 1}),
        (strips(0, 100), strips(89, 189), {"ambiguous": 1}),
        (strips(0, 100), strips(0, 100) * 2, {"ambiguous": 1}),
        (strips(0, 100), strips(0, 100) + strips(10, 12), {"retained": 1, "ambiguous": 1}),
        (strips(0, 100), strips(0, 70) + strips(30, 100), {"ambiguous": 1}),
        (strips(0, 100), strips(0, 51) + strips(50, 100), {"split": 1}),
        ([], strips(0, 10) * 2, {"created": 2}),
        (strips(0, 10, 20), [], {"retired": 2}),
        ([], [], {}),
    ],
)
def test_each_shape_of_set_gets_its_event(before, after, expected):
    outcome = match(before, after, max_retired_share=1)
    assert events(outcome) == expected
    for event, count in expected.items():
        assert outcome.counts[f"{event.upper()}_COUNT"] == count


def test_every_child_of_a_split_gets_a_new_identifier_and_its_weight():
    rows = match(strips(0, 100), strips(0, 99, 100))["CROSSWALK"].rows()
    assert [(r["predecessor_id"], r["successor_id"], r["weight"]) for r in rows] == [
        ("p0", "2024-000001", 0.99),
        ("p0", "2024-000002", 0.01),
    ]
    assert [(r["old_to_new"], r["new_to_old"]) for r in rows] == [(0.99, 1), (0.01, 1)]


def test_weights_sum_to_one_where_the_children_leave_a_gap():
    outcome = match(strips(0, 100), strips(0, 23, 92))
    assert column(outcome, "CROSSWALK", "weight") == pytest.approx([0.25, 0.75])
    assert column(outcome, "CROSSWALK", "area_delta") == [-80, -80]


def test_a_missing_end_is_empty_text_and_an_undecided_one_is_null():
    rows = match(strips(0, 10) + strips(50, 60), strips(20, 30) + strips(50, 56))[
        "CROSSWALK"
    ].rows()
    assert [(r["event"], r["predecessor_id"], r["successor_id"], r["weight"]) for r in rows] == [
        ("retired", "p0", "", None),
        ("ambiguous", "p1", None, None),
        ("created", "", "2024-000001", None),
    ]


def test_two_plots_redrawn_as_three_are_one_case():
    outcome = match(strips(0, 30, 60), strips(0, 20, 40, 60))
    assert events(outcome) == {"ambiguous": 1}
    assert len(shown(outcome)) == 5
    assert column(outcome, "OUTPUT", "stable_id") == [None] * 3


def test_a_plot_dissolved_into_its_neighbours_is_one_case_that_shows_them():
    outcome = match(strips(0, 50, 60, 110, 150), strips(0, 55, 110, 150))
    assert events(outcome) == {"ambiguous": 1, "retained": 1}
    assert [row["member_id"] for row in shown(outcome)][:3] == ["p0", "p1", "p2"]
    assert len(shown(outcome)) == 5


def test_a_case_takes_in_its_neighbours_but_not_theirs():
    outcome = match(strips(0, 10, 50, 90, 130), strips(5, 56, 96, 136))
    assert events(outcome) == {"ambiguous": 1, "changed": 1}


def test_ground_under_two_overlapping_features_counts_once():
    above = [box(93, 0, 400, 10), box(93, -1, 500, 10)]
    assert events(match(strips(0, 100), above)) == {"retired": 1, "created": 2}


def test_tolerance_lowers_the_bar_for_changed_and_not_the_ratios():
    before, after = [box(0, 0, 10, 10)], [box(3, 0, 13, 10)]
    assert events(match(before, after, tolerance=0.49)) == {"ambiguous": 1}
    (row,) = match(before, after, tolerance=0.5)["CROSSWALK"].rows()
    assert (row["event"], row["old_to_new"]) == ("changed", 0.7)


def test_slack_stops_at_three_tenths():
    assert events(match(strips(0, 100), strips(0, 30, 60), tolerance=99)) == {"split": 1}
    assert events(match(strips(0, 100), strips(0, 30, 59), tolerance=99)) == {"ambiguous": 1}


@pytest.mark.parametrize(
    ("count", "options", "expected"),
    [(30, {}, 20 / 39), (29, {}, 0), (30, {"tolerance": 0}, 0), (30, {"allow_offset": True}, 0)],
)
def test_the_automatic_tolerance_needs_thirty_mutual_pairs(count, options, expected):
    before = [box(20 * i, 0, 20 * i + 10, 10) for i in range(count)]
    after = [box(20 * i + i % 2, 0, 20 * i + 9 + i % 2, 10) for i in range(count)]
    after = [
        shapely.affinity.rotate(s, 90 * (i % 4 // 2), b.centroid)
        for i, (s, b) in enumerate(zip(after, before, strict=True))
    ]
    tolerance = column(match(before, after, **options), "REPORT", "tolerance")
    assert tolerance == [pytest.approx(expected, rel=1e-5)]


def test_a_centimetre_is_no_change():
    assert events(match(plots(), plots(0.01))) == {"retained": 100}


def test_a_bow_tie_is_matched_and_written_as_it_came():
    bow_tie = table([placed("POLYGON((0 0, 10 10, 10 0, 0 10, 0 0))")])
    outcome = match(old([shapely.from_wkb(bow_tie.geometry.wkb[0])]), bow_tie)
    assert events(outcome) == {"retained": 1}
    assert list(outcome["OUTPUT"].geometry.wkb) == list(bow_tie.geometry.wkb)
    assert column(outcome, "PROBLEMS", "code") == ["GEOMETRY_INVALID"] * 2
    assert column(outcome, "PROBLEMS", "side") == ["previous", "current"]


@pytest.mark.parametrize("shape", [box(0, 0, 10, 10), box(0, 0, 10, 10).exterior, point(3, 4)])
def test_multipart_z_and_another_crs_all_match(shape):
    wrap = [shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon]
    moved = shapely.transform(shape, lambda xy: HOST.transform(xy, UTM, "EPSG:4326"))
    dressed = shapely.force_3d(wrap[shapely.get_dimensions(shape)]([moved]), 7)
    outcome = match([shape], table([dressed], crs="EPSG:4326"))
    assert events(outcome) == {"retained": 1}
    assert outcome["OUTPUT"].geometry.crs == "EPSG:4326"


def test_equal_coordinates_in_another_crs_are_another_place():
    elsewhere = table(strips(0, 10), crs="EPSG:25833")
    assert events(match(strips(0, 10), elsewhere, max_retired_share=1)) == {
        "retired": 1,
        "created": 1,
    }


def test_a_large_polygon_with_holes_among_many_small_ones():
    islands = [box(20 * x + 5, 20 * y + 5, 20 * x + 15, 20 * y + 15) for x, y in np.ndindex(8, 8)]
    sea = shapely.segmentize(box(0, 0, 160, 160).difference(shapely.union_all(islands)), 0.5)
    reclaimed = box(0, 0, 4, 4)
    outcome = match([sea, *islands], [sea.difference(reclaimed), reclaimed, *islands])
    assert events(outcome) == {"retained": 64, "split": 1}


def test_six_condominiums_on_one_outline_are_settled_by_key():
    keys = list("abcdef")
    outcome = match(
        old(strips(0, 10) * 6, key=keys), table(strips(0, 10) * 6, key=keys[::-1]), **KEYED
    )
    assert events(outcome) == {"retained": 6}
    assert set(column(outcome, "CROSSWALK", "decided_by")) == {"source_key"}
    assert column(outcome, "OUTPUT", "stable_id") == ["p5", "p4", "p3", "p2", "p1", "p0"]


def test_what_keys_leave_open_in_a_stack_is_not_guessed():
    stack = strips(0, 10) * 4
    outcome = match(old(stack, key=list("abcc")), table(stack, key=list("axcc")), **KEYED)
    assert events(outcome) == {"retained": 3, "ambiguous": 1}
    assert sorted(row["key"] for row in shown(outcome)) == list("bx")
    assert sorted(row["key"] for row in shown(outcome, "context")) == list("aacccc")


def test_a_key_links_nothing_that_geometry_would_not_call_changed():
    before = old(strips(0, 30, 60), key=["a", "b"])
    outcome = match(before, table(strips(0, 20, 40, 60), key=["a", "x", "b"]), **KEYED)
    assert events(outcome) == {"ambiguous": 1}
