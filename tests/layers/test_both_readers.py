"""By columns or feature by feature, a source gives one table, one digest and the same warnings.

Each seed draws a layer from the ordinary values of every type, and most add one awkward value.
"""

import random
from dataclasses import replace

import pytest
from osgeo import ogr
from qgis.core import QgsProcessingContext, QgsProcessingFeatureSource, QgsVectorLayer
from raw_files import geopackage, written_by_gdal
from tables import contents

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.progress import Observer, watched
from feature_identity.core.geometry.delivery import prepare
from feature_identity.layers.qgis_reprojector import QgisReprojector
from feature_identity.layers.read import source

ZONES = ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"]
# Times that the clocks skip or repeat in those zones.
LOCAL = ["2024-03-31T02:30:00", "2024-10-27T02:30:00", "2018-11-04T00:00:00", "2024-10-06T02:15:00"]
LOCAL += ["2011-12-30T12:00:00.001", "1800-01-01T10:00:00", "9999-12-31T23:59:59.999"]
TEXTS = [
    "",
    " ",
    " a ",
    "007",
    "Müller",
    "Mu\u0308ller",
    "😀",
    'a"b',
    "a,b;c",
    "x" * 200,
]
REALS = [0.0, -0.0, 0.1, 1 / 3, 16777217.0, -1e-300, 5e-324, 1.7976931348623157e308]
DAYS = ["0001-01-01", "1582-10-10", "1969-12-31", "2018-11-04", "2024-02-29", "9999-12-31"]
ZONED = ["0001-01-01T00:00:00+02:00", "2024-02-29T23:59:59.999Z", "2024-01-01T00:00:00.000+05:30"]
# By a GeoPackage's type: its ordinary values and their extremes, and then the awkward ones.
VALUES = {
    "TEXT": (TEXTS, ["\ufeffa", "a\ufeff", "\ufeff", b"\xff\xfe"]),
    "TEXT(3)": (TEXTS, ["\ufeff\ufeffa"]),
    "TINYINT": ([-128, 0, 127, 300], ["x"]),
    "SMALLINT": ([-32768, 32767, 70000, -32769], [2**40, 1.5, ""]),
    "MEDIUMINT": ([-(2**31), 2**31 - 1], [2**31, "12abc"]),
    "INTEGER": ([-(2**63), 2**53 + 1, 2**63 - 1], [1.5, 1e30, b"\1"]),
    "FLOAT": ([*REALS, 1e39, 0.10000000149011612, float("inf")], ["abc"]),
    "REAL": ([*REALS, float("-inf")], ["1,5", ""]),
    "BOOLEAN": ([0, 1, -1, 256], ["true", "perhaps", 0.5]),
    "BLOB": ([b"", b"\0", b"a\0\0", b"\xff" * 70], ["text"]),
    "DATE": (DAYS, ["2023-02-30", "0000-01-01", "2023/01/05", "", 20230105, LOCAL[0]]),
    "DATETIME": (
        [*LOCAL, *ZONED, "2023-01-05T10:00:00+00:00", "2023-01-05T10:00:00-03:30"],
        [
            *("2016-12-31T23:59:60Z", "2023-02-30T10:00:00+02:00", "0000-01-01T00:00:00Z", "soon"),
            *("2023-01-05 10:00:00", "2023-01-05T10:00:59.9996Z", "2023-01-05T10:00:00+05:45"),
        ],
    ),
}
RING = "(0 0, 9 0, 9 9, 0 0)"
SHAPES = {
    ogr.wkbPoint: (["POINT (1 2)", "POINT (-1e-300 0.1)", "POINT EMPTY"], []),
    ogr.wkbMultiLineString: (["LINESTRING (0 0, 1 1)", "MULTILINESTRING ((0 0, 1 1))"], []),
    ogr.wkbPolygon: (
        [f"POLYGON ({RING})", f"POLYGON ({RING}, (5 1, 8 1, 8 4, 5 1))", "POLYGON EMPTY"],
        ["POLYGON ((0 0, 9 0, 9 9))", f"POLYGON ({RING}, (5 1, 8 1, 8 4))"],
    ),
    ogr.wkbMultiPolygon25D: (
        ["POLYGON Z ((0 0 1, 9 0 1, 9 9 1, 0 0 1))"],
        ["POLYGON Z ((0 0 1, 9 0 1, 9 9 1, 0 0 2))"],
    ),
    ogr.wkbMultiPolygon: (
        [f"POLYGON ({RING})", f"MULTIPOLYGON ({f'({RING})'}, ((20 0, 29 0, 29 9, 20 0)))"],
        [f"MULTIPOLYGON (((20 0, 29 0, 29 9)), ({RING}))"],
    ),
    ogr.wkbGeometryCollection: (["POINT (1 2)", "GEOMETRYCOLLECTION (POINT (1 2))"], []),
    ogr.wkbMultiCurve: (["CIRCULARSTRING (0 0, 1 1, 2 0)", "LINESTRING (0 0, 1 1)"], []),
}
ROWS = 14


