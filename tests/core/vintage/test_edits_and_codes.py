"""Attribute edits, what the source did to its codes, and the map of changes."""

import pytest
from matching import KEYED, column, events, match, old, strips
from tables import table

from feature_identity.core.data.table import Kind


def test_an_attribute_edit_is_listed_and_mapped_but_is_no_event():
    before = old(strips(0, 10, 20), owner=["a", "b"], use=[1, 2], other=[1, 1])
    after = table(strips(0, 10, 20), owner=["a", "c"], use=[1, None], other=[2, 2])
    outcome = match(before, after, compare_fields=("owner", "use"))
    assert events(outcome) == {"retained": 2}
    assert column(outcome, "CROSSWALK", "changed_fields") == ["", "owner,use"]
    assert column(outcome, "CHANGES", "stable_id") == ["p1"]
    assert outcome.counts["EDITED_COUNT"] == 1
    assert len(match(before, after)["CHANGES"]) == 0


@pytest.mark.parametrize(
    ("before", "after", "kinds", "differs"),
    [
        (12, 12.0, (None, None), False),
        (12, "12.00", (None, None), False),
        (12.5, "12.50", (None, None), False),
        (2**60 + 1, str(2**60), (None, None), True),
        (True, 1, (None, None), False),
        (False, "FALSE", (None, None), False),
        (True, 2, (None, None), True),
        (None, " ", (None, None), False),
        ("007", "7", (None, None), True),
        ("2024-03-01", "2024-03-01T00:00:00.000Z", (Kind.DATE, Kind.DATETIME), False),
        ("2024-03-01", "2024-03-01T08:00:00", (Kind.DATE, Kind.DATETIME), True),
        ("2024-03-01", "2024/03/01", (Kind.DATE, Kind.TEXT), False),
    ],
)
def test_another_type_with_the_same_value_is_no_change(before, after, kinds, differs):
    layers = [
        old(strips(0, 10), kinds=kind and {"value": kind}, value=[value])
        for value, kind in zip((before, after), kinds, strict=True)
    ]
    outcome = match(*layers, compare_fields=("value",))
    assert column(outcome, "CROSSWALK", "changed_fields") == ["value" if differs else ""]


def test_changes_holds_all_but_what_was_retained():
    before = strips(0, 10, 20) + strips(30, 40) + strips(50, 60)
    after = strips(0, 10, 15, 20) + strips(30, 39) + strips(70, 80)
    rows = match(before, after)["CHANGES"].rows()
    assert [(row["side"][0], row["event"]) for row in rows] == [
        ("p", "split"), ("p", "retired"),
        ("c", "split"), ("c", "split"), ("c", "changed"), ("c", "created"),
    ]  # fmt: skip


def test_renumbered_recycled_and_outlived_codes_are_reported():
    before = old(strips(0, 10, 20, 30, 40, 50, 60), key=list("abcdef"))
    after = table(strips(0, 10, 20, 25, 30, 50) + strips(80, 90), key=list("axcyef"))
    outcome = match(before, after, **KEYED)
    names = ("finding", "predecessor_key", "successor_key", "predecessor_id", "event")
    assert [tuple(row[name] for name in names) for row in outcome["KEY_CHANGES"].rows()] == [
        ("renumbered", "b", "x", "p1", "retained"),
        ("recycled", "f", "f", "p5", "created"),
        ("outlived", "c", "c", "p2", "split"),
        ("outlived", "e", "e", "p4", "merged"),
    ]
    assert [outcome.counts[f"{n}_COUNT"] for n in ("RENUMBERED", "RECYCLED", "OUTLIVED")] == [
        1,
        1,
        2,
    ]


def test_swapped_codes_are_both_renumbered_and_recycled():
    before, after = old(strips(0, 10, 20), key=["a", "b"]), table(strips(0, 10, 20), key=["b", "a"])
    outcome = match(before, after, **KEYED)
    assert column(outcome, "OUTPUT", "stable_id") == ["p0", "p1"]
    assert column(outcome, "KEY_CHANGES", "finding") == ["renumbered"] * 2 + ["recycled"] * 2


def test_a_source_column_with_one_of_our_names_is_kept():
    (row,) = match(strips(0, 10), table(strips(0, 10), stable_id=["x"], event=["fair"]))[
        "OUTPUT"
    ].rows()
    assert row == {
        "src_stable_id": "x",
        "src_event": "fair",
        "stable_id": "p0",
        "event": "retained",
        "case_id": None,
    }
