"""Registers for tests that need no QGIS: the engine and `storage/`, on either connection."""

import importlib.util
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tables import HOST, box, table

from feature_identity.core.register.audit import audit
from feature_identity.core.register.commits import first_commit
from feature_identity.core.register.history import vintage_named
from feature_identity.core.register.job import propose
from feature_identity.core.register.trace import trace
from feature_identity.core.register.update_inputs import UpdateInputs
from feature_identity.core.vintage.minting import IdMinter
from feature_identity.core.vintage.options import MatchOptions
from feature_identity.storage.register_reader import open_register
from feature_identity.storage.register_writer import commit_to, create_register
from feature_identity.storage.sqlite_connection import SqliteConnection

DRIVERS = {"sqlite3": SqliteConnection}
if importlib.util.find_spec("qgis"):
    from feature_identity.layers.gdal_connection import GdalConnection

    DRIVERS["gdal"] = GdalConnection


def plots(*spans, **columns):
    """Plots 30 m deep along one street: `plots((0, 20), (20, 40), code=["a", "b"])`."""
    return table([box(west, 0, east, 30) for west, east in spans], name="plots", **columns)


def sql(path, *statements):
    """Runs them as another program would, and gives the last one's rows."""
    with closing(sqlite3.connect(path)) as db, db:
        for name in ("ST_IsEmpty", "ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"):
            db.create_function(name, 1, lambda _: 0)
        return [db.execute(statement).fetchall() for statement in statements][-1]


@dataclass(frozen=True)
class RegisterFile:
    path: Path
    driver: type = SqliteConnection

    def read(self):
        return open_register(self.path, self.driver)

    def create(self, layer, label="2020", pattern="P{n}", id_field=None, key_fields=()):
        commit = first_commit(
            layer, IdMinter(pattern, "test", label, True), HOST, id_field, key_fields
        )
        create_register(self.path, self.driver, "test", commit)
        return commit.layer.ids.tolist()

    def propose(self, layer, label, given=None, **options):
        """`given` holds the other arguments of `propose`, such as `decisions`."""
        with self.read() as register:
            inputs = UpdateInputs.of(register, label)
        options = MatchOptions("?", label, **{"id_pattern": inputs.id_pattern, **options})
        return propose(inputs, layer, options, HOST, **(given or {}))

    def update(self, layer, label, given=None, **options):
        """Commits, and gives the outcome."""
        proposal = self.propose(layer, label, given, **options)
        commit_to(self.path, self.driver, proposal.commit())
        return proposal.outcome

    def layer(self, label=""):
        with self.read() as register:
            return register.layer(vintage_named(register, label))

    def trace(self, identifier):
        with self.read() as register:
            found = trace(register, identifier, HOST)
        return found.status, ",".join(found.current_ids)

    def violations(self):
        with self.read() as register:
            return {(row["code"], row["stable_id"]) for row in audit(register).rows()}

    def count(self, name):
        return sql(self.path, f"SELECT count(*) FROM {name}")[0][0]
