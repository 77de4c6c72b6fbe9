"""All that an update needs from the register, read at once so that no lock outlasts it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..data.table import Table
from ..review.decisions import Decisions, Entry
from ..vintage.match_rules import Settings, match_options
from ..vintage.options import DEFAULT_PATTERN, MatchOptions
from .commits import conflict, vintage_label
from .history import History, Layer, Vintage, among, before, checked_layer, find_vintage, texts
from .register_columns import DECISIONS, IDENTIFIERS


@dataclass(frozen=True)
class _WithRemembered(Decisions):
    """Only a decision that was given to this run is missed when its case does not come up."""

    given: Decisions = Decisions()  # noqa: RUF009 (it is frozen)

    def warn_of_lapsed(self, case_ids: Iterable[str]) -> None:
        self.given.warn_of_lapsed(case_ids)


@dataclass(frozen=True, eq=False)
class Committed:
    """A vintage that is being offered again."""

    vintage: Vintage
    layer: Layer
    ended: dict[str, str]  # each identifier that it ended, with its survivor or ""


@dataclass(frozen=True, eq=False)
class UpdateInputs:
    """The register as it was before the vintage `label`."""

    dataset_id: str
    label: str
    previous: Vintage
    layer: Layer
    ended: dict[str, str]  # each identifier that had ended, with its survivor or ""
    remembered: dict[str, list[Entry]]  # by case
    committed: Committed | None

    @classmethod
    def of(cls, history: History, label: str) -> "UpdateInputs":
        """Read what is needed to match a delivery that is to become the vintage `label`."""
        label = vintage_label(label)
        again = find_vintage(history, label)
        previous = history.vintages[-1] if again is None else before(history, again)
        if previous is None:
            raise conflict(label, "its first")
        earlier = [v.label for v in history.vintages if v.position <= previous.position]
        committed = None
        if again is not None:
            committed = Committed(again, history.layer(again), _ended(history, [label]))
        return cls(
            history.dataset_id,
            label,
            previous,
            checked_layer(history, previous),
            _ended(history, earlier),
            _remembered(history.rows(DECISIONS, "vintage", [*earlier, label])),
            committed,
        )

    def match_options(self, given: Settings, rules: Settings | None = None) -> MatchOptions:
        """The options of this update: `given`, then `rules`, then what the register remembers."""
        report = self.previous.report
        options = match_options(self.previous.label, self.label, given, rules, report.get("rules"))
        if not given.get("id_pattern") and "id_pattern" not in (rules or {}):
            pattern = json.loads(report["parameters"]).get("ID_PATTERN", DEFAULT_PATTERN)
            options = replace(options, id_pattern=pattern)
        # The first release wrote no causes. What it committed is matched again as it was then.
        early = self.committed is not None and "open_causes" not in self.committed.vintage.report
        return replace(options, as_first_released=early)

    def decisions(self, given: Decisions) -> Decisions:
        """What is given now replaces, case by case, what was decided in earlier years."""
        anew = {entry.case_id for entry in given.entries if entry.decision}
        kept = [e for case, entries in self.remembered.items() if case not in anew for e in entries]
        return _WithRemembered(Decisions.of([*given.entries, *kept]).entries, given)

    def key_fields(
        self, current: Table, old: tuple[str, ...], new: tuple[str, ...]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A side for which no key is named has the last vintage's, or else the other side's."""
        known = self.previous.key_fields
        if not old and known and len(new) in (0, len(known)):
            old = known
        if not old and all(self.layer.table.find(name) is not None for name in new):
            old = new
        if not new and all(current.find(name) is not None for name in old):
            new = old
        return old, new

    def without(self, absorbed: Iterable[str]) -> Layer:
        rows = np.flatnonzero(~among(self.layer.ids, set(absorbed)))
        if len(rows) == len(self.layer.ids):
            return self.layer
        return replace(self.layer, table=self.layer.table.take(rows), ids=self.layer.ids[rows])


def _ended(history: History, labels: list[str]) -> dict[str, str]:
    rows = history.rows(IDENTIFIERS, "ended_in", labels)
    return dict(zip(texts(rows, "stable_id"), texts(rows, "survivor_id"), strict=True))


def _remembered(stored: Table) -> dict[str, list[Entry]]:
    """The entries of each case. Of one that was decided in several years, the latest."""
    by_year: dict[tuple[str, str], list[Entry]] = {}
    for label, *cells in zip(*(texts(stored, name) for name in stored.names), strict=True):
        by_year.setdefault((label, cells[0]), []).append(Entry(*cells))
    return {case: entries for (_, case), entries in by_year.items()}
