import random

import pytest
from tables import shuffled, table

from feature_identity.core.crosswalk import job
from feature_identity.core.data.errors import FeatureIdentityError

NAMES = ("predecessor_id", "successor_id", "event", "weight", "new_to_old")
LINKS = [
    ("a", "a", "retained", 1.0, 1.0),
    ("b", "b1", "split", 0.2, 1.0),
    ("b", "b2", "split", 0.5, 1.0),
    ("b", "", "retired", 0.3, None),
    ("c", "m", "merged", 1.0, 0.25),
    ("d", "m", "merged", 1.0, 0.75),
    ("e", "", "retired", None, None),
    ("f", None, "ambiguous", None, 0.6),
    ("f", None, "ambiguous", None, 0.7),
    ("", "n", "created", None, None),
]
pytestmark = pytest.mark.usefixtures("warnings_given")


def apply_crosswalk(rows, id_field, links, sums=(), means=()):
    options = job.ApplyOptions(id_field, sums, means, add_repeated=True, means_by_area=True)
    return job.apply_crosswalk(rows, links, options)


def crosswalk(links=LINKS):
    return table(**dict(zip(NAMES, map(list, zip(*links, strict=True)), strict=False)))


def moved(rows, links=LINKS, sums=("n",), means=()):
    result = apply_crosswalk(rows, "id", crosswalk(links), sums, means).moved
    return dict(zip(result["id"].tolist(), result["n"].tolist(), strict=True))


def test_sums_are_shared_out_and_the_rest_is_set_aside_with_its_reason():
    rows = table(id=[*"abcdef", "z", None], n=[1, 100, 10, 20, 5, 6, 7, 8], town=list("ABCDEFGH"))
    applied = apply_crosswalk(rows, "id", crosswalk(), ["n"])
    assert [tuple(row.values()) for row in applied.moved.rows()] == [
        ("a", 1, "A", 1, True),
        ("b1", 20, None, 1, True),
        ("b2", 50, None, 1, True),
        ("m", 30, None, 2, True),
    ]
    assert [tuple(row.values()) for row in applied.unresolved.rows()] == [
        ("b", 30, "B", "retired", 0.3),
        ("e", 5, "E", "retired", 1),
        ("f", 6, "F", "ambiguous", 1),
        ("z", 7, "G", "unknown", 1),
        (None, 8, "H", "unknown", 1),
    ]


def test_a_mean_counts_each_predecessor_by_its_shared_area_not_by_its_rows():
    rows = table(id=list("cccdb"), n=[10, 30, None, 100, 0.1])
    assert moved(rows, sums=(), means=["n"]) == {"m": pytest.approx(80), "b1": 0.1, "b2": 0.1}


def test_an_absorbed_duplicate_does_not_outweigh_the_ground_in_a_mean():
    links = [*LINKS, ("copy of c", "m", "absorbed", 1.0, None)]
    rows = table(id=["c", "copy of c", "d"], n=[20, 20, 100])
    assert moved(rows, links, sums=(), means=["n"]) == {"m": pytest.approx(80)}
    assert moved(rows.take(slice(1, 2)), links, sums=(), means=["n"]) == {"m": 20}


def test_a_blank_is_no_zero_and_a_missing_predecessor_shows():
    applied = apply_crosswalk(table(id=["a", "c"], n=[None, 4]), "id", crosswalk(), ["n"]).moved
    assert (applied["n"].tolist(), applied["complete"].tolist()) == ([None, 4], [False, False])


def test_a_table_that_nothing_fits_is_refused_with_a_code_of_each_side():
    with pytest.raises(FeatureIdentityError, match=r'CODES_NOT_FOUND.*as "FR-a".*as "a"'):
        apply_crosswalk(table(id=["FR-a"], n=[4], o=["x"]), "id", crosswalk(), [], ["n"])


