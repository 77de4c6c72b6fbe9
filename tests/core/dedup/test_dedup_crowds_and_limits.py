"""Awkward layers cost few pairs, or are refused before any is built."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from duplicates import NUMBER, STREET, UNIT, address_rule, column, layer, merges, rule, run
from tables import HOST, UTM, box, placed, point

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.progress import CancelledError, Observer, watched
from feature_identity.core.dedup.pair_search import PairSearch
from feature_identity.core.dedup.records import Records
from feature_identity.core.rules.rule import BlockingKey, Spatial
from feature_identity.core.rules.vote_counting import VoteCounter

HERE = point(0, 0)
FLATS = rule(STREET, NUMBER, replace(UNIT, on_conflict="distinct"), review=2)


def pair_count(records, chosen):
    return PairSearch(Records.of(records, [chosen], UTM, HOST), chosen).pair_count


@pytest.mark.parametrize("place", [HERE, box(0, 0, 9, 9)])
def test_copies_of_one_flat_among_other_flats_cost_no_pairs(place):
    units = ["1"] * 1200 + [f"x{number}" for number in range(1200)]
    records = layer([place] * 2400, street="Main", number="1", unit=units)
    assert pair_count(records, FLATS) == 0
    outcome = run(records, FLATS)
    assert merges(outcome) == dict.fromkeys(range(2, 1201), 1)
    assert outcome.counts["REVIEW_COUNT"] == 0
    assert column(outcome, "REPORT", "auto_matched") == [1200 * 1199 // 2]


def test_a_record_without_a_unit_meets_each_flat_once():
    records = layer([HERE] * 3000, street="Main", number="1", unit=[None, *map(str, range(2999))])
    assert pair_count(records, FLATS) == 2999


def test_unrelated_addresses_geocoded_to_one_point_are_not_paired():
    streets = [f"Street {number // 3}" for number in range(3000)]
    records = layer([HERE] * 3000, street=streets, number=list(range(3000)), unit=None)
    assert pair_count(records, address_rule()) == 0


def test_empty_records_are_not_paired():
    records = layer([point(x / 3000, 0) for x in range(3000)], street=None, number=None, unit=None)
    assert pair_count(records, address_rule()) == 0


def test_long_diagonal_lines_whose_boxes_all_meet_stay_apart():
    lines = [placed(shapely.LineString([(9 * x, 0), (9 * x + 5e4, 5e4)])) for x in range(200)]
    assert pair_count(layer(lines), rule()) == 200 * 199 // 2
    assert merges(run(layer(lines), rule())) == {}


def test_a_block_over_the_limit_is_refused_with_its_key_and_size():
    records = layer([point(9 * x, 0) for x in range(6)], zone=[None] * 4 + ["a"] * 2)
    blocked = rule(blocking_key=(BlockingKey("zone"),), max_block_size=3)
    with pytest.raises(FeatureIdentityError, match=r"DUP_BLOCK_TOO_LARGE.*zone blank holds 4 "):
        run(records, blocked)
    assert merges(run(records, replace(blocked, max_block_size=4))) == {}
    assert merges(run(records, replace(blocked, blocking_key=()))) == {}


@pytest.mark.parametrize(
    "shapes",
    [
        [HERE] * 100,
        [point(x / 100, 0) for x in range(100)],
        [box(x / 100, 0, 5, 5) for x in range(100)],
        [None] * 100,
    ],
)
def test_too_many_pairs_are_refused_before_any_is_judged(shapes, monkeypatch):
    records = layer(shapes, street="Main", number="1", unit=list(range(100)))
    crowded = address_rule(spatial=Spatial("dwithin", 2, unlocated="compare"), max_pairs=4949)
    assert run(records, replace(crowded, max_pairs=4950)).counts["REVIEW_COUNT"] == 1

    judged, judge = [], VoteCounter.judge

    def counting(counter, left, right, distance):
        judged.append((left != right).sum())
        return judge(counter, left, right, distance)

    monkeypatch.setattr(VoteCounter, "judge", counting)
    with pytest.raises(FeatureIdentityError, match=r"DUP_TOO_MANY_PAIRS.*4,950"):
        run(records, crowded)
    assert sum(judged) == 0


def test_two_neighbouring_stacks_count_toward_the_limit():
    records = layer([HERE, point(1, 0)] * 50, street="Main", number="1", unit=list(range(100)))
    with pytest.raises(FeatureIdentityError, match="DUP_TOO_MANY_PAIRS"):
        run(records, address_rule(max_pairs=3000))


def test_progress_only_rises_and_cancel_stops_the_run():
    records = layer([point(x, 0) for x in range(50)])
    observer, seen = Observer(), []
    observer.moved = seen.append
    with watched(observer):
        run(records, rule())
    assert np.diff(seen).min() > -1e-9
    assert seen[-1] == pytest.approx(1)

    seen.clear()
    observer.cancelled = lambda: max(seen, default=0) > 0.6
    with watched(observer), pytest.raises(CancelledError):
        run(records, rule())


def nearly_equal(count, wander):
    corners = np.array([(0, 0), (20, 0), (20, 20), (0, 20)])
    moves = np.random.default_rng(0).uniform(-wander, wander, (count, 4, 2))
    return placed(shapely.polygons(corners + moves))


@pytest.mark.parametrize("ratio", [0.5, 0.8, 0.9])
def test_a_stack_of_polygons_overlaps_as_its_intersections_say(ratio):
    shapes, chosen = nearly_equal(60, 3), rule(spatial=Spatial("overlap", min_ratio=ratio))
    search = PairSearch(Records.of(layer(list(shapes)), [chosen], UTM, HOST), chosen)
    found = {frozenset(pair) for *sides, _ in search.pairs() for pair in zip(*sides, strict=True)}
    one, other = np.triu_indices(60, 1)
    shared = shapely.area(shapely.intersection(shapes[one], shapes[other]))
    enough = shared >= ratio * np.maximum(shapely.area(shapes[one]), shapely.area(shapes[other]))
    assert found == set(map(frozenset, zip(one[enough], other[enough], strict=True)))


def test_a_case_of_stacked_polygons_grows_with_its_members_and_too_many_are_refused():
    doubtful = rule(STREET, spatial=Spatial("overlap", min_ratio=0.9), review=0)
    sizes = []
    for count in (50, 500):
        outcome = run(layer(list(nearly_equal(count, 0.05)), street=[*range(count)]), doubtful)
        assert (outcome.counts["REVIEW_COUNT"], len(outcome["REVIEW"])) == (1, count)
        sizes.append(sum(map(len, column(outcome, "REVIEW", "reason"))))
    assert sizes[1] < 11 * sizes[0]
    with pytest.raises(FeatureIdentityError, match=r"DUP_TOO_MANY_PAIRS.*on top of each other"):
        run(layer(list(nearly_equal(5000, 0.05)), street=None), doubtful)
