"""Moving a table along a crosswalk, without losing its totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, sort_order
from ..data.digest import attribute_hashes, content_digest, run_id
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, warn
from ..data.spreadsheet import numbers
from ..data.table import Column, Field, Geometry, Kind, Table
from ..geometry.delivery import require_identifier
from ..vintage.outputs.columns import CROSSWALK_FIELDS
from .columns import APPLIED_FIELDS, UNRESOLVED_FIELDS
from .doubtful_figures import complete_rows, warn_of_no_data_codes, warn_of_repeated_rows
from .join_codes import find_codes, refuse_if_another_fits, warn_if_another_fits_better
from .link_weights import usual_total
from .moves import Moves
from .read import Links, read_crosswalk
from .round_sums import round_sums
from .weight_layer import amounts_of

_NO_CODES = {
    f.name for f in CROSSWALK_FIELDS if not f.name.startswith(("predecessor", "successor"))
}


@dataclass(frozen=True)
class ApplyOptions:
    """The parameters of `applycrosswalk`, in lower case."""

    id_field: str
    sum_fields: Sequence[str] = ()
    mean_fields: Sequence[str] = ()
    category_fields: Sequence[str] = ()
    group_fields: Sequence[str] = ()
    mean_weight_field: str | None = None
    from_field: str = "predecessor_id"
    to_field: str = "successor_id"
    weight_field: str | None = None
    scale_weights: bool = False
    round_sums: bool = False
    bounds: bool = False
    target_id_field: str | None = None

    @property
    def roles(self) -> tuple[Sequence[str], ...]:
        """The identifier, and the fields to sum, to average, of categories, and to group by."""
        moved = self.sum_fields, self.mean_fields, self.category_fields
        return [self.id_field], *moved, self.group_fields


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
    moves: Moves
    sums: dict[str, Sum]
    complete: Mask  # per output row
    is_unresolved: Mask  # per input row

    def moved_column(self, field: str) -> Column:
        """The result for one of the options' fields, which may have made way for one of ours."""
        return self.moved.columns[_written(self.table, self.options).index(self.table[field])]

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
    (identifier,), summed, averaged, categories, grouping = _fields(table, options, target)
    values = {column.name: numbers(column, "INPUT", ours=False) for column in (*summed, *averaged)}
    mean_weights = None
    if options.mean_weight_field and averaged:
        mean_weights = amounts_of(table[options.mean_weight_field], "INPUT")

    links, places = read_crosswalk(
        crosswalk,
        identifier,
        options.from_field,
        options.to_field,
        options.weight_field,
        options.scale_weights,
        needs_weights=bool(summed) or mean_weights is not None,
    )
    scaled = options.scale_weights and crosswalk.find("new_to_old") is None
    _require_areas(links, scaled, bool(averaged) and mean_weights is None, bool(categories))
    others = [c for c in table.columns if c not in (identifier, *summed, *averaged)]
    _check_join(identifier, places, others, crosswalk, crosswalk[options.from_field])
    groups = combine(np.zeros(len(table), int), *(column.ranks() for column in grouping))
    moves = Moves.of(links, places, groups)
    if values:
        warn_of_repeated_rows(identifier, places, groups)
    for name, figures in values.items():
        warn_of_no_data_codes(name, figures[places >= 0])

    sums = {}
    for name in (column.name for column in summed):
        moved, left = moves.sums(values[name]), values[name] * moves.lost
        if options.round_sums:
            moved, left = round_sums(moved, left, moves, places, groups, _ranks(table, moves))
        sums[name] = Sum(values[name], left, moved)

    successors = links.successors[moves.successor]
    kind = Kind.BIG_INTEGER if options.round_sums else Kind.REAL
    columns = []
    for column in _written(table, options):
        if column is identifier:
            columns.append(Column.of(Field(column.name), successors))
        elif column in summed:
            columns.append(Column.of(Field(column.name, kind), sums[column.name].moved))
        elif column in averaged:
            means = moves.means(values[column.name], mean_weights)
            columns.append(Column.of(Field(column.name, Kind.REAL), means))
        elif column in categories:
            columns.append(moves.category(column))
        elif column in grouping:
            columns.append(moves.picked(column, moves.first))
        else:
            columns.append(moves.carried(column))
        checkpoint(1 / len(table.columns))

    blank = [*map(np.isnan, values.values()), *(column.text.blank for column in categories)]
    blank += [] if mean_weights is None else [np.isnan(mean_weights)]
    complete = complete_rows(moves, np.any([np.zeros(len(table), bool), *blank], axis=0))
    added = {"source_rows": np.bincount(moves.output, minlength=len(moves)), "complete": complete}
    ours = Table.of(APPLIED_FIELDS, added, len(moves))
    if options.bounds:
        ours = Table((*_bounds(sums, moves), *ours.columns))
    geometry = None if target is None else _geometry(target, options, moves)
    result = Table(tuple(columns), geometry, table.name).extended(ours)
    left_over = _left_over(table, identifier, moves)
    unresolved = _unresolved(table, moves, sums, kind).take(left_over)
    return Applied(result, unresolved, table, crosswalk, options, moves, sums, complete, left_over)


