"""The shipped presets on small inputs that similar tools get wrong."""

import pytest
import shapely
from presets_at_work import layer, result
from tables import box, point

from feature_identity.core.rules.languages import LANGUAGES
from feature_identity.core.rules.presets import preset, with_fields

ADDRESS = "street_name house_number number_suffix unit_designator postcode"
PLACE = "name address postcode"
MERGED, APART, CASE = ({1: 0}, set()), ({}, set()), ({}, {0, 1})


def addresses(language, first, second):
    records = layer(ADDRESS, (point(0, 0), *first), (point(1, 0), *second))
    merged, in_review = result(preset("addresses", language), records)
    return {max(pair): min(pair) for pair in merged.items()}, in_review


def named(name, first, second, apart, language="en"):
    records = layer(PLACE, (point(0, 0), first), (point(apart, 0), second))
    return result(preset(name, language), records)


def test_branches_geocoded_to_one_town_centre_are_left_to_a_person():
    branches = [
        ("12 High Street", "AB1 2CD"),
        ("48 Mill Road", "AB3 7XY"),
        ("5 Quay Lane", "AB9 4PT"),
    ]
    records = layer(PLACE, *((point(0, 0), "Harbour Bank", *branch) for branch in branches))
    assert result(preset("places"), records) == ({}, {0, 1, 2})


def test_another_street_never_merges_even_through_a_record_without_one():
    streets = ["1 High Street", "1 Mill Street", None]
    records = layer(PLACE, *((point(0, 0), "Harbour Bank", street) for street in streets))
    assert result(preset("places"), records) == ({}, {0, 1, 2})


@pytest.mark.parametrize(
    "town", ["Lindow,", "Lindow (Mark),", "Wusterhausen an der Dosse,", "Lindow"]
)
def test_two_stops_of_one_town_stay_apart(town):
    assert named("places", f"{town} Schule", f"{town} Kirche", 80) == APART


def test_a_word_that_the_neighbourhood_shares_is_no_evidence():
    town = "Gross Wusterhausen Dosse"
    pair = [(point(0, 0), f"{town} Schule"), (point(50, 0), f"{town} Kirche")]
    others = [
        (point(0, 300 * n), f"{town} {stop}") for n, stop in enumerate(["Amt", "See", "Post"], 1)
    ]
    assert result(preset("places"), layer(PLACE, *pair, *others)) == APART
    copy = (point(0, 20), f"{town} Schule")
    assert result(preset("places"), layer(PLACE, *pair, *others, copy)) == ({5: 0}, set())


@pytest.mark.parametrize(
    ("language", "first", "second", "apart", "expected"),
    [
        ("en", "Kingsby, Ohio", "Kingsby, Indiana", 30_000, APART),
        ("en", "Kingsby, Ohio", "Kingsby (USA)", 900, CASE),
        ("en", "Kingsby, Ohio", "Kingsby (OH)", 900, MERGED),
        ("en", "Upper Marlow", "Lower Marlow", 900, APART),
        ("en", "Little Marlow", "Marlow", 900, APART),
        ("en", "City of Marlow", "Marlow", 300, MERGED),
        ("de", "Oberammergau", "Unterammergau", 900, APART),
        ("de", "Stadt Sankt Goar", "St. Goar", 300, MERGED),
        ("fr", "Marly-le-Haut", "Marly-le-Bas", 900, APART),
        ("fr", "Commune d'Évry", "Evry", 300, MERGED),
        ("es", "Villanueva de Arriba", "Villanueva de Abajo", 900, APART),
        ("it", "Castelnuovo di Sopra", "Castelnuovo di Sotto", 900, APART),
        ("it", "Comune di San Remo", "S. Remo", 300, MERGED),
        ("nl", "Oostvoorne", "Westvoorne", 900, APART),
        ("pt", "Aldeia de Cima", "Aldeia de Baixo", 900, APART),
    ],
)
def test_settlements(language, first, second, apart, expected):
    assert named("settlements", first, second, apart, language) == expected


