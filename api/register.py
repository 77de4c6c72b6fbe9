"""A register for GeoPandas users, on sqlite3. It needs no QGIS; see `docs/python.md`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.crosswalk.columns import LINEAGE
from ..core.crosswalk.from_register import crosswalk_between
from ..core.data.spreadsheet import unguarded
from ..core.data.table import Table
from ..core.data.text import as_text
from ..core.geometry.reprojector import PyprojReprojector
from ..core.register.audit import audit, require_sound
from ..core.register.cited_keys import cited_ids
from ..core.register.commits import first_commit, vintage_label
from ..core.register.history import extracted
from ..core.register.job import propose
from ..core.register.stretches import stretches
from ..core.register.trace import trace
from ..core.register.update_inputs import UpdateInputs
from ..core.register.withdrawal import withdrawal_of
from ..core.vintage.outputs.minting import IdMinter
from ..core.vintage.settings.options import DEFAULT_PATTERN, REINSTATE
from ..storage.many_commits import Batch
from ..storage.reader import StoredRegister, open_register
from ..storage.sqlite_connection import SqliteConnection
from ..storage.writer import commit_to, create_register, require_unused, withdraw_from
from .conversions import (
    Result,
    as_decisions,
    as_names,
    as_rules,
    as_settings,
    optional_table,
    refusals_with_results,
    write_rules,
)
from .dataframes import as_dataframe, as_table
from .grids import opened_grid

Label = str | int


@dataclass(frozen=True, eq=False)
class Traced:
    """An identifier's status, the live identifiers that it leads to, and its family as a frame."""

    status: str
    current_ids: list[str]
    family: Any


