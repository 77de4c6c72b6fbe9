"""A case is decided once, and a merge that was marked wrong stays apart."""

from dataclasses import replace

import pytest
from duplicates import FILL, address_rule, cases, column, filled_in, layer, merges, rule, run
from tables import point, shuffled

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.review.decisions import Decisions, Entry

RULE = address_rule(merge=FILL)
BOTH = {1: "linked", 2: " Linked "}


def town(**changes):
    """Cases {1, 2} and {3, 4, 5, 6}, and the copies 7, 8 and 9."""
    columns = {
        "street": "Main",
        "number": ["1"] * 2 + ["2"] * 4 + ["3"] * 3,
        "unit": [None, "a", "a", "b", "c", "d", None, None, None],
        "owner": "x",
    }
    shapes = changes.pop("shapes", [point(x, 0) for x in [0] * 2 + [50] * 4 + [99] * 3])
    return layer(shapes, **columns | changes)


def decided(**by_column):
    return filled_in(run(town(), RULE)["REVIEW"], **by_column)


def test_linked_members_merge_with_reviewer_and_note_on_record():
    decisions = decided(decision=BOTH, reviewer={1: "model"}, note={2: "one house"})
    outcome = run(town(), RULE, decisions=decisions)
    merge = outcome["MATCHES"].rows()[0]
    told = [merge[name] for name in ("absorbed_id", "decided_by", "reviewer", "note", "decision")]
    assert told == ["2", "manual_review", "model", "one house", None]
    kept = outcome["OUTPUT"].rows()[0]
    assert (kept["unit"], kept["dedup_status"], kept["case_id"]) == ("a", "survivor", None)
    assert (cases(outcome), cases(outcome, "decided")) == ([[3, 4, 5, 6]], [[1, 2]])
    assert outcome.counts["REVIEW_COUNT"] == 1


def test_parts_merge_apart_and_separate_members_stay():
    said = dict.fromkeys([3, 4, 5, 6], "linked") | {1: "separate", 2: "separate"}
    decisions = decided(decision=said, part={3: "A", 4: "b", 5: "a", 6: "B"})
    outcome = run(town(), RULE, decisions=decisions)
    assert merges(outcome) == {5: 3, 6: 4, 8: 7, 9: 7}
    assert column(outcome, "OUTPUT", "dedup_status")[:2] == ["unique"] * 2
    assert column(outcome, "REPORT", "result") == ["pass"]


def test_a_half_decided_case_stays_open_and_keeps_what_was_said(warnings_given):
    outcome = run(town(), RULE, decisions=decided(decision={3: "linked", 4: "linked"}))
    assert cases(outcome) == [[1, 2], [3, 4, 5, 6]]
    assert column(outcome, "REVIEW", "decision").count("linked") == 2
    assert "half decided" in warnings_given[0]


def test_a_decision_holds_through_shuffling_and_changes_to_what_was_not_compared(warnings_given):
    later = town(owner="y", street=["Main"] * 6 + ["High"] * 3)
    outcome = run(shuffled(later, 1), replace(RULE, name="new"), decisions=decided(decision=BOTH))
    assert merges(outcome)[2] == 1
    assert not warnings_given


@pytest.mark.parametrize(
    "change",
    [
        {"unit": [None, "z", "a", "b", "c", "d", None, None, None]},
        {"shapes": [point(x, 0) for x in [0, 0.5] + [50] * 4 + [99] * 3]},
        {"id": [1, 12, 3, 4, 5, 6, 7, 8, 9]},
    ],
)
def test_a_decision_lapses_when_a_member_changes(change, warnings_given):
    decisions = decided(decision=BOTH)
    outcome = run(town(**change), RULE, decisions=decisions)
    assert outcome.counts["REVIEW_COUNT"] == 2
    assert "lapsed" in warnings_given[0]
    assert decisions.entries[0].case_id in warnings_given[0]


def test_a_member_linked_to_none_is_a_conflict_that_names_the_case():
    decisions = decided(decision={1: "linked", 2: "separate"})
    named = f"DECISION_CONFLICT.*{decisions.entries[0].case_id}"
    with pytest.raises(FeatureIdentityError, match=named):
        run(town(), RULE, decisions=decisions)


def test_what_a_linked_member_had_absorbed_goes_with_it():
    records = layer([point(0, 0)] * 3, street="Main", number="1", unit=["a", "b", "b"])
    merging = replace(RULE, on_unresolved="merge_matches")
    decisions = filled_in(run(records, merging)["REVIEW"], decision=BOTH)
    outcome = run(records, merging, decisions=decisions)
    assert merges(outcome) == {2: 1, 3: 1}
    assert column(outcome, "MATCHES", "decided_by") == ["manual_review", "rule"]


