"""What is read from the bytes of WKB agrees with shapely."""

import pytest
import shapely

from feature_identity.core.geometry.wkb import is_empty

SHAPES = [
    "POINT EMPTY",
    "POINT (0 0)",
    "LINESTRING EMPTY",
    "LINESTRING (0 0,0 0)",
    "POLYGON EMPTY",
    "MULTIPOLYGON EMPTY",
    "MULTIPOLYGON (EMPTY)",
    "MULTIPOLYGON (EMPTY,((0 0,1 0,1 1,0 0)))",
    "MULTILINESTRING (EMPTY,EMPTY)",
    "GEOMETRYCOLLECTION (POINT EMPTY,MULTIPOLYGON (EMPTY))",
    "GEOMETRYCOLLECTION Z (POINT Z EMPTY,POINT Z EMPTY)",
    "GEOMETRYCOLLECTION Z (POINT Z EMPTY,POINT Z (1 2 3))",
]


@pytest.mark.parametrize("flavor", ["iso", "extended"])
@pytest.mark.parametrize("byte_order", [0, 1])
def test_a_geometry_is_empty_if_it_has_no_vertex(flavor, byte_order):
    shapes = shapely.from_wkt(SHAPES)
    wkb = shapely.to_wkb(shapes, flavor=flavor, byte_order=byte_order)
    assert list(map(is_empty, wkb)) == (shapely.get_num_coordinates(shapes) == 0).tolist()
