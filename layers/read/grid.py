"""A raster layer, read window by window through GDAL."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.crosswalk.weight_grid import require_one_band
from ...core.data.arrays import Floats
from ...core.data.errors import FeatureIdentityError
from ..message_capture import capture_messages
from ..qgis_reprojector import crs_text


@dataclass(frozen=True)
class GridSource:
    """What QGIS knows of a raster layer, as plain values that any thread can use."""

    address: str
    crs: str
    no_data: tuple[tuple[float, float], ...]  # the ranges that were added in the layer's properties

    @classmethod
    def of(cls, layer: Any) -> "GridSource | None":
        """None for a layer that is no file of values, such as a web map. Main thread only."""
        if layer is None or not layer.isValid() or layer.providerType() != "gdal":
            return None
        ranges = layer.dataProvider().userNoDataValues(1)
        return cls(layer.source(), crs_text(layer.crs()), tuple((r.min(), r.max()) for r in ranges))


class GdalGrid:
    """The engine's `Grid`."""

    def __init__(self, source: GridSource) -> None:
        self._source, self.crs = source, source.crs
        self._dataset = self._checked(gdal.OpenEx, source.address, gdal.OF_RASTER)
        require_one_band(self._dataset.RasterCount)
        self.size = self._dataset.RasterXSize, self._dataset.RasterYSize
        across, down = self._dataset.GetRasterBand(1).GetBlockSize()
        self.block = across, down
        self.transform = tuple(self._dataset.GetGeoTransform())

    def read(self, column: int, row: int, width: int, height: int) -> Floats:
        band, window = self._dataset.GetRasterBand(1), (column, row, width, height)
        stored = self._checked(band.ReadRaster, *window, buf_type=gdal.GDT_Float64)
        cells = np.frombuffer(stored, np.float64) * (band.GetScale() or 1) + (band.GetOffset() or 0)
        if band.GetMaskFlags() != gdal.GMF_ALL_VALID:
            valid = self._checked(band.GetMaskBand().ReadRaster, *window)
            cells[np.frombuffer(valid, np.uint8) == 0] = 0
        for low, high in self._source.no_data:
            cells[~(cells < low) & ~(cells > high)] = 0
        self._dataset.FlushCache()  # GDAL would keep blocks until they fill a twentieth of memory
        return np.asarray(cells.reshape(height, width))

    def close(self) -> None:
        self._dataset = None

    def _checked(self, call: Any, *arguments: Any, **options: Any) -> Any:
        """GDAL raises or gives None, depending on what other plugins have set."""
        with capture_messages():
            try:
                result = call(*arguments, **options)
            except RuntimeError:
                result = None
        if result is None:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'WEIGHT_RASTER "{self._source.address}" cannot be read. The file may be damaged '
                "or incomplete: fetch it again.",
            )
        return result
