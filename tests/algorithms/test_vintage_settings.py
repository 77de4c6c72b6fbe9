"""Presets and rules files as parameters, and what a register remembers of them."""

import json

import numpy as np
import pytest
import shapely
from matching import old
from qgis.core import QgsProcessingException
from registers import create, opened, update, violations
from running import TEMPORARY, memory_layer, run
from tables import ORIGIN, line, point, table

from feature_identity.core.vintage.settings.options import RANGES
from feature_identity.core.vintage.settings.rules import stored_options


def street(y):
    return [line((0, y), (100, y))]


def poles(year):
    """Sixty poles, 200 m apart. Each year every other one moves 30 m, in its own direction."""
    numbers = np.arange(60)
    moves = 30 * (year - 2020) * (numbers % 2) * np.exp(1j * numbers)
    xy = np.column_stack(np.divmod(numbers, 8)) * 200 + np.c_[moves.real, moves.imag] + ORIGIN
    return table(shapely.points(xy), tag=[f"T{n}" for n in numbers])


def match(previous, current, **parameters):
    layers = {"PREVIOUS": memory_layer(previous), "CURRENT": memory_layer(current)}
    years = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2"}
    return run("matchvintages", **layers, **years, REPORT=TEMPORARY, **parameters)


def report(results):
    return results.table("REPORT").rows()[0]


@pytest.mark.parametrize(
    ("preset", "cases"), [("roads", 0), (4, 0), ("none", 1), (None, 0), ("auto", 0)]
)
def test_a_preset_goes_by_its_name_or_its_position(preset, cases):
    assert match(old(street(0)), table(street(3)), PRESET=preset)["REVIEW_COUNT"] == cases


def test_saved_rules_repeat_the_run_and_give_way_to_a_parameter(tmp_path):
    layers = old([point(0, 0)], label=["Mill"]), table([point(300, 0)], label=["MILL"])
    rules = tmp_path / "stops.yaml"
    settings = {"PRESET": "assets", "MATCH_FIELDS": "label", "SEARCH_DISTANCE": 500}
    first = match(*layers, **settings, PREVIOUS_ID_FIELD="id", RULES_OUTPUT=rules)
    again = match(*layers, RULES=rules)
    assert (again["CHANGED_COUNT"], report(again)["run_id"]) == (1, report(first)["run_id"])
    assert match(*layers, RULES=rules, SEARCH_DISTANCE=100)["REVIEW_COUNT"] == 1


@pytest.mark.parametrize("name", ["ALLOW_OFFSET", "REMOVE_OFFSET", "CODE_CONTINUES"])
@pytest.mark.parametrize(("given", "in_effect"), [(False, False), ("no", False), (None, True)])
def test_a_switch_that_is_off_wins_though_every_parameter_is_passed(
    tmp_path, name, given, in_effect
):
    rules = tmp_path / "rules.yaml"
    rules.write_text(f"{name.lower()}: true")
    empty = dict.fromkeys(map(str.upper, RANGES))
    found = report(match(old(street(0)), table(street(0)), RULES=rules, **empty, **{name: given}))
    assert json.loads(found["parameters"])[name] is in_effect


def test_a_faulty_rules_file_is_refused_with_its_line(tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("preset: roads\nmatch_distanse: 5\n")
    with pytest.raises(QgsProcessingException, match=r"(?s)RULE_INVALID.*line 2.*match_distance"):
        match(old(street(0)), table(street(3)), RULES=rules)


def test_the_web_page_names_each_cause_and_its_setting(tmp_path):
    page = tmp_path / "page.html"
    match(old(street(0)), table(street(3)), PRESET="none", HTML_REPORT=page)
    assert "PRESET=roads; or a larger MATCH_DISTANCE" in page.read_text("utf-8")


def test_a_register_remembers_its_rules_until_a_preset_is_chosen(tmp_path):
    path = tmp_path / "register.gpkg"
    create(path, table(street(0)))
    assert (
        update(path, table(street(3)), "2021", PRESET="roads", MATCH_DISTANCE=4)["RETAINED_COUNT"]
        == 1
    )
    assert update(path, table(street(6)), "2022")["RETAINED_COUNT"] == 1
    assert update(path, table(street(6)), "2022")["COMMITTED_COUNT"] == 0
    update(path, table(street(6)), "2023", PRESET="auto")
    assert update(path, table(street(9)), "2024", COMMIT=False)["CHANGED_COUNT"] == 1
    assert not violations(path)


def test_the_plain_run_says_what_it_found_and_repeats_from_its_rules(tmp_path):
    page, rules = tmp_path / "page.html", tmp_path / "rules.yaml"
    first = match(poles(2020), poles(2021), HTML_REPORT=page, RULES_OUTPUT=rules)
    assert (first["RETAINED_COUNT"], first["CHANGED_COUNT"]) == (30, 30)
    said = "Many points moved, so they are sought within 30 m."
    assert said in report(first)["findings"]
    assert said in page.read_text("utf-8")
    again = report(match(poles(2020), poles(2021), RULES=rules))
    assert (again["run_id"], again["findings"]) == (report(first)["run_id"], None)


def test_a_register_records_what_was_worked_out_and_works_it_out_afresh(tmp_path):
    path = tmp_path / "register.gpkg"
    create(path, poles(2020))
    assert update(path, poles(2021), "2021")["CHANGED_COUNT"] == 30
    assert update(path, poles(2021), "2021")["COMMITTED_COUNT"] == 0
    assert update(path, poles(2021), "2022")["RETAINED_COUNT"] == 60
    with opened(path) as history:
        used = [stored_options(vintage.report) for vintage in history.vintages[1:]]
    assert [(each.current_key_fields, each.match_distance) for each in used] == [
        (("tag",), 30),
        (("tag",), 2),
    ]
    assert not violations(path)