def drawn(dice, values):
    """Every value at least once, among NULLs, in any order."""
    cells = [*values, *dice.choices([None, *values], k=ROWS - len(values))]
    return dice.sample(cells, ROWS)


def awkward_layers(seed, values, shapes):
    """The columns, shapes and geometry type of a layer of ordinary values, and of one layer for
    each of this seed's share of the awkward values."""
    dice = random.Random(seed)
    odd = [(key, value) for key, (_, some) in (values | shapes).items() for value in some]
    ordinary = [(key, None) for key in shapes]
    for key, value in [(None, None), *[*ordinary, *odd][seed :: len(ZONES)]]:
        declared = key if key in shapes else dice.choice(list(shapes))
        columns = {name: drawn(dice, own) for name, (own, _) in values.items()}
        wkts = drawn(dice, shapes[declared][0])
        if value is not None:
            columns.get(key, wkts)[dice.randrange(ROWS)] = value
        yield columns, wkts, declared, value is not None


def reading(given):
    heard = Observer()
    said, notes = [], []
    heard.warned, heard.noted = said.append, notes.append
    with watched(heard):
        try:
            table = given.read()
        except FeatureIdentityError as error:
            return [str(error)], [str(error)]
        reprojector = QgisReprojector(QgsProcessingContext().transformContext())
        digest = prepare([table], None, reprojector)[1][0].digest()
    fields = [column.field for column in table.columns]
    cells = [f"{name}: {value!r}" for row in contents(table) for name, value in row.items()]
    return [*cells, fields, digest, said], notes


def assert_read_alike(address, odd, opened_by="ogr"):
    """Both readers agree, and the one by columns stands aside only for an `odd` value."""
    layer = QgsVectorLayer(address, "layer", opened_by)
    assert layer.isValid()
    given = source.source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext()))
    first, stood_aside = reading(given)
    second, again = reading(replace(given, not_as_stored="the test says so"))
    assert first == second
    assert again and (odd or not stood_aside), stood_aside


@pytest.fixture(params=range(len(ZONES)), ids=ZONES)
def seed(request, time_zone, monkeypatch):
    monkeypatch.setattr(source, "_ROWS_WORTH_A_NOTE", 0)
    # A run compares the first rows with QGIS's, which here would hide every difference.
    monkeypatch.setattr(source, "same_values", lambda *_: True)
    time_zone(ZONES[request.param])
    return request.param


def test_geopackages(seed, tmp_path):
    for n, (columns, wkts, declared, odd) in enumerate(awkward_layers(seed, VALUES, SHAPES)):
        named = {f"c{place} {kind}": cells for place, (kind, cells) in enumerate(columns.items())}
        path = geopackage(tmp_path / f"{n}.gpkg", named, wkts, declared)
        assert_read_alike(path, odd)


IN_GDAL = {
    (ogr.OFTString, ogr.OFSTNone): (TEXTS, ["\ufeffa"]),
    (ogr.OFTInteger, ogr.OFSTNone): ([-99999999, 999999999], []),
    (ogr.OFTInteger, ogr.OFSTInt16): ([-32768, 32767], []),
    (ogr.OFTInteger, ogr.OFSTBoolean): ([0, 1], []),
    (ogr.OFTInteger64, ogr.OFSTNone): ([2**53 + 1, -(10**16)], []),
    (ogr.OFTReal, ogr.OFSTNone): (REALS[:-1], []),
    (ogr.OFTReal, ogr.OFSTFloat32): (REALS[:5], []),
    (ogr.OFTDate, ogr.OFSTNone): (DAYS, ["2023-02-30", "2023-04-31"]),
}
SIMPLE_SHAPES = {kind: SHAPES[kind] for kind in list(SHAPES)[:5]}


