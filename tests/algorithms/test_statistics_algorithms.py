"""Building, composing and applying crosswalks in QGIS, ours and other people's."""

import shutil

import pytest
from pytest import approx
from qgis.core import QgsApplication, QgsProcessingException, QgsRenderContext, QgsVectorLayer
from rasters import as_grid
from registers import create, update
from running import TEMPORARY, file_layer, memory_layer, qgis_process, run
from saving import as_csv
from tables import point, table
from zones import build, by_code, strips

from feature_identity.benchmarks.accuracy_statistics import kept_whole, misplaced
from feature_identity.tools.layer_files import read_file

CODES = {"SOURCE_ID_FIELD": "code", "TARGET_ID_FIELD": "code"}
OLD = strips({"n": [1000, 100], "use": ["farm", "town"]}, **{"007": (0, 100), "008": (100, 200)})
NEW = strips(**{"01": (0, 85), "02": (85, 200)})


def apply(rows, crosswalk, **parameters):
    given = {"INPUT": memory_layer(rows), "ID_FIELD": "code", "CROSSWALK": crosswalk}
    return run("applycrosswalk", **given, **parameters)


def colours(layer):
    """The lightness of each feature's symbol, by code."""
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, layer.fields())
    found = {
        feature["code"]: renderer.symbolForFeature(feature, context).color().lightness()
        for feature in layer.getFeatures()
    }
    renderer.stopRender(context)
    return found


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "gpkg"])
def test_from_two_layers_to_a_shaded_map_with_codes_as_text(tmp_path, suffix):
    crosswalk, target = tmp_path / f"crosswalk.{suffix}", memory_layer(NEW)
    run("buildcrosswalk", SOURCE=memory_layer(OLD), TARGET=target, CROSSWALK=crosswalk, **CODES)
    given = {"SUM_FIELDS": "N", "TARGET": target, "TARGET_ID_FIELD": "code", "BOUNDS": True}
    done = apply(OLD, crosswalk, OUTPUT=tmp_path / "map.gpkg", **given)
    found = by_code(done.table("OUTPUT"), "n", "n_min", "n_max")
    assert (found, done.warnings) == ({"01": (850, 0, 1000), "02": (250, 100, 1100)}, [])
    layer = QgsVectorLayer(done["OUTPUT"])
    assert layer.renderer().classAttribute() == "n"
    assert colours(layer)["01"] < colours(layer)["02"]
    assert sorted(feature.geometry().area() for feature in layer.getFeatures()) == [8500, 11500]


def test_a_map_of_categories(tmp_path):
    layers = {"SOURCE": memory_layer(OLD), "TARGET": memory_layer(NEW)}
    built = run("buildcrosswalk", **layers, CROSSWALK=tmp_path / "crosswalk.csv", **CODES)
    given = {"CATEGORY_FIELDS": "use", "TARGET": layers["TARGET"], "TARGET_ID_FIELD": "code"}
    done = apply(OLD, built["CROSSWALK"], OUTPUT=tmp_path / "map.gpkg", **given)
    layer = QgsVectorLayer(done["OUTPUT"])
    assert [one.label() for one in layer.renderer().categories()] == ["farm", "town", "Other"]
    assert len(set(colours(layer).values())) == 2


@pytest.mark.parametrize("problems", [TEMPORARY, "problems.gpkg", "problems.csv"])
def test_the_problems_of_all_three_layers_are_in_one(tmp_path, problems):
    bowtie = "POLYGON ((9 49.6, 9.1 49.7, 9.1 49.6, 9 49.7, 9 49.6))"
    done = run(
        "buildcrosswalk",
        SOURCE=memory_layer(OLD),
        TARGET=memory_layer(table([bowtie], "EPSG:4326", code=["x"])),
        WEIGHT_LAYER=memory_layer(table([point(5, 5), None])),
        CROSSWALK=TEMPORARY,
        PROBLEMS=problems if problems == TEMPORARY else tmp_path / problems,
        REPORT=TEMPORARY,
        **CODES,
    )
    assert done.table("PROBLEMS")["side"].tolist() == ["target", "weight"]
    assert done.table("REPORT")["problem_count"].tolist() == [done["PROBLEM_COUNT"]] == [2]


