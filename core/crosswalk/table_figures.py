"""The figures of a table that is to be moved: what is a number, and what stands for none."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.arrays import Floats, objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.figures import DECIMAL_MARKS, Cells, no_numbers, shared_mark, two_readings
from ..data.progress import note
from ..data.table import Column, Field

NO_OTHERS = "none"  # in MISSING_VALUES: the numbers that only look like codes are figures
# A comma inside a number, as in 250,000+, does not separate two values.
_BETWEEN_VALUES = re.compile(r"[;\n]|,(?![0-9]{1,3}(?![0-9]))|(?<=[0-9])\s+(?=-[0-9])")
# As offices write no data: -9999, -8888, -99997, -666666666, -9999.9, and the least integers.
_LONG_CODE = re.compile(r"-((\d)\2{3,}|999+\d|9999+\.9+|3276[78]|214748364[78]|[\d.]+e\+\d+)")
_SHORT_CODE = re.compile(r"-([1789]|99|99\d|(\d)\2\2|99+\.9+)")
_HIGH_CODE = re.compile(r"9999+(\.9+)?")
_STANDS_APART = 5  # times the next largest figure
_LARGE_BESIDE_ONE = 20  # among figures of this size, a lone -1 is no small loss
_MANY_TIMES = 3
_PLUS_MINUS = re.compile(r"^(±|\+/?-)\s*")
# The US Census Bureau's marks for an estimate that has no sampling error.
_NO_ERROR = ("*****", "-555555555")


def missing_values(given: str | Sequence[object]) -> set[str]:
    """The entries of `MISSING_VALUES`, in lower case."""
    several = isinstance(given, list | tuple | set)
    entries = map(str, given) if several else _BETWEEN_VALUES.split(str(given))
    return {entry.strip().casefold() for entry in entries} - {""}


def as_margins(column: Column) -> Column:
    """Without a sign for plus or minus, and with 0 where an office says there is no error."""
    if column.field.kind.numeric:
        return replace(
            column, values=np.where(column.values == int(_NO_ERROR[1]), 0, column.values)
        )
    text = column.text.map(lambda cell: "0" if cell in _NO_ERROR else _PLUS_MINUS.sub("", cell))
    return Column.from_codes(Field(column.name), text.codes, text.distinct)


def read_figures(
    columns: Sequence[Column], others: Sequence[Column], missing: set[str], decimal_mark: str | None
) -> dict[str, Floats]:
    """The numbers of each of the `columns` of INPUT, NaN where there is no figure.

    Everything that cannot be read is refused at once. The table's `others` may show its decimal
    mark.
    """
    if decimal_mark not in (None, *DECIMAL_MARKS):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", f'DECIMAL_MARK is "{decimal_mark}". Write point or comma.'
        )
    cells = [Cells.of(column, missing) for column in columns]
    mark, faults = decimal_mark, []
    if mark is None and any(each.unclear for each in cells):
        mark = shared_mark([*cells, *(Cells.of(column, missing) for column in others)])
    if fault := no_numbers(cells, "INPUT"):
        faults.append(
            f"{fault} Write a number there. Or, to leave such cells blank, list them in "
            "MISSING_VALUES, separated by semicolons."
        )
    if mark is None and (fault := two_readings(cells, "INPUT")):
        faults.append(
            f"{fault} Set DECIMAL_MARK to point if 1,250 is over a thousand, or to comma if 1.250 "
            "is."
        )

    listed = [Cells.of(Column.of(Field(""), objects([text]))).values(mark)[0] for text in missing]
    figures, doubtful = {}, []
    for each in cells:
        name, values = each.column.name, each.values(mark)
        values[np.isin(values, listed) | np.isinf(values)] = np.nan
        certain, likely = _no_data_codes(values)
        if certain:
            values[np.isin(values, certain)] = np.nan
            note(f'In "{name}", {_spelled(certain)} stands for no data, and was read as a blank.')
        if likely and NO_OTHERS not in missing:
            doubtful.append(f'{_spelled(likely)} in "{name}"')
        figures[name] = values
    if doubtful:
        faults.append(
            f"INPUT has {'; '.join(doubtful)}, which looks like a code for no data. If it is one, "
            f"list it in MISSING_VALUES. If it is a figure, write {NO_OTHERS} there."
        )
    if faults:
        raise FeatureIdentityError("NUMBER_INVALID", " ".join(faults))
    return figures


def _spelled(values: Sequence[float]) -> str:
    return some_of((f"{value:.15g}" for value in values), most=20)


def _no_data_codes(values: Floats) -> tuple[list[float], list[float]]:
    """The numbers that certainly stand for no data, and those that may.

    A code stands apart from the figures, or repeats as no figure does. Among gains and losses,
    -99 is a loss like any other.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    often = set(distinct[counts >= max(_MANY_TIMES, counts.sum() / 100)].tolist())
    negative = {value: f"{value:.15g}" for value in distinct[distinct < 0].tolist()}
    long = [value for value, text in negative.items() if _LONG_CODE.fullmatch(text)]
    short = [value for value, text in negative.items() if _SHORT_CODE.fullmatch(text)]
    losses = set(negative).difference(long, short)
    apart = _STANDS_APART * min(losses, default=0.0)
    certain = [value for value in long if value < apart]
    likely = [value for value in long if value >= apart and value in often]
    gains = values[values >= 0]
    usual = np.median(gains) if len(gains) else 0
    likely += [value for value in short if value <= -99 and value < apart]
    if not losses:
        large = usual >= _LARGE_BESIDE_ONE
        likely += [v for v in short if v > -99 and (large or (v < -1 and v in often))]
    if len(distinct) > 1 and _HIGH_CODE.fullmatch(f"{distinct[-1]:.15g}"):
        likely += [float(distinct[-1])] * int(distinct[-1] > _STANDS_APART * abs(distinct[-2]))
    return certain, sorted(likely)
