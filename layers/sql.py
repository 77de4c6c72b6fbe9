"""Running SQL on a file through GDAL, and on a server through QGIS."""

from typing import Any

from qgis.core import QgsProviderRegistry

from .location import Location


def query(dataset: Any, sql: str) -> list[list[Any]]:
    """The rows of a statement, if it gives any."""
    result = dataset.ExecuteSQL(sql)
    if result is None:
        return []
    try:
        return [[row.GetField(n) for n in range(row.GetFieldCount())] for row in result]
    finally:
        dataset.ReleaseResultSet(result)


def database(location: Location) -> Any:
    """QGIS's connection to the server that holds a table."""
    metadata = QgsProviderRegistry.instance().providerMetadata(location.provider)
    return metadata.createConnection(location.address, {})
