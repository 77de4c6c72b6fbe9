"""From old zones and their figures to the new zones with theirs, in one step."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import combine
from ..data.errors import FeatureIdentityError
from ..data.outcome import Outcome
from ..data.progress import phase
from ..data.table import Column, Field, Table, stacked
from ..geometry.delivery import require_identifier
from ..geometry.reprojector import Reprojector
from .build import BuildOptions, build_crosswalk
from .columns import APPLIED_FIELDS
from .job import Applied, apply_crosswalk
from .join_codes import with_leading_zeros
from .options import ApplyOptions, Roles
from .table_checks import require_a_role
from .weight_grid import Grid
from .zone_codes import names_of, paired_fields, shape_numbers, unused_name

_CODE = "code"


@dataclass(frozen=True, eq=False)
class Zoning:
    """The zones and weights of `movestatistics`, under its parameters' names in lower case."""

    target: Table
    source: Table | None = None  # None where the table has the old zones itself
    source_id_field: str | None = None
    weight_layer: Table | None = None
    weight_field: str | None = None
    weight_raster: Grid | None = None
    min_share: float | None = None


def move_statistics(
    table: Table, zoning: Zoning, options: ApplyOptions, reprojector: Reprojector
) -> tuple[Outcome, Applied]:
    """The tables OUTPUT, UNRESOLVED and CROSSWALK, and what the web page is drawn from.

    OUTPUT has every new zone, with its own fields and the moved ones. An empty `id_field` is
    worked out.
    """
    moved = [*options.sum_fields, *options.mean_fields, *options.category_fields]
    if not moved:
        require_a_role(table.columns, repeats=False)
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "INPUT has no field of numbers. Give the table that has the figures.",
        )
    named = table.require([*moved, *options.margin_fields, *options.group_fields])
    others = [column for column in table.columns if column not in named]
    table, source, options = _with_old_zones(table, others, zoning, options)
    Roles.of(table, options)  # refuses what it can before the overlay

    target = zoning.target
    if target.geometry is None:
        raise FeatureIdentityError("PARAMETER_INVALID", "TARGET has no geometry. Give a layer.")
    each_its_own = combine(shape_numbers(target.geometry.wkb), np.arange(len(target)))
    codes = names_of(each_its_own, target.columns, _CODE)
    settings = BuildOptions(_CODE, _CODE, None, zoning.weight_field, zoning.min_share)
    with phase(0.85):
        weights = zoning.weight_layer, zoning.weight_raster
        new = replace(target, columns=(codes,))
        crosswalk = build_crosswalk(source, new, settings, reprojector, *weights)["CROSSWALK"]
    if crosswalk["successor_id"].text.blank.all():
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "The old zones and the new zones do not overlap anywhere. Check that both layers are "
            "of the same area, and have the right CRS.",
        )
    with phase(0.15, "Moving values"):
        applied = apply_crosswalk(table, replace(crosswalk, name="From the zones"), options)
    result, applied = _on_new_zones(applied, target, codes)
    builders = {
        "OUTPUT": lambda: result,
        "UNRESOLVED": lambda: applied.unresolved,
        "CROSSWALK": lambda: crosswalk,
    }
    counts = {"OUTPUT_COUNT": len(result), "UNRESOLVED_COUNT": len(applied.unresolved)}
    return Outcome(applied.run_id, counts, builders), applied


def _with_old_zones(
    table: Table, others: list[Column], zoning: Zoning, options: ApplyOptions
) -> tuple[Table, Table, ApplyOptions]:
    """The table, the old zones with nothing but their code, and options that name the table's."""
    if (source := zoning.source) is not None:
        ours = [table[options.id_field]] if options.id_field else others
        theirs = [source[zoning.source_id_field]] if zoning.source_id_field else source.columns
        named = bool(options.id_field), bool(zoning.source_id_field)
        own, codes = (ours[0], theirs[0]) if all(named) else paired_fields(ours, theirs, named)
        remedy = f'Dissolve SOURCE by "{codes.name}", so that each zone is one feature.'
        require_identifier(codes, remedy)
        source = replace(source, columns=(Column.of(Field(_CODE), with_leading_zeros(codes, own)),))
        return table, source, replace(options, id_field=own.name)
    if table.geometry is None:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "INPUT is a table without shapes. Give the zones that its figures are of as SOURCE.",
        )
    # A layer of several years or classes has each zone several times.
    shapes = shape_numbers(table.geometry.wkb)
    if options.id_field:
        codes = table[options.id_field]
    else:
        codes = names_of(shapes, others, unused_name(table, "old_zone"))
        table = replace(table, columns=(codes, *table.columns))
    first = np.unique(combine(shapes, codes.text.codes), return_index=True)[1]
    source = replace(table, columns=(codes.renamed(_CODE),)).take(first)
    return table, source, replace(options, id_field=codes.name)


def _on_new_zones(applied: Applied, target: Table, codes: Column) -> tuple[Table, Applied]:
    """A zone to which nothing was moved has blank figures. `applied` gains the zones' shapes."""
    roles, moves = applied.roles, applied.moves
    order = np.argsort(codes.text.ranks())
    zone = order[np.searchsorted(codes.text.values(order), moves.links.successors)][moves.successor]
    empty = np.setdiff1d(order, zone)
    kept = *roles.grouping, *roles.summed, *roles.margins, *roles.averaged, *roles.categories
    columns = [applied.moved_column(column.name) for column in kept]
    figures = Table((*columns, *applied.moved.columns[len(roles.written(applied.table)) :]))
    blanks = Table.of(APPLIED_FIELDS, {"source_rows": 0, "complete": False}, len(empty))
    zones = np.append(zone, empty)
    rows = np.argsort(codes.text.ranks()[zones], kind="stable")
    result = target.content.take(zones).extended(stacked([figures, blanks])).take(rows)
    shapes = target.geometry and target.geometry.take(zone)
    return result, replace(applied, moved=replace(applied.moved, geometry=shapes))
