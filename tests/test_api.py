"""The Python API, as a GeoPandas user calls it."""

import datetime
import itertools
import re

import numpy as np
import pytest
from tables import UTM, box, point

geopandas = pytest.importorskip("geopandas", reason="`make test-core` runs these, with GeoPandas")
pandas = pytest.importorskip("pandas")

from feature_identity import api  # noqa: E402

FIELDS = {"number_suffix": None, "unit_designator": None, "postcode": None, "feature_id": "id"}
ADDRESSES = api.preset("addresses", street_name="street", house_number="number", **FIELDS)


def addresses():
    columns = {
        "id": ["a", "b", "c"],
        "street": ["Mill Lane", "MILL LN", "Mill Lane"],
        "number": [7, 7, 9],
    }
    return geopandas.GeoDataFrame(
        columns, geometry=[point(0, 0), point(0.5, 0), point(1, 0)], crs=UTM
    )


def plots(*edges, **columns):
    shapes = [box(west, 0, east, 30) for west, east in itertools.pairwise(edges)]
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM)


def test_duplicates_are_removed():
    result = api.deduplicate(addresses(), ADDRESSES)
    assert result.counts["ABSORBED_COUNT"] == 1
    assert result["OUTPUT"]["id"].tolist() == ["a", "c"]
    assert result["OUTPUT"].crs == UTM
    assert result["MATCHES"][["survivor_id", "absorbed_id"]].to_numpy().tolist() == [["a", "b"]]
    by_rule = result["REPORT"][["rule_name", "run_id"]].to_numpy().tolist()
    assert by_rule == [["same_address", result.run_id], ["identical", result.run_id]]
    assert all(isinstance(frame, pandas.DataFrame) for frame in result.values())


def test_a_delivery_is_checked_against_a_reference_in_a_language():
    new = addresses().assign(street="Bahnhofstr.")
    held = new.iloc[:1].assign(id="held", street="Bahnhofstraße").rename(columns={"street": "weg"})
    rules = api.preset(
        "addresses", language="de", street_name="street", house_number="number", **FIELDS
    )
    result = api.deduplicate(new, rules, reference=held, reference_fields={"street": "weg"})
    assert result["OUTPUT"]["id"].tolist() == ["c"]
    assert result["ABSORBED"]["survivor_id"].tolist() == ["held", "held"]


def test_values_and_types_come_out_as_they_went_in():
    layer = addresses().assign(
        number=[1, 2, 3],
        big=pandas.array([2**63 - 1, None, 0], "Int64"),
        real=[0.1, float("nan"), 2.0],
        flag=[True, False, True],
        day=[datetime.date(2020, 2, 29), None, datetime.date(1850, 1, 1)],
        moment=pandas.to_datetime(["2020-06-01 10:00:00.5", None, "2020-01-01 00:00:00.0"]),
        zoned=pandas.date_range("2020-01-01", periods=3, freq="100D", tz="Europe/Berlin"),
        use=pandas.Categorical(["shop", None, "house"]),
        tags=[["a", "b"], None, {"k": 1}],
        blob=[b"\x00", None, b""],
    )
    output = api.deduplicate(layer, ADDRESSES)["OUTPUT"]
    pandas.testing.assert_frame_equal(output[layer.columns], layer)


def test_a_named_index_is_a_field():
    result = api.deduplicate(addresses().set_index("id"), ADDRESSES)
    assert result["ABSORBED"]["id"].tolist() == ["b"]


def test_a_manifest_is_read_from_its_path(checkout):
    with pytest.raises(api.FeatureIdentityError, match="street_name") as refusal:
        api.deduplicate(addresses(), str(checkout / "resources" / "presets" / "addresses.yaml"))
    assert refusal.value.code == "FIELD_MISSING"


def test_vintages_are_matched_across_two_crss():
    previous, current = plots(0, 20, 40, code=["x", "y"]), plots(0, 20, 30, 40).to_crs(4326)
    result = api.match_vintages(previous, current, 2024, 2025, previous_id_field="code")
    assert result["OUTPUT"]["event"].tolist() == ["retained", "split", "split"]
    assert result["OUTPUT"]["stable_id"][0] == "x"
    assert result["CROSSWALK"]["weight"].sum() == pytest.approx(2)


