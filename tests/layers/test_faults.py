"""A failure has a code, leaves no output that looks finished, and loses nothing."""

import os
import subprocess
import sys

import pytest
from osgeo import gdal
from qgis.core import QgsFeature, QgsGeometry, QgsProcessingException, QgsVectorLayer
from running import TEMPORARY, Feedback, memory_layer, qgis_process, run
from samples import addresses, parcels
from tables import contents, point, table

from feature_identity.layers.message_capture import without_password
from feature_identity.layers.write import drafts
from feature_identity.tools.layer_files import read_file, write_file

RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "code"}


@pytest.fixture
def source(tmp_path):
    write_file(addresses(), tmp_path / "in.gpkg")
    return tmp_path / "in.gpkg"


def files(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def layers_in(path):
    listed = subprocess.run(["ogrinfo", "-q", "-ro", path], capture_output=True, text=True).stdout
    return {line.split()[1] for line in listed.splitlines()} - {"layer_styles"}


def refused(code, folder, algorithm="deduplicate", feedback=None, **parameters):
    before = files(folder)
    with pytest.raises(QgsProcessingException, match=code) as refusal:
        run(algorithm, feedback, **parameters)
    assert files(folder) == before
    return str(refusal.value)


def many(count):
    return table([point(n, 0) for n in range(count)], text=[f"row {n:060}" for n in range(count)])


@pytest.mark.parametrize(
    "destination",
    ["{path}", "{folder}/./in.gpkg", "{path}|layername=IN", "ogr:dbname='{path}' table=\"in\" (g)"],
)
def test_an_output_never_replaces_its_input(source, tmp_path, destination):
    output = destination.format(path=source, folder=tmp_path)
    assert "INPUT" in refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=output)


def test_nor_through_a_link_a_web_page_or_a_shapefiles_table(source, tmp_path):
    (tmp_path / "link.gpkg").symlink_to(source)
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=tmp_path / "link.gpkg")
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, HTML_REPORT=source)
    shapefile = write_file(addresses(), tmp_path / "in.shp")
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=shapefile, REPORT=tmp_path / "in.dbf")


def test_nor_the_decisions_a_register_or_another_output(source, tmp_path):
    review, register = tmp_path / "review.csv", tmp_path / "register.gpkg"
    run("deduplicate", INPUT=source, **RULE, REVIEW=review)
    run("createregister", INPUT=memory_layer(parcels()[0]), VINTAGE="1", REGISTER=register)
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, DECISIONS=review, REVIEW=review)
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=register)
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=f"{register}|layername=extra")
    both = tmp_path / "both.gpkg"
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=both, MATCHES=both)


@pytest.mark.parametrize("suffix", ["gpkg", "sqlite", "gdb", "xlsx", "ods", "gml"])
def test_a_file_with_other_tables_is_not_replaced_but_our_own_output_is(source, tmp_path, suffix):
    town = tmp_path / f"town.{suffix}"
    write_file(addresses(), town, "roads")
    said = refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=town)
    assert "roads" in said
    assert (f"town.{suffix}|layername=output" in said) == (suffix in ("gpkg", "sqlite", "gdb"))
    ours = tmp_path / f"2024 clean-copy of the town's Straßen, second try.{suffix}"
    for _ in range(2):
        run("deduplicate", INPUT=source, **RULE, MATCHES=ours)


def test_nor_is_a_geopackage_with_a_second_table_or_a_raster(source, tmp_path):
    town, relief = tmp_path / "town.gpkg", tmp_path / "relief.gpkg"
    run("deduplicate", INPUT=source, OUTPUT=town)
    write_file(table(note=["mine"]), town, "notes")
    assert 'holds "notes".' in refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=town)
    with gdal.GetDriverByName("GPKG").Create(str(relief), 4, 4) as raster:
        raster.SetGeoTransform([0, 1, 0, 4, 0, -1])
    assert "raster" in refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=relief)


@pytest.fixture(params=["gpkg", "sqlite", "gdb"])
def database(request, tmp_path):
    write_file(addresses(), tmp_path / f"town.{request.param}")
    return tmp_path / f"town.{request.param}"


def test_new_layers_go_beside_the_input(database):
    before, listed = contents(read_file(database, "town")), database.suffix != ".sqlite"
    outputs = {"OUTPUT": f"ogr:dbname='{database}' table=\"clean\" (geom)"}
    outputs["REPORT"] = f"{database}|layername=report"
    for _ in range(2):
        result = run("deduplicate", INPUT=f"{database}|layername=town", **RULE, **outputs)
    # GDAL lists a table without geometry in a SQLite file only when asked for all.
    assert layers_in(database) == {"town", "clean"} | ({"report"} if listed else set())
    assert len(result.table("OUTPUT")) == 6
    alone = run("deduplicate", INPUT=f"{database}|layername=town", **RULE).table("OUTPUT")
    assert contents(result.table("OUTPUT").content) == contents(alone.content)
    assert len(result.table("REPORT")) == 1
    assert contents(read_file(database, "town")) == before


