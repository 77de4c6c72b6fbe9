"""Where the two records of a match differ: the first sign of a rule that merges too much."""

import numpy as np

from ..data.arrays import Mask
from ..rules.normalizers import normalized
from ..rules.rule import Rule
from .sampling import Stage
from .vote_statistics import DIFFERS, MATCH, Judged

_MOST_FIELDS = 100
_ALL_BUT_UNIQUE = 0.9


def contradicted(rule: Rule, pairs: Judged, field: str) -> Mask:
    """The pairs on which every vote of this field that carries points differs."""
    places = [n for n, vote in enumerate(rule.agreement) if vote.field == field and vote.weight]
    return np.asarray((pairs.votes[:, places] == DIFFERS).all(axis=1) & bool(places))


def overlooked(stage: Stage, pairs: Judged) -> dict[str, float]:
    """For fields that the rule never reads, the share of matches that hold two different values.

    Identifiers, coordinates and their like differ in every pair, and are left out.
    """
    matching = pairs.verdict == MATCH
    table = stage.records.table
    named = table.require(stage.rule.named_fields)
    others = sorted((c for c in table.content.columns if c not in named), key=lambda c: c.name)
    shares = {}
    for column in others[:_MOST_FIELDS] if matching.any() else []:
        rows = np.concatenate([pairs.left[matching], pairs.right[matching]])
        distinct, places = np.unique(rows, return_inverse=True)
        values = normalized(column.take(distinct), ["casefold_strip_punctuation"])
        ours, theirs = np.split(values.codes[places], 2)
        differs = (ours != theirs) & (ours >= 0) & (theirs >= 0)
        if differs.any() and len(values.distinct) < _ALL_BUT_UNIQUE * (~values.blank).sum():
            shares[column.name] = float(differs.mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
