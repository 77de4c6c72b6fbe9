"""What the cells and rows of a table mean, as statistics offices publish them."""

import pytest
from pytest import approx
from tables import point, shuffled, table
from zones import build, by_code, move, strips

from feature_identity.core.crosswalk.rekey import RekeyOptions, rekey_table
from feature_identity.core.data.errors import FeatureIdentityError

pytestmark = pytest.mark.usefixtures("warnings_given")
N = {"sum_fields": ["n"]}
CODES = list("abcdefgh")
SAME = table(predecessor_id=CODES, successor_id=CODES)
JOINED = table(predecessor_id=list("abb"), successor_id=list("xxy"), weight=[1, 0.25, 0.75])


def read(cells, others=None, **options):
    rows = table(code=CODES[: len(cells)], n=cells, **(others or {}))
    return move(rows, SAME, **N, **options).moved["n"].tolist()


def refusal(work, *arguments, **options):
    with pytest.raises(FeatureIdentityError) as raised:
        work(*arguments, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    "mark", ["-", "(X)", "NA", ":", ": c", ".", "...", "#N/A", "x", "[c]", "\u2013"]
)
def test_an_offices_mark_for_no_figure_is_blank_and_not_complete(mark):
    moved = move(table(code=["a", "b"], n=[mark, "7"]), SAME, **N).moved
    assert by_code(moved, "n", "complete") == {"a": (None, False), "b": (7, True)}


def test_all_the_bad_cells_are_in_one_refusal_and_can_be_declared_blank():
    rows = table(
        code=list("abc"), n=["250,000+", "<5", "12"], m=["1", "2", "about 9"], k=[-99, 40, 60]
    )
    said = refusal(move, rows, SAME, sum_fields=["n", "m", "k"])
    assert all(f'"{cell}"' in said for cell in ["250,000+", "<5", "about 9", "-99"])
    missing = "250,000+; <5, about 9,-99"
    moved = move(rows, SAME, sum_fields=["n", "m", "k"], missing_values=missing).moved
    assert by_code(moved, "n", "m", "k") == {
        "a": (None, 1, None),
        "b": (None, 2, 40),
        "c": (12, None, 60),
    }


@pytest.mark.parametrize(
    ("cells", "figures"),
    [
        ([52000, -666666666, 61000], [52000, None, 61000]),
        ([-12, -9999, 40], [-12, None, 40]),
        (["-9999.0", "3"], [None, 3]),
        ([-3.4028234663852886e38, 1.5], [None, 1.5]),
        ([-8500, -9999, 40], [-8500, -9999, 40]),
        ([-1, -99, -120, 300], [-1, -99, -120, 300]),
        ([-1, 0, 2], [-1, 0, 2]),
    ],
)
def test_a_code_for_no_data_is_blank_and_a_loss_is_a_figure(cells, figures):
    assert read(cells) == figures


@pytest.mark.parametrize("cells", [[-1, 1200, 3400], [-999, -12, 40], [99999, 120, 340]])
def test_a_number_that_may_be_a_code_is_refused_until_it_is_declared(cells):
    assert "MISSING_VALUES" in refusal(read, cells)
    assert read(cells, missing_values=[cells[0]]) == [None, *cells[1:]]
    assert read(cells, missing_values="none") == cells


def test_a_short_code_that_repeats_among_small_counts_is_refused():
    assert "MISSING_VALUES" in refusal(read, [-9, -9, -9, 5, 7])


def test_the_decimal_mark_comes_from_the_column_then_the_setting_then_the_table():
    german = ["1.250", "2.400"]
    assert "DECIMAL_MARK" in refusal(read, german)
    assert read(german, decimal_mark="comma") == [1250, 2400]
    assert read(german, decimal_mark="point") == [1.25, 2.4]
    assert read(german, {"area": ["12,5", "3,75"]}) == [1250, 2400]
    assert "DECIMAL_MARK" in refusal(read, german, {"area": ["12,5", "3"], "lat": ["52.52", "51"]})
    assert read(["1.250", "2.5"], decimal_mark="comma") == [1.25, 2.5]
    assert read(["980", "1,250", "2,401", "3,117", "9,005", "1,002"])[:2] == [980, 1250]


def test_a_sign_that_a_whole_column_is_shown_with_is_dropped():
    assert read(["12,5 %", "7 %", "-"]) == [12.5, 7, None]
    assert read(["$1,250.50", "-$3.00"]) == [1250.5, -3]


