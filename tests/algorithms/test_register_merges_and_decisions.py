"""One history for both jobs, and for what people decided."""

from dataclasses import replace

import pytest
from qgis.core import QgsProcessingException
from registers import composed, create, links, plots, sql, stored, trace, update, violations
from running import memory_layer, run
from tables import box, table

from feature_identity.core.data.table import Column
from feature_identity.tools.layer_files import read_file

BY_CODE = {"CURRENT_ID_FIELD": "code"}


@pytest.fixture
def path(tmp_path):
    """Plot b is a duplicate of a."""
    made = tmp_path / "register.gpkg"
    create(made, plots((0, 40), (0, 40), (40, 60), code=list("abc")), ID_FIELD="code")
    return made


def records(**survivor_of):
    absorbed, survivors = list(survivor_of), list(survivor_of.values())
    return memory_layer(table(absorbed_id=absorbed, survivor_id=survivors))


def decided(review, decision, **remarks):
    said = {"decision": decision, **remarks}
    columns = (
        Column.filled(c.field, said[c.name], len(review)) if c.name in said else c
        for c in review.columns
    )
    return memory_layer(replace(review, columns=tuple(columns)))


def test_an_absorbed_identifier_traces_to_its_survivor_and_on_through_a_split(path):
    raw = memory_layer(plots((0, 40), (0, 40), (40, 60), code=list("abc"), use=list("xxy")))
    rule = {"AGREEMENT": "use", "SURVIVOR": "code", "PREDICATE": "equals_exact"}
    cleaned = run("deduplicate", INPUT=raw, MATCHES="memory:", **rule)
    merges = {"MERGE_RECORDS": cleaned.layer("MATCHES")}
    done = update(path, cleaned.table("OUTPUT"), "2021", **merges, **BY_CODE)
    assert (done["ABSORBED_COUNT"], done["RETIRED_COUNT"]) == (1, 0)
    assert trace(path, "b") == ("absorbed", "a")
    assert sql(path, "SELECT precedence_step, decided_by FROM merge_records") == [("code", "rule")]

    update(path, plots((0, 10), (10, 40), (40, 60), code=list("dec")), "2022", **BY_CODE)
    assert trace(path, "b") == ("absorbed", "d,e")
    assert links(composed(path, "2020", "2022"))["b", "e"] == ("reorganized", 0.75)
    back = links(composed(path, "2021", "2020"))
    assert (back["a", "a"][1], back["a", "b"][1]) == (1, 0)
    family = run("traceidentifier", REGISTER=path, IDENTIFIER="d").table("OUTPUT")
    assert family["stable_id"].tolist() == ["b", "a", "d"]
    assert violations(path) == set()
    with pytest.raises(QgsProcessingException, match=r'ID_REUSED.*"b"'):
        update(path, plots((0, 10), (10, 40), (40, 60), code=list("bec")), "2023", **BY_CODE)


@pytest.mark.parametrize(
    ("spans", "codes", "merges", "expected"),
    [
        ([(0, 10), (10, 40)], "de", {"b": "a"}, {"d": 0.25, "e": 0.75}),
        ([(0, 40)], "n", {"a": "n", "b": "n"}, {"n": 1}),
        ([], "", {"b": "a"}, {"": None}),
    ],
    ids=["survivor splits", "survivor is new", "survivor is retired"],
)
def test_the_absorbed_go_wherever_their_survivor_goes(path, spans, codes, merges, expected):
    delivery = plots(*spans, (40, 60), code=[*codes, "c"])
    for added in (1, 0):
        given = {"MERGE_RECORDS": records(**merges), "CROSSWALK": "memory:", **BY_CODE}
        done = update(path, delivery, "2021", **given)
        assert done["COMMITTED_COUNT"] == added
    found = links(done.table("CROSSWALK"))
    assert {new: link for (old, new), link in found.items() if old == "b"} == {
        new: ("absorbed", weight) for new, weight in expected.items()
    }
    assert (trace(path, "b"), violations(path)) == (("absorbed", ",".join(expected)), set())


def test_a_duplicate_that_no_vintage_held_is_traced_and_may_come_every_year(path):
    delivery = plots((0, 40), (40, 60), code=list("ac"))
    for year in ("2021", "2022"):
        done = update(path, delivery, year, MERGE_RECORDS=records(b="a", x="c"), **BY_CODE)
    assert (done["ABSORBED_COUNT"], done.warnings) == (0, [])
    assert (trace(path, "x"), violations(path)) == (("absorbed", "c"), set())
    other = update(path, delivery, "2023", MERGE_RECORDS=records(x="a"), **BY_CODE)
    assert "had ended before" in other.warnings[0]
    assert (trace(path, "x"), violations(path)) == (("absorbed", "c"), set())


