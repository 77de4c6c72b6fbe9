"""A radius for each pair, from the positional accuracy that its two records state."""

import re

import numpy as np

from ..data.arrays import Floats
from ..data.errors import some_of
from ..data.progress import warn
from ..data.table import Column
from ..data.text import apply

_DISTANCE = re.compile(r"\+?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")


def stated_accuracies(column: Column) -> Floats:
    """Each record's accuracy. Where it states none it is infinite, which leaves the radius."""
    values = column.text.distinct
    readable = apply(_DISTANCE.fullmatch, values).astype(bool)
    if not readable.all():
        warn(
            f'The accuracy field "{column.name}" holds values that are no distances: '
            f"{some_of(sorted(values[~readable]))}. Those records get the rule's full radius."
        )
    accuracies = np.full(len(values) + 1, np.inf)
    accuracies[:-1][readable] = apply(lambda text: float(text.replace(",", ".")), values[readable])
    return accuracies[column.text.codes]


def pair_radius(first: Floats, second: Floats) -> Floats:
    """Independent errors add in quadrature. The search itself caps this at the rule's radius."""
    return np.hypot(first, second)
