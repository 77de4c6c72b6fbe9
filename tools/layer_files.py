"""Reading and writing a file outside an algorithm's run, for tools, tests and benchmarks."""

from pathlib import Path

from qgis.core import QgsProcessingContext, QgsProcessingFeatureSource, QgsVectorLayer

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Table
from feature_identity.layers.location import Location
from feature_identity.layers.read.source import source_of
from feature_identity.layers.write.outputs import RunOutputs


def read_layer(layer: QgsVectorLayer) -> Table:
    """All that the layer shows. Call it on the layer's own thread."""
    if not layer.isValid():
        raise FeatureIdentityError("INPUT_UNREADABLE", f'QGIS cannot open "{layer.name()}".')
    return source_of(layer, QgsProcessingFeatureSource(layer, QgsProcessingContext())).read()


def read_file(path: Path | str, layer: str = "") -> Table:
    """The table named `layer`, or for "" the first in the file."""
    return read_layer(QgsVectorLayer(Location.of_file(Path(path), layer).source, Path(path).stem))


def write_file(table: Table, path: Path | str, layer: str = "") -> str:
    """Replace the table `layer`, or for "" the whole file. Returns the layer's source."""
    outputs = RunOutputs(QgsProcessingContext())
    try:
        source = outputs.write_layer(
            Path(path).name, table, Location.of_file(Path(path), layer), {}
        )
        outputs.commit()
    finally:
        outputs.discard()
    return source