def _fields(table: Table, options: ApplyOptions, target: Table | None) -> list[list[Column]]:
    """The columns of each role."""
    roles = options.roles
    names = [column.name for column in table.require([n for role in roles for n in role])]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"{some_of(twice)} is named more than once among ID_FIELD, SUM_FIELDS, MEAN_FIELDS, "
            "CATEGORY_FIELDS and GROUP_FIELDS. Give each field one role.",
        )
    if (target is None) != (not options.target_id_field):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "TARGET and TARGET_ID_FIELD go together. Give both, or neither."
        )
    return [table.require(role) for role in roles]


def _written(table: Table, options: ApplyOptions) -> list[Column]:
    """All the columns, but for a row key such as `fid` that has no role."""
    named = table.require(name for role in options.roles for name in role)
    return [column for column in table.columns if not column.field.row_key or column in named]


def _require_areas(links: Links, scaled: bool, for_means: bool, for_categories: bool) -> None:
    """Where zones come together, a mean or a category needs to know how large each is."""
    if np.bincount(links.successor + 1)[1:].max(initial=0) < 2:
        return
    if links.shared_area is None and for_means:
        raise FeatureIdentityError(
            "FIELD_MISSING",
            'CROSSWALK has no field "new_to_old", so it does not say how much each predecessor '
            "counts in a mean. Name a field of INPUT, such as its people, as MEAN_WEIGHT_FIELD.",
        )
    if (for_means or for_categories) and (
        links.shared_area is None
        or (scaled and usual_total(np.bincount(links.predecessor, links.shared_area)))
    ):
        warn(
            "The weights of CROSSWALK are shares, and not areas. So all predecessors count as "
            "equally large, in CATEGORY_FIELDS and in means that have no MEAN_WEIGHT_FIELD."
        )


def _check_join(
    identifier: Column, places: Ints, others: Sequence[Column], crosswalk: Table, old: Column
) -> None:
    """Where codes were not found, looks in the crosswalk and the table's `others` for a cause."""
    columns = [c for c in crosswalk.columns if c is not old and c.name not in _NO_CODES]
    if (places >= 0).any():
        warn_if_another_fits_better(identifier, places, old, columns)
        return
    fault = f'No code in "{identifier.name}" of INPUT is in "{old.name}" of CROSSWALK.'
    refuse_if_another_fits(identifier, columns, "CROSSWALK", "FROM_FIELD", fault)
    refuse_if_another_fits(old, others, "INPUT", "ID_FIELD", fault)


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


def _unresolved(table: Table, moves: Moves, sums: dict[str, Sum], kind: Kind) -> Table:
    columns = tuple(
        Column.of(Field(column.name, kind), sums[column.name].left)
        if column.name in sums
        else column
        for column in table.columns
    )
    ours = Table.of(UNRESOLVED_FIELDS, {"reason": moves.reason, "share": moves.lost}, len(table))
    return replace(table, columns=columns).extended(ours)
