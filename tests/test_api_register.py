"""The register from Python, on made-up plots and on real series."""

import pytest
from register_files import sql
from tables import UTM, box

geopandas = pytest.importorskip("geopandas", reason="`make test-core` runs these, with GeoPandas")

import pandas  # noqa: E402

from feature_identity import api  # noqa: E402

UNATTENDED = {
    "preset": "assets",
    "on_open_cases": "carry",
    "on_return": "reinstate",
    "commit": True,
}


def plots(*spans, **columns):
    shapes = [box(west, 0, east, 30) for west, east in spans]
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "register.gpkg"


def test_a_year_is_proposed_decided_committed_and_withdrawn(path):
    first = plots((0, 30), (30, 60), code=["a", "b"], area=[900.0, None])
    register = api.Register.create(path, first, 2020, key_field="code", id_pattern="P{n}")
    assert register.extract().drop(columns="stable_id").astype(first.dtypes).equals(first)
    redrawn, before = plots((0, 20), (20, 39), (39, 60), code=list("xyz")), path.read_bytes()
    review = register.update(redrawn, 2021)["REVIEW"].assign(decision="linked")
    with pytest.raises(api.FeatureIdentityError, match="REVIEW_PENDING"):
        register.update(redrawn, 2021, commit=True)
    assert path.read_bytes() == before

    for added in (1, 0):
        done = api.Register.open(str(path)).update(redrawn, 2021, decisions=review, commit=True)
        assert done.counts["COMMITTED_COUNT"] == added
    traced = register.trace("a")
    assert (traced.status, traced.current_ids) == ("retired", ["P3", "P4"])
    assert traced.family["stable_id"].tolist() == ["P1", "P3", "P4"]
    for weights in ("lineage", "ground"):
        crosswalk = register.compose(2020, weights=weights)
        people = register.extract(2020).assign(people=[30, 30])
        moved = api.apply_crosswalk(people, crosswalk, "stable_id", sum_fields="people")
        assert moved["OUTPUT"]["people"].tolist() == pytest.approx([20, 19, 21])
    assert register.withdraw(2021, "A draft") == {"WITHDRAWN_COUNT": 3, "RESTORED_COUNT": 2}
    assert (register.vintages, len(register.audit())) == (["2020"], 0)


def test_milliseconds_are_stored_as_qgis_reads_them_and_a_matchs_decisions_apply(path):
    def edited(frame):
        return frame.assign(edited=pandas.Timestamp("2020-01-01T10:00:00.25Z"))

    first, redrawn = edited(plots((0, 30), (30, 60))), edited(plots((0, 20), (20, 39), (39, 60)))
    register = api.Register.create(path, first, 2020)
    assert sql(path, "SELECT DISTINCT edited FROM vintage_2020") == [("2020-01-01T10:00:00.250Z",)]
    previous = register.extract()
    assert previous["edited"].tolist() == first["edited"].tolist()
    review = api.match_vintages(previous, redrawn, 2020, 2021, previous_id_field="stable_id")
    decisions = review["REVIEW"].assign(decision="linked")
    assert register.update(redrawn, 2021, decisions=decisions).counts["REORGANIZED_COUNT"] == 1


def test_one_instant_is_equal_however_many_digits_it_is_written_with(path):
    timed = plots((0, 30)).assign(edited=pandas.Timestamp("2020-01-01T10:00:00.250000Z"))
    typed = plots((0, 30)).assign(edited="2020-01-01T10:00:00.250Z")
    result = api.match_vintages(timed, typed, 2020, 2021, compare_fields=["edited"])
    assert result["CROSSWALK"]["event"].tolist() == ["retained"]


def test_many_years_are_added_at_once_and_give_their_history(path):
    years = {2021: plots((0, 20), rate=[2.0]), "plots 2020": plots((0, 20), rate=[1.5])}
    for _ in range(2):  # the second finds them all in
        register = api.Register.add_vintages(path, years)
    register.update(plots((0, 20), rate=[3.0]), "summer", vintage_date="2021-07", commit=True)
    rows = register.history("2020-000001")
    assert register.vintages == rows["from_vintage"].tolist() == ["2020", "2021", "summer"]
    assert rows["changed_fields"].tolist() == ["", "rate", "rate"]
    assert str(rows["valid_from"].iloc[-1]).startswith("2021-07-01")


def test_what_is_no_register_or_needs_one_is_refused(path):
    with pytest.raises(api.FeatureIdentityError, match="REGISTER_INVALID"):
        api.Register.open(path)
    plots((0, 30)).to_file(path)
    with pytest.raises(api.FeatureIdentityError, match="REGISTER_INVALID"):
        api.Register.open(path)
    with pytest.raises(api.FeatureIdentityError, match="OUTPUT_UNSAFE"):
        api.Register.create(path, plots((0, 30)), 2020)
    with pytest.raises(api.FeatureIdentityError, match="Only a register"):
        api.match_vintages(plots((0, 30)), plots((0, 30)), 1, 2, on_return="reinstate")


def series(folder):
    return {file.stem: geopandas.read_file(file) for file in sorted(folder.glob("2*.gpkg"))}


@pytest.mark.filterwarnings("ignore")
def test_fourteen_years_of_hydrants_commit_with_no_person(shared_data, path):
    (label, first), *later = series(shared_data / "hydrants").items()
    register = api.Register.create(path, first, label, key_field="HYDRANT_ID")
    counts = [register.update(layer, year, **UNATTENDED).counts for year, layer in later]
    assert [each["COMMITTED_COUNT"] for each in counts] == [1] * 13
    assert (len(register.audit()), counts[-1]["REVIEW_COUNT"] <= 50) == (0, True)
    for year, layer in later:
        assert register.extract(year).geometry.equals(layer.geometry)


@pytest.mark.filterwarnings("ignore")
def test_stops_that_return_get_their_identifiers_back(shared_data, path):
    years = series(shared_data / "stops")
    register = api.Register.create(path, years["2017"], 2017, id_field="code")
    for year in ("2019", "2021"):
        output = register.update(years[year], year, current_id_field="code", **UNATTENDED)["OUTPUT"]
    codes = {year: set(layer["code"]) for year, layer in years.items()}
    back = output[output["code"].isin(codes["2017"] - codes["2019"])]
    assert (len(back), set(back["event"])) == (30, {"reinstated"})
    assert (back["stable_id"].tolist(), len(register.audit())) == (back["code"].tolist(), 0)
