"""A run warns when its rule seems to merge different things."""

from duplicates import STREET, layer, rule, run
from tables import point


def houses(flats, singles, **columns):
    """Ten houses of so many records each, and some of one."""
    xs = [house * 50 for house in range(10) for _ in range(flats)]
    xs += [1000 + house * 50 for house in range(singles)]
    values = {name: [value(n) for n in range(len(xs))] for name, value in columns.items()}
    return layer([point(x, 0) for x in xs], street="Main", **values)


def test_a_large_share_is_absorbed(warnings_given):
    run(houses(6, 10, unit=lambda n: f"{n % 6}"), rule(STREET))
    (warning,) = warnings_given
    assert 'absorb 50 of 70 records (71%). Merged records differ in "unit" (50 merges)' in warning


def test_merged_records_differ_in_a_nearly_unique_field(warnings_given):
    run(houses(2, 80, meter=lambda n: f"M{n}"), rule(STREET))
    (warning,) = warnings_given
    assert 'merged records differ in "meter" (10 merges)' in warning


def test_row_numbers_measures_and_common_values_are_no_sign(warnings_given):
    columns = {"osm_id": int, "height": lambda n: n + 0.5, "source": lambda n: "ab"[n % 2]}
    assert run(houses(2, 80, **columns), rule(STREET)).counts["ABSORBED_COUNT"] == 10
    assert not warnings_given
