"""What is to be moved, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..data.errors import FeatureIdentityError, some_of
from ..data.table import Column, Table


@dataclass(frozen=True)
class ApplyOptions:
    """The parameters of `applycrosswalk`, in lower case."""

    id_field: str
    sum_fields: Sequence[str] = ()
    mean_fields: Sequence[str] = ()
    category_fields: Sequence[str] = ()
    group_fields: Sequence[str] = ()
    margin_fields: Sequence[str] = ()
    mean_weight_field: Sequence[str] = ()  # one for all means, or one for each
    vintage_field: str | None = None
    from_field: str = ""  # this and the next are worked out if they are empty
    to_field: str = ""
    weight_field: str | None = None
    missing_values: str | Sequence[object] = ""
    decimal_mark: str | None = None
    add_repeated: bool = False
    means_by_area: bool = False
    scale_weights: bool = False
    round_sums: bool = False
    bounds: bool = False
    target_id_field: str | None = None


@dataclass(frozen=True, eq=False)
class Roles:
    """The columns of a table, by what the options make of them."""

    identifier: Column
    summed: list[Column]
    averaged: list[Column]
    categories: list[Column]
    margins: list[Column]  # one for each of `summed`, or none
    grouping: list[Column]  # with the `vintage`
    vintage: Column | None
    mean_weights: list[Column]  # one for each of `averaged`, or none
    others: list[Column]  # those that have no role, unless as a mean's weight

    @classmethod
    def of(cls, table: Table, options: ApplyOptions) -> "Roles":
        """Refuses fields that are missing, that have two roles, or that do not pair up."""
        vintage = table[options.vintage_field] if options.vintage_field else None
        moved = options.sum_fields, options.mean_fields, options.category_fields
        lists = [[options.id_field], *moved, options.margin_fields, options.group_fields]
        table.require(name for names in lists for name in names)
        (identifier,), summed, averaged, categories, margins, grouping = map(table.require, lists)
        if vintage is not None and vintage not in grouping:
            grouping.insert(0, vintage)
        named = [identifier, *summed, *averaged, *categories, *margins, *grouping]
        if twice := sorted({column.name for column in named if named.count(column) > 1}):
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f"{some_of(twice)} is named more than once among ID_FIELD, SUM_FIELDS, "
                "MEAN_FIELDS, CATEGORY_FIELDS, MARGIN_FIELDS and GROUP_FIELDS. Give each field one "
                "role.",
            )
        if margins and len(margins) != len(summed):
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f"MARGIN_FIELDS names {len(margins)} and SUM_FIELDS {len(summed)}. Give a margin "
                "of error for each field to sum, in the same order.",
            )
        weights = table.require(options.mean_weight_field) if averaged else []
        weights *= len(averaged) if len(weights) == 1 else 1
        if weights and len(weights) != len(averaged):
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f"MEAN_WEIGHT_FIELD names {len(weights)} and MEAN_FIELDS {len(averaged)}. Give one "
                "weight for all the means, or one for each, in the same order.",
            )
        others = [column for column in table.columns if column not in named]
        return cls(
            identifier, summed, averaged, categories, margins, grouping, vintage, weights, others
        )

    def written(self, table: Table) -> list[Column]:
        """The columns of the result: all, but for a row key such as `fid` that has no role."""
        return [c for c in table.columns if not (c.field.row_key and c in self.others)]
