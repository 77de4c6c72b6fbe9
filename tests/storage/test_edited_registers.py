"""What someone changed with SQL: the audit finds it, and a commit refuses what is grave."""

import shutil

import pytest
from register_files import plots, sql

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.audit import require_sound
from feature_identity.storage.writer import commit_to

GRAVE = [
    "DELETE FROM identifiers WHERE status = 'retired'",
    "UPDATE identifiers SET status = 'live', ended_in = NULL WHERE stable_id = 'P1'",
    "UPDATE versions SET stable_id = 'X' WHERE stable_id = 'P6'",
    "UPDATE versions SET last_vintage = '' WHERE stable_id = 'P5'",
    "UPDATE versions SET last_vintage = 99 WHERE last_vintage ISNULL",
    "DELETE FROM vintages WHERE position = 1",
    "DELETE FROM vintages WHERE position = 2",
    "DELETE FROM vintages WHERE position = (SELECT max(position) FROM vintages)",
    "DELETE FROM crosswalk WHERE event = 'merged'",
    "UPDATE crosswalk SET weight = 0.5 WHERE event = 'split'",
    "UPDATE vintages SET plain_link = json_set(plain_link, '$.weight', 0.5) WHERE position = 2",
]
GRAVE_IN_FORMAT_2 = [
    "DELETE FROM withdrawals",
    "UPDATE withdrawals SET reason = 'none'",
    "DELETE FROM withdrawn_identifiers",
    "DELETE FROM identifiers WHERE status = 'withdrawn'",
    "DELETE FROM carried_cases",
    "DELETE FROM reinstatements",
    "UPDATE crosswalk SET evidence = 'none' WHERE to_vintage = '2021'",
]
FINDINGS = {
    "UPDATE vintages SET feature_count = 99 WHERE position = 2": "FEATURES_ALTERED",
    "UPDATE vintages SET delivered_count = 1 WHERE position = 2": "VINTAGE_ALTERED",
    "UPDATE shapes_1 SET stable_id = 'X' WHERE fid = 1": "FEATURES_ALTERED",
    "DROP VIEW vintage_2021": "LAYER_ALTERED",
    "DROP VIEW current_features": "LAYER_ALTERED",
    "ALTER TABLE identifiers ADD COLUMN remark TEXT": "COLUMNS_ALTERED",
    "ALTER TABLE shapes_1 ADD COLUMN remark TEXT": "COLUMNS_ALTERED",
    "ALTER TABLE attributes_1 ADD COLUMN remark TEXT": "COLUMNS_ALTERED",
    "DELETE FROM rtree_shapes_1_geom": "INDEX_ALTERED",
    "DROP INDEX identifiers_id": "INDEX_ALTERED",
}
NEXT = plots((0, 30), (500, 520), code=["a", "z"])


@pytest.fixture
def register(one_register):
    return one_register


def edited(checkout, register, version, statement):
    shutil.copy(checkout / "tests" / "fixtures" / f"register-format-{version}.gpkg", register.path)
    sql(register.path, statement)
    return {code for code, _ in register.violations()}


@pytest.mark.parametrize(
    ("version", "statement"),
    [(1, s) for s in GRAVE] + [(2, s) for s in GRAVE[-2:] + GRAVE_IN_FORMAT_2],
)
def test_missing_or_altered_identifiers_vintages_and_links_are_refused(
    checkout, register, version, statement
):
    assert edited(checkout, register, version, statement)
    with register.read() as history, pytest.raises(FeatureIdentityError, match=r"DAMAGED.*audit"):
        require_sound(history)


@pytest.mark.parametrize("statement", FINDINGS)
def test_other_edits_are_findings_that_stop_no_commit(checkout, register, statement):
    assert edited(checkout, register, 1, statement) == {FINDINGS[statement]}
    register.update(NEXT, "2030", max_retired_share=1)
    assert register.trace("z")[0] == "live"


def test_a_shape_that_was_moved_in_the_register_ends_no_identifier(register):
    street = plots(*((50 * n, 50 * n + 20) for n in range(6)))
    ids = register.create(street)
    registered = register.layer().identified()
    sql(register.path, "UPDATE shapes_1 SET geom = (SELECT max(geom) FROM shapes_1) WHERE fid < 3")
    with pytest.raises(FeatureIdentityError, match=r"REGISTER_DAMAGED.*CURRENT_ID_FIELD=stable_id"):
        register.update(street, "2021", on_open_cases="reorganize")
    register.update(registered, "2020 again", current_id_field="stable_id")
    assert register.update(street.take(slice(5)), "2021").counts["RETIRED_COUNT"] == 1
    assert register.layer().ids.tolist() == ids[:5]


def test_any_edit_to_the_row_of_a_vintage_is_found_in_format_2(checkout, register):
    statement = "UPDATE vintages SET committed_at = '1999' WHERE position = 2"
    assert edited(checkout, register, 2, statement) == {"VINTAGE_ALTERED"}


def test_an_added_table_is_no_finding(checkout, register):
    assert edited(checkout, register, 2, "CREATE TABLE notes (remark TEXT)") == set()


EDITS_IN_FORMAT_3 = [
    *GRAVE[-2:],
    "DELETE FROM closed_cases",
    "DELETE FROM withdrawals",
    "DELETE FROM identifiers WHERE status = 'retired'",
    "INSERT INTO reinstatements (vintage, stable_id, ended_in) VALUES ('2022', 'P1', '2021')",
    # As when another program replaces the table, which drops its triggers.
    "CREATE TABLE copy AS SELECT * FROM crosswalk WHERE fid > 1; DROP TABLE crosswalk; "
    "ALTER TABLE copy RENAME TO crosswalk",
]


@pytest.mark.parametrize("statements", EDITS_IN_FORMAT_3)
def test_the_triggers_have_an_edited_register_replayed(checkout, register, statements):
    shutil.copy(checkout / "tests" / "fixtures" / "register-format-3.gpkg", register.path)
    with register.read() as history:
        assert history.is_unedited()
    sql(register.path, *statements.split("; "))
    with register.read() as history, pytest.raises(FeatureIdentityError, match=r"DAMAGED.*audit"):
        require_sound(history)


def test_an_edit_between_the_match_and_the_commit_is_refused_and_a_harmless_one_is_not(register):
    register.create(NEXT)
    commit, sound = register.propose(NEXT, "2021").commit(), register.path.read_bytes()
    sql(register.path, "DELETE FROM identifiers WHERE stable_id = 'P1'")
    with pytest.raises(FeatureIdentityError, match="REGISTER_DAMAGED"):
        commit_to(register.path, register.driver, commit)
    register.path.write_bytes(sound)
    sql(
        register.path,
        "UPDATE identifiers SET status = status",
        "DROP TRIGGER versions_insert_noted",
    )
    commit_to(register.path, register.driver, commit)
    with register.read() as history:
        assert history.is_unedited()
