import random
from dataclasses import replace

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from tables import table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.rules.rule import CHOICES, Preference, Rule, Spatial, Vote
from feature_identity.core.rules.vote_counting import VoteCounter

ADDRESS = (Vote("street", normalize=("casefold",)), Vote("number"), Vote("unit"))
PAIR = np.array([0]), np.array([1])


def rule(votes, auto_match, review):
    return Rule("r", "l", (), Spatial("dwithin", 9), votes, auto_match, review, (Preference("id"),))


def verdict(votes, first, second, auto_match=3, review=2, distance=0.0):
    columns = dict(zip(("street", "number", "unit"), zip(first, second, strict=True), strict=True))
    counter = VoteCounter(rule(votes, auto_match, review), table(**columns))
    found = counter.judge(*PAIR, np.array([distance]))
    return "match" if found.match[0] else "review" if found.review[0] else "unrelated"


@pytest.mark.parametrize(
    ("first", "second", "completes", "agrees", "abstains"),
    [
        (("Main", 1, None), ("MAIN", 1, " "), "match", "match", "review"),
        (("Main", 1, None), ("Main", 3, None), "unrelated", "review", "unrelated"),
        ((None, None, None), (None, None, None), "unrelated", "match", "unrelated"),
        (("Main", 1, None), ("Main", 1, "annexe"), "review", "review", "review"),
        (("Main", None, None), ("Main", None, None), "unrelated", "match", "unrelated"),
    ],
)
def test_blanks(first, second, completes, agrees, abstains):
    found = [
        verdict(tuple(replace(vote, both_blank=way) for vote in ADDRESS), first, second)
        for way in ("completes", "agrees", "abstains")
    ]
    assert found == [completes, agrees, abstains]


@pytest.mark.parametrize(("on_conflict", "result"), [("distinct", "unrelated"), ("review",) * 2])
def test_a_conflict_needs_two_values(on_conflict, result):
    votes = (*ADDRESS[:2], Vote("unit", weight=0, on_conflict=on_conflict))
    assert verdict(votes, ("Main", 1, "1"), ("Main", 1, "2"), auto_match=2) == result
    assert verdict(votes, ("Main", 1, "1"), ("Main", 1, None), auto_match=2) == "match"


def test_nearness_votes_and_an_unknown_distance_does_not():
    votes, same = (*ADDRESS[:2], Vote(within=5)), ("Main", 1, None)
    found = [verdict(votes, same, same, distance=distance) for distance in (5, 5.1, np.nan)]
    assert found == ["match", "review", "review"]


def test_decimal_weights_and_bars_are_not_lost_to_rounding():
    votes = (
        Vote("street", weight=0.1),
        Vote("number", compare="number", tolerance=0.3, weight=0.7),
    )
    assert verdict(votes, ("a", 0.1, None), ("a", 0.4, None), 0.8, 0.8) == "match"


def test_a_common_value_does_not_agree():
    names = table(shop=["Chain"] * 3 + ["Rare"] * 2 + [None] * 9)
    counter = VoteCounter(rule((Vote("shop", max_count=2, on_conflict="review"),), 1, 1), names)
    pairs = np.array([0, 3]), np.array([1, 4]), np.zeros(2)
    assert counter.judge(*pairs).match.tolist() == [False, True]
    assert counter.explain(*pairs)[0] == 'shop is too common to count: "Chain" / "Chain"'


def test_an_explanation_has_each_vote_with_both_values():
    votes = (
        Vote("street", normalize=("casefold",), compare="levenshtein", min_similarity=0.8),
        Vote("number", compare="number", tolerance=1),
        Vote("unit"),
        Vote("floor"),
        Vote(within=5),
    )
    layer = table(street=["Market", "MARKT"], number=[1, 3], unit=[None, "A"], floor=[None, None])
    assert VoteCounter(rule(votes, 3, 2), layer).explain(*PAIR, np.array([1.5]))[0].split("; ") == [
        'street agrees: "Market" / "MARKT" (levenshtein 0.83, at least 0.8)',
        'number differs: "1" / "3" (2 apart, at most 1)',
        'unit is blank on one side: "" / "A"',
        "floor is blank on both sides",
        "within 5 agrees: 1.50 apart",
    ]


