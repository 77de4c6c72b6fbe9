"""The one reader and the one writer: values come out as they went in, on either path."""

import json
import sqlite3
from contextlib import closing

import pytest
import shapely
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer
from running import file_layer, memory_layer, run
from samples import KINDS, SHAPES, drawn, every_kind
from tables import UTM, contents, point, table

from feature_identity.core.data.table import Kind
from feature_identity.layers.read import columns as column_reader
from feature_identity.layers.write import layer as layer_writer
from feature_identity.tools.layer_files import read_file, read_layer, write_file


@pytest.fixture(params=["bulk", "ordinary"])
def either_path(request, monkeypatch):
    for module in (column_reader, layer_writer):
        monkeypatch.setattr(module, "HAS_ARROW", request.param == "bulk")


def kinds(layer):
    return {column.name: column.field.kind for column in layer.content.columns}


def test_every_kind_of_value_survives_a_geopackage(either_path, tmp_path, warnings_given):
    back = read_file(write_file(every_kind(), tmp_path / "kinds.gpkg"))
    assert contents(back.content) == contents(every_kind())
    assert kinds(back) == kinds(every_kind())
    assert back.geometry.crs == UTM
    assert warnings_given == []


def test_every_kind_of_value_survives_a_memory_layer():
    layer = every_kind().extended(
        table(
            kinds={"clock": Kind.TIME, "tree": Kind.JSON},
            clock=["23:59:58.125", "00:00:00", None],
            tree=['{"a": [1, null, "é"]}', '{"b": {"c": true}}', None],
        )
    )
    assert contents(read_layer(memory_layer(layer))) == contents(layer)


def test_a_temporary_output_takes_any_mix_of_shapes(tmp_path):
    layer = drawn(*SHAPES[:3])
    back = run("deduplicate", INPUT=write_file(layer, tmp_path / "in.gpkg")).table("OUTPUT")
    assert back.geometry.wkb.tolist() == layer.geometry.wkb.tolist()


def test_an_empty_layer_of_no_declared_type_gives_an_empty_output(tmp_path):
    source = write_file(drawn(), tmp_path / "in.gpkg")
    assert read_file(source).geometry is None  # with no feature to go by, QGIS shows a table
    back = run("deduplicate", INPUT=source).table("OUTPUT")
    assert (len(back), back.geometry, back.names[-2:]) == (0, None, ["dedup_status", "case_id"])


def test_the_lowest_integer_survives(either_path, tmp_path):
    layer = table(small=[-(2**31)], kinds=KINDS)
    assert read_file(write_file(layer, tmp_path / "i.gpkg"))["small"].tolist() == [-(2**31)]
    assert read_layer(memory_layer(layer)).rows() == layer.rows()


def test_json_that_a_sink_refuses_becomes_text_with_a_warning(warnings_given):
    layer = table(tree=["[1, 2]", '{"a": 1}'], kinds={"tree": Kind.JSON})
    assert read_layer(memory_layer(layer)).rows() == layer.rows()
    assert 'changes the type of "tree"' in warnings_given[0]


@pytest.mark.parametrize("suffix", ["sqlite", "gdb", "fgb", "parquet", "gml", "shp"])
def test_json_objects_reach_every_format(tmp_path, suffix):
    layer = table([point(0, 0)], tree=['{"a": [1, "é"]}'], kinds={"tree": Kind.JSON})
    back = read_file(write_file(layer, tmp_path / f"j.{suffix}"))
    assert json.loads(back["tree"].tolist()[0]) == {"a": [1, "é"]}


@pytest.mark.parametrize("suffix", ["sqlite", "gdb", "fgb", "gml", "shp", "geojson"])
@pytest.mark.parametrize(
    ("wkt", "what"),
    [
        ("Point Z (1 2 3)", "Z"),
        ("Point M (1 2 3)", "M"),
        ("CircularString (0 0, 1 1, 2 0)", "curves"),
    ],
)
def test_a_warning_names_just_what_a_geometry_lost(tmp_path, warnings_given, suffix, wkt, what):
    shape = next(QgsVectorLayer(write_file(drawn(wkt), tmp_path / f"g.{suffix}")).getFeatures())
    back = shape.geometry().constGet()
    kept = {"Z": back.is3D(), "M": back.isMeasure(), "curves": back.hasCurvedSegments()}[what]
    assert any(f"holds no {what}" in said for said in warnings_given) != kept


