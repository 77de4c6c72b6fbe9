"""Profile a manifest on a layer."""

from dataclasses import dataclass, replace

import numpy as np

from ...reports.page_layout import STOP, WARN
from ..data.errors import FeatureIdentityError
from ..data.progress import phase
from ..data.table import Table
from ..dedup.apply_rule import Round, play
from ..dedup.duplicate_cases import Cases
from ..dedup.records import Records
from ..dedup.survivor_order import warn_of_misleading_steps
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..rules.manifest import rules_for
from ..rules.rule import Manifest
from .advice import Advice, advise
from .forecast import EXACT, ROUGH, Forecast
from .rule_counts import Census
from .rule_profile import Study
from .sampling import Budget, Stage, neighbourhoods

COUNTS = {
    "INPUT_COUNT": "Records read",
    "PAIR_COUNT": "Pairs to compare",
    "ABSORBED_COUNT": "Records to absorb",
    "REVIEW_COUNT": "Review cases",
    "IN_REVIEW_COUNT": "Records in review",
    "REFUSAL_COUNT": "Limits that would stop the run",
    "WARNING_COUNT": "Warnings about the rules",
    "ESTIMATED": "1 if the counts come from a sample, 0 if they are exact",
}
_BUDGET = Budget()


@dataclass(frozen=True, eq=False)
class Profile:
    """The lists have an entry for each rule."""

    records: Records
    manifest: Manifest
    studies: list[Study]
    forecasts: list[Forecast]  # with the cases that are left once every rule has run
    advice: list[list[Advice]]

    @property
    def basis(self) -> int:
        return max(found.basis for found in self.forecasts)

    @property
    def counts(self) -> dict[str, int]:
        def total(name: str) -> int:
            return sum(getattr(found, name) for found in self.forecasts)

        count, levels = len(self.records), [one.level for some in self.advice for one in some]
        return {
            "INPUT_COUNT": count,
            "PAIR_COUNT": total("pairs"),
            "ABSORBED_COUNT": min(total("absorbed"), count),
            "REVIEW_COUNT": total("cases"),
            "IN_REVIEW_COUNT": min(total("in_review"), count),
            "REFUSAL_COUNT": levels.count(STOP),
            "WARNING_COUNT": levels.count(WARN),
            "ESTIMATED": int(self.basis != EXACT),
        }

    @property
    def warnings(self) -> list[str]:
        """For the log."""
        return [
            f'Rule "{study.rule.name}": {one}'
            for study, some in zip(self.studies, self.advice, strict=True)
            for one in some
            if one.level in (STOP, WARN)
        ]


def profile(
    table: Table,
    manifest: Manifest,
    reprojector: Reprojector,
    layer_name: str | None = None,
    budget: Budget = _BUDGET,
) -> Profile:
    """A layer and rules that fit the budget give the very counts of a run with no decisions."""
    rules = rules_for(manifest, layer_name, table.name)
    with phase(0.2, "Preparing the records"):
        whole = Records.of(table, rules, manifest.crs, reprojector)
        records, rows = neighbourhoods(whole, rules, budget)
    scale = len(whole) / len(rows) if len(rows) else 1.0

    studies: list[Study] = []
    rounds: list[Round] = []
    for rule in rules:
        warn_of_misleading_steps(table, rule)
        stage = Stage(records, rule, rows, scale, budget)
        with phase(0.15 / len(rules), f'Counting the blocks of "{rule.name}"'):
            if scale == 1:
                census = Census.of(records, rule, rows, certain=len(rounds) == len(studies))
            else:
                census = Census.of(whole, rule, np.arange(len(whole)), certain=not studies)
        with phase(0.6 / len(rules)):
            study = Study.of(stage, census)
        if study.alone.basis != ROUGH:
            with phase(0.05 / len(rules)):
                played, refusals = _played(stage, reprojector)
            if scale == 1 and not census.refusals:
                study = replace(study, census=replace(census, refusals=refusals))
            rounds.append(played)
            records, rows = played.merge.after, np.setdiff1d(rows, played.merge.absorbed)
        studies.append(study)

    forecasts = [study.alone for study in studies]
    if len(rounds) == len(rules):
        cases = Cases.after(rounds, Decisions())
        for turn, alone in enumerate(forecasts):
            names = cases.members.case_id[cases.opened_by == turn]
            forecasts[turn] = alone.with_cases(np.unique(names, return_counts=True)[1], scale)
    advice = list(map(advise, studies, forecasts))
    return Profile(whole, manifest, studies, forecasts, advice)


def _played(
    stage: Stage, reprojector: Reprojector
) -> tuple[Round, tuple[FeatureIdentityError, ...]]:
    """The rule's round, past its limits if need be, and the refusal that it would have met."""
    try:
        return play(stage.records, stage.rule, stage.rows, reprojector), ()
    except FeatureIdentityError as error:
        if not error.code.startswith("DUP_"):
            raise
        free = replace(stage.rule, max_block_size=len(stage.rows), max_pairs=stage.most_pairs)
        return play(stage.records, free, stage.rows, reprojector), (error,)
