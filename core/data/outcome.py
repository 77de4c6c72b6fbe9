"""What a job gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .table import Table


@dataclass(frozen=True, eq=False)
class Outcome:
    """Counts and tables under their public names. A table is built only if it is asked for."""

    run_id: str
    counts: Mapping[str, int]
    builders: Mapping[str, Callable[[], Table]]
    _built: dict[str, Table] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, name: str) -> Table:
        if name not in self._built:
            self._built[name] = self.builders[name]()
        return self._built[name]
