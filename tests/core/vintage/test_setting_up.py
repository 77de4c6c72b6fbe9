"""What a match works out from its two layers, when the user gives it nothing else."""

from uuid import UUID

import numpy as np
import pytest
import shapely
from matching import TABLES, causes, events, heirs, old, plots, strips
from tables import HOST, ORIGIN, box, line, shuffled, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.rules import (
    match_options,
    parse_rules,
    rules_text,
    stored_options,
)

COUNT = 400
CODES = [f"S{n:03}" for n in range(COUNT)]
NAMES = [
    f"Stop {'abcdefghijklmnopqrst'[n // 20]} {'abcdefghijklmnopqrst'[n % 20]}" for n in range(COUNT)
]
KEPT = [f"p{n}" for n in range(COUNT)]


def match(previous, current, rules=None, **given):
    options = match_options("1", "2", given, rules)
    if previous.find("id") is not None:
        options = match_options("1", "2", {"previous_id_field": "id", **given}, rules)
    return match_vintages(previous, current, options, HOST, "town")


def used(outcome):
    return stored_options(*outcome["REPORT"].rows())


def places(count=COUNT, seed=1):
    """An uneven grid, about 500 m apart."""
    grid = np.column_stack(np.divmod(np.arange(count), 20)) * 500.0
    return grid + ORIGIN + np.random.default_rng(seed).uniform(-80, 80, grid.shape)


def moved(xy, distances, seed=2):
    turns = np.random.default_rng(seed).uniform(0, 2 * np.pi, len(xy))
    return xy + np.column_stack([np.cos(turns), np.sin(turns)]) * np.c_[distances]


