"""Annexed, detached, reinstated and carried features, as every algorithm and display meets them."""

import csv
import json

import pytest
from pages import Page
from qgis.core import QgsProcessingException, QgsProject
from registers import composed, create, links, plots, trace, update, violations
from reviewing import load
from running import memory_layer, run
from tables import table

RULES = "preset: zones\ncode_continues: true\non_open_cases: carry\non_return: reinstate\n"
FIRST = [(0, 60), (60, 100), (200, 300), (400, 460), (460, 520), (600, 640)]
# T annexes V, D is detached from U, A and B are redrawn as three, and R is back.
LAST = [(0, 100), (200, 270), (270, 300), (400, 440), (440, 480), (480, 520), (600, 640)]
DELIVERY = plots(*LAST, code=list("TUDXYZR"))


@pytest.fixture
def given(tmp_path):
    """The parameters of the commit of 2022, to a register that has retired R."""
    path, rules = tmp_path / "register.gpkg", tmp_path / "rules.yaml"
    rules.write_text(RULES)
    create(path, plots(*FIRST, code=list("TVUABR")), KEY_FIELD="code", ID_PATTERN="P{n}")
    update(path, plots(*FIRST[:-1], code=list("TVUAB")), "2021")
    delivery = {"CURRENT": memory_layer(DELIVERY), "TO_VINTAGE": "2022"}
    yield {"REGISTER": path, "RULES": rules, "COMMIT": True, **delivery}
    QgsProject.instance().clear()


def test_the_map_and_the_page_show_each_event(given, tmp_path):
    layers = load("updateregister", **given, HTML_REPORT=tmp_path / "page.html")
    legends = {
        name: {each.label().partition(" ")[0] for each in layers[name].renderer().categories()}
        for name in ("OUTPUT", "CHANGES")
    }
    assert legends["OUTPUT"] == {"Changed", "Detached", "Reinstated", "Ambiguous:"}
    assert legends["CHANGES"] == legends["OUTPUT"] | {"Annexed"}
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    counted = dict.fromkeys(("annexed", "detached", "reinstated", "ambiguous"), "1")
    assert page.plot("What happened") == {"changed": "2", **counted}
    assert "They are carried" in page.text


def test_they_are_traced_moved_extracted_and_published(given, tmp_path):
    path, detached = given["REGISTER"], run("updateregister", **given).table("OUTPUT").rows()[2]
    found = [trace(path, key) for key in "VUAR"]
    assert found == [("retired", "P1"), ("live", "P3"), ("live", "P4"), ("live", "P6")]
    assert violations(path) == set()

    crosswalk = composed(path, "2020", "2022")
    assert links(crosswalk)["P3", detached["stable_id"]] == ("detached", 0.3)
    people = memory_layer(table(id=[f"P{n}" for n in range(1, 7)], people=[90, 10, 50, 1, 2, 3]))
    figures = {"INPUT": people, "ID_FIELD": "id", "SUM_FIELDS": ["people"], "UNRESOLVED": "memory:"}
    moved = run("applycrosswalk", **figures, CROSSWALK=memory_layer(crosswalk))
    assert sorted(moved.table("OUTPUT")["people"].tolist()) == pytest.approx([3, 15, 35, 100])
    assert moved.table("UNRESOLVED")["reason"].tolist() == ["ambiguous"] * 2

    extracted = run("extractvintage", REGISTER=path, VINTAGE="2022")
    assert extracted.table("OUTPUT")["stable_id"].tolist()[3:] == [None, None, None, "P6"]
    assert "3 features have no stable_id" in extracted.warnings[0]

    published = run("publishvintage", REGISTER=path, OUTPUT_FOLDER=tmp_path)
    assert "carries 1 open cases" in published.warnings[0]
    with (tmp_path / "forwarding.csv").open(encoding="utf-8-sig") as file:
        assert [(r["stable_id"], r["current_id"]) for r in csv.DictReader(file)] == [("P2", "P1")]
    assert json.loads((tmp_path / "lineage.json").read_text())["vintages"][2]["cases_carried"] == 1


def test_a_run_that_fails_on_review_commits_nothing_and_no_policy_is_remembered(given):
    before = given["REGISTER"].read_bytes()
    with pytest.raises(QgsProcessingException, match=r"REVIEW_PENDING.*Nothing was committed"):
        run("updateregister", **given, FAIL_ON_REVIEW=True)
    assert given["REGISTER"].read_bytes() == before
    run("updateregister", **given)
    with pytest.raises(QgsProcessingException, match="REVIEW_PENDING"):
        update(given["REGISTER"], DELIVERY, "2023")
    ended = update(given["REGISTER"], DELIVERY, "2023", ON_OPEN_CASES="reorganize")
    assert None not in ended.table("OUTPUT")["stable_id"].tolist()
