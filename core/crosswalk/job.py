"""Moving a table along a crosswalk, without losing its totals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, sort_order
from ..data.digest import attribute_hashes, content_digest, run_id
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, note, warn
from ..data.table import Column, Field, Geometry, Kind, Table
from ..geometry.delivery import require_identifier
from ..vintage.outputs.columns import CROSSWALK_FIELDS
from .columns import AMOUNT, APPLIED_FIELDS, PART_OF, UNRESOLVED_FIELDS
from .completeness import complete_rows
from .crosswalk_ends import with_ends
from .join_codes import (
    find_codes,
    refuse_a_chance_join,
    refuse_if_another_fits,
    refuse_if_another_fits_better,
    refuse_if_none_is_found,
)
from .link_weights import usual_total
from .moves import Moves
from .options import ApplyOptions, Roles
from .read import Links, read_crosswalk
from .round_sums import round_sums
from .table_checks import refuse_repeats, refuse_wholes_beside_parts, repeated_rows, require_a_role
from .table_figures import as_margins, missing_values, read_figures
from .vintage_steps import read_steps
from .weight_layer import require_weights

_NO_CODES = {
    field.name
    for field in (*CROSSWALK_FIELDS, AMOUNT, PART_OF)
    if not field.name.startswith(("predecessor", "successor"))
}


@dataclass(frozen=True, eq=False)
class Sum:
    """One summed field. NaN is blank."""

    given: Floats  # per input row
    left: Floats  # per input row, what was not moved
    moved: Floats  # per output row


@dataclass(frozen=True, eq=False)
class Applied:
    """The two outputs of a run, and what its web page is drawn from."""

    moved: Table
    unresolved: Table
    table: Table
    crosswalk: Table
    options: ApplyOptions
    roles: Roles
    moves: Moves
    sums: dict[str, Sum]
    complete: Mask  # per output row
    is_unresolved: Mask  # per input row

    def moved_column(self, field: str) -> Column:
        """The result for one of the options' fields, which may have made way for one of ours."""
        return self.moved.columns[self.roles.written(self.table).index(self.table[field])]

    @property
    def counts(self) -> dict[str, int]:
        return {"OUTPUT_COUNT": len(self.moved), "UNRESOLVED_COUNT": len(self.unresolved)}

    @cached_property
    def run_id(self) -> str:
        """Of the table's attributes, the crosswalk's links, and the parameters."""
        rows = attribute_hashes(self.table.content.columns, len(self.table))
        digests = {"input": content_digest(rows), "crosswalk": self.moves.links.digest()}
        return run_id("", digests, "", vars(self.options))


def apply_crosswalk(
    table: Table, crosswalk: Table, options: ApplyOptions, target: Table | None = None
) -> Applied:
    """Move `table` from the predecessors in its `id_field` to their successors.

    `moved` has a row for each successor and group that some row leads to, with the geometry of
    `target` if that is given. `unresolved` has the rows, or shares of rows, that lead nowhere, so
    each sum in `table` equals that of the two together. A blank value is no zero.
    """
    if (target is None) != (not options.target_id_field):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "TARGET and TARGET_ID_FIELD go together. Give both, or neither."
        )
    roles = Roles.of(table, options)
    options = with_ends(options, crosswalk, roles.identifier, target)
    values = _figures(roles, options)
    links, places = _links(crosswalk, roles, options)
    groups = combine(np.zeros(len(table), int), *(column.ranks() for column in roles.grouping))
    _check_rows(roles, places, groups, options.add_repeated)
    if values and not options.add_repeated:
        has_figures = ~np.isnan(list(values.values())).all(axis=0)
        refuse_wholes_beside_parts(links, places[has_figures], groups[has_figures])
    moves = Moves.of(links, places, groups)
    has_areas = _has_areas(links, crosswalk, options)
    _check_means(moves, roles, options, has_areas)

    sums = {}
    for name in (column.name for column in roles.summed):
        moved, left = moves.sums(values[name]), values[name] * moves.lost
        if options.round_sums:
            moved, left = round_sums(moved, left, moves, places, groups, _ranks(table, moves))
        sums[name] = Sum(values[name], left, moved)
    columns = []
    for column in roles.written(table):
        columns.append(_moved(column, roles, options, values, sums, moves, has_areas))
        checkpoint(1 / len(table.columns))

    blank = [*map(np.isnan, values.values()), *(column.text.blank for column in roles.categories)]
    complete = complete_rows(
        moves,
        np.any([np.zeros(len(table), bool), *blank], axis=0),
        by_amount=bool(roles.averaged and not roles.mean_weights and not options.means_by_area),
        unsized=[] if has_areas else roles.categories,
    )
    added = {"source_rows": np.bincount(moves.output, minlength=len(moves)), "complete": complete}
    ours = Table.of(APPLIED_FIELDS, added, len(moves))
    if options.bounds:
        ours = Table((*_bounds(sums, moves), *ours.columns))
    geometry = None if target is None else _geometry(target, options, moves)
    result = Table(tuple(columns), geometry, table.name).extended(ours)

    left_over = _left_over(table, roles.identifier, moves)
    rests = {
        c.name: Column.of(Field(c.name, Kind.REAL), values[c.name] * moves.lost)
        for c in roles.margins
    }
    rests |= {name: Column.of(_sum_field(name, options), one.left) for name, one in sums.items()}
    unresolved = _unresolved(table, moves, rests).take(left_over)
    return Applied(
        result, unresolved, table, crosswalk, options, roles, moves, sums, complete, left_over
    )


