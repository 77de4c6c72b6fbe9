"""The parameters that the register's algorithms share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingParameterFile

from ...core.data.table import Table
from ..common.base import Algorithm, tr
from ..common.run import Run
from .plain import add_table

if TYPE_CHECKING:
    from ...storage.reader import StoredRegister

FILES = tr("GeoPackage files (*.gpkg)")


def add_register(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterFile("REGISTER", tr("Register"), fileFilter=FILES),
        tr('The GeoPackage that "Create register" made.'),
    )


def register_path(run: Run) -> Path:
    return run.path("REGISTER") or Path()


def opened(run: Run) -> "AbstractContextManager[StoredRegister]":
    """The run's `REGISTER`, to read in a `with` block."""
    from ...layers.gdal_connection import GdalConnection
    from ...storage.reader import open_register

    return open_register(register_path(run), GdalConnection)


def add_merge_records(algorithm: Algorithm, id_field: str) -> None:
    add_table(
        algorithm,
        "MERGE_RECORDS",
        tr("Merge records of the deduplication"),
        tr(
            "The MATCHES of the run that deduplicated this delivery, so that an absorbed "
            "identifier traces to its survivor. Its survivor_id and absorbed_id must hold the "
            "register's identifiers, not the source's own codes: the last survivor step of the "
            "rule must be the field named as {field}. A record whose survivor is neither live nor "
            "in the delivery is refused."
        ).format(field=id_field),
        optional=True,
    )


def given_table(run: Run, name: str) -> Table | None:
    return run.audit_table(name) if run.has(name) else None
