"""Outputs as a person meets them: grouped, styled, related, and safe to hover over."""

import json
from collections import Counter
from itertools import combinations

import pytest
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsProject,
    QgsRenderContext,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QTextDocumentFragment
from reviewing import RULE, VINTAGES, added, addresses, cells, load, plots
from running import file_layer, qgis_process, run
from tables import box, point, table

from feature_identity.styling import legends, run_settings


@pytest.fixture(autouse=True)
def project():
    QgsProject.instance().clear()
    return QgsProject.instance()


def deduplicated(**parameters):
    return load("deduplicate", INPUT=added(addresses()).id(), **RULE, **parameters)


def matched(**parameters):
    old, new = map(added, plots())
    return load("matchvintages", PREVIOUS=old.id(), CURRENT=new.id(), **VINTAGES, **parameters)


def scope_of(layer):
    return QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))


def drawn_as(layer, key):
    """The legend entry under which each feature is drawn."""
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    context.setExpressionContext(scope_of(layer))
    labels = {item.ruleKey(): item.label() for item in renderer.legendSymbolItems()}
    renderer.startRender(context, layer.fields())
    found = {}
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        (rule,) = renderer.legendKeysForFeature(feature, context)
        found[feature[key]] = labels[rule]
    renderer.stopRender(context)
    return found


def related(layer, title, condition):
    relations = layer.project().relationManager().referencedRelations(layer)
    (relation,) = (each for each in relations if each.name() == title)
    return list(relation.getRelatedFeatures(next(layer.getFeatures(condition))))


def test_each_run_loads_as_a_group_of_its_own_with_the_review_on_top(project):
    first, second = deduplicated(), deduplicated()
    groups = {group.name(): group.findLayerIds() for group in project.layerTreeRoot().findGroups()}
    order = ["REVIEW", "PROBLEMS", "OUTPUT", "MATCHES", "ABSORBED", "REPORT"]
    assert groups == {
        "Duplicates: addresses": [first[name].id() for name in order],
        "Duplicates: addresses (2)": [second[name].id() for name in order],
    }


def test_records_are_drawn_by_status():
    found = drawn_as(deduplicated()["OUTPUT"], "id")
    assert [found[key] for key in ("a1", "d1", "e1")] == [
        "To review (8)",
        "Survivor of a merge (1)",
        "Unique (1)",
    ]


def test_the_map_shows_events_sides_and_edited_attributes(project):
    result = matched(COMPARE_FIELDS=["owner"])
    assert project.layerTreeRoot().findGroup("Vintages: new, 2023 → 2024") is not None
    assert drawn_as(result["OUTPUT"], "lot")["n1"] == "Ambiguous: to review (4 features)"
    assert drawn_as(result["CHANGES"], "stable_id")["r"] == "Attributes edited (1)"
    sides = drawn_as(result["REVIEW"], "side")
    assert sides == {"previous": "Open, previous", "current": "Open, current"}


@pytest.mark.parametrize("ending", ["gpkg", "shp"])
def test_a_legend_counts_what_it_draws_and_leaves_qgis_no_classes_to_count(
    project, tmp_path, ending
):
    files = {name: tmp_path / f"{name}.{ending}" for name in ("OUTPUT", "CHANGES")}
    result = matched(COMPARE_FIELDS=["owner"], **files)
    drawn = Counter(drawn_as(result["OUTPUT"], "lot").values())
    assert len(drawn) > 1
    for label, count in drawn.items():
        unit = " features" if label.startswith("Ambiguous") else ""
        assert label.endswith(f" ({count}{unit})")
    for node in project.layerTreeRoot().findLayers():
        if isinstance(node.layer().renderer(), QgsCategorizedSymbolRenderer):
            assert not node.customProperty("showFeatureCount")


def test_a_traced_identifier_is_told_from_its_descendants(tmp_path):
    register = tmp_path / "register.gpkg"
    old, new = table([box(0, 0, 30, 30)], id=["p"]), table([box(0, 0, 9, 30), box(9, 0, 30, 30)])
    run("createregister", INPUT=added(old), VINTAGE="2023", ID_FIELD="id", REGISTER=register)
    run("updateregister", REGISTER=register, CURRENT=added(new), TO_VINTAGE="2024", COMMIT=True)
    traced = load("traceidentifier", REGISTER=register, IDENTIFIER="p")["OUTPUT"]
    assert drawn_as(traced, "generation") == {0: "The traced identifier (1)", 1: "Descendant (2)"}


def test_last_years_event_column_does_not_style_a_deduplication():
    layer = table([point(0, 0)], event=["split"], status=["live"], id=[1])
    result = load("deduplicate", INPUT=added(layer).id())
    assert drawn_as(result["OUTPUT"], "id") == {1: "Unique (1)"}
    assert result["OUTPUT"].attributeAlias(0) == ""