def test_a_table_added_to_a_spatialite_file_has_its_index(source, tmp_path):
    path = tmp_path / "town.sqlite"
    subprocess.run(["ogr2ogr", "-dsco", "SPATIALITE=YES", path, source], check=True)
    for _ in range(2):
        layer = QgsVectorLayer(
            run("deduplicate", INPUT=source, OUTPUT=f"{path}|layername=clean")["OUTPUT"]
        )
    assert layers_in(path) == {"in", "clean"}
    assert len(list(layer.getFeatures(layer.extent().buffered(1)))) == 7


def test_curves_added_to_a_spatialite_file_are_not_lost_in_silence(source, tmp_path):
    path, feedback = tmp_path / "town.sqlite", Feedback()
    subprocess.run(["ogr2ogr", "-dsco", "SPATIALITE=YES", path, source], check=True)
    arcs = QgsVectorLayer("CircularString?crs=EPSG:25832&field=id:int", "arcs", "memory")
    arc = QgsFeature(arcs.fields())
    arc.setGeometry(QgsGeometry.fromWkt("CIRCULARSTRING(0 0, 5 5, 10 0)"))
    arcs.dataProvider().addFeature(arc)
    result = run("deduplicate", feedback, INPUT=arcs, OUTPUT=f"{path}|layername=arcs")
    (written,) = QgsVectorLayer(result["OUTPUT"]).getFeatures()
    assert written.geometry().asWkt().startswith("LineString")
    assert any("curves" in warning for warning in feedback.warnings)


def test_an_added_table_shows_while_the_file_is_open_in_qgis(source):
    held = QgsVectorLayer(str(source))
    for parameters, count in [({}, 8), (RULE, 6)]:
        result = run("deduplicate", INPUT=held, **parameters, OUTPUT=f"{source}|layername=clean")
        shown = QgsVectorLayer(result["OUTPUT"])
        assert (shown.featureCount(), len(list(shown.getFeatures()))) == (count, count)


def test_a_replaced_file_shows_anew_while_the_old_one_is_loaded(source, tmp_path, not_on_windows):
    shown = []
    for parameters, count in [({}, 8), (RULE, 6)]:
        result = run("deduplicate", INPUT=source, **parameters, OUTPUT=tmp_path / "out.gpkg")
        shown.append(QgsVectorLayer(result["OUTPUT"]))
        assert (shown[-1].featureCount(), len(list(shown[-1].getFeatures()))) == (count, count)


def test_several_outputs_share_a_new_geopackage(source, tmp_path):
    path = tmp_path / "all.gpkg"
    outputs = {name: f"{path}|layername={name.lower()}" for name in ("OUTPUT", "MATCHES", "REPORT")}
    run("deduplicate", INPUT=source, **RULE, **outputs)
    assert layers_in(path) == {"output", "matches", "report"}


class Cancelling(Feedback):
    def __init__(self, phase):
        super().__init__()
        self.phase = phase

    def setProgressText(self, text):
        if text == self.phase:
            self.cancel()


def test_a_styled_geopackage_is_not_left_in_wal_mode(source, tmp_path):
    """Such a file cannot be opened from a read-only folder, or safely on a network drive."""
    run("deduplicate", INPUT=source, OUTPUT=tmp_path / "out.gpkg")
    assert (tmp_path / "out.gpkg").read_bytes()[18:20] == b"\1\1"


@pytest.mark.parametrize("phase", ["Reading INPUT", "Writing OUTPUT", "Writing REVIEW"])
def test_cancel_keeps_the_earlier_outputs(source, tmp_path, phase):
    outputs = {"OUTPUT": tmp_path / "out.shp", "REVIEW": tmp_path / "review.gpkg"}
    run("deduplicate", INPUT=source, **outputs)
    refused("CANCELLED", tmp_path, feedback=Cancelling(phase), INPUT=source, **RULE, **outputs)


@pytest.mark.parametrize("phase", ["Writing REVIEW", "Finishing the files"])
def test_cancel_stops_a_file_that_is_being_filled(tmp_path, monkeypatch, phase):
    monkeypatch.setenv("FEATURE_IDENTITY_THREADS", "2")
    layers = {"INPUT": write_file(many(30_000), tmp_path / "in.gpkg"), "REVIEW": TEMPORARY}
    refused("CANCELLED", tmp_path, feedback=Cancelling(phase), OUTPUT=tmp_path / "o.gpkg", **layers)


