"""Commits that no person attends: cases are carried, and retired features come back."""

import pytest
from register_files import decided, links, plots, sql
from tables import box, contents, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.forwarding import forwarding
from feature_identity.core.register.stored_links import crosswalk_to
from feature_identity.core.review.decisions import Decisions, Entry

CARRY, REINSTATE = {"on_open_cases": "carry"}, {"on_return": "reinstate"}
BY_CODE = {"current_id_field": "code"}
OLD = plots((0, 30), (30, 60), (100, 120), code=list("abz"))
REDRAWN = plots((0, 20), (20, 39), (39, 60), (100, 110), (110, 120), use=list("cdexy"))


@pytest.fixture
def register(one_register):
    return one_register


def ids(outcome):
    return outcome["OUTPUT"]["stable_id"].tolist()


def case_ids(outcome):
    return set(outcome["REVIEW"]["case_id"].tolist())


def test_all_that_is_decided_is_committed_and_the_case_comes_again(register):
    register.create(OLD)
    first = register.update(REDRAWN, "2021", **CARRY)
    assert ids(first) == [None, None, None, "P7", "P8"]
    assert [register.trace(name) for name in ("P1", "P3")] == [("live", "P1"), ("retired", "P7,P8")]
    assert contents(register.layer().table) == contents(REDRAWN)
    for label in ("2021", "2022", "2023"):  # the first is a repeat
        again = register.update(REDRAWN, label, **CARRY)
        assert (ids(again), case_ids(again)) == (ids(first), case_ids(first))
    assert sql(register.path, "SELECT DISTINCT arose_in FROM carried_cases") == [("2021",)]
    with pytest.raises(FeatureIdentityError, match="REVIEW_PENDING"):
        register.update(REDRAWN, "2024")
    assert register.violations() == set()


def test_a_late_decision_is_traced_from_where_the_case_arose(register):
    register.create(OLD)
    review = register.update(REDRAWN, "2021", **CARRY)["REVIEW"]
    register.update(REDRAWN, "2022", **CARRY)
    settled = register.update(REDRAWN, "2023", {"decisions": decided(review, "linked")})
    new = ids(settled)[:3]
    own = next(row for row in register.family("P1").rows() if row["relation"] == "self")
    told = [own[name] for name in ("carried_since", "settled_in", "shown_vintage", "code")]
    assert (told, {own["carried_case_id"]}) == (["2021", "2023", "2020", "a"], case_ids(settled))
    assert register.trace("P1") == ("retired", ",".join(sorted(new[:2])))
    notes = {row["note"] for row in settled["CROSSWALK"].rows() if row["case_id"]}
    assert notes == {'This settles a case of vintage "2021".'}
    whole = links(register.compose("2020", "2023"))
    assert (whole["P1", new[0]], whole["P1", new[1]]) == (
        ("reorganized", 0.666667),
        ("reorganized", 0.333333),
    )
    for end in ("2021", "2022"):
        assert links(register.compose("2020", end))["P1", None][0] == "ambiguous"
    assert register.violations() == set()


def test_a_later_delivery_settles_a_case_too(register):
    register.create(OLD)
    register.update(REDRAWN, "2021", **CARRY)
    done = register.update(plots((0, 30), (30, 60), use=["a", "b"]), "2022")
    assert (ids(done), done.counts["REVIEW_COUNT"]) == (["P1", "P2"], 0)
    with register.read() as history:
        stored = crosswalk_to(history, history.vintages[-1])
    assert [row["case_id"] is not None for row in stored.rows()] == [True, True, False, False]
    assert (links(register.compose("2020", "2022"))["P1", "P1"][1], register.violations()) == (
        1,
        set(),
    )


