"""Reading one vintage after another, by what differs between them."""

from collections.abc import Sequence

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.table import Field, Kind, Table
from .connection import Connection, end_to_end
from .schema import shown_in

_FID = (Field("fid", Kind.BIG_INTEGER), "v.fid")


def version_numbers(db: Connection, condition: str) -> Ints:
    """The `fid` of each row of `versions v` that meets the condition, in order."""
    return db.select([_FID], f"versions v WHERE {condition} ORDER BY v.fid").columns[0].values


class ShownVersions:
    """Columns, as for `Connection.select`, of the rows of `versions v` that a vintage shows.

    Rows that the vintage read last shares are not fetched again, which saves two thirds of an
    audit of ten vintages. The register must not change meanwhile.
    """

    def __init__(self, db: Connection, columns: Sequence[tuple[Field, str]], source: str) -> None:
        self._db, self.columns, self.source = db, columns, source
        self._last: tuple[int, Table] | None = None

    def read(self, position: int) -> Table:
        """The rows of the vintage at this position, in the order of `versions`."""
        now = shown_in(position)
        if self._last is None:
            rows = self._select(now)
        else:
            before, (_, rows), self._last = shown_in(self._last[0]), self._last, None
            gone = version_numbers(self._db, f"{before} AND NOT ({now})")
            rows = rows.take(~np.isin(rows.columns[0].values, gone))
            rows = end_to_end([rows.columns, self._select(f"{now} AND NOT ({before})").columns])
            if np.any(np.diff(numbers := rows.columns[0].values) < 0):
                rows = rows.take(np.argsort(numbers))
        self._last = position, rows
        return Table(rows.columns[1:])

    def _select(self, condition: str) -> Table:
        source = f"{self.source} WHERE {condition} ORDER BY v.fid"
        return self._db.select([_FID, *self.columns], source)
