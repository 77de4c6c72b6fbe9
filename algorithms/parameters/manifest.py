"""A manifest as a parameter."""

from qgis.core import QgsProcessingParameterFile, QgsProcessingParameterString

from ...core.rules.manifest import parse_manifest
from ...core.rules.rule import Manifest
from ..common.base import Algorithm, tr
from ..common.run import Run
from .plain import yaml_file


def add_manifest(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterFile(
            "MANIFEST", tr("Manifest"), fileFilter=tr("YAML files (*.yaml *.yml);;All files (*.*)")
        ),
        tr("A YAML file of rules. Every fault in it is reported at once, with its line."),
    )
    algorithm.add(
        QgsProcessingParameterString("LAYER_NAME", tr("Layer in the manifest"), optional=True),
        tr(
            "Which layer's rules to run, where the manifest covers several. Left empty, it is the "
            "input's name. A manifest for one layer applies whatever the input is called."
        ),
    )


def read_manifest(run: Run) -> Manifest:
    return parse_manifest(yaml_file(run, "MANIFEST"))
