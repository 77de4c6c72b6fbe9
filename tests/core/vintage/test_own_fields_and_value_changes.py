"""`KEEP_FIELDS`, `VALUE_CHANGES` and `RENAMED_FIELDS`."""

import json

import pytest
import shapely
from matching import KEYED, column, decide, heirs, match, old, strips
from tables import box, line, placed, point, shuffled, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.data.progress import Observer, watched
from feature_identity.core.data.table import Kind
from feature_identity.core.vintage.settings.options import MatchOptions
from feature_identity.core.vintage.settings.renamed_fields import parse_renames
from feature_identity.core.vintage.settings.rules import parse_rules, rules_text

KEEP = {"keep_fields": ("notes",)}


@pytest.fixture(autouse=True)
def log():
    observer, lines = Observer(), []
    observer.noted = observer.warned = lines.append
    with watched(observer):
        yield lines


def changes(outcome):
    rows = outcome["VALUE_CHANGES"].rows()
    return [(r["stable_id"], r["field"], r["old_value"], r["new_value"]) for r in rows]


def street():
    """p0 stays, p1 is split, p2 merges with the larger p3, p4 goes, and a plot is new."""
    before = [*strips(0, 10, 20, 28, 40), box(100, 0, 110, 10)]
    seen = ["2020-01-01", None, "2022-02-02", "2022-02-02", None]
    own = {"notes": ["a", "b", "c", "d", "e"], "seen": seen, "kinds": {"seen": Kind.DATE}}
    return old(before, **own), table([*strips(0, 10, 13, 20, 40), box(400, 0, 410, 10)])


@pytest.mark.parametrize("seed", range(3))
def test_own_values_follow_their_features(seed, log):
    before, after = street()
    outcome = match(shuffled(before, seed), after, keep_fields=("notes", "SEEN"))
    assert outcome["OUTPUT"].names == ["notes", "seen", "stable_id", "event", "case_id"]
    assert column(outcome, "OUTPUT", "notes") == ["a", "b", "b", "d", None]
    assert outcome["OUTPUT"]["seen"].field.kind is Kind.DATE
    assert outcome["VALUE_CHANGES"].rows() == [
        {"stable_id": "2024-000004", "field": "notes", "old_value": "c", "new_value": "d"}
        | {"event": "merged", "previous_id": "p2"}
    ]
    assert "e" in column(outcome, "CHANGES", "notes")
    assert (
        "those of 1 retired feature stay in PREVIOUS and CHANGES and those of 1 smaller" in log[-1]
    )


def test_the_log_names_the_fields_that_are_left_behind(log):
    match(*street(), **KEEP)
    assert [line[:55] for line in log if "left behind" in line] == [
        "These fields of PREVIOUS are left behind: seen. To copy"
    ]


def test_values_wait_for_their_case_and_then_follow_the_largest_share():
    before, after = old(strips(0, 30, 60), notes=["a", "b"]), table(strips(0, 20, 38, 60))
    waiting = match(before, after, **KEEP)
    assert column(waiting, "OUTPUT", "notes") == [None] * 3
    assert column(waiting, "REVIEW", "notes")[:2] == ["a", "b"]
    decided = match(before, after, decide(waiting, "linked"), **KEEP)
    assert (column(decided, "OUTPUT", "notes"), changes(decided)) == (["a", "a", "b"], [])


def test_points_that_are_reorganized_take_the_values_of_the_nearest():
    before = old([point(0, 0), point(1, 0)], notes=["west", "east"])
    after = table([point(0.6, 1), point(0.4, 1)])
    outcome = match(before, after, on_open_cases="reorganize", **KEEP)
    assert column(outcome, "OUTPUT", "notes") == ["east", "west"]


def test_a_feature_that_lives_on_keeps_its_value_beside_a_larger_one_that_it_annexed():
    before = old(strips(0, 10, 40), key=["A", "B"], notes=["mine", "theirs"])
    settings = {"code_continues": True, "key_role": "evidence", **KEYED, **KEEP}
    outcome = match(before, table(strips(0, 40), key=["A"]), **settings)
    assert column(outcome, "OUTPUT", "notes") == ["mine"]
    assert changes(outcome) == [("p0", "notes", "theirs", "mine")]


