"""Committing, tracing and composing. `registers.street` sketches the history that is used."""

import csv
import shutil
from collections import defaultdict

import pytest
from qgis.core import QgsProcessingException
from registers import composed, create, links, plots, sql, stored, street, trace, update, violations
from running import memory_layer, run
from tables import box, contents, shuffled, table, unordered

from feature_identity.tools.layer_files import read_file

TWO = plots((0, 20), (20, 40), code=["a", "b"])


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return street(tmp_path_factory.mktemp("street") / "street.gpkg")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Flurstücke 'alt'.gpkg"


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("P1", ("retired", "P6")),
        ("P3", ("retired", "P8")),
        (" P4 ", ("live", "P4")),
        ("P5", ("retired", "")),
        ("P10", ("retired", "P14,P15")),
    ],
)
def test_an_identifier_leads_to_todays_features(history, identifier, expected):
    assert trace(history, identifier) == expected


def test_a_trace_shows_each_relative_as_it_last_was(history):
    found = run("traceidentifier", REGISTER=history, IDENTIFIER="P7").table("OUTPUT")
    told = ("stable_id", "relation", "began_by", "ended_by", "shown_vintage", "code", "wkb")
    assert [[row[name] for name in told] for row in contents(found)] == [
        ["P1", "ancestor", None, "split", "2020", "a", box(0, 0, 40, 30).wkb],
        ["P7", "self", "split", "retired", "2021", "f", box(30, 0, 40, 30).wkb],
    ]


def test_what_the_register_never_had_is_named(history):
    with pytest.raises(QgsProcessingException, match=r"ID_UNKNOWN.*P1' OR 1"):
        trace(history, "P1' OR 1")
    with pytest.raises(QgsProcessingException, match=r'VINTAGE_UNKNOWN.*"2020", "2021"'):
        composed(history, "1999", "2023")


def test_a_composed_crosswalk_keeps_the_share_that_was_retired(history):
    assert links(composed(history, "2020", "2023")) == {
        ("", "P14"): ("created", None),
        ("", "P15"): ("created", None),
        ("P1", ""): ("retired", 0.25),
        ("P1", "P6"): ("split", 0.75),
        ("P2", "P8"): ("merged", 1),
        ("P3", "P8"): ("merged", 1),
        ("P4", "P4"): ("retained", 1),
        ("P5", ""): ("retired", None),
    }


def test_backward_each_event_is_its_mirror_image(history):
    assert links(composed(history, "2021", "2020")) == {
        ("P6", "P1"): ("merged", 1),
        ("P7", "P1"): ("merged", 1),
        ("P8", "P2"): ("split", 0.5),
        ("P8", "P3"): ("split", 0.5),
        ("P4", "P4"): ("retained", 1),
        ("P5", "P5"): ("retained", 1),
        ("P10", ""): ("retired", None),
    }


def test_a_vintage_against_itself_is_all_retained(history):
    found = composed(history, "2023", "2023").rows()
    assert [(row["event"], row["successor_key"]) for row in found] == [
        ("retained", code) for code in "hiDab"
    ]


def test_an_identifier_created_and_then_split_leaves_a_clean_audit(history):
    assert sql(history, "SELECT issued_in, ended_in FROM identifiers WHERE stable_id = 'P10'") == [
        ("2021", "2022")
    ]
    assert violations(history) == set()


def test_the_stored_crosswalk_is_the_committed_one_though_plain_rows_are_left_out(path):
    create(path, plots((0, 20), (20, 40), (40, 60), code=["a", "b", None]), KEY_FIELD="code")
    later = plots((0, 20), (20, 39.9), (40, 60), code=["a", "b", None])
    committed = update(path, later, "2021", CROSSWALK="memory:").table("CROSSWALK")
    assert unordered(composed(path, "2020", "2021")) == unordered(committed)
    assert sql(path, "SELECT successor_key FROM crosswalk") == [("b",), ("",)]


