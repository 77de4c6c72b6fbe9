"""Decisions are the one thing in an output that no run can make again, so none is overwritten."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
from qgis.core import QgsProcessingContext, QgsProcessingFeatureSource

from ...core.data.errors import FeatureIdentityError
from ...core.data.progress import phase, warn
from ...core.data.spreadsheet import as_written, write_csv
from ...core.data.table import Table
from ...core.review.decisions import Decisions
from ...layers.location import Location
from ...layers.open_files import opened_layer
from ...layers.read.source import plain_source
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
    with (
        opened_layer(location.source, location.provider) as layer,
        suppress(FeatureIdentityError),  # it may be no table of ours
        phase(0.0),
    ):
        if not layer.isValid():
            return None
        # Few of perhaps millions of merges. A sheet's header may only be found by reading it.
        where = "decision IS NOT NULL" if "decision" in layer.fields().names() else ""
        rows = QgsProcessingFeatureSource(layer, QgsProcessingContext(), False, -1, where)
        table = as_written(plain_source(layer, rows).read(), location.suffix)
        table = table.take(~table["decision"].text.blank)
        keys = zip(table["case_id"].text.values(), table[member].text.values(), strict=True)
        table = table.take(np.array([key not in known for key in keys], bool))
        return replace(
            table, columns=tuple(c for c in map(table.find, _KEPT) if c is not None), geometry=None
        )
    return None
