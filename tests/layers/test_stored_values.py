"""No value changes on its way in without a word, by columns or feature by feature."""

import subprocess

import pytest
from osgeo import ogr
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProject,
    QgsVectorLayer,
)
from raw_files import geopackage, wkb_of, written_by_gdal
from running import TEMPORARY, memory_layer, run
from samples import addresses
from tables import UTM, contents, point, table

from feature_identity.core.data.table import Kind
from feature_identity.layers.read import stored_values
from feature_identity.layers.read.source import source_of
from feature_identity.tools.layer_files import read_file, read_layer, write_file

HERE = "POINT (500000 5500000)"
SKIPPED = ["2024-03-31T02:30:00", "2023-03-26T02:15:00"]
both_ways = pytest.mark.parametrize("way", ["", "|subset=fid > 0"], ids=["columns", "features"])


@both_ways
def test_times_that_the_clocks_skip_are_read_and_stay_apart(tmp_path, time_zone, way):
    time_zone("Europe/Berlin")
    path = geopackage(tmp_path / "in.gpkg", {"seen DATETIME": SKIPPED}, [HERE] * 2)
    result = run("deduplicate", INPUT=path + way, OUTPUT=tmp_path / "out.gpkg")
    assert result["ABSORBED_COUNT"] == 0
    assert result.table("OUTPUT")["seen"].tolist() == SKIPPED


@pytest.mark.parametrize(("first", "then"), [("", "|subset=fid > 0"), ("|subset=fid > 0", "")])
def test_float32_delivered_again_the_other_way_is_no_edit(tmp_path, first, then):
    columns = {"code TEXT": ["a", "b"], "height FLOAT": [0.1, 123456.789]}
    path = geopackage(tmp_path / "in.gpkg", columns, [HERE, "POINT (500100 5500000)"])
    register = tmp_path / "register.gpkg"
    run("createregister", INPUT=path + first, VINTAGE="1", DATASET_ID="d", REGISTER=register)
    given = {"REGISTER": register, "COMMIT": True, "COMPARE_FIELDS": ["height"]}
    for way in (then, first):  # the second repeats the commit
        result = run(
            "updateregister", CURRENT=path + way, TO_VINTAGE="2", CHANGES=TEMPORARY, **given
        )
        assert len(result.table("CHANGES")) == 0
        assert result.table("OUTPUT")["height"].tolist() == [0.1, 123456.789]


@both_ways
@pytest.mark.parametrize(
    ("kind", "usual", "stored", "written", "named"),
    [
        ("SMALLINT", 1, 70000, [1, 70000], False),
        ("MEDIUMINT", 1, 2**31, [1, 2**31], True),
        ("INTEGER", 1, 1.5, [1.0, 1.5], True),
        ("INTEGER", 2**53 + 1, 1.5, [str(2**53 + 1), "1.5"], True),
        ("REAL", 0.5, "n/a", ["0.5", "n/a"], True),
        ("REAL", 0.5, "", [0.5, None], False),
        ("BOOLEAN", 0, "true", [False, True], False),
        ("DATE", "2023-02-28", "2023-02-30", None, True),
        ("DATE", "2023-02-28", "2023/03/01", ["2023-02-28", "2023-03-01"], False),
        ("DATETIME", "2016-12-31T23:59:59Z", "2016-12-31T23:59:60Z", None, True),
        ("DATETIME", "2023-02-28T10:00:00Z", "2023-02-30T10:00:00+02:00", None, True),
    ],
)
def test_a_value_that_does_not_fit_its_field_is_kept(
    tmp_path, way, kind, usual, stored, written, named
):
    path = geopackage(tmp_path / "in.gpkg", {f"v {kind}": [usual, stored]}, [HERE] * 2)
    result = run("deduplicate", INPUT=path + way, OUTPUT=tmp_path / "out.gpkg")
    assert result.table("OUTPUT")["v"].tolist() == (written or [usual, stored])
    assert any(f'holds "{stored}" in feature 2' in said for said in result.warnings) == named


