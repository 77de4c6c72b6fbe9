"""Registers that the releases wrote lose nothing when their first commit migrates them."""

import shutil
from itertools import permutations

import pytest
from register_files import DRIVERS, RegisterFile, dump, sql
from tables import contents

FORMATS = {
    "d94af19/register.gpkg": 1,
    "d94af19_roads/register.gpkg": 1,
    "079039f/carried.gpkg": 2,
    "079039f_houses/register.gpkg": 2,
}
DESCRIBING = ("gpkg_", "sqlite_master", "register_format")


def answers(register, labels):
    layers = [register.layer(label) for label in labels]
    return (
        [(layer.ids.tolist(), contents(layer.table)) for layer in layers],
        [register.compose(*ends).rows() for ends in permutations(labels, 2)],
        register.violations(),
    )


def records(path):
    """Every stored row, with those of withdrawals, which `dump` leaves out."""
    found = {name: rows for name, rows in dump(path).items() if not name.startswith(DESCRIBING)}
    found["withdrawn"] = sql(path, "SELECT * FROM identifiers WHERE status = 'withdrawn'")
    for (name,) in sql(path, "SELECT name FROM sqlite_master WHERE name LIKE 'withdraw%s'"):
        found[name] = sql(path, f"SELECT * FROM {name}")
    return found


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", FORMATS)
def test_a_migration_keeps_every_row_and_every_answer(checkout, tmp_path, name, driver):
    register = RegisterFile(tmp_path / "register.gpkg", DRIVERS[driver])
    shutil.copy(checkout / "tests" / "fixtures" / name, register.path)
    version = "SELECT format_version FROM register_format"
    assert sql(register.path, version) == [(FORMATS[name],)]
    labels = [label for (label,) in sql(register.path, "SELECT vintage FROM vintages")]
    rows, said = records(register.path), answers(register, labels)

    register.update(register.layer().table, "later", on_open_cases="carry", preset="none")
    assert (sql(register.path, version), register.violations()) == ([(3,)], set())
    assert answers(register, labels) == said
    now = records(register.path)
    for row in now["versions"]:  # the commit stores anew the features that wait in a case
        if "stable_id" not in row and row.get("last_vintage") == len(labels):
            del row["last_vintage"]
    assert [row for table in rows for row in rows[table] if row not in now[table]] == []
