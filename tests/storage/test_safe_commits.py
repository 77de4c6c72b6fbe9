"""What a commit does, or refuses, when nothing but the delivery and its label are given."""

from dataclasses import replace

import pytest
from register_files import decided, plots

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.left_out import LeftOut

ROW = [(50 * n, 50 * n + 20) for n in range(10)]
CODES = list("abcdefghij")


@pytest.fixture
def register(one_register):
    return one_register


def ids(outcome):
    return outcome["OUTPUT"]["stable_id"].tolist()


def read_with(count, layer="plots", **causes):
    said = LeftOut(layer, rows=10 - count, rows_read=count, **causes)
    return replace(plots(*ROW[:count]), left_out=str(said))


def test_the_field_that_brought_the_identifiers_goes_on_doing_so(register):
    register.create(plots(*ROW[:2], c=CODES[:2]), id_field="c")
    assert ids(register.update(plots(*ROW[:3], c=CODES[:3]), "2021")) == CODES[:3]
    assert ids(register.update(plots(*ROW[:3]), "2022")) == CODES[:3]
    for _ in range(2):  # the second is a repeat
        assert ids(register.update(plots(*ROW[:4], C=CODES[:4]), "2023")) == CODES[:4]
    as_key = register.propose(plots(*ROW[:5], c=CODES[:5]), "2024", current_key_field=("c",))
    assert ids(as_key.outcome)[4].startswith("P")


def test_a_decision_on_a_row_without_an_identifier_leaves_the_field_in_use(register):
    register.create(plots(*ROW[:3], c=CODES[:3]), id_field="c")
    delivery = plots(*ROW[:2], (111, 131), ROW[3], c=["a", "b", None, "d"])
    decisions = decided(register.propose(delivery, "2021").outcome["REVIEW"], "linked")
    assert [entry.member_id[0] for entry in decisions.entries] == ["c", "h"]
    assert ids(register.update(delivery, "2021", {"decisions": decisions})) == CODES[:4]


@pytest.mark.parametrize("again", [{}, {"current_key_field": ("c",)}])
def test_a_field_that_was_demoted_to_the_key_stays_the_key(register, again):
    register.create(plots(*ROW, c=CODES), id_field="c")
    register.update(plots(*ROW, c=CODES), "2021", current_key_field=("c",))
    done = register.update(plots(*ROW, c=[*CODES[:9], "z"]), "2022", **again)
    assert (ids(done), done.counts["RENUMBERED_COUNT"]) == (CODES, 1)


def test_last_years_result_keeps_its_identifiers(register):
    assert register.create(plots(*ROW[:2], stable_id=["x", "y"])) == ["x", "y"]
    assert register.history().names.count("src_stable_id") == 0


@pytest.mark.parametrize(
    "causes",
    [{"filters": ("zone: 'A' and b",)}, {"selection": True}, {"limit": 8, "edits": (0, 1, 0)}],
)
def test_what_a_filter_hides_is_not_retired(register, causes):
    register.create(plots(*ROW))
    with pytest.raises(FeatureIdentityError, match=r"DELIVERY_FILTERED.*retire 2 .*ALLOW_FILTER"):
        register.update(read_with(8, **causes), "2021")
    assert len(register.propose(read_with(8, **causes), "2021").commit(True).layer.ids) == 8


def test_a_filter_goes_through_if_it_retires_nothing_or_is_the_usual_one(register):
    register.create(plots(*ROW[:9]))
    register.update(read_with(9, filters=("a",)), "2021")
    register.update(read_with(8, "renamed", filters=("a",), edits=(0, 0, 1)), "2022")
    with pytest.raises(FeatureIdentityError, match="DELIVERY_FILTERED"):
        register.update(read_with(7, filters=("b",)), "2023")
    register.update(read_with(8, selection=True), "2023")
    with pytest.raises(FeatureIdentityError, match="DELIVERY_FILTERED"):
        register.update(read_with(7, selection=True), "2024")
    assert register.update(read_with(7, edits=(0, 0, 1)), "2024").counts["RETIRED_COUNT"] == 1


def test_a_delivery_that_lies_wholly_before_the_latest_is_refused(register):
    layer = plots(*ROW[:2])
    register.create(layer, "2020")
    for label in ("2026-06", "corrected", "2026", "2026-06"):  # the last is a repeat
        register.update(layer, label)
    for label in ("2024", "2025-12-31"):
        with pytest.raises(FeatureIdentityError, match=r'OUT_OF_ORDER.*"2026".*VINTAGE_DATE'):
            register.update(layer, label)
    assert register.count("vintages") == 4