@both_ways
@pytest.mark.parametrize("row", range(5))
def test_a_misfit_is_found_in_each_part_of_a_long_table(tmp_path, monkeypatch, way, row):
    monkeypatch.setattr(stored_values, "_ROWS_AT_ONCE", 2)
    values = [n + 0.5 if n == row else n for n in range(5)]
    path = geopackage(tmp_path / "in.gpkg", {"v INTEGER": values}, [HERE] * 5)
    result = run("deduplicate", INPUT=path + way, OUTPUT=tmp_path / "out.gpkg")
    assert result.table("OUTPUT")["v"].tolist() == values


def test_an_unsaved_correction_stands(tmp_path):
    layer = QgsVectorLayer(geopackage(tmp_path / "in.gpkg", {"n INTEGER": [1.5, 2.5]}))
    layer.startEditing()
    layer.changeAttributeValue(1, 1, 7)
    assert run("deduplicate", INPUT=layer).table("OUTPUT")["n"].tolist() == [7, 2.5]
    layer.rollBack()


@pytest.mark.parametrize("suffix", [".shp", ".geojson"])
def test_other_formats_keep_an_impossible_date_too(tmp_path, suffix, warnings_given):
    days = {"day": ["2023-01-31", "2023-02-30", None]}
    path = written_by_gdal(tmp_path / f"in{suffix}", [(ogr.OFTDate, 0)], days, [HERE] * 3)
    assert read_file(path)["day"].tolist() == days["day"]
    assert 'holds "2023-02-30" in feature 1' in warnings_given[0]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_an_impossible_date_never_makes_a_survivor(tmp_path, order):
    columns = {"code TEXT": ["a", "a"], "day DATE": ["2023-02-30", "2023-02-01"]}
    path = geopackage(tmp_path / "in.gpkg", columns, [HERE] * 2)
    result = run("deduplicate", INPUT=path, RADIUS=1, AGREEMENT="code", SURVIVOR=f"day {order}")
    assert result.table("OUTPUT")["day"].tolist() == ["2023-02-01"]


@both_ways
def test_a_byte_order_mark_and_an_open_ring_are_read_as_qgis_shows_them(tmp_path, way):
    shapes = ["POLYGON ((0 0, 9 0, 9 9))"]
    path = geopackage(tmp_path / "in.gpkg", {"t TEXT": ["\ufeffa"]}, shapes, ogr.wkbPolygon)
    closed = wkb_of("POLYGON ((0 0, 9 0, 9 9, 0 0))")
    assert contents(read_layer(QgsVectorLayer(path + way))) == [{"fid": 1, "t": "a", "wkb": closed}]


def csv_layer(tmp_path, text, opened_by, types=None):
    (path := tmp_path / "in.csv").write_text(text, encoding="utf-8")
    if types:
        path.with_suffix(".csvt").write_text(types)
    address = str(path) if opened_by == "ogr" else f"{path.as_uri()}?type=csv&geomType=none"
    return QgsVectorLayer(address, "in", opened_by)


either_provider = pytest.mark.parametrize("opened_by", ["ogr", "delimitedtext"])


@either_provider
def test_a_cell_without_a_heading_is_refused(tmp_path, opened_by):
    layer = csv_layer(tmp_path, 'code,name,people\n0300,"a\nb",5,,\n0301,c,1,200\n', opened_by)
    QgsProject.instance().addMapLayer(layer)  # else the error's traceback keeps it past QGIS's end
    with pytest.raises(QgsProcessingException, match=r'Line 4 of "in\.csv" has 4 cells under 3'):
        run("deduplicate", INPUT=layer)
    QgsProject.instance().removeMapLayer(layer)


@either_provider
@pytest.mark.parametrize("subset", ["", "code <> 'a'"])
def test_a_value_that_its_csvt_file_does_not_allow_is_kept(tmp_path, opened_by, subset):
    text = "code,n,day\na,1,\n\nb,1.5,2023-02-30\nc,,2023-02-01\n"
    layer = csv_layer(tmp_path, text, opened_by, "String,Integer,Date")
    layer.setSubsetString(subset)
    read = read_layer(layer)
    assert read["n"].tolist()[-2:] == [1.5, None] and read["n"].field.kind is Kind.REAL
    assert read["day"].tolist()[-2:] == ["2023-02-30", "2023-02-01"]


