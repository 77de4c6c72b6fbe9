"""Registers for tests that need no QGIS: the engine and `storage/`, on either connection."""

import importlib.util
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tables import HOST, box, table

from feature_identity.core.crosswalk.compose import compose
from feature_identity.core.register.audit import audit, require_sound
from feature_identity.core.register.commits import first_commit
from feature_identity.core.register.history import vintage_named
from feature_identity.core.register.job import propose
from feature_identity.core.register.stretches import stretches
from feature_identity.core.register.trace import trace
from feature_identity.core.register.update_inputs import UpdateInputs
from feature_identity.core.register.withdrawal import withdrawal_of
from feature_identity.core.review.decisions import Decisions, Entry
from feature_identity.core.vintage.outputs.minting import IdMinter
from feature_identity.storage.reader import open_register
from feature_identity.storage.sqlite_connection import SqliteConnection
from feature_identity.storage.writer import (
    commit_to,
    create_register,
    record_publication,
    withdraw_from,
)

_INCIDENTAL = ("fid", "last_change", "rootpage")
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


def links(crosswalk):
    """`{(predecessor, successor): (event, weight)}`."""
    return {
        (row["predecessor_id"], row["successor_id"]): (
            row["event"],
            row["weight"] and round(row["weight"], 6),
        )
        for row in crosswalk.rows()
    }


def decided(review, decision):
    """The same decision for every member of every case."""
    rows = [row for row in review.rows() if row["case_role"] == "member"]
    return Decisions.of(Entry(r["case_id"], r["member_id"], r["side"], decision) for r in rows)


def dump(path):
    """Every table's rows, but for what a withdrawal adds, row numbers, times and NULLs."""
    found = {}
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (name,) in [*tables, ("sqlite_master",)]:
            if not re.match("withdraw|sqlite_seq|rtree.*_(node|parent|rowid)$", name):
                rows = map(dict, db.execute(f"SELECT * FROM {name}"))
                cells = (
                    {k: v for k, v in row.items() if v is not None and k not in _INCIDENTAL}
                    for row in rows
                    if row.get("status") != "withdrawn"
                )
                found[name] = sorted(cells, key=repr)
    return found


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
            inputs = UpdateInputs.of(register, label, "on_return" in options)
        return propose(inputs, layer, inputs.match_options(options), HOST, **(given or {}))

    def update(self, layer, label, given=None, **options):
        """Commits, and gives the outcome."""
        with self.read() as register:
            require_sound(register)
        proposal = self.propose(layer, label, given, **options)
        commit_to(self.path, self.driver, proposal.commit())
        return proposal.outcome

    def layer(self, label=""):
        with self.read() as register:
            return register.layer(vintage_named(register, label))

    def withdraw(self, label, reason="a test"):
        with self.read() as register:
            withdrawal = withdrawal_of(register, label, reason)
        withdraw_from(self.path, self.driver, withdrawal)
        return withdrawal.counts

    def publish(self, label):
        with self.read() as register:
            vintage = vintage_named(register, label)
        record_publication(self.path, self.driver, vintage)

    def compose(self, *labels):
        with self.read() as register:
            return compose(register, *(vintage_named(register, label) for label in labels))

    def family(self, identifier):
        with self.read() as register:
            return trace(register, identifier, HOST).table

    def trace(self, cited, key_in=""):
        with self.read() as register:
            found = trace(register, cited, HOST, key_in)
        return found.status, ",".join(found.current_ids)

    def history(self, ids=None):
        with self.read() as register:
            return stretches(register, ids, HOST)

    def violations(self):
        with self.read() as register:
            return {(row["code"], row["stable_id"]) for row in audit(register).rows()}

    def count(self, name):
        return sql(self.path, f"SELECT count(*) FROM {name}")[0][0]


def longer_street(register):
    """The years of `registers.street`, and then

    2024  | P6 |   |    P8     |  P4 |P14 | P15 |  P5 |    P5 is back, after a withdrawn commit
    2025  | P6 |   |    P8     |  P4 |  |   |   |  P5 |    P14 and P15 are redrawn: a carried case
    """
    first = plots((0, 40), (40, 60), (60, 80), (80, 100), (200, 220), code=list("abcde"))
    register.create(first, key_fields=("code",))
    shared = [(0, 30), (40, 80), (80, 100)]
    register.update(plots(*shared, (30, 40), (100, 140), (200, 220), code=list("abdfge")), "2021")
    halves = [(100, 120), (120, 140)]
    register.update(plots(*shared, *halves, (200, 220), code=list("abdhie")), "2022")
    register.update(plots(*shared, *halves, code=list("abDhi")), "2023")
    register.update(plots((900, 920), code=["x"]), "2024", max_retired_share=1)
    register.withdraw("2024", "Another town's file")
    back = plots(*shared, *halves, (200, 220), code=list("abDhie"))
    register.update(replace(back, left_out="A filter."), "2024", on_return="reinstate")
    thirds = [(100, 113), (113, 126), (126, 140)]
    register.update(
        plots(*shared, *thirds, (200, 220), code=list("abDjkle")), "2025", on_open_cases="carry"
    )


def street_with_every_event(register):
    """The history in the fixtures from format 2 on: `longer_street`, and then, by their codes,

    2026  | a |   b   | D | j | k | l |  e  |   the case is decided: P14 continues as j
    2027      | b | m | D | j | k | l |  e  |   b continues by its code, and absorbs a
    2028      | b | m | D | j | k | l |n|o|p|   e and its neighbour q are reorganized by policy
    2029      |r|s|t| | D | j | k | l |n|o|p|   after a second withdrawal, b and m are carried
    """
    longer_street(register)
    layer = register.layer().table
    rows = register.propose(layer, "2026").outcome["REVIEW"].rows()
    said = {"reviewer": "model", "note": "As surveyed", "decided_at": "2026-01-05T09:30:00Z"}
    words = {"h": "continues", "j": "continues", "l": "separate"}
    entries = [
        Entry(r["case_id"], r["member_id"], r["side"], words.get(r["code"], "linked"), **said)
        for r in rows
        if r["case_role"] == "member"
    ]
    entries.append(Entry(rows[0]["case_id"], "P5", "previous", "", case_role="added"))
    register.update(layer, "2026", {"decisions": Decisions.of(entries)})

    west, middle = [(40, 65), (65, 80)], [(80, 100), (100, 113), (113, 126), (126, 140)]
    register.update(
        plots(*west, *middle, (200, 220), (220, 240), code=list("bmDjkleq")),
        "2027",
        {"matches": table(absorbed_id=["P6"], survivor_id=["P8"])},
        key_role="evidence",
        code_continues=True,
    )
    east = [(200, 213), (213, 226), (226, 240)]
    layer = plots(*west, *middle, *east, code=list("bmDjklnop"))
    register.update(layer, "2028", on_open_cases="reorganize")
    register.publish("2028")
    far = plots((900, 920), code=["x"], id=["X1"])
    register.update(far, "2029", current_id_field="id", max_retired_share=1)
    register.publish("2029")
    register.withdraw("2029", "Another town's file again")
    layer = plots((40, 53), (53, 70), (70, 80), *middle, *east, code=list("rstDjklnop"))
    register.update(layer, "2029", on_open_cases="carry")
