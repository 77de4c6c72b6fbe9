"""`HTML_REPORT`: one page about a run, which a steward can send on."""

from collections.abc import Sequence

from ..core.data.outcome import Outcome
from .duplicates_page import duplicates_page
from .vintages_page import vintages_page


def report_page(outcome: Outcome, warnings: Sequence[str]) -> str:
    """It is drawn from the run's own tables, so its figures are theirs."""
    page = vintages_page if "CROSSWALK" in outcome.builders else duplicates_page
    return page(outcome, warnings)
