"""The weights of a crosswalk of ground: a layer or a grid that shows where people are."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
)

from ...core.data.errors import FeatureIdentityError
from ...core.data.table import Table
from ..common.base import Algorithm, tr
from ..common.run import Run
from .plain import add_field

if TYPE_CHECKING:
    from ...layers.read.grid import GdalGrid, GridSource


class WithWeights(Algorithm):
    """An algorithm that takes `WEIGHT_LAYER` with its `WEIGHT_FIELD`, or `WEIGHT_RASTER`."""

    _raster: "GridSource | None" = None

    def add_weights(self) -> None:
        kinds = [Qgis.ProcessingSourceType.VectorAnyGeometry]
        title = tr("Weight layer (where people are)")
        self.add(
            QgsProcessingParameterFeatureSource("WEIGHT_LAYER", title, kinds, None, True),
            tr(
                "Address points, buildings, streets or census blocks. Each zone is shared out as "
                "this layer is. Without weights, zones are shared out by area."
            ),
        )
        add_field(
            self,
            "WEIGHT_FIELD",
            tr("Weight field"),
            tr(
                "What each feature of the weight layer counts for, such as its residents. Left "
                "empty, points are counted, and lines and polygons are measured."
            ),
            "WEIGHT_LAYER",
        )
        self.add(
            QgsProcessingParameterRasterLayer("WEIGHT_RASTER", tr("Population grid"), None, True),
            tr(
                "In place of a weight layer: a raster of counts per cell, such as WorldPop's or "
                "GHSL's, in any CRS and of any size. A cell on a border is shared, and no "
                "data is 0."
            ),
        )

    def add_min_share(self) -> None:
        kind = Qgis.ProcessingNumberParameterType.Double
        self.add(
            QgsProcessingParameterNumber("MIN_SHARE", tr("Smallest share"), kind, None, True, 0, 1),
            tr(
                "Left empty, the slivers between two drawings of one border are found and dropped, "
                "so a zone that did not change keeps its figures. 0 keeps every piece. Another "
                "value drops each piece with less than that share of its source's area and weight."
            ),
            advanced=True,
        )

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        prepared = super().prepareAlgorithm(parameters, context, feedback)
        from ...layers.read.grid import GridSource

        self._raster = GridSource.of(
            self.parameterAsRasterLayer(parameters, "WEIGHT_RASTER", context)
        )
        return prepared

    @contextmanager
    def weights(self, run: Run) -> Iterator[tuple[Table | None, "GdalGrid | None"]]:
        """The weight layer and the open grid. Each is None if it was not given."""
        from ...layers.read.grid import GdalGrid

        if run.has("WEIGHT_RASTER") and self._raster is None:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                "WEIGHT_RASTER is missing, or is no file of values. Give a GeoTIFF, or another "
                "raster that GDAL reads.",
            )
        layer = run.table("WEIGHT_LAYER") if run.has("WEIGHT_LAYER") else None
        with closing(GdalGrid(self._raster)) if self._raster else nullcontext() as grid:
            yield layer, grid
