"""A commit's rows in a private SQLite file, from which the register takes them in bulk.

Nothing else has this file open while Python's sqlite3 writes it.
"""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ..core.data.progress import chunks
from ..core.data.table import Column, Field, Kind, Table
from ..core.data.text import apply
from ..core.geometry import wkb as wkb_format
from ..core.register.columns import StoredTable
from ..core.register.history import Commit
from ..core.vintage.outputs.columns import STABLE_ID
from .schema import definitions, stored_columns

_FOUND = (Field("shape", Kind.BIG_INTEGER), Field("attributes", Kind.BIG_INTEGER))


@contextmanager
def bulk_insert_file(
    rows: Mapping[StoredTable, Table], commit: Commit | None = None
) -> Iterator[Path]:
    """The file, with a table `new_<name>` for each of `rows`.

    Its table `delivery` has the commit's new and changed features, with their `row` from 1.
    """
    with tempfile.TemporaryDirectory(prefix="feature-identity-", ignore_cleanup_errors=True) as tmp:
        path = Path(tmp, "commit.sqlite")
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("PRAGMA synchronous = OFF")
            if commit is not None:
                _delivery(db, commit)
            for stored, table in rows.items():
                _table(db, f"new_{stored.name}", table.columns)
            db.commit()
        yield path


def _delivery(db: sqlite3.Connection, commit: Commit) -> None:
    rows = np.flatnonzero(commit.unchanged < 0)
    layer = commit.layer.take(rows)
    table, wkb = layer.table, layer.geometry.wkb
    stored = stored_columns(tuple(column.field for column in table.columns))
    delivery = [
        Column.of(Field("row", Kind.BIG_INTEGER), rows + 1),
        Column.of(STABLE_ID, layer.ids),
        Column.of(Field("wkb", Kind.BINARY), wkb),
        Column.of(Field("empty", Kind.BOOLEAN), apply(wkb_format.is_empty, wkb)),
        *(Column(f, table.columns[i].values, table.columns[i].null) for i, f in stored.items()),
    ]
    _table(db, "delivery", delivery, 1.0)
    _table(db, "found", [Column.filled(field, None, 0) for field in _FOUND])
    db.execute("CREATE INDEX found_shape ON found (shape)")


def _table(db: sqlite3.Connection, name: str, columns: Sequence[Column], share: float = 0) -> None:
    """Its rows are numbered from 1, in `place`."""
    fields = definitions([column.field for column in columns])
    db.execute(f"CREATE TABLE {name} (place INTEGER PRIMARY KEY, {', '.join(fields)})")
    statement = f"INSERT INTO {name} VALUES (NULL{', ?' * len(columns)})"  # nosec B608
    for rows in chunks(len(columns[0]), share=share):
        cells = (column.take(rows).tolist() for column in columns)
        db.executemany(statement, zip(*cells, strict=True))
