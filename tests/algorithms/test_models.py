"""The example models, through `qgis_process`."""

import pytest
from qgis.core import QgsVectorLayer
from reviewing import cells, plots
from running import file_layer, qgis_process, run
from tables import box, table

from feature_identity.tools.layer_files import read_file, write_file

MANIFEST = """
manifest_version: "1"
crs: "EPSG:25832"
rules:
  - name: same_plot
    layer: plots
    blocking_key: []
    spatial: {predicate: equals_exact}
    agreement: [{field: owner, normalize: casefold}]
    thresholds: {auto_match: 1, review: 1}
    survivor: [{prefer: lot, order: asc}]
    on_unresolved: quarantine_group
"""


@pytest.fixture
def models(checkout):
    return checkout / "resources" / "models"


def test_a_copy_is_removed_before_it_can_make_the_match_ambiguous(models, tmp_path):
    old = table([box(0, 0, 30, 30)], id=["p"])
    new = table([box(0, 0, 30, 30)] * 2, lot=["a", "b"], owner=["Town", "TOWN"])
    (tmp_path / "rules.yaml").write_text(MANIFEST)
    results = qgis_process(
        models / "deduplicate_then_match.model3",
        delivery=file_layer(new, tmp_path / "new.gpkg").source(),
        manifest=tmp_path / "rules.yaml",
        vintage=2024,
        previous=file_layer(old, tmp_path / "old.gpkg").source(),
        previous_vintage=2023,
        id_field="id",
        deduplicated=tmp_path / "clean.gpkg",
        matched=tmp_path / "matched.gpkg",
    )
    found = cells(QgsVectorLayer(results["matched"]), "lot", "dedup_status", "event", "stable_id")
    assert found == {"a": ("survivor", "retained", "p")}


def test_no_step_of_a_model_replaces_what_another_reads(models, tmp_path):
    new = table([box(0, 0, 30, 30)], lot=["a"], owner=["Town"])
    (tmp_path / "rules.yaml").write_text(MANIFEST)
    files = {name: write_file(new, tmp_path / f"{name}.gpkg") for name in ("delivery", "previous")}
    given = files | {"manifest": tmp_path / "rules.yaml", "vintage": 2, "previous_vintage": 1}
    given |= {"deduplicated": tmp_path / "clean.gpkg", "matched": tmp_path / "matched.gpkg"}
    for slip in ({"deduplicated": files["previous"]}, {"matched": files["delivery"]}):
        done = qgis_process(models / "deduplicate_then_match.model3", False, **given | slip)
        assert "OUTPUT_UNSAFE" in done.stdout + done.stderr
    assert [read_file(path).content.names for path in files.values()] == [new.names] * 2


def test_the_yearly_update_stops_while_a_case_is_open_and_then_commits(models, tmp_path):
    old, new = (file_layer(rows, tmp_path / f"{rows.name}.gpkg") for rows in plots())
    register, review = tmp_path / "register.gpkg", tmp_path / "review.gpkg"
    run("createregister", INPUT=old, VINTAGE="2023", ID_FIELD="id", REGISTER=register)
    before = register.read_bytes()
    model = models / "yearly_update.model3"
    given = {"register": register, "delivery": new.source(), "vintage": 2024}
    given |= {"matched": tmp_path / "matched.gpkg", "violations": tmp_path / "violations.csv"}

    stopped = qgis_process(model, check=False, review=review, **given)
    assert stopped.returncode != 0
    assert "REVIEW_PENDING" in stopped.stdout + stopped.stderr
    assert register.read_bytes() == before

    cases = QgsVectorLayer(str(review))
    linked = {cases.fields().indexOf("decision"): "linked"}
    cases.dataProvider().changeAttributeValues(dict.fromkeys(cases.allFeatureIds(), linked))
    results = qgis_process(model, decisions=review, **given)
    assert QgsVectorLayer(results["violations"]).featureCount() == 0
    committed = run("extractvintage", REGISTER=register, VINTAGE="2024")
    assert cells(committed.layer("OUTPUT"), "lot", "stable_id")["m"] == "q"
