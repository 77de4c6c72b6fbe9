"""Reading what people decided, and laying it over a run's cases."""

import numpy as np
import pytest
from tables import shuffled, table

from feature_identity.core.data.arrays import objects
from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.review.cases import Members
from feature_identity.core.review.decisions import Decisions, Entry

pytestmark = pytest.mark.usefixtures("warnings_given")


def case(*names, sides=None, context=None):
    same = objects("c1" for _ in names)
    return Members(
        same, objects(names), same, sides and objects(sides), context and np.array(context)
    )


def filled_in(names, decisions, **others):
    return table(case_id=["c1"] * len(names), member_id=list(names), decision=decisions, **others)


def parts(members, rows):
    """The members that belong together, or None while the case is open."""
    rulings = Decisions.read(rows).rulings(members)
    groups = set(rulings.group.tolist()) - {-1}
    return sorted(" ".join(members.member_id[rulings.group == n]) for n in groups) or None


def test_letter_case_spaces_and_empty_rows_do_not_matter():
    rows = table(CASE_ID=["C1 ", None], member_id=[" a", None], Decision=[" Linked\u00a0", ""])
    assert Decisions.read(rows).entries == (Entry("c1", "a", "", "linked"),)


def test_row_order_and_repeated_rows_do_not_change_the_digest():
    once, twice = filled_in("ab", ["linked"] * 2), filled_in("abab", ["linked"] * 4)
    assert Decisions.read(shuffled(twice, 1)).digest == Decisions.read(once).digest != ""
    assert Decisions.read(filled_in("ab", [None, " "])).digest == ""


def test_a_merge_record_speaks_of_its_absorbed_record_and_of_no_case():
    rows = table(absorbed_id=["a", "b"], case_id=["c1", None], decision=["separate", None])
    assert Decisions.read(rows).entries == (Entry("", "a", "", "separate"),)


def test_linked_members_belong_together_by_their_part():
    rows = filled_in("abcdef", ["linked"] * 4 + ["separate"] * 2, part=["x", None, "X", "", *"xx"])
    assert parts(case(*"abcdef"), rows) == ["a c", "b d", "e", "f"]


def test_a_half_decided_case_stays_open_and_says_so(warnings_given):
    assert parts(case(*"abc"), filled_in("ab", ["linked"] * 2)) is None
    assert "half decided" in warnings_given[0]


def test_context_needs_no_decision():
    members = case(*"abc", context=[False, False, True])
    assert parts(members, filled_in("ab", ["linked"] * 2)) == ["a b"]


def test_identifiers_that_became_numbers_still_name_their_members():
    assert parts(case("007", "08"), filled_in([7.0, 8.0], ["linked"] * 2)) == ["007 08"]


def test_the_side_tells_two_members_of_one_name_apart():
    sides = ["previous", "current"]
    assert parts(case("a", "a", sides=sides), filled_in("aa", ["linked"] * 2, side=sides)) == [
        "a a"
    ]


@pytest.mark.parametrize(
    ("members", "rows", "why"),
    [
        (case("a"), filled_in("a", ["yes"]), 'INVALID: Row 1 .* "yes"'),
        (case("a"), filled_in([None], ["linked"]), "INVALID: .* no member_id"),
        (case("a"), filled_in("a", ["linked"], side=["old"]), 'INVALID: .* side "old"'),
        (case("a"), filled_in("z", ["separate"]), 'INVALID: .* "z" does not name'),
        (case("07", "007"), filled_in("7", ["separate"]), 'INVALID: .* "7" does not name'),
        (case("a"), filled_in("aa", ["linked", "separate"]), "CONFLICT: .* disagree"),
        (case(*"ab"), filled_in("ab", ["linked", "separate"]), "CONFLICT: .* no other member"),
        (
            case(*"abc", sides=["previous", "previous", "current"]),
            filled_in("abc", ["linked", "linked", "separate"]),
            'CONFLICT: In case c1, "a" .* own vintage',
        ),
    ],
)
def test_what_cannot_be_followed_is_refused(members, rows, why):
    with pytest.raises(FeatureIdentityError, match=f"DECISION_{why}"):
        parts(members, rows)


def test_a_decision_whose_case_is_gone_lapses_with_a_warning(warnings_given):
    decisions = Decisions.read(filled_in("a", ["separate"]))
    decisions.warn_of_lapsed(["c1"])
    assert warnings_given == []
    decisions.warn_of_lapsed(["c2"])
    assert '"c1"' in warnings_given[0]


def test_every_bad_row_is_reported_at_once():
    words = ["same", "linked", "same", "no"]
    rows = table(case_id=["c1"] * 4, member_id=list("abcd"), decision=words)
    with pytest.raises(FeatureIdentityError, match=r'Row 1 .*"same".* rows: 3\. Row 4 .*"no"'):
        Decisions.read(rows)
