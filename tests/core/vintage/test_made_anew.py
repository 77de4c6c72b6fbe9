"""Which fields each export makes anew."""

from uuid import UUID

import pytest
from matching import events, match, old
from tables import point, table

from feature_identity.core.vintage.settings.made_anew import made_anew


def guids(*numbers):
    return [f"{{{UUID(int=number * 7919**9)}}}" for number in numbers]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (guids(1, 2, 3), guids(4, 5, 6), True),
        (guids(1), guids(2), True),
        ([*guids(1, 2), None], guids(4, 5, 6), True),
        ([1, 2, 3], [4, 5, 6], True),
        (guids(1, 2, 3), guids(3, 4, 5), False),
        ([1.5, 1.5, 1.5], [2.0, 2.0, 2.0], False),
        ([1.5, 1.6, 1.7], [2.1, 2.2, 2.3], False),
        ([1200, 5400, 830], [1250, 5390, 845], False),
        (["Ann", "Bo", "Cy"], ["Di", "Ed", "Flo"], False),
        (
            ["2023-01-05", "2023-01-06", "2023-01-07"],
            ["2024-02-01", "2024-02-02", "2024-02-03"],
            False,
        ),
        (["A1"], ["A2"], False),
    ],
)
def test_only_fresh_tokens_and_running_numbers_are_made_anew(before, after, expected):
    tables = (table([point(0, 0)] * len(values), field=values) for values in (before, after))
    assert made_anew(*tables) == ["field"] * expected


def test_a_stack_in_which_only_such_a_field_differs_is_no_case():
    stack, use = [point(0, 0)] * 3, ["ring", "post", "post"]
    before = old(stack, use=use, GlobalID=guids(1, 2, 3))
    assert events(match(before, table(stack, use=use, GlobalID=guids(4, 5, 6)))) == {"retained": 3}
