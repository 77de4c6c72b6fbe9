"""The decision `continues`, rows that are added to a case, and the policy for open cases."""

from dataclasses import replace

import pytest
from matching import KEYED, column, decide, events, match, old, shown, strips
from register_files import links
from tables import point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.review.decisions import Decisions, Entry


def layers(before, after, **columns):
    """Each feature is known by its `lot`: p0, p1, ... before, and n0, n1, ... after."""
    return (
        old(before, lot=[f"p{row}" for row in range(len(before))]),
        table(after, lot=[f"n{row}" for row in range(len(after))], **columns),
    )


def said(both, options=None, added=(), **verdicts):
    """Decisions by name. `added` has a feature's name, a member of its case, and its decision."""
    first = match(*both, **(options or {}))
    entries = list(decide(first, lambda row: verdicts.get(row["lot"], "")).entries)
    cases = {row["lot"]: row["case_id"] for row in shown(first)}
    for name, beside, verdict in added:
        side, member_id = "previous", name
        if name[0] == "n":  # against a layer without geometry, all are in a case, by their hashes
            everyone = match(old([None]), both[1])["REVIEW"].rows()
            side, member_id = "current", next(r["member_id"] for r in everyone if r["lot"] == name)
        decision, _, part = verdict.partition(" ")
        entries.append(Entry(cases[beside], member_id, side, decision, part, case_role="added"))
    return Decisions.of(entries)


def decided(both, options=None, added=(), **verdicts):
    return match(*both, said(both, options, added, **verdicts), **(options or {}))


def named(outcome):
    names = {row["stable_id"]: row["lot"] for row in outcome["OUTPUT"].rows()}
    return {(a, names.get(b, b)): link for (a, b), link in links(outcome["CROSSWALK"]).items()}


def refused(code, words):
    return pytest.raises(FeatureIdentityError, match=words, check=lambda e: e.code == code)


REDRAWN = layers(strips(0, 60, 100), strips(0, 30, 75, 100))  # two plots become three
CUT = layers(strips(0, 100), strips(0, 60, 100), id=["p0", None])
BY_ID = {"current_id_field": "id"}
# The point p0 has a near miss in n0. n1 is created, and p1 is retained as n2.
MOVED = layers([point(0, 0), point(500, 0)], [point(5, 0), point(90, 0), point(500, 0)])
TWO_CASES = layers([point(0, 0), point(100, 0)], [point(5, 0), point(105, 0)])


def test_two_members_continue_and_the_others_of_their_part_are_annexed_or_detached():
    outcome = decided(
        REDRAWN, p0="continues", n1="continues", p1="linked", n0="linked", n2="separate"
    )
    assert named(outcome) == {
        ("p0", "n0"): ("detached", 0.5),
        ("p0", "n1"): ("changed", 0.5),
        ("p1", "n1"): ("annexed", 1),
        ("", "n2"): ("created", None),
    }
    assert column(outcome, "OUTPUT", "stable_id")[1] == "p0"
    assert set(column(outcome, "CROSSWALK", "decided_by")) == {"manual_review"}
    assert match(*REDRAWN, Decisions.read(outcome["REVIEW"])).run_id == outcome.run_id


def test_a_pair_that_continues_alone_is_linked():
    assert named(decided(MOVED, p0="continues", n0="continues"))["p0", "n0"] == ("changed", 1)


def test_a_feature_that_its_identifier_matched_can_continue_and_do_nothing_else():
    outcome = decided(CUT, BY_ID, p0="continues", n0="continues", n1="linked")
    assert named(outcome) == {("p0", "n0"): ("changed", 0.6), ("p0", "n1"): ("detached", 0.4)}
    assert column(outcome, "CROSSWALK", "decided_by") == ["stable_id", "manual_review"]
    for n0, n1 in (("linked", "continues"), ("separate", "continues")):
        with refused("DECISION_CONFLICT", "matched by its identifier"):
            decided(CUT, BY_ID, p0="continues", n0=n0, n1=n1)


def test_a_plot_is_dissolved_among_two_neighbours_that_continue():
    both = layers(strips(0, 50, 70, 120), strips(0, 60, 120), id=["p0", "p2"])
    lasting = dict.fromkeys(["p0", "p2", "n0", "n1"], "continues")
    found = named(decided(both, BY_ID, p1="linked", **lasting))
    assert found["p1", "n0"] == found["p1", "n1"] == ("annexed", 0.5)


@pytest.mark.parametrize(
    ("lasting", "words"),
    [
        ("p0", '"p0" continues, but as what'),
        ("p0 p1 n0", "continues, but as what"),
        ("n0 n1", "continues, but as what"),
        ("p0 p1 n0 n2", "a part of its own"),
    ],
)
def test_continues_needs_one_member_of_each_vintage(lasting, words):
    verdicts = dict.fromkeys(["p0", "p1", "n0", "n1", "n2"], "linked")
    with refused("DECISION_CONFLICT", words):
        decided(REDRAWN, **verdicts | dict.fromkeys(lasting.split(), "continues"))


def test_a_decision_cannot_end_a_feature_that_has_annexed_another():
    both = layers(strips(0, 10, 60, 90), strips(0, 75), id=["p1"])
    options = {**BY_ID, "code_continues": True}
    outcome = decided(both, options, p1="continues", n0="continues", p2="linked")
    assert events(outcome) == {"changed": 1, "annexed": 2}

    previous = old(strips(0, 10, 60, 90), lot=["p0", "p1", "p2"], key=["a", "b", "c"])
    both = previous, table(strips(0, 75), lot=["n0"], key=["b"])
    options = {**KEYED, "key_role": "evidence", "code_continues": True}
    with refused("DECISION_CONFLICT", 'must continue, since "p0" is annexed'):
        decided(both, options, p1="linked", n0="linked", p2="linked")


