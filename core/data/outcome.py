"""What a job gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .errors import FeatureIdentityError
from .table import Table


@dataclass(frozen=True, eq=False)
class Outcome:
    """A job's result. `outcome[name]` builds that output's table, once.

    `counts` and `builders` are keyed by output names, such as REVIEW_COUNT and REVIEW.
    """

    run_id: str
    counts: Mapping[str, int]
    builders: Mapping[str, Callable[[], Table]]
    _built: dict[str, Table] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, name: str) -> Table:
        if name not in self._built:
            self._built[name] = self.builders[name]()
        return self._built[name]


class RefusedOutcomeError(FeatureIdentityError):
    """A refusal of a finished result, whose tables show the user what went wrong."""

    def __init__(self, code: str, message: str, outcome: Outcome) -> None:
        super().__init__(code, message)
        self.outcome = outcome
        self.result: Mapping[str, object] = {}  # the Python API puts its data frames here

    def __reduce__(self) -> tuple[type[FeatureIdentityError], tuple[str, str]]:
        """Another process gets the refusal without its tables."""
        return FeatureIdentityError, (self.code, self.message)
