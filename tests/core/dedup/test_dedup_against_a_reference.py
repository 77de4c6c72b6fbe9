"""A delivery, checked against the records that are already held."""

import random
from dataclasses import replace

import numpy as np
import pytest
import shapely
from duplicates import (
    FILL,
    OUTPUTS,
    STREET,
    cases,
    column,
    filled_in,
    layer,
    merges,
    rule,
    scenario,
)
from tables import HOST, UTM, box, contents, point, shuffled, table, unordered

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.dedup.reference_layer import Reference
from feature_identity.core.dedup.restore import restore
from feature_identity.core.geometry.reprojector import in_crs
from feature_identity.core.profile.job import profile
from feature_identity.core.review.decisions import Decisions, Entry
from feature_identity.core.rules.rule import Manifest, Spatial, Vote

pytestmark = pytest.mark.usefixtures("warnings_given")
SAME_STREET = rule(STREET)


def check(new, held, *rules, fields=None, crs=UTM, decisions=None):
    reference = held if isinstance(held, Reference) else Reference.of(held, fields)
    manifest = Manifest("1", crs, rules or (SAME_STREET,))
    return deduplicate(new, manifest, HOST, "town", decisions or Decisions(), reference=reference)


def along(*xs, first=1, **columns):
    ids = list(range(first, first + len(xs)))
    return layer([point(x, 0) for x in xs], **{"id": ids, "street": "Main", **columns})


def within_box(held):
    """A reference that gives only the rows in the box that is asked for, as an index does."""

    def read(extent):
        if extent is None:
            return held
        boxes = shapely.envelope(shapely.from_wkb(held.geometry.wkb))
        return held.take(shapely.intersects(boxes, shapely.box(*extent)))

    return Reference(held.take(slice(0)), read)


def everything(outcome):
    return outcome.run_id, [repr(unordered(outcome[name])) for name in OUTPUTS]