@pytest.mark.parametrize(
    "styles", [legends.EVENTS, legends.STATUSES, legends.LINEAGE, legends.SIDES | legends.SETTLED]
)
def test_no_two_entries_of_a_legend_differ_by_colour_alone(styles):
    for one, other in combinations(styles.values(), 2):
        assert one.marker != other.marker
        assert (one.hatch, one.dash) != (other.hatch, other.dash)


def test_a_feature_lists_its_merge_records_and_crosswalk_rows(tmp_path):
    for places in ({}, {"OUTPUT": tmp_path / "o.gpkg", "MATCHES": tmp_path / "m.gpkg"}):
        merges = related(deduplicated(**places)["OUTPUT"], "Merge records", "id = 'd1'")
        assert [merge["absorbed_id"] for merge in merges] == ["d2"]
    rows = related(matched()["OUTPUT"], "Crosswalk rows", "lot = 's'")
    assert [(row["predecessor_id"], row["event"]) for row in rows] == [("r", "retained")]


def test_a_geopackage_from_the_command_line_opens_styled(tmp_path):
    source = file_layer(addresses(), tmp_path / "in.gpkg").source()
    files = {name: tmp_path / f"{name}.gpkg" for name in ("OUTPUT", "REVIEW", "MATCHES")}
    qgis_process("deduplicate", INPUT=source, **RULE, **files)
    output, review, matches = (QgsVectorLayer(str(path)) for path in files.values())
    assert drawn_as(output, "id")["d1"] == "Survivor of a merge"
    assert output.attributeDisplayName(output.fields().indexOf("case_id")) == "Case ID"
    assert "dedup_status" in output.mapTipTemplate()
    assert output.crs().authid() == "EPSG:25832"
    for layer, words in ((review, ["", "linked", "separate"]), (matches, ["", "separate"])):
        choices = layer.editorWidgetSetup(layer.fields().indexOf("decision")).config()["map"]
        assert [word for choice in choices for word in choice] == words


def test_a_table_written_twice_into_one_geopackage_keeps_one_style(tmp_path):
    source = file_layer(addresses(), tmp_path / "all.gpkg")
    for _ in range(2):
        done = run(
            "deduplicate", INPUT=source, OUTPUT=f"{tmp_path}/all.gpkg|layername=clean", **RULE
        )
    styles = QgsVectorLayer(f"{tmp_path}/all.gpkg|layername=layer_styles")
    assert [row["f_table_name"] for row in styles.getFeatures()] == ["clean"]
    assert drawn_as(QgsVectorLayer(done["OUTPUT"]), "id")["e1"] == "Unique"


@pytest.mark.parametrize("text", ["<b>&amp;</b><img src='x'>", '=1+"2"', "[% 1 + 1 %]", "a\\b%]'"])
def test_values_and_field_names_stay_text_in_a_map_tip(text):
    layer = load("deduplicate", INPUT=added(table([point(0, 0)], **{text: [text]})).id())["OUTPUT"]
    scope = scope_of(layer)
    scope.setFeature(next(layer.getFeatures()))
    tip = QgsExpression.replaceExpressionText(layer.mapTipTemplate(), scope)
    shown = QTextDocumentFragment.fromHtml(tip).toPlainText().strip().split("\n")
    assert shown == ["Duplicate status", "unique", text, text]


@pytest.mark.parametrize(("driver", "suffix"), [("CSV", "csv"), ("XLSX", "xlsx")])
def test_a_styled_review_layer_saved_as_a_spreadsheet_is_read_back(tmp_path, driver, suffix):
    review = deduplicated()["REVIEW"]
    place = review.fields().indexOf("decision")
    linked = {row.id(): {place: "linked"} for row in review.getFeatures("member_id LIKE 'a%'")}
    review.dataProvider().changeAttributeValues(linked)
    options, path = QgsVectorFileWriter.SaveVectorOptions(), tmp_path / f"review.{suffix}"
    options.driverName = driver
    QgsVectorFileWriter.writeAsVectorFormatV3(review, str(path), review.transformContext(), options)
    assert (
        cells(deduplicated(DECISIONS=path)["MATCHES"], "absorbed_id", "survivor_id")["a2"] == "a1"
    )


def test_no_connection_string_is_kept_for_the_next_run(tmp_path):
    file = file_layer(addresses(), tmp_path / "in.gpkg").source()
    source = QgsVectorLayer(f"{file}|option:password=hunter2", "addresses")
    virtual = QgsVectorLayer(
        f"?layer=ogr:{file}:a:UTF-8&query=SELECT * FROM a /* hunter2 */", "a", "virtual"
    )
    for layer, path in ((source, file), (virtual, "")):
        run("deduplicate", INPUT=layer, REVIEW=tmp_path / "review.gpkg", **RULE)
        kept = QgsVectorLayer(str(tmp_path / "review.gpkg")).customProperty(run_settings.PROPERTY)
        assert json.loads(kept)["inputs"]["INPUT"]["file"] == path
        assert b"hunter2" not in (tmp_path / "review.gpkg").read_bytes()
        (tmp_path / "review.gpkg").unlink()
