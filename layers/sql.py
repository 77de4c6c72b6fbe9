"""Running SQL through GDAL."""

from typing import Any


def query(dataset: Any, sql: str) -> list[list[Any]]:
    """The rows of a statement, if it gives any."""
    result = dataset.ExecuteSQL(sql)
    if result is None:
        return []
    try:
        return [[row.GetField(n) for n in range(row.GetFieldCount())] for row in result]
    finally:
        dataset.ReleaseResultSet(result)
