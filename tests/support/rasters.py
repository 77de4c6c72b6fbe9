"""Small grids of people."""

import numpy as np
from osgeo import gdal
from tables import ORIGIN, UTM


def as_grid(path, *bands, no_data=-1):
    """A GeoTIFF with one row of cells over 200 m by 100 m."""
    made = gdal.GetDriverByName("GTiff").Create(
        str(path), len(bands[0]), 1, len(bands), gdal.GDT_Float32
    )
    made.SetGeoTransform((ORIGIN[0], 200 / len(bands[0]), 0, ORIGIN[1] + 100, 0, -100))
    made.SetProjection(UTM)
    made.GetRasterBand(1).SetNoDataValue(no_data)
    made.WriteRaster(0, 0, len(bands[0]), 1, np.array(bands, np.float32).tobytes())
    return str(path)
