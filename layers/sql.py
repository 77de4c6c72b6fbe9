"""SQL through GDAL, which takes no bound values, so names and texts must be quoted."""

from typing import Any


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def query(dataset: Any, sql: str) -> list[list[Any]]:
    """The rows of a statement, if it gives any."""
    result = dataset.ExecuteSQL(sql)
    if result is None:
        return []
    try:
        return [[row.GetField(n) for n in range(row.GetFieldCount())] for row in result]
    finally:
        dataset.ReleaseResultSet(result)
