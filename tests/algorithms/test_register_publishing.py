"""The files for a portal, from `registers.street`."""

import csv
import hashlib
import json
import shutil
from xml.etree import ElementTree

import pytest
from qgis.core import QgsProcessingException
from registers import create, plots, street, update
from running import memory_layer, run
from tables import point, table

from feature_identity.tools.layer_files import read_file

MDQ = "{http://standards.iso.org/iso/19157/-2/mdq/1.0}"
NASTY = '=1+1 <b a="&">'


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return street(tmp_path_factory.mktemp("street") / "street.gpkg")


def publish(register, folder, **parameters):
    run("publishvintage", REGISTER=register, OUTPUT_FOLDER=folder, **parameters)
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def rows(content):
    return list(csv.reader(content.decode().splitlines()))


def test_every_ended_identifier_is_forwarded_as_of_the_vintage(history, tmp_path):
    assert rows(publish(history, tmp_path / "a" / "b", VINTAGE="2022")["forwarding.csv"]) == [
        ["stable_id", "status", "ended_in", "current_id", "weight"],
        ["P1", "retired", "2021", "P6", "0.75"],
        ["P10", "retired", "2022", "P14", "0.5"],
        ["P10", "retired", "2022", "P15", "0.5"],
        ["P2", "retired", "2021", "P8", "1"],
        ["P3", "retired", "2021", "P8", "1"],
        ["P7", "retired", "2022", "", ""],
    ]


def test_replacing_another_vintages_files_draws_a_warning(history, tmp_path):
    given = {"REGISTER": history, "OUTPUT_FOLDER": tmp_path}
    said = [run("publishvintage", **given, VINTAGE=v).warnings for v in ("2021", "2021", "2022")]
    assert ['vintage "2021", which are replaced' in " ".join(w) for w in said] == [0, 0, 1]


def test_another_data_sets_files_are_not_replaced(history, tmp_path):
    before = publish(history, tmp_path / "out")
    create(tmp_path / "other.gpkg", plots((0, 20)), DATASET_ID="other")
    with pytest.raises(QgsProcessingException, match=r"OUTPUT_UNSAFE.*another data set"):
        publish(tmp_path / "other.gpkg", tmp_path / "out")
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before


def test_an_absorbed_identifier_is_forwarded_past_a_survivor_that_split(tmp_path):
    path = tmp_path / "register.gpkg"
    create(path, plots((0, 40), (0, 40), code=list("ab")), ID_FIELD="code")
    merges = memory_layer(table(absorbed_id=["b"], survivor_id=["a"]))
    update(path, plots((0, 10), (10, 40)), "2021", MERGE_RECORDS=merges, ID_PATTERN="{n}")
    assert rows(publish(path, tmp_path / "out")["forwarding.csv"])[3:] == [
        ["b", "absorbed", "2021", "1", "0.25"],
        ["b", "absorbed", "2021", "2", "0.75"],
    ]


def test_the_published_crosswalk_moves_a_table_in_either_format(history, tmp_path):
    publish(history, tmp_path, VINTAGE="2021")
    assert len(read_file(tmp_path / "forwarding.parquet")) == 4
    given = {"INPUT": memory_layer(table(id=["P1", "P4"], n=[100, 7])), "ID_FIELD": "id"}
    for name in ("crosswalk.csv", "crosswalk.parquet"):
        moved = run("applycrosswalk", CROSSWALK=tmp_path / name, SUM_FIELDS="n", **given)
        assert moved.table("OUTPUT")["n"].tolist() == [7, 75, 25]


