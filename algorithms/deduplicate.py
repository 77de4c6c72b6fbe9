"""Deduplicate by a rule that is set in the dialog."""

from typing import Any

from ..core.rules.manifest_writer import manifest_text
from .common.base import tr
from .common.deduplicate_base import RuleJob
from .common.run import Run
from .parameters.as_manifest import explain_no_merge, manifest_of
from .parameters.deduplicate import add_rule
from .parameters.reference import add_reference


class Deduplicate(RuleJob):
    ID = "deduplicate"
    TITLE = tr("Deduplicate")
    TAGS = tr("duplicates,remove,delete,merge,fuzzy,addresses,clean,copies").split(",")
    HELP = tr(
        "Merges the records of a layer that describe the same thing, and says why.\n"
        "With only a layer, it removes exact copies: the same geometry, Z and M too, and the same "
        "values in every field but the row key.\n"
        "For more, choose a preset, or give a radius and the fields that should agree. Each is a "
        "vote. A pair with every vote is a match; one with most of them goes to a person. A group "
        "merges only if every pair in it matches. Chains and doubtful pairs become review cases, "
        "and their records stay in the result.\n"
        "To find which records of a new delivery you already hold, give your own layer as the "
        "one to check against.\n"
        "Nothing is lost: absorbed records are written whole, and Restore absorbed records gives "
        "back the original layer. Save the rule as a manifest to repeat the run, or to refine it.\n"
        "Records beyond the radius, or in different blocks, are never compared. Unless you raise "
        "the limits, a block may hold 100,000 records and a rule may look at 50 million pairs."
    )

    def declare(self) -> None:
        self.add_layer()
        add_rule(self)
        add_reference(self)
        self.add_job_inputs()
        self.add_outputs()
        self.add_file(
            "MANIFEST_OUTPUT",
            tr("The rule as a manifest"),
            tr("A file that repeats this run through Deduplicate by manifest."),
            tr("YAML files (*.yaml)"),
        )

    def work(self, run: Run) -> dict[str, Any]:
        table = run.table("INPUT")
        manifest = manifest_of(run, table)
        run.write_text("MANIFEST_OUTPUT", manifest_text(manifest))
        counts = self.apply(run, table, manifest)
        if not counts["ABSORBED_COUNT"]:
            explain_no_merge(run, table, manifest)
        return counts
