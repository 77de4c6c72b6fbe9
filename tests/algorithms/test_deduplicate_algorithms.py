"""The three algorithms, in a real QGIS."""

import csv
import struct

import pytest
from duplicates import layer
from qgis.core import QgsProcessingException
from running import TEMPORARY, file_layer, memory_layer, qgis_process, run
from tables import contents, point, table, unordered

from feature_identity.core.data.table import Kind
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.rule import Preference, Vote
from feature_identity.tools.layer_files import read_file, write_file

HERE = point(0, 0)


def town():
    return layer(
        [HERE, point(1, 0), point(50, 0), point(50, 0), point(99, 0)],
        street=["Main St", "MAIN ST", "Main St", "Main St", "High St"],
        number=[1, 1, 2, 2, 3],
        unit=[None, None, "a", "b", None],
        seen=["2019-01-01", "2020-01-01", None, None, None],
        phone=["555", None, None, None, None],
        kinds={"seen": Kind.DATE},
    )


def kept(results, name="id"):
    return results.table("OUTPUT")[name].tolist()


def saved_rule(tmp_path, records=None, **settings):
    path = tmp_path / "rule.yaml"
    run("deduplicate", INPUT=memory_layer(records or town()), MANIFEST_OUTPUT=path, **settings)
    return parse_manifest(path.read_bytes()).rules[0]


def test_with_only_a_layer_exact_copies_go(tmp_path):
    def at(z, m):
        return struct.pack("<BI4d", 1, 3001, HERE.x, HERE.y, z, m)

    records = table(
        [HERE] * 9, fid=list(range(1, 10)), title=["a"] * 4 + ["A"] + ["a"] * 3 + [None]
    )
    records.geometry.wkb[:] = [
        at(1, 1),
        at(1, 1),
        at(2, 1),
        at(1, 2),
        at(1, 1),
        *[None] * 2,
        at(2, 1),
        None,
    ]
    source, manifest = write_file(records, tmp_path / "in.gpkg"), tmp_path / "rule.yaml"
    results = run("deduplicate", INPUT=source, MANIFEST_OUTPUT=manifest)
    assert kept(results, "fid") == [1, 3, 4, 5, 6, 9]
    assert results["REVIEW_COUNT"] == 0
    again = run("deduplicatebymanifest", INPUT=source, MANIFEST=manifest)
    assert contents(again.table("OUTPUT")) == contents(results.table("OUTPUT"))


def test_exact_copies_without_fields_or_without_geometry():
    assert (
        run("deduplicate", INPUT=memory_layer(table([HERE, HERE, point(0, 1e-6)])))["OUTPUT_COUNT"]
        == 2
    )
    sheet = memory_layer(table(title=["a", "a", "A"], size=[1, 1, 2]))
    assert run("deduplicate", INPUT=sheet)["OUTPUT_COUNT"] == 2
    assert run("deduplicate", INPUT=sheet, AGREEMENT="title")["OUTPUT_COUNT"] == 1


def test_the_dialog_and_its_manifest_give_the_same_tables(tmp_path):
    source, manifest = memory_layer(town()), tmp_path / "rule.yaml"
    sinks = dict.fromkeys(["ABSORBED", "MATCHES", "REVIEW", "PROBLEMS", "REPORT"], TEMPORARY)
    results = run(
        "deduplicate",
        INPUT=source,
        RADIUS=2,
        AGREEMENT="street; number; unit",
        SURVIVOR="seen desc; id",
        MERGE_ATTRIBUTES=1,
        MANIFEST_OUTPUT=manifest,
        **sinks,
    )
    counts = [results[f"{name}_COUNT"] for name in ("INPUT", "OUTPUT", "ABSORBED", "REVIEW")]
    assert counts == [5, 4, 1, 1]
    assert (kept(results), kept(results, "phone")[0]) == ([2, 3, 4, 5], "555")
    again = run("deduplicatebymanifest", INPUT=source, MANIFEST=manifest, **sinks)
    for name in ["OUTPUT", *sinks]:
        assert contents(again.table(name)) == contents(results.table(name))


