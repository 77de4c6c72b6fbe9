"""Declaring the plain kinds of parameter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterString,
)

from ...core.data.errors import FeatureIdentityError
from ...core.data.spreadsheet import TEXT_FILES
from ...core.rules.yaml_reader import MAX_BYTES
from ..common.base import Algorithm
from ..common.run import Run


class Choice(QgsProcessingParameterEnum):
    """An optional enum that takes an option's word as well as its position."""

    def __init__(
        self, name: str, title: str, words: Sequence[str], labels: Mapping[str, str]
    ) -> None:
        # Messages and files use the word, so it is shown too.
        shown = [f"{word}: {labels[word]}" if word in labels else word for word in words]
        super().__init__(name, title, shown, optional=True)
        self._words = words

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return value in self._words or super().checkValueIsAcceptable(value, context)


class TableSource(QgsProcessingParameterFeatureSource):
    """An input that also takes a text file which QGIS cannot open, such as one in UTF-16."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        is_text = isinstance(value, str) and value.lower().endswith(TEXT_FILES)
        return (is_text and Path(value).is_file()) or super().checkValueIsAcceptable(value, context)


def chosen_word(run: Run, name: str, words: Sequence[str]) -> str | None:
    """The value of a `Choice`. None where it was left empty."""
    if not run.has(name):
        return None
    return run.text(name) if run.text(name) in words else words[run.choice(name)]


def entries(run: Run, name: str) -> Any:
    """A list as it was given; anything else as text, which evaluates a model's expression."""
    value = run.parameters.get(name)
    return value if isinstance(value, list | tuple | dict) else run.text(name)


def yaml_file(run: Run, name: str) -> bytes:
    """The content of a manifest or rules file; of one that is too large, enough to tell."""
    path = run.path(name)
    try:
        if path is None or not path.is_file():
            raise FileNotFoundError(0, "there is no such file")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FeatureIdentityError(
            "INPUT_UNREADABLE", f'{name} "{path}" cannot be read: {error.strerror}. Check the path.'
        ) from None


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
    algorithm.add(TableSource(name, title, kinds, None, optional), help_text)
