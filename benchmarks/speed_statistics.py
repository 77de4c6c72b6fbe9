"""`buildcrosswalk` beside QGIS's own tools and tobler: `make benchmark WORK="zones grid"`."""

import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal
from qgis.core import QgsApplication

from feature_identity.benchmarks import inputs
from feature_identity.benchmarks.speed import FOLDER, Row, Work, in_turns
from feature_identity.benchmarks.timing import Timing
from feature_identity.core.data.table import Field, Table
from feature_identity.core.data.text import apply
from feature_identity.tools.layer_files import write_file

ZONES = int(os.environ.get("ZONES", "50000"))
_WIDTH = 100.0  # of an old zone, on average
_CELLS = 10_000  # along each side of the grid
_GRID_ZONES = 5_000
_PLUGIN = Path(inputs.__file__).parents[1]


def _zones(count: int, side: float, random: np.random.Generator) -> Table:
    """Voronoi cells with winding borders, of about 25 vertices, that fill a square."""
    seeds = shapely.multipoints(random.uniform(0, side, (count, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds))
    cells = shapely.segmentize(shapely.clip_by_rect(cells, 0, 0, side, side), _WIDTH / 5)

    def winding(xy: np.ndarray) -> np.ndarray:
        inside = (np.minimum(xy, side - xy).min(axis=1, keepdims=True) / _WIDTH).clip(0, 1)
        return inputs.CORNER + xy + 2 * inside * np.sin(xy[:, ::-1] / 9)

    codes = apply("{:07}".format, random.permutation(count))
    return inputs.layer({Field("code"): codes}, shapely.transform(cells, winding))


def _generate(count: int, folder: Path) -> None:
    application = QgsApplication([], False)
    application.initQgis()
    folder.mkdir(parents=True, exist_ok=True)
    random, side = np.random.default_rng(3), _WIDTH * count**0.5
    write_file(_zones(count, side, random), folder / "old.gpkg")
    write_file(_zones(count * 4 // 5, side, random), folder / "new.gpkg")
    homes = shapely.points(inputs.CORNER + random.uniform(0, side, (20 * count, 2)))
    write_file(inputs.layer({}, homes), folder / "homes.gpkg")


def _inputs(count: int) -> Path:
    folder = FOLDER / f"zones-{count}"
    if not (folder / "homes.gpkg").exists():
        worker = multiprocessing.get_context("spawn").Process(
            target=_generate, args=(count, folder)
        )
        worker.start()
        worker.join()
    return folder


def _build(count: int, weighted: bool = False) -> Work:
    folder = _inputs(count)
    given = {"SOURCE": folder / "old.gpkg", "TARGET": folder / "new.gpkg", "CROSSWALK": "out.gpkg"}
    given |= {"SOURCE_ID_FIELD": "code", "TARGET_ID_FIELD": "code"}
    given |= {"WEIGHT_LAYER": folder / "homes.gpkg"} if weighted else {}
    answer = {"SOURCE_COUNT": count, "OUTSIDE_COUNT": 0, "OVERLAPPING_COUNT": 0}
    return Work("featureidentity:buildcrosswalk", given, answer)


def _generate_grid(path: Path, side: float) -> None:
    """People per cell over all the zones, in compressed tiles, with no data in half the cells."""
    options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1"]
    made = gdal.GetDriverByName("GTiff").Create(
        str(path), _CELLS, _CELLS, 1, gdal.GDT_Float32, options
    )
    west, south = inputs.CORNER
    made.SetGeoTransform((west, side / _CELLS, 0, south + side, 0, -side / _CELLS))
    made.SetProjection(inputs.CRS)
    made.GetRasterBand(1).SetNoDataValue(-99999)
    random = np.random.default_rng(4)
    for top in range(0, _CELLS, 256):
        cells = random.integers(-20, 20, (min(256, _CELLS - top), _CELLS)).astype(np.float32)
        made.WriteRaster(0, top, _CELLS, len(cells), np.where(cells < 0, -99999, cells).tobytes())
        made.FlushCache()


def grid() -> Iterator[Row]:
    """The peer only sums the cells of each old zone, and shares no cell."""
    folder, name = _inputs(_GRID_ZONES), "native:zonalstatisticsfb"
    if not (raster := folder / "people.tif").exists():
        _generate_grid(raster, _WIDTH * _GRID_ZONES**0.5)
    by_area = _build(_GRID_ZONES)
    ours = replace(by_area, parameters=by_area.parameters | {"WEIGHT_RASTER": raster})
    given = {"INPUT": folder / "old.gpkg", "INPUT_RASTER": raster, "STATISTICS": 1}
    weighted, peer = in_turns(ours, Work(name, given | {"OUTPUT": "out.gpkg"}))
    yield f"{_GRID_ZONES:,} zones, by a grid of {_CELLS**2:,} cells", weighted, name, peer


def _beside_tobler(folder: Path) -> list[Timing]:
    """In the environment that has GeoPandas."""
    script = [_PLUGIN / "tools" / "without_qgis.py", _PLUGIN / "benchmarks" / "beside_tobler.py"]
    plain = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ}
    plain["PYTHONPATH"] = str(_PLUGIN.parent)
    printed = subprocess.check_output([sys.executable, *script, folder], env=plain)
    return [Timing(seconds, np.nan, 0, "") for seconds in json.loads(printed.splitlines()[-1])]


def zones() -> Iterator[Row]:
    folder, name = _inputs(ZONES), "native:intersection"
    given = {"INPUT": folder / "old.gpkg", "OVERLAY": folder / "new.gpkg", "OUTPUT": "out.gpkg"}
    by_area, peer, weighted = in_turns(_build(ZONES), Work(name, given), _build(ZONES, True))
    yield f"{ZONES:,} zones onto {ZONES * 4 // 5:,}, by area", by_area, name, peer
    yield f"The same, by {20 * ZONES:,} points", weighted, name, peer
    ours, tobler = _beside_tobler(folder)
    yield "The same by area, built and applied in Python", ours, "tobler", tobler
    yield f"{10 * ZONES:,} zones, by area", _build(10 * ZONES)(), "our run at a tenth", by_area
    larger = _build(10 * ZONES, True)()
    yield f"The same, by {200 * ZONES:,} points", larger, "our run at a tenth", weighted
