"""Reading one vintage after another, by what differs between them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.data.table import Field, Kind, Table
from .connection import Connection, end_to_end
from .schema import shown_in

_NEVER = 2**31 - 1
# As in `shown_in`, a version does not end if an edit left text there, which sorts after numbers.
_LAST = (Field("last", Kind.BIG_INTEGER), f"ifnull(min(v.last_vintage, {_NEVER}), {_NEVER})")
_FID = (Field("fid", Kind.BIG_INTEGER), "v.fid")


class ShownVersions:
    """Columns, as for `Connection.select`, of the rows of `versions v` that a vintage shows.

    Rows that a vintage shares with an earlier one that was read last are not fetched again, which
    saves half of an audit of ten vintages. The register must not change meanwhile.
    """

    def __init__(self, db: Connection, columns: Sequence[tuple[Field, str]], source: str) -> None:
        self._db, self.columns, self.source = db, columns, source
        self._last: tuple[int, Table] | None = None

    def read(self, position: int) -> Table:
        """The rows of the vintage at this position, in the order of `versions`."""
        last, self._last = self._last, None
        if last is None or last[0] > position:
            rows = self._select(shown_in(position))
        else:
            before, rows = last
            del last  # so that the rows that ended are freed before the new ones are read
            rows = rows.take(rows.columns[1].values >= position)
            new = self._select(f"{shown_in(position)} AND {self._begun(before, position)}")
            rows = end_to_end([rows.columns, new.columns])
            if np.any(np.diff(numbers := rows.columns[0].values) < 0):
                rows = rows.take(np.argsort(numbers))
        self._last = position, rows
        return Table(rows.columns[2:])

    def _select(self, condition: str) -> Table:
        source = f"{self.source} WHERE {condition} ORDER BY v.fid"
        return self._db.select([_FID, _LAST, *self.columns], source)

    def _begun(self, after: int, until: int) -> str:
        """The condition for versions that began in between. Their `fid`s spare SQLite a scan."""
        first, lowest, highest = (column.values for column in self._stretches.columns)
        if not (between := (first > after) & (first <= until)).any():
            return "0"
        numbers = f"{lowest[between].min()} AND {highest[between].max()}"
        return f"v.first_vintage > {after:d} AND v.fid BETWEEN {numbers}"

    @cached_property
    def _stretches(self) -> Table:
        """For each `first_vintage`, the lowest and the highest `fid` that has it."""
        return self._db.select(
            [(Field("first", Kind.REAL), "first"), (_FID[0], "lowest"), (_FID[0], "highest")],
            "(SELECT first_vintage + 0.0 AS first, min(fid) AS lowest, max(fid) AS highest "
            "FROM versions WHERE first_vintage > 1 GROUP BY first_vintage)",
        )