def test_layers_in_degrees_are_measured_by_area_in_qgis_too():
    old = table(["POLYGON ((0 0, 4 0, 4 60, 0 60, 0 0))"], "EPSG:4326", code=["a"])
    new = table(["POLYGON ((0 0, 4 0, 4 30, 0 30, 0 0))"], "EPSG:4326", code=["x"])
    layers = {"SOURCE": memory_layer(old), "TARGET": memory_layer(new)}
    done = run("buildcrosswalk", **layers, CROSSWALK=TEMPORARY, **CODES)
    assert done.table("CROSSWALK")["weight"].tolist() == approx([0.576, 0.424], abs=0.001)


def test_countries_on_both_sides_of_the_world_each_go_wholly_to_themselves():
    world = QgsVectorLayer(
        f"{QgsApplication.pkgDataPath()}/resources/data/world_map.gpkg|layername=countries"
    )
    world.setSubsetString(
        "ISO_A3 IN ('USA', 'JPN', 'FJI', 'TON', 'WSM', 'AUS', 'NZL') OR NAME = 'France'"
    )
    codes = dict.fromkeys(CODES, "NAME")
    done = run("buildcrosswalk", SOURCE=world, TARGET=world, CROSSWALK=TEMPORARY, **codes)
    links = done.table("CROSSWALK")
    assert links["predecessor_id"].tolist() == links["successor_id"].tolist()
    assert links["weight"].tolist() == [1] * 8


def test_a_geotiff_of_people_serves_as_weights(tmp_path):
    given = {"SOURCE": memory_layer(OLD), "TARGET": memory_layer(NEW), "CROSSWALK": TEMPORARY}
    grid = as_grid(tmp_path / "people.tif", [0, 10, 65535, 4], no_data=65535)
    links = run("buildcrosswalk", WEIGHT_RASTER=grid, **given, **CODES).table("CROSSWALK")
    assert links["amount"].tolist() == approx([7, 3, 4], abs=1e-4)
    colours = as_grid(tmp_path / "picture.tif", [1], [2], [3])
    with pytest.raises(QgsProcessingException, match="WEIGHT_RASTER has 3 bands"):
        run("buildcrosswalk", WEIGHT_RASTER=colours, **given, **CODES)


def test_by_ground_a_register_gives_back_a_border_that_moved_and_moved_back(tmp_path):
    path, keys = tmp_path / "register.gpkg", {"FROM_FIELD": "predecessor_key"}
    create(path, OLD, KEY_FIELD="code")
    update(path, strips(x=(0, 85), y=(85, 200)), "2021")
    update(path, strips(x=(0, 100), y=(100, 200)), "2022")

    def moved(vintage, **weights):
        ends = {"REGISTER": path, "FROM_VINTAGE": "2020", "TO_VINTAGE": vintage}
        run("composecrosswalk", CROSSWALK=tmp_path / "links.csv", **ends, **weights)
        done = apply(OLD, tmp_path / "links.csv", SUM_FIELDS="n", TO_FIELD="successor_key", **keys)
        return by_code(done.table("OUTPUT"), "n", "complete")

    assert moved("2021") == {"x": (1000, False), "y": (100, False)}
    assert moved("2021", WEIGHTS="ground") == {"x": (850, True), "y": (250, True)}
    assert moved("2022", WEIGHTS=1) == {"x": (1000, True), "y": (100, True)}
    homes = {"WEIGHT_LAYER": memory_layer(table([point(5, 5), point(90, 5)], flats=[1, 3]))}
    found = moved("2021", WEIGHTS="ground", WEIGHT_FIELD="flats", **homes)
    assert found == {"x": (250, True), "y": (850, True)}
    with pytest.raises(QgsProcessingException, match="Only ground takes WEIGHT_LAYER"):
        moved("2021", **homes)


def test_a_register_puts_a_table_of_several_years_on_its_last_boundaries(tmp_path):
    path, links = tmp_path / "register.gpkg", tmp_path / "links.csv"
    create(path, OLD, KEY_FIELD="code")
    update(path, strips(x=(0, 85), y=(85, 200)), "2021")
    run("composecrosswalk", REGISTER=path, WEIGHTS="ground", CROSSWALK=links)
    years = table(code=["007", "008", "x", "y"], year=[2020, 2020, 2021, 2021], n=[1000, 100, 9, 3])
    moved = apply(years, links, VINTAGE_FIELD="year", SUM_FIELDS="n").table("OUTPUT")
    found = [(row["code"], row["year"], row["n"], row["complete"]) for row in moved.rows()]
    assert found == [
        ("x", 2020, 850, True),
        ("x", 2021, 9, True),
        ("y", 2020, 250, True),
        ("y", 2021, 3, True),
    ]


