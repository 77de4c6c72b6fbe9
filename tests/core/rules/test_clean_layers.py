"""The presets leave different things apart, in any language and script."""

import random

import pytest
from presets_at_work import layer, result
from tables import point

from feature_identity.core.rules.presets import preset, with_fields

MERGED, APART, CASE = ({1: 0}, set()), ({}, set()), ({}, {0, 1})


def venues(count=300):
    """Unrelated ones, some way off, among which a name can be seen to be rare."""
    dice = random.Random(1)

    def word():
        return "".join(dice.choice("bdfgklmnprstvz") + dice.choice("aeiou") for _ in range(4))

    return [
        (point(2000 + n % 20 * 150, n // 20 * 150), f"{word()} {word()}".title())
        for n in range(count)
    ]


def places(*records, fields="name address postcode", **mapping):
    return result(with_fields(preset("places"), mapping), layer(fields, *records, *venues()))


def settlements(*records, fields="name", **mapping):
    return result(with_fields(preset("settlements"), mapping), layer(fields, *records))


def pair(first, second, apart):
    return (point(0, 0), first), (point(apart, 0), second)


@pytest.mark.parametrize(
    ("first", "second", "apart"),
    [
        ("Tarnwick High School", "Tarnwick Middle School", 60),
        ("Voltara Tarnwick Retail Park", "Ampway Tarnwick Retail Park", 30),
        ("Quarry Rd & Linnet Ave NB", "Quarry Rd & Linnet Ave SB", 25),
        ("Quarry Rd & Linnet Ave Northbound", "Quarry Rd & Linnet Ave Southbound", 25),
        ("青葉野市立第一小学校", "青葉野市立第二小学校", 150),
        ("青葉野市立青葉小学校", "青葉野市立青葉中学校", 40),
        ("青叶野第一中学", "青叶野第十一中学", 40),
        ("XI Liceum Brzanowickie", "XII Liceum Brzanowickie", 40),
        ("한빛마을 초등학교", "한빛마을 고등학교", 40),
        ("โรงเรียนบ้านหนองบัวเหนือ", "โรงเรียนบ้านหนองบัวใต้", 40),
        ("Берёзовская средняя школа № 1", "Берёзовская средняя школа № 2", 40),
        ("Берёзовская детская поликлиника", "Берёзовская взрослая поликлиника", 40),
        ("ЖК Берёзовая роща корпус А", "ЖК Берёзовая роща корпус Б", 40),
        ("Δημοτικό Σχολείο Κρυονερίου", "Γυμνάσιο Σχολείο Κρυονερίου", 40),
        ("مدرسة السدرة الابتدائية للبنين", "مدرسة السدرة الابتدائية للبنات", 40),
        ("राजकीय प्राथमिक विद्यालय रामगढ़", "राजकीय माध्यमिक विद्यालय रामगढ़", 40),
        ("Çamlıbel Atatürk İlkokulu", "Çamlıbel Atatürk Ortaokulu", 40),
        ("Koivurannan alakoulu", "Koivurannan yläkoulu", 40),
        ("Tarnwicker Grundschule", "Tarnwicker Hauptschule", 40),
        ("Trường Tiểu học Bình Lâm", "Trường Trung học Bình Lâm", 40),
        ("Dworzec Brzanowice Wschodni", "Dworzec Brzanowice Zachodni", 40),
    ],
)
def test_places_that_each_have_a_word_of_their_own_are_not_merged(first, second, apart):
    assert places(*pair(first, second, apart))[0] == {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Tarnwick High School", "Tarnwik High School"),
        ("Tarnwick Medical Centre", "Tarnwick Medical Ctr"),
        ("Tarnwick Book Store", "Tarnwick Bookstore"),
        ("Берёзовская поликлиника", "березовская поликлиника"),
        ("青葉野市立第一小学校", "青葉野市立 第一小学校"),
    ],
)
def test_a_misspelling_or_an_abbreviation_is_no_other_word(first, second):
    assert places(*pair(first, second, 20)) == MERGED


def test_points_at_zero_zero_have_no_location():
    clinics = [("POINT (0 0)", "Mercy Clinic", None, None, district) for district in "abc"]
    elsewhere = ("POINT (36.8 -1.3)", "Harbour Bank")
    for records in (clinics, [*clinics, elsewhere]):
        made = layer("name address postcode district", *records, crs="EPSG:4326")
        assert result(preset("places"), made) == APART


def test_one_name_on_a_corner_with_two_addresses_is_a_case():
    corner = [(point(0, 0), "Harbour Bank", street) for street in ("1 High St", "48 Mill Rd")]
    assert places(*corner) == CASE


def test_places_that_are_the_same_in_everything_merge_without_a_name():
    assert places(*[(point(0, 0), None, "1 Elm Road")] * 2) == MERGED
    kinds = [(point(0, 0), None, None, None, kind) for kind in ("bench", "bin")]
    assert places(*kinds, fields="name address postcode kind") == APART


@pytest.mark.parametrize("name", ["Unknown", "N/A", "-", "(unnamed)", "без названия", "不明"])
def test_a_placeholder_is_no_name(name):
    assert places(*pair(name, name, 5)) == APART
    assert settlements(*((point(12_000 * n, 0), name) for n in range(4))) == APART


def test_two_categories_are_not_merged_unseen():
    def of(*kinds):
        records = ((point(9 * n, 0), "Tarnwick Green", None, None, k) for n, k in enumerate(kinds))
        return places(*records, fields="name address postcode category", category="category")

    assert of("park", "bus stop") == CASE
    assert of("Park", "park") == of("park", None) == MERGED


@pytest.mark.parametrize("run", [places, settlements])
def test_any_name_of_one_may_match_any_of_the_other(run):
    records = [(point(0, 0), "Calcutta", "Kalikata; Kolkata"), (point(40, 0), "কলকাতা", "kolkata")]
    fields = "name other_names address postcode"
    assert run(*records, fields=fields) == APART
    assert run(*records, fields=fields, other_names="other_names") == MERGED


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Brzanowice Górne", "Brzanowice Dolne"),
        ("Brzanowice Pierwsze", "Brzanowice Drugie"),
        ("Brzanowice (Górne)", "Brzanowice (Dolne)"),
        ("Horní Brzanov", "Dolní Brzanov"),
        ("Верхняя Берёзовка", "Нижняя Берёзовка"),
        ("Östra Tarnvik", "Västra Tarnvik"),
        ("Alsóberény", "Felsőberény"),
        ("Kisberény", "Nagyberény"),
        ("Yukarı Çamlıbel", "Aşağı Çamlıbel"),
        ("Άνω Κρυονέρι", "Κάτω Κρυονέρι"),
        ("Tarnjaya Utara", "Tarnjaya Selatan"),
        ("السدرة الشرقية", "السدرة الغربية"),
        ("上青葉野村", "下青葉野村"),
    ],
)
@pytest.mark.parametrize("apart", [90, 900])
def test_sister_villages_are_not_merged(first, second, apart):
    assert settlements(*pair(first, second, apart))[0] == {}


