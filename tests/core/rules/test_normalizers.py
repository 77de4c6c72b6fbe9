import random
import unicodedata

import pytest
from tables import table

from feature_identity.core.rules.normalizers import NORMALIZERS, normalized

PLAIN = "casefold_strip_punctuation"


def normalize(text, names):
    return normalized(table(text=[text])["text"], names).values()[0]


@pytest.mark.parametrize(
    ("name", "spellings", "result"),
    [
        ("casefold", ["STRASSE  1", "Straße 1"], "strasse 1"),
        ("casefold", ["ΟΔΟΣ", "οδος"], "οδοσ"),
        (PLAIN, ["Karl-Marx-Str.", "karl marx str", "Karl\u00adMarx\u00a0Str"], "karlmarxstr"),
        (PLAIN, ["Müller", "Mu\u0308ller"], "müller"),
        (PLAIN, ["1/2", "1 - 2", "١/٢"], "1-2"),
        (PLAIN, ["O'Neil", "O’Neil", "O´Neil"], "oneil"),
        (PLAIN, ["-", "..."], ""),
        ("strip_leading_zeros", ["007", "7.0", "7", "٠٠٧"], "7"),
        ("strip_leading_zeros", ["000", "0"], "0"),
        ("strip_leading_zeros", ["00.50"], "0.50"),
        ("fold_accents", ["Łódź", "Lodz"], "Lodz"),
        ("fold_accents", ["Ærø"], "AEro"),
        ("strip_qualifier", ["Petra (Jordan)", "Petra, Jordan", "Petra (a, b), c"], "Petra"),
        ("strip_qualifier", ["(unnamed)"], "(unnamed)"),
        ("strip_qualifier", ["1,000 Islands, Ontario"], "1,000 Islands"),
        ("qualifier", ["Rye (New York)", "Rye (town), New York"], "New York"),
        ("qualifier", ["Rye"], ""),
        ("words", ["Joe's Bar-&-Grill", "JOES  bar grill"], "joes bar grill"),
        ("digits", ["+1 (555) 010", "1555٠١٠"], "1555010"),
        ("designators", ["Tower II", "Tower 02", "Joe's 2nd Tower"], "2"),
        ("designators", ["Block 12B", "block 12 b"], "12 b"),
        ("house_number", ["12 A", "012-a", "No. 12a", "Nr.12A", "#12a", "n° 12 A"], "12a"),
        ("house_number", ["12½", "12 1/2"], "12-1-2"),
        ("unit", ["Apt. 2B", "flat 02b", "#2 B", "Unit #2b", "Apt2b"], "2b"),
        ("unit", ["Steel"], "steel"),
        ("street_en", ["North First Street", "N. 1st St.", "n 01ST st"], "n 1 st"),
        ("street_en", ["Saint Mary's Avenue", "St Marys Ave"], "st marys ave"),
        ("street_de", ["Müllerstraße", "Mueller Strasse", "Müller-Str."], "muellerstr"),
        ("street_fr", ["Avenue de l'Église", "av. eglise", "AV DE L’EGLISE"], "av eglise"),
    ],
)
def test_spellings_become_equal(name, spellings, result):
    assert {normalize(spelling, [name]) for spelling in spellings} == {result}


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        (PLAIN, "1/2", "12"),
        (PLAIN, "कमल", "कमाल"),
        (PLAIN, "-1", "1"),
        (PLAIN, "Müller", "Muller"),
        ("fold_accents", "कुल", "कल"),
        ("fold_accents", "か", "が"),
        ("words", "कुल", "कल"),
        ("strip_leading_zeros", "70", "7"),
        ("house_number", "12-14", "1214"),
        ("house_number", "100", "10"),
        ("unit", "-1", "1"),
        ("unit", "N1", "1"),
        ("street_en", "Park Street", "Park Avenue"),
    ],
)
def test_different_values_stay_different(name, first, second):
    assert normalize(first, [name]) != normalize(second, [name])


def test_numbers_of_any_type_are_equal_and_a_blank_is_not_zero():
    for values in ([7, 0, None], [7.0, 0.0, float("nan")], ["007", "00", " "]):
        column = normalized(table(number=values)["number"], ["strip_leading_zeros"])
        assert list(column.values(blank=None)) == ["7", "0", None]


def test_a_chain_runs_in_order():
    assert normalize("São Paulo, SP", ["strip_qualifier", "fold_accents", "words"]) == "sao paulo"
    assert normalize("São Paulo, SP", ["words", "strip_qualifier"]) == "são paulo sp"


@pytest.mark.parametrize("name", NORMALIZERS)
def test_composed_and_decomposed_text_gives_one_result(name):
    chance = random.Random(1)
    texts = ["".join(chance.choices("aÉüİǰ한がᾳ 07,(')-½ß", k=6)) for _ in range(300)]
    results = [
        normalized(table(t=[unicodedata.normalize(form, t) for t in texts])["t"], [name]).values()
        for form in ("NFC", "NFD")
    ]
    assert list(results[0]) == list(results[1])
