"""What goes into a register comes out as it was, is stored once, and opens without the plugin."""

import shutil
from dataclasses import replace

import pytest
from osgeo import ogr
from osgeo_utils.samples import validate_gpkg
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsRectangle,
    QgsVectorLayer,
)
from registers import composed, create, links, plots, sql, stored, trace, update, violations
from running import file_layer, memory_layer, run
from tables import HOST, UTM, box, contents, table

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.table import Geometry, Kind
from feature_identity.core.register.commits import first_commit
from feature_identity.core.vintage.outputs.minting import IdMinter
from feature_identity.layers import gdal_connection
from feature_identity.layers.qgis_reprojector import QgisReprojector
from feature_identity.storage.writer import create_register
from feature_identity.tools.layer_files import read_layer

SHAPES = [
    "POLYGON ZM ((0 0 1 2,9 0 3 4,9 9 5 6,0 0 1 2))",
    "CURVEPOLYGON (CIRCULARSTRING (20 0,30 0,20 0))",
    "POLYGON ((40 0,50 9,50 0,40 9,40 0))",
    "POLYGON EMPTY",
    None,
]
VALUES = {
    'it\'s "text", too': ["'); DROP TABLE versions; --", "", " 007 ", "Straße 😀" * 900, None],
    "control": ["a\x00b", "\x0161", "\x00", "1e3", None],
    "big": [1, 2**63 - 1, -(2**63), 2**53 + 1, None],
    "real": [None, 0.1 + 0.2, 5e-324, float("inf"), 3.0],
    "flag": [None, True, False, True, False],
    "day": ["2024-02-29", "0001-01-01", None, None, None],
    "moment": ["2024-02-29T23:59:59.123+05:30", "2024-01-01T00:00:00", "2024-01-01T00:00:00Z"]
    + [None] * 2,
    "hour": ["12:30:00", None, None, None, None],
    "blob": [b"GP\x00\x01\xe6\x10\x00\x00" + box(0, 0, 1, 1).wkb, b"", b"\x00\xff\x00", None, None],
    "json": ['{"a": [1, 2]}', None, None, None, None],
    "unused": [None] * 5,
    "geom": list("abcde"),
    "stable_id": list("vwxyz"),
    "fid": [9, 4, 4, 2**40, 1],
}
KINDS = {"day": Kind.DATE, "moment": Kind.DATETIME, "hour": Kind.TIME, "json": Kind.JSON}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "register.gpkg"


@pytest.fixture
def awkward(path, warnings_given):
    wkb = objects(
        s and bytes(ogr.CreateGeometryFromWkt(s).ExportToIsoWkb(ogr.wkbNDR)) for s in SHAPES
    )
    layer = replace(table(kinds=KINDS, **VALUES), geometry=Geometry(wkb, UTM))
    create_register(
        path,
        gdal_connection.GdalConnection,
        "awkward",
        first_commit(
            layer,
            IdMinter("{n}", "x", "2020", True),
            QgisReprojector(QgsCoordinateTransformContext()),
        ),
    )
    return layer


def fields(layer):
    return [column.field for column in layer.columns]


def count(path, name):
    return sql(path, f"SELECT count(*) FROM {name}")[0][0]


@pytest.mark.parametrize("in_bulk", [True, False])
def test_every_kind_of_value_and_geometry_comes_back(path, awkward, monkeypatch, in_bulk):
    monkeypatch.setattr(gdal_connection, "HAS_ARROW", in_bulk)
    back = stored(path).table
    assert (contents(back), fields(back)) == (contents(awkward), fields(awkward))
    assert violations(path) == set()


def test_the_file_is_a_valid_geopackage(path, awkward):
    sql(path, "UPDATE attributes_1 SET c9 = NULL")  # the standard wants every time in UTC
    faults = validate_gpkg.check(str(path), abort_at_first_error=False)
    # This validator looks for the empty flag in bit 3, and the standard has it in bit 4.
    assert [fault for fault in faults if "empty_flag" not in fault[1]] == []
    assert sql(path, "SELECT hex(substr(geom, 4, 1)) FROM shapes_1") == [
        (flags,) for flags in ("01", "01", "01", "11", "")
    ]


def test_a_file_comes_back_with_its_own_keys_widths_and_geometry_type(path, tmp_path):
    layer = plots((0, 20), (20, 40), fid=[70, 300], code=["007", None])
    narrow = replace(layer.columns[1], field=replace(layer.columns[1].field, length=5))
    source = file_layer(replace(layer, columns=(layer.columns[0], narrow)), tmp_path / "in.gpkg")
    run("createregister", INPUT=source, VINTAGE="2020", REGISTER=path)
    out = run("extractvintage", REGISTER=path, VINTAGE="2020", OUTPUT=tmp_path / "out.gpkg")
    original, back = read_layer(source), out.table("OUTPUT")
    assert back["stable_id"].tolist() == ["2020-000001", "2020-000002"]
    back = replace(back, columns=back.columns[:-1])
    assert (contents(back), fields(back)) == (contents(original), fields(original))
    assert (back.geometry.crs, back.geometry.wkb_type) == (UTM, 3)


