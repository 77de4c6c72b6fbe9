"""A raster of weights, read window by window through rasterio."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np

from ..core.crosswalk.weight_grid import require_one_band
from ..core.data.arrays import Floats
from ..core.data.errors import FeatureIdentityError


class RasterioGrid:
    """The engine's `Grid`."""

    def __init__(self, dataset: Any) -> None:
        require_one_band(dataset.count)
        self._dataset = dataset
        self.crs = dataset.crs.to_string() if dataset.crs else ""
        self.size = dataset.width, dataset.height
        down, across = dataset.block_shapes[0]
        self.block = across, down
        self.transform = tuple(dataset.transform.to_gdal())

    def read(self, column: int, row: int, width: int, height: int) -> Floats:
        window = (row, row + height), (column, column + width)
        cells = self._dataset.read(1, window=window, masked=True, out_dtype=float)
        return np.asarray((cells * self._dataset.scales[0] + self._dataset.offsets[0]).filled(0))


@contextmanager
def opened_grid(raster: Any) -> Iterator[RasterioGrid | None]:
    """The grid of a path or of an open rasterio data set. None has none."""
    if not isinstance(raster, str | PathLike):
        yield None if raster is None else RasterioGrid(raster)
        return
    try:
        import rasterio

        dataset = rasterio.open(raster)
    except (ImportError, OSError) as error:
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'weight_raster "{raster}" cannot be read: {error}. Check the path, and that the '
            "package rasterio is installed.",
        ) from None
    with dataset:
        yield RasterioGrid(dataset)
