"""A commit and a read that go by what changed give what going through everything gives."""

import random
from dataclasses import replace

import numpy as np
from register_files import dump, plots, sql
from tables import HOST, contents

from feature_identity.core.register.audit import audit
from feature_identity.storage.writer import commit_to

VALUES = {
    "text": ["a", "A", "a ", "", None],
    "real": [0.0, -0.0, 0.5, float("nan"), None],
    "whole": [0, 1, None],
    "flag": [False, True, None],
}
KNOWN = {"text": "x", "real": 1.5, "whole": 2, "flag": True}  # so that no field is all NULL


def deliveries(seed, count=7):
    """Shuffled rows, of which a few come, go, or change a value or a shape, or change it back."""
    pick = random.Random(seed)
    rows = {n: {"width": 20, **KNOWN} for n in range(12)}
    for year in range(count):
        for n in pick.sample(range(1, 12), 5):
            name, choices = pick.choice([*VALUES.items(), ("width", [19.5, 20])])
            rows[n][name] = pick.choice(choices)
        shown = [n for n in pick.sample(range(12), 12) if n == 0 or pick.random() < 0.9]
        names = pick.sample(list(VALUES), 3 if year == 4 else 4)
        layer = plots(
            *((50 * n, 50 * n + rows[n]["width"]) for n in shown),
            fid=list(range(year, year + len(shown))),
            **{name: [rows[n][name] for n in shown] for name in names},
        )
        if year == 2:
            layer = replace(layer, geometry=HOST.reproject(layer.geometry, "EPSG:25833"))
        yield layer


def test_leaving_out_unchanged_features_stores_the_same(register):
    first, *later = deliveries(seed=1)
    register.create(first, "0")
    whole, spared = replace(register, path=register.path.with_name("whole.gpkg")), 0
    for year, layer in enumerate(later, start=1):
        whole.path.write_bytes(register.path.read_bytes())
        commit = register.propose(layer, str(year), on_return="reinstate").commit()
        spared += np.sum(commit.unchanged >= 0)
        commit_to(register.path, register.driver, commit)
        commit_to(whole.path, whole.driver, replace(commit, unchanged=np.full(len(layer), -1)))
        ours, theirs = ({**dump(each.path), "vintages": None} for each in (register, whole))
        assert ours == theirs
    assert (spared > 5, register.violations()) == (True, set())


def test_vintages_are_the_same_in_whatever_order_they_are_read(one_register):
    register, (first, *later) = one_register, deliveries(seed=3)
    register.create(first, "0")
    for year, layer in enumerate(later, start=1):
        register.update(layer, str(year), on_return="reinstate")

    def seen(history, position):
        vintage = history.vintages[position]
        layer = history.layer(vintage)
        return layer.seal(), contents(layer.table), history.members(vintage).tolist()

    alone = []
    for position in range(7):
        with register.read() as history:
            alone.append(seen(history, position))
    with register.read() as history:
        for position in [0, 1, 1, 6, 5, 6, 0, 3, 5, 2, 3, 4, 5]:
            assert seen(history, position) == alone[position]


def test_an_edit_is_found_in_each_vintage_that_shows_it(one_register):
    one_register.create(plots((0, 20), (20, 40), use=["a", "b"]), "1")
    for label, use in (("2", "b"), ("3", "c"), ("4", "c"), ("5", "d")):
        one_register.update(plots((0, 20), (20, 40), use=["a", use]), label)
    sound = one_register.path.read_bytes()
    for statement, labels in {
        "UPDATE attributes_1 SET c1 = 'x' WHERE c1 = 'a'": "12345",
        "UPDATE attributes_1 SET c1 = 'x' WHERE c1 = 'c'": "34",
        "UPDATE versions SET last_vintage = 3 WHERE last_vintage = 2": "3",
        "UPDATE versions SET first_vintage = 2 WHERE first_vintage = 3": "2",
        "INSERT INTO versions VALUES (-1, 'P1', 3.5, 4, 1, 1, NULL)": "4",
    }.items():
        one_register.path.write_bytes(sound)
        sql(one_register.path, statement)
        with one_register.read() as history:
            found = [row for row in audit(history).rows() if row["code"] == "FEATURES_ALTERED"]
        assert "".join(row["vintage"] for row in found) == labels
