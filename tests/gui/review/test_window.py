"""The plugin in the real QGIS window. `window_flows.py` does what a person would do."""

import json
import re
from datetime import datetime, timedelta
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


def on_public_data(seen, flow):
    if flow not in seen:
        pytest.skip("the public data sets are not here")
    return seen[flow]


def test_a_run_invites_to_review_and_s_decides_instead_of_snapping(seen):
    assert (seen["left"], seen["snapping"]) == ("1 of 3 left", False)


def test_opening_the_panel_beside_the_toolbox_leaves_the_window_its_height(seen):
    assert seen["heights"] == [700, 700]


def test_running_again_shows_the_new_result_in_place_of_the_old(seen):
    assert seen["groups"] == {"Duplicates: flats": True}
    assert seen["listed_after_run"] == 1


def test_the_dialog_opens_with_the_parameters_and_the_decisions(seen):
    assert seen["dialog"] == [1, True]


def test_unloading_leaves_nothing_behind_and_the_plugin_loads_again(seen):
    assert seen["unloaded"] == seen["bare"]
    assert seen["modules_left"] == []
    assert seen["left_after_reload"] == "3 of 3 left"


def test_an_untouched_dialog_leads_to_a_preset_and_loads_no_empty_layer(seen):
    found = seen["first_run"]
    assert '<a href="0">addresses</a>' in found["advice"]
    assert found["loaded"] == ["OUTPUT", "REPORT"]
    assert "choose a preset" in found["message"][0]


def test_a_preset_shows_its_values_and_guesses_its_fields(seen):
    found = seen["first_run"]
    assert found["values"].endswith("stay apart. It looks as far as 10 m.")
    guessed = {role: field for role, field in found["guess"].items() if field}
    assert guessed == {
        "house_number": "ADDR_NUM",
        "street_name": "ST_NAME",
        "unit_designator": "UNIT_NUM",
    }
    assert found["with_preset"] == ["Of 4 records, 3 kept and 1 absorbed.", "Save…", "Open Report"]


def test_the_dry_run_and_the_report_open_as_pages(seen):
    words, layers_loaded = seen["first_run"]["dry_run"]
    assert ("absorb 1 record and open 0 cases" in words, layers_loaded) == (True, 0)
    assert seen["first_run"]["pages"] == [True, True]


def test_the_dry_runs_button_brings_no_hidden_button_with_it(seen):
    assert "Dry Run" in seen["first_run"]["buttons"]
    assert "Change Parameters" not in seen["first_run"]["buttons"]


def test_a_merge_is_undone_from_a_result_with_no_cases(seen):
    assert seen["first_run"]["after_undoing_the_merge"] == 4


def test_a_message_names_a_setting_by_its_label(seen):
    assert "“Score that asks for review”" in seen["labels"]
    assert "REVIEW_SCORE" not in seen["labels"]


def test_the_panel_fits_a_small_screen_and_says_what_each_answer_will_do(seen):
    found = seen["reviewing"]
    assert found["message"][1:] == ["Review Cases", "Save…", "Open Report"]
    assert (found["height"], found["evidence"]) == (768, ["60% in B", "100% in A"])
    assert found["share_of_height"] > 0.9
    assert found["outcomes"] == {
        "Accept": "B keeps A's identifier. Why: A and B mostly overlap.",
        "Link": "B keeps A's identifier",
        "Separate": "A retires; B gets a new identifier",
    }


def test_alike_cases_are_decided_at_once_and_undone_at_once(seen):
    found = seen["reviewing"]
    assert found["alike"].startswith("8 open cases")
    assert (found["left"], found["listed"]) == (["1 of 9 left", "9 of 9 left"], ["(2→3)"])


def test_members_are_picked_on_the_map_and_an_outsider_joins_the_event(seen):
    found = seen["reviewing"]
    assert (found["under_the_pointer"], found["members"]) == (["A previous", "E current"], 6)
    assert found["events"] == ["changed", "ambiguous", "reorganized", "reorganized"]


def test_a_decision_has_the_users_name_and_the_time(seen):
    reviewer, time = seen["reviewing"]["signed"]
    assert reviewer
    assert datetime.strptime(time, "%Y-%m-%dT%H:%M:%S%z").utcoffset() == timedelta(0)


def test_a_record_is_absorbed_by_the_reference_record_that_is_chosen(seen):
    found = seen["with_a_reference"]
    assert "absorb 1 record and open 1 case" in found["dry_run"]
    assert found["message"] == "1 case to review. Of 3 records, 2 new and 1 absorbed."
    assert found["both"].startswith("Not possible")
    assert found["one"] == "C is absorbed by B, which is already held; A stays as it is"
    assert found["absorbed"] == {"Rose Cafe": "h1", "Corner Bakery": "h3"}


def test_a_new_register_is_no_temporary_file_and_is_remembered(seen):
    assert (seen["commit"]["default"], seen["commit"]["remembered"]) == (True, True)


def test_a_commit_shows_the_filter_and_what_it_retires_and_waits_for_a_yes(seen):
    found = seen["commit"]
    start, *commits = found["asked"]
    assert "filter" in start
    assert "set “Retire the features that a filter leaves out”" in found["refusal"]
    # From the dialog, from a model that is given an unfiltered layer, and from the message bar.
    assert ["filter id <> 'r': 1 row left out" in each for each in commits] == [True, False, True]
    assert all("To be retired: 1\nTo be minted: 0" in each for each in commits)
    assert not found["made_after_no"]
    assert found["after_no"][:3] == [True, "Not committed. 3 retained, 1 retired.", "Commit…"]
    assert found["model_after_no"] == [True, True]
    assert found["after_yes"] == "Committed. 3 retained, 1 retired."


