"""The real panel, driven by key presses, on cases that the real algorithms made."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QEvent, QRectF, Qt
from qgis.PyQt.QtGui import QKeyEvent, QTextDocumentFragment
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication
from reviewing import RULE, VINTAGES, Steward, added, addresses, cells, load, plots, wait_until
from running import file_layer, qgis_process, run
from tables import UTM, box, point, table

from feature_identity.gui.review.canvas_items import Fade
from feature_identity.gui.review.neighbours import NeighbourSearch
from feature_identity.gui.review.panel import ReviewPanel
from feature_identity.gui.review.rerun import parameters_for
from feature_identity.styling.run_settings import RunSettings


@pytest.fixture
def canvas(tmp_path):
    project = QgsProject.instance()
    project.clear()
    project.setPresetHomePath(str(tmp_path))
    made = QgsMapCanvas()
    made.setDestinationCrs(QgsVectorLayer(f"Point?crs={UTM}", "", "memory").crs())
    made.resize(600, 400)
    made.show()
    yield made
    made.close()
    project.clear()


@pytest.fixture
def steward_of(canvas):
    panel = ReviewPanel(canvas)
    panel.show()
    panel.form.reviewer.setText("night shift")

    def opened(review):
        panel.review(review)
        return Steward(panel)

    yield opened
    panel.dispose()


@pytest.fixture
def result(canvas):
    return load("deduplicate", INPUT=added(addresses()).id(), **RULE)


@pytest.fixture
def steward(steward_of, result):
    return steward_of(result["REVIEW"])


def match_plots():
    old, new = map(added, plots())
    return load("matchvintages", PREVIOUS=old.id(), CURRENT=new.id(), **VINTAGES)


def on_disk(layer):
    """The decisions as another program finds them."""
    path, _, name = layer.source().partition("|layername=")
    with closing(sqlite3.connect(path)) as file:
        query = f'SELECT member_id, decision FROM "{name or Path(path).stem}" WHERE decision <> ""'
        return dict(file.execute(query))


def test_keys_decide_duplicates_and_the_next_run_merges_accordingly(steward):
    assert steward.left == "3 of 3 left"
    steward.find("a1").press("l")
    steward.find("b1").press("s")
    steward.find("c1").press("1212")
    assert steward.left == "0 of 3 left"

    again = steward.run_again()
    assert cells(again["MATCHES"], "absorbed_id", "survivor_id", "decided_by", "reviewer") == {
        "a2": ("a1", "manual_review", "night shift"),
        "c3": ("c1", "manual_review", "night shift"),
        "c4": ("c2", "manual_review", "night shift"),
        "d2": ("d1", "rule", None),
    }
    assert set(cells(again["REVIEW"], "member_id", "case_status").values()) == {"decided"}
    assert "Open cases: 0" in steward.message
    assert again["REVIEW"].name() == "Review cases"


def test_keys_decide_vintages_and_the_next_run_gives_the_events(steward_of):
    steward = steward_of(match_plots()["REVIEW"])
    steward.find("p1").press("l")
    steward.find("q").press("l")
    found = cells(steward.run_again()["OUTPUT"], "lot", "event", "stable_id")
    assert [found[lot][0] for lot in ("n1", "n2", "n3")] == ["reorganized"] * 3
    assert (found["m"], found["s"]) == (("changed", "q"), ("retained", "r"))


def test_separate_retires_the_previous_feature_and_creates_the_current(steward_of):
    steward = steward_of(match_plots()["REVIEW"])
    steward.find("q").press("s")
    again = steward.run_again()
    assert cells(again["CROSSWALK"], "predecessor_id", "event")["q"] == "retired"
    assert cells(again["OUTPUT"], "lot", "event")["m"] == "created"
    assert "Open cases: 1" in steward.message


def test_a_vintage_is_committed_only_on_request_and_with_no_case_open(steward_of, tmp_path):
    old, new = map(added, plots())
    register = tmp_path / "register.gpkg"
    run("createregister", INPUT=old, VINTAGE="2023", ID_FIELD="id", REGISTER=register)
    proposed = load("updateregister", REGISTER=register, CURRENT=new.id(), TO_VINTAGE="2024")
    steward, before = steward_of(proposed["REVIEW"]), register.read_bytes()
    steward.find("q")
    wait_until(lambda: steward.panel.view.overlay.neighbours["previous"].size() == 2)
    steward.press("l")
    assert not steward.form.commit.isEnabled()
    steward.press("l")
    steward = steward_of(steward.run_again()["REVIEW"])
    assert register.read_bytes() == before
    steward.form.commit.click()
    steward.run_again()
    assert "committed" in steward.message
    committed = run("extractvintage", REGISTER=register, VINTAGE="2024")
    assert cells(committed.layer("OUTPUT"), "lot", "stable_id")["m"] == "q"


def test_a_link_within_one_vintage_is_refused_at_the_key(steward_of):
    steward = steward_of(match_plots()["REVIEW"])
    steward.find("p1").press("11222")  # the previous plots with each other, and the current ones
    assert "a previous and a current one" in steward.message
    assert ("p1" in steward.members, steward.left) == (True, "2 of 2 left")


def match_dissolved_plot(**parameters):
    """Plot x is shared out between its neighbours. Plot q, which shrinks, is a second case."""
    old = [box(0, 0, 40, 30), box(40, 0, 48, 30), box(48, 0, 88, 30), box(200, 0, 230, 30)]
    new = [box(0, 0, 44, 30), box(44, 0, 88, 30), box(200, 0, 218, 30)]
    old, new = table(old, id=list("wxyq")), table(new, lot=list("vzm"), id=["w", "y", None])
    layers = {"PREVIOUS": added(old).id(), "CURRENT": added(new).id()}
    return load("matchvintages", **layers, **VINTAGES, **parameters)


def test_a_contradiction_that_the_job_finds_brings_its_case_up(steward_of):
    steward = steward_of(match_dissolved_plot(CURRENT_ID_FIELD="id")["REVIEW"])
    steward.find("x").press("al")  # the context too, which identifiers have matched
    assert "x" not in steward.members
    assert steward.run_again() == {}
    assert "DECISION_CONFLICT" in steward.message
    assert "x" in steward.members


def test_context_can_be_selected_into_a_link(steward_of):
    steward = steward_of(match_dissolved_plot()["REVIEW"])
    steward.find("x").press("al")
    events = cells(steward.run_again()["OUTPUT"], "lot", "event")
    assert events == {"v": "reorganized", "z": "reorganized", "m": "ambiguous"}


def test_selected_members_are_linked_as_a_part_of_their_own(steward, result):
    steward.find("c1")
    QTest.keyClick(steward.form.members, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    steward.press("ll")
    merges = cells(steward.run_again()["MATCHES"], "absorbed_id", "survivor_id")
    assert merges == {"c2": "c1", "c4": "c3", "d2": "d1"}


def test_the_map_shows_each_side_and_the_neighbours(steward_of, canvas):
    steward = steward_of(match_plots()["REVIEW"]).find("q")
    overlay = steward.panel.view.overlay
    previous, current = (overlay.members[side].asGeometry() for side in ("previous", "current"))
    assert (previous.area(), current.area()) == (900, 540)
    assert canvas.extent().contains(previous.boundingBox())
    assert canvas.extent().width() < 200
    wait_until(lambda: overlay.neighbours["previous"].size() == 2)
    steward.panel.hide()
    assert not any(band.size() for band in overlay.members.values())


def test_neighbours_are_found_while_every_task_thread_is_busy(steward_of):
    review, pool = match_plots()["REVIEW"], QgsApplication.taskManager().threadPool()
    for _ in range(threads := pool.maxThreadCount()):
        pool.reserveThread()
    held = threading.Event()
    pool.start(held.wait)  # a pool always lets one through
    try:
        overlay = steward_of(review).find("q").panel.view.overlay
        wait_until(lambda: overlay.neighbours["previous"].size() == 2)
    finally:
        held.set()
        for _ in range(threads):
            pool.releaseThread()


def test_only_the_latest_search_for_neighbours_is_answered(canvas):
    layer = added(table([point(x, 0) for x in range(50)], n=list(range(50))))
    west, south = layer.extent().xMinimum() - 0.5, layer.extent().yMinimum() - 1
    search, answers = NeighbourSearch(canvas), []
    search.found.connect(lambda shapes: answers.append(len(shapes[""])))
    for width in range(1, 31):
        answers.clear()
        search.start({"": layer}, QgsRectangle(west, south, west + width, south + 2), layer.crs())
    wait_until(lambda: answers)
    search.close()
    QgsApplication.processEvents()
    assert answers == [30]


def test_the_fade_follows_the_size_of_the_map(steward, canvas):
    (fade,) = (item for item in canvas.scene().items() if isinstance(item, Fade))
    canvas.resize(900, 700)
    wait_until(lambda: fade.boundingRect() == QRectF(0, 0, 900, 700))


def test_z_zooms_to_the_selected_member_and_back(steward_of, canvas):
    steward = steward_of(match_plots()["REVIEW"]).find("p1")
    whole = canvas.extent().center()
    steward.press("z")
    assert canvas.extent().center().x() == pytest.approx(whole.x() - 15)
    steward.press("z")
    assert canvas.extent().center().x() == pytest.approx(whole.x())


def test_a_plot_that_a_road_swallows_fills_the_view_and_the_road_overlaps_it(steward_of, canvas):
    old = added(table([box(0, 0, 30, 30)], name="old", id=["plot"]))
    new = added(table([box(0, 0, 3000, 30)], name="new", lot=["road"]))
    result = load("matchvintages", PREVIOUS=old.id(), CURRENT=new.id(), **VINTAGES)
    steward = steward_of(result["REVIEW"])
    assert steward.lines["Overlap"] == ["100% in B", "under 5%"]
    assert canvas.extent().contains(old.extent())
    assert canvas.extent().width() < 200


def test_names_come_first_and_then_the_fields_that_differ(steward):
    steward.find("a1")
    assert list(steward.lines.items()) == [
        ("Decision", ["?", "?"]),
        ("number", ["1", "1"]),
        ("street", ["Elm", "Elm"]),
        ("≠ unit", ["", "rear"]),
        ("Nearest", ["1.00 m from B", "1.00 m from A"]),
        ("Member", ["a1", "a2"]),
    ]
    assert "A has no unit" in steward.form.reason.toPlainText()


def test_skip_back_undo_and_clear(steward, result):
    first = steward.members
    steward.press("n")
    second = steward.members
    steward.press("b")
    assert steward.members == first != second
    steward.press("s")
    assert (steward.members, steward.left) == (second, "2 of 3 left")
    steward.press("lu")
    assert (steward.members, steward.left) == (second, "2 of 3 left")
    steward.press("bc")
    assert (steward.members, steward.left) == (first, "3 of 3 left")
    steward.press("u")
    assert on_disk(result["REVIEW"]) == dict.fromkeys(first, "separate")
    steward.press("u")
    assert on_disk(result["REVIEW"]) == {}


@pytest.mark.parametrize(
    ("keys", "written"),
    [
        ("0l", [("separate", None), *[("linked", None)] * 3]),
        ("11s", [("linked", "1")] * 2 + [("separate", None)] * 2),
        ("1213", [("linked", "1"), ("separate", None)] * 2),
        ("12", [("linked", "1"), ("linked", "2"), (None, None), (None, None)]),
    ],
)
def test_parts_are_written_as_a_person_would_type_them(steward, result, keys, written):
    steward.find("c1").press(keys)
    found = cells(result["REVIEW"], "member_id", "decision", "part")
    assert [found[f"c{n}"] for n in (1, 2, 3, 4)] == written


def test_a_link_of_one_member_is_not_saved(steward):
    steward.find("a1").press("0l")
    assert "two members" in steward.message
    assert steward.lines["Decision"] == ["separate", "?"]


def test_a_held_key_decides_one_case(steward):
    steward.press("s")
    held = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_S, Qt.KeyboardModifier.NoModifier, "s", True)
    QApplication.sendEvent(steward.form.members, held)
    assert steward.left == "2 of 3 left"


def test_keys_work_on_the_map_only_while_the_panel_shows(steward, canvas):
    QTest.keyClicks(canvas, "s")
    steward.panel.hide()
    QTest.keyClicks(canvas, "s")
    assert steward.left == "2 of 3 left"


def test_typing_a_note_decides_nothing_and_the_note_stays_with_its_case(steward, result):
    steward.find("a1")
    QTest.keyClicks(steward.form.note, "=see <b>plans</b> 'l'")
    steward.click(steward.form.skip)
    steward.press("s")
    notes = cells(result["REVIEW"], "member_id", "note", "decision")
    assert notes["a1"] == notes["a2"] == ("=see <b>plans</b> 'l'", None)
    assert sum(note is not None for note, _ in notes.values()) == 2


def test_a_temporary_layer_moves_to_a_file_with_the_first_decision(steward, result, tmp_path):
    review = result["REVIEW"]
    steward.press("n")
    assert review.isTemporary()
    steward.find("a1").press("l")
    assert on_disk(review) == {"a1": "linked", "a2": "linked"}
    (file,) = tmp_path.glob("addresses_review_*.gpkg")
    assert file.name in steward.form.saved_in.text()
    assert review.editorWidgetSetup(review.fields().indexOf("decision")).type() == "ValueMap"
    reopened = QgsVectorLayer(str(file))
    assert reopened.renderer().type() == "categorizedSymbol"


def test_a_decision_that_cannot_be_saved_says_so_and_stays_open(steward, result, tmp_path):
    (tmp_path / "file").touch()
    QgsProject.instance().setPresetHomePath(str(tmp_path / "file"))
    steward.press("l")
    assert "Nothing was saved" in steward.message
    assert steward.left == "3 of 3 left"


def test_a_layer_that_refuses_the_commit_keeps_no_half_decision(steward, result):
    review = result["REVIEW"]
    steward.press("s")
    with closing(sqlite3.connect(review.source().partition("|")[0])) as file:
        file.execute(
            "CREATE TRIGGER no BEFORE UPDATE ON review BEGIN SELECT RAISE(ABORT, 'no'); END"
        )
    before = on_disk(review)
    steward.press("s")
    assert "Nothing was saved" in steward.message
    assert (steward.left, on_disk(review), review.isEditable()) == ("2 of 3 left", before, False)


def test_rows_that_another_program_replaced_get_no_decision(steward, result):
    review = result["REVIEW"]
    steward.find("b1").press("s")
    steward.find("a1")
    with closing(sqlite3.connect(review.source().partition("|")[0])) as file:
        for needed_by_triggers in ("IsEmpty", "MinX", "MaxX", "MinY", "MaxY"):
            file.create_function(f"ST_{needed_by_triggers}", 1, bool)
        file.executescript("UPDATE review SET case_id = 'c0' WHERE member_id LIKE 'a%'")
    steward.press("l")
    assert "the file has changed" in steward.message
    assert on_disk(review) == {"b1": "separate", "b2": "separate"}


def test_edits_in_the_attribute_table_count_and_reach_the_next_run(steward, result):
    review = result["REVIEW"]
    review.startEditing()
    for feature in review.getFeatures("member_id IN ('b1', 'b2')"):
        review.changeAttributeValue(feature.id(), review.fields().indexOf("decision"), " Linked")
    assert steward.left == "2 of 3 left"
    assert cells(steward.run_again()["MATCHES"], "absorbed_id", "survivor_id")["b2"] == "b1"


def test_a_filter_on_the_review_layer_loses_no_decision(steward, result):
    steward.find("a1").press("l")
    result["REVIEW"].setSubsetString("member_id LIKE 'b%'")
    wait_until(lambda: steward.left == "1 of 1 left")
    steward.press("l")
    assert set(cells(steward.run_again()["MATCHES"], "absorbed_id", "score")) == {"a2", "b2", "d2"}


def test_a_merge_marked_wrong_stays_apart_run_after_run(steward_of, steward, result):
    matches = result["MATCHES"]
    matches.startEditing()
    merge = next(matches.getFeatures())
    matches.changeAttributeValue(merge.id(), matches.fields().indexOf("decision"), "separate")
    again = steward.run_again()
    assert "d2" in cells(again["OUTPUT"], "id", "dedup_status")
    steward = steward_of(again["REVIEW"])
    assert steward.left == "3 of 3 left"
    assert "d2" in cells(steward.run_again()["OUTPUT"], "id", "dedup_status")


def test_a_review_file_from_the_command_line_runs_again_into_new_files(steward_of, tmp_path):
    source = file_layer(addresses(), tmp_path / "addresses.gpkg").source()
    files = {"OUTPUT": tmp_path / "clean.gpkg", "REVIEW": tmp_path / "review.gpkg"}
    stopped = qgis_process("deduplicate", False, INPUT=source, FAIL_ON_REVIEW=1, **RULE, **files)
    assert "REVIEW_PENDING" in stopped.stderr
    steward = steward_of(QgsProject.instance().addMapLayer(QgsVectorLayer(str(files["REVIEW"]))))
    steward.find("a1").press("l")
    steward = steward_of(steward.run_again()["REVIEW"])
    assert steward.left == "2 of 3 left"
    steward.find("b1").press("l")
    third = steward.run_again()
    assert Path(third["OUTPUT"].source().partition("|")[0]).name == "clean_run3.gpkg"
    assert on_disk(third["REVIEW"]) == dict.fromkeys(["a1", "a2", "b1", "b2"], "linked")
    kept = [QgsVectorLayer(str(p)).featureCount() for p in sorted(tmp_path.glob("clean*.gpkg"))]
    assert kept == [10, 9, 8]


def test_outputs_that_share_a_geopackage_share_the_next_one(steward_of, tmp_path):
    places = {
        n: f"ogr:dbname='{tmp_path}/all.gpkg' table=\"{n}\" (geom)" for n in ("OUTPUT", "REVIEW")
    }
    first = load("deduplicate", INPUT=added(addresses()).id(), **RULE, **places)
    steward = steward_of(first["REVIEW"])
    steward.find("a1").press("l")
    again = steward.run_again()
    assert again["OUTPUT"].source() == f"{tmp_path}/all_run2.gpkg|layername=OUTPUT"
    assert again["OUTPUT"].featureCount() == 9


def test_a_csv_review_layer_can_be_worked_on(steward_of, tmp_path):
    source = added(addresses("=1+1")).id()
    steward = steward_of(
        load("deduplicate", INPUT=source, REVIEW=tmp_path / "r.csv", **RULE)["REVIEW"]
    )
    QTest.keyClicks(steward.find("a1").form.note, "=2+2")
    steward.press("l")
    assert "'=2+2" in (tmp_path / "r.csv").read_text()
    assert cells(steward.run_again()["MATCHES"], "absorbed_id", "note")["a2"] == "=2+2"


def test_a_run_on_selected_features_is_repeated_only_on_the_same_selection(steward_of):
    source = added(addresses())
    source.selectByExpression("id < 'c'")
    selected = QgsProcessingFeatureSourceDefinition(source.id(), True)
    review = load("deduplicate", INPUT=selected, **RULE)["REVIEW"]
    steward = steward_of(review)
    steward.press("l")
    algorithm, again = steward.panel.state.algorithm, steward.run_again()
    assert again["OUTPUT"].featureCount() == 3
    settings = RunSettings.on(again["REVIEW"])
    assert parameters_for(settings, algorithm, again["REVIEW"])[1] == []
    source.selectAll()
    assert parameters_for(settings, algorithm, again["REVIEW"])[1] == ["INPUT"]


def test_html_in_values_stays_text(steward_of):
    value = "<b>Elm</b> & \"Oak\" <img src='x'>"
    rows = {"id": ["a1", "a2"], "street": [value, "Ash"], "number": ["1"] * 2, "unit": ["2"] * 2}
    source = added(table([point(0, 0), point(1, 0)], **rows))
    steward = steward_of(load("deduplicate", INPUT=source.id(), **RULE)["REVIEW"])
    assert steward.lines["≠ street"] == [value, "Ash"]
    assert "<b>Elm</b>" in steward.form.reason.toPlainText()
    row = list(steward.lines).index("≠ street")
    tip = steward.form.members.model().index(row, 0).data(Qt.ItemDataRole.ToolTipRole)
    assert QTextDocumentFragment.fromHtml(tip).toPlainText() == value


def test_removing_the_layer_empties_the_panel(steward, result):
    QgsProject.instance().removeMapLayer(result["REVIEW"])
    steward.press("lsnbu1")
    assert (steward.lines, steward.form.layers.count()) == ({}, 0)


def test_among_ten_thousand_cases_a_key_reads_only_the_cases_in_hand(steward_of, monkeypatch):
    pairs = range(20_000)
    layer = table(
        [point(n // 2 % 100 * 20, n // 200 * 20) for n in pairs],
        id=list(pairs),
        street=["Elm"] * len(pairs),
        number=[n // 2 for n in pairs],
        unit=[n % 2 for n in pairs],
    )
    done = run("deduplicate", INPUT=added(layer), REVIEW="memory:", **RULE)
    review = done.context.takeResultLayer(done["REVIEW"])
    steward = steward_of(QgsProject.instance().addMapLayer(review))
    steward.press("l")
    asked, read = [], review.getFeatures
    monkeypatch.setattr(review, "getFeatures", lambda r: asked.append(r.filterFids()) or read(r))
    steward.press("lsn")
    assert [len(fids) for fids in asked] == [2] * 5  # each case shown, and each checked on saving
    assert steward.left == "9,997 of 10,000 left"


def test_k_lets_the_neighbours_annex_a_plot_although_identifiers_matched_them(steward_of):
    steward = steward_of(match_dissolved_plot(CURRENT_ID_FIELD="id")["REVIEW"]).find("x")
    assert steward.outcomes["Continue"].endswith("A retires, annexed")
    steward.press("k")
    links = steward.run_again()["CROSSWALK"].getFeatures("predecessor_id = 'x'")
    assert sorted((row["event"], row["successor_id"]) for row in links) == [
        ("annexed", "w"),
        ("annexed", "y"),
    ]


def test_k_needs_a_member_of_each_vintage(steward_of):
    steward = steward_of(match_plots()["REVIEW"]).find("p1")
    steward.select("p1", "p2").press("k")
    assert ("a previous and a current" in steward.message, steward.left) == (True, "2 of 2 left")


def test_cases_are_filtered_and_sorted(steward, canvas):
    form = steward.form
    steward.choose(form.order, "Largest")
    assert steward.listed == ["(4)", "(2)", "(2)"]
    steward.choose(form.order, "By place")
    assert (steward.members, steward.listed) == (["a1", "a2"], ["(2)", "(2)", "(4)"])
    steward.choose(form.cause, "unit differs")
    assert (steward.members, steward.listed) == (["b1", "b2"], ["(2)", "(4)"])
    form.in_view.trigger()
    assert steward.listed == ["(2)"]


def test_a_record_from_outside_joins_a_case_of_duplicates_and_undo_takes_it_out(steward, result):
    source = steward.find("a1").panel.state.evidence.inputs.layers()[""]
    outsider = next(source.getFeatures("id = 'e1'")).id()
    steward.panel.add("", source, outsider)
    steward.press("u")
    assert steward.members == ["a1", "a2"]
    steward.panel.add("", source, outsider)
    steward.press("l")
    assert cells(steward.run_again()["MATCHES"], "absorbed_id", "survivor_id")["e1"] == "a1"


def test_a_code_that_turns_up_far_away_is_proposed_only_with_its_name(steward_of):
    codes, names = [f"s{n}" for n in range(30)], [f"Stop {n}" for n in range(30)]
    spots = [point(1000 * n, 0) for n in range(30)]
    old = added(table(spots, name="old", code=codes, title=names))
    moved, renamed = [point(0, 5000), point(1000, 5000), *spots[2:]], ["Mill Lane", *names[1:]]
    new = added(table(moved, name="new", code=codes, title=renamed))
    keys = {"PREVIOUS_ID_FIELD": "code", "PREVIOUS_KEY_FIELD": "code", "CURRENT_KEY_FIELD": "code"}
    given = VINTAGES | keys | {"SEARCH_DISTANCE": 100}
    steward = steward_of(
        load("matchvintages", PREVIOUS=old.id(), CURRENT=new.id(), **given)["REVIEW"]
    )
    assert steward.find("s0").outcomes["Accept"] == "No proposal."
    assert steward.find("s1").outcomes["Accept"].endswith("A and B have the same code and title.")
