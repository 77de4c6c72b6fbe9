"""Loading many vintages, and getting their history back, as a user does."""

import os
import re
import signal
import tempfile
from dataclasses import replace
from itertools import count, pairwise

import pytest
import shapely
from osgeo import gdal
from qgis.core import (
    QgsDateTimeRange,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerTemporalContext,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QTime
from register_files import RegisterFile, dump
from registers import create, opened, plots, sql, stored, update, violations
from running import Feedback, memory_layer, run
from tables import HOST

from feature_identity.storage.many_commits import Batch
from feature_identity.storage.sqlite_connection import SqliteConnection
from feature_identity.tools.layer_files import write_file

ROW = [(50 * n, 50 * n + 20) for n in range(8)]
YEARS = {
    "plots_2019": plots(*ROW, (500, 530), (530, 560), rate=[1.0] * 10),
    "plots_2021": plots(*ROW[1:], (500, 520), (520, 539), (539, 560), rate=[1.0] * 10),
    "plots_2022": plots(*ROW, (500, 520), (520, 539), (539, 560), rate=[1.0] * 10 + [2.0]),
}


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "years [all]").mkdir()
    for name, layer in YEARS.items():
        write_file(layer, folder / f"{name}.gpkg")
    return sorted(map(str, folder.iterdir()))


def labels(path):
    with opened(path) as register:
        return [each.label for each in register.vintages]


def test_a_folder_is_refused_with_the_wildcard_that_gives_its_files(tmp_path, files):
    path = tmp_path / "register.gpkg"
    feedback, errors = Feedback(), []
    feedback.reportError = lambda text, fatal=False: errors.append(text)
    assert not run("addvintages", feedback, REGISTER=path, LAYERS=str(tmp_path / "years [all]"))
    advice = re.match(r'INPUT_UNREADABLE.*give "(.*)"', errors[0])[1]
    assert run("addvintages", REGISTER=path, LAYERS=advice)["COMMITTED_COUNT"] == len(files)
    assert run("auditregister", REGISTER=path, OUTPUT=None)["VIOLATION_COUNT"] == 0


def test_one_run_loads_all_and_the_next_only_what_is_new(tmp_path, files):
    path = tmp_path / "years [all]" / "register.gpkg"  # where the wildcard finds it too
    first = run("addvintages", REGISTER=path, LAYERS=files[1::-1])
    assert 'Vintage "2021": 10 features; 1 changed, 1 split, 1 retired.' in first.infos
    again = run("addvintages", REGISTER=path, LAYERS=str(tmp_path / "years [all]" / "*.gpkg"))
    assert (again["COMMITTED_COUNT"], again["SKIPPED_COUNT"]) == (1, 2)
    assert (labels(path), violations(path)) == (["2019", "2021", "2022"], set())
    assert (stored(path).ids[0], stored(path).table.name) == ("2019-000001", "plots")


def test_what_does_not_fit_the_register_stops_the_run_and_names_the_layer(tmp_path, files):
    path = tmp_path / "register.gpkg"
    run("addvintages", REGISTER=path, LAYERS=[files[0], files[2]])
    before = path.read_bytes()
    for layers, message in [
        (files, 'OUT_OF_ORDER.*"2022" already'),
        ([files[1]], "OUT_OF_ORDER"),
        ([memory_layer(replace(YEARS["plots_2021"], name="2022"))], 'CONFLICT: The layer "2022"'),
        ([memory_layer(replace(plots(ROW[0]), name="2023"))], 'MASS_RETIREMENT: The layer "2023"'),
    ]:
        with pytest.raises(QgsProcessingException, match=message):
            run("addvintages", REGISTER=path, LAYERS=layers)
    feedback, errors = Feedback(), []
    feedback.reportError = lambda text, fatal=False: errors.append(text)
    missing = [files[0], str(tmp_path / "2030.gpkg")]
    assert not run("addvintages", feedback, REGISTER=path, LAYERS=missing)
    assert re.match("INPUT_UNREADABLE.*2030.gpkg", errors[0])
    assert path.read_bytes() == before
    with pytest.raises(QgsProcessingException, match="REGISTER_INVALID"):
        run("addvintages", REGISTER=files[0], LAYERS=files)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_run_leaves_whole_vintages_and_the_next_finishes(tmp_path):
    def load(path):
        batch = Batch(path, SqliteConnection, HOST, {})
        return list(batch.add(list(YEARS), list(YEARS.values()).__getitem__))

    def content(path):
        return {name: rows for name, rows in dump(path).items() if name != "vintages"}

    load(tmp_path / "whole.gpkg")
    for done in range(3):
        path = tmp_path / f"killed-{done}.gpkg"
        if not (child := os.fork()):
            try:
                values, commits = SqliteConnection.values, count()

                def fatal(db, statement, done=done, values=values, commits=commits):
                    if statement.startswith("COMMIT") and next(commits) == done:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return values(db, statement)

                SqliteConnection.values = fatal
                tempfile.tempdir = str(tmp_path)
                load(path)
            finally:
                os._exit(0)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
        if done:
            assert RegisterFile(path).violations() == set()
        else:
            path.touch(exist_ok=False)  # as if it had died a moment later
        assert (len(load(path)), content(path)) == (3 - done, content(tmp_path / "whole.gpkg"))


