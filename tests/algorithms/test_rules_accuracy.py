"""The presets reach their targets on the labelled public data sets."""

import pytest

from feature_identity.benchmarks import accuracy_duplicates as accuracy

pytestmark = pytest.mark.usefixtures("warnings_given")


def test_settlements(shared_data):
    score = accuracy.settlements(shared_data)
    assert score.f1 >= 0.98
    assert score.review_cases < 50


def test_places(shared_data):
    score = accuracy.places(shared_data)
    assert score.precision >= 0.96
    assert score.f1 >= 0.91
    assert score.review_cases < 100


def test_addresses_have_no_wrong_merge(shared_data):
    score = accuracy.addresses(shared_data)
    assert score.right == score.found == score.true
    assert score.review_cases < 200


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_planted_copies_of_addresses_are_merged_or_in_review(shared_data, seed):
    merged, in_review, score = accuracy.planted_addresses(shared_data, seed)
    assert merged + in_review >= 0.95
    assert score.right == score.found
    assert score.review_cases < 200


def test_scores_count_pairs():
    """The truth is abc and de. Merging ab and cde finds four pairs, of which two are right."""
    result = accuracy.Result(dict(zip("abcde", "aaccc", strict=True)), {}, 0)
    score = accuracy.Score.against(dict(zip("abcde", "11122", strict=True)), result)
    assert (score.right, score.found, score.true, score.f1) == (2, 4, 4, 0.5)
