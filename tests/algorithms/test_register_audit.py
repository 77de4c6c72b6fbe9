"""Faults planted with SQL in `registers.street`."""

import shutil
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer
from registers import plots, sql, stored, street, update, violations
from running import run

from feature_identity.core.register.audit import VIOLATIONS

LINK = (
    "INSERT INTO crosswalk (from_vintage, to_vintage, event, predecessor_id, successor_id, weight) "
    "VALUES ('2022', '2023', '{}', '{}', '{}', 1)"
).format
COPY = (
    "INSERT INTO versions (stable_id, first_vintage, shape, attributes) "
    "SELECT '{}', 4, shape, attributes FROM versions WHERE stable_id = 'P6'"
).format
PLANTED = [
    ("MINTED_TWICE", "P1", LINK("created", "", "P1")),
    ("MINTED_TWICE", "P6", LINK("created", "", "P6")),
    ("RETIRED_TWICE", "P1", LINK("retired", "P1", "")),
    ("RETIRED_TWICE", "P5", LINK("retired", "P5", "")),
    ("LIVE_AGAIN", "P1", COPY("P1")),
    ("LIVE_AGAIN", "P4", LINK("retired", "P4", "")),
    ("NEVER_MINTED", "X", COPY("X")),
    ("NEVER_MINTED", "P10", "DELETE FROM crosswalk WHERE event = 'created'"),
    ("VANISHED", "P5", "DELETE FROM crosswalk WHERE predecessor_id = 'P5'"),
    ("VANISHED", "P8", "UPDATE versions SET last_vintage = 3 WHERE stable_id = 'P8'"),
    ("HELD_TWICE", "P6", COPY("P6")),
    ("STATUS_WRONG", "P1", "UPDATE identifiers SET status = 'live' WHERE stable_id = 'P1'"),
    ("STATUS_WRONG", "P4", "DELETE FROM identifiers WHERE stable_id = 'P4'"),
    ("STATUS_WRONG", "X", "INSERT INTO identifiers (stable_id, status) VALUES ('X', 'live')"),
    (
        "FORWARDING_BROKEN",
        "X",
        "INSERT INTO merge_records (vintage, absorbed_id, survivor_id) VALUES ('2023', 'X', 'P1')",
    ),
    ("LINK_INVALID", "P4", LINK("ambiguous", "P4", "")),
    ("LINK_INVALID", "P4", LINK("retained", "P4", "P6")),
    ("WEIGHTS_WRONG", "P1", "UPDATE crosswalk SET weight = 0.5 WHERE successor_id = 'P7'"),
    ("FEATURES_ALTERED", None, "UPDATE attributes_1 SET c1 = 'z' WHERE fid = 1"),
    ("FEATURES_ALTERED", None, "DELETE FROM shapes_1 WHERE fid = 1"),
    ("FEATURES_ALTERED", None, "UPDATE shapes_1 SET geom = NULL WHERE fid = 1"),
    ("RECORDS_ALTERED", None, "UPDATE crosswalk SET note = 'z'"),
    ("RECORDS_ALTERED", None, "INSERT INTO decisions (vintage, case_id) VALUES ('2021', 'c')"),
    ("VINTAGE_MISSING", None, "DELETE FROM vintages WHERE position = 2"),
    ("VINTAGE_MISSING", None, "DELETE FROM vintages WHERE position = 4"),
    ("VINTAGE_ALTERED", None, "UPDATE vintages SET key_fields = '[]' WHERE position = 2"),
    ("WITHDRAWAL_ALTERED", None, "INSERT INTO withdrawals (number, reason) VALUES (1, 'x')"),
    ("LAYER_ALTERED", None, "DROP VIEW vintage_2020"),
    ("COLUMNS_ALTERED", None, "ALTER TABLE crosswalk ADD COLUMN remark TEXT"),
    ("INDEX_ALTERED", None, "DELETE FROM rtree_shapes_1_geom WHERE id = 1"),
]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return street(tmp_path_factory.mktemp("street") / "street.gpkg")


@pytest.mark.parametrize(("code", "identifier", "statement"), PLANTED)
def test_a_planted_violation_is_found(history, tmp_path, code, identifier, statement):
    path = shutil.copy(history, tmp_path)
    sql(path, statement)
    assert (code, identifier) in violations(path)


def test_every_kind_is_planted():
    assert {code for code, _, _ in PLANTED} == set(VIOLATIONS)


@pytest.mark.parametrize(
    "rows",
    [
        "identifiers WHERE status = 'retired'",
        "vintages WHERE position = 2",
        "crosswalk WHERE event = 'split'",
    ],
)
def test_commit_publish_and_withdraw_refuse_a_register_that_lost_rows(history, tmp_path, rows):
    path = Path(shutil.copy(history, tmp_path))
    sql(path, f"DELETE FROM {rows}")
    before = path.read_bytes()
    for attempt in (
        lambda: update(path, plots((0, 30)), "2024"),
        lambda: run("publishvintage", REGISTER=path, OUTPUT_FOLDER=tmp_path / "portal"),
        lambda: run("withdrawvintage", REGISTER=path, VINTAGE="2023", REASON="a test"),
    ):
        with pytest.raises(QgsProcessingException, match=r"REGISTER_DAMAGED.*auditregister"):
            attempt()
    assert path.read_bytes() == before
    assert not (tmp_path / "portal").exists()


def test_a_style_saved_into_the_register_changes_nothing(history, tmp_path):
    path = shutil.copy(history, tmp_path)
    layer = QgsVectorLayer(f"{path}|layername=current_features")
    layer.saveStyleToDatabase("mine", "", True, "")
    del layer
    assert (sql(path, "SELECT count(*) FROM layer_styles"), violations(path)) == ([(1,)], set())
    assert update(path, stored(history).table.take(slice(4)), "2024")["COMMITTED_COUNT"] == 1
    run("withdrawvintage", REGISTER=path, VINTAGE="2024", REASON="a test")
    assert (sql(path, "SELECT count(*) FROM layer_styles"), violations(path)) == ([(1,)], set())
