"""Try a manifest, and change nothing."""

from typing import Any

from ..core.data.progress import phase, warn
from ..core.data.table import Table
from ..core.profile.profile_counts import COUNTS, LEARNT
from ..core.rules.rule import Manifest
from .common.base import DUPLICATES, Algorithm, tr
from .common.run import Run
from .parameters.manifest import add_manifest, read_manifest
from .parameters.plain import add_table
from .parameters.reference import add_reference, reference_of


class ProfileDuplicates(Algorithm):
    ID = "profileduplicates"
    TITLE = tr("Profile duplicates (dry run)")
    GROUP = DUPLICATES
    TAGS = tr("duplicates,dry run,preview,tune,radius,thresholds,rules,manifest,report").split(",")
    HELP = tr(
        "Shows what a manifest would do to a layer, and what to change in it. It changes nothing.\n"
        "The result is one web page: block sizes, blanks, the distances and scores of pairs, what "
        "other radii and thresholds would do, and sample pairs near each threshold. It warns of a "
        "rule that would flood the review queue or stop at a limit.\n"
        "Up to 100,000 records and 3 million pairs a rule (600,000 for lines and polygons), the "
        "counts are those of a real run with no decisions. Beyond that they are estimated from a "
        "sample.\n"
        "Given a review layer with decisions, it shows which votes tell linked records from "
        "distinct ones, and proposes thresholds. It tests them on a third of the cases, which it "
        "does not learn from.\n"
        "Otherwise it cannot know which records are the same: read the sample pairs. To profile "
        "the settings of the Deduplicate dialog, save them there as a manifest."
    )

    def declare(self) -> None:
        add_table(
            self,
            "INPUT",
            tr("Layer"),
            tr("Points, lines, polygons or a table. It is never edited."),
        )
        add_manifest(self)
        add_reference(self)
        add_table(
            self,
            "DECISIONS",
            tr("Decisions to learn from (an edited review layer)"),
            tr(
                "The review layer or merge record of a run on this layer, with decisions filled "
                "in. They do not change the counts."
            ),
            optional=True,
        )
        self.add_file(
            "OUTPUT",
            tr("Profile"),
            tr("One self-contained web page. It shows the values of some sample records."),
            tr("HTML files (*.html)"),
            optional=False,
        )
        self.add_file(
            "MANIFEST_OUTPUT",
            tr("Proposed manifest"),
            tr(
                "The manifest with the thresholds that the decisions suggest, under a comment that "
                "lists the changes, with their precision and recall."
            ),
            tr("YAML files (*.yaml)"),
        )
        for name, title in (COUNTS | LEARNT).items():
            self.add_count(name, tr(title))

    def manifest(self, run: Run, table: Table) -> Manifest:
        """The rules to try on `table`."""
        return read_manifest(run)

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.profile.job import profile
        from ..core.review.decisions import Decisions
        from ..reports.dry_run_page import profile_page

        table = run.table("INPUT")
        manifest = self.manifest(run, table)
        decisions = None
        if run.has("DECISIONS"):
            decisions = Decisions.read(run.audit_table("DECISIONS"))
        elif run.wants("MANIFEST_OUTPUT"):
            warn("There are no DECISIONS to learn from, so MANIFEST_OUTPUT proposes no change.")
            decisions = Decisions()
        with phase(0.85):
            found = profile(
                table,
                manifest,
                run.reprojector,
                run.text("LAYER_NAME") or None,
                reference=reference_of(run),
                decisions=decisions,
            )
        with phase(1.0, tr("Writing {output}").format(output="OUTPUT")):
            run.write_text("OUTPUT", profile_page(found, run.log.warnings))
        for warning in found.warnings:
            warn(warning)
        if found.lessons:
            run.write_text("MANIFEST_OUTPUT", found.lessons.manifest_text(manifest))
            (warn if found.lessons.is_worse else run.log.noted)(found.lessons.summary)
        return {**found.counts, **found.learnt}