def test_the_history_plays_in_the_temporal_controller_when_its_file_is_opened(tmp_path, files):
    path, output = tmp_path / "register.gpkg", tmp_path / "history.gpkg"
    run("addvintages", REGISTER=path, LAYERS=files)
    assert run("extracthistory", REGISTER=path, OUTPUT=output)["OUTPUT_COUNT"] == 15
    layer, context = QgsVectorLayer(str(output)), QgsVectorLayerTemporalContext()
    layer.loadDefaultStyle()  # as the window does, once it has made a layer
    context.setLayer(layer)

    def rates_on(*day):
        begin = QDateTime(QDate(*day), QTime(0, 0))
        frame = QgsDateTimeRange(begin, begin.addDays(1), True, False)
        shown = layer.temporalProperties().createFilterString(context, frame)
        return sorted(
            f["rate"] for f in layer.getFeatures(QgsFeatureRequest().setFilterExpression(shown))
        )

    days = (2018, 12, 31), (2020, 12, 31), (2021, 1, 1), (2022, 1, 1), (2040, 1, 1)
    assert [rates_on(*day) for day in days] == [[], *[[1] * 10] * 2, *[[1] * 10 + [2]] * 2]
    one = run("extracthistory", REGISTER=path, IDENTIFIER="2019-000001").table("OUTPUT")
    assert one["event"].tolist() == [None, "reinstated"]


@pytest.mark.parametrize(("series", "years"), [("meters", 11), ("hydrants", 14)])
def test_a_citys_exports_load_with_no_setting(shared_data, tmp_path, series, years):
    path = tmp_path / "register.gpkg"
    done = run("addvintages", REGISTER=path, LAYERS=str(shared_data / series / "*.gpkg"))
    assert (done["COMMITTED_COUNT"], done.warnings, violations(path)) == (years, [], set())
    if series == "meters":
        rows = run("extracthistory", REGISTER=path).table("OUTPUT").rows()
        for old, new in pairwise(rows):
            changed = new["changed_fields"].split(",")
            assert "GlobalID" not in changed
            if new["stable_id"] == old["stable_id"] and old["Rate"] and new["Rate"]:
                assert ("Rate" in changed) == (new["Rate"] != old["Rate"])
        assert sum("Rate" in row["changed_fields"].split(",") for row in rows) > 3000


def test_a_meter_beside_a_carried_case_is_changed_only_when_it_moves(shared_data, tmp_path):
    path = tmp_path / "register.gpkg"
    layers = str(shared_data / "meters" / "*.gpkg")
    run("addvintages", REGISTER=path, LAYERS=layers, ON_OPEN_CASES="carry")
    years, moves = labels(path), []
    shapes = [
        dict(zip(layer.ids, shapely.from_wkb(layer.geometry.wkb), strict=True))
        for layer in (stored(path, year) for year in years)
    ]
    for year, (old, new) in zip(years[1:], pairwise(shapes), strict=True):
        query = (
            f"SELECT successor_id FROM crosswalk WHERE event = 'changed' AND to_vintage = '{year}'"
        )
        moves += [old[n].hausdorff_distance(new[n]) for (n,) in sql(path, query) if n in old]
    assert sql(path, "SELECT count(*) FROM carried_cases WHERE case_role = 'context'") > [(50,)]
    assert min(moves) > 1e-7  # degrees, which is a centimetre
    assert (len(moves) > 1000, violations(path)) == (True, set())