def test_a_proposal_touches_nothing_and_issues_what_the_commit_will(path):
    create(path, TWO)
    before, later = path.read_bytes(), plots((0, 10), (10, 20), (20, 40))
    proposed = update(path, later, "2021", COMMIT=False)
    assert (path.read_bytes(), proposed["COMMITTED_COUNT"]) == (before, 0)
    assert update(path, later, "2021")["COMMITTED_COUNT"] == 1
    assert stored(path).ids.tolist() == proposed.table("OUTPUT")["stable_id"].tolist()


def test_repeating_a_commit_changes_nothing_even_years_later_and_shuffled(history, path):
    shutil.copy(history, path)
    layer = stored(path, "2021")
    again = update(path, shuffled(layer.table, 1), "2021")
    assert (path.read_bytes(), again["COMMITTED_COUNT"]) == (history.read_bytes(), 0)
    assert sorted(again.table("OUTPUT")["stable_id"].tolist()) == sorted(layer.ids)


@pytest.mark.parametrize(
    ("label", "rows", "parameters", "why"),
    [
        ("2021", slice(5), {}, "other features"),
        ("2021", slice(None), {"ID_PATTERN": "Q{n}"}, "other identifiers"),
        ("2020", slice(None), {}, "its first"),
    ],
)
def test_a_label_is_never_given_other_content(history, path, label, rows, parameters, why):
    shutil.copy(history, path)
    with pytest.raises(QgsProcessingException, match=f"VINTAGE_CONFLICT.*{why}"):
        update(path, stored(path, "2021").table.take(rows), label, **parameters)
    assert path.read_bytes() == history.read_bytes()


def test_a_retired_identifier_in_a_later_delivery_is_refused(path):
    create(path, TWO, ID_FIELD="code")
    update(path, plots((0, 20), code=["a"]), "2021", CURRENT_ID_FIELD="code")
    before = path.read_bytes()
    with pytest.raises(QgsProcessingException, match=r'ID_REUSED.*"b"'):
        update(path, TWO, "2022", CURRENT_ID_FIELD="code")
    assert path.read_bytes() == before


def test_the_highest_number_is_not_issued_again_once_it_is_retired(path):
    create(path, TWO, ID_PATTERN="{n}")
    update(path, plots((0, 20)), "2021")
    assert update(path, TWO, "2022").table("OUTPUT")["stable_id"].tolist() == ["1", "4"]


@pytest.mark.parametrize("codes", [["a", "a"], ["a", " "]])
def test_identifiers_to_adopt_must_be_unique_and_filled(path, codes):
    with pytest.raises(QgsProcessingException, match="ID_NOT_UNIQUE"):
        create(path, plots((0, 20), (20, 40), code=codes), ID_FIELD="code")
    assert list(path.parent.iterdir()) == []


def test_a_partial_delivery_retires_nothing_outside_its_coverage(path):
    create(path, TWO, ID_FIELD="code")
    coverage = memory_layer(table([box(-1, -1, 21, 31)]))
    done = update(path, plots((0, 10), (10, 20), use=["x", "y"]), "2021", COVERAGE=coverage)
    assert done.table("OUTPUT")["event"].tolist() == ["split", "split", "retained"]
    assert stored(path).table.rows()[2] == {"use": None, "code": "b"}
    assert (trace(path, "b"), violations(path)) == (("live", "b"), set())
    again = update(path, plots((10, 20), (0, 10), use=["y", "x"]), "2021", COVERAGE=coverage)
    assert again["COMMITTED_COUNT"] == 0


def test_a_year_outside_the_coverage_leaves_a_mean_weighted_by_area(path):
    create(path, plots((0, 10), (10, 40), code=["a", "b"]), ID_FIELD="code")
    update(path, plots((10, 40)), "2021", COVERAGE=memory_layer(table([box(10, -1, 41, 31)])))
    update(path, plots((0, 40)), "2022")
    given = table(id=["a", "b"], price=[20, 100]), composed(path, "2020", "2022")
    tables = dict(zip(("INPUT", "CROSSWALK"), map(memory_layer, given), strict=True))
    moved = run(
        "applycrosswalk", ID_FIELD="id", MEAN_FIELDS="price", MEANS_BY_AREA=True, **tables
    ).table("OUTPUT")
    assert moved["price"].tolist() == pytest.approx([80])


