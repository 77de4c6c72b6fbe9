"""`accuracy_field`: a pair's radius follows from the accuracies that its two records state."""

import re

import numpy as np

from ..data.arrays import Floats, Mask
from ..data.errors import some_of
from ..data.progress import warn
from ..data.table import Column
from ..data.text import apply
from ..rules.rule import DISTANCE_ROUNDING

_DISTANCE = re.compile(
    r"(?:±|\+/?-|\+)? ?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?) ?(?P<unit>[cdk]?m|ft)?", re.I
)
_METRES = {"cm": 0.01, "dm": 0.1, "m": 1.0, "km": 1000.0, "ft": 0.3048}


def within_accuracy(ours: Floats, theirs: Floats, distance: Floats) -> Mask:
    """For pairs within the rule's radius, whether they lie within √(a² + b²) too.

    Independent errors add in quadrature. A pair of unknown distance passes.
    """
    return ~(distance > np.hypot(ours, theirs) + DISTANCE_ROUNDING)


def stated_accuracies(column: Column, unit: str) -> Floats:
    """Each record's accuracy in the run's `unit`, from "5" or "±5 m".

    Where it states none it is infinite, which leaves the radius.
    """

    def distance(text: str) -> float:
        found = _DISTANCE.fullmatch(text)
        if found is None or (found["unit"] and unit not in _METRES):
            return np.inf
        scale = _METRES[found["unit"].lower()] / _METRES[unit] if found["unit"] else 1.0
        return float(found[1].replace(",", ".")) * scale

    values = column.text.distinct
    accuracies = apply(distance, values).astype(float)
    readable = np.isfinite(accuracies)
    if not readable.all():
        warn(
            f'The accuracy field "{column.name}" holds values that are no distances: '
            f"{some_of(sorted(values[~readable]))}. Those records get the rule's full radius."
        )
    return np.append(accuracies, np.inf)[column.text.codes]
