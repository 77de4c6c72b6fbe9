"""Someone who never reads the log gets the right result, or a refusal that names the cause."""

from dataclasses import replace

import pytest
from duplicates import FILL, STREET, column, layer, merges, rule, run
from tables import HOST, contents, point, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.dedup.restore import restore
from feature_identity.core.rules.rule import Preference, Spatial

HERE = point(0, 0)


def newest(*values):
    steps = Preference("seen", "desc"), Preference("id")
    outcome = run(layer([HERE] * len(values), seen=list(values)), rule(survivor=steps))
    (kept,) = column(outcome, "OUTPUT", "seen")
    return kept


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("9", "10"),
        ("-2", "1.5"),
        ("9,5", "10,25"),
        ("v9", "v10"),
        ("31/01/2019", "01/12/2024"),
        ("12/31/2019", "01/02/2024"),
        ("31.12.2019", "01.01.2020"),
        ("4 Mar 2024", "3 Apr 2024"),
        ("March 4, 2024", "April 3, 2024"),
        ("4 février 2024", "3 août 2024"),
        ("2024-03-04 9:30", "2024-03-04 10:15"),
        ("2024-03-04T12:00:00+05:00", "2024-03-04T09:00:00Z"),
        ("unknown", "3 Apr 2024"),
    ],
)
def test_text_is_ranked_as_the_numbers_or_dates_that_it_holds(older, newer):
    assert newest(older, newer) == newest(newer, older) == newer


@pytest.mark.parametrize(
    "values",
    [("01/02/2024", "02/01/2024"), ("1,250", "900"), ("31/01/2019", "01/12/2024", "spring 2020")],
)
def test_text_with_no_one_order_is_refused(values):
    with pytest.raises(FeatureIdentityError, match=r'SURVIVOR_ORDER_UNCLEAR.*"seen"'):
        newest(*values)


def test_a_distance_is_refused_without_a_crs_and_copies_are_not():
    bakeries = layer(["POINT (10 50)", "POINT (11 50.5)"], street="Main", crs="")
    for crs in (None, "EPSG:25832"):
        with pytest.raises(FeatureIdentityError, match=r"CRS_MISSING.*Assign projection"):
            run(bakeries, rule(STREET), crs=crs)
    with pytest.warns(UserWarning, match="no CRS"):
        assert merges(run(bakeries, rule(STREET, spatial=Spatial("equals_exact")), crs=None)) == {}


def test_a_distance_is_refused_on_a_table_without_geometry():
    rows = table(id=[1, 2], street=["Main", "Main"], east=[0, 9000])
    with pytest.raises(FeatureIdentityError, match=r"LAYER_WITHOUT_GEOMETRY.*points layer"):
        run(rows, rule(STREET))
    assert merges(run(rows, rule(STREET, spatial=Spatial("none")))) == {2: 1}


def test_a_point_at_zero_zero_is_a_problem_unless_the_layer_lies_there():
    def problems(other):
        records = layer(["POINT (0 0)", "POINT (0 0)", other], street="Main", crs="EPSG:4326")
        outcome = run(records, rule(STREET), crs=None)
        return merges(outcome), column(outcome, "PROBLEMS", "code")

    assert problems("POINT (9 48)") == ({}, ["GEOMETRY_PLACEHOLDER"] * 2)
    assert problems("POINT (0.01 0)") == ({2: 1}, [])


@pytest.mark.parametrize("accuracy", ["2", "2 m", "±2m", "+/- 2,0 M", "200 cm", "6.6 ft"])
def test_an_accuracy_is_read_with_its_unit(accuracy):
    near = rule(spatial=Spatial("dwithin", 10, accuracy_field="accuracy"))
    records = layer([HERE, point(2.5, 0), point(9, 0)], accuracy=accuracy)
    assert merges(run(records, near)) == {2: 1}


def test_a_survivor_that_fills_its_blanks_stays_on_the_map():
    records = layer([None, HERE], street="Main")
    anywhere = Spatial("dwithin", 2, unlocated="compare")
    outcome = run(records, rule(STREET, spatial=anywhere, merge=FILL))
    assert contents(outcome["OUTPUT"])[0]["wkb"] == records.geometry.wkb[1]
    restored = restore(outcome["OUTPUT"], outcome["ABSORBED"], outcome["MATCHES"], HOST)
    assert contents(restored) == contents(records)


def test_a_total_is_exact_and_can_be_undone():
    records = layer([HERE] * 3 + [point(50, 0)], street="Main", spaces=[0.1, 0.2, None, None])
    outcome = run(records, rule(STREET, merge=replace(FILL, sum=("spaces",))))
    assert column(outcome, "OUTPUT", "spaces") == [0.3, None]
    restored = restore(outcome["OUTPUT"], outcome["ABSORBED"], outcome["MATCHES"], HOST)
    assert sorted(contents(restored), key=lambda row: row["id"]) == contents(records)


@pytest.mark.parametrize("field", ["street", "id"])
def test_only_amounts_are_summed(field):
    with pytest.raises(FeatureIdentityError, match=f'"{field}" cannot be summed'):
        run(layer([HERE] * 2, street="Main"), rule(merge=replace(FILL, sum=(field,))))
