"""What a hurried user gives, or asks for, is read and written whole or refused."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsVectorLayer,
)
from raw_files import geopackage
from running import memory_layer, run
from tables import UTM, box, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Column, Kind
from feature_identity.layers.read import source
from feature_identity.layers.standalone_files import read_file, write_file

RULE = {"RADIUS": 2, "AGREEMENT": "name"}


@pytest.mark.parametrize(
    ("headings", "places", "crs"),
    [
        ("x,y", ["500000,5500000", "500001,5500000", "509000,5500000"], UTM),
        ("Lat,Lon", ["50,10", "50.00001,10", "50.08,10"], "EPSG:4326"),
    ],
)
def test_a_csv_file_with_coordinates_given_by_its_path_is_points(tmp_path, headings, places, crs):
    write_file(table([point(0, 0)], n=[1]), tmp_path / "in.shp")  # for its .prj
    lines = [f"name,{headings}", *(f"Bakery,{place}" for place in places)]
    (path := tmp_path / "in.csv").write_text("\n".join(lines))
    output = run("deduplicate", INPUT=path, **RULE).table("OUTPUT")
    assert (len(output), output.geometry.crs) == (2, crs)


@pytest.mark.parametrize("shape", [point(0.1, 1 / 3), box(0, 0, 1 / 3, 9)])
def test_a_csv_output_keeps_its_geometry_and_runs_no_formula(tmp_path, shape):
    rows = table([shape, None], label=["=1+1", "01234"], share=[1 / 3, 2.0])
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    run("deduplicate", INPUT=memory_layer(rows), OUTPUT=first)
    write_file(read_file(first), second)
    assert "\n'=1+1,0.3333333333333333," in first.read_text()
    assert second.read_text() == first.read_text()
    back = read_file(second)
    assert (back["label"].tolist(), back["share"].tolist()) == (["=1+1", "01234"], [1 / 3, 2.0])
    assert (list(back.geometry.wkb), back.geometry.crs) == (list(rows.geometry.wkb), UTM)


def test_a_csv_output_leaves_the_prj_file_of_a_shapefile_alone(tmp_path):
    rows = table([point(0, 0)], n=[1])
    write_file(rows, tmp_path / "town.shp")
    write_file(
        replace(rows, geometry=replace(rows.geometry, crs="EPSG:3857")), tmp_path / "town.csv"
    )
    assert read_file(tmp_path / "town.shp").geometry.crs == UTM


def test_a_workbook_gets_the_coordinates_of_points(tmp_path):
    back = read_file(write_file(table([point(1, 2)], label=["a"]), tmp_path / "out.xlsx"))
    assert back.rows() == [{"label": "a", "X": 500001, "Y": 5500002}]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_headings_that_are_years_are_written(tmp_path, suffix):
    rows = table(**{"code": ["a", "b"], "2015": [1, 2], "2016": [3, 4]})
    back = read_file(write_file(rows, tmp_path / f"out.{suffix}"))
    assert (back.names, back["2016"].text.values().tolist()) == (rows.names, ["3", "4"])


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("shp", "x" * 400, "400 bytes"),
        ("shp", "é" * 128, "256 bytes"),
        ("xlsx", "x" * 40_000, "40,000 characters"),
        *((suffix, "a\0b", "NUL") for suffix in ("gpkg", "geojson", "csv")),
    ],
    ids=lambda value: value[:8],
)
def test_a_text_that_the_format_would_cut_is_refused(tmp_path, suffix, text, cause):
    rows = table([point(0, 0)] * 10_001, note=["short"] * 10_000 + [text])
    with pytest.raises(FeatureIdentityError, match=f'OUTPUT_FAILED.*10,001.*"note".*{cause}'):
        write_file(rows, tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_run_that_meets_such_a_text_names_its_output(tmp_path):
    layer = memory_layer(table([point(0, 0)], note=["x" * 400]))
    with pytest.raises(QgsProcessingException, match="OUTPUT_FAILED: OUTPUT cannot be written"):
        run("deduplicate", INPUT=layer, OUTPUT=tmp_path / "out.shp")


@pytest.mark.parametrize("suffix", ["shp", "xlsx", "ods"])
def test_a_long_whole_number_keeps_every_digit(tmp_path, suffix):
    rows = table([point(0, 0)] * 2, code=[2**62 + 1, 7])
    back = read_file(write_file(rows, tmp_path / f"out.{suffix}"))
    assert back["code"].text.values().tolist() == [str(2**62 + 1), "7"]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
def test_a_json_field_keeps_a_bare_value(tmp_path, suffix):
    values = [{"a": 1}, 5, 2.5, "text", True, None]
    features = [{"type": "Feature", "geometry": None, "properties": {"v": v}} for v in values]
    path = tmp_path / "in.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    if suffix == "gpkg":
        subprocess.run(["ogr2ogr", tmp_path / "in.gpkg", path], check=True)
    column = read_file(path.with_suffix(f".{suffix}"))["v"]
    assert column.field.kind is Kind.JSON
    assert [text and json.loads(text) for text in column.tolist()] == values


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
def test_a_time_that_qt_6_has_moved_is_put_back(tmp_path, in_berlin, suffix):
    stored = ["2024-03-31T02:30:00", "2024-03-31T03:30:00"]
    path = geopackage(tmp_path / "in.gpkg", {"seen DATETIME": stored}, ["POINT (1 2)"] * 2)
    if suffix == "geojson":
        rows = table([point(1, 2)] * 2, kinds={"seen": Kind.DATETIME}, seen=stored)
        path = write_file(rows, tmp_path / "in.geojson")
    layer = QgsVectorLayer(path)
    given = source.source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext()))
    shown, ids = source.read_features(given.features, given.empty)
    moved = replace(shown, columns=(Column.of(shown["seen"].field, [stored[1]] * 2),))
    assert given._as_stored(moved, ids, whole=True)["seen"].tolist() == stored


def test_without_gdal_array_a_geopackage_is_read_and_written(tmp_path):
    write_file(table([box(0, 0, 9, 9)] * 2, label=["a", "b"]), tmp_path / "in.gpkg")
    script = """
import sys
sys.modules["osgeo.gdal_array"] = None
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
from feature_identity.layers.standalone_files import read_file, write_file
write_file(read_file("in.gpkg"), "out.gpkg")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert read_file(tmp_path / "out.gpkg")["label"].tolist() == ["a", "b"]