def test_cancel_keeps_the_earlier_table(database):
    layers = {"INPUT": f"{database}|layername=town", "OUTPUT": f"{database}|layername=clean"}
    run("deduplicate", **layers)
    with pytest.raises(QgsProcessingException, match="CANCELLED"):
        run("deduplicate", Cancelling("Writing REVIEW"), **layers, **RULE, REVIEW=TEMPORARY)
    assert layers_in(database) == {"town", "clean"}
    assert len(read_file(database, "clean")) == 8


@pytest.mark.parametrize("database", ["gpkg", "sqlite"], indirect=True)
def test_a_failed_renaming_keeps_the_earlier_table(database, monkeypatch):
    layers = {"INPUT": f"{database}|layername=town", "OUTPUT": f"{database}|layername=clean"}
    run("deduplicate", **layers)

    def fail(*_):
        raise RuntimeError("the disk is full")

    monkeypatch.setattr(drafts, "_rename_layer", fail)
    with pytest.raises(QgsProcessingException, match="OUTPUT_FAILED"):
        run("deduplicate", **layers, **RULE)
    assert layers_in(database) == {"town", "clean"}
    assert len(read_file(database, "clean")) == 8


@pytest.mark.parametrize("suffix", ["xlsx", "gml"])
def test_one_table_of_a_file_that_is_no_database_is_not_replaced(source, tmp_path, suffix):
    path = write_file(addresses(), tmp_path / f"book.{suffix}")
    refused("OUTPUT_UNSAFE", tmp_path, INPUT=source, OUTPUT=f"{path}|layername=clean")


@pytest.mark.parametrize(
    "address",
    [
        "dbname='gis' password='two \\' secret' port=5",
        'dbname=gis PASSWORD = "two secret" port=5',
        "dbname=gis password=secret port=5",
        "postgresql://me:secret@server/gis port=5",
    ],
)
def test_a_password_is_masked_whole(address):
    masked = without_password(f"No connection to {address}")
    assert ("secret" in masked, "gis" in masked, masked[-6:]) == (False, True, "port=5")


def test_open_cases_fail_the_command_and_keep_its_files(source, tmp_path):
    outputs = {"OUTPUT": tmp_path / "out.gpkg", "REVIEW": tmp_path / "review.csv"}
    done = qgis_process("deduplicate", False, INPUT=source, **RULE, **outputs, FAIL_ON_REVIEW=True)
    assert done.returncode != 0
    assert "REVIEW_PENDING" in done.stderr
    assert [len(read_file(path)) for path in outputs.values()] == [6, 2]


def test_a_missing_folder_is_refused_before_the_work(source, tmp_path):
    feedback = Feedback()
    output = tmp_path / "no such" / "out.gpkg"
    assert "no folder" in refused(
        "OUTPUT_FAILED", tmp_path, feedback=feedback, INPUT=source, OUTPUT=output
    )
    assert feedback.progress_values == []


def test_a_read_only_folder_is_refused(source, tmp_path):
    folder = tmp_path / "shelf"
    folder.mkdir(mode=0o555)
    # Root may write anywhere, unless it gives that up.
    plain_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    arguments = ["featureidentity:deduplicate", "--", f"INPUT={source}", f"OUTPUT={folder}/o.gpkg"]
    command = [*plain_user, "qgis_process", "run", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "OUTPUT_FAILED" in done.stderr
    assert "read-only" in done.stderr


@pytest.mark.parametrize("suffix", ["gpkg", "sqlite"])
def test_a_locked_output_is_refused(source, tmp_path, monkeypatch, suffix):
    write_file(addresses(), output := tmp_path / f"out.{suffix}")
    monkeypatch.setenv("SQLITE_BUSY_TIMEOUT", "50")
    hold = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); "
    command = [sys.executable, "-c", hold + "print(flush=True); input()", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            assert "locked" in refused("OUTPUT_FAILED", tmp_path, INPUT=source, OUTPUT=output)
        finally:
            holder.communicate(b"\n")


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "csv", "geojson"])
def test_a_full_disk_keeps_the_earlier_output(tmp_path, suffix):
    source = write_file(many(30_000), tmp_path / "in.gpkg")
    output = write_file(many(3), tmp_path / f"out.{suffix}")
    before = files(tmp_path)
    # A limit on the size of files fails a write just as a full disk does.
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1500; exec "$@"', "-"]
    arguments = ["featureidentity:deduplicate", "--", f"INPUT={source}", f"OUTPUT={output}"]
    done = subprocess.run([*limited, "qgis_process", "run", *arguments], capture_output=True)
    assert done.returncode != 0
    assert b"OUTPUT_FAILED" in done.stderr
    assert files(tmp_path) == before


