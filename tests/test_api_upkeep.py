"""Keeping a layer up to date from Python, with and without a register."""

import pytest
from tables import UTM, box

geopandas = pytest.importorskip("geopandas", reason="`make test-core` runs these, with GeoPandas")

import pandas  # noqa: E402

from feature_identity import api  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CODES = [f"A{number:02}" for number in range(20)]


def plots(**columns):
    shapes = [box(20 * number, 0, 20 * number + 20, 30) for number in range(len(CODES))]
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM)


def changes(result):
    return result["VALUE_CHANGES"][["field", "old_value", "new_value"]].to_numpy().tolist()


def test_kept_fields_and_rekeyed_rows_keep_their_types():
    days = pandas.date_range("2024-01-01", periods=len(CODES))
    old = plots(code=CODES, fee=1.5, seen=days, floors=range(len(CODES)))
    new = plots(code=CODES, rate=[2.0] + [1.5] * 19)
    settings = {"keep_fields": ["seen", "floors"], "renamed_fields": {"fee": "rate"}}
    result = api.match_vintages(old, new, 2024, 2025, **settings)
    assert result["OUTPUT"][["seen", "floors"]].equals(old[["seen", "floors"]])
    assert changes(result) == [["rate", "1.5", "2"]]

    visits = pandas.DataFrame({"code": ["A01", "Z", "A01"], "day": days[:3]})
    rekeyed = api.rekey_table(visits, result, "code")
    assert rekeyed["OUTPUT"]["code"].tolist() == [result["OUTPUT"]["stable_id"][1]] * 2
    assert rekeyed["OUTPUT"]["day"].tolist() == [days[0], days[2]]
    assert rekeyed["UNRESOLVED"]["reason"].tolist() == ["unknown"]


@pytest.mark.parametrize("key", ["code", ()])
def test_a_register_follows_a_renamed_key_and_then_forgets_the_renaming(tmp_path, key):
    register = api.Register.create(tmp_path / "r.gpkg", plots(code=CODES), 2024, key_field=key)
    renumbered = plots(number=["B00", *CODES[1:]])
    result = register.update(renumbered, 2025, renamed_fields="code=number", commit=True)
    assert changes(result) == [["number", "A00", "B00"]]
    assert result.counts["RENUMBERED_COUNT"] == 1
    assert changes(register.update(renumbered, 2026, commit=True)) == []
    links = register.compose(2024, 2025)
    assert links["predecessor_key"].tolist() == CODES
    assert register.audit().empty


def test_a_register_keeps_no_own_fields(tmp_path):
    register = api.Register.create(tmp_path / "r.gpkg", plots(code=CODES), 2024)
    with pytest.raises(api.FeatureIdentityError, match="rekeytable"):
        register.update(plots(), 2025, keep_fields="code")