def test_json_stays_json(tmp_path):
    trees = ['{"a": [1, null, "é"]}', "[1, 2]", None]
    back = read_file(write_file(table(tree=trees, kinds={"tree": Kind.JSON}), tmp_path / "j.gpkg"))
    assert back["tree"].field.kind is Kind.JSON
    assert [t and json.loads(t) for t in back["tree"].tolist()] == [
        t and json.loads(t) for t in trees
    ]


@pytest.mark.parametrize(
    "moments",
    [
        ["2020-06-01T10:00:00", "2020-01-01T00:30:00.500", None],
        ["2020-06-01T10:00:00+02:00", "2020-01-01T00:30:00+02:00"],
        ["2020-06-01T10:00:00-03:30", "2020-01-01T23:30:00-03:30"],
        ["2020-06-01T10:00:00+02:00", "2020-01-01T00:30:00Z", "2020-01-01T00:30:00"],
    ],
)
def test_a_time_keeps_its_own_zone(either_path, tmp_path, moments):
    layer = table(moment=moments, kinds=KINDS)
    assert read_file(write_file(layer, tmp_path / "m.gpkg"))["moment"].tolist() == moments


@pytest.mark.parametrize("wkt", SHAPES)
def test_z_m_curves_and_faults_survive(either_path, tmp_path, wkt):
    layer = drawn(wkt)
    assert read_file(write_file(layer, tmp_path / "s.gpkg")).geometry.wkb == layer.geometry.wkb


def test_a_layer_of_mixed_shapes_survives_or_warns(tmp_path, warnings_given):
    layer = drawn(*SHAPES)
    back = read_file(write_file(layer, tmp_path / "mixed.gpkg"))
    assert back.geometry.wkb.tolist() == layer.geometry.wkb.tolist()
    assert warnings_given == []
    write_file(layer, tmp_path / "mixed.geojson")
    assert "holds no Z or M or curves" in warnings_given[0]


def test_a_curve_hidden_in_a_multipolygon_layer_survives(either_path, tmp_path):
    layer = drawn("MultiPolygon (((0 0, 1 0, 1 1, 0 0)))", SHAPES[4], declared=6)
    back = read_file(write_file(layer, tmp_path / "hidden.gpkg"))
    assert back.geometry.wkb[1] == layer.geometry.wkb[1]
    assert back.geometry.wkb_type == 12


@pytest.mark.parametrize("fids", [[7, 7, 7], ["a", "b", "c"], [1, None, 1], [-1, 0, 2]])
def test_rows_that_share_a_fid_are_all_written(either_path, tmp_path, fids):
    layer = table([point(0, n) for n in range(3)], fid=fids, geom=["x", "y", "z"])
    back = read_file(write_file(layer, tmp_path / "fid.gpkg"))
    assert (back["fid"].tolist(), back["geom"].tolist()) == (fids, ["x", "y", "z"])


def test_a_sound_fid_stays_the_key(either_path, tmp_path):
    back = read_file(write_file(table(fid=[9, 4], n=[1, 2]), tmp_path / "fid.gpkg"))
    assert back.rows() == [{"fid": 4, "n": 2}, {"fid": 9, "n": 1}]
    assert back.content.names == ["n"]


@pytest.mark.parametrize("key", ["fid", "ogc_fid"])
def test_a_key_keeps_its_rows_in_sqlite(tmp_path, key):
    layer = table([point(0, 0), None, point(1, 1)], **{key: [2, 3, 9]}, n=[1, 2, 3])
    back = read_file(write_file(read_layer(memory_layer(layer)), tmp_path / "keyed.sqlite"))
    assert back.rows() == [{"fid": 2, "n": 1}, {"fid": 3, "n": 2}, {"fid": 9, "n": 3}]
    assert back.geometry.wkb.tolist() == layer.geometry.wkb.tolist()


