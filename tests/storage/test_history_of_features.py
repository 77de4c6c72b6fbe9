"""The rows of `extracthistory`, and what has stood at a place."""

from dataclasses import replace

import numpy as np
import pytest
from carried_street import first_years
from register_files import longer_street, plots
from tables import HOST, ORIGIN, UTM, box, line, table

from feature_identity.core.register.places import ids_within

TOLD = ("stable_id", "from_vintage", "to_vintage", "event", "changed_fields")
ROW = [(50 * n, 50 * n + 20) for n in range(6)]


def told(rows, *more):
    return [tuple(row[name] for name in (*TOLD, *more)) for row in rows.rows()]


def guids(year):
    return [f"{{{year}-0000-4000-{n:04}}}" for n in range(6)]


def test_a_new_rate_starts_a_row_and_a_new_global_id_does_not(register):
    register.create(plots(*ROW, rate=[1.5] * 6, GlobalID=guids(2020)))
    for year, rate in ((2021, 1.5), (2023, 2.0), (2024, 2.0)):
        register.update(plots(*ROW, rate=[rate] + [1.5] * 5, GlobalID=guids(year)), str(year))
    assert told(register.history(["P1"]), "valid_from", "valid_to", "rate", "GlobalID") == [
        ("P1", "2020", "2023", None, "", "2020-01-01", "2023-01-01", 1.5, guids(2021)[0]),
        ("P1", "2023", None, "retained", "rate", "2023-01-01", None, 2.0, guids(2024)[0]),
    ]
    assert (len(register.history()), len(register.history(["nothing"]))) == (7, 0)


def test_a_rate_that_rose_everywhere_is_a_change(one_register):
    one_register.create(plots(*ROW, rate=[n + 0.5 for n in range(6)]))
    one_register.update(plots(*ROW, rate=[n + 0.75 for n in range(6)]), "2021")
    assert one_register.history()["changed_fields"].tolist() == ["", "rate"] * 6


def test_every_vintage_is_what_the_history_shows_on_its_day(one_register):
    longer_street(one_register)
    rows = one_register.history()
    shown = list(zip(rows.rows(), rows.geometry.wkb, strict=True))
    for year in range(2020, 2026):
        layer, day = one_register.layer(str(year)), f"{year}-01-01"
        then = [
            (row["stable_id"], row["code"], wkb)
            for row, wkb in shown
            if row["valid_from"] <= day < (row["valid_to"] or "9999")
        ]
        own = zip(layer.ids, layer.table["code"].tolist(), layer.geometry.wkb, strict=True)
        assert sorted(then, key=repr) == sorted(own, key=repr)
    assert told(one_register.history(["P5", "P8", "P10"])) == [
        ("P10", "2021", "2022", "created", ""),
        ("P5", "2020", "2023", None, ""),
        ("P5", "2024", None, "reinstated", ""),
        ("P8", "2021", None, "merged", ""),
    ]


def test_features_that_wait_in_a_case_have_one_row_each(one_register):
    first_years(one_register)
    waiting = [row for row in told(one_register.history()) if row[0] is None]
    assert sorted(waiting) == [(None, y, None, "ambiguous", "") for y in ("2021", *["2022"] * 3)]


def test_fields_that_come_go_are_renamed_or_retyped(one_register):
    hours, zones = list("aabbcc"), list("uvwxyz")
    one_register.create(plots(*ROW, hours=hours, zone=zones, size=[2] * 6, old=["x"] * 6))
    renamed = {"renamed_fields": (("zone", "area"),)}
    one_register.update(plots(*ROW, open=hours, area=zones, size=["2.00"] * 6), "2021", **renamed)
    one_register.update(plots(*ROW, open=hours, area=zones, new=["y"] + [None] * 5), "2022")
    assert told(one_register.history(["P1", "P2"]), "open", "area", "old", "new") == [
        ("P1", "2020", "2022", None, "", "a", "u", "x", None),
        ("P1", "2022", None, "retained", "new", "a", "u", None, "y"),
        ("P2", "2020", None, None, "", "a", "v", "x", None),
    ]


def test_noise_and_another_crs_are_no_change_but_a_moved_corner_is(one_register):
    def town(east):
        return table([box(0, 0, east, 200), box(300, 0, 320, 30)])

    one_register.create(town(200))
    one_register.update(town(200 + 1e-7), "2021")
    moved = town(201)
    assert one_register.update(moved, "2022").counts["RETAINED_COUNT"] == 2
    elsewhere = replace(moved, geometry=HOST.reproject(moved.geometry, "EPSG:4258"))
    one_register.update(elsewhere, "2023")
    rows = one_register.history()
    assert (rows.geometry.crs, [row[:4] for row in told(rows)]) == (
        "EPSG:4258",
        [
            ("P1", "2020", "2022", None),
            ("P1", "2022", None, "retained"),
            ("P2", "2020", None, None),
        ],
    )


def test_a_reversed_line_starts_a_row(one_register):
    one_register.create(table([line((0, 0), (90, 0))]))
    one_register.update(table([line((90, 0), (0, 0))]), "2021")
    assert one_register.history()["from_vintage"].tolist() == ["2020", "2021"]


def test_a_vintage_without_a_date_holds_from_its_commit_and_days_never_run_back(one_register):
    one_register.create(plots((0, 20), use=["a"]), "2020-06")
    for label in ("2020", "extra", "2022", "latest"):
        one_register.update(plots((0, 20), use=[label + " use"]), label)
    with one_register.read() as register:
        today = register.vintages[-1].committed_at[:10]
    days = ["2020-06-01", "2020-06-01", "2022-01-01", "2022-01-01", today]
    assert one_register.history()["valid_from"].tolist() == days


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
def test_what_has_stood_at_a_place(register, crs):
    register.create(plots((0, 40), (100, 120)))
    halves = plots((0, 20), (20, 40), (100, 120))
    register.update(replace(halves, geometry=HOST.reproject(halves.geometry, "EPSG:4258")), "2021")

    def at(x):
        xy = HOST.transform(np.array([[x, 15.0]]) + ORIGIN, UTM, crs)[0].tolist()
        with register.read() as history:
            return ids_within(history, [*xy, *xy], crs, HOST)

    assert [at(10), at(70), at(110)] == [["P1", "P3"], [], ["P2"]]