def test_features_outside_the_coverage_keep_their_values():
    before = old(strips(0, 10, 20), notes=["a", "b"], use=["x", "y"])
    after, area = table(strips(0, 10), usage=["z"]), table([box(0, 0, 10, 10)])
    outcome = match(before, after, coverage=area, renamed_fields=(("use", "usage"),), **KEEP)
    assert [(r["notes"], r["usage"]) for r in outcome["OUTPUT"].rows()] == [("a", "z"), ("b", "y")]


def test_a_delivered_field_of_the_same_name_is_kept_apart_year_after_year():
    first = match(old(strips(0, 10), notes=["mine"]), table(strips(0, 10), notes=["x"]), **KEEP)
    assert changes(first) == []
    later = {"previous_id_field": "stable_id", "from_vintage": "2024", "to_vintage": "2025"}
    second = match(first["OUTPUT"], table(strips(0, 10), notes=["y"]), **later, **KEEP)
    assert [(r["notes"], r["src_notes"]) for r in second["OUTPUT"].rows()] == [("mine", "y")]
    assert changes(second) == [("p0", "notes", "x", "y")]


def test_each_changed_value_of_a_lasting_feature_is_a_row():
    guids = [[f"{{{year}-4F2A-{n}B7C-9D}}" for n in range(4)] for year in (2023, 2024)]
    shapes = strips(0, 10, 20, 30)
    before = {"rate": ["1.50"] * 4, "zone": [1, 2, None, 4], "use": ["a", "", "c ", "d"]}
    after = {"Rate": ["2.00", "1.50", None, "9"], "zone": ["1.0", "3", "7", "9"]}
    previous = old([*shapes, box(90, 0, 99, 9)], fid=[1, 2, 3, 4], guid=guids[0], **before)
    after |= {"use": ["a", None, "c", "x"], "fid": [9, 8, 7, 6], "guid": guids[1]}
    current = table([*shapes, box(200, 0, 209, 9)], **after)
    assert changes(match(previous, shuffled(current, 1))) == [
        ("p0", "Rate", "1.50", "2.00"),
        ("p1", "zone", "2", "3"),
        ("p2", "Rate", "1.50", None),
        ("p2", "zone", None, "7"),
    ]
    named = match(previous, current, compare_fields=("guid", "use"))
    assert [row[1] for row in changes(named)] == ["guid"] * 3


def test_a_reversed_line_is_a_row():
    ring = [(0, 100), (50, 100), (50, 150), (0, 150), (0, 100)]
    parts = [line((0, 200), (40, 200)), line((50, 200), (90, 200))]
    before = [line((0, 0), (99, 0)), line((1, 50), (99, 50)), line(*ring)]
    after = [line((99, 0.5), (50, 0), (0, 0)), line((1, 50.5), (99, 50)), line(*ring[::-1])]
    before, after = (
        [*before, shapely.MultiLineString(parts)],
        [*after, shapely.MultiLineString(parts[::-1])],
    )
    found = changes(match(before, after))
    assert sorted(found) == [(name, "(direction)", "forward", "reversed") for name in ("p0", "p2")]


def raised(wkt):
    east_and_north = [500_000, 5_500_000, 0]
    return shapely.transform(
        shapely.from_wkt(wkt), lambda xyz: xyz + east_and_north, include_z=True
    )


@pytest.mark.parametrize(
    ("before", "after", "heights"),
    [
        ("POINT Z (0 0 12.5)", "POINT Z (0 0 13)", [("12.5", "13")]),
        ("POINT Z (0 0 12.5)", "POINT Z (0.5 0 12.5)", []),
        ("LINESTRING Z (0 0 1, 5 0 2, 9 0 9)", "LINESTRING Z (0 0 1, 5 0 3, 9 0 9)", [("2", "3")]),
        ("LINESTRING Z (0 0 1, 9 0 9)", "LINESTRING Z (0 0 1, 5 0 5, 9 0 9)", []),
        ("LINESTRING Z (0 0 1, 9 0 9)", "LINESTRING Z (0 0 1, 5 0 5, 9 0 7)", [("9", "7")]),
        (
            "POLYGON Z ((0 0 1, 9 0 2, 0 9 3, 0 0 1))",
            "POLYGON Z ((9 0 2, 0 0 1, 0 9 3, 9 0 2))",
            [],
        ),
    ],
)
def test_a_changed_height_is_a_row(before, after, heights):
    found = changes(match([raised(before)], [raised(after)]))
    assert found == [("p0", "(height)", *pair) for pair in heights]


def test_a_layer_that_gains_heights_has_changed_none():
    assert changes(match([placed("POINT (0 0)")], [raised("POINT Z (0 0 5)")])) == []


