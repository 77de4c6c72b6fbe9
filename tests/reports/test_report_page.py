"""The page of each job, against the run that it tells of."""

import re

import pytest
from duplicates import FILL, address_rule, filled_in, layer, run, scenario
from pages import HOSTILE, Page
from tables import HOST, box, line, point, shuffled, table

from feature_identity.core.rules.rule import BlockingKey, Spatial
from feature_identity.core.vintage.event_names import EDITED, EVENT_COLOURS
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.options import MatchOptions
from feature_identity.reports.duplicates_page import duplicates_page
from feature_identity.reports.markup import cut
from feature_identity.reports.vintages_page import vintages_page


def report_page(outcome, warnings):
    page = vintages_page if "CROSSWALK" in outcome.builders else duplicates_page
    return page(outcome, warnings)


def read(outcome, warnings=()):
    return Page(report_page(outcome, warnings))


def town():
    """Three copies, a pair 1.5 apart, a house with its annexe, and one without geometry."""
    return layer(
        [*[point(0, 0)] * 3, point(50, 0), point(51.5, 0), point(90, 0), point(90, 0), None],
        street="Main",
        number=[1, 1, 1, 2, 2, 3, 3, 4],
        unit=[None] * 6 + ["a", None],
        phone=[None, "555", *[None] * 6],
    )


def test_the_figures_of_a_deduplication():
    outcome = run(town(), address_rule(merge=FILL))
    page = read(outcome, ["Mind the gap."])
    assert list(page.tiles.values()) == ["8", "5", "3", "1"]
    assert page.plot("Merged groups by size") == {"2": "1", "3 to 5": "1"}
    assert page.plot("How far apart") == {"0": "2", "1 to 2": "1"}
    assert page.plot("What picked the survivor") == {"id": "3"}
    assert page.plot("Blanks filled") == {"phone": "1"}
    assert ["GEOMETRY_NULL", "1", "The feature has no geometry.", "8 (4 Main)"] in page.rows
    case = outcome["REVIEW"].rows()[0]
    assert any(row[:2] == ["1", "2"] and case["reason"] in row[2] for row in page.rows)
    assert "Mind the gap." in page.text
    assert outcome.run_id in page.text


def test_the_rule_and_what_it_cannot_find():
    page = read(run(town(), address_rule(blocking_key=(BlockingKey("street"),))))
    assert "A pair matches with 3 of 3 points, and goes to review with 2." in page.text
    assert "Duplicates that do not lie within 2 of each other." in page.text
    assert "Duplicates that differ in street, or of which only one has it filled in." in page.text


def test_a_decided_case_is_no_longer_open():
    review = run(town(), address_rule())["REVIEW"]
    decisions = filled_in(review, decision={6: "linked", 7: "linked"})
    page = read(run(town(), address_rule(), decisions=decisions))
    assert "No case is open." in page.text
    assert "Already decided by a person: 1 case." in page.text
    assert "People's decisions absorbed 1 record." in page.text


@pytest.mark.parametrize("value", HOSTILE)
def test_values_in_a_deduplication_stay_text(value):
    records = layer(
        [point(0, 0), point(0, 0), None], id=[value, "b", value + "!"], street=value, number=1,
        unit=["a", "b", "c"],
    )  # fmt: skip
    page = read(run(records, address_rule(name=value)), [value])
    assert f"Rule: {value}" in page.text
    assert f"A: {value}" in page.text or f"B: {value}" in page.text
    assert any(row[-1] == cut(f"{value}! (1 {value} c)", 80) for row in page.rows)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(18))
def test_a_deduplication_gives_the_same_page_in_any_row_order(seed):
    records, rules, crs = scenario(seed, 1 + seed % 2)
    outcome = run(records, *rules, crs=crs)
    page = read(outcome)
    assert page.source == report_page(run(shuffled(records, seed), *rules, crs=crs), ())
    assert page.tiles["Records absorbed"] == str(len(outcome["ABSORBED"]))


def test_an_empty_layer_and_a_table_have_no_map():
    on_fields = address_rule(spatial=Spatial("none"))
    for records in (town().take(slice(0)), table(id=[1], street=["a"], number=[1], unit=["a"])):
        assert not read(run(records, on_fields)).having("class", "map")


