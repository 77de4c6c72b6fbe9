"""`COMBINED`: the reference and what is new in the input, as one list."""

from dataclasses import replace

import numpy as np
import shapely

from ..data.arrays import Ints, objects, runs
from ..data.errors import FeatureIdentityError
from ..data.table import Column, Geometry, Table, stacked
from ..geometry.reprojector import Reprojector, in_crs
from ..geometry.shapes import parse
from ..review.cases import REFERENCE
from .columns import COMBINED_FIELDS, INPUT
from .identical import telling_columns
from .outputs import DuplicateOutputs, collected
from .reference_layer import Reference, as_delivered
from .survivor_order import ranks
from .totals import require_amounts, summed_columns, with_totals

_KINDS = ("points", "lines", "polygons")


def combined(outputs: DuplicateOutputs, reference: Reference, reprojector: Reprojector) -> Table:
    """In the reference's CRS, and under its field names. Fields that only the input has follow."""
    records = outputs.records
    whole, count = reference.read(None), len(records.input)
    names = _names_in(whole, records.input.table, reference)
    new = outputs.merged_input
    if whole.geometry and new.geometry and not whole.geometry.crs:
        whole = replace(whole, geometry=replace(whole.geometry, crs=new.geometry.crs))
    columns = tuple(c.renamed(names[c.name]) for c in new.columns if c.name in names)
    both = stacked([whole, Table(columns, _fitted(new, whole, reprojector))])

    # Where each of the run's rows stands in `both`.
    everyone = as_delivered(whole, reprojector).content_hashes(np.arange(len(whole)))
    place_of = dict(zip(everyone.tolist(), range(len(whole)), strict=True))
    near = records.reference
    held = near.own.content_hashes(np.arange(len(near.ids))) if near else objects([])
    place = np.append(len(whole) + np.arange(count), np.array([place_of[h] for h in held], int))
    survivor = np.arange(len(both))
    survivor[place] = place[outputs.survivor]

    both = _filled(both, outputs, place, spared=[names.get(n, n) for n in records.identifiers])
    rules = [applied.rule for applied in outputs.applied_rules]
    into_held = np.where(survivor < len(whole), survivor, np.arange(len(both)))
    for summed in summed_columns(records.input.table, rules):
        column = stacked([whole.content, Table(columns)])[names[summed.name]]
        require_amounts(column)
        both = _with_column(both, with_totals(column, into_held))
    own = records.input.table.require(name for rule in rules for name in rule.merge.collect)
    gathered = [
        column.renamed(names.get(column.name, column.name)) for column in dict.fromkeys(own)
    ]
    lists = [collected(stacked([whole, Table((c,))])[c.name], survivor) for c in gathered]

    kept = np.flatnonzero(survivor == np.arange(len(both)))
    origins = objects([REFERENCE, INPUT])[(kept >= len(whole)).astype(int)]
    ours = Table.of(COMBINED_FIELDS, {"origin": origins}, len(kept))
    ours = replace(ours, columns=(*(column.take(kept) for column in lists), *ours.columns))
    return _numbered(both.take(kept), whole).extended(ours)


def _names_in(whole: Table, own: Table, reference: Reference) -> dict[str, str]:
    """The name that each of the input's fields gets. Its row numbers mean nothing there."""
    found = {c.name: reference.column(whole, c.name) for c in telling_columns(own)}
    taken = {name.casefold() for name in whole.names}
    names: dict[str, str] = {}
    for name, column in found.items():
        is_free = column is not None and column.name not in names.values()
        if column is not None and is_free and column in telling_columns(whole):
            names[name] = column.name
        else:
            names[name] = name
            while names[name].casefold() in taken:
                names[name] = f"input_{names[name]}"
            taken.add(names[name].casefold())
    return names


def _fitted(new: Table, whole: Table, reprojector: Reprojector) -> Geometry | None:
    """The input's geometry in the reference's CRS. One layer cannot hold points and outlines."""
    if new.geometry is None or whole.geometry is None:
        return new.geometry
    kinds = []
    for geometry in (new.geometry, whole.geometry):
        parsed = parse(geometry, reprojector)
        found = shapely.get_dimensions(parsed.shapes) if parsed.xy is None else parsed.hashes * 0
        kinds.append({*found[parsed.hashes != 0].tolist()})
    if all(kinds) and not kinds[0] & kinds[1]:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f"The combined list cannot hold both the layer's {_KINDS[max(kinds[0])]} and the "
            f"{_KINDS[max(kinds[1])]} of REFERENCE. Convert one of them first, for instance with "
            '"Point on surface", or leave COMBINED out.',
        )
    return in_crs(new.geometry, whole.geometry.crs, reprojector)


def _filled(both: Table, outputs: DuplicateOutputs, place: Ints, spared: list[str]) -> Table:
    """Each blank of a held record takes the best value among those that it absorbed."""
    offers: list[Ints] = [np.empty(0, np.int64)]
    for applied, merged in zip(outputs.applied_rules * 2, outputs.merges, strict=True):
        if applied.rule.merge.attributes == "fill_nulls_from_losers":
            rows = merged.absorbed[merged.before.is_reference[merged.into]]
            offers.append(rows[np.argsort(ranks(merged.before, applied.rule, rows))])
    rows = np.concatenate(offers)
    rows = rows[np.argsort(outputs.survivor[rows], kind="stable")]
    givers, takers = place[rows], place[outputs.survivor[rows]]
    for column in both.content.columns:
        fitting = np.flatnonzero(column.text.blank[takers] & ~column.text.blank[givers])
        if len(fitting) and column.name not in spared:
            best, origin = fitting[runs(takers[fitting])[0]], np.arange(len(both))
            origin[takers[best]] = givers[best]
            both = _with_column(both, column.take(origin))
    return both


def _numbered(table: Table, whole: Table) -> Table:
    """The held records keep their row numbers, and the new ones follow on from the highest."""
    for key in (c for c in whole.columns if c.field.row_key and c.field.kind.numeric):
        more = key.values.max(initial=0) + 1 + np.arange(len(table) - len(whole))
        null = np.append(key.null, np.zeros(len(more), bool))
        table = _with_column(table, Column(key.field, np.append(key.values, more), null))
    return table


def _with_column(table: Table, column: Column) -> Table:
    columns = tuple(column if each.name == column.name else each for each in table.columns)
    return replace(table, columns=columns)
