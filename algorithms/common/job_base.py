"""What deduplication and vintage matching share as algorithms."""

from typing import Any

from qgis.core import QgsProcessingParameterBoolean, QgsProcessingParameterString

from ...core.data.errors import FeatureIdentityError
from ...core.data.left_out import LEFT_OUT
from ...core.data.outcome import Outcome, RefusedOutcomeError
from ...core.data.progress import phase
from ...core.data.table import Field, Table
from ...core.geometry.problems import PROBLEM_FIELDS
from ...core.review.cases import REVIEW_FIELDS
from ...core.review.decisions import Decisions
from ..parameters.plain import add_table
from .base import Algorithm, tr
from .run import Run


class Job(Algorithm):
    """An algorithm that takes decisions, and gives review cases, problems and a report."""

    def add_job_inputs(self) -> None:
        """Add `DECISIONS`, `DATASET_ID` and `FAIL_ON_REVIEW`."""
        add_table(
            self,
            "DECISIONS",
            tr("Decisions (an edited review layer)"),
            tr(
                "The review layer of an earlier run, with its decision column filled in. It may "
                "be a layer, a CSV file or a spreadsheet. A decision holds for as long as the "
                "members of its case are unchanged."
            ),
            optional=True,
        )
        self.add(
            QgsProcessingParameterString("DATASET_ID", tr("Data set name"), optional=True),
            tr(
                "Names the data set in the report, and goes into run_id. Left empty, it is the "
                "layer's name."
            ),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterBoolean(
                "FAIL_ON_REVIEW", tr("Fail if any case is open"), defaultValue=False
            ),
            tr(
                "Stops a model or script with REVIEW_PENDING while a person still has to look. "
                "The output files are kept."
            ),
            advanced=True,
        )

    def add_job_outputs(self, report_columns: tuple[Field, ...] = ()) -> None:
        """Add `REVIEW`, `PROBLEMS`, `REPORT`, `HTML_REPORT` and `REVIEW_COUNT`."""
        self.add_sink(
            "REVIEW",
            tr("Review cases"),
            tr(
                "A row for each member of each case, with the reason. Fill in the decisions, in "
                "the review panel or by hand, and give the layer back as DECISIONS."
            ),
            REVIEW_FIELDS,
        )
        self.add_sink(
            "PROBLEMS",
            tr("Geometry problems"),
            tr("Features whose geometry is missing, empty, invalid or cannot be reprojected."),
            PROBLEM_FIELDS,
        )
        self.add_sink(
            "REPORT",
            tr("Report"),
            tr("The counts, with the inputs' digests, the CRS and the parameters that were used."),
            (*report_columns, LEFT_OUT),
            spatial=False,
        )
        self.add_file(
            "HTML_REPORT",
            tr("Report as a web page"),
            tr("One self-contained page with counts, plots, a map, the problems and open cases."),
            tr("HTML files (*.html)"),
        )
        self.add_count("REVIEW_COUNT", tr("Open review cases"))

    def dataset_id(self, run: Run, table: Table) -> str:
        return run.text("DATASET_ID") or table.name

    def take_decisions(self, run: Run) -> Decisions:
        """Read `DECISIONS`, and save any other decisions that the outputs would replace."""
        from .unused_decisions import keep_unused_decisions

        given = Decisions()
        if run.has("DECISIONS"):
            rows = run.audit_table("DECISIONS")
            self.wording.know_cases(rows)
            given = Decisions.read(rows)
        keep_unused_decisions(run, given)
        return given

    def keep_refused(self, run: Run, refusal: RefusedOutcomeError) -> dict[str, Any]:
        counts = self.finish(run, refusal.outcome)
        run.refusal = FeatureIdentityError(
            refusal.code,
            f"{refusal.message} The output files were kept, and CHANGES shows what is missing.",
        )
        return counts

    def finish(self, run: Run, outcome: Outcome) -> dict[str, Any]:
        """Write the wanted outputs, in what is left of the progress bar. Returns the counts."""
        from ...core.vintage.settings.rules import rules_text, stored_options
        from ...reports.duplicates_page import duplicates_page
        from ...reports.vintages_page import vintages_page

        run.outcome = outcome
        wanted = [name for name in self.columns if run.wants(name) and name in outcome.builders]
        with phase(1.0), run.outputs.in_background():
            for name in wanted:
                share = 0.75 if name == "OUTPUT" else 0.2 / len(wanted)
                with phase(share, tr("Writing {output}").format(output=name)):
                    with phase(0.05):
                        table = outcome[name]
                    with phase(1.0):
                        run.write(name, table)
            if run.wants("RULES_OUTPUT"):
                run.write_text(
                    "RULES_OUTPUT", rules_text(stored_options(*outcome["REPORT"].rows()))
                )
            if run.wants("HTML_REPORT") or self.in_window:  # whose message bar offers it
                with phase(1.0, tr("Writing {output}").format(output="HTML_REPORT")):
                    page = vintages_page if "CROSSWALK" in outcome.builders else duplicates_page
                    run.page = page(outcome, run.log.warnings)
                    run.write_text("HTML_REPORT", run.page)
        if outcome.counts["REVIEW_COUNT"] and run.flag("FAIL_ON_REVIEW"):
            run.refusal = FeatureIdentityError(
                "REVIEW_PENDING",
                f"Open review cases: {outcome.counts['REVIEW_COUNT']:,}. The output files were "
                "kept. Decide the cases in REVIEW, and give that layer back as DECISIONS.",
            )
        return dict(outcome.counts)
