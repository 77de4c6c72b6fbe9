import numpy as np
import pytest
import shapely
from matching import column, events, match, shown
from tables import line

MAIN = line((0, 0), (100, 0))
BEND = line((0, 0), (50, 0), (50, 50))


def ray(x, degrees, length, back=0):
    """From `back` before (x, 0) to `length` beyond it."""
    step = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return line((x, 0) - back * step, (x, 0) + length * step)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([MAIN], [MAIN.reverse()], {"retained": 1}),
        ([BEND], [shapely.segmentize(BEND, 0.3).reverse()], {"retained": 1}),
        ([MAIN], [line((0, 2), (100, 2))], {"retained": 1}),
        ([MAIN], [line((0, 2.01), (100, 2.01))], {"ambiguous": 1}),
        ([MAIN], [line((0, 10.01), (100, 10.01))], {"retired": 1, "created": 1}),
        ([BEND], [line((0, -1), (51, -1), (51, 50))], {"retained": 1}),
        ([MAIN], [line((0, 0), (90, 0))], {"changed": 1}),
        ([MAIN], [line((0, 0), (70, 0))], {"ambiguous": 1}),
        ([MAIN], [line((0, 0), (99, 0)), line((100, 0), (99, 0))], {"split": 1}),
        ([line((0, 0), (50, 0)), line((50, 0), (50, 50))], [BEND], {"merged": 1}),
        ([MAIN], [line((0, 1.5), (100, 1.5)), line((0, -1.5), (100, -1.5))], {"ambiguous": 1}),
        ([MAIN], [MAIN, MAIN.reverse()], {"retained": 1, "ambiguous": 1}),
        ([MAIN], [MAIN, line((100, 0), (101, 0))], {"retained": 1, "created": 1}),
        ([MAIN], [line((0, 0), (40, 0), (40, 60))], {"ambiguous": 1}),
        (
            [BEND],
            [shapely.MultiLineString([line((50, 50), (50, 0)), line((0, 0), (50, 0))])],
            {"retained": 1},
        ),
    ],
)
def test_each_shape_of_set_gets_its_event(before, after, expected):
    assert events(match(before, after)) == expected


@pytest.mark.parametrize("degrees", [90, 45, 25, 160])
@pytest.mark.parametrize(("length", "back"), [(1.5, 0), (3, 0), (30, 0), (10, 10), (40, 40)])
def test_a_line_that_only_meets_or_crosses_is_new(degrees, length, back):
    outcome = match([MAIN], [MAIN, ray(50, degrees, length, back)])
    assert events(outcome) == {"retained": 1, "created": 1}


def test_a_slip_road_that_forks_off_is_new():
    assert events(match([MAIN], [MAIN, ray(20, 8, 60)])) == {"retained": 1, "created": 1}


def test_a_case_does_not_take_in_the_streets_that_meet_it():
    sides = [ray(0, 90, 3), ray(30, 60, 4, 4), line((-3, 0), (0, 0))]
    outcome = match([MAIN, *sides], [line((0, 0), (60, 0)), *sides])
    assert events(outcome) == {"ambiguous": 1, "retained": 3}
    assert len(shown(outcome)) == 2


def test_the_sides_of_a_dual_carriageway_keep_their_identifiers():
    before = [MAIN, line((100, 4), (0, 4))]
    after = [line((0, 4.5), (100, 4.5)), line((0, 0.5), (100, 0.5))]
    assert column(match(before, after), "OUTPUT", "stable_id") == ["p1", "p0"]
    assert column(match(before, after, match_distance=5), "OUTPUT", "stable_id") == ["p1", "p0"]


def test_ratios_and_weights_come_from_length():
    rows = match([MAIN], [line((0, 1), (30, 1)), line((30, 1), (102, 1))])["CROSSWALK"].rows()
    assert [row["weight"] for row in rows] == pytest.approx([0.3, 0.7])
    assert [row["new_to_old"] for row in rows] == pytest.approx([1, 70 / 72])
    assert rows[0]["area_delta"] == 2


def test_a_shaky_tracing_is_the_same_line():
    x = np.arange(0, 100.1, 0.5)
    traced = line(*np.column_stack([x, np.random.default_rng(1).normal(0, 0.25, len(x))]))
    assert events(match([MAIN], [traced])) == {"retained": 1}


def test_a_ring_may_start_anywhere_and_have_any_number_of_vertices():
    def ring(start, count):
        turn = start + np.linspace(0, 2 * np.pi, count)[:-1]
        xy = 15 * np.column_stack([np.cos(turn), np.sin(turn)])
        return line(*xy, xy[0])

    assert events(match([ring(0, 9)], [ring(1, 400)])) == {"retained": 1}


def test_long_diagonals_are_matched_without_comparing_each_with_all():
    def diagonals(wobble):
        return [line((10 * i, wobble * (-1) ** i), (10 * i + 9e4, 7e4)) for i in range(9000)]

    assert match(diagonals(0), diagonals(0.2)).counts["RETAINED_COUNT"] == 9000