def test_names_that_differ_only_in_case_are_both_kept(either_path, tmp_path, warnings_given):
    back = read_file(write_file(table(Road=["a"], road=["b"]), tmp_path / "case.gpkg"))
    assert back.content.rows() == [{"Road": "a", "road_1": "b"}]
    assert '"road_1"' in warnings_given[0]


def test_odd_paths_and_names(either_path, tmp_path):
    folder = tmp_path / "Bürger amt 地図"
    folder.mkdir()
    layer = every_kind().extended(table(**{'a "b", c\'s': ["x", "y", "z"], "select": [1, 2, 3]}))
    path = folder / "l'été 2024.gpkg"
    write_file(layer, path, 'it\'s "odd"')
    assert contents(read_file(path).content) == contents(layer)
    assert [file.name for file in folder.iterdir()] == [path.name]


@pytest.mark.parametrize(("count", "size"), [(3000, 0.3), (3000, 0), (51, 0), (52, 0.3), (1, 0)])
def test_the_spatial_index_finds_every_feature(either_path, tmp_path, count, size):
    spots = [point(n * 7 % 50 + 0.01, n // 50 + 0.01) for n in range(count)]
    shapes = [spot.buffer(size, 1) for spot in spots] if size else spots
    empty = "POLYGON EMPTY" if size else "POINT EMPTY"
    path = tmp_path / "indexed.gpkg"
    layer = file_layer(table([None, empty, *shapes], n=list(range(-2, count))), path)
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("SELECT rtreecheck('rtree_indexed_geom')").fetchone() == ("ok",)
        assert package.execute("SELECT count(*) FROM rtree_indexed_geom").fetchone() == (count,)
    window = spots[count // 2].buffer(4.1).envelope
    found = layer.getFeatures(QgsGeometry.fromWkt(window.wkt).boundingBox())
    assert {f["n"] for f in found} == set(shapely.STRtree(shapes).query(window).tolist())
    bounds = pytest.approx(shapely.total_bounds(shapes), abs=1)
    assert layer.extent().toRectF().getCoords() == bounds


@pytest.mark.parametrize("keys", [[3, 4, 6], [3, 900, 2**40]])
@pytest.mark.parametrize("kind", ["LineString", "CircularString"])
def test_the_spatial_index_holds_each_key_with_its_box(tmp_path, keys, kind):
    lines = drawn(*(f"{kind} ({n} 0, {n + 1} 1, {n + 2} 0)" for n in range(3)))
    path = write_file(
        read_layer(memory_layer(lines.extended(table(fid=keys)))), tmp_path / "k.gpkg"
    )
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("SELECT rtreecheck('rtree_k_geom')").fetchone() == ("ok",)
        boxes = package.execute("SELECT * FROM rtree_k_geom ORDER BY id").fetchall()
    assert boxes == [pytest.approx((key, n, n + 2, 0, 1), abs=1e-5) for n, key in enumerate(keys)]


def test_the_spatial_index_follows_later_edits(tmp_path):
    layer = file_layer(table([point(n, 0) for n in range(200)]), tmp_path / "edited.gpkg")
    moved, added = (QgsGeometry.fromWkt(point(x, 900).wkt) for x in (0, 5))
    feature = QgsFeature(layer.fields())
    feature.setGeometry(added)
    assert layer.dataProvider().addFeature(feature)
    assert layer.dataProvider().changeGeometryValues({7: moved})
    assert {f.id() for f in layer.getFeatures(moved.buffer(9, 1).boundingBox())} == {7, 201}


def test_a_shapefile_warns_of_what_it_cannot_hold(tmp_path, warnings_given):
    layer = drawn(SHAPES[3]).extended(
        table(a_rather_long_name=["x" * 200], moment=["2020-01-01T10:00:00Z"], kinds=KINDS)
    )
    write_file(layer, tmp_path / "lossy.shp")
    said = " ".join(warnings_given)
    assert 'field names "a_rather_long_name"' in said
    assert 'type of "moment"' in said
    assert "no curves" in said
