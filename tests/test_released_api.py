"""A script that was written against `d94af19` gives the same names through the Python API."""

import json
from pathlib import Path

import pytest

geopandas = pytest.importorskip("geopandas", reason="`make test-core` runs these, with GeoPandas")

from feature_identity import api  # noqa: E402

FIXTURES = Path(__file__).parent / "fixtures" / "d94af19"
RELEASED = json.loads((FIXTURES / "results.json").read_text(encoding="utf-8"))


def read(name):
    return geopandas.read_file(FIXTURES / name, layer=0)


def cells(rows, position):
    return sorted(row.split()[position] for row in rows)


def test_deduplicate_takes_its_released_arguments():
    result = api.deduplicate(
        layer=read("addresses.geojson"),
        manifest=FIXTURES / "addresses.yaml",
        dataset_id="addresses",
        layer_name="addresses",
        decisions=None,
    )
    assert sorted(result["REVIEW"]["case_id"]) == cells(RELEASED["a manifest"]["REVIEW"], 0)


def test_match_vintages_takes_its_released_arguments():
    result = api.match_vintages(
        previous=read("parcels_2024.geojson"),
        current=read("parcels_2025.geojson"),
        from_vintage=2024,
        to_vintage=2025,
        previous_key_field=(),
        current_key_field=(),
        compare_fields=(),
        dataset_id="parcels_2025",
        coverage=None,
        decisions=read("parcel_review.gpkg"),
        crs=None,
        previous_id_field="parcel_no",
        current_id_field=None,
        retained_ratio=0.98,
        changed_ratio=0.8,
        part_of_ratio=0.9,
        tolerance=None,
        match_distance=2,
        allow_offset=False,
        max_retired_share=0.25,
        id_pattern="{vintage}-{n:06}",
    )
    released = RELEASED["decided vintages"]
    assert sorted(result["OUTPUT"]["stable_id"]) == cells(released["OUTPUT"], 1)
