"""The parameters that the register's algorithms share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import (
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterString,
    QgsProcessingUtils,
)

from ...core.data.progress import warn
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
        tr('The GeoPackage that "Create register" or "Add vintages" made.'),
    )


def register_path(run: Run) -> Path:
    return run.path("REGISTER") or Path()


def new_register_path(run: Run) -> Path:
    """`REGISTER`, where it is a destination."""
    path = Path(run.algorithm.parameterAsFileOutput(run.parameters, "REGISTER", run.context))
    if path.is_relative_to(QgsProcessingUtils.tempFolder()):
        warn("REGISTER is a temporary file, which QGIS deletes on exit. Copy it to keep it.")
    return path


def add_vintage_date(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterString("VINTAGE_DATE", tr("Date of the vintage"), optional=True),
        tr(
            "A year, a month or a day: 2024, 2024-03 or 2024-03-15. Left empty, it is read from "
            "the label, if that holds one. It places the vintage in time in the history, and a "
            "delivery that is older than the latest vintage is refused."
        ),
        advanced=True,
    )


def add_allow_filter(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterBoolean(
            "ALLOW_FILTER", tr("Retire the features that a filter leaves out"), False
        ),
        tr(
            "A commit is refused if the delivery is filtered, selected or limited, and features "
            "would be retired. Set this if that is meant. Later deliveries with the same filter "
            "do not need it."
        ),
        advanced=True,
    )


def field_list(run: Run, name: str) -> tuple[str, ...]:
    """The names in a text parameter, which are separated by semicolons."""
    return tuple(filter(None, map(str.strip, run.text(name).split(";"))))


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