@pytest.mark.parametrize(
    ("own", "known"),
    [
        ("1400000US36005000100", "36005000100"),
        ("36005000100", "1400000US36005000100"),
        (1001020100, "1400000US01001020100"),
        ("E01000001 : City of London 001A", "E01000001"),
        ("01001  Flensburg, Stadt", "01001"),
    ],
)
def test_a_code_is_found_without_its_prefix_or_name(own, known):
    crosswalk = table(predecessor_id=[known], successor_id=["x"])
    assert by_code(move(table(code=[own], n=[5]), crosswalk, **N).moved, "n") == {"x": 5}


@pytest.mark.parametrize("work", ["move", "rekey"])
def test_a_wrong_field_that_shares_a_code_by_chance_is_refused(work):
    codes = ["7", *(f"A{number}" for number in range(20))]
    crosswalk = table(predecessor_id=codes, successor_id=codes)
    rows = table(code=list(range(21)), zone=codes, n=[1] * 21)
    jobs = {
        "move": lambda: move(rows, crosswalk, **N),
        "rekey": lambda: rekey_table(rows, crosswalk, RekeyOptions("code")),
    }
    assert "set ID_FIELD to zone" in refusal(jobs[work])


def test_parcel_12_a_is_not_parcel_12():
    crosswalk = table(predecessor_id=["12"], successor_id=["x"])
    assert "CODES_NOT_FOUND" in refusal(move, table(code=["12 A"], n=[5]), crosswalk, **N)


def test_repeated_rows_are_refused_with_the_fields_that_tell_them_apart():
    sexes, years = ["Total", "Male", "Female"] * 4, ([2020] * 3 + [2021] * 3) * 2
    rows = table(code=["a"] * 6 + ["b"] * 6, row=list(range(12)), sex=sexes, year=years, n=[2] * 12)
    assert '"year" ("2020", "2021") and "sex" ("Female"' in refusal(move, rows, SAME, **N)
    assert 'differ in "sex"' in refusal(move, rows, SAME, group_fields=["year"], **N)
    assert len(move(rows, SAME, group_fields=["year", "sex"], **N).moved) == 12
    assert by_code(move(rows, SAME, add_repeated=True, **N).moved, "n") == {"a": 12, "b": 12}


def test_a_table_in_which_no_field_has_a_role_is_refused_with_the_way_on():
    said = refusal(move, table(code=["a"], name=["A"], people=["12"], area=[1.5]), SAME)
    assert 'hold numbers are "people", "area"' in said
    assert "rekeytable" in refusal(move, table(code=["a", "a"], visit=["fine", "closed"]), SAME)


def test_a_rate_of_joined_zones_needs_a_weight_and_takes_the_crosswalks_amount():
    old, new = strips({"rate": [10, 50]}, a=(0, 50), b=(50, 100)), strips(m=(0, 100))
    rate = {"mean_fields": ["rate"]}
    assert "MEAN_WEIGHT_FIELD" in refusal(move, old, build(old, new)["CROSSWALK"], **rate)
    homes = table([point(10, 50), point(60, 50)], people=[900, 100])
    crosswalk = build(old, new, homes, weight_field="people")["CROSSWALK"]
    assert by_code(move(old, crosswalk, **rate).moved, "rate") == {"m": approx(14)}
    assert by_code(move(old, crosswalk, means_by_area=True, **rate).moved, "rate") == {"m": 30}
    split = build(old, strips(x=(0, 20), y=(20, 50), z=(50, 100)))["CROSSWALK"]
    assert by_code(move(old, split, **rate).moved, "rate") == {"x": 10, "y": 10, "z": 50}


def test_a_rate_that_the_weights_leave_out_makes_its_new_zone_incomplete():
    old = strips({"rate": [10, 50, 7]}, a=(0, 50), b=(50, 100), c=(100, 150))
    crosswalk = build(old, strips(m=(0, 100), n=(100, 150)), table([point(10, 50)]))["CROSSWALK"]
    moved = move(old, crosswalk, mean_fields=["rate"]).moved
    assert by_code(moved, "rate", "complete") == {"m": (approx(10), False), "n": (7, True)}


def test_without_areas_a_category_is_given_only_where_the_old_zones_agree():
    def moved(*uses):
        result = move(table(code=["a", "b"], use=list(uses)), JOINED, category_fields=["use"])
        return by_code(result.moved, "use", "complete")

    assert moved("farm", "town") == {"x": (None, False), "y": ("town", True)}
    assert moved("town", "town")["x"] == ("town", True)


