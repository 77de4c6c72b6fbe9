"""In the window, messages and pages use the dialog's words, and call cases by their members."""

import pytest
from running import memory_layer, run
from tables import point, table

from feature_identity.algorithms.common.window_runs import PersonsFeedback
from feature_identity.algorithms.common.wording import Wording
from feature_identity.reports.markup import tag
from feature_identity.reports.page_layout import grid, page

KNOWN, UNKNOWN = "c0123456789abcdef", "cfedcba9876543210"


@pytest.fixture
def wording(provider):
    made = Wording(provider.algorithm("matchvintages"))
    rows = {"case_id": [KNOWN] * 2, "member_id": ["h0123456789abcdef", "hfedcba9876543210"]}
    made.know_cases(table(None, **rows, side=[None] * 2, title=["Town Hall", "Town Hall Gym"]))
    return made


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Lower CHANGED_RATIO.", "Lower “Share for changed” (under Advanced)."),
        (
            "Run with FAIL_ON_REVIEW=true.",
            "Run with “Fail if any case is open” (under Advanced) ticked.",
        ),
        ("Try withdrawvintage.", "Try “Withdraw vintage”."),
        (
            '"CURRENT" in /data/CURRENT.gpkg has no CRS.',
            '"CURRENT" in /data/CURRENT.gpkg has no CRS.',
        ),
        (f"In case {KNOWN}, no.", 'In the case of "Town Hall / Town Hall Gym", no.'),
        (
            f'2 cases wait: "{KNOWN}" and 1 more.',
            '2 cases wait: "Town Hall / Town Hall Gym" and 1 more.',
        ),
        (f'9 cases wait: "{UNKNOWN}", "{KNOWN}" and 7 more.', "9 cases wait."),
    ],
)
def test_a_message_is_reworded_for_the_window_and_left_alone_for_a_script(wording, written, shown):
    assert (wording.message(written), Wording().message(written)) == (shown, written)


def test_a_page_advises_by_labels_and_keeps_the_users_values_and_fields(wording):
    wording.know_fields(["MATCH_SCORE"])
    cells = [["CURRENT", "MATCH_SCORE", "Lower CHANGED_RATIO <b>"]]
    shown = wording.page(page("CURRENT", "", grid(["a"] * 3, cells), tag("p", "Check CURRENT.")))
    assert "<h1>CURRENT</h1>" in shown
    assert "<td>CURRENT</td><td>MATCH_SCORE</td>" in shown
    assert "Lower “Share for changed” (under Advanced) &lt;b&gt;" in shown
    assert "Check “Current vintage”." in shown


def test_a_run_does_not_take_its_inputs_field_for_a_setting(tmp_path):
    class Persons(PersonsFeedback):
        warnings = infos = ()

    layer = memory_layer(table([point(0, 0)] * 2, MAX_PAIRS=["a", "a"]))
    path = tmp_path / "page.html"
    run("deduplicate", Persons(), INPUT=layer, AGREEMENT="MAX_PAIRS", HTML_REPORT=path)
    assert "MAX_PAIRS" in path.read_text(encoding="utf-8")
    assert "Most pairs" not in path.read_text(encoding="utf-8")
