"""`accuracy_field`: a pair's radius follows from the accuracies that its two records state."""

import re

import numpy as np

from ..data.arrays import Floats, Mask
from ..data.errors import some_of
from ..data.progress import warn
from ..data.table import Column
from ..data.text import apply
from ..rules.rule import DISTANCE_ROUNDING

_DISTANCE = re.compile(r"\+?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")


def within_accuracy(ours: Floats, theirs: Floats, distance: Floats) -> Mask:
    """For pairs within the rule's radius, whether they lie within √(a² + b²) too.

    Independent errors add in quadrature. A pair of unknown distance passes.
    """
    return ~(distance > np.hypot(ours, theirs) + DISTANCE_ROUNDING)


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
