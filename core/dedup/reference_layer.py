"""The reference: the layer already held, of which only the records within reach are used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from ..data.arrays import Floats, Mask, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import chunks, warn
from ..data.table import Column, Geometry, Table
from ..geometry.delivery import Delivery, require_identifier
from ..geometry.reprojector import Reprojector, in_crs
from ..geometry.shapes import measure, parse
from ..geometry.working_crs import LON_LAT, WorkingCrs
from ..rules.rule import CONTENT_HASH, Rule

Extent = tuple[float, float, float, float]
_METRES_A_DEGREE = 110_500  # the least, along a meridian
_MARGIN = 0.01  # of a box's size, since its edges bend in another CRS
_WORLD = (-np.inf, -np.inf, np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Reference:
    """`read` gives at least the records whose boxes meet an extent in the layer's CRS; None is all.

    `fields` has the reference's name for each field of the input where the two differ, and None
    or "" where it has no such field.
    """

    empty: Table  # no rows: the layer's name, fields and CRS
    read: Callable[[Extent | None], Table]
    fields: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, fields: Mapping[str, str | None] | None = None) -> "Reference":
        """From a layer that is in memory already."""
        return cls(table.take(slice(0)), lambda _: table, fields or {})

    def column(self, table: Table, name: str) -> Column | None:
        """The column of `table`, which holds reference records, for the input's field `name`."""
        mapped = {key.casefold(): value for key, value in self.fields.items()}
        own = mapped.get(name.casefold(), name)
        return table.find(own) if own else None


@dataclass(frozen=True, eq=False)
class HeldRecords:
    """The reference's records within reach. Arrays have an entry for each."""

    table: Table  # under the input's field names, and in its CRS
    ids: Objects
    own: Delivery  # as the reference has them
    digest: str


def within_reach(
    reference: Reference,
    delivery: Delivery,
    working_crs: WorkingCrs,
    rules: Sequence[Rule],
    identifier: str,
    reprojector: Reprojector,
) -> HeldRecords:
    """The records that any rule could pair with the delivery, or count as its neighbours.

    They are the same whatever more `reference.read` gave, so the format decides nothing.
    """
    compared = [name for rule in rules for name in rule.compared_fields]
    _require_fields(reference, delivery.table, [*compared, identifier])
    ours, theirs = delivery.table.geometry, reference.empty.geometry
    unlocated = {rule.spatial.unlocated for rule in rules}
    has_unlocated = not delivery.shapes.usable.all()
    by_fields = any(rule.spatial.predicate == "none" for rule in rules)
    by_fields |= has_unlocated and "compare" in unlocated
    takes_unlocated = "compare" in unlocated or (has_unlocated and "copies" in unlocated)
    if by_fields or ours is None or theirs is None:
        table = reference.read(None)
    else:
        crs = theirs.crs or ours.crs
        boxes = _boxes(delivery, working_crs, max(map(_reach, rules)), crs, reprojector)
        extent = (*boxes[:, :2].min(0, initial=np.inf), *boxes[:, 2:].max(0, initial=-np.inf))
        table = reference.read(None if takes_unlocated or not len(boxes) else extent)
        table = table.take(_meeting(table.geometry or theirs, boxes, takes_unlocated, reprojector))
    if theirs is None and not (by_fields or takes_unlocated):
        raise FeatureIdentityError(
            "LAYER_WITHOUT_GEOMETRY",
            "The rules ask where records lie, and REFERENCE has no geometry, so nothing could be "
            'found in it. If it holds coordinates, make points with "Create points layer from '
            'table". To judge by fields alone, choose the predicate none.',
        )
    if len(delivery) and not len(table):
        if ours and ours.crs and theirs and not theirs.crs:
            raise FeatureIdentityError(
                "CRS_MISSING",
                "REFERENCE has no CRS, and in that of INPUT none of its records lies within reach, "
                'so all would count as new. Give it its CRS with "Assign projection".',
            )
        warn(
            "No record of REFERENCE lies within reach of INPUT, so all count as new. Check the CRS "
            "of both layers."
        )

    geometry = table.geometry or Geometry(np.full(len(table), None))
    own = as_delivered(table, reprojector)
    found = {name: reference.column(table, name) for name in [*compared, identifier]}
    if (ids := found[identifier]) is not None:
        require_identifier(
            ids, "It names the records of REFERENCE: choose another in REFERENCE_FIELDS."
        )
    columns, voting = [], delivery.table.require(compared)
    for column in delivery.table.columns:
        # A field that is only shown in cases must not change the input's types.
        held = reference.column(table, column.name)
        fits = (
            held is not None and held.field.kind is column.field.kind and not column.field.row_key
        )
        if held is not None and (fits or column in voting):
            columns.append(held.renamed(column.name))
    return HeldRecords(
        Table(tuple(columns), in_crs(geometry, ours.crs if ours else geometry.crs, reprojector)),
        own.content_hashes(np.arange(len(own))) if ids is None else ids.text.values(),
        own,
        own.digest([column.name for column in found.values() if column is not None]),
    )


def as_delivered(table: Table, reprojector: Reprojector) -> Delivery:
    """Records of the reference, with their shapes in its own CRS."""
    parsed = parse(table.geometry or Geometry(np.full(len(table), None)), reprojector)
    return Delivery.of(table, measure(parsed, WorkingCrs(""), reprojector))


