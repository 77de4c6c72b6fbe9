"""What a run takes from QGIS on the main thread, before its task starts.

A task must not look a layer up by its name or id. That drops the project's cached expression scope,
and QGIS crashes if the map is building it just then.

Nor may a task destroy a QObject that QGIS made and Python has seen, such as a layer's provider.
PyQt 5 hears of that late, by address, and takes the next layer at that address for deleted.
"""

from dataclasses import dataclass, field
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
)

from ...layers.location import Location
from ...layers.read.source import Source, model_layers, open_source
from ...styling.run_settings import Input, given_input
from ..parameters.layer_list import listed_sources


@dataclass(frozen=True)
class Prepared:
    """What `prepareAlgorithm` hands to the run. The dictionaries are keyed by parameter name."""

    sources: dict[str, Source] = field(default_factory=dict)
    inputs: dict[str, Input] = field(default_factory=dict)  # for running the job again
    of_model: tuple[tuple[str, Location], ...] = ()  # layers that no output may replace
    held: tuple[Any, ...] = ()  # the QObjects that the task will ask for
    temporary: tuple[str, ...] = ()  # the ids of the layers that a model's earlier steps made

    @classmethod
    def of(
        cls, algorithm: Any, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> "Prepared":
        opened = {
            each.name(): open_source(algorithm, each.name(), parameters, context)
            for each in algorithm.parameterDefinitions()
            if isinstance(each, QgsProcessingParameterFeatureSource)
        }
        sources = {name: source for name, source in opened.items() if source is not None}
        for each in algorithm.parameterDefinitions():
            if isinstance(each, QgsProcessingParameterMultipleLayers):
                sources |= listed_sources(algorithm, each.name(), parameters, context)
        # Only a review layer remembers its inputs, and a large selection takes time to digest.
        has_review = parameters.get("REVIEW") is not None
        remembered = [name for name in sources if has_review and name != "DECISIONS"]
        return cls(
            sources,
            {name: given_input(parameters[name], context) for name in remembered},
            tuple(model_layers(context)),
            (QgsApplication.messageLog(), context.project(), feedback),
            tuple(context.temporaryLayerStore().mapLayers()),
        )