def test_a_case_does_not_vanish_because_its_context_was_committed(register):
    """A plot is cut 60 to 40, and its identifier stays on the larger piece."""
    register.create(plots((0, 100), code=["a"]), id_field="code")
    cut = plots((0, 60), (60, 100), code=["a", None])
    first, second = (register.update(cut, label, **CARRY, **BY_CODE) for label in ("2021", "2022"))
    assert (ids(second), case_ids(second)) == (["a", None], case_ids(first))
    kept = next(
        row for row in register.compose("2020", "2022").rows() if row["successor_id"] == "a"
    )
    assert (kept["old_to_new"], register.violations()) == (pytest.approx(0.6), set())


def test_a_case_outside_the_coverage_stays_open(register):
    register.create(OLD)
    first = register.update(REDRAWN, "2021", **CARRY)
    area = {"coverage": table([box(90, -1, 130, 31)])}
    register.update(REDRAWN.take(slice(3, 5)), "2022", area, **CARRY)
    assert case_ids(register.update(REDRAWN, "2023", **CARRY)) == case_ids(first)
    assert sql(register.path, "SELECT DISTINCT arose_in FROM carried_cases") == [("2021",)]
    assert register.violations() == set()


def test_a_duplicate_is_absorbed_by_a_survivor_whose_case_is_carried(register):
    register.create(plots((0, 30), (0, 30), (30, 60), code=list("abc")), id_field="code")
    merges = {"matches": table(absorbed_id=["b"], survivor_id=["a"])}
    register.update(REDRAWN.take(slice(3)), "2021", merges, **CARRY)
    assert (register.trace("b"), register.violations()) == (("absorbed", "a"), set())


def stops(**places):
    return table([point(x, 0) for x in places.values()], code=list(places))


@pytest.mark.parametrize("how", [BY_CODE, {"current_key_field": ("code",)}, {}])
def test_a_feature_that_comes_back_is_reinstated_time_and_again(register, how):
    register.create(stops(a=0, b=100), id_field="code")
    for year in (2021, 2023):
        register.update(stops(a=0), str(year), **how)
        for _ in range(2):  # the second is a repeat
            done = register.update(stops(a=0, b=101), str(year + 1), **how, **REINSTATE)
            assert (ids(done), done["OUTPUT"]["event"].tolist()) == (
                ["a", "b"],
                ["retained", "reinstated"],
            )
    assert (done.counts["REINSTATED_COUNT"], done.counts["CREATED_COUNT"]) == (1, 0)
    (own,) = register.family("b").rows()
    told = [own[name] for name in ("status", "issued_in", "ended_by", "reinstated_in")]
    assert (told, register.violations()) == (["live", "2020", None, "2024"], set())
    assert set(links(register.compose("2020", "2024"))) == {("a", "a"), ("b", "b")}
    assert links(register.compose("2021", "2024"))["", "b"][0] == "reinstated"
    with register.read() as history:
        assert [len(forwarding(history, each)) for each in history.vintages] == [0, 1, 0, 1, 0]
    register.withdraw("2024")
    assert (register.trace("b"), register.violations()) == (("retired", ""), set())


def test_another_thing_is_not_reinstated(register):
    register.create(stops(a=0, b=100), id_field="code", key_fields=("code",))
    register.update(stops(a=0), "2021")
    with pytest.raises(FeatureIdentityError, match=r'ID_REUSED.*"b".*not where they were'):
        register.update(stops(a=0, b=900), "2022", **BY_CODE, **REINSTATE)
    unnamed = table([point(0, 0), point(100, 0)])
    for delivery, options in [(stops(a=0, c=100), REINSTATE), (unnamed, {})]:
        assert register.propose(delivery, "2022", **options).outcome.counts["CREATED_COUNT"] == 1


def test_an_identifier_that_returns_is_not_taken_for_what_stood_there_meanwhile(register):
    register.create(stops(a=0, b=100), id_field="code")
    register.update(stops(a=0), "2021", **BY_CODE)
    register.update(stops(a=0, c=100), "2022", **BY_CODE, **REINSTATE)
    done = register.update(stops(a=0, b=100), "2023", **BY_CODE, **REINSTATE, **CARRY)
    assert done["OUTPUT"]["event"].tolist() == ["retained", "reinstated"]
    assert (register.trace("b"), register.violations()) == (("live", "b"), set())