@pytest.mark.parametrize("vote", ["label", "title"])
def test_a_renamed_field_is_one_field_in_votes_and_comparisons(vote):
    before = old([point(0, 0), point(1, 0)], label=["A", "B"], fee=[1, 2], title=["x", "y"])
    after = table([point(0.5, 1), point(0.5, -1)], title=["B", "A"], rate=[2, 5])
    renames = (("FEE", "rate"), ("label", "title"))
    outcome = match(
        before, after, renamed_fields=renames, match_fields=vote, compare_fields=("fee",)
    )
    assert (heirs(outcome), changes(outcome)) == (["p1", "p0"], [("p0", "rate", "1", "5")])
    assert outcome["PREVIOUS_OUTPUT"].names[:4] == before.names
    (report,) = outcome["REPORT"].rows()
    assert report["field_changes"] == "Dropped: src_title. Renamed: fee to rate, label to title."
    assert json.loads(report["parameters"])["RENAMED_FIELDS"] == [
        ["fee", "rate"],
        ["label", "title"],
    ]


@pytest.mark.parametrize(
    "key", [{"previous_key_fields": ("no",)}, {"current_key_fields": ("code",)}]
)
def test_a_renamed_key_is_named_once(key):
    before, after = old(strips(0, 10), no=["A"]), table(strips(0, 10), code=["B"])
    outcome = match(before, after, renamed_fields=(("no", "code"),), **key)
    assert outcome.counts["RENUMBERED_COUNT"] == 1


def test_a_field_that_seems_to_be_renamed_is_pointed_out(log):
    shapes, hours = strips(*range(0, 210, 10)), ["8 to 6", "8 to 8"] * 10
    before = old(shapes, enforced=hours, smart=["yes"] * 20, notes=["a", "b", "c", "d"] * 5)
    after = table(shapes, hours=["9 to 5", *hours[1:]], paved=["yes"] * 20)
    (report,) = match(before, after)["REPORT"].rows()
    assert "seem to have been renamed: enforced=hours. To have" in log[-1]
    assert report["field_changes"].endswith(log[-1])


def test_naming_a_renamed_field_ends_no_decision():
    before, after = old(strips(0, 30, 60), a=[1, 2]), table(strips(0, 20, 40, 60), b=[1, 2, 3])
    decisions = decide(match(before, after), "linked")
    assert match(before, after, decisions, renamed_fields=(("a", "b"),)).counts["REVIEW_COUNT"] == 0


@pytest.mark.parametrize(
    "given",
    [
        "a=b; c d=e",
        "a,b,c d,e",
        "a,b;c d,e",
        ["a=b", "c d = e"],
        ["a", "b", "c d", "e", "", ""],
        {"a": "b", "c d": "e"},
        [["a", "b"], ("c d", "e")],
    ],
)
def test_renames_are_read_as_scripts_and_dialogs_give_them(given):
    assert parse_renames(given) == (("a", "b"), ("c d", "e"))


def test_a_rules_file_holds_both_settings_and_serves_next_year_too():
    settings = {"keep_fields": ("notes",), "renamed_fields": (("no", "code"), ("1", "yes"))}
    read = parse_rules(rules_text(MatchOptions("1", "2", **settings)))
    assert {name: read[name] for name in settings} == settings
    before, after = old(strips(0, 10), code=["A"]), table(strips(0, 10), code=["B"])
    found = changes(match(before, after, renamed_fields=(("no", "code"),)))
    assert found == [("p0", "code", "A", "B")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep_fields": ("nots",)}, 'FIELD_MISSING.*did you mean "notes"'),
        ({"renamed_fields": (("notes", "txt"),)}, "FIELD_MISSING.*txt"),
        ({"renamed_fields": (("text", "notes"),)}, "wrong way round"),
        ({"renamed_fields": (("notes", "text"), ("id", "text"))}, "in several pairs"),
    ],
)
def test_bad_names_are_refused(settings, message):
    with pytest.raises(FeatureIdentityError, match=message):
        match(old(strips(0, 10), notes=["a"]), table(strips(0, 10), text=["a"]), **settings)


@pytest.mark.parametrize("given", ["a", "a=", ["a", "", "b", "c"], "a=b; c"])
def test_a_name_without_its_pair_is_refused(given):
    with pytest.raises(FeatureIdentityError, match="needs pairs"):
        parse_renames(given)