@pytest.mark.parametrize(
    "votes",
    [
        "street;unit",
        " street , unit, ",
        "street\nunit",
        ["street", "unit"],
        '["street", "unit"]',
        "[street, {field: unit}]",
        "- {field: street, normalize: casefold}\n- unit",
        [{"field": "street"}, "{field: unit, weight: 1}"],
    ],
)
def test_votes_as_people_type_them(votes, tmp_path):
    expected = tuple(Vote(name, normalize=("casefold",)) for name in ("street", "unit"))
    assert saved_rule(tmp_path, AGREEMENT=votes).agreement == expected


@pytest.mark.parametrize(
    "steps",
    [
        "seen desc; completeness; id",
        "seen:DESC, completeness desc, id asc",
        ["seen descending", "completeness", "id"],
        "[{prefer: seen, order: desc}, completeness, {prefer: id}]",
    ],
)
def test_survivor_steps_as_people_type_them(steps, tmp_path):
    expected = Preference("seen", "desc"), Preference("completeness", "desc"), Preference("id")
    assert saved_rule(tmp_path, SURVIVOR=steps).survivor == expected


@pytest.mark.parametrize("name", ["addr:street", "a, b", "[x]", "no", "007", "sort desc"])
def test_odd_field_names_stay_whole(name, tmp_path):
    rule = saved_rule(tmp_path, table([HERE], **{name: ["x"]}), AGREEMENT=name, SURVIVOR=[name])
    assert (rule.agreement[0].field, rule.survivor) == (name, (Preference(name),))


def test_a_radius_alone_compares_every_field_unless_geometry_is_to_decide():
    source = memory_layer(town())
    assert run("deduplicate", INPUT=source, RADIUS=2)["ABSORBED_COUNT"] == 0
    assert kept(run("deduplicate", INPUT=source, RADIUS=2, AGREEMENT="[]", SURVIVOR="id")) == [
        1,
        3,
        5,
    ]


def test_fields_that_choose_the_survivor_need_not_be_equal():
    source = memory_layer(layer([HERE] * 3, title=["a", "a", "b"]))
    assert kept(run("deduplicate", INPUT=source, SURVIVOR="id desc")) == [2, 3]


def test_a_preset_runs_on_mapped_fields_and_names_those_that_are_missing():
    source = memory_layer(layer([HERE, point(5, 0), point(9, 0)], title=["Lyon", "LYON", "Vienne"]))
    with pytest.raises(QgsProcessingException, match=r"FIELD_MISSING.*name="):
        run("deduplicate", INPUT=source, PRESET="settlements")
    results = run("deduplicate", INPUT=source, PRESET=2, PRESET_FIELDS="name=title; feature_id=id")
    assert kept(results) == [1, 3]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"AGREEMENT": "stret"}, 'FIELD_MISSING.*did you mean "street"'),
        ({"AGREEMENT": "[{field: street"}, "RULE_INVALID: AGREEMENT cannot be read"),
        ({"AGREEMENT": "[[street]]"}, "RULE_INVALID: Each entry of AGREEMENT"),
        ({"AGREEMENT": "{field: street, field: unit}"}, "RULE_INVALID.*repeated"),
        ({"AGREEMENT": "{field: street, compare: jaro}"}, "RULE_INVALID.*\ncompare cannot be"),
        ({"AGREEMENT": "street", "REVIEW_SCORE": 3}, "RULE_INVALID.*\nreview"),
        ({"PREDICATE": "dwithin"}, 'RULE_INVALID.*\nthe key "radius" is missing'),
        ({"SURVIVOR": "street"}, "ID_NOT_UNIQUE"),
        ({"CRS": "EPSG:4326"}, "CRS_NOT_PROJECTED"),
        ({"PRESET": "lines", "AGREEMENT": "street"}, "RULE_INVALID.*its own AGREEMENT"),
        ({"PRESET": "places", "PRESET_FIELDS": "street"}, "RULE_INVALID.*preset_field="),
        ({"PRESET_FIELDS": "name=street"}, "RULE_INVALID.*needs a PRESET"),
    ],
)
def test_a_faulty_setting_is_named_and_leaves_no_file(settings, said, tmp_path):
    files = {"OUTPUT": tmp_path / "out.gpkg", "MANIFEST_OUTPUT": tmp_path / "rule.yaml"}
    with pytest.raises(QgsProcessingException, match=said):
        run("deduplicate", INPUT=memory_layer(town()), **files, **settings)
    assert list(tmp_path.iterdir()) == []


