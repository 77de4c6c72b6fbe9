"""What `d94af19` committed stands, also where today's matcher would match it otherwise.

In `d94af19_roads`, a lane moved 3 m, and was retired and created. A street and its path 1.5 m apart
did not change, and were a case, which was decided as `linked`.
"""

import shutil
from pathlib import Path

import pytest
from running import run


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "d94af19_roads", tmp_path / "roads")
    return tmp_path / "roads"


def delivery(folder):
    files = {"CURRENT": folder / "roads_2025.geojson", "DECISIONS": folder / "decisions.csv"}
    return {"TO_VINTAGE": "2025", **files}


def test_repeating_the_commit_changes_nothing(folder):
    register = folder / "register.gpkg"
    before = register.read_bytes()
    found = run("updateregister", REGISTER=register, COMMIT=True, **delivery(folder))
    assert (found["COMMITTED_COUNT"], found["REVIEW_COUNT"], found["RETIRED_COUNT"]) == (0, 0, 1)
    assert register.read_bytes() == before


def test_a_new_match_keeps_the_decision_and_follows_the_lane(folder):
    previous = {"PREVIOUS": folder / "roads_2024.geojson", "FROM_VINTAGE": "2024"}
    found = run("matchvintages", **previous, **delivery(folder))
    assert (found["REORGANIZED_COUNT"], found["REVIEW_COUNT"], found["CHANGED_COUNT"]) == (1, 0, 1)
