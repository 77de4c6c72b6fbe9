"""`one_per_source`, `predicate: none`, measured and ranked survivor steps, and synonyms."""

from dataclasses import replace

import pytest
from duplicates import STREET, cases, column, layer, merges, rule, run, scenario
from tables import box, line, point, shuffled, table

from feature_identity.core.rules.rule import BlockingKey, Preference, Spatial, Synonyms, Vote

pytestmark = pytest.mark.usefixtures("warnings_given")
BY_SOURCE = rule(STREET, one_per_source="source")


def sourced(xs, sources, street="Main"):
    return layer([point(x, 0) for x in xs], source=list(sources), street=street)


@pytest.mark.parametrize(
    ("xs", "sources", "merged", "in_review"),
    [
        ([0, 0], "aa", {}, []),
        ([0, 0], "  ", {2: 1}, []),
        ([0, 0.5, 1], "abc", {2: 1, 3: 1}, []),
        ([0, 1.8, 0.2], "abb", {3: 1}, []),
        ([0, 1, -1.1], "abb", {}, [[1, 2, 3]]),
        ([0, 1.5, 0.1, 1.6], "aabb", {3: 1, 4: 2}, []),
    ],
)
def test_a_record_takes_the_clearly_nearest_of_each_source(xs, sources, merged, in_review):
    outcome = run(sourced(xs, sources), BY_SOURCE)
    assert (merges(outcome), cases(outcome)) == (merged, in_review)


def test_a_higher_score_beats_a_nearer_record():
    alike = replace(STREET, compare="levenshtein", min_similarity=0.7)
    chosen = rule(STREET, alike, auto_match=1, review=1, one_per_source="source")
    assert merges(run(sourced([0, 0, 1.9], "abb", ["Main", "Maine", "Main"]), chosen)) == {3: 1}


@pytest.mark.parametrize("seed", range(18))
def test_no_group_ever_holds_a_source_twice(seed):
    records, rules, crs = scenario(3000 + seed, rule_count=1 + seed // 6)
    rules = [replace(each, one_per_source="unit") for each in rules]
    outcome = run(records, *rules, crs=crs)
    survivors = merges(outcome)
    held = [
        (survivors.get(row["id"], row["id"]), row["unit"])
        for row in records.rows()
        if (row["unit"] or "").strip()
    ]
    assert len(held) == len(set(held))
    again = run(shuffled(records, seed), *rules, crs=crs)
    assert (merges(again), cases(again)) == (survivors, cases(outcome))


@pytest.mark.parametrize("shapes", [None, [point(0, 0), point(9e4, 0), None, point(0, 0)]])
def test_predicate_none_judges_by_fields_within_the_block(shapes):
    records = table(shapes, id=[1, 2, 3, 4], street=["Main"] * 4, zone=["a", "a", "a", "b"])
    chosen = rule(STREET, spatial=Spatial("none"), blocking_key=(BlockingKey("zone"),))
    assert merges(run(records, chosen)) == {2: 1, 3: 1}


@pytest.mark.parametrize(
    ("step", "shapes"),
    [
        ("area", [box(0, 0, 9, 1), box(0, 0, 4, 4)]),
        ("length", [line((0, 0), (1, 0), (2, 0)), line((0, 0), (9, 0))]),
        ("vertex_count", [line((0, 0), (9, 0)), line((0, 0), (1, 0), (2, 0))]),
    ],
)
def test_a_measure_ranks_unless_the_layer_has_a_field_of_that_name(step, shapes):
    chosen = rule(survivor=(Preference(step, "desc"), Preference("id")))
    outcome = run(layer(shapes), chosen)
    assert (merges(outcome), column(outcome, "MATCHES", "precedence_step")) == ({1: 2}, [step])
    assert merges(run(layer(shapes, **{step.upper(): [5, 1]}), chosen)) == {2: 1}


@pytest.mark.parametrize(
    ("sources", "survivor"),
    [(["crowd", "permit", "SURVEY"], 3), (["other", "crowd", None], 2), ([None, None, "other"], 3)],
)
def test_a_ranking_puts_listed_values_first_and_blanks_last(sources, survivor):
    ranked = Preference("source", ranking=("survey", "permit", "crowd"))
    outcome = run(sourced([0, 0, 0], sources), rule(survivor=(ranked, Preference("id"))))
    assert column(outcome, "OUTPUT", "id") == [survivor]


def test_a_ranking_that_fits_no_value_is_warned_of(warnings_given):
    ranked = Preference("source", ranking=("survey",))
    run(sourced([0, 0], "ab"), rule(survivor=(ranked, Preference("id"))))
    assert 'The ranking of "source" decides nothing' in warnings_given[0]


def test_synonyms_replace_whole_words_and_phrases_and_count_in_the_run_id():
    def outcome(*groups):
        streets = ["St. Mary Bus Station", "Saint Mary ZOB", "Stone Mary ZOB"]
        vote = Vote("street", normalize=(Synonyms("ours", groups),))
        return run(sourced([0, 0, 0], "abc", streets), rule(vote))

    both = outcome(("St", "Saint"), ("ZOB", "bus station"))
    assert merges(both) == {2: 1}
    assert outcome(("St", "Saint")).run_id != both.run_id
