"""Files in which `d94af19` stored values that it had misread still open, and go on working."""

from zipfile import ZipFile

import pytest
from misread_record import KEYS, MATCH, MISREAD, WAYS, inputs
from raw_files import geopackage
from register_files import sql
from running import TEMPORARY, run

pytestmark = pytest.mark.usefixtures("in_berlin")
DECISIONS = "SELECT vintage, case_id, member_id, side, decision FROM decisions"


@pytest.fixture(params=WAYS)
def stored(request, checkout, tmp_path):
    """Gives the path of a file that the release made through one of its readers."""
    with ZipFile(checkout / "tests" / "fixtures" / "d94af19_misread.zip") as packed:
        packed.extractall(tmp_path)
    return lambda name: tmp_path / f"{request.param}_{name}"


@pytest.fixture
def layers(tmp_path):
    return inputs(tmp_path)


def test_a_register_keeps_its_identifiers_and_decisions(stored, layers):
    register = stored("keys.gpkg")
    decisions = sql(register, DECISIONS)
    issued = run("extractvintage", REGISTER=register, VINTAGE="2").table("OUTPUT")["stable_id"]
    given = {"REGISTER": register, "CURRENT": layers[2], "COMMIT": True, **KEYS}
    later = run("updateregister", **given, TO_VINTAGE="3")
    assert sorted(later.table("OUTPUT")["stable_id"].tolist()) == sorted(issued.tolist())
    assert later.table("OUTPUT")["floors"].tolist() == [70000] * 5
    assert decisions
    assert sql(register, DECISIONS) == decisions
    assert run("auditregister", REGISTER=register)["VIOLATION_COUNT"] == 0


def test_a_decision_on_misread_members_applies_or_is_reported(stored, layers):
    given = {"PREVIOUS": layers[1], "CURRENT": layers[2], **MATCH}
    result = run("matchvintages", **given, DECISIONS=stored("vintages.csv"))
    assert result["REVIEW_COUNT"] == sum("lapsed" in warning for warning in result.warnings)


def test_between_two_layers_a_filled_in_value_is_an_edit(tmp_path):
    sides = {
        name: geopackage(tmp_path / f"{name}.gpkg", {"seen DATETIME": [seen]}, ["POINT (1 2)"])
        for name, seen in (("PREVIOUS", None), ("CURRENT", MISREAD["seen DATETIME"]))
    }
    given = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "COMPARE_FIELDS": ["seen"]}
    result = run("matchvintages", **sides, **given, CROSSWALK=TEMPORARY)
    assert result.table("CROSSWALK")["changed_fields"].tolist() == ["seen"]