def test_the_plain_run_finds_the_code_unless_the_preset_is_none():
    layer = plots(*range(0, 260, 20), number=[f"12-{n}" for n in range(12)])
    plain, strict = (api.match_vintages(layer, layer, 1, 2, preset=p) for p in (None, "none"))
    assert "number is the source's code" in plain["REPORT"]["findings"][0]
    assert strict["REPORT"]["findings"].isna().all()


def test_a_preset_and_votes_link_a_moved_plot_and_are_saved_as_rules(tmp_path):
    layers = plots(0, 20, use=["mill"]), plots(25, 45, use=["Mill"])
    rules = tmp_path / "rules.yaml"
    first = api.match_vintages(
        *layers, 1, 2, preset="zones", match_fields="use", rules_output=rules
    )
    again = api.match_vintages(*layers, 1, 2, rules=rules)
    assert first["CROSSWALK"]["decided_by"].tolist() == ["attributes"]
    assert again["CROSSWALK"].equals(first["CROSSWALK"])


def test_an_edited_review_frame_decides_a_case():
    layers = plots(0, 30, 60, code=["x", "y"]), plots(0, 20, 40, 60)
    first = api.match_vintages(*layers, "a", "b", previous_id_field="code")
    assert first.counts["REVIEW_COUNT"] == 1
    first["REVIEW"]["decision"] = "linked"
    second = api.match_vintages(
        *layers, "a", "b", previous_id_field="code", decisions=first["REVIEW"]
    )
    assert set(second["OUTPUT"]["event"]) == {"reorganized"}


def test_the_python_examples_run(checkout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (checkout / "docs/python.md").read_text())
    assert blocks
    exec("\n".join(blocks), {})


def test_figures_go_from_two_frames_to_a_map():
    def zones(*spans, **columns):
        shapes = [box(west, 0, east, 100) for west, east in spans]
        return geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM)

    old = zones((0, 100), (100, 200), code=["007", "008"], people=[1000, 100])
    new = zones((0, 85), (85, 200), code=[1, 2])
    homes = geopandas.GeoDataFrame(geometry=[point(5, 5), point(90, 5), point(150, 5)], crs=UTM)
    built = api.build_crosswalk(old, new, "code", "code", weight_layer=homes, crs=old.crs)
    options = {"sum_fields": "people", "round_sums": True, "target_id_field": "code"}
    moved = api.apply_crosswalk(old, built["CROSSWALK"], "code", target=new, **options)
    assert moved["OUTPUT"]["people"].tolist() == [500, 600]
    assert moved["OUTPUT"].geometry.equals(new.geometry)
    assert moved.counts == {"OUTPUT_COUNT": 2, "UNRESOLVED_COUNT": 0}


def test_figures_go_to_new_zones_in_one_call_by_a_grid_of_people(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    old = geopandas.GeoDataFrame({"people": [1000]}, geometry=[box(0, 0, 200, 100)], crs=UTM)
    new = geopandas.GeoDataFrame(
        {"ward": ["x", "y"]}, geometry=[box(0, 0, 50, 100), box(50, 0, 200, 100)], crs=UTM
    )
    west, _, _, north = old.total_bounds
    cells = {"width": 4, "height": 1, "count": 1, "dtype": "uint8", "nodata": 255, "crs": UTM}
    place = rasterio.Affine(50, 0, west, 0, -100, north)
    with rasterio.open(tmp_path / "people.tif", "w", transform=place, **cells) as grid:
        grid.write(np.array([[[3, 255, 0, 1]]], "uint8"))
    moved = api.move_statistics(
        old, new, sum_fields="people", weight_raster=tmp_path / "people.tif"
    )
    assert moved["OUTPUT"]["people"].tolist() == pytest.approx([750, 250])
    assert moved["OUTPUT"].geometry.equals(new.geometry)