def test_thousands_of_cases_make_a_short_page():
    spots = [point(n // 2 % 50 * 10, n // 100 * 10) for n in range(4000)]
    page = read(run(layer(spots, street="Main", number=1, unit=["a", "b"] * 2000), address_rule()))
    assert "The 30 largest of 2,000." in page.text
    assert len(page.source) < 150_000


def plots(old_values=None, new_values=None):
    """Kept, cut in two, gone, and two redrawn as three; and one on new ground."""
    old = [box(0, 0, 10, 10), box(20, 0, 30, 10), box(40, 0, 50, 10)]
    new = [box(0, 0, 10, 10), box(20, 0, 25, 10), box(25, 0, 30, 10), box(200, 0, 210, 10)]
    old += [box(60, 0, 75, 10), box(75, 0, 90, 10)]
    new += [box(60, 0, 70, 10), box(70, 0, 80, 10), box(80, 0, 90, 10)]
    return (
        table(old, **old_values or {"use": ["farm"] * 5}),
        table(new, **new_values or {"use": ["park"] * 7}),
    )


def matched(old, new, name="plots", labels=("2020", "2021"), **options):
    return match_vintages(old, new, MatchOptions(*labels, **options), HOST, name)


def test_the_figures_of_a_match():
    outcome = matched(*plots(), compare_fields=("use",))
    page = read(outcome)
    assert page.tiles["Features in 2020"] == "5"
    assert page.tiles["Features in 2021"] == "7"
    assert page.tiles["Open cases"] == str(outcome.counts["REVIEW_COUNT"]) != "0"
    assert page.plot("What happened") == {
        "split": "1",
        "created": "1",
        "retired": "1",
        "ambiguous": str(outcome.counts["AMBIGUOUS_COUNT"]),
    }
    assert page.plot("How alike") == {"from 98%": "1"}
    assert "Edits to fields other than use." in page.text
    assert ["CHANGED_RATIO", "0.8"] in page.rows
    assert EVENT_COLOURS[EDITED] in report_page(outcome, ())


@pytest.mark.parametrize(
    ("shapes", "told"),
    [
        (lambda n: box(n * 20, 0, n * 20 + 10, 10), "Polygons are matched"),
        (lambda n: line((n * 20, 0), (n * 20, 50)), "Lines are matched"),
        (lambda n: point(n * 20, 0), "Points match"),
    ],
)
def test_a_match_gives_the_same_page_in_any_row_order(shapes, told):
    old = table([*map(shapes, range(9)), None], code=list(range(10)))
    new = table([*map(shapes, range(2, 12)), shapes(3)], code=list(range(11)))
    page = read(matched(old, new))
    assert told in page.text
    assert page.source == report_page(matched(shuffled(old, 1), shuffled(new, 2)), ())


@pytest.mark.parametrize("value", HOSTILE)
def test_values_in_a_match_stay_text(value):
    page = read(matched(*plots(), name=value, labels=(value, "b")))
    assert f"{value}: {value} to b" in page.text
    assert f"{value}-0000" in page.text


def test_a_page_asks_for_nothing_outside_itself():
    source = report_page(matched(*plots()), ())
    assert not re.search(r"https?:|url\(|@import", source)
    assert "default-src &#x27;none&#x27;" in source


def test_splits_and_cases_are_named_by_key_or_name_and_not_by_hash():
    page = read(matched(*plots({"lot": list("abcde")}, {"lot": list("ABCDEFG")})))
    (split,) = (row[1:] for row in page.rows if row[0] == "split" and row[1] != "1")
    assert [re.sub(r" \(20\d\d-\d+\)", "", names) for names in split] == ["b", "B, C"]
    assert re.search(r"d \(2020-\d+\) \(previous\)", page.text)
    assert not re.search(r"\bh[0-9a-f]{16}\b", page.text)


def test_a_stack_of_copies_has_figures_that_agree():
    page = read(run(layer([point(0, 0)] * 50, street="Main", number=1, unit=None), address_rule()))
    heads = next(n for n, row in enumerate(page.rows) if "Pairs compared" in row)
    figures = dict(zip(page.rows[heads], page.rows[heads + 1], strict=True))
    assert [figures[f"Records {each}"] for each in ("in", "absorbed", "out")] == ["50", "49", "1"]
    assert "1,225" not in page.text  # the pairs among the copies, which were never compared
