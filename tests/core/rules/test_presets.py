"""Each preset does what its comments say, on a layer small enough to check by eye."""

import pytest
from presets_at_work import layer, result
from tables import box, line, point

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.presets import PRESETS, fields_of, preset, with_fields


def test_every_file_is_offered_and_says_which_fields_it_uses(checkout, warnings_given):
    files = {path.stem: path for path in (checkout / "resources" / "presets").iterdir()}
    assert set(files) == set(PRESETS)
    for name, path in files.items():
        heading = path.read_text("utf-8").partition("manifest_version")[0]
        assert all(field in heading for field in fields_of(preset(name)))
    assert not warnings_given
    assert fields_of(preset("settlements")) == ["name", "other_names", "feature_id"]
    unmapped = with_fields(preset("places"), {})
    assert fields_of(unmapped) == ["name", "address", "postcode", "feature_id"]


def test_addresses():
    records = layer(
        "street_name house_number unit_designator number_suffix postcode",
        (point(0, 0), "North Market Street", "7"),
        (point(1, 0), "n. makret st", "007"),
        (point(0, 1), "North Market Street", "9"),
        (point(0, 0), "North Market Street", "7", "Flat 1"),
        (point(0, 0), "North Market Street", "7", "#1"),
        (point(0, 0), "North Market Street", "7", "Flat 2"),
        (point(0, 0), "North Market Street", "7", None, "A"),
        (point(99, 0), "West 110th Street", "1"),
        (point(99, 1), "West 111th Street", "1"),
        (point(200, 0), "Elm Road", "1"),
        (point(208, 0), "Elm Road", "1"),
        (point(300, 0), "Elm Road"),
        (point(301, 0), "Elm Road"),
    )
    assert result(preset("addresses"), records) == ({1: 0, 4: 3}, {7, 8, 9, 10})


def test_places():
    records = layer(
        "name address postcode",
        (point(0, 0), "Kasuga Shrine"),
        (point(5, 0), "Kasugo Shrine"),
        (point(0, 0), "Kasuga Noodle Restaurant"),
        (point(0, 900), "Riverside Business Park Tower A"),
        (point(9, 900), "Riverside Business Park Tower B"),
        (point(0, 2000), "Zeffirino Gardens"),
        (point(300, 2000), "Zeffirino Gardens"),
        (point(0, 3000), None, "1 Elm Road"),
        (point(1, 3000), None, "1 Elm Road"),
        *[(point(250 * branch, 5000), "Chain Coffee") for branch in range(6)],
        (point(20, 5000), "Chain Coffee"),
    )
    assert result(preset("places"), records) == ({1: 0, 6: 5, 15: 9}, set())


def test_settlements():
    records = layer(
        "name",
        (None, "Springfield, Illinois"),
        ("POINT (-89.65 39.8)", "Springfield (Ill)"),
        ("POINT (-89.6 39.7)", "springfield"),
        ("POINT (-72.59 42.1)", "Springfield (Mass)"),
        (None, "Springfield, Oregon"),
        ("POINT (179.99 -16.8)", "Saint Taveuni"),
        ("POINT (-179.99 -16.8)", "St. Tavéuni"),
        ("POINT (10 50)", "North Haven"),
        ("POINT (10 50.005)", "South Haven"),
        crs="EPSG:4326",
    )
    assert result(preset("settlements"), records) == ({0: 1, 2: 1, 6: 5}, {1, 3, 4})


def test_buildings():
    records = layer(
        "address",
        (box(0, 0, 10, 10),),
        (box(0.3, 0, 10.3, 10),),
        (box(10, 0, 20, 10),),
        (box(10, 0, 13, 10),),
        (box(30, 0, 40, 10), "1 Elm Road"),
        (box(33, 0, 43, 10), "1 Elm Rd"),
        (box(50, 0, 60, 10), "3 Elm Road"),
        (box(50, 0, 60, 10), "5 Elm Road"),
    )
    assert result(preset("buildings"), records) == ({1: 0, 5: 4}, {6, 7})


def test_parcels():
    plot, other = box(0, 0, 20, 30), box(20, 0, 40, 30)
    records = layer(
        "parcel_number",
        (plot, "12-3"),
        (box(0.1, 0, 20, 30), "012/3"),
        (plot, "12-4"),
        (other, "12-3"),
        (other,),
    )
    assert result(preset("parcels"), records) == ({1: 0}, {3, 4})


def test_lines():
    records = layer(
        "name",
        (line((0, 0), (50, 0)), "Elm Road"),
        (line((50, 0.02), (0, 0)),),
        (line((0, 0), (20, 0)), "Elm Road"),
        (line((0, 9), (50, 9)), "gas"),
        (line((0, 9), (50, 9)), "water"),
    )
    assert result(preset("lines"), records) == ({1: 0}, {3, 4})


def test_every_use_of_a_field_is_renamed(every_key):
    manifest = parse_manifest(every_key)
    names = ["country", "postcode", "name", "height", "unit", "accuracy", "parcel", "id"]
    assert fields_of(manifest) == names
    renamed = with_fields(manifest, {name: name.upper() for name in names})
    assert fields_of(renamed) == [name.upper() for name in names]
    assert with_fields(renamed, {name.upper(): name for name in names}) == manifest


def test_a_field_that_the_layer_lacks_counts_as_blank(example):
    records = [(point(0, 0), "Elm Road", "1"), (point(1, 0), "Elm Road", "1")]
    records = layer("street_name house_number", *records, (point(1, 0), "Elm Road", "3"))
    lacking = {"unit_designator": None, "postcode": ""}
    for manifest in (
        with_fields(preset("addresses"), lacking | {"number_suffix": None}),
        with_fields(parse_manifest(example), lacking | {"source_rank": None}),
    ):
        assert result(manifest, records) == ({1: 0}, set())


def test_without_an_identifier_the_content_is_one():
    (rule,) = with_fields(preset("lines"), {"feature_id": None}).rules
    assert [step.prefer for step in rule.survivor] == ["completeness", "content_hash"]


@pytest.mark.parametrize(
    ("name", "mapping", "says"),
    [
        ("places", {"name": None}, 'Without "name"'),
        ("addresses", {"house_number": None}, 'Without "house_number"'),
        ("places", {"title": "name"}, 'no field "title"'),
        ("adresses", {}, 'Did you mean "addresses"'),
    ],
)
def test_refusals(name, mapping, says):
    with pytest.raises(FeatureIdentityError, match=says):
        with_fields(preset(name), mapping)