def test_later_votes_on_a_field_do_not_repeat_its_values():
    votes = (
        Vote("shop"),
        Vote("shop", compare="token_set", min_similarity=1.0),
        Vote("shop", normalize=("digits",)),
        Vote(within=5),
        Vote(within=1),
    )
    counter = VoteCounter(rule(votes, 3, 2), table(shop=["Bell", "Bell Inn"]))
    assert counter.explain(*PAIR, np.array([1.5]))[0].split("; ") == [
        'shop differs: "Bell" / "Bell Inn"',
        "shop agrees (token_set 1.00, at least 1)",
        "shop [digits] is blank on both sides",
        "within 5 agrees: 1.50 apart",
        "within 1 differs",
    ]


def test_a_misspelt_field_suggests_the_nearest():
    with pytest.raises(FeatureIdentityError, match=r'FIELD_MISSING.*did you mean "street"'):
        VoteCounter(rule((Vote("stret"),), 1, 1), table(street=["a"]))


@pytest.mark.parametrize("count", [0, 2])
def test_no_pairs_and_no_values(count):
    votes = (Vote("v", compare="rare_words", min_similarity=0.5, max_count=2), Vote(within=1))
    counter = VoteCounter(rule(votes, 1, 1), table(v=[None] * count))
    none = np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    assert len(counter.judge(*none).match) == len(counter.scores(*none).score) == 0
    assert len(counter.explain(*none)) == 0
    assert len(counter.signature) == count


def by_hand(rule, first, second, distance):
    evidence = completion = 0
    conflicts = set()
    for vote in rule.agreement:
        if vote.field is None:
            agrees = distance <= vote.within
        elif first[vote.field] and second[vote.field]:
            similarity = Levenshtein.normalized_similarity(first[vote.field], second[vote.field])
            agrees = similarity >= (vote.min_similarity or 1)
        else:
            if first[vote.field] == second[vote.field]:
                evidence += vote.weight * (vote.both_blank == "agrees")
                completion += vote.weight * (vote.both_blank == "completes")
            continue
        evidence += vote.weight * agrees
        conflicts.add(None if agrees else vote.on_conflict)
    score = evidence + completion * (evidence >= rule.review)
    related = evidence >= rule.review and "distinct" not in conflicts
    match = related and score >= rule.auto_match and "review" not in conflicts
    return match, related and not match, "distinct" in conflicts, score


@pytest.mark.parametrize("seed", range(60))
def test_random_rules_against_a_count_by_hand(seed):
    chance = random.Random(seed)
    votes = tuple(
        replace(
            chance.choice(
                [Vote(field), Vote(field, None, (), "levenshtein", 0.5), Vote(within=0.5)]
            ),
            weight=chance.choice([0, 0.5, 1, 2]),
            on_conflict=chance.choice([None, None, *CHOICES["on_conflict"]]),
            both_blank=chance.choice(CHOICES["both_blank"]),
        )
        for field in chance.choices("abc", k=chance.randint(0, 5))
    )
    review = chance.choice([0, 1, 2, 3])
    made = rule(votes, review + chance.choice([0, 1]), review)
    layer = table(**{field: chance.choices([None, "xx", "xy", "zz"], k=25) for field in "abc"})
    rows, counter = layer.rows(), VoteCounter(made, layer)
    left, right = np.triu_indices(len(rows), 1)
    distance = np.random.default_rng(seed).random(len(left))

    found, scores = counter.judge(left, right, distance), counter.scores(left, right, distance)
    assert list(zip(found.match, found.review, scores.distinct, scores.score, strict=True)) == [
        by_hand(made, rows[a], rows[b], d) for a, b, d in zip(left, right, distance, strict=True)
    ]
    related = found.match | found.review
    for key in counter.implied_keys:
        assert ((key[left] == key[right]) | (key[left] < 0) | (key[right] < 0))[related].all()
    compared = [[row[vote.field] for vote in votes if vote.field] for row in rows]
    assert (counter.signature[left] == counter.signature[right]).tolist() == [
        compared[a] == compared[b] for a, b in zip(left, right, strict=True)
    ]


def test_keys_are_implied_by_a_veto_or_by_a_weight_that_cannot_be_made_up():
    layer = table(street=["a"], number=[1], unit=[None])
    vetoed = (*ADDRESS[:2], Vote("unit", on_conflict="distinct"))
    assert len(VoteCounter(rule(ADDRESS, 3, 2), layer).implied_keys) == 0
    assert len(VoteCounter(rule(ADDRESS, 3, 3), layer).implied_keys) == 3
    assert [key.tolist() for key in VoteCounter(rule(vetoed, 3, 2), layer).implied_keys] == [[-1]]
