import random

import numpy as np
import pytest
from rapidfuzz import distance, fuzz
from tables import table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.rules.comparators import (
    COMPARATORS,
    MAX_TEXT_LENGTH,
    MIN_SIMILARITY,
    Comparator,
    Comparison,
)

SIMILARITIES = [name for name, each in COMPARATORS.items() if each.limit_key == MIN_SIMILARITY]


def measured(compare, pairs, others=()):
    values = table(v=[*(value for pair in pairs for value in pair), *others])["v"].text
    codes = values.codes[: 2 * len(pairs)]
    return Comparison(values, "v", compare).measure(codes[::2], codes[1::2]).tolist()


def random_pairs(seed):
    """Short and long texts, unrelated or a few edits apart."""
    chance = random.Random(seed)
    pairs = []
    for length in chance.choices([1, 2, 3, 5, 9, 20, 70, 200], [9, 9, 9, 9, 9, 9, 2, 1], k=1500):
        alphabet = chance.choice(["ab ", "abcdefg  ", "aé語𝔘\0 "])
        first = chance.choices(alphabet, k=length)
        second = first[:] if chance.random() < 0.6 else chance.choices(alphabet, k=length)
        for _ in range(chance.randint(0, 4)):
            at = chance.randrange(length)
            second[at : at + chance.randint(0, 2)] = chance.choices(
                alphabet, k=chance.randint(0, 2)
            )
        pairs.append(("".join(first).strip() or "a", "".join(second).strip() or "b"))
    return pairs


def trigram(first, second):
    ours, theirs = (
        {f"  {word} "[at : at + 3] for word in text.split() for at in range(len(word) + 1)}
        for text in (first, second)
    )
    return len(ours & theirs) / len(ours | theirs)


def abbreviation(first, second):
    in_order = distance.LCSseq.similarity(first, second)
    return (first[0] == second[0]) * in_order / min(len(first), len(second))


@pytest.mark.parametrize(
    ("compare", "oracle"),
    [
        ("levenshtein", distance.Levenshtein.normalized_similarity),
        ("damerau", distance.OSA.normalized_similarity),
        ("jaro_winkler", distance.JaroWinkler.similarity),
        ("token_set", lambda first, second: fuzz.token_set_ratio(first, second) / 100),
        ("trigram", trigram),
        ("abbreviation", abbreviation),
    ],
)
def test_against_an_oracle(compare, oracle):
    pairs = random_pairs(1)
    assert measured(compare, pairs) == pytest.approx([oracle(*pair) for pair in pairs])


@pytest.mark.parametrize("compare", SIMILARITIES)
def test_the_order_of_rows_and_sides_changes_no_bit(compare):
    pairs = random_pairs(2)
    forward = measured(compare, pairs)
    assert measured(compare, [pair[::-1] for pair in reversed(pairs)]) == forward[::-1]
    assert all(0 <= similarity <= 1 for similarity in forward)


def test_a_rare_word_counts_for_more_than_a_common_one():
    others = [f"house{number} restaurant" for number in range(300)]
    pairs = [("zeffirino restaurant", "zeffirino"), ("zeffirino restaurant", "adega restaurant")]
    rare, common = measured("rare_words", pairs, others)
    assert rare > 0.95
    assert common < 0.1
    assert measured("rare_words", pairs, others * 3) == [rare, common]


@pytest.mark.parametrize(
    ("first", "second", "similarity"),
    [
        ("red lion", "lion red", 1),
        ("book store", "bookstore", 1),
        ("michael", "micheal", 6 / 7),
        ("deli", "delicatessen", 0.8),
        ("12345", "12346", 0),
        ("red", "blue", 0),
    ],
)
def test_rare_words_forgives_spelling_but_not_numbers(first, second, similarity):
    assert measured("rare_words", [(first, second)]) == pytest.approx([similarity])


def test_numbers_and_dates_give_their_difference():
    assert measured("number", [(1.5, 4), (-1, 1), (2, 2)]) == [2.5, 2, 0]
    pairs = [
        ("2024-02-28", "2024-03-01"),
        ("2024-01-01", "2024-01-01T12:00:00.0"),
        ("2024-01-01T00:00:00Z", "2024-01-01T02:00:00+02:00"),
    ]
    assert measured("date", pairs) == [2, 0.5, 0]


@pytest.mark.parametrize(
    ("compare", "bad", "good"),
    [("number", "1,234", "1234"), ("number", "inf", "1"), ("date", "01/02/2024", "2024-02-01")],
)
def test_an_unreadable_value_is_named_and_never_guessed(compare, bad, good, warnings_given):
    assert measured(compare, [(bad, good), (bad, bad)]) == pytest.approx([np.nan, 0], nan_ok=True)
    assert f'"{bad}"' in warnings_given[0]


@pytest.mark.parametrize("compare", SIMILARITIES)
def test_the_limit_on_text(compare):
    longest = ("ab " * MAX_TEXT_LENGTH)[: MAX_TEXT_LENGTH - 4] + "wxyz"
    assert measured(compare, [(longest, longest[:-1] + "c")])[0] > 0.4
    with pytest.raises(FeatureIdentityError, match='TEXT_TOO_LONG: The field "v"'):
        measured(compare, [(longest + "a", "b")])


def test_each_distinct_pair_of_values_is_measured_once(monkeypatch):
    seen = []

    def measure(left, right):
        seen.extend(zip(left.tolist(), right.tolist(), strict=True))
        return (left + right) / 10

    monkeypatch.setitem(COMPARATORS, "spy", Comparator("", MIN_SIMILARITY, lambda *_: measure))
    comparison = Comparison(table(v=list("abcd"))["v"].text, "v", "spy")
    assert comparison.measure(np.array([1, 2, 1]), np.array([2, 1, 1])).tolist() == [0.3, 0.3, 1]
    again = comparison.measure(np.array([3, 2, 0, -1]), np.array([1, 1, 1, 2]))
    assert again.tolist() == pytest.approx([0.4, 0.3, 0.1, np.nan], nan_ok=True)
    assert sorted(seen) == [(0, 1), (1, 2), (1, 3)]
