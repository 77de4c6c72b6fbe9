"""Fields that the source seems to have renamed. Until that is said, their changes go unlisted."""

import numpy as np

from ...data.arrays import Hashes, Ints
from ...data.digest import text_hashes
from ...data.number_wording import listed
from ...data.progress import checkpoint
from ...data.table import Column
from .changed_fields import unshared_fields
from .result import MatchResult

_SAMPLE = 500  # lasting features
_FEWEST = 10  # that have a value
_AGREEMENT = 0.7  # of what is left once the commonest value has agreed by chance


def likely_renames(result: MatchResult) -> str | None:
    """A sentence on each dropped field whose values have turned up in an added one, or None."""
    features = result.events.features
    tables = features.previous.delivery.table, features.current.delivery.table
    dropped, added = unshared_fields(*tables, result.measure.options)
    old, new = result.events.kept_pairs()
    if not dropped or not added or len(old) < _FEWEST:
        return None
    sample = slice(None, None, -(-len(old) // _SAMPLE))
    now = np.array([_hashes(column, features.rows[new[sample]]) for column in added])
    pairs = []
    for column in dropped:
        before = _hashes(column, features.rows[old[sample]])
        filled = before != 0
        if filled.sum() >= _FEWEST:
            by_chance = np.unique(before[filled], return_counts=True)[1].max() / filled.sum()
            agreeing = (now == before)[:, filled].mean(axis=1)
            (found,) = np.nonzero(agreeing - by_chance > _AGREEMENT * (1 - by_chance))
            pairs += [f"{column.name}={added[found[0]].name}"] if len(found) == 1 else []
        checkpoint()
    if not pairs:
        return None
    return (
        f"These fields seem to have been renamed: {listed(sorted(pairs))}. To have their changes "
        "listed, give them as RENAMED_FIELDS."
    )


def _hashes(column: Column, rows: Ints) -> Hashes:
    """0 for a blank."""
    return text_hashes(column.text.values(rows))
