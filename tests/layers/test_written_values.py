"""A value is written as it came, whatever its field declares."""

import sqlite3
import zipfile
from contextlib import closing

import pytest
from osgeo import ogr
from running import memory_layer, run
from tables import point, table

from feature_identity.core.data.spreadsheet import as_written
from feature_identity.core.data.table import Column, Field, Kind, Table
from feature_identity.tools.layer_files import read_file, read_layer, write_file

FORMATS = ["gpkg", "shp", "csv", "geojson", "fgb", "parquet", "gml", "sqlite", "gdb", "xlsx", "ods"]


def holding(field, values):
    numbered = table([point(n, 0) for n in range(len(values))], n=list(range(len(values))))
    return numbered.extended(Table((Column.of(field, values),)))


@pytest.mark.parametrize("ending", ["memory", *FORMATS])
@pytest.mark.parametrize(
    ("field", "values"),
    [
        (Field("v", length=3), ["abcdef", "ab"]),
        (Field("v", length=3), ["😀😀", "äöü"]),
        (Field("v", Kind.REAL, length=5, precision=2), [1.23456, 0.5]),
        (Field("v", Kind.REAL, length=5, precision=2), [1234567.5, 0.5]),
        (Field("v", Kind.INTEGER, length=2), [70000, 2**40]),
    ],
)
def test_a_value_that_is_too_large_for_its_field_is_written_whole(tmp_path, ending, field, values):
    rows = holding(field, values)
    if ending == "memory":
        back = read_layer(memory_layer(rows))
    else:
        back = read_file(write_file(rows, tmp_path / f"out.{ending}"))
    assert list(map(type(values[0]), back["v"].tolist())) == values


@pytest.mark.parametrize(
    ("field", "value"),
    [(Field("v", length=3), "äöü"), (Field("v", Kind.REAL, length=9, precision=3), -123456.789)],
)
def test_a_field_that_holds_its_values_keeps_its_size(field, value):
    back = read_layer(memory_layer(holding(field, [value, None])))["v"].field
    assert (back.length, back.precision) == (field.length, field.precision)


def test_a_text_longer_than_its_column_reaches_a_temporary_output(tmp_path):
    path = write_file(holding(Field("v", length=3), ["abc"]).content, tmp_path / "in.gpkg")
    with ogr.Open(path, 1) as package:
        package.ExecuteSQL("UPDATE \"in\" SET v = 'abcdef'")
    with closing(sqlite3.connect(path)) as package:
        assert "TEXT(3)" in [row[2] for row in package.execute('PRAGMA table_info("in")')]
    assert run("deduplicate", INPUT=path).table("OUTPUT")["v"].tolist() == ["abcdef"]


@pytest.mark.parametrize("ending", FORMATS)
def test_a_time_that_the_clocks_skip_is_written_as_it_came(tmp_path, ending, in_berlin):
    times = ["2024-03-31T02:30:00", "2023-03-26T02:15:00"]
    write_file(holding(Field("v", Kind.DATETIME), times), path := tmp_path / f"out.{ending}")
    with ogr.Open(str(path)) as written:
        found = [row["v"][:19] for row in written.GetLayer(0)]
    as_gdal_spells_them = ["2024/03/31 02:30:00", "2023/03/26 02:15:00"]
    assert found == (times if ending == "shp" else as_gdal_spells_them)


def test_a_formula_stays_text_in_ods(tmp_path):
    rows = table([point(0, 0)] * 2, code=["of:=1+1", "=1+1"], a=[1, 1], b=[1, 1], c=[1, 2])
    rule = {"INPUT": memory_layer(rows), "RADIUS": 2, "AGREEMENT": "a;b;c"}
    outputs = {"OUTPUT": tmp_path / "out.ods", "REVIEW": tmp_path / "review.ods"}
    result = run("deduplicate", **rule, **outputs, SURVIVOR="code")
    for path in outputs.values():
        with zipfile.ZipFile(path) as book:
            assert b"table:formula" not in book.read("content.xml")
    assert any('"code"' in text and "apostrophe" in text for text in result.warnings)
    assert read_file(outputs["OUTPUT"])["code"].tolist() == ["'of:=1+1", "=1+1"]
    members = as_written(read_file(outputs["REVIEW"]), ".ods")["member_id"].tolist()
    assert sorted(members) == ["=1+1", "of:=1+1"]


@pytest.mark.parametrize("shapes", [[], [None]])
def test_a_layer_with_no_geometry_type_goes_to_a_file_geodatabase(tmp_path, shapes):
    path = write_file(table(shapes, n=[1] * len(shapes)), tmp_path / "problems.gdb")
    assert len(read_file(path)) == len(shapes)
