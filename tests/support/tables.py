"""Small tables for tests, and ways to compare them."""

import numpy as np
import shapely

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.table import Column, Field, Geometry, Kind, Table
from feature_identity.core.geometry.reprojector import PyprojReprojector

HOST = PyprojReprojector()
UTM = "EPSG:25832"
ORIGIN = (500_000.0, 5_500_000.0)  # where UTM is true to scale
KINDS = {bool: Kind.BOOLEAN, int: Kind.BIG_INTEGER, float: Kind.REAL, bytes: Kind.BINARY}


def table(shapes=None, crs=UTM, kinds=None, name="layer", **columns):
    """`table([point(0, 0), "POINT EMPTY", None], street=["a", "b", None])`. `fid` is a row key."""
    made = []
    for field, values in columns.items():
        types = {type(value) for value in values if value is not None}
        guessed = KINDS.get(float if types == {int, float} else next(iter(types), str), Kind.TEXT)
        kind = (kinds or {}).get(field, guessed)
        made.append(Column.of(Field(field, kind, row_key=field == "fid"), values))
    if shapes is None:
        return Table(tuple(made), None, name)
    parsed = objects(shapely.from_wkt(s) if isinstance(s, str) else s for s in shapes)
    return Table(tuple(made), Geometry(shapely.to_wkb(parsed, flavor="iso"), crs), name)


def placed(shape):
    """A shape or WKT drawn in metres around (0, 0), moved to ORIGIN."""
    shape = shapely.from_wkt(shape) if isinstance(shape, str) else shape
    return shapely.transform(shape, lambda xy: xy + ORIGIN)


def point(x, y):
    return placed(shapely.Point(x, y))


def line(*vertices):
    return placed(shapely.LineString(vertices))


def box(xmin, ymin, xmax, ymax):
    return placed(shapely.box(xmin, ymin, xmax, ymax))


def shuffled(layer, seed):
    return layer.take(np.random.default_rng(seed).permutation(len(layer)))


def contents(layer):
    """Every row with its geometry, in order, for comparing with `==`."""
    wkb = [None] * len(layer) if layer.geometry is None else layer.geometry.wkb
    rows = layer.rows() or [{}] * len(layer)
    return [{**row, "wkb": shape} for row, shape in zip(rows, wkb, strict=True)]


def unordered(layer):
    return sorted(contents(layer), key=repr)
