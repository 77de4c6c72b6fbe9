"""What a commit stores follows what changed in it, however long cases have been open."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
from carried_street import CARRY, delivery, first_years
from register_files import decided, dump, plots, sql

from feature_identity.core.register.stored_links import crosswalk_to, in_order

GROWING = ("versions", "shapes_1", "attributes_1", "crosswalk", "carried_cases", "closed_cases")


@pytest.fixture
def register(one_register):
    return one_register


def test_nights_without_a_change_store_no_row_and_give_their_whole_crosswalk(register):
    register.create(delivery(2020), id_field="code")
    cases = register.update(delivery(2022), "night 1", **CARRY)["REVIEW"]["case_id"].tolist()
    sizes = [register.count(name) for name in GROWING]
    for label in ("night 2", "night 3"):
        night = register.update(delivery(2022), label, **CARRY)
        assert (night["REVIEW"]["case_id"].tolist(), len(set(cases))) == (cases, 2)
        assert [register.count(name) for name in GROWING] == sizes
        with register.read() as history:
            assert (
                crosswalk_to(history, history.vintages[-1]).rows()
                == in_order(night["CROSSWALK"]).rows()
            )
    assert register.violations() == set()


def test_each_night_with_an_edit_and_a_new_open_case_stores_as_many_rows(register):
    def night(number):
        cuts = [(0, 13, 27, 40) if block < number else (0, 20, 40) for block in range(6)]
        spans = [(900 * n + a, 900 * n + b) for n, cut in enumerate(cuts) for a, b in pairwise(cut)]
        spans = [(-50 * n, 20 - 50 * n) for n in range(1, 21)] + spans
        return plots(*spans, value=[number] + [0] * (len(spans) - 1))

    register.create(night(0))
    sizes = []
    for number in range(1, 6):
        done = register.update(night(number), f"night {number}", on_open_cases="carry")
        assert done.counts["REVIEW_COUNT"] == number
        sizes.append([register.count(name) for name in GROWING])
    first, *later = np.diff(sizes, axis=0).tolist()
    assert (later, register.violations()) == ([first] * 3, set())


def test_a_settled_case_is_closed_and_a_withdrawal_opens_it_again(register):
    register.create(delivery(2020), id_field="code")
    for label in ("night 1", "night 2"):
        review = register.update(delivery(2022), label, **CARRY)["REVIEW"]
    before = dump(register.path)
    register.update(delivery(2022), "night 3", {"decisions": decided(review, "separate")}, **CARRY)
    (own,) = register.family("b").rows()
    assert (own["status"], own["carried_since"], own["settled_in"]) == (
        "retired",
        "night 1",
        "night 3",
    )
    register.withdraw("night 3")
    assert {**dump(register.path), "gpkg_contents": 0} == {**before, "gpkg_contents": 0}
    assert (register.family("b").rows()[0]["settled_in"], register.violations()) == (None, set())


def test_the_neighbour_of_an_open_case_is_changed_when_it_moves_and_only_then(register):
    register.create(plots((0, 100), (200, 220), code=["a", "z"]), id_field="code")
    found = []
    for night, west in enumerate([0, 0, 1e-7, 6, 6]):
        cut = plots((west, 60), (60, 100), (200, 220), code=["a", None, "z"])
        done = register.update(cut, f"night {night}", **CARRY)
        (link,) = (row for row in done["CROSSWALK"].rows() if row["successor_id"] == "a")
        is_shown = "a" in done["CHANGES"]["stable_id"].tolist()
        assert (done["OUTPUT"]["event"].tolist()[0], done.counts["REVIEW_COUNT"]) == (
            link["event"],
            1,
        )
        found.append((done.counts["CHANGED_COUNT"], is_shown, round(link["old_to_new"], 2)))
    assert found == [(1, True, 0.6), (0, False, 1), (0, False, 1), (1, True, 0.9), (0, False, 1)]


def test_the_order_of_the_rows_takes_no_more_room_as_edits_add_up(register):
    spans, values = [(30 * n, 30 * n + 20) for n in range(300)], [0] * 300
    register.create(plots(*spans, value=values))
    for night in range(3):
        values = [value + (n * n % 7 == night) for n, value in enumerate(values)]
        register.update(plots(*spans, value=values), f"night {night}")
    assert len(sql(register.path, 'SELECT DISTINCT "rows" FROM row_orders')) == 1
    assert register.layer().table["value"].tolist() == values


def test_a_register_of_the_last_release_is_read_as_it_was_and_migrates_with_its_cases(
    checkout, register
):
    """`first_years` made the file in release 079039f, which also gave the recorded results."""
    folder = checkout / "tests" / "fixtures" / "079039f"
    recorded = json.loads((folder / "carried.json").read_text())
    shutil.copy(folder / "carried.gpkg", register.path)

    def check_the_past():
        for ends, rows in recorded["crosswalks"].items():
            assert register.compose(*ends.split()).rows() == [pytest.approx(row) for row in rows]
        # That release called "a" changed again each year, which the history sees through.
        rows = register.history(["a", "d"]).rows()
        assert [(row["from_vintage"], row["event"]) for row in rows] == [
            *(("2020", None), ("2021", "changed")),
            *(("2020", None), ("2023", "retained")),
        ]
        assert (register.count("withdrawals"), register.violations()) == (1, set())

    check_the_past()
    assert {name: register.family(name).rows() for name in "abd"} == recorded["traces"]
    assert register.path.read_bytes() == (folder / "carried.gpkg").read_bytes()

    for label in ("2025", "2026"):
        done = register.update(delivery(2024), label, **CARRY)
        assert (done.counts["REVIEW_COUNT"], done.counts["CHANGED_COUNT"]) == (2, 0)
    assert sql(register.path, "SELECT count(*) FROM carried_cases WHERE vintage = '2026'") == [(0,)]
    assert sql(register.path, "SELECT DISTINCT geometry_type_name FROM gpkg_geometry_columns") == [
        ("POLYGON",)
    ]
    check_the_past()

    linked = {"decisions": decided(done["REVIEW"], "separate")}
    register.update(delivery(2024), "2027", linked, **CARRY)
    (own,) = register.family("b").rows()
    assert (own["status"], own["carried_since"], own["settled_in"]) == ("retired", "2022", "2027")
    for label in ("2027", "2026", "2025", "2024"):
        register.withdraw(label)
    assert register.update(delivery(2024), "2024", **CARRY).counts["REVIEW_COUNT"] == 2
    assert (register.trace("b"), register.violations()) == (("live", "b"), set())


def test_the_same_years_give_the_same_lineage_today(checkout, register):
    recorded = json.loads((checkout / "tests/fixtures/079039f/carried.json").read_text())
    first_years(register)
    for ends in ("2020 2024", "2024 2020"):
        assert register.compose(*ends.split()).rows() == recorded["crosswalks"][ends]
