"""Small layers of zones, and the two steps of moving figures between them."""

from tables import HOST, box, table

from feature_identity.core.crosswalk.build import BuildOptions, build_crosswalk
from feature_identity.core.crosswalk.job import apply_crosswalk
from feature_identity.core.crosswalk.options import ApplyOptions


def strips(fields=None, **spans):
    """`strips(a=(0, 40), b=(40, 100))`: zones 100 m tall, from west to east, with a `code`."""
    shapes = [box(west, 0, east, 100) for west, east in spans.values()]
    return table(shapes, code=list(spans), **(fields or {}))


def build(source, target, weight_layer=None, **options):
    options = BuildOptions("code", "code", **options)
    return build_crosswalk(source, target, options, HOST, weight_layer)


def weights(outcome):
    """`{"a>x": 0.5, "a>": 0.5}`."""
    rows = outcome["CROSSWALK"].rows()
    return {f"{row['predecessor_id']}>{row['successor_id']}": row["weight"] for row in rows}


def move(rows, crosswalk, target=None, **options):
    return apply_crosswalk(rows, crosswalk, ApplyOptions("code", **options), target)


def by_code(rows, *fields):
    """`{code: value}`, or a tuple of values for several fields."""
    return {
        row["code"]: tuple(row[name] for name in fields) if fields[1:] else row[fields[0]]
        for row in rows.rows()
    }
