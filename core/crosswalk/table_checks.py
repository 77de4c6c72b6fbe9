"""Tables that could be moved, but whose result would not be what was meant."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..data.arrays import Ints, combine
from ..data.errors import FeatureIdentityError, some_of
from ..data.figures import Cells
from ..data.table import Column
from .read import Links

_REKEY = "To give rows such as visits or inspections today's codes, and keep each, use rekeytable."
_MOST_TRIED = 12  # fields, of which two together may tell rows apart
_MOST_LEVELS = 10  # of zones within zones


def require_a_role(others: Sequence[Column], repeats: bool) -> None:
    """For a run in which no field is to be summed, averaged or taken as a category."""
    figures = [c.name for c in others if not c.field.row_key and Cells.of(c).are_figures]
    if figures:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "No field was chosen to be moved. Name counts in SUM_FIELDS, and rates in MEAN_FIELDS. "
            f"The fields that hold numbers are {some_of(figures, most=30)}."
            + f" {_REKEY}"
            * repeats,
        )


def repeated_rows(places: Ints, groups: Ints) -> Ints:
    """The rows whose code repeats within a group. The arguments are as for `Moves.of`."""
    alike = combine(places, groups)
    return np.flatnonzero((np.bincount(alike)[alike] > 1) & (places >= 0))


def refuse_repeats(
    identifier: Column, rows: Ints, zones: Ints, others: Sequence[Column], has_figures: bool
) -> None:
    """Added up, two years would be counted twice, and so would a total beside its parts.

    `zones` numbers the code and the group of each row.
    """
    codes = sorted(set(identifier.text.values(rows)))
    fault = f"INPUT has several rows for {some_of(codes)}."
    if not has_figures:
        remedy = f"Moving them would make one row of them, and lose their text. {_REKEY}"
    elif apart := _telling_apart(
        zones[rows], [c.take(rows) for c in others if not c.field.row_key]
    ):
        shown = (f'"{c.name}" ({some_of(sorted(set(c.text.values())), most=3)})' for c in apart)
        remedy = (
            f"They differ in {' and '.join(shown)}. Name that in GROUP_FIELDS to keep them apart, "
            "or in VINTAGE_FIELD if it is the year of their boundaries. If they are parts that "
            "should be added up, set ADD_REPEATED."
        )
    else:
        remedy = (
            "No field tells them all apart. Remove the rows that are copies or, if they should be "
            "added up, set ADD_REPEATED."
        )
    raise FeatureIdentityError("ID_NOT_UNIQUE", f"{fault} {remedy}")


def refuse_wholes_beside_parts(links: Links, places: Ints, groups: Ints) -> None:
    """Moved together, a region and its districts would count everyone twice."""
    wholes, step = places, np.append(links.part_of, -1)
    present = groups * len(step) + places
    for _ in range(_MOST_LEVELS):
        wholes = step[wholes]
        if not len(rows := np.flatnonzero(wholes >= 0)):
            return
        if len(rows := rows[np.isin((groups * len(step) + wholes)[rows], present)]):
            whole = wholes[rows].min()
            parts = links.predecessors[np.unique(places[rows[wholes[rows] == whole]])]
            raise FeatureIdentityError(
                "ID_NOT_UNIQUE",
                f"INPUT has figures for {some_of([links.predecessors[whole]])}, and also for the "
                f"zones that make it up: {some_of(parts)}. Moved together, they would be counted "
                "twice. Filter the old zones to one level. If the larger zone's figures do not "
                "include the others', set ADD_REPEATED.",
            )


def _telling_apart(zones: Ints, columns: list[Column]) -> Sequence[Column]:
    """The field, or else the two, with the fewest values in which the rows of each zone differ."""

    def rows_told_apart(fields: Sequence[Column]) -> int:
        return int(combine(zones, *(column.text.codes for column in fields)).max()) + 1

    varying = [column for column in columns if rows_told_apart([column]) > rows_told_apart([])]
    varying.sort(key=lambda column: len(column.text.distinct))
    choices = [*combinations(varying, 1), *combinations(varying[:_MOST_TRIED], 2)]
    choices.sort(key=lambda fields: np.prod([len(column.text.distinct) for column in fields]))
    return next(
        (fields for fields in choices if rows_told_apart(fields) == len(zones)), varying[:1]
    )
