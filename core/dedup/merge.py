"""What a survivor takes from the records that it absorbs."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Floats, Ints, Mask, runs
from ..data.errors import some_of
from ..data.progress import checkpoint, warn
from ..data.table import Column
from ..geometry import wkb as wkb_format
from ..geometry.reprojector import Reprojector
from ..geometry.working_crs import LON_LAT
from ..rules.rule import HAS_GEOMETRY, Rule
from .records import Records
from .survivor_order import ranks


@dataclass(frozen=True, eq=False)
class Merge:
    """One round of merging: each row of `absorbed` went into the row at its place in `into`."""

    before: Records
    after: Records  # with the survivors' new values and places
    absorbed: Ints  # ascending
    into: Ints
    filled_from: dict[str, Ints]  # by field, the absorbed rows whose value filled a blank
    moved: Ints  # the survivors that now lie at their group's centroid, or took a geometry


def merge(records: Records, rule: Rule, survivor: Ints, reprojector: Reprojector) -> Merge:
    """Merge each row into its `survivor`."""
    absorbed = np.flatnonzero(survivor != np.arange(len(survivor), dtype=survivor.dtype))
    into = survivor[absorbed]
    after = replace(records, merged=(*records.merged, (absorbed, into)))
    result = Merge(records, after, absorbed, into, {}, np.empty(0, np.int64))
    # A record of the reference takes nothing.
    takes = ~records.is_reference[into]
    absorbed, into = absorbed[takes], into[takes]
    if not len(absorbed):
        return result
    usable = records.delivery.shapes.usable
    rows = np.union1d(absorbed, into)
    rows = rows[np.lexsort([ranks(records, rule, rows), survivor[rows]])]
    checkpoint(0.4)
    if rule.merge.attributes == "fill_nulls_from_losers":
        result = _filled(result, rows, survivor[rows])
    if rule.merge.geometry == "centroid_of_group":
        if records.xy is not None:
            return _centred(result, rows[usable[rows]], survivor[rows[usable[rows]]], reprojector)
        warn(
            f'The rule "{rule.name}" asks for centroid_of_group, which only a layer of single '
            "points can hold. Each survivor keeps its own geometry."
        )
    placeless = np.unique(into[usable[absorbed] & ~usable[into]])
    if len(placeless) and rule.merge.attributes == "fill_nulls_from_losers":
        located = rows[usable[rows] & np.isin(survivor[rows], placeless)]
        return _placed(result, located[runs(survivor[located])[0]], placeless)
    if len(placeless):
        warn(
            "These survivors have no usable geometry, and absorbed a record that has: "
            f"{some_of(sorted(records.ids(placeless)))}. To keep them on the map, make "
            f"{HAS_GEOMETRY}, descending, the first survivor step."
        )
    return result


def _filled(result: Merge, rows: Ints, survivors: Ints) -> Merge:
    table = result.after.table
    columns, filled_from = [], {}
    for column in table.columns:
        if not column.field.row_key and column.name not in result.after.identifiers:
            codes = column.text.codes
            offers = np.flatnonzero((codes[survivors] < 0) & (codes[rows] >= 0))
            best = offers[runs(survivors[offers])[0]]
            if len(best):
                filled_from[column.name] = rows[best]
                values, null = column.values.copy(), column.null.copy()
                values[survivors[best]], null[survivors[best]] = values[rows[best]], False
                column = Column(column.field, values, null)
            checkpoint()
        columns.append(column)
    records = replace(result.after, table=replace(table, columns=tuple(columns)))
    return replace(result, after=records, filled_from=filled_from)


def _placed(result: Merge, givers: Ints, survivors: Ints) -> Merge:
    """A geometry that is of no use is a blank too, so these survivors take those of `givers`."""
    records, origin = result.after, np.arange(len(result.after))
    origin[survivors] = givers
    geometry = records.table.geometry and records.table.geometry.take(origin)
    records = replace(records, table=replace(records.table, geometry=geometry))
    return replace(result, after=records, moved=survivors)


def _centred(result: Merge, rows: Ints, survivors: Ints, reprojector: Reprojector) -> Merge:
    """`rows` are the located records of each group, the best-ranked first."""
    records, geometry = result.after, result.after.table.geometry
    if geometry is None or records.xy is None or not len(rows):
        return result
    starts, sizes = runs(survivors)
    xy = records.xy[rows]
    offsets = xy - np.repeat(xy[starts], sizes, axis=0)
    if records.working_crs.geodesic:
        centres = _on_the_globe(xy, starts)
    else:
        centres = xy[starts] + np.add.reduceat(offsets, starts) / sizes[:, None]
    spread: Mask = np.logical_or.reduceat(offsets.any(axis=1), starts)
    centres[~spread] = xy[starts[~spread]]
    own = _in_layer_crs(records, centres, geometry.crs, reprojector)
    spread &= np.isfinite(own).all(axis=1)
    # A survivor without geometry takes that of the best record with one, for its type, Z and M.
    models, moved = rows[starts], survivors[starts]
    wkb, frame_xy = geometry.wkb.copy(), records.xy.copy()
    wkb[moved], frame_xy[moved] = wkb[models], frame_xy[models]
    wkb[moved[spread]] = list(map(wkb_format.moved_point, wkb[moved[spread]], own[spread].tolist()))
    frame_xy[moved[spread]] = centres[spread]
    table = replace(records.table, geometry=replace(geometry, wkb=wkb))
    records = replace(records, table=table, xy=frame_xy)
    return replace(result, after=records, moved=moved[spread | (models != moved)])


def _on_the_globe(lon_lat: Floats, starts: Ints) -> Floats:
    """Means of directions, which are right across the antimeridian and at the poles."""
    lon, lat = np.radians(lon_lat).T
    directions = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    x, y, z = (np.add.reduceat(axis, starts) for axis in directions)
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _in_layer_crs(records: Records, xy: Floats, crs: str, reprojector: Reprojector) -> Floats:
    working_crs = records.working_crs
    source = LON_LAT if working_crs.geodesic else working_crs.crs
    xy = xy / working_crs.scale
    return reprojector.transform(xy, source, crs) if source and crs and source != crs else xy
