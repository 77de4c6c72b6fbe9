"""The dry run's figures, against real runs."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from duplicates import NUMBER, STREET, address_rule, layer, rule, run, scenario
from pages import HOSTILE, Page
from tables import HOST, ORIGIN, UTM, point, shuffled, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.profile.job import profile
from feature_identity.core.profile.sampling import Budget
from feature_identity.core.rules.rule import BlockingKey, Manifest, Spatial, Vote
from feature_identity.core.rules.vote_counting import VoteCounter
from feature_identity.reports.dry_run_page import profile_page

pytestmark = pytest.mark.filterwarnings("ignore")


def dry(records, /, *rules, crs=UTM, **budget):
    return profile(records, Manifest("1", crs, rules), HOST, budget=Budget(**budget))


def source(*arguments, **options):
    return profile_page(dry(*arguments, **options), ())


def real(records, *rules, crs=UTM):
    outcome = run(records, *rules, crs=crs)
    return {
        "INPUT_COUNT": len(records),
        "PAIR_COUNT": sum(outcome["REPORT"]["pairs_compared"].tolist()),
        "ABSORBED_COUNT": len(outcome["ABSORBED"]),
        "REVIEW_COUNT": outcome.counts["REVIEW_COUNT"],
        "IN_REVIEW_COUNT": len(outcome["REVIEW"]),
    }


@pytest.mark.parametrize("seed", range(24))
def test_a_small_layer_gets_the_counts_of_a_real_run_and_one_page_in_any_order(seed):
    records, rules, crs = scenario(seed, 1 + seed // 12)
    found, expected = dry(records, *rules, crs=crs), real(records, *rules, crs=crs)
    assert found.counts.items() >= {**expected, "ESTIMATED": 0}.items()
    page = Page(profile_page(found, ()))
    assert list(page.tiles.values()) == [f"{count:,}" for count in expected.values()]
    assert page.source == source(shuffled(records, seed), *rules, crs=crs)


def street():
    """Pairs with one address at 0, 1.5, 3 and 7; a house and its annexe; two neighbours."""
    xs = [0, 0, 100, 101.5, 200, 203, 300, 307, 400, 400, 500, 501]
    return layer(
        [point(x, 0) for x in xs],
        street="Main",
        number=[1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7],
        unit=[None] * 9 + ["a", None, None],
        zone=["north"] * 8 + [None] * 4,
    )


def test_the_plots_count_what_is_there():
    page = Page(source(street(), address_rule(blocking_key=(BlockingKey("zone"),))))
    assert page.plot("Largest blocks") == {'zone = "north"': "8", "zone blank": "4"}
    assert page.plot("Block sizes") == {"3 to 5": "4", "6 to 10": "8"}
    assert page.plot("Blanks by field") == {"zone": "4", "unit": "11"}
    distances = {"0": "1 + 1", "1 to 2": "1", "2 to 4": "1", "4 to 8": "1"}
    assert page.plot("Distances of agreeing pairs") == distances
    assert page.plot("Scores against the thresholds") == {"3": "2", "2": "1", "1": "1"}


def test_the_sample_pairs_lie_on_each_side_of_each_threshold():
    page = Page(source(street(), address_rule()))
    shown = [(sorted(map(int, row[0].split())), row[-1]) for row in page.rows if row[-1][:1] == "✓"]
    assert sorted(shown[:2]) == [([1, 2], "✓✓○"), ([3, 4], "✓✓○")]
    assert shown[2:] == [([9, 10], "✓✓–"), ([11, 12], "✓✕○"), ([5, 6], "✓✓○"), ([7, 8], "✓✓○")]


def test_each_other_radius_gives_what_a_run_with_it_would():
    (profiled,) = dry(street(), address_rule()).rule_profiles
    assert [trial.forecast.absorbed for trial in profiled.radii] == [1, 1, 1, 2, 3, 4, 4]
    for trial in profiled.radii:
        radius = float(trial.change.removeprefix("radius: "))
        expected = real(street(), address_rule(spatial=Spatial("dwithin", radius)))
        assert trial.forecast.absorbed == expected["ABSORBED_COUNT"]
        assert trial.forecast.cases == expected["REVIEW_COUNT"]


def city(count=20_000, side=4000):
    """A tenth are copies a metre away, and a twentieth are annexes."""
    dice = np.random.default_rng(1)
    xy, number = dice.uniform(0, side, (count, 2)) + ORIGIN, np.arange(count)
    extra = count * 3 // 20
    xy[:extra], number[:extra] = xy[-extra:] + np.array([1, 0]), number[-extra:]
    unit = ["a"] * (count // 20) + [None] * (count - count // 20)
    return layer(list(shapely.points(xy)), street="Main", number=number.tolist(), unit=unit)


@pytest.mark.parametrize("votes", [(), (Vote("street", weight=0, max_count=5),)])
def test_a_large_layer_is_estimated_from_neighbourhoods(votes):
    records, chosen = city(), address_rule()
    chosen = replace(chosen, agreement=chosen.agreement + votes)
    found = dry(records, chosen, records=5000)
    assert len(found.rule_profiles[0].sample.rows) == pytest.approx(5000, rel=0.05)
    assert found.counts["ESTIMATED"] == 1
    for name, count in real(records, chosen).items():
        assert found.counts[name] == pytest.approx(count, rel=0.15)
    assert profile_page(found, ()) == source(shuffled(records, 1), chosen, records=5000)


def test_a_crowd_that_holds_much_of_the_layer_is_never_left_out_of_the_sample():
    spots = [point(0, 0)] * 150 + [point(n * 500, 900) for n in range(450)]
    records = layer(spots, street="Main", number=1, unit=list(map(str, range(600))))
    assert dry(records, address_rule(), records=250).counts["IN_REVIEW_COUNT"] == 150


def test_a_flood_is_foreseen_without_spending_its_pairs(monkeypatch):
    records = city(3000, side=300)
    chosen = rule(STREET, NUMBER, review=1, spatial=Spatial("dwithin", 100.0))
    expected, judge, judged = real(records, chosen), VoteCounter.judge, []

    def counting(counter, left, *rest):
        judged.append(len(left))
        return judge(counter, left, *rest)

    monkeypatch.setattr(VoteCounter, "judge", counting)
    found = dry(records, chosen, pairs=30_000)
    assert sum(judged) < expected["PAIR_COUNT"] / 2
    assert "flood the review queue" in found.warnings[0]
    assert found.counts["PAIR_COUNT"] == pytest.approx(expected["PAIR_COUNT"], rel=0.3)
    assert found.counts["IN_REVIEW_COUNT"] == pytest.approx(expected["IN_REVIEW_COUNT"], rel=0.2)
    assert found.counts["REVIEW_COUNT"] == expected["REVIEW_COUNT"] == 1
    assert profile_page(found, ()) == source(shuffled(records, 1), chosen, pairs=30_000)


def two_stacks():
    """Their pairs with each other are not known until the search meets them."""
    spots = [point(0, 0)] * 10 + [point(1, 0)] * 10
    return layer(spots, street="Main", number=1, unit=list("abcdefghij") * 2)


@pytest.mark.parametrize(
    "limit",
    [
        {"blocking_key": (BlockingKey("street"),), "max_block_size": 19},
        {"max_pairs": 50},
        {"max_pairs": 150},
    ],
)
def test_a_limit_is_reported_in_the_words_of_the_real_refusal(limit):
    with pytest.raises(FeatureIdentityError) as refusal:
        run(two_stacks(), address_rule(**limit))
    found = dry(two_stacks(), address_rule(**limit))
    assert found.counts["REFUSAL_COUNT"] == 1
    assert f"would stop with {refusal.value.code}. {refusal.value.message}" in found.warnings[0]


def test_a_limit_that_is_just_kept_is_not_reported():
    assert real(two_stacks(), address_rule(max_pairs=190))["PAIR_COUNT"] == 190
    assert dry(two_stacks(), address_rule(max_pairs=190)).counts["REFUSAL_COUNT"] == 0


@pytest.mark.parametrize("value", HOSTILE)
def test_values_stay_text(value):
    columns = {"id": [value, "b"], value: [value] * 2}
    chosen = rule(Vote(value), name=value, blocking_key=(BlockingKey(value),))
    page = Page(source(table([point(0, 0)] * 2, name=value, **columns), chosen, chosen))
    assert f"Dry run on {value}" in page.text
    assert any(row[1] == f"{value} {value}" for row in page.rows)


def test_an_empty_layer_and_a_table_without_geometry():
    assert dry(street().take(slice(0)), address_rule()).counts["PAIR_COUNT"] == 0
    Page(source(street().take(slice(0)), address_rule(blocking_key=(BlockingKey("zone"),))))
    flat = replace(street(), geometry=None)
    with pytest.raises(FeatureIdentityError, match="LAYER_WITHOUT_GEOMETRY"):
        dry(flat, address_rule())
    compared = address_rule(spatial=Spatial("dwithin", 2.0, unlocated="compare"))
    assert dry(flat, compared).counts.items() >= real(flat, compared).items()
