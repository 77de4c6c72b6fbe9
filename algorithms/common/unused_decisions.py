"""Decisions are the one thing in an output that no run can make again, so none is overwritten."""

from itertools import count

import numpy as np
from qgis.core import QgsProcessingContext, QgsProcessingFeatureSource

from ...core.data.progress import phase, warn
from ...core.data.spreadsheet import as_written, write_csv
from ...core.data.table import Table
from ...core.review.decisions import Decisions
from ...layers.location import Location
from ...layers.open_files import opened_layer
from ...layers.read.source import plain_source, sheet_source
from .run import Run

_KEPT = ("case_id", "member_id", "absorbed_id", "side", "decision", "part", "reviewer", "note")


def keep_unused_decisions(run: Run, given: Decisions) -> None:
    """Save those that this run's outputs will replace, and that it was not given."""
    for name, member in (("REVIEW", "member_id"), ("MATCHES", "absorbed_id")):
        path = run.location(name).path if run.wants(name) else None
        if path and path.exists() and (rows := _unused(run.location(name), member, given)):
            names = (f"{path.stem}_{name.lower()}_decisions_{number}.csv" for number in count(1))
            kept = next(file for file in map(path.with_name, names) if not file.exists())
            with run.outputs.file(name, kept) as draft:
                write_csv(rows, draft)
            warn(
                f"{name} replaces {run.location(name)}, which holds decisions that this run was "
                f'not given. They are kept in "{kept.name}". To apply them, give it as DECISIONS.'
            )


def _unused(location: Location, member: str, given: Decisions) -> Table | None:
    known = {(entry.case_id, entry.member_id) for entry in given.entries if entry.decision}
    with phase(0.0):
        table = as_written(_stored(location), location.suffix)
    if None in map(table.find, ("case_id", member, "decision")):  # it is no table of ours
        return None
    table = table.take(~table["decision"].text.blank)
    keys = zip(table["case_id"].text.values(), table[member].text.values(), strict=True)
    table = table.take(np.array([key not in known for key in keys], bool))
    return Table(tuple(column for column in map(table.find, _KEPT) if column is not None))


def _stored(location: Location) -> Table:
    if (sheet := sheet_source(location)) is not None:
        return sheet.read(headings=["case_id"])
    with opened_layer(location.source, location.provider) as layer:
        if "decision" not in layer.fields().names():
            return Table(())
        where = "decision IS NOT NULL"  # few of perhaps millions of merges
        rows = QgsProcessingFeatureSource(layer, QgsProcessingContext(), False, -1, where)
        return plain_source(layer, rows).read()