def test_a_date_that_is_given_places_a_vintage(tmp_path):
    path = tmp_path / "register.gpkg"
    create(path, plots(ROW[0], use=["a"]), "first", VINTAGE_DATE="2020-05")
    with pytest.raises(QgsProcessingException, match="VINTAGE_OUT_OF_ORDER"):
        update(path, plots(ROW[0], use=["b"]), "2019")
    update(path, plots(ROW[0], use=["b"]), "2019", VINTAGE_DATE="2020-05-17")
    rows = run("extracthistory", REGISTER=path).table("OUTPUT")
    assert rows["valid_from"].tolist() == ["2020-05-01", "2020-05-17"]


@pytest.mark.parametrize("how", ["filter", "selection", "limit", "expression"])
def test_a_commit_does_not_retire_what_was_only_left_out(tmp_path, how):
    path, whole = tmp_path / "register.gpkg", plots(*ROW, n=list(range(8)))
    create(path, whole)
    layer = QgsProject.instance().addMapLayer(memory_layer(whole))
    part = QgsProcessingFeatureSourceDefinition(layer.id(), how == "selection")
    layer.selectByExpression("n < 7")
    layer.setSubsetString("n < 7" if how == "filter" else "")
    part.featureLimit = 7 if how == "limit" else -1
    part.filterExpression = "n < 7" if how == "expression" else ""
    given = {"REGISTER": path, "CURRENT": part, "TO_VINTAGE": "2021", "COMMIT": True}
    with pytest.raises(QgsProcessingException, match="DELIVERY_FILTERED"):
        run("updateregister", CHANGES=tmp_path / "changes.gpkg", **given)
    assert (labels(path), (tmp_path / "changes.gpkg").exists()) == (["2020"], True)
    assert run("updateregister", ALLOW_FILTER=True, **given)["COMMITTED_COUNT"] == 1
    QgsProject.instance().removeMapLayer(layer)


@pytest.mark.parametrize("count, left, crs", [(29, 0, None), (29, 29, "EPSG:25833"), (15, 1, None)])
def test_a_small_register_does_not_commit_an_empty_or_misplaced_delivery(
    tmp_path, count, left, crs
):
    path, wards = tmp_path / "register.gpkg", plots(*((50 * n, 50 * n + 50) for n in range(count)))
    create(path, wards)
    before, part = path.read_bytes(), wards.take(slice(left))
    part = replace(part, geometry=replace(part.geometry, crs=crs or part.geometry.crs, wkb_type=3))
    given = {"CURRENT": write_file(part, tmp_path / "part.gpkg"), "TO_VINTAGE": "2021"}
    with pytest.raises(QgsProcessingException, match="MASS_RETIREMENT"):
        run(
            "updateregister", REGISTER=path, COMMIT=True, CHANGES=tmp_path / "changes.gpkg", **given
        )
    assert (path.read_bytes() == before, (tmp_path / "changes.gpkg").exists()) == (True, True)


def test_a_switch_that_is_off_wins_over_the_rules_of_many_vintages(tmp_path):
    rules, spans = tmp_path / "rules.yaml", [(50 * n, 50 * n + 20) for n in range(40)]
    rules.write_text("allow_offset: true")
    shifted = plots(*((west + 3, east + 3) for west, east in spans))
    years = replace(plots(*spans), name="2020"), replace(shifted, name="2021")
    layers = list(map(memory_layer, years))
    given = {"REGISTER": tmp_path / "register.gpkg", "LAYERS": layers, "RULES": rules}
    with pytest.raises(QgsProcessingException, match="VINTAGE_OFFSET"):
        run("addvintages", ALLOW_OFFSET=False, **given)
    assert run("addvintages", **given)["COMMITTED_COUNT"] == 1


@pytest.mark.parametrize("migrated", [False, True])
def test_the_layers_of_a_register_convert_to_a_file_geodatabase(checkout, tmp_path, migrated):
    path = tmp_path / "register.gpkg"
    if migrated:
        path.write_bytes((checkout / "tests/fixtures/register-format-1.gpkg").read_bytes())
    else:
        create(path, plots(*ROW))
    update(path, stored(path).table, "2024")
    names = ["vintage_2020", "current_features"]
    made = gdal.VectorTranslate(
        str(tmp_path / "x.gdb"), str(path), format="OpenFileGDB", layers=names
    )
    counts = [made.GetLayerByName(name).GetFeatureCount() for name in names]
    del made
    assert counts == [len(stored(path, label).ids) for label in ("2020", "2024")]
    validator = pytest.importorskip("osgeo_utils.samples.validate_gpkg", reason="needs GDAL")
    assert validator.check(str(path), abort_at_first_error=False) == []
