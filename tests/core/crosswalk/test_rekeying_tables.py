from collections import Counter

import pytest
from matching import KEYED, match, old, strips
from tables import box, contents, point, shuffled, table, unordered

from feature_identity.core.crosswalk.rekey import RekeyOptions, rekey_table
from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.table import Kind

pytestmark = pytest.mark.usefixtures("warnings_given")


@pytest.fixture(scope="module")
def crosswalk():
    """p0 stays, p1 is split 3 to 7, p2 and p3 merge, p4 goes, and p5 and p6 are redrawn."""
    before = [*strips(0, 10, 20, 30, 40), box(100, 0, 110, 10), *strips(200, 230, 260)]
    after = [*strips(0, 10, 13, 20, 40), *strips(200, 220, 240, 260), box(400, 0, 410, 10)]
    keys = {"key": ["A", "B", "C", "D", "E", "F", "G"]}
    current = table(after, key=["A", "B1", "B2", None, "X", "Y", "Z", "N"])
    return match(old(before, **keys), current, **KEYED)["CROSSWALK"]


def links(*rows, **more):
    names = ("event", "predecessor_id", "successor_id", "weight")
    return table(**dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)), **more)


def rekey(codes, crosswalk, set_aside=True, **options):
    visits = table(plot=codes, visit=list(range(len(codes))))
    return rekey_table(visits, crosswalk, RekeyOptions("plot", **options), set_aside)


def moved(outcome):
    return [(row["previous_id"], row["plot"], row["event"]) for row in outcome["OUTPUT"].rows()]


def reasons(outcome):
    return [(row["plot"], row["reason"]) for row in outcome["UNRESOLVED"].rows()]


def test_every_row_gets_todays_identifier_or_a_reason(crosswalk, warnings_given):
    outcome = rekey(["p3", "p0", "p1", "p2", "p0", "p4", "p5", "p99", None, " "], crosswalk)
    assert moved(outcome) == [
        ("p3", "2024-000004", "merged"),
        ("p0", "p0", "retained"),
        ("p1", "2024-000003", "split"),
        ("p2", "2024-000004", "merged"),
        ("p0", "p0", "retained"),
    ]
    assert reasons(outcome) == [
        ("p4", "retired"),
        ("p5", "ambiguous"),
        ("p99", "unknown"),
        (None, "blank"),
        (" ", "blank"),
    ]
    assert outcome.counts == {"OUTPUT_COUNT": 5, "REKEYED_COUNT": 3, "UNRESOLVED_COUNT": 5}
    assert "for 5 of 10 rows: 1 where its feature is gone;" in warnings_given[-1]


def test_after_a_split_a_row_may_be_copied_or_set_aside(crosswalk):
    each = rekey(["p1", "p2"], crosswalk, on_split="each")
    assert each["OUTPUT"]["plot"].tolist() == ["2024-000002", "2024-000003", "2024-000004"]
    assert each["OUTPUT"]["visit"].tolist() == [0, 0, 1]
    aside = rekey(["p1", "p2"], crosswalk, on_split="unresolved")
    assert (reasons(aside), len(aside["OUTPUT"])) == ([("p1", "split")], 1)


def test_rows_stay_in_the_output_if_nobody_keeps_the_unresolved(crosswalk):
    outcome = rekey(["p4", "p0", "p5"], crosswalk, set_aside=False)
    assert moved(outcome) == [
        ("p4", None, "retired"),
        ("p0", "p0", "retained"),
        ("p5", None, "ambiguous"),
    ]


def test_values_geometry_and_fields_named_like_ours_are_kept(crosswalk):
    own = {"event": ["fire", "flood"], "Previous_ID": [1, 2], "reason": ["a", None]}
    visits = table([point(0, 0), point(1, 1)], plot=["p2", "p4"], **own)
    outcome = rekey_table(visits, crosswalk, RekeyOptions("PLOT"))
    first, second = contents(visits)
    assert contents(outcome["OUTPUT"]) == [
        {"plot": "2024-000004", "previous_id": "p2", "event": "merged", "wkb": first["wkb"]}
        | {"src_event": "fire", "src_Previous_ID": 1, "reason": "a"}
    ]
    assert contents(outcome["UNRESOLVED"]) == [second | {"src_reason": None, "reason": "retired"}]


def test_a_table_of_the_sources_codes_is_recognised(crosswalk):
    assert moved(rekey(["A", "B"], crosswalk)) == [
        ("A", "p0", "retained"),
        ("B", "2024-000003", "split"),
    ]
    by_key = rekey(["B", "C"], crosswalk, to_field="successor_key")
    assert (moved(by_key), reasons(by_key)) == ([("B", "B2", "split")], [("C", "no_code")])


def test_a_code_on_several_features_is_followed_only_if_they_went_one_way():
    crosswalk = links(
        ("merged", "a", "n", 1.0),
        ("merged", "b", "n", 1.0),
        ("retained", "c", "c", 1.0),
        ("retired", "d", "", None),
        predecessor_key=["K", "K", "L", "L"],
    )
    outcome = rekey(["K", "L"], crosswalk, on_split="each")
    assert (moved(outcome), reasons(outcome)) == ([("K", "n", "merged")], [("L", "ambiguous")])