def _require_fields(reference: Reference, table: Table, needed: list[str]) -> None:
    if unknown := [n for n in reference.fields if n != CONTENT_HASH and table.find(n) is None]:
        raise FeatureIdentityError(
            "FIELD_MISSING",
            f"REFERENCE_FIELDS names {some_of(unknown)}, which INPUT does not have. Write "
            f"input_field=reference_field. The input has {some_of(table.names, most=30)}.",
        )
    reference.empty.require(filter(None, reference.fields.values()))
    mapped = {name.casefold() for name in [*reference.fields, CONTENT_HASH]}
    lacking = [n for n in needed if n.casefold() not in mapped and reference.empty.find(n) is None]
    if lacking:
        raise FeatureIdentityError(
            "FIELD_MISSING",
            f"REFERENCE has no field {some_of(dict.fromkeys(lacking), most=30)}. In "
            f'REFERENCE_FIELDS, write "{lacking[0]}=FIELD", or "{lacking[0]}=" if it has none. Its '
            f"fields are {some_of(reference.empty.names, most=30)}.",
        )


def _reach(rule: Rule) -> float:
    around = (rule.spatial.reach / 2 + v.alone_within for v in rule.agreement if v.alone_within)
    return max([rule.spatial.reach, *around, *(v.neighbourhood or 0.0 for v in rule.agreement)])


def _boxes(
    delivery: Delivery, working_crs: WorkingCrs, reach: float, crs: str, reprojector: Reprojector
) -> Floats:
    """A box in `crs` around each located record, which holds all that lies within `reach` of it."""
    bounds = delivery.shapes.bounds[delivery.shapes.usable]
    east = north = np.full(len(bounds), reach + 1e-3)
    if working_crs.geodesic:
        north = north / _METRES_A_DEGREE
        east = (north / np.cos(np.radians((np.abs(bounds[:, 1]) + north).clip(0, 90)))).clip(0, 360)
    boxes = (bounds + np.column_stack([-east, -north, east, north])) / working_crs.scale
    source = LON_LAT if working_crs.geodesic else working_crs.crs
    if source and crs and source != crs:
        xs, ys = (np.linspace(boxes[:, axis], boxes[:, axis + 2], 3, axis=1) for axis in (0, 1))
        grid = np.stack([np.repeat(xs, 3, axis=1), np.tile(ys, 3)], axis=2)
        grid = reprojector.transform(grid.reshape(-1, 2), source, crs).reshape(-1, 9, 2)
        is_lost = ~np.isfinite(grid).all(axis=(1, 2))
        grid[is_lost] = 0
        low, high = grid.min(axis=1), grid.max(axis=1)
        boxes = np.column_stack([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
        boxes[is_lost] = _WORLD
    facts = reprojector.facts(crs) if crs else None
    if facts and not facts.projected:  # longitudes wrap around, and may run from 0 to 360
        beyond = [(boxes[:, 0] < -180, 360), (boxes[:, 2] > 180, -360)]
        boxes = np.concatenate([boxes, *(boxes[b] + [turn, 0, turn, 0] for b, turn in beyond)])
    return boxes.clip(-1e15, 1e15)


def _meeting(geometry: Geometry, boxes: Floats, unlocated: bool, reprojector: Reprojector) -> Mask:
    """The rows whose own box meets one of `boxes`. Those without geometry are `unlocated`."""
    parsed = parse(geometry, reprojector)
    bounds = shapely.bounds(parsed.shapes) if parsed.xy is None else np.tile(parsed.xy, 2)
    is_located = np.isfinite(bounds).all(axis=1)
    found, rows = ~is_located & unlocated, np.flatnonzero(is_located)
    tree = shapely.STRtree(shapely.box(*np.unique(boxes, axis=0).T))
    for part in chunks(len(rows), 2048):
        found[rows[part][tree.query(shapely.box(*bounds[rows[part]].T))[0]]] = True
    return found


def shown_as(
    geometry: Geometry, is_held: Mask, dimension: int, reprojector: Reprojector
) -> Geometry:
    """With each held record of another `dimension` redrawn, since a layer holds only one kind.

    An outline becomes its boundary or a point inside it, and a point a small ring or disc.
    """
    parsed = parse(geometry, reprojector)
    shapes = shapely.points(parsed.xy) if parsed.shapes is None else parsed.shapes
    kinds = np.where(np.equal(parsed.problems, np.array(None)), shapely.get_dimensions(shapes), -1)
    other = is_held & (shapely.get_dimensions(shapes) != dimension) & (parsed.hashes != 0)
    if not other.any():
        return geometry
    if dimension == 0:
        drawn = shapely.point_on_surface(shapes[other])
    else:
        size = np.median(np.append(shapely.length(shapes[kinds == dimension]), 0)) / 20
        drawn = shapely.buffer(shapes[other], np.where(kinds[other] == 2, 0, size))
        drawn = drawn if dimension == 2 else shapely.boundary(drawn)
    wkb = geometry.wkb.copy()
    wkb[other] = shapely.to_wkb(drawn, flavor="iso", byte_order=1)
    return replace(geometry, wkb=wkb)
