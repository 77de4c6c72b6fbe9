"""`profileduplicates` and `HTML_REPORT`, through QGIS."""

from pathlib import Path

import pytest
from duplicates import address_rule, layer
from pages import HOSTILE, Page
from qgis.core import QgsProcessingException
from running import TEMPORARY, Feedback, file_layer, memory_layer, qgis_process, run
from tables import UTM, box, point, table

from feature_identity.core.rules.manifest_writer import manifest_text
from feature_identity.core.rules.rule import Manifest


def read(path):
    return Page(Path(path).read_text(encoding="utf-8"))


@pytest.fixture
def manifest(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(manifest_text(Manifest("1", UTM, (address_rule(),))), encoding="utf-8")
    return path


@pytest.fixture
def flats():
    """A tower of 120 flats, and a house that is in twice."""
    return layer(
        [point(0, 0)] * 120 + [point(50, 0)] * 2,
        street=["Große Straße"] * 120 + [HOSTILE[0]] * 2,
        number=1,
        unit=[*map(str, range(120)), None, None],
    )


def test_the_dry_run_foretells_the_run_and_changes_nothing(flats, manifest, tmp_path):
    source = file_layer(flats, tmp_path / "flats.geojson")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    dry = run("profileduplicates", INPUT=source, MANIFEST=manifest, OUTPUT=TEMPORARY)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert any("flood the review queue" in warning for warning in dry.warnings)
    assert dry["WARNING_COUNT"] == 1
    assert HOSTILE[0] in read(dry["OUTPUT"]).text

    real = run("deduplicatebymanifest", INPUT=source, MANIFEST=manifest, HTML_REPORT=TEMPORARY)
    for name, count in {"INPUT_COUNT": 122, "ABSORBED_COUNT": 1, "REVIEW_COUNT": 1}.items():
        assert dry[name] == real[name] == count
    report = read(real["HTML_REPORT"])
    assert list(report.tiles.values()) == ["122", "121", "1", "1"]
    assert "Große Straße" in report.text


def test_the_dry_run_on_the_command_line(flats, manifest, tmp_path):
    source, page = file_layer(flats, tmp_path / "flats.gpkg").source(), tmp_path / "profile.html"
    results = qgis_process("profileduplicates", INPUT=source, MANIFEST=manifest, OUTPUT=page)
    assert (results["IN_REVIEW_COUNT"], results["ESTIMATED"]) == (120, 0)
    assert read(page).tiles["Records in review"] == "120"


def test_the_page_never_replaces_the_manifest(flats, manifest):
    with pytest.raises(QgsProcessingException, match="OUTPUT_UNSAFE"):
        run("profileduplicates", INPUT=memory_layer(flats), MANIFEST=manifest, OUTPUT=manifest)


def test_cancel_leaves_no_page(flats, manifest, tmp_path):
    feedback, page = Feedback(), tmp_path / "profile.html"
    feedback.progressChanged.connect(lambda percent: percent > 50 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="CANCELLED"):
        run(
            "profileduplicates", feedback, INPUT=memory_layer(flats), MANIFEST=manifest, OUTPUT=page
        )
    assert not page.exists()


def plots():
    old = table([box(0, 0, 10, 10), box(20, 0, 30, 10)], code=["a", "b"])
    new = table([box(0, 0, 10, 10), box(20, 0, 25, 10), box(25, 0, 30, 10)], code=["a", "b", "c"])
    return memory_layer(old), memory_layer(new)


def test_the_report_of_a_match():
    old, new = plots()
    labels = {"FROM_VINTAGE": "2020", "TO_VINTAGE": "2021"}
    results = run("matchvintages", PREVIOUS=old, CURRENT=new, HTML_REPORT=TEMPORARY, **labels)
    assert read(results["HTML_REPORT"]).plot("What happened") == {"split": "1"}


def test_the_report_of_a_register_update(tmp_path):
    (old, new), register = plots(), tmp_path / "register.gpkg"
    run("createregister", INPUT=old, VINTAGE="2020", REGISTER=register)
    results = run(
        "updateregister", REGISTER=register, CURRENT=new, TO_VINTAGE="2021", HTML_REPORT=TEMPORARY
    )
    page = read(results["HTML_REPORT"])
    assert page.plot("What happened") == {"split": "1"}
    assert page.tiles["Features in 2020"] == "2"
