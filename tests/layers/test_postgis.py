"""PostGIS as a source and a destination, on a real server."""

import json

import pytest
from qgis.core import QgsProcessingContext, QgsProcessingException, QgsVectorLayer
from running import TEMPORARY, Feedback, qgis_process, run
from samples import EVERY_KIND, KINDS, SHAPES, addresses, drawn, parcels
from tables import contents, point, table, unordered

from feature_identity.core.data.table import Column, Field, Kind, Table
from feature_identity.layers.location import Location
from feature_identity.layers.write.outputs import RunOutputs
from feature_identity.tools.layer_files import read_layer, write_file

RULE = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "checked desc;code"}
SECRET = "s3cret"


def stored(server, layer, name, tmp_path):
    """Through the plugin's own writer, by a run that finds nothing to merge."""
    path = write_file(layer, tmp_path / f"{name}.gpkg")
    return run("deduplicate", INPUT=path, OUTPUT=server.table(name))


def loaded(server, name):
    server.sql(f'ALTER TABLE "{name}" DROP COLUMN dedup_status, DROP COLUMN case_id')
    return server.table(name)


def test_it_gives_the_decisions_that_a_file_gives(server, tmp_path):
    stored(server, addresses(), "addresses", tmp_path)
    outputs = dict.fromkeys(["MATCHES", "REVIEW", "REPORT"], TEMPORARY)
    from_file = run("deduplicate", INPUT=tmp_path / "addresses.gpkg", **RULE, **outputs)
    from_server = run("deduplicate", INPUT=loaded(server, "addresses"), **RULE, **outputs)
    assert from_server["ABSORBED_COUNT"] > 0 < from_server["REVIEW_COUNT"]
    for name in outputs:
        assert contents(from_server.table(name)) == contents(from_file.table(name))


def test_vintages_are_matched_from_one_table_to_another(server, tmp_path):
    for name, layer in zip(["before", "after"], parcels(), strict=True):
        stored(server, layer, name, tmp_path)
    labels = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "PREVIOUS_ID_FIELD": "code"}
    files = {"PREVIOUS": tmp_path / "before.gpkg", "CURRENT": tmp_path / "after.gpkg"}
    tables = {"PREVIOUS": loaded(server, "before"), "CURRENT": loaded(server, "after")}
    expected = run("matchvintages", **files, **labels, CROSSWALK=TEMPORARY)
    found = run("matchvintages", **tables, **labels, CROSSWALK=server.table("links", ""))
    assert found["SPLIT_COUNT"] == 1
    assert found.table("CROSSWALK").content.rows() == expected.table("CROSSWALK").rows()


def test_a_time_that_the_clocks_skip_and_a_long_text_arrive_whole(server, tmp_path, in_berlin):
    rows = table([point(0, 0)], moment=["2024-03-31T02:30:00"], kinds={"moment": Kind.DATETIME})
    rows = rows.extended(Table((Column.of(Field("code", length=3), ["abcdef"]),)))
    outputs = RunOutputs(QgsProcessingContext())
    outputs.write_layer("OUTPUT", rows, Location.of_destination(server.table("odd"), ""), {})
    outputs.commit()
    assert server.sql("SELECT moment, code FROM odd") == ["2024-03-31 02:30:00|abcdef"]


def test_times_with_a_zone_stay_the_same_instants(server, tmp_path):
    seen = ["2024-06-01T12:00:00+02:00", "2024-06-01T11:00:00Z"]
    rows = table([point(0, 0), point(9, 9)], seen=seen, kinds={"seen": Kind.DATETIME})
    assert stored(server, rows, "zoned", tmp_path).warnings == []
    in_utc = server.sql("SELECT seen AT TIME ZONE 'UTC' FROM zoned ORDER BY seen")
    assert in_utc == ["2024-06-01 10:00:00", "2024-06-01 11:00:00"]


def test_every_kind_of_value_survives(server, tmp_path):
    server.sql(
        "CREATE TABLE kinds (id serial PRIMARY KEY, geom geometry(PointZM, 25832), "
        '"Odd, ""name""" text, big bigint, exact numeric(12, 3), flag boolean, day date, '
        "clock time, moment timestamp, tree jsonb, blob bytea, tags text[], sizes int[]);"
        "INSERT INTO kinds VALUES (4, 'SRID=25832;POINT ZM (1 2 3 4)', 'it''s', "
        "9223372036854775807, 12.345, true, '1850-02-03', '23:59:58.125', "
        """'2024-02-29 23:59:58.125', '{"a": [1, null]}', '\\x00ff', '{"a,b", c}', '{1, 2}');"""
        "INSERT INTO kinds (id) VALUES (9)"
    )
    result = run("deduplicate", INPUT=server.table("kinds"), OUTPUT=server.table("kinds_out"))
    assert result.warnings == []
    rows = "SELECT to_jsonb(t)::text || coalesce(ST_AsEWKT(geom), '') FROM {} t ORDER BY id"
    loaded(server, "kinds_out")
    assert server.sql(rows.format("kinds_out")) == server.sql(rows.format("kinds"))


