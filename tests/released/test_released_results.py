"""What users stored with `d94af19` still opens, with the same cases and identifiers."""

import json
import re
import shutil
from pathlib import Path

import pytest
from qgis.core import QgsProcessingContext, QgsProcessingModelAlgorithm, QgsVectorLayer
from release_record import COMMIT, DELIVERY, PINNED, RUNS, pinned_rows, result_of, run

from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.styling.run_settings import RunSettings

FIXTURES = Path(__file__).parents[1] / "fixtures" / "d94af19"
RELEASED = json.loads((FIXTURES / "results.json").read_text(encoding="utf-8"))
REGISTER_RUNS = ["a new register", "a proposal", "a commit"]


@pytest.fixture(autouse=True)
def among_the_stored_files(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def full_paths(parameters):
    """QGIS pools its connections by path, so the tests' folders must not share relative ones."""
    files = (".gpkg", ".geojson", ".csv", ".yaml")
    return {
        name: str(Path(value).resolve()) if str(value).endswith(files) else value
        for name, value in parameters.items()
    }


def assert_as_released(name, **changed):
    algorithm, parameters = RUNS[name]
    strict = {"PRESET": "none"} if algorithm in ("matchvintages", "updateregister") else {}
    found = result_of(algorithm, full_paths(parameters) | strict | changed)
    kept = RELEASED[name].keys() - {"REPORT"}
    assert lasting({key: found[key] for key in kept}) == lasting(
        {key: RELEASED[name][key] for key in kept}
    )


def lasting(results):
    """Without the `run_id`, and which evidence came first. Both may change between releases."""
    return json.loads(re.sub(r" (r[0-9a-f]{16}|overlap|source_key)\b", "", json.dumps(results)))


def model(path):
    loaded = QgsProcessingModelAlgorithm()
    assert loaded.fromFile(path)
    return loaded


@pytest.mark.parametrize("name", [name for name in RUNS if name not in REGISTER_RUNS])
def test_a_run_gives_the_released_cases_and_identifiers(name):
    assert_as_released(name)


def test_released_decisions_hold_in_a_match_that_sets_itself_up():
    algorithm, parameters = RUNS["decided vintages"]
    found = result_of(algorithm, full_paths(parameters))
    assert (found["REVIEW_COUNT"], found["OUTPUT"]) == (0, RELEASED["decided vintages"]["OUTPUT"])


def test_a_register_mints_and_commits_as_released():
    """That release ignored the adopted field in later deliveries. Today they must lack it."""
    first = json.loads(Path("parcels_2024.geojson").read_text(encoding="utf-8"))
    for feature in first["features"]:
        feature["properties"]["adopted"] = feature["properties"]["parcel_no"]
    Path("parcels_2024.geojson").write_text(json.dumps(first), encoding="utf-8")
    assert_as_released("a new register", ID_FIELD="adopted")
    for name in REGISTER_RUNS[1:]:
        assert_as_released(name)


def test_a_delivery_that_was_reviewed_without_the_adopted_field_is_committed_as_reviewed():
    assert_as_released("a new register")
    assert_as_released("a commit")


def test_a_released_register_that_ignored_its_adopted_field_keeps_its_identifiers():
    """Its last commit gave new numbers to parcels that had one in `parcel_no`."""
    later = full_paths(DELIVERY | {"REGISTER": "register.gpkg", "TO_VINTAGE": "2026"})
    found = result_of("updateregister", later | {"COMMIT": True})
    then, now = (
        [row.split()[:2] for row in each["OUTPUT"]] for each in (RELEASED["a commit"], found)
    )
    assert (now, found["RETAINED_COUNT"], found["COMMITTED_COUNT"]) == (then, len(then), 1)


def test_repeating_a_released_commit_changes_nothing():
    before = Path("register.gpkg").read_bytes()
    found = result_of("updateregister", full_paths(COMMIT | {"REGISTER": "register.gpkg"}))
    assert found["COMMITTED_COUNT"] == 0
    assert found["OUTPUT"] == RELEASED["a commit"]["OUTPUT"]
    assert Path("register.gpkg").read_bytes() == before


def test_a_released_register_has_a_clean_audit():
    given = full_paths({"REGISTER": "register.gpkg", "OUTPUT": "memory:"})
    assert run("auditregister", given, QgsProcessingContext())["VIOLATION_COUNT"] == 0


@pytest.mark.parametrize("path", sorted(path.name for path in FIXTURES.glob("*.yaml")))
def test_a_released_manifest_is_read(path):
    text = Path(path).read_text(encoding="utf-8")
    assert len(parse_manifest(text.encode()).rules) == text.count("\n  - name:")


@pytest.mark.parametrize("path", sorted(path.name for path in FIXTURES.glob("*.model3")))
def test_a_released_model_opens_with_every_step_valid(path):
    loaded = model(path)
    assert loaded.childAlgorithms()
    for step in loaded.childAlgorithms():
        assert loaded.validateChildAlgorithm(step) == (True, [])


def test_a_released_model_runs_its_rule():
    context = QgsProcessingContext()
    given = full_paths({"layer": "addresses.geojson", "step:clean": "memory:"})
    clean = context.getMapLayer(run(model("rule.model3"), given, context)["step:clean"])
    assert pinned_rows(clean, PINNED["OUTPUT"]) == RELEASED["a rule in the dialog"]["OUTPUT"]


def test_a_released_review_layer_knows_its_run():
    layer = QgsVectorLayer(str(Path("parcel_review.gpkg").resolve()))
    settings = RunSettings.on(layer)
    assert settings.algorithm == "matchvintages"
    assert settings.values["PREVIOUS_ID_FIELD"] == "parcel_no"
