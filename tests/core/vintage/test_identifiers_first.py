"""Deliveries that carry identifiers, and features that have no usable geometry."""

import pytest
from matching import KEYED, column, events, match, old, plots, shown, strips
from tables import box, point, table

from feature_identity.core.data.errors import FeatureIdentityError

BY_ID = {"current_id_field": "id"}


def test_a_layer_with_null_and_empty_geometry_is_retained_against_its_copy():
    layer = old([box(0, 0, 10, 10), None, "POLYGON EMPTY"])
    outcome = match(layer, layer, **BY_ID)
    assert events(outcome) == {"retained": 3}
    assert outcome.counts["DECIDED_BY_ID_COUNT"] == 3
    assert column(outcome, "PROBLEMS", "member_id") == ["p1", "p2"] * 2


def test_an_identifier_decides_and_a_note_says_that_geometry_disagrees():
    (row,) = match([box(0, 0, 15, 15)], old([box(4, 0, 19, 15)]), **BY_ID)["CROSSWALK"].rows()
    assert (row["event"], row["decided_by"], row["weight"]) == ("changed", "stable_id", 1)
    assert "geometry disagrees" in row["note"]


def test_swapped_identifiers_are_not_overruled():
    outcome = match(strips(0, 10, 20), table(strips(0, 10, 20), id=["p1", "p0"]), **BY_ID)
    assert column(outcome, "OUTPUT", "stable_id") == ["p1", "p0"]
    assert column(outcome, "CROSSWALK", "old_to_new") == [0, 0]


def test_a_code_that_stays_on_the_larger_piece():
    before = old(strips(0, 100), key=["p0"])
    after = table(strips(0, 60, 100), key=["p0", None])
    assert events(match(before, after, **KEYED)) == {"split": 1}

    outcome = match(before, after, current_id_field="key")
    assert column(outcome, "OUTPUT", "event") == ["changed", "ambiguous"]
    assert column(outcome, "OUTPUT", "stable_id") == ["p0", None]
    assert [row["member_id"] for row in shown(outcome, "context")] == ["p0", "p0"]


def test_a_plot_swallowed_by_a_matched_one_is_not_retired():
    outcome = match(strips(0, 90, 100), table(strips(0, 100), id=["p0"]), **BY_ID)
    assert events(outcome) == {"changed": 1, "ambiguous": 1}


def test_a_blank_is_matched_by_geometry_and_an_unseen_value_replaces_a_minted_one(warnings_given):
    after = table(strips(0, 10, 15, 20) + strips(50, 60), id=[" ", "mine", None, "new"])
    outcome = match(strips(0, 10, 20), after, **BY_ID)
    assert column(outcome, "OUTPUT", "stable_id") == ["p0", "mine", "2024-000003", "new"]


def test_an_unseen_value_on_a_feature_that_would_inherit_is_ambiguous(warnings_given):
    outcome = match(strips(0, 10), table(strips(0, 10), id=["other"]), **BY_ID)
    assert "CURRENT_KEY_FIELD" in warnings_given[0]
    assert [row["member_id"] for row in shown(outcome)] == ["p0", "other"]


def test_identifiers_compare_as_text():
    outcome = match(table(strips(0, 10), id=[12.0]), table(strips(50, 60), id=[" 12"]), **BY_ID)
    assert column(outcome, "OUTPUT", "stable_id") == ["12"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(["a", "a"], ["a", "b"]), (["a", ""], ["a", "b"]), (["a", "b"], ["a", "a"])],
)
def test_identifiers_must_be_unique(before, after):
    with pytest.raises(FeatureIdentityError, match="ID_NOT_UNIQUE"):
        match(table(strips(0, 1, 2), id=before), table(strips(0, 1, 2), id=after), **BY_ID)


def test_an_identifier_that_is_no_longer_live_is_refused():
    with pytest.raises(FeatureIdentityError, match=r'ID_REUSED.*"gone"'):
        match([], table(strips(0, 10), id=["gone"]), issued={"gone"}, **BY_ID)


def test_a_lost_geometry_goes_to_review_with_its_same_key_counterpart():
    before = old(strips(0, 10, 20), key=["a", "b"])
    outcome = match(before, table([None], key=["a"]), **KEYED)
    assert events(outcome) == {"ambiguous": 1, "retired": 1}
    assert [row["key"] for row in shown(outcome)] == ["a", "a"]


def test_without_a_key_it_goes_with_all_that_would_be_retired():
    outcome = match(strips(0, 10, 20, 30), [None, *strips(20, 30), *strips(80, 90)])
    assert events(outcome) == {"ambiguous": 1, "retained": 1, "created": 1}
    assert len(shown(outcome)) == 3


def test_a_previous_feature_without_geometry_is_never_retired():
    assert events(match([None], [])) == {"ambiguous": 1}
    assert len(shown(match([None], strips(0, 10, 20)))) == 3


def test_a_result_is_refused_next_year_while_a_case_of_previous_features_alone_is_open():
    result = match([*strips(0, 10), None], strips(0, 10))["OUTPUT"]
    assert [(row["stable_id"], row["event"]) for row in result.rows()] == [("p0", "retained")]
    with pytest.raises(FeatureIdentityError, match="REVIEW_PENDING"):
        match(result, strips(0, 10), previous_id_field=None)


def test_last_years_stable_id_is_kept_where_no_field_is_named():
    result = match(strips(0, 10, 20), strips(0, 10, 20))["OUTPUT"]
    outcome = match(result, strips(0, 10, 20), previous_id_field=None)
    assert outcome["OUTPUT"]["stable_id"].tolist() == ["p0", "p1"]


def test_many_lost_geometries_do_not_stop_the_run():
    assert events(match(plots(), plots()[:50] + [None] * 50)) == {"retained": 50, "ambiguous": 1}


def test_a_stray_point_among_polygons_is_a_problem_and_not_a_refusal():
    outcome = match(strips(0, 10, 20), [*strips(0, 10, 20), point(5, 5)])
    assert events(outcome) == {"retained": 2, "created": 1}
    assert column(outcome, "PROBLEMS", "code") == ["GEOMETRY_OTHER_KIND"]
