"""The page of a moved table, against figures worked out by hand."""

import pytest
from pages import HOSTILE, Page
from tables import shuffled, table
from zones import build, move, strips

from feature_identity.reports.statistics_page import statistics_page

pytestmark = pytest.mark.usefixtures("warnings_given")
NEW = strips(x=(0, 150), y=(150, 280))
OLD = strips(a=(0, 100), b=(100, 200), c=(200, 300))


def read(rows, new=NEW, **options):
    applied = move(rows, build(OLD, new)["CROSSWALK"], new, target_id_field="code", **options)
    return Page(statistics_page(applied, ()))


def test_the_page_says_where_each_total_went_and_what_is_certain():
    rows = table(code=list("abcz"), n=[1000, 400, 50, 7], change=[1, -1, 0, 0])
    page = read(rows, sum_fields=["n", "change"])
    assert ["n", "1,457", "1,440", "17"] in page.rows
    assert [row[1:] for row in page.rows if row[0].startswith(("outside", "unknown"))] == [
        ["1", "7", "0", "z"],
        ["1", "10", "0", "c"],
    ]
    assert ["n", "1,000", "440", "69%"] in page.rows
    least_sure = page.rows.index(["Zone", "n", "At least", "At most"]) + 1
    assert page.rows[least_sure:][:2] == [
        ["y", "240", "0", "450"],
        ["x", "1,200", "1,000", "1,400"],
    ]
    assert page.plot("How much of n is certain") == {"from 50%": "1", "none": "1"}
    assert page.source == read(shuffled(rows, 1), sum_fields=["n", "change"]).source


@pytest.mark.parametrize("value", HOSTILE)
def test_codes_and_field_names_stay_text(value):
    rows = table(code=["a", "b", value], **{value: [1, 2, 3]})
    page = read(rows, strips(**{value: (0, 150)}), sum_fields=[value])
    assert [value, "2", "1", "3"] in page.rows


@pytest.mark.parametrize("codes", [[], ["z", "a"], ["a"]])
@pytest.mark.parametrize("role", ["sum_fields", "mean_fields"])
def test_a_run_that_moves_no_figure_has_a_page(codes, role):
    page = read(table(code=codes, n=[None] * len(codes)), **{role: ["n"]})
    assert page.tiles["Rows in the result"] == str(codes.count("a"))