def test_arabic_letters_that_are_typed_for_each_other_are_equal():
    assert settlements(*pair("أم السدرة", "ام السدره", 300)) == MERGED


def test_namesakes_merge_only_with_no_settlement_between():
    namesakes = pair("Nowa Wieś", "Nowa Wieś", 8000)
    assert settlements(*namesakes, (point(4000, 9000), "Brzanowo")) == MERGED
    assert settlements(*namesakes, (point(4000, 1000), "Brzanowo")) == APART


def test_a_name_inside_another_is_no_match_where_settlements_are_dense():
    names = pair("Parma", "Parma Heights", 900)
    assert settlements(*names) == MERGED
    assert settlements(*names, (point(0, 6000), "Brooklyn")) == APART


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("Alder Ave", "12"), ("Alder Ave South", "12"), CASE),
        (("ul. Brzanowska", "7"), ("al. Brzanowska", "7"), CASE),
        (("ул. Берёзовая", "7"), ("пл. Берёзовая", "7"), CASE),
        (("Östra Tarnviksgatan", "7"), ("Västra Tarnviksgatan", "7"), CASE),
        (("Берёзовая", "42 к1"), ("Берёзовая", "42 корп. 1"), CASE),
        (("Берёзовая", "12А"), ("Берёзовая", "12A"), CASE),
        (("Берёзовая", "12А"), ("Берёзовая", "12Б"), APART),
        (("Alder Ave", "N/A"), ("Alder Ave", "N/A"), APART),
    ],
)
def test_addresses_a_metre_apart(first, second, expected):
    fields = "street_name house_number number_suffix unit_designator postcode"
    records = layer(fields, (point(0, 0), *first), (point(1, 0), *second))
    assert result(preset("addresses"), records) == expected


def test_identical_addresses_merge_without_a_street():
    fields = "house_number postcode street_name number_suffix unit_designator"
    assert result(preset("addresses"), layer(fields, *[(point(0, 0), "7", "01234")] * 2)) == MERGED
