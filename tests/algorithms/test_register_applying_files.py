"""Downstream tables and crosswalks as people save them."""

import pytest
from registers import plots
from running import memory_layer, run
from saving import SAVED

CROSSWALK = [
    ["predecessor_id", "successor_id", "weight"],
    ["007", "0071", 0.25],
    ["007", "0072", 0.75],
    ["010", "010", 1],
]
PEOPLE = [["code", "people"], ["007", 1000], ["010", 4.5]]


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_result_with_its_leading_zeros(tmp_path, form):
    files = {"INPUT": PEOPLE, "CROSSWALK": CROSSWALK}
    files = {name: SAVED[form](tmp_path / f"{name} ä", rows) for name, rows in files.items()}
    out = tmp_path / "moved.csv"
    done = run("applycrosswalk", ID_FIELD="code", SUM_FIELDS="people", OUTPUT=out, **files)
    moved = done.table("OUTPUT")
    assert moved["code"].tolist() == ["0071", "0072", "010"]
    assert list(map(float, moved["people"].tolist())) == [250, 750, 4.5]
    assert (done["UNRESOLVED_COUNT"], done.warnings) == (0, [])


def test_1000_on_a_parent_split_three_ways_by_a_match(tmp_path):
    old = memory_layer(plots((0, 60), code=["01"], value=[1000], price=[7.1]))
    new = memory_layer(plots((0, 10), (10, 30), (30, 60)))
    labels = {"FROM_VINTAGE": "a", "TO_VINTAGE": "b", "CROSSWALK": tmp_path / "crosswalk.csv"}
    run("matchvintages", PREVIOUS=old, CURRENT=new, PREVIOUS_ID_FIELD="code", **labels)
    fields = {"ID_FIELD": "code", "SUM_FIELDS": "value", "MEAN_FIELDS": "price"}
    moved = run("applycrosswalk", INPUT=old, CROSSWALK=labels["CROSSWALK"], **fields).table(
        "OUTPUT"
    )
    assert moved["value"].tolist() == pytest.approx([1000 / 6, 1000 / 3, 500])
    assert (moved["value"].values.sum(), moved["price"].tolist()) == (
        pytest.approx(1000),
        [7.1] * 3,
    )
