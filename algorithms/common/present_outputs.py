"""The last step of every run: styling its outputs, and grouping those that are loaded."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...layers.location import Location
from ...styling.layer_group import LayerGroup
from ...styling.layer_style import LayerStyle
from ...styling.run_settings import Destination, Input, RunSettings, evaluated
from ...styling.stored_style import store_style

if TYPE_CHECKING:
    from .run import Run, Written

SUBJECTS = ("INPUT", "CURRENT", "SOURCE")


def present(run: "Run", inputs: dict[str, Input]) -> None:
    """Store a style in each GeoPackage, and prepare the layers that QGIS is going to load."""
    written = run.written
    declared = {name: run.algorithm.columns.get(name, ()) for name in written}
    has_sides = run.algorithm.parameterDefinition("CURRENT") is not None
    report = run.outcome["REPORT"].rows()[0] if run.outcome and _is_shown(run, written) else {}
    group = None
    for name, output in written.items():
        ours = frozenset(field.name for field in declared[name]) & set(output.table.names)
        settings = _settings(run, inputs, report.get("dataset_id")) if name == "REVIEW" else None
        style = LayerStyle(
            name, ours, has_sides, len(output.table), settings, run.shadings.get(name)
        )
        if ours and name != "REPORT" and output.location.suffix == ".gpkg":
            location = output.location
            store_style(style.on_stand_in(output.table), location.address, location.table)
        if run.context.willLoadLayerOnCompletion(output.destination):
            group = group or LayerGroup(
                _title(run), json.loads(report.get("parameters", "{}")).get("identifier")
            )
            details = run.context.layerToLoadOnCompletionDetails(output.destination)
            group.expect(name, details, style.counting(output.table).put_on)


def _is_shown(run: "Run", written: "Mapping[str, Written]") -> bool:
    """Only then is the report worth building: it takes a digest of every input."""
    loaded = (run.context.willLoadLayerOnCompletion(each.destination) for each in written.values())
    return "REVIEW" in written or any(loaded)


def _settings(run: "Run", inputs: dict[str, Input], dataset_id: str | None) -> RunSettings:
    values, destinations = {}, {}
    for definition in run.algorithm.parameterDefinitions():
        name = definition.name()
        if name in run.written:
            destinations[name] = Destination.at(run.written[name].location)
        elif name in run.destinations:
            destinations[name] = Destination.at(Location.of_file(Path(run.destinations[name])))
        elif (
            run.has(name) and not definition.isDestination() and name not in (*inputs, "DECISIONS")
        ):
            values[name] = _plain(run, definition)
    if dataset_id:  # by default it is the layer's name, which may change
        values["DATASET_ID"] = dataset_id
    return RunSettings(run.algorithm.name(), values, inputs, destinations)


def _plain(run: "Run", definition: Any) -> Any:
    name = definition.name()
    if definition.type() == "crs":
        return run.crs(name)
    if definition.type() == "file" and (path := run.path(name)):
        return str(path.absolute())
    return definition.valueAsJsonObject(evaluated(run.parameters[name], run.context), run.context)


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
