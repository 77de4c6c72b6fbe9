"""Running SQL on a file through GDAL, and on a server through QGIS."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qgis.core import QgsProviderRegistry

from .location import Location


@contextmanager
def result_of(dataset: Any, sql: str, dialect: str = "") -> Iterator[Any]:
    """A statement's rows as a GDAL layer, or None if it gives none."""
    result = dataset.ExecuteSQL(sql, dialect=dialect)
    try:
        yield result
    finally:
        if result is not None:
            dataset.ReleaseResultSet(result)


def query(dataset: Any, sql: str) -> list[list[Any]]:
    """The rows of a statement, if it gives any."""
    with result_of(dataset, sql) as result:
        return [[row.GetField(n) for n in range(row.GetFieldCount())] for row in result or ()]


def database(location: Location) -> Any:
    """QGIS's connection to the server that holds a table."""
    metadata = QgsProviderRegistry.instance().providerMetadata(location.provider)
    return metadata.createConnection(location.address, {})