def stops(**columns):
    """Two vintages in which half the stops moved by up to 60 m, and a few by up to 400 m."""
    distances = np.tile([0.0, 1.0], COUNT // 2) * np.linspace(0, 60, COUNT)
    distances[1::40] = np.linspace(300, 400, 10)
    xy = places()
    return old(shapely.points(xy), **columns), table(
        shapely.points(moved(xy, distances)), **columns
    )


@pytest.mark.parametrize(
    ("shapes", "loose_ratio", "words"),
    [
        (plots(), None, "tile the ground"),
        (plots() * 2, None, "tile the ground"),
        ([box(30 * n, 0, 30 * n + 10, 10) for n in range(40)] * 2, 0.25, "free-standing"),
        (strips(0, 10) + strips(30, 40), None, "too few"),
        ([line((0, 30 * n), (90, 30 * n)) for n in range(40)], 0.6, "lines"),
    ],
)
def test_the_kind_of_layer_shows_in_its_shapes(shapes, loose_ratio, words):
    options = used(match(old(shapes), table(shapes)))
    assert options.loose_ratio == loose_ratio
    assert words in options.findings


def test_a_name_and_its_moves_are_found():
    outcome = match(*stops(label=NAMES))
    options = used(outcome)
    assert heirs(outcome) == KEPT
    assert (options.current_key_fields, options.voting_fields) == ((), ["label"])
    assert 40 < options.match_distance < 60
    assert 400 <= options.search_distance < 500


def test_the_code_is_the_key_and_neither_a_category_nor_a_coordinate_is_evidence():
    random = np.random.default_rng(3)
    species = random.choice([f"kind {n}" for n in range(15)], COUNT).tolist()
    outcome = match(*stops(code=CODES, species=species, east=places()[:, 0].tolist()))
    assert (used(outcome).current_key_fields, used(outcome).match_fields) == (("code",), ())
    assert (
        "code is the source's code: it agrees on 100% of the clear pairs." in used(outcome).findings
    )


@pytest.mark.parametrize("first", [1, 5001])
def test_a_row_number_that_a_deletion_has_moved_is_no_key(first):
    points = shapely.points(places())
    before = old(points, objectid=list(range(first, first + COUNT)))
    after = table(np.delete(points, 380), objectid=list(range(first, first + COUNT - 1)))
    outcome = match(before, after)
    assert used(outcome).current_key_fields == ()
    assert events(outcome) == {"retained": COUNT - 1, "retired": 1}


def test_running_numbers_of_which_two_were_swapped_are_still_the_key():
    points, numbers = shapely.points(places()), list(range(1, COUNT + 1))
    outcome = match(old(points, no=numbers), table(points, no=[2, 1, *numbers[2:]]))
    assert (heirs(outcome), outcome.counts["RENUMBERED_COUNT"]) == (KEPT, 2)


def test_recycled_codes_are_no_moves():
    points = shapely.points(places())
    recycled = CODES[30:60] + CODES[:30] + CODES[60:]
    outcome = match(old(points, code=CODES), table(points, code=recycled))
    assert (heirs(outcome), used(outcome).match_distance) == (KEPT, 2)
    assert outcome.counts["RENUMBERED_COUNT"] == 60


def test_a_code_that_was_renamed_is_found_under_both_names():
    points = shapely.points(places())
    outcome = match(
        old(points, no=CODES), table(points, code=CODES), renamed_fields=(("no", "code"),)
    )
    assert (used(outcome).previous_key_fields, used(outcome).current_key_fields) == (
        ("no",),
        ("code",),
    )


def test_noise_in_points_is_no_change_but_a_real_move_is():
    xy, distances = places(600), np.random.default_rng(4).uniform(0, 0.3, 600)
    before = old(shapely.points(xy))
    assert events(match(before, table(shapely.points(moved(xy, distances))))) == {"retained": 600}
    distances[0] = 1.5
    outcome = match(before, table(shapely.points(moved(xy, distances))))
    assert events(outcome) == {"retained": 599, "changed": 1}


def test_moves_are_no_noise_where_many_points_stand_still():
    xy, distances = places(), np.tile([0, 1, 1.2, 1.5], COUNT // 4)
    outcome = match(old(shapely.points(xy)), table(shapely.points(moved(xy, distances))))
    assert events(outcome) == {"retained": 100, "changed": 300}


def test_a_code_that_is_made_from_the_coordinates_gives_way_to_one_that_lasts():
    xy = places()
    later = moved(xy, (np.arange(COUNT) < 3) * 20.0)
    codes = [*CODES[:-8], *CODES[-16:-8]]  # a few are repeated
    before, after = (
        make(shapely.points(each), code=codes, at=[f"{x:.0f}_{y:.0f}" for x, y in each])
        for make, each in ((old, xy), (table, later))
    )
    assert used(match(before, after)).current_key_fields == ("code",)


@pytest.mark.parametrize(("renumbered", "key"), [(4, "code"), (100, "GlobalID")])
def test_a_global_id_gives_way_to_a_code_that_lasts_nearly_as_well(renumbered, key):
    shapes, uuids = shapely.points(places()), [f"{{{UUID(int=n)}}}" for n in range(COUNT)]
    codes = [f"X{code}" for code in CODES[:renumbered]] + CODES[renumbered:]
    before = old(shapes, GlobalID=uuids, code=CODES)
    outcome = match(before, table(shapes, GlobalID=uuids, code=codes))
    assert used(outcome).current_key_fields == (key,)


def test_an_amount_is_not_taken_for_the_code():
    xy, people = places(), (np.arange(COUNT) * 37 + 1000).tolist()
    before = old(shapely.points(xy), adults=people, code=CODES)
    outcome = match(before, table(shapely.points(xy), adults=people, code=CODES))
    assert used(outcome).current_key_fields == ("code",)

    edited = np.arange(COUNT) < 20
    after = table(shapely.points(moved(xy, edited * 1.0)), adults=(people + edited).tolist())
    options = used(match(before, after))
    assert (options.current_key_fields, options.match_fields) == ((), ())


def test_points_without_fields_show_how_far_they_moved():
    xy = places()
    later = moved(xy, np.tile([0, 1], COUNT // 2) * np.linspace(0, 80, COUNT))
    assert heirs(match(old(shapely.points(xy)), table(shapely.points(later)))) == KEPT


def test_unrelated_points_are_not_taken_for_noisy_ones():
    first, second = np.random.default_rng(7).uniform(0, 2000, (2, 1000, 2)) + ORIGIN
    with pytest.raises(FeatureIdentityError, match="MASS_RETIREMENT"):
        match(old(shapely.points(first)), table(shapely.points(second)))


def test_dense_points_show_all_their_noise():
    random = np.random.default_rng(8)
    xy = random.uniform(0, 800, (COUNT, 2)) + ORIGIN
    outcome = match(old(shapely.points(xy)), table(shapely.points(random.normal(xy, 5))))
    assert used(outcome).tolerance == pytest.approx(3 * 1.18 * 5, rel=0.15)  # 1.18 is the median
    assert outcome.counts["RETIRED_COUNT"] == 0


def test_a_code_is_found_where_the_noise_is_wider_than_the_rows():
    xy = (places() - ORIGIN) / 150 + ORIGIN  # about 3 m apart, as graves are
    later = shapely.points(np.random.default_rng(9).normal(xy, 3))
    assert heirs(match(old(shapely.points(xy), code=CODES), table(later, code=CODES))) == KEPT
    rows = list(range(1, COUNT + 1))
    numbered = match(old(shapely.points(xy), row=rows), table(later, row=rows))
    assert used(numbered).current_key_fields == ()


@pytest.mark.parametrize("deviation", [1.5, 3, 6])
@pytest.mark.parametrize("in_rows", [True, False])
def test_points_that_lie_closer_than_their_noise_are_never_linked_by_chance(in_rows, deviation):
    random = np.random.default_rng(10)
    xy = (places() - ORIGIN) / 150 if in_rows else random.uniform(0, 120, (COUNT, 2))
    later = random.normal(xy, deviation)
    outcome = match(
        *(make(shapely.points(at + ORIGIN)) for make, at in ((old, xy), (table, later)))
    )
    assert all(heir in (own, "ambiguous") for heir, own in zip(heirs(outcome), KEPT, strict=True))
    assert outcome.counts["RETIRED_COUNT"] == 0
    assert "crowd" in causes(outcome)


def test_a_noisy_crowd_holds_up_no_point_far_from_it():
    xy = np.vstack([places(), (places() - ORIGIN) / 150 + ORIGIN - 1000])
    later = np.random.default_rng(11).normal(xy, 2)
    outcome = match(old(shapely.points(xy)), table(shapely.points(later)))
    assert heirs(outcome)[:COUNT] == KEPT
    assert all(heir in (f"p{row}", "ambiguous") for row, heir in enumerate(heirs(outcome)))


def test_plots_that_swap_a_code_that_was_found_do_not_swap_identifiers():
    before = old(strips(-90, -70, -50) + plots(), code=CODES[:102])
    after = table(strips(-90, -69, -50) + plots(), code=[CODES[1], CODES[0], *CODES[2:102]])
    outcome = match(before, after)
    assert used(outcome).current_key_fields == ("code",)
    assert heirs(outcome) == ["ambiguous"] * 2 + KEPT[2:102]


def test_a_shift_of_every_point_is_not_taken_for_noise():
    with pytest.raises(FeatureIdentityError, match="VINTAGE_OFFSET"):
        match(old(shapely.points(places())), table(shapely.points(places() + 0.8)))


def test_noise_in_lines_widens_the_match_distance():
    ends = places()[:, None] + [[0, 0], [200, 0]]
    aside = np.random.default_rng(5).uniform(-4, 4, (COUNT, 1, 1)) * [0, 1]
    outcome = match(old(shapely.linestrings(ends)), table(shapely.linestrings(ends + aside)))
    assert events(outcome) == {"retained": COUNT}


def test_what_the_user_gives_wins_and_none_works_nothing_out():
    layers = stops(code=CODES, label=NAMES)
    given = used(match(*layers, preset="assets", match_distance=70, key_role="hint"))
    assert (given.match_distance, given.key_role, given.voting_fields) == (70, "hint", ["label"])
    strict = used(match(*layers, preset="none", max_retired_share=1))
    assert (strict.match_distance, strict.current_key_fields, strict.findings) == (2, (), "")


def test_it_is_the_same_in_any_row_order_and_repeats_from_its_rules():
    before, after = stops(code=CODES, label=NAMES)
    first = match(before, after)
    again = match(before, after, parse_rules(rules_text(used(first))))
    reordered = match(shuffled(before, 1), shuffled(after, 2))
    assert first.run_id == again.run_id == reordered.run_id
    assert used(first) == used(reordered)
    assert [first[name].rows() for name in TABLES] == [again[name].rows() for name in TABLES]


def test_a_key_that_is_found_changes_no_number_and_no_case_id():
    flats = plots() + strips(-90, -80) * 5
    codes = CODES[:105]
    before, after = table(flats, code=codes), table(flats[:-2], code=[*codes[:100], "x", "y", "z"])
    found, strict = (match(before, after, preset=preset) for preset in ("auto", "none"))
    assert used(found).current_key_fields == ("code",)
    for name, field in (("PREVIOUS_OUTPUT", "stable_id"), ("REVIEW", "case_id")):
        assert found[name][field].tolist() == strict[name][field].tolist()


@pytest.mark.parametrize("extent", [(2e4, 2e4), (0.1, 4e5)])
def test_a_large_layer_is_judged_by_strips_of_it(extent):
    xy = np.random.default_rng(6).uniform(0, extent, (21_000, 2)) + ORIGIN
    codes = [f"H{n}" for n in range(len(xy))]
    after = shapely.points(moved(xy, np.full(len(xy), 0.1)))
    options = used(match(old(shapely.points(xy), code=codes), table(after, code=codes)))
    assert (options.current_key_fields, options.tolerance) == (("code",), 0.3)
