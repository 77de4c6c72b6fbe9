"""A run says when it read something else than the layer as it is saved."""

import html

import pytest
from qgis.core import (
    QgsFeature,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from running import TEMPORARY, file_layer, memory_layer, run
from samples import addresses, parcels
from tables import box, point, table

from feature_identity.layers.read.source import source_of
from feature_identity.tools.layer_files import read_file, write_file

LABELS = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "PREVIOUS_ID_FIELD": "code"}


@pytest.fixture(params=["gpkg", "memory"])
def layer(request, tmp_path):
    in_file = request.param == "gpkg"
    made = file_layer(addresses(), tmp_path / "in.gpkg") if in_file else memory_layer(addresses())
    yield QgsProject.instance().addMapLayer(made)
    made.rollBack()
    QgsProject.instance().removeAllMapLayers()


def said(given, tmp_path):
    """The sentence, which the log, the report and the web page must all hold."""
    page = tmp_path / "page.html"
    result = run("deduplicate", INPUT=given, REPORT=TEMPORARY, HTML_REPORT=page)
    (sentence,) = result.table("REPORT")["left_out"].tolist()
    assert [w for w in result.warnings if "left out" in w] == ([sentence] if sentence else [])
    assert (sentence or "") in html.unescape(page.read_text(encoding="utf-8"))
    return sentence and sentence.partition(" was read with ")[2]


def test_a_whole_layer_draws_no_word(layer, tmp_path):
    layer.selectByIds([1])
    layer.startEditing()
    assert said(QgsProcessingFeatureSourceDefinition(layer.id()), tmp_path) is None


def test_a_layers_filter(layer, tmp_path):
    layer.setSubsetString("number < '2'")
    assert said(layer, tmp_path) == "the filter number < '2': 4 rows left out, 4 read."
    assert (layer.subsetString(), layer.featureCount()) == ("number < '2'", 4)


def test_a_selection_an_expression_and_a_limit(layer, tmp_path):
    def given(**how):
        return said(QgsProcessingFeatureSourceDefinition(layer.id(), **how), tmp_path)

    layer.selectByIds([1, 3, 5])
    assert given(selectedFeaturesOnly=True) == "a selection: 5 rows left out, 3 read."
    assert given(featureLimit=7) == "a feature limit of 7: 1 row left out, 7 read."
    layer.setSubsetString("code > 'b'")
    assert given(filterExpression="unit = 'A'") == (
        "the filter code > 'b' and the filter unit = 'A': 6 rows left out, 2 read."
    )


def test_unsaved_edits(layer, tmp_path):
    layer.startEditing()
    layer.changeAttributeValue(1, layer.fields().indexOf("code"), "edited")
    layer.addFeature(QgsFeature(layer.fields()))
    layer.deleteFeatures([2, 3])
    assert said(layer, tmp_path) == (
        "unsaved edits (1 added, 1 changed, 2 deleted): 2 rows left out, 7 read."
    )


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_filter_in_a_path(tmp_path, suffix):
    path = write_file(addresses(), tmp_path / f"in.{suffix}")
    assert said(f"{path}|subset=unit = 'B'", tmp_path) == (
        "the filter unit = 'B': 7 rows left out, 1 read."
    )


def test_one_kind_of_geometry_out_of_a_mixed_layer(tmp_path):
    path = write_file(table([point(0, 0), box(5, 5, 6, 6)], n=[1, 2]), tmp_path / "in.geojson")
    assert said(f"{path}|geometrytype=Point", tmp_path) == (
        "the filter geometrytype=Point: 1 row left out, 1 read."
    )


def test_a_filter_on_delimited_text(tmp_path):
    (path := tmp_path / "in.csv").write_text("code,x,y\na,1,2\nb,3,4\n")
    layer = QgsVectorLayer(f"{path.as_uri()}?xField=x&yField=y&crs=EPSG:25832", "", "delimitedtext")
    layer.setSubsetString("x > 1")
    assert said(layer, tmp_path) == "the filter x > 1: 1 row left out, 1 read."


def test_it_is_known_before_a_run(layer):
    definition = QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression="unit = 'A'")
    rows = QgsProcessingFeatureSource(layer, QgsProcessingContext(), False, -1, "unit = 'A'")
    found = source_of(layer, rows, definition).left_out()
    assert (found.filters, found.rows, found.rows_read) == (("unit = 'A'",), 6, 2)


@pytest.mark.parametrize("word", ["filter", "selection", "limit", "unsaved edits"])
def test_a_commit_says_so_too_and_the_register_keeps_it(layer, tmp_path, word):
    register, page, given = tmp_path / "register.gpkg", tmp_path / "page.html", layer
    run("createregister", INPUT=layer, VINTAGE="1", REGISTER=register, KEY_FIELD="code")
    if word == "filter":
        layer.setSubsetString("code <> 'a1'")
    elif word == "unsaved edits":
        assert layer.startEditing() and layer.deleteFeature(1)
    else:
        layer.selectByIds(list(range(2, 9)))
        how = (True,) if word == "selection" else (False, 7)
        given = QgsProcessingFeatureSourceDefinition(layer.id(), *how)
    outputs = {"REPORT": TEMPORARY, "HTML_REPORT": page, "ON_OPEN_CASES": "carry"}
    outputs["ALLOW_FILTER"] = True
    done = run(
        "updateregister", REGISTER=register, CURRENT=given, TO_VINTAGE="2", COMMIT=True, **outputs
    )
    kept = read_file(register, "vintages")["delivery_filter"].tolist()[1]
    assert word in kept and "1 row left out" in kept
    for text in (
        " ".join(done.warnings),
        done.table("REPORT")["left_out"].tolist()[0],
        html.unescape(page.read_text(encoding="utf-8")),
    ):
        assert kept in text


def test_a_filter_is_no_part_of_the_run_id(tmp_path):
    previous, current = parcels()
    layers = {"PREVIOUS": memory_layer(previous), "CURRENT": memory_layer(current)}
    whole = run("matchvintages", **layers, **LABELS, REPORT=TEMPORARY).table("REPORT").rows()[0]
    layers["CURRENT"].setSubsetString("code IS NOT NULL")
    result = run("matchvintages", **layers, **LABELS, REPORT=TEMPORARY)
    (filtered,) = result.table("REPORT").rows()
    assert filtered["left_out"].startswith("CURRENT: ") and "0 rows left" in filtered["left_out"]
    assert filtered | {"left_out": None} == whole


def test_one_layer_on_both_sides_draws_a_warning(tmp_path):
    def warned(previous, current):
        result = run("matchvintages", PREVIOUS=previous, CURRENT=current, **LABELS)
        return any("the same layer" in warning for warning in result.warnings)

    plots = parcels()[0]
    path, copy = (write_file(plots, tmp_path / f"{name}.gpkg") for name in "ab")
    held = memory_layer(plots)
    assert warned(path, f"{path}|layername=a") and warned(held, held)
    assert not warned(path, copy) and not warned(held, memory_layer(plots))
    assert not warned(f"{path}|subset=code <> 'p0'", path)


def test_a_kind_of_geometry_that_all_rows_have_draws_no_word(tmp_path):
    path = write_file(table([box(0, 0, 1, 1), box(5, 5, 6, 6)], n=[1, 2]), tmp_path / "in.geojson")
    assert said(f"{path}|geometrytype=Polygon", tmp_path) is None