@pytest.mark.parametrize("part", ["in.gpkg", "in.shp", "in.dbf", "in.fgb", "in.gml", "in.geojson"])
def test_a_truncated_input_is_no_short_layer(tmp_path, part):
    source = write_file(many(3000), tmp_path / part.replace("dbf", "shp"))
    os.truncate(tmp_path / part, (tmp_path / part).stat().st_size * 2 // 3)
    with pytest.raises(QgsProcessingException, match="INPUT_UNREADABLE"):
        run("deduplicate", INPUT=source, OUTPUT=tmp_path / "out.gpkg")
    assert not (tmp_path / "out.gpkg").exists()


def test_a_nul_in_a_csv_is_refused_by_line(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3\0,4\n")
    assert "Line 3" in refused("INPUT_UNREADABLE", tmp_path, INPUT=tmp_path / "in.csv")


def test_a_crs_that_is_unknown_or_geographic_is_refused(source, tmp_path):
    refused("CRS_UNKNOWN", tmp_path, INPUT=source, CRS="EPSG:999999")
    refused("CRS_NOT_PROJECTED", tmp_path, INPUT=source, CRS="EPSG:4326")


def test_formulas_stay_text_in_a_csv(tmp_path):
    layer = table(
        [point(0, 0)] * 2,
        code=["=1+1", "@b"],
        street=["=A1"] * 2,
        number=["1"] * 2,
        unit=["a", "b"],
    )
    outputs = {"REVIEW": tmp_path / "review.csv", "OUTPUT": tmp_path / "out.csv"}
    run("deduplicate", INPUT=memory_layer(layer), **RULE, **outputs)
    assert ",'=1+1," in outputs["REVIEW"].read_text()
    assert read_file(outputs["OUTPUT"])["code"].tolist() == ["=1+1", "@b"]
    assert "\n'=1+1," in outputs["OUTPUT"].read_text()
    decided = tmp_path / "decided.csv"
    text = outputs["REVIEW"].read_text()
    decided.write_text(text.replace(",,,,,open", ", Linked ,,,,open"))
    assert (
        run("deduplicate", INPUT=memory_layer(layer), **RULE, DECISIONS=decided)["OUTPUT_COUNT"]
        == 1
    )


def test_a_crs_for_another_part_of_the_world_draws_a_warning(source):
    def warned(crs):
        return [w for w in run("deduplicate", INPUT=source, CRS=crs).warnings if "off by" in w]

    assert warned("EPSG:25832") == warned("EPSG:2154") == []
    assert "EPSG:3857 are off by 5" in warned("EPSG:3857")[0]


@pytest.mark.parametrize(("word", "added"), [("no", 0), (" OFF", 0), ("0", 0), ("Yes", 1)])
def test_a_switch_given_as_a_word_means_that_word(tmp_path, word, added):
    layer, register = memory_layer(parcels()[0]), tmp_path / "register.gpkg"
    run("createregister", INPUT=layer, VINTAGE="1", REGISTER=register)
    given = {"REGISTER": register, "CURRENT": layer, "TO_VINTAGE": "2"}
    refused("PARAMETER_INVALID", tmp_path, "updateregister", **given, COMMIT="nein")
    assert run("updateregister", **given, COMMIT=word)["COMMITTED_COUNT"] == added


@pytest.mark.parametrize("name", ["cases.csv", "cases.xlsx", "cases.gpkg"])
def test_decisions_in_a_replaced_review_file_are_kept(source, tmp_path, name):
    given, review = {"INPUT": source, **RULE}, tmp_path / name
    for _ in range(2):
        cases = run("deduplicate", **given, REVIEW=review).table("REVIEW")
    assert not list(tmp_path.glob("*decisions*"))
    ids = {key: cases[key].tolist() for key in ("case_id", "member_id")}
    write_file(table(**ids, decision=["linked"] * 2), review)
    assert "cases_review_decisions_1.csv" in run("deduplicate", **given, REVIEW=review).warnings[0]
    kept = tmp_path / "cases_review_decisions_1.csv"
    for _ in range(2):
        assert run("deduplicate", **given, REVIEW=review, DECISIONS=kept)["ABSORBED_COUNT"] == 3
    assert list(tmp_path.glob("*decisions*")) == [kept]


def test_so_are_those_that_a_spreadsheet_saved_in_another_encoding(source, tmp_path):
    review = tmp_path / "cases.csv"
    review.write_text("case_id,member_id,decision,note\nc1,a,linked,geprüft\n", encoding="cp1252")
    run("deduplicate", INPUT=source, **RULE, REVIEW=review)
    assert "c1,a,linked,gepr" in (tmp_path / "cases_review_decisions_1.csv").read_text()