def test_normandys_communes_through_three_vintages(shared_data, path):
    folder = shared_data / "communes"
    first = run(
        "createregister", INPUT=folder / "older.gpkg", VINTAGE="a", KEY_FIELD="code", REGISTER=path
    ).table("OUTPUT")
    for name in ("old", "new"):
        layer = folder / f"{name}.gpkg"
        given = {"CURRENT": layer, "TO_VINTAGE": name, "CRS": "EPSG:2154", "COMMIT": True}
        run("updateregister", REGISTER=path, **given)
        assert contents(stored(path).table) == contents(read_file(layer))

    def truth(name):
        with (folder / name).open() as stream:
            return [(row["predecessor"], row["successor"]) for row in csv.DictReader(stream)]

    onward = defaultdict(list)
    for old, new in truth("truth.csv"):
        onward[old].append(new)
    expected = {(old, new) for old, middle in truth("truth_older.csv") for new in onward[middle]}
    crosswalk = composed(path, "a", "new")
    assert {(r["predecessor_key"], r["successor_key"]) for r in crosswalk.rows()} == expected

    people = [100 + 7 * row for row in range(len(first))]
    census = table(id=first["stable_id"].tolist(), people=people)
    tables = {"INPUT": memory_layer(census), "CROSSWALK": memory_layer(crosswalk)}
    moved = run("applycrosswalk", ID_FIELD="id", SUM_FIELDS="people", **tables).table("OUTPUT")
    assert sorted(moved["id"].tolist()) == sorted(stored(path).ids)
    assert moved["people"].values.sum() == pytest.approx(sum(people), rel=1e-12)
    assert violations(path) == set()


def test_a_wrong_delivery_is_published_withdrawn_and_its_features_are_back(path, tmp_path):
    create(path, TWO, ID_PATTERN="{n}", KEY_FIELD="code")
    filtered = memory_layer(plots((0, 20), (20, 40), (70, 80), code=list("abx")))
    filtered.setSubsetString("code <> 'b'")
    given = {"CURRENT": filtered, "TO_VINTAGE": "2021", "ALLOW_FILTER": True}
    run("updateregister", REGISTER=path, COMMIT=True, **given)
    assert (
        "filter code <> 'b': 1 row left" in sql(path, "SELECT delivery_filter FROM vintages")[1][0]
    )
    run("publishvintage", REGISTER=path, OUTPUT_FOLDER=tmp_path / "portal")
    done = run("withdrawvintage", REGISTER=path, VINTAGE="2021", REASON="A forgotten filter")
    assert (done["WITHDRAWN_COUNT"], done["RESTORED_COUNT"]) == (1, 1)
    assert "was published" in done.warnings[0]
    assert [trace(path, cited) for cited in ("b", "4")] == [("live", "2"), ("withdrawn", "")]
    assert violations(path) == set()


def test_a_retired_feature_is_reinstated_where_that_is_asked_for(path):
    create(path, TWO, ID_FIELD="code")
    update(path, plots((0, 20)), "2021")
    done = update(path, TWO, "2022", ON_RETURN="reinstate", CHANGES="memory:")
    assert (done["REINSTATED_COUNT"], done.table("CHANGES")["stable_id"].tolist()) == (1, ["b"])
    assert links(composed(path, "2022", "2020"))["b", "b"] == ("reinstated", 1)


def test_labels_that_run_backwards_are_refused_also_in_a_proposal(path):
    create(path, TWO, "2024")
    with pytest.raises(QgsProcessingException, match="VINTAGE_OUT_OF_ORDER"):
        update(path, TWO, "2023", COMMIT=False)