def test_a_bare_name_does_not_join_two_states():
    names = {0: "Kingsby", 500: "Kingsby, Ohio", 30_000: "Kingsby, Indiana"}
    records = layer("name", *((point(x, 0), name) for x, name in names.items()))
    assert result(preset("settlements"), records) == ({1: 0}, {0, 2})


def test_settlements_as_outlines_in_degrees():
    towns = [(0, "City of Marlow"), (0.004, "Marlow"), (0.5, "Lamberville"), (0.55, "Lammerville")]
    outlines = [(shapely.box(x, 51.5, x + 0.05, 51.53), name) for x, name in towns]
    assert result(preset("settlements"), layer("name", *outlines, crs="EPSG:4326")) == MERGED


@pytest.mark.parametrize(
    ("language", "first", "second", "expected"),
    [
        ("en", ("Maple Court", "588"), ("Maple Street", "588"), CASE),
        ("en", ("Upper Richmond Hill Road", "1"), ("Lower Richmond Hill Road", "1"), CASE),
        ("en", ("Elm Road", "33BIS"), ("Elm Road", "33", "bis"), MERGED),
        ("en", ("Elm Road", "12A"), ("Elm Road", "12", "A"), MERGED),
        ("en", ("Elm Road", "12A", "A"), ("Elm Road", "12 a"), MERGED),
        ("en", ("Elm Road", "12A"), ("Elm Road", "12", "B"), APART),
        ("en", ("Elm Road", "12"), ("Elm Road", "1", "2"), APART),
        ("en", ("Elm Road", None, "A"), ("Elm Road", None, "A"), APART),
        ("en", ("Rue Haute", "11 B"), ("Rue Haute", "11 BIS"), CASE),
        ("fr", ("Rue Haute", "11 B"), ("Rue Haute", "11 BIS"), CASE),
        ("fr", ("Rue du Général Leclerc", "3"), ("Av. du Général Leclerc", "3"), CASE),
        ("de", ("Bahnhofstr.", "4"), ("Bahnhofstrasse", "4"), MERGED),
        ("de", ("Friedrich-Ebert-Straße", "4"), ("Friedrich-Ebert-Platz", "4"), CASE),
        ("es", ("C/ de Alcalá", "4"), ("Calle Alcala", "4"), MERGED),
        ("it", ("P.zza San Marco", "4"), ("Piazza S. Marco", "4"), MERGED),
        ("it", ("Via Giuseppe Garibaldi", "4"), ("Viale Giuseppe Garibaldi", "4"), CASE),
        ("nl", ("Burg. de Withstr.", "4 hs"), ("Burgemeester de Withstraat", "4", "hs"), MERGED),
        ("pt", ("R. de São Bento", "4"), ("Rua S. Bento", "4"), MERGED),
    ],
)
def test_addresses(language, first, second, expected):
    assert addresses(language, first, second) == expected


def test_a_field_that_a_preset_gained_is_blank_unless_it_is_mapped():
    streets = [(point(0, 0), "Maple", "588", None, None, None, kind) for kind in ("Ct", "St")]
    records = layer(f"{ADDRESS} street_type", *streets)
    assert result(preset("addresses"), records) == MERGED
    assert result(with_fields(preset("addresses"), {"postcode": None}), records) == MERGED
    assert result(with_fields(preset("addresses"), {"street_type": "street_type"}), records) == CASE


def test_a_redrawn_building_merges_without_an_address():
    records = layer("address", (box(0, 0, 10, 10),), (box(3, 0, 13, 10),))
    assert result(preset("buildings"), records) == MERGED


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_word_stands_for_two_others(language):
    words = LANGUAGES[language]
    for listing in (words.street_types, words.suffixes, words.place_words, words.sibling_words):
        listed = listing.replace(",", " ").split()
        assert len(listed) == len(set(listed))


@pytest.mark.parametrize(
    "streets", [("Rue de Lyon", "Rue de Paris"), ("Bahnhofstrasse", "Friedhofstrasse")]
)
def test_branches_on_two_streets_stay_unmerged_under_the_wrong_language(streets):
    branches = ((point(0, 0), "Harbour Bank", f"{street} 1") for street in streets)
    assert result(preset("places"), layer(PLACE, *branches))[0] == {}
