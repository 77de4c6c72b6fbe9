"""The same data gives the same result from every source, on the bulk path and the ordinary one."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QMetaType
from running import TEMPORARY, Feedback, file_layer, memory_layer, run
from samples import addresses, every_kind, parcels
from tables import UTM, contents, table, unordered

from feature_identity.core.data.spreadsheet import as_written
from feature_identity.core.data.table import Kind
from feature_identity.layers.read import columns as column_reader
from feature_identity.layers.read import source
from feature_identity.layers.write import layer as layer_writer
from feature_identity.layers.write import outputs as run_outputs
from feature_identity.tools.layer_files import read_file, write_file

RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "checked desc;code"}
AUDIT = dict.fromkeys(["MATCHES", "REVIEW", "REPORT"], TEMPORARY)
FORMATS = {
    "gpkg": [],
    "shp": ["-lco", "ENCODING=UTF-8"],
    "geojson": [],
    "fgb": ["-lco", "SPATIAL_INDEX=NO"],
    "gml": [],
    "gdb": ["-f", "OpenFileGDB"],
    "sqlite": ["-dsco", "SPATIALITE=YES"],
}


def converted(layer, folder, name, suffix):
    """By GDAL's own converter, as a user's file would be."""
    plain, path = write_file(layer, folder / f"plain_{name}.gpkg"), folder / f"{name}.{suffix}"
    subprocess.run(["ogr2ogr", *FORMATS[suffix], path, plain], check=True, capture_output=True)
    return path


def deduplicated(layer, **more):
    return run("deduplicate", INPUT=layer, DATASET_ID="town", **{**RULE, **AUDIT, **more})


def decisions(result):
    merges = [(r["survivor_id"], r["absorbed_id"]) for r in result.table("MATCHES").rows()]
    cases = [(r["case_id"], r["member_id"]) for r in result.table("REVIEW").rows()]
    return merges, cases, result["INPUT_COUNT"], len(result.table("OUTPUT"))


@pytest.fixture(scope="module")
def expected():
    result = deduplicated(memory_layer(addresses()))
    assert decisions(result)[0] == [("a2", "a1"), ("c2", "c1")]
    assert [member for _, member in decisions(result)[1]] == ["b1", "b2"]
    return result


@pytest.fixture
def bulk_reads(monkeypatch):
    """The files that were read in bulk."""
    reads = []

    def read(place, *arguments):
        found = column_reader.read_by_columns(place, *arguments)
        reads.append(Path(place.path).name)
        return found

    monkeypatch.setattr(source, "read_by_columns", read)
    return reads


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_merges(expected, tmp_path, suffix):
    result = deduplicated(converted(addresses(), tmp_path, "in", suffix))
    assert decisions(result) == decisions(expected)
    assert result.table("REPORT").rows() == expected.table("REPORT").rows()


def test_a_spatialite_connection_gives_the_same_merges(expected, tmp_path):
    path = converted(addresses(), tmp_path, "in", "sqlite")
    layer = QgsVectorLayer(f"dbname='{path}' table=\"plain_in\" (geom)", "in", "spatialite")
    assert decisions(deduplicated(layer)) == decisions(expected)


def test_a_csv_with_coordinates_gives_the_same_merges(expected, tmp_path):
    plain, path = write_file(addresses(), tmp_path / "plain.gpkg"), tmp_path / "in.csv"
    subprocess.run(["ogr2ogr", "-lco", "GEOMETRY=AS_XY", path, plain], check=True)
    address = f"delimitedtext://{path.as_uri()}?xField=X&yField=Y&crs={UTM}&detectTypes=no"
    assert decisions(deduplicated(address)) == decisions(expected)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_crosswalk(tmp_path, suffix):
    def crosswalk(previous, current):
        labels = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "PREVIOUS_ID_FIELD": "code"}
        layers = {"PREVIOUS": previous, "CURRENT": current, "DATASET_ID": "town"}
        return run("matchvintages", **layers, **labels, CROSSWALK=TEMPORARY).table("CROSSWALK")

    previous, current = parcels()
    files = converted(previous, tmp_path, "a", suffix), converted(current, tmp_path, "b", suffix)
    assert crosswalk(*files).rows() == crosswalk(*map(memory_layer, parcels())).rows()


@pytest.mark.parametrize("suffix", [*FORMATS, "parquet", "csv", "xlsx"])
def test_every_format_takes_every_output(expected, tmp_path, suffix):
    names = ["OUTPUT", "ABSORBED", "MATCHES", "REVIEW", "PROBLEMS", "REPORT"]
    paths = {name: tmp_path / f"{name} é.{suffix}" for name in names}
    for _ in range(2):  # the second replaces the first
        result = deduplicated(memory_layer(addresses()), **paths)
    assert [len(as_written(result.table(n), paths[n].suffix)) for n in names] == [
        6,
        2,
        2,
        2,
        1,
        1,
    ]
    assert result.table("OUTPUT")["street"].tolist() == expected.table("OUTPUT")["street"].tolist()
    assert not list(tmp_path.glob(".unfinished*"))


@pytest.mark.parametrize("suffix", [*FORMATS, "parquet", "xlsx"])
def test_a_value_survives_or_a_warning_names_its_field(tmp_path, suffix, warnings_given):
    layer = every_kind().extended(table(n=[1, 2, 3]))  # a sheet's blank row is no record
    back = read_file(write_file(layer, tmp_path / f"kinds.{suffix}"))
    said = " ".join(warnings_given)
    for column in layer.columns:
        same = back.find(column.name) and (
            back[column.name].text.values().tolist() == column.text.values().tolist()
        )
        assert same or column.name in said, (back[column.name].tolist(), said)


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
@pytest.mark.parametrize("sample", [every_kind, addresses, lambda: parcels()[0]])
def test_both_paths_read_the_same(tmp_path, monkeypatch, bulk_reads, suffix, sample):
    layer = sample()
    left = [Kind.DATETIME] if suffix == "shp" else []  # outside a GeoPackage, QGIS reads times
    layer = replace(layer, columns=tuple(c for c in layer.columns if c.field.kind not in left))
    path = write_file(layer, tmp_path / f"in.{suffix}")
    in_bulk = read_file(path)
    assert bulk_reads == [f"in.{suffix}"]
    monkeypatch.setattr(column_reader, "HAS_ARROW", False)
    ordinary = read_file(path)
    assert len(bulk_reads) == 1
    assert contents(in_bulk) == contents(ordinary)


def test_both_paths_give_the_same_outputs(tmp_path, monkeypatch):
    def written(label):
        paths = {name: tmp_path / f"{label}{name}.gpkg" for name in ["OUTPUT", "ABSORBED", *AUDIT]}
        deduplicated(tmp_path / "in.gpkg", **paths)
        return [contents(read_file(path)) for path in paths.values()]

    write_file(addresses(), tmp_path / "in.gpkg")
    in_bulk = written("bulk")
    for module in (column_reader, layer_writer):
        monkeypatch.setattr(module, "HAS_ARROW", False)
    assert written("ordinary") == in_bulk


def test_both_paths_read_many_batches_the_same(tmp_path, monkeypatch, bulk_reads):
    count = 70_000  # more than one batch, of which only the last has a long text
    texts = [[None, "", " é ", f"n{n % 999}"][n % 4] for n in range(count)]
    layer = table(short=texts, long=[*texts[1:], "x" * 5000], wide=[*texts[1:], "y" * 70])
    path = write_file(layer, tmp_path / "in.gpkg")
    in_bulk = read_file(path)
    assert bulk_reads == ["in.gpkg"]
    assert contents(in_bulk.content) == contents(layer)
    for column in layer.columns:
        assert (in_bulk[column.name].text.values() == column.text.values()).all()
        assert len(in_bulk[column.name].text.distinct) == len(column.text.distinct)


@pytest.mark.parametrize("address", ["{folder}/{name}.gpkg", "{folder}/all.gpkg|layername={name}"])
def test_outputs_written_side_by_side_are_the_same(tmp_path, monkeypatch, address):
    def written(threads):
        monkeypatch.setenv("FEATURE_IDENTITY_THREADS", threads)
        (folder := tmp_path / threads).mkdir()
        names, feedback = ["OUTPUT", "ABSORBED", *AUDIT], Feedback()
        places = {name: address.format(folder=folder, name=name) for name in names}
        result = deduplicated(memory_layer(addresses()), feedback=feedback, **places)
        assert feedback.progress_values == sorted(feedback.progress_values)
        assert feedback.progress_values[-1] == pytest.approx(100, abs=0.2)
        return [contents(result.table(name)) for name in names]

    monkeypatch.setattr(run_outputs, "ROWS_WORTH_A_THREAD", 0)
    assert written("4") == written("1")


def test_the_log_says_why_a_large_layer_is_read_feature_by_feature(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_ROWS_WORTH_A_NOTE", 5)
    layer = file_layer(addresses(), tmp_path / "in.gpkg")
    assert "feature by feature" not in " ".join(run("deduplicate", INPUT=layer).infos)
    layer.setSubsetString("fid > 1")
    said = " ".join(run("deduplicate", INPUT=layer).infos)
    assert "feature by feature, which is slower, because it has a filter" in said


def test_a_crs_that_was_set_on_the_layer_holds(tmp_path, bulk_reads):
    layer = file_layer(addresses(), tmp_path / "in.gpkg")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:25833"))
    assert run("deduplicate", INPUT=layer).table("OUTPUT").geometry.crs == "EPSG:25833"
    assert bulk_reads == ["in.gpkg"]


class TestTheBulkPathStandsAside:
    @pytest.fixture
    def layer(self, tmp_path, bulk_reads):
        layer = QgsProject.instance().addMapLayer(file_layer(addresses(), tmp_path / "in.gpkg"))
        assert len(self.read(layer)) == 8
        assert bulk_reads.pop() == "in.gpkg"
        yield layer
        layer.rollBack()
        QgsProject.instance().removeAllMapLayers()
        assert bulk_reads == []

    def read(self, given):
        return run("deduplicate", INPUT=given).table("OUTPUT")

    def test_for_a_selection(self, layer):
        layer.selectByIds([1, 3])
        selected = QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
        assert self.read(selected)["code"].tolist() == ["a1", "b1"]

    def test_for_a_limit_or_an_expression_on_the_parameter(self, layer):
        assert len(self.read(QgsProcessingFeatureSourceDefinition(layer.id(), featureLimit=3))) == 3
        filtered = QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression="unit = 'A'")
        assert self.read(filtered)["code"].tolist() == ["c1", "c2"]

    def test_for_a_filter(self, layer):
        layer.setSubsetString("number = '1'")
        assert self.read(layer)["code"].tolist() == ["b1", "b2"]

    def test_for_unsaved_edits(self, layer):
        layer.startEditing()
        layer.changeAttributeValue(1, layer.fields().indexOf("code"), "edited")
        added = QgsFeature(layer.fields())
        added["fid"], added["code"] = "Autogenerate", "new"
        layer.addFeature(added)
        layer.deleteFeature(2)
        assert {"edited", "new", "a1", "a2"} & set(self.read(layer)["code"].tolist()) == {
            "edited",
            "new",
        }

    def test_for_a_virtual_field(self, layer):
        layer.addExpressionField("upper(code)", QgsField("loud", QMetaType.Type.QString))
        assert self.read(layer)["loud"].tolist()[0] == "A1"

    def test_for_a_joined_field(self, layer):
        owners = QgsProject.instance().addMapLayer(memory_layer(table(code=["a1"], owner=["city"])))
        join = QgsVectorLayerJoinInfo()
        join.setJoinLayer(owners)
        join.setJoinFieldName("code")
        join.setTargetFieldName("code")
        join.setPrefix("")
        layer.addJoin(join)
        assert self.read(layer)["owner"].tolist()[:2] == ["city", None]

    def test_for_an_overridden_encoding(self, layer, tmp_path):
        shapefile = file_layer(addresses(), tmp_path / "in.shp")
        shapefile.setProviderEncoding("ISO-8859-1")
        assert self.read(shapefile)["street"].tolist()[0].startswith("MÃ¼ller")

    def test_for_another_provider(self, layer):
        virtual = QgsVectorLayer(f"?layer_ref={layer.id()}:t", "view", "virtual")
        assert len(self.read(virtual)) == 8

    def test_for_a_date_that_does_not_exist(self, layer, tmp_path):
        sql = "UPDATE \"in\" SET checked = '2020-13-45' WHERE code = 'a1'"
        subprocess.run(["ogrinfo", tmp_path / "in.gpkg", "-sql", sql], check=True)
        assert self.read(layer)["checked"].tolist()[0] == "2020-13-45"


def test_last_years_columns_are_kept_beside_the_new_ones():
    previous, current = parcels()
    old = table(stable_id=list("uvwxyz"), event=["e"] * 6, case_id=["k"] * 6)
    layers = {"PREVIOUS": memory_layer(previous), "CURRENT": memory_layer(current.extended(old))}
    output = run("matchvintages", **layers, FROM_VINTAGE="1", TO_VINTAGE="2").table("OUTPUT")
    assert output["src_stable_id"].tolist() == list("uvwxyz")
    assert (output["src_event"].tolist()[0], output["event"].tolist()[0]) == ("e", "retained")
    assert (output["src_case_id"].tolist()[0], output["case_id"].tolist()[0]) == ("k", None)


def test_a_review_layer_saved_as_a_shapefile_is_read_back(tmp_path):
    first = deduplicated(memory_layer(addresses()), REVIEW=tmp_path / "review.shp")
    assert any("field names" in warning for warning in first.warnings)
    sql = "UPDATE review SET decision = 'linked'"
    command = ["ogrinfo", tmp_path / "review.shp", "-dialect", "SQLite", "-sql", sql]
    subprocess.run(command, check=True)
    second = deduplicated(memory_layer(addresses()), DECISIONS=str(tmp_path / "review.shp"))
    assert (second["REVIEW_COUNT"], second["ABSORBED_COUNT"]) == (0, 3)


def test_field_names_with_spaces_quotes_and_other_case(tmp_path):
    names = {"code": 'The "code"', "street": "Straße, Platz", "number": "NO.", "unit": "it's"}
    plain = addresses()
    renamed = tuple(c.renamed(names.get(c.name, c.name)) for c in plain.columns)
    path = write_file(replace(plain, columns=renamed), tmp_path / "in.gpkg")
    rule = {"AGREEMENT": ["straße, platz", "no.", "IT'S"], "SURVIVOR": ['the "code"']}
    result = deduplicated(path, **rule, OUTPUT=tmp_path / "out.gpkg")
    assert (result["ABSORBED_COUNT"], result["REVIEW_COUNT"]) == (2, 1)
    assert unordered(result.table("OUTPUT"))[0].keys() >= set(names.values())
