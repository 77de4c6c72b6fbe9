"""What the two deduplication algorithms share: all but where the rules come from."""

from typing import Any

from ...core.data.errors import FeatureIdentityError
from ...core.data.progress import phase
from ...core.data.table import Table
from ...core.dedup.columns import (
    ABSORBED_FIELDS,
    COMBINED_FIELDS,
    COUNTS,
    MATCHES_FIELDS,
    OUTPUT_FIELDS,
    REPORT_FIELDS,
)
from ...core.review.cases import VOTES
from ...core.rules.rule import Manifest
from ..parameters.plain import add_table
from ..parameters.reference import reference_of
from .base import DUPLICATES, tr
from .job_base import Job
from .run import Run


class RuleJob(Job):
    GROUP = DUPLICATES

    def add_layer(self) -> None:
        add_table(
            self,
            "INPUT",
            tr("Layer"),
            tr("Points, lines, polygons or a table. It is never edited."),
        )

    def add_outputs(self) -> None:
        self.add_sink(
            "OUTPUT",
            tr("Deduplicated"),
            tr("The layer less the absorbed records. Those in a review case all stay."),
            OUTPUT_FIELDS,
        )
        self.add_sink(
            "ABSORBED",
            tr("Absorbed records"),
            tr("The records that were merged into another, whole, each with its survivor."),
            ABSORBED_FIELDS,
        )
        self.add_sink(
            "MATCHES",
            tr("Merge record"),
            tr(
                "A line from each absorbed record to its survivor, with the reason. To "
                "undo a merge, write separate in its decision and give this layer as DECISIONS."
            ),
            MATCHES_FIELDS,
        )
        self.add_sink(
            "COMBINED",
            tr("Both lists as one (needs a layer to check against)"),
            tr(
                "Every record of the reference, then the new ones, in the reference's CRS and "
                "under its field names. If the rule fills blanks, a held record takes them from "
                "the records that it absorbed."
            ),
            COMBINED_FIELDS,
            by_default=False,
        )
        for name, title in COUNTS.items():
            self.add_count(name, tr(title))
        self.add_job_outputs(REPORT_FIELDS)
        self.columns["REVIEW"] = (*self.columns["REVIEW"], VOTES)

    def apply(
        self, run: Run, table: Table, manifest: Manifest, layer_name: str | None = None
    ) -> dict[str, Any]:
        from ...core.dedup.job import deduplicate

        if run.wants("COMBINED") and not run.has("REFERENCE"):
            raise FeatureIdentityError(
                "RULE_INVALID",
                "COMBINED needs a REFERENCE: the list that this layer is to be combined with.",
            )
        decisions, dataset_id = self.take_decisions(run), self.dataset_id(run, table)
        with phase(0.4):
            outcome = deduplicate(
                table,
                manifest,
                run.reprojector,
                dataset_id,
                decisions,
                layer_name,
                reference_of(run),
            )
        return self.finish(run, outcome)
