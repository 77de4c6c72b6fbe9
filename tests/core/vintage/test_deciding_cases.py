from dataclasses import replace

import pytest
from matching import KEYED, column, decide, events, match, old, shown, strips
from tables import point, shuffled, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.review.decisions import Decisions

BEFORE = old(strips(0, 30, 60), label=["A", "B"])
AFTER = table(strips(0, 20, 40, 60), label=["x", "y", "z"])


def by_label(**verdicts):
    return lambda row: verdicts.get(row["label"], "")


def rerun(verdict, before=BEFORE, after=AFTER, **options):
    return match(before, after, decide(match(before, after, **options), verdict), **options)


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("linked", {"reorganized": 1}),
        ("separate", {"retired": 2, "created": 3}),
        (
            by_label(A="linked 1", x="linked 1", y="linked 1", B="linked 2", z="linked 2"),
            {"split": 1, "changed": 1},
        ),
        (
            by_label(A="linked", B="linked", y="linked", x="separate", z="separate"),
            {"merged": 1, "created": 2},
        ),
    ],
)
def test_linked_members_form_one_event_by_their_shape(verdict, expected):
    outcome = rerun(verdict)
    assert events(outcome) == expected
    assert outcome.counts["REVIEW_COUNT"] == outcome.counts["AMBIGUOUS_COUNT"] == 0
    assert set(column(outcome, "CROSSWALK", "decided_by")) == {"manual_review"}
    assert None not in column(outcome, "OUTPUT", "stable_id")


def test_a_reorganization_links_what_overlaps_with_its_weight():
    rows = rerun("linked")["CROSSWALK"].rows()
    assert [(row["predecessor_id"], row["successor_id"][-1]) for row in rows] == [
        ("p0", "1"), ("p0", "2"), ("p1", "2"), ("p1", "3")
    ]  # fmt: skip
    assert [row["weight"] for row in rows] == pytest.approx([2 / 3, 1 / 3, 1 / 3, 2 / 3])


def test_points_that_a_person_splits_share_equally():
    outcome = rerun("linked", [point(0, 0)], [point(1, 0), point(0, 1)])
    assert column(outcome, "CROSSWALK", "weight") == [0.5, 0.5]


@pytest.mark.parametrize(("typed", "closed"), [("new", "new."), ("new.", "new."), ("new?", "new?")])
def test_two_reviewers_notes_are_two_sentences(typed, closed):
    given = decide(match(BEFORE, AFTER), "linked", note=typed).entries
    notes = [replace(each, note="agreed") if each.side == "current" else each for each in given]
    outcome = match(BEFORE, AFTER, Decisions.of(notes))
    assert set(column(outcome, "CROSSWALK", "note")) == {f"{closed} agreed"}


def test_the_crosswalk_and_the_new_review_keep_the_decision():
    first = match(BEFORE, AFTER)
    second = match(BEFORE, AFTER, decide(first, "linked", reviewer="steward", note="replatted"))
    assert set(column(second, "CROSSWALK", "note")) == {"Decided by steward: replatted"}
    assert set(column(second, "CROSSWALK", "case_id")) == {shown(first)[0]["case_id"]}
    assert set(column(second, "REVIEW", "case_status")) == {"decided"}
    third = match(BEFORE, AFTER, Decisions.read(second["REVIEW"]))
    assert third.run_id == second.run_id != first.run_id


def test_a_half_decided_case_stays_open(warnings_given):
    assert events(rerun(by_label(A="linked", x="linked"))) == {"ambiguous": 1}
    assert "half decided" in warnings_given[0]


def test_linking_one_side_alone_is_a_conflict():
    case = shown(match(BEFORE, AFTER))[0]["case_id"]
    with pytest.raises(FeatureIdentityError, match=f"DECISION_CONFLICT.*{case}"):
        rerun(lambda row: "linked" if row["side"] == "previous" else "separate")


def test_a_decision_holds_when_the_delivery_is_shuffled_and_other_rows_change(warnings_given):
    decisions = decide(match(BEFORE, AFTER), "linked")
    later = table(strips(0, 20, 40, 60) + strips(-90, -80), label=["x", "y", "z", "new"])
    outcome = match(shuffled(BEFORE, 1), shuffled(later, 2), decisions)
    assert events(outcome) == {"reorganized": 1, "created": 1}
    assert not warnings_given


def test_a_decision_lapses_when_a_member_changes(warnings_given):
    decisions = decide(match(BEFORE, AFTER), "linked")
    outcome = match(BEFORE, table(strips(0, 21, 40, 60), label=["x", "y", "z"]), decisions)
    assert events(outcome) == {"ambiguous": 1}
    assert "lapsed" in warnings_given[0]


@pytest.mark.parametrize("verdict", ["linked", "separate"])
def test_deciding_a_case_renumbers_nothing_else(verdict):
    before, after = strips(0, 10) + strips(50, 70), strips(0, 7) + strips(50, 60, 70, 80)
    first, second = match(before, after), rerun(verdict, before, after)
    expected = ["2024-000002", "2024-000003", "2024-000004"]
    assert column(first, "OUTPUT", "stable_id") == [None, *expected]
    assert column(second, "OUTPUT", "stable_id")[1:] == expected
    assert column(first, "CHANGES", "event_id")[-3:] == column(second, "CHANGES", "event_id")[-3:]


def test_a_pair_matched_by_identifier_needs_no_decision_and_takes_none():
    layers = old(strips(0, 100)), table(strips(0, 60, 100), id=["p0", None])
    for verdict in ("separate", lambda row: "separate"):
        assert events(rerun(verdict, *layers, current_id_field="id")) == {
            "changed": 1,
            "created": 1,
        }
    with pytest.raises(FeatureIdentityError, match=r"DECISION_CONFLICT.*identifier"):
        rerun(lambda row: "linked", *layers, current_id_field="id")


def test_a_person_may_overrule_a_key():
    before = old(strips(0, 10) * 2, key=["a", "b"], label=["A", "B"])
    after = table(strips(0, 10), key=["a"], label=["x"])
    assert events(rerun(lambda row: "linked", before, after, **KEYED)) == {"merged": 1}
    with pytest.raises(FeatureIdentityError, match=r'DECISION_CONFLICT.*"p0" needs a decision'):
        rerun(by_label(B="linked", x="linked"), before, after, **KEYED)


def test_linking_a_feature_with_an_unseen_identifier_keeps_the_old_one(warnings_given):
    after = table(strips(0, 10), id=["other"])
    (row,) = rerun("linked", strips(0, 10), after, current_id_field="id")["CROSSWALK"].rows()
    assert (row["event"], row["successor_id"]) == ("retained", "p0")
    assert "other" in row["note"]