def _figures(roles: Roles, options: ApplyOptions) -> dict[str, Floats]:
    """The numbers of every field that is summed or averaged, or is a margin or a weight."""
    columns = dict.fromkeys([*roles.summed, *roles.averaged, *roles.mean_weights])
    values = read_figures(
        [*columns, *map(as_margins, roles.margins)],
        [column for column in roles.others if column not in columns],
        missing_values(options.missing_values),
        options.decimal_mark,
    )
    for margins in (values[column.name] for column in roles.margins):
        margins[margins < 0] = np.nan  # it can only be a code for no data
    for column in roles.mean_weights:
        require_weights(values[column.name], column.name, "INPUT")
    return values


def _links(crosswalk: Table, roles: Roles, options: ApplyOptions) -> tuple[Links, Ints]:
    """The links, and each row's predecessor. Where codes are not found, it looks for the cause."""

    def read(step: Table, identifier: Column) -> tuple[Links, Ints]:
        ends = options.from_field, options.to_field
        needs_weights = bool(roles.summed or roles.mean_weights)
        links, places = read_crosswalk(
            step, identifier, *ends, options.weight_field, options.scale_weights, needs_weights
        )
        old = step[options.from_field]
        columns = [c for c in step.columns if c is not old and c.name not in _NO_CODES]
        if (places >= 0).any():
            refuse_if_another_fits_better(identifier, places, old, columns)
            refuse_a_chance_join(identifier, places, old, others)
        else:
            fault = f'No code in "{identifier.name}" of INPUT is in "{old.name}" of CROSSWALK.'
            refuse_if_another_fits(identifier, columns, "CROSSWALK", "FROM_FIELD", fault)
            refuse_a_chance_join(identifier, places, old, others)
            refuse_if_none_is_found(identifier, "INPUT", old, "CROSSWALK")
        return links, places

    others = [*roles.others, *roles.categories, *roles.grouping]
    return read_steps(crosswalk, roles.identifier, roles.vintage, others, read)


def _check_rows(roles: Roles, places: Ints, groups: Ints, add_repeated: bool) -> None:
    repeated = repeated_rows(places, groups)
    has_roles = bool(roles.summed or roles.averaged or roles.categories)
    if not has_roles:
        require_a_role(roles.others, len(repeated) > 0)
    if len(repeated) and not add_repeated:
        zones = combine(places, groups)
        refuse_repeats(roles.identifier, repeated, zones, roles.others, has_roles)


def _has_areas(links: Links, crosswalk: Table, options: ApplyOptions) -> bool:
    """Weights that are to be scaled are areas, unless they are shares or percentages."""
    return links.shared_area is not None and not (
        options.scale_weights
        and crosswalk.find("new_to_old") is None
        and usual_total(np.bincount(links.predecessor, links.shared_area))
    )


def _check_means(moves: Moves, roles: Roles, options: ApplyOptions, has_areas: bool) -> None:
    """Where zones come together, a mean needs to know how much each counts."""
    links = moves.links
    if not roles.averaged or roles.mean_weights or not (joined := moves.joined()).any():
        return
    if links.amount is not None and not options.means_by_area:
        note("Means are weighted by how much of the weight layer or grid each old zone brings.")
    elif links.of_lines:
        note("Means are weighted by the length that runs alongside.")
    elif not (options.means_by_area and has_areas):
        names = some_of(column.name for column in roles.averaged)
        zones = some_of(links.successors[np.unique(moves.successor[joined])], most=3)
        raise FeatureIdentityError(
            "FIELD_MISSING",
            f"Several old zones go into {zones}, so the mean of {names} needs to know "
            "how much each of those counts. Name the count that it is a rate of, such as people or "
            "households, as MEAN_WEIGHT_FIELD. "
            + (
                "If it is a property of the ground, such as a land price, set MEANS_BY_AREA."
                if has_areas
                else "CROSSWALK has no areas, so MEANS_BY_AREA cannot serve."
            ),
        )


