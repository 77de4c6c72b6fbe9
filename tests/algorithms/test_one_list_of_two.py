"""COMBINED, and the plain runs of the manual's page on duplicates, in a real QGIS."""

import pytest
import shapely
from qgis.core import QgsProcessingException
from running import TEMPORARY, file_layer, memory_layer, run
from tables import HOST, box, point, table

from feature_identity.core.geometry.reprojector import in_crs
from feature_identity.tools.layer_files import read_file


def master(shape=point):
    shapes = [shape(0, 0), shape(900, 0)]
    names, phones = ["Zeffirino Bakery", "Harbour Bank"], [None, "111"]
    return table(shapes, name="master", TITLE=names, address=["1 Elm St", None], phone=phones)


def survey():
    shapes = in_crs(table([point(20, 0), point(905, 0), point(400, 0)]).geometry, "EPSG:4326", HOST)
    rows = table(
        shapely.from_wkb(shapes.wkb),
        "EPSG:4326",
        title=["Zeffirino Bakery", "Harbour Bank", "Kasuga Shrine"],
        address=[None, None, "9 Oak St"],
        phone=["222", "333", None],
        seats=[4, None, 7],
    )
    return memory_layer(rows)


PLACES = {"PRESET": "places", "PRESET_FIELDS": "name=title;postcode=;feature_id="}


def test_two_lists_come_out_as_one(tmp_path):
    held, path = file_layer(master(), tmp_path / "master.gpkg"), tmp_path / "all.gpkg"
    run("deduplicate", INPUT=survey(), REFERENCE=held, COMBINED=path, **PLACES)
    combined = read_file(path)
    assert combined.names == ["fid", "TITLE", "address", "phone", "seats", "origin"]
    assert [tuple(row.values()) for row in combined.rows()] == [
        (1, "Zeffirino Bakery", "1 Elm St", "222", 4, "reference"),
        (2, "Harbour Bank", None, "111", None, "reference"),
        (3, "Kasuga Shrine", "9 Oak St", None, 7, "input"),
    ]
    expected = [point(0, 0), point(900, 0), point(400, 0)]
    assert shapely.distance(shapely.from_wkb(combined.geometry.wkb), expected).max() < 0.001


def test_held_records_take_nothing_unless_the_rule_fills_blanks_or_sums():
    def combined(**settings):
        given = {"REFERENCE": memory_layer(master()), "COMBINED": TEMPORARY, **PLACES, **settings}
        return run("deduplicate", INPUT=survey(), MERGE_ATTRIBUTES="none", **given).table(
            "COMBINED"
        )

    assert combined()["phone"].tolist() == [None, "111", None]
    assert combined(SUM_FIELDS="phone")["phone"].tolist() == ["222", "444", None]


def test_one_list_needs_two_of_one_kind():
    with pytest.raises(QgsProcessingException, match="COMBINED needs a REFERENCE"):
        run("deduplicate", INPUT=survey(), COMBINED=TEMPORARY)
    outlines = memory_layer(master(lambda x, y: box(x, y, x + 9, y + 9)))
    with pytest.raises(QgsProcessingException, match="both the layer's points and the polygons"):
        run("deduplicate", INPUT=survey(), REFERENCE=outlines, COMBINED=TEMPORARY, **PLACES)


def test_a_shapefile_without_its_prj_is_refused_a_radius(tmp_path):
    bakeries = table(["POINT (10 50)", "POINT (11 50.5)"], "EPSG:4326", title=["Bakery"] * 2)
    file_layer(bakeries, tmp_path / "shops.shp")
    (tmp_path / "shops.prj").unlink()
    with pytest.raises(QgsProcessingException, match="CRS_MISSING"):
        run("deduplicate", INPUT=tmp_path / "shops.shp", RADIUS=2)


def test_rows_of_a_csv_file_whose_coordinates_are_not_read_are_not_merged(tmp_path):
    (tmp_path / "shops.csv").write_text("name,across,up\nBakery,0,0\nBakery,9000,0\n")
    with pytest.raises(QgsProcessingException, match="LAYER_WITHOUT_GEOMETRY"):
        run("deduplicate", INPUT=tmp_path / "shops.csv", RADIUS=2, AGREEMENT="name")


@pytest.mark.parametrize(("names", "absorbed"), [(["tree-17", "tree-18"], 0), (["17", "18"], 1)])
def test_a_text_fid_tells_two_trees_apart_unless_it_numbers_rows(tmp_path, names, absorbed):
    trees = table([point(0, 0)] * 2, FID=names, species=["oak"] * 2)
    for source in (memory_layer(trees), file_layer(trees, tmp_path / "trees.shp")):
        assert run("deduplicate", INPUT=source)["ABSORBED_COUNT"] == absorbed


def test_a_wider_radius_does_not_merge_the_branches_of_a_chain():
    branches = table([point(300 * n, 0) for n in range(6)], title=["Chain Coffee"] * 6)
    fields = "name=title;address=;postcode=;feature_id="
    given = {"PRESET": "places", "PRESET_FIELDS": fields, "RADIUS": 1000}
    results = run("deduplicate", INPUT=memory_layer(branches), **given)
    assert (results["ABSORBED_COUNT"], results["REVIEW_COUNT"]) == (0, 0)
