"""All that the dry run finds out about one rule."""

from dataclasses import dataclass
from functools import partial
from heapq import nsmallest

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint, phase
from ..dedup.blocking import Blocks
from ..dedup.pair_search import PairSearch
from ..dedup.records import Records
from ..rules.rule import Rule
from .forecast import Forecast, forecast
from .rule_trials import Trial, changes, radii
from .sampling import Sample
from .vote_statistics import PairSamples, overlooked

_NAMED_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class RuleCounts:
    """What is known of a rule before any pair is compared: blocks, blanks, stacks and limits."""

    count: int
    block_sizes: Ints
    largest_blocks: dict[str, int]
    blanks: dict[str, int]  # by field that the rule names
    unlocated: int
    largest_stack: int  # records in one place
    refusals: tuple[FeatureIdentityError, ...]  # that a run would meet before its first pair
    certain: bool  # the records are the very ones that the rule would see

    @classmethod
    def of(cls, records: Records, rule: Rule, rows: Ints, certain: bool) -> "RuleCounts":
        search = PairSearch(records, rule, rows)
        refusals = []
        for check in (partial(search.blocks.refuse_too_large, rows), search.refuse_too_many):
            try:
                check()
            except FeatureIdentityError as error:
                if not error.code.startswith("DUP_"):
                    raise
                refusals.append(error)
        sizes = np.bincount(search.blocks.codes[rows])
        blanks = {}
        for name in rule.fields_read(records.table):
            blanks[name] = int(records.table[name].text.blank[rows].sum())
            checkpoint()
        located = rows[search.located[rows]]
        stacks = np.unique(records.places(located, exactly=False), return_counts=True)[1]
        return cls(
            len(rows),
            sizes[sizes > 0],
            _largest(search.blocks, rows, sizes) if rule.blocking_key else {},
            blanks,
            len(rows) - len(located) if rule.spatial.predicate != "none" else 0,
            int(stacks.max(initial=0)),
            tuple(refusals),
            certain,
        )


def _largest(blocks: Blocks, rows: Ints, sizes: Ints) -> dict[str, int]:
    """Ties go by the key's text."""
    member = np.zeros(len(sizes), np.int64)
    member[blocks.codes[rows]] = rows
    least = max(1, int(np.sort(sizes)[-_NAMED_BLOCKS:].min(initial=len(rows))))
    large = np.flatnonzero(sizes >= least)
    keys = (part.values(member[large]) for part in blocks.parts)
    best = nsmallest(_NAMED_BLOCKS, zip(-sizes[large], *keys, member[large], strict=True))
    return {blocks.label(row): int(-size) for size, *_, row in best}


@dataclass(frozen=True, eq=False)
class RuleProfile:
    """`radii` and `changes` are variants of the rule, each with what it would do."""

    sample: Sample
    counts: RuleCounts
    alone: Forecast  # before later rules settle any of its cases, as the trials are
    pair_samples: PairSamples
    overlooked: dict[str, float]  # by field that is not compared, the share of matches that differ
    radii: list[Trial]
    changes: list[Trial]

    @classmethod
    def of(cls, sample: Sample, counts: RuleCounts) -> "RuleProfile":
        with phase(0.3, f'Trying "{sample.rule.name}"'):
            alone, pair_samples = forecast(sample, sample.rule), PairSamples.of(sample)
        with phase(0.35, "Trying other distances"):
            by_radius = radii(sample, alone)
        with phase(0.35, "Trying other votes and thresholds"):
            trials = changes(sample, pair_samples, alone)
        return cls(
            sample,
            counts,
            alone,
            pair_samples,
            overlooked(sample, pair_samples.related),
            by_radius,
            trials,
        )

    @property
    def rule(self) -> Rule:
        return self.sample.rule

    @property
    def own_radius(self) -> int:
        """The place of the rule's own distance in `radii`."""
        return next(n for n, trial in enumerate(self.radii) if trial.forecast is self.alone)
