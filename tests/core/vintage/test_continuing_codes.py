"""`CODE_CONTINUES`, on strips that are 10 m deep."""

import pytest
from matching import KEYED, column, events, match, old, shown, strips
from register_files import links
from tables import box, line, point, table

from feature_identity.core.data.progress import Observer, watched
from feature_identity.core.rules.rule import Vote

BY_KEY = {**KEYED, "key_role": "evidence"}
WAYS = {"by key": BY_KEY, "by identifier": {"current_id_field": "key"}}
WAYS["by key, loosely"] = {**BY_KEY, "loose_ratio": 0.5, "clear_margin": 2}


@pytest.fixture(params=WAYS)
def continued(request):
    """Previous features have the codes p0, p1, ...; a current one without a code is "new"."""

    def run(before, after, codes, **options):
        previous = old(before, key=[f"p{row}" for row in range(len(before))])
        options = {"code_continues": True, **WAYS[request.param], **options}
        return match(previous, table(after, key=codes), **options)

    return run


def found(outcome):
    """As `links`, with each current feature that was not there before named by its code."""
    codes = {row["stable_id"]: row["key"] for row in outcome["OUTPUT"].rows()}
    return {(a, codes.get(b, b)): link for (a, b), link in links(outcome["CROSSWALK"]).items()}


@pytest.mark.parametrize("border", [1, 30, 70, 99])
def test_the_party_to_a_merge_that_keeps_its_code_annexes_the_other(continued, border):
    outcome = continued(strips(0, border, 100), strips(0, 100), ["p0"])
    assert found(outcome) == {("p0", "p0"): ("changed", 1), ("p1", "p0"): ("annexed", 1)}
    assert column(outcome, "OUTPUT", "stable_id") == ["p0"]
    assert {name for name, count in outcome.counts.items() if count} - {"DECIDED_BY_ID_COUNT"} == {
        "CHANGED_COUNT",
        "ANNEXED_COUNT",
    }
    changes = [(row["side"], row["stable_id"], row["event"]) for row in outcome["CHANGES"].rows()]
    assert changes == [("previous", "p1", "annexed"), ("current", "p0", "changed")]
    assert sum(column(outcome, "CROSSWALK", "area_delta")) == 0


@pytest.mark.parametrize("border", [1, 60, 99])
def test_weights_share_a_parent_between_itself_and_what_was_detached(continued, border):
    outcome = continued(strips(0, 100), strips(0, border, 100), ["p0", "new"])
    assert found(outcome) == {
        ("p0", "p0"): ("changed", border / 100),
        ("p0", "new"): ("detached", (100 - border) / 100),
    }
    assert column(outcome, "OUTPUT", "event") == ["changed", "detached"]
    assert (outcome.counts["DETACHED_COUNT"], len(outcome["KEY_CHANGES"])) == (1, 0)


def test_a_feature_annexes_two_and_loses_one_at_once(continued):
    outcome = continued(strips(0, 40, 60, 70), strips(0, 10, 70), ["new", "p0"])
    assert found(outcome) == {
        ("p0", "new"): ("detached", 0.25),
        ("p0", "p0"): ("changed", 0.75),
        ("p1", "p0"): ("annexed", 1),
        ("p2", "p0"): ("annexed", 1),
    }
    assert events(outcome) == {"changed": 1, "annexed": 2, "detached": 1}


def test_a_feature_is_dissolved_among_two_that_last(continued):
    outcome = continued(strips(0, 50, 70, 120), strips(0, 65, 120), ["p0", "p2"])
    assert found(outcome) == {
        ("p0", "p0"): ("changed", 1),
        ("p1", "p0"): ("annexed", 0.75),
        ("p1", "p2"): ("annexed", 0.25),
        ("p2", "p2"): ("changed", 1),
    }
    assert outcome.counts["ANNEXED_COUNT"] == 1


def test_a_feature_is_made_from_two_that_last(continued):
    outcome = continued(strips(0, 50, 100), strips(0, 40, 70, 100), ["p0", "new", "p1"])
    assert found(outcome) == {
        ("p0", "p0"): ("changed", 0.8),
        ("p0", "new"): ("detached", 0.2),
        ("p1", "new"): ("detached", 0.4),
        ("p1", "p1"): ("changed", 0.6),
    }


def test_ground_that_passes_between_two_that_do_not_last_is_a_case(continued):
    outcome = continued(strips(0, 50, 90), strips(0, 75, 130), ["p0", "new"])
    assert outcome.counts["REVIEW_COUNT"] == 1
    assert not {"annexed", "detached"} & set(events(outcome))


