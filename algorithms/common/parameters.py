"""Declaring the plain kinds of parameter."""

from qgis.core import (
    Qgis,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterString,
)

from .base import Algorithm


def add_layer(algorithm: Algorithm, name: str, title: str, help_text: str) -> None:
    """A required input that has geometry."""
    kinds = [Qgis.ProcessingSourceType.VectorAnyGeometry]
    algorithm.add(QgsProcessingParameterFeatureSource(name, title, kinds), help_text)


def add_field(
    algorithm: Algorithm, name: str, title: str, help_text: str, layer: str, several: bool = False
) -> None:
    """An optional field, or `several`, of the input parameter `layer`."""
    field = QgsProcessingParameterField(
        name, title, parentLayerParameterName=layer, allowMultiple=several, optional=True
    )
    algorithm.add(field, help_text)


def add_string(
    algorithm: Algorithm, name: str, title: str, help_text: str, optional: bool = False
) -> None:
    algorithm.add(QgsProcessingParameterString(name, title, optional=optional), help_text)


def add_table(
    algorithm: Algorithm, name: str, title: str, help_text: str, optional: bool = False
) -> None:
    """An input with or without geometry."""
    kinds = [Qgis.ProcessingSourceType.Vector]
    algorithm.add(
        QgsProcessingParameterFeatureSource(name, title, kinds, None, optional), help_text
    )