def test_a_feature_from_outside_joins_a_case_that_keeps_its_name():
    outcome = decided(MOVED, added=[("n1", "p0", "linked")], p0="linked", n0="separate")
    assert named(outcome) == {
        ("p0", "n1"): ("changed", 1),
        ("", "n0"): ("created", None),
        ("p1", "n2"): ("retained", 1),
    }
    assert set(column(outcome, "REVIEW", "case_id")) == set(
        column(match(*MOVED), "REVIEW", "case_id")
    )
    assert [(row["lot"], row["case_status"]) for row in shown(outcome, "added")] == [
        ("n1", "decided")
    ]
    assert match(*MOVED, Decisions.read(outcome["REVIEW"])).run_id == outcome.run_id


def test_an_added_row_is_kept_and_changes_nothing_while_its_case_is_open():
    outcome = decided(MOVED, added=[("n1", "p0", "")])
    assert named(outcome) == named(match(*MOVED))
    assert len(shown(match(*MOVED, Decisions.read(outcome["REVIEW"])), "added")) == 1


def test_an_added_feature_brings_its_counterpart():
    verdicts = {"p0": "linked", "n0": "separate"}
    with refused("DECISION_CONFLICT", 'retained together with the previous feature "p1"'):
        decided(MOVED, added=[("n2", "p0", "linked")], **verdicts)
    added = [("n2", "p0", "linked"), ("p1", "p0", "separate")]
    found = named(decided(MOVED, added=added, **verdicts))
    assert (found["p0", "n2"][0], found["p1", ""][0]) == ("changed", "retired")


def test_a_member_of_another_case_can_be_taken_from_it():
    taking = {"added": [("p1", "p0", "linked")], "p0": "separate", "n0": "linked"}
    outcome = decided(TWO_CASES, **taking)
    assert events(outcome) == {"changed": 1, "retired": 1, "ambiguous": 1}
    assert (outcome.counts["AMBIGUOUS_COUNT"], outcome.counts["REVIEW_COUNT"]) == (1, 1)
    for own_row in ({}, {"p1": "separate"}):
        outcome = decided(TWO_CASES, **taking, **own_row, n1="separate")
        assert events(outcome) == {"changed": 1, "retired": 1, "created": 1}
        assert match(*TWO_CASES, Decisions.read(outcome["REVIEW"])).run_id == outcome.run_id
    with refused("DECISION_CONFLICT", "also linked in case"):
        decided(TWO_CASES, **taking, p1="linked", n1="linked")
    # Until the case that takes it is decided, the other cannot do without it.
    assert events(decided(TWO_CASES, added=taking["added"], n1="separate")) == {"ambiguous": 2}


def test_a_case_whose_members_were_all_taken_is_decided():
    added = [("p1", "p0", "linked a"), ("n1", "p0", "linked b")]
    outcome = decided(TWO_CASES, added=added, p0="linked b", n0="linked a")
    assert (set(named(outcome)), outcome.counts["REVIEW_COUNT"]) == (
        {("p0", "n1"), ("p1", "n0")},
        0,
    )


def test_an_added_row_must_name_a_feature():
    with refused("DECISION_INVALID", 'the added "p7" does not name'):
        decided(MOVED, added=[("p7", "p0", "linked")])


def test_the_time_of_a_decision_is_handed_on_and_is_in_no_hash():
    first = match(*REDRAWN)
    plain, timed = (decide(first, "linked", decided_at=at) for at in ("", "2025-01-31T09:00:00Z"))
    assert set(column(match(*REDRAWN, timed), "REVIEW", "decided_at")) == {"2025-01-31T09:00:00Z"}
    assert timed.digest == plain.digest
    entry = Entry("c1", "a", "previous", "linked")
    assert Decisions.of([replace(entry, case_role="added")]).digest != Decisions.of([entry]).digest


@pytest.mark.parametrize(
    ("both", "options", "expected"),
    [
        (REDRAWN, {}, {"reorganized": 1}),
        (TWO_CASES, {}, {"reorganized": 2}),
        (CUT, BY_ID, {"changed": 1, "created": 1}),
    ],
)
def test_the_policy_gives_every_feature_an_identifier_and_keeps_the_cases(both, options, expected):
    waiting, outcome = (match(*both, **options, on_open_cases=p) for p in ("review", "reorganize"))
    assert events(outcome) == expected
    assert outcome["REVIEW"].rows() == waiting["REVIEW"].rows()
    assert outcome.counts["REVIEW_COUNT"] == waiting.counts["REVIEW_COUNT"]
    by_policy = [row for row in outcome["CROSSWALK"].rows() if row["event"] != "changed"]
    assert all(row["decided_by"] == "policy" and row["case_id"] for row in by_policy)
    assert not {row["successor_id"] for row in by_policy} & {"p0", "p1", None}
    next_year = match(outcome["OUTPUT"], both[1], previous_id_field="stable_id", to_vintage="2025")
    assert set(events(next_year)) == {"retained"}


def test_a_decision_comes_before_the_policy():
    outcome = decided(TWO_CASES, {"on_open_cases": "reorganize"}, p0="linked", n0="linked")
    assert events(outcome) == {"changed": 1, "reorganized": 1}


def test_only_a_register_carries():
    with refused("PARAMETER_INVALID", "Only a register"):
        match(*REDRAWN, on_open_cases="carry")
