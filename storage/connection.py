"""What the register's SQL needs of a database, and the refusals that its faults become."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from os import W_OK, access
from pathlib import Path
from typing import Any

import numpy as np

from ..core.data.errors import FeatureIdentityError
from ..core.data.progress import checkpoint
from ..core.data.table import Column, Field, Kind, Table

PATIENCE_MS = 10_000  # how long to wait for another program's lock
SHAPE = Field("geom", Kind.BINARY)  # `select` reads it as the WKB inside a GeoPackage geometry
Batches = Generator[list[Column], None, None]
_FAULTS = (RuntimeError, OSError, sqlite3.Error)


class Connection(ABC):
    """One open GeoPackage. A fault raises `RuntimeError` or `sqlite3.Error`, in SQLite's words."""

    @abstractmethod
    def __init__(self, path: Path, write: bool) -> None:
        """Open a file that exists."""

    @abstractmethod
    def values(self, statement: str) -> list[Any]:
        """Run a statement, and give the first column of its result, which must be small."""

    @abstractmethod
    def batches(self, columns: Sequence[tuple[Field, str]], source: str) -> Batches:
        """The rows that `select` asks for, some thousands at a time."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the file at once, whoever still refers to this object."""

    @staticmethod
    @abstractmethod
    def describe_crs(crs: str) -> tuple[str, str]:
        """The name and the WKT 1 of a CRS given as a code or WKT. Either is "" if it has none."""

    def execute(self, statement: str) -> None:
        """Run a statement that has no result."""
        self.values(statement)

    def select(self, columns: Sequence[tuple[Field, str]], source: str) -> Table:
        """A column for each field, read from its SQL column. `source` is all that follows FROM."""
        parts = [[Column.filled(field, None, 0) for field, _ in columns]]
        with closing(self.batches(columns, source)) as batches:
            for batch in batches:
                parts.append(batch)
                checkpoint()
        return end_to_end(parts)

    def insert(self, table: str, **values: str | int | bytes | None) -> None:
        """Add one row, given by column name."""
        cells = ", ".join(map(literal, values.values()))
        self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({cells})")  # nosec B608


def end_to_end(batches: Sequence[Sequence[Column]]) -> Table:
    """The rows of several batches that have the same columns."""
    return Table(tuple(map(_joined, zip(*batches, strict=True))))


def _joined(parts: Sequence[Column]) -> Column:
    values, null = zip(*((part.values, part.null) for part in parts), strict=True)
    return Column(parts[0].field, np.concatenate(values), np.concatenate(null))


def literal(value: str | int | bytes | None) -> str:
    """A value as SQL."""
    if isinstance(value, str):
        # GDAL looks into a statement for words of its own, so users' text is not written out.
        return f"CAST({literal(value.encode())} AS TEXT)"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else f"{value:d}"


def quoted(name: str) -> str:
    """The name of a table or column as SQL."""
    return '"{}"'.format(name.replace('"', '""'))


def free_name(wanted: str, names: list[str]) -> str:
    """`wanted`, numbered if `names` has it in any letter case, as a database compares names."""
    taken = {name.casefold() for name in names}
    numbered = (f"{wanted}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in (wanted, *numbered) if name.casefold() not in taken)


@contextmanager
def connected(path: Path, driver: type[Connection], write: bool = False) -> Iterator[Connection]:
    """Open a file with `driver`. Whatever is not committed when the block ends is rolled back."""
    if not path.is_file():
        raise not_a_register(path, "does not exist")
    # After a crash only a connection that may write can roll the unfinished commit back.
    write = write or (Path(f"{path}-journal").exists() and access(path, W_OK))
    with faults_explained(path), closing(driver(path, write)) as db:
        db.execute(f"PRAGMA busy_timeout = {PATIENCE_MS}")
        try:
            yield db
        except BaseException:
            with suppress(*_FAULTS):  # there may be no transaction
                db.execute("ROLLBACK TRANSACTION")
            raise


def not_a_register(path: Path, why: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "REGISTER_INVALID",
        f'"{path.name}" {why}. Give a file that "Create register" made. Nothing was changed.',
    )


def damaged(path: Path, why: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "REGISTER_DAMAGED",
        f'The register "{path.name}" is damaged: {why}. Restore it from a backup.',
    )


@contextmanager
def faults_explained(path: Path) -> Iterator[None]:
    """Turn a fault of the database or the disk into a refusal that names the register."""
    try:
        yield
    except _FAULTS as fault:
        # GDAL repeats the whole statement before SQLite's own words.
        said = getattr(fault, "strerror", None) or str(fault).rpartition("): ")[2]
        said = said.strip().rstrip(".")[-200:]
        if "locked" in said:
            raise FeatureIdentityError(
                "REGISTER_BUSY",
                f'Another program is using "{path.name}". Nothing was changed. Let it finish, save '
                "or discard any edits to the register's layers, and run again.",
            ) from None
        if "not recognized" in said or "not a database" in said:
            raise not_a_register(path, "is no GeoPackage") from None
        if "malformed" in said or "no such" in said:
            raise damaged(path, said) from None
        raise FeatureIdentityError(
            "REGISTER_UNAVAILABLE",
            f'"{path.name}" could not be read or written: {said}. It is as it was. Check that its '
            "disk and the temporary folder have space, and that you may write there.",
        ) from None
