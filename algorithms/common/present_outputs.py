"""The last step of every run."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...styling.layer_group import Group
from ...styling.layer_style import LayerStyle
from ...styling.legends import class_counts
from ...styling.relations import links
from ...styling.run_settings import Input, RunSettings
from ...styling.stored_style import store_style

if TYPE_CHECKING:
    from .run import Run, Written

SUBJECTS = ("INPUT", "CURRENT")


def present(run: "Run", inputs: dict[str, Input]) -> None:
    """Store a style in each GeoPackage, and prepare the layers that QGIS is going to load."""
    written = run.written
    declared = {name: run.algorithm.columns.get(name, ()) for name in written}
    has_sides = run.algorithm.parameterDefinition("CURRENT") is not None
    report = run.outcome["REPORT"].rows()[0] if run.outcome and _is_shown(run, written) else {}
    group = None
    for name, output in written.items():
        ours = frozenset(field.name for field in declared[name]) & set(output.table.names)
        recipe = RunSettings.of(run, inputs, report.get("dataset_id")) if name == "REVIEW" else None
        dress = LayerStyle(name, ours, has_sides, len(output.table), recipe)
        if ours and name != "REPORT" and output.location.suffix == ".gpkg":
            location = output.location
            store_style(dress.on_stand_in(output.table), location.address, location.table)
        if run.context.willLoadLayerOnCompletion(output.destination):
            group = group or Group(_title(run), links(_identifier(report)))
            details = run.context.layerToLoadOnCompletionDetails(output.destination)
            if output.table.geometry and name != "REVIEW":  # its classes follow the steward's edits
                dress = replace(dress, counts=class_counts(output.table, ours))
            group.expect(name, details, dress.put_on)


def _is_shown(run: "Run", written: "Mapping[str, Written]") -> bool:
    """Only then is the report worth building: it takes a digest of every input."""
    loaded = (run.context.willLoadLayerOnCompletion(each.destination) for each in written.values())
    return "REVIEW" in written or any(loaded)


def _identifier(report: dict[str, Any]) -> str | None:
    return json.loads(report.get("parameters", "{}")).get("identifier")


def _title(run: "Run") -> str:
    """Such as "Vintages: parcels, 2023 → 2024"."""
    layers = [run.sources[name].name for name in SUBJECTS if name in run.sources]
    vintages = [
        run.text(name)
        for name in ("FROM_VINTAGE", "TO_VINTAGE", "VINTAGE", "IDENTIFIER")
        if run.algorithm.parameterDefinition(name)
    ]
    about = ", ".join(filter(None, [*layers[:1], " → ".join(filter(None, vintages))]))
    job = (
        run.algorithm.group() if "REVIEW" in run.algorithm.columns else run.algorithm.displayName()
    )
    return f"{job}: {about}" if about else job
