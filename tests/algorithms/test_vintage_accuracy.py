"""Vintage matching on the public data sets."""

from dataclasses import replace

import numpy as np
import pytest

from feature_identity.benchmarks import accuracy_plain_run as plain
from feature_identity.benchmarks import accuracy_register
from feature_identity.benchmarks import accuracy_vintages as accuracy
from feature_identity.benchmarks.accuracy_vintages import SAME, keyed, matched, truth
from feature_identity.benchmarks.dense_town import dense_town
from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.tools.layer_files import read_file


@pytest.mark.parametrize(
    ("names", "file"), [(("old", "new"), "truth.csv"), (("older", "old"), "truth_older.csv")]
)
def test_every_true_link_between_communes_is_found_and_no_other(shared_data, names, file):
    match = accuracy.communes(shared_data, names)
    assert set(match.links) == truth(shared_data / "communes" / file)
    assert match.outcome.counts["REVIEW_COUNT"] == 0


def test_merged_communes_that_keep_a_code_are_still_merged_and_are_reported(shared_data):
    match = accuracy.communes(shared_data, **keyed("code"))
    true = truth(shared_data / "communes" / "truth.csv")
    assert set(match.links) == true
    rows = match.outcome["KEY_CHANGES"].rows()
    reported = {
        r["successor_key"] for r in rows if (r["finding"], r["event"]) == ("outlived", "merged")
    }
    assert reported == {old for old, new, event in true if old == new and event == "merged"}
    assert len(reported) == 57


@pytest.mark.parametrize("number", ["14", "27", "50", "61", "76"])
def test_one_department_with_its_coverage_has_the_events_of_the_full_run(shared_data, number):
    match = accuracy.department(shared_data, number)
    true = truth(shared_data / "communes" / "truth.csv")
    inside = {link for link in true if link[1].startswith(number)}
    outside = {old for old, _, _ in true} - {old for old, _, _ in inside}
    assert set(match.links) == inside | {(code, code, SAME) for code in outside}
    assert match.outcome.counts["RETIRED_COUNT"] == match.outcome.counts["REVIEW_COUNT"] == 0


def test_one_department_without_its_coverage_is_refused(shared_data):
    with pytest.raises(FeatureIdentityError, match="MASS_RETIREMENT"):
        accuracy.department(shared_data, "14", covered=False)


def test_tracts(shared_data):
    match = matched(shared_data / "tracts", "GEOID", crs="EPSG:2263", previous_id_field="GEOID")
    true = truth(shared_data / "tracts" / "truth.csv")
    assert match.found(true, SAME) >= 0.99
    assert match.found(true, "split") >= 0.98


def test_parcels_by_geometry_alone(shared_data):
    assert matched(shared_data / "parcels", "ML", preset="none").in_review < 0.01


def test_parcels_with_their_codes(shared_data):
    match = matched(shared_data / "parcels", "ML", **keyed("ML"))
    assert match.linked(once=True) >= 0.997
    assert match.in_review < 0.005


def test_streets(shared_data):
    match = matched(shared_data / "streets", "ID", hidden=True, crs="EPSG:26986")
    assert match.linked() >= 0.95
    assert match.stray <= 0.01


def test_intersections(shared_data):
    match = matched(shared_data / "intersections", "NodeNumber", hidden=True, crs="EPSG:26986")
    assert match.linked() >= 0.97
    assert match.stray == 0


def test_addresses_are_all_retained_against_a_shuffled_copy(shared_data):
    match = accuracy.addresses(shared_data)
    assert match.outcome.counts["RETAINED_COUNT"] == len(match.links) == 4767
    assert match.stray == 0


@pytest.mark.parametrize("as_identifier", [False, True])
def test_communes_commit_under_their_own_codes(
    shared_data, tmp_path, as_identifier, warnings_given
):
    series = accuracy_register.communes(shared_data, tmp_path / "register.gpkg", as_identifier)
    true, lasting = accuracy_register.communes_truth(shared_data)
    assert series.composed(0, 2) == true
    assert (series.kept(lasting, 1, 2), series.violation_count) == (57, 0)


@pytest.mark.parametrize(
    ("name", "by_preset"),
    [
        ("tracts", (2225, 0, 2)),
        ("parcels", (12948, 1, 17)),
        ("streets", (2527, 8, 17)),
        ("intersections", (1806, 0, 2)),
    ],
)
def test_the_plain_run_is_no_worse_than_a_preset_was(shared_data, name, by_preset):
    true, false, cases = accuracy.score(shared_data, name)
    assert (true >= by_preset[0], false <= by_preset[1], cases <= by_preset[2]) == (True,) * 3


@pytest.mark.parametrize(
    ("name", "traced", "most"),
    [
        ("osm/buildings", 0.993, {"contradicted": 0.001, "silent": 0.005, "held": 0.01}),
        ("osm/roads", 0.975, {"contradicted": 0.003, "silent": 0.005, "held": 0.02}),
        ("stops", 0.988, {"contradicted": 8 / 12_638, "held": 0.013}),
    ],
)
def test_the_plain_run_traces_features_whose_codes_are_hidden(shared_data, name, traced, most):
    match = plain.scored(shared_data, name)
    assert match.share("traced") >= traced
    assert [measure for measure in most if match.share(measure) > most[measure]] == []


def test_points_that_were_all_surveyed_anew(shared_data):
    match = plain.noisy_hydrants(shared_data, 3)
    assert match.share("traced") >= 0.99
    assert match.share("contradicted") + match.share("silent") <= 0.001


def test_a_dense_town_that_was_traced_anew():
    match = plain.Scored.of(*dense_town(32, seed=21), "code")
    assert match.share("traced") >= 0.975
    assert match.share("held") <= 0.02
    assert match.share("contradicted") + match.share("silent") <= 0.005


def test_a_citys_layers_are_matched_as_it_exports_them(shared_data):
    assert plain.city_layer(shared_data, "racks", 2021, 2022).counts["REVIEW_COUNT"] <= 5
    meters = plain.city_layer(shared_data, "meters", 2014, 2018)
    assert meters.counts["REVIEW_COUNT"] <= 165
    assert plain.links_against(meters, "SPACE_ID") <= 20


def test_racks_that_differ_only_in_their_global_id_are_all_retained(shared_data):
    racks = read_file(shared_data / "racks" / "2022.gpkg")
    old = racks["GlobalID"]
    fresh = replace(old, values=np.array([f"{{A{n:015}}}" for n in range(len(racks))], object))
    again = replace(racks, columns=tuple(fresh if c is old else c for c in racks.columns))
    counts = plain.matched(racks, again).counts
    assert (counts["RETAINED_COUNT"], counts["REVIEW_COUNT"]) == (len(racks), 0)


def test_stray_lines_do_not_hold_up_the_porches_that_went(shared_data):
    assert plain.city_layer(shared_data, "porches", "old", "new").counts["RETIRED_COUNT"] > 1250


def test_hydrants_have_few_cases_and_follow_no_recycled_code(shared_data):
    years = plain.hydrants(shared_data)
    assert sum(outcome.counts["REVIEW_COUNT"] for outcome in years.values()) <= 50
    assert years[2015].counts["RECYCLED_COUNT"] > 200
    assert plain.followed_recycled_codes(years[2015]) == 0


def test_two_surveys_are_matched_without_their_shift(shared_data):
    outcome, shift = plain.surveys(shared_data)
    assert shift == pytest.approx(1, abs=0.2)
    assert outcome.counts["REVIEW_COUNT"] <= 40
