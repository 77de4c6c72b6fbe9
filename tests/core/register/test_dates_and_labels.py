"""The date in a label, and the labels and the order of many deliveries."""

import pytest

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.dates import stored_period, vintage_date
from feature_identity.core.register.deliveries import dataset_name, in_order

DATES = {
    "2024": ["2024", "FY2024", "plots_2056_2024", "2024-25", "2024b", "2024 v3", "03/04/2024"],
    "2024-03": ["2024-03", "202403", "03.2024", "March 2024", "mar2024", "2024_Mar"],
    "2024-Q2": ["Q2 2024", "2024q2"],
    "2024-03-15": [
        *("2024-03-15", "stops_20240315", "20240315123000", "2024_3_15", "2024-03-15T02:00"),
        *("15.3.2024", "15/03/2024", "3/15/2024", "15 March 2024", "March 15, 2024"),
    ],
    None: ["v10", "night 12", "25832", "120240", "spring", "1200"],
}


@pytest.mark.parametrize("date", DATES)
def test_the_date_in_a_label(date):
    assert {label: vintage_date(label) for label in DATES[date]} == dict.fromkeys(DATES[date], date)
    assert date is None or stored_period(date).text == date


def test_the_rest_of_a_name_names_the_data_set():
    names = ["meters_2017", "2017 — meters", "2017_meters", "meters — 2017", "2017", "v9"]
    assert list(map(dataset_name, names)) == ["meters"] * 4 + [""] * 2


def test_a_date_that_is_given_wins_and_must_be_one():
    assert [vintage_date("2020", given) for given in ("1750", "1.2.2024")] == ["1750", "2024-02-01"]
    for given in ("soon", "2024-02-30", "2024-13", "03/04/2024"):
        with pytest.raises(FeatureIdentityError, match="VINTAGE_DATE"):
            vintage_date("2020", given)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["meters_2017", "2013", "Meters 2014-06"], ["2013", "2014-06", "2017"]),
        (["v10", "v9"], ["v9", "v10"]),
        (["1.2.2024", "15.12.2023"], ["15.12.2023", "1.2.2024"]),
        (["a_2024b", "a_2024", "a_2024a"], ["2024", "2024a", "2024b"]),
        (["2018 — meters", "m_2017 — m_2017", "2019_meters_final"], ["2017", "2018", "2019"]),
        (["2024_v2_final", "2024_v1 (copy)"], ["2024_v1", "2024_v2"]),
        (["the only one"], ["the only one"]),
    ],
)
def test_deliveries_go_by_their_dates_and_then_by_their_numbers(names, labels):
    assert [label for _, label in in_order(names)] == labels


@pytest.mark.parametrize(
    "names",
    [["old", "new"], ["2024", "latest"], ["a_2024", "b_2024"], ["2024 spring", "2024 fall"]],
)
def test_an_order_that_the_names_do_not_tell_is_refused(names):
    with pytest.raises(FeatureIdentityError, match="do not say which"):
        in_order(names)
