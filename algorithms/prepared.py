"""What a run takes from QGIS on the main thread, before its task starts.

A task must not ask QGIS for a layer, a provider or any other QObject that Python does not hold yet.
PyQt 5 lists those by address, without a lock, and hears late of one that a task destroyed. It can
then take a live layer for deleted, or crash. An object that Python constructs is not on that list.
"""

from dataclasses import dataclass, field
from typing import Any

from qgis.core import QgsApplication, QgsProcessingParameterFeatureSource

from .display.recipe import Input, given_input
from .layers.place import Place
from .layers.source import Source, model_layers, open_source


@dataclass(frozen=True)
class Prepared:
    sources: dict[str, Source] = field(default_factory=dict)
    inputs: dict[str, Input] = field(default_factory=dict)  # for running the job again
    of_model: tuple[tuple[str, Place], ...] = ()
    held: tuple[Any, ...] = ()  # the QObjects that the task will ask for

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
        return cls(
            sources,
            {n: given_input(parameters[n], context) for n in sources if n != "DECISIONS"},
            tuple(model_layers(context)),
            (QgsApplication.messageLog(), context.project(), feedback),
        )
