"""Follow one identifier through a register."""

from typing import Any

from ..core.register.columns import TRACE_FIELDS
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import add_string


class TraceIdentifier(Algorithm):
    ID = "traceidentifier"
    TITLE = tr("Trace identifier")
    GROUP = REGISTER
    TAGS = tr("lineage,history,ancestor,descendant,lookup,forward,successor").split(",")
    HELP = tr(
        "Finds today's features for any identifier that a register ever issued, or for a "
        "source's code.\n"
        "The result holds the identifier, its ancestors and its descendants, through splits, "
        "merges, annexations and absorbed duplicates. Each has the geometry and fields that it "
        "last had, in the CRS of the latest vintage."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self,
            "IDENTIFIER",
            tr("Identifier or key"),
            tr(
                "A stable_id of any status. Anything else is taken for the source's code, as of "
                "the latest vintage that has it. The parts of a code are joined by a bar."
            ),
        )
        add_string(
            self,
            "VINTAGE",
            tr("Vintage of the key"),
            tr("With a label here, IDENTIFIER is always the source's code, as of that vintage."),
            optional=True,
        )
        self.add_sink(
            "OUTPUT",
            tr("Ancestors and descendants"),
            tr("A row for each identifier of the family, the oldest generation first."),
            TRACE_FIELDS,
        )
        self.add_text("STATUS", tr("Status: live, retired, absorbed or withdrawn"))
        self.add_text("CURRENT_IDS", tr("The live identifiers that it leads to, comma-separated"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.trace import trace

        with shared.opened(run) as register:
            found = trace(register, run.text("IDENTIFIER"), run.reprojector, run.text("VINTAGE"))
        run.write("OUTPUT", found.table)
        current = ",".join(found.current_ids)
        said = tr("The identifier is {status}. It leads to: {ids}")
        run.feedback.pushInfo(said.format(status=found.status, ids=current or tr("nothing")))
        return {"STATUS": found.status, "CURRENT_IDS": current}