def test_one_that_ended_in_a_split_never_returns(register):
    whole = plots((0, 40), (90, 99), code=["a", "z"])
    register.create(whole, id_field="code")
    register.update(plots((0, 20), (20, 40), (90, 99)), "2021")
    register.update(plots((90, 99)), "2022")
    with pytest.raises(FeatureIdentityError, match="ID_REUSED"):
        register.update(whole, "2023", **BY_CODE, **REINSTATE)
    again = register.update(whole, "2023", current_key_field=("code",), **REINSTATE)
    assert again["OUTPUT"]["event"].tolist()[0] == "created"


def test_a_key_is_traced_as_of_the_last_vintage_that_has_it(register, warnings_given):
    register.create(plots((0, 20), (20, 40), code=["a", "P2"]), key_fields=("code",))
    register.update(plots((0, 10), (10, 20), (20, 40), code=["c", "d", "x"]), "2021")
    assert (register.trace("a"), warnings_given) == (("retired", "P3,P4"), [])
    register.update(
        plots((0, 10), (10, 20), (20, 40), (700, 720), code=["P2", "d", "x", "a"]), "2022"
    )
    assert register.trace("a")[0] == "live"
    assert 'other features in "2020"' in warnings_given[-1]
    assert register.trace("a", "2020") == ("retired", "P3,P4")
    assert [register.trace("P2", label)[1] for label in ("", "2022")] == ["P2", "P3"]


def test_the_key_of_a_feature_that_waited_leads_to_the_identifier_it_got(register, warnings_given):
    register.create(OLD, key_fields=("code",))
    redrawn = plots((0, 20), (20, 39), (39, 60), (100, 120), code=list("adez"))
    review = register.update(redrawn, "2021", **CARRY)["REVIEW"]
    assert register.trace("a") == ("live", "P1")
    assert 'In vintage "2021" the key is on a feature that waits' in warnings_given[-1]
    for cited in (("d", ""), ("d", "2021"), ("a", "2021")):
        with pytest.raises(FeatureIdentityError, match=r'ID_UNKNOWN.*"2021".*carried case'):
            register.trace(*cited)
    register.update(redrawn, "2022", **CARRY)
    waiting = [row for row in register.compose("2020", "2022").rows() if not row["successor_id"]]
    assert [row["successor_key"] for row in waiting] == ["", ""]
    settled = register.update(redrawn, "2023", {"decisions": decided(review, "linked")})
    assert register.trace("d", "2021") == ("live", ids(settled)[1])
    assert 'traced as of "2023"' in warnings_given[-1]


def test_a_case_of_one_new_piece_keeps_its_origin_through_edits_and_partial_deliveries(register):
    register.create(plots((0, 100), (200, 220), code=["a", "z"]), id_field="code")

    def cut(stamp):
        return plots((0, 60), (60, 100), (200, 220), code=["a", None, "z"], stamp=[stamp] * 3)

    register.update(cut(1), "2021", **CARRY, **BY_CODE)
    area = {"coverage": table([box(190, -1, 230, 31)])}
    register.update(cut(2).take(slice(2, 3)), "2022", area, **CARRY, **BY_CODE)
    assert ids(register.update(cut(3), "2023", **CARRY, **BY_CODE)) == ["a", None, "z"]
    assert sql(register.path, "SELECT DISTINCT arose_in FROM carried_cases") == [("2021",)]
    assert register.violations() == set()