def _moved(
    column: Column,
    roles: Roles,
    options: ApplyOptions,
    values: dict[str, Floats],
    sums: dict[str, Sum],
    moves: Moves,
    has_areas: bool,
) -> Column:
    """What one column of the table becomes."""
    name, real = column.name, Field(column.name, Kind.REAL)
    if column is roles.identifier:
        return Column.of(Field(name), moves.links.successors[moves.successor])
    if column in roles.summed:
        return Column.of(_sum_field(name, options), sums[name].moved)
    if column in roles.margins:
        estimates = roles.summed[roles.margins.index(column)]
        return Column.of(real, moves.margins(values[name], values[estimates.name]))
    if column in roles.averaged:
        weight = dict(zip(roles.averaged, roles.mean_weights, strict=False)).get(column)
        weights = None if weight is None else values[weight.name]
        return Column.of(real, moves.means(values[name], weights, not options.means_by_area))
    if column in roles.categories:
        return moves.category(column) if has_areas else moves.agreed(column)
    return moves.picked(column, moves.first) if column in roles.grouping else moves.lasting(column)


def _sum_field(name: str, options: ApplyOptions) -> Field:
    return Field(name, Kind.BIG_INTEGER if options.round_sums else Kind.REAL)


def _ranks(table: Table, moves: Moves) -> Ints:
    """An order of the rows by their content, as far as a share of them is left over."""
    rows = np.flatnonzero(moves.lost)
    hashes = np.zeros(len(table), np.uint64)
    hashes[rows] = attribute_hashes(table.content.take(rows).columns, len(rows))
    return np.argsort(sort_order(hashes))


def _bounds(sums: dict[str, Sum], moves: Moves) -> list[Column]:
    return [
        Column.of(Field(f"{name}_{end}", Kind.REAL), bound)
        for name, one in sums.items()
        for end, bound in zip(("min", "max"), moves.bounds(one.given), strict=True)
    ]


def _geometry(target: Table, options: ApplyOptions, moves: Moves) -> Geometry:
    codes, successors = target[options.target_id_field or ""], moves.links.successors
    require_identifier(codes, "Give each feature of TARGET its own code.", blanks_allowed=True)
    if target.geometry is None:
        raise FeatureIdentityError("PARAMETER_INVALID", "TARGET has no geometry. Give a layer.")
    places = find_codes(codes, successors, "TARGET")
    if (places < 0).all():
        fault = f'No successor in CROSSWALK is in "{codes.name}" of TARGET.'
        new = Column.of(Field(options.to_field), successors)
        refuse_if_another_fits(new, target.columns, "TARGET", "TARGET_ID_FIELD", fault)
        refuse_if_none_is_found(new, "CROSSWALK", codes, "TARGET")
    shapes: Objects = np.full(len(successors) + 1, None)
    shapes[places] = target.geometry.wkb
    if len(missing := successors[np.setdiff1d(moves.successor, places)]):
        warn(f"TARGET has no feature for {some_of(missing)}. Their rows have no geometry.")
    if empty := int((~np.isin(places, moves.successor)).sum()):
        warn(f"Nothing was moved to {empty:,} features of TARGET. They are not in the result.")
    return replace(target.geometry, wkb=shapes[moves.successor])


def _left_over(table: Table, identifier: Column, moves: Moves) -> Mask:
    # A spreadsheet's empty lines are no rows.
    filled = np.any([~column.text.blank for column in table.columns], axis=0)
    rows = (moves.lost > 0) & (filled | (table.geometry is not None))
    if rows.any():
        warn(
            f"{rows.sum():,} of {len(table):,} rows could not be moved, or not wholly: "
            f"{some_of(sorted(set(identifier.text.values(rows))))}. The output UNRESOLVED says why."
        )
    return np.asarray(rows)


def _unresolved(table: Table, moves: Moves, rests: dict[str, Column]) -> Table:
    """Every row, with the `rests` of its figures in place of their wholes."""
    columns = tuple(rests.get(column.name, column) for column in table.columns)
    ours = Table.of(UNRESOLVED_FIELDS, {"reason": moves.reason, "share": moves.lost}, len(table))
    return replace(table, columns=columns).extended(ours)
