"""`rekeytable` on the files that people have."""

import pytest
from registers import composed, street
from running import TEMPORARY, file_layer, memory_layer, run
from samples import every_kind, parcels
from tables import contents, table

from feature_identity.tools.layer_files import read_file


@pytest.fixture(scope="module")
def crosswalk(tmp_path_factory):
    """p0 stays, p1 is split in halves, and p2 and p3 are in a case."""
    before, after = map(memory_layer, parcels())
    path = tmp_path_factory.mktemp("rekey") / "crosswalk.csv"
    labels = {"FROM_VINTAGE": "2023", "TO_VINTAGE": "2024", "PRESET": "none"}
    run(
        "matchvintages",
        PREVIOUS=before,
        CURRENT=after,
        PREVIOUS_ID_FIELD="code",
        **labels,
        CROSSWALK=path,
    )
    return path


def test_copies_of_a_row_all_reach_a_geopackage_with_every_value(crosswalk, tmp_path):
    visits = every_kind().extended(table(plot=["p1", "p0", "p1"]))
    layer, output = file_layer(visits, tmp_path / "visits.gpkg"), tmp_path / "out.gpkg"
    run(
        "rekeytable",
        INPUT=layer,
        ID_FIELD="plot",
        CROSSWALK=crosswalk,
        ON_SPLIT="each",
        OUTPUT=output,
    )
    found, given = contents(read_file(output)), contents(visits.take([0, 0, 1, 2, 2]))
    assert [row["plot"] for row in found[:3]] == ["2024-000002", "2024-000003", "p0"]
    names = [*every_kind().names, "wkb"]
    assert [[r[n] for n in names] for r in found] == [[r[n] for n in names] for r in given]


def test_a_csv_file_keeps_its_cells_as_typed(crosswalk, tmp_path):
    visits, output = tmp_path / "visits.csv", tmp_path / "out.csv"
    visits.write_text('plot,postcode,fee,note\np1,01234,1.50,"a, b"\np2,00100,2,\np0,,,\n')
    given = {"INPUT": visits, "ID_FIELD": "plot", "CROSSWALK": crosswalk}
    found = run("rekeytable", **given, OUTPUT=output, UNRESOLVED=TEMPORARY)
    assert output.read_text("utf-8-sig").replace('"', "").splitlines()[1:] == [
        "2024-000002,01234,1.50,a, b,p1,split",
        "p0,,,,p0,retained",
    ]
    assert found.table("UNRESOLVED")["reason"].tolist() == ["ambiguous"]


def test_a_register_leads_across_several_years(tmp_path):
    register = street(tmp_path / "street.gpkg")
    visits = memory_layer(table(plot=["P1", "P3", "P4", "P5"]))
    given = {"INPUT": visits, "ID_FIELD": "plot", "UNRESOLVED": TEMPORARY}
    found = run("rekeytable", **given, CROSSWALK=memory_layer(composed(register, "2020", "2023")))
    assert found.table("OUTPUT")["plot"].tolist() == ["P6", "P8", "P4"]
    assert found.table("UNRESOLVED")["reason"].tolist() == ["retired"]

    visits = memory_layer(table(plot=["P1", "P7", "P10", "P14", "P4"]))
    for source in (register, f"{register}|layername=crosswalk"):
        found = run("rekeytable", **given | {"INPUT": visits}, CROSSWALK=source)
        assert found.table("OUTPUT")["plot"].tolist() == ["P6", "P14", "P14", "P4"]
        assert found.table("UNRESOLVED")["plot"].tolist() == ["P7"]


def test_no_row_of_a_csv_file_is_taken_for_a_label_or_a_note(crosswalk, tmp_path):
    visits = tmp_path / "visits.csv"
    visits.write_text("plot,fee,text\np0,none,x\n" + "p0,1,y\n" * 5 + "p0,,\nnot known,,\n")
    found = run("rekeytable", INPUT=visits, ID_FIELD="plot", CROSSWALK=crosswalk)
    assert found.table("OUTPUT")["previous_id"].tolist() == ["p0"] * 7 + ["not known"]