def test_the_manifest_and_the_record_describe_the_files(history, tmp_path):
    files = publish(history, tmp_path, VINTAGE="2021", BASE_URL="https://example.org/a b")
    lineage, record = json.loads(files["lineage.json"]), json.loads(files["dcat.jsonld"])
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert [v["run_id"] for v in lineage["vintages"]] == [r["run_id"] for r in lineage["runs"]]
    last = lineage["runs"][-1]
    assert (last["vintage"], last["parameters"]["ID_PATTERN"]) == ("2021", "P{n}")
    assert {row[9] for row in rows(files["crosswalk.csv"])[1:]} == {last["run_id"]}
    assert {f["name"]: f["sha256"] for f in lineage["files"]} == {
        name: digest for name, digest in digests.items() if ".json" not in name
    }
    assert record["dcat:previousVersion"]["dcat:version"] == "2020"
    assert (record["@type"], files["dcat.jsonld"].count(b"dcat:Dataset")) == ("dcat:Dataset", 1)
    assert {
        each["dcat:downloadURL"]["@id"]: each["spdx:checksum"]["spdx:checksumValue"]["@value"]
        for each in record["dcat:distribution"]
    } == {f"https://example.org/a%20b/{n}": d for n, d in digests.items() if n != "dcat.jsonld"}
    assert b"Not evaluated" in files["quality.xml"]


def test_a_later_commit_does_not_change_what_is_published(history, tmp_path):
    path = shutil.copy(history, tmp_path)
    first = publish(path, tmp_path / "out", VINTAGE="2023")
    update(path, plots((0, 15), (15, 30)), "2024", MAX_RETIRED_SHARE=1)
    assert publish(path, tmp_path / "out", VINTAGE="2023") == first


@pytest.mark.parametrize("report", ["report.gpkg", "report.csv"])
def test_the_quality_element_gives_the_count_and_its_limits_as_text(tmp_path, report):
    raw = table([point(0, 0), point(1, 0), point(50, 0)], **{NASTY: ["x"] * 3, "n": [1, 1, 2]})
    rule = {"BLOCKING_FIELDS": [NASTY], "RADIUS": 2.5, "AGREEMENT": "n"}
    cleaned = run("deduplicate", INPUT=memory_layer(raw), REPORT=tmp_path / report, **rule)
    path = tmp_path / "register.gpkg"
    create(path, cleaned.table("OUTPUT"), NASTY, DATASET_ID=NASTY + "\x07")
    update(path, cleaned.table("OUTPUT"), "2021")
    files = publish(path, tmp_path / "out", REPORT=tmp_path / report)

    (element,) = ElementTree.fromstring(files["quality.xml"]).iter(
        f"{MDQ}DQ_CompletenessCommission"
    )
    order = [child.tag.removeprefix(MDQ) for child in element]
    assert order == ["measure", "evaluationMethod", "result", "result"]
    assert element.find(f".//{MDQ}value")[0].text == "0"  # the one duplicate is no longer in it
    assert element.find(f".//{MDQ}statement")[0].text.startswith("1 of 3 delivered records")
    method = element.find(f".//{MDQ}evaluationMethodDescription")[0].text
    assert f"Blocking key: {NASTY}." in method and "Radius: 2.5," in method
    removal = json.loads(files["lineage.json"])["runs"][-1]
    assert (removal["vintage"], removal["rules"][0]["match_radius"]) == ("2021", 2.5)
    assert rows(files["crosswalk.csv"])[1][0] == f"'{NASTY}"


def test_the_report_of_another_layer_does_not_vouch_for_the_vintage(history, tmp_path):
    raw, report = table([point(0, 0), point(0, 0)]), tmp_path / "report.gpkg"
    run("deduplicate", INPUT=memory_layer(raw), REPORT=report, RADIUS=1)
    quality = ElementTree.fromstring(publish(history, tmp_path / "a", REPORT=report)["quality.xml"])
    assert quality.find(f".//{MDQ}value") is None
    assert "not the layer that the run left" in quality.find(f".//{MDQ}statement")[0].text


def test_a_report_of_something_else_is_refused_and_nothing_is_written(history, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"FIELD_MISSING.*rule_name"):
        publish(history, tmp_path, REPORT=memory_layer(table(run_id=["r1"])))
    assert list(tmp_path.iterdir()) == []
