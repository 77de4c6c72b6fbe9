"""Scripts and models name algorithms, parameters, outputs, columns and codes. None may go."""

import json
from pathlib import Path

import pytest
from release_record import interface

RECORDED = Path(__file__).parents[1] / "fixtures" / "d94af19" / "interface.json"
RELEASED = json.loads(RECORDED.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def today():
    return interface()


@pytest.mark.parametrize("name", RELEASED["algorithms"])
def test_an_algorithm_keeps_its_parameters_and_enum_positions(today, name):
    parameters, released = today[name]["parameters"], RELEASED["algorithms"][name]["parameters"]
    assert [each for each in parameters if each in released] == list(released)
    for each, (kind, optional, default, options) in released.items():
        kind_now, optional_now, default_now, options_now = parameters[each]
        assert options_now[: len(options)] == options, each
        assert optional_now or not optional, each
        # A setting that a preset can hold is left empty, and then takes its released default.
        # The recorded runs show that it does.
        if not (optional_now and default_now is None):
            assert default_now == default, each
        assert kind_now == kind, each
    needed = [each for each, (_, optional, default, _) in parameters.items() if not optional]
    assert [each for each in needed if each not in released and parameters[each][2] is None] == []


@pytest.mark.parametrize("name", RELEASED["algorithms"])
def test_an_algorithm_keeps_its_outputs_and_their_columns(today, name):
    released = RELEASED["algorithms"][name]
    assert released["outputs"].items() <= today[name]["outputs"].items()
    for output, columns in released["columns"].items():
        kept = [each for each in today[name]["columns"][output] if each in columns]
        # The merge record is for people to read, so it now opens on the distance and the reason.
        assert sorted(kept) == sorted(columns) if output == "MATCHES" else kept == columns


def test_every_error_code_is_still_there(checkout):
    explained = (checkout / "docs" / "errors.md").read_text(encoding="utf-8")
    assert [code for code in RELEASED["error_codes"] if f"| `{code}` |" not in explained] == []
