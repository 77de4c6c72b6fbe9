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
    QgsProject,
    QgsVectorLayer,
)
from raw_files import geopackage
from running import memory_layer, run
from tables import UTM, box, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Column, Kind
from feature_identity.layers.read import source
from feature_identity.tools.layer_files import read_file, write_file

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


def test_coordinates_with_thousands_commas_are_not_read_as_decimals(tmp_path):
    write_file(table([point(0, 0)], "EPSG:27700", n=[1]), tmp_path / "in.shp")  # for its .prj
    lines = ["name,easting,northing", 'Bakery,"530,100","180,400"', 'Bakery,"531,100","180,400"']
    (path := tmp_path / "in.csv").write_text("\n".join(lines))
    with pytest.raises(QgsProcessingException, match=r'NUMBER_INVALID.*"530,100"'):
        run("deduplicate", INPUT=path, **RULE)
    path.write_text('name,lon,lat\nBakery,"10,125","50,125"\nBakery,"10,126","50,125"\n')
    assert run("deduplicate", INPUT=path, **RULE)["ABSORBED_COUNT"] == 0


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


def in_crs(rows, crs):
    return replace(rows, geometry=replace(rows.geometry, crs=crs))


@pytest.mark.parametrize("owner", ["shp", "asc"])
def test_a_csv_output_neither_takes_nor_replaces_the_crs_of_another_file(tmp_path, owner):
    rows = table([point(0, 0)], n=[1])
    write_file(rows, tmp_path / "town.shp")
    (tmp_path / "town.shp").rename(tmp_path / f"town.{owner}")
    before = (tmp_path / "town.prj").read_bytes()
    with pytest.raises(FeatureIdentityError, match=r"OUTPUT_UNSAFE.*town\.prj"):
        write_file(in_crs(rows, "EPSG:3857"), tmp_path / "town.csv")
    assert read_file(write_file(rows, tmp_path / "town.csv")).geometry.crs == UTM
    assert (tmp_path / "town.prj").read_bytes() == before


def test_a_csv_output_does_not_inherit_the_crs_of_the_one_it_replaces(tmp_path):
    for crs in (UTM, "EPSG:3857", ""):
        path = write_file(table([point(0, 0)], crs, n=[1]), tmp_path / "out.csv")
        assert read_file(path).geometry.crs == crs


def test_a_tsv_output_has_tabs(tmp_path):
    write_file(table(a=[1], b=[2]), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "a\tb\n1\t2\n"


def test_a_table_never_ends_up_under_the_shapes_of_another_shapefile(tmp_path):
    layer = memory_layer(table(n=[5, 6]))
    write_file(table([point(0, 0)], n=[1]), tmp_path / "town.shp")
    with pytest.raises(QgsProcessingException, match=r"OUTPUT_UNSAFE.*Shapefile"):
        run("deduplicate", INPUT=layer, OUTPUT=tmp_path / "town.dbf")
    run("deduplicate", INPUT=layer, OUTPUT=tmp_path / "town.shp")
    assert not (tmp_path / "town.shp").exists()
    assert read_file(tmp_path / "town.dbf")["n"].tolist() == [5, 6]


@pytest.mark.parametrize("way", ["folder", "vrt", "virtual layer", "query"])
def test_an_output_never_replaces_what_its_input_is_made_from(tmp_path, way):
    rows = table([point(0, 0)], n=[1])
    output = address = write_file(rows, tmp_path / "roads.shp")
    if way == "folder":
        address = f"{tmp_path}|layername=roads"
    elif way == "vrt":
        layer = f'<OGRVRTLayer name="roads"><SrcDataSource>{output}</SrcDataSource></OGRVRTLayer>'
        (address := tmp_path / "in.vrt").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    elif way == "query":
        _, output = (write_file(rows, tmp_path / "in.gpkg", name) for name in ("in", "roads"))
        address = f"{tmp_path / 'in.gpkg'}|subset=SELECT * FROM roads"
    else:
        QgsProject.instance().addMapLayer(QgsVectorLayer(output, "roads"))
        address = QgsVectorLayer("?query=SELECT * FROM roads", "in", "virtual")
    with pytest.raises(QgsProcessingException, match=r"OUTPUT_UNSAFE.*the input INPUT"):
        run("deduplicate", INPUT=address, OUTPUT=output)
    QgsProject.instance().clear()


def test_a_file_of_several_layers_is_refused_until_one_is_chosen(tmp_path):
    town, rows = tmp_path / "town.gpkg", table([point(0, 0)], n=[1])
    write_file(rows, town, "roads")
    write_file(table(n=[1, 2]), town, "notes")
    assert run("deduplicate", INPUT=town)["INPUT_COUNT"] == 1
    chosen = write_file(rows, town, "buildings")
    with pytest.raises(QgsProcessingException, match=r'"roads", "buildings".*layername=roads'):
        run("deduplicate", INPUT=town)
    assert run("deduplicate", INPUT=chosen)["INPUT_COUNT"] == 1


def test_geojson_is_refused_where_it_would_lose_the_crs(tmp_path):
    own = "+proj=tmerc +lon_0=9.3 +x_0=500000 +ellps=GRS80"
    with pytest.raises(FeatureIdentityError, match=r"OUTPUT_FAILED.*CRS"):
        write_file(table([point(0, 0)], own, n=[1]), tmp_path / "out.geojson")


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "tab", "shp"])
def test_a_time_keeps_its_zone_in_a_format_that_has_none(tmp_path, suffix):
    rows = table([point(0, 0)], kinds={"seen": Kind.DATETIME}, seen=["2020-01-01T10:00:00+02:00"])
    back = read_file(write_file(rows, tmp_path / f"out.{suffix}"))
    assert back["seen"].tolist() == rows["seen"].tolist()


@pytest.mark.parametrize("suffix", ["fgb", "ods"])
def test_a_time_of_day_comes_back_from_a_format_that_has_none(tmp_path, suffix):
    rows = table([point(0, 0)], kinds={"opens": Kind.TIME}, opens=["10:30:00"])
    assert read_file(write_file(rows, tmp_path / f"out.{suffix}"))["opens"].tolist() == ["10:30:00"]


def test_a_shapefile_keeps_a_huge_number_and_warns_of_no_loss_that_is_none(
    tmp_path, warnings_given
):
    write_file(table([point(0, 0)], label=["a"], area=[123456789012.5]), tmp_path / "plain.shp")
    assert warnings_given == []
    back = read_file(write_file(table([point(0, 0)], n=[1e30]), tmp_path / "huge.shp"))
    assert float(back["n"].tolist()[0]) == 1e30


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
from feature_identity.tools.layer_files import read_file, write_file
write_file(read_file("in.gpkg"), "out.gpkg")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert read_file(tmp_path / "out.gpkg")["label"].tolist() == ["a", "b"]
