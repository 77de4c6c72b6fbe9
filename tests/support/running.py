"""Running algorithms in tests, and moving between tables and layers."""

import json
import subprocess

from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)

from feature_identity.layers.location import Location
from feature_identity.layers.write.outputs import RunOutputs
from feature_identity.tools.layer_files import read_layer, write_file

TEMPORARY = "TEMPORARY_OUTPUT"


class Feedback(QgsProcessingFeedback):
    def __init__(self):
        super().__init__(False)
        self.warnings, self.infos, self.progress_values = [], [], []
        self.progressChanged.connect(self.progress_values.append)

    def pushWarning(self, text):
        self.warnings.append(text)

    def pushInfo(self, text):
        self.infos.append(text)


class Results(dict):
    """An algorithm's results, with `.table(name)`, `.layer(name)`, `.warnings` and `.infos`."""

    def __init__(self, results, context, feedback):
        super().__init__(results)
        self.context, self.warnings, self.infos = context, feedback.warnings, feedback.infos

    def layer(self, name):
        return QgsProcessingUtils.mapLayerFromString(self[name], self.context)

    def table(self, name):
        return read_layer(self.layer(name))


def run(algorithm, feedback=None, **parameters):
    """`run("deduplicate", INPUT=layer)`. Failures raise `QgsProcessingException`."""
    if isinstance(algorithm, str):
        registry = QgsApplication.processingRegistry()
        algorithm = registry.createAlgorithmById(f"featureidentity:{algorithm}")
    given = {name: str(v) if hasattr(v, "__fspath__") else v for name, v in parameters.items()}
    if "OUTPUT" in algorithm.columns:
        given.setdefault("OUTPUT", TEMPORARY)
    context, feedback = QgsProcessingContext(), feedback or Feedback()
    context.setProject(QgsProject.instance())
    results, _ = algorithm.run(given, context, feedback, {}, False)
    return Results(results, context, feedback)


def qgis_process(algorithm, check=True, **parameters):
    """The same from the command line. Gives the results, or with `check=False` the process."""
    name = algorithm if str(algorithm).endswith(".model3") else f"featureidentity:{algorithm}"
    arguments = [
        f"{key}={each}"
        for key, value in parameters.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    command = ["qgis_process", "--json", "run", str(name), "--", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not check:
        return done
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["results"]


def memory_layer(table):
    context = QgsProcessingContext()
    location = Location.of_destination(f"memory:{table.name}", "layer")
    return context.takeResultLayer(RunOutputs(context).write_layer("layer", table, location, {}))


def file_layer(table, path):
    return QgsVectorLayer(write_file(table, path), path.stem)
