"""What a rule would do, found by running the engine's own grouping."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Ints
from ..dedup.grouping import grouped
from ..dedup.pair_search import PairSearch
from ..rules.rule import Rule
from .sampling import Sample

EXACT, SAMPLED, ROUGH = range(3)  # all records; whole neighbourhoods; records picked at random
_ADDITIVE = ("pairs", "absorbed", "cases", "in_review")


@dataclass(frozen=True)
class Forecast:
    """Counts of pairs and records for the whole layer. `exactness` says how they were found."""

    pairs: int
    absorbed: int
    cases: int
    in_review: int
    largest_case: int
    largest_group: int
    exactness: int = EXACT

    @property
    def suspects(self) -> int:
        """The records that would go if every case were merged too."""
        return self.absorbed + self.in_review - self.cases

    def with_cases(self, sizes: Ints, scale: float) -> "Forecast":
        return replace(
            self,
            cases=round(len(sizes) * scale),
            in_review=round(int(sizes.sum()) * scale),
            largest_case=int(sizes.max(initial=0)),
        )


def forecast(sample: Sample, rule: Rule) -> Forecast:
    """What the rule would do to the whole layer, judged by the sample."""
    found, rate = sample.within_budget(rule, _counted)
    if rate < 1:
        found = _extrapolated(sample, rule, found, rate)
    scaled = {name: round(getattr(found, name) * sample.scale) for name in _ADDITIVE}
    return replace(
        found, **scaled, exactness=ROUGH if rate < 1 else SAMPLED if sample.scale > 1 else EXACT
    )


def _counted(search: PairSearch) -> Forecast:
    grouping = grouped(search)
    groups = np.bincount(grouping.survivor[search.rows], minlength=1)
    found = Forecast(
        pairs=grouping.pairs_compared,
        absorbed=len(search.rows) - int(np.count_nonzero(groups)),
        cases=0,
        in_review=0,
        largest_case=0,
        largest_group=int(groups.max()),
    )
    return found.with_cases(np.unique(grouping.case[grouping.case >= 0], return_counts=True)[1], 1)


def _extrapolated(sample: Sample, rule: Rule, found: Forecast, rate: float) -> Forecast:
    """Each count goes on growing as it grew from half of these records to all of them.

    Lone pairs grow with the square of the rate, the members of a crowd in step with it, and the
    number of crowds not at all.
    """
    half, lower = sample.within_budget(rule, _counted, rate / 2)
    count = len(sample.rows)

    def grown(name: str, slowest: int, most: float) -> int:
        now, before = getattr(found, name), getattr(half, name)
        power = math.log(max(now, 1) / before, rate / lower) if before else 2
        return round(min(most, now / rate ** min(2, max(slowest, power))))

    in_review = grown("in_review", 1, count)
    absorbed = grown("absorbed", 1, max(0, count - max(1, in_review)))
    if rule.on_unresolved == "quarantine_group":
        # As the cases spread, they take in groups that merged while they stood alone.
        spared = 1 - found.in_review / (rate * count)
        absorbed = round(absorbed * min(1, (1 - in_review / count) / spared)) if spared > 0 else 0
    return Forecast(
        pairs=grown("pairs", 1, math.inf),
        absorbed=absorbed,
        cases=grown("cases", 0, in_review // 2),
        in_review=in_review,
        largest_case=grown("largest_case", 0, in_review) if half.cases else found.largest_case,
        largest_group=grown("largest_group", 0, absorbed + 1),
    )
