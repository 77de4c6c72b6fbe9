"""The weights of a crosswalk that a user gives: what may be missing, and what is refused."""

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn

WHOLE_FILE = "Give the whole crosswalk as it was written."
_ROUNDING = 0.02  # a spreadsheet may have kept two decimals of each weight


def refuse(codes: Objects, fault: str, remedy: str = WHOLE_FILE) -> None:
    """`CROSSWALK_INVALID`, if there are any `codes`. They end the sentence that `fault` begins."""
    if len(codes):
        raise FeatureIdentityError(
            "CROSSWALK_INVALID", f"CROSSWALK {fault} {some_of(sorted(set(codes)))}. {remedy}"
        )


def checked_weights(
    weight: Floats, predecessor: Ints, codes: Objects, needed: Mask, scale: bool, ours: bool
) -> Floats:
    """Each row's `weight`, or 0 where it is missing or negative and its code is not `needed`.

    `predecessor` is each row's place in `codes` and `needed`. The weights of a needed code must
    add up to 1, unless they are to be scaled. In a crosswalk that is not `ours` they may all be 0,
    as they are where nobody lived.
    """
    valid = np.isfinite(weight) & (weight >= 0)
    refuse(
        codes[predecessor[needed[predecessor] & ~valid]],
        "has a missing or negative weight for",
        "A code that is split needs weights: name their column as WEIGHT_FIELD, or build a "
        "crosswalk from the two layers with buildcrosswalk.",
    )
    weight = np.where(valid, weight, 0)
    total = np.bincount(predecessor, weight, len(codes))
    whole = usual_total(total)
    faulty = codes[needed & (abs(total / (whole or 1) - 1) > _ROUNDING) & (total > 0)]
    if not scale:
        refuse(
            codes[needed & (abs(total - 1) > _ROUNDING) & (ours | (total > 0))],
            "has weights that do not add up to 1 for",
            f"{WHOLE_FILE} One that was cut to a region lacks the rows that lead out of it."
            if whole == 1
            else f"{WHOLE_FILE} If the column holds areas, counts or percentages, set "
            "SCALE_WEIGHTS.",
        )
    elif whole and len(faulty):
        warn(
            f"The weights of most codes add up to {whole}, but not those of {some_of(faulty)}. "
            "SCALE_WEIGHTS moved the whole of each. If CROSSWALK lacks some of their rows, the "
            "successors that it does have got too much."
        )
    return weight


def usual_total(totals: Floats) -> int | None:
    """1 or 100, if most codes' weights add up to that: they are then shares, and not areas."""
    totals = totals[totals > 0]
    for whole in (1, 100):
        if 2 * (abs(totals / whole - 1) <= _ROUNDING).sum() > len(totals):
            return whole
    return None
