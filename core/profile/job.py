"""Profile a manifest on a layer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError
from ..data.progress import phase
from ..data.table import Table
from ..dedup.apply_rule import AppliedRule, apply_rule
from ..dedup.cases import Raised
from ..dedup.records import Records
from ..dedup.reference_layer import Reference
from ..dedup.survivor_order import warn_of_misleading_steps
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..rules.presets import rules_to_run
from ..rules.rule import Manifest
from .advice import STOP, WARN, Advice, advise
from .decided_pairs import DecidedPairs
from .forecast import EXACT, ROUGH, Forecast
from .learn_from_decisions import Lessons, learn
from .rule_profile import RuleCounts, RuleProfile
from .sampling import Budget, Sample, around, neighbourhoods

_BUDGET = Budget()


@dataclass(frozen=True, eq=False)
class Profile:
    """The lists have an entry for each rule."""

    records: Records
    manifest: Manifest
    rule_profiles: list[RuleProfile]
    forecasts: list[Forecast]  # with the cases that are left once every rule has run
    advice: list[list[Advice]]
    lessons: Lessons | None  # None where no decisions were given

    @property
    def exactness(self) -> int:
        return max(found.exactness for found in self.forecasts)

    @property
    def counts(self) -> dict[str, int]:
        def total(name: str) -> int:
            return sum(getattr(found, name) for found in self.forecasts)

        count, levels = len(self.records.input), [one.level for some in self.advice for one in some]
        return {
            "INPUT_COUNT": count,
            "PAIR_COUNT": total("pairs"),
            "ABSORBED_COUNT": min(total("absorbed"), count),
            "REVIEW_COUNT": total("cases"),
            "IN_REVIEW_COUNT": min(total("in_review"), count),
            "REFUSAL_COUNT": levels.count(STOP),
            "WARNING_COUNT": levels.count(WARN),
            "ESTIMATED": int(self.exactness != EXACT),
        }

    @property
    def learnt(self) -> dict[str, float | None]:
        """The figures of `LEARNT`. None is unknown."""
        found = self.lessons
        return {
            "DECIDED_PAIR_COUNT": found.learnt_count + found.held_back_count if found else 0,
            "CHANGE_COUNT": found.change_count if found else 0,
            "PRECISION": found.proposed.precision if found else None,
            "RECALL": found.proposed.recall if found else None,
        }

    @property
    def warnings(self) -> list[str]:
        """For the log."""
        return [
            f'Rule "{profiled.rule.name}": {one}'
            for profiled, some in zip(self.rule_profiles, self.advice, strict=True)
            for one in some
            if one.level in (STOP, WARN)
        ]


def profile(
    table: Table,
    manifest: Manifest,
    reprojector: Reprojector,
    layer_name: str | None = None,
    budget: Budget = _BUDGET,
    reference: Reference | None = None,
    decisions: Decisions | None = None,
) -> Profile:
    """A layer and rules that fit the budget give the very counts of a run with no decisions.

    `decisions` are only learnt from.
    """
    rules = rules_to_run(manifest, layer_name, table.name)
    with phase(0.2, "Preparing the records"):
        whole = Records.of(table, rules, manifest.crs, reprojector, reference)
        records, rows = neighbourhoods(whole, rules, budget, keep_all=decisions is not None)
    scale = len(whole) / len(rows) if len(rows) else 1.0

    rule_profiles: list[RuleProfile] = []
    applied_rules: list[AppliedRule] = []
    for rule in rules:
        warn_of_misleading_steps(table, rule)
        sample = Sample(records, rule, rows, scale, budget)
        with phase(0.15 / len(rules), f'Counting the blocks of "{rule.name}"'):
            if scale == 1:
                counts = RuleCounts.of(
                    records, rule, rows, certain=len(applied_rules) == len(rule_profiles)
                )
            else:
                counts = RuleCounts.of(
                    whole, rule, np.arange(len(whole)), certain=not rule_profiles
                )
        with phase(0.6 / len(rules)):
            profiled = RuleProfile.of(sample, counts)
        if profiled.alone.exactness != ROUGH:
            with phase(0.05 / len(rules)):
                applied, refusals = _applied(sample, reprojector)
            if scale == 1 and not counts.refusals:
                profiled = replace(profiled, counts=replace(counts, refusals=refusals))
            applied_rules.append(applied)
            records, rows = applied.merge.after, np.setdiff1d(rows, applied.merge.absorbed)
        rule_profiles.append(profiled)

    forecasts = [profiled.alone for profiled in rule_profiles]
    if len(applied_rules) == len(rules):
        cases = Raised.by(applied_rules)
        for position, alone in enumerate(forecasts):
            names = cases.case_id[cases.opened_by == position]
            forecasts[position] = alone.with_cases(np.unique(names, return_counts=True)[1], scale)
    advice = list(map(advise, rule_profiles, forecasts))
    lessons = None
    if decisions is not None:
        with phase(0.0, "Learning from the decisions"):
            into = partial(_merged_into, whole, applied_rules, scale > 1, reprojector)
            lessons = learn(rule_profiles, DecidedPairs.of(whole, decisions, into))
    return Profile(whole, manifest, rule_profiles, forecasts, advice, lessons)


def _merged_into(
    records: Records,
    applied_rules: list[AppliedRule],
    is_sample: bool,
    reprojector: Reprojector,
    rows: Ints,
) -> Ints:
    """For each of these rows, a record that the rules merge it with, or else itself."""
    if is_sample and applied_rules:
        rules = tuple(applied.rule for applied in applied_rules)
        nearby, applied_rules = around(records, rules, rows), []
        for rule in rules:
            applied_rules.append(apply_rule(records, rule, nearby, reprojector))
            records = applied_rules[-1].merge.after
            nearby = np.setdiff1d(nearby, applied_rules[-1].merge.absorbed)
    partners = np.arange(len(records))
    for applied in applied_rules:
        partners[applied.merge.absorbed] = applied.partners
    return partners[rows]


def _applied(
    sample: Sample, reprojector: Reprojector
) -> tuple[AppliedRule, tuple[FeatureIdentityError, ...]]:
    """The rule applied, past its limits if need be, and the refusal that it would have met."""
    try:
        return apply_rule(sample.records, sample.rule, sample.rows, reprojector), ()
    except FeatureIdentityError as error:
        if not error.code.startswith("DUP_"):
            raise
        free = replace(sample.rule, max_block_size=len(sample.rows), max_pairs=sample.most_pairs)
        return apply_rule(sample.records, free, sample.rows, reprojector), (error,)
