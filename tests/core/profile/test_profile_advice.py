"""Each kind of poor rule is told what to change, and a good one is left alone."""

from dataclasses import replace

from duplicates import NUMBER, STREET, UNIT, address_rule, layer, rule, run
from tables import HOST, UTM, box, point

from feature_identity.core.profile.job import profile
from feature_identity.core.rules.rule import BlockingKey, Manifest, Merge, Spatial, Vote

NAMES = ["Ashford", "Bramley", "Coldwell", "Dunmore", "Eastleigh", "Foxcombe", "Grantham", "Hythe"]


def advice(records, chosen):
    return profile(records, Manifest("1", UTM, (chosen,)), HOST).advice[0]


def told(records, chosen, words):
    (found,) = [one for one in advice(records, chosen) if words in one.headline]
    return found


def flats():
    """Five houses of 25 flats each, and every house once more, twice over, with no unit."""
    units = [*map(str, range(25)), None, None]
    return layer(
        [point(house * 100, 0) for house in range(5) for _ in units],
        street="Main",
        number=[house for house in range(5) for _ in units],
        unit=units * 5,
    )


def twins(apart=1, respelt=str, **columns):
    spots = [point(n * 10_000 + step, 0) for step in (0, apart) for n in range(len(NAMES))]
    return layer(spots, place=[*NAMES, *map(respelt, NAMES)], **columns)


def test_a_good_rule_gets_no_advice():
    assert advice(twins(), rule(Vote("place"))) == []


def test_a_flood_names_its_cause_and_a_cure_that_works():
    found = told(flats(), address_rule(), "flood")
    assert "Records in review: 135 (100%). Cases: 5." in found.text
    assert "unit differs in 92%" in found.text
    assert found.options[0] == (
        "review: 3, and both_blank: agrees on vote 3 (unit)",
        "5 absorbed (now 0), 0 cases (now 5), 0 records in review (now 135)",
    )
    cured = rule(STREET, NUMBER, replace(UNIT, both_blank="agrees"))
    counts = run(flats(), cured).counts
    assert (counts["ABSORBED_COUNT"], counts["REVIEW_COUNT"]) == (5, 0)
    assert advice(flats(), cured) == []


def test_a_flood_of_chains_is_called_so():
    spots = [point(n * 100 + step, 0) for n in range(40) for step in (0, 1.5, 3)]
    found = told(layer(spots, street="Main"), rule(STREET), "flood")
    assert "Most cases are chains" in found.text
    assert found.options[0][0] == "transitivity: connected"


def test_a_field_that_the_rule_forgot():
    found = told(flats(), rule(STREET, NUMBER), "Matches differ in unit")
    assert found.level == "warn"
    assert advice(flats(), rule(STREET, NUMBER, merge=Merge(collect=("unit",)))) == []


def test_matches_that_a_vote_contradicts():
    found = told(flats(), address_rule(auto_match=2), "of the matches differ in unit")
    assert found.level == "warn"


def test_a_radius_that_is_far_too_small():
    found = told(twins(apart=100), rule(Vote("place")), "beyond its reach")
    assert found.options == (("radius: 128", "8 absorbed (now 0)"),)


def test_a_radius_that_takes_in_namesakes():
    shops = layer([point(n * 100, 0) for n in range(30)], place="Subway")
    wide = rule(Vote("place"), spatial=Spatial("dwithin", 200.0), transitivity="connected")
    (found,) = advice(shops, wide)
    assert found.headline.startswith("It merges 30 records into one")
    assert found.options[0][0] == "radius: 50"


def looser(records, chosen):
    return told(records, chosen, "looser rule").options[0][0]


def test_votes_that_are_too_strict():
    strict = rule(Vote("place"))
    assert looser(twins(respelt=str.upper), strict).startswith("normalize: [fold_accents, case")
    assert "strip_qualifier" in looser(twins(respelt="{}, United Kingdom".format), strict)
    assert "jaro_winkler" in looser(twins(respelt="{}e".format), strict)


def test_numbers_are_never_to_be_compared_by_spelling():
    codes = [f"1000000{n}{last}" for last in "01" for n in range(8)]
    assert [one.headline for one in advice(twins(code=codes), rule(Vote("code")))] == [
        "It finds nothing."
    ]


def test_a_blocking_key_that_is_often_blank():
    records = twins(zone=["a"] * 8 + [None] * 8)
    blocked = rule(Vote("place"), blocking_key=(BlockingKey("zone"),))
    assert told(records, blocked, "The blocking key zone is blank in 50%")
    assert looser(records, blocked) == "blocking_key without zone"


def test_a_blocking_key_that_is_an_identifier():
    assert told(twins(), rule(Vote("place"), blocking_key=(BlockingKey("id"),)), "alone in its")


def test_a_needed_field_that_is_mostly_blank():
    records = twins(phone=["1"] + [None] * 15)
    assert told(records, rule(Vote("place"), Vote("phone")), "without phone").level == "warn"


def test_other_overlaps_are_tried_for_polygons():
    shapes = layer([box(0, 0, 10, 10), box(3, 0, 13, 10)])
    overlap = rule(spatial=Spatial("overlap", min_ratio=0.9))
    (profiled,) = profile(shapes, Manifest("1", UTM, (overlap,)), HOST).rule_profiles
    absorbed = {trial.change: trial.forecast.absorbed for trial in profiled.radii}
    assert (absorbed["min_ratio: 0.8"], absorbed["min_ratio: 0.65"]) == (0, 1)
