"""What `d94af19` stored from values that it misread still applies, and shows no false edit."""

from zipfile import ZipFile

import pytest
from misread_record import FIELDS, KEYS, MATCH, MISREAD, WAYS, inputs
from raw_files import geopackage
from running import TEMPORARY, run

pytestmark = pytest.mark.usefixtures("in_berlin")


@pytest.fixture(params=WAYS)
def stored(request, checkout, tmp_path):
    """Gives the path of a file that the release made through one of its readers."""
    with ZipFile(checkout / "tests" / "fixtures" / "d94af19_misread.zip") as packed:
        packed.extractall(tmp_path)
    return lambda name: tmp_path / f"{request.param}_{name}"


@pytest.fixture(params=WAYS.values(), ids=["unfiltered", "filtered"])
def layers(request, tmp_path):
    return [path + request.param for path in inputs(tmp_path)]


def lapsed(result):
    return [warning for warning in result.warnings if "lapsed" in warning]


def test_decisions_on_vintages_apply(stored, layers):
    given = {"PREVIOUS": layers[1], "CURRENT": layers[2], **MATCH}
    assert run("matchvintages", **given)["REVIEW_COUNT"] == 1
    result = run("matchvintages", **given, DECISIONS=stored("vintages.csv"))
    assert (result["REVIEW_COUNT"], lapsed(result)) == (0, [])


def test_a_commit_is_repeated_and_then_shows_no_edit(stored, layers):
    given = {"REGISTER": stored("keys.gpkg"), "CURRENT": layers[2], "COMMIT": True, **KEYS}
    again = run("updateregister", **given, TO_VINTAGE="2")
    assert (again["COMMITTED_COUNT"], again["REVIEW_COUNT"]) == (0, 0)
    assert again.table("OUTPUT")["floors"].tolist() == [70000] * 5
    later = run("updateregister", **given, TO_VINTAGE="3", COMPARE_FIELDS=FIELDS, CHANGES=TEMPORARY)
    assert (later["RETAINED_COUNT"], later["RENUMBERED_COUNT"]) == (5, 0)
    assert later.table("CHANGES").rows() == []
    assert run("auditregister", REGISTER=stored("keys.gpkg"))["VIOLATION_COUNT"] == 0


def test_an_identifier_stays_as_it_was_issued(stored, layers):
    given = {"REGISTER": stored("ids.gpkg"), "CURRENT": layers[1], "CURRENT_ID_FIELD": "code"}
    for label in "23":
        result = run("updateregister", **given, TO_VINTAGE=label, COMMIT=True)
        assert (result["RETAINED_COUNT"], result["CREATED_COUNT"]) == (4, 0)


def test_a_real_edit_of_such_a_value_is_found(stored, tmp_path, monkeypatch):
    monkeypatch.setitem(MISREAD, "height FLOAT", 0.2)
    given = {"REGISTER": stored("keys.gpkg"), "CURRENT": inputs(tmp_path)[2], "TO_VINTAGE": "3"}
    result = run("updateregister", **given, COMPARE_FIELDS=FIELDS, CROSSWALK=TEMPORARY)
    assert result.table("CROSSWALK")["changed_fields"].tolist() == ["height"] * 5


def test_between_two_layers_a_filled_in_value_is_an_edit(tmp_path):
    sides = {
        name: geopackage(tmp_path / f"{name}.gpkg", {"seen DATETIME": [seen]}, ["POINT (1 2)"])
        for name, seen in (("PREVIOUS", None), ("CURRENT", MISREAD["seen DATETIME"]))
    }
    given = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "COMPARE_FIELDS": ["seen"]}
    result = run("matchvintages", **sides, **given, CROSSWALK=TEMPORARY)
    assert result.table("CROSSWALK")["changed_fields"].tolist() == ["seen"]