def test_shapefiles(seed, tmp_path):
    layers = awkward_layers(seed, IN_GDAL, SIMPLE_SHAPES)
    for n, (columns, wkts, declared, odd) in enumerate(layers):
        named = {f"c{place}": cells for place, cells in enumerate(columns.values())}
        path = written_by_gdal(
            tmp_path / f"{n}.shp", columns, named, wkts, declared, ["ENCODING=UTF-8"]
        )
        assert_read_alike(path, odd)


def test_geoparquet(seed, tmp_path):
    values = IN_GDAL | {
        (ogr.OFTBinary, ogr.OFSTNone): (VALUES["BLOB"][0], []),
        (ogr.OFTReal, ogr.OFSTNone): ([*REALS, float("inf"), float("nan")], []),
    }
    for n, (columns, wkts, declared, odd) in enumerate(awkward_layers(seed, values, SIMPLE_SHAPES)):
        named = {f"c{place}": cells for place, cells in enumerate(columns.values())}
        path = written_by_gdal(tmp_path / f"{n}.parquet", columns, named, wkts, declared)
        assert_read_alike(path, odd)


IN_POSTGIS = {
    "text": (TEXTS, ["\ufeffa", "a\ufeff", "a\x1fb", "\x1e"]),
    "char(4)": (["", "a ", " b"], []),
    "uuid": (["abe55d2f-0e40-47e5-b874-9b5ea89de217"], []),
    "int2": ([-32768, 32767], []),
    "int8": ([-(2**63), 2**53 + 1], []),
    "float4": ([0.1, 16777217, "NaN"], ["Infinity"]),
    "float8": ([*REALS, "NaN"], ["-Infinity"]),
    "numeric": (["1.23456789012345678901", "1e30", "NaN"], []),
    "bool": (["true", "false"], []),
    "date": (DAYS, ["infinity", "0044-03-15 BC", "10000-01-01"]),
    "timestamp": ([*LOCAL[5:], "2024-01-01 10:00:59.9996", "2024-01-01 10:00:00.12345"], LOCAL[:5]),
    "timestamptz": (["2024-06-01 10:00:00.1236+02", "1800-01-01 00:00+00"], ["-infinity"]),
}
IN_POSTGIS_SHAPES = {
    "Point": (SHAPES[ogr.wkbPoint][0], []),
    "MultiPolygonZ": (["MULTIPOLYGON Z (((0 0 1, 9 0 1, 9 9 1, 0 0 1)))"], []),
    "CircularString": (["CIRCULARSTRING (0 0, 1 1, 2 0)"], []),
    "Geometry": (["POINT (1 2)"], ["MULTIPOINT ((1 2))", "LINESTRING (0 0, 1 1)"]),
}


def test_postgis(seed, server):
    def literal(value):
        return "NULL" if value is None else f"'{value}'"

    layers = awkward_layers(seed, IN_POSTGIS, IN_POSTGIS_SHAPES)
    for n, (columns, wkts, kind, odd) in enumerate(layers):
        name, fields = f"both_{seed}_{n}", (f"c{at} {each}" for at, each in enumerate(columns))
        shapes = [wkt and f"SRID=25832;{wkt}" for wkt in wkts]
        rows = zip(range(ROWS, 0, -1), *columns.values(), shapes, strict=True)
        server.sql(
            f"CREATE TABLE {name} (id int PRIMARY KEY, {', '.join(fields)}, geom geometry({kind}, "
            f"25832)); INSERT INTO {name} VALUES "
            + ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        )
        address = server.table(name).removeprefix("postgres://")
        # In a column of any type, QGIS shows one type, and no row without a geometry.
        mixed = "type=Point " * (kind == "Geometry")
        assert_read_alike(mixed + address, odd or mixed, "postgres")