def test_codes_that_could_be_identifiers_or_keys_are_refused():
    rows = [("retained", code, code, 1.0) for code in "123"]
    crosswalk = links(*rows, predecessor_key=["3", "4", "5"])
    with pytest.raises(FeatureIdentityError, match=r"CODES_NOT_FOUND.*set FROM_FIELD"):
        rekey([3, 4], crosswalk)
    assert rekey([3, 4], crosswalk, from_field="predecessor_key")["OUTPUT"]["plot"].tolist() == [
        1,
        2,
    ]


def test_a_row_that_has_todays_identifier_keeps_it(crosswalk):
    once = rekey(["p0", "p1", "p2", "2024-000008"], crosswalk)["OUTPUT"]["plot"].tolist()
    assert once == ["p0", "2024-000003", "2024-000004", "2024-000008"]
    assert rekey(once, crosswalk)["OUTPUT"]["plot"].tolist() == once


@pytest.mark.parametrize("codes", [[7, 12], [7.0, 12.0], ["7", "12.0"], ["007", " 012"]])
def test_identifiers_that_were_typed_as_numbers_are_found(codes):
    crosswalk = links(("retained", "007", "007", 1.0), ("merged", "012", "100", 1.0))
    assert rekey(codes, crosswalk)["OUTPUT"]["plot"].tolist() == ["007", "100"]


def test_a_field_of_numbers_stays_one_if_the_new_identifiers_are_numbers():
    crosswalk = links(("merged", "7", "5000000000", 1.0), ("retired", "8", "", None))
    column = rekey([7, 8], crosswalk, set_aside=False)["OUTPUT"]["plot"]
    assert (column.field.kind, column.tolist()) == (Kind.BIG_INTEGER, [5_000_000_000, None])


@pytest.mark.parametrize("on_split", ["largest", "unresolved"])
def test_a_feature_that_lives_on_keeps_its_rows(on_split):
    crosswalk = links(("changed", "z", "z", 0.3), ("detached", "z", "n", 0.7))
    assert moved(rekey(["z"], crosswalk, on_split=on_split)) == [("z", "z", "changed")]


def test_a_piece_that_ended_on_the_way_is_a_piece_too():
    crosswalk = links(("split", "a", "n", 0.2), ("retired", "a", "", 0.8))
    assert reasons(rekey(["a"], crosswalk)) == [("a", "retired")]
    assert moved(rekey(["a"], crosswalk, on_split="each")) == [("a", "n", "split")]


def test_a_crosswalk_from_every_vintage_serves_rows_of_any_year():
    rows = [("merged", "a", "n", 1.0), ("changed", "b", "b", 0.6), ("detached", "b", "c", 0.4)]
    rows += [("retained", "b", "b", 1.0), ("retained", "c", "c", 1.0)]
    crosswalk = links(*rows, from_vintage=["9", "9", "9", "10", "10"], to_vintage=["11"] * 5)
    outcome = rekey(["a", "b", "c"], crosswalk, on_split="each")
    assert outcome["OUTPUT"]["plot"].tolist() == ["n", "b", "c"]


def test_an_offices_lookup_serves_where_it_splits_nothing():
    lookup = table(old=["a", "a", "b", "b"], new=["x", "x", "y", "z"])
    outcome = rekey(["a", "b"], lookup, from_field="old", to_field="new")
    assert (moved(outcome), reasons(outcome)) == ([("a", "x", None)], [("b", "no_weight")])


@pytest.mark.parametrize("on_split", ["largest", "each", "unresolved"])
def test_no_order_of_rows_changes_the_result_or_loses_a_row(crosswalk, on_split):
    halves = links(("split", "p1", "b", 0.5), ("split", "p1", "a", 0.5))
    visits = table(plot=[f"p{n % 9}" for n in range(40)], visit=list(range(40)))
    for each in (crosswalk, halves):
        options = RekeyOptions("plot", on_split)
        runs = [rekey_table(shuffled(visits, n), shuffled(each, n), options) for n in range(4)]
        for name in ("OUTPUT", "UNRESOLVED"):
            assert all(unordered(run[name]) == unordered(runs[0][name]) for run in runs)
        kept, aside = (Counter(runs[0][name]["visit"].tolist()) for name in runs[0].builders)
        assert sorted([*kept, *aside.elements()]) == list(range(40))


def test_an_empty_table_gives_empty_tables(crosswalk):
    assert rekey([], crosswalk)["OUTPUT"].names == ["plot", "visit", "previous_id", "event"]


@pytest.mark.parametrize(
    ("crosswalk", "options", "message"),
    [
        (links(("retained", "b", "b", 1.0)), {}, 'CODES_NOT_FOUND.*has "a", and CROSSWALK has "b"'),
        (links(("retained", "0", "0", 1.0)), {}, "CODES_NOT_FOUND.*set ID_FIELD to visit"),
        (links(("split", "a", "b", 0.3)), {}, 'CROSSWALK_INVALID.*pieces of "a"'),
        (links(*[("retained", "a", "a", 1.0)] * 2, to_vintage=[1, 2]), {}, "several vintages"),
        (links(("retained", "a", "a", 1.0)), {"on_split": "all"}, "largest, each or unresolved"),
        (links(("retained", "a", "a", 1.0)), {"from_field": "successor_id"}, "PARAMETER_INVALID"),
        (table(code=["a"]), {}, "FIELD_MISSING.*predecessor_id"),
    ],
)
def test_bad_input_is_refused_with_its_cause(crosswalk, options, message):
    with pytest.raises(FeatureIdentityError, match=message):
        rekey(["a"], crosswalk, **options)
