"""Warnings about a rule that seems to merge different things."""

import re

import numpy as np

from ..data.number_wording import listed, percent
from ..data.progress import checkpoint, warn
from ..data.table import Column, Kind
from ..rules.normalizers import normalized
from .apply_rule import AppliedRule

LARGE_SHARE = 0.5  # of the layer, absorbed
NEARLY_UNIQUE = 0.9  # distinct values, as a share of the filled ones that were not absorbed
_NOTABLE = 0.1  # of the merges
_LEAST_RECORDS, _LEAST_MERGES = 20, 5
_NAMING = (Kind.TEXT, Kind.INTEGER, Kind.BIG_INTEGER)  # measures and dates differ among copies too
_ROW_NUMBER = re.compile(r"(.*[_ ])?(id|uuid|guid|oid)|(object|global|feature|row|record)id", re.I)
_REMEDY = "Look at the merge record, or try the rule with profileduplicates."


def warn_of_loose_rules(applied_rules: list[AppliedRule]) -> None:
    """Merges into a reference are left out: all of a delivery may be known already."""
    records = applied_rules[0].merge.before
    rules = [applied.rule for applied in applied_rules]
    absorbed = np.concatenate([applied.merge.absorbed for applied in applied_rules])
    into = np.concatenate([applied.merge.into for applied in applied_rules])
    absorbed, into = (rows[~records.is_reference[into]] for rows in (absorbed, into))
    if len(absorbed) < _LEAST_MERGES:
        return
    table, count = records.input.table, len(records.input)
    named = table.require(name for rule in rules for name in rule.fields_read(table))
    kept = np.bincount(absorbed, minlength=count) == 0
    differing, unique = {}, []
    for column in (c for c in table.content.columns if c not in named):
        both = normalized(column.take(np.concatenate([absorbed, into])), ["words"])
        ours, theirs = np.split(both.codes, 2)
        differences = int(((ours != theirs) & (ours >= 0) & (theirs >= 0)).sum())
        if differences >= max(_LEAST_MERGES, _NOTABLE * len(absorbed)) and not _numbers_rows(
            column
        ):
            differing[column.name] = differences
            codes = column.text.codes[kept & ~column.text.blank]
            distinct = np.count_nonzero(np.bincount(codes))
            if column.field.kind in _NAMING and distinct >= NEARLY_UNIQUE * len(codes):
                unique.append(column.name)
        checkpoint()

    def told(names: list[str]) -> str:
        most = sorted(names, key=lambda name: (-differing[name], name))[:4]
        return listed(f'"{name}" ({differing[name]:,} merges)' for name in most)

    are_copies = (records.input.row_hashes[absorbed] == records.input.row_hashes[into]).all()
    is_large = len(absorbed) > max(_LEAST_RECORDS, LARGE_SHARE * count)
    if is_large and not are_copies and not all(rule.one_per_source for rule in rules):
        warn(
            f"The rules may be too loose: they absorb {len(absorbed):,} of {count:,} records "
            f"({percent(len(absorbed), count)}). "
            + (f"Merged records differ in {told(list(differing))}. " if differing else "")
            + f"{_REMEDY} If the layer joins several clean sources, set one_per_source."
        )
    if unique:
        warn(
            f"The rules may be too loose: merged records differ in {told(unique)}, where nearly "
            "every other record has a value of its own. If that tells things apart, give it a vote "
            f"with on_conflict: distinct. If not, collect its values. {_REMEDY}"
        )


def _numbers_rows(column: Column) -> bool:
    """Whether it is an identifier of records, in which even true duplicates differ."""
    return bool(_ROW_NUMBER.fullmatch(column.name)) and len(column.text.distinct) == len(column)
