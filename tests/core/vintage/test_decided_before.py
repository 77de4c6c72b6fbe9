"""A decision binds its members, though the match no longer raises their case."""

from dataclasses import replace

import pytest
from matching import column, events, heirs, match, old, shown, strips
from tables import point, table

from feature_identity.core.data.table import Column
from feature_identity.core.review.decisions import Decisions

# Strict settings ask about this pair, and the preset links it.
BEFORE, AFTER, BETTER = old(strips(0, 10)), table(strips(0, 7)), {"preset": "buildings"}


def filled_in(outcome, *words):
    """The review layer with a word for each member, in the order of its rows."""
    review, words = outcome["REVIEW"], iter(words)
    cells = [next(words) if role == "member" else None for role in review["case_role"].tolist()]
    columns = (Column.of(c.field, cells) if c.name == "decision" else c for c in review.columns)
    return Decisions.read(replace(review, columns=tuple(columns)))


def test_it_overrules_the_link_and_goes_on_binding_through_the_new_review(warnings_given):
    assert events(match(BEFORE, AFTER, **BETTER)) == {"changed": 1}
    first = match(BEFORE, AFTER)
    second = match(BEFORE, AFTER, filled_in(first, "separate", "separate"), **BETTER)
    third = match(BEFORE, AFTER, Decisions.read(second["REVIEW"]), **BETTER)
    assert events(second) == events(third) == {"retired": 1, "created": 1}
    assert column(third, "REVIEW", "case_id") == column(first, "REVIEW", "case_id")
    assert not warnings_given


def test_a_case_that_showed_context_is_put_back_whole():
    before = old(strips(0, 10, 20))
    given = {"current_id_field": "id"}
    after = table(strips(0, 13, 20), id=["p0", None])
    first = match(before, after, **given)
    assert len(shown(first, "context")) == 2
    assert heirs(match(before, after, **given, **BETTER)) == ["p0", "p1"]
    second = match(before, after, filled_in(first, "separate", "separate"), **given, **BETTER)
    assert heirs(second) == ["p0", "created"]


@pytest.mark.parametrize(
    ("before", "words"), [(old(strips(0, 11)), ["separate"] * 2), (BEFORE, ["separate", None])]
)
def test_it_lapses_if_a_member_has_changed_or_it_is_half_made(before, words, warnings_given):
    outcome = match(before, AFTER, filled_in(match(BEFORE, AFTER), *words), **BETTER)
    assert events(outcome) == {"changed": 1}
    assert "lapsed" in warnings_given[0]


def test_what_a_member_would_have_been_linked_with_is_asked_about():
    before, after = old([point(0, 0)]), table([point(0.9, 0), point(-0.9, 0)])
    decisions = filled_in(match(before, after), "separate", "separate", "separate")
    later = table([point(0.9, 0), point(-0.9, 0), point(0, 0.1)])
    outcome = match(before, later, decisions, preset="assets")
    assert heirs(outcome) == ["created", "created", "ambiguous"]


def test_last_years_decision_does_not_undo_the_identifier_that_it_gave(warnings_given):
    before, after = old(strips(0, 100)), table(strips(0, 100) + strips(10, 12))
    decisions = filled_in(match(before, after), "separate")
    assert heirs(match(old(strips(0, 100) + strips(10, 12)), after, decisions)) == ["p0", "p1"]
    assert "lapsed" in warnings_given[0]