def test_cases_that_grow_together_arose_when_the_first_did(register):
    register.create(plots((0, 30), (30, 60), (60, 90), (90, 120)))
    thirds = [(60, 80), (80, 99), (99, 120)]
    register.update(plots((0, 30), (30, 60), *thirds), "spring", **CARRY)
    register.update(plots((0, 20), (20, 39), (39, 60), *thirds), "autumn", **CARRY)
    joined = register.update(
        plots((0, 20), (20, 45), (45, 76), (76, 100), (100, 120)), "w", **CARRY
    )
    origins = sql(register.path, "SELECT DISTINCT arose_in FROM carried_cases WHERE vintage = 'w'")
    assert (len(case_ids(joined)), origins) == (1, [("spring",)])


def test_a_late_decision_that_a_plot_annexed_its_neighbour_is_stored_and_composed(register):
    register.create(plots((0, 60), (60, 100), (200, 220), code=list("abz")), id_field="code")
    grown = plots((0, 100), (200, 220), code=list("az"))
    review = register.update(grown, "2021", **CARRY, **BY_CODE)["REVIEW"]
    said = {"reviewer": "model", "decided_at": "2022-01-05T09:30:00Z"}
    late = [
        Entry(r["case_id"], r["member_id"], r["side"], word, **said)
        for r in review.rows()
        for word in ["linked" if r["member_id"] == "b" else "continues"]
    ]
    late.append(Entry(late[0].case_id, "z", "previous", "", case_role="added"))
    register.update(grown, "2022", {"decisions": Decisions.of(late)}, **BY_CODE)
    stored = (
        "SELECT member_id, reviewer, decided_at, case_role FROM decisions WHERE member_id > 'a'"
    )
    assert sql(register.path, stored) == [("b", *said.values(), None), ("z", None, None, "added")]
    assert links(register.compose("2020", "2022"))["b", "a"] == ("annexed", 1)
    back = links(register.compose("2022", "2020"))
    assert (back["a", "a"], back["a", "b"]) == (("changed", 0.6), ("detached", 0.4))
    assert links(register.compose("2021", "2020"))["b", None][0] == "ambiguous"
    assert (register.trace("b"), register.violations()) == (("retired", "a"), set())


@pytest.fixture
def moved_stop(register):
    """Stop c moves too far, while so many remote ones come that the next search reaches further."""
    near = {name: 100 * n for n, name in enumerate("abc")}
    register.create(stops(**near), key_fields=("code",))
    delivery = stops(**near | {"c": 280}, **{f"r{n}": 5000 * n for n in range(1, 41)})
    return delivery, register.update(delivery, "2021", preset="assets", **CARRY)


def test_an_untouched_case_is_shown_as_it_was_until_a_setting_changes(register, moved_stop):
    delivery, first = moved_stop
    again = register.update(delivery, "2022", **CARRY)
    assert again["REPORT"].rows()[0]["search_distance"] > 80
    assert (again["REVIEW"].rows(), len(case_ids(again))) == (first["REVIEW"].rows(), 1)
    assert ids(register.update(delivery, "2023", search_distance=90))[2] == "P3"


def test_a_decision_on_what_a_case_no_longer_shows(register, moved_stop, warnings_given):
    delivery, first = moved_stop
    (case_id,), linked = case_ids(first), decided(first["REVIEW"], "linked").entries
    for word, open_count in (("separate", 0), ("linked", 1)):
        given = {"decisions": Decisions.of([*linked, Entry(case_id, "P0", "previous", word)])}
        assert register.propose(delivery, "2022", given).open_count == open_count
    assert ["no longer shows" in said for said in warnings_given] == [True]


def test_held_and_retired_features_keep_their_key_when_its_field_is_renamed(register):
    def renamed(**places):
        return table([point(x, 0) for x in places.values()], number=list(places))

    options = {"preset": "assets", "search_distance": 20, **CARRY, **REINSTATE}
    register.create(stops(a=0, b=100, c=200), key_fields=("code",))
    register.update(renamed(a=0, c=280), "2021", current_key_field=("number",), **options)
    assert ids(register.update(renamed(a=0, b=110, c=210), "2022", **options)) == ["P1", "P2", "P3"]
