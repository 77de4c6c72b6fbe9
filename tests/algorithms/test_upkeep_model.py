"""The model that matches a delivery and then rekeys a related table, through `qgis_process`."""

from matching import strips
from running import qgis_process
from tables import box, table

from feature_identity.tools.layer_files import read_file, write_file


def test_own_fields_and_visits_follow_the_delivery(checkout, tmp_path):
    own = {"id": list("abcd"), "notes": ["damp", "dog", None, "gone"], "seen": [1, 2, 3, 4]}
    layers = {
        "previous": table([*strips(0, 10, 20, 30), box(90, 0, 99, 9)], rate=["1.50"] * 4, **own),
        "delivery": table(strips(0, 10, 20, 27, 30), rate=["2.00"] * 4),
        "table": table(plot=list("acd"), text=["first", "second", "third"]),
    }
    files = {name: write_file(rows, tmp_path / f"{name}.gpkg") for name, rows in layers.items()}
    outputs = {name: tmp_path / f"{name}.gpkg" for name in ("matched", "rekeyed", "unresolved")}
    qgis_process(
        checkout / "resources" / "models" / "keep_a_layer_up_to_date.model3",
        previous_vintage=2023,
        vintage=2026,
        id_field="id",
        keep_fields=["notes", "seen"],
        table_id_field="plot",
        report=tmp_path / "report.html",
        **files,
        **outputs,
    )
    matched, rekeyed, unresolved = map(read_file, outputs.values())
    assert matched["notes"].tolist() == ["damp", "dog", None, None]
    assert matched["seen"].tolist() == [1, 2, 3, 3]
    assert rekeyed["plot"].tolist() == ["a", matched["stable_id"].tolist()[2]]
    assert [(row["text"], row["reason"]) for row in unresolved.rows()] == [("third", "retired")]
    assert "rate: 1.50 to 2.00, 2 features" in (tmp_path / "report.html").read_text()
