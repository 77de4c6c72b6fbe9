"""Small layers that the tests of sources and destinations share."""

from dataclasses import replace
from itertools import pairwise

from qgis.core import QgsGeometry
from tables import UTM, box, point, table

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.table import Geometry, Kind

EVERY_KIND = {
    "text": ['Müller "&" <b>', "", None],
    "small": [1 - 2**31, 0, None],
    "big": [2**63 - 1, -(2**53) - 1, None],
    "real": [0.1 + 0.2, -1e-300, None],
    "flag": [True, False, None],
    "day": ["1850-02-03", "2024-02-29", None],
    "moment": ["2024-02-29T23:59:58.125Z", "1969-01-01T00:00:00Z", None],
    "blob": [b"\x00\xff\x00", b"a", None],
}
KINDS = {"small": Kind.INTEGER, "day": Kind.DATE, "moment": Kind.DATETIME}
SHAPES = [
    "Point ZM (1 2 3 4)",
    "Point M (1 2 4)",
    "LineString Z (0 0 1, 1 1 2)",
    "CompoundCurve (CircularString (0 0, 1 1, 2 0),(2 0, 3 0))",
    "MultiSurface (CurvePolygon (CircularString (0 0, 2 0, 0 0)))",
    "Polygon ((0 0, 2 2, 2 0, 0 2, 0 0))",
    "GeometryCollection (Point (1 1),LineString (0 0, 1 1))",
    "Polygon EMPTY",
]


def every_kind():
    return table([point(0, 0), None, point(1, 1)], kinds=KINDS, **EVERY_KIND)


def drawn(*wkts, declared=0):
    wkb = objects(bytes(QgsGeometry.fromWkt(wkt).asWkb()) for wkt in wkts)
    return replace(table(n=list(range(len(wkts)))), geometry=Geometry(wkb, UTM, declared))


def addresses():
    """Two merges, one review case, a neighbour, and a record without geometry."""
    rows = [
        ("a1", "Müllerstraße", "007", None, "2020-01-01", point(0, 0)),
        ("a2", "MÜLLERSTRASSE", "007", None, "2021-01-01", point(0.5, 0)),
        ("b1", "Mill Lane", "1", None, "2020-01-01", point(50, 0)),
        ("b2", "Mill Lane", "1", "rear", "2020-01-01", point(50.5, 0)),
        ("c1", "Mill Lane", "3", "A", None, point(80, 0)),
        ("c2", "Mill Lane", "3", "A", "2019-05-05", point(80.25, 0.125)),
        ("d1", "Mill Lane", "5", "B", "2019-05-05", point(81.5, 0)),
        ("e1", "Mill Lane", "9", None, None, None),
    ]
    *values, shapes = zip(*rows, strict=True)
    columns = dict(zip(["code", "street", "number", "unit", "checked"], values, strict=True))
    return table(shapes, kinds={"checked": Kind.DATE}, **columns)


def parcels():
    """One plot is kept, one split, and two are redrawn as three."""

    def row_of(prefix, *edges):
        shapes = [box(west, 0, east, 30) for west, east in pairwise(edges)]
        return table(shapes, code=[f"{prefix}{n}" for n in range(len(shapes))])

    return row_of("p", 0, 20, 40, 70, 100), row_of("q", 0, 20, 30, 40, 60, 80, 100)