def test_in_one_step_from_a_published_table_to_a_shaded_map(tmp_path):
    rows = [
        ["GEO_ID", "NAME", "B01003_001E", "B01003_001M"],
        ["Geography", "Geographic Area Name", "Estimate!!Total", "Margin of Error!!Total"],
        ["1400000US007", "Tract 7", '"1,000"', "300"],
        ["1400000US008", "Tract 8", "100", "*****"],
    ]
    given = {"INPUT": as_csv(tmp_path / "acs", rows), "SOURCE": memory_layer(OLD)}
    given |= {"SUM_FIELDS": "B01003_001E", "MARGIN_FIELDS": "B01003_001M", "DECIMAL_MARK": "point"}
    done = run("movestatistics", TARGET=memory_layer(NEW), OUTPUT=tmp_path / "map.gpkg", **given)
    found = by_code(done.table("OUTPUT"), "B01003_001E", "B01003_001M")
    assert (found, done.warnings) == ({"01": approx((850, 255)), "02": approx((250, 45))}, [])
    shades = colours(QgsVectorLayer(done["OUTPUT"]))
    assert shades["01"] < shades["02"]


def test_german_thousands_in_a_delimited_text_layer_are_never_taken_for_decimals(tmp_path):
    path = as_csv(tmp_path / "kreise", [["code", "n"], ["007", "1.250"], ["008", "2.400"]], ";")
    layer = QgsVectorLayer(f"{path.as_uri()}?delimiter=;&geomType=none", "in", "delimitedtext")
    given = {"INPUT": layer, "SOURCE": memory_layer(OLD), "TARGET": memory_layer(NEW)}
    with pytest.raises(QgsProcessingException, match="DECIMAL_MARK"):
        run("movestatistics", SUM_FIELDS="n", **given)
    moved = run("movestatistics", SUM_FIELDS="n", DECIMAL_MARK="comma", **given).table("OUTPUT")
    assert sum(moved["n"].tolist()) == approx(3650)


def test_an_nhgis_crosswalk(tmp_path):
    heads = "tr2010gj tr2010ge tr2020gj tr2020ge parea wt_pop wt_adult wt_hh"
    rows = [
        "G0100010020100 01001020100 G0100010020101 01001020101 0.5 0.875 0.8 0.75",
        "G0100010020100 01001020100 G0100010020102 01001020102 0.5 0.125 0.2 0.25",
        "G0100010020200 01001020200 G0100010020102 01001020102 1 1 1 1",
    ]
    crosswalk = as_csv(tmp_path / "nhgis_tr2010_tr2020", [row.split() for row in [heads, *rows]])
    tracts = table(code=["01001020100", "01001020200"], n=[800, 100], income=[10, 50])
    given = {"TO_FIELD": "tr2020ge", "WEIGHT_FIELD": "wt_pop", "SUM_FIELDS": "n"}
    given |= {"MEAN_FIELDS": "income", "MEAN_WEIGHT_FIELD": "n"}
    moved = apply(tracts, crosswalk, FROM_FIELD="tr2010ge", **given).table("OUTPUT")
    assert by_code(moved, "n", "income") == {"01001020101": (700, 10), "01001020102": (200, 30)}
    with pytest.raises(QgsProcessingException, match="set FROM_FIELD to tr2010ge"):
        apply(tracts, crosswalk, FROM_FIELD="tr2010gj", **given)


def test_a_census_bureau_relationship_file(tmp_path):
    rows = [
        "OID_TRACT_20 GEOID_TRACT_20 OID_TRACT_10 GEOID_TRACT_10 AREALAND_PART AREAWATER_PART",
        "1 01001020101 7 01001020100 3000000 0",
        "2 01001020102 7 01001020100 1000000 500",
        "2 01001020102 8 01001020200 3000000 0",
        "3 01001990001 9 01001990000 0 900",
        "4 01001990002 9 01001990000 0 100",
    ]
    rows = [row.split() for row in rows]
    crosswalk = as_csv(tmp_path / "tab20_tract20_tract10", rows, "|", start="\ufeff")
    tracts = table(
        code=["01001020100", "01001020200", "01001990000"], n=[8, 1, 2], rate=[10, 50, 1]
    )
    given = {"FROM_FIELD": "GEOID_TRACT_10", "TO_FIELD": "GEOID_TRACT_20", "SUM_FIELDS": "n"}
    given |= {"WEIGHT_FIELD": "AREALAND_PART", "MEAN_FIELDS": "rate", "UNRESOLVED": TEMPORARY}
    given["MEANS_BY_AREA"] = True
    with pytest.raises(QgsProcessingException, match=r"do not add up to 1.*SCALE_WEIGHTS"):
        apply(tracts, crosswalk, **given)
    done = apply(tracts, crosswalk, SCALE_WEIGHTS=True, **given)
    found = by_code(done.table("OUTPUT"), "n", "rate")
    assert found == {"01001020101": (6, 10), "01001020102": (3, 40)}
    assert by_code(done.table("UNRESOLVED"), "n", "reason") == {"01001990000": (2, "no_weight")}
    as_published = shutil.copy(crosswalk, tmp_path / "tab20_tract20_tract10.txt")
    again = apply(tracts, as_published, SCALE_WEIGHTS=True, **given)
    assert by_code(again.table("OUTPUT"), "n", "rate") == found