@pytest.mark.parametrize("seed", range(42))
def test_no_record_of_the_reference_is_absorbed_changed_or_written(seed):
    records, rules, crs = scenario(2000 + seed, rule_count=1 + seed // 6 % 3)
    if seed % 7 == 0:
        rules = [replace(each, one_per_source="zone") for each in rules]
    dice = random.Random(seed)
    is_held = np.array([dice.random() < 0.4 for _ in range(len(records))])
    new, held = records.take(~is_held), records.take(is_held)
    before = repr(contents(held))
    held_ids = set(held["id"].text.values())

    linked, opened = [], check(new, held, *rules, crs=crs)
    for case in cases(opened):
        held_first = sorted(map(str, case), key=lambda name: name not in held_ids)
        linked += [held_first[0], *(name for name in held_first if name not in held_ids)]
        assert held_first[-1] not in held_ids
    members = column(opened, "REVIEW", "member_id")
    said = {name: "linked" if name in linked else "separate" for name in members}
    decisions = filled_in(opened["REVIEW"], decision=said)

    for outcome in (opened, check(new, held, *rules, crs=crs, decisions=decisions)):
        kept, absorbed = (column(outcome, name, "id") for name in ("OUTPUT", "ABSORBED"))
        assert sorted(kept + absorbed) == sorted(new["id"].tolist())
        for row in outcome["MATCHES"].rows():
            is_known = row["survivor_id"] in held_ids
            assert row["absorbed_id"] not in held_ids
            assert row["survivor_side"] == ("reference" if is_known else None)
            if row["merged_into"] in held_ids:
                assert (row["attributes_filled"] or "", row["geometry_derived"]) == ("", False)
        own = {row["id"]: row for row in held.rows()}
        for row in outcome["REVIEW"].rows():
            assert (row["side"] == "reference") == (row["id"] in own)
            if row["side"]:
                assert repr([row[name] for name in held.names]) == repr([*own[row["id"]].values()])
        restored = restore(*(outcome[name] for name in ("OUTPUT", "ABSORBED", "MATCHES")), HOST)
        assert repr(unordered(restored)) == repr(unordered(new))
    assert repr(contents(held)) == before
    assert outcome.counts["REVIEW_COUNT"] == 0
    again = check(shuffled(new, seed), within_box(shuffled(held, seed)), *rules, crs=crs)
    assert everything(again) == everything(opened)


def test_the_output_is_what_is_new_and_the_held_record_survives_whatever_its_rank():
    new, held = along(0, 50, 51, 90, phone="555"), along(1, 200, 200, first=11, phone=None)
    outcome = check(new, held, rule(STREET, merge=FILL))
    assert merges(outcome) == {1: 11, 3: 2}
    assert column(outcome, "OUTPUT", "id") == [2, 4]
    assert column(outcome, "MATCHES", "precedence_step") == ["reference", "id"]
    counts = {"INPUT_COUNT": 4, "OUTPUT_COUNT": 2, "ABSORBED_COUNT": 2, "REVIEW_COUNT": 0}
    assert outcome.counts == counts


def test_a_record_that_matches_two_held_ones_is_a_case_with_one_answer_at_most():
    new, held = along(0), along(0, 0, first=11)
    outcome = check(new, held, rule(STREET, transitivity="connected"))
    assert (merges(outcome), cases(outcome)) == ({}, [[1, 11, 12]])

    def decided(**said):
        words = {int(name[1:]): word for name, word in said.items()}
        return check(new, held, decisions=filled_in(outcome["REVIEW"], decision=words))

    assert merges(decided(_1="linked", _11="separate", _12="linked")) == {1: 12}
    with pytest.raises(FeatureIdentityError, match=r"DECISION_CONFLICT.*two records of the ref"):
        decided(_1="linked", _11="linked", _12="linked")


def test_a_wrong_merge_is_undone_though_both_layers_use_that_identifier():
    undo = Decisions.of([Entry("", "1", "", "separate")])
    assert merges(check(along(0), along(1))) == {1: 1}
    assert merges(check(along(0), along(1), decisions=undo)) == {}


def test_points_against_outlines_in_another_crs_and_under_other_names():
    held = table([box(0, 0, 9, 9), box(20, 0, 29, 9)], ROAD=["main", "High"], KEY=["a", "b"])
    held = replace(held, geometry=in_crs(held.geometry, "EPSG:4326", HOST))
    outcome = check(along(5, 25), held, fields={"street": "road", "id": "KEY"})
    assert column(outcome, "ABSORBED", "survivor_id") == ["a"]
    assert column(outcome, "OUTPUT", "id") == [2]


def test_a_case_shows_a_held_outline_as_a_point_among_points():
    held = layer([box(0, 0, 9, 9)] * 2, id=[11, 12], street="Main")
    shapes = shapely.from_wkb(check(along(5), held)["REVIEW"].geometry.wkb)
    assert [shape.geom_type for shape in shapes] == ["Point"] * 3


def test_records_out_of_reach_count_in_neither_words_nor_digest():
    rare = rule(Vote("street", max_count=2))
    new, near, more = along(0, 900), along(1, first=11), along(1, 400, 5000, first=11)
    assert merges(check(along(0), more, rare)) == {1: 11}
    assert check(new, more, rare).run_id == check(new, near, rare).run_id
    assert check(new, along(1.5, first=11), rare).run_id != check(new, near, rare).run_id


def test_across_the_antimeridian():
    new, held = (
        layer([shapely.Point(lon, 10)], crs="EPSG:4326", street="Main")
        for lon in (179.999995, -179.999995)
    )
    assert merges(check(new, within_box(held), crs=None)) == {1: 1}


def test_tables_without_geometry_and_the_dry_run():
    new, held = table(id=[1, 2], street=["Main", "High"]), table(id=[7, 8], street=["MAIN", "Low"])
    by_fields = rule(STREET, spatial=Spatial("none"))
    assert merges(check(new, held, by_fields, crs=None)) == {1: 7}
    found = profile(new, Manifest("1", None, (by_fields,)), HOST, reference=Reference.of(held))
    assert (found.counts["INPUT_COUNT"], found.counts["ABSORBED_COUNT"]) == (2, 1)


@pytest.mark.parametrize(
    ("held", "fields", "says"),
    [
        (table([point(0, 0)], id=[1], road=["a"]), {}, 'write "street=FIELD"'),
        (along(0), {"street": "stret"}, 'did you mean "street"'),
        (along(0), {"road": "street"}, "which INPUT does not have"),
        (along(0, 1, id=[5, 5]), {}, "ID_NOT_UNIQUE.*REFERENCE"),
        (table(id=[1], street=["Main"]), {}, "LAYER_WITHOUT_GEOMETRY.*REFERENCE"),
    ],
)
def test_refusals(held, fields, says):
    with pytest.raises(FeatureIdentityError, match=says):
        check(along(0), held, fields=fields)


def test_a_reference_that_lies_elsewhere_is_warned_of(warnings_given):
    assert merges(check(along(0), along(9000))) == {}
    assert "No record of REFERENCE lies within reach" in warnings_given[0]


def test_a_reference_without_a_crs_takes_the_inputs_only_if_it_fits():
    fitting, in_degrees = (
        layer([shape], crs="", id=[7], street="Main") for shape in (point(1, 0), "POINT (9 49.6)")
    )
    one_list = check(along(0), fitting)["COMBINED"]
    assert (one_list["id"].tolist(), one_list.geometry.crs) == ([7], UTM)
    with pytest.raises(FeatureIdentityError, match=r"CRS_MISSING.*REFERENCE"):
        check(along(0), in_degrees)
