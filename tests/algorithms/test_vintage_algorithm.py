"""`matchvintages` in QGIS: its parameters, its files and its yearly round."""

import csv

import pytest
from matching import old, plots, strips
from osgeo import ogr
from qgis.core import QgsProcessingException
from running import TEMPORARY, memory_layer, qgis_process, run
from tables import HOST, UTM, box, point, table

from feature_identity.core.data.table import Geometry, Table
from feature_identity.tools.layer_files import read_file, write_file

LABELS = {"FROM_VINTAGE": "2023", "TO_VINTAGE": "2024", "PREVIOUS_ID_FIELD": "id"}


def match(previous, current, **parameters):
    layers = {"PREVIOUS": previous, "CURRENT": current}
    layers = {name: memory_layer(v) if isinstance(v, Table) else v for name, v in layers.items()}
    return run("matchvintages", **{**layers, **LABELS, **parameters})


def test_every_output_and_count(tmp_path):
    before = old(strips(0, 10, 20) + strips(30, 40), key=list("abc"), use=[1, 1, 1])
    after = table(strips(0, 10, 15, 20) + strips(30, 36) + [None], key=list("abxcy"), use=[2] * 5)
    sizes = {
        "OUTPUT": 5,
        "PREVIOUS_OUTPUT": 3,
        "CROSSWALK": 5,
        "CHANGES": 7,
        "KEY_CHANGES": 1,
        "REVIEW": 3,
        "PROBLEMS": 1,
        "REPORT": 1,
    }
    results = match(
        before,
        after,
        PREVIOUS_KEY_FIELD="key",
        CURRENT_KEY_FIELD="key",
        COMPARE_FIELDS=["use"],
        PRESET="none",
        **{name: tmp_path / f"{name}.gpkg" for name in sizes},
    )
    assert {name: len(read_file(tmp_path / f"{name}.gpkg")) for name in sizes} == sizes
    counts = {name[:-6]: count for name, count in results.items() if "_COUNT" in name and count}
    assert counts == {
        "RETAINED": 1,
        "SPLIT": 1,
        "AMBIGUOUS": 2,
        "REVIEW": 2,
        "EDITED": 1,
        "OUTLIVED": 1,
    }
    assert "Splits: 1" in results.infos
    successors = read_file(tmp_path / "CROSSWALK.gpkg")["successor_id"].tolist()
    assert successors == ["p0", "2024-000002", "2024-000003", None, None]


def test_an_empty_tolerance_is_not_zero():
    layers = old([point(0, 0)]), table([point(0.005, 0)])
    assert match(*layers)["RETAINED_COUNT"] == 1
    assert match(*layers, TOLERANCE=0)["CHANGED_COUNT"] == 1


def test_a_curved_polygon_is_matched_and_written_as_it_came():
    curved = ogr.CreateGeometryFromWkt(
        "CURVEPOLYGON(CIRCULARSTRING(500000 5500000, 500020 5500000, 500000 5500000))"
    )
    wkb = bytes(curved.ExportToIsoWkb())
    current = table([None], use=["pond"])
    current.geometry.wkb[0] = wkb
    current = Table(current.columns, Geometry(current.geometry.wkb, UTM, ogr.wkbCurvePolygon))
    results = match(old([point(10, 0).buffer(10)]), current)
    assert results["RETAINED_COUNT"] == 1
    assert list(results.table("OUTPUT").geometry.wkb) == [wkb]


def test_a_partial_delivery_with_a_coverage_in_another_crs():
    outline = table([box(-5, -5, 45, 305)])
    coverage = memory_layer(Table((), HOST.reproject(outline.geometry, "EPSG:4326"), "outline"))
    results = match(old(plots()), table(plots()[:20]), COVERAGE=coverage)
    assert (results["RETAINED_COUNT"], results["CARRIED_COUNT"]) == (100, 80)
    assert len(results.table("OUTPUT")) == 100


def test_a_refusal_leaves_no_output(tmp_path):
    with pytest.raises(QgsProcessingException, match="VINTAGE_OFFSET"):
        match(old(plots()), table(plots(1)), OUTPUT=tmp_path / "out.gpkg")
    assert not list(tmp_path.iterdir())


def test_the_file_format_changes_nothing(tmp_path):
    before, after = old(plots()), table([*plots(0.01)[1:], *strips(0, 9, 20)], use=list(range(101)))
    found = []
    for suffix in ("gpkg", "shp", "fgb"):
        files = [write_file(t, tmp_path / f"{n}.{suffix}") for n, t in enumerate((before, after))]
        results = match(*files, DATASET_ID="town", CROSSWALK=TEMPORARY)
        found.append(results.table("CROSSWALK").rows())
    assert found[0] == found[1] == found[2]


def test_a_year_on_the_command_line(tmp_path):
    """Match, stop at a case, decide it in a CSV file, and build next year on the result."""
    files = {
        "PREVIOUS": write_file(old(strips(0, 30, 60)), tmp_path / "2023.gpkg"),
        "CURRENT": write_file(table(strips(0, 20, 40, 60), lot=[1, 2, 3]), tmp_path / "2024.gpkg"),
        "OUTPUT": tmp_path / "out.gpkg",
    }
    review = tmp_path / "review.csv"
    failed = qgis_process(
        "matchvintages", False, **files, **LABELS, REVIEW=review, FAIL_ON_REVIEW=1
    )
    assert failed.returncode != 0
    assert "REVIEW_PENDING" in failed.stderr + failed.stdout
    next_year = {"FROM_VINTAGE": "2024", "TO_VINTAGE": "2025", "PREVIOUS_ID_FIELD": "stable_id"}
    with pytest.raises(QgsProcessingException, match="REVIEW_PENDING"):
        match(files["OUTPUT"], files["CURRENT"], **next_year)

    with review.open(newline="", encoding="utf-8-sig") as file:
        rows = [{**row, "decision": " Linked"} for row in csv.DictReader(file)]
    with review.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    files["OUTPUT"] = tmp_path / "decided.gpkg"
    assert run("matchvintages", **files, **LABELS, DECISIONS=review)["REORGANIZED_COUNT"] == 1
    ids = match(files["OUTPUT"], files["CURRENT"], **next_year).table("OUTPUT")["stable_id"]
    assert ids.tolist() == ["2024-000001", "2024-000002", "2024-000003"]