def test_values_keep_their_columns_when_the_key_is_not_the_first(server):
    server.sql(
        "CREATE TABLE late (plot int, id serial PRIMARY KEY, blob bytea, geom geometry(Point));"
        "INSERT INTO late VALUES (70, 4, '\\x00ff', 'POINT(1 2)'), (80, 9, NULL, 'POINT(3 4)')"
    )
    run("deduplicate", INPUT=server.table("late"), OUTPUT=server.table("late_out"))
    rows = "SELECT plot, id, blob FROM {} ORDER BY id"
    assert server.sql(rows.format("late_out")) == server.sql(rows.format("late"))


def test_values_from_a_file_survive(server, tmp_path):
    values = {name: cells for name, cells in EVERY_KIND.items() if name != "moment"}
    layer = table([point(0, 0), None, point(1, 1)], kinds=KINDS, **values)
    layer = layer.extended(
        table(tree=[json.dumps({"a": 1}), None, "[1]"], kinds={"tree": Kind.JSON})
    )
    back = stored(server, layer, "from_file", tmp_path).table("OUTPUT")
    assert [{name: row[name] for name in [*layer.names, "wkb"]} for row in contents(back)] == (
        contents(layer)
    )


@pytest.mark.parametrize("number", range(5))
def test_z_m_and_curves_survive(server, tmp_path, number):
    layer = drawn(SHAPES[number])
    back = stored(server, layer, f"shape{number}", tmp_path).table("OUTPUT")
    assert back.geometry.wkb.tolist() == layer.geometry.wkb.tolist()


def test_a_second_run_replaces_its_output(server, tmp_path):
    stored(server, addresses(), "again", tmp_path)
    assert len(stored(server, addresses().take(slice(3)), "again", tmp_path).table("OUTPUT")) == 3
    assert not any(name.startswith("unfinished") for name in server.tables())


def test_an_output_never_replaces_its_input(server, tmp_path):
    before = unordered(stored(server, addresses(), "precious", tmp_path).table("OUTPUT"))
    alias = server.table("precious").replace("127.0.0.1", "localhost")
    with pytest.raises(QgsProcessingException, match="OUTPUT_UNSAFE") as refusal:
        run("deduplicate", INPUT=server.table("precious"), OUTPUT=alias)
    assert SECRET not in str(refusal.value)
    layer = QgsVectorLayer(server.table("precious").removeprefix("postgres://"), "", "postgres")
    assert unordered(read_layer(layer)) == before


def test_no_password_reaches_a_log_a_report_or_a_register(server, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    stored(server, parcels()[0], "private", tmp_path)
    source = loaded(server, "private")
    outputs = {name: folder / f"{name}.gpkg" for name in ("OUTPUT", "REVIEW", "REPORT")}
    register = folder / "register.gpkg"
    results = [
        run("deduplicate", INPUT=source, **outputs, HTML_REPORT=folder / "page.html"),
        run("deduplicate", INPUT=source, MANIFEST_OUTPUT=folder / "rule.yaml"),
        run("createregister", INPUT=source, VINTAGE="1", REGISTER=register),
        run("updateregister", REGISTER=register, CURRENT=source, TO_VINTAGE="2", COMMIT=True),
    ]
    assert results[0].table("REPORT")["dataset_id"].tolist() == ["private"]
    assert not [said for r in results for said in r.infos + r.warnings if SECRET in said]
    assert not [file.name for file in folder.iterdir() if SECRET.encode() in file.read_bytes()]


def test_a_refused_login_is_a_clear_error_without_the_password(server, tmp_path):
    path = write_file(addresses(), tmp_path / "in.gpkg")
    stranger = server.table("out").replace("'steward'", "'nobody'")
    done = qgis_process("deduplicate", check=False, INPUT=path, OUTPUT=stranger)
    assert done.returncode != 0
    assert "OUTPUT_FAILED" in done.stderr
    assert SECRET not in done.stderr


class Dropping(Feedback):
    """Ends every other connection to the server, once a phase is under way."""

    def __init__(self, server, phase):
        super().__init__()
        self.server, self.phase, self.current = server, phase, ""
        self.progressChanged.connect(self.drop)

    def setProgressText(self, text):
        self.current = text

    def drop(self):
        if self.current == self.phase:
            self.phase = None
            self.server.drop_connections()


@pytest.fixture(scope="module")
def many(server):
    server.sql(
        "CREATE TABLE many AS SELECT n AS id, n % 7 AS kind, "
        "ST_Point(500000 + n, 5500000, 25832)::geometry(Point, 25832) AS geom "
        "FROM generate_series(1, 30000) n; ALTER TABLE many ADD PRIMARY KEY (id)"
    )
    return server.table("many")


def test_a_connection_dropped_while_reading_is_no_short_layer(server, many, tmp_path):
    with pytest.raises(QgsProcessingException, match="INPUT_UNREADABLE") as refusal:
        run(
            "deduplicate", Dropping(server, "Reading INPUT"), INPUT=many, OUTPUT=tmp_path / "o.gpkg"
        )
    assert SECRET not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


def test_a_connection_dropped_while_writing_leaves_all_rows_or_no_table(server, many):
    feedback = Dropping(server, "Writing OUTPUT")
    try:
        run("deduplicate", feedback, INPUT=many, OUTPUT=server.table("dropped"))
    except QgsProcessingException as refusal:
        assert "OUTPUT_FAILED" in str(refusal)
        assert "dropped" not in server.tables()
    else:  # QGIS reconnects between two batches
        assert server.sql("SELECT count(DISTINCT id) FROM dropped") == ["30000"]
    assert feedback.phase is None
