"""What is proposed for a case, and what an answer is said to do."""

import pytest
from shapely import LineString, Point, box

from feature_identity.core.data.arrays import objects
from feature_identity.core.review.effects import effect
from feature_identity.core.review.proposals import (
    for_duplicates,
    for_vintages,
    identifying,
    likeliest_pair,
)

PLOT, WEST, EAST = box(0, 0, 30, 10), box(0, 0, 18, 10), box(18, 0, 30, 10)


def case(old, new, codes=""):
    sides = ["previous"] * len(old) + ["current"] * len(new)
    return range(len(sides)), sides, objects([*old, *new]), {"code": codes} if codes else {}


def street(start, end, north=0):
    return LineString([(start, north), (end, north)])


@pytest.mark.parametrize(
    ("old", "new", "codes", "parts"),
    [
        ([PLOT], [WEST], "", ((0, 1),)),
        ([PLOT], [WEST, EAST], "", ((0, 1, 2),)),
        ([WEST, EAST], [PLOT], "", ((0, 1, 2),)),
        ([PLOT], [WEST, EAST], "aab", ((0, 1, 2),)),  # a code does not hide a split
        ([PLOT], [WEST, box(50, 0, 60, 10)], "", ((0, 1), (2,))),
        ([street(0, 100)], [street(0, 60, 5)], "", ((0, 1),)),
        ([Point(0, 0), Point(9, 0)], [Point(8, 0), Point(1, 0)], "", ((0, 3), (1, 2))),
        ([Point(0, 0), Point(9, 0)], [Point(8, 0), Point(1, 0)], "abab", ((0, 2), (1, 3))),
    ],
)
def test_a_good_answer_is_proposed(old, new, codes, parts):
    assert for_vintages(*case(old, new, codes)).parts == parts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([PLOT], [box(26, 0, 56, 10)]),  # they barely overlap
        ([PLOT], [PLOT, PLOT]),  # a stack
        ([Point(0, 0)], [Point(-3, 0), Point(4, 0)]),  # a near tie
        ([PLOT], [None]),
        ([PLOT], []),
    ],
)
def test_a_case_with_no_good_answer_gets_no_proposal(old, new):
    assert for_vintages(*case(old, new)) is None


def test_a_filler_code_does_not_hand_a_plot_to_a_road():
    assert for_vintages(*case([PLOT], [box(0, 0, 3000, 10)], ["ROAD", "ROAD"])) is None


def test_a_road_that_holds_most_of_a_plot_is_not_said_to_stand_alone():
    found = for_vintages(*case([PLOT], [box(0, 0, 5, 10), box(9, 0, 3000, 10)], "aab"))
    assert all(2 not in part or len(part) > 1 for part in found.parts)


def test_a_code_lives_on_through_a_split_only_where_the_run_says_so():
    split = case([PLOT], [WEST, EAST], "aba")
    assert for_vintages(*split).lasting == ()
    assert for_vintages(*split, code_continues=True).lasting == (0, 2)
    assert likeliest_pair(*split) == (0, 2)
    assert likeliest_pair(*case([PLOT], [WEST, EAST])) == (0, 1)


@pytest.mark.parametrize(
    ("units", "apart", "parts"),
    [
        (["Café 1", "cafe-01"], 1, ((0, 1),)),
        (["Flat 1", "Flat 2", "flat 1"], 1, ((0, 2), (1,))),
        (["1/2", "12"], 1, None),
        (["Rear", ""], 1, None),
        (["", ""], 1, None),
        (["Rose", "rose"], 100, None),
    ],
)
def test_duplicates_are_linked_by_spelling_and_parted_by_numbers(units, apart, parts):
    shapes = objects(Point(n * apart, 0) for n in range(len(units)))
    proposal = for_duplicates(range(len(units)), shapes, {"unit": units})
    assert (proposal and proposal.parts) == parts


def test_row_numbers_and_repeated_values_are_no_codes():
    rows = range(40)
    sample = {"row": map(str, rows), "kind": "ab" * 20, "code": (f"P{n}" for n in rows)}
    assert identifying({name: list(values) for name, values in sample.items()}) == ["code"]


@pytest.mark.parametrize(
    ("parts", "more", "words"),
    [
        ([(0, 2), (1,)], {}, "C keeps A's identifier; B retires"),
        ([(0, 1, 2)], {}, "A and B retire, merged into the new C"),
        ([(0, 1, 2)], {"lasting": (1, 2)}, "C keeps B's identifier; A retires, annexed"),
        ([(0,), (1,), (2,)], {"settled": (1, 2)}, "A retires; B and C stay as they are"),
    ],
)
def test_an_answers_effect_in_words(parts, more, words):
    assert effect(parts, ["previous", "previous", "current"], **more) == words
