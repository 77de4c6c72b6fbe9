"""Guessing a preset's fields from a layer's names and values."""

import pytest

from feature_identity.core.rules.field_guesses import guess_fields, likely_preset, naming_fields

ADDRESS = ("street_name", "house_number", "postcode", "feature_id")


@pytest.mark.parametrize(
    "fields",
    [
        ("ST_NAME", "ADDR_NUM", "ZIPCODE", "OBJECTID"),
        ("addr:street", "addr:housenumber", "addr:postcode", "osm_id"),
        ("Straße", "Hausnummer", "PLZ", "gml_id"),
        ("nom_voie", "numero", "code_postal", "id"),
    ],
)
def test_fields_are_known_by_their_names(fields):
    values = [["Elm", "Oak"], ["1", "12a"], ["10115", "10115"], ["7", "8"]]
    guessed = guess_fields(ADDRESS, dict(zip(fields, values, strict=True)), True)
    assert guessed == dict(zip(ADDRESS, fields, strict=True))
    assert likely_preset(fields, 0) == "addresses"
    assert naming_fields(fields) == [fields[1], fields[0]]


def test_values_tell_what_a_name_does_not_and_overrule_a_name_that_misleads():
    sample = {"F1": ["Mill Lane", "Oak Road"], "F2": ["SW1A 1AA"], "NUMBER": ["many", "few"]}
    assert guess_fields(ADDRESS, sample, True) == {"street_name": "F1", "postcode": "F2"}


def test_an_identifier_is_guessed_only_if_it_was_seen_to_be_unique():
    assert guess_fields(["feature_id"], {"id": ["1", "1"]}, True) == {}
    assert guess_fields(["feature_id"], {"id": ["1", "2"]}, False) == {}