@pytest.mark.parametrize("seed", range(5))
def test_totals_hold_and_row_order_does_not_matter(seed):
    pick = random.Random(seed)
    rows = table(id=pick.choices("abcdefz", k=200), n=[pick.uniform(-9, 99) for _ in range(200)])
    applied = apply_crosswalk(rows, "id", crosswalk(), ["n"])
    total = applied.moved["n"].values.sum() + applied.unresolved["n"].values.sum()
    assert total == pytest.approx(rows["n"].values.sum())
    again = apply_crosswalk(shuffled(rows, seed), "id", shuffled(crosswalk(), seed), ["n"])
    assert again.moved.rows() == applied.moved.rows()


def test_weights_that_a_spreadsheet_rounded_still_keep_the_total():
    links = [("a", child, "split", 0.33) for child in "xyz"]
    assert sum(moved(table(id=["a"], n=[1000]), links).values()) == pytest.approx(1000)


def test_codes_that_became_numbers_are_matched_with_a_warning(warnings_given):
    links = [("01001", "01001"), ("14002", "14002")]
    assert moved(table(id=[1001.0, 14002.0], n=[1, 2]), links) == {"01001": 1, "14002": 2}
    assert '"1001" with "01001"' in warnings_given[0]
    assert moved(table(id=["1001", "01001"], n=[1, 2]), links) == {"01001": 2}
    assert moved(table(id=[7, 8], n=[1, 2]), [("07", "x"), ("007", "y"), ("8", "z")]) == {"z": 2}
    assert moved(table(id=["12.10", "7.0"], n=[1, 2]), [("12.1", "x"), ("7", "y")]) == {"y": 2}


@pytest.mark.parametrize(
    ("links", "why"),
    [
        ([("01", "x", "split", 0.5)], 'do not add up to 1 for "01"'),
        ([("01", "x"), ("01", "y")], "missing or negative weight"),
        ([("01", "x", "split", 1.5), ("01", "y", "split", -0.5)], "missing or negative weight"),
        ([("01", "x", "split", 0.5)] * 2, "same link twice"),
        ([(1, 2)], 'lost the leading zeros of "01"'),
    ],
)
def test_a_crosswalk_that_would_lose_or_misplace_values_is_refused(links, why):
    with pytest.raises(FeatureIdentityError, match=f"CROSSWALK_INVALID.*{why}"):
        moved(table(id=["01"], n=[1]), links)


def test_several_years_in_one_table_are_refused():
    years = table(predecessor_id=["a", "b"], successor_id=["b", "c"], to_vintage=["1", "2"])
    with pytest.raises(FeatureIdentityError, match="several steps"):
        apply_crosswalk(table(id=["a"]), "id", years)


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1.5", " 2e1 "], 21.5),
        (["1,5", "2,250"], 3.75),
        (["0,250", ""], 0.25),
        (["\u22122,5", "1"], -1.5),
        (["1,000", "2,450.5"], 3450.5),
        (["1.000", "2.450,5"], 3450.5),
        (["1,23,456", "12,000"], 135456),
        (["1\u00a0000", "-2 450,5"], -1450.5),
    ],
)
def test_numbers_as_text(cells, total):
    assert moved(table(id=["a", "a"], n=cells)) == {"a": total}


@pytest.mark.parametrize("cell", ["1,234", "1.2,5", "12 34", "12%", "many", "inf", "1_0"])
def test_text_that_is_not_clearly_a_number_is_refused_with_its_row(cell):
    with pytest.raises(FeatureIdentityError, match=f'NUMBER_INVALID: Row 2 of INPUT has "{cell}"'):
        moved(table(id=["a", "a"], n=["1", cell]))


def test_a_point_that_may_mark_thousands_is_refused_until_the_column_shows_which():
    with pytest.raises(FeatureIdentityError, match="either decimals or thousands"):
        moved(table(id=["a", "a"], n=["1.250", "3"]))
    assert moved(table(id=["a", "a"], n=["1.2500", "3.125"])) == {"a": 4.375}


def test_a_point_in_a_crosswalk_is_decimal():
    assert moved(table(id=["a"], n=[5]), [("a", "a", "retained", "1.000")]) == {"a": 5}


def test_a_field_has_one_role():
    with pytest.raises(FeatureIdentityError, match="PARAMETER_INVALID"):
        moved(table(id=["a"], n=[1]), means=["N"])