@either_provider
@pytest.mark.parametrize("subset", ["", "code <> 'z'"])
def test_a_long_whole_number_in_a_csv_file_keeps_every_digit(tmp_path, opened_by, subset):
    text = f"code,n\na,{2**53}\nb,{2**53 + 1}\nc,\nd,{-(10**18) - 1}\n"
    layer = csv_layer(tmp_path, text, opened_by, "String,Integer64")
    layer.setSubsetString(subset)
    assert read_layer(layer)["n"].tolist() == [2**53, 2**53 + 1, None, -(10**18) - 1]


@pytest.mark.parametrize("kind", ["Integer", "Integer64", "Real", "Real(Float32)"])
@pytest.mark.parametrize(("cell", "value"), [(" ", None), ("+", "+"), ("16777217", 16777217)])
def test_no_number_is_made_up_for_a_csv_cell(tmp_path, kind, cell, value):
    layer = csv_layer(tmp_path, f"code,n\na,{cell}\n", "ogr", f"String,{kind}")
    assert read_layer(layer)["n"].tolist() == [value]


def test_a_record_whose_coordinates_qgis_cannot_read_is_kept(tmp_path):
    (path := tmp_path / "in.csv").write_text("code,x,y\na,1,2\nb,one,2\nc,,\n")
    layer = QgsVectorLayer(f"{path.as_uri()}?xField=x&yField=y&crs={UTM}", "in", "delimitedtext")
    read = read_layer(layer)
    assert read["x"].tolist() == ["1", "one", None]
    assert [wkb is None for wkb in read.geometry.wkb] == [False, True, True]


@pytest.mark.parametrize("field", ["street", "Field2"], ids=["heading", "as QGIS lists it"])
def test_the_headings_of_a_sheet_of_text_are_no_record(tmp_path, field):
    (tmp_path / "in.csv").write_text("name,street\na,x\nb,y\n")
    subprocess.run(["ogr2ogr", tmp_path / "in.xlsx", tmp_path / "in.csv"], check=True)
    assert QgsVectorLayer(str(tmp_path / "in.xlsx")).featureCount() == 3
    result = run("deduplicate", INPUT=tmp_path / "in.xlsx", SURVIVOR=field)
    assert result["INPUT_COUNT"] == 2
    assert result.table("OUTPUT")["name"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "above", ["# Checked\n", "# one, two\n\n#three\n", "# Checked,,\r\n", '"# a, b"\n', "sep=,\n"]
)
def test_decisions_below_comment_lines_are_read(tmp_path, above):
    rule = {"INPUT": memory_layer(addresses()), "RADIUS": 2, "AGREEMENT": "street;number;unit"}
    cases = run("deduplicate", **rule, REVIEW=TEMPORARY).table("REVIEW").rows()
    lines = "".join(f"{row['case_id']},{row['member_id']},linked\n" for row in cases)
    (path := tmp_path / "decisions.csv").write_text(f"{above}case_id,member_id,decision\n{lines}")
    result = run("deduplicate", **rule, DECISIONS=path)
    assert (result["REVIEW_COUNT"], result["ABSORBED_COUNT"]) == (0, 3)


def test_a_heading_may_start_with_a_number_sign(tmp_path):
    assert read_layer(csv_layer(tmp_path, "#,name\n1,a\n", "ogr")).rows() == [
        {"#": "1", "name": "a"}
    ]


@pytest.mark.parametrize("way", ["", "|subset=n >= 0"], ids=["columns", "features"])
def test_only_the_rows_within_a_box_are_read(tmp_path, way):
    moments = [f"2024-01-0{n + 1}T10:00:00+02:00" for n in range(5)]
    shapes = [point(-10 * n, 0) for n in range(5)]
    layer = table(shapes, kinds={"seen": Kind.DATETIME}, n=list(range(5)), seen=moments)
    layer = QgsVectorLayer(write_file(layer, tmp_path / "in.gpkg") + way)
    given = source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext()))
    found = given.read((499_965, -float("inf"), 499_995, float("inf")))
    assert sorted(zip(found["n"].tolist(), found["seen"].tolist(), strict=True)) == [
        (n, moments[n]) for n in (1, 2, 3)
    ]
    assert len(given.read((0, 0, 1, 1))) == 0
