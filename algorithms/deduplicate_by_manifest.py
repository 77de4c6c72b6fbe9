"""Deduplicate by the rules in a file."""

from typing import Any

from .common.base import tr
from .common.deduplicate_base import RuleJob
from .common.run import Run
from .parameters.manifest import add_manifest, read_manifest
from .parameters.reference import add_reference


class DeduplicateByManifest(RuleJob):
    ID = "deduplicatebymanifest"
    TITLE = tr("Deduplicate by manifest")
    TAGS = tr("duplicates,remove,delete,merge,fuzzy,rules,yaml,preset").split(",")
    HELP = tr(
        "Merges the records of a layer that describe the same thing, by the rules in a file.\n"
        "A manifest is a YAML file that a data steward can read and keep under version control. "
        "It offers all that the Deduplicate dialog does, and several rules in a row. To get a "
        "first one, run Deduplicate and save its rule.\n"
        "The same content and rules give the same result, whatever the order of the rows or the "
        "file format. Doubtful pairs become review cases, and their records stay in the result. "
        "Restore absorbed records gives back the original layer.\n"
        "Unless the manifest raises the limits, a block may hold 100,000 records and a rule may "
        "look at 50 million pairs."
    )

    def declare(self) -> None:
        self.add_layer()
        add_manifest(self)
        add_reference(self)
        self.add_job_inputs()
        self.add_outputs()

    def work(self, run: Run) -> dict[str, Any]:
        manifest = read_manifest(run)
        return self.apply(run, run.table("INPUT"), manifest, run.text("LAYER_NAME") or None)