def test_deliveries_may_add_drop_and_retype_fields_and_change_crs(path):
    spans = (0, 20), (20, 40)
    moved = plots(*spans, number=["1", "2a"])
    deliveries = [
        plots(*spans, number=[1, 2]),
        plots(*spans, owner=["x", None], number=[1, 2]),
        plots(*spans, number=["1", "2a"]),
        replace(moved, geometry=HOST.reproject(moved.geometry, "EPSG:4258")),
        plots(*spans, number=[1, 2]),
    ]
    for year, layer in enumerate(deliveries):
        (update if year else create)(path, layer, str(year))
    for year, layer in enumerate(deliveries):
        back = run("extractvintage", REGISTER=path, VINTAGE=str(year)).table("OUTPUT")
        assert back["stable_id"].tolist() == ["0-000001", "0-000002"]
        assert contents(replace(back, columns=back.columns[:-1])) == contents(layer)
        assert back.geometry.crs == layer.geometry.crs
    tables = ("shapes_1", "shapes_4", "attributes_1", "attributes_2", "attributes_3")
    assert [count(path, name) for name in tables] == [2] * 5
    assert violations(path) == set()


def test_a_trace_draws_old_features_in_the_latest_crs(path):
    create(path, plots((0, 40)), ID_PATTERN="{n}")
    halves = plots((0, 20), (20, 40))
    update(path, replace(halves, geometry=HOST.reproject(halves.geometry, "EPSG:4258")), "2021")
    done = run("traceidentifier", REGISTER=path, IDENTIFIER="1")
    found = done.layer("OUTPUT")
    assert found.crs().authid() == "EPSG:4258"
    assert [round(f.geometry().centroid().asPoint().x()) for f in found.getFeatures()] == [9] * 3


@pytest.mark.parametrize("crs", ["", "ESRI:102003", "+proj=tmerc +lon_0=9.5 +x_0=5e5 +ellps=GRS80"])
def test_any_crs_or_none_is_kept(path, crs):
    layer = memory_layer(table([box(0, 0, 9, 9)], crs=crs))
    run("createregister", INPUT=layer, VINTAGE="1", REGISTER=path)
    done = run("extractvintage", REGISTER=path)
    assert done.layer("OUTPUT").crs() == layer.crs()
    if crs:
        assert QgsVectorLayer(f"{path}|layername=vintage_1").crs().toProj() == layer.crs().toProj()


def test_an_empty_layer_can_start_a_register(path):
    create(path, replace(table(code=[]), geometry=Geometry(objects([]), UTM, wkb_type=3)))
    assert update(path, plots((0, 20), code=["a"]), "2021")["CREATED_COUNT"] == 1
    assert links(composed(path, "2021", "2020")) == {("2021-000001", ""): ("retired", None)}
    assert violations(path) == set()


def test_each_vintage_is_a_layer_for_a_qgis_without_the_plugin(path):
    create(path, plots((0, 20), (20, 40), geom=["a", "b"], n=[1, 2]), '"20/21"', ID_FIELD="geom")
    update(path, plots((0, 20), use=["x"]), "'20/21'")
    first, second, current = (
        QgsVectorLayer(f"{path}|layername={name}")
        for name in ("vintage__20_21_", "vintage__20_21__1", "current_features")
    )
    assert first.fields().names()[-3:] == ["stable_id", "src_geom", "n"]
    assert (first.crs().authid(), first.featureCount(), second.featureCount()) == (UTM, 2, 1)
    window = QgsFeatureRequest(QgsRectangle(*box(25, 5, 30, 10).bounds))
    assert [f["n"] for f in first.getFeatures(window)] == [2]
    assert first.extent().contains(QgsRectangle(*box(0, 0, 40, 30).bounds))
    assert [(f["stable_id"], f["use"]) for f in current.getFeatures()] == [("a", "x")]
    identifiers = QgsVectorLayer(f"{path}|layername=identifiers")
    assert [f["status"] for f in identifiers.getFeatures()] == ["live", "retired"]


def test_no_path_of_this_machine_is_stored(path, tmp_path):
    source = file_layer(plots((0, 20)), tmp_path / "delivery.gpkg").source()
    run("createregister", INPUT=source, VINTAGE="2020", REGISTER=path)
    run("updateregister", REGISTER=path, CURRENT=source, TO_VINTAGE="2021", COMMIT=True)
    assert not any(part.encode() in path.read_bytes() for part in (tmp_path.name, "commit.sqlite"))


def test_a_register_of_format_1_still_opens(checkout, path):
    """The file was made by `registers.street`. It is never regenerated."""
    shutil.copy(checkout / "tests" / "fixtures" / "register-format-1.gpkg", path)
    assert (violations(path), trace(path, "P10")) == (set(), ("retired", "P14,P15"))
    assert stored(path, "2021").table["code"].tolist() == list("abdfge")
    plain = [row for row in composed(path, "2020", "2021").rows() if row["successor_id"] == "P4"]
    assert [(row["event_id"], row["successor_key"]) for row in plain] == [
        ("edd62d1c0e70b2ecd", "d")
    ]
    west = plots((0, 30), (40, 60), (60, 80), code=list("abc"))
    done = update(path, west, "2024", MAX_RETIRED_SHARE=1)
    assert done.table("OUTPUT")["stable_id"].tolist() == ["P6", "P17", "P18"]
    assert (violations(path), trace(path, "P2")) == (set(), ("retired", "P17,P18"))
