"""A register and a review layer of `079039f` go on working in a match that sets itself up.

Of 20 houses, three shrank. That release made a case of each, and carried them. In the review layer,
the two outlines of B00 were then decided as `separate`. Today's plain run would link all three.
"""

import shutil
from pathlib import Path

import pytest
from registers import violations
from running import run


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(
        Path(__file__).parents[1] / "fixtures" / "079039f_houses", tmp_path / "x"
    )


def update(folder, label, **parameters):
    given = {"REGISTER": folder / "register.gpkg", "CURRENT": folder / "houses_2025.geojson"}
    return run(
        "updateregister",
        **given,
        TO_VINTAGE=label,
        ON_OPEN_CASES="carry",
        COMMIT=True,
        **parameters,
    )


def events(results):
    return {row["code"]: row["event"] for row in results.table("OUTPUT").rows()}


def test_repeating_the_commit_gives_its_result_and_changes_nothing(folder):
    before = (folder / "register.gpkg").read_bytes()
    found = update(folder, "2025")
    counts = {name[:-6]: count for name, count in found.items() if "_COUNT" in name and count}
    assert counts == {
        "RETAINED": 15,
        "SPLIT": 1,
        "CREATED": 1,
        "RETIRED": 1,
        "AMBIGUOUS": 3,
        "REVIEW": 3,
        "OUTLIVED": 1,
    }
    assert (folder / "register.gpkg").read_bytes() == before


def test_its_decision_settles_a_carried_case_in_the_next_commit(folder):
    found = update(folder, "2026", DECISIONS=folder / "review.gpkg")
    assert (events(found)["B00"], found["RETIRED_COUNT"], found["COMMITTED_COUNT"]) == (
        "created",
        1,
        1,
    )
    assert not violations(folder / "register.gpkg")


def test_its_decision_binds_where_the_plain_run_raises_no_case(folder):
    given = {"PREVIOUS": folder / "houses_2024.geojson", "CURRENT": folder / "houses_2025.geojson"}
    given |= {"FROM_VINTAGE": "2024", "TO_VINTAGE": "2025"}
    assert events(run("matchvintages", **given))["B00"] == "changed"
    found = events(run("matchvintages", **given, DECISIONS=folder / "review.gpkg"))
    assert (found["B00"], found["B01"]) == ("created", "changed")
