"""A merge and a case each say why in one sentence, and a case of places gets a proposal."""

import pytest
import shapely
from duplicates import STREET, UNIT, cases, column, filled_in, layer, merges, rule, run
from presets_at_work import layer as places
from tables import HOST, point

from feature_identity.core.data.arrays import objects
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.dedup.place_proposals import for_places
from feature_identity.core.review.reason_text import cause_in, voted_fields
from feature_identity.core.rules.presets import preset
from feature_identity.core.rules.rule import Spatial


def of_places(*records):
    return deduplicate(places("name address postcode", *records), preset("places"), HOST, "town")


def test_the_merge_record_opens_on_the_names_the_distance_and_a_sentence():
    outcome = of_places((point(0, 0), "Zeffirino Bakery"), (point(20, 0), "ZEFFIRINO BAKERY"))
    (merge,) = outcome["MATCHES"].rows()
    opening = ["ZEFFIRINO BAKERY", "Zeffirino Bakery", 20, "Same name, 20 m apart."]
    assert list(merge.values())[:4] == opening
    assert "name agrees" in merge["votes"]


def test_a_record_that_joined_through_a_third_says_so_and_has_that_score():
    records = layer([point(x, 0) for x in (0, 1.5, 3)], street=["Main", "main", "MAIN"])
    outcome = run(records, rule(STREET, transitivity="connected"))
    assert column(outcome, "MATCHES", "explanation") == [
        "Same street, 1.5 m apart.",
        'Joined through a third record, "main": same street, 1.5 m apart.',
    ]
    assert column(outcome, "MATCHES", "score") == [1, 1]


def test_a_case_names_the_words_that_keep_its_members_apart():
    names = "Tarnwick High School", "Tarnwick Middle School"
    review = of_places(*((point(20 * n, 0), name) for n, name in enumerate(names)))["REVIEW"]
    (reason,) = set(review["reason"].tolist())
    assert reason == (
        "A and B have a similar name (20 m apart), "
        """but A's name has "High" where B's has "Middle"."""
    )
    assert cause_in(reason) == "name differs"
    assert voted_fields(review["votes"].tolist()[0]) == ["name", "address", "postcode"]


def test_a_stored_reason_that_lists_the_votes_is_still_read():
    reason = (
        'Resembles "a2" at a distance of 1.00. street agrees: "a" / "a"; unit differs: "1" / "2"'
    )
    assert (cause_in(reason), voted_fields(reason)) == ("unit differs", ["street", "unit"])


@pytest.mark.parametrize(
    ("decision", "later", "expected"),
    [
        ("linked", rule(STREET, UNIT), {2: 1}),
        ("separate", rule(STREET, UNIT, auto_match=1, review=1), {}),
        ("linked", rule(STREET, UNIT, review=1, spatial=Spatial("dwithin", 0.5)), {2: 1}),
    ],
)
def test_a_decision_holds_where_the_rules_no_longer_raise_its_case(decision, later, expected):
    records = layer([point(0, 0), point(1, 0)], street="Main", unit=["a", "b"])
    review = run(records, rule(STREET, UNIT, review=1))["REVIEW"]
    outcome = run(records, later, decisions=filled_in(review, decision={1: decision, 2: decision}))
    assert (merges(outcome), cases(outcome, "decided")) == (expected, [[1, 2]])


@pytest.mark.parametrize(
    ("names", "addresses", "parts"),
    [
        (["Calibreze Pizza", "Calabrese Pizza"], ["", "3 Elm St"], ((0, 1),)),
        (["Harbour Bank"] * 2, ["1 High St", "48 Mill Rd"], ((0, 1),)),
        (["Harbour Bank"] * 2, ["1 High St", "48 High St"], ((0,), (1,))),
        (["Harbour Bank"] * 3, ["1 High St", "48 Mill Rd", "5 Quay Lane"], None),
        (["Elm Centre", "Elm Centre Gym", "Elm Centre"], ["", "5 Elm St", ""], ((0, 2), (1,))),
        (["Elm High School", "Elm Middle School"], ["", ""], ((0,), (1,))),
        (["Voltara Retail Park", "Ampway Retail Park"], ["", "3 Elm St"], ((0,), (1,))),
        (["Elm High School", "Elm Secondary School"], ["6 oak st", "Oak Street, 6"], ((0, 1),)),
        (["Elm Eye Clinic", "Elm Eye Care"], ["", "3 Elm St"], None),
        (["Ostfriedhof", "Westfriedhof"], ["", ""], None),
    ],
)
def test_what_is_proposed_for_places(names, addresses, parts):
    shapes = objects(shapely.Point(9 * n, 0) for n in range(len(names)))
    proposal = for_places(range(len(names)), shapes, {"address": addresses, "name": names})
    assert (proposal and proposal.parts) == parts


@pytest.mark.parametrize(
    "votes",
    [
        {"name": ["Elm Green"] * 2, "category": ["park", "bus stop"]},
        {"street": ["Elm Road"] * 2, "unit": ["rear", ""]},
    ],
)
def test_nothing_is_proposed_where_another_field_raised_the_case(votes):
    assert for_places(range(2), objects([shapely.Point(0, 0)] * 2), votes) is None
