"""The plugin in the real QGIS window: the ways into the panel, unloading and reloading."""

import json
from pathlib import Path

import pytest
from window import in_window

from feature_identity.tools.screenshots import window_command


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("window")
    support = Path(__file__).parents[2] / "support"
    command = window_command(folder, support / "window_steps.py")
    in_window(command, folder, SEEN=f"{folder}/seen.json", SUPPORT=str(support))
    found = json.loads((folder / "seen.json").read_text())
    assert found["errors"] == []
    return found


def test_a_run_invites_to_review_and_s_decides_instead_of_snapping(seen):
    assert (seen["left"], seen["snapping"]) == ("1 of 3 left", False)


def test_running_again_shows_the_new_result_and_hides_the_old(seen):
    assert seen["groups"] == {"Duplicates: flats": False, "Duplicates: flats (2)": True}
    assert seen["listed_after_run"] == 1


def test_the_dialog_opens_with_the_parameters_and_the_decisions(seen):
    assert seen["dialog"] == [1, True]


def test_unloading_leaves_nothing_behind_and_the_plugin_loads_again(seen):
    assert seen["unloaded"] == seen["bare"]
    assert seen["modules_left"] == []
    assert seen["left_after_reload"] == "3 of 3 left"
