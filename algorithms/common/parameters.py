"""Declaring the plain kinds of parameter."""

from qgis.core import (
    Qgis,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterString,
)

from .base import Algorithm


def add_layer(algorithm: Algorithm, name: str, title: str, help_text: str) -> None:
    kinds = [Qgis.ProcessingSourceType.VectorAnyGeometry]
    algorithm.add(QgsProcessingParameterFeatureSource(name, title, kinds), help_text)


def add_field(
    algorithm: Algorithm, name: str, title: str, help_text: str, layer: str, several: bool = False
) -> None:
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
    kinds = [Qgis.ProcessingSourceType.Vector]
    algorithm.add(
        QgsProcessingParameterFeatureSource(name, title, kinds, None, optional), help_text
    )
