"""Triggers that note any edit to the register's own tables.

Replaying the whole history before each commit would take longer every night. While the triggers
are in place and have noted nothing, the tables are as the last commit left them.
"""

from collections.abc import Mapping

from ..core.register.columns import PUBLICATIONS
from .connection import Connection
from .schema import FORMAT, TABLES

_NOTE = f"UPDATE {FORMAT.name} SET edited = 1 WHERE edited = 0"  # nosec B608
TRIGGERS = {
    name: f"CREATE TRIGGER {name} AFTER {event} ON {table.name} BEGIN {_NOTE}; END"
    for table in TABLES
    if table not in (FORMAT, PUBLICATIONS)
    for event in ("INSERT", "UPDATE", "DELETE")
    for name in [f"{table.name}_{event.lower()}_noted"]
}


def is_unedited(db: Connection) -> bool:
    """Whether nothing was edited since `mark_unedited`. The register must have today's format."""
    return not _missing(db) and db.values(f"SELECT edited FROM {FORMAT.name}") == [0]  # nosec B608


def mark_unedited(db: Connection) -> None:
    """Call this last in a transaction that leaves the register sound."""
    for name, statement in _missing(db).items():
        db.execute(f"DROP TRIGGER IF EXISTS {name}")
        db.execute(statement)
    db.execute(f"UPDATE {FORMAT.name} SET edited = 0")  # nosec B608


def _missing(db: Connection) -> Mapping[str, str]:
    """A table that was replaced has lost its triggers."""
    found = set(db.values("SELECT sql FROM sqlite_master WHERE type = 'trigger'"))
    return {name: statement for name, statement in TRIGGERS.items() if statement not in found}
