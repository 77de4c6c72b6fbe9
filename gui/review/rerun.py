"""Running a review layer's job again, with that layer as `DECISIONS`."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataSourceUri,
    QgsFeatureRequest,
    QgsProcessing,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsVectorLayerUtils,
)

from ...layers.location import Location
from ...layers.translate_text import tr
from ...styling.layer_group import siblings
from ...styling.run_settings import Destination, Input, RunSettings, selection_digest
from ..layer_values import cell_text
from ..save_layers import Refusal
from .layer import Answer, saved_edit


def parameters_for(
    settings: RunSettings, algorithm: Any, review: Any
) -> tuple[dict[str, Any], list[str]]:
    """The next run's parameters, and the names of the inputs that are gone or have changed."""
    sources = {name: _source(source) for name, source in settings.inputs.items()}
    # Left unset, a dialog would offer the first layer in its list, which may be the review layer.
    parameters = settings.values | {
        name: each or tr("(choose a layer)") for name, each in sources.items()
    }
    file = Location.of_layer(review)
    parameters |= {"DECISIONS": _whole(review, file), "FAIL_ON_REVIEW": False}
    destinations = settings.destinations | {"REVIEW": Destination.at(file)}
    for name, destination in _next_run(destinations).items():
        definition = algorithm.parameterDefinition(name)
        if definition and definition.type() == "sink":
            parameters[name] = QgsProcessingOutputLayerDefinition(
                _sink(destination), QgsProject.instance()
            )
        elif definition:
            parameters[name] = destination.path or QgsProcessing.TEMPORARY_OUTPUT
    return parameters, [name for name, each in sources.items() if not each]


def carry_wrong_merges(review: Any) -> None:
    """Copy the merges that were marked wrong in `MATCHES` to the review layer, which is kept."""
    matches = siblings(review).get("MATCHES")
    if matches is None or matches.fields().indexOf("decision") < 0:
        return
    marked = matches.getFeatures(QgsFeatureRequest().setFilterExpression("trim(decision) <> ''"))
    caseless = QgsFeatureRequest().setFilterExpression(
        "coalesce(case_id, '') = '' AND decision <> ''"
    )
    known = {cell_text(row["member_id"]) for row in review.getFeatures(caseless)}
    fields = review.fields()
    rows = []
    for merge in marked:
        cells = merge.attributeMap()
        cells = {name: cells[name] for name in Answer._fields if name in cells}
        cells["member_id"] = cell_text(merge["absorbed_id"])
        if cells["member_id"] not in known:
            values = {
                fields.indexOf(name): v for name, v in cells.items() if name in fields.names()
            }
            rows.append(QgsVectorLayerUtils.createFeature(review, attributes=values))
    if rows:
        with saved_edit(review):
            if not review.addFeatures(rows):
                raise Refusal(tr("The merges marked wrong could not be added to the review layer."))


def _whole(review: Any, file: Location) -> str:
    """The review layer as a parameter, without a filter that would hide decisions."""
    if file.path:
        return file.source
    if review.subsetString():
        raise Refusal(tr("Clear the review layer's filter first: it may hide decisions."))
    return review.id()


def _source(source: Input) -> Any:
    layer = QgsProject.instance().mapLayer(source.layer_id)
    if layer is not None and layer.isTemporary() and not layer.featureCount():
        return None  # a project keeps a temporary layer, but not its features
    if source.selection and not (layer and selection_digest(layer) == source.selection):
        return None
    found = source.layer_id if layer else source.file if source.has_file else None
    if not found or not (source.selection or source.expression or source.limit >= 0):
        return found
    definition = QgsProcessingFeatureSourceDefinition(found, bool(source.selection), source.limit)
    definition.filterExpression = source.expression
    return definition


def _next_run(destinations: dict[str, Destination]) -> dict[str, Destination]:
    """clean.gpkg, clean_run2.gpkg, clean_run3.gpkg: a run replaces no file, so it loses none."""

    def numbered(path: str, run: int) -> Path:
        return Path(path).with_stem(re.sub(r"(_run\d+)?$", f"_run{run}", Path(path).stem, count=1))

    files = {name: p for name, p in destinations.items() if p.path and Path(p.path).parent.is_dir()}
    run = next(n for n in count(2) if not any(numbered(p.path, n).exists() for p in files.values()))
    moved = {name: Destination(str(numbered(p.path, run)), p.table) for name, p in files.items()}
    return dict.fromkeys(destinations, Destination()) | moved


def _sink(destination: Destination) -> str:
    if not destination.table or Path(destination.path).suffix.lower() != ".gpkg":
        return destination.path or QgsProcessing.TEMPORARY_OUTPUT
    uri = QgsDataSourceUri()
    uri.setDatabase(destination.path)
    uri.setDataSource("", destination.table, "geom")
    return f"ogr:{uri.uri()}"
