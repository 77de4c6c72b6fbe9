"""Committing many deliveries, one after another. Each is a transaction of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.data.errors import FeatureIdentityError
from ..core.data.progress import phase
from ..core.data.table import Table
from ..core.geometry.reprojector import Reprojector
from ..core.register.audit import require_sound
from ..core.register.commits import first_commit
from ..core.register.deliveries import dataset_name, in_order, require_appendable
from ..core.register.history import Commit, Vintage, find_vintage
from ..core.register.job import propose, require_same_delivery
from ..core.register.update_inputs import UpdateInputs
from ..core.vintage.outputs.minting import IdMinter
from ..core.vintage.settings.options import DEFAULT_PATTERN, REINSTATE, REORGANIZE
from ..core.vintage.settings.rules import Settings
from .connection import Connection
from .reader import open_register
from .writer import commit_to, create_register, require_unused

# Nobody reviews the cases of ten years ago.
_UNATTENDED = {"on_open_cases": REORGANIZE, "on_return": REINSTATE}


@dataclass(frozen=True)
class Batch:
    """The job of `addvintages`. `given` and `rules` are as for a match, and hold for every one."""

    path: Path
    driver: type[Connection]
    reprojector: Reprojector
    given: Settings
    rules: Settings | None = None
    dataset_id: str = ""
    allow_filter: bool = False

    def add(self, names: Sequence[str], read: Callable[[int], Table]) -> Iterator[Vintage]:
        """Commit the layers with these names that the register lacks, and yield each vintage.

        `read` gives the layer at an index of `names`. The register is made if there is none.
        """
        deliveries = in_order(names)
        if not deliveries:
            raise FeatureIdentityError("PARAMETER_INVALID", "LAYERS is empty. Give the deliveries.")
        if self.path.is_file() and not self.path.stat().st_size:
            self.path.unlink()  # a run was killed just as it claimed the name
        if self.path.exists():
            with open_register(self.path, self.driver) as register:
                require_sound(register)
                require_appendable(register.vintages, [label for _, label in deliveries])
        else:
            require_unused(self.path)
        for index, label in deliveries:
            try:
                with phase(1 / len(deliveries), f'Vintage "{label}"'):
                    added = self._add(names[index], label, read(index))
            except FeatureIdentityError as error:
                raise FeatureIdentityError(
                    error.code,
                    f'The layer "{names[index]}" was not added. {error.message} Any vintages '
                    "before it are committed: run the same again to go on from here.",
                ) from None
            if added:
                yield added.vintage

    def _add(self, name: str, label: str, table: Table) -> Commit | None:
        if not self.path.exists():
            return self._start(
                self.dataset_id or dataset_name(name) or self.path.stem, label, table
            )
        unattended = {key: self._setting(key) or word for key, word in _UNATTENDED.items()}
        with phase(0.1), open_register(self.path, self.driver) as register:
            if known := find_vintage(register, label):
                require_same_delivery(known, register.layer(known), table, self.reprojector)
                return None
            inputs = UpdateInputs.of(register, label, unattended["on_return"] == REINSTATE)
        options = inputs.match_options(self.given | unattended, self.rules)
        with phase(0.5):
            proposal = propose(inputs, table, options, self.reprojector)
        with phase(0.3):
            commit = proposal.commit(self.allow_filter)
            return commit if commit_to(self.path, self.driver, commit) else None

    def _start(self, dataset_id: str, label: str, table: Table) -> Commit:
        minter = IdMinter(self._setting("id_pattern") or DEFAULT_PATTERN, dataset_id, label, True)
        id_field, key = self._setting("current_id_field"), self._setting("current_key_field")
        with phase(0.4):
            commit = first_commit(table, minter, self.reprojector, id_field, tuple(key or ()))
        with phase(0.5):
            create_register(self.path, self.driver, dataset_id, commit)
        return commit

    def _setting(self, key: str) -> Any:
        return self.given.get(key) or (self.rules or {}).get(key)
