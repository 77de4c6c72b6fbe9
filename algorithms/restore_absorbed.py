"""Undo a whole deduplication."""

from typing import Any

from ..core.data.progress import phase
from .common.base import DUPLICATES, Algorithm, tr
from .common.run import Run
from .parameters.plain import add_table


class RestoreAbsorbed(Algorithm):
    ID = "restoreabsorbed"
    TITLE = tr("Restore absorbed records")
    GROUP = DUPLICATES
    TAGS = tr("duplicates,undo,revert,unmerge,original").split(",")
    HELP = tr(
        "Gives back the layer as it was before it was deduplicated.\n"
        "The absorbed records return, filled values become blank again, moved points go back, and "
        "the columns that the run added are dropped. The three inputs must come from one run, in "
        "a format that keeps long text and field names, such as GeoPackage.\n"
        "To undo one merge only, write separate in its row of the merge record, and deduplicate "
        "again with that layer as the decisions."
    )

    def declare(self) -> None:
        add_table(self, "INPUT", tr("Deduplicated"), tr("The OUTPUT of a deduplication."))
        add_table(self, "ABSORBED", tr("Absorbed records"), tr("The ABSORBED of the same run."))
        add_table(self, "MATCHES", tr("Merge record"), tr("The MATCHES of the same run."))
        self.add_sink("OUTPUT", tr("Restored"), tr("Every record of the original layer."))
        self.add_count("OUTPUT_COUNT", tr("Records in the restored layer"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.dedup.restore import restore

        tables = run.table("INPUT", 0.2), run.table("ABSORBED", 0.05), run.audit_table("MATCHES")
        with phase(0.2, tr("Restoring")):
            whole = restore(*tables, run.reprojector)
        with phase(1.0, tr("Writing {output}").format(output="OUTPUT")):
            run.write("OUTPUT", whole)
        return {"OUTPUT_COUNT": len(whole)}
