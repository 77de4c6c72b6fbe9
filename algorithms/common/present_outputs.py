"""The last step of every run: styling its outputs, and grouping those that are loaded."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingContext, QgsSettings

from ...core.vintage.settings.options import REVIEW
from ...layers.location import Location
from ...layers.translate_text import tr
from ...styling.layer_group import LayerGroup, Summary
from ...styling.layer_style import LayerStyle
from ...styling.legends import Redraws
from ...styling.run_settings import IN_EFFECT, Destination, Input, RunSettings, evaluated
from .dialog_layout import LAST_REGISTER
from .main_thread_inputs import Prepared

if TYPE_CHECKING:
    from .run import Run

SUBJECTS = ("INPUT", "CURRENT", "SOURCE")


def present(run: "Run", prepared: Prepared, results: dict[str, Any]) -> None:
    """Store a style in each GeoPackage, and prepare the layers that QGIS is going to load."""
    written, context, inputs = run.written, run.context, prepared.inputs
    if run.algorithm.in_window and "REGISTER" in run.parameters:
        QgsSettings().setValue(LAST_REGISTER, results.get("REGISTER") or run.text("REGISTER"))
    has_summary = run.outcome or "UNRESOLVED_COUNT" in results
    if run.algorithm.in_window and has_summary:
        empty = {each.destination for each in written.values() if not len(each.table)}
        wanted = context.layersToLoadOnCompletion().items()
        context.setLayersToLoadOnCompletion({k: each for k, each in wanted if k not in empty})
    loaded = [
        name for name in written if context.willLoadLayerOnCompletion(written[name].destination)
    ]
    # Only then is the report worth building: it takes a digest of every input.
    is_shown = loaded or "REVIEW" in written
    report = run.outcome["REPORT"].rows()[0] if run.outcome and is_shown else {}
    in_effect = json.loads(report.get("parameters", "{}"))
    summary = _summary(run, results, in_effect) if has_summary else None
    group = LayerGroup(_title(run), in_effect.get("identifier"), summary)
    settings = None
    if "REVIEW" in written:
        settings = _settings(run, inputs, report.get("dataset_id"), in_effect)
        settings = replace(settings, is_committed=bool(results.get("COMMITTED_COUNT")))
    has_sides = run.algorithm.parameterDefinition("CURRENT") is not None
    redraws = None
    if run.outcome and has_sides and (loaded or "CROSSWALK" in written):
        redraws = Redraws.of(run.outcome["CROSSWALK"])

    for name, output in written.items():
        declared = run.algorithm.columns.get(name, ())
        ours = frozenset(field.name for field in declared) & set(output.table.names)
        style = LayerStyle(
            name, ours, has_sides, len(output.table), None, run.shadings.get(name), redraws
        )
        if name == "REVIEW":
            style = replace(style, settings=settings)
        if ours and name != "REPORT" and output.location.suffix == ".gpkg":
            style.store_in(output.location)
        if name == "OUTPUT" and "REVIEW" not in loaded:
            style = replace(style, settings=settings)
        if name in loaded:
            details = context.layerToLoadOnCompletionDetails(output.destination)
            if run.algorithm.name() == "extractvintage" and details.name in ("", tr("Vintage")):
                details.name, details.forceName = output.table.name, True
            group.expect(name, details, style.counting(output.table).put_on)
    if "REVIEW" in loaded:
        _keep_earlier_steps(run, inputs, prepared.temporary, group)


def _keep_earlier_steps(
    run: "Run", inputs: dict[str, Input], temporary: Collection[str], group: LayerGroup
) -> None:
    """Load, hidden, an input that a model made and would throw away. Running again needs it."""
    context = run.context
    for name, source in inputs.items():
        if source.layer_id in temporary and not context.willLoadLayerOnCompletion(source.layer_id):
            title = run.sources[name].name
            details = QgsProcessingContext.LayerDetails(title, context.project(), name)
            details.forceName = True
            group.expect(name, details, lambda layer: None)
            context.addLayerToLoadOnCompletion(source.layer_id, details)


def _summary(run: "Run", results: dict[str, Any], in_effect: dict[str, Any]) -> Summary:
    rule = [name for name in ("PRESET", "RADIUS", "PREDICATE", "AGREEMENT") if run.has(name)]
    return Summary(
        results,
        [run.algorithm.worded(warning) for warning in run.log.warnings],
        run.algorithm.wording.page(run.page),
        only_copies=run.algorithm.name() == "deduplicate" and not rule,
        has_reference="REFERENCE" in run.sources,
        on_open_cases=in_effect.get("ON_OPEN_CASES", REVIEW),
    )


def _settings(
    run: "Run", inputs: dict[str, Input], dataset_id: str | None, in_effect: dict[str, Any]
) -> RunSettings:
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
    kept = {name: in_effect[name] for name in IN_EFFECT if in_effect.get(name)}
    return RunSettings(run.algorithm.name(), values, inputs, destinations, kept)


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
