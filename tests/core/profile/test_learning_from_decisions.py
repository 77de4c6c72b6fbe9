"""What the dry run learns from decided cases."""

from dataclasses import replace

import numpy as np
import pytest
from duplicates import NUMBER, STREET, address_rule, filled_in, layer, merges, rule, run, scenario
from pages import HOSTILE, Page
from tables import HOST, UTM, point, shuffled

from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.dedup.pair_search import PairSearch
from feature_identity.core.dedup.records import Records
from feature_identity.core.dedup.reference_layer import Reference
from feature_identity.core.profile.decided_pairs import DecidedPairs
from feature_identity.core.profile.job import profile
from feature_identity.core.profile.sampling import Budget
from feature_identity.core.review.decisions import Decisions, Entry
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.rule import Manifest, Vote
from feature_identity.core.rules.vote_counting import Tally
from feature_identity.reports.dry_run_page import profile_page

pytestmark = pytest.mark.usefixtures("warnings_given")
COPY = ("Main", "1", None), ("Main", "1", None)
TYPO = ("Market", "1", "a"), ("Markt", "1", "a")
FLATS = ("Main", "1", "a"), ("Main", "1", "b")
CORNER = ("Market", "1", "a"), ("Quay", "1", "a")


def town(*kinds):
    """Pairs of records, each pair far from the others. The first has the ids 1 and 2."""
    streets, numbers, units = map(list, zip(*(one for pair in kinds for one in pair), strict=True))
    shapes = [point(n // 2 * 500 + n % 2, 0) for n in range(len(streets))]
    return layer(shapes, street=streets, number=numbers, unit=units)


def answers(kinds, linked):
    words = ["linked" if kind in linked else "separate" for kind in kinds for _ in kind]
    return dict(enumerate(words, start=1))


def learnt(kinds, chosen, linked=(TYPO,), **options):
    records = town(*kinds)
    decisions = filled_in(run(records, chosen)["REVIEW"], decision=answers(kinds, linked))
    return profile(records, Manifest("1", UTM, (chosen,)), HOST, decisions=decisions, **options)


def proposal(found):
    return parse_manifest(found.lessons.manifest_text(found.manifest)).rules[0]


def test_the_proposal_settles_the_cases_and_keeps_the_merges_that_nobody_saw():
    kinds = [TYPO, FLATS, COPY] * 30
    found = learnt(kinds, address_rule())
    assert found.lessons.by_rule[0].changes == [
        "auto_match: 2, in place of 3",
        "on_conflict: distinct on vote 3 (unit), in place of none",
    ]
    assert found.learnt == {
        "DECIDED_PAIR_COUNT": 60,
        "CHANGE_COUNT": 2,
        "PRECISION": 1,
        "RECALL": 1,
    }
    assert found.counts["REVIEW_COUNT"] == 60
    outcome = run(town(*kinds), proposal(found))
    assert merges(outcome) == {2 * n + 2: 2 * n + 1 for n, k in enumerate(kinds) if k != FLATS}
    assert outcome.counts["REVIEW_COUNT"] == 0

    page = Page(profile_page(found, ()))
    assert ["3. unit", "Equal", "well", "100%", "0%", "0%", "100%"] in page.rows
    assert ["2. number", "Equal", "hardly", "100%", "100%", "0%", "0%"] in page.rows
    assert ["As proposed", "100%", "100%", "10", "0", "0", "0"] in page.rows
    assert "60 absorbed (now 30), 0 cases (now 60)" in page.text


def test_review_is_not_raised_over_the_matches_that_blanks_complete():
    kinds = [FLATS, COPY] * 30
    outcome = run(town(*kinds), proposal(learnt(kinds, address_rule())))
    assert (len(merges(outcome)), outcome.counts["REVIEW_COUNT"]) == (30, 0)


def test_a_similarity_is_lowered_to_what_the_linked_pairs_have():
    street = replace(STREET, compare="levenshtein", min_similarity=0.95)
    found = learnt([TYPO, CORNER] * 30, rule(street, NUMBER, review=1))
    assert proposal(found).agreement[0].min_similarity == 0.83
    assert (found.lessons.proposed.recall, found.lessons.proposed.in_review) == (1, 0)


def test_cases_that_no_vote_tells_apart_stay_in_review():
    found = learnt([TYPO, CORNER] * 30, address_rule())
    assert proposal(found) == address_rule()
    assert found.learnt["PRECISION"] is None


def test_a_few_decisions_propose_nothing():
    found = learnt([TYPO] * 14, address_rule())
    assert proposal(found) == address_rule()
    assert "It takes 15" in found.lessons.summary


def test_the_figures_come_from_cases_that_it_did_not_learn_from(monkeypatch):
    """Every held-back answer is turned round. The proposal stays, and its precision falls."""
    kinds, honest = [TYPO, FLATS] * 30, DecidedPairs.of
    expected = proposal(learnt(kinds, address_rule()))

    def turned(*arguments):
        pairs = honest(*arguments)
        return replace(pairs, linked=pairs.linked ^ pairs.held_back)

    monkeypatch.setattr(DecidedPairs, "of", turned)
    found = learnt(kinds, address_rule())
    assert proposal(found) == expected
    assert (found.learnt["PRECISION"], found.learnt["RECALL"]) == (0, 0)
    assert "makes new mistakes" in Page(profile_page(found, ())).text


@pytest.mark.parametrize("budget", [Budget(), Budget(records=40)])
def test_merges_marked_wrong_make_the_rule_stricter(budget):
    kinds, loose = [FLATS, COPY] * 30, address_rule(auto_match=2)
    records = town(*kinds)
    marks = filled_in(
        run(records, loose)["MATCHES"], "absorbed_id", decision=answers(kinds, [COPY])
    )
    found = profile(records, Manifest("1", UTM, (loose,)), HOST, budget=budget, decisions=marks)
    assert (found.lessons.now.precision, found.learnt["PRECISION"]) == (0.5, 1)
    assert found.learnt["DECIDED_PAIR_COUNT"] == 60


def test_row_order_and_odd_names_change_nothing(warnings_given):
    kinds, chosen = [TYPO, FLATS] * 20, address_rule(name=f"{HOSTILE[0]}\nrules: []")
    records, manifest = town(*kinds), Manifest("1", UTM, (chosen,))
    decided = filled_in(run(records, chosen)["REVIEW"], decision=answers(kinds, [TYPO]))
    decided = Decisions.of([*decided.entries, Entry("c1", "999", "", "separate")])
    one, other = (
        profile(each, manifest, HOST, decisions=decided) for each in (records, shuffled(records, 1))
    )
    assert Page(profile_page(one, ())).source == profile_page(other, ())
    assert proposal(one).name == chosen.name
    assert any('no record has that id now: "999"' in warning for warning in warnings_given)


def test_it_learns_against_a_reference_with_the_same_identifiers():
    both = town(*[TYPO] * 30)
    new, held = (
        replace(part, columns=(both["id"].take(slice(30)), *part.columns[1:]))
        for part in (both.take(slice(start, None, 2)) for start in (0, 1))
    )
    manifest, reference = Manifest("1", UTM, (address_rule(),)), Reference.of(held)
    review = deduplicate(new, manifest, HOST, "town", reference=reference)["REVIEW"]
    decisions = filled_in(review, decision=dict.fromkeys(range(1, 31), "linked"))
    found = profile(new, manifest, HOST, reference=reference, decisions=decisions)
    assert (found.learnt["DECIDED_PAIR_COUNT"], found.learnt["RECALL"]) == (30, 1)


def test_a_huge_case_gives_pairs_in_step_with_its_members():
    records = Records.of(layer([point(0, 0)] * 1000), [rule(Vote(within=1))], UTM, HOST)
    decisions = Decisions.of(Entry("c1", str(n), "", "linked", str(n % 2)) for n in range(1, 1001))
    pairs = DecidedPairs.of(records, decisions, None)
    assert 1000 < len(pairs.left) <= 20_000
    assert (pairs.linked == (pairs.left % 2 == pairs.right % 2)).all()


@pytest.mark.parametrize("seed", range(12))
def test_given_pairs_are_judged_as_a_run_judges_them(seed):
    table, (chosen,), crs = scenario(seed)
    search = PairSearch(Records.of(table, [chosen], crs, HOST), chosen)
    for left, right, distance in search.pairs():
        compared, found = search.compares(left, right)
        assert compared.all()
        assert np.allclose(found, distance, equal_nan=True)
        tally = Tally.of(chosen.agreement, search.counter.results(left, right, found), len(left))
        (match, related), judged = tally.verdicts(chosen), search.counter.judge(left, right, found)
        assert (match == judged.match).all()
        assert (related == judged.match | judged.review).all()