def test_the_first_vintage_takes_merge_records_too(tmp_path):
    path = tmp_path / "first.gpkg"
    create(path, plots((0, 40), code=["a"]), ID_FIELD="code", MERGE_RECORDS=records(b="a"))
    assert (trace(path, "b"), violations(path)) == (("absorbed", "a"), set())


@pytest.mark.parametrize(
    ("merges", "why"),
    [
        ({"h1": "h2"}, 'neither live.*"h2".*must hold the register'),
        ({"c": "a"}, 'still in the delivery: "c"'),
        ({"b": "x", "x": "a"}, 'absorbs and keeps "x"'),
        ({"b": None}, 'blank beside "b"'),
    ],
)
def test_records_that_do_not_fit_are_refused(path, merges, why):
    delivery, before = plots((0, 40), (40, 60), code=list("ac")), path.read_bytes()
    with pytest.raises(QgsProcessingException, match=f"MERGE_RECORDS_UNFIT.*{why}"):
        update(path, delivery, "2021", MERGE_RECORDS=records(**merges), **BY_CODE)
    assert path.read_bytes() == before


def test_a_survivor_that_review_renamed_is_refused(path):
    delivery = plots((0, 40), (40, 60), code=list("an"))
    given = {"MERGE_RECORDS": records(b="a", x="n"), **BY_CODE}
    review = update(path, delivery, "2021", COMMIT=False, REVIEW="memory:", **given).table("REVIEW")
    with pytest.raises(QgsProcessingException, match=r'MERGE_RECORDS_UNFIT.*in review: "n"'):
        update(path, delivery, "2021", DECISIONS=decided(review, "linked"), **given)
    update(path, delivery, "2021", DECISIONS=decided(review, "separate"), **given)
    assert (trace(path, "x"), violations(path)) == (("absorbed", "n"), set())


def test_a_commit_waits_for_its_cases_and_keeps_what_was_decided(tmp_path):
    path, review = tmp_path / "register.gpkg", tmp_path / "review.gpkg"
    create(path, plots((0, 30), (30, 60)), ID_PATTERN="{n}")
    redrawn, before = plots((0, 20), (20, 39), (39, 60)), path.read_bytes()
    with pytest.raises(QgsProcessingException, match=r"REVIEW_PENDING.*Nothing was committed"):
        update(path, redrawn, "2021", REVIEW=review)
    assert path.read_bytes() == before

    said = decided(read_file(review), "linked", reviewer="survey office", note="=replotted")
    update(path, redrawn, "2021", DECISIONS=said)
    assert sql(path, "SELECT DISTINCT vintage, decision, reviewer, note FROM decisions") == [
        ("2021", "linked", "survey office", "=replotted")
    ]
    crosswalk = composed(path, "2020", "2021").rows()
    assert {(r["event"], r["decided_by"]) for r in crosswalk} == {("reorganized", "manual_review")}
    assert update(path, redrawn, "2021")["REVIEW_COUNT"] == 0
    assert update(path, redrawn, "2022").warnings == []
    assert violations(path) == set()


def test_a_case_that_comes_up_again_is_decided_once(tmp_path):
    """A feature without a geometry is a case whenever its value changes."""
    path = tmp_path / "register.gpkg"
    even, odd = (table([box(0, 0, 9, 9), None], use=["a", use]) for use in "bc")
    create(path, even)
    for year, layer in (("2021", odd), ("2022", even)):
        proposed = update(path, layer, year, COMMIT=False, REVIEW="memory:")
        assert proposed["REVIEW_COUNT"] == 1
        update(path, layer, year, DECISIONS=decided(proposed.table("REVIEW"), "linked", note=year))
    update(path, odd, "2023")
    review = update(path, even, "2024", REVIEW="memory:").table("REVIEW")
    assert {(row["case_status"], row["note"]) for row in review.rows()} == {("decided", "2022")}
    assert stored(path).ids.tolist() == stored(path, "2020").ids.tolist()

    review = update(path, odd, "2025", COMMIT=False, REVIEW="memory:").table("REVIEW")
    overruled = update(path, odd, "2025", DECISIONS=decided(review, "separate"))
    assert (overruled["RETIRED_COUNT"], overruled["CREATED_COUNT"]) == (1, 1)
    assert violations(path) == set()
