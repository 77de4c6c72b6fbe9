"""A reference, the newer settings and learning from decisions, through the algorithms."""

import csv

import pytest
from duplicates import layer
from qgis.core import QgsProcessingException
from running import TEMPORARY, file_layer, memory_layer, run
from tables import point, table

from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.tools.layer_files import write_file

NEW = layer([point(0, 0), point(50, 0), point(900, 0)], street=["Main", "High", "Main"])
HELD = table(
    [point(1, 0), point(50, 1), point(400, 0), point(9000, 0)],
    KEY=["a", "b", "c", "d"],
    ROAD=["MAIN", "Low", "Main", "Main"],
)
RULE = {"RADIUS": 2, "AGREEMENT": "street", "SURVIVOR": "id", "DATASET_ID": "town"}
FIELDS = {"REFERENCE_FIELDS": "street=ROAD; id=KEY"}


def absorbed(records, **settings):
    return run("deduplicate", INPUT=memory_layer(records), **settings)["ABSORBED_COUNT"]


def test_a_reference_gives_one_result_in_every_format_and_algorithm(tmp_path):
    files = [file_layer(HELD, tmp_path / f"held.{suffix}") for suffix in ("gpkg", "shp", "fgb")]
    manifest, runs = tmp_path / "rule.yaml", set()
    given = {"INPUT": memory_layer(NEW), "MATCHES": TEMPORARY, **FIELDS}
    for held in (memory_layer(HELD), *files):
        results = run("deduplicate", REFERENCE=held, MANIFEST_OUTPUT=manifest, **given, **RULE)
        (merge,) = results.table("MATCHES").rows()
        assert (merge["absorbed_id"], merge["survivor_id"]) == ("1", "a")
        assert results.table("OUTPUT")["id"].tolist() == [2, 3]
        runs.add(merge["run_id"])
    given |= {"REFERENCE": files[0], "MANIFEST": manifest}
    again = run("deduplicatebymanifest", DATASET_ID="town", **given)
    assert runs == {*again.table("MATCHES")["run_id"].tolist()}
    del given["MATCHES"]
    assert run("profileduplicates", OUTPUT=tmp_path / "page.html", **given)["ABSORBED_COUNT"] == 1


def test_an_output_never_replaces_the_reference(tmp_path):
    held = write_file(HELD, tmp_path / "held.shp")
    with pytest.raises(QgsProcessingException, match="OUTPUT_UNSAFE"):
        absorbed(NEW, REFERENCE=held, OUTPUT=held, **FIELDS, **RULE)


def test_reference_fields_need_a_reference():
    with pytest.raises(QgsProcessingException, match="needs a REFERENCE"):
        absorbed(NEW, **FIELDS, **RULE)


def test_language_and_synonyms_reach_a_preset():
    def houses(*streets):
        return layer([point(0, 0), point(1, 0)], street_name=list(streets), house_number="4")

    fields = "number_suffix=; unit_designator=; postcode=; feature_id=id"
    preset = {"PRESET": "addresses", "PRESET_FIELDS": fields}
    german, own = houses("Bahnhofstr.", "Bahnhofstrasse"), houses("MLK Way", "King Way")
    assert [absorbed(german, **preset), absorbed(german, LANGUAGE="de", **preset)] == [0, 1]
    assert [absorbed(own, **preset), absorbed(own, SYNONYMS="k: [[MLK, King]]", **preset)] == [0, 1]


def test_sources_rankings_and_fields_alone_as_parameters():
    records = table(id=[1, 2, 3], street=["Main", "Main", "High"], source=["web", "survey", "web"])
    results = run(
        "deduplicate",
        INPUT=memory_layer(records),
        PREDICATE="none",
        ONE_PER_SOURCE="source",
        SURVIVOR="[{prefer: source, ranking: [survey]}, id]",
    )
    assert results.table("OUTPUT")["id"].tolist() == [2, 3]


def test_a_radius_alone_says_why_nothing_merged():
    records = layer([point(0, 0), point(1, 0)], street="Main")
    (warning,) = run("deduplicate", INPUT=memory_layer(records), RADIUS=2).warnings
    assert '"id"' in warning
    assert "[] to merge by distance" in warning
    assert absorbed(records, RADIUS=2, AGREEMENT="[]") == 1


def test_decisions_in_a_csv_become_a_manifest_that_runs(tmp_path):
    shapes = [point(n // 2 * 50, 0) for n in range(60)]
    records = memory_layer(layer(shapes, street=["Market", "Markt"] * 30, number="1", unit="a"))
    rule, proposed, review = (tmp_path / name for name in ("rule.yaml", "new.yaml", "review.csv"))
    settings = RULE | {"AGREEMENT": "street; number; unit"}
    run("deduplicate", INPUT=records, MANIFEST_OUTPUT=rule, REVIEW=review, **settings)
    rows = list(csv.DictReader(review.read_text("utf-8-sig").splitlines()))
    with review.open("w", newline="", encoding="utf-8") as file:
        lines = ([row["case_id"], row["member_id"], "Linked"] for row in rows)
        csv.writer(file).writerows([["case_id", "member_id", "decision"], *lines])

    before = rule.read_bytes()
    given = {"INPUT": records, "MANIFEST": rule, "OUTPUT": tmp_path / "page.html"}
    results = run("profileduplicates", DECISIONS=review, MANIFEST_OUTPUT=proposed, **given)
    assert [results[name] for name in ("CHANGE_COUNT", "PRECISION", "RECALL")] == [1, 1, 1]
    assert "# - dialog_rule: auto_match: 2, in place of 3" in proposed.read_text("utf-8")
    assert run("deduplicatebymanifest", INPUT=records, MANIFEST=proposed)["ABSORBED_COUNT"] == 30
    assert rule.read_bytes() == before

    results = run("profileduplicates", MANIFEST_OUTPUT=proposed, **given)
    assert "no DECISIONS to learn from" in results.warnings[0]
    assert parse_manifest(proposed.read_bytes()) == parse_manifest(before)
