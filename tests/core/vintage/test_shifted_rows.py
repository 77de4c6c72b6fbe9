"""Neighbours that moved together, and keys that went to a neighbour."""

import numpy as np
import pytest
from matching import KEYED, causes, events, heirs, match, old, strips
from tables import box, line, point, table

PRESETS = ["auto", "none", "parcels", "buildings"]
OTHERS = [box(30 * x, 200 + 30 * y, 30 * x + 12, 210 + 30 * y) for x, y in np.ndindex(8, 5)]
TERRACE = np.cumsum([0, 5, 7, 6, 5, 7, 6])


def own(count):
    return [f"p{row}" for row in range(count)]


def row(shift=0.0, count=20, width=20):
    return strips(*(np.arange(count + 1) * width + shift))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("shift", "others"), [(19, []), (19, OTHERS), (-21, OTHERS), (39, [])])
def test_a_row_that_lies_on_itself_again_is_one_case(preset, shift, others):
    outcome = match(row() + others, row(shift) + others, preset=preset)
    assert causes(outcome) == {"shifted_row": 1}
    assert heirs(outcome) == ["ambiguous"] * 20 + own(20 + len(others))[20:]


def test_a_shifted_block_among_others_is_one_case():
    def layer(shift):
        block = [
            box(x + shift, y, x + shift + 20, y + 30) for x in range(0, 80, 20) for y in (0, 30)
        ]
        return block + OTHERS

    assert causes(match(layer(0), layer(19), preset="parcels")) == {"shifted_row": 1}


@pytest.mark.parametrize("shift", [3, 5, 11])
def test_terraced_houses_that_shift_keep_their_own_identifiers(shift):
    before, after = strips(*TERRACE) + OTHERS, strips(*TERRACE + shift) + OTHERS
    for preset in ("auto", "buildings"):
        assert heirs(match(before, after, preset=preset)) == own(46)
    strict = heirs(match(before, after, preset="parcels"))
    assert all(heir in (name, "ambiguous") for heir, name in zip(strict, own(46), strict=True))


@pytest.mark.parametrize("preset", ["auto", "parcels", "buildings"])
@pytest.mark.parametrize("seed", range(12))
def test_no_terrace_slides_even_where_a_house_lands_exactly_on_another(preset, seed):
    random = np.random.default_rng(seed)
    cuts = np.cumsum([0, *random.permutation([5, 7, *random.integers(5, 8, 4)])])
    shift = random.choice([-7, -6, -5, 5, 6, 7])
    outcome = match(strips(*cuts) + OTHERS, strips(*cuts + shift) + OTHERS, preset=preset)
    assert heirs(outcome)[:6] in (own(6), ["ambiguous"] * 6)
    assert outcome.counts["REVIEW_COUNT"] <= 1


@pytest.mark.parametrize(
    "shape",
    [lambda x: point(x, 0), lambda x: line((x, 0), (x, 80))],
    ids=["trees", "tracks"],
)
def test_rows_of_points_and_lines_do_not_slide_either(shape):
    before, after = ([shape(5 * x + shift) for x in range(8)] for shift in (0, 4))
    preset = "assets" if before[0].geom_type == "Point" else "roads"
    assert causes(match(before, after, preset=preset)) == {"shifted_row": 1}


def test_a_row_that_loses_one_end_and_gains_the_other_has_not_moved():
    outcome = match(row() + OTHERS, row(20) + OTHERS, preset="parcels")
    assert events(outcome) == {"retained": 59, "retired": 1, "created": 1}


def test_noise_along_a_row_is_no_shift():
    cuts = np.arange(42) * 20.0
    before, after = cuts[:-1], cuts[1:] + np.random.default_rng(0).normal(0, 0.3, 41)
    assert heirs(match(strips(*before), strips(*after), preset="parcels"))[:39] == own(40)[1:]


@pytest.mark.parametrize("shift", [19, 35])
def test_a_row_that_takes_its_keys_along_is_linked_as_a_row(shift):
    keys = list(range(60))
    before, after = old(row() + OTHERS, key=keys), table(row(shift) + OTHERS, key=keys)
    assert heirs(match(before, after, preset="parcels", **KEYED)) == own(60)


def test_names_that_stayed_show_that_a_row_has_not_moved():
    names = [f"No. {number}" for number in range(21)]
    before, after = old(row(), label=names[:-1]), table(row(19), label=names[1:])
    outcome = match(before, after, preset="buildings", match_fields="label")
    assert heirs(outcome) == [*own(20)[1:], "created"]


@pytest.mark.parametrize("evidence", [KEYED, {"match_fields": "key"}])
@pytest.mark.parametrize(
    ("preset", "before", "after"),
    [
        ("parcels", strips(0, 20, 40), strips(0, 21, 40)),
        ("assets", [point(0, 0), point(8, 0)], [point(0.5, 0), point(8, 0.5)]),
        (
            "roads",
            [line((0, y), (90, y)) for y in (0, 8)],
            [line((5, y), (90, y)) for y in (1, 9)],
        ),
    ],
)
def test_neighbours_that_swap_their_keys_do_not_swap_identifiers(preset, before, after, evidence):
    layers = old(before, key=["a", "b"]), table(after, key=["b", "a"])
    outcome = match(*layers, preset=preset, **evidence)
    assert heirs(outcome) == ["ambiguous"] * 2
    assert outcome.counts["REVIEW_COUNT"] == 1


def test_a_renumbered_row_keeps_its_identifiers_off_the_neighbours():
    cuts = np.arange(9) * 20.0
    before = old(strips(*cuts), key=list(range(8)))
    after = table(strips(*cuts + np.arange(9) % 2), key=list(range(1, 9)))
    found = heirs(match(before, after, preset="parcels", **KEYED))
    assert all(heir in (name, "ambiguous") for heir, name in zip(found, own(8), strict=True))


def test_a_row_whose_keys_moved_on_by_two_is_one_case():
    cuts = np.arange(9) * 20.0
    before = old(strips(*cuts), key=list(range(8)))
    after = table(strips(*cuts + np.arange(9) % 2), key=list(range(2, 10)))
    assert causes(match(before, after, preset="parcels", **KEYED)) == {"key_elsewhere": 1}