def test_a_script_in_the_window_commits_unasked(seen):
    assert seen["commit"]["script"] == 1


def test_a_dialog_like_that_of_qgis_4_still_asks_before_a_commit_and_has_its_dry_run(seen):
    found = seen["as_in_qgis_4"]
    assert ["Commit the vintage 2024" in question for question in found["asked"]] == [True, True]
    assert found["unchanged"]
    assert "absorb 1 record and open 3 cases" in found["dry_run"]


def test_dialogs_open_on_two_vintages_with_their_years_and_on_a_field_of_codes(seen):
    assert seen["first_values"] == {
        "match": ["tracts_2017", "2017", "tracts_2021", "2021"],
        "another_layer": ["tracts_2010", "2010", "tracts_2021", "now"],
        "codes": ["tracts_2017", "GEOID", "GEOID"],
    }


def test_two_layers_become_a_reviewed_match_with_nothing_typed(seen):
    assert seen["two_layers_to_a_match"] == {
        "buttons": ["Review Cases", "Save…", "Open Report"],
        "codes": [],
        "kept": True,
        "said": "The job ran again. Open cases: 0.",
        "listed": "Vintages: plots_2024, 2023 → 2024 / Review cases",
    }


def test_figures_reach_the_new_zones_with_only_the_figure_chosen(seen):
    found = seen["a_table_to_a_map"]
    figures, layers, *message = found["own"]
    assert (figures, layers) == (pytest.approx({"N1": 60, "N2": 30}), ["OUTPUT"])
    assert message[:3] == ["The result has 2 rows.", "Save…", "Open Report"]
    figures, layers, *message = found["published"]
    assert (figures, layers) == (pytest.approx({"N1": 200, "N2": 100}), ["OUTPUT", "UNRESOLVED"])
    assert message[0] == "1 row unresolved. The result has 2 rows."
    assert found["page"]


def test_a_batch_needs_no_outputs_and_yes_to_all_holds_until_a_row_fails(seen):
    found = seen["batch_of_commits"]
    assert [question.split()[3] for question in found["asked"]] == ["2021", "2024"]
    assert found["listed"] == ["2020", "2021", "2022"]
    assert found["extracted"] == "lots 2021"


def test_reruns_are_in_the_history_and_leave_only_what_a_person_worked_on(seen):
    found = seen["keeping_results"]
    title = "Vintages: kept_new, 2023 → 2024"
    assert found["groups"].keys() == {title, f"{title} (earlier)"}
    assert (found["groups"][f"{title} (earlier)"], found["history"]) == (1, [True, True])


def test_a_result_is_saved_whole_and_an_unsaved_one_reopens_without_counts(seen):
    found = seen["keeping_results"]
    assert found["saved"] == {
        "OUTPUT": ["all.gpkg|layername=output", 5, "EPSG:25832"],
        "CROSSWALK": ["all.gpkg|layername=crosswalk", 6, ""],
    }
    assert found["legends"] == [
        ["Reorganized (5 features)", "Changed (1)"],
        ["Ambiguous: to review"],
    ]
    assert "temporary results are empty" in found["notice"]
    assert found["next_run"].startswith("all_run")


def test_carried_cases_are_committed_open_and_settled_with_the_next_vintage(seen):
    found = seen["carrying"]
    assert "Commit…" in found["proposed"]
    assert "Cases that nobody has decided: 2" in found["asked"]
    assert found["committed"] == "Committed. 2 cases carried. 1 retained."
    assert "apply to the next" in found["next"]
    assert found["settled"] == "Not committed. 1 retained, 2 changed, 1 annexed, 2 detached."


def test_after_a_model_the_decisions_apply_whether_or_not_its_first_result_was_loaded(seen):
    assert seen["after_a_model"] == ["The job ran again. Open cases: 0."] * 2


def test_the_panel_picks_up_a_review_layer_that_is_loaded(seen):
    assert seen["picking_up"] == "3 of 3 left"


def test_the_model_designer_has_the_table_of_votes(seen):
    assert seen["designer"] == 2


def test_san_francisco_takes_only_the_layer_and_the_preset(seen):
    assert on_public_data(seen, "san_francisco") == [4767, True]


def test_small_redraws_fade_and_the_letters_of_a_large_case_lie_on_their_members(seen):
    found = on_public_data(seen, "parcels")
    legend = re.fullmatch(
        r"Changed \((.+)\) Changed by under 5% \((.+)\)", " ".join(found["legend"][-2:])
    )
    plain, faded = (int(count.replace(",", "")) for count in legend.groups())
    assert f"{plain + faded:,} changed" in found["message"]
    assert faded > 10 * plain > 0
    assert found["stray_letters"] == [31, 0]


@pytest.mark.parametrize(("flow", "code", "most"), [("parcels", "ML", 14), ("streets", "ID", 15)])
def test_cambridges_cases_take_few_keys(seen, flow, code, most):
    found = on_public_data(seen, flow)
    assert found["code"] == [code]
    assert 0 < found["keys"] <= most


def test_a_folder_of_years_leads_to_a_features_history_with_no_setting(seen):
    found = seen["folder_of_years"]
    assert found["layers"] == ["History", "plots 2022"]
    assert found["steps"] == [2020, 2021, 2022]
    assert found["size"] == [1366, 768]
    assert found["page"][1] == "2021 2020-000001 was split."
    assert found["page"][-1] == "use: a → b"
