"""SQL on a register, always through GDAL.

Python's own sqlite3 may be a second copy of the library. Two copies in one process do not see
each other's locks, and can corrupt a file that QGIS has open.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from osgeo import gdal

from ..core.data.errors import FeatureIdentityError
from ..core.data.table import Field, Table
from ..storage.sql_values import cells_of, fetched
from .message_capture import capture_messages

PATIENCE_MS = 10_000  # how long to wait for another program's lock


def literal(value: str | int | bytes | None) -> str:
    if isinstance(value, str):
        # GDAL looks into a statement for words of its own, so users' text is not written out.
        return f"CAST({literal(value.encode())} AS TEXT)"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else f"{value:d}"


class Connection:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def execute(self, statement: str) -> None:
        self.values(statement)

    def values(self, statement: str) -> list[Any]:
        """The first column of a small result."""
        with self._result(statement) as result:
            return [feature.GetField(0) for feature in result or ()]

    def insert(self, table: str, **values: str | int | bytes | None) -> None:
        cells = ", ".join(map(literal, values.values()))
        self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({cells})")  # nosec B608

    def select(self, columns: Sequence[tuple[Field, str]], source: str) -> Table:
        """Each field from its SQL column. `source` is all that follows FROM."""
        cells = (f"{cells_of(field, sql)} AS v{i}" for i, (field, sql) in enumerate(columns))
        with self._result(f"SELECT {', '.join(cells)} FROM {source}") as result:  # nosec B608
            return fetched(result, [field for field, _ in columns])

    def close(self) -> None:
        with capture_messages():
            self._dataset = None

    @contextmanager
    def _result(self, statement: str) -> Iterator[Any]:
        with capture_messages() as heard:
            result = self._dataset.ExecuteSQL(statement)
            try:
                yield result
            finally:
                if result is not None:
                    self._dataset.ReleaseResultSet(result)
        if heard.failures:
            raise RuntimeError(heard.failures[0])


@contextmanager
def connected(path: Path, write: bool = False) -> Iterator[Connection]:
    """Whatever is not committed when the block ends is rolled back by closing the file."""
    with faults_explained(path):
        connection = Connection(_open(path, write))
        try:
            connection.execute(f"PRAGMA busy_timeout = {PATIENCE_MS}")
            yield connection
        finally:
            connection.close()


def _open(path: Path, write: bool) -> Any:
    if not path.is_file():
        raise not_a_register(path, "does not exist")
    # After a crash only a connection that may write can roll the unfinished commit back.
    write = write or (Path(f"{path}-journal").exists() and os.access(path, os.W_OK))
    with capture_messages():
        return gdal.OpenEx(str(path), gdal.OF_VECTOR | (gdal.OF_UPDATE if write else 0), ["GPKG"])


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
    try:
        yield
    except (RuntimeError, OSError) as fault:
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
