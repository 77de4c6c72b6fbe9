"""A manifest as a parameter."""

from qgis.core import QgsProcessingParameterFile, QgsProcessingParameterString

from ...core.data.errors import FeatureIdentityError
from ...core.rules.manifest import parse_manifest
from ...core.rules.rule import Manifest
from ...core.rules.yaml_reader import MAX_BYTES
from .base import Algorithm, tr
from .run import Run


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
    path = run.path("MANIFEST")
    try:
        if path is None or not path.is_file():
            raise FileNotFoundError(0, "there is no such file")
        with path.open("rb") as file:
            return parse_manifest(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'MANIFEST "{path}" cannot be read: {error.strerror}. Check the path.',
        ) from None