def test_a_merge_under_a_new_code_is_still_a_merge(continued):
    outcome = continued(strips(0, 10, 50, 90), strips(0, 10, 90), ["p0", "new"])
    assert events(outcome) == {"retained": 1, "merged": 1}


def test_a_flat_that_lay_on_top_of_its_plot_is_not_annexed(continued):
    outcome = continued([box(0, 0, 50, 50), box(5, 5, 15, 15)], [box(0, 0, 50, 50)], ["p0"])
    assert "annexed" not in events(outcome)


def test_a_code_that_left_its_ground_annexes_nothing(continued):
    before = [*strips(0, 10), *strips(500, 520, 540)]
    assert "annexed" not in events(continued(before, strips(500, 540), ["p0"]))


def test_lines_are_annexed_and_detached(continued):
    whole, halves = [line((0, 0), (400, 0))], [line((0, 0), (300, 0)), line((300, 0), (400, 0))]
    assert found(continued(halves, whole, ["p1"]))["p0", "p1"] == ("annexed", 1)
    event, weight = found(continued(whole, halves, ["p0", "new"]))["p0", "new"]
    assert (event, weight) == ("detached", pytest.approx(0.25, abs=0.01))


def test_a_vote_that_conflicts_keeps_a_code_from_continuing():
    previous = old(strips(0, 50, 90), key=["a", "b"], kind=["town", "town"])
    current = table(strips(0, 90), key=["a"], kind=["lake"])
    votes = (Vote(field="kind", on_conflict="distinct"),)
    outcome = match(previous, current, code_continues=True, match_fields=votes, **BY_KEY)
    assert events(outcome) == {"merged": 1}


def test_without_the_option_the_code_has_outlived_a_merge():
    layers = old(strips(0, 50, 90), key=["a", "b"]), table(strips(0, 90), key=["a"])
    outcome, off = match(*layers, **BY_KEY), match(*layers, **BY_KEY, code_continues=False)
    assert (events(outcome), outcome.counts["OUTLIVED_COUNT"]) == ({"merged": 1}, 1)
    assert outcome.run_id == off.run_id != match(*layers, **BY_KEY, code_continues=True).run_id


def test_the_code_of_an_annexed_feature_that_passes_to_the_lasting_one_is_found():
    layers = old(strips(0, 50, 90), key=["a", "b"]), table(strips(0, 90), key=["b"], id=["p0"])
    outcome = match(*layers, **KEYED, current_id_field="id", code_continues=True)
    rows = [(row["finding"], row["predecessor_id"]) for row in outcome["KEY_CHANGES"].rows()]
    assert rows == [("renumbered", "p0"), ("outlived", "p1")]


@pytest.mark.parametrize(
    ("shapes", "options", "said"),
    [(strips(0, 10), KEYED, "no code to go by"), ([point(0, 0)], BY_KEY, "no effect on points")],
)
def test_the_option_says_when_it_can_do_nothing(shapes, options, said):
    heard = []
    observer = Observer()
    observer.warned = heard.append
    with watched(observer):
        outcome = match(
            old(shapes, key=["a"]), table(shapes, key=["a"]), code_continues=True, **options
        )
    assert [said in message for message in heard] == [True]
    assert not shown(outcome)


@pytest.mark.parametrize(
    ("codes", "options", "found_events"),
    [
        ("p0 p1 p2 new", {}, {"retained": 3, "reorganized": 1}),
        ("p0 p1 p2 new", {"code_continues": False}, {"retained": 3, "ambiguous": 1}),
        ("p0 p1 p2 new", KEYED, {"retained": 3, "ambiguous": 1}),
        ("a b c d", {}, {"ambiguous": 4}),
    ],
)
def test_a_new_identifier_on_the_same_ground_succeeds_the_old(
    codes, options, found_events, warnings_given
):
    shapes, keys = strips(0, 10, 20, 30, 40), list("wxyz")
    options = {"code_continues": True, "current_id_field": "id", **options}
    outcome = match(old(shapes, key=keys), table(shapes, key=keys, id=codes.split()), **options)
    assert events(outcome) == found_events
    if "reorganized" in found_events:
        assert links(outcome["CROSSWALK"])["p3", "new"] == ("reorganized", 1)
        assert ['ground: "p3"' in said for said in warnings_given] == [True]
