import numpy as np
import pytest
import shapely

from feature_identity.core.geometry.validity import _star_shaped, is_valid

AWKWARD = [
    None,
    "POLYGON EMPTY",
    "POINT (0 0)",
    "LINESTRING (0 0, 1 0, 1 1, 0 0)",
    "POLYGON ((0 0, 1 0, 2 0, 0 0))",
    "POLYGON ((0 0, 0 0, 0 0, 0 0))",
    "POLYGON ((0 0, 1 0, inf 1, 0 0))",
    "POLYGON ((0 0, 2 0, 0 2, 0 0, 2 0, 0 2, 0 0))",
    "POLYGON ((0 10, 6 -8, -10 3, 10 3, -6 -8, 0 10))",
    "POLYGON ((0 0, 9 0, 0 9, 0 0), (0 0, 9 0, 0 9, 0 0))",
    "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))",
    "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((0 0, 1 0, 1 1, 0 0)))",
    "GEOMETRYCOLLECTION (MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((0 0, 1 0, 1 1, 0 0))))",
]


def test_awkward_shapes_get_the_verdict_of_geos():
    shapes = shapely.from_wkt(AWKWARD)
    with np.errstate(invalid="ignore"):
        assert is_valid(shapes).tolist() == shapely.is_valid(shapes).tolist()
    assert is_valid(shapes[:0]).tolist() == []


@pytest.mark.parametrize("corners", [3, 4, 5, 7])
@pytest.mark.parametrize("step", [1, 0.001])
def test_random_rings_get_the_verdict_of_geos(corners, step):
    # On a coarse lattice, rings often touch themselves or double back.
    lattice = np.random.default_rng(corners).integers(0, 6, (5000, corners, 2))
    shapes = shapely.polygons(lattice * step + 5_000_000)
    assert (is_valid(shapes) == shapely.is_valid(shapes)).all()
    assert 0 < _star_shaped(shapes).sum() < len(shapes)
