"""What became of a carried case's context since the latest vintage.

The match compares such a feature in the shape that it had when its case arose. If it has changed
since then, and that is committed, it must not be `changed` again with every delivery.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from ..data.arrays import Ints, Objects
from ..data.progress import watched
from ..data.table import Column, Table
from ..geometry.reprojector import Reprojector
from ..vintage.event_names import CHANGED
from ..vintage.job import match_vintages
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.settings.options import MatchOptions
from .history import Layer
from .returning_features import Unheard


@dataclass(frozen=True, eq=False)
class CommittedContext:
    """`committed` holds those features as the latest vintage shows them."""

    committed: Layer
    current: Table
    reprojector: Reprojector
    links: dict[str, dict[str, Any]] = field(default_factory=dict)  # from `events`, by identifier

    def events(self, ids: Objects, rows: Ints, options: MatchOptions) -> list[str]:
        """`retained` or `changed`, for these identifiers, which these rows of the delivery keep."""
        shapes = self.committed.geometry.take(self.committed.rows_of(ids))
        previous = Table((Column.of(STABLE_ID, ids),), shapes)
        by_identifier = MatchOptions(
            options.from_vintage,
            options.to_vintage,
            options.crs,
            STABLE_ID.name,
            STABLE_ID.name,
            retained_ratio=options.retained_ratio,
            changed_ratio=options.changed_ratio,
            tolerance=options.tolerance,
            match_distance=options.match_distance,
            allow_offset=True,
        )
        current = replace(previous, geometry=self.current.take(rows).geometry)
        with watched(Unheard()):
            matched = match_vintages(previous, current, by_identifier, self.reprojector, "")
            self.links.update((row["successor_id"], row) for row in matched["CROSSWALK"].rows())
        return [self.links[name]["event"] if name in self.links else CHANGED for name in ids]
