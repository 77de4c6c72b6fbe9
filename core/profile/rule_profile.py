"""All that the dry run finds out about one rule."""

from dataclasses import dataclass

from ..data.progress import phase
from ..rules.rule import Rule
from .forecast import Forecast, forecast
from .match_differences import overlooked
from .rule_counts import Census
from .rule_trials import Trial, changes, radii
from .sampling import Stage
from .vote_statistics import Survey


@dataclass(frozen=True, eq=False)
class Study:
    stage: Stage
    census: Census
    alone: Forecast  # before later rules settle any of its cases, as the trials are
    survey: Survey
    overlooked: dict[str, float]
    radii: list[Trial]
    changes: list[Trial]

    @classmethod
    def of(cls, stage: Stage, census: Census) -> "Study":
        with phase(0.3, f'Trying "{stage.rule.name}"'):
            alone, survey = forecast(stage, stage.rule), Survey.of(stage)
        with phase(0.35, "Trying other distances"):
            ladder = radii(stage, alone)
        with phase(0.35, "Trying other votes and thresholds"):
            trials = changes(stage, census, survey, alone)
        return cls(stage, census, alone, survey, overlooked(stage, survey.related), ladder, trials)

    @property
    def rule(self) -> Rule:
        return self.stage.rule

    @property
    def own_rung(self) -> int:
        """The place of the rule's own distance in `radii`."""
        return next(n for n, trial in enumerate(self.radii) if trial.forecast is self.alone)