def test_a_region_is_not_moved_together_with_its_districts():
    spans = {"all": (0, 200), "west": (0, 100), "a": (0, 40), "b": (40, 100), "east": (100, 200)}
    old = strips({"n": [15, 7, 3, 4, 8]}, **spans)
    crosswalk = build(old, strips(x=(0, 999)))["CROSSWALK"]
    assert crosswalk["part_of"].tolist() == ["west", None, "west", "all", "all"]
    assert '"all", and also for the zones that make it up: "east", "west"' in refusal(
        move, old, crosswalk, **N
    )
    assert '"a", "b"' in refusal(move, table(code=["all", "a", "b"], n=[15, 3, 4]), crosswalk, **N)
    one_level = table(code=["a", "b", "east"], n=[3, 4, 8])
    assert by_code(move(one_level, crosswalk, **N).moved, "n") == {"x": 15}
    assert by_code(move(old, crosswalk, add_repeated=True, **N).moved, "n") == {"x": 37}


def test_flats_on_one_plot_and_a_zone_inside_another_are_added_up():
    old = strips({"n": [1, 2, 4, 8]}, a=(0, 100), b=(0, 100), c=(10, 20), d=(30, 40))
    crosswalk = build(old, strips(x=(0, 100)))["CROSSWALK"]
    assert by_code(move(old, crosswalk, **N).moved, "n") == {"x": 15}


def test_each_mean_may_have_a_weight_of_its_own():
    rows = table(code=["a", "b"], age=[30, 60], rent=[5, 9], people=[2, 4], homes=[1, 12])
    means = {"mean_fields": ["age", "rent"]}
    moved = move(rows, JOINED, mean_weight_field=["people", "homes"], **means).moved
    assert by_code(moved, "age", "rent")["x"] == approx((40, 8))
    assert "one for each" in refusal(move, rows, JOINED, mean_weight_field=["people"] * 3, **means)


@pytest.mark.parametrize(
    ("margins", "result"),
    [([300, 400], 316.228), (["±300", "+/-400"], 316.228), ([-555555555, 400], 100)],
)
def test_margins_of_error_add_up_as_squares(margins, result):
    moved = move(
        table(code=["a", "b"], n=[1000, 2000], e=margins), JOINED, margin_fields=["e"], **N
    ).moved
    assert by_code(moved, "n", "e") == {"x": approx((1500, result)), "y": (1500, 300)}


@pytest.mark.parametrize("unknown", [None, -4])
def test_a_margin_is_unknown_if_one_that_goes_into_it_is(unknown):
    rows = table(code=["a", "b"], n=[1000, 2000], e=[unknown, 400])
    moved = move(rows, JOINED, margin_fields=["e"], **N).moved
    assert by_code(moved, "e", "complete") == {"x": (None, False), "y": (300, True)}
    assert "same order" in refusal(move, rows, JOINED, margin_fields=["e"], mean_fields=["n"])


def test_the_sources_own_codes_are_followed_where_only_they_fit():
    def moved(keys, target=None, **options):
        ends = {"predecessor_id": ["P1", "P2"], "successor_id": ["P3", "P4"]}
        crosswalk = table(**ends, predecessor_key=["01", "02"], successor_key=keys)
        rows = table(code=[1, 2], n=[5, 7])
        return by_code(move(rows, crosswalk, target, **N, **options).moved, "n")

    by_identifier = {"P3": 5, "P4": 7}
    assert moved(["x", "y"]) == {"x": 5, "y": 7}
    assert moved(["x", "x"]) == moved(["x", None]) == by_identifier
    assert moved(["x", "y"], from_field="predecessor_key") == by_identifier
    target = strips(P3=(0, 1), P4=(1, 2))
    assert moved(["x", "y"], target, target_id_field="code") == by_identifier


YEARS = table(
    from_vintage=["2013"] * 3 + ["2018"] * 2,
    to_vintage=["2018"] * 5,
    predecessor_id=list("abcac"),
    successor_id=list("aacac"),
)


@pytest.mark.parametrize("seed", range(2))
def test_each_year_is_moved_from_its_own_boundaries(seed):
    rows = table(code=list("abcacb"), year=[2013] * 3 + [2018] * 3, n=[1, 2, 4, 10, 20, 7])
    applied = move(shuffled(rows, seed), shuffled(YEARS, seed), vintage_field="year", **N)
    assert [tuple(row.values()) for row in applied.moved.rows()] == [
        ("a", 2013, 3, 2, True),
        ("a", 2018, 10, 1, True),
        ("c", 2013, 4, 1, True),
        ("c", 2018, 20, 1, True),
    ]
    assert by_code(applied.unresolved, "year", "n") == {"b": (2018, 7)}


def test_a_series_that_does_not_fit_the_crosswalk_is_refused_with_the_cause():
    rows = table(code=["a", "a"], year=[2013, 2018], later=[2013, 2015], n=[1, 2])
    assert 'VINTAGE_FIELD, such as "year"' in refusal(move, rows, YEARS, **N)
    assert '"2015", but' in refusal(move, rows, YEARS, vintage_field="later", **N)
    assert "use GROUP_FIELDS" in refusal(move, rows, SAME, vintage_field="year", **N)
