"""A grid of counts as weights."""

import numpy as np
import pytest
import shapely
from pytest import approx
from tables import HOST, ORIGIN, UTM, box, placed, point, table
from zones import strips, weights

from feature_identity.core.crosswalk import weight_grid
from feature_identity.core.crosswalk.build import BuildOptions, build_crosswalk
from feature_identity.core.data.errors import FeatureIdentityError

pytestmark = pytest.mark.usefixtures("warnings_given")
WHOLE, HALVES = strips(a=(0, 100)), strips(x=(0, 50), y=(50, 100))
OPTIONS = BuildOptions("code", "code", min_share=0)


class Cells:
    """By default, cells that fill the square of 100 m."""

    def __init__(self, cells, crs=UTM, transform=None):
        self.cells, self.crs, self.block = np.array(cells, float), crs, (2, 3)
        self.size = columns, rows = self.cells.shape[::-1]
        self.transform = transform or (ORIGIN[0], 100 / columns, 0, ORIGIN[1] + 100, 0, -100 / rows)

    def read(self, column, row, width, height):
        return self.cells[row : row + height, column : column + width].copy()


def weighed(old, new, grid):
    return build_crosswalk(old, new, OPTIONS, HOST, grid=grid)


def test_a_cell_on_a_border_is_shared_and_no_data_is_nobody():
    built = weighed(WHOLE, HALVES, Cells([[10, 20, 0], [np.nan, -99999, 60], [3e38, 0, 10]]))
    assert weights(built) == approx({"a>x": 0.2, "a>y": 0.8})
    assert built["CROSSWALK"]["amount"].tolist() == approx([20, 80])


@pytest.mark.parametrize(("seed", "at_once"), [(0, 12), (1, 50), (2, 10**6)])
def test_in_windows_of_any_size_it_weighs_as_its_cells_do_as_polygons(seed, at_once, monkeypatch):
    monkeypatch.setattr(weight_grid, "_CELLS_AT_ONCE", at_once)
    random = np.random.default_rng(seed)

    def rings(count):
        """They have holes, overlap each other, and reach a little beyond the grid."""
        middles = shapely.points(random.uniform(29, 71, (count, 2)))
        shapes = shapely.difference(*(shapely.buffer(middles, r, quad_segs=3) for r in (35, 8)))
        return table(list(map(placed, shapes)), code=list("abcdefgh"[:count]))

    old, new, cells = rings(4), rings(5), random.integers(0, 9, (10, 20))
    squares = [box(5 * c, 90 - 10 * r, 5 * c + 5, 100 - 10 * r) for r, c in np.ndindex(10, 20)]
    layer = table(squares, n=cells.ravel().tolist())
    options = BuildOptions("code", "code", weight_field="n", min_share=0)
    expected = build_crosswalk(old, new, options, HOST, layer)["CROSSWALK"]["amount"].values
    assert weighed(old, new, Cells(cells))["CROSSWALK"]["amount"].values == approx(
        expected, abs=1e-3
    )


def test_a_zone_among_empty_cells_is_shared_by_area():
    old, new = strips(a=(0, 50), b=(60, 100)), strips(x=(0, 70), y=(70, 100))
    built = weighed(old, new, Cells([[1e6 / 3, 0], [0.1, 0]]))
    assert weights(built) == approx({"a>x": 1, "b>x": 0.25, "b>y": 0.75})
    assert built.counts["FALLBACK_COUNT"] == 1


@pytest.mark.parametrize("east", [140, 120])
def test_a_zone_that_reaches_well_beyond_the_grid_is_shared_by_area(east):
    old, new = strips(a=(0, 60), b=(60, 140)), strips(w=(0, 20), x=(20, 100), y=(100, east))
    found = weights(weighed(old, new, Cells([[3, 0, 1, 5, 5]])))
    assert (found["a>w"], found["b>x"]) == approx((0.75, 0.5))


@pytest.mark.parametrize("west", [-180, 0])
def test_a_world_grid_serves_zones_that_cross_the_antimeridian(west):
    def in_fiji(**spans):
        shapes = [shapely.box(a, -18, b, -16).segmentize(0.1) for a, b in spans.values()]
        layer = table(shapes, "EPSG:4326", code=list(spans))
        return type(layer)(layer.columns, HOST.reproject(layer.geometry, "EPSG:3460"))

    cells = np.full((180, 360), 1000.0)
    cells[:, (np.array([178, 179, 180]) - west) % 360] = 1, 2, 5
    grid = Cells(cells, "EPSG:4326", (west, 1, 0, 90, 0, -1))
    built = weighed(in_fiji(a=(178, 181)), in_fiji(x=(178, 179), y=(179, 181)), grid)
    assert built["CROSSWALK"]["amount"].tolist()[:2] == approx([2, 14], abs=0.2)


@pytest.mark.parametrize(
    ("grid", "layer", "message"),
    [
        (Cells([[1]], transform=(0, 1, 0, 0, 0, -1)), None, "no weight in any of the old zones"),
        (Cells([[1]], crs=""), None, "CRS_UNKNOWN: WEIGHT_RASTER"),
        (Cells([[-1, -2, -3, -4]]), None, "NUMBER_INVALID.*negative"),
        (Cells([[1]]), table([point(1, 1)]), "not both"),
    ],
)
def test_a_grid_that_cannot_be_meant_is_refused(grid, layer, message):
    with pytest.raises(FeatureIdentityError, match=message):
        build_crosswalk(WHOLE, HALVES, OPTIONS, HOST, layer, grid)
