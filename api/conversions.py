"""Between what a caller of the API gives and gets, and the engine's own values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.data.outcome import Outcome, RefusedOutcomeError
from ..core.data.spreadsheet import unguarded
from ..core.data.table import Table
from ..core.review.decisions import Decisions
from ..core.rules.rule_values import parse_votes
from ..core.vintage.settings.renamed_fields import parse_renames
from ..core.vintage.settings.rules import Settings, parse_rules, rules_text, stored_options
from .dataframes import as_dataframe, as_table


class Result(Mapping[str, Any]):
    """The outputs as data frames, under the names that the algorithms give them."""

    def __init__(self, outcome: Outcome) -> None:
        self.run_id = outcome.run_id
        self.counts = dict(outcome.counts)
        self._outcome = outcome
        self._frames: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._frames:
            self._frames[name] = as_dataframe(self._outcome[name])
        return self._frames[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outcome.builders)

    def __len__(self) -> int:
        return len(self._outcome.builders)


@contextmanager
def refusals_with_results() -> Iterator[None]:
    """Give a refusal that keeps its outputs, such as `MASS_RETIREMENT`, a `result`."""
    try:
        yield
    except RefusedOutcomeError as refusal:
        refusal.result = Result(refusal.outcome)
        raise


def as_names(fields: str | Sequence[str] | None) -> tuple[str, ...]:
    """The fields of an argument that takes one name, several, or None."""
    return (fields,) if isinstance(fields, str) else tuple(() if fields is None else fields)


def optional_table(frame: Any, name: str) -> Table | None:
    """The table of a data frame that may be None."""
    return None if frame is None else as_table(frame, name)


def as_crosswalk(given: Any) -> Table:
    """From a data frame, or from a result that has one."""
    return as_table(given["CROSSWALK"] if isinstance(given, Result) else given, "crosswalk")


def as_decisions(frame: Any) -> Decisions:
    """Those in an edited `REVIEW`. None has none."""
    return Decisions() if frame is None else Decisions.read(unguarded(as_table(frame, "decisions")))


def as_rules(path: str | PathLike[str] | None) -> Settings | None:
    """The settings in a rules file, or None without one."""
    return None if path is None else parse_rules(Path(path).read_bytes())


def as_settings(current: Table, **given: Any) -> Settings:
    """The keyword arguments of a match, each in the form that a rules file is read into."""
    for name in ("previous_key_field", "current_key_field", "compare_fields", "keep_fields"):
        given[name] = as_names(given.get(name))
    given["renamed_fields"] = parse_renames(given.get("renamed_fields"))
    given["match_fields"] = parse_votes(given.get("match_fields"), current.names, "MATCH_FIELDS")
    return given


def write_rules(path: str | PathLike[str] | None, outcome: Outcome) -> None:
    """Save the settings that a match ran with, if there is a path."""
    if path is not None:
        Path(path).write_text(
            rules_text(stored_options(*outcome["REPORT"].rows())), encoding="utf-8"
        )