def test_an_ons_lookup(tmp_path):
    rows = [
        "LSOA11CD CHGIND LSOA21CD LAD22CD",
        "E01000001 S E01035001 E09000001",
        "E01000001 S E01035002 E09000001",
        "E01000002 M E01035003 E09000002",
        "E01000003 M E01035003 E09000002",
    ]
    crosswalk = as_csv(tmp_path / "lookup", [row.split() for row in rows])
    areas = table(code=["E01000001", "E01000002", "E01000003"], n=[1, 2, 4])
    given = {"FROM_FIELD": "LSOA11CD", "SUM_FIELDS": "n"}
    moved = apply(areas, crosswalk, TO_FIELD="LAD22CD", **given).table("OUTPUT")
    assert by_code(moved, "n") == {"E09000001": 1, "E09000002": 6}
    with pytest.raises(QgsProcessingException, match=r'weight for "E01000001".*buildcrosswalk'):
        apply(areas, crosswalk, TO_FIELD="LSOA21CD", **given)
    unsplit = apply(areas.take(slice(1, 3)), crosswalk, TO_FIELD="LSOA21CD", **given)
    assert by_code(unsplit.table("OUTPUT"), "n") == {"E01035003": 6}


def test_the_model_goes_from_two_layers_and_a_table_to_a_map(checkout, tmp_path):
    results = qgis_process(
        checkout / "resources" / "models" / "figures_on_new_boundaries.model3",
        old_zones=file_layer(OLD, tmp_path / "old.gpkg").source(),
        new_zones=file_layer(NEW, tmp_path / "new.gpkg").source(),
        table=as_csv(tmp_path / "table", [["zone", "code"], ["007", 1000], ["008", 100]]),
        **dict.fromkeys(["old_code", "new_code", "sum_fields"], "code"),
        table_code="zone",
        map=tmp_path / "map.gpkg",
        page=tmp_path / "page.html",
    )
    assert read_file(results["map"])["code"].tolist() == [850, 250]
    assert QgsVectorLayer(results["map"]).renderer().type() == "graduatedSymbol"
    assert "1,100" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_communes_that_did_not_change_keep_their_figures(shared_data, warnings_given):
    old, new, truth = (shared_data / "communes" / n for n in ("old.gpkg", "new.gpkg", "truth.csv"))
    crosswalk = build(read_file(old), read_file(new))["CROSSWALK"]
    whole, same, lost = kept_whole(old, truth, crosswalk, "predecessor_id", "successor_id")
    assert whole >= 0.99 * same and lost == 0


def test_the_blocks_percent_hispanic_reaches_the_wards_only_with_a_weight(
    shared_data, warnings_given
):
    blocks, wards = (read_file(shared_data / "wards" / f"{n}.gpkg") for n in ("blocks", "old"))
    percent = [100 * r["hispanic"] / r["people"] if r["people"] else None for r in blocks.rows()]
    given = {"INPUT": memory_layer(blocks.extended(table(percent=percent)))}
    given |= {"TARGET": memory_layer(wards), "MEAN_FIELDS": "percent"}
    with pytest.raises(QgsProcessingException, match="MEAN_WEIGHT_FIELD"):
        run("movestatistics", **given)
    moved = run("movestatistics", MEAN_WEIGHT_FIELD="people", **given).table("OUTPUT")
    true = 100 * moved["hispanic"].values / moved["people"].values
    assert moved["percent"].values == approx(true, abs=0.5)


def test_few_of_providences_people_are_misplaced(shared_data, warnings_given):
    assert misplaced(shared_data, None)["people"] == approx(0.177, abs=0.0005)
    found = misplaced(shared_data, "people")
    assert found["people"] <= 0.001 and found["adults"] <= 0.03 and found["hispanic"] <= 0.09
