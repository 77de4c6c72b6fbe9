"""The presets reach their targets on the labelled public data sets."""

from collections import Counter

import pytest
from duplicates import rule, run

from feature_identity.benchmarks import accuracy_duplicates as accuracy
from feature_identity.core.rules.rule import Preference, Vote
from feature_identity.tools.layer_files import read_file

pytestmark = pytest.mark.usefixtures("warnings_given")


def test_settlements(shared_data):
    score = accuracy.settlements(shared_data)
    assert score.f1 >= 0.97
    assert score.review_cases < 50
    assert accuracy.settlements(shared_data, one_per_source="source").f1 >= 0.97


def test_places(shared_data):
    score = accuracy.places(shared_data)["all"]
    assert score.precision >= 0.978
    assert score.f1 >= 0.92
    assert score.review_cases < 166  # one in 100 records
    assert accuracy.explanation_length(shared_data) < 160


def test_most_cases_of_places_get_a_proposal_and_few_a_wrong_one(shared_data):
    cases = sum(accuracy.place_proposals(shared_data).values(), Counter())
    assert cases["none"] < 0.35 * cases.total()
    assert cases["right"] >= 5 * cases["wrong"]


@pytest.mark.parametrize("file", accuracy.CLEAN)
def test_a_preset_leaves_a_clean_layer_alone(shared_data, file):
    count, absorbed, cases = accuracy.left_alone(shared_data, file)
    copies = 14 if file == "porches/new" else 0  # outlines that it holds twice
    assert absorbed - copies <= (0.0015 if file.startswith("towns") else 0.001) * count
    assert cases <= 0.005 * count


def test_buildings_against_an_older_year(shared_data):
    recognised, contradicted, cases = accuracy.buildings(shared_data)
    assert recognised >= 0.94
    assert contradicted <= 0.003
    assert cases <= 1500


def test_one_vote_on_the_street_address_is_warned_of(shared_data, warnings_given):
    table = read_file(shared_data / "addresses" / "input.gpkg")
    loose = rule(Vote("ADDRESS"), survivor=(Preference("feature_id"),))
    assert run(table, loose, crs=None).counts["ABSORBED_COUNT"] > 4000
    assert any("too loose" in warning and "UNIT_NUM" in warning for warning in warnings_given)


def test_addresses_have_no_wrong_merge(shared_data, warnings_given):
    score = accuracy.addresses(shared_data)
    assert not warnings_given
    assert score.right == score.found == score.true
    assert score.review_cases < 200


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_planted_copies_of_addresses_are_merged_or_in_review(shared_data, seed):
    merged, in_review, score = accuracy.planted_addresses(shared_data, seed)
    assert merged >= 0.9
    assert merged + in_review >= 0.95
    assert score.right == score.found
    assert score.review_cases < 200


def test_scores_count_pairs():
    """The truth is abc and de. Merging ab and cde finds four pairs, of which two are right."""
    result = accuracy.Result(dict(zip("abcde", "aaccc", strict=True)), {}, 0)
    score = accuracy.Score.against(dict(zip("abcde", "11122", strict=True)), result)
    assert (score.right, score.found, score.true, score.f1) == (2, 4, 4, 0.5)