@dataclass(frozen=True)
class Register:
    """A register's file, from `create` or `open`. It is open only during a call.

    Each method does what the algorithm of that name does, and its arguments are that algorithm's
    parameters in lower case.
    """

    path: Path

    @classmethod
    def create(
        cls,
        path: str | PathLike[str],
        layer: Any,
        vintage: Label,
        *,
        id_field: str | None = None,
        key_field: str | Sequence[str] = (),
        id_pattern: str = DEFAULT_PATTERN,
        dataset_id: str = "layer",
        merge_records: Any = None,
        vintage_date: Label | date | None = None,
    ) -> "Register":
        """Start a register in a new `.gpkg` file. `extract` then gives the identifiers."""
        register = cls(Path(path).absolute())
        require_unused(register.path)
        minter = IdMinter(id_pattern, dataset_id, vintage_label(as_text(vintage)), True)
        fields = id_field, as_names(key_field)
        table, matches = as_table(layer, dataset_id), _merge_records(merge_records)
        commit = first_commit(
            table, minter, PyprojReprojector(), *fields, matches, as_text(vintage_date)
        )
        create_register(register.path, SqliteConnection, dataset_id, commit)
        return register

    @classmethod
    def add_vintages(
        cls,
        path: str | PathLike[str],
        layers: Mapping[Label, Any],
        *,
        id_field: str | None = None,
        key_field: str | Sequence[str] = (),
        dataset_id: str = "",
        **options: Any,
    ) -> "Register":
        """Commit the data frames in `layers`, by name, that the register at `path` lacks.

        It is made if there is none. `options` are those of `update`, and hold for every vintage.
        """
        register, frames = cls(Path(path).absolute()), list(layers.values())
        names, rules = list(map(as_text, layers)), as_rules(options.pop("rules", None))
        options |= {"current_id_field": id_field, "current_key_field": key_field}
        given = as_settings(as_table(frames[0].head(0), "") if frames else Table(()), **options)
        batch = Batch(
            register.path, SqliteConnection, PyprojReprojector(), given, rules, dataset_id
        )
        list(batch.add(names, lambda index: as_table(frames[index], names[index])))
        return register

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Register":
        """A register that QGIS or `create` made. Any other file is refused."""
        register = cls(Path(path).absolute())
        with register._opened():
            return register

    @property
    def vintages(self) -> list[str]:
        """The labels, in the order of their commits."""
        with self._opened() as history:
            return [vintage.label for vintage in history.vintages]

    @refusals_with_results()
    def update(
        self,
        current: Any,
        to_vintage: Label,
        *,
        commit: bool = False,
        decisions: Any = None,
        coverage: Any = None,
        merge_records: Any = None,
        vintage_date: Label | date | None = None,
        **options: Any,
    ) -> Result:
        """Match a delivery against the latest vintage, and store it if `commit` is true.

        `options` are those of `match_vintages`, with `on_return`. An open case makes a commit
        raise `REVIEW_PENDING`; the result of a proposal has the `REVIEW` to decide.
        """
        rules_output = options.pop("rules_output", None)
        rules = as_rules(options.pop("rules", None))
        on_return = options.get("on_return") or (rules or {}).get("on_return")
        with self._opened() as history:
            label, dated = as_text(to_vintage), as_text(vintage_date)
            inputs = UpdateInputs.of(history, label, on_return == REINSTATE, dated)
            if commit:
                require_sound(history)
        table = as_table(current, "current")
        proposal = propose(
            inputs,
            table,
            inputs.match_options(as_settings(table, **options), rules),
            PyprojReprojector(),
            as_decisions(decisions),
            optional_table(coverage, "coverage"),
            _merge_records(merge_records),
        )
        write_rules(rules_output, proposal.outcome)
        added = False
        if commit and (inputs.committed is None or proposal.open_count):
            added = commit_to(self.path, SqliteConnection, proposal.commit())
        counts = {**proposal.outcome.counts, "COMMITTED_COUNT": int(added)}
        return Result(replace(proposal.outcome, counts=counts))

    def withdraw(self, vintage: Label, reason: str) -> dict[str, int]:
        """Take back the latest commit, which `vintage` must name. Gives the counts."""
        with self._opened() as history:
            withdrawal = withdrawal_of(history, as_text(vintage), reason)
        withdraw_from(self.path, SqliteConnection, withdrawal)
        return withdrawal.counts

    def trace(self, identifier: str | int, vintage: Label | None = None) -> Traced:
        """Follow an identifier or a source's key. With `vintage`, it is a key of that vintage."""
        with self._opened() as history:
            found = trace(history, as_text(identifier), PyprojReprojector(), as_text(vintage))
        return Traced(found.status, found.current_ids, as_dataframe(found.table))

    def compose(
        self,
        from_vintage: Label | None = None,
        to_vintage: Label | None = None,
        *,
        weights: str = LINEAGE,
        weight_layer: Any = None,
        weight_field: str | None = None,
        weight_raster: Any = None,
    ) -> Any:
        """The crosswalk between two vintages, as a data frame.

        With no `from_vintage` it leads from every vintage, and with no `to_vintage` to the latest.
        """
        layer = optional_table(weight_layer, "weight_layer")
        labels = as_text(from_vintage), as_text(to_vintage)
        with self._opened() as history, opened_grid(weight_raster) as grid:
            links = crosswalk_between(
                history, *labels, weights, PyprojReprojector(), layer, weight_field, grid
            )
        return as_dataframe(links)

    def extract(self, vintage: Label | None = None) -> Any:
        """A vintage as it went in, with `stable_id`. None stands for the latest."""
        with self._opened() as history:
            return as_dataframe(extracted(history, as_text(vintage)))

    def history(self, identifier: str | int | None = None) -> Any:
        """A row for each stretch in which a feature did not change: of all, or of one id or key."""
        with self._opened() as history:
            ids = cited_ids(history, cited) if (cited := as_text(identifier)) else None
            return as_dataframe(stretches(history, ids, PyprojReprojector()))

    def audit(self) -> Any:
        """A data frame with a row for each violation. It is empty for a sound register."""
        with self._opened() as history:
            return as_dataframe(audit(history))

    def _opened(self) -> AbstractContextManager[StoredRegister]:
        return open_register(self.path, SqliteConnection)


def _merge_records(frame: Any) -> Table | None:
    return None if frame is None else unguarded(as_table(frame, "merge_records"))