def test_a_setting_that_the_predicate_does_not_read_is_warned_of():
    results = run("deduplicate", INPUT=memory_layer(town()), PREDICATE="intersects", RADIUS=2)
    assert results.warnings == [
        "RADIUS was not used, because it goes only with the predicate dwithin."
    ]


def test_a_manifest_that_is_not_there(tmp_path):
    with pytest.raises(QgsProcessingException, match=r"INPUT_UNREADABLE.*no such file"):
        run("deduplicatebymanifest", INPUT=memory_layer(town()), MANIFEST=tmp_path / "none.yaml")


def test_cases_and_wrong_merges_go_back_in_through_a_spreadsheet(tmp_path):
    settings = {"RADIUS": 2, "AGREEMENT": "street;number;unit", "SURVIVOR": "id"}
    settings["INPUT"] = memory_layer(town())
    run("deduplicate", REVIEW=tmp_path / "REVIEW.csv", MATCHES=tmp_path / "MATCHES.csv", **settings)
    for name, word, left in (
        ("REVIEW", "linked", [1, 3, 5]),
        ("MATCHES", "separate", [1, 2, 3, 4, 5]),
    ):
        rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines()))
        with (edited := tmp_path / f"{word}.csv").open("w", newline="") as file:
            sheet = csv.DictWriter(file, rows[0])
            sheet.writeheader()
            sheet.writerows(row | {"decision": word} for row in rows)
        assert kept(run("deduplicate", DECISIONS=edited, **settings)) == left


@pytest.mark.parametrize("survivor", ["seen desc; id", "seen desc; content_hash"])
@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_restoring_from_files_gives_the_original(survivor, suffix, tmp_path):
    source = file_layer(town(), tmp_path / f"in.{suffix}")
    files = {name: tmp_path / f"{name}.gpkg" for name in ("OUTPUT", "ABSORBED", "MATCHES")}
    merging = {"MERGE_ATTRIBUTES": 1, "MERGE_GEOMETRY": 1, "COLLECT_FIELDS": ["unit"]}
    run(
        "deduplicate",
        INPUT=source,
        RADIUS=2,
        AGREEMENT="street",
        SURVIVOR=survivor,
        **merging,
        **files,
    )
    files["INPUT"], files["OUTPUT"] = files["OUTPUT"], tmp_path / "restored.gpkg"
    assert run("restoreabsorbed", **files)["OUTPUT_COUNT"] == 5
    restored, original = read_file(files["OUTPUT"]), read_file(tmp_path / f"in.{suffix}")
    if suffix == "shp":
        restored = restored.content.take(restored["id"].values.argsort())
    assert contents(restored) == contents(original)


def test_restoring_from_temporary_layers_in_which_the_row_key_is_a_plain_field(tmp_path):
    source = file_layer(town(), tmp_path / "in.gpkg")
    sinks = dict.fromkeys(["ABSORBED", "MATCHES"], TEMPORARY)
    first = run(
        "deduplicate", INPUT=source, RADIUS=2, AGREEMENT="street", MERGE_GEOMETRY=1, **sinks
    )
    given = {name: first.layer(name) for name in sinks}
    restored = run("restoreabsorbed", INPUT=first.layer("OUTPUT"), **given).table("OUTPUT")
    assert unordered(restored) == unordered(read_file(tmp_path / "in.gpkg"))


def test_the_san_francisco_addresses_come_down_to_the_true_ones(shared_data, tmp_path):
    fields = ("ST_NAME", "ADDR_NUM", "ADDR_N_SFX", "UNIT_NUM")
    results = qgis_process(
        "deduplicate",
        INPUT=shared_data / "addresses" / "input.gpkg",
        BLOCKING_FIELDS="ZIPCODE",
        PREDICATE="dwithin",
        RADIUS=2,
        AGREEMENT=[f"{{field: {name}, on_conflict: distinct}}" for name in fields],
        AUTO_MATCH_SCORE=4,
        REVIEW_SCORE=2,
        ON_UNRESOLVED="merge_matches",
        OUTPUT=tmp_path / "out.gpkg",
    )
    with (shared_data / "addresses" / "truth.csv").open() as file:
        truth = {row["feature_id"]: row["cluster_id"] for row in csv.DictReader(file)}
    left = read_file(tmp_path / "out.gpkg")["feature_id"].text.values()
    assert sorted(truth[name] for name in left) == sorted(set(truth.values()))
    assert results["OUTPUT_COUNT"] == 4767
