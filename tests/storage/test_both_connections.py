"""What is stored through one connection comes back as it was, through either."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import shapely
from register_files import DRIVERS, decided, dump, links, plots, sql, street_with_every_event
from tables import HOST, UTM, box, contents, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Kind
from feature_identity.core.register.columns import ABSORBED
from feature_identity.core.vintage.event_names import EVENTS
from feature_identity.storage import connection
from feature_identity.storage.schema import TABLES
from feature_identity.storage.writer import MAX_FIELDS

SHAPES = [
    "POLYGON Z ((0 0 1,9 0 3,9 9 5,0 0 1))",
    "MULTIPOLYGON (((20 0,30 0,30 7,20 0)))",
    "POLYGON ((40 0,50 9,50 0,40 9,40 0))",
    "POLYGON EMPTY",
    None,
]
VALUES = {
    'it\'s "text", too': ["'); DROP TABLE versions; --", "", " 007 ", "Straße 😀" * 900, None],
    "control": ["a\x00b", "\x0161", "\x00", "1e3", None],
    "big": [1, 2**63 - 1, -(2**63), 2**53 + 1, None],
    "real": [None, 0.1 + 0.2, 5e-324, float("inf"), 3.0],
    "flag": [None, True, False, True, False],
    "day": ["2024-02-29", "0001-01-01", None, None, None],
    "moment": ["2024-02-29T23:59:59.123+05:30", "2024-01-01T00:00:00", None, None, None],
    "blob": [b"GP\x00\x01\xe6\x10\x00\x00" + box(0, 0, 1, 1).wkb, b"", b"\x00\xff\x00", None, None],
    "unused": [None] * 5,
    "geom": list("abcde"),
    "fid": [9, 4, 4, 2**40, 1],
}
TWO = plots((0, 20), (20, 40))


@pytest.mark.parametrize("reader", DRIVERS)
def test_every_kind_of_value_comes_back(register, reader):
    layer = table(SHAPES, kinds={"day": Kind.DATE, "moment": Kind.DATETIME}, **VALUES)
    register.create(layer)
    other = replace(register, driver=DRIVERS[reader])
    back = other.layer().table
    assert contents(back) == contents(layer)
    assert [column.field for column in back.columns] == [column.field for column in layer.columns]
    assert other.violations() == set()


def test_the_spatial_index_holds_each_shape_that_has_a_place(register):
    register.create(table(SHAPES))
    boxes = sql(register.path, "SELECT minx, miny, maxx, maxy FROM rtree_shapes_1_geom ORDER BY id")
    assert boxes == [shapely.from_wkt(shape).bounds for shape in SHAPES[:3]]
    listed = "SELECT srs_name FROM gpkg_spatial_ref_sys WHERE definition LIKE 'PROJCS%'"
    assert sql(register.path, listed) == [("ETRS89 / UTM zone 32N",)]
    assert register.layer().geometry.crs == UTM


def test_a_multipart_shape_whose_parts_are_empty_is_stored_and_not_indexed(register):
    layer = table([SHAPES[1], "MULTIPOLYGON (EMPTY)"])
    register.create(layer)
    assert contents(register.layer().table) == contents(layer)
    assert (register.count("rtree_shapes_1_geom"), register.violations()) == (1, set())


def test_what_did_not_change_is_stored_once_whatever_its_row_and_key(register):
    register.create(plots((0, 20), (20, 40), fid=[1, 2], use=["a", "b"]))
    register.update(plots((20, 40), (0, 20), fid=[1, 2], use=["b", "a"]), "2021")
    assert [register.count(name) for name in ("versions", "crosswalk")] == [2, 0]
    register.update(plots((0, 20), (20, 40), fid=[8, 9], use=["a", "B"]), "2022")
    register.update(plots((0, 20), (20, 40), fid=[8, 9], use=["a", "b"]), "2023")
    assert [register.count(name) for name in ("shapes_1", "attributes_1")] == [2, 3]
    assert register.layer("2021").table.rows() == [{"fid": 1, "use": "b"}, {"fid": 2, "use": "a"}]


def test_the_most_fields_are_held_and_one_more_is_refused(register):
    def wide(width):
        return plots((0, 20), **{f"f{n}": [n] for n in range(width)})

    with pytest.raises(FeatureIdentityError, match="TOO_MANY_FIELDS"):
        register.create(wide(MAX_FIELDS + 1))
    register.create(wide(MAX_FIELDS))
    assert list(register.layer().table.rows()[0].values()) == list(range(MAX_FIELDS))


def test_a_register_of_format_1_is_read_and_continued(checkout, register):
    shutil.copy(checkout / "tests" / "fixtures" / "register-format-1.gpkg", register.path)
    assert (register.violations(), register.trace("P10")) == (set(), ("retired", "P14,P15"))
    done = register.update(
        plots((0, 30), (40, 60), (60, 80), code=list("abc")), "2024", max_retired_share=1
    )
    assert done["OUTPUT"]["stable_id"].tolist() == ["P6", "P17", "P18"]
    assert (register.violations(), register.trace("P2")) == (set(), ("retired", "P17,P18"))


@pytest.mark.parametrize("holding", [["BEGIN IMMEDIATE"], ["BEGIN", "SELECT * FROM versions"]])
def test_after_a_busy_register_the_next_commit_works(register, monkeypatch, holding):
    """The refusal is kept meanwhile, as a console or a log keeps it."""
    register.create(TWO)
    monkeypatch.setattr(connection, "PATIENCE_MS", 20)
    with closing(sqlite3.connect(register.path, isolation_level=None)) as other:
        for statement in holding:
            other.execute(statement).fetchall()
        with pytest.raises(FeatureIdentityError) as refused:
            register.update(TWO, "2021")
    sql(register.path, "PRAGMA busy_timeout = 0", "BEGIN EXCLUSIVE")
    register.update(TWO, "2021")
    assert (refused.value.code, register.count("vintages")) == ("REGISTER_BUSY", 2)
    assert list(register.path.parent.iterdir()) == [register.path]


SPOILED = {
    "text": (lambda path: path.write_text("a,b\n1,2\n" * 99), "REGISTER_INVALID"),
    "empty": (lambda path: path.write_bytes(b""), "REGISTER_INVALID"),
    "missing": (lambda path: path.unlink(), "REGISTER_INVALID"),
    "newer": (lambda path: sql(path, "UPDATE register_format SET format_version = 99"), "TOO_NEW"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "REGISTER_DAMAGED"),
    "gutted": (lambda path: sql(path, "DROP TABLE versions"), "REGISTER_DAMAGED"),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_a_file_that_is_no_sound_register_is_refused_untouched(register, kind):
    spoil, code = SPOILED[kind]
    register.create(TWO)
    spoil(register.path)
    before = {path: path.read_bytes() for path in register.path.parent.iterdir()}
    with pytest.raises(FeatureIdentityError, match=code):
        register.update(TWO, "2021")
    assert {path: path.read_bytes() for path in register.path.parent.iterdir()} == before


@pytest.mark.parametrize("version", [2, 3])
def test_the_fixture_of_a_format_is_read_and_continued(checkout, register, version):
    """The file was made by `street_with_every_event`. It is never regenerated."""
    shutil.copy(checkout / "tests" / "fixtures" / f"register-format-{version}.gpkg", register.path)
    assert register.violations() == set()
    assert {name: register.trace(name) for name in ("P15", "P6", "P5", "P8", "P16", "X1")} == {
        "P15": ("retired", "P14"),
        "P6": ("absorbed", "P24,P8"),
        "P5": ("retired", "P37,P38"),
        "P8": ("live", "P8"),
        "P16": ("withdrawn", ""),
        "X1": ("withdrawn", ""),
    }
    assert links(register.compose("2026", "2027"))["P8", "P24"] == ("detached", 0.375)
    layer = register.layer()
    assert layer.ids[:4].tolist() == [None, None, None, "P4"]
    review = register.propose(layer.table, "2030").outcome["REVIEW"]
    register.update(layer.table, "2030", {"decisions": decided(review, "linked")})
    assert (register.trace("P8")[0], register.violations()) == ("retired", set())


def test_the_latest_fixture_holds_every_event_and_state_in_the_tables_of_today(
    checkout, one_register
):
    street_with_every_event(one_register)
    today = dump(one_register.path)["sqlite_master"]
    shutil.copy(checkout / "tests" / "fixtures" / "register-format-3.gpkg", one_register.path)
    assert dump(one_register.path)["sqlite_master"] == today

    def values(stored, column):
        return {cell for (cell,) in sql(one_register.path, f"SELECT {column} FROM {stored}")}

    assert values("crosswalk", "event") == {*EVENTS, ABSORBED}
    assert values("identifiers", "status") == {"live", "retired", "absorbed", "withdrawn"}
    assert values("crosswalk", "decided_by") >= {"policy", "manual_review"}
    assert values("decisions", "decision") == {"linked", "separate", "continues", None}
    assert values("withdrawn_identifiers", "minted") == {0, 1}
    for stored in TABLES:
        for field in stored.fields[len(stored.fields_in(1)) :]:
            assert values(stored.name, field.name) - {None}, field.name


def test_the_file_stays_a_valid_geopackage(register):
    validator = pytest.importorskip("osgeo_utils.samples.validate_gpkg", reason="needs GDAL")
    register.create(TWO)
    register.update(replace(TWO, geometry=HOST.reproject(TWO.geometry, "EPSG:4258")), "2021")
    register.withdraw("2021")
    assert validator.check(str(register.path), abort_at_first_error=False) == []
