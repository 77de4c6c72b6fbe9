"""All that an update needs from the register, read at once so that no lock outlasts it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from ..data.errors import FeatureIdentityError
from ..data.progress import note, warn
from ..data.table import Column, Table
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions, Entry
from ..vintage.event_names import RETIRED
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.settings.options import KEY, MatchOptions
from ..vintage.settings.renamed_fields import with_renames_applied
from ..vintage.settings.rules import Settings, match_options, stored_options
from .carried_cases import CarriedCases, same_settings
from .columns import DECISIONS, LINKS
from .commits import conflict, require_in_order, vintage_label
from .dates import vintage_date
from .earlier_features import last_features
from .history import (
    History,
    Layer,
    Vintage,
    before,
    endings,
    find_vintage,
    said_of_edits,
    up_to,
    withdrawn_ids,
)
from .row_content import was_reviewed_without
from .stored_links import step


@dataclass(frozen=True)
class _WithRemembered(Decisions):
    """Only a decision that was given to this run is missed when its case does not come up."""

    given: Decisions = Decisions()  # noqa: RUF009 (it is frozen)

    def mapped(self, function: Callable[[Entry], Entry | None]) -> Decisions:
        return _WithRemembered(super().mapped(function).entries, self.given.mapped(function))

    @property
    def given_entries(self) -> tuple[Entry, ...]:
        return self.given.entries

    @property
    def given_rows(self) -> tuple[Entry, ...]:
        return self.given.given_rows


@dataclass(frozen=True, eq=False)
class Committed:
    """A vintage that is being offered again."""

    vintage: Vintage
    layer: Layer
    ended: dict[str, str]  # each identifier that it ended, with its survivor or ""
    crosswalk: Table


@dataclass(frozen=True, eq=False)
class UpdateInputs:
    """The register as it was before the vintage `label`."""

    dataset_id: str
    label: str
    previous: Vintage
    layer: Layer
    is_edited: bool  # whether `layer` is no longer as it was committed
    carried: CarriedCases
    ended: dict[str, str]  # each identifier that had ended, with its survivor or ""
    ended_in: dict[str, str]  # and with the label of the vintage in which it did
    withdrawn: dict[str, bool]  # each that a withdrawn commit issued, and whether it was minted
    withdrawal_count: int
    retired: list[Layer]  # the features that may return, as they last were
    remembered: dict[str, list[Entry]]  # by case
    committed: Committed | None
    date: str | None  # of the vintage `label`
    id_fields: tuple[str, ...]  # in which the source has brought its own identifiers

    @classmethod
    def of(
        cls, history: History, label: str, with_retired: bool = False, date: str = ""
    ) -> "UpdateInputs":
        """Read what is needed to match a delivery that is to become the vintage `label`.

        Retired features are read only `with_retired`, which `ON_RETURN=reinstate` needs. Without
        a `date`, the label's is used.
        """
        label = vintage_label(label)
        again = find_vintage(history, label)
        previous = history.vintages[-1] if again is None else before(history, again)
        if previous is None:
            raise conflict(label, "its first")
        earlier, committed = up_to(history, previous), None
        dated = vintage_date(label, date)
        if again is None:
            require_in_order(earlier, label, dated)
        else:
            ended_then = _survivors(endings(history, [again]))
            committed = Committed(again, history.layer(again), ended_then, step(history, again))
        ended = endings(history, earlier)
        withdrawals = history.withdrawal_count if again is None else again.withdrawal_count
        decisions = history.rows(DECISIONS, "vintage", [*(each.label for each in earlier), label])
        layer = history.layer(previous)
        if is_edited := layer.seal() != previous.layer_seal:
            warn(said_of_edits(previous))
        return cls(
            history.dataset_id,
            label,
            previous,
            layer,
            is_edited,
            CarriedCases.of(history, previous),
            _survivors(ended),
            {row["stable_id"]: row["ended_in"] for row in ended},
            withdrawn_ids(history, withdrawals),
            withdrawals,
            _may_return(history, ended, previous) if with_retired else [],
            _remembered(decisions),
            committed,
            dated,
            _id_fields([again] if again else [previous, earlier[0]]),
        )

    def match_options(self, given: Settings, rules: Settings | None = None) -> MatchOptions:
        """The options of this update: `given`, then `rules`, then what the register remembers."""
        stored = stored_options(self.previous.report)
        return match_options(self.previous.label, self.label, given, rules, stored)

    def decisions(self, given: Decisions) -> Decisions:
        """What is given now replaces, case by case, what was decided in earlier years."""
        anew = {entry.case_id for entry in given.entries if entry.decision}
        kept = [e for case, entries in self.remembered.items() if case not in anew for e in entries]
        return _WithRemembered(Decisions.of([*given.entries, *kept]).entries, given)

    def asks_the_same(self, options: MatchOptions, decisions: Decisions) -> bool:
        """Whether this repeats a commit, with no setting or decision that the commit lacked."""
        if self.committed is None:
            return False
        known = {replace(e, decided_at="") for entries in self.remembered.values() for e in entries}
        is_known = all(replace(e, decided_at="") in known for e in decisions.entries if e.decision)
        return is_known and same_settings(stored_options(self.committed.vintage.report), options)

    def for_delivery(
        self, options: MatchOptions, current: Table, decisions: Decisions, reprojector: Reprojector
    ) -> MatchOptions:
        """With the register's labels and identifiers, and a key on each side where there is one.

        A side for which no key is named has the last vintage's, or else the other side's. A key
        that was only found in the last vintage must prove itself again, if pairs are enough.
        """
        if options.keep_fields:
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                "A register stores each delivery as it came, so it takes no keep_fields. Keep your "
                "own columns in a related table, and update that with rekeytable.",
            )
        options = with_renames_applied(options, self.layer.table, current)
        id_field = options.current_id_field
        if not id_field and (usual := self._usual_ids(options, current)) is not None:
            if was_reviewed_without(usual, current, decisions, reprojector):
                note(f"The decisions were made without {usual.name} as the identifier.")
            else:
                note(f"{usual.name} holds the identifiers, as it did before.")
                id_field = usual.name
        old, new = options.previous_key_fields, options.current_key_fields
        known, worked_out = self.previous.key_fields, options.worked_out
        if known and not old and not new and not stored_options(self.previous.report).is_key_found:
            worked_out = tuple(name for name in worked_out if name != KEY)
        if not old and known and len(new) in (0, len(known)):
            old = known
        if not old and all(self.layer.table.find(name) is not None for name in new):
            old = new
        if not new and all(current.find(name) is not None for name in old):
            new = old
        options = replace(
            options,
            from_vintage=self.previous.label,
            to_vintage=self.label,
            previous_id_field=STABLE_ID.name,
            current_id_field=id_field,
            previous_key_fields=old,
            current_key_fields=new,
            worked_out=worked_out,
        )
        return with_renames_applied(options, self.layer.table, current)

    def _usual_ids(self, options: MatchOptions, current: Table) -> Column | None:
        """The field of the delivery in which earlier ones brought their identifiers, if any.

        Naming it as the key demotes it for good.
        """
        renamed = dict(options.renamed_fields)
        for name in self.id_fields:
            own = current.find(renamed.get(name, name))
            if own is None or (self.committed is None and self._was_given_up(name)):
                continue
            is_named = any(current.find(key) is own for key in options.current_key_fields)
            if is_named and own.name not in self.previous.key_fields:
                continue
            return own
        return None

    def _was_given_up(self, name: str) -> bool:
        """Whether the last vintage had this field as a mere key, or has other identifiers."""
        column, ids = self.layer.table.find(name), self.layer.ids
        if column is None or name in _id_fields([self.previous]):
            return False
        both = ~column.text.blank & ids.astype(bool)
        is_key = any(self.layer.table.find(key) is column for key in self.previous.key_fields)
        return is_key or bool((column.text.values(both) != ids[both]).any())


def _id_fields(vintages: Sequence[Vintage]) -> tuple[str, ...]:
    settings = (json.loads(vintage.report["parameters"]) for vintage in vintages)
    return tuple(filter(None, (s.get("CURRENT_ID_FIELD") or s.get("ID_FIELD") for s in settings)))


def _survivors(ended: list[dict[str, Any]]) -> dict[str, str]:
    return {row["stable_id"]: row["survivor_id"] or "" for row in ended}


def _may_return(history: History, ended: list[dict[str, Any]], previous: Vintage) -> list[Layer]:
    """Those that simply went. One that was split, merged or absorbed lives on in others."""
    ends = {(row["stable_id"], row["ended_in"]) for row in ended}
    links = history.rows(LINKS, "event", [RETIRED]).rows()
    ids = [
        row["predecessor_id"] for row in links if (row["predecessor_id"], row["to_vintage"]) in ends
    ]
    return last_features(history, ids, previous)


def _remembered(stored: Table) -> dict[str, list[Entry]]:
    """The entries of each case. Of one that was decided in several years, the latest."""
    by_year: dict[tuple[str, str], list[Entry]] = {}
    for row in stored.rows():
        entry = Entry(**{field.name: row[field.name] or "" for field in fields(Entry)})
        by_year.setdefault((row["vintage"], entry.case_id), []).append(entry)
    return {case: entries for (_, case), entries in by_year.items()}
