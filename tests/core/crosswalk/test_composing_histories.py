"""Figures through annexations, returns, carried cases and withdrawals."""

import pytest
from pytest import approx
from register_files import RegisterFile, links, longer_street, plots
from tables import table
from zones import by_code, move

pytestmark = pytest.mark.usefixtures("warnings_given")
CODES = {"current_id_field": "code", "code_continues": True}


def moved(crosswalk, **figures):
    rows = table(code=list(figures), n=list(figures.values()))
    applied = move(rows, crosswalk, sum_fields=["n"])
    return by_code(applied.moved, "n", "complete"), by_code(applied.unresolved, "reason")


@pytest.fixture
def towns(tmp_path):
    """
    2020  |     T     |  V  |   |     U     |
    2021  |        T        |   |     U     |    T annexes V
    2022  |        T        |   |   U   | D |    D is detached from U
    2023  |        T        |   | E | U | D |    and so is E
    """
    register = RegisterFile(tmp_path / "register.gpkg")
    register.create(plots((0, 60), (60, 100), (200, 300), code=list("TVU")), id_field="code")
    register.update(plots((0, 100), (200, 300), code=list("TU")), "2021", **CODES)
    register.update(plots((0, 100), (200, 270), (270, 300), code=list("TUD")), "2022", **CODES)
    spans = (0, 100), (200, 220), (220, 270), (270, 300)
    register.update(plots(*spans, code=list("TEUD")), "2023", **CODES)
    return register


def test_a_town_lives_on_through_what_it_annexed_and_lost(towns):
    crosswalk = towns.compose("2020", "2023")
    assert links(crosswalk) == {
        ("T", "T"): ("changed", 1),
        ("V", "T"): ("annexed", 1),
        ("U", "U"): ("changed", 0.5),
        ("U", "D"): ("detached", 0.3),
        ("U", "E"): ("detached", 0.2),
    }
    assert len(set(crosswalk["event_id"].tolist())) == 5


def test_backward_an_annexation_is_a_detachment(towns):
    assert links(towns.compose("2023", "2020")) == {
        ("T", "T"): ("changed", 0.6),
        ("T", "V"): ("detached", 0.4),
        ("U", "U"): ("changed", 1),
        ("D", "U"): ("annexed", 1),
        ("E", "U"): ("annexed", 1),
    }


def test_figures_are_complete_where_links_account_for_the_ground(towns, warnings_given):
    warnings_given.clear()
    found, _ = moved(towns.compose("2020", "2021"), T=900, V=100, U=50)
    assert found == {"T": (1000, True), "U": (50, True)}
    found, _ = moved(towns.compose("2020", "2023"), T=900, V=100, U=50)
    right = {"T": 1000, "U": 25, "D": 15, "E": 10}
    assert found == {code: (approx(n), True) for code, n in right.items()}
    assert warnings_given == []
    assert moved(towns.compose("2020", "2023"), T=900)[0] == {"T": (900, False)}


def test_ground_that_passes_from_one_lasting_town_to_another(tmp_path):
    register = RegisterFile(tmp_path / "register.gpkg")
    register.create(plots((0, 100), (100, 200), code=list("AB")), id_field="code")
    register.update(plots((0, 70), (70, 100), (100, 200), code=list("ADB")), "2021", **CODES)
    register.update(plots((0, 70), (70, 200), code=list("AB")), "2022", **CODES)
    assert links(register.compose("2020", "2022")) == {
        ("A", "A"): ("changed", 0.7),
        ("A", "B"): ("reorganized", 0.3),
        ("B", "B"): ("changed", 1),
    }


def test_figures_come_back_with_a_feature_and_wait_with_a_carried_case(tmp_path):
    register = RegisterFile(tmp_path / "register.gpkg")
    longer_street(register)
    found, left = moved(register.compose("2022", "2025"), P5=1, P14=2, P4=4, P16=8)
    assert found == {"P4": (4, True), "P5": (1, True)}
    assert left == {"P14": "ambiguous", "P16": "unknown"}
    assert register.trace("P16")[0] == "withdrawn"
    assert moved(register.compose("2022", "2023"), P5=1)[1] == {"P5": "retired"}


def test_figures_move_once_their_carried_case_is_settled(tmp_path):
    register = RegisterFile(tmp_path / "register.gpkg")
    register.create(plots((0, 60), (60, 120), (200, 220)))
    thirds = plots((0, 40), (40, 80), (80, 120), (200, 220))
    register.update(thirds, "2021", on_open_cases="carry")
    register.update(thirds, "2022", on_open_cases="carry")
    register.update(thirds, "2023", on_open_cases="reorganize")
    for start in ("2020", "2021", "2022"):
        found, left = moved(register.compose(start, "2023"), P1=30, P2=60)
        assert (sorted(n for n, _ in found.values()), left) == (approx([20, 30, 40]), {})
