"""A register's connection where there is no QGIS: Python's own sqlite3."""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pyproj
import shapely

from ..core.data.arrays import objects
from ..core.data.progress import CHUNK
from ..core.data.table import Column, Field, Kind
from ..core.geometry.wkb import from_geopackage, is_empty
from .connection import SHAPE, Batches, Connection


class SqliteConnection(Connection):
    """Not for use inside QGIS: `layers/gdal_connection.py` says why."""

    def __init__(self, path: Path, write: bool) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute(f"PRAGMA query_only = {not write:d}")
        # The triggers of a GeoPackage's spatial index call these.
        self._db.create_function("ST_IsEmpty", 1, lambda blob: is_empty(_wkb(blob)))
        for index, edge in enumerate(("MinX", "MinY", "MaxX", "MaxY")):
            self._db.create_function(f"ST_{edge}", 1, partial(_edge, index))

    def values(self, statement: str) -> list[Any]:
        return [row[0] for row in self._db.execute(statement)]

    def batches(self, columns: Sequence[tuple[Field, str]], source: str) -> Batches:
        # SQLite keeps any value in any column, and an edit by hand may have left one there.
        cells = (f"CAST({sql} AS {_storage_class(field.kind)})" for field, sql in columns)
        cursor = self._db.execute(f"SELECT {', '.join(cells)} FROM {source}")  # nosec B608
        while rows := cursor.fetchmany(CHUNK):
            yield [
                Column.of(field, objects(map(_wkb, own) if field is SHAPE else own))
                for (field, _), own in zip(columns, zip(*rows, strict=True), strict=True)
            ]

    def close(self) -> None:
        self._db.close()

    @staticmethod
    def describe_crs(crs: str) -> tuple[str, str]:
        try:
            system = pyproj.CRS(crs)
            return system.name, system.to_wkt("WKT1_GDAL")
        except pyproj.exceptions.CRSError:
            return "", ""


def _storage_class(kind: Kind) -> str:
    if kind.dtype is object:
        return "BLOB" if kind is Kind.BINARY else "TEXT"
    return "REAL" if kind is Kind.REAL else "INTEGER"


def _wkb(blob: bytes | None) -> bytes | None:
    return from_geopackage(blob and blob[3:])


def _edge(index: int, blob: bytes) -> float:
    return _bounds(blob)[index]


@lru_cache(maxsize=1)  # a trigger asks for the four edges of one shape in turn
def _bounds(blob: bytes) -> list[float]:
    return shapely.bounds(shapely.from_wkb(_wkb(blob))).tolist()