def test_a_merge_marked_wrong_stays_apart_under_every_rule_and_in_later_runs():
    marked = {"decision": {8: "Separate"}, "note": {8: "the twin house"}}
    decisions = filled_in(run(town(), RULE)["MATCHES"], "absorbed_id", **marked)
    for _ in range(3):
        outcome = run(town(), RULE, replace(RULE, name="again"), decisions=decisions)
        assert merges(outcome) == {9: 7}
        assert outcome.counts["REVIEW_COUNT"] == 2
        decisions = Decisions.read(outcome["REVIEW"])
    carried = outcome["REVIEW"].rows()[0]
    told = [carried[name] for name in ("case_id", "member_id", "note", "case_status")]
    assert told == [None, "8", "the twin house", "decided"]


def test_a_mark_on_a_record_that_is_gone_lapses(warnings_given):
    run(town(), RULE, decisions=Decisions.of([Entry("", "77", "", "separate")]))
    assert '"77"' in warnings_given[0]


def test_a_mark_survives_a_spreadsheet_that_drops_leading_zeros():
    decisions = Decisions.of([Entry("", "2", "", "separate")])
    assert merges(run(layer([point(0, 0)] * 2, id=["01", "02"]), rule(), decisions=decisions)) == {}
    with pytest.raises(FeatureIdentityError, match="DECISION_INVALID"):
        run(layer([point(0, 0)] * 2, id=["002", "02"]), rule(), decisions=decisions)


def test_linked_in_a_case_and_marked_wrong_is_a_conflict():
    linked = decided(decision=BOTH).entries
    decisions = Decisions.of([*linked, Entry("", "2", "", "separate")])
    with pytest.raises(FeatureIdentityError, match=f"DECISION_CONFLICT.*{linked[0].case_id}"):
        run(town(), RULE, decisions=decisions)


def with_added(member_id, case_of, decisions):
    case_id = next(
        r["case_id"] for r in run(town(), RULE)["REVIEW"].rows() if r["member_id"] == case_of
    )
    added = Entry(case_id, member_id, "", "linked", reviewer="model", case_role="added")
    return Decisions.of([*decisions.entries, added]), case_id


@pytest.mark.parametrize("named", ["7", "9"])  # a survivor, or a record that it absorbed
def test_a_record_from_outside_joins_a_case_and_is_merged_there(named):
    decisions, case_id = with_added(named, "1", decided(decision={1: "linked", 2: "separate"}))
    outcome = run(town(), RULE, decisions=decisions)
    assert merges(outcome) == {7: 1, 8: 1, 9: 1}
    (added,) = (row for row in outcome["REVIEW"].rows() if row["case_role"] == "added")
    assert (added["member_id"], added["case_id"]) == ("7", case_id)
    assert merges(run(town(), RULE, decisions=Decisions.read(outcome["REVIEW"]))) == merges(outcome)


def test_a_member_of_another_case_is_merged_in_the_case_that_added_it():
    decisions, case_id = with_added("2", "3", decided(decision={3: "linked", 1: "separate"}))
    waiting = pytest.warns(UserWarning, match="half decided")
    with waiting:
        assert run(town(), RULE, decisions=decisions).counts["REVIEW_COUNT"] == 2
    others = decided(decision=dict.fromkeys([4, 5, 6], "separate"))
    outcome = run(town(), RULE, decisions=Decisions.of([*decisions.entries, *others.entries]))
    assert (merges(outcome)[3], outcome.counts["REVIEW_COUNT"]) == (2, 0)
    assert [r["case_id"] for r in outcome["MATCHES"].rows() if r["absorbed_id"] == "3"] == [case_id]


def test_a_record_is_added_beside_an_undone_merge_and_must_exist():
    decisions, _ = with_added("7", "1", Decisions.of([Entry("", "9", "", "separate")]))
    with pytest.warns(UserWarning, match="half decided"):
        outcome = run(town(), RULE, decisions=decisions)
    assert column(outcome, "OUTPUT", "dedup_status")[6] == "survivor"
    assert column(outcome, "REVIEW", "case_role").count("added") == 1
    with pytest.raises(FeatureIdentityError, match=r'DECISION_INVALID.*"77"'):
        run(town(), RULE, decisions=with_added("77", "1", Decisions())[0])
